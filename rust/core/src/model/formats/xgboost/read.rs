//! Builds a model from the document in an XGBoost file.

use serde::de::DeserializeOwned;

use super::document::Document;
use super::write::{COLUMNS, COUNTS, HAS_MARGIN, INTERVALS, MARK};
use super::{Annotations, labels, objective, trees, vector};
use crate::data::{MAX_FEATURES, NameOrigin, Schema};
use crate::model::formats::map_trees;
use crate::model::{Footprint, LinearModel, Model, Tree};
use crate::objective::Link;
use crate::params::MAX_OUTPUTS;
use crate::{Result, ensure, fail, memory};

/// A guess at a tree's size, to decide whether threads are worth starting.
const LEAVES_PER_TREE: usize = 32;

pub fn read(document: &Document) -> Result<Model> {
    ensure!(
        document.find("tree_info").is_none(),
        Model,
        "it is the output of dump_model, which cannot be loaded; use save_model"
    );
    // XGBoost's pickles wrap the model with its configuration.
    let document = document.find("Model").unwrap_or(document);
    let learner = document.get("learner")?;
    let shape = learner.get("learner_model_param")?;
    let num_class = shape.count_or("num_class", 0)?.max(1);
    let outputs = num_class.max(shape.count_or("num_target", 1)?);
    ensure!(
        outputs <= MAX_OUTPUTS,
        Model,
        "it has {outputs} outputs; the limit is {MAX_OUTPUTS}"
    );
    let objective = learner.get("objective")?;
    let parameters = objective::read(objective)?;
    let levels = parameters.iter().find(|(name, _)| name == "alpha");
    let levels = levels.map_or(Vec::new(), |(_, text)| numbers(text, f64::NAN));
    let link = Link::from_xgboost(objective.text("name")?, outputs, &levels)?;
    // Nothing is held for each feature, as a short file may claim millions.
    let mut model = Model::new(Schema::unnamed(0), link, outputs);
    model.schema = read_names(learner, shape)?;
    // Our earlier files have their own keys at the top.
    let own = document.find("Config").unwrap_or(document);
    if let Some(record) = from_text(own, COLUMNS, "the kinds of its columns")? {
        model.schema.restore(record)?;
    }
    model.counts = from_text(own, COUNTS, "its counts of the training rows")?;
    if let Some(intervals) = from_text(own, INTERVALS, "its calibrated intervals")? {
        model.extensions.insert(Model::INTERVALS.into(), intervals);
    }
    model.absent_is_missing = true;
    model.has_init_score = own.find(HAS_MARGIN).is_some();
    model.base_scores = read_base_scores(shape, &model.link);
    model.parameters = parameters;
    let booster = learner.get("gradient_booster")?;
    read_booster(booster, &mut model)?;
    let forest = booster.find("gbtree").unwrap_or(booster).get("model")?;
    if let Some(cats) = forest.find("cats") {
        let is_early = document.integer_list("version")? < &[3, 4][..];
        let is_ours = own.find(MARK).is_some();
        labels::read(cats, is_early && !is_ours, &mut model.schema)?;
    }
    let attributes = learner
        .find("attributes")
        .map_or(&[][..], Document::entries);
    let attributes = (attributes.iter())
        .filter_map(|(key, value)| Some((key.clone(), value.as_text()?.to_owned())));
    let annotations = Annotations {
        attributes: attributes.collect(),
        feature_types: learner.text_list("feature_types")?,
    };
    annotations.store(&mut model);
    model.check_shape()?;
    Ok(model)
}

/// The value of one of our own keys, which holds JSON text.
fn from_text<T: DeserializeOwned>(document: &Document, key: &str, what: &str) -> Result<Option<T>> {
    let Some(text) = document.find(key) else {
        return Ok(None);
    };
    match text.as_text().map(serde_json::from_str) {
        Some(Ok(value)) => Ok(Some(value)),
        _ => fail!(Model, "{what} are corrupt"),
    }
}

fn read_names(learner: &Document, shape: &Document) -> Result<Schema> {
    let num_features = shape.count_or("num_feature", 0)?;
    ensure!(
        num_features <= MAX_FEATURES,
        Model,
        "it has {num_features} features; the limit is {MAX_FEATURES}"
    );
    let (schema, names) = (
        Schema::unnamed(num_features),
        learner.text_list("feature_names")?,
    );
    if names.is_empty() {
        return Ok(schema);
    }
    schema.renamed(names, NameOrigin::Columns)
}

/// Before XGBoost 3.1, one number served every output.
fn read_base_scores(shape: &Document, link: &Link) -> Vec<f64> {
    let mut scores = numbers(shape.text("base_score").unwrap_or_default(), f32::NAN);
    if let [score] = scores[..] {
        scores.resize(link.num_outputs(), score);
    }
    link.raw_base_scores(scores.into_iter().map(f64::from))
}

