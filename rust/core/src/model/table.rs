//! The trees as one flat table, a row for each node and leaf.

use super::{Child, Leaf, Model, Node, Place, Rounds, Rule};
use crate::data::MissingType;

/// One node or leaf of [`Model::tree_table`].
#[derive(Clone, Copy, Debug)]
pub struct TreeRow<'a> {
    /// The tree's index in the whole model.
    pub tree: usize,
    /// Zero at the root.
    pub depth: usize,
    pub child: Child,
    /// The index of the parent node.
    pub parent: Option<usize>,
    /// `None` for a leaf.
    pub split: Option<&'a Node>,
    /// The value, weight and count, of a node too.
    pub statistics: Leaf,
}

/// LightGBM reports an infinite number as ±1e300 and NaN as 0, which JSON can hold.
pub(super) fn finite(value: f64) -> f64 {
    if value.is_infinite() {
        1e300_f64.copysign(value)
    } else if value.is_nan() {
        0.0
    } else {
        value
    }
}

impl Rule {
    /// `<=` or `==`.
    pub fn decision_name(&self) -> &'static str {
        if self.is_categorical() { "==" } else { "<=" }
    }

    /// `None`, `Zero` or `NaN`.
    pub fn missing_name(&self) -> &'static str {
        match self.missing() {
            MissingType::None => "None",
            MissingType::Zero => "Zero",
            MissingType::NaN => "NaN",
        }
    }

    /// A numerical threshold as tables and dumps show it: infinity is 1e300.
    pub fn shown_threshold(&self) -> Option<f64> {
        match *self {
            Rule::Numerical { threshold, .. } => Some(finite(threshold)),
            Rule::Categorical { .. } => None,
        }
    }

    /// The codes that go left as tables and dumps show them: `1||4||7`.
    pub fn shown_categories(&self) -> Option<String> {
        let Rule::Categorical { categories, .. } = self else {
            return None;
        };
        let codes: Vec<_> = categories.iter().map(u32::to_string).collect();
        Some(codes.join("||"))
    }
}

impl Model {
    /// Every node and leaf, tree by tree, in the order of [`super::Tree::preorder`].
    pub fn tree_table(&self, rounds: Rounds) -> impl Iterator<Item = TreeRow<'_>> {
        self.tree_range(rounds).flat_map(|index| {
            let tree = &self.trees[index];
            tree.preorder().map(move |visit| TreeRow {
                tree: index,
                depth: visit.depth,
                child: visit.child,
                parent: visit.parent,
                split: match visit.child.place() {
                    Place::Node(node) => Some(&tree.nodes[node]),
                    Place::Leaf(_) => None,
                },
                statistics: tree.statistics(visit.child),
            })
        })
    }
}
