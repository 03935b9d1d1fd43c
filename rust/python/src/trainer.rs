//! One model in training. Datasets are numbered from 0, the training set.

use std::ops::DerefMut;
use std::sync::Arc;

use leafwise_core::{
    Error, Evaluation, Progress, Result, Set, Trainer, TrainerHandle, TrainingData,
};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyIterator};

use crate::collective::link;
use crate::dataset::PyDataset;
use crate::errors::detached;
use crate::lock::Lock;
use crate::memory;
use crate::model::{NamedScore, PyModel, Span, rounds, set_best_score};
use crate::params::{PyParams, pairs};
use crate::table::PyTable;
use crate::xgboost::PyLinearData;

/// The fields of an `EvalResult`.
pub(crate) type Score = (String, String, f64, bool, Option<f64>);

/// The fields of a [`Progress`].
type ProgressFields = (usize, Vec<usize>, Vec<(usize, Vec<u64>)>);

pub(crate) fn scores(evaluations: Vec<Evaluation>) -> Vec<Score> {
    let score = |e: Evaluation| (e.dataset, e.metric, e.value, e.higher_is_better, e.std_dev);
    evaluations.into_iter().map(score).collect()
}

fn training_data(data: &Bound<'_, PyAny>) -> PyResult<TrainingData> {
    Ok(match data.cast::<PyDataset>() {
        Ok(binned) => binned.get().cloned().into(),
        Err(_) => data.cast::<PyLinearData>()?.get().0.clone().into(),
    })
}

/// Clones share the trainer, and Python's threads take turns with it.
#[pyclass(frozen, from_py_object, name = "Trainer", module = "leafwise._native")]
#[derive(Clone)]
pub(crate) struct PyTrainer(pub(crate) Arc<Lock<Trainer>>);

impl TrainerHandle for PyTrainer {
    fn trainer(&mut self) -> Result<impl DerefMut<Target = Trainer>> {
        self.0.lock()
    }
}

impl PyTrainer {
    /// Runs `work`, and also gives the warnings that it has caused.
    fn with_warnings<R: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Trainer) -> Result<R> + Send,
    ) -> PyResult<(R, Vec<String>)> {
        self.0
            .with(py, |trainer| Ok((work(trainer)?, trainer.take_warnings())))
    }
}

#[pymethods]
impl PyTrainer {
    /// With `num_folds`, it is one of that many folds.
    #[new]
    #[pyo3(signature = (data, params, init=None, num_folds=None))]
    fn new(
        data: &Bound<'_, PyAny>,
        params: &PyParams,
        init: Option<&PyModel>,
        num_folds: Option<usize>,
    ) -> PyResult<Self> {
        let (py, data, init) = (data.py(), training_data(data)?, init.map(PyModel::shared));
        let trainer = detached(py, || {
            let init = init.map(|init| init.model().copied()).transpose()?;
            match num_folds {
                Some(count) => Trainer::for_fold(data, params.inner.clone(), init, count),
                None => Trainer::new(data, params.inner.clone(), init),
            }
        })?;
        Ok(Self(Arc::new(Lock::new(trainer))))
    }

    /// Makes this one of several workers that each have all the rows.
    fn join(&self, peers: &Bound<'_, PyAny>) -> PyResult<()> {
        let link = link(peers)?;
        self.0.with(peers.py(), |trainer| trainer.join(link))
    }

    fn progress(&self, py: Python<'_>) -> PyResult<ProgressFields> {
        let progress = self.0.with(py, |trainer| Ok(trainer.progress()))?;
        Ok((progress.initial_rounds, progress.lengths, progress.states))
    }

    fn take_over(&self, py: Python<'_>, progress: ProgressFields) -> PyResult<()> {
        let (initial_rounds, lengths, states) = progress;
        let progress = Progress {
            initial_rounds,
            lengths,
            states,
        };
        self.0.with(py, |trainer| trainer.take_over(progress))
    }

    /// Returns warnings.
    fn add_valid(&self, name: &str, data: &Bound<'_, PyAny>) -> PyResult<Vec<String>> {
        let (py, data) = (data.py(), training_data(data)?);
        let added = self.with_warnings(py, |trainer| trainer.add_valid(name, data))?;
        Ok(added.1)
    }

    fn needs_raw_data(&self, py: Python<'_>, number: usize) -> PyResult<bool> {
        self.0.with(py, |trainer| {
            Ok(trainer.needs_raw_data(Set::numbered(number)))
        })
    }

