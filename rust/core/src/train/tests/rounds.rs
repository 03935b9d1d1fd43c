use super::*;
use crate::dataset::Metadata;
use crate::model::Rounds;
use crate::model::testing::TREES_RUN;
use crate::train::Calibration;

#[test]
fn scores_equal_predictions_and_the_loss_falls() {
    let (problem, held_out) = (Problem::new(700, 1), Problem::new(300, 2));
    for settings in VARIANTS {
        let mut trainer = problem.trainer(settings, None);
        let data = held_out.dataset(trainer.params(), trainer.dataset(Set::Train));
        let valid = trainer.add_valid("valid", data).unwrap();
        let before = loss(&mut trainer, valid);
        for _ in 0..12 {
            trainer.step().unwrap();
            loss(&mut trainer, valid);
        }
        assert!(loss(&mut trainer, valid) < before / 2.0, "{settings}");
        for (set, rows) in [(Set::Train, &problem), (valid, &held_out)] {
            let predicted = rows.predict(trainer.model(), PredictKind::Response);
            assert!(trainer.responses(set).unwrap() == predicted, "{settings}");
        }
    }
}

#[test]
fn threads_leave_no_trace() {
    let problem = Problem::new(17_000, 3);
    for settings in VARIANTS {
        let fit = |threads| {
            problem
                .fit(&format!("{settings} num_threads={threads}"), 5)
                .into_model()
        };
        assert!(fit(1).trees == fit(3).trees, "{settings}");
    }
}

#[test]
fn a_rollback_restores_the_model_and_its_scores() {
    let problem = Problem::new(400, 4);
    for settings in VARIANTS {
        let mut trainer = problem.fit(settings, 6);
        let (trees, scores) = (
            trainer.model().trees.clone(),
            trainer.responses(Set::Train).unwrap(),
        );
        run(&mut trainer, 3);
        (0..3).for_each(|_| trainer.rollback().unwrap());
        assert!(trainer.model().trees == trees, "{settings}");
        assert!(
            trainer.responses(Set::Train).unwrap() == scores,
            "{settings}"
        );
    }
}

#[test]
fn a_custom_objective_can_reproduce_a_built_in_one() {
    let problem = Problem::new(400, 5);
    for settings in [
        "",
        "boosting=dart skip_drop=0",
        "boosting=goss learning_rate=0.5",
    ] {
        let expected = problem.fit(&format!("{settings} boost_from_average=false"), 8);
        let mut trainer = problem.trainer(&format!("{settings} objective=custom"), None);
        for _ in 0..8 {
            let scores = trainer
                .objective_scores()
                .unwrap()
                .iter()
                .zip(&problem.labels);
            let gradients: Vec<f32> = scores
                .map(|(score, label)| (score - label) as f32)
                .collect();
            // Neither a look at the scores nor a refused step may disturb the round.
            trainer.raw_scores(Set::Train).unwrap();
            let refused = trainer.step_with(&gradients, &[f32::NAN; 400]).unwrap_err();
            assert!(refused.to_string().contains("400 hessian(s)"), "{refused}");
            trainer.step_with(&gradients, &[1.0; 400]).unwrap();
        }
        let [got, wanted] =
            [trainer, expected].map(|fit| problem.predict(fit.model(), PredictKind::Raw));
        assert!(
            got.iter().zip(wanted).all(|(a, b)| (a - b).abs() < 1e-5),
            "{settings}"
        );
    }
}

#[test]
fn dart_corrects_the_scores_of_its_model_from_any_start() {
    let mut problem = Problem::new(400, 5);
    // Linear leaves that were fitted without this row give it a huge score.
    problem.values[0] = 1e9;
    for leaves in ["", "linear_tree=true bagging_fraction=0.3 bagging_freq=1"] {
        let start = problem.fit(leaves, 2).into_model();
        let params = params(&format!(
            "{leaves} boosting=dart skip_drop=0.2 drop_rate=0.5"
        ));
        let mut data = problem.dataset(&params, None);
        let offsets = problem.labels.iter().map(|label| label / 7.0).collect();
        data.metadata_mut().set_init_score(Some(offsets)).unwrap();
        let mut trainer = Trainer::new(data, params, Some(start)).unwrap();
        run(&mut trainer, 12);
        let dropping_none = trainer.params().updated(&pairs("skip_drop=1")).unwrap().0;
        trainer.set_params(dropping_none).unwrap();
        let corrected = trainer.objective_scores().unwrap().to_vec();
        let mut seen = problem.predict(trainer.model(), PredictKind::Raw);
        (seen.iter_mut().zip(&problem.labels)).for_each(|(score, label)| *score += label / 7.0);
        let largest = seen.iter().fold(0.0, |most, score| score.abs().max(most));
        let is_close = |(a, b): (&f64, &f64)| (a - b).abs() < 1e-12 * largest;
        assert!(corrected.iter().zip(&seen).all(is_close), "{leaves}");
    }
}

