//! XGBoost's `process_type="update"`: each round takes the initial model's next trees, and
//! refreshes or prunes them instead of growing new ones.

use std::collections::VecDeque;

use super::TreeBooster;
use super::leaves::{LeafLoss, Partition, Sums};
use super::refit::order_leaves;
use super::round::Round;
use crate::backend::BinTree;
use crate::dataset::Dataset;
use crate::model::{Child, FeatureInfo, Leaf, Model, Place, Tree};
use crate::params::{Params, TreeUpdater};
use crate::{Result, ensure, fail, memory};

impl Dataset {
    /// The reference to build a dataset with, in order to update this model's trees on it.
    pub fn reference_for_updating(model: &Model, params: &Params) -> Result<Self> {
        let nodes = model.trees.iter().flat_map(|tree| &tree.nodes);
        let mut features = memory::gathered(nodes.map(|node| node.feature as usize))?;
        features.sort_unstable();
        features.dedup();
        Self::uncut(model.schema.clone(), &features, params)
    }
}

/// Takes the trees out of a model that has adopted them, to be put back round by round.
pub fn take_trees(model: &mut Model) -> Result<VecDeque<Tree>> {
    ensure!(
        !model.trees.is_empty(),
        Parameter,
        "process_type=update needs a model to update; pass one as xgb_model"
    );
    model.feature_infos.fill(FeatureInfo::Unused);
    model.resume.clear();
    Ok(std::mem::take(&mut model.trees).into())
}

impl TreeBooster {
    /// Adds the next round's trees, updated with the gradients that have just been found.
    pub(super) fn update_round(&mut self, round: Round) -> Result<()> {
        let (rate, is_custom) = (round.shrinkage, round.is_custom);
        let width = self.model.trees_per_round();
        ensure!(
            self.trees_to_update.len() >= width,
            Parameter,
            "process_type=update has no more trees to update: the model has {} rounds",
            self.model.num_iterations()
        );
        for place in 0..width {
            let mut tree = self.trees_to_update[place].clone();
            let output = place % self.model.trees_per_iteration;
            let updater = self.params.tree_updater;
            if matches!(updater, TreeUpdater::Prune | TreeUpdater::PruneRefresh) {
                tree = pruned(&tree, rate, &self.params);
            }
            if updater != TreeUpdater::Prune {
                self.refresh(&mut tree, output, rate, is_custom)?;
            }
            if updater == TreeUpdater::RefreshPrune {
                tree = pruned(&tree, rate, &self.params);
            }
            order_leaves(&mut tree, &self.model.monotone_constraints);
            self.model.push_tree(tree)?;
        }
        self.trees_to_update.drain(..width);
        Ok(())
    }

    /// Gives each node the cover, weight and gain that the training rows call for, and with
    /// `refresh_leaf` each leaf its value.
    fn refresh(&self, tree: &mut Tree, output: usize, rate: f64, is_custom: bool) -> Result<()> {
        let (data, params) = (self.train_scores.data(), &self.params);
        let Some(router) = BinTree::from_tree(tree, data).filter(|_| tree.linear.is_none()) else {
            fail!(
                Data,
                "process_type=update needs constant leaves, and data built for the model"
            );
        };
        let mut leaves = memory::zeroed(data.num_rows())?;
        router.leaves(data, &mut leaves, &self.pool);
        let (gradients, hessians) = self.gradients.of(output);
        let mut leaf_sums = vec![Sums::default(); tree.num_leaves()];
        for (row, &leaf) in leaves.iter().enumerate() {
            let sums = &mut leaf_sums[leaf as usize];
            sums.gradient += f64::from(gradients[row]);
            sums.hessian += hessians.map_or(1.0, |hessians| hessians[row].into());
        }

        // Children come after their parents, so going backwards meets them first.
        let mut node_sums = vec![Sums::default(); tree.nodes.len()];
        for (index, node) in tree.nodes.iter_mut().enumerate().rev() {
            let [left, right] = [node.left, node.right].map(|child| match child.place() {
                Place::Leaf(leaf) => leaf_sums[leaf],
                Place::Node(node) => node_sums[node],
            });
            let sums = Sums {
                gradient: left.gradient + right.gradient,
                hessian: left.hessian + right.hessian,
            };
            node.gain = (left.gain(params) + right.gain(params) - sums.gain(params)) as f32;
            (node.value, node.weight) = (sums.step(params) * tree.shrinkage, sums.hessian);
            node_sums[index] = sums;
        }
        for (leaf, sums) in tree.leaves.iter_mut().zip(leaf_sums) {
            leaf.weight = sums.hessian;
            if params.refresh_leaf {
                leaf.value = sums.step(params);
            }
        }
        if !params.refresh_leaf {
            return Ok(());
        }
        if !is_custom && self.objective.renews_leaves() {
            let loss = LeafLoss::new(
                &self.objective,
                output,
                self.train_scores.sums(),
                &self.pool,
            );
            loss.renew(tree, &Partition::new(&leaves, tree.num_leaves())?)?;
        }
        tree.leaves.iter_mut().for_each(|leaf| leaf.value *= rate);
        Ok(())
    }
}

impl Sums {
    /// The Newton step, or zero for a node that is lighter than `min_child_weight`.
    fn step(self, params: &Params) -> f64 {
        let is_light = self.hessian < params.min_sum_hessian_in_leaf || self.hessian <= 0.0;
        if is_light {
            0.0
        } else {
            self.newton_step(params)
        }
    }

    fn gain(self, params: &Params) -> f64 {
        let step = self.step(params);
        -step * (2.0 * self.penalised_gradient(params) + (self.hessian + params.lambda_l2) * step)
    }
}

/// The tree less the splits that lie below `max_depth`, and those that gain less than `gamma` and
/// lead to none that gains more.
fn pruned(tree: &Tree, rate: f64, params: &Params) -> Tree {
    let mut is_kept = vec![false; tree.nodes.len()];
    let visits = Vec::from_iter(tree.preorder());
    for visit in visits.iter().rev() {
        let Place::Node(index) = visit.child.place() else {
            continue;
        };
        is_kept[index] |= f64::from(tree.nodes[index].gain) >= params.min_gain_to_split;
        is_kept[index] &= params.max_depth <= 0 || visit.depth < params.max_depth as usize;
        if let Some(parent) = visit.parent {
            is_kept[parent] |= is_kept[index];
        }
    }

    let (mut nodes, mut leaves) = (Vec::new(), Vec::new());
    let mut new_index = vec![0; tree.nodes.len()];
    for (index, node) in tree.nodes.iter().enumerate().filter(|&(i, _)| is_kept[i]) {
        new_index[index] = nodes.len();
        nodes.push(node.clone());
    }
    let mut renumbered = |child: Child| {
        leaves.push(match child.place() {
            Place::Node(index) if is_kept[index] => return Child::node(new_index[index]),
            Place::Node(index) => Leaf {
                value: tree.nodes[index].value / tree.shrinkage * rate,
                ..tree.statistics(child)
            },
            Place::Leaf(leaf) => tree.leaves[leaf],
        });
        Child::leaf(leaves.len() - 1)
    };
    renumbered(tree.root());
    for node in &mut nodes {
        (node.left, node.right) = (renumbered(node.left), renumbered(node.right));
    }
    Tree {
        nodes,
        leaves,
        shrinkage: tree.shrinkage,
        linear: None,
    }
}
