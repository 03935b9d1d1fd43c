//! One decision tree, in terms of raw feature values.

use crate::data::{MissingType, ZERO_THRESHOLD};

/// A node or a leaf. The value is LightGBM's: a leaf is the complement of its index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Child(pub i32);

/// A split or a leaf of a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// An index among the tree's splits.
    Node(usize),
    /// An index among the tree's leaves.
    Leaf(usize),
}

impl Child {
    #[inline]
    pub const fn node(index: usize) -> Self {
        Self(index as i32)
    }

    #[inline]
    pub const fn leaf(index: usize) -> Self {
        Self(!(index as i32))
    }

    #[inline]
    pub const fn is_leaf(self) -> bool {
        self.0 < 0
    }

    #[inline]
    pub const fn place(self) -> Place {
        if self.is_leaf() {
            Place::Leaf(!self.0 as usize)
        } else {
            Place::Node(self.0 as usize)
        }
    }
}

/// The test that sends a row left.
#[derive(Clone, Debug, PartialEq)]
pub enum Rule {
    /// Values at or below `threshold` go left. Missing values follow `default_left`, except under
    /// [`MissingType::None`], where NaN is compared as zero.
    Numerical {
        threshold: f64,
        default_left: bool,
        missing: MissingType,
    },
    /// Values whose integer part is in `categories` (ascending, distinct) go left, and all others
    /// right. `missing` is only recorded: it changes no route.
    Categorical {
        categories: Vec<u32>,
        missing: MissingType,
        /// Whether NaN goes left. Only XGBoost's models set it.
        default_left: bool,
    },
}

impl Rule {
    #[inline]
    pub fn goes_left(&self, value: f64) -> bool {
        match *self {
            Rule::Numerical {
                threshold,
                default_left,
                missing,
            } => {
                // LightGBM drops tiny magnitudes as it reads a row, so they compare as zero.
                let is_zero = value.abs() <= ZERO_THRESHOLD;
                match missing {
                    MissingType::NaN if value.is_nan() => default_left,
                    MissingType::Zero if is_zero || value.is_nan() => default_left,
                    _ if is_zero || value.is_nan() => 0.0 <= threshold,
                    _ => value <= threshold,
                }
            }
            Rule::Categorical { default_left, .. } if value.is_nan() => default_left,
            Rule::Categorical { ref categories, .. } => {
                value > -1.0 && categories.binary_search(&(value as u32)).is_ok()
            }
        }
    }

    pub fn missing(&self) -> MissingType {
        match *self {
            Rule::Numerical { missing, .. } | Rule::Categorical { missing, .. } => missing,
        }
    }

    pub fn default_left(&self) -> bool {
        match *self {
            Rule::Numerical { default_left, .. } | Rule::Categorical { default_left, .. } => {
                default_left
            }
        }
    }

    pub fn is_categorical(&self) -> bool {
        matches!(self, Rule::Categorical { .. })
    }
}

/// A split, with the statistics of the training rows that reached it.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// The column of the original table.
    pub feature: u32,
    pub rule: Rule,
    pub left: Child,
    pub right: Child,
    pub gain: f32,
    /// What the node would predict as a leaf.
    pub value: f64,
    /// The sum of hessians.
    pub weight: f64,
    /// The number of rows. Zero throughout a model from XGBoost, which records only weights.
    pub count: u32,
}

impl Node {
    /// Where a row with this value of the node's feature goes.
    #[inline]
    pub(crate) fn child_for(&self, value: f64) -> Child {
        let goes_left = self.rule.goes_left(value);
        if goes_left { self.left } else { self.right }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Leaf {
    pub value: f64,
    /// The sum of hessians.
    pub weight: f64,
    pub count: u32,
}

/// A leaf's linear model. If one of its features is NaN, [`Leaf::value`] stands in for it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LinearLeaf {
    pub constant: f64,
    /// Columns of the original table.
    pub features: Vec<u32>,
    /// One for each of `features`.
    pub coefficients: Vec<f64>,
}

/// A binary tree with one more leaf than nodes.
///
/// The root is node 0, or leaf 0 if there is no node. A child node's index always exceeds its
/// parent's. Grown trees also keep a leaf's index for its left child and give the right child of
/// node `i` leaf `i + 1`, but a loaded tree may number its leaves in any order.
#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    pub nodes: Vec<Node>,
    pub leaves: Vec<Leaf>,
    /// The product of the rates already applied to the values.
    pub shrinkage: f64,
    /// One for each leaf, in a linear tree.
    pub linear: Option<Vec<LinearLeaf>>,
}

/// Rounds a negligible value to zero, as LightGBM does with leaf outputs.
fn flushed(value: f64) -> f64 {
    if value.abs() <= ZERO_THRESHOLD {
        0.0
    } else {
        value
    }
}

