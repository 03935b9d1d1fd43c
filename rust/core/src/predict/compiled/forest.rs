//! Trees as splits on encoded rows.

use std::hint::select_unpredictable;
use std::ops::Range;

use crate::model::{Child, Model, Node};
use crate::predict::encode::{ByteRule, Encoder};
use crate::router::descend;

/// Children are numbered across the whole forest.
struct Split {
    rule: ByteRule,
    left: i32,
    right: i32,
}

/// A group's trees as splits on bytes, packed together. Trees keep their indices in the model.
pub struct ByteForest {
    pub encoder: Encoder,
    first_tree: usize,
    splits: Vec<Split>,
    roots: Vec<i32>,
    /// The leaves of the trees before each tree, and then of all.
    first_leaves: Vec<u32>,
    /// The value of every leaf.
    pub values: Vec<f64>,
}

impl ByteForest {
    pub fn new(model: &Model, trees: Range<usize>) -> Self {
        let (first_tree, trees) = (trees.start, &model.trees[trees]);
        let nodes: Vec<&Node> = trees.iter().flat_map(|tree| &tree.nodes).collect();
        let (encoder, rules) = Encoder::new(&nodes);
        let mut splits = Vec::with_capacity(nodes.len());
        let (mut roots, mut first_leaves, mut values) = (Vec::new(), vec![0], Vec::new());
        for tree in trees {
            let (first_node, first_leaf) = (splits.len(), values.len());
            let renumber = |child: Child| match child.is_leaf() {
                true => child.0 - first_leaf as i32,
                false => child.0 + first_node as i32,
            };
            for (node, &rule) in tree.nodes.iter().zip(&rules[first_node..]) {
                let [left, right] = [node.left, node.right].map(renumber);
                splits.push(Split { rule, left, right });
            }
            roots.push(renumber(tree.root()));
            values.extend(tree.leaves.iter().map(|leaf| leaf.value));
            first_leaves.push(values.len() as u32);
        }
        Self {
            encoder,
            first_tree,
            splits,
            roots,
            first_leaves,
            values,
        }
    }

    /// A tree's indices in [`ByteForest::values`].
    #[inline]
    pub fn leaves_of(&self, tree: usize) -> Range<usize> {
        let tree = tree - self.first_tree;
        self.first_leaves[tree] as usize..self.first_leaves[tree + 1] as usize
    }

    pub fn rules(&self, tree: usize) -> impl Iterator<Item = ByteRule> {
        // Each tree has one node fewer than leaves.
        let (leaves, before) = (self.leaves_of(tree), tree - self.first_tree);
        self.splits[leaves.start - before..leaves.end - before - 1]
            .iter()
            .map(|split| split.rule)
    }

    /// Writes the leaf that one row reaches in each tree from `first` on, as the complement of its
    /// index in [`ByteForest::values`].
    pub fn walk(&self, first: usize, bytes: &[u8], out: &mut [i32]) {
        out.copy_from_slice(&self.roots[first - self.first_tree..][..out.len()]);
        let bytes = &bytes[..self.encoder.num_columns()];
        descend(out, |_, index| {
            let split = &self.splits[index];
            // SAFETY: the encoder counts every column that its rules name.
            let byte = unsafe { *bytes.get_unchecked(split.rule.column as usize) };
            select_unpredictable(split.rule.goes_right(byte), split.right, split.left)
        });
    }
}
