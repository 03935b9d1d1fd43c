//! One round of boosting, as in LightGBM's `TrainOneIter`: compute the gradients, draw a bag, and
//! for each output (class, target or quantile) grow a tree, adjust its leaves and shrink it.

use super::leaves::{LeafLoss, LeafRows};
use super::{CustomGradients, TreeBooster, linear};
use crate::learner::{GrownTree, Learner};
use crate::model::Tree;
use crate::params::ProcessType;
use crate::{Result, ensure, memory};

/// About what a grown tree takes for each leaf, and the most leaves to count on before it is grown.
pub const GROWN_LEAF_BYTES: usize = 256;
const USUAL_LEAVES: usize = 256;

/// What all the trees of a round share.
#[derive(Clone, Copy)]
pub(super) struct Round {
    /// The factor on each tree: the learning rate, divided among `num_parallel_tree` trees.
    pub shrinkage: f64,
    /// Whether the gradients come from a custom objective.
    pub is_custom: bool,
    /// What the next tree adds for all rows alike, in full: the change in a distribution's spread.
    pub shift: f64,
}

impl LeafRows for Learner {
    fn rows(&self, leaf: usize) -> impl Iterator<Item = &[u32]> {
        self.leaf_rows(leaf)
    }
}

impl TreeBooster {
    /// Boosts one round, and says whether any tree could split. If none could, the round is
    /// discarded, unless it is the first. After an error the model is as it was.
    pub fn step(&mut self, custom: Option<CustomGradients<'_>>) -> Result<bool> {
        self.expect_memory_for_round()?;
        self.use_chosen_device()?;
        let (trees_before, start) = (self.model.trees.len(), self.throttle.start(&self.pool));
        let outcome = self.add_trees(custom);
        self.throttle.finish(start, &self.pool);
        let has_split = outcome.or_else(|error| {
            self.model.trees.truncate(trees_before);
            if self.train_scores.holds(trees_before) {
                self.train_scores.invalidate();
            }
            self.restore_scores().and(Err(error))
        })?;
        if has_split || trees_before == 0 {
            self.start_scores.clear();
            if let Some(dart) = &mut self.dart {
                let (train, valid) = (&mut self.train_scores, &mut self.valid);
                dart.normalize(&mut self.model, train, valid, &self.pool)?;
            }
        } else {
            self.model.trees.truncate(trees_before);
            self.train_scores.forget_empty_trees(trees_before);
            self.restore_scores()?;
            self.dart.iter_mut().for_each(|dart| dart.skip_round());
        }
        self.record_state();
        Ok(has_split)
    }

    /// Adds the round's trees to the model, and says whether any has a split.
    fn add_trees(&mut self, custom: Option<CustomGradients<'_>>) -> Result<bool> {
        let is_custom = custom.is_some();
        ensure!(
            is_custom || !self.objective.is_custom(),
            Parameter,
            "the objective is custom, so each round needs its gradients and hessians"
        );
        self.check_vector_leaves()?;
        let learning_rate = self.prepare_scores(is_custom)?;
        let round = Round {
            shrinkage: learning_rate / self.params.num_parallel_tree as f64,
            is_custom,
            shift: 0.0,
        };
        if self.gpu.is_some() {
            return self.add_trees_on_gpu(custom, round);
        }
        match custom {
            Some((gradients, hessians)) => self.gradients.copy(gradients, hessians)?,
            None => self.compute_gradients()?,
        }
        if self.params.process_type == ProcessType::Update {
            return self.update_round(round).map(|()| true);
        }
        // In a random forest and in XGBoost's dialect, a round counts even if it has no split.
        let mut has_split =
            self.model.average_output || self.params.conventions().keeps_unsplit_trees;
        let (iteration, outputs) = (self.model.num_iterations(), self.model.trees_per_iteration);
        let mut grown_ahead = Vec::new().into_iter();
        for number in 0..self.model.trees_per_round() {
            let output = number % outputs;
            if !self.has_vector_leaves() {
                self.draw_bag(iteration, number)?;
                if number == 0 {
                    grown_ahead = self.grow_in_parallel(round)?.into_iter();
                }
            } else if output == 0 {
                self.draw_bag(iteration, number)?;
                grown_ahead = self.grow_vector_tree(number)?.into_iter();
            }
            if output == 0 {
                self.log_totals = Default::default();
            }
            let tree = match self.needs_tree(output, round) {
                true => self.train_tree(output, round, grown_ahead.next())?,
                false => None,
            };
            has_split |= tree.is_some();
            // A round that is to be discarded must add nothing.
            let shifted = (self.objective.distribution()).filter(|_| has_split || iteration == 0);
            let shift = shifted.map_or(0.0, |loss| loss.shifts[output]);
            self.add_tree(tree, number, Round { shift, ..round })?;
        }
        Ok(has_split)
    }

