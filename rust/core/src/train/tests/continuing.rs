use proptest::prelude::*;

use super::*;
use crate::data::{Label, Labels, NameOrigin};
use crate::model::Rounds;

#[test]
fn resuming_from_a_file_equals_never_stopping() {
    let problem = Problem::new(1500, 1);
    for settings in VARIANTS {
        let half = reloaded(problem.fit(settings, 10).model());
        let mut resumed = problem.trainer(settings, Some(half));
        assert!(!resumed.needs_raw_data(Set::Train));
        run(&mut resumed, 10);
        let [resumed, whole] = [resumed, problem.fit(settings, 20)].map(Trainer::into_model);
        let raw = |model| problem.predict(model, PredictKind::Raw);
        assert!(raw(&resumed) == raw(&whole), "{settings}");
        assert_eq!(resumed.resume, whole.resume, "{settings}");
    }
}

#[test]
fn a_model_that_is_cut_to_its_best_round_is_the_fit_that_ended_there() {
    let problem = Problem::new(600, 1);
    let rounds = Rounds::new(0, 7);
    let stalling = "min_gain_to_split=30 feature_fraction=0.3";
    assert!(problem.fit(stalling, 7).model().num_iterations() < 7);
    for settings in VARIANTS.iter().chain([&stalling]) {
        let mut long = problem.fit(settings, 12);
        long.restore_best(7).unwrap();
        let options = SaveOptions {
            rounds,
            ..SaveOptions::default()
        };
        // A best round is never one that found no split, since that improves nothing.
        let best = (1..=7).find(|&step| long.rounds_after(step) == long.rounds_after(7));
        let short = text(problem.fit(settings, best.unwrap()).model());
        assert!(
            text(&long.model().slice(rounds).unwrap()) == short,
            "{settings}"
        );
        assert!(
            long.model().to_text(options).unwrap() == short,
            "{settings}"
        );
    }
}

#[test]
fn rounds_that_early_stopping_undid_are_grown_again() {
    let problem = Problem::new(600, 2);
    let settings = "boosting=dart bagging_fraction=0.2 bagging_freq=1 min_data_in_leaf=5 \
                    cegb_penalty_feature_lazy=0.02,0.02,0.02,0.02";
    let mut trainer = problem.fit(settings, 10);
    let whole = text(trainer.model());
    trainer.restore_best(1).unwrap();
    run(&mut trainer, 9);
    assert!(text(trainer.model()) == whole);
}

#[test]
fn costs_by_row_are_paid_again_on_the_bags_of_their_trees() {
    let problem = Problem::new(600, 2);
    let mut discarded = 0;
    for sampling in [
        "data_sample_strategy=goss learning_rate=0.5",
        "data_sample_strategy=goss learning_rate=0.5 objective=quantile alpha=0.2,0.8",
        "data_sample_strategy=goss learning_rate=0.5 linear_tree=true",
        "data_sample_strategy=goss learning_rate=0.5 boosting=rf",
        "sampling_method=gradient_based bagging_fraction=0.1 bagging_freq=1",
        "bagging_fraction=0.1 bagging_freq=1 feature_fraction=0.3",
        "bagging_fraction=0.1 bagging_freq=2 feature_fraction=0.3 boosting=dart",
    ] {
        for cost in [0.002, 0.02, 0.1] {
            let settings = &format!(
                "{sampling} min_data_in_leaf=5 cegb_penalty_feature_lazy={cost},{cost},{cost},{cost}"
            );
            let half = reloaded(problem.fit(settings, 10).model());
            discarded += 10 - half.num_iterations();
            let mut resumed = problem.trainer(settings, Some(half));
            run(&mut resumed, 10);
            let whole = problem.fit(settings, 20);
            let raw = |fit: &Trainer| problem.predict(fit.model(), PredictKind::Raw);
            assert!(raw(&resumed) == raw(&whole), "{settings}");
            assert_eq!(resumed.model().resume, whole.model().resume, "{settings}");
        }
    }
    assert!(discarded > 0);
}

#[test]
fn a_state_of_version_1_is_taken_up() {
    let settings = "boosting=dart bagging_fraction=0.5 bagging_freq=2 feature_fraction=0.5";
    let reals = [0.15, 4.0, 0.1, 0.05].map(f64::to_bits);
    let sections: [&[u64]; 6] = [
        &[1, 2],
        &[3, 2, 6, 4],
        &[0, 9],
        &[12_345],
        &[],
        &[77, reals[0], reals[1], reals[2], reals[3]],
    ];
    let words = sections
        .map(|words| [&[words.len() as u64], words].concat())
        .concat();
    let problem = Problem::new(200, 7);
    let mut model = problem.fit(settings, 2).into_model();
    model.resume.last.clone_from(&words);
    assert_eq!(
        problem.trainer(settings, Some(model)).model().resume.last,
        words
    );
}

