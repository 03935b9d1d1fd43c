//! A trained model: its trees, what can be learnt from them, and its file formats.

mod beeswarm;
mod best_score;
mod blend;
mod data_file;
mod derived;
mod footprint;
mod formats;
mod importance;
mod merge;
mod objective;
mod properties;
mod resume;
mod table;
#[cfg(test)]
pub(crate) mod testing;
mod tree;
mod validate;
mod value_text;
mod vector;

use std::ops::Range;
use std::sync::Arc;

pub use best_score::Score;
pub(crate) use footprint::Footprint;
pub use formats::{SaveOptions, xgboost};
pub use importance::{FeatureShare, Importance};
pub use resume::Resume;
pub use table::{TreeRow, TreeSplit};
pub use tree::{Child, Leaf, LinearLeaf, Node, Place, Rule, Tree};

use crate::data::Schema;
use crate::dataset::TrainingCounts;
use crate::derived::DerivedFeatures;
use crate::objective::Link;
use crate::random::Random;
use crate::{Result, ensure, memory};

/// What training saw of one feature.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum FeatureInfo {
    /// Dropped before training, or not recorded.
    #[default]
    Unused,
    Range {
        min: f64,
        max: f64,
    },
    /// The code of each bin, with -1 for the bin of missing and rare values.
    Categories(Vec<i32>),
}

/// The weights of a boosted linear model. A missing value adds nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LinearModel {
    /// `weights[feature * outputs + output]`.
    pub weights: Vec<f64>,
    /// One for each output.
    pub bias: Vec<f64>,
    /// How many rounds made these weights.
    pub rounds: usize,
}

/// A run of boosting rounds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rounds {
    /// The rounds to skip.
    pub start: usize,
    /// `None` runs to the last round.
    pub count: Option<usize>,
}

impl Rounds {
    /// Every round.
    pub const ALL: Rounds = Rounds {
        start: 0,
        count: None,
    };

    /// The first `count` rounds.
    pub fn first(count: usize) -> Self {
        Self {
            start: 0,
            count: Some(count),
        }
    }

    /// LightGBM's `start_iteration` and `num_iteration`: a negative start is 0, and a count that
    /// is not positive means all.
    pub fn new(start: i64, count: i64) -> Self {
        Self {
            start: start.try_into().unwrap_or(0),
            count: count.try_into().ok().filter(|&count| count > 0),
        }
    }
}

/// A row's raw score for an output is its base score, plus the linear model's, plus the sum (or
/// with `average_output` the mean) over that output's trees.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// Tree `i` adds to output `i % trees_per_iteration`.
    pub(crate) trees: Vec<Tree>,
    /// The number of outputs.
    pub(crate) trees_per_iteration: usize,
    /// A round holds `trees_per_iteration * num_parallel_tree` trees.
    pub(crate) num_parallel_tree: usize,
    pub(crate) num_class: usize,
    /// Set for random forests.
    pub(crate) average_output: bool,
    /// Empty, or for each output a start score that every range of rounds includes. XGBoost's
    /// dialect uses it; LightGBM's adds the start score to the first trees.
    pub(crate) base_scores: Vec<f64>,
    /// Whether the latest training rows had an `init_score`, which the trees only add to.
    pub(crate) has_init_score: bool,
    /// Set by `booster="gblinear"`, which has no trees.
    pub(crate) linear: Option<LinearModel>,
    /// Whether an entry that a sparse row lacks is missing, as in XGBoost, instead of zero.
    pub(crate) absent_is_missing: bool,
    pub(crate) link: Link,
    pub(crate) schema: Schema,
    /// Splits number these after the schema's features.
    pub(crate) derived: DerivedFeatures,
    /// One for each feature, or empty in a model from XGBoost.
    pub(crate) feature_infos: Vec<FeatureInfo>,
    /// Of the latest training rows. Other libraries' models and our earlier ones have none.
    pub(crate) counts: Option<Arc<TrainingCounts>>,
    /// Empty, or one for each feature.
    pub(crate) monotone_constraints: Vec<i8>,
    /// The label's column in text files.
    pub(crate) label_index: i32,
    /// The training parameters, by name.
    pub(crate) parameters: Vec<(String, String)>,
    /// The trainer's state, for exact resuming.
    pub(crate) resume: Resume,
    /// Anything else that must be saved with the model. Each user owns a key, and must validate
    /// what it finds there.
    pub(crate) extensions: serde_json::Map<String, serde_json::Value>,
}

