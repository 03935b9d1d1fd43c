//! One candidate's cross-validation, at a high learning rate.

use super::blend::HeldOutScores;
use super::clock::Clock;
use super::encoding::FoldData;
use super::recipe::Budget;
use crate::boost::Set;
use crate::model::Model;
use crate::params::Params;
use crate::train::{Session, StopReason, Trainer};
use crate::{Result, memory};

/// A trial ends once rounds whose rates add up to this have brought no gain.
const PATIENCE: f64 = 4.0;
/// The most that a trial's rates add up to, when the user has set the rate.
const LONGEST: f64 = 200.0;

/// A finished trial.
pub struct Trial {
    /// Each fold's, cut to the best round.
    pub models: Vec<Model>,
    pub scores: HeldOutScores,
    pub learning_rate: f64,
    /// The best round.
    pub rounds: usize,
    /// Whether more rounds would have helped.
    pub was_cut_short: bool,
    pub seconds_per_round: f64,
    pub warnings: Vec<String>,
}

impl Trial {
    /// Takes each fold's training and held-out rows. It runs one round even if the time is up.
    pub fn run(
        params: &Params,
        folds: &[FoldData],
        budget: &Budget,
        clock: &mut Clock,
    ) -> Result<Self> {
        let params = trial_params(params, budget)?;
        let trainer = |(train, valid): &FoldData| {
            let mut trainer = Trainer::for_fold(train.clone(), params.clone(), None, folds.len())?;
            trainer.add_valid("valid", valid.clone())?;
            Ok(trainer)
        };
        let trainers = folds.iter().map(trainer).collect::<Result<_>>()?;
        let mut session =
            Session::with_trainers(trainers, &params, Session::options(&params, true))?;
        let (start, mut warnings) = (clock.seconds(), Vec::new());
        let last = loop {
            let mut step = session.step()?;
            warnings.append(&mut step.warnings);
            let done = step.iteration as f64 / params.num_iterations as f64;
            if !clock.tick(done) || step.stop.is_some() {
                break step;
            }
        };
        let seconds_per_round = (clock.seconds() - start) / last.iteration as f64;
        let rounds = session.best().map_or(last.iteration, |best| best.iteration);
        session.drop_rounds_after_best()?;
        let scores = |trainer: &mut Trainer| memory::copied(trainer.raw_scores(Set::Valid(0))?);
        Ok(Self {
            scores: session
                .trainers()
                .iter_mut()
                .map(scores)
                .collect::<Result<_>>()?,
            models: session.into_models()?,
            learning_rate: params.learning_rate,
            rounds,
            was_cut_short: last.stop != Some(StopReason::EarlyStopping),
            seconds_per_round,
            warnings,
        })
    }
}

fn trial_params(params: &Params, budget: &Budget) -> Result<Params> {
    let mut params = params.clone();
    params.first_metric_only = true;
    params.is_provide_training_metric = false;
    if !params.was_given("learning_rate") {
        (params.learning_rate, params.num_iterations) = (budget.trial_rate, budget.trial_rounds);
    } else if params.was_given("num_iterations") {
        params.early_stopping_round = 0;
        return Ok(params);
    } else {
        params.num_iterations = (LONGEST / params.learning_rate).min(1e5).ceil() as usize;
    }
    if !params.was_given("early_stopping_round") {
        params.early_stopping_round = (PATIENCE / params.learning_rate).clamp(5.0, 1e3) as _;
    }
    Ok(params)
}
