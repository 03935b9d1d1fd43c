//! What a model holds, as R's lists and columns.

use extendr_api::prelude::*;
use leafwise_core::{Place, Rounds};

use crate::booster::booster;
use crate::params::to_r;
use crate::reply::{or_null, reply, strings};
use crate::values::{self, NA_INTEGER, flag};

/// The numbers of rounds, trees, outputs and features.
#[extendr]
fn booster_counts(model: Robj) -> Robj {
    reply(|| {
        let booster = booster(&model)?;
        let model = booster.model();
        Ok(list!(
            rounds = model.num_iterations() as i32,
            trees = model.num_trees() as i32,
            outputs = model.num_outputs() as i32,
            tree_outputs = model.num_tree_outputs() as i32,
            features = model.num_features() as i32
        ))
    })
}

#[extendr]
fn booster_link(model: Robj) -> Robj {
    reply(|| {
        let booster = booster(&model)?;
        let objective = booster.model().objective();
        Ok(list!(
            objective = objective.name(),
            classifies = objective.is_classification(),
            multiclass = objective.is_multiclass(),
            levels = booster.model().quantile_levels()
        ))
    })
}

#[extendr]
fn booster_features(model: Robj) -> Robj {
    reply(|| Ok(strings(booster(&model)?.model().schema().names())))
}

/// The user's columns, and then any derived features.
#[extendr]
fn booster_split_features(model: Robj) -> Robj {
    reply(|| Ok(strings(booster(&model)?.model().split_feature_names())))
}

/// The parameters that the model's file records.
#[extendr]
fn booster_params(model: Robj) -> Robj {
    reply(|| {
        let booster = booster(&model)?;
        let values = booster.model().parameters();
        let pairs = values.into_iter().map(|(name, value)| (name, to_r(value)));
        Ok(List::from_pairs(pairs.collect::<Vec<_>>()))
    })
}

#[extendr]
fn booster_bounds(model: Robj) -> Robj {
    reply(|| {
        let booster = booster(&model)?;
        Ok([booster.model().lower_bound(), booster.model().upper_bound()])
    })
}

#[extendr]
fn booster_importance(model: Robj, rounds: Robj, fractions: Robj) -> Robj {
    reply(|| {
        let booster = booster(&model)?;
        let model = booster.model();
        let shares = model.importance_table(values::rounds(&rounds)?, flag(&fractions)?)?;
        Ok(list!(
            Feature = strings(
                shares
                    .iter()
                    .map(|share| model.schema().name(share.feature))
            ),
            Gain = shares.iter().map(|share| share.gain).collect_robj(),
            Cover = shares.iter().map(|share| share.cover).collect_robj(),
            Frequency = shares.iter().map(|share| share.frequency).collect_robj()
        ))
    })
}

/// A row for each node and leaf. Columns that describe a split are `NA` for a leaf.
#[extendr]
fn booster_trees(model: Robj, rounds: Robj) -> Robj {
    reply(|| {
        let booster = booster(&model)?;
        let rounds: Rounds = values::rounds(&rounds)?;
        let rows: Vec<_> = booster.model().tree_table(rounds).collect();
        let splits = || rows.iter().map(|row| row.split.as_ref());
        let whole = |value: Option<usize>| value.map_or(NA_INTEGER, |value| value as i32);
        let index = |place| match place {
            Place::Node(index) | Place::Leaf(index) => index as i32,
        };
        let model = booster.model();
        let label = |split: Option<_>| split.and_then(|split| model.threshold_label(split));
        let labels = (model.has_threshold_labels()).then(|| Vec::from_iter(splits().map(label)));
        let feature = splits().map(|split| whole(split.map(|split| split.feature + 1)));
        Ok(list!(
            tree = rows.iter().map(|row| row.tree as i32).collect_robj(),
            depth = rows.iter().map(|row| row.depth as i32).collect_robj(),
            index = rows.iter().map(|row| index(row.place)).collect_robj(),
            parent = rows.iter().map(|row| whole(row.parent)).collect_robj(),
            value = rows.iter().map(|row| row.value).collect_robj(),
            count = rows.iter().map(|row| row.count as i32).collect_robj(),
            feature = feature.collect_robj(),
            gain = splits()
                .map(|split| Some(f64::from(split?.gain)))
                .collect_robj(),
            threshold = splits().map(|split| split?.threshold).collect_robj(),
            default_left = splits()
                .map(|split| Some(split?.missing_goes_left))
                .collect_robj(),
            categories = strings(splits().filter_map(|split| split?.categories.as_ref())),
            labels = or_null(labels.as_ref().map(|all| strings(all.iter().flatten()))),
            has_label = Vec::from_iter(labels.iter().flatten().map(Option::is_some))
        ))
    })
}

extendr_module! {
    mod inspect;
    fn booster_counts;
    fn booster_link;
    fn booster_features;
    fn booster_split_features;
    fn booster_params;
    fn booster_bounds;
    fn booster_importance;
    fn booster_trees;
}
