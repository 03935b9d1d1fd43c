//! Datasets with derived features after those of the user's columns.

use std::ops::Range;
use std::sync::Arc;

use super::settings::needs_raw;
use super::{BinnedFeature, Compact, Dataset};
use crate::binning::{BinFinder, BinWriter, FeatureBins, sample_rows};
use crate::data::workers::{pool_for, share};
use crate::data::{Reader, Schema, Table};
use crate::derived::{Arithmetic, DerivedFeatures, Key, Operand};
use crate::params::Params;
use crate::threads::{ForkJoinPool, Threads};
use crate::{Result, ensure, memory};

/// What a dataset with derived features knows of them.
#[derive(Debug)]
pub(super) struct Derivation {
    features: DerivedFeatures,
    /// The features of the user's columns, those that are replaced included.
    of_columns: Arc<Vec<BinnedFeature>>,
}

/// Bins derived features, each on the calling thread.
pub(crate) struct DerivedBinner {
    params: Params,
    keeps_raw: bool,
    num_rows: usize,
    /// The rows that bins are chosen from.
    sample: Vec<u32>,
    schema: Schema,
}

impl DerivedBinner {
    pub fn new(data: &Dataset, params: &Params) -> Result<Self> {
        Ok(Self {
            params: Params {
                max_bin: params.max_bin,
                min_data_in_bin: params.min_data_in_bin,
                feature_pre_filter: false,
                ..Params::default()
            },
            keeps_raw: data.settings.keeps_raw || needs_raw(params),
            num_rows: data.num_rows(),
            sample: sample_rows(data.num_rows(), params)?,
            schema: Schema::unnamed(1),
        })
    }

    /// The feature with this index and these values, in bins of its own. `None` if it is constant.
    pub fn define(&self, index: usize, values: &[f32]) -> Result<Option<BinnedFeature>> {
        let table = Table::column_major(values, self.num_rows, 1)?;
        let (reader, sampled) = (Reader::new(&self.schema, &table, false)?, self.sample.len());
        let finder = BinFinder::new(
            &self.params,
            &self.schema,
            &[],
            [sampled, self.num_rows],
            false,
        )?;
        let pool = ForkJoinPool::new(Threads::ONE);
        let mut defined = finder.find_in_rows(&reader, &self.sample, &pool)?.features;
        let bin = |(_, bins)| self.bin(index, bins, values);
        defined.pop().map(bin).transpose()
    }

    fn bin(&self, index: usize, bins: FeatureBins, values: &[f32]) -> Result<BinnedFeature> {
        let table = Table::column_major(values, self.num_rows, 1)?;
        let reader = Reader::new(&self.schema, &table, false)?;
        let (features, pool) = ([(0, &bins)], ForkJoinPool::new(Threads::ONE));
        let mut writer = BinWriter::new(&features, self.num_rows, &reader, None)?;
        writer.write(&features, &reader, 0, self.num_rows, &pool)?;
        let column = writer.finish(&features, self.num_rows, &pool)?.remove(0);
        let raw = || memory::copied(values).map(|values| Compact::Singles(values.into()));
        Ok(BinnedFeature {
            index,
            bins,
            column,
            raw: self.keeps_raw.then(raw).transpose()?,
        })
    }
}

impl Dataset {
    /// Whether this dataset has been given its derived features, even if there were none.
    pub(crate) fn is_derived(&self) -> bool {
        self.derivation.is_some()
    }

    pub(crate) fn derived_features(&self) -> DerivedFeatures {
        let derivation = self.derivation.as_ref();
        derivation.map_or_else(Default::default, |each| each.features.clone())
    }

    /// The usable features among the user's columns, even if derived ones replace them.
    pub(crate) fn column_features(&self) -> &[BinnedFeature] {
        let derivation = self.derivation.as_ref();
        derivation.map_or(&self.features, |each| &each.of_columns)
    }

