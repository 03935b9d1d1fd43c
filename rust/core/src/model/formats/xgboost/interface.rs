//! A model as XGBoost's interface shows it.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use super::{Annotations, flat, objective, tree_index};
use crate::data::{NameOrigin, Schema};
use crate::model::{Model, Rounds};
use crate::{Result, fail};

/// A model as XGBoost would hold it: its files, dumps and numbering of nodes.
///
/// Its numbers are rounded to those that XGBoost's files can hold, so saving and loading changes
/// no prediction. [`Model::load`] reads such files, and a [`Predictor`](crate::Predictor) takes
/// this as its model.
pub struct XgboostModel(Model);

impl Borrow<Model> for XgboostModel {
    fn borrow(&self) -> &Model {
        &self.0
    }
}

impl XgboostModel {
    /// A rounded copy of `model`.
    pub fn new(model: &Model) -> Result<Self> {
        Ok(Self(super::rounded(model)?))
    }

    /// The rounded model.
    pub fn model(&self) -> &Model {
        &self.0
    }

    /// A copy with only these rounds, in this order.
    pub fn select(&self, rounds: &[usize]) -> Result<Self> {
        Ok(Self(self.model().select(rounds)?))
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
        Ok(Self(model))
    }

    /// Whether the objective is `multi:softmax`, which predicts a class and not probabilities.
    pub fn predicts_class(&self) -> bool {
        self.model().link.predicts_class
    }

    /// Whether the booster is `gblinear`.
    pub fn is_linear(&self) -> bool {
        self.model().linear.is_some()
    }

    /// Whether each tree has a value for every output in each leaf.
    pub fn has_vector_leaves(&self) -> bool {
        self.model().has_vector_leaves()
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

    /// XGBoost's name for the objective.
    pub fn objective(&self) -> Result<&'static str> {
        objective::name_of(self.model())
    }

    /// The parameters, under XGBoost's names, that further training takes from the model. Those
    /// of its objective are left out if another is `wanted`.
    pub fn implied_params(&self, wanted: Option<&str>) -> Result<Vec<(&'static str, String)>> {
        let (name, mut params) = (self.objective()?, Vec::new());
        // A custom objective's model is saved as the default one, which must stay unnamed.
        if name != "reg:squarederror" && wanted.is_none_or(|wanted| wanted == name) {
            params = objective::parameters(self.model())?;
            params.push(("objective", name.to_owned()));
        }
        if self.is_linear() {
            params.push(("booster", "gblinear".to_owned()));
        } else if let trees @ 2.. = self.model().num_parallel_tree {
            params.push(("num_parallel_tree", trees.to_string()));
        }
        if self.model().may_have_vector_leaves() {
            params.push(("multi_strategy", "multi_output_tree".to_owned()));
        }
        Ok(params)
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
        let annotations = Annotations {
            attributes,
            feature_types,
        };
        super::write(self.model(), &annotations, as_json)
    }

    /// For each feature that is split on, its index and its `weight`, `gain`, `cover`, `total_gain`
    /// or `total_cover`.
    pub fn importance(&self, kind: &str) -> Result<Vec<(usize, f64)>> {
        let score: fn(f64, f64, f64) -> f64 = match kind {
            "weight" => |splits, _, _| splits,
            "gain" => |splits, gain, _| gain / splits,
            "cover" => |splits, _, cover| cover / splits,
            "total_gain" => |_, gain, _| gain,
            "total_cover" => |_, _, cover| cover,
            _ => fail!(
                Parameter,
                "unknown importance_type '{kind}'; use weight, gain, cover, total_gain or total_cover"
            ),
        };
        let mut shares = self.model().importance_table(Rounds::ALL, false)?;
        shares.sort_by_key(|share| share.feature);
        let scores = (shares.iter()).map(|s| (s.feature, score(s.frequency, s.gain, s.cover)));
        Ok(scores.collect())
    }

    /// Turns rows of leaves, as predicted for `rounds`, into XGBoost's node ids and order of trees.
    pub fn renumber_leaves(&self, rounds: Rounds, leaves: &mut [f32]) {
        let model = self.model();
        let trees = model.tree_range(rounds);
        let columns = trees.clone().map(|id| tree_index(model, id));
        let columns: Vec<_> = columns
            .map(|index| (index - trees.start, flat::leaf_ids(&model.trees[index])))
            .collect();
        let mut before = vec![0.0; columns.len()];
        for row in leaves.chunks_exact_mut(columns.len().max(1)) {
            before.copy_from_slice(row);
            for (cell, (column, ids)) in row.iter_mut().zip(&columns) {
                *cell = ids[before[*column] as usize] as f32;
            }
        }
    }
}
