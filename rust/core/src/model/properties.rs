//! What a user can ask of a model without reading its trees.

use super::{FeatureInfo, Model, Tree};
use crate::data::{Label, Labels, Schema, UNKNOWN_LABEL};
use crate::params::{Likelihood, ObjectiveKind, Params, Value};
use crate::{Result, fail};

/// A key in a model's extensions.
const ESTIMATOR: &str = "estimator";

impl Model {
    /// The number of trees, over all rounds and outputs.
    pub fn num_trees(&self) -> usize {
        self.trees.len()
    }

    /// The number of classes, targets or quantile levels. Binary classification has one output,
    /// and so does a distribution: its mean.
    pub fn num_outputs(&self) -> usize {
        (self.link.objective.likelihood()).map_or(self.trees_per_iteration, |_| 1)
    }

    /// The outputs that have trees of their own, which include all of a distribution's parameters.
    pub fn num_tree_outputs(&self) -> usize {
        self.trees_per_iteration
    }

    /// The names of the predicted distribution's parameters, the mean first. Other models have none.
    pub fn distribution_parameters(&self) -> &'static [&'static str] {
        (self.link.objective.likelihood()).map_or(&[], Likelihood::parameter_names)
    }

    /// The number of leaves in each tree.
    pub fn leaf_counts(&self) -> Vec<usize> {
        self.trees.iter().map(Tree::num_leaves).collect()
    }

    /// Whether it is a random forest, which takes the mean of its rounds and not their sum.
    pub fn averages_trees(&self) -> bool {
        self.average_output
    }

    /// Whether any tree has linear models in its leaves.
    pub fn has_linear_trees(&self) -> bool {
        self.trees.iter().any(|tree| tree.linear.is_some())
    }

    /// The objective that it was trained with.
    pub fn objective(&self) -> ObjectiveKind {
        self.link.objective
    }

    /// Each output's level, if it predicts several quantiles; otherwise none.
    pub fn quantile_levels(&self) -> &[f64] {
        &self.link.levels
    }

    /// The training parameters that its file records, by canonical name.
    pub fn parameters(&self) -> Vec<(&'static str, Value)> {
        Params::listed_values(&self.parameters)
    }

    /// The features' names and category labels.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Whether this feature was categorical in training.
    pub fn is_categorical(&self, feature: usize) -> bool {
        matches!(
            self.feature_infos.get(feature),
            Some(FeatureInfo::Categories(_))
        )
    }

    /// What an estimator saved with the model to restore itself from, such as its classes.
    pub fn estimator_state(&self) -> Option<&str> {
        self.extensions.get(ESTIMATOR)?.as_str()
    }

    /// Sets or removes [`Model::estimator_state`].
    pub fn set_estimator_state(&mut self, state: Option<String>) {
        match state {
            Some(state) => self.extensions.insert(ESTIMATOR.into(), state.into()),
            None => self.extensions.shift_remove(ESTIMATOR),
        };
    }

    /// The number that stands for a feature's label in a matrix: its code, or a NaN if training
    /// never saw the label.
    pub fn category_code(&self, feature: usize, label: &Label) -> Result<f64> {
        self.check_feature(feature)?;
        match self.labels(feature) {
            Some(labels) => {
                Ok((self.schema.code_of(labels, label)?).map_or(UNKNOWN_LABEL, f64::from))
            }
            None => fail!(
                Parameter,
                "the model records no labels for feature '{}'",
                self.schema.name(feature)
            ),
        }
    }

    /// Replaces all category labels. A list for each labelled feature goes to those features, and
    /// any other number of lists to the category columns of each frame, in order.
    pub fn set_category_labels(&mut self, labels: Vec<Labels>) {
        self.schema.replace_labels(labels);
    }
}
