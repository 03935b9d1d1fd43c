//! Held-out rows, and the trainers of a cross-validation advanced side by side.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use leafwise_core::Result;
use leafwise_core::threads::{ForkJoinPool, Threads};
use leafwise_core::train::{self, Grouping, Set};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::dataset::PyDataset;
use crate::errors::detached;
use crate::fit::{Score, score};
use crate::trainer::PyTrainer;

type Rows<'py> = Bound<'py, PyArray1<u32>>;

#[pyclass(frozen, name = "Folds", module = "leafwise._native")]
pub(crate) struct PyFolds {
    trainers: Vec<Py<PyTrainer>>,
    pool: ForkJoinPool,
}

#[pymethods]
impl PyFolds {
    #[new]
    fn new(trainers: Vec<Py<PyTrainer>>, num_threads: i32) -> Self {
        Self {
            trainers,
            pool: ForkJoinPool::new(Threads::new(num_threads)),
        }
    }

    /// Boosts every fold by a round. Gives each fold's validation scores, if asked, and the
    /// warnings.
    fn step(&self, py: Python<'_>, scored: bool) -> PyResult<(Vec<Vec<Score>>, Vec<String>)> {
        let advance = |trainer: &PyTrainer| -> Result<_> {
            let mut trainer = trainer.0.lock()?;
            let (warnings, mut scores) = (trainer.step()?.warnings, Vec::new());
            for valid in (0..trainer.num_valid()).filter(|_| scored) {
                scores.extend(trainer.evaluate(Set::Valid(valid))?.into_iter().map(score));
            }
            Ok((scores, warnings))
        };
        detached(py, || {
            let (next, done) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
            self.pool.map(self.pool.size(), |_| {
                loop {
                    let fold = next.fetch_add(1, Ordering::Relaxed);
                    let Some(trainer) = self.trainers.get(fold) else {
                        break;
                    };
                    let outcome = advance(trainer.get());
                    done.lock().unwrap().push((fold, outcome));
                }
            });
            let mut done = done.into_inner().unwrap();
            done.sort_by_key(|(fold, _)| *fold);
            let (scores, warnings): (_, Vec<_>) = done
                .into_iter()
                .map(|(_, outcome)| outcome)
                .collect::<Result<_>>()?;
            Ok((scores, warnings.concat()))
        })
    }
}

/// The threads that a call gets when it asks for `num_threads`.
#[pyfunction]
pub(crate) fn thread_count(num_threads: i32) -> usize {
    Threads::new(num_threads).count()
}

/// The rows to train on, and about `fraction` of them to hold out. Queries stay whole.
#[pyfunction]
pub(crate) fn hold_out<'py>(
    py: Python<'py>,
    data: &PyDataset,
    fraction: f64,
    seed: i32,
    stratified: bool,
) -> PyResult<(Rows<'py>, Rows<'py>)> {
    let data = data.cloned();
    let metadata = data.metadata();
    let classes;
    let grouping = match &metadata.query_boundaries {
        Some(boundaries) => Grouping::Queries(boundaries),
        None if stratified && metadata.label.len() == metadata.num_rows => {
            classes = detached(py, || metadata.label.doubles())?;
            Grouping::Classes(&classes)
        }
        None => Grouping::Rows(metadata.num_rows),
    };
    let fold = detached(py, || train::hold_out(grouping, fraction, seed))?;
    Ok((
        PyArray1::from_vec(py, fold.train),
        PyArray1::from_vec(py, fold.valid),
    ))
}
