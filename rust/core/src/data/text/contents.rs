//! A whole text file, read without binning.

use std::path::Path;

use super::{Rows, TextFile};
use crate::Result;
use crate::data::{MAX_FEATURES, Schema, Table};
use crate::params::Params;

/// What a CSV, TSV or LibSVM file holds. A list is empty if the file lacks that column.
pub struct FileContents {
    /// The features.
    pub table: Table<'static>,
    /// Each row's label.
    pub label: Vec<f64>,
    /// Each row's weight.
    pub weight: Vec<f32>,
    /// Each row's query.
    pub query_ids: Vec<i64>,
    /// What the user should be told of the reading.
    pub warnings: Vec<String>,
}

impl FileContents {
    /// Reads a file as `header`, `label_column` and the like in `params` say. To train on a file,
    /// use [`Dataset::from_file`](crate::dataset::Dataset::from_file), and to predict for one,
    /// [`Model::read_file`](crate::model::Model::read_file).
    pub fn read(path: &Path, params: &Params, has_label: bool) -> Result<Self> {
        let file = match has_label {
            true => TextFile::for_training(path, params, &[], None)?,
            // With room for any number of features, no column is taken for a label.
            false => TextFile::for_prediction(path, params, &Schema::unnamed(MAX_FEATURES), false)?,
        };
        let Rows { table, extras } = file.read()?;
        Ok(Self {
            table,
            label: extras.label,
            weight: extras.weight,
            query_ids: extras.query_ids,
            warnings: Vec::from_iter(file.warnings.into_iter().chain(extras.label_warning)),
        })
    }
}
