//! How the training rows fall into each feature's bins, which a model keeps to measure drift.
//!
//! Bins are merged into about ten groups. Over hundreds of bins, chance alone would give a fresh
//! sample a large PSI.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{BinnedFeature, Dataset};
use crate::binning::{Bin, BinColumn, Bins, FeatureBins};
use crate::data::ZERO_THRESHOLD;
use crate::data::workers::{pool_for, share};
use crate::{Result, ensure, memory, with_bins};

/// The groups of about equal size that bins are merged into.
const GROUPS: u64 = 10;
/// Below this many rows, counting in several tables costs more than it saves.
const ROWS_FOR_LANES: usize = 2048;

/// The training rows in each group of each feature. A feature's other rows are missing, or in a
/// category too rare for a bin.
#[derive(Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct TrainingCounts {
    pub rows: u32,
    /// Whether a missing number was counted as zero.
    pub nan_is_zero: bool,
    /// By ascending feature.
    pub numerical: Vec<NumberCounts>,
    pub categorical: Vec<CategoryCounts>,
}

/// A feature, the greatest value of each group but the last, and each group's rows. It is a tuple,
/// as a file may list very many.
#[derive(Debug, Deserialize, PartialEq, Serialize)]
pub struct NumberCounts(pub usize, pub Vec<f64>, pub Vec<u32>);

#[derive(Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct CategoryCounts {
    pub feature: usize,
    /// The codes in each group.
    pub groups: Vec<Vec<u32>>,
    pub counts: Vec<u32>,
    /// The first and last of each run of codes that binning met. Empty if that is not known.
    pub seen: Vec<[u32; 2]>,
    /// Those of them that have a bin and no row, as in a subset. Ascending.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub absent: Vec<u32>,
}

impl TrainingCounts {
    /// About how many numbers it holds.
    pub fn size(&self) -> usize {
        let of_numbers = self.numerical.iter().map(|each| 2 * each.2.len());
        let of_categories = self.categorical.iter().map(|each| {
            let codes: usize = each.groups.iter().map(Vec::len).sum();
            codes + each.counts.len() + 2 * each.seen.len() + each.absent.len()
        });
        of_numbers.chain(of_categories).sum()
    }

    /// Checks counts that were read from a file.
    pub fn validate(&self, num_features: usize) -> Result<()> {
        let fit = |feature: usize, groups: usize, counts: &[u32]| {
            let rows: u64 = counts.iter().copied().map(u64::from).sum();
            feature < num_features && counts.len() == groups && rows <= self.rows.into()
        };
        let are_numbers = |each: &NumberCounts| fit(each.0, each.1.len() + 1, &each.2);
        let are_codes = |each: &CategoryCounts| fit(each.feature, each.groups.len(), &each.counts);
        ensure!(
            self.rows > 0
                && self.numerical.iter().all(are_numbers)
                && self.categorical.iter().all(are_codes),
            Model,
            "its counts of the training rows are damaged"
        );
        Ok(())
    }
}

impl CategoryCounts {
    /// Whether training had a code that is in no group.
    pub fn is_rare(&self, code: u32) -> bool {
        let run = self.seen.partition_point(|&[_, last]| last < code);
        self.seen.get(run).is_some_and(|&[first, _]| first <= code)
            && self.absent.binary_search(&code).is_err()
    }
}

impl Dataset {
    /// Counts the rows of the user's columns, once for all the fits on this dataset. On workers,
    /// all must call this.
    pub(crate) fn training_counts(&self, num_threads: i32) -> Result<Arc<TrainingCounts>> {
        if self.metadata.owners.is_shared() {
            return self.count_rows(num_threads).map(Arc::new);
        }
        if let Some(known) = self.counts.get() {
            return Ok(Arc::clone(known));
        }
        // Counted outside the cell's lock, which a forked child could inherit.
        let counts = Arc::new(self.count_rows(num_threads)?);
        Ok(Arc::clone(self.counts.get_or_init(|| counts)))
    }

    fn count_rows(&self, num_threads: i32) -> Result<TrainingCounts> {
        /// About what a feature's groups take.
        const FEATURE_BYTES: usize = 320;
        let (features, owners) = (self.column_features(), &self.metadata.owners);
        let mut all = memory::zeroed(features.iter().map(|each| each.bins.num_bins()).sum())?;
        let pool = pool_for(self.memory_size() / 8, num_threads);
        share(
            &pool,
            by_feature(features, &mut all),
            |(feature, counts)| {
                count_bins(&feature.column, self.num_rows(), counts);
                Ok(())
            },
        )?;
        owners.reduce(&mut all, u32::saturating_add)?;

        memory::expect(features.len(), FEATURE_BYTES)?;
        let mut found = TrainingCounts {
            rows: owners.total(self.num_rows()) as u32,
            nan_is_zero: self.settings.nan_is_zero(),
            ..TrainingCounts::default()
        };
        for &feature in self.categorical.iter() {
            found.categorical.push(CategoryCounts {
                feature,
                seen: self.seen_codes.get(&feature).cloned().unwrap_or_default(),
                ..CategoryCounts::default()
            });
        }
        for (BinnedFeature { index, bins, .. }, counts) in by_feature(features, &mut all) {
            match self.categorical.binary_search(index) {
                Ok(place) => group_categories(bins, counts, &mut found.categorical[place]),
                Err(_) => found.numerical.push(group_numbers(*index, bins, counts)),
            }
        }
        Ok(found)
    }
}

