//! A whole fit or cross-validation, one round at a time.

use std::ops::DerefMut;

use super::early_stopping::{Best, EarlyStopping, StopReason};
use super::evaluation::{self, Evaluation};
use super::{CustomGradients, Fold, Set, Trainer, TrainingData};
use crate::dataset::Dataset;
use crate::model::Model;
use crate::params::{Boosting, Params};
use crate::threads::{ForkJoinPool, Threads};
use crate::{Result, ensure, memory};

/// How a [`Session`] reaches a [`Trainer`]. A language binding implements it for the handle that
/// its own booster objects share, so that callbacks can use a booster between rounds.
pub trait TrainerHandle {
    /// Borrows the trainer for one call.
    fn trainer(&mut self) -> Result<impl DerefMut<Target = Trainer>>;
}

impl TrainerHandle for Trainer {
    fn trainer(&mut self) -> Result<impl DerefMut<Target = Trainer>> {
        Ok(self)
    }
}

/// What a [`Session`] reports, beyond what its parameters say.
#[derive(Clone, Debug)]
pub struct SessionOptions {
    /// Whether the trainers are folds, whose evaluations are averaged.
    pub is_cross_validation: bool,
    /// Whether each round evaluates the training set, ahead of the validation sets.
    pub evaluates_training_set: bool,
    /// The training set's name. Evaluations under it never stop the fit or pick the best round.
    pub training_name: String,
}

/// The outcome of one round.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// The round's number. It counts from 1, and includes the rounds of an initial model.
    pub iteration: usize,
    /// Each metric on each dataset.
    pub evaluations: Vec<Evaluation>,
    /// What the user should be told. The library prints nothing itself.
    pub warnings: Vec<String>,
    /// Set on the last round.
    pub stop: Option<StopReason>,
}

/// A fit or a cross-validation: its rounds, evaluations, early stopping and best round.
///
/// The parameters `num_iterations`, `early_stopping_round`, `early_stopping_min_delta` and
/// `first_metric_only` say when it ends. [`Session::run`] does all the rounds, and
/// [`Session::step`] does one.
///
/// ```
/// use leafwise_core::{Dataset, Fold, Params, Session};
///
/// # let cells: Vec<f64> = (0..600).map(|cell| f64::from(cell * 37 % 101)).collect();
/// # let labels: Vec<f64> = cells.chunks(2).zip(0..).map(|(x, i)| x[0] + f64::from(i % 7)).collect();
/// # let table = leafwise_core::Table::row_major(&cells[..], 300, 2)?;
/// let params: Params = "learning_rate=0.5 early_stopping_round=5".parse()?;
/// let data = Dataset::new(&table, &labels, &params)?;
/// let folds = Fold::split(data.metadata(), 3, false, Some(0))?;
/// let mut session = Session::cross_validation(&data, &params, &folds)?;
/// session.run()?;
///
/// let best = session.best().expect("early stopping is on");
/// assert_eq!(session.history().len(), best.iteration + 5);
/// let held_out = folds.iter().map(|fold| &fold.valid[..]);
/// assert_eq!(session.out_of_fold_predictions(held_out, 300)?.len(), 300);
/// # Ok::<(), leafwise_core::Error>(())
/// ```
pub struct Session<T = Trainer> {
    /// One trainer, or one for each fold.
    trainers: Vec<T>,
    options: SessionOptions,
    /// The rounds that came before this session.
    first_iteration: usize,
    num_rounds: usize,
    is_dart: bool,
    early_stopping: Option<EarlyStopping>,
    history: Vec<Vec<Evaluation>>,
    stop: Option<StopReason>,
    /// The round that [`Session::finish`] settled on.
    best_iteration: Option<usize>,
    /// Runs folds at the same time.
    pool: ForkJoinPool,
    warnings: Vec<String>,
}

impl Session {
    /// Starts a fit. To continue a model, see [`Session::with_trainer`].
    pub fn new(data: impl Into<TrainingData>, params: Params) -> Result<Self> {
        Self::with_trainer(Trainer::new(data, params, None)?)
    }

