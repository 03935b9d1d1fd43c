//! Percentiles of residuals, found without sorting them.
//!
//! A sample brackets the answer, one pass keeps the few residuals inside the bracket, and
//! selection finds the answer among those.

use super::shared_percentiles;
use crate::collective::RowOwners;
use crate::dataset::Compact;
use crate::math::sum_of;
use crate::memory;
use crate::{Result, vectorised};

/// Fewer rows than this are not worth a sample.
const LEAST_TO_SAMPLE: usize = 256;
/// Rows gathered at a time.
const BATCH: usize = 256;

/// Labels from `offset`, less the scores if there are any.
pub(super) struct Residuals<'a> {
    pub labels: &'a Compact,
    pub offset: usize,
    pub scores: Option<&'a [f64]>,
    /// The weights of the rows that are asked about must be above zero.
    pub weights: Option<&'a [f32]>,
}

/// A residual as an integer that sorts in the same way, its row and its weight.
#[derive(Clone, Copy)]
struct Item {
    key: i64,
    row: u32,
    weight: f32,
}

/// Flips the bits of a negative double so that it sorts as an integer. It is its own inverse.
#[inline(always)]
pub(super) fn sortable(bits: i64) -> i64 {
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

impl Item {
    /// Ties go by row, since their weights may differ.
    fn order(&self) -> i128 {
        i128::from(self.key) << 32 | i128::from(self.row)
    }
}

/// The residuals within a range, and the weights of the others.
#[derive(Default)]
struct Bracket {
    inside: Vec<Item>,
    weight_below: f64,
    total_weight: f64,
    has_rows_below: bool,
    has_rows_above: bool,
}

/// The first residual at which the running weight passes a target.
pub(super) struct Found {
    pub key: i64,
    pub previous: Option<i64>,
    /// How far the target lies past the weight of all before it.
    pub excess: f64,
}

/// Which percentile is wanted, and how it lies between two residuals.
#[derive(Clone, Copy)]
pub(super) struct Level {
    share: f64,
    is_exclusive: bool,
    is_weighted: bool,
}

impl Level {
    /// Without weights, the rank to interpolate at among `count` residuals, from 0.
    fn position(self, count: f64) -> f64 {
        let last = (count - 1.0).max(0.0);
        match self.is_exclusive {
            false => last * self.share,
            true => ((last + 2.0) * self.share - 1.0).clamp(0.0, last),
        }
    }

    /// Weights are rounded to single precision, which must not decide a tie.
    fn slack(self, total_weight: f64) -> f64 {
        total_weight * self.share * f64::from(f32::EPSILON)
    }

    /// What the running weight must pass.
    pub fn target(self, total_weight: f64) -> f64 {
        match self.is_weighted {
            true => total_weight * self.share + self.slack(total_weight),
            false => (self.position(total_weight) + 1.0).min(total_weight.next_down()),
        }
    }

    /// The percentile, which lies some of the way from the previous residual to the one found.
    pub fn value(self, found: &Found, total_weight: f64) -> f64 {
        let share = match self.is_weighted {
            true if found.excess <= 2.0 * self.slack(total_weight) => 0.5,
            false if self.position(total_weight) < total_weight - 1.0 => found.excess,
            _ => 1.0,
        };
        let value = |key: i64| f64::from_bits(sortable(key) as u64);
        match found.previous.filter(|_| share < 1.0).map(value) {
            Some(previous) => previous + share * (value(found.key) - previous),
            None => value(found.key),
        }
    }
}

impl Residuals<'_> {
    /// `None` if there are no rows.
    ///
    /// Without weights it interpolates at rank (n - 1) level + 1, or at (n + 1) level if
    /// `is_exclusive`. With weights it is the residual that minimises the pinball loss, or the
    /// midpoint if two do.
    pub fn percentile(
        &self,
        rows: &[&[u32]],
        level: f64,
        is_exclusive: bool,
    ) -> Result<Option<f64>> {
        if self.weights.is_some() && rows.len() > 1 {
            // Weights must be summed in one way however the threads have cut the rows.
            return self.percentile(&[&memory::joined(rows)?], level, is_exclusive);
        }
        let count: usize = rows.iter().map(|rows| rows.len()).sum();
        let wanted = self.level(level, is_exclusive);
        let search = |(low, high)| -> Result<_> {
            let mut bracket = self.bracket(rows, low, high)?;
            let total = bracket.total_weight;
            let found = bracket.find(wanted.target(total), wanted.is_weighted);
            Ok(found.map(|found| wanted.value(&found, total)))
        };
        match self.guess(rows, count, level).map_or(Ok(None), search)? {
            None => search((i64::MIN, i64::MAX)),
            found => Ok(found),
        }
    }

    /// [`Residuals::percentile`] of each list of rows, and of other workers' if there are any.
    pub fn percentiles(
        &self,
        lists: &[Vec<u32>],
        level: f64,
        is_exclusive: bool,
        owners: &RowOwners,
    ) -> Result<Vec<Option<f64>>> {
        let Some(link) = owners.link() else {
            let percentile = |rows: &Vec<u32>| self.percentile(&[rows], level, is_exclusive);
            return lists.iter().map(percentile).collect();
        };
        shared_percentiles::percentiles(self, lists, self.level(level, is_exclusive), owners, link)
    }

    fn level(&self, share: f64, is_exclusive: bool) -> Level {
        Level {
            share,
            is_exclusive,
            is_weighted: self.weights.is_some(),
        }
    }

    /// Fills `keys` with the residuals of `rows`, as integers that sort in the same way.
    pub fn gather(&self, rows: &[u32], keys: &mut [i64]) {
        fn gather<T: Copy + Into<f64>>(
            labels: &[T],
            scores: Option<&[f64]>,
            rows: &[u32],
            keys: &mut [i64],
        ) {
            for (key, &row) in keys.iter_mut().zip(rows) {
                let score = scores.map_or(0.0, |scores| scores[row as usize]);
                *key = sortable((labels[row as usize].into() - score).to_bits() as i64);
            }
        }
        match self.labels {
            Compact::Bytes(labels) => gather(&labels[self.offset..], self.scores, rows, keys),
            Compact::Singles(labels) => gather(&labels[self.offset..], self.scores, rows, keys),
            Compact::Doubles(labels) => gather(&labels[self.offset..], self.scores, rows, keys),
        }
    }

    pub fn weight(&self, row: u32) -> f32 {
        self.weights.map_or(1.0, |weights| weights[row as usize])
    }

    fn item(&self, key: i64, row: u32) -> Item {
        let weight = self.weight(row);
        Item { key, row, weight }
    }

    /// Keys that almost surely lie on either side of the percentile.
    fn guess(&self, rows: &[&[u32]], count: usize, level: f64) -> Option<(i64, i64)> {
        if count < LEAST_TO_SAMPLE {
            return None;
        }
        let stride = (count.isqrt() / 3) | 1;
        let picked = rows.iter().flat_map(|rows| rows.iter().step_by(stride));
        let picked: Vec<u32> = picked.copied().collect();
        let mut keys = vec![0; picked.len()];
        self.gather(&picked, &mut keys);
        let item = |(key, row)| self.item(key, row);
        let mut sample: Vec<_> = keys.into_iter().zip(picked).map(item).collect();
        sample.sort_unstable_by_key(|item| item.key);
        let weights = || sample.iter().map(|item| f64::from(item.weight));
        let total: f64 = weights().sum();
        let variance = weights().map(|weight| weight * weight).sum::<f64>() / (total * total);
        let margin = 2.5 * (level * (1.0 - level) * variance).sqrt() + variance;
        let key_at = |share: f64| {
            let mut running = 0.0;
            let passes = |item: &&Item| {
                running += f64::from(item.weight);
                running > share * total
            };
            let found = sample.iter().find(passes).filter(|_| share > 0.0);
            found.map(|item| item.key)
        };
        let low = key_at(level - margin).unwrap_or(i64::MIN);
        Some((low, key_at(level + margin).unwrap_or(i64::MAX)))
    }

    fn bracket(&self, rows: &[&[u32]], low: i64, high: i64) -> Result<Bracket> {
        let (mut bracket, mut below, mut count) = (Bracket::default(), 0, 0);
        let (mut keys, mut weights) = ([0; BATCH], [0.0; BATCH]);
        for rows in rows.iter().flat_map(|rows| rows.chunks(BATCH)) {
            let keys = &mut keys[..rows.len()];
            self.gather(rows, keys);
            count += rows.len();
            memory::reserve(&mut bracket.inside, rows.len())?;
            vectorised! {
                below += keys.iter().filter(|&&key| key < low).count();
                // Marking first avoids a branch that goes either way.
                for (keys, rows) in keys.chunks(64).zip(rows.chunks(64)) {
                    let mark = |(bit, &key): (usize, &i64)| u64::from((key >= low) & (key <= high)) << bit;
                    let mut marks = keys.iter().enumerate().map(mark).fold(0, |marks, mark| marks | mark);
                    while marks != 0 {
                        let bit = marks.trailing_zeros() as usize;
                        bracket.inside.push(self.item(keys[bit], rows[bit]));
                        marks &= marks - 1;
                    }
                }
                if let Some(all) = self.weights {
                    for (weight, &row) in weights.iter_mut().zip(rows) {
                        *weight = f64::from(all[row as usize]);
                    }
                    bracket.weight_below += sum_of(keys, &weights, |key, weight| if key < low { weight } else { 0.0 });
                    bracket.total_weight += sum_of(keys, &weights, |_, weight| weight);
                }
            }
        }
        if self.weights.is_none() {
            (bracket.weight_below, bracket.total_weight) = (below as f64, count as f64);
        }
        bracket.has_rows_below = below > 0;
        bracket.has_rows_above = below + bracket.inside.len() < count;
        Ok(bracket)
    }
}

