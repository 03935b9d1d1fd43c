//! Every engine, level and layout against the plain traversal.

use proptest::prelude::*;

use super::*;
use crate::data::Column;
use crate::model::{LinearModel, Rounds};
use crate::params::ObjectiveKind;
use crate::predict::{Axis, Order, PredictEarlyStop, PredictKind};

const SIZES: &[usize] = &[1, 2, 7, 16, 17, 31, 31, 64, 100, 256, 257, 700];

fn ways() -> impl Iterator<Item = (Engine, Level)> {
    // The best level comes first, as the first to run decides how the model is compiled.
    let levels = Vec::from_iter(Level::supported()).into_iter().rev();
    let fast = levels.flat_map(|level| [(Engine::Batch, level), (Engine::SingleRow, level)]);
    fast.chain([(Engine::Plain, Level::Portable)])
}

fn raw() -> PredictOptions<'static> {
    PredictOptions {
        kind: PredictKind::Raw,
        ..Default::default()
    }
}

fn plain_scores(model: &Model, rounds: Rounds, values: &[f64]) -> Vec<f64> {
    let outputs = model.trees_per_iteration;
    let scores = |row| {
        let mut scores = model.base_scores.clone();
        scores.resize(outputs, 0.0);
        for tree in model.tree_range(rounds) {
            scores[tree % outputs] += model.trees[tree].predict(row);
        }
        scores
    };
    values
        .chunks(model.num_features())
        .flat_map(scores)
        .collect()
}

