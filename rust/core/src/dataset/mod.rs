//! Binned features with their labels: what training reads.

mod bin_sampler;
mod binary;
mod build;
mod combine;
mod compact;
mod counts;
mod cuts;
mod derived;
mod dump;
mod encoding;
mod fields;
mod file;
mod metadata;
mod sample;
mod settings;
mod sources;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use bin_sampler::BinSampler;
pub use build::DatasetBuilder;
use build::FeatureSetup;
pub use compact::Compact;
pub(crate) use counts::{CategoryCounts, NumberCounts, TrainingCounts};
use derived::Derivation;
pub(crate) use derived::DerivedBinner;
pub use metadata::Metadata;
pub(crate) use sample::Sample;
use settings::BinParams;
use sources::SourceValues;

use crate::binning::{BinColumn, FeatureBins, FoundBins};
use crate::collective::{Collective, RowOwners};
pub use crate::data::ColumnChoice;
use crate::data::{Schema, Table};
use crate::params::Params;
use crate::{Result, ensure};

/// A feature that trees can split on.
#[derive(Clone, Debug, PartialEq)]
pub struct BinnedFeature {
    /// The column's position among all the features.
    pub index: usize,
    pub bins: FeatureBins,
    pub column: BinColumn,
    /// Every row's value, kept for numerical features when linear trees or an exact tree method
    /// need it.
    pub raw: Option<Compact>,
}

/// What [`Dataset::build`] is told of a table's columns.
#[derive(Clone, Debug, Default)]
pub struct DatasetOptions {
    /// Feature names in place of the table's.
    pub names: Option<Vec<String>>,
    /// The categorical features. `None` takes the `categorical_feature` parameter and the
    /// unordered category columns. String columns are always categorical.
    pub categorical: Option<Vec<ColumnChoice>>,
}

/// Cheap to clone. Changing a clone's metadata leaves the original as it was.
#[derive(Clone, Debug)]
pub struct Dataset {
    schema: Schema,
    features: Arc<Vec<BinnedFeature>>,
    categorical: Arc<Vec<usize>>,
    /// For categorical features, the first and last of each run of codes that binning met.
    seen_codes: Arc<BTreeMap<usize, Vec<[u32; 2]>>>,
    /// Set by the first fit. A dataset of other rows or columns needs a cell of its own.
    counts: Arc<OnceLock<Arc<TrainingCounts>>>,
    metadata: Arc<Metadata>,
    settings: Arc<BinParams>,
    source_values: SourceValues,
    derivation: Option<Arc<Derivation>>,
    cache_folder: Option<PathBuf>,
    warnings: Vec<String>,
}

impl Dataset {
    /// Bins a table that has one label for each row. [`Dataset::build`] has more options.
    pub fn new(table: &Table<'_>, label: &[f64], params: &Params) -> Result<Self> {
        Self::build(table, DatasetOptions::default(), params, None)?.with_label(label)
    }

    /// Bins a validation set as this dataset is binned.
    pub fn create_valid(&self, table: &Table<'_>, label: &[f64], params: &Params) -> Result<Self> {
        Self::build(table, DatasetOptions::default(), params, Some(self))?.with_label(label)
    }

    fn with_label(mut self, label: &[f64]) -> Result<Self> {
        self.metadata_mut().set_field("label", Some(label), 1)?;
        Ok(self)
    }

    /// Sets the label, the weight or another per-row field; see [`Metadata::set_field`]. Clones of
    /// this dataset, and so fits that have begun, keep the old values.
    pub fn set_field(&mut self, name: &str, values: Option<&[f64]>, columns: usize) -> Result<()> {
        self.unshared_metadata()?.set_field(name, values, columns)
    }

    /// Replaces all the per-row fields.
    pub fn set_metadata(&mut self, metadata: Metadata) -> Result<()> {
        let (given, rows) = (metadata.num_rows, self.num_rows());
        ensure!(
            given == rows,
            Data,
            "the fields are for {given} rows, but the dataset has {rows}"
        );
        self.metadata = Arc::new(metadata);
        Ok(())
    }

    /// Groups the rows into queries by an identifier for each. A query's rows must be adjacent.
    pub fn set_query_ids(&mut self, ids: &[i64]) -> Result<()> {
        self.unshared_metadata()?.set_query_ids(ids)
    }

    /// Makes these rows one worker's share of a dataset, in which they have the ascending numbers
    /// `rows`. A query must lie within one of those ranges. A validation set's share may be empty.
    ///
    /// Every worker calls this before it sets any field, and from then on all must use their shares
    /// in the same ways and order. Fits and metrics are then those of the whole.
    pub fn share_rows(&mut self, link: Arc<dyn Collective>, rows: &[Range<usize>]) -> Result<()> {
        let (held, named) = (self.num_rows(), rows.iter().map(Range::len).sum::<usize>());
        ensure!(held == named, Data, "a worker has {held} rows, not {named}");
        let owners = RowOwners::new(link, rows)?;
        build::check_rows(owners.total(held))?;
        self.unshared_metadata()?.owners = owners;
        Ok(())
    }

