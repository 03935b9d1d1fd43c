//! A split that the search has found.

use super::settings::missing_bin;
use super::sums::Sums;
use crate::binning::FeatureBins;
use crate::data::MissingType;
use crate::model::Rule;

/// Which rows a split sends left.
#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    /// The bins up to `bin` go left.
    Threshold { bin: u32, missing_left: bool },
    /// These bins go left.
    Categories(Vec<u32>),
    /// A threshold that need not be a bin's bound.
    Value(Rule),
}

impl Condition {
    /// The same condition on raw values, as a model stores it.
    pub fn rule(&self, bins: &FeatureBins) -> Rule {
        let missing = bins.missing_type();
        match *self {
            Condition::Value(ref rule) => rule.clone(),
            Condition::Threshold { bin, missing_left } => Rule::Numerical {
                threshold: bins.upper_bound(bin),
                // With two bins, NaN is simply the upper one.
                default_left: missing_left
                    && (missing != MissingType::NaN || missing_bin(bins).is_some()),
                missing,
            },
            Condition::Categories(ref left) => {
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
    pub condition: Condition,
    /// What the split saves beyond `min_gain_to_split`, after any penalties.
    pub gain: f64,
    /// The sums over the rows that go left.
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
