//! The record of a tree while it grows.

use super::GrownTree;
use super::rules::Rules;
use super::split::Split;
use crate::backend::{BinNode, BinTree, Route, Sums};
use crate::model::{Child, Leaf, Node, Tree};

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

pub struct Sapling {
    pub leaves: Vec<OpenLeaf>,
    nodes: Vec<Node>,
    routes: Vec<(u32, Route)>,
}

impl Sapling {
    pub fn new(totals: Sums, rows: usize, output: f64) -> Self {
        let root = OpenLeaf {
            totals,
            rows,
            output,
            ..OpenLeaf::default()
        };
        Sapling {
            leaves: vec![root],
            nodes: Vec::new(),
            routes: Vec::new(),
        }
    }

    /// The left child keeps the leaf's index, and the right one takes the next.
    pub fn split(
        &mut self,
        rules: &Rules,
        leaf: usize,
        split: Split,
        route: Route,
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
        self.routes.push((split.feature, route));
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
    }

    pub fn finish(self) -> GrownTree {
        let leaf = |open: &OpenLeaf| Leaf {
            value: open.output,
            weight: open.totals.hessian(),
            count: open.rows as u32,
        };
        let bin_node = |((feature, route), node): (_, &Node)| BinNode {
            feature,
            route,
            left: node.left,
            right: node.right,
        };
        let nodes = self
            .routes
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
