//! The round itself: gradients, a bag, and for each output a tree with its final leaf values.

use super::leaves::{LeafRows, Loss};
use super::{CustomGradients, TreeBooster, linear};
use crate::backend::TreeInput;
use crate::learner::{GrownTree, Learner};
use crate::model::Tree;
use crate::params::ProcessType;
use crate::{Result, ensure, memory};

/// About what a grown tree takes for each leaf, and the most leaves to count on before it is grown.
const GROWN_LEAF_BYTES: usize = 256;
const USUAL_LEAVES: usize = 256;

impl LeafRows for Learner {
    fn rows(&self, leaf: usize) -> impl Iterator<Item = &[u32]> {
        self.leaf_rows(leaf)
    }
}

impl TreeBooster {
    /// Boosts one round, and says whether any tree could split. If none could, only a first round
    /// is kept. After an error the model is as it was.
    pub fn step(&mut self, custom: Option<CustomGradients<'_>>) -> Result<bool> {
        self.expect_memory_for_round()?;
        let trees_before = self.model.trees.len();
        let grown = self.grow_round(custom);
        if grown
            .as_ref()
            .is_ok_and(|&split| split || trees_before == 0)
        {
            self.biases.clear();
            if let Some(dart) = &mut self.dart {
                dart.finish(
                    &mut self.model,
                    &mut self.train,
                    &mut self.valid,
                    &self.pool,
                )?;
            }
        } else {
            self.model.trees.truncate(trees_before);
            match grown {
                Ok(_) => self.train.forget_empty_trees(trees_before),
                Err(_) if self.train.holds(trees_before) => self.train.invalidate(),
                Err(_) => {}
            }
            self.close_round(grown.is_ok())?;
        }
        if grown.is_ok() {
            self.record_state();
        }
        grown
    }

    /// The scores that a custom objective's next gradients must come from.
    pub fn objective_scores(&mut self) -> Result<&[f64]> {
        self.open_round(true)?;
        Ok(self.train.sums())
    }

    /// Brings the training scores to what the round corrects, and gives its learning rate.
    fn open_round(&mut self, is_custom: bool) -> Result<f64> {
        ensure!(
            !(is_custom && self.model.average_output),
            Parameter,
            "boosting=rf needs a built-in objective"
        );
        let has_biases = self.starts_from_average(is_custom);
        if !has_biases && !self.biases.is_empty() {
            self.close_round(false)?;
        }
        if let Some(dart) = &self.dart {
            dart.set_grid(&self.model, &mut self.train);
        }
        self.train.catch_up(&self.model, &self.pool)?;
        let outputs = 0..self.model.trees_per_iteration;
        if self.model.average_output {
            self.open_forest()?;
            return Ok(1.0);
        }
        if has_biases {
            self.biases = outputs
                .map(|output| self.objective.start_score(output))
                .collect();
            for (output, &bias) in self.biases.iter().enumerate() {
                self.train.fill(output, bias, &self.pool);
            }
        }
        match &mut self.dart {
            Some(dart) => dart.drop_out(&self.params, &self.model, &mut self.train, &self.pool),
            None => Ok(self.params.learning_rate),
        }
    }

    /// Undoes [`TreeBooster::open_round`]. With `redraw`, DART goes on to other trees.
    pub(super) fn close_round(&mut self, redraw: bool) -> Result<()> {
        if !self.biases.is_empty() {
            self.biases.clear();
            self.train.invalidate();
        }
        match &mut self.dart {
            Some(dart) => dart.put_back(redraw, &self.model, &mut self.train, &self.pool),
            None => Ok(()),
        }
    }

    /// Whether nothing else sets the level that the scores start from.
    fn lacks_a_start(&self) -> bool {
        (self.model.trees.is_empty() || self.model.average_output)
            && self.model.base_scores.is_empty()
            && self.train.data().metadata().init_score.is_none()
    }

    fn starts_from_average(&self, is_custom: bool) -> bool {
        let is_asked = self.params.boost_from_average || self.train.data().features().is_empty();
        self.lacks_a_start() && (is_asked && !is_custom || !self.params.base_score.is_empty())
    }

    fn open_forest(&mut self) -> Result<()> {
        let (rows, outputs) = (self.gradients.num_rows(), self.gradients.num_outputs());
        if self.forest_scores.is_empty() {
            self.forest_scores = memory::zeroed(rows * outputs)?;
            self.has_forest_gradients = false;
            if self.starts_from_average(false) {
                for (output, scores) in self.forest_scores.chunks_mut(rows).enumerate() {
                    scores.fill(self.objective.start_score(output));
                }
            }
        }
        Ok(())
    }

