//! What the trainers of trees and of linear models share. Datasets are numbered from 0, the
//! training set.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard};

use leafwise_core::linear_booster::LinearTrainer;
use leafwise_core::train::{Evaluation, Set, Trainer};
use leafwise_core::{Error, Result, memory};
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::detached;

/// The fields of an `EvalResult`.
pub(crate) type Score = (String, String, f64, bool, Option<f64>);

pub(crate) fn score(evaluation: Evaluation) -> Score {
    let Evaluation {
        dataset,
        metric,
        value,
        higher_is_better,
    } = evaluation;
    (dataset, metric, value, higher_is_better, None)
}

pub(crate) fn set_of(number: usize) -> Set {
    number.checked_sub(1).map_or(Set::Train, Set::Valid)
}

/// A trainer that Python's threads take turns with.
pub(crate) struct Fit<T>(Mutex<T>);

impl<T: Send> Fit<T> {
    pub(crate) fn new(trainer: T) -> Self {
        Self(Mutex::new(trainer))
    }

    /// Call it without the GIL: the holder may be another Python thread's long round.
    pub(crate) fn lock(&self) -> Result<MutexGuard<'_, T>> {
        let broken = "this booster cannot train any more, after an internal error";
        self.0.lock().map_err(|_| Error::Model(broken.to_owned()))
    }

    pub(crate) fn with<R: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut T) -> Result<R> + Send,
    ) -> PyResult<R> {
        detached(py, || work(&mut *self.lock()?))
    }
}

/// The core's two trainers have these methods under the same names.
macro_rules! common_methods {
    ($($trainer:ty),+) => {$(
        impl Fit<$trainer> {
            pub(crate) fn scores<'py>(
                &self,
                py: Python<'py>,
                set: Set,
                raw: bool,
            ) -> PyResult<Bound<'py, PyArray1<f64>>> {
                let scores = self.with(py, |trainer| match raw {
                    true => memory::copied(trainer.raw_scores(set)?),
                    false => trainer.responses(set),
                })?;
                Ok(PyArray1::from_vec(py, scores))
            }

            /// The built-in metrics on some datasets.
            pub(crate) fn evaluate(
                &self,
                py: Python<'_>,
                numbers: Range<usize>,
            ) -> PyResult<Vec<Score>> {
                self.with(py, |trainer| {
                    let mut scores = Vec::new();
                    for number in numbers {
                        scores.extend(trainer.evaluate(set_of(number))?.into_iter().map(score));
                    }
                    Ok(scores)
                })
            }

            /// Changes some parameters for later rounds, and returns the warnings that this gives.
            pub(crate) fn update_params(&self, changes: &Bound<PyDict>) -> PyResult<Vec<String>> {
                let pairs = crate::params::pairs(changes)?;
                self.with(changes.py(), |trainer| {
                    let (params, warnings) = trainer.params().updated(&pairs)?;
                    trainer.set_params(params).map(|()| warnings)
                })
            }
        }
    )+};
}

common_methods!(Trainer, LinearTrainer);
