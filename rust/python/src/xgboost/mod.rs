//! What `leafwise.xgboost` needs beyond the tables, datasets, trainers and models of the rest.

mod cells;
mod linear;
mod model;
mod text;

use leafwise_core::{Dataset, Params};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

pub(crate) use self::linear::PyLinearData;
use crate::dataset::{Choice, PyDataset, options};
use crate::errors::{detached, guarded};
use crate::model::{Fields, metadata_of};
use crate::params::{PyParams, pairs};
use crate::table::PyTable;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyLinearData>()?;
    module.add_class::<model::PyXgboostModel>()?;
    module.add_function(wrap_pyfunction!(cells::single_precision, module)?)?;
    module.add_function(wrap_pyfunction!(cells::single_precision_rows, module)?)?;
    module.add_function(wrap_pyfunction!(cells::with_absent_missing, module)?)?;
    module.add_function(wrap_pyfunction!(text::read_text, module)?)?;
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
) -> PyResult<Bound<'py, PyArray1<u32>>> {
    let (py, weights) = (weights.py(), weights.as_slice()?);
    let rows = guarded(|| Dataset::weighted_rows(weights, &params.inner))?;
    Ok(PyArray1::from_vec(py, rows))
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
    detached(py, define).map(PyDataset::from)
}
