//! A matrix's own copy of the user's features, in single precision as XGBoost holds them.

use numpy::PyArray1;
use pyo3::prelude::*;

use crate::columns::labels_to_python;
use crate::errors::detached;
use crate::table::PyTable;

pub(super) type Vector<'py, T> = Bound<'py, PyArray1<T>>;
/// Each categorical column's position and labels.
type Categories<'py> = Vec<(usize, Vec<Bound<'py, PyAny>>)>;
/// The position and the kind of each column that holds neither numbers nor plain labels.
type Kinds = Vec<(usize, String)>;

/// The cells of a dense table or frame, whether they lie row after row, its labels and its kinds.
#[pyfunction]
pub(super) fn single_precision<'py>(
    py: Python<'py>,
    table: &PyTable,
    missing: f32,
    num_threads: i32,
) -> PyResult<(Vector<'py, f32>, bool, Categories<'py>, Kinds)> {
    let (cells, row_major, schema) =
        detached(py, || table.table().to_f32_cells(missing, num_threads))?;
    let labelled = schema.labelled_features().iter();
    let categories = labelled.map(|(column, labels)| Ok((*column, labels_to_python(py, labels)?)));
    let categories = categories.collect::<PyResult<_>>()?;
    let kinds = schema.special_kinds().iter();
    let kinds = kinds.map(|&(column, kind)| (column, kind.name())).collect();
    Ok((PyArray1::from_vec(py, cells), row_major, categories, kinds))
}

/// The row starts, columns and values of a sparse table's cells that are not missing.
#[pyfunction]
pub(super) fn single_precision_rows<'py>(
    py: Python<'py>,
    table: &PyTable,
    missing: f32,
) -> PyResult<(Vector<'py, i64>, Vector<'py, i32>, Vector<'py, f32>)> {
    let (starts, columns, values) = detached(py, || table.table().to_f32_csr(missing))?;
    Ok((
        PyArray1::from_vec(py, starts),
        PyArray1::from_vec(py, columns),
        PyArray1::from_vec(py, values),
    ))
}

/// The same cells, under these names if any are given, with those that a sparse row lacks missing.
#[pyfunction]
pub(super) fn with_absent_missing(
    table: &PyTable,
    names: Option<Vec<String>>,
) -> PyResult<PyTable> {
    PyTable::named(table.0.clone().with_absent_missing(), names)
}
