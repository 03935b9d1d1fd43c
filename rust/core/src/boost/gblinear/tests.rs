use super::*;
use crate::random::Random;
use crate::train::{Session, Trainer};

const ROWS: usize = 20_000;

/// Three features, of which the label is 1 + 2 x0 - x1 and the last is often missing.
fn problem() -> (Vec<f64>, Metadata) {
    let mut random = Random::new(3);
    let mut values = Vec::from_iter((0..3 * ROWS).map(|_| f64::from(random.float()) - 0.5));
    values
        .iter_mut()
        .skip(2)
        .step_by(6)
        .for_each(|value| *value = f64::NAN);
    let mut metadata = Metadata::new(ROWS);
    metadata
        .set_label(
            values
                .chunks(3)
                .map(|row| 1.0 + 2.0 * row[0] - row[1])
                .collect(),
        )
        .unwrap();
    (values, metadata)
}

fn fit(table: &Table, options: &str, rounds: usize, init: Option<Model>) -> Model {
    let data = LinearData::new(table, None, problem().1, 1).unwrap();
    let params = Params::of(&format!(
        "xgboost booster=gblinear updater=coord_descent {options}"
    ));
    let mut trainer = Trainer::new(data, params, init).unwrap();
    (0..rounds).for_each(|_| assert!(trainer.step().unwrap()));
    trainer.into_model()
}

fn assert_weights(model: &Model, expected: [f64; 3], tolerance: f64) {
    let weights = &model.linear.as_ref().unwrap().weights;
    assert!(
        weights
            .iter()
            .zip(expected)
            .all(|(got, expected)| (got - expected).abs() <= tolerance),
        "{weights:?}"
    );
}

#[test]
fn every_selector_converges_and_resumes_on_any_number_of_threads() {
    let table = Table::row_major(problem().0, ROWS, 3).unwrap();
    for selector in crate::params::FeatureSelector::ALL {
        let options = format!("feature_selector={}", selector.name());
        let whole = fit(&table, &format!("{options} nthread=1"), 30, None);
        assert_weights(&whole, [2.0, -1.0, 0.0], 1e-4);
        let half = fit(&table, &format!("{options} nthread=3"), 10, None);
        assert_eq!(fit(&table, &options, 20, Some(half)).linear, whole.linear);
    }
}

#[test]
fn sparse_rows_give_the_dense_weights() {
    let starts = Vec::from_iter((0..=ROWS as i32).map(|row| 3 * row));
    let indices = Vec::from_iter((0..3 * ROWS as i32).map(|cell| cell % 3));
    let table = Table::csr(starts.into(), indices.into(), problem().0.into(), [ROWS, 3]).unwrap();
    assert_weights(&fit(&table, "", 30, None), [2.0, -1.0, 0.0], 1e-4);
}

/// A few cells of many features, of which the first is common and ten others come together.
fn sparse_rows(features: usize) -> Vec<Vec<(i32, f64)>> {
    let mut random = Random::new(5);
    let row = |row: usize| {
        let mut columns = Vec::from_iter((0..6).map(|_| random.below(features as u32) as i32));
        columns.extend(
            (40..50)
                .filter(|_| row.is_multiple_of(50))
                .chain(row.is_multiple_of(3).then_some(0)),
        );
        columns.sort_unstable();
        columns.dedup();
        Vec::from_iter(
            columns
                .into_iter()
                .map(|at| (at, f64::from(random.float() - 0.3))),
        )
    };
    (0..ROWS).map(row).collect()
}

#[test]
fn groups_of_sparse_features_take_the_steps_of_one_feature_at_a_time() {
    for features in [50, 900, 9000] {
        let rows = sparse_rows(features);
        let mut starts = vec![0];
        rows.iter()
            .for_each(|row| starts.push(starts[starts.len() - 1] + row.len() as i32));
        let (indices, values): (Vec<_>, Vec<_>) = rows.concat().into_iter().unzip();
        let table = Table::csr(
            starts.into(),
            indices.into(),
            values.into(),
            [ROWS, features],
        )
        .unwrap();
        let reader = Schema::of(&table).unwrap().bind(&table).unwrap();
        let hessians = Vec::from_iter((0..ROWS).map(|row| 0.5 + (row % 7) as f32));
        let sweep = |order: Option<&[usize]>, threads| {
            let pool = ForkJoinPool::new(Threads::new(threads));
            let columns = Columns::read(&reader, &pool).unwrap();
            let mut gradients = Vec::from_iter((0..ROWS).map(|row| (row as f32).sin()));
            let (mut weights, mut scores) = (vec![0.0; features], vec![0.0; ROWS]);
            let step = |feature: usize, slope: columns::Slope| {
                weights[feature] = -slope.gradient / (slope.hessian + 1.0);
                weights[feature] as f32
            };
            (columns.sweep(order, &mut gradients, &hessians, &pool, step)).unwrap();
            columns.add_products(&weights, &mut scores, &pool);
            for (row, score) in rows.iter().zip(scores) {
                let products = row.iter().map(|&(at, value)| weights[at as usize] * value);
                assert_eq!(score, products.sum::<f64>());
            }
            weights.extend(gradients.into_iter().map(f64::from));
            weights
        };
        let (grouped, singly) = (sweep(None, 1), sweep(Some(&Vec::from_iter(0..features)), 2));
        assert!(
            grouped
                .iter()
                .zip(singly)
                .all(|(a, b)| (a - b).abs() < 1e-5)
        );
        assert_eq!(sweep(None, 3), grouped);
    }
}

#[test]
fn the_l1_penalty_and_top_k_leave_weights_at_zero() {
    let table = Table::row_major(problem().0, ROWS, 3).unwrap();
    // Each feature's variance is 1/12, so this penalty takes 1.2 off each weight.
    assert_weights(&fit(&table, "alpha=0.1", 30, None), [0.8, 0.0, 0.0], 0.02);
    assert_weights(
        &fit(&table, "feature_selector=thrifty top_k=1", 1, None),
        [1.0, 0.0, 0.0],
        0.02,
    );
}

#[test]
fn an_infinite_value_is_refused_by_feature() {
    let (mut values, metadata) = problem();
    values[3 * ROWS - 2] = f64::INFINITY;
    let table = Table::row_major(values, ROWS, 3).unwrap();
    let error = LinearData::new(&table, None, metadata, 1).err().unwrap();
    assert!(
        error
            .to_string()
            .contains("feature 1 has a value that is infinite")
    );
}

#[test]
fn early_stopping_gives_the_weights_of_the_best_round() {
    let (values, metadata) = problem();
    let table = Table::row_major(&values[..], ROWS, 3).unwrap();
    // Labels of a gentler slope are fitted best on the way to the training set's.
    let mut gentler = Metadata::new(ROWS);
    let label = |row: &[f64]| 1.0 + 1.5 * row[0] - 0.75 * row[1];
    gentler
        .set_label(values.chunks(3).map(label).collect())
        .unwrap();
    let [train, valid] =
        [metadata, gentler].map(|labels| LinearData::new(&table, None, labels, 1).unwrap());
    let mut params = Params::of("xgboost booster=gblinear updater=coord_descent");
    params.early_stopping_round = 3;
    let mut session = Session::new(train, params).unwrap();
    session.add_valid("valid", valid).unwrap();
    session.run().unwrap();
    assert_eq!(
        (session.best().unwrap().iteration, session.history().len()),
        (2, 5)
    );
    assert_eq!(
        session.into_model().unwrap().linear,
        fit(&table, "", 2, None).linear
    );
}
