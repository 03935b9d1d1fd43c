//! A model as XGBoost's interface shows it.

use std::collections::BTreeMap;

use super::{Annotations, DumpFormat, Dumper, Encoding, NodeRow};
use crate::Result;
use crate::data::{NameOrigin, Schema};
use crate::model::{Model, Rounds};
use crate::predict::Predictor;

/// A model as XGBoost would hold it: its files, dumps and numbering of nodes.
///
/// Its numbers are rounded to those that XGBoost's files can hold, so saving and loading changes
/// no prediction. [`Model::load`] reads such files.
pub struct XgboostModel(Predictor);

impl XgboostModel {
    /// A rounded copy of `model`.
    pub fn new(model: &Model) -> Result<Self> {
        Ok(Self(Predictor::new(super::rounded(model)?)))
    }

    /// The rounded model.
    pub fn model(&self) -> &Model {
        self.0.model()
    }

    /// Predicts with the rounded model.
    pub fn predictor(&self) -> &Predictor {
        &self.0
    }

    /// A copy with only these rounds, in this order.
    pub fn select(&self, rounds: &[usize]) -> Result<Self> {
        Ok(Self(Predictor::new(self.model().select(rounds)?)))
    }

    /// A copy whose features have these names, or none.
    pub fn renamed(&self, names: Option<Vec<String>>) -> Result<Self> {
        let mut model = self.model().copied()?;
        model.schema = match names {
            Some(names) => model.schema.renamed(names, NameOrigin::Columns)?,
            None => {
                let names = Schema::unnamed(model.num_features()).names().to_vec();
                model.schema.renamed(names, NameOrigin::Generated)?
            }
        };
        Ok(Self(Predictor::new(model)))
    }

    /// The trees in each round, for each output.
    pub fn num_parallel_tree(&self) -> usize {
        self.model().num_parallel_tree
    }

    /// Whether the objective is `multi:softmax`, which predicts a class and not probabilities.
    pub fn predicts_class(&self) -> bool {
        self.model().link.predicts_class
    }

    /// Whether the booster is `gblinear`.
    pub fn is_linear(&self) -> bool {
        self.model().linear.is_some()
    }

    /// A linear model's weights, feature after feature, and then its biases.
    pub fn weights(&self) -> impl Iterator<Item = f64> {
        let linear = self.model().linear.iter();
        linear.flat_map(|linear| linear.weights.iter().chain(&linear.bias).copied())
    }

    /// Each output's `base_score`.
    pub fn base_scores(&self) -> Vec<f64> {
        self.model().link.base_scores(&self.model().base_scores)
    }

    /// The objective and its parameters, under XGBoost's names.
    pub fn objective_parameters(&self) -> Result<Vec<(&'static str, String)>> {
        super::objective_parameters(self.model())
    }

    /// The attributes and the feature types that the model's file held.
    pub fn annotations(&self) -> (BTreeMap<String, String>, Vec<String>) {
        let annotations = Annotations::of(self.model());
        let types = annotations.types_for(self.model());
        (annotations.attributes, types)
    }

    /// A JSON or UBJSON file that XGBoost loads. `feature_types` may be empty. Fails, naming the
    /// cause, if XGBoost could not predict the same.
    pub fn to_bytes(
        &self,
        as_json: bool,
        attributes: BTreeMap<String, String>,
        feature_types: Vec<String>,
    ) -> Result<Vec<u8>> {
        let mut model = self.model().copied()?;
        let annotations = Annotations {
            attributes,
            feature_types,
        };
        annotations.store(&mut model);
        super::write(
            &model,
            if as_json {
                Encoding::Json
            } else {
                Encoding::UbJson
            },
        )
    }

    /// A text for each tree, or for one. `features` gives each feature's name and type; one that it
    /// lacks is `f0`, `f1` and so on.
    pub fn dump(
        &self,
        features: Vec<(String, String)>,
        format: DumpFormat,
        with_stats: bool,
        tree: Option<usize>,
    ) -> Result<Vec<String>> {
        let dumper = Dumper::new(self.model(), features, format, with_stats);
        tree.map_or_else(|| dumper.dump_all(), |tree| Ok(vec![dumper.dump(tree)?]))
    }

    /// Every node of every tree, as the dumps show it.
    pub fn nodes(&self, features: Vec<(String, String)>) -> Result<Vec<NodeRow>> {
        Dumper::new(self.model(), features, DumpFormat::Text, true).table()
    }

    /// For each feature that is split on, its index and its `weight`, `gain`, `cover`, `total_gain`
    /// or `total_cover`.
    pub fn importance(&self, kind: &str) -> Result<Vec<(usize, f64)>> {
        super::scores(self.model(), kind)
    }

    /// Turns rows of leaves, as predicted for `rounds`, into XGBoost's node ids and order of trees.
    pub fn renumber_leaves(&self, rounds: Rounds, leaves: &mut [f32]) {
        super::renumber_leaves(self.model(), rounds, leaves);
    }
}
