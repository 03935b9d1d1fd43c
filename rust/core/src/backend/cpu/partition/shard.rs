//! One thread's share of the partition.
//!
//! A shard is a range of rows that one thread looks after for the whole fit. It is cut into
//! segments that fit the cache, each of which keeps its rows grouped by leaf, ascending within
//! each.

use std::ops::Range;

use super::bitmap;
use super::compress::{self, SLACK};
use crate::backend::{Bag, BinRule, SplitRule};
use crate::binning::{BinColumn, Bins};
use crate::dataset::BinnedFeature;
use crate::simd::{self, add_gathered};
use crate::{Result, memory, vectorised, with_bins};

const SEGMENT_ROWS: usize = 1 << 17;
/// Every split visits every segment, so past this many in a shard they grow instead.
const MAX_SEGMENTS: usize = 32;

/// Neighbouring shards are written by different threads, so none shares a cache line.
#[repr(align(128))]
pub struct Shard {
    segments: Vec<Segment>,
    scratch: Scratch,
}

/// What a segment needs while it is worked on.
struct Scratch {
    spare: Vec<u32>,
    bitmap: Vec<u64>,
}

struct Segment {
    /// It starts at a multiple of 64.
    span: Range<usize>,
    rows: Vec<u32>,
    leaves: Vec<Range<u32>>,
}

impl Shard {
    /// `span` must start at a multiple of 64.
    pub fn new(span: Range<usize>) -> Result<Self> {
        let count = span.len().div_ceil(SEGMENT_ROWS).clamp(1, MAX_SEGMENTS);
        let len = span.len().div_ceil(count).next_multiple_of(64).max(64);
        let segment = |start: usize| {
            let span = start..span.end.min(start + len);
            Ok(Segment {
                rows: memory::zeroed(span.len())?,
                leaves: Vec::new(),
                span,
            })
        };
        let segments = span.clone().step_by(len).map(segment);
        Ok(Shard {
            segments: segments.collect::<Result<_>>()?,
            scratch: Scratch {
                spare: memory::zeroed(len + SLACK)?,
                bitmap: memory::zeroed(len / 64 + SLACK)?,
            },
        })
    }

    /// A leaf's rows, ascending.
    pub fn rows(&self, leaf: usize) -> impl Iterator<Item = &[u32]> + Clone {
        self.segments.iter().map(move |segment| segment.rows(leaf))
    }

    /// Puts the rows of the bag, or all rows, in leaf 0.
    pub fn reset(&mut self, bag: Option<&Bag>) {
        for segment in &mut self.segments {
            segment.reset(bag, &mut self.scratch);
        }
    }

    /// Moves the rows that go right in each of these leaves into a new leaf.
    pub fn split(&mut self, splits: &[(usize, &BinnedFeature, SplitRule)]) {
        for segment in &mut self.segments {
            for (leaf, feature, rule) in splits {
                segment.split(*leaf, feature, rule, &mut self.scratch);
            }
        }
    }

    /// See [`super::Partition::merge_leaves`].
    pub fn merge_leaves(&mut self, merged: &[usize], count: usize) {
        for segment in &mut self.segments {
            segment.merge_leaves(merged, count);
        }
    }

    /// Adds each leaf's value to its rows, which must be all of the shard's. `scores` starts at the
    /// first.
    pub fn add_leaf_values(&mut self, values: &[f64], mut scores: &mut [f64]) {
        for segment in &self.segments {
            let own;
            (own, scores) = scores.split_at_mut(segment.span.len());
            // Scattering leaf numbers stays in cache, and the scores are then visited in order.
            if values.len() <= 256 {
                let leaves = bytemuck::cast_slice_mut(&mut self.scratch.spare);
                segment.write_leaves(leaves, |leaf| leaf as u8);
                add_gathered(simd::level(), values, &leaves[..own.len()], own);
            } else {
                segment.write_leaves(&mut self.scratch.spare, |leaf| leaf as u32);
                for (score, &leaf) in own.iter_mut().zip(&self.scratch.spare) {
                    *score += values[leaf as usize];
                }
            }
        }
    }
}

impl Segment {
    fn rows(&self, leaf: usize) -> &[u32] {
        let Range { start, end } = self.leaves[leaf];
        &self.rows[start as usize..end as usize]
    }

    fn reset(&mut self, bag: Option<&Bag>, scratch: &mut Scratch) {
        let first = self.span.start as u32;
        let numbered = self.rows.iter_mut().zip(first..);
        vectorised!(numbered.for_each(|(row, number)| *row = number));
        let mut count = self.rows.len();
        if let Some(bag) = bag {
            let words = &bag.words[self.span.start / 64..self.span.end.div_ceil(64)];
            scratch.bitmap[..words.len()].copy_from_slice(words);
            let (level, bitmap) = (simd::level(), &scratch.bitmap);
            count = compress::by_bitmap(level, &mut self.rows, bitmap, first, &mut scratch.spare);
        }
        self.leaves.clear();
        self.leaves.push(0..count as u32);
    }