/// Each feature with its part of `counts`, which has a place for every bin.
fn by_feature<'a>(
    features: &'a [BinnedFeature],
    mut counts: &'a mut [u32],
) -> impl Iterator<Item = (&'a BinnedFeature, &'a mut [u32])> + Send {
    features.iter().map(move |feature| {
        let own = counts.split_off_mut(..feature.bins.num_bins());
        (feature, own.unwrap_or_default())
    })
}

fn count_bins(column: &BinColumn, num_rows: usize, counts: &mut [u32]) {
    match column {
        BinColumn::Dense(Bins::U8(bins)) if num_rows >= ROWS_FOR_LANES => count_bytes(bins, counts),
        BinColumn::Dense(bins) => with_bins!(bins, bins => count_each(bins, counts)),
        BinColumn::Sparse {
            rows,
            bins,
            default_bin,
        } => {
            with_bins!(bins, bins => count_each(bins, counts));
            counts[*default_bin as usize] += (num_rows - rows.len()) as u32;
        }
    }
}

fn count_each<B: Bin>(bins: &[B], counts: &mut [u32]) {
    for &bin in bins {
        counts[bin.into() as usize] += 1;
    }
}

/// Neighbouring rows go to different tables, so that equal bins do not wait for each other.
fn count_bytes(bins: &[u8], counts: &mut [u32]) {
    const LANES: usize = 8;
    // The extra places keep the same bin of two tables out of one cache set.
    let mut tables = [[0u32; 256 + 16]; LANES];
    let (rows, rest) = bins.as_chunks::<LANES>();
    for bins in rows {
        for (table, &bin) in tables.iter_mut().zip(bins) {
            table[usize::from(bin)] += 1;
        }
    }
    count_each(rest, counts);
    for table in &tables {
        (counts.iter_mut().zip(table)).for_each(|(count, more)| *count += more);
    }
}

/// Runs of bins with about equal rows. A bin that fills a group is alone in it, and none is empty
/// unless all the bins are.
fn merged(counts: &[u32]) -> Vec<Range<usize>> {
    let total: u64 = counts.iter().copied().map(u64::from).sum();
    let (mut groups, mut start) = (Vec::new(), 0);
    // The rows before the open group and before this bin, and those at which the group is full.
    let (mut closed, mut passed, mut full) = (0, 0, total.div_ceil(GROUPS));
    for (bin, count) in counts.iter().copied().map(u64::from).enumerate() {
        if count > 0 && passed > closed && (passed >= full || count * GROUPS >= total) {
            groups.push(std::mem::replace(&mut start, bin)..bin);
            (closed, full) = (
                passed,
                ((passed * GROUPS / total + 1) * total).div_ceil(GROUPS),
            );
        }
        passed += count;
    }
    groups.push(start..counts.len());
    groups
}

fn group_numbers(feature: usize, bins: &FeatureBins, counts: &[u32]) -> NumberCounts {
    let bounds = bins.upper_bounds();
    let (groups, total) = (merged(&counts[..bounds.len()]), counts.iter().sum::<u32>());
    let edge = |next: &Range<usize>| {
        let (bin, bound) = (next.start - 1, bounds[next.start - 1]);
        // An edge may move a little way into a bin of few rows, and so lose half of its digits.
        let slack = match bin > 0 && counts[bin] <= total / 100 {
            true => (bound - bounds[bin - 1]) * 1e-6,
            false => bound - bound.next_down(),
        };
        shortened(bound, slack.max(ZERO_THRESHOLD))
    };
    let edges = groups[1..].iter().map(edge).collect();
    let rows = groups.into_iter().map(|group| counts[group].iter().sum());
    NumberCounts(feature, edges, rows.collect())
}

/// The number with the fewest decimals that is below `bound` by no more than `slack`.
fn shortened(bound: f64, slack: f64) -> f64 {
    let scales = std::iter::successors(Some(1.0), |scale: &f64| Some(scale * 10.0));
    let mut rounded = scales.take(16).map(|scale| (bound * scale).floor() / scale);
    let near = rounded.find(|rounded| (0.0..=slack).contains(&(bound - rounded)));
    near.unwrap_or(bound)
}

/// Bins come in order of frequency, so a group holds categories that are about as common.
fn group_categories(bins: &FeatureBins, counts: &[u32], found: &mut CategoryCounts) {
    let (mut codes, mut rows) = (Vec::new(), Vec::new());
    for (&code, &count) in bins.categories().iter().zip(&counts[1..]) {
        if count == 0 {
            found.absent.push(code);
        } else {
            codes.push(code);
            rows.push(count);
        }
    }
    found.absent.sort_unstable();
    let groups = match codes.len() as u64 <= GROUPS {
        true => Vec::from_iter((0..codes.len()).map(|place| place..place + 1)),
        false => merged(&rows),
    };
    for group in groups {
        found.counts.push(rows[group.clone()].iter().sum());
        found.groups.push(codes[group].to_vec());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bins_merge_into_tenths_and_a_heavy_one_stays_alone() {
        assert_eq!(
            merged(&[1; 30]),
            Vec::from_iter((0..10).map(|at| 3 * at..3 * at + 3))
        );
        assert_eq!(merged(&[0, 1, 1, 96, 0, 1, 1, 0]), [0..3, 3..5, 5..8]);
        assert_eq!(merged(&[0, 0]).len(), 1);
    }

    #[test]
    fn bytes_are_counted_as_a_plain_loop_counts_them() {
        let bins = Vec::from_iter((0..5003u32).map(|row| (row * row % 251) as u8));
        let (mut fast, mut plain) = ([0; 251], [0; 251]);
        count_bytes(&bins, &mut fast);
        count_each(&bins, &mut plain);
        assert_eq!(fast, plain);
    }
}
