use super::*;
use crate::random::Random;
use crate::threads::Threads;

pub(crate) fn pool(threads: i32) -> ForkJoinPool {
    ForkJoinPool::new(Threads::new(threads))
}

/// Labels that suit the objective, weights, queries of many sizes, and scores for `outputs`.
pub(crate) fn problem(params: &Params, rows: usize, outputs: usize) -> (Metadata, Vec<f64>) {
    use ObjectiveKind::*;
    let mut random = Random::new(1);
    let mut draws = |count| Vec::from_iter((0..count).map(|_| f64::from(random.float())));
    let label = |draw: f64| match params.objective {
        Binary | Hinge | LogitRaw | RankMap => draw.round(),
        CrossEntropy | CrossEntropyLambda => draw,
        kind if kind.is_multiclass() || kind.is_ranking() => (3.0 * draw).floor(),
        NegativeBinomial => (9.0 * draw).floor(),
        Cox | Aft => (draw * 20.0).floor() - 6.5,
        _ => 0.5 + 3.0 * draw,
    };
    let mut metadata = Metadata::new(rows);
    metadata
        .set_label(draws(rows).into_iter().map(label).collect())
        .unwrap();
    metadata
        .set_weight(Some(
            draws(rows).iter().map(|&draw| draw as f32 + 0.5).collect(),
        ))
        .unwrap();
    metadata
        .set_query_ids(&Vec::from_iter((0..rows as i64).map(i64::isqrt)))
        .unwrap();
    (
        metadata,
        draws(rows * outputs)
            .iter()
            .map(|draw| 2.0 * draw - 0.5)
            .collect(),
    )
}

fn setup(text: &str, rows: usize) -> (Objective, Metadata, Vec<f64>) {
    let params = Params::of(text);
    let (metadata, scores) = problem(&params, rows, Link::from_params(&params, 1).outputs);
    (
        Objective::new(&params, &metadata).unwrap(),
        metadata,
        scores,
    )
}

fn derivatives(objective: &mut Objective, scores: &[f64], threads: i32) -> (Vec<f32>, Vec<f32>) {
    let (mut gradients, mut hessians) = (vec![0.0; scores.len()], vec![1.0; scores.len()]);
    objective
        .gradients(scores, 3, &mut gradients, &mut hessians, &pool(threads))
        .unwrap();
    (gradients, hessians)
}

fn every_objective() -> Vec<String> {
    let built_in = ObjectiveKind::ALL
        .iter()
        .filter(|&&kind| kind != ObjectiveKind::Custom);
    let text = |kind: &ObjectiveKind| {
        format!(
            "objective={} num_class={}",
            kind.name(),
            if kind.is_multiclass() { 3 } else { 1 }
        )
    };
    let variants = [
        "objective=quantile alpha=0.1,0.5,0.9",
        "objective=regression reg_sqrt=true",
        "objective=binary sigmoid=2 is_unbalance=true",
        "objective=aft aft_loss_distribution=logistic",
        "objective=aft aft_loss_distribution=extreme aft_loss_distribution_scale=2",
        "objective=rank_ndcg lambdarank_pair_method=mean lambdarank_unbiased=true",
        "xgboost objective=multi:softmax num_class=3",
        "xgboost objective=reg:squaredlogerror",
        "xgboost objective=reg:expectileerror expectile_alpha=0.2,0.7",
    ];
    built_in
        .map(text)
        .chain(variants.map(String::from))
        .collect()
}

fn assert_close(got: f32, expected: f64, what: &str) {
    assert!(
        (f64::from(got) - expected).abs() < 1e-4 * (1.0 + expected.abs()),
        "{what}: {got} is not {expected}"
    );
}

