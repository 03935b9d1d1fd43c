//! A booster on one of several workers.
//!
//! Its rounds are those of one machine. The learner's back end grows each tree with the others, and
//! the objective and the sampler reach them through the [`RowOwners`](crate::collective::RowOwners)
//! of the training data.

use std::sync::Arc;

use super::TreeBooster;
use crate::collective::Collective;
use crate::params::{ProcessType, TreeLearner};
use crate::{Result, ensure};

impl TreeBooster {
    /// Makes this one of several workers. Every worker calls this before its first round.
    pub fn join(&mut self, link: Arc<dyn Collective>) -> Result<()> {
        let (params, owners) = (&self.params, &self.train_scores.data().metadata().owners);
        let has_all_rows = params.tree_learner == TreeLearner::Feature;
        ensure!(
            has_all_rows != owners.is_shared(),
            Parameter,
            "each worker needs all the rows with tree_learner=feature, and otherwise its share"
        );
        ensure!(
            has_all_rows || !params.linear_tree,
            Parameter,
            "on several workers, linear_tree needs tree_learner=feature"
        );
        ensure!(
            params.process_type == ProcessType::Default,
            Parameter,
            "training on several workers does not support process_type=update"
        );
        super::gpu::check_worker(params)?;
        self.is_worker = true;
        self.learner.join(link)
    }

    /// Takes the model's rounds after the first `initial_rounds` as this booster's own, so that it
    /// can undo them. `states` are those that it kept after each.
    pub fn take_over(&mut self, initial_rounds: usize, states: &[(usize, Vec<u64>)]) {
        self.initial_rounds = initial_rounds;
        self.model.resume.set_earlier(states);
        if self.sampler.position.bags_drawn == 0 {
            self.sampler.position.first_round = initial_rounds as u64;
        }
    }
}
