//! A `gblinear` fit, with the methods of `Trainer`. Datasets are numbered from 0, the training set.

use leafwise_core::data::Schema;
use leafwise_core::linear_booster::{LinearData, LinearTrainer};
use leafwise_core::threads::Threads;
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::{Fields, metadata_of};
use crate::errors::detached;
use crate::fit::{Fit, Score, set_of};
use crate::model::PyModel;
use crate::params::PyParams;
use crate::table::PyTable;

#[pyclass(frozen, name = "LinearTrainer", module = "leafwise._native")]
pub(super) struct PyLinearTrainer(Fit<LinearTrainer>);

/// A linear fit never runs out of splits, and gives no warnings.
const ROUND_DONE: (bool, Vec<String>) = (false, Vec::new());

#[pymethods]
impl PyLinearTrainer {
    #[new]
    fn new(
        py: Python<'_>,
        table: &PyTable,
        fields: Fields<'_>,
        params: &PyParams,
        init: Option<&PyModel>,
    ) -> PyResult<Self> {
        let (table, params, init) = (table.table(), &params.inner, init.map(PyModel::shared));
        let metadata = metadata_of(table.num_rows(), &fields)?;
        let trainer = detached(py, || {
            let threads = Threads::new(params.num_threads);
            let data = LinearData::new(table, &Schema::of(table)?, metadata, threads)?;
            LinearTrainer::new(
                data,
                params.clone(),
                init.map(|init| init.model().copied()).transpose()?,
            )
        })?;
        Ok(Self(Fit::new(trainer)))
    }

    fn add_valid(&self, py: Python<'_>, table: &PyTable, fields: Fields<'_>) -> PyResult<()> {
        let table = table.table();
        let metadata = metadata_of(table.num_rows(), &fields)?;
        self.0.with(py, |trainer| {
            let threads = Threads::new(trainer.params().num_threads);
            let data = LinearData::new(table, &trainer.model().schema, metadata, threads)?;
            trainer.add_valid("", data).map(drop)
        })
    }

    fn step(&self, py: Python<'_>) -> PyResult<(bool, Vec<String>)> {
        self.0.with(py, LinearTrainer::step).map(|()| ROUND_DONE)
    }

    fn step_with(
        &self,
        py: Python<'_>,
        gradients: PyReadonlyArray1<'_, f32>,
        hessians: PyReadonlyArray1<'_, f32>,
    ) -> PyResult<(bool, Vec<String>)> {
        let (gradients, hessians) = (gradients.as_slice()?, hessians.as_slice()?);
        self.0
            .with(py, |trainer| trainer.step_with(gradients, hessians))
            .map(|()| ROUND_DONE)
    }

    fn objective_scores<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        self.scores(py, 0, true)
    }

    fn scores<'py>(
        &self,
        py: Python<'py>,
        number: usize,
        raw: bool,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        self.0.scores(py, set_of(number), raw)
    }

    fn evaluate(&self, py: Python<'_>, first: usize, end: usize) -> PyResult<Vec<Score>> {
        self.0.evaluate(py, first..end)
    }

    fn update_params(&self, changes: &Bound<'_, PyDict>) -> PyResult<Vec<String>> {
        self.0.update_params(changes)
    }

    fn num_iterations(&self, py: Python<'_>) -> PyResult<usize> {
        self.0
            .with(py, |trainer| Ok(trainer.model().num_iterations()))
    }

    fn model(&self, py: Python<'_>) -> PyResult<PyModel> {
        self.0
            .with(py, |trainer| Ok(trainer.model().copied()?.into()))
    }
}
