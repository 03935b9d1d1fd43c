//! The memory that work on a model takes, where its allocations are too many to check one by one.
//!
//! Each figure leaves a margin over the peak that a counting allocator saw, which its comment
//! gives. The models had trees of 31 and 2,000 leaves, splits on 40 categories, or 50,000 features.
//! `tests/test_memory_limits.py` runs such work under a limit on memory.

use super::{Model, Rule, Tree};
use crate::data::Labels;
use crate::{Result, memory};

/// For each byte of a file that is read: under 5, or 7.9 for XGBoost's JSON of many features.
pub(super) const READING_BYTES_PER_BYTE: usize = 8;

/// A tree's own fields count as this many leaves. They take most in XGBoost's format: 3,000 bytes.
const LEAVES_PER_HEADER: usize = 4;
/// This many of a split's categories, or of a linear leaf's terms, count as another leaf.
const CATEGORIES_PER_LEAF: usize = 8;
const TERMS_PER_LEAF: usize = 4;
/// A number in a table of target statistics is up to 21 bytes of text, which is copied four times.
const BYTES_PER_TABLE_NUMBER: usize = 96;
/// Counts and category codes are shorter.
const BYTES_PER_COUNT: usize = 48;

/// The bytes that some work takes for each leaf with its node, and for each feature.
#[derive(Clone, Copy)]
pub(crate) struct Footprint {
    pub(super) per_leaf: usize,
    per_feature: usize,
    /// For each byte that category labels take, if the work writes them.
    per_label_byte: usize,
}

impl Footprint {
    /// A `Node` and a `Leaf` are 96 bytes, and 164 with a list of categories. A `FeatureInfo` is
    /// 24, and may have such a list too.
    pub(crate) const COPY: Self = Self::new(192, 96, 0);
    /// A copy, beside the flat form of the trees being converted: at worst, all of them.
    pub(super) const ROUNDED_COPY: Self = Self::new(256, 96, 0);
    /// Each tree's text and then all of it joined: 241 a leaf. Names and ranges: 156 a feature.
    pub(super) const TEXT: Self = Self::new(384, 192, 4);
    /// One growing text, with a key for every number: 812 a leaf and 252 a feature.
    pub(super) const JSON_DUMP: Self = Self::new(1024, 256, 4);
    /// The document and its encoding: 398 a leaf, or 704 with categories. A feature may have a
    /// name and a type.
    pub(super) const XGBOOST_FILE: Self = Self::new(768, 96, 24);
    /// JSON with statistics: 394 a leaf. The caller already holds the features' names.
    pub(super) const XGBOOST_DUMP: Self = Self::new(512, 0, 0);
    /// The steps, their text in parts, and the whole file. A label may be listed under several
    /// spellings, and in ONNX's patterns with each letter in both cases.
    pub(crate) const EXPORT: Self = Self::new(1024, 768, 64);
    /// The splits on bytes, their encoder and one engine's form of them. By their sizes, that is
    /// about 105 a leaf, or 195 for trees of very mixed sizes. Little grows with features.
    pub(crate) const SCORING: Self = Self::new(256, 32, 0);
    /// The splits on bytes and two edges a node: 159 a leaf and 12 a feature, for one row. The
    /// form for single rows adds 72 a leaf, and up to 128 for pairs.
    pub(crate) const EXPLAINING: Self = Self::new(512, 32, 0);

    /// As many leaves as weigh the same as a tree with these leaves and categories.
    pub(super) fn in_leaves(leaves: usize, categories: usize) -> usize {
        LEAVES_PER_HEADER + leaves + categories / CATEGORIES_PER_LEAF
    }

    const fn new(per_leaf: usize, per_feature: usize, per_label_byte: usize) -> Self {
        Self {
            per_leaf,
            per_feature,
            per_label_byte,
        }
    }
}

/// A tree's leaves, and as many more as its other parts weigh.
fn size_in_leaves(tree: &Tree) -> usize {
    let categories = tree.nodes.iter().map(|node| match &node.rule {
        Rule::Categorical { categories, .. } => categories.len(),
        Rule::Numerical { .. } => 0,
    });
    let models = tree.linear.iter().flatten();
    let terms = models.map(|model| 1 + model.features.len() / TERMS_PER_LEAF);
    Footprint::in_leaves(tree.num_leaves(), categories.sum()) + terms.sum::<usize>()
}

impl Model {
    /// Adds a tree, unless memory is running short.
    pub(crate) fn push_tree(&mut self, tree: Tree) -> Result<()> {
        let bytes = size_in_leaves(&tree) * Footprint::COPY.per_leaf;
        memory::expect_growth(self.trees.len(), bytes)?;
        memory::push(&mut self.trees, tree)
    }

    /// Fails unless there is memory for some work on these of the model's trees.
    pub(crate) fn expect_memory<'t>(
        &self,
        trees: impl IntoIterator<Item = &'t Tree>,
        footprint: Footprint,
    ) -> Result<()> {
        let leaves: usize = trees.into_iter().map(size_in_leaves).sum();
        let features = self.num_features();
        let mut bytes = leaves * footprint.per_leaf + features * footprint.per_feature;
        if footprint.per_label_byte > 0 {
            let numbers = self.derived.tables.iter().map(|table| table.size());
            bytes += BYTES_PER_TABLE_NUMBER * numbers.sum::<usize>();
            bytes += BYTES_PER_COUNT * self.counts.as_ref().map_or(0, |counts| counts.size());
            let placed = self.schema.labelled_features().iter().map(|entry| &entry.1);
            let lists = placed.chain(self.schema.unplaced_labels());
            bytes += footprint.per_label_byte * lists.map(Labels::size_in_bytes).sum::<usize>();
        }
        memory::expect(1, bytes)
    }
}