#[test]
fn gradients_and_hessians_are_the_derivatives_of_the_loss() {
    const STEP: f64 = 1e-4;
    for text in every_objective() {
        let (mut objective, _, scores) = setup(&text, 40);
        let (gradients, hessians) = derivatives(&mut objective, &scores, 1);
        let factor = match objective.link.objective {
            ObjectiveKind::Poisson => 0.7f64.exp(),
            ObjectiveKind::Multiclass if text.starts_with("xgboost") => 2.0,
            ObjectiveKind::Multiclass => 1.5,
            _ => 1.0,
        };
        for index in 0..scores.len() {
            let loss = |step: f64| match &objective.loss {
                BoundLoss::Cox(cox) => {
                    let mut moved = scores.clone();
                    moved[index] += step;
                    let (_, metadata, _) = setup(&text, 40);
                    let events = metadata
                        .label
                        .iter()
                        .zip(metadata.weight.unwrap())
                        .filter(|row| row.0 > 0.0);
                    Some(
                        cox.mean_loss(&moved).unwrap()
                            * events.map(|row| f64::from(row.1)).sum::<f64>(),
                    )
                }
                _ => {
                    let (output, rows, totals) =
                        (index / 40, [index as u32 % 40], &mut Default::default());
                    objective
                        .fill_log_totals(output, &scores, &rows, totals)
                        .unwrap();
                    objective.loss_along(output, &scores, totals, &rows, step)
                }
            };
            if let [Some(before), Some(at), Some(after)] = [-STEP, 0.0, STEP].map(loss) {
                assert_close(gradients[index], (after - before) / (2.0 * STEP), &text);
                let curve = (after - 2.0 * at + before) / (STEP * STEP);
                assert_close(hessians[index], factor * curve.max(0.0), &text);
            }
        }
    }
}

#[test]
fn threads_do_not_change_a_bit() {
    for text in every_objective() {
        let at = |threads| {
            let (mut objective, _, scores) = setup(&text, 13_001);
            (
                derivatives(&mut objective, &scores, threads),
                objective.state(),
            )
        };
        assert!(at(1) == at(3), "{text}");
    }
}

#[test]
fn far_scores_give_finite_derivatives() {
    for text in every_objective() {
        let (mut objective, _, scores) = setup(&text, 300);
        let reach = if objective.link.transform() == crate::params::Transform::Exp {
            40.0
        } else {
            1e4
        };
        let scores: Vec<_> = scores.iter().map(|score| (score - 0.5) * reach).collect();
        let (gradients, hessians) = derivatives(&mut objective, &scores, 1);
        assert!(
            gradients.iter().all(|gradient| gradient.is_finite()),
            "{text}"
        );
        assert!(
            hessians
                .iter()
                .all(|hessian| (0.0..f32::INFINITY).contains(hessian)),
            "{text}"
        );
    }
}

#[test]
fn a_link_survives_its_line() {
    for text in every_objective() {
        let link = setup(&text, 9).0.link;
        assert_eq!(Link::parse(&link.line().unwrap()).unwrap(), link);
    }
    for damaged in [
        "nonsense",
        "binary sigmoid:-1",
        "multiclass num_class:0",
        "quantile levels:2",
    ] {
        assert!(Link::parse(damaged).is_err(), "{damaged}");
    }
}

#[test]
fn probabilities_sum_to_one_and_quantiles_ascend() {
    for text in [
        "objective=multiclass num_class=3",
        "objective=quantile alpha=0.1,0.5,0.9",
    ] {
        let (objective, _, mut columns) = setup(text, 150);
        let transposed =
            |columns: &[f64]| Vec::from_iter((0..450).map(|at| columns[at % 3 * 150 + at / 3]));
        objective.link.transform_columns(&mut columns);
        let rows = transposed(&columns);
        let is_right = |row: &[f64]| match text.contains("quantile") {
            true => row.is_sorted(),
            false => (row.iter().sum::<f64>() - 1.0).abs() < 1e-15,
        };
        assert!(rows.chunks(3).all(is_right));
    }
}