    /// The same rows with only the user's columns.
    pub(crate) fn underived(&self) -> Self {
        let mut data = self.clone();
        if let Some(derivation) = data.derivation.take() {
            data.features = Arc::clone(&derivation.of_columns);
        }
        data
    }

    /// The same rows without the `replaced` columns, and with `binned`: the usable ones among
    /// `features`, ascending.
    pub(crate) fn with_derived(
        &self,
        features: DerivedFeatures,
        replaced: &[usize],
        binned: impl Iterator<Item = BinnedFeature>,
    ) -> Self {
        let data = self.underived();
        let kept = data.features.iter();
        let kept = kept.filter(|feature| !replaced.contains(&feature.index));
        let of_columns = Arc::clone(&data.features);
        Self {
            features: Arc::new(kept.cloned().chain(binned).collect()),
            derivation: Some(Arc::new(Derivation {
                features,
                of_columns,
            })),
            ..data
        }
    }

    /// This validation set with the derived features of `train`, computed as its model will.
    pub(crate) fn with_derived_features_of(
        &self,
        train: &Dataset,
        params: &Params,
    ) -> Result<Self> {
        let derived = train.derived_features();
        if self.derived_features() == derived {
            return Ok(self.clone());
        }
        ensure!(
            self.underived().shares_bins_with(&train.underived()),
            Data,
            "the data is binned differently from the training data; build it with the training \
             dataset as its reference"
        );
        let binner = DerivedBinner::new(self, params)?;
        let bin = |index: usize, values: &[f32]| {
            let feature = train.position_of(index).map(|at| &train.features[at]);
            let bin = |feature: &BinnedFeature| binner.bin(index, feature.bins.clone(), values);
            feature.map(bin).transpose()
        };
        let pool = pool_for(self.num_rows() * derived.len(), params.num_threads);
        let first = self.num_features();
        let arithmetic = derived.arithmetic.iter().zip(first..);
        let arithmetic = share(&pool, arithmetic, |(feature, index)| {
            bin(index, &self.arithmetic_values(feature)?)
        })?;
        let mut end = first + derived.arithmetic.len();
        let tables = derived.tables.iter().map(|table| {
            end += table.width();
            (table, end - table.width())
        });
        let tables = share(&pool, tables, |(table, first)| {
            let mut entries = self.category_keys(&table.key, 0..self.num_rows())?;
            table.find(&mut entries);
            let feature = |feature| {
                let values = entries.iter().map(|&entry| table.value(entry, feature));
                bin(first + feature, &memory::collected(values)?)
            };
            (0..table.width()).map(feature).collect::<Result<Vec<_>>>()
        })?;
        let columns = train.column_features().iter().map(|feature| feature.index);
        let replaced = Vec::from_iter(columns.filter(|&index| train.position_of(index).is_none()));
        let binned = arithmetic.into_iter().chain(tables.into_iter().flatten());
        Ok(self.with_derived(derived, &replaced, binned.flatten()))
    }

    /// Each row's value of an arithmetic feature.
    pub(crate) fn arithmetic_values(&self, feature: &Arithmetic) -> Result<Vec<f32>> {
        let mut values = memory::with_capacity(self.num_rows())?;
        for rows in self.stripes() {
            let read = |operand: Operand| self.source_values(operand.column, rows.clone());
            let [left, right] = feature.operands.map(read);
            let value = |(a, b)| feature.value(f32::from_bits(a), f32::from_bits(b));
            values.extend(left?.into_iter().zip(right?).map(value));
        }
        Ok(values)
    }

    /// Some rows' keys.
    pub(crate) fn category_keys(&self, key: &Key, rows: Range<usize>) -> Result<Vec<u64>> {
        let mut keys = memory::zeroed(rows.len())?;
        for (place, &column) in key.columns.iter().enumerate() {
            let categories = self.source_values(column, rows.clone())?;
            key.append(place, categories.into_iter(), &mut keys);
        }
        Ok(keys)
    }
}