proptest! {
    #![proptest_config(cases(48))]

    #[test]
    fn scores_and_leaves_equal_the_plain_traversal(seed: i32, features in 1..8usize, rounds in 0..24usize) {
        let mut maker = Maker::new(seed);
        let mut model = maker.model(features, rounds, SIZES);
        if maker.below(4) == 0 {
            model.trees.iter_mut().skip(3).for_each(|tree| maker.add_linear_leaves(tree, features));
        }
        let rows = maker.one_of(&[0, 1, 5, 64, 200, 600]);
        let values = maker.rows(rows, features);
        let rounds = Rounds::new(maker.one_of(&[0, 0, 3, 50]), maker.one_of(&[0, 0, 1, 9]));
        let scores = plain_scores(&model, rounds, &values);
        let trees = &model.trees[model.tree_range(rounds)];
        let leaves: Vec<f64> = (values.chunks(features))
            .flat_map(|row| trees.iter().map(|tree| tree.leaf_of(|feature| row[feature]) as f64))
            .collect();

        let (predictor, table) = (Predictor::new(model), dense(&values, features));
        for (engine, level) in ways() {
            let order = maker.one_of(&[Order::RowMajor, Order::ColumnMajor]);
            for (kind, expected) in [(PredictKind::Raw, &scores), (PredictKind::Leaf, &leaves)] {
                let options = PredictOptions { kind, rounds, order, num_threads: maker.one_of(&[1, 3]), ..raw() };
                let mut got = predict_with(&predictor, &table, &options, engine, level);
                if order == Order::ColumnMajor {
                    got = transposed(&got, rows);
                }
                prop_assert!(bits(&got) == bits(expected), "{engine:?} {level:?} {options:?}");
            }
        }
    }

    #[test]
    fn a_row_goes_down_any_number_of_small_trees(seed: i32, features in 1..40usize) {
        let mut maker = Maker::new(seed);
        let (rounds, sizes) = maker.one_of(&[(70, &[12, 20][..]), (200, &[1, 6]), (650, &[2, 3])]);
        let model = maker.model(features, rounds, sizes);
        let (values, rounds) = (maker.rows(3, features), Rounds::new(maker.one_of(&[0, 37]), 0));
        let expected = bits(&plain_scores(&model, rounds, &values));
        let (predictor, table) = (Predictor::new(model), dense(&values, features));
        for (engine, level) in ways().filter(|way| way.0 == Engine::SingleRow) {
            let got = predict_with(&predictor, &table, &PredictOptions { rounds, ..raw() }, engine, level);
            prop_assert!(bits(&got) == expected, "{level:?}");
        }
    }

    #[test]
    fn every_layout_gives_the_same_scores(seed: i32, features in 1..9usize, rows in 1..700usize) {
        let mut maker = Maker::new(seed);
        let mut model = maker.model(features, 4, &[31, 60]);
        if maker.below(3) == 0 {
            maker.add_linear_leaves(&mut model.trees[1], features);
        }
        model.absent_is_missing = maker.below(2) == 0;
        let is_absent = if model.absent_is_missing { f64::is_nan } else { |value| value == 0.0 };
        let singles: Vec<f32> = maker.rows(rows, features).iter().map(|&value| value as f32).collect();
        let values: Vec<f64> = singles.iter().map(|&value| value.into()).collect();
        let by_column = transposed(&values, features);
        let (csr, csc) = (compressed(&values, rows, is_absent), compressed(&by_column, features, is_absent));
        let tables = [
            Table::row_major(&singles[..], rows, features),
            Table::column_major(&by_column[..], rows, features),
            Table::frame(by_column.chunks(rows).map(Column::numbers).collect()),
            Table::csr(csr.0.into(), csr.1.into(), csr.2.into(), [rows, features]),
            Table::csc(csc.0.into(), csc.1.into(), csc.2.into(), [rows, features]),
        ];
        let expected = bits(&plain_scores(&model, Rounds::ALL, &values));
        let predictor = Predictor::new(model);
        for (layout, table) in tables.into_iter().map(Result::unwrap).enumerate() {
            for (engine, level) in ways() {
                let got = predict_with(&predictor, &table, &raw(), engine, level);
                prop_assert!(bits(&got) == expected, "layout {layout}, {engine:?} {level:?}");
            }
        }
    }

    #[test]
    fn stages_equal_separate_calls(seed: i32, rounds in 0..45usize, every in 1..5usize) {
        let mut maker = Maker::new(seed);
        let mut model = maker.model(4, rounds, &[8, 60]);
        model.average_output = maker.below(2) == 0;
        model.link = Link::new(ObjectiveKind::Poisson, model.trees_per_iteration);
        let (outputs, values) = (model.trees_per_iteration, maker.rows(70, 4));
        let (predictor, table) = (Predictor::new(model), dense(&values, 4));
        let options = PredictOptions { rounds: Rounds::new(1, 0), order: Order::ColumnMajor, ..Default::default() };
        let staged = PredictOptions { staged_every: Some(every), ..options };
        let stages = predictor.stage_rounds(&staged);
        prop_assert_eq!(stages.last().copied().unwrap_or(0), rounds.saturating_sub(1));
        let separately = |&count| {
            let rounds = Rounds { start: 1, count: Some(count) };
            predictor.predict_to_vec(&table, &PredictOptions { rounds, ..options }).unwrap()
        };
        let expected: Vec<f64> = stages.iter().flat_map(separately).collect();
        prop_assert_eq!(expected.len(), 70 * outputs * stages.len());
        for (engine, level) in ways() {
            prop_assert!(bits(&predict_with(&predictor, &table, &staged, engine, level)) == bits(&expected));
        }
    }

    #[test]
    fn a_row_stops_at_the_first_clear_check(seed: i32, every in 1..5usize, margin in 0.0..6.0) {
        let mut maker = Maker::new(seed);
        let mut model = maker.model(3, 10, &[9]);
        let outputs = model.trees_per_iteration;
        let objective = if outputs == 1 { ObjectiveKind::Binary } else { ObjectiveKind::Multiclass };
        model.link = Link::new(objective, outputs);
        let values = maker.rows(90, 3);
        let stopped = |row| {
            let after = |count| plain_scores(&model, Rounds { start: 0, count: Some(count) }, row);
            let is_clear = |scores: &Vec<f64>| {
                let mut sorted = if outputs == 1 { vec![scores[0], -scores[0]] } else { scores.clone() };
                sorted.sort_by(|a, b| b.total_cmp(a));
                sorted[0] - sorted[1] > margin
            };
            (every..10).step_by(every).map(after).find(is_clear).unwrap_or_else(|| after(10))
        };
        let expected: Vec<f64> = values.chunks(3).flat_map(stopped).collect();
        let options = PredictOptions { early_stop: Some(PredictEarlyStop { every, margin }), ..raw() };
        let predictor = Predictor::new(model);
        for (engine, level) in ways() {
            prop_assert_eq!(&predict_with(&predictor, &dense(&values, 3), &options, engine, level), &expected);
        }
    }

    #[test]
    fn partial_dependence_is_the_mean_over_edited_rows(seed: i32, rows in 1..700usize) {
        let mut maker = Maker::new(seed);
        let model = maker.model(4, 4, &[20, 300]);
        let values = maker.rows(rows, 4);
        let axes = [Axis { feature: 3, values: vec![-20.0, f64::NAN] }, Axis { feature: 0, values: vec![0.0, 1.0, 4.0] }];
        let mut expected = Vec::new();
        for &first in &axes[0].values {
            for &second in &axes[1].values {
                let edited: Vec<f64> = values.chunks(4).flat_map(|row| [second, row[1], row[2], first]).collect();
                let scores = transposed(&plain_scores(&model, Rounds::ALL, &edited), model.trees_per_iteration);
                expected.extend(scores.chunks(rows).map(|scores| scores.iter().sum::<f64>() / rows as f64));
            }
        }
        let (predictor, table) = (Predictor::new(model), dense(&values, 4));
        let [one, three] = [1, 3].map(|num_threads| {
            let options = PredictOptions { num_threads, ..raw() };
            predictor.partial_dependence(&table, &axes, &options, &mut || Ok(())).unwrap()
        });
        prop_assert_eq!(&one, &three);
        prop_assert_eq!(one.len(), expected.len());
        prop_assert!(one.iter().zip(expected).all(|(got, expected)| (got - expected).abs() < 1e-12));
    }
}

