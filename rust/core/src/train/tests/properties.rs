//! What must hold for any legal data and parameters, however degenerate.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

use super::*;

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` widen the search.
pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

pub const OBJECTIVES: &[&str] = &[
    "regression",
    "regression reg_sqrt=true",
    "l1",
    "huber",
    "fair",
    "mape",
    "quantile alpha=0.2,0.7",
    "poisson",
    "gamma",
    "tweedie",
    "binary",
    "binary is_unbalance=true sigmoid=3",
    "binary pos_bagging_fraction=0.5 neg_bagging_fraction=0.1 bagging_freq=1",
    "cross_entropy",
    "cross_entropy_lambda",
    "multiclass num_class=3",
    "multiclassova num_class=3",
    "lambdarank bagging_by_query=true",
    "rank_xendcg",
];

const ROUNDS: &[&str] = &[
    "",
    "",
    "",
    "bagging_fraction=0.001 bagging_freq=1",
    "bagging_fraction=0.6 bagging_freq=2",
    "data_sample_strategy=goss",
    "boosting=dart skip_drop=0 drop_rate=0.6",
    "boosting=dart drop_rate=1 max_drop=0",
    "boosting=rf bagging_fraction=0.3 bagging_freq=1",
    "num_parallel_tree=2 bagging_fraction=0.5 bagging_freq=1",
    "sampling_method=gradient_based bagging_fraction=0.3 bagging_freq=1",
    "linear_tree=true",
    "linear_tree=true boosting=dart skip_drop=0.2 drop_rate=0.6",
    "dialect=xgboost",
    "dialect=xgboost boosting=dart skip_drop=0.2 drop_rate=0.6",
    "dialect=xgboost tree_method=exact",
    "tree_method=approx bagging_fraction=0.6 bagging_freq=1",
];

pub const OPTIONS: &[&str] = &[
    "min_data_in_leaf=0",
    "min_data_in_leaf=1 min_data_in_bin=1",
    "min_sum_hessian_in_leaf=0",
    "learning_rate=1",
    "num_leaves=2",
    "num_leaves=300",
    "max_depth=1",
    "max_bin=2",
    "max_bin=1000",
    "lambda_l1=0.5",
    "lambda_l2=100",
    "max_delta_step=0.1",
    "path_smooth=3",
    "extra_trees=true",
    "feature_fraction=0.01",
    "feature_fraction_bynode=0.5",
    "boost_from_average=false",
    "use_missing=false",
    "zero_as_missing=true",
    "feature_pre_filter=false",
    "categorical_feature=3 cat_smooth=0 cat_l2=0 min_data_per_group=1",
    "grow_policy=depthwise",
    "interaction_constraints=[0,1],[2]",
    "cegb_penalty_split=0.001",
    "histogram_pool_size=0.001",
    "monotone_constraints=1,-1,0,0",
    "monotone_constraints=1,-1,0,0 monotone_constraints_method=intermediate",
    "monotone_constraints=1,-1,0,0 monotone_constraints_method=advanced",
];

/// Ways to spoil a column whose values start in `[0, 1)`.
pub const SHAPES: &[fn(f64) -> f64] = &[
    |x| x,
    |x| x - 0.5,
    |x| (x * 6.0).floor(),
    |x| if x < 0.8 { 0.0 } else { (x * 100.0).floor() },
    |x| {
        if (x * 1e3) as i32 % 3 == 0 {
            f64::NAN
        } else {
            x * 5.0
        }
    },
    |_| 2.0,
    |_| f64::NAN,
];

/// What a fit's scores start from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    Nothing,
    Scores,
    Model,
    /// A model of other rows, whose splits fall between this dataset's bins.
    ForeignModel,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub settings: String,
    pub rows: usize,
    pub seed: i32,
    pub shapes: [usize; COLUMNS],
    /// 0 makes all labels the same.
    pub spread: f64,
    /// Weights run from 1 down to 2 to the minus this, and some are zero if it is odd.
    pub weight_range: u32,
}

fn cases() -> impl Strategy<Value = Case> {
    let words = (
        select(OBJECTIVES),
        select(ROUNDS),
        subsequence(OPTIONS, 0..7),
    );
    let settings = words.prop_map(|(objective, round, options)| {
        format!("objective={objective} {round} {}", options.join(" "))
    });
    let sizes = (
        select(&[1, 2, 5, 45, 130, 400][..]),
        any::<i32>(),
        [(); COLUMNS].map(|()| 0..SHAPES.len()),
    );
    (
        settings,
        sizes,
        select(&[0.0, 0.21, 1.0, 1.0][..]),
        select(&[0, 0, 1, 4, 40][..]),
    )
        .prop_map(
            |(settings, (rows, seed, shapes), spread, weight_range)| Case {
                settings,
                rows,
                seed,
                shapes,
                spread,
                weight_range,
            },
        )
}

impl Case {
    pub fn problem(&self, params: &Params) -> Problem {
        use crate::params::ObjectiveKind::*;
        let mut problem = Problem::new(self.rows, self.seed).relabelled(|label| {
            let label = label * self.spread;
            match params.objective {
                Binary => label.floor().min(1.0),
                CrossEntropy | CrossEntropyLambda => label / 6.0,
                Multiclass | MulticlassOva => label.floor().min(2.0),
                kind if kind.is_ranking() => label.floor().min(2.0),
                _ => label + 0.5,
            }
        });
        for (value, &shape) in problem.values.iter_mut().zip(self.shapes.iter().cycle()) {
            *value = SHAPES[shape](*value);
        }
        problem
    }

    pub fn dataset(&self, problem: &Problem, params: &Params) -> Dataset {
        let mut data = problem.dataset(params, None);
        let (draws, range) = (Draws::new(self.seed, 2), self.weight_range);
        let weight = |row: u32| match draws.at(row) % (range + 1) {
            1 if range % 2 == 1 && row > 0 => 0.0,
            halvings => 0.5f32.powi(halvings as i32),
        };
        let metadata = data.metadata_mut();
        metadata
            .set_weight(Some((0..self.rows as u32).map(weight).collect()))
            .unwrap();
        let queries: Vec<i64> = problem
            .labels
            .chunks(7)
            .map(|query| query.len() as i64)
            .collect();
        metadata.set_group(Some(&queries)).unwrap();
        data
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn any_legal_fit_gives_a_sound_model(case in cases()) {
        // Conflicting parameters are refused by name, which other tests cover.
        let Ok((params, _)) = Params::parse(&pairs(&format!("num_threads=1 {}", case.settings))) else {
            return Ok(());
        };
        let problem = case.problem(&params);
        let mut trainer = match Trainer::new(case.dataset(&problem, &params), params.clone(), None) {
            Err(refused) if refused.to_string().contains("tree_method") => return Ok(()),
            trainer => trainer?,
        };
        for _ in 0..5 {
            trainer.step()?;
        }
        let scores = trainer.responses(Set::Train)?;
        let model = trainer.into_model();
        prop_assert!(scores.iter().all(|score| score.is_finite()));
        let predicted = problem.predict(&model, PredictKind::Response);
        // DART corrects the scores of linear leaves in place, which rounds otherwise.
        let is_rounded = params.linear_tree && case.settings.contains("boosting=dart");
        let slack = |value: f64| if is_rounded { 1e-9 * (1.0 + value.abs()) } else { 0.0 };
        prop_assert!(scores.iter().zip(&predicted).all(|(a, &b)| (a - b).abs() <= slack(b)));
        prop_assert!(problem.predict(&reloaded(&model), PredictKind::Response) == predicted);

        let raw = problem.predict(&model, PredictKind::Raw);
        for (column, &sign) in params.monotone_constraints.iter().enumerate().take(2) {
            let mut raised = problem.clone();
            let values = raised.values.iter_mut().skip(column).step_by(COLUMNS);
            // A missing value has no place in the order, and neither has a zero that means one.
            let is_ordered = |value: f64| !(params.zero_as_missing && (value == 0.0 || value == -0.3));
            values.filter(|value| is_ordered(**value)).for_each(|value| *value += 0.3);
            let changes = raised.predict(&model, PredictKind::Raw).into_iter().zip(&raw);
            prop_assert!(changes.into_iter().all(|(new, old)| (new - old) * f64::from(sign) >= 0.0));
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn scores_equal_predictions_from_any_start(
        case in cases(),
        dart in select(&["", "boosting=dart skip_drop=0.2 drop_rate=0.6"][..]),
        start in select(&[Start::Nothing, Start::Scores, Start::Model, Start::ForeignModel][..]),
    ) {
        let parsed = |extra| Params::parse(&pairs(&format!("num_threads=1 {extra} {}", case.settings)));
        let (Ok((plain, _)), Ok((params, _))) = (parsed(""), parsed(dart)) else {
            return Ok(());
        };
        let problem = case.problem(&params);
        let mut data = case.dataset(&problem, &params);
        let other = Case { seed: case.seed ^ i32::from(start == Start::ForeignModel), ..case.clone() };
        let Ok(mut first) = Trainer::new(other.dataset(&other.problem(&plain), &plain), plain, None) else {
            return Ok(());
        };
        run(&mut first, 3);
        let outputs = first.model().trees_per_iteration;
        let offset = |row: usize, output: usize| 0.1 + 0.013 * (row + 7 * output) as f64 / 9.0;
        let cells = 0..case.rows * outputs;
        let scores = Vec::from_iter(cells.map(|at| offset(at % case.rows, at / case.rows)));
        if start == Start::Scores {
            data.metadata_mut().set_init_score(Some(scores.clone()))?;
        }
        let init = matches!(start, Start::Model | Start::ForeignModel).then(|| first.into_model());
        let Ok(mut trainer) = Trainer::new(data.clone(), params, init) else {
            return Ok(());
        };
        let valid = trainer.add_valid("valid", data)?;
        for set in [Set::Train, valid] {
            problem.supply_scores(&mut trainer, set);
        }
        let options = PredictOptions {
            order: Order::ColumnMajor,
            num_threads: 1,
            init_score: (start == Start::Scores).then_some(&scores),
            ..PredictOptions::default()
        };
        for round in 0..7 {
            match round {
                4 => trainer.rollback()?,
                _ => run(&mut trainer, 1),
            }
            let predicted = Predictor::new(trainer.model()).predict_to_vec(&problem.table(), &options)?;
            // DART adds what lies off its grid in another order.
            let is_linear = trainer.params().linear_tree;
            let is_dart = trainer.params().boosting == crate::params::Boosting::Dart;
            let is_exact = !is_dart || start == Start::Nothing && !is_linear;
            let largest = predicted.iter().fold(1.0, |most, value| value.abs().max(most));
            let tolerance = if is_exact { 0.0 } else { 1e-9 * largest };
            for set in [Set::Train, valid] {
                let scores = trainer.responses(set)?;
                let is_close = |(a, b): (&f64, &f64)| a == b || (a - b).abs() <= tolerance;
                prop_assert!(scores.iter().zip(&predicted).all(is_close), "{set:?} in round {round}");
            }
        }
    }
}

#[test]
fn a_short_list_of_monotone_constraints_is_saved_in_full() {
    let trainer = Problem::new(50, 1).fit("dialect=xgboost monotone_constraints=1,-1", 1);
    assert_eq!(
        reloaded(trainer.model()).monotone_constraints,
        [1, -1, 0, 0]
    );
}
