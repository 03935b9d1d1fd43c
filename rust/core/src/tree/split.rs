//! A split that the search has found.

use super::gain::Bounds;
use crate::backend::{Fork, Route, Sums, missing_bin};
use crate::binning::FeatureBins;
use crate::data::MissingType;
use crate::model::Rule;

#[derive(Clone, Debug, PartialEq)]
pub enum Cut {
    /// The bins up to `bin` go left.
    Threshold { bin: u32, missing_left: bool },
    /// These bins go left.
    Categories(Vec<u32>),
    /// A threshold that need not be a bin's bound.
    Value(Rule),
}

impl Cut {
    pub fn fork(&self, bins: &FeatureBins) -> Fork {
        match *self {
            Cut::Threshold { bin, missing_left } => {
                Fork::Bins(Route::up_to(bin, missing_bin(bins), missing_left))
            }
            Cut::Categories(ref left) => Fork::Bins(Route::among(left.iter().copied())),
            Cut::Value(ref rule) => Fork::Values(rule.clone()),
        }
    }

    pub fn rule(&self, bins: &FeatureBins) -> Rule {
        let missing = bins.missing_type();
        match *self {
            Cut::Value(ref rule) => rule.clone(),
            Cut::Threshold { bin, missing_left } => Rule::Numerical {
                threshold: bins.upper_bound(bin),
                // With two bins, NaN is simply the upper one.
                default_left: missing_left
                    && (missing != MissingType::NaN || missing_bin(bins).is_some()),
                missing,
            },
            Cut::Categories(ref left) => {
                let mut categories: Vec<u32> = left.iter().map(|&b| bins.category(b)).collect();
                categories.sort_unstable();
                Rule::Categorical {
                    categories,
                    missing,
                    default_left: false,
                }
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    /// A position among the dataset's usable features.
    pub feature: u32,
    pub cut: Cut,
    /// What the split saves beyond `min_gain_to_split`, after any penalties.
    pub gain: f64,
    pub left: Sums,
    /// The left and the right child's outputs.
    pub outputs: [f64; 2],
}

impl Split {
    /// Equal gains go to the lower feature.
    #[inline(always)]
    pub fn beats(&self, other: Option<&Split>) -> bool {
        other.is_none_or(|other| (self.gain, other.feature) > (other.gain, self.feature))
    }
}

/// What searching one feature of one leaf gave.
pub enum Outcome {
    /// No cut leaves enough on both sides.
    NoRoom,
    /// No cut gains enough.
    NoGain,
    Found(Split),
}

/// The limits on the left and the right child's outputs.
pub type ChildBounds<R = f64> = [Bounds<R>; 2];
