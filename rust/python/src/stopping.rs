//! The core's early stopping, fed from a Python callback.

use leafwise_core::train::{EarlyStopping, Evaluation};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

fn refused(error: leafwise_core::Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}

#[pyclass(name = "EarlyStopping", module = "leafwise._native")]
pub(crate) struct PyEarlyStopping(EarlyStopping);

#[pymethods]
impl PyEarlyStopping {
    #[new]
    fn new(
        patience: usize,
        first_metric_only: bool,
        min_delta: Vec<f64>,
        training_set: Option<String>,
    ) -> PyResult<Self> {
        EarlyStopping::new(patience, first_metric_only, min_delta, training_set)
            .map(Self)
            .map_err(refused)
    }

    /// Once the fit should end: the best round, the position of the score that decided, and
    /// whether rounds were left.
    fn observe(
        &mut self,
        iteration: usize,
        results: Vec<Bound<'_, PyAny>>,
        last: bool,
    ) -> PyResult<Option<(usize, usize, bool)>> {
        let evaluation = |result: &Bound<'_, PyAny>| {
            Ok(Evaluation {
                dataset: result.get_item(0)?.to_string(),
                metric: result.get_item(1)?.to_string(),
                value: result.get_item(2)?.extract()?,
                higher_is_better: result.get_item(3)?.is_truthy()?,
            })
        };
        let evaluations = results
            .iter()
            .map(evaluation)
            .collect::<PyResult<Vec<_>>>()?;
        let stop = self
            .0
            .observe(iteration, &evaluations, last)
            .map_err(refused)?;
        Ok(stop.map(|stop| (stop.best_iteration, stop.deciding, stop.early)))
    }

    fn can_stop(&self) -> bool {
        self.0.can_stop()
    }
}
