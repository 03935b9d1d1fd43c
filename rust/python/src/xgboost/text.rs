//! Text files, read without binning.

use std::path::PathBuf;

use leafwise_core::FileContents;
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
    let file = detached(py, || FileContents::read(&path, &params.inner, has_label))?;
    let extras = (
        PyArray1::from_vec(py, file.label),
        PyArray1::from_vec(py, file.weight),
        PyArray1::from_vec(py, file.query_ids),
    );
    let is_sparse = file.table.is_sparse();
    Ok((PyTable(file.table), is_sparse, extras, file.warnings))
}