    /// Starts a fit with a trainer that is already set up, perhaps with an initial model.
    pub fn with_trainer(trainer: Trainer) -> Result<Self> {
        let params = trainer.params().clone();
        Self::with_trainers(vec![trainer], &params, Self::options(&params, false))
    }

    /// Starts a cross-validation. Each fold's held-out rows are a validation set named `valid`.
    pub fn cross_validation(data: &Dataset, params: &Params, folds: &[Fold]) -> Result<Self> {
        ensure!(!folds.is_empty(), Parameter, "there are no folds");
        let trainer = |fold: &Fold| {
            let subset = |rows| data.subset(rows, params.num_threads);
            let mut trainer =
                Trainer::for_fold(subset(&fold.train)?, params.clone(), None, folds.len())?;
            trainer.add_valid("valid", subset(&fold.valid)?)?;
            Ok(trainer)
        };
        let trainers = folds.iter().map(trainer).collect::<Result<_>>()?;
        Self::with_trainers(trainers, params, Self::options(params, true))
    }

    pub(super) fn options(params: &Params, is_cross_validation: bool) -> SessionOptions {
        SessionOptions {
            is_cross_validation,
            evaluates_training_set: params.is_provide_training_metric,
            training_name: Trainer::TRAINING_NAME.into(),
        }
    }

    /// Adds a validation set, which must have been built with the training set as its reference.
    pub fn add_valid(&mut self, name: &str, data: impl Into<TrainingData>) -> Result<()> {
        let data = data.into();
        let add = |trainer: &mut Trainer| trainer.add_valid(name, data.clone()).map(drop);
        self.trainers.iter_mut().try_for_each(add)
    }

    /// Ends the fit and gives its model. Under early stopping the model ends at the best round.
    pub fn into_model(self) -> Result<Model> {
        let count = self.trainers.len();
        ensure!(
            count == 1,
            Parameter,
            "there are {count} models, one for each fold; use into_models"
        );
        Ok(self.into_models()?.remove(0))
    }

    /// As [`Session::into_model`], with a model for each fold.
    pub fn into_models(mut self) -> Result<Vec<Model>> {
        self.drop_rounds_after_best()?;
        Ok(self.trainers.into_iter().map(Trainer::into_model).collect())
    }
}

impl<T: TrainerHandle> Session<T> {
    /// Runs trainers that the caller has set up: one, or for a cross-validation one from
    /// [`Trainer::for_fold`] for each fold. With none, the rounds run elsewhere, as on a cluster,
    /// and [`Session::record`] follows them.
    pub fn with_trainers(
        mut trainers: Vec<T>,
        params: &Params,
        options: SessionOptions,
    ) -> Result<Self> {
        let patience = usize::try_from(params.early_stopping_round).unwrap_or(0);
        let early_stopping = EarlyStopping::new(
            patience,
            params.first_metric_only,
            vec![params.early_stopping_min_delta],
            Some(options.training_name.clone()),
        )?;
        let mut first_iteration = 0;
        for handle in &mut trainers {
            let mut trainer = handle.trainer()?;
            if options.evaluates_training_set {
                trainer.set_train_name(&options.training_name);
            }
            first_iteration = trainer.iteration();
        }
        let mut session = Self {
            trainers: Vec::new(),
            options,
            first_iteration,
            num_rounds: params.num_iterations,
            is_dart: params.boosting == Boosting::Dart,
            early_stopping: (patience > 0).then_some(early_stopping),
            history: Vec::new(),
            stop: (params.num_iterations == 0).then_some(StopReason::LastRound),
            best_iteration: None,
            pool: ForkJoinPool::new(Threads::ONE),
            warnings: Vec::new(),
        };
        session.set_trainers(trainers)?;
        Ok(session)
    }

    /// Gives the remaining rounds to other trainers, which continue the present ones' models.
    pub fn set_trainers(&mut self, mut trainers: Vec<T>) -> Result<()> {
        let mut threads = 1;
        for handle in &mut trainers {
            threads = threads.max(handle.trainer()?.folds_at_once());
        }
        self.pool = ForkJoinPool::new(Threads::new(threads as i32));
        self.trainers = trainers;
        Ok(())
    }