    fn split(
        &mut self,
        leaf: usize,
        feature: &BinnedFeature,
        rule: &SplitRule,
        scratch: &mut Scratch,
    ) {
        let Range { start, end } = self.leaves[leaf];
        let rows = &mut self.rows[start as usize..end as usize];
        let mut left = 0;
        if let (Some(&first), Some(&last)) = (rows.first(), rows.last()) {
            let span = first as usize / 64 * 64..last as usize + 1;
            let spare = &mut scratch.spare;
            left = match (&feature.column, rule) {
                (_, SplitRule::Values(_)) => {
                    compress::by_test(rows, |row| rule.goes_left(feature, row), spare)
                }
                (BinColumn::Dense(bins), SplitRule::Bins(bin_rule))
                    if !is_worth_a_bitmap(bins, bin_rule, rows.len(), span.len()) =>
                {
                    with_bins!(bins, bins => compress::by_bins(rows, bins, bin_rule, spare))
                }
                (column, SplitRule::Bins(bin_rule)) => {
                    let level = simd::level();
                    bitmap::mark_left(level, column, bin_rule, span.clone(), &mut scratch.bitmap);
                    let first = span.start as u32;
                    compress::by_bitmap(level, rows, &scratch.bitmap, first, spare)
                }
            };
            let right = rows.len() - left;
            rows[left..].copy_from_slice(&scratch.spare[..right]);
        }
        self.leaves[leaf].end = start + left as u32;
        self.leaves.push(start + left as u32..end);
    }

    fn merge_leaves(&mut self, merged: &[usize], count: usize) {
        // The leaves below a node lie side by side, each in order, which a merge sort makes use of.
        let mut wholes: Vec<Option<(Range<u32>, bool)>> = vec![None; count];
        for (part, &leaf) in self.leaves.drain(..).zip(merged) {
            wholes[leaf] = Some(match &wholes[leaf] {
                Some((rest, _)) => (part.start.min(rest.start)..part.end.max(rest.end), true),
                None => (part, false),
            });
        }
        for (whole, was_split) in wholes.into_iter().flatten() {
            if was_split {
                self.rows[whole.start as usize..whole.end as usize].sort();
            }
            self.leaves.push(whole);
        }
    }

    fn write_leaves<T: Copy>(&self, out: &mut [T], number: impl Fn(usize) -> T) {
        for leaf in 0..self.leaves.len() {
            let (rows, number) = (self.rows(leaf), number(leaf));
            let mut write = |&row: &u32| out[row as usize - self.span.start] = number;
            let (runs, rest) = rows.as_chunks::<16>();
            for run in runs {
                simd::prefetch_ahead(run);
                run.iter().for_each(&mut write);
            }
            rest.iter().for_each(write);
        }
    }
}

/// Testing every row of a span in vectors beats looking up the leaf's rows, unless they are few.
fn is_worth_a_bitmap(bins: &Bins, bin_rule: &BinRule, rows: usize, span: usize) -> bool {
    let sparsest = match (simd::level(), bins) {
        (simd::Level::Portable, _) => 0,
        (simd::Level::Neon, Bins::U8(_)) => 4,
        (simd::Level::Neon, _) => 0,
        (simd::Level::Avx2, Bins::U8(_)) => 16,
        (_, Bins::U8(_)) => 40,
        _ if matches!(bin_rule, BinRule::Set(_)) => 0,
        (_, Bins::U16(_)) => 12,
        _ => 2,
    };
    span <= sparsest * rows
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::binning::Buffer;
    use crate::simd::Level;

    fn any_rule() -> impl Strategy<Value = BinRule> {
        prop_oneof![
            (0..256u32, prop::option::of(0..256u32))
                .prop_map(|(threshold, flipped)| BinRule::Threshold { threshold, flipped }),
            prop::collection::vec(0..256u32, 0..200).prop_map(BinRule::set),
        ]
    }

    fn columns(bins: &[u8]) -> [BinColumn; 3] {
        let stored = || (0..).zip(bins).filter(|&(_, &bin)| bin != 7);
        [
            BinColumn::Dense(Bins::U8(Buffer::from_vec(bins.to_vec()))),
            BinColumn::Dense(Bins::U16(Buffer::from_vec(
                bins.iter().map(|&b| b.into()).collect(),
            ))),
            BinColumn::Sparse {
                rows: Buffer::from_vec(stored().map(|(row, _)| row).collect()),
                bins: Bins::U8(Buffer::from_vec(stored().map(|(_, &bin)| bin).collect())),
                default_bin: 7,
            },
        ]
    }

    proptest! {
        #[test]
        fn every_kernel_splits_as_a_filter_does(
            cells in prop::collection::vec(any::<(u8, u8)>(), 1..5000),
            one_in in prop::sample::select(vec![1, 2, 16, 128]),
            bin_rule in any_rule(),
        ) {
            let bins: Vec<u8> = cells.iter().map(|cell| cell.0).collect();
            let rows: Vec<u32> =
                (0..).zip(&cells).filter(|(_, cell)| cell.1 % one_in == 0).map(|c| c.0).collect();
            let expected: (Vec<u32>, Vec<u32>) =
                rows.iter().partition(|&&row| bin_rule.goes_left(bins[row as usize].into()));
            let sides = |split: &dyn Fn(&mut [u32], &mut [u32]) -> usize| {
                let (mut left, mut right) = (rows.clone(), vec![0; rows.len() + SLACK]);
                let count = split(&mut left, &mut right);
                (left[..count].to_vec(), right[..rows.len() - count].to_vec())
            };
            let direct = sides(&|rows, spare| compress::by_bins(rows, &bins, &bin_rule, spare));
            prop_assert_eq!(&direct, &expected);
            let wide = Vec::from_iter(bins.iter().map(|&bin| u16::from(bin)));
            let direct = sides(&|rows, spare| compress::by_bins(rows, &wide, &bin_rule, spare));
            prop_assert_eq!(&direct, &expected);
            for column in columns(&bins) {
                for level in Level::supported() {
                    let mut bits = vec![u64::MAX; bins.len().div_ceil(64) + SLACK];
                    bitmap::mark_left(level, &column, &bin_rule, 0..bins.len(), &mut bits);
                    let got = sides(&|rows, spare| compress::by_bitmap(level, rows, &bits, 0, spare));
                    prop_assert_eq!(&got, &expected);
                }
            }
        }
    }
}
