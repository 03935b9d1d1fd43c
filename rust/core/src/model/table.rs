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
    pub(super) fn of(node: &Node) -> Self {
        let (threshold, categories) = match &node.rule {
            Rule::Numerical { threshold, .. } => (Some(finite(*threshold)), None),
            Rule::Categorical { categories, .. } => {
                let codes = Vec::from_iter(categories.iter().map(u32::to_string));
                (None, Some(codes.join("||")))
            }
        };
        Self {
            feature: node.feature as usize,
            children: [node.left.place(), node.right.place()],
            gain: node.gain,
            threshold,
            categories,
            // With no missing type, NaN is compared as zero, whatever direction the split stores.
            missing_goes_left: node.rule.goes_left(f64::NAN),
            missing_type: match node.rule.missing() {
                MissingType::None => "None",
                MissingType::Zero => "Zero",
                MissingType::NaN => "NaN",
            },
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

impl Model {
    /// Whether any feature has values that [`Model::threshold_label`] spells.
    pub fn has_threshold_labels(&self) -> bool {
        let schema = &self.schema;
        !schema.labelled_features().is_empty()
            || !schema.unplaced_labels().is_empty()
            || schema.special_kinds().iter().any(|entry| entry.1.is_time())
    }

    /// A split's threshold as the user knows it: the labels that go left, as in `Lima||Oslo`, or the
    /// latest time that does. `None` for a split on plain numbers.
    pub fn threshold_label(&self, split: &TreeSplit) -> Option<String> {
        let feature = Some(split.feature).filter(|&feature| feature < self.num_features())?;
        let Some(labels) = self.labels(feature) else {
            self.time_kind(feature)?;
            return Some(self.value_text(feature, split.threshold?));
        };
        let codes = match (&split.categories, split.threshold) {
            (Some(codes), _) => Vec::from_iter(codes.split("||").flat_map(str::parse::<f64>)),
            (None, last) => {
                let codes = (0..labels.len()).map(|code| code as f64);
                codes.take_while(|&code| Some(code) <= last).collect()
            }
        };
        let texts = codes.into_iter().map(|code| self.value_text(feature, code));
        Some(Vec::from_iter(texts).join("||"))
    }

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
