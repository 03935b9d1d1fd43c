//! A whole fit or cross-validation, early stopping for callbacks, and held-out rows.

use leafwise_core::{
    Best, EarlyStopping, Evaluation, Fold, Session, SessionOptions, Step, StopReason, Value,
};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PySequence, PyTuple};

use crate::dataset::PyDataset;
use crate::errors::{detached, guarded};
use crate::params::PyParams;
use crate::trainer::{PyTrainer, Score, scores};

type Rows<'py> = Bound<'py, PyArray1<u32>>;
/// A round's scores, its warnings, and on the last round whether the fit stopped early.
type Outcome = (Vec<Score>, Vec<String>, Option<bool>);
/// The best round, its scores, and the position of the one that decided.
type BestRound = (usize, Vec<Score>, usize);

fn outcome(step: Step) -> Outcome {
    let is_early = step.stop.map(|stop| stop == StopReason::EarlyStopping);
    (scores(step.evaluations), step.warnings, is_early)
}

fn best_round(best: Best) -> BestRound {
    (best.iteration, scores(best.evaluations), best.deciding)
}

/// Reads `EvalResult`s, or sequences with their first four fields.
fn evaluations(results: &[Bound<'_, PyAny>]) -> PyResult<Vec<Evaluation>> {
    let evaluation = |result: &Bound<'_, PyAny>| {
        let fields = match result.cast::<PyTuple>() {
            Ok(fields) => fields.clone(),
            Err(_) => result.cast::<PySequence>()?.to_tuple()?,
        };
        Ok(Evaluation {
            dataset: fields.get_item(0)?.to_string(),
            metric: fields.get_item(1)?.to_string(),
            value: fields.get_item(2)?.extract()?,
            higher_is_better: fields.get_item(3)?.is_truthy()?,
            std_dev: match fields.len() > 4 {
                true => fields.get_item(4)?.extract()?,
                false => None,
            },
        })
    };
    results.iter().map(evaluation).collect()
}

#[pyclass(name = "Session", module = "leafwise._native")]
pub(crate) struct PySession {
    inner: Session<PyTrainer>,
    is_cv: bool,
    stops_early: bool,
}

#[pymethods]
impl PySession {
    #[new]
    #[pyo3(signature = (params, trainers, training_name, is_cv=false, scores_training_set=false))]
    fn new(
        py: Python<'_>,
        params: &PyParams,
        trainers: Vec<PyTrainer>,
        training_name: String,
        is_cv: bool,
        scores_training_set: bool,
    ) -> PyResult<Self> {
        let options = SessionOptions {
            is_cross_validation: is_cv,
            evaluates_training_set: scores_training_set,
            training_name,
        };
        let params = &params.inner;
        Ok(Self {
            inner: detached(py, || Session::with_trainers(trainers, params, options))?,
            is_cv,
            stops_early: matches!(params.get("early_stopping_round"), Some(Value::Int(1..))),
        })
    }

    fn set_trainers(&mut self, py: Python<'_>, trainers: Vec<PyTrainer>) -> PyResult<()> {
        detached(py, || self.inner.set_trainers(trainers))
    }

    fn step(&mut self, py: Python<'_>) -> PyResult<Outcome> {
        detached(py, || self.inner.step()).map(outcome)
    }

    fn boost(
        &mut self,
        py: Python<'_>,
        gradients: Vec<[PyReadonlyArray1<'_, f32>; 2]>,
    ) -> PyResult<()> {
        let pairs = gradients.iter();
        let pairs = pairs.map(|[first, second]| Ok((first.as_slice()?, second.as_slice()?)));
        let pairs = pairs.collect::<PyResult<Vec<_>>>()?;
        detached(py, || self.inner.boost(&pairs))
    }

    /// Outside a cross-validation, the scores come back as the objects that were given.
    fn record<'py>(
        &mut self,
        py: Python<'py>,
        folds: Vec<Bound<'py, PyAny>>,
    ) -> PyResult<(Bound<'py, PyAny>, Vec<String>, Option<bool>)> {
        let needed = folds.iter().filter(|_| self.is_cv || self.stops_early);
        let read = needed.map(|results| evaluations(&results.extract::<Vec<_>>()?));
        let read = read.collect::<PyResult<_>>()?;
        let (means, warnings, is_early) = outcome(guarded(|| self.inner.record(read))?);
        match (self.is_cv, folds.into_iter().next()) {
            (false, Some(given)) => Ok((given, warnings, is_early)),
            _ => Ok((means.into_pyobject(py)?, warnings, is_early)),
        }
    }

    fn first_iteration(&self) -> usize {
        self.inner.first_iteration()
    }

    fn history(&self) -> Vec<Vec<Score>> {
        self.inner.history().iter().cloned().map(scores).collect()
    }

    fn best(&self) -> Option<BestRound> {
        self.inner.best().map(best_round)
    }

    fn finish(&mut self, py: Python<'_>, iteration: usize) -> PyResult<()> {
        detached(py, || self.inner.finish(Some(iteration)).map(drop))
    }

    fn out_of_fold_predictions<'py>(
        &mut self,
        py: Python<'py>,
        held_out: Vec<PyReadonlyArray1<'_, u32>>,
        num_rows: usize,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let rows = held_out.iter().map(|rows| rows.as_slice());
        let rows = rows.collect::<Result<Vec<_>, _>>()?;
        let means = detached(py, || self.inner.out_of_fold_predictions(rows, num_rows))?;
        Ok(PyArray1::from_vec(py, means))
    }
}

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

    /// Once the fit should end, whether rounds were left.
    fn observe(
        &mut self,
        iteration: usize,
        results: Vec<Bound<'_, PyAny>>,
        last: bool,
    ) -> PyResult<Option<bool>> {
        let stop = self.0.observe(iteration, &evaluations(&results)?, last);
        Ok((stop.map_err(refused)?).map(|stop| stop == StopReason::EarlyStopping))
    }

    fn best(&self) -> Option<BestRound> {
        self.0.best().map(best_round)
    }
}

/// The threads that a call gets when it asks for `num_threads`.
#[pyfunction]
pub(crate) fn thread_count(num_threads: i32) -> usize {
    leafwise_core::thread_count(num_threads)
}

/// The rows to train on, and those that `validation_fraction` holds out.
#[pyfunction]
pub(crate) fn hold_out<'py>(
    py: Python<'py>,
    data: &PyDataset,
    params: &PyParams,
) -> PyResult<(Rows<'py>, Rows<'py>)> {
    let data = data.cloned();
    let fold = detached(py, || Fold::for_validation(data.metadata(), &params.inner))?;
    Ok((
        PyArray1::from_vec(py, fold.train),
        PyArray1::from_vec(py, fold.valid),
    ))
}
