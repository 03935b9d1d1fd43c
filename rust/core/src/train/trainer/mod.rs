//! One model in training, with its datasets and their metrics.

mod metrics;
mod raw_data;
mod snapshot;

use std::path::Path;

use self::metrics::Scorer;
use self::snapshot::Snapshot;
use super::{derive, workers};
use crate::boost::{Booster, BoundMetric, CustomGradients, Set, TrainingData, agree};
use crate::dataset::Dataset;
use crate::model::{Model, SaveOptions};
use crate::params::{Boosting, ObjectiveKind, Params};
use crate::threads::Threads;
use crate::{Result, ensure, memory};

/// A fold to a thread keeps threads busier than sharing out each tree does, if the folds have at
/// most this many cells,
const SMALL_FOLD: f64 = 1.6e6;
/// or if they divide among the threads evenly enough to fill this share of their time.
const BUSY_ENOUGH: f64 = 0.8;

/// One model in training, with its datasets: what LightGBM calls a `Booster` while it trains.
///
/// A [`Session`](super::Session) runs trainers. Use one directly to continue a model, or to boost
/// by hand. Scores have all rows of the first output, then of the second, and so on.
///
/// ```
/// use leafwise_core::{Dataset, Params, Set, Trainer};
///
/// # let cells: Vec<f64> = (0..600).map(|cell| f64::from(cell * 37 % 101)).collect();
/// # let labels: Vec<f64> = cells.chunks(2).zip(0..).map(|(x, i)| x[0] + f64::from(i % 7)).collect();
/// # let table = leafwise_core::Table::row_major(&cells[..], 300, 2)?;
/// let params: Params = "objective=custom metric=l2".parse()?;
/// let mut trainer = Trainer::new(Dataset::new(&table, &labels, &params)?, params, None)?;
/// for _ in 0..50 {
///     // Squared error, as a custom objective.
///     let scores = trainer.objective_scores()?.iter().zip(&labels);
///     let gradients: Vec<f32> = scores.map(|(score, label)| (score - label) as f32).collect();
///     trainer.step_with(&gradients, &[1.0; 300])?;
/// }
/// assert!(trainer.evaluate(Set::Train)?[0].value < 20.0);
/// # Ok::<(), leafwise_core::Error>(())
/// ```
pub struct Trainer {
    pub(super) booster: Box<dyn Booster>,
    /// The training set's, and then each validation set's.
    scorers: Vec<Scorer>,
    revision: u64,
    snapshot: Option<Snapshot>,
    /// The rounds of the initial model.
    pub(super) initial_rounds: usize,
    /// The model's rounds after each step.
    pub(super) lengths: Vec<usize>,
    /// Whether the first round on custom gradients must still set the objective to custom.
    awaits_custom: bool,
    folds_at_once: usize,
    warnings: Vec<String>,
}

impl Trainer {
    pub(super) const TRAINING_NAME: &str = "training";
    pub(super) const NO_SPLIT: &str = "the first round found no split; if the model stays constant, \
        lower min_data_in_leaf, min_sum_hessian_in_leaf or min_gain_to_split";

    /// Starts a model, or continues `init`. The dataset's `init_score` adds to `init`'s scores.
    /// To continue a model that was trained on other rows, see [`Trainer::needs_raw_data`].
    pub fn new(data: impl Into<TrainingData>, params: Params, init: Option<Model>) -> Result<Self> {
        // A fit that resumes has made the switch already.
        let has_switched = init.is_some() && params.objective == ObjectiveKind::Custom;
        let awaits_custom =
            !has_switched && params.conventions().custom_gradients_replace_objective;
        let data: TrainingData = data.into();
        let params = match &data {
            TrainingData::Binned(data) => data.schema().with_positions(&params)?.into_owned(),
            TrainingData::Unbinned(_) => params,
        };
        let link = data.metadata().owners.shared_link();
        if link.is_some() {
            workers::check_supported(&params)?;
        }
        let data = match data {
            TrainingData::Binned(data) => {
                derive::training_data(data, &params, init.as_ref())?.into()
            }
            unbinned => unbinned,
        };
        // Whoever holds rows out does so before this, and then drops the parameter.
        let warning = (params.validation_fraction > 0.0)
            .then(|| "validation_fraction has no effect here; use it with train".into());
        let mut booster = data.booster(params, init)?;
        if let Some(link) = link {
            booster.trees()?.join(link)?;
        }
        Ok(Self {
            scorers: vec![Scorer {
                name: Self::TRAINING_NAME.into(),
                metrics: None,
            }],
            revision: 0,
            snapshot: None,
            initial_rounds: booster.model().num_iterations(),
            lengths: Vec::new(),
            awaits_custom,
            folds_at_once: 1,
            warnings: Vec::from_iter(warning),
            booster,
        })
    }