/// Each pair is weighted by really swapping its rows and scoring the list again.
#[test]
fn pairs_are_weighted_by_the_change_that_a_swap_makes() {
    let ndcg = |labels: &[f64]| {
        let gain = |(rank, label): (usize, &f64)| (label.exp2() - 1.0) / (rank as f64 + 2.0).log2();
        let mut best = labels.to_vec();
        best.sort_by(|a, b| b.total_cmp(a));
        labels.iter().enumerate().map(gain).sum::<f64>()
            / best.iter().enumerate().take(20).map(gain).sum::<f64>()
    };
    let map = |labels: &[f64]| {
        let precision =
            |rank: usize| labels[rank] * labels[..=rank].iter().sum::<f64>() / (rank + 1) as f64;
        (0..labels.len()).map(precision).sum::<f64>() / labels.iter().sum::<f64>()
    };
    for (name, spread) in [
        ("rank_ndcg", 1.0),
        ("rank_ndcg", 300.0),
        ("rank_map", 1.0),
        ("rank_pairwise", 1.0),
    ] {
        let params = Params::of(&format!(
            "objective={name} lambdarank_num_pair_per_sample=20 lambdarank_norm=false lambdarank_score_normalization=false"
        ));
        let (mut metadata, mut scores) = problem(&params, 45, 1);
        metadata.set_group(Some(&[45])).unwrap();
        metadata.set_weight(None).unwrap();
        scores.sort_by(|a, b| b.total_cmp(a));
        scores.iter_mut().for_each(|score| *score *= spread);
        let (labels, mut expected) = (
            &metadata.label.doubles().unwrap().to_vec(),
            [(0.0, 0.0); 45],
        );
        for (upper, lower) in
            (0..20).flat_map(|upper| (upper + 1..45).map(move |lower| (upper, lower)))
        {
            let mut swapped = labels.clone();
            swapped.swap(upper, lower);
            let weight = match name {
                "rank_ndcg" => (ndcg(&swapped) - ndcg(labels)).abs(),
                "rank_map" => (map(&swapped) - map(labels)).abs(),
                _ => f64::from(labels[upper] != labels[lower]),
            };
            let (better, worse) = if labels[upper] > labels[lower] {
                (upper, lower)
            } else {
                (lower, upper)
            };
            let wrong = 1.0 / (1.0 + (scores[better] - scores[worse]).exp());
            for (row, sign) in [(better, -1.0), (worse, 1.0)] {
                expected[row].0 += sign * weight * wrong;
                expected[row].1 += 2.0 * weight * wrong * (1.0 - wrong);
            }
        }
        let (gradients, hessians) =
            derivatives(&mut Objective::new(&params, &metadata).unwrap(), &scores, 1);
        for (row, expected) in expected.into_iter().enumerate() {
            assert_close(gradients[row], expected.0, name);
            assert_close(hessians[row], expected.1, name);
        }
    }
}

#[test]
fn bad_labels_are_named_with_their_row() {
    for (text, labels, message) in [
        (
            "objective=binary",
            [1.0, 2.0, 2.0],
            "2 of them are not; the first is 2 in row 1",
        ),
        (
            "objective=binary",
            [0.0, 1.0, -1.0],
            "of 0 and 1, or of -1 and 1",
        ),
        (
            "objective=multiclass num_class=3",
            [0.0, 0.75, 1.0],
            "whole numbers from 0 to 2",
        ),
        ("objective=poisson", [0.0, 1.0, -1.0], "not negative"),
        ("objective=cross_entropy", [0.0, 1.0, 2.0], "from 0 to 1"),
        ("objective=regression", [0.0, 1.0, 1e300], "1e300 in row 2"),
        ("objective=lambdarank", [0.0, 1.0, 2.0], "group"),
        (
            "objective=binary base_score=1",
            [0.0, 1.0, 1.0],
            "base_score",
        ),
    ] {
        let mut metadata = Metadata::new(3);
        metadata.set_label(labels.to_vec()).unwrap();
        let error = Objective::new(&Params::of(text), &metadata)
            .err()
            .unwrap()
            .to_string();
        assert!(error.contains(message), "{text}: {error}");
    }
}
