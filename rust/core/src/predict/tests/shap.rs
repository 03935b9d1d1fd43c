//! SHAP against Shapley values taken from their definition.

use proptest::prelude::*;

use super::*;
use crate::model::{Place, Rounds};
use crate::predict::{Order, PredictKind};

/// The tree's mean output when only the features in the bit set `known` are.
fn mean_given(tree: &Tree, child: Child, row: &[f64], known: usize) -> f64 {
    let node = match child.place() {
        Place::Leaf(leaf) => return tree.leaves[leaf].value,
        Place::Node(index) => &tree.nodes[index],
    };
    let [left, right] = [node.left, node.right].map(|child| tree.cover(child));
    let share = match known >> node.feature & 1 {
        1 => f64::from(node.rule.goes_left(row[node.feature as usize])),
        _ if left + right == 0.0 => 0.5,
        _ => left / (left + right),
    };
    share * mean_given(tree, node.left, row, known)
        + (1.0 - share) * mean_given(tree, node.right, row, known)
}

/// One row's and output's Shapley values, and its square of interaction values.
fn by_definition(model: &Model, rounds: Rounds, row: &[f64], output: usize) -> [Vec<f64>; 2] {
    let (count, side) = (row.len(), row.len() + 1);
    let worth = |known| {
        let trees = model.trees[model.tree_range(rounds)]
            .iter()
            .skip(output)
            .step_by(model.trees_per_iteration);
        trees
            .map(|tree| mean_given(tree, tree.root(), row, known))
            .sum()
    };
    let worth: Vec<f64> = (0..1 << count).map(worth).collect();
    let factorial = |n: usize| (1..=n).product::<usize>() as f64;
    let weight = |set: usize, players: usize| {
        let size = set.count_ones() as usize;
        factorial(size) * factorial(players - size - 1) / factorial(players)
    };
    let (mut values, mut square) = (vec![0.0; side], vec![0.0; side * side]);
    for i in 0..count {
        let gain = |set: usize| worth[set | 1 << i] - worth[set];
        for set in (0..1 << count).filter(|set| set >> i & 1 == 0) {
            values[i] += weight(set, count) * gain(set);
            for j in (0..count).filter(|&j| j != i && set >> j & 1 == 0) {
                square[i * side + j] +=
                    weight(set, count - 1) * (gain(set | 1 << j) - gain(set)) / 2.0;
            }
        }
        square[i * side + i] = values[i] - square[i * side..][..side].iter().sum::<f64>();
    }
    values[count] = worth[0] + model.base_scores.get(output).unwrap_or(&0.0);
    square[side * side - 1] = values[count];
    [values, square]
}

fn options(kind: PredictKind) -> PredictOptions<'static> {
    PredictOptions {
        kind,
        ..Default::default()
    }
}

fn assert_near(got: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(got.len(), expected.len());
    for (position, (got, expected)) in got.iter().zip(expected).enumerate() {
        assert!(
            (got - expected).abs() < tolerance,
            "at {position}: {got} is not {expected}"
        );
    }
}

fn assert_adds_up(predictor: &Predictor, table: &Table, kind: PredictKind) {
    let scores = predictor
        .predict_to_vec(table, &options(PredictKind::Raw))
        .unwrap();
    let values = predictor.predict_to_vec(table, &options(kind)).unwrap();
    let sums: Vec<f64> = values
        .chunks(values.len() / scores.len())
        .map(|parts| parts.iter().sum())
        .collect();
    assert_near(&sums, &scores, 1e-9);
}

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn values_and_interactions_are_shapleys(seed: i32, features in 1..7usize) {
        let mut maker = Maker::new(seed);
        let model = maker.model(features, 3, &[1, 2, 6, 20, 40]);
        let rounds = Rounds::new(maker.one_of(&[0, 1]), 0);
        let values = maker.rows(9, features);
        let mut expected = [Vec::new(), Vec::new()];
        for row in values.chunks(features) {
            for output in 0..model.trees_per_iteration {
                for (all, one) in expected.iter_mut().zip(by_definition(&model, rounds, row, output)) {
                    all.extend(one);
                }
            }
        }
        let (predictor, table) = (Predictor::new(model), dense(&values, features));
        for (kind, expected) in [PredictKind::Contributions, PredictKind::Interactions].into_iter().zip(expected) {
            let options = PredictOptions { rounds, ..options(kind) };
            for level in Level::supported() {
                let [batch, singly] = [Engine::Batch, Engine::SingleRow].map(|engine| predict_with(&predictor, &table, &options, engine, level));
                assert_near(&batch, &expected, 1e-12);
                prop_assert!(bits(&singly) == bits(&batch));
            }
        }
    }
}

