//! The trainers of a cross-validation, advanced side by side.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use leafwise_core::Result;
use leafwise_core::threads::{Crew, Threads};
use leafwise_core::train::Set;
use pyo3::prelude::*;

use crate::errors::detached;
use crate::trainer::{PyTrainer, Score, score};

#[pyclass(frozen, name = "Folds", module = "leafwise._native")]
pub(crate) struct PyFolds {
    trainers: Vec<Py<PyTrainer>>,
    crew: Crew,
}

#[pymethods]
impl PyFolds {
    #[new]
    fn new(trainers: Vec<Py<PyTrainer>>, num_threads: i32) -> Self {
        Self {
            trainers,
            crew: Crew::new(Threads::new(num_threads)),
        }
    }

    /// Boosts every fold by a round. Gives each fold's validation scores, if asked, and the
    /// warnings.
    fn step(&self, py: Python<'_>, scored: bool) -> PyResult<(Vec<Vec<Score>>, Vec<String>)> {
        let advance = |trainer: &PyTrainer| -> Result<_> {
            let mut trainer = trainer.lock()?;
            let (warnings, mut scores) = (trainer.step()?.warnings, Vec::new());
            for valid in (0..trainer.num_valid()).filter(|_| scored) {
                scores.extend(trainer.evaluate(Set::Valid(valid))?.into_iter().map(score));
            }
            Ok((scores, warnings))
        };
        detached(py, || {
            let (next, done) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
            self.crew.map(self.crew.size(), |_| {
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