    /// As [`Trainer::new`], for one of the `num_folds` folds of a cross-validation. It writes no
    /// checkpoints, and takes a single thread if the folds are better run at the same time.
    pub fn for_fold(
        data: impl Into<TrainingData>,
        mut params: Params,
        init: Option<Model>,
        num_folds: usize,
    ) -> Result<Self> {
        let (data, threads) = (data.into(), Threads::new(params.num_threads).count());
        let busy_share = num_folds as f64 / num_folds.next_multiple_of(threads) as f64;
        let is_small = data.num_cells() as f64 <= SMALL_FOLD * busy_share;
        let mut folds_at_once = 1;
        if num_folds > 1 && (is_small || busy_share >= BUSY_ENOUGH) {
            (folds_at_once, params.num_threads) = (threads.min(num_folds), 1);
        }
        // The folds would write over each other's checkpoints, and over those of a real fit.
        let warning = (std::mem::replace(&mut params.snapshot_freq, -1) > 0)
            .then(|| "snapshot_freq has no effect in cv; use it with train".into());
        let mut trainer = Self::new(data, params, init)?;
        trainer.folds_at_once = folds_at_once;
        trainer.warnings.extend(warning);
        Ok(trainer)
    }

    pub(super) fn folds_at_once(&self) -> usize {
        self.folds_at_once
    }

    /// Adds a validation set, which must have been built with the training set as its reference.
    pub fn add_valid(&mut self, name: &str, data: impl Into<TrainingData>) -> Result<Set> {
        let data = match data.into() {
            TrainingData::Binned(data) => self.with_derived_features(data)?.into(),
            unbinned => unbinned,
        };
        let metrics = Some(BoundMetric::all(self.params(), data.metadata())?);
        let set = self.booster.add_valid(data)?;
        let name = name.to_owned();
        self.scorers.push(Scorer { name, metrics });
        self.check_init_score(set)?;
        Ok(set)
    }

    fn with_derived_features(&self, data: Dataset) -> Result<Dataset> {
        match self.dataset(Set::Train) {
            Some(train) => data.with_derived_features_of(train, self.params()),
            None => Ok(data),
        }
    }

    /// Warns if the training set has an `init_score` and this validation set has none.
    fn check_init_score(&mut self, set: Set) -> Result<()> {
        let role = format!("validation set '{}'", self.scorers[set.number()].name);
        let warning = (self.model()).init_score_warning(self.booster.metadata(set)?, &role);
        self.warnings.extend(warning);
        Ok(())
    }

    /// Trains later rounds on other rows, or on changed labels or weights, with the same bins.
    pub fn set_train_data(&mut self, data: Dataset) -> Result<()> {
        ensure!(
            self.model().derived.tables.is_empty(),
            Parameter,
            "with target_statistics, category_crosses or category_counts, the training data and \
             its labels cannot change during training"
        );
        let data = self.with_derived_features(data)?;
        self.revision += 1;
        self.booster.trees()?.set_train_data(data)?;
        self.scorers[0].metrics = None;
        (0..self.num_valid()).try_for_each(|index| self.check_init_score(Set::Valid(index)))
    }

    /// Sets the name that evaluations give the training set. It starts as `training`.
    pub fn set_train_name(&mut self, name: &str) {
        name.clone_into(&mut self.scorers[0].name);
    }

    /// One of the binned datasets. `gblinear` has none.
    pub fn dataset(&self, set: Set) -> Option<&Dataset> {
        self.booster.as_trees()?.dataset(set).ok()
    }

    /// The number of validation sets.
    pub fn num_valid(&self) -> usize {
        self.scorers.len() - 1
    }

    /// Boosts one round with the built-in objective, and writes a checkpoint if one is due.
    /// Returns false if no tree could split. That round is then discarded, unless it is the first.
    pub fn step(&mut self) -> Result<bool> {
        self.boost(None)
    }

    /// As [`Trainer::step`], on the gradients and hessians that a custom objective has computed
    /// from [`Trainer::objective_scores`].
    pub fn step_with(&mut self, gradients: &[f32], hessians: &[f32]) -> Result<bool> {
        self.switch_to_custom_objective()?;
        self.boost(Some((gradients, hessians)))
    }

    /// The raw training scores that the next round corrects. With DART they lack the trees that
    /// the round drops. In LightGBM's dialect, the objective becomes custom.
    pub fn objective_scores(&mut self) -> Result<&[f64]> {
        self.switch_to_custom_objective()?;
        self.booster.objective_scores()
    }

    /// What the first round on custom gradients begins with. As in LightGBM's Python package, it
    /// uses up a sample of features, even if the objective was custom before.
    pub fn switch_to_custom_objective(&mut self) -> Result<()> {
        if self.awaits_custom {
            let change = [("objective".into(), "none".into())];
            self.set_params(self.params().updated(&change)?.0)?;
            self.awaits_custom = false;
        }
        Ok(())
    }

    /// Leaves out that switch if the objective is custom already, as LightGBM's C library does.
    pub fn skip_needless_switch(&mut self) {
        self.awaits_custom &= self.params().objective != ObjectiveKind::Custom;
    }

