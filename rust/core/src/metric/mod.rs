//! Scores of a model on a dataset.
#![allow(unused_variables)]

use crate::Result;
use crate::objective::Link;
use crate::params::Params;
use crate::threads::Crew;

/// A metric bound to one dataset's labels. It is `Send + Sync`.
pub struct Metric {}

impl Metric {
    /// The metrics that `params` ask for, or the objective's own, once the labels are checked.
    pub fn all<Metadata>(params: &Params, metadata: &Metadata) -> Result<Vec<Metric>> {
        todo!()
    }

    /// One name for each value, such as `ndcg@1` and `ndcg@3`.
    pub fn names(&self) -> &[String] {
        todo!()
    }

    pub fn higher_is_better(&self) -> bool {
        todo!()
    }

    /// Takes raw scores, output-major.
    pub fn evaluate(&self, scores: &[f64], link: &Link, crew: &Crew) -> Vec<f64> {
        todo!()
    }
}
