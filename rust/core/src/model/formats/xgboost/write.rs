//! Turns a model into the document of an XGBoost file.

use super::document::{Document, map};
use super::{Annotations, labels, objective, trees, trees_by_id, vector};
use crate::model::formats::map_trees;
use crate::model::{LinearModel, Model, Tree};
use crate::{Result, ensure};

/// The release of XGBoost whose layout this is.
pub const VERSION: [i64; 3] = [3, 2, 0];
/// The key of the columns' kinds, which are JSON text. XGBoost skips it.
pub const COLUMNS: &str = "leafwise_columns";
/// Marks a file as ours. XGBoost skips it.
const OWN_VERSION: i64 = 1;
/// A key that marks a model trained with a `base_margin`. XGBoost skips it too.
pub const HAS_MARGIN: &str = "leafwise_base_margin";

pub fn write(model: &Model, annotations: &Annotations) -> Result<Document> {
    ensure!(
        !model.extensions.contains_key("calibration"),
        Model,
        "XGBoost has no place for calibrated intervals"
    );
    let attributes = annotations.attributes.iter();
    let attributes = attributes.map(|(key, text)| (key.clone(), text.as_str().into()));
    let objective = objective::write(model)?;
    let names = model.schema.is_named().then(|| model.schema.names());
    let learner = map! {
        "attributes": Document::Map(attributes.collect()),
        "feature_names": Document::texts(names.unwrap_or_default()),
        "feature_types": Document::texts(&annotations.types_for(model)),
        "gradient_booster": match &model.linear {
            Some(linear) => write_linear(linear),
            None => write_forest(model)?,
        },
        "learner_model_param": shape(model),
        "objective": objective,
    };
    let mut document = map! {
        "leafwise": Document::Integer(OWN_VERSION),
        "learner": learner,
        "version": Document::List(VERSION.map(Document::Integer).into()),
    };
    if let Document::Map(entries) = &mut document {
        if model.has_init_score {
            entries.push((HAS_MARGIN.to_owned(), Document::Integer(1)));
        }
        if let Some(record) = model.schema.record() {
            let text = serde_json::json!(record).to_string();
            entries.push((COLUMNS.to_owned(), Document::Text(text)));
        }
    }
    Ok(document)
}

/// The section `learner_model_param`.
pub fn shape(model: &Model) -> Document {
    let outputs = model.trees_per_iteration;
    let is_multiclass = (model.link.xgboost_name()).is_some_and(|name| name.starts_with("multi:"));
    let scores = Vec::from_iter(base_scores(model).iter().map(|score| format!("{score:E}")));
    map! {
        "base_score": format!("[{}]", scores.join(",")).as_str(),
        "boost_from_average": "0",
        "num_class": if is_multiclass { outputs } else { 0 },
        "num_feature": model.num_features(),
        "num_target": if is_multiclass { 1 } else { outputs },
    }
}

/// XGBoost's `base_score` for each output, kept inside the objective's range.
pub fn base_scores(model: &Model) -> Vec<f32> {
    let (link, mut raw) = (&model.link, model.base_scores.clone());
    raw.resize(model.trees_per_iteration, 0.0);
    let is_valid = |score: &f32| link.raw_base_score((*score).into()).is_finite();
    let rounded = |score: f64| {
        let nearest = score as f32;
        let candidates = [nearest, nearest.next_down(), nearest.next_up()];
        candidates.into_iter().find(is_valid).unwrap_or(nearest)
    };
    link.base_scores(&raw).into_iter().map(rounded).collect()
}

fn write_linear(linear: &LinearModel) -> Document {
    let weights = linear.weights.iter().chain(&linear.bias);
    map! {
        "model": map! {
            "boosted_rounds": Document::Integer(linear.rounds as i64),
            "weights": Document::Floats(weights.map(|&weight| weight as f32).collect()),
        },
        "name": "gblinear",
    }
}

fn write_forest(model: &Model) -> Result<Document> {
    let order = trees_by_id(model);
    let per_round = model.trees_per_round() / order.first().map_or(1, |(_, trees)| trees.len());
    let leaves = model.trees.iter().map(Tree::num_leaves).sum();
    let trees = map_trees(&order, leaves, |id, (_, trees)| {
        let nodes = vector::flatten(trees, leaf_scale(model))?;
        Ok(trees::write(id, &nodes, model.num_features()))
    })?;
    // XGBoost reads these two as lists of single values.
    let list = |values: &mut dyn Iterator<Item = usize>| {
        Document::List(
            values
                .map(|value| Document::Integer(value as i64))
                .collect(),
        )
    };
    let forest = map! {
        "cats": labels::write(&model.schema)?,
        "gbtree_model_param": map! {
            "num_parallel_tree": model.num_parallel_tree,
            "num_trees": trees.len(),
        },
        "iteration_indptr": list(&mut (0..=trees.len()).step_by(per_round)),
        "tree_info": list(&mut order.iter().map(|&(output, _)| output)),
        "trees": Document::List(trees),
    };
    Ok(map! { "model": forest, "name": "gbtree" })
}

/// XGBoost only sums its trees, so a forest's mean is built into its leaves.
pub fn leaf_scale(model: &Model) -> f64 {
    if model.average_output {
        1.0 / model.num_iterations().max(1) as f64
    } else {
        1.0
    }
}
