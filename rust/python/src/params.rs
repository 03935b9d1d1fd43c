//! Parameter dictionaries.

use std::path::PathBuf;

use leafwise_core::{ParamInfo, Params, Value};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyKeyError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyFrozenSet, PyList, PyMapping, PySet, PyString};

use crate::errors::guarded;

/// No parameter nests deeper than a list of lists, and a list may contain itself.
const MAX_NESTING: usize = 2;

fn value_of(object: &Bound<'_, PyAny>, depth: usize) -> PyResult<Option<Value>> {
    if let Ok(text) = object.cast::<PyString>() {
        return Ok(Some(Value::Text(text.to_str()?.to_owned())));
    }
    if let Ok(number) = object.cast::<PyFloat>() {
        return Ok(Some(Value::Float(number.value())));
    }
    if let Ok(flag) = object.extract::<bool>() {
        return Ok(Some(Value::Bool(flag)));
    }
    if let Ok(whole) = object.extract::<i64>() {
        return Ok(Some(Value::Int(whole)));
    }
    if object.hasattr("__fspath__")? {
        let path = object.extract::<PathBuf>()?;
        return Ok(Some(Value::Text(path.to_string_lossy().into_owned())));
    }
    if object.is_instance_of::<PyDict>() {
        return Ok(None);
    }
    if let Some(len) = object.len().ok().filter(|_| depth < MAX_NESTING) {
        guarded(|| crate::memory::expect_items(len))?;
        let items = object.try_iter()?.map(|item| value_of(&item?, depth + 1));
        let mut items = items.collect::<PyResult<Option<Vec<_>>>>()?;
        if object.is_instance_of::<PySet>() || object.is_instance_of::<PyFrozenSet>() {
            // A set's order changes from run to run.
            items
                .iter_mut()
                .for_each(|items| items.sort_by_key(Value::to_string));
        }
        return Ok(items.map(Value::List));
    }
    // Going through the text makes NumPy's float32 0.1 mean 0.1.
    let spelt = object.str()?.to_str()?.parse().ok();
    Ok(spelt.or_else(|| object.extract().ok()).map(Value::Float))
}

/// The `[feature, value]` pairs of a mapping, or of a pandas series that has names as its index.
fn by_feature(object: &Bound<'_, PyAny>) -> PyResult<Option<Value>> {
    if !object.hasattr("items")? {
        return value_of(object, 0);
    }
    let keys = object.call_method0("keys")?;
    let is_name =
        |key: PyResult<Bound<'_, PyAny>>| key.is_ok_and(|key| key.is_instance_of::<PyString>());
    if object.cast::<PyMapping>().is_err() && !keys.try_iter()?.any(is_name) {
        return value_of(object, 0);
    }
    let pairs = object.call_method0("items")?.try_iter()?;
    let pairs = pairs.map(|pair| value_of(&pair?, 1));
    Ok(pairs.collect::<PyResult<Option<_>>>()?.map(Value::List))
}

/// The entries of a dictionary, less those that are `None`.
pub(crate) fn pairs(params: &Bound<'_, PyDict>) -> PyResult<Vec<(String, Value)>> {
    let mut pairs = Vec::with_capacity(params.len());
    for (key, object) in params.copy()?.iter().filter(|(_, value)| !value.is_none()) {
        let name = key.str()?.to_str()?.to_owned();
        let value = match ParamInfo::find(&name).is_some_and(ParamInfo::is_per_feature) {
            true => by_feature(&object)?,
            false => value_of(&object, 0)?,
        };
        let Some(value) = value else {
            return Err(PyTypeError::new_err(format!(
                "the parameter {key} must be a number, text or list, not a {}",
                object.get_type().name()?
            )));
        };
        pairs.push((name, value));
    }
    Ok(pairs)
}

pub(crate) fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Bool(flag) => PyBool::new(py, *flag).into_bound_py_any(py),
        Value::Int(whole) => whole.into_bound_py_any(py),
        Value::Float(number) => number.into_bound_py_any(py),
        Value::Text(text) => text.into_bound_py_any(py),
        Value::List(items) => {
            let items = items.iter().map(|item| to_python(py, item));
            PyList::new(py, items.collect::<PyResult<Vec<_>>>()?)?.into_bound_py_any(py)
        }
    }
}

/// Validated parameters, and the warnings that reading them gave.
#[pyclass(frozen, name = "Params", module = "leafwise._native")]
pub(crate) struct PyParams {
    pub(crate) inner: Params,
    #[pyo3(get)]
    warnings: Vec<String>,
}

impl From<(Params, Vec<String>)> for PyParams {
    fn from((inner, warnings): (Params, Vec<String>)) -> Self {
        Self { inner, warnings }
    }
}

#[pymethods]
impl PyParams {
    #[new]
    fn new(params: &Bound<'_, PyDict>) -> PyResult<Self> {
        let pairs = pairs(params)?;
        guarded(|| Params::parse(&pairs)).map(Self::from)
    }

    fn updated(&self, changes: &Bound<'_, PyDict>) -> PyResult<Self> {
        let pairs = pairs(changes)?;
        guarded(|| self.inner.updated(&pairs)).map(Self::from)
    }

    fn __getitem__<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        let value = self.inner.get(name);
        to_python(
            py,
            &value.ok_or_else(|| PyKeyError::new_err(name.to_owned()))?,
        )
    }

    fn was_given(&self, name: &str) -> bool {
        self.inner.was_given(name)
    }
}

/// Each parameter's name, its aliases, and whether it shapes a dataset.
#[pyfunction]
pub(crate) fn parameter_table() -> Vec<(&'static str, Vec<&'static str>, bool)> {
    ParamInfo::all()
        .iter()
        .map(|info| (info.name, info.other_names().collect(), info.shapes_dataset))
        .collect()
}

/// The name to write for a parameter that may be XGBoost's or CatBoost's.
#[pyfunction]
pub(crate) fn parameter_meant_by(name: &str) -> Option<&str> {
    ParamInfo::meant_by(name)
}