    /// Opens a round and finds its gradients. Gives the rate for each of its trees.
    fn find_gradients(&mut self, custom: Option<CustomGradients<'_>>) -> Result<f64> {
        ensure!(
            custom.is_some() || !self.objective.is_custom(),
            Parameter,
            "the objective is custom, so each round needs its gradients and hessians"
        );
        let rate = self.open_round(custom.is_some())? / self.params.num_parallel_tree as f64;
        let round = match self.keeps_first_gradients() {
            true => 0,
            false => self.model.num_iterations(),
        };
        match custom {
            Some((gradients, hessians)) => self.gradients.copy(gradients, hessians)?,
            None if self.has_forest_gradients => {}
            None => {
                let is_forest = self.model.average_output;
                let scores = if is_forest {
                    &self.forest_scores
                } else {
                    self.train.sums()
                };
                match self.team.as_mut().filter(|team| team.needs_all_scores) {
                    Some(team) => team.compute(&mut self.gradients, scores, round, &self.pool)?,
                    None => {
                        self.gradients
                            .compute(&mut self.objective, scores, round, &self.pool)?
                    }
                }
            }
        }
        self.has_forest_gradients = self.keeps_first_gradients();
        Ok(rate)
    }

    fn grow_round(&mut self, custom: Option<CustomGradients<'_>>) -> Result<bool> {
        let rate = self.find_gradients(custom)?;
        if self.params.process_type == ProcessType::Update {
            return self.update_round(rate, custom.is_some()).map(|()| true);
        }
        let round = self.model.num_iterations();
        // These rounds count even with nothing to split, as their leaves still move the scores.
        let mut any_split =
            self.model.average_output || self.params.conventions().keeps_unsplit_trees;
        let mut ahead = Vec::new().into_iter();
        for place in 0..self.model.trees_per_round() {
            let (sampler, gradients) = (&mut self.sampler, &mut self.gradients);
            match &mut self.team {
                Some(team) => team.sample(sampler, (round, place), gradients, &self.pool)?,
                None => sampler.advance(
                    round,
                    place,
                    self.train.data().metadata(),
                    gradients,
                    &self.pool,
                )?,
            }
            if place == 0 {
                ahead = self.grow_ahead(custom.is_some())?.into_iter();
            }
            any_split |= self.grow_tree(place, rate, custom.is_some(), &mut ahead)?;
        }
        Ok(any_split)
    }

    fn needs_tree(&self, output: usize, is_custom: bool) -> bool {
        is_custom
            || self.params.conventions().keeps_unsplit_trees
            || self.objective.needs_training(output)
    }

    /// The round's first trees, if they can be grown side by side.
    fn grow_ahead(&mut self, is_custom: bool) -> Result<Vec<GrownTree>> {
        if !self.sampler.has_one_bag_a_round() {
            return Ok(Vec::new());
        }
        let places = 0..self.model.trees_per_round();
        let leaves = self.params.num_leaves.min(self.gradients.num_rows());
        memory::expect(
            places.len() - 1,
            leaves.min(USUAL_LEAVES) * GROWN_LEAF_BYTES,
        )?;
        let inputs: Vec<TreeInput> = places
            .map(|place| place % self.model.trees_per_iteration)
            .filter(|&output| self.needs_tree(output, is_custom))
            .map(|output| {
                let (gradients, hessians) = self.gradients.of(output);
                TreeInput {
                    gradients,
                    hessians,
                    bag: self.sampler.bag(),
                }
            })
            .collect();
        self.learner.grow_in_parallel(&inputs)
    }

    /// Adds the round's tree number `place` to the model, and says whether it has a split.
    fn grow_tree(
        &mut self,
        place: usize,
        rate: f64,
        is_custom: bool,
        ahead: &mut impl Iterator<Item = GrownTree>,
    ) -> Result<bool> {
        let output = place % self.model.trees_per_iteration;
        if output == 0 {
            self.log_totals = Default::default();
        }
        let grown = match self.needs_tree(output, is_custom) {
            true => self.fit_tree(output, rate, is_custom, ahead.next())?,
            false => None,
        };
        let is_first = place == output;
        let mut bias = match self.model.average_output {
            true => self.forest_scores[output * self.gradients.num_rows()],
            false => self
                .biases
                .get(output)
                .filter(|_| is_first)
                .map_or(0.0, |&bias| bias),
        };
        let is_grown = grown.is_some();
        let mut tree = grown.unwrap_or_else(|| {
            if is_first && !is_custom && self.lacks_a_start() {
                bias = self.objective.start_score(output);
            }
            let rows = self
                .team
                .as_ref()
                .map_or(self.gradients.num_rows(), |team| team.metadata.num_rows);
            let mut tree = Tree::constant(0.0, rows as u32);
            if self.params.linear_tree {
                linear::make_flat(&mut tree);
            }
            tree
        });
        if bias != 0.0 && is_first {
            tree.add_bias(bias);
        }
        ensure!(
            tree.leaves.iter().all(|leaf| leaf.value.is_finite()),
            Data,
            "a leaf's value is not finite; rescale the labels, or raise lambda_l2 or \
             min_sum_hessian_in_leaf"
        );
        if let Some(dart) = &mut self.dart {
            dart.admit(&mut tree);
        }
        self.append(tree, output, is_grown)?;
        Ok(is_grown)
    }

