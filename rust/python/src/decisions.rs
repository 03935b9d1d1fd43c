//! Calibration, prediction intervals, explanations and drift.

use leafwise_core::{Calibration, FeatureDrift};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::columns::labels_to_python;
use crate::errors::detached;
use crate::model::{Fields, PyModel, Span, metadata_of};
use crate::params::PyParams;
use crate::predict::{InitScore, interruptible, options};
use crate::table::PyTable;
use crate::trainer::PyTrainer;

#[pyclass(frozen, name = "Calibration", module = "leafwise._native")]
struct PyCalibration {
    inner: Calibration,
    #[pyo3(get)]
    warnings: Vec<String>,
}

#[pymethods]
impl PyCalibration {
    #[new]
    fn new(
        model: &Bound<'_, PyModel>,
        data: &PyTable,
        fields: Fields<'_>,
        coverage: Option<f64>,
        span: Span,
        params: Option<&PyParams>,
    ) -> PyResult<Self> {
        let (predictor, labels) = (
            model.get().shared(),
            metadata_of(data.table().num_rows(), &fields)?,
        );
        let options = options("response", span, params, &None)?;
        let (inner, warnings) = detached(model.py(), || {
            Calibration::fit(&*predictor, data.table(), &labels, coverage, &options)
        })?;
        Ok(Self { inner, warnings })
    }

    /// Keeps it in a `Model`, or in the model of a `Trainer`.
    fn store(&self, holder: &Bound<'_, PyAny>) -> PyResult<()> {
        let store = |model: &mut _| {
            self.inner.store(model);
            Ok(())
        };
        match holder.cast::<PyTrainer>() {
            Ok(trainer) => trainer.get().0.with(holder.py(), |trainer| {
                trainer.edit_model(self.inner.first_changed_tree(), store)
            }),
            Err(_) => holder.cast::<PyModel>()?.get().edit(store),
        }
    }
}

/// Every row's lower end and then every row's upper end, and the warnings.
#[pyfunction]
fn predict_intervals<'py>(
    model: &Bound<'py, PyModel>,
    data: &PyTable,
    coverage: Option<f64>,
    span: Span,
    params: Option<&PyParams>,
    init_score: InitScore<'_>,
) -> PyResult<(Bound<'py, PyArray1<f64>>, Vec<String>)> {
    let (py, predictor) = (model.py(), model.get().shared());
    let options = options("response", span, params, &init_score)?;
    let (ends, warnings) = detached(py, || {
        Calibration::intervals(&*predictor, data.table(), coverage, &options)
    })?;
    Ok((PyArray1::from_vec(py, ends), warnings))
}

/// For a distribution, all rows' quantiles at each level in turn, or without `levels` its
/// parameters, and the warnings.
#[pyfunction]
fn predict_distribution<'py>(
    model: &Bound<'py, PyModel>,
    data: &PyTable,
    levels: Option<Vec<f64>>,
    span: Span,
    params: Option<&PyParams>,
    init_score: InitScore<'_>,
) -> PyResult<(Numbers<'py>, Vec<String>)> {
    let (py, predictor) = (model.py(), model.get().shared());
    let options = options("response", span, params, &init_score)?;
    let (columns, warnings) = detached(py, || match &levels {
        Some(levels) => Calibration::quantiles(&*predictor, data.table(), levels, &options),
        None => predictor.predict_parameters(data.table(), &options),
    })?;
    Ok((PyArray1::from_vec(py, columns), warnings))
}

type Numbers<'py> = Bound<'py, PyArray1<f64>>;
/// The fields of `Cells`. Each of the columns is a feature, its column and its kind.
type Cells<'py> = (
    Numbers<'py>,
    Vec<Bound<'py, PyAny>>,
    Vec<(usize, usize, String)>,
);
/// The outputs, and then each entry's feature, SHAP value and cell.
type Explanation<'py> = (usize, Bound<'py, PyArray1<u32>>, Numbers<'py>, Cells<'py>);

/// The `top` largest SHAP values of each row and output.
#[pyfunction]
fn explain<'py>(
    model: &Bound<'py, PyModel>,
    data: &PyTable,
    top: usize,
    span: Span,
    params: Option<&PyParams>,
) -> PyResult<Explanation<'py>> {
    let (py, predictor) = (model.py(), model.get().shared());
    let options = options("contributions", span, params, &None)?;
    let found = interruptible(py, |check| {
        predictor.explain(data.table(), top, &options, check)
    })?;
    let columns = found.values.columns.into_iter();
    let cells = (
        PyArray1::from_vec(py, found.values.numbers),
        labels_to_python(py, &found.values.labels.into())?,
        Vec::from_iter(columns.map(|(feature, (column, kind))| (feature, column, kind.name()))),
    );
    Ok((
        found.outputs,
        PyArray1::from_vec(py, found.features),
        PyArray1::from_vec(py, found.contributions),
        cells,
    ))
}

/// Each feature's PSI, its share of missing values and its share of unseen ones.
#[pyfunction]
fn drift<'py>(
    model: &Bound<'py, PyModel>,
    data: &PyTable,
    params: Option<&PyParams>,
) -> PyResult<(Numbers<'py>, Numbers<'py>, Numbers<'py>)> {
    let (py, predictor) = (model.py(), model.get().shared());
    let options = options("response", (0, 0), params, &None)?;
    let found = interruptible(py, |check| predictor.drift(data.table(), &options, check))?;
    let column = |field: fn(&FeatureDrift) -> f64| PyArray1::from_iter(py, found.iter().map(field));
    Ok((
        column(|each| each.psi),
        column(|each| each.missing),
        column(|each| each.unseen),
    ))
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyCalibration>()?;
    module.add_function(wrap_pyfunction!(drift, module)?)?;
    module.add_function(wrap_pyfunction!(explain, module)?)?;
    module.add_function(wrap_pyfunction!(predict_distribution, module)?)?;
    module.add_function(wrap_pyfunction!(predict_intervals, module)?)
}