    fn boost(&mut self, custom: Option<CustomGradients<'_>>) -> Result<bool> {
        let rounds_before = self.model().num_iterations();
        self.revision += 1;
        let has_split = self.booster.step(custom)?;
        let rounds = self.model().num_iterations();
        self.lengths.push(rounds);
        let period = usize::try_from(self.params().snapshot_freq).unwrap_or(0);
        if rounds > rounds_before && rounds.is_multiple_of(period) {
            let path = format!("{}.snapshot_iter_{rounds}", self.params().output_model);
            self.model()
                .save(Path::new(&path), SaveOptions::default())?;
        }
        if self.lengths.len() == 1 {
            // Spelling out all the names of very wide data could take the last of the memory.
            let schema = &self.model().schema;
            let warning =
                (self.params()).ungrouped_features(schema.num_features(), |at| schema.name(at));
            self.warnings.extend(warning);
        }
        // Later rounds that find nothing are the ordinary end of a converged fit.
        if !has_split && rounds_before == 0 {
            self.warnings.push(Self::NO_SPLIT.into());
        }
        Ok(has_split)
    }

    /// What the user should be told, of all that has happened since the last call.
    pub fn take_warnings(&mut self) -> Vec<String> {
        self.warnings.append(&mut self.booster.take_warnings());
        std::mem::take(&mut self.warnings)
    }

    /// Undoes the last round, unless it came with the initial model.
    pub fn rollback(&mut self) -> Result<()> {
        let rounds = self.model().num_iterations().saturating_sub(1);
        self.revision += 1;
        self.booster.trees()?.truncate(rounds)
    }

    /// The initial model's rounds plus the steps taken, even those that found no split.
    pub(super) fn iteration(&self) -> usize {
        self.initial_rounds + self.lengths.len()
    }

    /// The rounds that the model had after an iteration. They are fewer than `iteration` if some
    /// rounds found no split.
    pub fn rounds_after(&self, iteration: usize) -> usize {
        let step = iteration.checked_sub(self.initial_rounds + 1);
        let length = step.and_then(|step| self.lengths.get(step));
        length.map_or(iteration, |&rounds| rounds)
    }

    /// Makes the model's first `iteration` rounds predict as they did in that iteration. Later
    /// rounds are undone only if they are in the way: if they have rescaled earlier trees, as in
    /// DART, or have taken the places of rounds that found no split.
    pub fn restore_best(&mut self, iteration: usize) -> Result<()> {
        match self.rounds_after(iteration) < iteration || self.params().boosting == Boosting::Dart {
            true => self.rewind(iteration),
            false => Ok(()),
        }
    }

    /// Undoes the rounds after `iteration`, and their random draws.
    pub(super) fn rewind(&mut self, iteration: usize) -> Result<()> {
        self.revision += 1;
        self.booster.rewind(self.rounds_after(iteration))
    }

    /// The parameters of the next round.
    pub fn params(&self) -> &Params {
        self.booster.params()
    }

    /// Changes the parameters for later rounds: pass `params().updated(..)`. When the objective
    /// becomes custom, the metrics stay those of the one before.
    pub fn set_params(&mut self, params: Params) -> Result<()> {
        let params = self.model().schema.with_positions(&params)?.into_owned();
        let old = self.params();
        ensure!(
            agree(&params, old, &["Derived features"]),
            Parameter,
            "cannot change target_statistics, category_crosses, category_counts or \
             arithmetic_features during training"
        );
        let becomes_custom =
            params.objective == ObjectiveKind::Custom && old.objective != params.objective;
        let keeps_metrics = (becomes_custom || params.objective == old.objective)
            && agree(&params, old, &["Metrics", "Objectives", "Ranking"]);
        if becomes_custom {
            self.bind_metrics(Set::Train)?;
        }
        self.revision += 1;
        self.booster.set_params(params)?;
        if !keeps_metrics {
            self.scorers.iter_mut().for_each(|each| each.metrics = None);
        }
        Ok(())
    }

    /// One dataset's raw scores, `init_score` included. A random forest's are its mean.
    pub fn raw_scores(&mut self, set: Set) -> Result<&[f64]> {
        Ok(self.booster.raw_scores(set)?.0)
    }

    /// The same through the model's link, as a custom metric expects them. Of a distribution,
    /// they are the means.
    pub fn responses(&mut self, set: Set) -> Result<Vec<f64>> {
        let (scores, model, _) = self.booster.raw_scores(set)?;
        let mut values = memory::copied(model.link.predicted(scores))?;
        model.link.transform_columns(&mut values);
        Ok(values)
    }

    pub(super) fn num_outputs(&self) -> usize {
        self.model().num_outputs()
    }

    /// The model as it stands.
    pub fn model(&self) -> &Model {
        self.booster.model()
    }

    /// A number that changes whenever the model does.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Lets `edit` set leaf values or reorder rounds from tree number `first` on, but not add or
    /// remove any. If it fails, it must change nothing. Scores then follow the edited model.
    pub fn edit_model<R>(
        &mut self,
        first: usize,
        edit: impl FnOnce(&mut Model) -> Result<R>,
    ) -> Result<R> {
        self.revision += 1;
        self.booster.trees()?.edit_model(first, edit)
    }

    /// Frees the datasets, and gives the model with all its rounds.
    pub fn into_model(self) -> Model {
        self.booster.into_model()
    }
}