    /// Grows a tree, unless that was done `ahead`, and settles its values. Gives `None` if it is to
    /// be a constant.
    fn fit_tree(
        &mut self,
        output: usize,
        rate: f64,
        is_custom: bool,
        ahead: Option<GrownTree>,
    ) -> Result<Option<Tree>> {
        let (gradients, hessians) = self.gradients.of(output);
        let bag = self
            .team
            .as_ref()
            .map_or(self.sampler.bag(), |team| team.bag.as_ref());
        let (is_ahead, paid) = (ahead.is_some(), self.learner.used_features_by_row()?);
        let mut grown = match ahead {
            Some(grown) => grown,
            None => self.learner.grow(TreeInput {
                gradients,
                hessians,
                bag,
            })?,
        };
        if grown.tree.nodes.is_empty() && !self.params.conventions().keeps_unsplit_trees {
            return Ok(None);
        }
        let (params, pool) = (&self.params, &*self.pool);
        let is_forest = self.model.average_output;
        let loss = Loss {
            objective: &self.objective,
            output,
            scores: if is_forest {
                &self.forest_scores
            } else {
                self.train.sums()
            },
        };
        let is_renewed = !is_custom && self.objective.renews_leaves();
        let mut restrained = Vec::new();
        let round_rate = rate * params.num_parallel_tree as f64;
        let is_corrected = is_renewed
            || !(is_custom
                || is_forest
                || loss.suspects(&grown.tree, round_rate, params).is_empty());
        if is_ahead {
            self.learner.set_last_tree(&grown);
            if is_corrected || params.linear_tree {
                self.learner.replay(&grown.bin_tree, bag)?;
            }
        }
        let (tree, learner) = (&mut grown.tree, &self.learner);
        if is_corrected {
            restrained = match &self.team {
                None => loss.correct(
                    tree,
                    round_rate,
                    params,
                    learner,
                    &mut self.log_totals,
                    pool,
                ),
                Some(team) => {
                    let (scores, rows) = (
                        team.all_scores(loss.scores)?,
                        team.pool_rows(learner, tree.num_leaves())?,
                    );
                    let whole = Loss {
                        objective: &team.objective,
                        output,
                        scores: &scores,
                    };
                    whole.correct(tree, round_rate, params, &rows, &mut self.log_totals, pool)
                }
            }?;
        }
        if (is_renewed || !restrained.is_empty()) && !params.monotone_constraints.is_empty() {
            let mut values: Vec<f64> = grown.tree.leaves.iter().map(|leaf| leaf.value).collect();
            learner.enforce_monotone(&grown, &mut values);
            for (leaf, value) in grown.tree.leaves.iter_mut().zip(values) {
                leaf.value = value;
            }
        }
        let mut tree = grown.tree;
        if params.linear_tree && self.model.num_iterations() == 0 && !is_forest {
            // As in LightGBM, the first round's leaves are flat.
            linear::make_flat(&mut tree);
        } else if params.linear_tree {
            let (values, data) = ((gradients, hessians), self.train.data());
            linear::fit(&mut tree, &restrained, values, data, params, learner, pool)?;
        }
        if let Some(paid) = paid {
            // Paying as a resumed fit will also leaves out the splits that were pruned.
            self.learner.restore_used_features(paid);
            let rows = self.sampler.paying_rows();
            self.learner.replay(&grown.bin_tree, rows)?;
        }
        tree.shrink(if is_forest {
            1.0 / params.num_parallel_tree as f64
        } else {
            rate
        });
        Ok(Some(tree))
    }

    /// Puts a tree in the model, and in the training scores if the learner's partition can do so.
    /// The next round catches up on the rest.
    fn append(&mut self, tree: Tree, output: usize, is_grown: bool) -> Result<()> {
        let index = self.model.trees.len();
        if !self.biases.is_empty() && index + 1 == self.model.trees_per_round() {
            // The trees now carry the start scores.
            self.train.invalidate();
        }
        // Trees grown side by side must all see the scores that the round began with.
        let is_alone = self.model.num_parallel_tree == 1;
        if is_alone && self.biases.is_empty() && tree.linear.is_none() {
            let values: Vec<f64> = tree.leaves.iter().map(|leaf| leaf.value).collect();
            self.train
                .add_next(index, output, |scores| match values[..] {
                    _ if is_grown => self.learner.add_leaf_values(&values, scores),
                    [value] if value != 0.0 => scores.iter_mut().for_each(|score| *score += value),
                    _ => {}
                });
        }
        self.model.push_tree(tree)
    }
}