impl Bracket {
    /// `None` if the answer, or the residual before it, lies outside.
    fn find(&mut self, target: f64, is_weighted: bool) -> Option<Found> {
        let (items, mut before) = (&mut self.inside[..], self.weight_below);
        let last = items.len().checked_sub(1)?;
        let index = if is_weighted {
            // Sorting fixes the order in which the weights are summed.
            items.sort_unstable_by_key(Item::order);
            let passes = |item: &Item| {
                let after = before + f64::from(item.weight);
                before = if after > target { before } else { after };
                after > target
            };
            items.iter().position(passes).unwrap_or(last + 1)
        } else {
            let index = (target - before) as usize;
            items.select_nth_unstable_by_key(index.min(last), |item| item.key);
            before += index as f64;
            index
        };
        if (index == 0 && self.has_rows_below) || (index > last && self.has_rows_above) {
            return None;
        }
        // Rounding can put the target past all the weight, which is no tie.
        let excess = if index > last {
            f64::MAX
        } else {
            target - before
        };
        let index = index.min(last);
        Some(Found {
            key: items[index].key,
            previous: items[..index].iter().map(|item| item.key).max(),
            excess,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn by_sorting(values: &[f64], weights: Option<&[f32]>, level: f64) -> f64 {
        let mut order: Vec<_> = (0..values.len()).collect();
        order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        let (value, last) = (|rank: usize| values[order[rank]], values.len() - 1);
        let Some(weights) = weights else {
            let position = last as f64 * level;
            let low = position as usize;
            return value(low) + position.fract() * (value(last.min(low + 1)) - value(low));
        };
        let mut left = level * weights.iter().map(|&weight| f64::from(weight)).sum::<f64>();
        for rank in 0..last {
            left -= f64::from(weights[order[rank]]);
            if left <= 0.0 {
                return value(rank).midpoint(value(rank + usize::from(left == 0.0)));
            }
        }
        value(last)
    }

    #[test]
    fn a_level_near_the_largest_of_few_values_interpolates_all_the_way() {
        let labels = &Compact::new(vec![10.0, 0.0]).unwrap();
        let residuals = Residuals {
            labels,
            offset: 0,
            scores: None,
            weights: None,
        };
        let found = residuals.percentile(&[&[0, 1]], 0.875, false);
        assert_eq!(found.unwrap(), Some(8.75));
    }

    proptest! {
        #[test]
        fn selection_equals_sorting(
            rows in prop::collection::vec((-999..999, 1u8..12), 1..1500),
            coarseness in prop::sample::select(vec![1, 300]),
            level in (1..256).prop_map(|level| f64::from(level) / 256.0),
            is_weighted: bool,
        ) {
            let values: Vec<_> = rows.iter().map(|row| f64::from(row.0 / coarseness)).collect();
            let weights: Vec<_> = rows.iter().map(|row| f32::from(row.1 * row.1) / 4.0).collect();
            let weights = is_weighted.then_some(&weights[..]);
            let labels = Compact::new(values.to_vec()).unwrap();
            let residuals = Residuals { labels: &labels, offset: 0, scores: None, weights };
            let all = Vec::from_iter(0..rows.len() as u32);
            let (first, second) = all.split_at(all.len() / 3);
            let got = residuals.percentile(&[first, second], level, false).unwrap().unwrap();
            prop_assert!((got - by_sorting(&values, weights, level)).abs() < 1e-8);
        }
    }
}