#[test]
fn rare_positives_do_not_make_the_fit_diverge() {
    let mut problem = Problem::new(30_000, 6).relabelled(|_| 0.0);
    let rows = problem.values.chunks(COLUMNS).zip(&mut problem.labels);
    rows.filter(|(x, _)| x[0] > 0.9)
        .take(3)
        .for_each(|(_, label)| *label = 1.0);
    for objective in [
        "binary",
        "cross_entropy",
        "multiclass num_class=2",
        "poisson",
    ] {
        let mut trainer = problem.fit(&format!("objective={objective} num_leaves=31"), 1);
        let mut last = loss(&mut trainer, Set::Train);
        // The loss of the base rate alone is just over this.
        assert!(last < 1.1e-3, "{objective}: {last}");
        for round in 1..15 {
            trainer.step().unwrap();
            let now = loss(&mut trainer, Set::Train);
            assert!(now <= last, "{objective}, round {round}: {last} to {now}");
            last = now;
        }
    }
}

#[test]
fn long_steps_of_squared_loss_are_left_alone() {
    let problem = Problem::new(300, 12);
    let scaled = problem.clone().relabelled(|label| label * 1048576.0);
    let [small, large] = [problem, scaled].map(|rows| rows.fit("", 3).into_model());
    assert_eq!(
        large.trees[2].leaves[0].value,
        small.trees[2].leaves[0].value * 1048576.0
    );
}

#[test]
fn with_nothing_to_split_the_model_is_the_mean() {
    let mut constant = Problem::new(100, 7);
    constant.values.fill(1.0);
    for problem in [Problem::new(1, 7), constant] {
        let mean = problem.labels.iter().sum::<f64>() / problem.labels.len() as f64;
        for settings in [
            "",
            "boost_from_average=false",
            "boosting=dart",
            "boosting=rf feature_fraction=0.5",
        ] {
            let model = problem.fit(settings, 4).into_model();
            assert!(
                (problem.predict(&model, PredictKind::Response)[0] - mean).abs() < 1e-9,
                "{settings}"
            );
        }
    }
}

#[test]
fn a_stalled_fit_warns_once_and_stops_growing() {
    let mut trainer = Problem::new(30, 8).trainer("", None);
    let outcomes = [(); 2].map(|()| (trainer.step().unwrap(), trainer.take_warnings().len()));
    assert_eq!(outcomes, [(false, 1), (false, 0)]);
    assert_eq!(trainer.model().num_iterations(), 1);
}

#[test]
fn the_learning_rate_can_change_but_the_kind_of_boosting_and_the_bins_cannot() {
    let mut trainer = Problem::new(200, 9).fit("", 2);
    trainer
        .set_params(params("learning_rate=0.25 num_threads=2"))
        .unwrap();
    run(&mut trainer, 1);
    assert_eq!(trainer.model().trees[2].shrinkage, 0.25);
    for (name, value) in [("boosting", "dart"), ("max_bin", "5")] {
        let refused = trainer.set_params(params(&format!("{name}={value}")));
        assert!(refused.unwrap_err().to_string().contains(name));
    }
}

#[test]
fn a_refit_moves_towards_the_new_labels() {
    let (old, new) = (
        Problem::new(600, 10),
        Problem::new(600, 11).relabelled(|label| label + 4.0),
    );
    let forest = "boosting=rf bagging_fraction=0.5 bagging_freq=1";
    for settings in [
        "",
        "objective=l1",
        "linear_tree=true",
        "monotone_constraints=1,0,0,-1",
        forest,
    ] {
        let model = old.fit(settings, 20).into_model();
        let params = params(&format!("{settings} refit_decay_rate=0"));
        let data = new.dataset(&params, None);
        let (refitted, _) = model.refit(&new.table(), data.metadata(), &params).unwrap();
        let predicted = new.predict(&refitted, PredictKind::Response);
        let error = predicted
            .iter()
            .zip(&new.labels)
            .map(|(p, y)| (p - y).abs());
        assert!(error.sum::<f64>() / 600.0 < 0.5, "{settings}");
    }
}

#[test]
fn calibrated_intervals_cover_their_share_until_the_model_changes() {
    let [train, held_out, new] = [300, 2000, 5000].map(|rows| Problem::new(rows, rows as i32));
    for settings in ["objective=quantile alpha=0.1,0.5,0.9", ""] {
        let mut model = train.fit(settings, 60).into_model();
        let (predictor, options) = (Predictor::new(&model), PredictOptions::default());
        let fit = |rows: &Problem| {
            let mut labels = Metadata::new(rows.labels.len());
            labels.set_label(rows.labels.clone())?;
            Calibration::fit(&predictor, &rows.table(), &labels, Some(0.8), &options)
        };
        assert!(
            fit(&Problem::new(3, 0))
                .unwrap_err()
                .to_string()
                .contains("at least 4")
        );
        fit(&held_out).unwrap().0.store(&mut model);
        let mut predictor = Predictor::new(reloaded(&model));
        let (ends, _) = Calibration::intervals(&predictor, &new.table(), None, &options).unwrap();
        let covers = |&row: &usize| (ends[row]..=ends[5000 + row]).contains(&new.labels[row]);
        assert!(
            (0..5000).filter(covers).count().abs_diff(4000) < 130,
            "{settings}"
        );
        predictor.model_mut().set_leaf_value(0, 0, 1.0).unwrap();
        assert!(Calibration::intervals(&predictor, &new.table(), None, &options).is_err());
    }
}

