//! Losses, as the gradients and hessians that trees are fitted to.
//!
//! Scores, gradients and hessians are output-major: `values[output * num_rows + row]`.
#![allow(unused_variables)]

mod link;

pub use link::Link;

use crate::Result;
use crate::params::Params;
use crate::threads::Crew;

/// A loss bound to the training labels. It keeps its own compact copy of them.
pub struct Objective {
    link: Link,
}

impl Objective {
    /// Checks the labels. With `objective=custom` the result has a link and a number of outputs,
    /// but no gradients.
    pub fn new<Metadata>(params: &Params, metadata: &Metadata) -> Result<Objective> {
        todo!()
    }

    pub fn link(&self) -> &Link {
        &self.link
    }

    /// Classes, targets or quantile levels.
    pub fn num_outputs(&self) -> usize {
        self.link.num_outputs()
    }

    pub fn is_custom(&self) -> bool {
        todo!()
    }

    /// The best constant raw score, or that of `base_score`. It ignores `boost_from_average`.
    pub fn start_score(&self, output: usize) -> f64 {
        todo!()
    }

    /// Fills the gradients and hessians of every output. `iteration` counts from the model's
    /// first round. With [`Objective::has_constant_hessian`], `hessians` is not touched and may
    /// be empty.
    pub fn gradients(
        &mut self,
        scores: &[f64],
        iteration: usize,
        gradients: &mut [f32],
        hessians: &mut [f32],
        crew: &Crew,
    ) -> Result<()> {
        todo!()
    }

    /// Whether every hessian is 1.
    pub fn has_constant_hessian(&self) -> bool {
        todo!()
    }

    /// False for a class that holds every row or none: its start score is all there is to learn.
    pub fn needs_training(&self, output: usize) -> bool {
        todo!()
    }

    /// Whether leaf values must be replaced by [`Objective::leaf_value`].
    pub fn renews_leaves(&self) -> bool {
        todo!()
    }

    /// The percentile of a leaf's residuals, or `None` if it has no rows. `scores` are those of
    /// this output alone. Leaves can be renewed in parallel.
    pub fn leaf_value<'a>(
        &self,
        output: usize,
        rows: impl Iterator<Item = &'a [u32]>,
        scores: &[f64],
    ) -> Option<f64> {
        todo!()
    }

    /// The weighted loss of `rows`, up to a constant, if `step` were added to one output's score.
    /// `scores` hold all outputs. `None` for a loss whose Newton steps cannot run away.
    pub fn loss_along(
        &self,
        output: usize,
        scores: &[f64],
        rows: &[u32],
        step: f64,
    ) -> Option<f64> {
        todo!()
    }

    /// What the objective has learnt besides the trees (position biases), for exact resuming.
    pub fn state(&self) -> Vec<f64> {
        todo!()
    }

    /// Takes back a [`Objective::state`]. One that does not fit the data is ignored.
    pub fn restore(&mut self, state: &[f64]) {
        todo!()
    }
}