#[test]
fn a_row_may_have_more_columns_than_a_byte_can_name() {
    let (mut maker, features) = (Maker::new(1), 600);
    for (rounds, sizes) in [(200, &[1, 6][..]), (90, &[20]), (700, &[2])] {
        let model = maker.model(features, rounds, sizes);
        let (values, rounds) = (maker.rows(3, features), Rounds::new(37, 0));
        let expected = bits(&plain_scores(&model, rounds, &values));
        let (predictor, table) = (Predictor::new(model), dense(&values, features));
        for (engine, level) in ways() {
            let options = PredictOptions { rounds, ..raw() };
            let got = predict_with(&predictor, &table, &options, engine, level);
            assert!(bits(&got) == expected, "{engine:?} {level:?}");
        }
    }
}

#[test]
fn an_axis_has_the_distinct_values_or_quantiles() {
    let values: Vec<f64> = (0..100)
        .flat_map(|row| [f64::from(row % 3), f64::from(row), f64::NAN])
        .collect();
    let predictor = Predictor::new(Model::new(Schema::unnamed(3), Link::default(), 1));
    let axis = |feature| {
        predictor
            .dependence_axis(&dense(&values, 3), feature, 4)
            .map(|axis| axis.values)
    };
    assert_eq!(axis(0).unwrap(), [0.0, 1.0, 2.0]);
    assert_eq!(axis(1).unwrap(), [12.0, 37.0, 62.0, 87.0]);
    assert!(axis(2).is_err() && axis(3).is_err());
}

#[test]
fn a_common_value_takes_one_point_of_an_axis() {
    let values: Vec<f64> = (-90..10).map(|row| f64::from(row.max(0))).collect();
    let predictor = Predictor::new(Model::new(Schema::unnamed(1), Link::default(), 1));
    let axis = predictor.dependence_axis(&dense(&values, 1), 0, 4);
    assert_eq!(axis.unwrap().values, [0.0, 2.0, 5.0, 8.0]);
}

#[test]
fn a_linear_model_skips_missing_values_and_takes_a_margin() {
    let mut model = Model::new(Schema::unnamed(2), Link::default(), 2);
    model.linear = Some(LinearModel {
        weights: vec![1.0, 2.0, 10.0, 20.0],
        bias: vec![0.5, 0.25],
        rounds: 1,
    });
    model.base_scores = vec![100.0, 200.0];
    let (predictor, table) = (Predictor::new(model), dense(&[1.0, 2.0, 3.0, f64::NAN], 2));
    let predict = |options| predictor.predict_to_vec(&table, &options).unwrap();
    assert_eq!(predict(raw()), [121.5, 242.25, 103.5, 206.25]);
    let init_score = Some(&[0.0, 1000.0, 0.0, 2000.0][..]);
    assert_eq!(
        predict(PredictOptions {
            init_score,
            ..raw()
        }),
        [21.5, 42.25, 1003.5, 2006.25]
    );
    let contributions = predict(PredictOptions {
        kind: PredictKind::Contributions,
        ..raw()
    });
    assert_eq!(
        contributions[..9],
        [1.0, 20.0, 100.5, 2.0, 40.0, 200.25, 3.0, 0.0, 100.5]
    );
}

#[test]
fn engines_are_built_once_calls_have_earned_them_and_dropped_on_a_change() {
    let mut maker = Maker::new(1);
    let mut predictor = Predictor::new(maker.model(4, 20, &[31]));
    let values = maker.rows(1, 4);
    let table = dense(&values, 4);
    let is_built = |predictor: &Predictor| {
        predictor.job(&table, &raw()).unwrap().groups[0]
            .built_forest()
            .is_some()
    };
    let first = predictor.predict_to_vec(&table, &raw()).unwrap();
    assert!(!is_built(&predictor));
    for _ in 0..200 {
        assert_eq!(predictor.predict_to_vec(&table, &raw()).unwrap(), first);
    }
    assert!(is_built(&predictor));
    predictor.model_mut().trees[0].add_bias(1.0);
    assert!(!is_built(&predictor));
    assert!((predictor.predict_to_vec(&table, &raw()).unwrap()[0] - first[0] - 1.0).abs() < 1e-12);
}

#[test]
fn wrong_arrays_and_options_are_refused() {
    let predictor = Predictor::new(Model::new(Schema::unnamed(1), Link::default(), 1));
    let table = dense(&[1.0, 2.0], 1);
    assert!(
        predictor
            .predict(&table, &raw(), &mut vec![0.0; 3])
            .is_err()
    );
    assert!(predictor.predict(&table, &raw(), &mut vec![0; 2]).is_err());
    for options in [
        PredictOptions {
            init_score: Some(&[0.0]),
            ..raw()
        },
        PredictOptions {
            staged_every: Some(0),
            ..raw()
        },
        PredictOptions {
            staged_every: Some(1),
            kind: PredictKind::Leaf,
            ..raw()
        },
        PredictOptions {
            early_stop: Some(PredictEarlyStop {
                every: 0,
                margin: 1.0,
            }),
            ..raw()
        },
    ] {
        assert!(predictor.predict_to_vec(&table, &options).is_err());
    }
}
