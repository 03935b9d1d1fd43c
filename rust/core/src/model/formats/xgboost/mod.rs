//! XGBoost's JSON and UBJSON models, and its ways of describing one.

mod config;
mod document;
mod dump;
mod flat;
mod interface;
mod labels;
mod objective;
mod read;
#[cfg(test)]
mod tests;
mod trees;
mod ubjson;
mod vector;
mod write;

use std::collections::BTreeMap;

use document::Document;
pub use dump::{DumpFormat, GraphStyle, NodeRow};
pub use interface::XgboostModel;
use serde::{Deserialize, Serialize};

use super::{map_trees, within};
use crate::Result;
use crate::model::{Footprint, Model, Tree};

/// Reads a file that starts with `{`.
pub(super) fn read(bytes: &[u8]) -> Result<Model> {
    let document = match bytes[1..].trim_ascii_start() {
        [b'"' | b'}', ..] => Document::from_json(bytes),
        _ => ubjson::read(bytes),
    };
    read::read(&document?)
}

/// A JSON or UBJSON file that XGBoost loads.
fn write(model: &Model, annotations: &Annotations, as_json: bool) -> Result<Vec<u8>> {
    model.expect_memory(&model.trees, Footprint::XGBOOST_FILE)?;
    let document = write::write(model, annotations);
    let document = document.map_err(within("cannot save in XGBoost's format"))?;
    if as_json {
        return document.to_json();
    }
    let mut bytes = Vec::new();
    ubjson::write(&mut bytes, &document);
    Ok(bytes)
}

/// The model as XGBoost would hold it, so that saving and loading changes no prediction.
fn rounded(model: &Model) -> Result<Model> {
    crate::ensure!(
        model.derived.is_empty(),
        Model,
        "XGBoost has no derived features (target_statistics, category_crosses, category_counts, \
         arithmetic_features)"
    );
    model.expect_memory(&model.trees, Footprint::ROUNDED_COPY)?;
    let scale = write::leaf_scale(model);
    let by_level = model.parameter("grow_policy") == Some("depthwise");
    let leaves = model.trees.iter().map(Tree::num_leaves).sum();
    let width = match model.has_vector_leaves() {
        true => model.trees_per_iteration,
        false => 1,
    };
    let grown = Vec::from_iter(model.trees.chunks(width));
    let trees = map_trees(&grown, leaves, |_, trees| {
        let mut nodes = vector::flatten(trees, scale)?;
        if by_level {
            nodes = flat::by_level(nodes)?;
        }
        vector::unflatten(nodes, 1.0)
    });
    let mut rounded = model.with_trees(trees?.into_iter().flatten().collect());
    (rounded.average_output, rounded.absent_is_missing) = (false, true);
    let base_scores = write::base_scores(model).into_iter().map(f64::from);
    rounded.base_scores = model.link.raw_base_scores(base_scores);
    if let Some(linear) = &mut rounded.linear {
        for weight in linear.weights.iter_mut().chain(&mut linear.bias) {
            *weight = f64::from(*weight as f32);
        }
    }
    Ok(rounded)
}

/// The index in `model.trees` of the tree that XGBoost numbers `id`. Within a round, XGBoost keeps
/// the trees of one output together.
fn tree_index(model: &Model, id: usize) -> usize {
    let within = id % model.trees_per_round();
    let output = within / model.num_parallel_tree;
    let parallel = within % model.num_parallel_tree;
    id - within + parallel * model.trees_per_iteration + output
}

/// For each of XGBoost's trees, the first output that it adds to, and the model's trees that make it
/// up: one, or with vector leaves one for each output.
fn trees_by_id(model: &Model) -> Vec<(usize, &[Tree])> {
    let outputs = model.trees_per_iteration;
    if model.has_vector_leaves() {
        return model
            .trees
            .chunks(outputs)
            .map(|trees| (0, trees))
            .collect();
    }
    let indices = (0..model.trees.len()).map(|id| tree_index(model, id));
    let trees = indices.map(|index| (index % outputs, &model.trees[index..=index]));
    trees.collect()
}

/// What XGBoost stores with a model, but does not predict with.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
struct Annotations {
    attributes: BTreeMap<String, String>,
    /// Empty, or for each feature `float`, `int`, `i` (indicator), `q` (quantity) or `c`.
    feature_types: Vec<String>,
}

impl Annotations {
    /// The key in [`Model::extensions`].
    const KEY: &str = "xgboost";

    fn of(model: &Model) -> Self {
        let stored = model.extensions.get(Self::KEY);
        (stored.and_then(|value| Self::deserialize(value).ok())).unwrap_or_default()
    }

    fn store(&self, model: &mut Model) {
        let value = serde_json::to_value(self).unwrap_or_default();
        model.extensions.insert(Self::KEY.to_owned(), value);
    }

    /// The stored types, with `c` for every categorical feature.
    fn types_for(&self, model: &Model) -> Vec<String> {
        let nodes = model.trees.iter().flat_map(|tree| &tree.nodes);
        let split = nodes.filter(|node| node.rule.is_categorical());
        let labelled = model.schema.labelled_features().iter().map(|pair| pair.0);
        let mut types = self.feature_types.clone();
        for feature in labelled.chain(split.map(|node| node.feature as usize)) {
            types.resize_with(model.num_features(), || "float".to_owned());
            "c".clone_into(&mut types[feature]);
        }
        types
    }
}
