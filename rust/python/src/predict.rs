//! Predictions, explanations and partial dependence.

use std::borrow::Borrow;

use leafwise_core::{
    Axis, Error, Model, Order, Output, PredictKind, PredictOptions, Predictor, Result, Table,
};
use numpy::{Element, PyArray1, PyArrayDyn, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::errors::{detached, guarded};
use crate::model::{PyModel, Span, rounds};
use crate::params::PyParams;
use crate::table::PyTable;

/// Results with fewer values than this are allocated without a way to fail.
const SMALL_RESULT: usize = 1 << 12;

/// The rows' initial scores, output after output.
pub(crate) type InitScore<'py> = Option<PyReadonlyArray1<'py, f64>>;

pub(crate) fn options<'a>(
    kind: &str,
    span: Span,
    params: Option<&PyParams>,
    init_score: &'a InitScore<'_>,
) -> PyResult<PredictOptions<'a>> {
    let kind = guarded(|| PredictKind::named(kind))?;
    let given = params.map(|params| PredictOptions::from_params(&params.inner));
    Ok(PredictOptions {
        kind,
        rounds: rounds(span),
        init_score: init_score.as_ref().map(|all| all.as_slice()).transpose()?,
        ..given.unwrap_or_default()
    })
}

/// Runs work without the GIL. It calls the given check now and then, to let Ctrl-C end it.
pub(crate) fn interruptible<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(&mut dyn FnMut() -> Result<()>) -> Result<T> + Send,
) -> PyResult<T> {
    let mut signal = None;
    let result = detached(py, || {
        work(&mut || {
            signal = Python::attach(|py| py.check_signals()).err();
            signal
                .as_ref()
                .map_or(Ok(()), |_| Err(Error::Data("interrupted".to_owned())))
        })
    });
    signal.map_or(result, Err)
}

/// An array to be filled. Large ones come from `numpy.empty`, which raises `MemoryError`.
fn allocate<'py, T: Element>(
    py: Python<'py>,
    shape: &[usize],
) -> PyResult<Bound<'py, PyArrayDyn<T>>> {
    static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    if shape
        .iter()
        .fold(1, |len, &side| side.max(1).saturating_mul(len))
        < SMALL_RESULT
    {
        return Ok(PyArrayDyn::zeros(py, shape, false));
    }
    let array = EMPTY
        .import(py, "numpy", "empty")?
        .call1((shape, numpy::dtype::<T>(py)))?;
    Ok(array.cast_into()?)
}

/// A new array of this shape, filled with the predictions.
pub(crate) fn filled<'py, T: Element>(
    py: Python<'py>,
    predictor: &Predictor<impl Borrow<Model> + Sync>,
    table: &Table<'_>,
    options: &PredictOptions<'_>,
    shape: &[usize],
) -> PyResult<Bound<'py, PyAny>>
where
    for<'o> &'o mut [T]: Into<Output<'o>>,
{
    let array = allocate::<T>(py, shape)?;
    // SAFETY: the array is new, and no one else has it yet.
    let out = unsafe { array.as_slice_mut() }?;
    interruptible(py, |check| {
        predictor.predict_checking(table, options, out, check)
    })?;
    for warning in guarded(|| predictor.model().schema().label_warnings(table))? {
        py.import("leafwise._log")?
            .call_method1("warn", (warning,))?;
    }
    Ok(array.into_any())
}

/// The row starts, columns and values of a CSR matrix.
type Csr<'py> = (Bound<'py, PyAny>, Bound<'py, PyAny>, Bound<'py, PyAny>);

/// Predictions in LightGBM's shapes. `data` is a `Table` or a numeric matrix.
#[pyfunction]
#[pyo3(signature = (model, data, kind, span, params, init_score=None))]
pub(crate) fn predict<'py>(
    model: &PyModel,
    data: &Bound<'py, PyAny>,
    kind: &str,
    span: Span,
    params: Option<&PyParams>,
    init_score: InitScore<'_>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, predictor) = (data.py(), model.shared());
    let options = options(kind, span, params, &init_score)?;
    let columns = guarded(|| predictor.num_columns(&options))?;
    let (outputs, side) = (
        predictor.model().num_outputs(),
        predictor.model().num_features() + 1,
    );
    PyTable::with(data, |table| {
        let rows = table.num_rows();
        let shape: &[usize] = match options.kind {
            PredictKind::Leaf => {
                return filled::<i32>(py, &predictor, table, &options, &[rows, columns]);
            }
            PredictKind::Interactions if outputs == 1 => &[rows, side, side],
            PredictKind::Interactions => &[rows, outputs, side, side],
            PredictKind::Response | PredictKind::Raw if columns == 1 => &[rows],
            _ => &[rows, columns],
        };
        filled::<f64>(py, &predictor, table, &options, shape)
    })
}

