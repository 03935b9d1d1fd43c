//! The trees as one flat table, a row for each node and leaf.

use super::{Model, Node, Place, Rounds, Rule};
use crate::data::MissingType;

/// One node or leaf of [`Model::tree_table`].
#[derive(Clone, Debug)]
pub struct TreeRow {
    /// The tree's index in the whole model.
    pub tree: usize,
    /// Zero at the root.
    pub depth: usize,
    /// Which node or leaf it is.
    pub place: Place,
    /// The index of the parent node.
    pub parent: Option<usize>,
    /// `None` for a leaf.
    pub split: Option<TreeSplit>,
    /// A leaf's output, or what a node's would be if it were a leaf.
    pub value: f64,
    /// The sum of the hessians of its training rows.
    pub weight: f64,
    /// The number of its training rows.
    pub count: u64,
}

/// The split in a [`TreeRow`].
#[derive(Clone, Debug)]
pub struct TreeSplit {
    /// The feature's index.
    pub feature: usize,
    /// The left and the right child.
    pub children: [Place; 2],
    /// How much it lowered the training loss.
    pub gain: f32,
    /// For a numerical split, the largest value that goes left. Infinity is shown as 1e300.
    pub threshold: Option<f64>,
    /// For a categorical split, the codes that go left, as in `1||4||7`.
    pub categories: Option<String>,
    /// Whether NaN goes left.
    pub missing_goes_left: bool,
    /// Which values count as missing: `None`, `Zero` or `NaN`.
    pub missing_type: &'static str,
}

impl TreeSplit {
    fn of(node: &Node) -> Self {
        Self {
            feature: node.feature as usize,
            children: [node.left.place(), node.right.place()],
            gain: node.gain,
            threshold: node.rule.shown_threshold(),
            categories: node.rule.shown_categories(),
            missing_goes_left: node.rule.goes_left(f64::NAN),
            missing_type: node.rule.missing_name(),
        }
    }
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
    /// Every node and leaf, tree by tree, with each node before its left and then its right side.
    pub fn tree_table(&self, rounds: Rounds) -> impl Iterator<Item = TreeRow> {
        self.tree_range(rounds).flat_map(|index| {
            let tree = &self.trees[index];
            tree.preorder().map(move |visit| {
                let (place, statistics) = (visit.child.place(), tree.statistics(visit.child));
                TreeRow {
                    tree: index,
                    depth: visit.depth,
                    place,
                    parent: visit.parent,
                    split: match place {
                        Place::Node(node) => Some(TreeSplit::of(&tree.nodes[node])),
                        Place::Leaf(_) => None,
                    },
                    value: statistics.value,
                    weight: statistics.weight,
                    count: statistics.count.into(),
                }
            })
        })
    }
}
