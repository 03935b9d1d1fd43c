//! Text files, read without binning.

use std::path::PathBuf;

use leafwise_core::data::text::{Rows, TextFile};
use leafwise_core::data::{MAX_FEATURES, Schema};
use numpy::PyArray1;
use pyo3::prelude::*;

use super::cells::Vector;
use crate::errors::detached;
use crate::params::PyParams;
use crate::table::PyTable;

/// Labels, weights and query identifiers, each empty if the file lacks it.
type Extras<'py> = (Vector<'py, f64>, Vector<'py, f32>, Vector<'py, i64>);

/// A text file's features, whether they are sparse, its other columns, and the reader's warnings.
#[pyfunction]
pub(super) fn read_text<'py>(
    py: Python<'py>,
    path: PathBuf,
    params: &PyParams,
    has_label: bool,
) -> PyResult<(PyTable, bool, Extras<'py>, Vec<String>)> {
    let (Rows { table, extras }, warnings) = detached(py, || {
        let file = match has_label {
            true => TextFile::for_training(&path, &params.inner, &[], None)?,
            // With room for any number of features, no column is taken for a label.
            false => {
                TextFile::for_prediction(&path, &params.inner, &Schema::unnamed(MAX_FEATURES))?
            }
        };
        Ok((file.read()?, file.warnings))
    })?;
    let extras = (
        PyArray1::from_vec(py, extras.label),
        PyArray1::from_vec(py, extras.weight),
        PyArray1::from_vec(py, extras.query_ids),
    );
    let is_sparse = table.is_sparse();
    Ok((
        PyTable(table),
        is_sparse,
        extras,
        warnings,
    ))
}
