//! Finds one feature's bins from its sample.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::value_counts::{SampleShape, ValueCounter, ValueCounts};
use super::{Definition, FeatureBins, bounds};
use crate::data::{MAX_CATEGORY, MissingType, Schema};
use crate::params::Params;
use crate::sort::Keyed;
use crate::{Error, Result, ensure, files, memory};

/// A bin other than zero's is the most frequent only with this share of the sample.
const DOMINANT_SHARE: f64 = 0.7;
/// Codes that are more scattered than this are not recorded, as they would swell the model's file.
const MAX_CODE_RUNS: usize = 4096;

/// The bins that were found for some features.
#[derive(Default)]
pub(crate) struct FoundBins {
    /// The usable features, ascending.
    pub features: Vec<(usize, FeatureBins)>,
    /// Whether `min_data_in_leaf` alone ruled out a feature.
    pub any_filtered: bool,
    /// For categorical features, usable or not, the first and last of each run of sampled codes.
    pub codes: Vec<(usize, Vec<[u32; 2]>)>,
    pub warnings: Vec<String>,
}

impl FoundBins {
    pub fn append(&mut self, later: FoundBins) {
        self.features.extend(later.features);
        self.any_filtered |= later.any_filtered;
        self.codes.extend(later.codes);
        self.warnings.extend(later.warnings);
    }
}

/// LightGBM's `BinMapper::FindBin`, with the settings that all features share.
pub(crate) struct BinFinder<'r> {
    params: Cow<'r, Params>,
    schema: &'r Schema,
    /// Ascending.
    categorical: &'r [usize],
    forced: BTreeMap<usize, Vec<f64>>,
    pub(super) shape: SampleShape,
    /// `min_data_in_leaf`, scaled to the sample.
    min_sampled_in_leaf: u32,
}

impl<'r> BinFinder<'r> {
    pub fn new(
        params: &'r Params,
        schema: &'r Schema,
        categorical: &'r [usize],
        [sampled_rows, total_rows]: [usize; 2],
        absent_is_nan: bool,
    ) -> Result<Self> {
        let params = schema.with_bin_positions(params)?;
        let (given, features) = (params.max_bin_by_feature.len(), schema.num_features());
        ensure!(
            given == 0 || given == features,
            Parameter,
            "max_bin_by_feature has length {given}, but the number of features is {features}"
        );
        let scaled = params.min_data_in_leaf as f64 * sampled_rows as f64 / total_rows as f64;
        Ok(Self {
            schema,
            categorical,
            forced: read_forced(&params.forcedbins_filename, features)?,
            shape: SampleShape {
                rows: sampled_rows as u32,
                absent_is_nan,
                nan_is_zero: !params.use_missing || params.zero_as_missing,
            },
            min_sampled_in_leaf: scaled as u32,
            params,
        })
    }

    /// Adds a feature's bins to `found`, if it can be split.
    pub(super) fn find<T: Keyed>(
        &self,
        feature: usize,
        parts: &[&[T]],
        counter: &mut ValueCounter,
        found: &mut FoundBins,
    ) -> Result<()> {
        let is_categorical = self.categorical.binary_search(&feature).is_ok();
        let is_empty = parts.iter().all(|part| part.is_empty());
        if is_empty && !is_categorical && !self.forced.contains_key(&feature) {
            return Ok(());
        }
        self.find_from_counts(feature, counter.count(parts, self.shape)?, found)
    }

    /// As [`BinFinder::find`], from the feature's distinct values and its number of NaN.
    pub(super) fn find_from_counts(
        &self,
        feature: usize,
        (counts, nans): (ValueCounts, u32),
        found: &mut FoundBins,
    ) -> Result<()> {
        let params = &*self.params;
        let is_categorical = self.categorical.binary_search(&feature).is_ok();
        let max_bin = params.max_bin_by_feature.get(feature);
        let max_bin = 2.max(*max_bin.unwrap_or(&params.max_bin));
        let (mut bins, bin_rows) = if is_categorical {
            self.warn_of_codes(feature, counts, &mut found.warnings);
            (found.codes).extend(code_runs(counts).map(|runs| (feature, runs)));
            self.categorical_bins(feature, counts, nans, max_bin)?
        } else {
            self.numerical_bins(feature, counts, nans, max_bin)
        };
        if bin_rows.len() < 2 || counts.rows() == 0 {
            return Ok(());
        }
        let rows = counts.rows() + nans;
        let has_many_categories = is_categorical && bin_rows.len() > 2;
        if params.feature_pre_filter && !has_many_categories && !self.can_split(&bin_rows, rows) {
            found.any_filtered = true;
            return Ok(());
        }
        bins.range = (counts.values[0], counts.values[counts.len() - 1]);
        let share = |bin: u32| f64::from(bin_rows[bin as usize]) / f64::from(rows);
        let dominant = (0..bin_rows.len() as u32).find(|&bin| share(bin) >= DOMINANT_SHARE);
        bins.most_frequent_bin = dominant.unwrap_or(bins.zero_bin);
        bins.most_frequent_share = share(bins.most_frequent_bin);
        found.features.push((feature, bins));
        Ok(())
    }