    /// Roughly the bytes that the bins and labels take.
    pub fn memory_size(&self) -> usize {
        let stored = |feature: &BinnedFeature| match &feature.column {
            BinColumn::Sparse { rows, .. } => 5 * rows.len(),
            _ => self.num_rows(),
        };
        self.features.iter().map(stored).sum::<usize>() + 8 * self.num_rows()
    }

    /// Why training with `params` needs the raw data binned again, if it does. The text names the
    /// parameter and both values. Only parameters that the user gave count.
    pub fn needs_rebinning(&self, params: &Params) -> Option<String> {
        // Training reports a name that is no feature's.
        let params = self.schema.with_bin_positions(params).ok()?;
        self.settings.conflict(&params)
    }

    /// As [`Dataset::needs_rebinning`], for the raw values that derived features need.
    pub(crate) fn lacks_sources(&self, params: &Params) -> Option<String> {
        self.settings.lacks_sources(params)
    }

    /// Whether a bin means the same in both, as a validation set's must.
    pub fn shares_bins_with(&self, other: &Dataset) -> bool {
        let same = |(ours, theirs): (&BinnedFeature, &BinnedFeature)| {
            ours.index == theirs.index && ours.bins == theirs.bins
        };
        self.num_features() == other.num_features()
            && self.schema.labelled_features() == other.schema.labelled_features()
            && self.features.len() == other.features.len()
            && (Arc::ptr_eq(&self.features, &other.features)
                || self.features.iter().zip(&*other.features).all(same))
    }

    /// Renames the features.
    pub fn set_feature_names(&mut self, names: Vec<String>) -> Result<()> {
        self.schema = self.schema.with_given_names(names)?;
        Ok(())
    }

    /// The same rows with their features binned another way.
    pub(crate) fn with_features(&self, features: Vec<BinnedFeature>) -> Self {
        Self {
            features: Arc::new(features),
            ..self.clone()
        }
    }

    /// A reference that gives each of these features one bin, for datasets that are only needed for
    /// their raw values.
    pub(crate) fn uncut(schema: Schema, features: &[usize], params: &Params) -> Result<Self> {
        let one_bin = |&index| (index, FeatureBins::from_bounds(vec![f64::INFINITY], true));
        let found = FoundBins {
            features: features.iter().map(one_bin).collect(),
            ..FoundBins::default()
        };
        let setup = FeatureSetup {
            schema,
            categorical: Vec::new(),
            texts: Vec::new(),
        };
        let mut reference = setup.into_reference(found, params)?;
        reference.warnings.clear();
        Ok(reference)
    }

    /// The label's column in the text file that this came from, or else 0.
    pub(crate) fn label_index(&self) -> usize {
        self.settings.label_index().min(self.num_features())
    }

    /// The bins of any column: 0 if it is not usable.
    pub fn num_bins(&self, index: usize) -> usize {
        self.position_of(index)
            .map_or(0, |position| self.features[position].bins.num_bins())
    }

    /// Where the bins are kept in a mapped file, if they are. Other copies of them belong there
    /// too; see [`Arena`](crate::binning::Arena).
    pub(crate) fn cache_folder(&self) -> Option<&Path> {
        self.cache_folder.as_deref()
    }

    /// The warnings of building it. A second call gives nothing.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    /// The number of rows.
    pub fn num_rows(&self) -> usize {
        self.metadata.num_rows
    }

    /// All the columns, usable or not.
    pub fn num_features(&self) -> usize {
        self.schema.num_features()
    }

    /// The features' names and category labels.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The usable features, by ascending index.
    pub(crate) fn features(&self) -> &[BinnedFeature] {
        &self.features
    }

    /// Where a column is in [`Dataset::features`], if it is usable.
    pub(crate) fn position_of(&self, index: usize) -> Option<usize> {
        self.features
            .binary_search_by_key(&index, |feature| feature.index)
            .ok()
    }

    /// The categorical columns, usable or not, ascending.
    pub fn categorical_features(&self) -> &[usize] {
        &self.categorical
    }

    /// The labels, weights and other per-row fields.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// For a dataset that may have clones, which share the metadata until it is changed.
    pub(crate) fn unshared_metadata(&mut self) -> Result<&mut Metadata> {
        if Arc::get_mut(&mut self.metadata).is_none() {
            self.metadata = Arc::new(self.metadata.copied()?);
        }
        Ok(self.metadata_mut())
    }

    pub(crate) fn metadata_mut(&mut self) -> &mut Metadata {
        Arc::make_mut(&mut self.metadata)
    }
}