#[test]
fn a_stored_model_with_skipped_bags_goes_on_as_the_unbroken_fit() {
    // Of its six rounds, the second and the last found no split.
    let stored = Model::from_bytes(include_bytes!("fixtures/skipped_bags_1.txt")).unwrap();
    assert!(stored.resume.last.ends_with(&[4, 1, 2, 4, 6]));
    let settings = "num_leaves=3 min_data_in_leaf=5 bagging_fraction=0.2 bagging_freq=1 \
                    feature_fraction=0.3 cegb_penalty_feature_lazy=0.05,0.05,0.05,0.05";
    let problem = Problem::new(600, 2);
    let continued = |model| {
        let mut trainer = problem.trainer(settings, Some(model));
        run(&mut trainer, 10);
        trainer.into_model().trees.split_off(4)
    };
    let whole = problem.fit(settings, 16).into_model().trees.split_off(4);
    let mut without_skipped_bags = stored.clone();
    let words = &mut without_skipped_bags.resume.last;
    words.truncate(words.len() - 5);
    assert!(continued(stored) == whole && continued(without_skipped_bags) != whole);
}

#[test]
fn checkpoints_are_the_models_of_their_rounds() {
    let folder = tempfile::tempdir().unwrap();
    let mut params = params("snapshot_freq=2 bagging_fraction=0.5 bagging_freq=1");
    params.output_model = folder.path().join("model.txt").display().to_string();
    let mut trainer =
        Trainer::new(Problem::new(200, 2).dataset(&params, None), params, None).unwrap();
    run(&mut trainer, 4);
    let saved = std::fs::read_to_string(folder.path().join("model.txt.snapshot_iter_4"));
    assert_eq!(saved.unwrap(), text(trainer.model()));
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn a_model_from_other_rows_goes_on_from_the_scores_given() {
    let (old, new) = (Problem::new(300, 3), Problem::new(400, 4));
    let mut trainer = new.trainer("", Some(old.fit("", 5).into_model()));
    assert!(trainer.needs_raw_data(Set::Train));
    assert!(trainer.step().unwrap_err().to_string().contains("raw data"));
    new.supply_scores(&mut trainer, Set::Train);
    run(&mut trainer, 3);
    let data = trainer.dataset(Set::Train).unwrap().clone();
    let late = trainer.add_valid("late", data).unwrap();
    new.supply_scores(&mut trainer, late);
    (0..9).for_each(|_| trainer.rollback().unwrap());
    run(&mut trainer, 2);
    assert_eq!(trainer.model().num_iterations(), 7);
    let predicted = new.predict(trainer.model(), PredictKind::Raw);
    for set in [Set::Train, late] {
        assert!(trainer.raw_scores(set).unwrap() == predicted);
    }
}

#[test]
fn a_model_follows_its_columns_to_their_new_places() {
    let names = |order: &str| order.chars().map(String::from).collect::<Vec<_>>();
    let problem = Problem::new(300, 5);
    let mut model = problem.fit("", 5).into_model();
    let expected = problem.predict(&model, PredictKind::Raw);
    model.schema = model
        .schema
        .renamed(names("abcd"), NameOrigin::Columns)
        .unwrap();
    model
        .schema
        .set_labels(3, Labels::from(vec![Label::Int(7)]));
    let mut reversed = problem.clone();
    reversed
        .values
        .chunks_mut(COLUMNS)
        .for_each(<[f64]>::reverse);
    let mut data = reversed.dataset(&params(""), None);
    data.set_feature_names(names("dcba")).unwrap();
    let mut trainer = Trainer::new(data, params(""), Some(model)).unwrap();
    assert!(trainer.raw_scores(Set::Train).unwrap() == expected);
    assert!(trainer.model().schema.labels(0).is_some());
}

proptest! {
    #![proptest_config(properties::seeded(100))]

    #[test]
    fn a_damaged_state_cannot_break_the_fit(place: prop::sample::Index, word: u64, shift in 0..64) {
        let settings = "boosting=dart skip_drop=0 extra_trees=true bagging_fraction=0.7 bagging_freq=2";
        let problem = Problem::new(120, 6);
        let mut model = problem.fit(settings, 3).into_model();
        *place.get_mut(&mut model.resume.last) = word >> shift;
        let mut trainer = problem.trainer(settings, Some(model));
        run(&mut trainer, 3);
        prop_assert!(loss(&mut trainer, Set::Train) < 10.0);
    }
}