    pub(super) fn compute_gradients(&mut self) -> Result<()> {
        if self.has_forest_gradients {
            return Ok(());
        }
        let (scores, iteration) = match self.model.average_output {
            true if self.reuses_gradients() => (&self.forest_scores[..], 0),
            true => (&self.forest_scores[..], self.model.num_iterations()),
            false => (self.train_scores.sums(), self.model.num_iterations()),
        };
        let (gradients, pool) = (&mut self.gradients, &self.pool);
        gradients.compute(&mut self.objective, scores, iteration, pool)?;
        self.has_forest_gradients = self.reuses_gradients();
        Ok(())
    }

    /// Bagging or GOSS, for the round's tree number `number`.
    fn draw_bag(&mut self, iteration: usize, number: usize) -> Result<()> {
        let (sampler, gradients, pool) = (&mut self.sampler, &mut self.gradients, &self.pool);
        let labels = self.train_scores.data().metadata();
        sampler.advance(iteration, number, labels, gradients, pool)
    }

    /// False for a class that holds every row or none, which gets a constant tree.
    pub(super) fn needs_tree(&self, output: usize, round: Round) -> bool {
        round.is_custom
            || self.has_vector_leaves()
            || self.params.conventions().keeps_unsplit_trees
            || self.objective.needs_training(output)
    }

    /// Grows some of the round's trees at once, one to a thread, if they all have the same bag.
    fn grow_in_parallel(&mut self, round: Round) -> Result<Vec<GrownTree>> {
        if !self.sampler.has_one_bag_a_round() {
            return Ok(Vec::new());
        }
        let count = self.model.trees_per_round();
        let leaves = self.params.num_leaves.min(self.gradients.num_rows());
        memory::expect(count - 1, leaves.min(USUAL_LEAVES) * GROWN_LEAF_BYTES)?;
        let outputs = (0..self.model.trees_per_iteration).cycle().take(count);
        let inputs: Vec<_> = outputs
            .filter(|&output| self.needs_tree(output, round))
            .map(|output| self.gradients.tree_input(output, self.sampler.bag()))
            .collect();
        self.learner.grow_in_parallel(&inputs)
    }

