//! Whole fits and cross-validations, with early stopping.

use super::*;
use crate::dataset::Metadata;
use crate::train::{Fold, Session, StopReason};

fn mean_squared_error(predictions: &[f64], labels: &[f64]) -> f64 {
    let errors = predictions.iter().zip(labels).map(|(p, y)| (p - y).powi(2));
    errors.sum::<f64>() / labels.len() as f64
}

#[test]
fn early_stopping_gives_the_model_that_scored_best() {
    let (problem, held_out) = (Problem::new(200, 1), Problem::new(100, 2));
    for settings in [
        "",
        "boosting=dart",
        "min_gain_to_split=2 feature_fraction=0.3",
    ] {
        let params = params(&format!("eta=0.7 early_stopping_round=6 {settings}"));
        let data = problem.dataset(&params, None);
        let valid = held_out.dataset(&params, Some(&data));
        let mut session = Session::new(data, params).unwrap();
        session.add_valid("valid", valid).unwrap();
        let last =
            std::iter::repeat_with(|| session.step().unwrap()).find(|step| step.stop.is_some());
        let (last, best) = (last.unwrap(), session.best().unwrap());
        assert_eq!(last.stop, Some(StopReason::EarlyStopping));
        assert_eq!(last.iteration, best.iteration + 6);
        let predictions = held_out.predict(&session.into_model().unwrap(), PredictKind::Response);
        let error = mean_squared_error(&predictions, &held_out.labels);
        assert!(
            (error - best.evaluations[0].value).abs() < 1e-12,
            "{settings}"
        );
    }
}

#[test]
fn early_stopping_with_nothing_to_watch_warns_and_runs_every_round() {
    let params = params("num_iterations=4 early_stopping_round=1 train_metric=true");
    let mut session = Session::new(Problem::new(200, 1).dataset(&params, None), params).unwrap();
    assert!(session.run().unwrap()[0].contains("early stopping is off"));
    assert_eq!(session.history()[3][0].dataset, "training");
    assert_eq!(session.into_model().unwrap().num_iterations(), 4);
}

#[test]
fn rounds_are_numbered_on_from_an_initial_model() {
    let problem = Problem::new(200, 1);
    let first = problem.fit("", 3).into_model();
    let trainer = problem.trainer("num_iterations=1", Some(first));
    let step = Session::with_trainer(trainer).unwrap().step().unwrap();
    assert_eq!(
        (step.iteration, step.stop),
        (4, Some(StopReason::LastRound))
    );
}

#[test]
fn out_of_fold_predictions_have_the_best_rounds_score_on_any_number_of_threads() {
    let problem = Problem::new(300, 1);
    let folds = Fold::split(&Metadata::new(300), 3, false, Some(0)).unwrap();
    let outcomes = [1, 2, 5].map(|threads| {
        let settings = format!("eta=0.7 early_stopping_round=3 snapshot_freq=1 n_jobs={threads}");
        let params = params(&settings);
        let data = problem.dataset(&params, None);
        let mut session = Session::cross_validation(&data, &params, &folds).unwrap();
        let warnings = session.run().unwrap();
        assert!(matches!(&warnings[..], [only] if only.contains("snapshot_freq")));
        let held_out = folds.iter().map(|fold| &fold.valid[..]);
        let predictions = session.out_of_fold_predictions(held_out, 300).unwrap();
        (session.best().unwrap(), predictions)
    });
    let (best, predictions) = &outcomes[0];
    assert!(outcomes.iter().all(|outcome| outcome == &outcomes[0]));
    let error = mean_squared_error(predictions, &problem.labels);
    assert!((error - best.evaluations[0].value).abs() < 1e-12);
    assert!(best.evaluations[0].std_dev.unwrap() > 0.0);
}