#[test]
fn trees_grown_side_by_side_are_those_grown_in_turn() {
    // The last class is rare, and the sixth has no rows.
    let problem = Problem::new(3000, 4).relabelled(|label| label.floor().min(4.0));
    for settings in [
        "objective=multiclass num_class=6 feature_fraction=0.6",
        "objective=multiclass num_class=5 learning_rate=3 min_data_in_leaf=2",
        "objective=multiclassova num_class=6 data_sample_strategy=goss learning_rate=0.5",
        "objective=multiclass num_class=5 linear_tree=true bagging_fraction=0.6 bagging_freq=2",
        "objective=multiclass num_class=5 boosting=dart skip_drop=0 histogram_pool_size=0.01",
        "objective=quantile alpha=0.1,0.3,0.5,0.9 monotone_constraints=1,0,0,0",
        "num_parallel_tree=4 feature_fraction=0.5",
    ] {
        let fit = |threads| {
            let mut trainer = problem.fit(&format!("{settings} num_threads={threads}"), 3);
            let changed = trainer.params().updated(&pairs("num_leaves=5"));
            trainer.set_params(changed.unwrap().0).unwrap();
            run(&mut trainer, 2);
            let scores = trainer.responses(Set::Train).unwrap().to_vec();
            (trainer.into_model().trees, scores)
        };
        let alone = fit(1);
        assert!(fit(2) == alone && fit(3) == alone, "{settings}");
    }
}

#[test]
fn work_between_rounds_does_not_add_all_earlier_trees_again() {
    type Between = fn(&mut Trainer);
    let roll_back: Between = |trainer| {
        trainer.step().unwrap();
        trainer.rollback().unwrap();
    };
    let edit: Between = |trainer| {
        let last = trainer.model().num_trees() - 1;
        let change = |model: &mut Model| model.set_leaf_value(last, 0, 0.0);
        trainer.edit_model(last, change).unwrap();
    };
    let relabel: Between = |trainer| {
        let mut data = trainer.dataset(Set::Train).unwrap().clone();
        let labels = data
            .metadata()
            .label
            .iter()
            .map(|label| label + 0.1)
            .collect();
        data.metadata_mut().set_label(labels).unwrap();
        trainer.set_train_data(data).unwrap();
    };
    let (problem, rounds) = (Problem::new(100, 3), 120);
    for (settings, between) in [
        ("learning_rate=0.01", roll_back),
        ("learning_rate=0.01", edit),
        ("learning_rate=0.01", relabel),
        ("learning_rate=0.05 min_gain_to_split=0.5", |_| {}),
        ("boosting=dart max_drop=2 linear_tree=true", |_| {}),
    ] {
        let mut trainer = problem.trainer(settings, None);
        let data = trainer.dataset(Set::Train).unwrap().clone();
        let valid = trainer.add_valid("valid", data).unwrap();
        TREES_RUN.set(0);
        for _ in 0..rounds {
            trainer.step().unwrap();
            trainer.evaluate(valid).unwrap();
            between(&mut trainer);
        }
        assert!(TREES_RUN.get() < 10 * rounds, "{settings}");
        let predicted = problem.predict(trainer.model(), PredictKind::Raw);
        for set in [Set::Train, valid] {
            let mut pairs = trainer.raw_scores(set).unwrap().iter().zip(&predicted);
            assert!(pairs.all(|(a, b)| (a - b).abs() < 1e-10), "{settings}");
        }
    }
}

#[test]
fn a_snapshot_copies_only_the_rounds_asked_for() {
    let mut trainer = Problem::new(100, 3).fit("", 9);
    let (copy, rounds) = trainer.snapshot(Rounds::new(6, 2)).unwrap();
    assert_eq!(copy.model().trees, trainer.model().trees[6..8]);
    assert_eq!(rounds, Rounds::first(2));
    let (again, rounds) = trainer.snapshot(Rounds::new(7, 1)).unwrap();
    assert!(std::sync::Arc::ptr_eq(&copy, &again) && rounds == Rounds::new(1, 1));
    trainer.step().unwrap();
    let (whole, _) = trainer.snapshot(Rounds::ALL).unwrap();
    assert_eq!(whole.model().num_trees(), 10);
}
