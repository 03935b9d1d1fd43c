//! The kinds of tree that the automatic mode tries. Each effort takes the first few of a list.

use self::Shape::{LeafWise, Symmetric};
use super::encoding::Features::{self, Arithmetic, Crosses, Plain};
use crate::dataset::Dataset;
use crate::params::Params;

/// A kind of tree.
pub struct Candidate {
    pub features: Features,
    shape: Shape,
    /// `lambda_l2`, for one output and weights of 1.
    l2: f64,
    /// `name=value` words.
    parameters: &'static [&'static str],
}

#[derive(Clone, Copy)]
enum Shape {
    /// The depth.
    Symmetric(usize),
    /// `num_leaves` and `min_data_in_leaf`, for data of [`FULL_SIZE_ROWS`] or more.
    LeafWise(usize, usize),
}

/// With fewer training rows, leaf-wise trees and their leaves shrink by the same factor.
const FULL_SIZE_ROWS: f64 = 4000.0;

const fn tree(
    features: Features,
    shape: Shape,
    l2: f64,
    parameters: &'static [&'static str],
) -> Candidate {
    Candidate {
        features,
        shape,
        l2,
        parameters,
    }
}

const RANDOM: &str = "random_thresholds=true";
const VECTOR: &str = "multi_strategy=multi_output_tree";
const BAGGED: &str = "bagging_fraction=0.7 bagging_freq=1";

/// Symmetric trees and small ones win on small, smooth or noisy tables, deep trees with random
/// thresholds where there is little noise, and ordinary trees where exact thresholds matter.
#[rustfmt::skip]
pub static FOR_ANY_OBJECTIVE: [Candidate; 12] = [
    tree(Plain, Symmetric(6), 2.0, &["feature_fraction_bynode=0.8 random_strength=0.5"]),
    tree(Plain, LeafWise(32, 3), 2.0, &[RANDOM]),
    tree(Arithmetic, LeafWise(64, 6), 2.0, &[RANDOM, "feature_fraction=0.5"]),
    tree(Plain, LeafWise(20, 10), 2.0, &["feature_fraction_bynode=0.3"]),
    tree(Arithmetic, Symmetric(5), 3.0, &["feature_fraction_bynode=0.6 random_strength=1"]),
    tree(Crosses, Symmetric(6), 3.0, &["feature_fraction_bynode=0.6 random_strength=1.5"]),
    tree(Crosses, LeafWise(8, 3), 3.0, &[RANDOM]),
    tree(Crosses, Symmetric(4), 3.0, &["feature_fraction_bynode=0.6 random_strength=1"]),
    tree(Plain, LeafWise(96, 3), 2.0, &[RANDOM, "feature_fraction=0.9"]),
    tree(Arithmetic, LeafWise(12, 3), 3.0, &[RANDOM, BAGGED]),
    tree(Plain, Symmetric(4), 3.0, &[BAGGED, "feature_fraction_bynode=0.5"]),
    tree(Crosses, LeafWise(16, 4), 3.0, &[RANDOM, "feature_fraction=0.4"]),
];

/// With many classes, vector leaves are quicker and usually better.
#[rustfmt::skip]
pub static FOR_CLASSES: [Candidate; 7] = [
    tree(Plain, LeafWise(32, 2), 2.0, &[VECTOR, RANDOM, "sketch_size=2"]),
    tree(Plain, LeafWise(48, 5), 2.0, &[VECTOR, "sketch_size=1 feature_fraction_bynode=0.4"]),
    tree(Arithmetic, LeafWise(64, 4), 2.0, &[VECTOR, RANDOM, "sketch_size=2 feature_fraction=0.5"]),
    tree(Crosses, LeafWise(12, 4), 5.0, &[VECTOR, RANDOM, "sketch_size=2 feature_fraction=0.6"]),
    tree(Plain, LeafWise(8, 5), 5.0, &[VECTOR, "sketch_size=2 feature_fraction_bynode=0.3"]),
    tree(Arithmetic, LeafWise(48, 8), 2.0, &[RANDOM, "feature_fraction=0.5"]),
    tree(Plain, Symmetric(6), 3.0, &["feature_fraction_bynode=0.5 random_strength=0.5"]),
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
        let (shape, own) = (self.shape.words(data.num_rows()), self.parameters.join(" "));
        format!("{shape} {own} lambda_l2={l2} min_sum_hessian_in_leaf={least} {categories}")
    }
}

impl Shape {
    fn words(self, num_rows: usize) -> String {
        match self {
            Symmetric(depth) => {
                format!("grow_policy=symmetric max_depth={depth} min_data_in_leaf=1")
            }
            LeafWise(leaves, rows) => {
                let factor = (num_rows as f64 / FULL_SIZE_ROWS).sqrt().min(1.0);
                let [leaves, rows] = [leaves, rows].map(|size| (size as f64 * factor).ceil());
                format!(
                    "num_leaves={} min_data_in_leaf={}",
                    leaves.max(4.0),
                    rows.max(2.0)
                )
            }
        }
    }
}
