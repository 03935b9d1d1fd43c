//! One model that adds up several.

use super::{FeatureInfo, Footprint, Model, Rounds, Tree};
use crate::derived::DerivedFeatures;
use crate::{Result, ensure, fail};

impl Model {
    /// A model whose raw score is the weighted sum of the members'. They must be boosted trees with
    /// the same columns and link. Their rounds are interleaved, so that the first rounds of the
    /// blend hold the same share of each member. Parameters and the like are the first member's.
    pub fn blend(members: &[(Model, f64)]) -> Result<Model> {
        let Some((first, _)) = members.first() else {
            fail!(Parameter, "a blend needs at least one model");
        };
        for (member, weight) in members {
            ensure!(
                member.linear.is_none() && !member.average_output && weight.is_finite(),
                Parameter,
                "a blend takes boosted trees with finite weights, and no forest or gblinear model"
            );
            ensure!(
                member.schema == first.schema
                    && member.absent_is_missing == first.absent_is_missing
                    && member.trees_per_iteration == first.trees_per_iteration
                    && member.has_scale_of(&first.link),
                Parameter,
                "the models in a blend must have the same columns, outputs and link"
            );
        }
        let trees = members.iter().flat_map(|(member, _)| &member.trees);
        first.expect_memory(trees, Footprint::COPY)?;

        let (outputs, mut blend) = (first.trees_per_iteration, first.slice(Rounds::first(0))?);
        blend.num_parallel_tree = 1;
        blend.resume.clear();
        blend.base_scores.clear();
        blend.derived = merged_features(members);
        let mut rounds = Vec::new();
        for (member, weight) in members {
            let features = renumbering(member, &blend.derived);
            let count = (member.trees.len() / outputs) as f64;
            for (round, trees) in member.trees.chunks(outputs).enumerate() {
                let trees = trees.iter().map(|tree| adopted(tree, *weight, &features));
                rounds.push((round as f64 / count, Vec::from_iter(trees)));
            }
            for (output, score) in member.base_scores.iter().enumerate() {
                blend.base_scores.resize(outputs, 0.0);
                blend.base_scores[output] += weight * score;
            }
            for (own, info) in blend.feature_infos.iter_mut().zip(&member.feature_infos) {
                if *own == FeatureInfo::Unused {
                    own.clone_from(info);
                }
            }
            if member.may_have_vector_leaves() {
                blend.allow_vector_leaves();
            }
            if member.monotone_constraints != first.monotone_constraints || *weight < 0.0 {
                blend.monotone_constraints.clear();
            }
        }
        rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
        blend.trees = rounds.into_iter().flat_map(|round| round.1).collect();
        Ok(blend)
    }
}

/// The derived features that any member's trees use, each once.
fn merged_features(members: &[(Model, f64)]) -> DerivedFeatures {
    let mut merged = DerivedFeatures::default();
    for (member, _) in members {
        let mut is_used = vec![false; member.num_split_features()];
        for tree in &member.trees {
            let linear = tree.linear.iter().flatten().flat_map(|leaf| &leaf.features);
            for &feature in tree.nodes.iter().map(|node| &node.feature).chain(linear) {
                is_used[feature as usize] = true;
            }
        }
        let mut rest = &is_used[member.num_features()..];
        let mut uses_next = |count| rest.split_off(..count).is_some_and(|of| of.contains(&true));
        for feature in &member.derived.arithmetic {
            if uses_next(1) && !merged.arithmetic.contains(feature) {
                merged.arithmetic.push(*feature);
            }
        }
        for table in &member.derived.tables {
            if uses_next(table.width()) && !merged.tables.contains(table) {
                merged.tables.push(table.clone());
            }
        }
    }
    merged
}

/// The number in the blend of each feature that a member uses.
fn renumbering(member: &Model, merged: &DerivedFeatures) -> Vec<u32> {
    let first = member.num_features();
    let mut numbers = Vec::from_iter(0..first);
    for feature in &member.derived.arithmetic {
        let before = merged.arithmetic.iter().take_while(|each| *each != feature);
        numbers.push(first + before.count());
    }
    for table in &member.derived.tables {
        let before = merged.tables.iter().take_while(|each| *each != table);
        let start =
            first + merged.arithmetic.len() + before.map(|each| each.width()).sum::<usize>();
        numbers.extend(start..start + table.width());
    }
    numbers.into_iter().map(|number| number as u32).collect()
}

fn adopted(tree: &Tree, weight: f64, features: &[u32]) -> Tree {
    let mut tree = tree.clone();
    tree.shrink(weight);
    let linear = tree.linear.iter_mut().flatten();
    let splits = tree.nodes.iter_mut().map(|node| &mut node.feature);
    for feature in splits.chain(linear.flat_map(|leaf| &mut leaf.features)) {
        *feature = features[*feature as usize];
    }
    tree
}
