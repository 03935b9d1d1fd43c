//! Prediction and SHAP.
//!
//! A call is a `Job`, which `engine` runs a block of rows at a time; `scores`, `shap` and
//! `dependence` say what to do with each block. Of the three engines, the plain one needs no
//! preparation. The other two read the `compiled` model and rows that `encode` has turned into
//! bytes. All add the trees in order, so they give the same bits, and each call picks the cheapest.

mod buffers;
mod compiled;
mod dependence;
mod distribution;
mod drift;
mod encode;
mod engine;
mod options;
mod output;
mod row;
mod scores;
mod shap;
#[cfg(test)]
mod tests;

use std::borrow::Borrow;
use std::sync::OnceLock;

pub use dependence::Axis;
pub(crate) use distribution::Distributions;
pub use drift::FeatureDrift;
pub use options::{Order, PredictEarlyStop, PredictKind, PredictOptions};
pub use output::Output;
pub use row::RowPredictor;
pub use shap::{Explanation, SparseRows};

use self::compiled::CompiledModel;
use self::engine::{Check, Job};
use self::output::OutputRows;
use crate::data::Table;
use crate::model::Model;
use crate::{Result, ensure, fail, memory};

/// A model (owned, borrowed or in an `Arc`) and what has been compiled of it so far. Making one costs
/// nothing. Threads may predict from it at once, each with its own options.
///
/// ```
/// use leafwise_core::{PredictKind, PredictOptions, Predictor};
///
/// # let cells: Vec<f64> = (0..600).map(|cell| f64::from(cell * 37 % 101)).collect();
/// # let labels: Vec<f64> = cells.chunks(2).zip(0..).map(|(x, i)| x[0] + f64::from(i % 7)).collect();
/// # let table = leafwise_core::Table::row_major(&cells[..], 300, 2)?;
/// # let params = "num_iterations=5".parse()?;
/// # let data = leafwise_core::Dataset::new(&table, &labels, &params)?;
/// # let mut session = leafwise_core::Session::new(data, params)?;
/// # session.run()?;
/// # let model = session.into_model()?;
/// let options = PredictOptions { kind: PredictKind::Contributions, ..Default::default() };
/// let shap = Predictor::new(&model).predict_to_vec(&table, &options)?;
/// // Two features and the expected score add up to the first row's prediction.
/// assert!((shap[..3].iter().sum::<f64>() - model.predict(&table)?[0]).abs() < 1e-9);
/// # Ok::<(), leafwise_core::Error>(())
/// ```
pub struct Predictor<M = Model> {
    model: M,
    compiled: CompiledModel,
    /// For a distribution, its mean's trees, once they are needed.
    mean: OnceLock<Box<Predictor>>,
}

impl Model {
    /// Predicts for each row of `table` with all rounds. With several outputs, such as classes, a
    /// row's values lie side by side.
    ///
    /// A [`Predictor`] has more options, and is faster over many calls.
    pub fn predict(&self, table: &Table<'_>) -> Result<Vec<f64>> {
        Predictor::new(self).predict_to_vec(table, &PredictOptions::default())
    }
}

impl Predictor {
    /// Drops the compiled forms, since the model may change.
    pub fn model_mut(&mut self) -> &mut Model {
        (self.compiled, self.mean) = Default::default();
        &mut self.model
    }
}

impl<M: Borrow<Model>> Predictor<M> {
    /// A predictor for this model.
    pub fn new(model: M) -> Self {
        Self {
            model,
            compiled: CompiledModel::default(),
            mean: OnceLock::new(),
        }
    }

    /// The model.
    pub fn model(&self) -> &Model {
        self.model.borrow()
    }

    /// The model, in the form in which it was given.
    pub fn get_ref(&self) -> &M {
        &self.model
    }

    /// Gives the model back.
    pub fn into_model(self) -> M {
        self.model
    }

    /// How many values each row of the result holds; see [`PredictKind`].
    pub fn num_columns(&self, options: &PredictOptions) -> Result<usize> {
        num_columns(self.trees_for(options)?.0, options)
    }

    /// The rounds that each stage of a staged prediction has used.
    pub fn stage_rounds(&self, options: &PredictOptions) -> Vec<usize> {
        scores::stage_rounds(self.model(), options).collect()
    }

