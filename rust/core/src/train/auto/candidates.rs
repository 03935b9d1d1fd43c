//! The kinds of tree that the automatic mode tries. Each effort takes the first few of a list.

use super::encoding::Features::{self, Arithmetic, Crosses, Plain};
use crate::dataset::Dataset;
use crate::params::Params;

/// A kind of tree.
pub struct Candidate {
    pub features: Features,
    /// `lambda_l2`, for one output and weights of 1.
    l2: f64,
    /// `name=value` words.
    parameters: &'static [&'static str],
}

const fn tree(features: Features, l2: f64, parameters: &'static [&'static str]) -> Candidate {
    Candidate {
        features,
        l2,
        parameters,
    }
}

const SYMMETRIC: &str = "grow_policy=symmetric min_data_in_leaf=1";
const RANDOM: &str = "random_thresholds=true";
const VECTOR: &str = "multi_strategy=multi_output_tree sketch_size=2";
const QUICK_VECTOR: &str = "multi_strategy=multi_output_tree sketch_size=1";
const BAGGED: &str = "bagging_fraction=0.7 bagging_freq=1";

/// Symmetric trees win on small, smooth or noisy tables, deep trees with random thresholds where
/// there is little noise, and ordinary trees where exact thresholds matter.
#[rustfmt::skip]
pub static FOR_ANY_OBJECTIVE: [Candidate; 10] = [
    tree(Plain, 2.0, &[SYMMETRIC, "max_depth=6 feature_fraction_bynode=0.8 random_strength=0.5"]),
    tree(Plain, 2.0, &[RANDOM, "num_leaves=32 min_data_in_leaf=3"]),
    tree(Arithmetic, 2.0, &[RANDOM, "num_leaves=64 min_data_in_leaf=6 feature_fraction=0.5"]),
    tree(Plain, 2.0, &["num_leaves=20 min_data_in_leaf=10 feature_fraction_bynode=0.3"]),
    tree(Arithmetic, 3.0, &[SYMMETRIC, "max_depth=5 feature_fraction_bynode=0.6 random_strength=1"]),
    tree(Crosses, 3.0, &[SYMMETRIC, "max_depth=6 feature_fraction_bynode=0.6 random_strength=1.5"]),
    tree(Plain, 2.0, &[RANDOM, "num_leaves=96 min_data_in_leaf=3 feature_fraction=0.9"]),
    tree(Arithmetic, 3.0, &[RANDOM, BAGGED, "num_leaves=12 min_data_in_leaf=3"]),
    tree(Plain, 3.0, &[SYMMETRIC, BAGGED, "max_depth=4 feature_fraction_bynode=0.5"]),
    tree(Crosses, 3.0, &[RANDOM, "num_leaves=16 min_data_in_leaf=4 feature_fraction=0.4"]),
];

/// With many classes, vector leaves are quicker and usually better.
#[rustfmt::skip]
pub static FOR_CLASSES: [Candidate; 7] = [
    tree(Plain, 2.0, &[VECTOR, RANDOM, "num_leaves=32 min_data_in_leaf=2"]),
    tree(Plain, 2.0, &[QUICK_VECTOR, "num_leaves=48 min_data_in_leaf=5 feature_fraction_bynode=0.4"]),
    tree(Arithmetic, 2.0, &[VECTOR, RANDOM, "num_leaves=64 min_data_in_leaf=4 feature_fraction=0.5"]),
    tree(Crosses, 5.0, &[VECTOR, RANDOM, "num_leaves=12 min_data_in_leaf=4 feature_fraction=0.6"]),
    tree(Plain, 5.0, &[VECTOR, "num_leaves=8 min_data_in_leaf=5 feature_fraction_bynode=0.3"]),
    tree(Arithmetic, 2.0, &[RANDOM, "num_leaves=48 min_data_in_leaf=8 feature_fraction=0.5"]),
    tree(Plain, 3.0, &[SYMMETRIC, "max_depth=6 feature_fraction_bynode=0.5 random_strength=0.5"]),
];

/// LightGBM's limits on sets of categories are too strict for the small features that are left
/// once the large ones have become target statistics.
const CATEGORIES: &str = "min_data_per_group=1 cat_l2=0 cat_smooth=1";

impl Candidate {
    /// Its `name=value` words. The limits that are sums of hessians follow the weights.
    pub fn words(&self, params: &Params, data: &Dataset) -> String {
        let mean = |weights: &Vec<f32>| {
            weights.iter().map(|&each| f64::from(each)).sum::<f64>() / weights.len() as f64
        };
        let weight = data.metadata().weight.as_ref().map_or(1.0, mean);
        let (l2, least) = match params.objective.is_multiclass() {
            true => (0.2 * self.l2, 1e-3),
            false => (self.l2, 0.5),
        };
        let [l2, least] = [l2, least].map(|limit| (limit * weight) as f32);
        let categories = match data.categorical_features() {
            [] => "",
            _ => CATEGORIES,
        };
        let own = self.parameters.join(" ");
        format!("{own} lambda_l2={l2} min_sum_hessian_in_leaf={least} {categories}")
    }
}
