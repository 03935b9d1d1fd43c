//! A tree's [`Paths`] node by node, for explaining one row without a branch on the tree's shape.

use super::paths::{Edge, Paths};
use crate::predict::encode::ByteRule;

/// The most pairs that are listed for each edge, on average. It keeps memory linear in the model.
const PAIRS_PER_EDGE: usize = 16;

/// Node `i` has edges `2 i` and `2 i + 1`, left and right. The number after the last edge stands
/// for the way into the root.
#[derive(Clone, Default)]
pub struct PathNode {
    pub rule: ByteRule,
    pub feature: u32,
    /// The edge that leads here.
    pub parent: u32,
    /// The nearest edge above with the same feature, or else the way into the root.
    pub previous: u32,
    // These are the fields of the two edges.
    pub share_above: f64,
    pub shares: [f64; 2],
    pub values: [f64; 2],
}

/// No edge that it names is past the way into the root.
pub struct PathNodes {
    /// By depth, so that neighbours seldom wait for each other.
    nodes: Vec<PathNode>,
    /// Each edge, after all the edges below it.
    postorder: Vec<u32>,
    /// In that order, each edge with the last edge above it of each other feature.
    pairs: Vec<[u16; 2]>,
}

impl PathNodes {
    pub fn can_list_pairs(paths: &Paths) -> bool {
        let edges = paths.edges.len();
        edges <= usize::from(u16::MAX) && paths.num_pairs <= PAIRS_PER_EDGE * edges
    }

    pub fn new(paths: &Paths, has_pairs: bool) -> Self {
        let has_pairs = has_pairs && Self::can_list_pairs(paths);
        // For each depth, the next edge that has it.
        let mut next = vec![0; paths.depth + 2];
        (paths.edges.iter()).for_each(|edge| next[edge.depth as usize + 1] += 1);
        (1..next.len()).for_each(|depth| next[depth] += next[depth - 1]);

        let mut nodes = vec![PathNode::default(); paths.edges.len() / 2];
        let mut postorder = Vec::with_capacity(paths.edges.len());
        let mut pairs = Vec::with_capacity(if has_pairs { paths.num_pairs } else { 0 });
        // The edges from the root down, their numbers by depth, and the last of each feature.
        let mut path: Vec<&Edge> = Vec::new();
        let mut numbers = vec![paths.edges.len() as u32; paths.depth + 1];
        let mut latest = vec![0; paths.depth];
        for (index, edge) in paths.edges.iter().enumerate() {
            let (depth, side) = (edge.depth as usize, usize::from(edge.is_right));
            let node = &mut nodes[next[depth] as usize / 2];
            (node.parent, node.previous) = (numbers[depth - 1], numbers[edge.previous as usize]);
            (node.rule, node.feature) = (edge.rule, edge.feature);
            (node.shares[side], node.values[side]) = (edge.share, edge.value);
            node.share_above = edge.share_above;
            (numbers[depth], latest[edge.position as usize]) = (next[depth], next[depth]);
            next[depth] += 1;
            path.push(edge);

            let next_depth = paths.edges.get(index + 1).map_or(1, |next| next.depth);
            for left in path.drain(next_depth as usize - 1..).rev() {
                let number = numbers[left.depth as usize];
                postorder.push(number);
                if has_pairs {
                    let others = latest[..left.distinct as usize].iter();
                    let others = others.filter(|&&other| other != number);
                    pairs.extend(others.map(|&other| [number as u16, other as u16]));
                }
                latest[left.position as usize] = numbers[left.previous as usize];
            }
        }
        Self {
            nodes,
            postorder,
            pairs,
        }
    }

    pub fn nodes(&self) -> &[PathNode] {
        &self.nodes
    }

    pub fn postorder(&self) -> &[u32] {
        &self.postorder
    }

    pub fn pairs(&self) -> &[[u16; 2]] {
        &self.pairs
    }
}
