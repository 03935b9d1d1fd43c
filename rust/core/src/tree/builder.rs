//! A tree while it grows: its nodes so far, and what is known of each leaf.

use super::config::TreeConfig;
use super::finder::LeafSplit;
use super::gain::Bounds;
use super::monotone::Monotone;
use super::query::LeafQuery;
use super::sampling::FeatureSampler;
use super::split::Split;
use super::sums::LeafStats;
use crate::model::{Child, Leaf, Node, Place, Tree};

/// Growing the lists of a small tree step by step would take a noticeable share of its time.
pub const RESERVED_LEAVES: usize = 64;

#[derive(Debug, Default)]
pub struct OpenLeaf {
    stats: LeafStats,
    output: f64,
    pub depth: usize,
    parent: Option<usize>,
    /// The distinct features that its ancestors split on, if interaction constraints need them.
    path: Vec<u32>,
    /// The splits whose CEGB cost may yet fall.
    pub deferred: Vec<Split>,
}

pub struct TreeBuilder<'a> {
    config: &'a TreeConfig,
    root: LeafStats,
    pub(super) leaves: Vec<OpenLeaf>,
    nodes: Vec<Node>,
    /// For each node, the leaf that it split and the split.
    splits: Vec<(usize, Split)>,
    monotone: Option<Monotone>,
}

impl<'a> TreeBuilder<'a> {
    pub(super) fn new(config: &'a TreeConfig, root: LeafStats) -> Self {
        let mut leaf = OpenLeaf::default();
        (leaf.stats, leaf.output) = (root, config.settings.regulariser.root_output(root));
        let capacity = config.max_leaves.min(RESERVED_LEAVES);
        let mut leaves = Vec::with_capacity(capacity);
        leaves.push(leaf);
        TreeBuilder {
            config,
            root,
            leaves,
            nodes: Vec::new(),
            splits: Vec::with_capacity(capacity),
            monotone: config.monotone.map(Monotone::new),
        }
    }

    pub fn num_nodes(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn max_nodes(&self) -> usize {
        self.config.max_leaves - 1
    }

    pub(super) fn splits_left(&self) -> usize {
        self.max_nodes().saturating_sub(self.nodes.len())
    }

    pub(super) fn children(&self, node: usize) -> [Place; 2] {
        [self.nodes[node].left, self.nodes[node].right].map(Child::place)
    }

    pub(super) fn split_of(&self, node: usize) -> &Split {
        &self.splits[node].1
    }

    pub(super) fn rows(&self, leaf: usize) -> usize {
        self.leaves[leaf].stats.rows
    }

    /// A leaf as the search sees it, with all of the tree's features allowed.
    pub(super) fn describe(&self, leaf: usize) -> LeafQuery<'_> {
        let (state, monotone) = (&self.leaves[leaf], self.monotone.as_ref());
        LeafQuery {
            config: self.config,
            leaf,
            depth: state.depth,
            stats: state.stats,
            output: state.output,
            bounds: monotone.map_or(Bounds::OPEN, |tree| tree.bounds(leaf)),
            neighbourhood: monotone.and_then(|tree| tree.neighbourhood(leaf)),
            allowed: None,
            seed: None,
        }
    }

