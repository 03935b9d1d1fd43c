//! Trees as splits on encoded rows.

use std::cmp::Reverse;
use std::ops::Range;

use crate::model::{Child, Model, Node};
use crate::predict::encode::{ByteRule, EncodedRows, Encoder};
use crate::router::{Top, descend};
use crate::simd::{Cache, Level, prefetch_at};

struct Split {
    rule: ByteRule,
    /// Left and right. The compiler would make a choice between two fields a branch.
    children: [i32; 2],
}

/// A group's trees as splits on bytes, packed together. Trees keep their indices in the model.
/// Splits and leaves are numbered across the forest, and a child that is a leaf is the complement
/// of its number.
pub struct ByteForest {
    pub encoder: Encoder,
    pub trees: Range<usize>,
    splits: Vec<Split>,
    roots: Vec<i32>,
    /// The leaves of the trees before each tree, and then of all.
    first_leaves: Vec<u32>,
    /// The value of every leaf.
    pub values: Vec<f64>,
}

impl ByteForest {
    pub fn new(model: &Model, range: Range<usize>) -> Self {
        let trees = &model.trees[range.clone()];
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
                let children = [node.left, node.right].map(renumber);
                splits.push(Split { rule, children });
            }
            roots.push(renumber(tree.root()));
            values.extend(tree.leaves.iter().map(|leaf| leaf.value));
            first_leaves.push(values.len() as u32);
        }
        Self {
            encoder,
            trees: range,
            splits,
            roots,
            first_leaves,
            values,
        }
    }

    /// The roots of the trees from `first` on.
    #[inline]
    pub fn roots(&self, first: usize) -> &[i32] {
        &self.roots[first - self.trees.start..]
    }

    /// The numbers of a tree's leaves.
    #[inline]
    pub fn leaves_of(&self, tree: usize) -> Range<usize> {
        let tree = tree - self.trees.start;
        self.first_leaves[tree] as usize..self.first_leaves[tree + 1] as usize
    }

    /// The numbers of a tree's splits, of which it has one fewer than leaves.
    pub fn splits_of(&self, tree: usize) -> Range<usize> {
        let (leaves, before) = (self.leaves_of(tree), tree - self.trees.start);
        leaves.start - before..leaves.end - before - 1
    }

    pub fn rule(&self, split: usize) -> ByteRule {
        self.splits[split].rule
    }

    pub fn rules(&self, tree: usize) -> impl Iterator<Item = ByteRule> {
        self.splits_of(tree).map(|split| self.rule(split))
    }

    pub fn children(&self, split: usize) -> [i32; 2] {
        self.splits[split].children
    }

    /// Up to `most` splits of a tree: those that the most training data passed.
    pub fn top(&self, model: &Model, tree: usize, most: usize) -> Top {
        let (first, own) = (self.splits_of(tree).start, &model.trees[tree]);
        // The bits of doubles that are not negative are in the order of the numbers.
        let cover = |split: usize| own.cover(Child::node(split - first)).abs().to_bits();
        let priority = |split| (cover(split), Reverse(split));
        Top::new(self.roots(tree)[0], most, |at| self.children(at), priority)
    }

    /// Replaces each child by the leaf that one row reaches from it.
    pub fn finish_row(&self, row: EncodedRows, children: &mut [i32]) {
        let bytes = &row.bytes[..self.encoder.num_columns()];
        // SAFETY: the encoder counts every column that its rules name.
        self.finish(row.level, children, |_, column| unsafe {
            *bytes.get_unchecked(column)
        });
    }

    /// Replaces each row's child by the leaf that the row reaches from it.
    pub fn finish_rows(&self, rows: EncodedRows, children: &mut [i32]) {
        let height = rows.height;
        assert!(children.len() <= height);
        let bytes = &rows.bytes[..self.encoder.num_columns() * height];
        // SAFETY: as above, and a row is a position among the children.
        self.finish(rows.level, children, |row, column| unsafe {
            *bytes.get_unchecked(column * height + row)
        });
    }

    #[inline(always)]
    fn finish(&self, level: Level, children: &mut [i32], byte: impl Fn(usize, usize) -> u8) {
        let splits = &self.splits[..];
        descend(level, children, |position, split| {
            let Split { rule, children } = &splits[split];
            let child =
                children[usize::from(rule.goes_right(byte(position, rule.column as usize)))];
            prefetch_at(splits.as_ptr(), child.max(0) as usize, Cache::First);
            child
        });
    }
}
