//! What a host language holds during a fit. The host drives the loop, one step a round.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::{Evaluation, Set};
use crate::boost::{Booster, agree};
use crate::collective::Collective;
use crate::dataset::Dataset;
use crate::metric::Metric;
use crate::model::{Model, SaveOptions};
use crate::params::{Boosting, ObjectiveKind, Params};
use crate::{Result, memory};

/// The outcome of a round.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// No tree could split, so the round was discarded, unless it was the first.
    pub finished: bool,
    pub warnings: Vec<String>,
}

/// How one dataset is reported.
struct Report {
    name: String,
    /// Bound to the labels when first needed.
    metrics: Option<Vec<Metric>>,
}

/// A model in training, with its datasets and their scores.
pub struct Trainer {
    booster: Booster,
    /// The training set's, and then each validation set's.
    reports: Vec<Report>,
    revision: u64,
    /// The model's rounds after each step.
    lengths: Vec<usize>,
    /// Whether the first round on a custom objective's values must still set the parameter.
    awaits_custom: bool,
}

impl Trainer {
    /// Starts a fit, or continues `init`. The dataset's `init_score` adds to `init`'s scores.
    pub fn new(data: Dataset, params: Params, init: Option<Model>) -> Result<Self> {
        let report = Report {
            name: "training".into(),
            metrics: None,
        };
        // A fit that resumes has made the switch already.
        let has_switched = init.is_some() && params.objective == ObjectiveKind::Custom;
        Ok(Self {
            awaits_custom: !has_switched && !params.is_xgboost(),
            booster: Booster::new(data, params, init)?,
            reports: vec![report],
            revision: 0,
            lengths: Vec::new(),
        })
    }

    /// See [`Booster::join`]. Validation sets are not shared: each is scored where it is added.
    pub fn join(&mut self, link: Arc<dyn Collective>, rows: &[Range<usize>]) -> Result<()> {
        self.booster.join(link, rows)
    }

    /// Adds a dataset that was binned with the training set as its reference.
    pub fn add_valid(&mut self, name: &str, data: Dataset) -> Result<Set> {
        let metrics = Some(Metric::all(self.params(), data.metadata())?);
        let set = self.booster.add_valid(data)?;
        let name = name.to_owned();
        self.reports.push(Report { name, metrics });
        Ok(set)
    }

    /// How many of the model's first rounds this dataset's bins cannot reproduce, as when they were
    /// trained on other rows. If any, the host must call [`Trainer::set_model_scores`] before the
    /// dataset is used. Ask after `new`, `add_valid`, `set_train_data` and `edit_model`.
    pub fn unscored_rounds(&self, set: Set) -> usize {
        self.booster.unscored_rounds(set)
    }

    /// Takes the raw scores that those rounds predict for the dataset's raw values, output-major.
    pub fn set_model_scores(&mut self, set: Set, scores: Vec<f64>) -> Result<()> {
        self.booster.set_model_scores(set, scores)
    }

    /// Boosts one round with the built-in objective, and writes a checkpoint if one is due.
    pub fn step(&mut self) -> Result<Progress> {
        self.advance(None)
    }

    /// Boosts one round on a custom objective's output-major values, which must have been
    /// computed from [`Trainer::objective_scores`].
    pub fn step_with(&mut self, gradients: &[f32], hessians: &[f32]) -> Result<Progress> {
        self.turn_custom()?;
        self.advance(Some((gradients, hessians)))
    }

    /// As in LightGBM, this uses up a sample of features, even if the objective was custom before.
    fn turn_custom(&mut self) -> Result<()> {
        if self.awaits_custom {
            let change = [("objective".into(), "none".into())];
            self.set_params(self.params().updated(&change)?.0)?;
            self.awaits_custom = false;
        }
        Ok(())
    }

    fn advance(&mut self, custom: Option<(&[f32], &[f32])>) -> Result<Progress> {
        let rounds_before = self.model().num_iterations();
        self.revision += 1;
        let finished = !self.booster.step(custom)?;
        let rounds = self.model().num_iterations();
        self.lengths.push(rounds);
        let period = usize::try_from(self.params().snapshot_freq).unwrap_or(0);
        if rounds > rounds_before && rounds.is_multiple_of(period) {
            let path = format!("{}.snapshot_iter_{rounds}", self.params().output_model);
            self.model()
                .save(Path::new(&path), SaveOptions::default())?;
        }
        let mut warnings = Vec::new();
        if self.lengths.len() == 1 {
            warnings.extend(
                self.params()
                    .ungrouped_features(self.model().schema.names()),
            );
        }
        // Later rounds that find nothing are the ordinary end of a converged fit.
        if finished && rounds_before == 0 {
            warnings.push(
                "the first round found no split; if the model stays constant, lower \
                 min_data_in_leaf, min_sum_hessian_in_leaf or min_gain_to_split"
                    .into(),
            );
        }
        Ok(Progress { finished, warnings })
    }

