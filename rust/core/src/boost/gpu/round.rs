//! The steps of a round that work on rows, when those are on a GPU.

use crate::backend::gpu::{GpuBackend, GpuObjective, GpuScores};
use crate::boost::leaves::{LeafLoss, Partition};
use crate::boost::round::Round;
use crate::boost::scores::Scores;
use crate::boost::{CustomGradients, TreeBooster};
use crate::learner::GrownTree;
use crate::model::Tree;
use crate::{Result, fail};

/// What the device needs besides the scores in order to grow trees.
pub(super) struct Training {
    backend: GpuBackend,
    /// `None` if the host computes the gradients.
    objective: Option<GpuObjective>,
}

fn on_gpu(scores: &Scores) -> Result<&GpuScores> {
    match &scores.gpu {
        Some(scores) => Ok(scores),
        None => fail!(Device, "the training scores are not on the GPU"),
    }
}

impl TreeBooster {
    /// Adds the round's trees to the model, and says whether any has a split. The scores follow
    /// when they are next read. An error frees the device memory that growing took.
    pub(in crate::boost) fn add_trees_on_gpu(
        &mut self,
        custom: Option<CustomGradients<'_>>,
        round: Round,
    ) -> Result<bool> {
        let scores = on_gpu(&self.train_scores)?;
        let mut training = match self.gpu.as_mut().and_then(|gpu| gpu.training.take()) {
            Some(training) => training,
            None => Training {
                backend: GpuBackend::new(scores)?,
                objective: GpuObjective::new(&scores.queue, &self.objective)?,
            },
        };
        match (&training.objective, custom) {
            (Some(objective), None) => objective.compute(scores, &mut training.backend)?,
            _ => self.upload_gradients(custom, &mut training.backend)?,
        }
        let mut has_split = self.params.conventions().keeps_unsplit_trees;
        let (iteration, outputs) = (self.model.num_iterations(), self.model.trees_per_iteration);
        for number in 0..self.model.trees_per_round() {
            let labels = self.train_scores.data().metadata();
            (self.sampler).advance_on_gpu(iteration, number, labels, &mut training.backend)?;
            let tree = match self.needs_tree(number % outputs, round) {
                true => self.train_tree_on_gpu(&mut training, number % outputs, round)?,
                false => None,
            };
            has_split |= tree.is_some();
            self.add_tree(tree, number, round)?;
        }
        if let Some(gpu) = &mut self.gpu {
            gpu.training = Some(training);
        }
        Ok(has_split)
    }

    fn upload_gradients(
        &mut self,
        custom: Option<CustomGradients<'_>>,
        backend: &mut GpuBackend,
    ) -> Result<()> {
        match custom {
            Some((gradients, hessians)) => self.gradients.copy(gradients, hessians)?,
            None => (self.train_scores.download()).and_then(|()| self.compute_gradients())?,
        }
        (0..self.model.trees_per_iteration)
            .try_for_each(|output| backend.set_gradients(output, self.gradients.of(output)))
    }

    /// One output's tree with its final leaf values, or `None` if it has no split.
    fn train_tree_on_gpu(
        &mut self,
        training: &mut Training,
        output: usize,
        round: Round,
    ) -> Result<Option<Tree>> {
        let mut grown = self.learner.grow_on_gpu(&mut training.backend, output)?;
        if grown.tree.nodes.is_empty() && !self.params.conventions().keeps_unsplit_trees {
            return Ok(None);
        }
        let rate = round.shrinkage * self.params.num_parallel_tree as f64;
        if !round.is_custom
            && self.adjust_leaves_on_gpu(training, &mut grown, output, rate)?
            && !self.params.monotone_constraints.is_empty()
        {
            let mut values = grown.tree.leaf_values();
            self.learner.enforce_monotone(&grown, &mut values);
            grown.tree.set_leaf_values(values);
        }
        grown.tree.shrink(round.shrinkage);
        Ok(Some(grown.tree))
    }

    /// Renews the leaves or shortens the steps that overshoot, and says whether any value changed.
    fn adjust_leaves_on_gpu(
        &mut self,
        Training { backend, objective }: &mut Training,
        GrownTree { tree, bin_tree, .. }: &mut GrownTree,
        output: usize,
        rate: f64,
    ) -> Result<bool> {
        if objective.is_some() && self.start_scores.is_empty() && self.model.num_parallel_tree == 1
        {
            // As on the CPU, a class's step is judged after those of the classes before it.
            self.train_scores.catch_up(&self.model, &self.pool)?;
        }
        let loss = LeafLoss::new(
            &self.objective,
            output,
            self.train_scores.sums(),
            &self.pool,
        );
        let renews = self.objective.renews_leaves();
        if !renews && loss.leaves_that_may_overshoot(tree, rate).is_empty() {
            return Ok(false);
        }
        backend.find_leaves(bin_tree)?;
        let adjusted = match objective {
            Some(objective) => {
                let rows = (on_gpu(&self.train_scores)?, &*backend);
                let along = |leaf, step| objective.loss_along(rows, output, leaf, step);
                loss.shorten_steps_by(tree, rate, along)?
            }
            None => {
                let rows = Partition::new(&backend.download_leaves()?, tree.num_leaves() + 1)?;
                loss.adjust(tree, rate, &rows, &mut Default::default())?
            }
        };
        Ok(renews || !adjusted.is_empty())
    }
}
