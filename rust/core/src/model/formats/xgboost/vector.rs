//! XGBoost's trees with vector leaves, which a model holds as a tree for each output.
//!
//! A file has one gain and one cover for each node. They are the sums over the outputs, and reading
//! shares them out evenly.

use super::flat::{self, FlatNode};
use crate::Result;
use crate::model::Tree;

/// The nodes of one tree, or of several outputs' trees that have the same splits.
pub fn flatten(trees: &[Tree], scale: f64) -> Result<Vec<FlatNode>> {
    let mut nodes = flat::flatten(&trees[0], scale)?;
    if trees.len() == 1 {
        return Ok(nodes);
    }
    let mut totals = vec![[0.0; 2]; nodes.len()];
    for tree in trees {
        let own = flat::flatten(tree, scale)?
            .into_iter()
            .zip(flat::by_id(tree));
        for ((node, [gain, cover]), (own, child)) in nodes.iter_mut().zip(&mut totals).zip(own) {
            node.vector.push(own.base_weight);
            *gain += f64::from(own.gain);
            *cover += tree.statistics(child).weight;
        }
    }
    for (node, totals) in nodes.iter_mut().zip(totals) {
        [node.gain, node.cover] = totals.map(flat::single);
    }
    Ok(nodes)
}

/// One tree, or one for each output if the nodes have vectors. They are not yet validated.
pub fn unflatten(mut nodes: Vec<FlatNode>, scale: f64) -> Result<Vec<Tree>> {
    let outputs = nodes.first().map_or(0, |root| root.vector.len());
    if outputs == 0 {
        return Ok(vec![flat::unflatten(nodes, scale)?]);
    }
    let vectors = Vec::from_iter(
        nodes
            .iter_mut()
            .map(|node| std::mem::take(&mut node.vector)),
    );
    let tree_of = |output: usize| {
        for (node, vector) in nodes.iter_mut().zip(&vectors) {
            node.base_weight = vector[output];
            if node.children.is_none() {
                node.condition = vector[output];
            }
        }
        let mut tree = flat::unflatten(nodes.clone(), scale)?;
        for node in &mut tree.nodes {
            node.gain /= outputs as f32;
            node.weight /= outputs as f64;
        }
        (tree.leaves.iter_mut()).for_each(|leaf| leaf.weight /= outputs as f64);
        Ok(tree)
    };
    (0..outputs).map(tree_of).collect()
}
