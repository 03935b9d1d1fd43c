//! `multi_strategy=multi_output_tree`: one tree for all outputs, with a vector in each leaf.
//!
//! Its splits are searched once, on the outputs' gradients or on a sketch of them. Each output then
//! gets a copy of the tree with values of its own, and goes on as an ordinary tree does.

use super::draws::Draws;
use super::gradients::Gradients;
use super::round::GROWN_LEAF_BYTES;
use super::row_leaves::RowLeaves;
use super::{TreeBooster, sketch};
use crate::learner::GrownTree;
use crate::model::{Child, Node, Place, Tree};
use crate::params::{Device, MultiStrategy, ProcessType, TreeMethod};
use crate::tree::{GradientPair, LeafStats, Settings, Side, Sums};
use crate::{Result, ensure, memory};

/// The last tree with vector leaves. Its buffers last for the whole fit.
#[derive(Default)]
pub struct VectorTree {
    sketch: Option<Gradients>,
    /// Each training row's leaf, in the bag or not.
    pub row_leaves: RowLeaves,
}

impl TreeBooster {
    pub(super) fn has_vector_leaves(&self) -> bool {
        self.params.multi_strategy == MultiStrategy::MultiOutputTree
            && self.model.trees_per_iteration > 1
    }

    /// Refuses what a tree with vector leaves cannot do.
    pub(super) fn check_vector_leaves(&self) -> Result<()> {
        let params = &self.params;
        let is_monotone = params.monotone_constraints.iter().any(|&sign| sign != 0);
        for (is_used, name) in [
            (is_monotone, "monotone_constraints"),
            (params.extra_trees, "extra_trees; use random_thresholds"),
            (params.random_strength > 0.0, "random_strength"),
            (
                params.tree_method != TreeMethod::Hist,
                "a tree_method other than hist",
            ),
            (
                !params.forcedsplits_filename.is_empty(),
                "forcedsplits_filename",
            ),
            (self.learner.has_costs(), "the cegb_penalty parameters"),
            (
                params.process_type == ProcessType::Update,
                "process_type=update",
            ),
            (params.device_type != Device::Cpu, "a device other than cpu"),
            (self.is_worker, "several workers"),
        ] {
            ensure!(
                !(is_used && self.has_vector_leaves()),
                Parameter,
                "multi_strategy=multi_output_tree cannot be used with {name}"
            );
        }
        Ok(())
    }

    /// The splits of the tree that starts at the round's tree number `number`.
    fn find_splits(&mut self, number: usize) -> Result<GrownTree> {
        let (rows, outputs) = (self.gradients.num_rows(), self.gradients.num_outputs());
        let (size, bag) = (self.params.sketch_size, self.sampler.bag());
        if (1..outputs).contains(&size) {
            let fits = |old: &Gradients| (old.num_rows(), old.num_outputs()) == (rows, size);
            let reused = self.vector_tree.sketch.take().filter(fits);
            let sketch = reused.map_or_else(|| Gradients::new(rows, size), Ok)?;
            let sketch = self.vector_tree.sketch.insert(sketch);
            let index = self.model.num_iterations() * self.model.trees_per_round() + number;
            let draws = Draws::new(self.params.extra_seed, index as u64);
            sketch::project(&self.gradients, draws, sketch, &self.pool)?;
            let grown = self.learner.grow(sketch.all_columns(bag))?;
            // A tree with no split ends the fit, which an unlucky projection must not do.
            if !grown.tree.nodes.is_empty() {
                return Ok(grown);
            }
        }
        self.learner.grow(self.gradients.all_columns(bag))
    }

    /// Grows that tree, and returns each output's copy of it.
    pub(super) fn grow_vector_tree(&mut self, number: usize) -> Result<Vec<GrownTree>> {
        let grown = self.find_splits(number)?.without_splits();
        let (outputs, bag, pool) = (
            self.gradients.num_outputs(),
            self.sampler.bag(),
            &*self.pool,
        );
        let row_leaves = &mut self.vector_tree.row_leaves;
        let data = self.train_scores.data();
        row_leaves.find(&grown.bin_tree, data, pool)?;
        let leaves = grown.tree.num_leaves();
        memory::expect(outputs.saturating_mul(leaves), GROWN_LEAF_BYTES)?;
        let sums = row_leaves.sum(&self.gradients, bag, pool)?;
        let settings = Settings::new(&self.params);
        // `cat_l2` applies below a split on a set of categories.
        let mut for_sets = settings.clone();
        for_sets.regulariser.l2 += settings.categorical.l2;
        let by_node = Vec::from_iter(grown.bin_tree.nodes.iter().map(|node| {
            let bins = &data.features()[node.feature as usize].bins;
            match bins.is_categorical() && bins.num_bins() > settings.categorical.max_one_hot_bins {
                true => &for_sets,
                false => &settings,
            }
        }));
        Ok(pool.map(outputs, |output| {
            let mut copy = grown.clone();
            set_values(&mut copy.tree, &sums[output], &settings, &by_node);
            copy
        }))
    }
}

/// Gives a tree one output's values, weights and gains, from that output's sums over its leaves.
/// `by_node` has the settings for each node's children.
fn set_values(
    tree: &mut Tree,
    leaf_sums: &[GradientPair],
    settings: &Settings,
    by_node: &[&Settings],
) {
    let sums_of = |child: Child, node_sums: &[GradientPair]| match child.place() {
        Place::Leaf(leaf) => leaf_sums[leaf],
        Place::Node(node) => node_sums[node],
    };
    let mut node_sums = vec![GradientPair::ZERO; tree.nodes.len()];
    for (index, node) in tree.nodes.iter().enumerate().rev() {
        node_sums[index] = sums_of(node.left, &node_sums) + sums_of(node.right, &node_sums);
    }
    // Sets a value and a weight, and returns the gain.
    let set = |tree: &mut Tree, child: Child, settings: &Settings, parent: Option<f64>| {
        let (pair, zero) = (sums_of(child, &node_sums), GradientPair::ZERO);
        let rows = tree.statistics(child).count as usize;
        let stats = LeafStats::new(Sums([pair, zero, zero]), rows);
        let value = settings.vector_output(stats, parent);
        match child.place() {
            Place::Leaf(i) => (tree.leaves[i].value, tree.leaves[i].weight) = (value, pair.hessian),
            Place::Node(i) => (tree.nodes[i].value, tree.nodes[i].weight) = (value, pair.hessian),
        }
        let side = Side::padded(stats, 0.0);
        settings.vector_gain(&settings.regulariser, side, parent.unwrap_or(value))
    };
    set(tree, tree.root(), settings, None);
    for (index, own_settings) in by_node.iter().enumerate() {
        let &Node {
            left,
            right,
            value,
            count,
            ..
        } = &tree.nodes[index];
        let whole = Side::new(node_sums[index], count.into());
        let [left, right] = [left, right].map(|child| set(tree, child, own_settings, Some(value)));
        let gain = left + right - settings.vector_gain(&settings.regulariser, whole, value);
        tree.nodes[index].gain = (gain as f32).clamp(f32::MIN, f32::MAX);
    }
}