    /// `tables` runs while the trainer is locked, so it must not use the trainer.
    fn score_raw_data(
        &self,
        py: Python<'_>,
        number: usize,
        tables: Py<PyIterator>,
        rows: Option<PyReadonlyArray1<'_, u32>>,
    ) -> PyResult<()> {
        let rows = rows.as_ref().map(|rows| rows.as_slice()).transpose()?;
        let mut exception = None;
        let next = |py: Python<'_>| -> Option<PyResult<Py<PyTable>>> {
            let table = tables.bind(py).clone().next()?;
            Some(table.and_then(|table| Ok(table.cast_into()?.unbind())))
        };
        let result = self.0.with(py, |trainer| {
            trainer.score_raw_data(Set::numbered(number), rows, |score| {
                while let Some(table) = Python::attach(next) {
                    match table {
                        Ok(table) => score(table.get().table())?,
                        Err(error) => {
                            exception = Some(error);
                            return Err(Error::Data("the raw data could not be read".into()));
                        }
                    }
                }
                Ok(())
            })
        });
        exception.map_or(result, Err)
    }

    /// Whether any tree could split, and the round's warnings.
    #[pyo3(signature = (gradients=None))]
    fn step(
        &self,
        py: Python<'_>,
        gradients: Option<[PyReadonlyArray1<'_, f32>; 2]>,
    ) -> PyResult<(bool, Vec<String>)> {
        let Some([gradients, hessians]) = &gradients else {
            return self.with_warnings(py, Trainer::step);
        };
        let (gradients, hessians) = (gradients.as_slice()?, hessians.as_slice()?);
        self.with_warnings(py, |trainer| trainer.step_with(gradients, hessians))
    }

    fn objective_scores<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let scores = self.0.with(py, |trainer| {
            memory::collected(trainer.objective_scores()?.iter().copied())
        })?;
        Ok(PyArray1::from_vec(py, scores))
    }

    fn scores<'py>(
        &self,
        py: Python<'py>,
        number: usize,
        raw: bool,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let scores = self.0.with(py, |trainer| match raw {
            true => memory::collected(trainer.raw_scores(Set::numbered(number))?.iter().copied()),
            false => trainer.responses(Set::numbered(number)),
        })?;
        Ok(PyArray1::from_vec(py, scores))
    }

    fn evaluate(&self, py: Python<'_>, number: usize) -> PyResult<Vec<Score>> {
        self.0
            .with(py, |trainer| trainer.evaluate(Set::numbered(number)))
            .map(scores)
    }

    fn rollback(&self, py: Python<'_>) -> PyResult<()> {
        self.0.with(py, Trainer::rollback)
    }

    fn restore_best(&self, py: Python<'_>, iterations: usize) -> PyResult<()> {
        self.0.with(py, |trainer| trainer.restore_best(iterations))
    }

    /// Changes some parameters for later rounds, and returns the warnings that this gives.
    fn update_params(&self, changes: &Bound<'_, PyDict>) -> PyResult<Vec<String>> {
        let pairs = pairs(changes)?;
        self.0.with(changes.py(), |trainer| {
            let (params, warnings) = trainer.params().updated(&pairs)?;
            trainer.set_params(params).map(|()| warnings)
        })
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
            trainer.edit_model(tree, |model| model.set_leaf_value(tree, leaf, value))
        })
    }

    fn set_best_score(
        &self,
        py: Python<'_>,
        count: i64,
        scores: Vec<NamedScore>,
        deciding: usize,
    ) -> PyResult<()> {
        self.0.with(py, |trainer| {
            trainer.edit_model(usize::MAX, |model| {
                set_best_score(model, count, scores, deciding);
                Ok(())
            })
        })
    }

    fn shuffle(&self, py: Python<'_>, start: i64, end: i64) -> PyResult<()> {
        self.0.with(py, |trainer| {
            let first = trainer.model().tree_range(rounds((start, 0))).start;
            trainer.edit_model(first, |model| {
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
        self.0.with(py, |trainer| Ok(trainer.model().num_trees()))
    }

    fn num_outputs(&self, py: Python<'_>) -> PyResult<usize> {
        self.0.with(py, |trainer| Ok(trainer.model().num_outputs()))
    }

    /// Changes whenever the model does.
    fn revision(&self, py: Python<'_>) -> PyResult<u64> {
        self.0.with(py, |trainer| Ok(trainer.revision()))
    }

    /// A copy of the model as it stands, or of some of its rounds.
    #[pyo3(signature = (num_iteration=0, start=0))]
    fn model(&self, py: Python<'_>, num_iteration: i64, start: i64) -> PyResult<PyModel> {
        let chosen = rounds((start, num_iteration));
        self.0
            .with(py, |trainer| Ok(trainer.model().slice(chosen)?.into()))
    }

    /// A copy that has at least the rounds in `span`, and their span in it.
    fn snapshot(&self, py: Python<'_>, span: Span) -> PyResult<(PyModel, Span)> {
        let (predictor, found) = self.0.with(py, |trainer| trainer.snapshot(rounds(span)))?;
        Ok((predictor.into(), (found.start as i64, span.1)))
    }
}
