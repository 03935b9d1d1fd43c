//! The parameters and matrices of `leafwise.xgboost`.

mod model;

use std::path::PathBuf;

use leafwise_core::{Dataset, FileContents, LinearData, Params};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::columns::labels_to_python;
use crate::dataset::{Choice, PyDataset, options};
use crate::errors::{binning, detached, guarded};
use crate::model::{Fields, metadata_of};
use crate::params::{PyParams, pairs};
use crate::table::PyTable;
use crate::trainer::PyTrainer;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyLinearData>()?;
    module.add_class::<model::PyXgboostModel>()?;
    module.add_function(wrap_pyfunction!(single_precision, module)?)?;
    module.add_function(wrap_pyfunction!(single_precision_rows, module)?)?;
    module.add_function(wrap_pyfunction!(with_absent_missing, module)?)?;
    module.add_function(wrap_pyfunction!(read_text, module)?)?;
    module.add_function(wrap_pyfunction!(changes_between_rounds, module)?)?;
    module.add_function(wrap_pyfunction!(check_fields, module)?)?;
    module.add_function(wrap_pyfunction!(quantile_cuts, module)?)?;
    module.add_function(wrap_pyfunction!(weighted_rows, module)?)?;
    module.add_function(wrap_pyfunction!(weighted_bins, module)?)?;
    module.add_function(wrap_pyfunction!(xgboost_params, module)?)
}

/// Reads parameters with XGBoost's names, meanings and defaults.
#[pyfunction]
fn xgboost_params(params: &Bound<'_, PyDict>) -> PyResult<PyParams> {
    let pairs = pairs(params)?;
    guarded(|| Params::parse_xgboost(&pairs)).map(PyParams::from)
}

#[pyfunction]
fn changes_between_rounds(name: &str) -> bool {
    Params::xgboost_changes_between_rounds(name)
}

/// Fails if a dataset of this many rows would refuse the fields.
#[pyfunction]
fn check_fields(rows: usize, fields: Fields<'_>) -> PyResult<()> {
    metadata_of(rows, &fields).map(drop)
}

/// Where each feature's cuts start, and the cuts.
#[pyfunction]
fn quantile_cuts(py: Python<'_>, dataset: &PyDataset) -> PyResult<(Vec<u64>, Vec<f32>)> {
    let dataset = dataset.cloned();
    detached(py, || dataset.quantile_cuts())
}

/// The rows that weighted cuts are chosen from.
#[pyfunction]
fn weighted_rows<'py>(
    weights: PyReadonlyArray1<'py, f32>,
    params: &PyParams,
) -> PyResult<Vector<'py, u32>> {
    let (py, weights) = (weights.py(), weights.as_slice()?);
    let rows = guarded(|| Dataset::weighted_rows(weights, &params.inner))?;
    Ok(rows.into_pyarray(py))
}

/// A dataset of no rows, whose bins follow the weights of the table's.
#[pyfunction]
fn weighted_bins(
    table: &PyTable,
    weights: PyReadonlyArray1<'_, f32>,
    params: &PyParams,
    categorical: Vec<Choice>,
) -> PyResult<PyDataset> {
    let (py, table, weights) = (weights.py(), table.table(), weights.as_slice()?);
    let options = options(None, Some(categorical));
    let define = || Dataset::define(table, Some(weights), options, &params.inner);
    binning(py, define).map(PyDataset::from)
}

type Vector<'py, T> = Bound<'py, PyArray1<T>>;
/// Each categorical column's position and labels.
type Categories<'py> = Vec<(usize, Vec<Bound<'py, PyAny>>)>;
/// The position and the kind of each column that holds neither numbers nor plain labels.
type Kinds = Vec<(usize, String)>;

/// The cells of a dense table or frame, whether they lie row after row, its labels and its kinds.
#[pyfunction]
fn single_precision<'py>(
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
    Ok((cells.into_pyarray(py), row_major, categories, kinds))
}

/// The row starts, columns and values of a sparse table's cells that are not missing.
#[pyfunction]
fn single_precision_rows<'py>(
    py: Python<'py>,
    table: &PyTable,
    missing: f32,
    num_threads: i32,
) -> PyResult<(Vector<'py, i64>, Vector<'py, i32>, Vector<'py, f32>)> {
    let (starts, columns, values) =
        detached(py, || table.table().to_f32_csr(missing, num_threads))?;
    let (starts, columns) = (starts.into_pyarray(py), columns.into_pyarray(py));
    Ok((starts, columns, values.into_pyarray(py)))
}

/// The same cells, under these names if any are given, with those that a sparse row lacks missing.
#[pyfunction]
fn with_absent_missing(table: &PyTable, names: Option<Vec<String>>) -> PyResult<PyTable> {
    PyTable::named(table.0.clone().with_absent_missing(), names)
}

/// Labels, weights and query identifiers, each empty if the file lacks it.
type Extras<'py> = (Vector<'py, f64>, Vector<'py, f32>, Vector<'py, i64>);

/// A text file's features, whether they are sparse, its other columns, and the reader's warnings.
#[pyfunction]
fn read_text<'py>(
    py: Python<'py>,
    path: PathBuf,
    params: &PyParams,
    has_label: bool,
) -> PyResult<(PyTable, bool, Extras<'py>, Vec<String>)> {
    let file = detached(py, || FileContents::read(&path, &params.inner, has_label))?;
    let extras = (
        file.label.into_pyarray(py),
        file.weight.into_pyarray(py),
        file.query_ids.into_pyarray(py),
    );
    let is_sparse = file.table.is_sparse();
    Ok((PyTable(file.table), is_sparse, extras, file.warnings))
}

/// The data of a `gblinear` fit.
#[pyclass(frozen, name = "LinearData", module = "leafwise._native")]
pub(crate) struct PyLinearData(pub(crate) LinearData);

#[pymethods]
impl PyLinearData {
    /// A validation set is read through the columns of its `trainer`'s model.
    #[new]
    fn new(
        py: Python<'_>,
        table: &PyTable,
        fields: Fields<'_>,
        params: &PyParams,
        trainer: Option<&PyTrainer>,
    ) -> PyResult<Self> {
        let (table, threads) = (table.table(), params.inner.num_threads());
        let metadata = metadata_of(table.num_rows(), &fields)?;
        let schema_of =
            |trainer: &PyTrainer| trainer.0.with(py, |t| Ok(t.model().schema().clone()));
        let schema = trainer.map(schema_of).transpose()?;
        detached(py, || {
            LinearData::new(table, schema.as_ref(), metadata, threads)
        })
        .map(Self)
    }
}
