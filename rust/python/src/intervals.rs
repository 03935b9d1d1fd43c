//! Calibrated prediction intervals.

use leafwise_core::Calibration;
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::errors::detached;
use crate::model::{Fields, PyModel, Span, metadata_of};
use crate::params::PyParams;
use crate::predict::{InitScore, options};
use crate::table::PyTable;
use crate::trainer::PyTrainer;

#[pyclass(frozen, name = "Calibration", module = "leafwise._native")]
pub(crate) struct PyCalibration {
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
            Ok(trainer) => trainer
                .get()
                .0
                .with(holder.py(), |trainer| trainer.edit_model(usize::MAX, store)),
            Err(_) => holder.cast::<PyModel>()?.get().edit(store),
        }
    }
}

/// Every row's lower end and then every row's upper end, and the warnings.
#[pyfunction]
pub(crate) fn predict_intervals<'py>(
    model: &Bound<'py, PyModel>,
    data: &PyTable,
    span: Span,
    params: Option<&PyParams>,
    init_score: InitScore<'_>,
) -> PyResult<(Bound<'py, PyArray1<f64>>, Vec<String>)> {
    let (py, predictor) = (model.py(), model.get().shared());
    let options = options("response", span, params, &init_score)?;
    let (ends, warnings) = detached(py, || {
        Calibration::intervals(&*predictor, data.table(), &options)
    })?;
    Ok((PyArray1::from_vec(py, ends), warnings))
}
