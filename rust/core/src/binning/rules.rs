//! From the parameters and one feature's sample to its bins.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::tally::{Tallier, Tally};
use super::{Definition, FeatureBins, bounds, categories};
use crate::data::{MAX_CATEGORY, MissingType, Schema};
use crate::params::Params;
use crate::sort::Keyed;
use crate::{Error, Result, ensure, files};

/// A bin other than zero's is the most frequent only with this share of the sample.
const DOMINANT_SHARE: f64 = 0.7;

/// What defining features gave.
#[derive(Default)]
pub(crate) struct Outcome {
    /// The usable features, ascending.
    pub features: Vec<(usize, FeatureBins)>,
    /// Whether `min_data_in_leaf` alone ruled out a feature.
    pub any_filtered: bool,
    pub warnings: Vec<String>,
}

impl Outcome {
    pub fn append(&mut self, later: Outcome) {
        self.features.extend(later.features);
        self.any_filtered |= later.any_filtered;
        self.warnings.extend(later.warnings);
    }
}

pub(crate) struct Rules<'r> {
    params: &'r Params,
    schema: &'r Schema,
    /// Ascending.
    categorical: &'r [usize],
    forced: BTreeMap<usize, Vec<f64>>,
    sample_rows: usize,
    /// The value of the sampled rows that are not listed.
    absent: f64,
    /// `min_data_in_leaf`, scaled to the sample.
    least_leaf_rows: u32,
}

impl<'r> Rules<'r> {
    pub fn new(
        params: &'r Params,
        schema: &'r Schema,
        categorical: &'r [usize],
        sample_rows: usize,
        total_rows: usize,
        absent: f64,
    ) -> Result<Self> {
        let (given, features) = (params.max_bin_by_feature.len(), schema.num_features());
        ensure!(
            given == 0 || given == features,
            Parameter,
            "max_bin_by_feature has length {given}, but the number of features is {features}"
        );
        let forced = match params.forcedbins_filename.as_str() {
            "" => BTreeMap::new(),
            path => read_forced(Path::new(path), features)?,
        };
        let least_leaf_rows =
            (params.min_data_in_leaf as f64 * sample_rows as f64 / total_rows as f64) as u32;
        Ok(Self {
            params,
            schema,
            categorical,
            forced,
            sample_rows,
            absent,
            least_leaf_rows,
        })
    }

    /// Adds a feature to `outcome` if it is usable.
    pub(super) fn define<T: Keyed>(
        &self,
        feature: usize,
        pieces: &[&[T]],
        tallier: &mut Tallier,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let is_categorical = self.categorical.binary_search(&feature).is_ok();
        let is_empty = pieces.iter().all(|piece| piece.is_empty());
        if is_empty && !is_categorical && !self.forced.contains_key(&feature) {
            return Ok(());
        }
        let counted = tallier.tally(pieces, self.sample_rows, self.absent, self.nan_is_zero())?;
        self.define_counted(feature, counted, outcome)
    }

    pub(super) fn nan_is_zero(&self) -> bool {
        !self.params.use_missing || self.params.zero_as_missing
    }

    /// As [`Rules::define`], from the feature's distinct values and its number of NaN.
    pub(super) fn define_counted(
        &self,
        feature: usize,
        (tally, nans): (Tally, u32),
        outcome: &mut Outcome,
    ) -> Result<()> {
        let params = self.params;
        let is_categorical = self.categorical.binary_search(&feature).is_ok();
        let forced = self.forced.get(&feature);
        let max_bin = params
            .max_bin_by_feature
            .get(feature)
            .copied()
            .unwrap_or(params.max_bin);
        let max_bin = max_bin.clamp(2, i32::MAX as usize);
        let (definition, missing, counts) = if is_categorical {
            self.warn_of_codes(feature, tally, &mut outcome.warnings);
            self.categorical_bins(feature, tally, nans, max_bin)?
        } else {
            self.numerical_bins(tally, nans, max_bin, forced)
        };
        if counts.len() < 2 || tally.rows() == 0 {
            return Ok(());
        }
        let rows = tally.rows() + nans;
        if params.feature_pre_filter
            && !(is_categorical && counts.len() > 2)
            && !self.can_split(&counts, rows)
        {
            outcome.any_filtered = true;
            return Ok(());
        }
        let mut bins = FeatureBins::new(definition, missing);
        bins.range = (tally.values[0], tally.values[tally.len() - 1]);
        let share = |bin: u32| f64::from(counts[bin as usize]) / f64::from(rows);
        bins.most_frequent_bin = (0..counts.len() as u32)
            .find(|&bin| share(bin) >= DOMINANT_SHARE)
            .unwrap_or(bins.zero_bin);
        bins.most_frequent_share = share(bins.most_frequent_bin);
        outcome.features.push((feature, bins));
        Ok(())
    }

