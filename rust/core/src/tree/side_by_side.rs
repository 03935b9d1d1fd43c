//! Growing a round's trees at the same time, one to a thread.
//!
//! Threads that share a tree meet twice at every split, and merge their histograms. With a tree
//! each they do neither. The trees are the same either way.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::frontier::pool_megabytes;
use super::{GrownTree, Learner, Method, TreeInput};
use crate::Result;
use crate::params::Params;

/// The parameters for each of `count` apprentices, which share the pool of histograms.
pub(super) fn apprentice_params(params: &Params, count: usize) -> Params {
    let mut own = params.clone();
    own.histogram_pool_size = pool_megabytes(params) / count as f64;
    own
}

impl Learner {
    /// Grows the first of several trees, in order: as many as keep all threads busy, and none if one
    /// tree depends on the last. Pass each to [`Learner::take_up`] before using it.
    pub fn grow_side_by_side(&mut self, inputs: &[TreeInput<'_>]) -> Result<Vec<GrownTree>> {
        let pool = Arc::clone(self.backend.pool());
        let are_independent = matches!(self.method, Method::Histogram)
            && self.cluster.is_none()
            && self.costs.is_none()
            && !self.rules.draws_thresholds
            && !self.sampler.draws_within_trees();
        if !are_independent || !(2..=inputs.len()).contains(&pool.size()) {
            return Ok(Vec::new());
        }
        while self.apprentices.len() < pool.size() {
            let rules = Arc::clone(&self.rules);
            let backend = self.backend.sibling()?;
            let params = apprentice_params(&self.params, pool.size());
            self.apprentices
                .push(Self::with_backend(rules, &params, backend)?);
        }
        let draw = |&input| {
            let random = self.sampler.random;
            self.sampler.start_tree();
            (input, random)
        };
        let count = inputs.len() - inputs.len() % pool.size();
        let tasks: Vec<_> = inputs[..count].iter().map(draw).collect();
        let next = AtomicUsize::new(0);
        let mut jobs = Vec::from_iter(self.apprentices.iter_mut().map(|one| (one, Vec::new())));
        pool.for_each(&mut jobs, |_, (apprentice, grown)| {
            while let index = next.fetch_add(1, Ordering::Relaxed)
                && let Some(&(input, random)) = tasks.get(index)
            {
                apprentice.sampler.random = random;
                grown.push((index, apprentice.grow(input)));
            }
        });
        let mut grown: Vec<_> = jobs.into_iter().flat_map(|(_, grown)| grown).collect();
        grown.sort_unstable_by_key(|&(index, _)| index);
        grown.into_iter().map(|(_, tree)| tree).collect()
    }

    /// Makes a tree that was grown side by side the last tree. Its leaves' rows are known only after
    /// [`Learner::replay`].
    pub fn take_up(&mut self, grown: &GrownTree) {
        self.routed_tree = Some(grown.routes.clone());
    }
}
