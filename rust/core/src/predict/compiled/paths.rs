//! A tree as its edges in depth-first order, with what SHAP needs to know of each.

use rustc_hash::FxHashMap;

use super::quadrature::{self, Point};
use crate::model::{Node, Place, Tree};
use crate::predict::encode::ByteRule;

/// The step from a node to one of its children.
pub struct Edge {
    pub rule: ByteRule,
    pub feature: u32,
    pub is_right: bool,
    pub is_leaf: bool,
    /// 1 for an edge from the root.
    pub depth: u32,
    /// The depth of the nearest edge above with the same feature, or 0.
    pub previous: u32,
    /// The path's distinct features down to here, and this one's position among them.
    pub distinct: u32,
    pub position: u32,
    /// The share of the node's training data that took this edge.
    pub share: f64,
    /// The product of the shares of the edges above with the same feature.
    pub share_above: f64,
    /// The leaf's value, or 1 for an edge to a node.
    pub value: f64,
}

pub struct Paths {
    pub edges: Vec<Edge>,
    pub depth: usize,
    /// Over all edges, the other features on the path.
    pub num_pairs: usize,
    pub points: Vec<Point>,
    /// The tree's mean output over its training data.
    pub expected: f64,
}

/// The shares of a node's training data that went left and right.
pub fn shares(tree: &Tree, node: &Node) -> [f64; 2] {
    let covers = [node.left, node.right].map(|child| tree.cover(child).max(0.0));
    match covers[0] + covers[1] {
        total if total > 0.0 && total.is_finite() => covers.map(|cover| cover / total),
        _ => [0.5; 2],
    }
}

/// The mean output below each node, and then of the whole tree.
pub fn node_means(tree: &Tree) -> (Vec<f64>, f64) {
    let mut means = vec![0.0; tree.nodes.len()];
    for (index, node) in tree.nodes.iter().enumerate().rev() {
        let [left, right] = [node.left, node.right].map(|child| match child.place() {
            Place::Leaf(leaf) => tree.leaves[leaf].value,
            Place::Node(below) => means[below],
        });
        let [to_left, to_right] = shares(tree, node);
        means[index] = left * to_left + right * to_right;
    }
    let expected = means.first().copied().unwrap_or(tree.leaves[0].value);
    (means, expected)
}

impl Paths {
    /// `rules` has one for each node. `credited` gives the feature that a split counts for.
    pub fn new(tree: &Tree, rules: Vec<ByteRule>, credited: impl Fn(u32) -> u32) -> Self {
        let mut edges: Vec<Edge> = Vec::with_capacity(2 * tree.nodes.len());
        // The edges from the root down, and for each feature the depth of the last that has it.
        let mut path: Vec<usize> = Vec::new();
        let mut latest = FxHashMap::<u32, u32>::default();
        for visit in tree.preorder() {
            let Some(parent) = visit.parent else { continue };
            for left_behind in path.drain(visit.depth - 1..).rev() {
                latest.insert(edges[left_behind].feature, edges[left_behind].previous);
            }
            let node = &tree.nodes[parent];
            let feature = credited(node.feature);
            let previous = latest.insert(feature, visit.depth as u32).unwrap_or(0);
            let above = (previous > 0).then(|| &edges[path[previous as usize - 1]]);
            let distinct_above = path.last().map_or(0, |&edge| edges[edge].distinct);
            let is_right = visit.child == node.right;
            let edge = Edge {
                rule: rules[parent],
                feature,
                is_right,
                is_leaf: visit.child.is_leaf(),
                depth: visit.depth as u32,
                previous,
                distinct: distinct_above + u32::from(above.is_none()),
                position: above.map_or(distinct_above, |above| above.position),
                share: shares(tree, node)[usize::from(is_right)],
                share_above: above.map_or(1.0, |above| above.share_above * above.share),
                value: match visit.child.place() {
                    Place::Leaf(leaf) => tree.leaves[leaf].value,
                    Place::Node(_) => 1.0,
                },
            };
            path.push(edges.len());
            edges.push(edge);
        }
        let most = |of: fn(&Edge) -> u32| edges.iter().map(of).max().unwrap_or(0) as usize;
        Self {
            depth: most(|edge| edge.depth),
            num_pairs: edges.iter().map(|edge| edge.distinct as usize - 1).sum(),
            points: quadrature::rule(most(|edge| edge.distinct)),
            expected: node_means(tree).1,
            edges,
        }
    }

    /// The points that one pass over the tree takes, which decides the order of the sums.
    pub fn points_per_pass(&self) -> usize {
        self.points.len() / quadrature::passes(self.points.len())
    }
}