proptest! {
    #![proptest_config(cases(4))]

    #[test]
    fn levels_threads_and_layouts_give_the_same_bits(seed: i32, rows in 1..200usize) {
        let (mut maker, features) = (Maker::new(seed), 12);
        let predictor = Predictor::new(maker.model(features, 4, &[3, 300]));
        let values = maker.rows(rows, features);
        let table = dense(&values, features);
        for kind in [PredictKind::Contributions, PredictKind::Interactions, PredictKind::ApproximateContributions] {
            assert_adds_up(&predictor, &table, kind);
            let expected = predictor.predict_to_vec(&table, &PredictOptions { num_threads: 1, ..options(kind) }).unwrap();
            for level in Level::supported() {
                let options = PredictOptions { num_threads: 3, order: Order::ColumnMajor, ..options(kind) };
                let got = predict_with(&predictor, &table, &options, Engine::Batch, level);
                prop_assert!(bits(&transposed(&got, rows)) == bits(&expected));
                let first = predict_with(&predictor, &dense(&values[..features], features), &options, Engine::SingleRow, level);
                prop_assert!(bits(&first) == bits(&expected[..first.len()]));
            }
        }

        let (starts, indices, stored) = compressed(&values, rows, |value| value == 0.0);
        let sparse = Table::csr(starts.into(), indices.into(), stored.into(), [rows, features]).unwrap();
        let matrices = predictor.sparse_contributions(&sparse, &options(PredictKind::Raw), &mut || Ok(())).unwrap();
        let mut got = vec![0.0; rows * matrices.len() * (features + 1)];
        for (output, matrix) in matrices.iter().enumerate() {
            for (row, span) in matrix.starts.windows(2).enumerate() {
                for entry in span[0] as usize..span[1] as usize {
                    let first = (row * matrices.len() + output) * (features + 1);
                    got[first + matrix.columns[entry] as usize] = matrix.values[entry];
                }
            }
        }
        prop_assert_eq!(got, predictor.predict_to_vec(&table, &options(PredictKind::Contributions)).unwrap());
    }
}

/// Each split sends values up to zero to a leaf, and the rest on to the next split.
fn chain(depth: usize, features: usize, leaf: impl FnMut(usize) -> Leaf) -> Predictor {
    let rule = Rule::Numerical {
        threshold: 0.0,
        default_left: true,
        missing: MissingType::None,
    };
    let next = |index| {
        if index < depth {
            Child::node(index)
        } else {
            Child::leaf(depth)
        }
    };
    let node = |index| {
        split(
            index % features,
            rule.clone(),
            [Child::leaf(index), next(index + 1)],
        )
    };
    let mut model = Model::new(Schema::unnamed(features), Link::default(), 1);
    model.trees.push(counted(
        (0..depth).map(node).collect(),
        (0..=depth).map(leaf).collect(),
    ));
    Predictor::new(model)
}

#[test]
fn a_tree_ten_thousand_deep_is_explained() {
    let mut maker = Maker::new(1);
    for features in [3, 200] {
        let predictor = chain(10_000, features, |_| Leaf {
            value: maker.real(),
            weight: 1.0,
            count: 1,
        });
        let mut values = vec![1.0; 2 * features];
        values[features / 2] = -1.0;
        assert_adds_up(
            &predictor,
            &dense(&values, features),
            PredictKind::Contributions,
        );
        if features == 3 {
            assert_adds_up(
                &predictor,
                &dense(&values, features),
                PredictKind::Interactions,
            );
        }
    }
}

#[test]
fn features_that_play_the_same_part_share_equally() {
    // Every node and leaf weighs the same, so each split halves the data. Only the last leaf has a value.
    let leaf = |index| Leaf {
        value: f64::from(index == 400),
        weight: 1.0,
        count: 0,
    };
    let values = chain(400, 400, leaf).predict_to_vec(
        &dense(&[1.0; 400], 400),
        &options(PredictKind::Contributions),
    );
    assert_near(&values.unwrap()[..400], &[1.0 / 400.0; 400], 1e-13);
}

#[test]
fn linear_trees_are_refused() {
    let mut maker = Maker::new(1);
    let mut model = maker.model(2, 1, &[4]);
    maker.add_linear_leaves(&mut model.trees[0], 2);
    let error = Predictor::new(model)
        .predict_to_vec(&dense(&[0.0; 2], 2), &options(PredictKind::Contributions));
    assert!(error.unwrap_err().to_string().contains("linear_tree"));
}