impl Model {
    /// The key of calibrated intervals in the extensions.
    pub(crate) const INTERVALS: &str = "calibration";

    /// A model with no trees. `num_class` starts as `outputs`.
    pub(crate) fn new(schema: Schema, link: Link, outputs: usize) -> Self {
        Self {
            trees: Vec::new(),
            trees_per_iteration: outputs,
            num_parallel_tree: 1,
            num_class: outputs,
            average_output: false,
            base_scores: Vec::new(),
            has_init_score: false,
            linear: None,
            absent_is_missing: false,
            link,
            // Optimised clones of one value branch on its unused bytes, which valgrind reports.
            feature_infos: Vec::from_iter((0..schema.num_features()).map(|_| FeatureInfo::Unused)),
            schema,
            derived: DerivedFeatures::default(),
            counts: None,
            monotone_constraints: Vec::new(),
            label_index: 0,
            parameters: Vec::new(),
            resume: Resume::default(),
            extensions: serde_json::Map::new(),
        }
    }

    /// The number of features.
    pub fn num_features(&self) -> usize {
        self.schema.num_features()
    }

    /// Features past the end of a list, as XGBoost allows, are unconstrained.
    pub(crate) fn set_monotone_constraints(&mut self, signs: &[i8]) {
        self.monotone_constraints = signs.to_vec();
        if !signs.is_empty() {
            self.monotone_constraints.resize(self.num_features(), 0);
        }
    }

    /// The trees that a round adds: `num_parallel_tree` for each output.
    pub fn trees_per_round(&self) -> usize {
        self.trees_per_iteration * self.num_parallel_tree
    }

    /// The number of boosting rounds.
    pub fn num_iterations(&self) -> usize {
        match &self.linear {
            Some(linear) => linear.rounds,
            None => self.trees.len() / self.trees_per_round(),
        }
    }

    /// The indices in `trees` of those of `rounds` that exist.
    pub fn tree_range(&self, rounds: Rounds) -> Range<usize> {
        let total = self.trees.len() / self.trees_per_round();
        let start = rounds.start.min(total);
        let count = rounds.count.unwrap_or(total).min(total - start);
        start * self.trees_per_round()..(start + count) * self.trees_per_round()
    }

    /// The trees of those of `rounds` that exist.
    pub(crate) fn trees_of(&self, rounds: Rounds) -> &[Tree] {
        &self.trees[self.tree_range(rounds)]
    }

    /// The text of a training parameter.
    pub(crate) fn parameter(&self, name: &str) -> Option<&str> {
        let found = self.parameters.iter().find(|(key, _)| key == name);
        found.map(|(_, text)| text.as_str())
    }

    /// A clone that can fail.
    pub fn copied(&self) -> Result<Self> {
        self.expect_memory(&self.trees, Footprint::COPY)?;
        Ok(self.clone())
    }

    /// A copy with only these rounds, in this order.
    pub fn select(&self, rounds: &[usize]) -> Result<Self> {
        ensure!(
            self.linear.is_none(),
            Model,
            "a gblinear model has no rounds to select"
        );
        let (total, width) = (self.num_iterations(), self.trees_per_round());
        for &round in rounds {
            check_index("round", round, "the model", total)?;
        }
        let trees_of = |round: &usize| &self.trees[round * width..][..width];
        let chosen = rounds.iter().flat_map(trees_of);
        self.expect_memory(chosen.clone(), Footprint::COPY)?;
        let trees = memory::gathered(chosen.cloned())?;
        Ok(self.with_trees(trees))
    }

