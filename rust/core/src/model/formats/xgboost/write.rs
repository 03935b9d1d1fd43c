//! Turns a model into the document of an XGBoost file.

use super::document::{Document, map};
use super::{Annotations, labels, objective, trees, trees_by_id, vector};
use crate::Result;
use crate::model::formats::map_trees;
use crate::model::{LinearModel, Model, Tree};

/// The release of XGBoost whose layout this is.
pub const VERSION: [i64; 3] = [3, 2, 0];

// Our own keys lie in the top-level object `Config`. XGBoost skips any unknown key, but Treelite
// skips only that one.
/// Marks a file as ours.
pub const MARK: &str = "leafwise";
const OWN_VERSION: i64 = 1;
/// Marks a model trained with a `base_margin`.
pub const HAS_MARGIN: &str = "leafwise_base_margin";
/// The columns' kinds, the training rows' counts and calibrated intervals, each as JSON text.
pub const COLUMNS: &str = "leafwise_columns";
pub const COUNTS: &str = "leafwise_counts";
pub const INTERVALS: &str = "leafwise_intervals";

pub fn write(model: &Model, annotations: &Annotations) -> Result<Document> {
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
    let mut own = vec![(MARK.to_owned(), Document::Integer(OWN_VERSION))];
    if model.has_init_score {
        own.push((HAS_MARGIN.to_owned(), Document::Integer(1)));
    }
    own.extend(as_text(COLUMNS, model.schema.record()));
    own.extend(as_text(COUNTS, model.counts.as_ref()));
    own.extend(as_text(INTERVALS, model.extensions.get(Model::INTERVALS)));
    Ok(map! {
        "Config": Document::Map(own),
        "learner": learner,
        "version": Document::List(VERSION.map(Document::Integer).into()),
    })
}

fn as_text(key: &str, value: Option<impl serde::Serialize>) -> Option<(String, Document)> {
    let text = serde_json::to_string(&value?).ok()?;
    Some((key.to_owned(), Document::Text(text)))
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
