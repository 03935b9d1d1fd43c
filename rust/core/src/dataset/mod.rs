//! Binned features with their labels: what training reads.
#![allow(unused)]

mod metadata;

use std::path::Path;
use std::sync::Arc;

pub use metadata::Metadata;

use crate::Result;
use crate::binning::{BinColumn, Buffer, FeatureBins};
use crate::data::{Schema, Table};
use crate::params::Params;

/// A feature that trees can split on.
#[derive(Clone, Debug, PartialEq)]
pub struct BinnedFeature {
    /// The column's position among all the features.
    pub index: usize,
    pub bins: FeatureBins,
    pub column: BinColumn,
    /// Every row's value, kept for numerical features when linear trees or an exact tree method
    /// need it.
    pub raw: Option<Buffer<f32>>,
}

/// A column, as the user picks it.
#[derive(Clone, Debug, PartialEq)]
pub enum ColumnChoice {
    /// Counting from 0.
    Index(usize),
    Name(String),
}

#[derive(Clone, Debug, Default)]
pub struct DatasetOptions {
    /// Feature names in place of the table's.
    pub names: Option<Vec<String>>,
    /// The categorical features. `None` takes the `categorical_feature` parameter, or else the
    /// unordered category columns. String columns are always categorical.
    pub categorical: Option<Vec<ColumnChoice>>,
}

/// Cheap to clone. Changing a clone's metadata leaves the original as it was.
#[derive(Clone, Debug)]
pub struct Dataset {
    schema: Schema,
    features: Arc<Vec<BinnedFeature>>,
    categorical: Arc<Vec<usize>>,
    metadata: Arc<Metadata>,
    warnings: Vec<String>,
}

impl Dataset {
    /// Bins a table. With a reference, it takes that dataset's schema and bins, and its
    /// [`Dataset::features`] line up with the reference's.
    pub fn build(
        table: &Table,
        options: DatasetOptions,
        params: &Params,
        reference: Option<&Dataset>,
    ) -> Result<Self> {
        todo!()
    }

    /// Reads a text file, with its side files, or a binary dataset.
    pub fn from_file(
        path: &Path,
        options: DatasetOptions,
        params: &Params,
        reference: Option<&Dataset>,
    ) -> Result<Self> {
        todo!()
    }

    pub fn load(path: &Path) -> Result<Self> {
        todo!()
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        todo!()
    }

    /// What [`Dataset::save`] writes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        todo!()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        todo!()
    }

    /// The given rows, in that order and with the same bins. Rows may repeat.
    pub fn subset(&self, rows: &[u32]) -> Result<Self> {
        todo!()
    }

    /// Appends the features of a dataset with as many rows.
    pub fn add_features_from(&mut self, other: &Dataset) -> Result<()> {
        todo!()
    }

    /// Why training with `params` needs the raw data binned again, if it does. The text names the
    /// parameter and both values.
    pub fn needs_rebinning(&self, params: &Params) -> Option<String> {
        todo!()
    }

    /// Whether a bin means the same in both, as a validation set's must.
    pub fn shares_bins_with(&self, other: &Dataset) -> bool {
        todo!()
    }

    pub fn set_feature_names(&mut self, names: Vec<String>) -> Result<()> {
        todo!()
    }

    /// What building had to say to the user. A second call gives nothing.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    pub fn num_rows(&self) -> usize {
        self.metadata.num_rows
    }

    /// All the columns, usable or not.
    pub fn num_features(&self) -> usize {
        self.schema.num_features()
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The usable features, by ascending index.
    pub fn features(&self) -> &[BinnedFeature] {
        &self.features
    }

    /// Where a column is in [`Dataset::features`], if it is usable.
    pub fn position_of(&self, index: usize) -> Option<usize> {
        self.features
            .binary_search_by_key(&index, |feature| feature.index)
            .ok()
    }

    /// The categorical columns, usable or not, ascending.
    pub fn categorical_features(&self) -> &[usize] {
        &self.categorical
    }

    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    pub fn metadata_mut(&mut self) -> &mut Metadata {
        Arc::make_mut(&mut self.metadata)
    }
}
