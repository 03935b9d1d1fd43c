//! What the caller of [`auto`](super::auto) can ask for, and what it is told on the way.

use std::str::FromStr;

use crate::train::Fold;
use crate::{Error, Result, fail};

/// How much time [`auto`](super::auto) spends on a better model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effort {
    /// Two kinds of tree, at a high learning rate.
    Quick,
    /// Up to six kinds, and arithmetic features.
    #[default]
    Standard,
    /// Up to ten kinds, more folds and lower learning rates.
    Best,
}

impl Effort {
    /// The word that [`FromStr`] reads.
    pub fn name(self) -> &'static str {
        match self {
            Effort::Quick => "quick",
            Effort::Standard => "standard",
            Effort::Best => "best",
        }
    }
}

impl FromStr for Effort {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        let all = [Effort::Quick, Effort::Standard, Effort::Best];
        match all.into_iter().find(|effort| effort.name() == word) {
            Some(effort) => Ok(effort),
            None => fail!(
                Parameter,
                "effort must be quick, standard or best, not '{word}'"
            ),
        }
    }
}

/// Which rows are held out to compare models.
#[derive(Clone, Debug, Default)]
pub enum Validation {
    /// Rows at random, with every fold getting its share of each label.
    #[default]
    Random,
    /// Each row's group. Rows of one group are held out together.
    Groups(Vec<f64>),
    /// Each row's time. A fold trains on earlier rows and validates on later ones.
    Times(Vec<f64>),
    /// The caller's own folds, all of which are used.
    Folds(Vec<Fold>),
}

/// The settings of [`auto`](super::auto) that are not [`Params`](crate::Params).
#[derive(Clone, Debug, Default)]
pub struct AutoOptions {
    /// How much time to spend.
    pub effort: Effort,
    /// The seconds after which the fit ends with the best model so far.
    pub time_limit: Option<f64>,
    /// Which rows are held out.
    pub validation: Validation,
    /// The name of each class, if the labels are their positions in this list. It makes the
    /// default objective a classification, and the model's summary records it.
    pub classes: Vec<String>,
}

/// How far [`auto`](super::auto) has come.
#[derive(Clone, Debug, PartialEq)]
pub struct AutoProgress {
    /// An estimate of the share of the work that is done, from 0 to 1. It never falls.
    pub fraction: f64,
    /// What is being done, in a few words.
    pub task: String,
}
