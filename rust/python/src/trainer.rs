//! A fit in progress. Datasets are numbered from 0, the training set.

use std::sync::Arc;

use leafwise_core::memory;
use leafwise_core::train::{Progress, Trainer};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::collective::HostLink;
use crate::dataset::PyDataset;
use crate::errors::{detached, raised};
use crate::fit::{Fit, Score, set_of};
use crate::model::PyModel;
use crate::params::PyParams;

#[pyclass(frozen, name = "Trainer", module = "leafwise._native")]
pub(crate) struct PyTrainer(pub(crate) Fit<Trainer>);

fn outcome(progress: Progress) -> (bool, Vec<String>) {
    (progress.finished, progress.warnings)
}

#[pymethods]
impl PyTrainer {
    #[new]
    #[pyo3(signature = (data, params, init=None))]
    fn new(
        py: Python<'_>,
        data: &PyDataset,
        params: &PyParams,
        init: Option<&PyModel>,
    ) -> PyResult<Self> {
        let (data, init) = (data.cloned(), init.map(PyModel::shared));
        let trainer = detached(py, || {
            Trainer::new(
                data,
                params.inner.clone(),
                init.map(|init| init.model().copied()).transpose()?,
            )
        })?;
        Ok(Self(Fit::new(trainer)))
    }

    /// Makes this one of several workers. `exchange` takes and returns bytes for each worker.
    fn join(
        &self,
        py: Python<'_>,
        exchange: Py<PyAny>,
        rank: usize,
        size: usize,
        rows: Vec<(usize, usize)>,
    ) -> PyResult<()> {
        let rows: Vec<_> = rows.into_iter().map(|(start, end)| start..end).collect();
        self.0.with(py, |trainer| {
            trainer.join(
                Arc::new(HostLink {
                    exchange,
                    rank,
                    size,
                }),
                &rows,
            )
        })
    }

    fn add_valid(&self, py: Python<'_>, name: &str, data: &PyDataset) -> PyResult<()> {
        let data = data.cloned();
        self.0
            .with(py, |trainer| trainer.add_valid(name, data).map(drop))
    }

    fn unscored_rounds(&self, py: Python<'_>, number: usize) -> PyResult<usize> {
        self.0
            .with(py, |trainer| Ok(trainer.unscored_rounds(set_of(number))))
    }

    fn set_model_scores(&self, number: usize, scores: PyReadonlyArray1<'_, f64>) -> PyResult<()> {
        let own = memory::copied(scores.as_slice()?).map_err(raised)?;
        self.0.with(scores.py(), |trainer| {
            trainer.set_model_scores(set_of(number), own)
        })
    }

    /// Whether no tree could split, and the round's warnings.
    fn step(&self, py: Python<'_>) -> PyResult<(bool, Vec<String>)> {
        self.0.with(py, Trainer::step).map(outcome)
    }

    fn step_with(
        &self,
        gradients: PyReadonlyArray1<'_, f32>,
        hessians: PyReadonlyArray1<'_, f32>,
    ) -> PyResult<(bool, Vec<String>)> {
        let (py, gradients, hessians) =
            (gradients.py(), gradients.as_slice()?, hessians.as_slice()?);
        self.0
            .with(py, |trainer| trainer.step_with(gradients, hessians))
            .map(outcome)
    }

    fn objective_scores<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let scores = self
            .0
            .with(py, |trainer| memory::copied(trainer.objective_scores()?))?;
        Ok(PyArray1::from_vec(py, scores))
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

    fn rollback(&self, py: Python<'_>) -> PyResult<()> {
        self.0.with(py, Trainer::rollback)
    }

    fn restore_best(&self, py: Python<'_>, iterations: usize) -> PyResult<()> {
        self.0.with(py, |trainer| trainer.restore_best(iterations))
    }

    fn update_params(&self, changes: &Bound<'_, pyo3::types::PyDict>) -> PyResult<Vec<String>> {
        self.0.update_params(changes)
    }

    fn set_train_data(&self, py: Python<'_>, data: &PyDataset) -> PyResult<()> {
        let data = data.cloned();
        self.0.with(py, |trainer| trainer.set_train_data(data))
    }

    fn set_train_name(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        self.0.with(py, |trainer| {
            trainer.set_train_name(name);
            Ok(())
        })
    }

    fn set_leaf_value(&self, py: Python<'_>, tree: usize, leaf: usize, value: f64) -> PyResult<()> {
        self.0.with(py, |trainer| {
            trainer.edit_model(|model| model.set_leaf_value(tree, leaf, value))
        })
    }

    fn shuffle(&self, py: Python<'_>, start: i64, end: i64) -> PyResult<()> {
        self.0.with(py, |trainer| {
            trainer.edit_model(|model| {
                model.shuffle(start, end);
                Ok(())
            })
        })
    }

    fn leaf_value(&self, py: Python<'_>, tree: usize, leaf: usize) -> PyResult<f64> {
        self.0
            .with(py, |trainer| trainer.model().leaf_value(tree, leaf))
    }

    fn num_iterations(&self, py: Python<'_>) -> PyResult<usize> {
        self.0
            .with(py, |trainer| Ok(trainer.model().num_iterations()))
    }

    fn num_trees(&self, py: Python<'_>) -> PyResult<usize> {
        self.0.with(py, |trainer| Ok(trainer.model().trees.len()))
    }

    fn num_outputs(&self, py: Python<'_>) -> PyResult<usize> {
        self.0
            .with(py, |trainer| Ok(trainer.model().trees_per_iteration))
    }

    /// Changes whenever the model does.
    fn revision(&self, py: Python<'_>) -> PyResult<u64> {
        self.0.with(py, |trainer| Ok(trainer.revision()))
    }

    /// A copy of the model as it stands, or of its first rounds.
    #[pyo3(signature = (num_iteration=0))]
    fn model(&self, py: Python<'_>, num_iteration: i64) -> PyResult<PyModel> {
        let rounds = leafwise_core::model::Rounds::new(0, num_iteration);
        self.0
            .with(py, |trainer| Ok(trainer.model().slice(rounds)?.into()))
    }
}
