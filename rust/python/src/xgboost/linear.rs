//! A `gblinear` fit, with the methods of `Trainer`. Datasets are numbered from 0, the training set.

use std::sync::{Mutex, PoisonError};

use leafwise_core::data::Schema;
use leafwise_core::linear_booster::{LinearData, LinearTrainer};
use leafwise_core::threads::Threads;
use leafwise_core::{Result, memory};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::{Fields, metadata_of};
use crate::errors::detached;
use crate::model::PyModel;
use crate::params::{PyParams, pairs};
use crate::table::PyTable;
use crate::trainer::{Score, score, set_of};

#[pyclass(frozen, name = "LinearTrainer", module = "leafwise._native")]
pub(super) struct PyLinearTrainer(Mutex<LinearTrainer>);

/// A linear fit never runs out of splits, and gives no warnings.
const ROUND_DONE: (bool, Vec<String>) = (false, Vec::new());

impl PyLinearTrainer {
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut LinearTrainer) -> Result<T> + Send,
    ) -> PyResult<T> {
        detached(py, || {
            work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
        })
    }
}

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
        Ok(Self(Mutex::new(trainer)))
    }

    fn add_valid(&self, py: Python<'_>, table: &PyTable, fields: Fields<'_>) -> PyResult<()> {
        let table = table.table();
        let metadata = metadata_of(table.num_rows(), &fields)?;
        self.with(py, |trainer| {
            let threads = Threads::new(trainer.params().num_threads);
            let data = LinearData::new(table, &trainer.model().schema, metadata, threads)?;
            trainer.add_valid("", data).map(drop)
        })
    }

    fn step(&self, py: Python<'_>) -> PyResult<(bool, Vec<String>)> {
        self.with(py, LinearTrainer::step).map(|()| ROUND_DONE)
    }

    fn step_with(
        &self,
        py: Python<'_>,
        gradients: PyReadonlyArray1<'_, f32>,
        hessians: PyReadonlyArray1<'_, f32>,
    ) -> PyResult<(bool, Vec<String>)> {
        let (gradients, hessians) = (gradients.as_slice()?, hessians.as_slice()?);
        self.with(py, |trainer| trainer.step_with(gradients, hessians))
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
        let scores = self.with(py, |trainer| match raw {
            true => memory::copied(trainer.raw_scores(set_of(number))?),
            false => trainer.responses(set_of(number)),
        })?;
        Ok(PyArray1::from_vec(py, scores))
    }

    fn evaluate(&self, py: Python<'_>, first: usize, end: usize) -> PyResult<Vec<Score>> {
        self.with(py, |trainer| {
            let each = (first..end).map(|number| trainer.evaluate(set_of(number)));
            let all: Vec<_> = Result::from_iter(each)?;
            Ok(all.into_iter().flatten().map(score).collect())
        })
    }

    fn update_params(&self, changes: &Bound<'_, PyDict>) -> PyResult<Vec<String>> {
        let pairs = pairs(changes)?;
        self.with(changes.py(), |trainer| {
            let (params, warnings) = trainer.params().updated(&pairs)?;
            trainer.set_params(params).map(|()| warnings)
        })
    }

    fn num_iterations(&self, py: Python<'_>) -> PyResult<usize> {
        self.with(py, |trainer| Ok(trainer.model().num_iterations()))
    }

    fn model(&self, py: Python<'_>) -> PyResult<PyModel> {
        self.with(py, |trainer| Ok(trainer.model().copied()?.into()))
    }
}