    /// The trainer, or each fold's: the way to a model in mid-fit, or to new parameters.
    pub fn trainers(&mut self) -> &mut [T] {
        &mut self.trainers
    }

    /// Runs all the remaining rounds, and returns their warnings.
    pub fn run(&mut self) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        while self.check_running().is_ok() {
            add_new(&mut warnings, self.step()?.warnings);
        }
        self.finish(None)?;
        Ok(warnings)
    }

    /// Boosts every trainer by one round, evaluates them, and decides whether to stop.
    pub fn step(&mut self) -> Result<Step> {
        self.check_running()?;
        let with_training_set = self.options.evaluates_training_set;
        let evaluations = self.for_each_trainer(|_, trainer| {
            trainer.step()?;
            trainer.evaluate_all(with_training_set)
        })?;
        self.record(evaluations)
    }

    /// The first half of [`Session::step`], for custom objectives and metrics. `gradients` is
    /// empty for the built-in objective, and otherwise has an entry for each trainer, computed
    /// from its [`Trainer::objective_scores`]. Follow it with [`Session::record`].
    pub fn boost(&mut self, gradients: &[CustomGradients<'_>]) -> Result<()> {
        self.check_running()?;
        let (given, needed) = (gradients.len(), self.trainers.len());
        ensure!(
            given == 0 || given == needed,
            Parameter,
            "there are gradients for {given} model(s), but {needed} in training"
        );
        self.for_each_trainer(|fold, trainer| match gradients.get(fold) {
            Some(&(gradients, hessians)) => trainer.step_with(gradients, hessians),
            None => trainer.step(),
        })?;
        Ok(())
    }

    /// The second half of [`Session::step`]. It takes each trainer's evaluations, from
    /// [`Trainer::evaluate`] or from custom metrics, in the same order every round.
    pub fn record(&mut self, folds: Vec<Vec<Evaluation>>) -> Result<Step> {
        let evaluations = match self.options.is_cross_validation {
            true => evaluation::average(folds),
            false => folds.into_iter().flatten().collect(),
        };
        let iteration = self.first_iteration + self.history.len() + 1;
        let is_last = self.history.len() + 1 >= self.num_rounds;
        if self.history.is_empty()
            && self.first_validation_metric(&evaluations).is_none()
            && self.early_stopping.take().is_some()
        {
            let warning = "early stopping is off, because no validation set has a metric to \
                           watch; add one, or set validation_fraction";
            self.warnings.push(warning.into());
        }
        let stop = match &mut self.early_stopping {
            Some(rule) => rule.observe(iteration, &evaluations, is_last)?,
            None => None,
        };
        self.stop = stop.or(is_last.then_some(StopReason::LastRound));
        // Each evaluation owns two names.
        memory::expect_growth(self.history.len(), 2 * size_of_val(&evaluations[..]))?;
        memory::push(&mut self.history, evaluations.clone())?;
        Ok(Step {
            iteration,
            evaluations,
            warnings: std::mem::take(&mut self.warnings),
            stop: self.stop,
        })
    }

    fn check_running(&self) -> Result<()> {
        let has_ended = self.stop.is_some() || self.best_iteration.is_some();
        ensure!(!has_ended, Parameter, "this session has run its last round");
        Ok(())
    }

    /// Runs `work` on every trainer, on several at once if they are small folds.
    fn for_each_trainer<R: Send>(
        &mut self,
        work: impl Fn(usize, &mut Trainer) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let handles = self.trainers.iter_mut().map(T::trainer);
        let mut borrowed = handles.collect::<Result<Vec<_>>>()?;
        let mut tasks = Vec::from_iter(borrowed.iter_mut().map(|trainer| (&mut **trainer, None)));
        self.pool.for_each(&mut tasks, |fold, (trainer, outcome)| {
            *outcome = Some(work(fold, trainer));
        });
        for (trainer, _) in &mut tasks {
            add_new(&mut self.warnings, trainer.take_warnings());
        }
        tasks.into_iter().filter_map(|task| task.1).collect()
    }

    /// The rounds that came before this session's first, as from an initial model.
    pub fn first_iteration(&self) -> usize {
        self.first_iteration
    }

    /// The evaluations of each round so far.
    pub fn history(&self) -> &[Vec<Evaluation>] {
        &self.history
    }

    /// The best round so far, if early stopping is on.
    pub fn best(&self) -> Option<Best> {
        self.early_stopping.as_ref()?.best()
    }

    /// The best round by the first metric on the first validation set, with or without early
    /// stopping. DART rescales earlier trees, so only its last round still predicts as it scored.
    pub fn best_by_first_metric(&self) -> Option<Best> {
        let deciding = self.first_validation_metric(self.history.first()?)?;
        let rounds = self.history.iter().enumerate();
        let (round, _) = rounds
            .filter_map(|(round, evaluations)| Some((round, evaluations.get(deciding)?)))
            .filter(|(_, evaluation)| !evaluation.value.is_nan())
            .reduce(
                |best, next| match self.is_dart || next.1.beats(best.1, 0.0) {
                    true => next,
                    false => best,
                },
            )?;
        Some(Best {
            iteration: self.first_iteration + round + 1,
            evaluations: self.history[round].clone(),
            deciding,
        })
    }

    fn first_validation_metric(&self, evaluations: &[Evaluation]) -> Option<usize> {
        let is_validation = |each: &Evaluation| each.dataset != self.options.training_name;
        evaluations.iter().position(is_validation)
    }

    /// Ends the fit at `iteration`, or else at early stopping's best round, and returns that round.
    /// Each model's rounds up to there then predict as they scored; see [`Trainer::restore_best`].
    pub fn finish(&mut self, iteration: Option<usize>) -> Result<Option<usize>> {
        let best = || self.best().map(|best| best.iteration);
        self.best_iteration = iteration.or(self.best_iteration).or_else(best);
        if let Some(best) = self.best_iteration {
            self.for_each_trainer(|_, trainer| trainer.restore_best(best))?;
        }
        Ok(self.best_iteration)
    }

    pub(super) fn drop_rounds_after_best(&mut self) -> Result<()> {
        if let Some(best) = self.finish(None)? {
            self.for_each_trainer(|_, trainer| trainer.rewind(best))?;
        }
        Ok(())
    }

    /// Ends a cross-validation, and gives each of the data's `num_rows` rows the prediction of the
    /// fold that held it out: NaN if none did, and the mean if several did. The result has all
    /// rows of the first output, then of the second, and so on.
    ///
    /// `held_out` lists the rows of each fold's last validation set. Under early stopping the
    /// folds' models are first cut back to the best round.
    pub fn out_of_fold_predictions<'a>(
        &mut self,
        held_out: impl IntoIterator<Item = &'a [u32]>,
        num_rows: usize,
    ) -> Result<Vec<f64>> {
        self.drop_rounds_after_best()?;
        let (mut totals, mut counts) = (Vec::new(), memory::zeroed::<f64>(num_rows)?);
        for (handle, rows) in self.trainers.iter_mut().zip(held_out) {
            let mut trainer = handle.trainer()?;
            let last = Set::Valid(trainer.num_valid().saturating_sub(1));
            let (predictions, outputs) = (trainer.responses(last)?, trainer.num_outputs());
            if totals.is_empty() {
                totals = memory::zeroed(num_rows.saturating_mul(outputs))?;
            }
            ensure!(
                predictions.len() == rows.len() * outputs
                    && totals.len() == num_rows * outputs
                    && rows.iter().all(|&row| (row as usize) < num_rows),
                Data,
                "out-of-fold predictions need each fold to validate on the rows that it held out"
            );
            rows.iter().for_each(|&row| counts[row as usize] += 1.0);
            let columns = totals.chunks_mut(num_rows);
            for (totals, predictions) in columns.zip(predictions.chunks(rows.len())) {
                for (&row, prediction) in rows.iter().zip(predictions) {
                    totals[row as usize] += prediction;
                }
            }
        }
        for (total, count) in totals.iter_mut().zip(counts.iter().cycle()) {
            *total /= count;
        }
        Ok(totals)
    }
}

/// Folds and rounds tend to repeat each other's warnings.
fn add_new(warnings: &mut Vec<String>, more: Vec<String>) {
    for warning in more {
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
}
