//! One candidate's cross-validation, at a high learning rate.

use std::time::Instant;

use super::blend::HeldOutScores;
use super::budget::Budget;
use super::encoding::FoldData;
use super::schedule::Job;
use crate::boost::Set;
use crate::model::Model;
use crate::params::Params;
use crate::train::{Session, StopReason, Trainer};
use crate::{Result, memory};

/// A trial ends once rounds whose rates add up to this have brought no gain.
const PATIENCE: f64 = 4.0;
/// The most that a trial's rates add up to, when the user has set the rate.
const LONGEST: f64 = 200.0;

/// A trial that is running.
pub struct Trial {
    session: Session,
    params: Params,
    rounds: usize,
    stop: Option<StopReason>,
    seconds: f64,
    warnings: Vec<String>,
}

/// What a trial found.
pub struct Outcome {
    /// Each fold's, cut to the best round.
    pub models: Vec<Model>,
    pub scores: HeldOutScores,
    pub learning_rate: f64,
    /// The best round.
    pub rounds: usize,
    /// Whether more rounds would have helped.
    pub was_cut_short: bool,
    /// The seconds that one thread takes for one round of one fold.
    pub seconds_per_round: f64,
    pub warnings: Vec<String>,
}

impl Trial {
    /// Takes each fold's training and held-out rows, and runs the first round, which refuses any
    /// parameters that do not go together.
    pub fn start(
        params: &Params,
        folds: &[FoldData],
        budget: &Budget,
        threads: i32,
    ) -> Result<Self> {
        let mut params = trial_params(params, budget);
        params.num_threads = threads;
        let trainer = |(train, valid): &FoldData| {
            let mut trainer = Trainer::for_fold(train.clone(), params.clone(), None, folds.len())?;
            trainer.add_valid("valid", valid.clone())?;
            Ok(trainer)
        };
        let trainers = folds.iter().map(trainer).collect::<Result<_>>()?;
        let mut trial = Self {
            session: Session::with_trainers(trainers, &params, Session::options(&params, true))?,
            params,
            rounds: 0,
            stop: None,
            seconds: 0.0,
            warnings: Vec::new(),
        };
        trial.step()?;
        Ok(trial)
    }

    pub fn finish(mut self) -> Result<Outcome> {
        let best = self.session.best().map(|best| best.iteration);
        self.session.drop_rounds_after_best()?;
        let scores = |trainer: &mut Trainer| memory::copied(trainer.raw_scores(Set::Valid(0))?);
        let scores = self.session.trainers().iter_mut().map(scores);
        let scores: HeldOutScores = scores.collect::<Result<_>>()?;
        let thread_seconds = self.seconds * f64::from(self.params.num_threads);
        Ok(Outcome {
            seconds_per_round: thread_seconds / (self.rounds * scores.len()) as f64,
            scores,
            models: self.session.into_models()?,
            learning_rate: self.params.learning_rate,
            rounds: best.unwrap_or(self.rounds),
            was_cut_short: self.stop != Some(StopReason::EarlyStopping),
            warnings: self.warnings,
        })
    }
}

impl Job for Trial {
    fn step(&mut self) -> Result<()> {
        let start = Instant::now();
        let step = self.session.step()?;
        self.seconds += start.elapsed().as_secs_f64();
        self.warnings.extend(step.warnings);
        (self.rounds, self.stop) = (step.iteration, step.stop);
        Ok(())
    }

    fn progress(&self) -> f64 {
        match self.stop {
            Some(_) => 1.0,
            None => self.rounds as f64 / self.params.num_iterations as f64,
        }
    }
}

fn trial_params(params: &Params, budget: &Budget) -> Params {
    let mut params = params.clone();
    params.first_metric_only = true;
    params.is_provide_training_metric = false;
    if !params.was_given("learning_rate") {
        params.learning_rate = budget.rates(&params).trial;
        params.num_iterations = budget.trial_rounds;
    } else if params.was_given("num_iterations") {
        params.early_stopping_round = 0;
        return params;
    } else {
        params.num_iterations = (LONGEST / params.learning_rate).min(1e5).ceil() as usize;
    }
    if !params.was_given("early_stopping_round") {
        params.early_stopping_round = (PATIENCE / params.learning_rate).clamp(5.0, 1e3) as _;
    }
    params
}