    /// The raw training scores that the next round corrects, output-major. With DART they lack
    /// the trees that the round drops. In LightGBM's dialect, the objective turns custom.
    pub fn objective_scores(&mut self) -> Result<&[f64]> {
        self.turn_custom()?;
        self.booster.objective_scores()
    }

    /// Undoes the last round, unless it came with the initial model.
    pub fn rollback(&mut self) -> Result<()> {
        self.revision += 1;
        self.booster
            .truncate(self.model().num_iterations().saturating_sub(1))
    }

    /// The rounds that the model had after an iteration. Hosts count iterations on from the initial
    /// model's rounds, and count those too that found no split.
    pub fn rounds_after(&self, iteration: usize) -> usize {
        let step = iteration.checked_sub(self.booster.given_rounds() + 1);
        let length = step.and_then(|step| self.lengths.get(step));
        length.map_or(iteration, |&rounds| rounds)
    }

    /// Makes the model, cut to `iteration` rounds, the one that was scored in that iteration. Call
    /// it when early stopping ends a fit. The later rounds and their draws are undone if they have
    /// rescaled earlier trees, as in DART, or have taken the places of rounds that found no split.
    pub fn restore_best(&mut self, iteration: usize) -> Result<()> {
        let rounds = self.rounds_after(iteration);
        if rounds >= iteration && self.params().boosting != Boosting::Dart {
            return Ok(());
        }
        self.revision += 1;
        self.booster.rewind(rounds)
    }

    pub fn params(&self) -> &Params {
        self.booster.params()
    }

    /// Changes the parameters for later rounds: pass `params().updated(..)`. When the objective
    /// turns custom, the metrics stay those of the one before.
    pub fn set_params(&mut self, params: Params) -> Result<()> {
        let old = self.params();
        let turns_custom =
            params.objective == ObjectiveKind::Custom && old.objective != params.objective;
        let keeps_metrics = (turns_custom || params.objective == old.objective)
            && agree(&params, old, &["Metrics", "Objectives", "Ranking"]);
        if turns_custom {
            self.bind_metrics(Set::Train)?;
        }
        self.revision += 1;
        self.booster.set_params(params)?;
        if !keeps_metrics {
            self.reports
                .iter_mut()
                .for_each(|report| report.metrics = None);
        }
        Ok(())
    }

    /// Trains later rounds on other rows, or on changed labels or weights, with the same bins.
    pub fn set_train_data(&mut self, data: Dataset) -> Result<()> {
        self.booster.set_train_data(data)?;
        self.reports[0].metrics = None;
        Ok(())
    }

    /// The name that evaluations give the training set. It starts as `training`.
    pub fn set_train_name(&mut self, name: &str) {
        name.clone_into(&mut self.reports[0].name);
    }

    pub fn dataset(&self, set: Set) -> Result<&Dataset> {
        self.booster.dataset(set)
    }

    pub fn num_valid(&self) -> usize {
        self.reports.len() - 1
    }

    /// Returns the set's place in `reports`.
    fn bind_metrics(&mut self, set: Set) -> Result<usize> {
        let metadata = self.booster.dataset(set)?.metadata();
        let place = match set {
            Set::Train => 0,
            Set::Valid(index) => index + 1,
        };
        if self.reports[place].metrics.is_none() {
            self.reports[place].metrics = Some(Metric::all(self.booster.params(), metadata)?);
        }
        Ok(place)
    }

    /// The built-in metrics on one dataset.
    pub fn evaluate(&mut self, set: Set) -> Result<Vec<Evaluation>> {
        let place = self.bind_metrics(set)?;
        let report = &self.reports[place];
        let mut evaluations = Vec::new();
        for metric in report.metrics.iter().flatten() {
            let (scores, model, pool) = self.booster.raw_scores(set)?;
            let values = metric.evaluate(scores, &model.link, pool)?;
            evaluations.extend(Evaluation::of(&report.name, metric, values));
        }
        Ok(evaluations)
    }

    /// One dataset's raw scores, output-major, `init_score` included. A forest's are its mean.
    pub fn raw_scores(&mut self, set: Set) -> Result<&[f64]> {
        Ok(self.booster.raw_scores(set)?.0)
    }

    /// The same through the model's link, as a custom metric expects them.
    pub fn responses(&mut self, set: Set) -> Result<Vec<f64>> {
        let mut values = memory::copied(self.raw_scores(set)?)?;
        self.model().link.transform_columns(&mut values);
        Ok(values)
    }

    pub fn model(&self) -> &Model {
        self.booster.model()
    }

    /// Changes whenever the model does.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Lets `edit` set leaf values or reorder rounds, but not add or remove any. Scores then
    /// follow the edited model.
    pub fn edit_model<R>(&mut self, edit: impl FnOnce(&mut Model) -> Result<R>) -> Result<R> {
        self.revision += 1;
        self.booster.edit_model(edit)
    }

    pub fn into_model(self) -> Model {
        self.booster.into_model()
    }
}
