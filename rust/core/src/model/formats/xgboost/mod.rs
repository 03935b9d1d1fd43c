//! XGBoost's JSON and UBJSON models, and its ways of describing one.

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
mod write;

use std::collections::BTreeMap;

use document::Document;
pub use dump::{DumpFormat, Dumper, GraphStyle, NodeRow};
pub use flat::{FlatNode, threshold_below};
pub use interface::XgboostModel;
pub use objective::objective_parameters;
use serde::{Deserialize, Serialize};

use super::{map_trees, within};
use crate::model::{Footprint, Model, Rounds, Tree};
use crate::{Result, fail};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Json,
    UbJson,
}

/// Reads a file that starts with `{`.
pub(super) fn read(bytes: &[u8]) -> Result<Model> {
    let document = match bytes[1..].trim_ascii_start() {
        [b'"' | b'}', ..] => Document::from_json(bytes),
        _ => ubjson::read(bytes),
    };
    read::read(&document?)
}

/// A file that XGBoost loads. Fails, naming the cause, if XGBoost could not predict the same.
pub fn write(model: &Model, encoding: Encoding) -> Result<Vec<u8>> {
    model.expect_room(&model.trees, Footprint::XGBOOST_FILE)?;
    let document = write::write(model).map_err(within("cannot save in XGBoost's format"))?;
    match encoding {
        Encoding::Json => document.to_json(),
        Encoding::UbJson => {
            let mut bytes = Vec::new();
            ubjson::write(&mut bytes, &document);
            Ok(bytes)
        }
    }
}

/// The model as XGBoost would hold it, so that saving and loading changes no prediction.
pub fn rounded(model: &Model) -> Result<Model> {
    model.expect_room(&model.trees, Footprint::ROUNDED_COPY)?;
    let scale = write::leaf_scale(model);
    let by_level = model.parameter("grow_policy") == Some("depthwise");
    let leaves = model.trees.iter().map(Tree::num_leaves).sum();
    let trees = map_trees(&model.trees, leaves, |_, tree| {
        let nodes = flat::flatten(tree, scale)?;
        flat::unflatten(
            if by_level {
                flat::by_level(nodes)?
            } else {
                nodes
            },
            1.0,
        )
    });
    let mut rounded = model.with_trees(trees?);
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
    let (output, parallel) = (
        within / model.num_parallel_tree,
        within % model.num_parallel_tree,
    );
    id - within + parallel * model.trees_per_iteration + output
}

fn tree_order(model: &Model) -> impl Iterator<Item = usize> {
    (0..model.trees.len()).map(|id| tree_index(model, id))
}

/// The nodes of the tree that XGBoost numbers `id`.
pub fn flat_tree(model: &Model, id: usize) -> Result<Vec<FlatNode>> {
    flat::flatten(
        &model.trees[tree_index(model, id)],
        write::leaf_scale(model),
    )
}

/// Turns rows of predicted leaf indices into XGBoost's node ids, in its order of trees.
pub fn renumber_leaves(model: &Model, rounds: Rounds, leaves: &mut [f32]) {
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

/// One of XGBoost's five kinds of importance, for each feature that is split on.
pub fn scores(model: &Model, kind: &str) -> Result<Vec<(usize, f64)>> {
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
    let mut shares = model.importance_table(Rounds::ALL, false);
    shares.sort_by_key(|share| share.feature);
    let scores = (shares.iter()).map(|s| (s.feature, score(s.frequency, s.gain, s.cover)));
    Ok(scores.collect())
}

/// What XGBoost stores with a model, but does not predict with.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Annotations {
    pub attributes: BTreeMap<String, String>,
    /// Empty, or for each feature `float`, `int`, `i` (indicator), `q` (quantity) or `c`.
    pub feature_types: Vec<String>,
}

impl Annotations {
    /// The key in [`Model::extensions`].
    const KEY: &str = "xgboost";

    pub fn of(model: &Model) -> Self {
        let stored = model.extensions.get(Self::KEY);
        (stored.and_then(|value| Self::deserialize(value).ok())).unwrap_or_default()
    }

    pub fn store(&self, model: &mut Model) {
        let value = serde_json::to_value(self).unwrap_or_default();
        model.extensions.insert(Self::KEY.to_owned(), value);
    }

    /// The stored types, with `c` for every categorical feature.
    pub fn types_for(&self, model: &Model) -> Vec<String> {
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
