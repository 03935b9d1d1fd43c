//! The columns of a frame, from the descriptions that `leafwise._input` gives them.

use leafwise_core::data::Table;
use leafwise_core::data::{Column, Kind, Label, LabelOrder, Labels, Layout, Nulls, Scale, arrow};
use leafwise_core::memory;
use leafwise_core::threads::Threads;
use numpy::PyUntypedArray;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyCapsule, PyFloat, PyInt, PyList, PyString, PyTuple};

use crate::arrays::{self, Array};
use crate::errors::{detached, raised};

/// The labels of a categorical column. Converting thousands is worth doing once.
#[pyclass(frozen, name = "Labels", module = "leafwise._native")]
pub(crate) struct PyLabels(pub(crate) Labels);

#[pymethods]
impl PyLabels {
    #[new]
    fn new(labels: &Bound<'_, PyList>) -> PyResult<Self> {
        let label = |object: Bound<'_, PyAny>| {
            let value = plain(object.clone())?.unwrap_or(object);
            Ok(if let Ok(flag) = value.cast::<PyBool>() {
                Label::Bool(flag.is_true())
            } else if let Ok(number) = value.cast::<PyFloat>() {
                Label::Float(number.value())
            } else if let Some(whole) = value.cast::<PyInt>().ok().and_then(|v| v.extract().ok()) {
                Label::Int(whole)
            } else {
                Label::Text(value.str()?.to_string_lossy().into_owned())
            })
        };
        labels.iter().map(label).collect::<PyResult<_>>().map(Self)
    }
}

pub(crate) fn labels_to_python<'py>(
    py: Python<'py>,
    labels: &Labels,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let convert = |label: &Label| match label {
        Label::Bool(flag) => flag.into_bound_py_any(py),
        Label::Int(whole) => whole.into_bound_py_any(py),
        Label::Float(number) => number.into_bound_py_any(py),
        Label::Text(text) => text.into_bound_py_any(py),
    };
    labels.iter().map(convert).collect()
}

fn is_plain(object: &Bound<'_, PyAny>) -> bool {
    object.is_instance_of::<PyString>()
        || object.is_instance_of::<PyFloat>()
        || object.is_instance_of::<PyInt>()
        || object.is_none()
}

/// The text, number or `None` that an object stands for, if it stands for one.
fn plain(object: Bound<'_, PyAny>) -> PyResult<Option<Bound<'_, PyAny>>> {
    static CONVERT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    if is_plain(&object) {
        return Ok(Some(object));
    }
    let convert = CONVERT.import(object.py(), "leafwise._scalars", "plain")?;
    Ok(Some(convert.call1((object,))?).filter(is_plain))
}

/// The first whole number whose neighbour no double holds.
const EXACT_WHOLES: f64 = (1u64 << 53) as f64;

fn of_numbers(
    numbers: Vec<f64>,
    long_wholes: &[(usize, i64)],
) -> leafwise_core::Result<Column<'static>> {
    let is_whole = |number: &f64| number.is_nan() || *number as i64 as f64 == *number;
    if long_wholes.is_empty() || !numbers.iter().all(is_whole) {
        return Ok(Column::numbers(numbers));
    }
    let mut wholes = memory::with_capacity(numbers.len())?;
    wholes.extend(numbers.iter().map(|&number| {
        if number.is_nan() {
            i64::MIN
        } else {
            number as i64
        }
    }));
    for &(row, whole) in long_wholes {
        wholes[row] = whole;
    }
    Ok(Column::single(
        Kind::Number(Scale::One),
        wholes,
        Nulls::Sentinel(i64::MIN),
    ))
}

