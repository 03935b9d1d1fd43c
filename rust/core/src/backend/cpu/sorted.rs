//! Each numerical feature's rows in order of value, for the `exact` and `approx` tree methods.

use std::ops::Range;

use super::histogram::HistogramPart;
use crate::backend::{Bag, RoundedGradients};
use crate::binning::{BinColumn, Bins, Buffer, FeatureBins, last_double_below};
use crate::data::ZERO_THRESHOLD;
use crate::dataset::{BinnedFeature, Dataset};
use crate::threads::ForkJoinPool;
use crate::tree::GradientPair;
use crate::{Result, fail, memory};

#[derive(Clone, Copy, Debug, bytemuck::Zeroable)]
struct Entry {
    value: f32,
    row: u32,
}

/// The rows that have a value, for each usable feature. Categorical features have none.
pub struct SortedColumns {
    columns: Vec<Vec<Entry>>,
    num_rows: usize,
    /// For each row, whether its weight is zero. Empty if none is.
    is_weightless: Vec<bool>,
}

impl SortedColumns {
    pub fn new(data: &Dataset, pool: &ForkJoinPool) -> Result<Self> {
        let sort = |position: usize| {
            let feature = &data.features()[position];
            let values = match &feature.raw {
                _ if feature.bins.is_categorical() => return Ok(Vec::new()),
                Some(values) => values,
                None => fail!(
                    Parameter,
                    "this tree_method needs a dataset that was built for it"
                ),
            };
            let present = || values.iter().zip(0..).filter(|(value, _)| !value.is_nan());
            let mut entries = memory::with_capacity(present().count())?;
            // A model reads tiny magnitudes as zero.
            let flushed = |value: f64| match value.abs() <= ZERO_THRESHOLD {
                true => 0.0,
                false => value as f32,
            };
            entries.extend(present().map(|(value, row)| Entry {
                value: flushed(value),
                row,
            }));
            entries.sort_unstable_by(|a, b| a.value.total_cmp(&b.value).then(a.row.cmp(&b.row)));
            Ok(entries)
        };
        let columns = pool
            .map(data.features().len(), sort)
            .into_iter()
            .collect::<Result<_>>()?;
        let weights = data.metadata().weight.as_deref();
        let weights = weights.filter(|all| all.contains(&0.0)).unwrap_or_default();
        Ok(SortedColumns {
            columns,
            is_weightless: memory::collected(weights.iter().map(|&weight| weight == 0.0))?,
            num_rows: data.num_rows(),
        })
    }

    /// Whether the feature has missing values and more than one other value.
    pub fn is_varied_and_incomplete(&self, feature: u32) -> bool {
        let column = &self.columns[feature as usize];
        let value = |entry: Option<&Entry>| entry.map(|entry| entry.value);
        column.len() < self.num_rows && value(column.first()) != value(column.last())
    }

    /// The dataset with at most `max_bins` new bins a feature, each of about the same hessian.
    pub fn rebin(
        &self,
        data: &Dataset,
        hessians: Option<&[f32]>,
        max_bins: usize,
        pool: &ForkJoinPool,
    ) -> Result<Dataset> {
        let has_zeros = hessians.is_some_and(|hessians| hessians.contains(&0.0));
        let features = pool.map(self.columns.len(), |position| {
            let (feature, column) = (&data.features()[position], &self.columns[position]);
            if feature.bins.is_categorical() {
                return Ok(feature.clone());
            }
            let starts = match hessians.filter(|_| has_zeros) {
                Some(hessians) => bin_starts_without_zeros(column, hessians, max_bins)?,
                None => bin_starts(column, hessians, max_bins),
            };
            let bounds = starts[1..]
                .iter()
                .map(|&start| last_double_below(column[start].value));
            let bounds = bounds.chain([f64::INFINITY]).collect();
            let bins = match starts.len() + usize::from(column.len() < self.num_rows) {
                ..=0x100 => Bins::U8(self.scatter(column, &starts, |bin| bin as u8)?),
                0x101..=0x1_0000 => Bins::U16(self.scatter(column, &starts, |bin| bin as u16)?),
                _ => Bins::U32(self.scatter(column, &starts, |bin| bin as u32)?),
            };
            Ok(BinnedFeature {
                index: feature.index,
                bins: FeatureBins::from_bounds(bounds, column.len() < self.num_rows),
                column: BinColumn::Dense(bins),
                raw: feature.raw.clone(),
            })
        });
        Ok(data.with_features(features.into_iter().collect::<Result<_>>()?))
    }

    fn scatter<T: bytemuck::Pod + Send + Sync>(
        &self,
        column: &[Entry],
        starts: &[usize],
        narrow: impl Fn(usize) -> T,
    ) -> Result<Buffer<T>> {
        let mut bins = Buffer::zeroed_vec(self.num_rows)?;
        if column.len() < self.num_rows {
            bins.fill(narrow(starts.len()));
        }
        for (bin, &start) in starts.iter().enumerate() {
            let end = starts.get(bin + 1).copied().unwrap_or(column.len());
            column[start..end]
                .iter()
                .for_each(|entry| bins[entry.row as usize] = narrow(bin));
        }
        Ok(Buffer::from_vec(bins))
    }
}