    /// A copy with only those of `rounds` that exist. The other rounds cost nothing.
    pub fn slice(&self, rounds: Rounds) -> Result<Self> {
        let trees = self.trees_of(rounds);
        self.expect_memory(trees, Footprint::COPY)?;
        Ok(self.with_trees(memory::copied(trees)?))
    }

    /// The trainer's states for a copy that has this many of the trees.
    fn resume_with(&self, trees: usize) -> Resume {
        match trees == self.trees.len() {
            true => self.resume.clone(),
            false => self.resume.cut(trees / self.trees_per_round()),
        }
    }

    fn with_trees(&self, trees: Vec<Tree>) -> Self {
        Self {
            resume: self.resume_with(trees.len()),
            trees,
            base_scores: self.base_scores.clone(),
            linear: self.linear.clone(),
            link: self.link.clone(),
            schema: self.schema.clone(),
            derived: self.derived.clone(),
            feature_infos: self.feature_infos.clone(),
            counts: self.counts.clone(),
            monotone_constraints: self.monotone_constraints.clone(),
            parameters: self.parameters.clone(),
            extensions: self.extensions.clone(),
            ..*self
        }
    }

    /// Reorders the rounds in `start..end` as LightGBM does. An `end` that is not positive means
    /// the last round.
    pub fn shuffle(&mut self, start: i64, end: i64) {
        let width = self.trees_per_round();
        let total = self.trees.len() / width;
        let Rounds { start, count: end } = Rounds::new(start, end);
        let end = end.unwrap_or(total).min(total);
        let mut random = Random::new(17);
        for round in start..end.saturating_sub(1) {
            let other = round + 1 + random.short() as usize % (end - round - 1);
            for tree in 0..width {
                self.trees.swap(round * width + tree, other * width + tree);
            }
        }
    }

    pub(crate) fn check_feature(&self, feature: usize) -> Result<()> {
        check_index("feature", feature, "the model", self.num_features())
    }

    fn check_leaf(&self, tree: usize, leaf: usize) -> Result<()> {
        check_index("tree", tree, "the model", self.trees.len())?;
        let leaves = self.trees[tree].num_leaves();
        check_index("leaf", leaf, &format!("tree {tree}"), leaves)
    }

    /// A leaf's output. Trees and leaves count from 0.
    pub fn leaf_value(&self, tree: usize, leaf: usize) -> Result<f64> {
        self.check_leaf(tree, leaf)?;
        Ok(self.trees[tree].leaves[leaf].value)
    }

    /// Changes a leaf's output.
    pub fn set_leaf_value(&mut self, tree: usize, leaf: usize, value: f64) -> Result<()> {
        self.check_leaf(tree, leaf)?;
        ensure!(
            value.is_finite(),
            Parameter,
            "a leaf's value must be finite, not {value}"
        );
        self.trees[tree].leaves[leaf].value = value;
        Ok(())
    }

    /// The sum over all trees of the smallest leaf value.
    pub fn lower_bound(&self) -> f64 {
        self.bound(f64::min)
    }

    /// The sum over all trees of the largest leaf value.
    pub fn upper_bound(&self) -> f64 {
        self.bound(f64::max)
    }

    fn bound(&self, pick: fn(f64, f64) -> f64) -> f64 {
        let extreme = |tree: &Tree| tree.leaves.iter().map(|leaf| leaf.value).reduce(pick);
        let base = self.base_scores.iter().copied();
        let rounds = self.trees.chunks(self.trees_per_iteration);
        let trees = rounds.flat_map(|trees| trees.iter().take(self.num_outputs()));
        (base.chain(trees.filter_map(extreme))).fold(0.0, |sum, value| sum + value)
    }
}

fn check_index(item: &str, index: usize, owner: &str, count: usize) -> Result<()> {
    ensure!(
        index < count,
        Parameter,
        "{item} {index} is out of range: {owner} has {count}"
    );
    Ok(())
}
