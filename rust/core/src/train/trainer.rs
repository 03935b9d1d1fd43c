//! What a host language holds during a fit. The host drives the loop, one step a round.
#![allow(unused_variables)]

use super::Evaluation;
use crate::Result;
use crate::dataset::Dataset;
use crate::model::Model;
use crate::params::Params;

/// One of a trainer's datasets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Set {
    Train,
    /// Numbered from 0, in order of adding.
    Valid(usize),
}

/// The outcome of a round.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// No tree could split, so the round was discarded, unless it was the first.
    pub finished: bool,
    pub warnings: Vec<String>,
}

/// A model in training, with its datasets and their scores.
pub struct Trainer {}

impl Trainer {
    /// Starts a fit, or continues `init`. The dataset's `init_score` adds to `init`'s scores.
    pub fn new(data: Dataset, params: Params, init: Option<Model>) -> Result<Self> {
        todo!()
    }

    /// Adds a dataset that was binned with the training set as its reference.
    pub fn add_valid(&mut self, name: &str, data: Dataset) -> Result<Set> {
        todo!()
    }

    /// Whether the model holds splits that this dataset's bins cannot reproduce, as when it was
    /// trained on other rows. The host must then call [`Trainer::set_model_scores`] before the
    /// dataset is used. Ask after `new`, `add_valid` and `set_train_data`.
    pub fn needs_model_scores(&self, set: Set) -> bool {
        todo!()
    }

    /// Takes the raw scores that `model()` predicts for the dataset's raw values, output-major.
    pub fn set_model_scores(&mut self, set: Set, scores: Vec<f64>) -> Result<()> {
        todo!()
    }

    /// Boosts one round with the built-in objective, and writes a checkpoint if one is due.
    pub fn step(&mut self) -> Result<Progress> {
        todo!()
    }

    /// Boosts one round on a custom objective's output-major values, which must have been
    /// computed from [`Trainer::objective_scores`].
    pub fn step_with(&mut self, gradients: &[f32], hessians: &[f32]) -> Result<Progress> {
        todo!()
    }

    /// The raw training scores that the next round corrects, output-major. With DART they lack
    /// the trees that the round drops.
    pub fn objective_scores(&mut self) -> Result<&[f64]> {
        todo!()
    }

    /// Undoes the last round, unless it came with the initial model.
    pub fn rollback(&mut self) -> Result<()> {
        todo!()
    }

    /// Makes the first `iterations` rounds predict as they did when they were scored. Call it
    /// when early stopping ends a fit. DART, which rescales earlier trees, undoes the later
    /// rounds; other models need no change and keep them.
    pub fn restore_best(&mut self, iterations: usize) -> Result<()> {
        todo!()
    }

    pub fn params(&self) -> &Params {
        todo!()
    }

    /// Changes the parameters for later rounds: pass `params().updated(..)`.
    pub fn set_params(&mut self, params: Params) -> Result<()> {
        todo!()
    }

    /// Trains later rounds on other rows, or on changed labels or weights, with the same bins.
    pub fn set_train_data(&mut self, data: Dataset) -> Result<()> {
        todo!()
    }

    /// The name that evaluations give the training set. It starts as `training`.
    pub fn set_train_name(&mut self, name: &str) {
        todo!()
    }

    pub fn dataset(&self, set: Set) -> Result<&Dataset> {
        todo!()
    }

    pub fn num_valid(&self) -> usize {
        todo!()
    }

    /// The built-in metrics on one dataset.
    pub fn evaluate(&mut self, set: Set) -> Result<Vec<Evaluation>> {
        todo!()
    }

    /// One dataset's raw scores, output-major, `init_score` included.
    pub fn raw_scores(&mut self, set: Set) -> Result<&[f64]> {
        todo!()
    }

    /// The same through the model's link, as a custom metric expects them.
    pub fn responses(&mut self, set: Set) -> Result<Vec<f64>> {
        todo!()
    }

    pub fn model(&self) -> &Model {
        todo!()
    }

    /// Changes whenever the model does.
    pub fn revision(&self) -> u64 {
        todo!()
    }

    /// Lets `edit` set leaf values or reorder rounds. Scores then follow the edited model.
    pub fn edit_model<R>(&mut self, edit: impl FnOnce(&mut Model) -> Result<R>) -> Result<R> {
        todo!()
    }

    pub fn into_model(self) -> Model {
        todo!()
    }
}