    /// Fills `out`, which has a place for each of the table's rows and each of
    /// [`Predictor::num_columns`].
    pub fn predict<'o>(
        &self,
        table: &Table,
        options: &PredictOptions,
        out: impl Into<Output<'o>>,
    ) -> Result<()> {
        self.predict_checking(table, options, out, &mut || Ok(()))
    }

    /// As [`Predictor::predict`]. A long call runs `check` on the calling thread a few times a
    /// second and ends with its first error, so that a host can honour Ctrl-C.
    pub fn predict_checking<'o>(
        &self,
        table: &Table,
        options: &PredictOptions,
        out: impl Into<Output<'o>>,
        check: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        predict(&self.job(table, options)?, out.into(), check)
    }

    /// As [`Predictor::predict`], into a new vector.
    pub fn predict_to_vec(&self, table: &Table, options: &PredictOptions) -> Result<Vec<f64>> {
        let mut out = memory::zeroed(table.num_rows().saturating_mul(self.num_columns(options)?))?;
        self.predict(table, options, &mut out)?;
        Ok(out)
    }

    /// For each output, the SHAP values that are not zero, with the expected raw score in the
    /// column after the features. `options.kind` plays no part.
    pub fn sparse_contributions(
        &self,
        table: &Table,
        options: &PredictOptions,
        check: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Vec<SparseRows>> {
        let options = PredictOptions {
            kind: PredictKind::Contributions,
            ..*options
        };
        shap::explain_sparsely(&self.job(table, &options)?, check)
    }

    /// For each row and output, the `top` features whose SHAP values are largest in size, largest
    /// first. `options.kind` plays no part.
    pub fn explain(
        &self,
        table: &Table,
        top: usize,
        options: &PredictOptions,
        check: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Explanation> {
        let options = PredictOptions {
            kind: PredictKind::Contributions,
            ..*options
        };
        shap::explain_largest(&self.job(table, &options)?, top, check)
    }

    /// How each feature of the table differs from the rows that the model was last trained on.
    pub fn drift(
        &self,
        table: &Table,
        options: &PredictOptions,
        check: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Vec<FeatureDrift>> {
        drift::drift(&self.job(table, options)?, check)
    }

    /// Up to `points` values at which to show a feature's partial dependence, ascending: its
    /// distinct values in the table if they are that few, else the commonest categories or evenly
    /// spaced quantiles. A category is given by its code.
    pub fn dependence_axis(&self, table: &Table, feature: usize, points: usize) -> Result<Axis> {
        let job = self.job(table, &PredictOptions::default())?;
        dependence::axis(&job, feature, points)
    }

    /// The mean response or raw score of the table's rows when some features are set to each
    /// combination of values. The result is `[first axis]...[last axis][output]`.
    pub fn partial_dependence(
        &self,
        table: &Table,
        axes: &[Axis],
        options: &PredictOptions,
        check: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Vec<f64>> {
        dependence::partial_dependence(&self.job(table, options)?, axes, check)
    }

    fn job<'a>(&'a self, table: &'a Table<'a>, options: &PredictOptions<'a>) -> Result<Job<'a>> {
        let (model, compiled) = self.trees_for(options)?;
        Job::new(model, compiled, table, options)
    }

    /// The model that answers a call. All but a distribution's leaves are its mean's.
    fn trees_for(&self, options: &PredictOptions) -> Result<(&Model, &CompiledModel)> {
        let wants_mean = options.kind != PredictKind::Leaf;
        if wants_mean
            && self.mean.get().is_none()
            && let Some(mean) = self.model().mean_model()?
        {
            self.mean.get_or_init(|| Box::new(Predictor::new(mean)));
        }
        Ok(match self.mean.get().filter(|_| wants_mean) {
            Some(mean) => (&mean.model, &mean.compiled),
            None => (self.model(), &self.compiled),
        })
    }
}

fn num_columns(model: &Model, options: &PredictOptions) -> Result<usize> {
    options.validate()?;
    let (outputs, side) = (model.trees_per_iteration, model.num_features() + 1);
    let per_output = match options.kind {
        PredictKind::Response | PredictKind::Raw => scores::stage_rounds(model, options).len(),
        PredictKind::Leaf => return Ok(model.tree_range(options.rounds).len()),
        PredictKind::Contributions | PredictKind::ApproximateContributions => side,
        PredictKind::Interactions => side.saturating_mul(side),
    };
    match outputs.checked_mul(per_output) {
        Some(columns) => Ok(columns),
        None => fail!(
            Parameter,
            "the result for {side} columns is too large to hold"
        ),
    }
}

fn predict(job: &Job, out: Output, check: Check) -> Result<()> {
    let options = &job.options;
    ensure!(
        options.kind == PredictKind::Leaf || !matches!(out, Output::I32(_)),
        Parameter,
        "only leaves can be written as integers"
    );
    let shape = [job.reader.num_rows(), num_columns(job.model, options)?];
    let out = OutputRows::new(out, shape, options.order)?;
    match options.kind {
        PredictKind::Response | PredictKind::Raw => scores::write_scores(job, out, check),
        PredictKind::Leaf => scores::write_leaves(job, out, check),
        PredictKind::ApproximateContributions => shap::explain_approximately(job, out, check),
        PredictKind::Contributions | PredictKind::Interactions => shap::explain(job, out, check),
    }
}