/// A column of Python objects: all numbers or all text, apart from the missing.
pub(crate) fn of_objects<'py>(
    objects: impl ExactSizeIterator<Item = Bound<'py, PyAny>>,
) -> PyResult<Column<'static>> {
    let len = objects.len();
    let mut numbers: Vec<f64> = Vec::new();
    let mut texts = Vec::new();
    // Whole numbers that a double would round, as it would a hashed identifier.
    let mut long_wholes: Vec<(usize, i64)> = Vec::new();
    for (row, object) in objects.enumerate() {
        let kind = object.get_type();
        let Some(value) = plain(object)? else {
            return Ok(Column::unsupported(kind.name()?.to_string(), len));
        };
        match value.cast_into::<PyString>() {
            Ok(text) => {
                if texts.is_empty() {
                    texts = memory::filled(None, len).map_err(raised)?;
                }
                texts[row] = Some(text);
            }
            Err(other) => {
                let other = other.into_inner();
                let number = other.extract::<Option<f64>>()?;
                if number.is_some_and(|number| number.abs() >= EXACT_WHOLES) {
                    let whole = other.extract().ok().map(|whole| (row, whole));
                    memory::extend(&mut long_wholes, whole.into_iter()).map_err(raised)?;
                }
                if let Some(number) = number.filter(|number| !number.is_nan()) {
                    if numbers.is_empty() {
                        numbers = memory::filled(f64::NAN, len).map_err(raised)?;
                    }
                    numbers[row] = number;
                }
            }
        }
    }
    match (numbers.is_empty(), texts.is_empty()) {
        (false, false) => Ok(Column::unsupported("object, mixing text and numbers", len)),
        (false, true) => of_numbers(numbers, &long_wholes).map_err(raised),
        (true, true) => memory::filled(f64::NAN, len)
            .map(Column::numbers)
            .map_err(raised),
        (true, false) => {
            let texts = texts
                .iter()
                .map(|text| text.as_ref().map(|text| text.to_string_lossy()));
            Column::strings(texts).map_err(raised)
        }
    }
}

/// The table behind the capsule that `__arrow_c_stream__` returns.
pub(crate) fn read_arrow(
    capsule: &Bound<'_, PyCapsule>,
    threads: Threads,
) -> PyResult<Table<'static>> {
    let address = capsule
        .pointer_checked(Some(c"arrow_array_stream"))?
        .as_ptr() as usize;
    // SAFETY: a capsule of this name holds an `ArrowArrayStream`, and outlives the call.
    detached(capsule.py(), || unsafe {
        arrow::read_stream(address as *mut _, threads)
    })
}

/// A column from a numeric array, a list of objects, an Arrow stream, or a tuple:
/// `("masked", values, mask)`, `("time", ticks, seconds in a tick, ticks in a second)`,
/// `("category", codes, labels, ordered)` or `("unsupported", type name, length)`.
pub(crate) fn column(source: &Bound<'_, PyAny>) -> PyResult<Column<'static>> {
    if let Ok(array) = source.cast::<PyUntypedArray>() {
        return Ok(Column::numbers(arrays::values(array)?));
    }
    if let Ok(objects) = source.cast::<PyList>() {
        return of_objects(objects.iter());
    }
    if let Ok(capsule) = source.cast::<PyCapsule>() {
        let table = read_arrow(capsule, Threads::ONE)?;
        return Ok(match (table.layout(), table.names()) {
            (Layout::Frame(columns), None) if columns.len() == 1 => columns[0].clone(),
            _ => Column::unsupported("struct", table.num_rows()),
        });
    }
    let parts = source.cast::<PyTuple>()?;
    let item = |index| parts.get_item(index);
    let values = |index| arrays::values(&item(index)?.extract::<Array<'_>>()?);
    match item(0)?.cast::<PyString>()?.to_str()? {
        "masked" => {
            let nulls = Nulls::Mask(values(2)?);
            Ok(Column::single(Kind::Number(Scale::One), values(1)?, nulls))
        }
        "time" => {
            let scale = match (item(2)?.extract()?, item(3)?.extract()?) {
                (seconds, 1) => Scale::Times(seconds),
                (_, ticks) => Scale::Over(ticks),
            };
            Ok(Column::single(
                Kind::Number(scale),
                values(1)?,
                Nulls::Sentinel(i64::MIN),
            ))
        }
        "category" => {
            let labels = item(2)?.cast::<PyLabels>()?.get().0.clone();
            let order = match item(3)?.is_truthy()? {
                true => LabelOrder::Ranked,
                false => LabelOrder::Declared,
            };
            Ok(Column::coded(values(1)?, labels, order))
        }
        "unsupported" => Ok(Column::unsupported(
            item(1)?.to_string(),
            item(2)?.extract()?,
        )),
        other => Err(PyTypeError::new_err(format!(
            "no column is of kind {other}"
        ))),
    }
}
