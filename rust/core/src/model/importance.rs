//! How much each feature matters to a model.

use super::{Child, Model, Node, Rounds, Rule, Tree};
use crate::{Result, fail, memory};

/// A measure of a feature's importance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Importance {
    /// The number of splits on the feature.
    #[default]
    Split,
    /// The total gain of those splits.
    Gain,
}

impl Importance {
    /// The measure that LightGBM calls `split` or `gain`.
    pub fn from_name(name: &str) -> Result<Self> {
        match name {
            "split" => Ok(Self::Split),
            "gain" => Ok(Self::Gain),
            _ => fail!(
                Parameter,
                "unknown importance_type '{name}'; use split or gain"
            ),
        }
    }
}

/// The splits on one feature, added up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FeatureShare {
    /// The feature's index.
    pub feature: usize,
    /// The gain of its splits.
    pub gain: f64,
    /// The rows that reached the splits.
    pub cover: f64,
    /// The number of splits.
    pub frequency: f64,
}

/// A tree's splits with their gains, added up over the outputs that share them.
fn splits(trees: &[Tree]) -> impl Iterator<Item = (&Node, f64)> {
    let gain = move |index: usize| {
        trees
            .iter()
            .map(move |tree| f64::from(tree.nodes[index].gain))
    };
    let nodes = trees[0].nodes.iter().enumerate();
    nodes.map(move |(index, node)| (node, gain(index).sum()))
}

impl Model {
    /// One figure for each feature. As in LightGBM, a split with no gain is not counted. A split on
    /// a derived feature counts for each of its columns, which share its gain. A split above vector
    /// leaves counts once, with the gain of all outputs.
    pub fn importance(&self, kind: Importance, rounds: Rounds) -> Result<Vec<f64>> {
        let mut totals = memory::zeroed::<f64>(self.num_split_features())?;
        for (node, gain) in self.grown_trees(rounds).flat_map(splits) {
            if gain > 0.0 {
                totals[node.feature as usize] += match kind {
                    Importance::Split => 1.0,
                    Importance::Gain => gain,
                };
            }
        }
        let derived = totals.split_off(self.num_features());
        for (total, columns) in derived.into_iter().zip(self.derived.sources()) {
            let share = match kind {
                Importance::Split => total,
                Importance::Gain => total / columns.len() as f64,
            };
            columns.iter().for_each(|&column| totals[column] += share);
        }
        Ok(totals)
    }

    /// The features that are split on, by falling gain. With `fractions`, each figure is divided
    /// by its total over the features.
    pub fn importance_table(&self, rounds: Rounds, fractions: bool) -> Result<Vec<FeatureShare>> {
        let mut shares = memory::filled(FeatureShare::default(), self.num_split_features())?;
        for trees in self.grown_trees(rounds) {
            // Outputs share their rows, but each has hessians of its own.
            let counts_rows = trees[0].statistics(trees[0].root()).count > 0;
            let covering = if counts_rows { &trees[..1] } else { trees };
            for (index, (node, gain)) in splits(trees).enumerate() {
                let covers = covering.iter().map(|tree| tree.cover(Child::node(index)));
                let share = &mut shares[node.feature as usize];
                share.feature = node.feature as usize;
                share.gain += gain;
                share.cover += covers.sum::<f64>();
                share.frequency += 1.0;
            }
        }
        let derived = shares.split_off(self.num_features());
        for (total, columns) in derived.into_iter().zip(self.derived.sources()) {
            for &column in &columns {
                let share = &mut shares[column];
                share.feature = column;
                share.gain += total.gain / columns.len() as f64;
                share.cover += total.cover;
                share.frequency += total.frequency;
            }
        }
        shares.retain(|share| share.frequency > 0.0);
        shares.sort_by(|a, b| b.gain.total_cmp(&a.gain));
        if fractions {
            normalise(&mut shares, |share| &mut share.gain);
            normalise(&mut shares, |share| &mut share.cover);
            normalise(&mut shares, |share| &mut share.frequency);
        }
        Ok(shares)
    }

    /// The threshold of every split on a numerical feature, for a histogram.
    pub fn split_values(&self, feature: usize, rounds: Rounds) -> Result<Vec<f64>> {
        self.check_feature(feature)?;
        let nodes = self.grown_trees(rounds).flat_map(|trees| &trees[0].nodes);
        let splits = nodes.filter(|node| node.feature as usize == feature);
        memory::expect(splits.clone().count(), 2 * size_of::<f64>())?;
        splits
            .map(|node| match node.rule {
                Rule::Numerical { threshold, .. } => Ok(super::table::finite(threshold)),
                Rule::Categorical { .. } => fail!(
                    Parameter,
                    "Cannot compute split value histogram for the categorical feature '{}'",
                    self.schema.name(feature)
                ),
            })
            .collect()
    }
}

fn normalise(shares: &mut [FeatureShare], field: fn(&mut FeatureShare) -> &mut f64) {
    let total: f64 = shares.iter_mut().map(|share| *field(share)).sum();
    if total != 0.0 {
        shares.iter_mut().for_each(|share| *field(share) /= total);
    }
}
