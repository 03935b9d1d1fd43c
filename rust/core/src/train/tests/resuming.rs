//! A fit that is stopped and continued equals an unbroken one, for any parameters and start.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::properties::{Case, OBJECTIVES, OPTIONS, SHAPES, Start, seeded};
use super::*;
use crate::objective::Objective;
use crate::params::ObjectiveKind;
use crate::{Error, Result};

const ROUNDS: usize = 8;

const MORE_OBJECTIVES: &[&str] = &[
    "custom",
    "custom",
    "lambdarank lambdarank_position_bias_regularization=0.1",
    "rank_ndcg lambdarank_unbiased=true",
    "rank_pairwise lambdarank_pair_method=mean",
    "cox",
];

const BOOSTING: &[&str] = &[
    "",
    "",
    "boosting=dart skip_drop=0.3 drop_rate=0.5",
    "boosting=dart skip_drop=0.3 uniform_drop=true one_drop=true xgboost_dart_mode=true",
    "boosting=rf feature_fraction=0.8",
];

const SAMPLING: &[&str] = &[
    "",
    "bagging_fraction=0.3 bagging_freq=1",
    "bagging_fraction=0.6 bagging_freq=3",
    "data_sample_strategy=goss",
    "sampling_method=gradient_based bagging_fraction=0.4 bagging_freq=1",
];

const COSTS: &[&str] = &[
    "",
    "",
    "cegb_penalty_feature_lazy=0.002,0.001,0.001,0.0005",
    "cegb_penalty_feature_lazy=0.2,0.02,0.02,0.01",
    "cegb_penalty_feature_coupled=3,1,1,0.1",
];

const TREES: &[&str] = &[
    "",
    "",
    "",
    "linear_tree=true",
    "dialect=xgboost",
    "tree_method=approx",
    "dialect=xgboost tree_method=exact min_gain_to_split=1",
];

const DRAWS: &[&str] = &[
    "extra_trees=true",
    "feature_fraction=0.3",
    "feature_fraction_bylevel=0.6",
    "feature_fraction_bynode=0.6",
    "num_parallel_tree=2",
    "use_quantized_grad=true",
    "num_threads=2",
];

/// A fit, with all that a host gives it.
#[derive(Clone, Debug)]
struct Fit {
    case: Case,
    /// Labels with two columns, or positions, if the objective takes them.
    has_extras: bool,
    has_init_score: bool,
    start: Start,
}

fn fits() -> impl Strategy<Value = Fit> {
    let objectives = select([OBJECTIVES, MORE_OBJECTIVES].concat());
    let kinds = [BOOSTING, SAMPLING, COSTS, TREES].map(select);
    let options = (subsequence(DRAWS, 0..3), subsequence(OPTIONS, 0..3));
    let settings = (objectives, kinds, options).prop_map(|(objective, kinds, (draws, options))| {
        let words = [&kinds[..], &draws, &options].concat().join(" ");
        format!("objective={objective} {words}")
    });
    let shapes = [(); COLUMNS].map(|()| 0..SHAPES.len() - 2);
    let start = select(
        &[
            Start::Nothing,
            Start::Nothing,
            Start::Model,
            Start::ForeignModel,
        ][..],
    );
    (settings, any::<i32>(), shapes, any::<[bool; 3]>(), start).prop_map(
        |(settings, seed, shapes, [has_weights, has_extras, has_init_score], start)| Fit {
            case: Case {
                settings,
                rows: 150,
                seed,
                shapes,
                spread: 0.6,
                weight_range: 4 * u32::from(has_weights),
            },
            has_extras,
            has_init_score,
            start,
        },
    )
}

impl Fit {
    fn params(&self) -> Result<Params> {
        params("learning_rate=0.4 min_data_in_leaf=4")
            .updated(&pairs(&self.case.settings))
            .map(|parsed| parsed.0)
    }

    /// Fails if the parameters are at odds with each other or with the data.
    fn trainer(&self, params: &Params, init: Option<Model>) -> Result<Trainer> {
        let (problem, rows) = (self.case.problem(params), self.case.rows);
        let mut data = self.case.dataset(&problem, params);
        let metadata = data.metadata_mut();
        if self.has_extras && params.objective == ObjectiveKind::LambdaRank {
            metadata.set_position(Some((0..rows as i32).map(|row| row % 7).collect()))?;
        } else if self.has_extras && self.case.settings.contains("regression") {
            let second = problem.labels.iter().map(|label| label * label);
            metadata.set_targets(problem.labels.iter().copied().chain(second).collect(), 2)?;
        }
        if self.has_init_score && !self.case.settings.contains("boosting=rf") {
            let cells = rows * Objective::new(params, metadata)?.num_outputs();
            let draws = Draws::new(self.case.seed, 3);
            let score = |cell| f64::from(draws.float(cell)) / 3.0;
            metadata.set_init_score(Some((0..cells as u32).map(score).collect()))?;
        }
        let mut trainer = Trainer::new(data, params.clone(), init)?;
        problem.supply_scores(&mut trainer, Set::Train);
        Ok(trainer)
    }

    fn run(&self, params: &Params, init: Option<Model>, rounds: usize) -> Result<Model> {
        let labels = self.case.problem(params).labels;
        let mut trainer = self.trainer(params, init)?;
        for _ in 0..rounds {
            if params.objective == ObjectiveKind::Custom {
                let scores = trainer.objective_scores()?.iter().zip(&labels);
                // Hessians that show a score's last bits make any difference count.
                let (gradients, hessians): (Vec<_>, Vec<_>) = scores
                    .map(|(score, label)| {
                        let last_bits = (score.to_bits() % 64) as f32;
                        ((score - label) as f32, 1.0 + last_bits / 1024.0)
                    })
                    .unzip();
                trainer.step_with(&gradients, &hessians)?;
            } else {
                trainer.step()?;
            }
        }
        Ok(trainer.into_model())
    }

    /// A model to start from, which drew no bags and whose costs were nil.
    fn initial_model(&self, params: &Params) -> Result<Option<Model>> {
        let mut other = self.clone();
        other.case.seed ^= i32::from(self.start == Start::ForeignModel);
        let mut plain = params.clone();
        (plain.bagging_fraction, plain.cegb_tradeoff) = (1.0, 0.0);
        let model = (self.start != Start::Nothing).then(|| other.run(&plain, None, 2));
        model.transpose()
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_fit_can_be_broken_anywhere(fit in fits(), first in 1..ROUNDS - 1, second in 0..2usize) {
        // Conflicting parameters are refused by name, which other tests cover.
        let Ok(params) = fit.params() else {
            return Ok(());
        };
        if let Err(Error::Parameter(_)) = fit.run(&params, None, 1) {
            return Ok(());
        }
        let start = fit.initial_model(&params)?;
        let whole = fit.run(&params, start.clone(), ROUNDS)?;
        let saved = reloaded(&fit.run(&params, start, first)?);
        let held = fit.run(&params, Some(saved), second)?;
        let resumed = fit.run(&params, Some(held), ROUNDS - first - second)?;
        prop_assert!(text(&resumed) == text(&whole));
    }
}