impl Tree {
    /// A tree of one leaf that `count` rows reached.
    pub fn constant(value: f64, count: u32) -> Self {
        Self {
            nodes: Vec::new(),
            leaves: vec![Leaf {
                value,
                weight: 0.0,
                count,
            }],
            shrinkage: 1.0,
            linear: None,
        }
    }

    pub fn num_leaves(&self) -> usize {
        self.leaves.len()
    }

    pub(crate) fn leaf_values(&self) -> Vec<f64> {
        self.leaves.iter().map(|leaf| leaf.value).collect()
    }

    pub(crate) fn set_leaf_values(&mut self, values: Vec<f64>) {
        for (leaf, value) in self.leaves.iter_mut().zip(values) {
            leaf.value = value;
        }
    }

    pub fn root(&self) -> Child {
        if self.nodes.is_empty() {
            Child::leaf(0)
        } else {
            Child::node(0)
        }
    }

    /// Multiplies every output by `rate`.
    pub fn shrink(&mut self, rate: f64) {
        self.map_values(|value| value * rate);
        for leaf in self.linear.iter_mut().flatten() {
            for coefficient in &mut leaf.coefficients {
                *coefficient = flushed(*coefficient * rate);
            }
        }
        self.shrinkage *= rate;
    }

    /// Adds `bias` to every output. The tree then records a shrinkage of 1.
    pub fn add_bias(&mut self, bias: f64) {
        self.map_values(|value| value + bias);
        self.shrinkage = 1.0;
    }

    fn map_values(&mut self, change: impl Fn(f64) -> f64) {
        let leaves = self.leaves.iter_mut().map(|leaf| &mut leaf.value);
        let nodes = self.nodes.iter_mut().map(|node| &mut node.value);
        let linear = self.linear.iter_mut().flatten();
        for value in leaves
            .chain(nodes)
            .chain(linear.map(|leaf| &mut leaf.constant))
        {
            *value = flushed(change(*value));
        }
    }

    /// The leaf that a row reaches. `value_of` gives the row's value in a column.
    #[inline]
    pub fn leaf_of(&self, value_of: impl Fn(usize) -> f64) -> usize {
        let mut child = self.root();
        loop {
            match child.place() {
                Place::Leaf(leaf) => return leaf,
                Place::Node(index) => {
                    let node = &self.nodes[index];
                    child = node.child_for(value_of(node.feature as usize));
                }
            }
        }
    }

    /// The output for a row that reached `leaf`.
    #[inline]
    pub fn leaf_output(&self, leaf: usize, value_of: impl Fn(usize) -> f64) -> f64 {
        let Some(linear) = &self.linear else {
            return self.leaves[leaf].value;
        };
        let model = &linear[leaf];
        let mut output = model.constant;
        for (&feature, coefficient) in model.features.iter().zip(&model.coefficients) {
            let value = value_of(feature as usize);
            if value.is_nan() {
                return self.leaves[leaf].value;
            }
            output += coefficient * value;
        }
        output
    }

    /// The plain traversal, which every faster engine must equal.
    #[cfg(test)]
    pub fn predict(&self, row: &[f64]) -> f64 {
        let value_of = |feature: usize| row[feature];
        self.leaf_output(self.leaf_of(value_of), value_of)
    }

    /// The value, weight and count of a node or leaf.
    pub fn statistics(&self, child: Child) -> Leaf {
        match child.place() {
            Place::Leaf(index) => self.leaves[index],
            Place::Node(index) => {
                let node = &self.nodes[index];
                Leaf {
                    value: node.value,
                    weight: node.weight,
                    count: node.count,
                }
            }
        }
    }

    /// The share of training data in a node or leaf, up to a factor: its count, or its weight in
    /// a tree that has no counts.
    pub fn cover(&self, child: Child) -> f64 {
        let statistics = self.statistics(child);
        if self.statistics(self.root()).count == 0 {
            statistics.weight
        } else {
            f64::from(statistics.count)
        }
    }

    /// Every node and leaf: a parent, then all that is left of it, then all that is right.
    pub fn preorder(&self) -> impl Iterator<Item = Visit> {
        let mut pending = vec![Visit {
            child: self.root(),
            parent: None,
            depth: 0,
        }];
        std::iter::from_fn(move || {
            let visit = pending.pop()?;
            if let Place::Node(index) = visit.child.place() {
                let node = &self.nodes[index];
                pending.extend([node.right, node.left].map(|child| Visit {
                    child,
                    parent: Some(index),
                    depth: visit.depth + 1,
                }));
            }
            Some(visit)
        })
    }
}

/// One stop of [`Tree::preorder`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Visit {
    pub child: Child,
    pub parent: Option<usize>,
    /// Zero at the root.
    pub depth: usize,
}
