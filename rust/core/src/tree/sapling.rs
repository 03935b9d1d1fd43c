//! The record of a tree while it grows.

use super::GrownTree;
use super::gain::Bounds;
use super::monotone::Monotone;
use super::rules::Rules;
use super::search::{Cost, LeafSearch, Totals};
use super::split::Split;
use crate::backend::{BinNode, BinTree, Fork, Gradients, Sums};
use crate::model::{Child, Leaf, Node, Place, Tree};

#[derive(Debug, Default)]
pub struct OpenLeaf {
    pub totals: Sums,
    pub rows: usize,
    pub output: f64,
    pub depth: usize,
    parent: Option<usize>,
    /// The distinct features that its ancestors split on, if interaction constraints need them.
    pub path: Vec<u32>,
    /// See [`super::search::Findings::deferred`].
    pub deferred: Vec<Split>,
}

/// The features open to a leaf, and what they cost there.
pub struct Choices {
    pub leaf: usize,
    pub allowed: Option<Vec<bool>>,
    pub costs: Option<Vec<Cost>>,
    /// Whether a thread searches several parts of its histogram.
    pub has_many_parts: bool,
}

pub struct Sapling {
    pub leaves: Vec<OpenLeaf>,
    pub monotone: Option<Monotone>,
    nodes: Vec<Node>,
    forks: Vec<(u32, Fork)>,
    /// Each node's split, and the leaf that it split.
    history: Vec<(usize, Split)>,
}

impl Sapling {
    pub fn new(totals: Sums, rows: usize, output: f64, monotone: Option<Monotone>) -> Self {
        let root = OpenLeaf {
            totals,
            rows,
            output,
            ..OpenLeaf::default()
        };
        Sapling {
            leaves: vec![root],
            monotone,
            nodes: Vec::new(),
            forks: Vec::new(),
            history: Vec::new(),
        }
    }

    /// Makes a leaf ready to be searched.
    pub fn search<'a>(
        &'a self,
        rules: &'a Rules,
        gradients: &Gradients<'_>,
        choices: Choices,
    ) -> LeafSearch<'a> {
        let (settings, leaf) = (&rules.settings, choices.leaf);
        let (state, monotone) = (&self.leaves[leaf], self.monotone.as_ref());
        LeafSearch {
            settings,
            features: &rules.features,
            layers: gradients.layers(),
            unit_hessians: gradients.has_unit_hessians(),
            totals: Totals::new(settings, state.totals, state.rows, state.output),
            output: state.output,
            monotone_discount: settings.monotone_discount(state.depth),
            bounds: monotone.map_or(Bounds::OPEN, |tree| tree.bounds(leaf)),
            surroundings: monotone.and_then(|tree| tree.surroundings(leaf)),
            allowed: choices.allowed,
            costs: choices.costs,
            best_gain: choices.has_many_parts.then(Default::default),
        }
    }

    /// The left child keeps the leaf's index, and the right one takes the next.
    pub fn split(
        &mut self,
        rules: &Rules,
        leaf: usize,
        split: Split,
        fork: Fork,
        left_rows: usize,
        tracks_paths: bool,
    ) {
        let (mut whole, index) = (std::mem::take(&mut self.leaves[leaf]), self.nodes.len());
        if let Some(parent) = whole.parent.map(|parent| &mut self.nodes[parent]) {
            let is_left = parent.left == Child::leaf(leaf);
            *(if is_left {
                &mut parent.left
            } else {
                &mut parent.right
            }) = Child::node(index);
        }
        let feature = &rules.data.features()[split.feature as usize];
        self.nodes.push(Node {
            feature: feature.index as u32,
            rule: split.cut.rule(&feature.bins),
            left: Child::leaf(leaf),
            right: Child::leaf(self.leaves.len()),
            gain: ((split.gain + rules.settings.min_gain) as f32).min(f32::MAX),
            value: whole.output,
            weight: whole.totals.hessian(),
            count: whole.rows as u32,
        });
        self.forks.push((split.feature, fork));
        if tracks_paths && !whole.path.contains(&split.feature) {
            whole.path.push(split.feature);
        }
        let child = |totals: Sums, rows: usize, output: f64| OpenLeaf {
            totals,
            rows,
            output,
            depth: whole.depth + 1,
            parent: Some(index),
            path: whole.path.clone(),
            deferred: Vec::new(),
        };
        self.leaves[leaf] = child(split.left, left_rows, split.outputs[0]);
        self.leaves.push(child(
            whole.totals - split.left,
            whole.rows - left_rows,
            split.outputs[1],
        ));
        self.history.push((leaf, split));
    }

    /// The splits that gain at least `min_gain` or lead to one that does, with the leaves that they
    /// split in a tree of them alone. `None` if that is all of them.
    pub fn worth_keeping(&self, min_gain: f64) -> Option<Vec<(usize, Split)>> {
        let mut kept: Vec<bool> = self
            .nodes
            .iter()
            .map(|n| f64::from(n.gain) >= min_gain)
            .collect();
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let is_kept = |child: Child| matches!(child.place(), Place::Node(child) if kept[child]);
            kept[index] |= is_kept(node.left) || is_kept(node.right);
        }
        let (mut renumbered, mut splits) = (vec![0], Vec::new());
        for ((leaf, split), &is_kept) in self.history.iter().zip(&kept) {
            if is_kept {
                splits.push((renumbered[*leaf], split.clone()));
            }
            renumbered.push(splits.len());
        }
        kept.contains(&false).then_some(splits)
    }

    pub fn finish(self) -> GrownTree {
        let leaf = |open: &OpenLeaf| Leaf {
            value: open.output,
            weight: open.totals.hessian(),
            count: open.rows as u32,
        };
        let bin_node = |((feature, fork), node): (_, &Node)| BinNode {
            feature,
            fork,
            left: node.left,
            right: node.right,
        };
        let nodes = self
            .forks
            .into_iter()
            .zip(&self.nodes)
            .map(bin_node)
            .collect();
        let leaves = self.leaves.iter().map(leaf).collect();
        GrownTree {
            tree: Tree {
                nodes: self.nodes,
                leaves,
                shrinkage: 1.0,
                linear: None,
            },
            routes: BinTree { nodes },
        }
    }
}