/// Predictions after every `every` rounds, as `[stage, output, row]`.
#[pyfunction]
pub(crate) fn predict_stages<'py>(
    py: Python<'py>,
    model: &PyModel,
    data: &PyTable,
    request: (String, Span, Option<PyRef<'_, PyParams>>),
    every: usize,
    init_score: InitScore<'_>,
) -> PyResult<Bound<'py, PyAny>> {
    let (predictor, table, (kind, span, params)) = (model.shared(), data.table(), request);
    let options = PredictOptions {
        order: Order::ColumnMajor,
        staged_every: Some(every),
        ..options(&kind, span, params.as_deref(), &init_score)?
    };
    let outputs = predictor.model().num_outputs();
    let stages = guarded(|| predictor.num_columns(&options))? / outputs;
    filled::<f64>(
        py,
        &predictor,
        table,
        &options,
        &[stages, outputs, table.num_rows()],
    )
}

/// SHAP values as a sparse matrix for each output.
#[pyfunction]
pub(crate) fn sparse_contributions<'py>(
    py: Python<'py>,
    model: &PyModel,
    data: &PyTable,
    span: Span,
    params: Option<&PyParams>,
    init_score: InitScore<'_>,
) -> PyResult<Vec<Csr<'py>>> {
    let predictor = model.shared();
    let options = options("contributions", span, params, &init_score)?;
    let matrices = interruptible(py, |check| {
        predictor.sparse_contributions(data.table(), &options, check)
    })?;
    let arrays = matrices.into_iter().map(|matrix| {
        (
            PyArray1::from_vec(py, matrix.starts).into_any(),
            PyArray1::from_vec(py, matrix.columns).into_any(),
            PyArray1::from_vec(py, matrix.values).into_any(),
        )
    });
    Ok(arrays.collect())
}

/// Up to `points` values of a feature at which to show its partial dependence.
#[pyfunction]
pub(crate) fn dependence_grid(
    py: Python<'_>,
    model: &PyModel,
    data: &PyTable,
    feature: usize,
    points: usize,
) -> PyResult<Vec<f64>> {
    let predictor = model.shared();
    detached(py, || {
        Ok(predictor
            .dependence_axis(data.table(), feature, points)?
            .values)
    })
}

/// The mean prediction at each combination of the axes' values, flattened.
#[pyfunction]
pub(crate) fn partial_dependence<'py>(
    py: Python<'py>,
    model: &PyModel,
    data: &PyTable,
    request: (String, Span, Option<PyRef<'_, PyParams>>),
    axes: Vec<(usize, PyReadonlyArray1<'py, f64>)>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (predictor, (kind, span, params)) = (model.shared(), request);
    let options = options(&kind, span, params.as_deref(), &None)?;
    let axis = |(feature, values): (usize, PyReadonlyArray1<'py, f64>)| {
        let values = guarded(|| crate::memory::collected(values.as_array().iter().copied()))?;
        Ok(Axis { feature, values })
    };
    let axes = axes.into_iter().map(axis).collect::<PyResult<Vec<_>>>()?;
    let means = interruptible(py, |check| {
        predictor.partial_dependence(data.table(), &axes, &options, check)
    })?;
    Ok(PyArray1::from_vec(py, means))
}

/// The probabilities that the predictions of the objective with this name stand for.
#[pyfunction]
pub(crate) fn probabilities<'py>(
    objective: &str,
    predictions: PyReadonlyArray1<'py, f64>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let values = predictions.as_slice()?;
    let values = guarded(|| leafwise_core::to_probabilities(objective, values))?;
    Ok(PyArray1::from_vec(predictions.py(), values))
}