    /// The same with the features that are drawn for the leaf.
    pub(super) fn query(&self, leaf: usize, sampler: &mut FeatureSampler) -> LeafQuery<'_> {
        let mut query = self.describe(leaf);
        query.allowed = sampler.for_leaf(query.depth, &self.leaves[leaf].path);
        query.seed = sampler.seed_for_leaf(leaf, query.depth);
        query
    }

    /// What a back end needs in order to make a node's split. `is_last` says that `num_leaves`
    /// leaves no room to split its children.
    pub(super) fn leaf_split(
        &self,
        node: usize,
        is_last: bool,
        sampler: &mut FeatureSampler,
    ) -> LeafSplit<'_> {
        let has_children = !is_last && self.leaves[node + 1].depth < self.config.max_depth;
        let (leaf, ref split) = self.splits[node];
        let children = || [leaf, node + 1].map(|child| self.query(child, sampler));
        LeafSplit {
            leaf,
            split,
            children: has_children.then(children),
        }
    }

    /// The same in a symmetric tree, whose children are searched later, with their whole level.
    pub(super) fn level_split(&self, node: usize, has_children: bool) -> LeafSplit<'_> {
        let (leaf, ref split) = self.splits[node];
        let children = has_children.then(|| [leaf, node + 1].map(|child| self.describe(child)));
        LeafSplit {
            leaf,
            split,
            children,
        }
    }

    /// Adds a node, and returns the other leaves whose monotone bounds that changes. All rows count
    /// as the left child's until [`TreeBuilder::set_left_rows`].
    pub(super) fn split(&mut self, leaf: usize, split: Split) -> Vec<usize> {
        let (config, index) = (self.config, self.nodes.len());
        let mut whole = std::mem::take(&mut self.leaves[leaf]);
        match whole.parent.map(|parent| &mut self.nodes[parent]) {
            Some(parent) if parent.left == Child::leaf(leaf) => parent.left = Child::node(index),
            Some(parent) => parent.right = Child::node(index),
            None => {}
        }
        let feature = &config.data.features()[split.feature as usize];
        self.nodes.push(Node {
            feature: feature.index as u32,
            rule: split.condition.rule(&feature.bins),
            left: Child::leaf(leaf),
            right: Child::leaf(index + 1),
            gain: ((split.gain + config.settings.min_gain) as f32).min(f32::MAX),
            value: whole.output,
            weight: whole.stats.sums.hessian(),
            count: whole.stats.rows as u32,
        });
        let tracks_path = !config.params.interaction_constraints.is_empty();
        if tracks_path && !whole.path.contains(&split.feature) {
            whole.path.push(split.feature);
        }
        let child = |stats: LeafStats, output: f64| OpenLeaf {
            stats,
            output,
            depth: whole.depth + 1,
            parent: Some(index),
            path: whole.path.clone(),
            deferred: Vec::new(),
        };
        let left = LeafStats::new(split.left, whole.stats.rows);
        self.leaves[leaf] = child(left, split.outputs[0]);
        self.leaves
            .push(child(whole.stats - left, split.outputs[1]));
        let feature = &config.features[split.feature as usize];
        let moved = (self.monotone.as_mut()).map(|tree| tree.split(leaf, feature, &split));
        self.splits.push((leaf, split));
        moved.unwrap_or_default()
    }

    pub(super) fn set_left_rows(&mut self, node: usize, rows: usize) {
        let all = std::mem::replace(&mut self.leaves[self.splits[node].0].stats.rows, rows);
        self.leaves[node + 1].stats.rows = all - rows;
    }

    /// The tree without the splits that gain too little and lead to none that gains enough, as
    /// XGBoost's `exact` method prunes it. `None` if there are no such splits.
    pub fn pruned(&self) -> Option<Self> {
        let min_gain = self.config.settings.pruning_gain?;
        let mut kept = vec![false; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let is_kept = |child: Child| matches!(child.place(), Place::Node(child) if kept[child]);
            kept[index] =
                f64::from(node.gain) >= min_gain || is_kept(node.left) || is_kept(node.right);
        }
        let order = Vec::from_iter((0..kept.len()).filter(|&node| kept[node]));
        (order.len() < kept.len()).then(|| self.with_only(&order).0)
    }

    /// The tree that these nodes' splits make in this order, parents first, and the leaf of it that
    /// each of this tree's leaves lies in.
    pub(super) fn with_only(&self, nodes: &[usize]) -> (Self, Vec<usize>) {
        let mut tree = Self::new(self.config, self.root);
        // The new number of each leaf whose node is kept. A left child keeps its parent's number.
        let mut numbers = vec![None; self.leaves.len()];
        numbers[0] = Some(0);
        for &node in nodes {
            let (leaf, ref split) = self.splits[node];
            let left_rows = match self.nodes[node].left.place() {
                Place::Node(node) => self.nodes[node].count as usize,
                Place::Leaf(leaf) => self.rows(leaf),
            };
            tree.split(numbers[leaf].unwrap_or_default(), split.clone());
            tree.set_left_rows(tree.num_nodes() - 1, left_rows);
            numbers[node + 1] = Some(tree.num_nodes());
        }
        let mut leaves = vec![0];
        for (number, &(leaf, _)) in numbers[1..].iter().zip(&self.splits) {
            leaves.push(number.unwrap_or(leaves[leaf]));
        }
        (tree, leaves)
    }

    /// The tree, and for each node the leaf that it split and the split.
    pub fn finish(self) -> (Tree, Vec<(usize, Split)>) {
        let leaf = |open: &OpenLeaf| Leaf {
            value: open.output,
            weight: open.stats.sums.hessian(),
            count: open.stats.rows as u32,
        };
        let tree = Tree {
            nodes: self.nodes,
            leaves: self.leaves.iter().map(leaf).collect(),
            shrinkage: 1.0,
            linear: None,
        };
        (tree, self.splits)
    }
}