/// The items of a list such as `[0.1,0.9]`, with `unreadable` for any that is no number.
fn numbers<T: std::str::FromStr + Copy>(text: &str, unreadable: T) -> Vec<T> {
    let items = objective::unbracketed(text).split(',');
    items
        .map(|item| item.trim().parse().unwrap_or(unreadable))
        .collect()
}

fn read_booster(booster: &Document, model: &mut Model) -> Result<()> {
    match booster.text("name")? {
        "gbtree" => {
            // In later releases DART is a forest that has weights.
            let forest = booster.get("model")?;
            read_forest(forest, forest.float_list("weight_drop")?, model)
        }
        "dart" => {
            let forest = booster.get("gbtree")?.get("model")?;
            read_forest(forest, booster.float_list("weight_drop")?, model)
        }
        "gblinear" => read_linear(booster.get("model")?, model),
        name => fail!(Model, "it has an unknown booster, '{name}'"),
    }
}

fn read_linear(linear: &Document, model: &mut Model) -> Result<()> {
    let weights = linear.float_list("weights")?;
    let mut weights = Vec::from_iter(weights.into_iter().map(f64::from));
    let bias = weights.split_off(weights.len().saturating_sub(model.trees_per_iteration));
    let rounds = match linear.find("boosted_rounds") {
        Some(&Document::Integer(rounds)) => rounds.try_into().unwrap_or(0),
        _ => 1,
    };
    // XGBoost starts every output of a linear model from the first base score.
    if let [first, others @ ..] = &mut model.base_scores[..] {
        others.fill(*first);
    }
    model.linear = Some(LinearModel {
        weights,
        bias,
        rounds,
    });
    Ok(())
}

fn read_forest(forest: &Document, dart_weights: Vec<f32>, model: &mut Model) -> Result<()> {
    let (documents, outputs_of) = (forest.list("trees")?, forest.integer_list("tree_info")?);
    let shape = forest.get("gbtree_model_param")?;
    let count = shape.count_or("num_trees", 0)?;
    ensure!(
        (documents.len(), outputs_of.len()) == (count, count)
            && [0, count].contains(&dart_weights.len()),
        Model,
        "its lists disagree on the number of trees"
    );
    let (num_features, outputs) = (model.num_features(), model.trees_per_iteration);
    if expect_vector_leaves(documents, outputs)? {
        model.allow_vector_leaves();
    }
    let trees = map_trees(documents, count * LEAVES_PER_TREE, |index, document| {
        let scale = dart_weights.get(index).copied().map_or(1.0, f64::from);
        let trees = vector::unflatten(trees::read(document)?, scale)?.into_iter();
        trees.map(|tree| tree.validated(num_features)).collect()
    })?;
    model.trees = interleave(trees, outputs_of, outputs)?;
    model.num_parallel_tree = shape.count_or("num_parallel_tree", 1)?;
    Ok(())
}

/// Whether any tree has vector leaves. Such a tree is copied for each output, so it takes more
/// memory than its size in the file tells.
fn expect_vector_leaves(documents: &[Document], outputs: usize) -> Result<bool> {
    let mut leaves = 0;
    for tree in documents {
        let size = trees::leaf_size(tree)?;
        ensure!(
            size == 1 || size == outputs,
            Model,
            "a tree has {size} values in each leaf, but the model has {outputs} output(s)"
        );
        if size > 1 {
            let categories = tree.integer_list("categories").map_or(0, <[i64]>::len);
            leaves +=
                Footprint::in_leaves(tree.integer_list("left_children")?.len() / 2, categories);
        }
    }
    memory::expect(leaves.saturating_mul(outputs), Footprint::COPY.per_leaf)?;
    Ok(leaves > 0)
}

/// Orders the trees so that tree `i` adds to output `i % outputs`. Each of the file's trees gave one,
/// or one for each output.
fn interleave(trees: Vec<Vec<Tree>>, outputs_of: &[i64], outputs: usize) -> Result<Vec<Tree>> {
    let mut next: Vec<usize> = (0..outputs).collect();
    let mut placed = vec![None; trees.iter().map(Vec::len).sum()];
    let trees = trees.into_iter().zip(outputs_of);
    let with_outputs = |(trees, &first): (Vec<Tree>, &i64)| trees.into_iter().zip(first..=i64::MAX);
    for (tree, output) in trees.flat_map(with_outputs) {
        let Some(place) = (next.get_mut(output as usize)).filter(|place| **place < placed.len())
        else {
            fail!(
                Model,
                "tree_info does not share the trees among its outputs"
            );
        };
        placed[*place] = Some(tree);
        *place += outputs;
    }
    Ok(placed.into_iter().flatten().collect())
}