    /// One output's tree with its final leaf values, or `None` if it has no split. It is grown here
    /// unless it was `grown` in parallel, or for all outputs at once.
    fn train_tree(
        &mut self,
        output: usize,
        round: Round,
        grown: Option<GrownTree>,
    ) -> Result<Option<Tree>> {
        let (params, pool, is_forest) = (&self.params, &*self.pool, self.model.average_output);
        let bag = self.sampler.bag();
        let input = self.gradients.tree_input(output, bag);
        let cegb_before = self.learner.used_features_by_row()?;
        let was_parallel = grown.is_some() && !self.has_vector_leaves();
        let mut grown = grown.map_or_else(|| self.learner.grow_output(output, input), Ok)?;
        if grown.tree.nodes.is_empty() && !params.conventions().keeps_unsplit_trees {
            return Ok(None);
        }

        // A leaf's Newton step is replaced for percentile losses such as L1, or if it overshoots.
        let scores = match is_forest {
            true => &self.forest_scores,
            false => self.train_scores.sums(),
        };
        let loss = LeafLoss::new(&self.objective, output, scores, pool);
        let rate = round.shrinkage * params.num_parallel_tree as f64;
        let is_renewed = !round.is_custom && self.objective.renews_leaves();
        let is_adjusted = is_renewed
            || !round.is_custom
                && !is_forest
                && !loss.leaves_that_may_overshoot(&grown.tree, rate).is_empty();
        if was_parallel {
            self.learner.set_last_tree(&grown);
        }
        if is_adjusted || params.linear_tree {
            // Both need each leaf's rows, which only the thread that grew the tree knew.
            match was_parallel {
                true => self.learner.replay(&grown.bin_tree, bag)?,
                false => self.learner.merge_leaves(&grown.bin_tree, bag),
            }
        }
        let (tree, learner, totals) = (&mut grown.tree, &self.learner, &mut self.log_totals);
        let adjusted_leaves = match is_adjusted {
            true => loss.adjust(tree, rate, learner, totals)?,
            false => Vec::new(),
        };
        if (is_renewed || !adjusted_leaves.is_empty()) && !params.monotone_constraints.is_empty() {
            let mut values = grown.tree.leaf_values();
            learner.enforce_monotone(&grown, &mut values);
            grown.tree.set_leaf_values(values);
        }

        let mut tree = grown.tree;
        if let Some(longest) = (self.objective.distribution()).map(|loss| loss.longest_step(output))
        {
            for leaf in &mut tree.leaves {
                leaf.value = leaf.value.clamp(-longest, longest);
            }
        }
        if params.linear_tree && self.model.num_iterations() == 0 && !is_forest {
            // As in LightGBM, the first round's leaves are constant.
            linear::make_constant(&mut tree);
        } else if params.linear_tree {
            let data = self.train_scores.data();
            linear::fit(
                &mut tree,
                &adjusted_leaves,
                input,
                data,
                params,
                learner,
                pool,
            )?;
        }
        if let Some(used) = cegb_before {
            // Charge CEGB's lazy costs for the finished tree alone, as a resumed fit will.
            self.learner.restore_used_features(used);
            (self.learner).replay(&grown.bin_tree, self.sampler.cegb_rows())?;
        }
        tree.shrink(round.shrinkage);
        Ok(Some(tree))
    }

    /// Adds the round's tree number `number` to the model, or a constant if it is `None`.
    pub(super) fn add_tree(
        &mut self,
        tree: Option<Tree>,
        number: usize,
        round: Round,
    ) -> Result<()> {
        let (output, is_grown) = (number % self.model.trees_per_iteration, tree.is_some());
        let mut tree = tree.unwrap_or_else(|| {
            let rows = self.objective.owners().total(self.gradients.num_rows());
            let mut constant = Tree::constant(0.0, rows as u32);
            if self.params.linear_tree {
                linear::make_constant(&mut constant);
            }
            constant
        });
        // As in LightGBM, the start score goes into the leaves of its output's first tree.
        let start_score = self.start_score_for_tree(output, !is_grown && !round.is_custom);
        if start_score + round.shift != 0.0 && number == output {
            tree.add_bias(start_score + round.shift);
        }
        ensure!(
            tree.leaves.iter().all(|leaf| leaf.value.is_finite()),
            Data,
            "a leaf's value is not finite; rescale the labels, or raise lambda_l2 or \
             min_sum_hessian_in_leaf"
        );
        if let Some(dart) = &mut self.dart {
            dart.round_new_tree(&mut tree);
        }
        self.update_scores(&tree, output, is_grown);
        self.model.push_tree(tree)
    }

    /// Adds the newest tree to the training scores, if that can be done from the learner's
    /// partition. Otherwise they catch up when they are next read, as validation scores do.
    fn update_scores(&mut self, tree: &Tree, output: usize, is_grown: bool) {
        let index = self.model.trees.len();
        if !self.start_scores.is_empty() {
            // The first round adds nothing here: its scores are rebuilt from its trees.
            if index + 1 == self.model.trees_per_round() {
                // The trees now hold the start scores, which must not count twice.
                self.train_scores.invalidate();
            }
        } else if self.model.num_parallel_tree == 1 && tree.linear.is_none() {
            // With `num_parallel_tree`, all of an output's trees must see the same scores.
            let (values, is_shared) = (tree.leaf_values(), is_grown && self.has_vector_leaves());
            let add = |scores: &mut [f64]| match values[..] {
                _ if is_shared => self
                    .vector_tree
                    .row_leaves
                    .add_values(&values, scores, &self.pool),
                _ if is_grown => self.learner.add_leaf_values(&values, scores),
                [value] if value != 0.0 => scores.iter_mut().for_each(|score| *score += value),
                _ => {}
            };
            self.train_scores.add_tree_if_next(index, output, add);
        }
    }
}
