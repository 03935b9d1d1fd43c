//! A tree's [`Paths`] node by node, for explaining one row without a branch on the tree's shape.

use super::paths::Paths;
use crate::predict::encode::ByteRule;

/// Node `i` has edges `2 i` and `2 i + 1`, left and right. The number after the last edge stands
/// for the way into the root.
#[derive(Clone, Default)]
pub struct PathNode {
    pub rule: ByteRule,
    /// The edge that leads here.
    pub parent: u32,
    /// The nearest edge above with the same feature, or else the way into the root.
    pub previous: u32,
    // These are the fields of the two edges.
    pub share_above: f64,
    pub shares: [f64; 2],
    pub values: [f64; 2],
}

pub struct PathNodes {
    /// By depth, so that neighbours seldom wait for each other.
    pub nodes: Vec<PathNode>,
    /// Each edge and its feature, after all the edges below it.
    pub postorder: Vec<(u32, u32)>,
}

impl PathNodes {
    pub fn new(paths: &Paths) -> Self {
        // For each depth, the next edge that has it.
        let mut next = vec![0; paths.depth + 2];
        (paths.edges.iter()).for_each(|edge| next[edge.depth as usize + 1] += 1);
        (1..next.len()).for_each(|depth| next[depth] += next[depth - 1]);

        let mut nodes = vec![PathNode::default(); paths.edges.len() / 2];
        let mut postorder = Vec::with_capacity(paths.edges.len());
        let mut path = vec![(paths.edges.len() as u32, 0)];
        for edge in &paths.edges {
            let (depth, side) = (edge.depth as usize, usize::from(edge.is_right));
            postorder.extend(path.drain(depth..).rev());
            let node = &mut nodes[next[depth] as usize / 2];
            (node.parent, node.previous) = (path[depth - 1].0, path[edge.previous as usize].0);
            (node.rule, node.share_above) = (edge.rule, edge.share_above);
            (node.shares[side], node.values[side]) = (edge.share, edge.value);
            path.push((next[depth], edge.feature));
            next[depth] += 1;
        }
        postorder.extend(path.drain(1..).rev());
        Self { nodes, postorder }
    }
}