    /// The definition, the missing type and the sampled rows in each bin.
    fn numerical_bins(
        &self,
        tally: Tally,
        nans: u32,
        max_bin: usize,
        forced: Option<&Vec<f64>>,
    ) -> (Definition, MissingType, Vec<u32>) {
        let params = self.params;
        let budget = max_bin - usize::from(nans > 0);
        let bounds = match forced {
            Some(forced) => bounds::around_forced(tally, budget, params.min_data_in_bin, forced),
            None if params.conventions().cuts_at_values => {
                bounds::at_values(tally, budget, params.min_data_in_bin)
            }
            None => bounds::around_zero(tally, budget, params.min_data_in_bin),
        };
        let missing = match nans {
            1.. => MissingType::NaN,
            0 if params.use_missing && params.zero_as_missing && bounds.len() != 2 => {
                MissingType::Zero
            }
            0 => MissingType::None,
        };
        let mut start = 0;
        let counts = bounds.iter().map(|&bound| {
            let end = tally.up_to(bound);
            tally.rows_in(std::mem::replace(&mut start, end)..end)
        });
        let counts = counts.chain((nans > 0).then_some(nans)).collect();
        (Definition::Bounds(bounds), missing, counts)
    }

    fn categorical_bins(
        &self,
        feature: usize,
        tally: Tally,
        nans: u32,
        max_bin: usize,
    ) -> Result<(Definition, MissingType, Vec<u32>)> {
        // The lists below have an entry for each distinct code.
        crate::memory::expect(tally.len(), 64)?;
        let admitted = categories::admit(tally, nans, max_bin, self.params.min_data_in_bin);
        let largest = admitted
            .categories
            .iter()
            .map(|&(code, _)| code)
            .max()
            .unwrap_or(0);
        ensure!(
            largest <= u64::from(MAX_CATEGORY),
            Data,
            "categorical feature '{}' has the code {largest}, above the limit of {MAX_CATEGORY}; \
             number its categories from 0, or give it as a category or string column",
            self.schema.name(feature)
        );
        let (codes, mut counts): (_, Vec<u32>) = admitted
            .categories
            .iter()
            .map(|&(code, rows)| (code as u32, rows))
            .unzip();
        counts.insert(0, tally.rows() + nans - counts.iter().sum::<u32>());
        let missing = if admitted.is_complete {
            MissingType::None
        } else {
            MissingType::NaN
        };
        Ok((Definition::categories(codes), missing, counts))
    }

    fn warn_of_codes(&self, feature: usize, tally: Tally, warnings: &mut Vec<String>) {
        let mut warn = |what: &str| {
            warnings.push(format!(
                "categorical feature '{}' {what}",
                self.schema.name(feature)
            ))
        };
        if tally.up_to(-1.0) > 0 {
            warn("has negative codes, which count as missing");
        }
        if tally
            .values
            .iter()
            .any(|value| value.is_finite() && value.fract() != 0.0)
        {
            warn(
                "has fractional codes, which are rounded toward zero; give it as a category column to keep them apart",
            );
        }
        if self.forced.contains_key(&feature) {
            warn("cannot have forced bins, so those in forcedbins_filename are ignored");
        }
    }

    fn can_split(&self, counts: &[u32], rows: u32) -> bool {
        let mut left = 0;
        counts[..counts.len() - 1].iter().any(|count| {
            left += count;
            left.min(rows - left) >= self.least_leaf_rows
        })
    }
}

/// Reads `[{"feature": 0, "bin_upper_bound": [0.3, 0.35]}, ...]`.
fn read_forced(path: &Path, num_features: usize) -> Result<BTreeMap<usize, Vec<f64>>> {
    let fault = |cause: String| {
        Error::Parameter(format!("forcedbins_filename {}: {cause}", path.display()))
    };
    let entries: Vec<Value> =
        serde_json::from_slice(&files::read(path)?).map_err(|cause| fault(cause.to_string()))?;
    let mut forced: BTreeMap<usize, Vec<f64>> = BTreeMap::new();
    for (position, entry) in entries.iter().enumerate() {
        let feature = entry["feature"]
            .as_u64()
            .filter(|&feature| feature < num_features as u64);
        let feature = feature.ok_or_else(|| {
            fault(format!(
                "entry {position} needs a \"feature\" below {num_features}"
            ))
        })?;
        let bounds = entry["bin_upper_bound"]
            .as_array()
            .and_then(|list| list.iter().map(Value::as_f64).collect::<Option<Vec<_>>>());
        let bounds = bounds.ok_or_else(|| {
            fault(format!(
                "entry {position} needs a list of numbers as \"bin_upper_bound\""
            ))
        })?;
        let all = forced.entry(feature as usize).or_default();
        all.extend(bounds);
        all.dedup();
    }
    forced.retain(|_, bounds| !bounds.is_empty());
    Ok(forced)
}
