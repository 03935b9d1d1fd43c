//! What the search for a split reads of the parameters and of each feature.

use std::sync::atomic::{AtomicU32, Ordering};

use super::gain::{EPSILON, Regulariser, Side};
use super::sums::LeafStats;
use crate::binning::FeatureBins;
use crate::data::MissingType;
use crate::math;
use crate::params::{Params, TreeMethod};
use crate::random::Random;
use crate::simd::Real;

#[derive(Clone, Debug)]
pub struct Settings {
    pub regulariser: Regulariser,
    pub categorical: CategoricalSettings,
    /// `min_data_in_leaf`.
    pub min_rows: f64,
    /// `min_sum_hessian_in_leaf`, but above zero, so that no side is empty.
    pub min_hessian: f64,
    /// The least hessian of all outputs together, in a leaf that holds a vector.
    pub min_vector_hessian: f64,
    pub min_gain: f64,
    /// Set if the tree grows past weak splits and is pruned afterwards.
    pub pruning_gain: Option<f64>,
    monotone_penalty: f64,
    /// Whether a feature that gains too little in a leaf is given up on below it.
    pub drops_weak_features: bool,
    /// Whether a split is compared with its leaf at the output that monotone bounds left it.
    pub bounds_parent_gain: bool,
    /// Whether features compete by the plain gain of their best thresholds.
    pub ranks_by_plain_gain: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct CategoricalSettings {
    pub max_one_hot_bins: usize,
    pub max_left: usize,
    pub min_group_rows: f64,
    pub l2: f64,
    pub smoothing: f64,
}

impl Settings {
    pub fn new(params: &Params) -> Self {
        let (conventions, regulariser) = (params.conventions(), Regulariser::new(params));
        let prunes = conventions.prunes_exact_trees && params.tree_method == TreeMethod::Exact;
        let min_gain = params.min_gain_to_split;
        let min_hessian = params.min_sum_hessian_in_leaf.max(f64::MIN_POSITIVE);
        Settings {
            regulariser,
            categorical: CategoricalSettings {
                max_one_hot_bins: params.max_cat_to_onehot,
                max_left: params.max_cat_threshold,
                min_group_rows: params.min_data_per_group as f64,
                l2: params.cat_l2,
                smoothing: params.cat_smooth,
            },
            min_rows: params.min_data_in_leaf as f64,
            min_hessian,
            min_vector_hessian: match conventions.allows_light_vector_leaves {
                true => f64::MIN_POSITIVE,
                false => min_hessian,
            },
            min_gain: conventions
                .min_gain
                .max(if prunes { 0.0 } else { min_gain }),
            pruning_gain: (prunes && min_gain > 0.0).then_some(min_gain),
            monotone_penalty: params.monotone_penalty,
            drops_weak_features: conventions.drops_weak_features && !params.random_thresholds,
            bounds_parent_gain: conventions.bounds_parent_gain && regulariser.is_bounded,
            ranks_by_plain_gain: !params.extra_trees
                && !params.random_thresholds
                && params.feature_contri.is_empty(),
        }
    }

    pub fn has_rows_to_split(&self, rows: usize) -> bool {
        rows as f64 >= 2.0 * self.min_rows
    }

    /// One output's value in a leaf that holds a vector, given its value in the leaf's `parent`. With
    /// less than `min_sum_hessian_in_leaf` of its own there, it takes no step.
    pub fn vector_output(&self, stats: LeafStats, parent: Option<f64>) -> f64 {
        match parent {
            _ if stats.sums.hessian() < self.min_hessian => 0.0,
            Some(parent) => self.regulariser.output(Side::padded(stats, 0.0), parent),
            None => self.regulariser.root_output(stats),
        }
    }

    /// The gain of that step.
    #[inline(always)]
    pub fn vector_gain<R: Real>(
        &self,
        regulariser: &Regulariser,
        mut side: Side<R>,
        parent: f64,
    ) -> R {
        let hessian = side.hessian;
        side.hessian = hessian + R::splat(EPSILON);
        self.if_heavy(hessian, regulariser.gain(side, parent))
    }

    /// `value` where there is enough hessian for that step, and otherwise zero.
    #[inline(always)]
    pub fn if_heavy<R: Real>(&self, hessian: R, value: R) -> R {
        let is_heavy = R::splat(self.min_hessian).less_or_equal(hessian);
        R::select(is_heavy, value, R::splat(0.0))
    }

    /// The factor that holds back monotone splits near the root.
    pub fn monotone_discount(&self, depth: usize) -> f64 {
        let (penalty, depth) = (self.monotone_penalty, depth as f64);
        EPSILON
            + match penalty {
                0.0 => 1.0,
                _ if penalty >= depth + 1.0 => 0.0,
                ..=1.0 => 1.0 - penalty / math::pow(2.0, depth),
                _ => 1.0 - math::pow(2.0, penalty - 1.0 - depth),
            }
    }
}

/// What the search needs to know of a usable feature.
#[derive(Debug)]
pub struct Feature {
    /// Its index among the usable features, which is how trees and back ends name it.
    pub position: u32,
    pub num_bins: u32,
    pub missing_bin: Option<u32>,
    pub is_categorical: bool,
    /// Where missing values go when it makes no difference: LightGBM says left, XGBoost right.
    pub prefers_missing_right: bool,
    /// Whether bin 0's row count is what the other bins' estimates leave, when missing values go
    /// right. LightGBM does that if bin 0 is the most frequent and there is a NaN bin.
    pub infers_first_bin: bool,
    /// Its monotone constraint: -1, 0 or 1.
    pub monotone: i8,
    /// Its `feature_contri`.
    pub gain_factor: f64,
    /// The state of its generator, under `extra_trees`. One thread at a time searches a feature.
    pub random: Option<AtomicU32>,
}

impl Feature {
    /// Under `extra_trees`, the one candidate to try, out of `choices`.
    #[inline(always)]
    pub fn draw(&self, choices: u32) -> Option<u32> {
        let state = self.random.as_ref()?;
        let mut random = Random {
            state: state.load(Ordering::Relaxed),
        };
        let drawn = (choices > 0).then(|| random.below(choices));
        state.store(random.state, Ordering::Relaxed);
        drawn.or(Some(0))
    }
}

/// The bin of missing values, if splits learn a direction for it.
pub fn missing_bin(bins: &FeatureBins) -> Option<u32> {
    match bins.missing_type() {
        _ if bins.is_categorical() || bins.num_bins() <= 2 => None,
        MissingType::None => None,
        MissingType::Zero => Some(bins.zero_bin()),
        MissingType::NaN => Some(bins.num_bins() as u32 - 1),
    }
}
