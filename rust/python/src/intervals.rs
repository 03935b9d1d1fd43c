//! Calibrated prediction intervals.

use leafwise_core::memory;
use leafwise_core::train::Calibration;
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::errors::{detached, raised};
use crate::model::PyModel;
use crate::table::PyTable;
use crate::trainer::PyTrainer;

#[pyclass(frozen, name = "Calibration", module = "leafwise._native")]
pub(crate) struct PyCalibration(Calibration);

#[pymethods]
impl PyCalibration {
    #[new]
    fn new(
        model: &PyModel,
        data: &PyTable,
        labels: PyReadonlyArray1<'_, f64>,
        coverage: Option<f64>,
        rounds: Option<usize>,
        num_threads: i32,
    ) -> PyResult<Self> {
        let (predictor, own) = (
            model.shared(),
            memory::copied(labels.as_slice()?).map_err(raised)?,
        );
        detached(labels.py(), || {
            Calibration::fit(
                &*predictor,
                data.table(),
                &own,
                coverage,
                rounds,
                num_threads,
            )
        })
        .map(Self)
    }

    /// Keeps it in a `Model`, or in the model of a `Trainer`.
    fn store(&self, holder: &Bound<'_, PyAny>) -> PyResult<()> {
        let store = |model: &mut _| {
            self.0.store(model);
            Ok(())
        };
        match holder.cast::<PyTrainer>() {
            Ok(trainer) => trainer
                .get()
                .0
                .with(holder.py(), |trainer| trainer.edit_model(store)),
            Err(_) => holder.cast::<PyModel>()?.get().edit(store),
        }
    }
}

/// Every row's lower end, and then every row's upper end.
#[pyfunction]
pub(crate) fn predict_intervals<'py>(
    py: Python<'py>,
    model: &PyModel,
    data: &PyTable,
    num_threads: i32,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let predictor = model.shared();
    let bounds = detached(py, || {
        Calibration::stored(predictor.model())?.intervals(&*predictor, data.table(), num_threads)
    })?;
    Ok(PyArray1::from_vec(py, bounds))
}
