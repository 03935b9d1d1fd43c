//! What `leafwise.xgboost` needs beyond the tables, datasets, trainers and models of the rest.

mod cells;
mod linear;
mod model;
mod text;

use leafwise_core::dataset::Metadata;
use leafwise_core::params::Params;
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::dataset::{PyDataset, set_field};
use crate::errors::guarded;
use crate::params::{PyParams, pairs};

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<linear::PyLinearTrainer>()?;
    module.add_class::<model::PyXgboostModel>()?;
    module.add_function(wrap_pyfunction!(cells::single_precision, module)?)?;
    module.add_function(wrap_pyfunction!(cells::single_precision_rows, module)?)?;
    module.add_function(wrap_pyfunction!(cells::with_absent_missing, module)?)?;
    module.add_function(wrap_pyfunction!(text::read_text, module)?)?;
    module.add_function(wrap_pyfunction!(check_fields, module)?)?;
    module.add_function(wrap_pyfunction!(quantile_cuts, module)?)?;
    module.add_function(wrap_pyfunction!(xgboost_params, module)?)
}

/// Reads parameters with XGBoost's names, meanings and defaults.
#[pyfunction]
fn xgboost_params(params: &Bound<'_, PyDict>) -> PyResult<PyParams> {
    let pairs = pairs(params)?;
    guarded(|| Params::parse_xgboost(&pairs)).map(PyParams::from)
}

/// Each field's name, its values column after column, and the number of columns.
type Fields<'py> = Vec<(String, PyReadonlyArray1<'py, f64>, usize)>;

fn metadata_of(rows: usize, fields: &Fields<'_>) -> PyResult<Metadata> {
    let mut metadata = Metadata::new(rows);
    for (name, values, columns) in fields {
        let values = values.as_slice()?;
        guarded(|| set_field(&mut metadata, name, Some(values), *columns))?;
    }
    Ok(metadata)
}

/// Fails if a dataset of this many rows would refuse the fields.
#[pyfunction]
fn check_fields(rows: usize, fields: Fields<'_>) -> PyResult<()> {
    metadata_of(rows, &fields).map(drop)
}

/// The bounds between each numerical feature's bins.
#[pyfunction]
fn quantile_cuts(dataset: &PyDataset) -> Vec<Vec<f64>> {
    let dataset = dataset.cloned();
    let mut cuts = vec![Vec::new(); dataset.num_features()];
    for feature in dataset.features() {
        let bounds = feature.bins.upper_bounds().iter();
        cuts[feature.index].extend(bounds.filter(|bound| bound.is_finite()));
    }
    cuts
}