/// The positions at which bins start: every new value if there are few, and otherwise the new
/// values that follow equal shares of the hessian.
fn bin_starts(column: &[Entry], hessians: Option<&[f32]>, max_bins: usize) -> Vec<usize> {
    const RUN: usize = 16;
    let next_value = |at: usize| at + column[at..].partition_point(|e| e.value <= column[at].value);
    let vector = |&at: &usize| Some(next_value(at)).filter(|&next| next < column.len());
    let first = Some(0).filter(|_| !column.is_empty());
    let mut starts: Vec<usize> = std::iter::successors(first, vector)
        .take(max_bins + 1)
        .collect();
    if starts.len() <= max_bins {
        starts.resize(starts.len().max(1), 0);
        return starts;
    }
    let weight = |entry: &Entry| hessians.map_or(1.0, |h| f64::from(h[entry.row as usize].abs()));
    // Sums of short runs are independent of each other, so the processor overlaps their loads.
    let runs: Vec<f64> = column
        .chunks(RUN)
        .map(|run| run.iter().map(weight).sum())
        .collect();
    let share = runs.iter().sum::<f64>() / max_bins as f64;
    starts.truncate(1);
    let (mut before, mut cut) = (0.0, 1);
    for (index, run_weight) in runs.into_iter().enumerate() {
        let mut sum = before;
        before += run_weight;
        for (at, entry) in column.iter().enumerate().skip(index * RUN).take(RUN) {
            if cut == max_bins || before < share * cut as f64 {
                break;
            }
            sum += weight(entry);
            while cut < max_bins && sum >= share * cut as f64 {
                cut += 1;
                starts.extend(vector(&at).filter(|next| Some(next) != starts.last()));
            }
        }
    }
    starts
}

/// As [`bin_starts`], as if the rows of hessian zero were not there.
fn bin_starts_without_zeros(
    column: &[Entry],
    hessians: &[f32],
    max_bins: usize,
) -> Result<Vec<usize>> {
    let counted = column.iter().filter(|e| hessians[e.row as usize] != 0.0);
    let counted = memory::gathered(counted.copied())?;
    let mut starts = bin_starts(&counted, Some(hessians), max_bins);
    for start in &mut starts[1..] {
        *start = column.partition_point(|entry| entry.value < counted[*start].value);
    }
    Ok(starts)
}

/// One feature's sorted rows, grouped by leaf.
#[derive(Default)]
struct Grouped {
    entries: Vec<Entry>,
    leaves: Vec<Range<usize>>,
}

/// The sorted rows of every leaf of a growing tree.
pub struct SortedLeaves {
    pub all: SortedColumns,
    features: Vec<Grouped>,
    /// What each row adds to each layer.
    cells: Vec<Vec<GradientPair>>,
    goes_right: Vec<bool>,
}

impl SortedLeaves {
    pub fn new(all: SortedColumns) -> Result<Self> {
        let grouped = |column: &Vec<Entry>| {
            Ok(Grouped {
                entries: memory::zeroed(column.len())?,
                leaves: Vec::new(),
            })
        };
        Ok(SortedLeaves {
            features: all.columns.iter().map(grouped).collect::<Result<_>>()?,
            cells: Vec::new(),
            goes_right: memory::zeroed(all.num_rows)?,
            all,
        })
    }

    /// Puts the bag's rows in leaf 0, for the features in use.
    pub fn start_tree(
        &mut self,
        gradients: &RoundedGradients<'_>,
        bag: Option<&Bag>,
        in_use: &[bool],
        pool: &ForkJoinPool,
    ) -> Result<()> {
        const CHUNK: usize = 4096;
        for (index, &layer) in gradients.layers().iter().enumerate() {
            if self.cells.len() == index {
                self.cells.push(memory::zeroed(self.all.num_rows)?);
            }
            pool.for_each_chunk(&mut self.cells[index], CHUNK, |first, cells| {
                let rows: [u32; CHUNK] = std::array::from_fn(|row| (first + row) as u32);
                gradients.gather_rounded(layer, &rows[..cells.len()], cells);
            });
        }
        self.cells.truncate(gradients.layers().len());
        // A row of weight zero offers no threshold, unless a custom objective gave it a gradient.
        let is_left_out = |row: usize| {
            bag.is_some_and(|bag| !bag.contains(row))
                || self.all.is_weightless.get(row) == Some(&true)
                    && self
                        .cells
                        .iter()
                        .all(|cells| cells[row] == GradientPair::ZERO)
        };
        pool.for_each(&mut self.features, |feature, grouped| {
            let (column, mut count) = (&self.all.columns[feature], 0);
            for &entry in column.iter().take_while(|_| in_use[feature]) {
                grouped.entries[count] = entry;
                count += usize::from(!is_left_out(entry.row as usize));
            }
            grouped.leaves.clear();
            grouped.leaves.push(0..count);
        });
        Ok(())
    }