    /// The bins, and the sampled rows in each.
    fn numerical_bins(
        &self,
        feature: usize,
        counts: ValueCounts,
        nans: u32,
        max_bin: usize,
    ) -> (FeatureBins, Vec<u32>) {
        let (params, max_bins) = (&*self.params, max_bin - usize::from(nans > 0));
        let min_rows = params.min_data_in_bin;
        let bounds = match self.forced.get(&feature) {
            Some(forced) => bounds::around_forced(counts, max_bins, min_rows, forced),
            None if params.conventions().cuts_at_values => {
                bounds::at_values(counts, max_bins, min_rows)
            }
            None => bounds::around_zero(counts, max_bins, min_rows),
        };
        let zero_is_missing = params.use_missing && params.zero_as_missing;
        let missing = match nans {
            1.. => MissingType::NaN,
            0 if zero_is_missing && bounds.len() != 2 => MissingType::Zero,
            0 => MissingType::None,
        };
        let mut start = 0;
        let bin_rows = bounds.iter().map(|&bound| {
            let end = counts.up_to(bound);
            counts.rows_in(std::mem::replace(&mut start, end)..end)
        });
        let bin_rows = bin_rows.chain((nans > 0).then_some(nans)).collect();
        (
            FeatureBins::new(Definition::Bounds(bounds), missing),
            bin_rows,
        )
    }

    /// The commonest categories get a bin: enough to fill `max_bin`, and more if that leaves out
    /// over 1% of the rows, but no rare ones. Bin 0 holds the rest.
    fn categorical_bins(
        &self,
        feature: usize,
        counts: ValueCounts,
        nans: u32,
        max_bin: usize,
    ) -> Result<(FeatureBins, Vec<u32>)> {
        // The lists below have an entry for each distinct code.
        memory::expect(counts.len(), 64)?;
        let valid = counts.slice(counts.up_to(-1.0)..counts.len());
        let has_missing = nans > 0 || valid.rows() < counts.rows();
        let mut categories: Vec<(u64, u32)> = Vec::new();
        for (position, &value) in valid.values.iter().enumerate().filter(|_| valid.rows() > 0) {
            match categories.last_mut() {
                Some((code, rows)) if *code == value as u64 => *rows += valid.count(position),
                _ => categories.push((value as u64, valid.count(position))),
            }
        }
        categories.sort_by_key(|&(_, rows)| Reverse(rows));

        let wanted_bins = max_bin.min(categories.len() + usize::from(has_missing));
        let wanted_rows = (f64::from(valid.rows() as f32 * 0.99) + 0.5) as u32;
        let (mut codes, mut bin_rows, mut covered) = (Vec::new(), vec![0], 0);
        for &(code, rows) in &categories {
            let has_enough = covered >= wanted_rows && bin_rows.len() >= wanted_bins;
            if has_enough || codes.len() >= 2 && (rows as usize) < self.params.min_data_in_bin {
                break;
            }
            ensure!(
                code <= u64::from(MAX_CATEGORY),
                Data,
                "categorical feature '{}' has the code {code}, above the limit of {MAX_CATEGORY}; \
                 number its categories from 0, or give it as a category or string column",
                self.schema.name(feature)
            );
            codes.push(code as u32);
            bin_rows.push(rows);
            covered += rows;
        }
        bin_rows[0] = counts.rows() + nans - covered;
        let missing = match has_missing || codes.len() < categories.len() {
            true => MissingType::NaN,
            false => MissingType::None,
        };
        Ok((
            FeatureBins::new(Definition::categories(codes), missing),
            bin_rows,
        ))
    }

    fn warn_of_codes(&self, feature: usize, counts: ValueCounts, warnings: &mut Vec<String>) {
        let name = self.schema.name(feature);
        let mut warn = |what: &str| warnings.push(format!("categorical feature '{name}' {what}"));
        if counts.up_to(-1.0) > 0 {
            warn("has negative codes, which count as missing");
        }
        let is_fraction = |value: &f64| value.is_finite() && value.fract() != 0.0;
        if counts.values.iter().any(is_fraction) {
            warn(
                "has fractional codes, which are rounded toward zero; give it as a category \
                 column to keep them apart",
            );
        }
        if self.forced.contains_key(&feature) {
            warn("cannot have forced bins, so those in forcedbins_filename are ignored");
        }
    }

    fn can_split(&self, bin_rows: &[u32], rows: u32) -> bool {
        let mut left = 0;
        bin_rows[..bin_rows.len() - 1].iter().any(|count| {
            left += count;
            left.min(rows - left) >= self.min_sampled_in_leaf
        })
    }
}

/// The first and last of each run of category codes, unless there are too many runs.
fn code_runs(counts: ValueCounts) -> Option<Vec<[u32; 2]>> {
    let mut runs: Vec<[u32; 2]> = Vec::new();
    for &value in &counts.values[counts.up_to(-1.0)..] {
        let (code, is_full) = (value as u32, runs.len() == MAX_CODE_RUNS);
        match runs.last_mut() {
            Some([_, last]) if code - *last <= 1 => *last = code,
            _ if is_full => return None,
            _ => runs.push([code, code]),
        }
    }
    Some(runs)
}

/// An entry in the list of `forcedbins_filename`.
#[derive(Deserialize)]
struct ForcedBounds {
    feature: usize,
    bin_upper_bound: Vec<f64>,
}

fn read_forced(path: &str, num_features: usize) -> Result<BTreeMap<usize, Vec<f64>>> {
    let mut forced: BTreeMap<usize, Vec<f64>> = BTreeMap::new();
    if path.is_empty() {
        return Ok(forced);
    }
    let text = files::read(Path::new(path))?;
    let entries: Vec<ForcedBounds> = serde_json::from_slice(files::without_byte_order_mark(&text))
        .map_err(|cause| Error::Parameter(format!("forcedbins_filename {path}: {cause}")))?;
    for (position, entry) in entries.into_iter().enumerate() {
        ensure!(
            entry.feature < num_features,
            Parameter,
            "forcedbins_filename {path}: entry {position} needs a \"feature\" below {num_features}"
        );
        let bounds = forced.entry(entry.feature).or_default();
        bounds.extend(entry.bin_upper_bound);
        bounds.dedup();
    }
    forced.retain(|_, bounds| !bounds.is_empty());
    Ok(forced)
}
