//! What a trainer needs of a booster, whether it grows trees or fits a linear model.

use super::gblinear::{LinearBooster, LinearData};
use super::{BoundMetric, TreeBooster};
use crate::dataset::{Dataset, Metadata};
use crate::model::Model;
use crate::params::Params;
use crate::threads::ForkJoinPool;
use crate::{Result, fail};

/// A custom objective's gradients and hessians. Each has all rows of the first output, then of the
/// second, and so on.
pub type CustomGradients<'a> = (&'a [f32], &'a [f32]);

/// One of a fit's datasets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Set {
    /// The training set.
    Train,
    /// A validation set, numbered from 0 in order of adding.
    Valid(usize),
}

impl Set {
    /// The set with this number, where 0 is the training set and 1 the first validation set.
    pub fn numbered(number: usize) -> Self {
        number.checked_sub(1).map_or(Self::Train, Self::Valid)
    }

    pub(crate) fn number(self) -> usize {
        match self {
            Self::Train => 0,
            Self::Valid(index) => index + 1,
        }
    }
}

/// A training or validation set, in the form that its booster reads.
#[derive(Clone)]
pub enum TrainingData {
    /// For trees.
    Binned(Dataset),
    /// For `booster=gblinear`.
    Unbinned(LinearData),
}

impl From<Dataset> for TrainingData {
    fn from(data: Dataset) -> Self {
        Self::Binned(data)
    }
}

impl From<LinearData> for TrainingData {
    fn from(data: LinearData) -> Self {
        Self::Unbinned(data)
    }
}

impl TrainingData {
    pub(crate) fn metadata(&self) -> &Metadata {
        match self {
            Self::Binned(data) => data.metadata(),
            Self::Unbinned(data) => &data.metadata,
        }
    }

    /// Rows times features.
    pub(crate) fn num_cells(&self) -> usize {
        match self {
            Self::Binned(data) => data.num_rows().saturating_mul(data.num_features()),
            Self::Unbinned(data) => data.num_cells(),
        }
    }

    /// The booster that trains on this kind of data.
    pub(crate) fn booster(self, params: Params, init: Option<Model>) -> Result<Box<dyn Booster>> {
        params.check_gpu()?;
        Ok(match self {
            Self::Binned(data) => {
                let mut booster = TreeBooster::new(data, params, init)?;
                booster.use_chosen_device()?;
                Box::new(booster)
            }
            Self::Unbinned(data) => Box::new(LinearBooster::new(data, params, init)?),
        })
    }
}

/// A model in training, with its scores on each dataset. Scores have all rows of the first output,
/// then of the second, and so on.
pub(crate) trait Booster: Send {
    fn params(&self) -> &Params;

    fn set_params(&mut self, params: Params) -> Result<()>;

    fn model(&self) -> &Model;

    fn into_model(self: Box<Self>) -> Model;

    fn add_valid(&mut self, data: TrainingData) -> Result<Set>;

    fn metadata(&self, set: Set) -> Result<&Metadata>;

    /// Boosts one round, and says whether it found anything to learn.
    fn step(&mut self, custom: Option<CustomGradients<'_>>) -> Result<bool>;

    /// The training scores that the next round corrects.
    fn objective_scores(&mut self) -> Result<&[f64]>;

    /// One set's raw scores, with the model and the threads to evaluate them by.
    fn raw_scores(&mut self, set: Set) -> Result<(&[f64], &Model, &ForkJoinPool)>;

    /// A metric's values on one set.
    fn evaluate(&mut self, set: Set, bound: &mut BoundMetric) -> Result<Vec<f64>> {
        if let Ok(trees) = self.trees()
            && let Some(value) = trees.evaluate_on_gpu(set, bound)?
        {
            return Ok(vec![value]);
        }
        let (scores, model, pool) = self.raw_scores(set)?;
        bound.metric.evaluate(scores, &model.link, pool)
    }

    /// Goes back to the state after `rounds` rounds.
    fn rewind(&mut self, rounds: usize) -> Result<()>;

    fn take_warnings(&mut self) -> Vec<String>;

    fn as_trees(&self) -> Option<&TreeBooster> {
        None
    }

    /// The way to what only trees can do.
    fn trees(&mut self) -> Result<&mut TreeBooster> {
        fail!(Parameter, "this needs trees, and gblinear has none")
    }
}

impl Booster for TreeBooster {
    fn params(&self) -> &Params {
        &self.params
    }

    fn set_params(&mut self, params: Params) -> Result<()> {
        self.set_params(params)
    }

    fn model(&self) -> &Model {
        &self.model
    }

    fn into_model(self: Box<Self>) -> Model {
        self.model
    }

    fn add_valid(&mut self, data: TrainingData) -> Result<Set> {
        match data {
            TrainingData::Binned(data) => self.add_valid(data),
            TrainingData::Unbinned(_) => fail!(Data, "trees need a binned validation set"),
        }
    }

    fn metadata(&self, set: Set) -> Result<&Metadata> {
        Ok(self.dataset(set)?.metadata())
    }

    fn step(&mut self, custom: Option<CustomGradients<'_>>) -> Result<bool> {
        self.step(custom)
    }

    fn objective_scores(&mut self) -> Result<&[f64]> {
        self.objective_scores()
    }

    fn raw_scores(&mut self, set: Set) -> Result<(&[f64], &Model, &ForkJoinPool)> {
        self.raw_scores(set)
    }

    fn rewind(&mut self, rounds: usize) -> Result<()> {
        self.rewind(rounds)
    }

    fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    fn as_trees(&self) -> Option<&TreeBooster> {
        Some(self)
    }

    fn trees(&mut self) -> Result<&mut TreeBooster> {
        Ok(self)
    }
}