    /// Moves `right_rows` from `leaf` to leaf `right`.
    pub fn split<'a>(
        &mut self,
        [leaf, right]: [usize; 2],
        right_rows: impl Iterator<Item = &'a [u32]> + Clone,
        pool: &ForkJoinPool,
    ) -> Result<()> {
        for &row in right_rows.clone().flatten() {
            self.goes_right[row as usize] = true;
        }
        let moved = right_rows.clone().map(<[u32]>::len).sum::<usize>();
        let share = self.features.len().div_ceil(pool.size()).max(1);
        let job = |features| Ok((features, memory::zeroed::<Entry>(moved + 1)?));
        let jobs = self.features.chunks_mut(share).map(job);
        let mut jobs: Vec<(&mut [Grouped], _)> = jobs.collect::<Result<_>>()?;
        pool.for_each(&mut jobs, |_, (features, spare)| {
            for Grouped { entries, leaves } in features.iter_mut() {
                let Range { start, end } = leaves[leaf];
                let (entries, mut left) = (&mut entries[start..end], 0);
                for index in 0..entries.len() {
                    let entry = entries[index];
                    (entries[left], spare[index - left]) = (entry, entry);
                    left += usize::from(!self.goes_right[entry.row as usize]);
                }
                entries[left..].copy_from_slice(&spare[..end - start - left]);
                leaves.resize(leaves.len().max(right + 1), 0..0);
                (leaves[leaf], leaves[right]) = (start..start + left, start + left..end);
            }
        });
        right_rows
            .flatten()
            .for_each(|&row| self.goes_right[row as usize] = false);
        Ok(())
    }

    /// Makes `part` a histogram of this feature alone, with an empty bin 0 and then a bin for each
    /// of the leaf's distinct values. Returns how many of those there are.
    pub fn histogram(&self, leaf: usize, feature: u32, part: &mut HistogramPart) -> Result<usize> {
        let entries = self.entries(leaf, feature);
        let pairs = entries.iter().zip(entries.iter().skip(1));
        let changes = crate::vectorised!(pairs.filter(|(a, b)| a.value != b.value).count());
        let distinct = entries.len().min(1) + changes;
        let layers = part.shape_for_one(distinct + 2, self.cells.len())?;
        for (vectors, cells) in layers.zip(&self.cells) {
            let mut set = |bin: usize, sum: GradientPair| vectors[bin / 8].set(bin % 8, sum);
            let (mut bin, mut previous, mut sum) = (0, f32::NAN, GradientPair::ZERO);
            set(0, sum);
            for entry in entries {
                bin += usize::from(entry.value != previous);
                (previous, sum) = (entry.value, sum + cells[entry.row as usize]);
                set(bin, sum);
            }
            (bin..(distinct + 2).next_multiple_of(8)).for_each(|bin| set(bin, sum));
        }
        Ok(distinct)
    }

    /// The threshold after `bin` of [`SortedLeaves::histogram`]: halfway to the next value, or well
    /// clear of the first or last. These are XGBoost's.
    pub fn threshold(&self, leaf: usize, feature: u32, bin: usize) -> f64 {
        let runs = self
            .entries(leaf, feature)
            .chunk_by(|a, b| a.value == b.value);
        let mut values = [None]
            .into_iter()
            .chain(runs.map(|run| Some(run[0].value)))
            .skip(bin);
        let gap = |value: f32| value.abs() + 1e-6;
        match (values.next().flatten(), values.next().flatten()) {
            (Some(low), Some(high)) => match low.midpoint(high) {
                middle if middle > low => last_double_below(middle),
                _ => last_double_below(high),
            },
            (Some(last), None) if last.is_finite() => last_double_below(last + gap(last)),
            (None, Some(first)) if first.is_finite() => last_double_below(first - gap(first)),
            (None, _) => last_double_below(f32::INFINITY).copysign(-1.0),
            (_, None) => f64::INFINITY,
        }
    }

    fn entries(&self, leaf: usize, feature: u32) -> &[Entry] {
        let Grouped { entries, leaves } = &self.features[feature as usize];
        &entries[leaves[leaf].clone()]
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn thresholds_split_doubles_as_they_split_floats(
            value in prop_oneof![prop::num::f32::NORMAL, Just(0.0), Just(f32::INFINITY)],
        ) {
            let threshold = last_double_below(value);
            prop_assert!((threshold as f32) < value && threshold.next_up() as f32 >= value);
        }
    }

    #[test]
    fn bins_follow_the_hessians() {
        let column: Vec<Entry> = (0..100)
            .map(|row| Entry {
                value: row as f32,
                row,
            })
            .collect();
        assert_eq!(bin_starts(&column, None, 4), [0, 25, 50, 75]);
        let hessians: Vec<f32> = (0..100)
            .map(|row| if row < 10 { 9.0 } else { 1.0 })
            .collect();
        assert_eq!(bin_starts(&column, Some(&hessians), 4), [0, 5, 10, 55]);
        assert_eq!(bin_starts(&column[..3], None, 4), [0, 1, 2]);
    }
}
