use std::ops::ControlFlow;

use super::*;
use crate::boost::draws::Draws;
use crate::data::Table;
use crate::dataset::Metadata;
use crate::train::Fold;

const COLUMNS: usize = 3;

/// Uniform features, and a label that rises with the first and depends on the others' product.
fn rows(count: usize, seed: i32) -> (Vec<f64>, Vec<f64>) {
    let draws = Draws::new(seed, 7);
    let x = Vec::from_iter((0..count * COLUMNS).map(|at| f64::from(draws.float(at as u32))));
    let y = x
        .chunks(COLUMNS)
        .map(|row| row[0] + row[1] * row[2])
        .collect();
    (x, y)
}

fn table(x: &[f64]) -> Table<'_> {
    Table::row_major(x, x.len() / COLUMNS, COLUMNS).unwrap()
}

fn quick() -> AutoOptions {
    AutoOptions {
        effort: Effort::Quick,
        ..AutoOptions::default()
    }
}

fn fit_until(
    (x, y): &(Vec<f64>, Vec<f64>),
    words: &str,
    options: &AutoOptions,
    end: f64,
) -> Result<Model> {
    let params: Params = words.parse()?;
    let data = Dataset::new(&table(x), y, &params.for_auto()?)?;
    let mut report = |progress: &AutoProgress| match progress.fraction >= end {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    };
    Ok(auto(&data, &params, options, &mut report)?.0)
}

fn fit(data: &(Vec<f64>, Vec<f64>), words: &str, options: &AutoOptions) -> Model {
    fit_until(data, words, options, f64::INFINITY).unwrap()
}

fn error(model: &Model) -> f64 {
    let (x, y) = rows(500, 99);
    let predictions = model.predict(&table(&x)).unwrap();
    let squares = predictions.iter().zip(&y).map(|(a, b)| (a - b) * (a - b));
    squares.sum::<f64>() / 500.0
}

#[test]
fn the_blend_beats_the_defaults_on_any_number_of_threads() {
    let (data, options) = (rows(300, 0), AutoOptions::default());
    let model = fit(&data, "num_threads=1", &options);
    assert_eq!(model.trees, fit(&data, "num_threads=3", &options).trees);

    let params = Params::default();
    let plain = Dataset::new(&table(&data.0), &data.1, &params).unwrap();
    let mut session = crate::Session::new(plain, params).unwrap();
    session.run().unwrap();
    assert!(error(&model) < 0.5 * error(&session.into_model().unwrap()));

    let text = model.to_text(Default::default()).unwrap();
    let summary = Model::from_bytes(text.as_bytes())
        .unwrap()
        .auto_summary()
        .unwrap();
    assert!(summary.is_complete && summary.metric == "l2");
    let total: f64 = summary.members.iter().map(|each| each.weight).sum();
    assert!((total - 1.0).abs() < 1e-12);
    assert!(summary.score.unwrap() < 10.0 * error(&model));
}

#[test]
fn what_the_user_sets_stays_set() {
    let words = "num_leaves=3 learning_rate=0.3 num_iterations=17 monotone_constraints=-1,0,0";
    let model = fit(&rows(300, 0), words, &AutoOptions::default());
    for member in model.auto_summary().unwrap().members {
        assert_eq!((member.rounds, member.learning_rate), (17, 0.3));
    }
    assert!(model.leaf_counts().iter().all(|&leaves| leaves <= 3));
    let sweep = Vec::from_iter((0..50).flat_map(|step| [f64::from(step) / 50.0, 0.5, 0.5]));
    assert!(
        model
            .predict(&table(&sweep))
            .unwrap()
            .is_sorted_by(|a, b| a >= b)
    );
}

#[test]
fn a_fit_that_is_stopped_gives_its_best_so_far() {
    let no_time = AutoOptions {
        time_limit: Some(1e-9),
        ..quick()
    };
    let stopped = [
        fit(&rows(300, 0), "", &no_time),
        fit_until(&rows(300, 0), "", &quick(), 0.0).unwrap(),
    ];
    for model in stopped {
        assert!(!model.auto_summary().unwrap().is_complete);
        // The label's variance is 0.13.
        assert!(error(&model) < 0.12);
    }
}

#[test]
fn tiny_and_constant_data_give_sensible_models() {
    assert!(error(&fit(&rows(20, 0), "", &AutoOptions::default())) < 0.12);
    let (x, _) = rows(30, 0);
    let constant = fit(&(x.clone(), vec![2.5; 30]), "", &AutoOptions::default());
    assert!(
        constant
            .predict(&table(&x))
            .unwrap()
            .iter()
            .all(|value| (value - 2.5).abs() < 1e-9)
    );

    let mut y = Vec::from_iter(x.chunks(COLUMNS).map(|row| f64::from(row[0] > 0.5)));
    y[0] = 2.0;
    let classes = AutoOptions {
        classes: ["a", "b", "c"].map(String::from).into(),
        ..quick()
    };
    assert!(
        fit(&(x, y), "", &classes)
            .auto_summary()
            .unwrap()
            .score
            .unwrap()
            < 0.6
    );

    let refused = fit_until(&rows(1, 0), "", &quick(), f64::INFINITY).unwrap_err();
    assert!(refused.to_string().contains("at least two rows"));
}

fn folds_of(validation: Validation) -> Result<Vec<Fold>> {
    folds::divide(&validation, &Metadata::new(60), false, usize::MAX, 0)
}

#[test]
fn folds_keep_groups_whole_and_train_on_the_past() {
    let values = Vec::from_iter((0..60).map(|row| f64::from(row * 7 % 15)));
    let of = |rows: &[u32]| Vec::from_iter(rows.iter().map(|&row| values[row as usize]));
    let by_group = folds_of(Validation::Groups(values.clone())).unwrap();
    assert_eq!(
        by_group.iter().map(|fold| fold.valid.len()).sum::<usize>(),
        60
    );
    for fold in by_group {
        assert!(
            of(&fold.train)
                .iter()
                .all(|group| !of(&fold.valid).contains(group))
        );
    }
    let by_time = folds_of(Validation::Times(values.clone())).unwrap();
    assert!(of(&by_time[0].valid).contains(&14.0));
    for fold in by_time {
        let latest = of(&fold.train).into_iter().fold(0.0, f64::max);
        assert!(of(&fold.valid).iter().all(|&time| time > latest));
    }
    let one_time = folds_of(Validation::Times(vec![3.0; 60])).unwrap_err();
    assert!(one_time.to_string().contains("two different times"));
}
