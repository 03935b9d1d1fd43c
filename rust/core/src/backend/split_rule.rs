//! A split in the form that is quickest to apply to a dataset's rows.

use super::columns::{read_bins, set_bits};
use crate::binning::{BinColumn, Bins, FeatureBins};
use crate::dataset::{BinnedFeature, Compact};
use crate::model::Rule;
use crate::router::Test;
use crate::simd::ByteSet;
use crate::tree::{Condition, missing_bin};

/// How a split sends a dataset's rows.
#[derive(Clone, Debug, PartialEq)]
pub enum SplitRule {
    Bins(BinRule),
    /// By the raw values that the `exact` and `approx` tree methods keep.
    Values(Rule),
}

impl SplitRule {
    pub fn new(condition: &Condition, bins: &FeatureBins) -> Self {
        match *condition {
            Condition::Threshold { bin, missing_left } => SplitRule::Bins(BinRule::Threshold {
                threshold: bin,
                flipped: missing_bin(bins).filter(|&missing| (missing <= bin) != missing_left),
            }),
            Condition::Categories(ref left) => SplitRule::Bins(BinRule::set(left.iter().copied())),
            Condition::Value(ref rule) => SplitRule::Values(rule.clone()),
        }
    }

    #[inline(always)]
    pub fn goes_left(&self, feature: &BinnedFeature, row: usize) -> bool {
        match self {
            SplitRule::Bins(rule) => rule.goes_left(feature.column.get(row)),
            SplitRule::Values(rule) => rule.goes_left(raw_values(feature).get(row)),
        }
    }

    /// Writes 1 for each row from `first_row` on that goes right, and 0 for the others.
    #[inline(always)]
    pub fn flag_right(&self, feature: &BinnedFeature, first_row: usize, flags: &mut [u8]) {
        match self {
            SplitRule::Bins(rule) => rule.flag_right(&feature.column, first_row, flags),
            SplitRule::Values(rule) => {
                let values = raw_values(feature);
                for (flag, row) in flags.iter_mut().zip(first_row..values.len()) {
                    *flag = u8::from(!rule.goes_left(values.get(row)));
                }
            }
        }
    }
}

#[inline(always)]
fn raw_values(feature: &BinnedFeature) -> &Compact {
    feature
        .raw
        .as_ref()
        .expect("datasets for this tree method keep their raw values")
}

/// Which bins of a feature go left.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BinRule {
    /// The bins up to `threshold`, except that `flipped` goes the other way: the missing bin.
    Threshold {
        threshold: u32,
        flipped: Option<u32>,
    },
    /// The bins whose bits are set.
    Set(Vec<u64>),
}

impl BinRule {
    pub fn set(bins: impl IntoIterator<Item = u32>) -> Self {
        let mut words = vec![0];
        for bin in bins {
            let word = bin as usize / 64;
            words.resize(words.len().max(word + 2), 0);
            words[word] |= 1 << (bin % 64);
        }
        BinRule::Set(words)
    }

    #[inline(always)]
    pub fn goes_left(&self, bin: u32) -> bool {
        match self {
            BinRule::Threshold { threshold, flipped } => {
                (bin <= *threshold) != (bin == flipped.unwrap_or(u32::MAX))
            }
            // The last word is zero, and stands for all later ones.
            BinRule::Set(words) => {
                words[(bin as usize / 64).min(words.len() - 1)] >> (bin % 64) & 1 != 0
            }
        }
    }

    /// Writes 1 for each row from `first_row` on that goes right, and 0 for the others.
    #[inline(always)]
    pub fn flag_right(&self, column: &BinColumn, first_row: usize, flags: &mut [u8]) {
        match (self, column) {
            // Comparing at the bins' own width fills the vectors.
            (&BinRule::Threshold { threshold, flipped }, BinColumn::Dense(Bins::U16(bins))) => {
                let threshold = threshold.min(u16::MAX.into()) as u16;
                let flipped = flipped.and_then(|bin| u16::try_from(bin).ok());
                let (flips, flipped) = (flipped.is_some(), flipped.unwrap_or(0));
                for (flag, &bin) in flags.iter_mut().zip(&bins[first_row..]) {
                    *flag = u8::from((bin > threshold) ^ (flips & (bin == flipped)));
                }
            }
            _ => read_bins(column, first_row, flags, |bin| {
                u8::from(!self.goes_left(bin))
            }),
        }
    }

    /// The bins whose bits are set.
    pub fn members(words: &[u64]) -> impl Iterator<Item = u32> {
        let bins = |(first, &word)| set_bits(word).map(move |bit| (first + bit) as u32);
        (0..).step_by(64).zip(words).flat_map(bins)
    }

    /// The same split for a feature whose bins are bytes.
    pub fn byte_test(&self) -> Test {
        let byte = |bin: u32| bin.min(u8::MAX.into()) as u8;
        match *self {
            BinRule::Threshold {
                threshold,
                flipped: None,
            } => Test::above(byte(threshold)),
            BinRule::Threshold {
                threshold,
                flipped: Some(flipped),
            } => Test::AboveExcept {
                threshold: byte(threshold),
                flipped: byte(flipped),
            },
            BinRule::Set(ref words) => {
                let left: ByteSet = Self::members(words)
                    .filter_map(|bin| bin.try_into().ok())
                    .collect();
                Test::InSet(Box::new(left.complement()))
            }
        }
    }
}
