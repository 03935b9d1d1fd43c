//! The columns of a frame, from the descriptions that `leafwise._input` gives them.

use leafwise_core::{
    Column, ColumnKind, Frequency, Interner, Label, LabelOrder, Labels, Result, Scale, Table,
};
use numpy::PyUntypedArray;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyCapsule, PyFloat, PyInt, PyList, PyString, PyTuple};

use crate::arrays::{self, Array};
use crate::errors::{detached, raised};
use crate::memory;

/// The labels of a categorical column, and their kind. Converting thousands is worth doing once.
#[pyclass(frozen, name = "Labels", module = "leafwise._native")]
pub(crate) struct PyLabels(pub(crate) Labels, ColumnKind);

#[pymethods]
impl PyLabels {
    /// `kind` is for labels that were converted before.
    #[new]
    #[pyo3(signature = (labels, kind=None))]
    fn new(labels: &Bound<'_, PyList>, kind: Option<&str>) -> PyResult<Self> {
        let (mut list, mut common_kind) = (Vec::new(), None);
        for object in labels {
            let (value, mut own_kind) = plain(object)?;
            let label = if let Ok(text) = value.cast::<PyString>() {
                Label::text(text.to_string_lossy().as_bytes())
            } else if let Ok(flag) = value.cast::<PyBool>() {
                Ok(Label::Bool(flag.is_true()))
            } else if let Ok(number) = value.cast::<PyFloat>() {
                Ok(Label::Float(number.value()))
            } else if let Ok(whole) = value.extract() {
                Ok(Label::Int(whole))
            } else {
                own_kind = Some(ColumnKind::Object);
                Label::text(value.str()?.to_string_lossy().as_bytes())
            };
            (label.and_then(|label| memory::push(&mut list, label))).map_err(raised)?;
            let own_kind = own_kind.unwrap_or(ColumnKind::Label);
            if *common_kind.get_or_insert(own_kind) != own_kind {
                common_kind = Some(ColumnKind::Object);
            }
        }
        let kind = kind.map(kind_named).transpose()?.or(common_kind);
        Ok(Self(list.into(), kind.unwrap_or(ColumnKind::Label)))
    }
}

fn kind_named(name: &str) -> PyResult<ColumnKind> {
    ColumnKind::from_name(name)
        .ok_or_else(|| PyValueError::new_err(format!("no column is of kind {name}")))
}

fn frequency_named(name: &str) -> PyResult<Frequency> {
    Frequency::parse(name)
        .ok_or_else(|| PyValueError::new_err(format!("cannot read periods of frequency {name}")))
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
    // PyO3 panics if Python cannot allocate one of the objects.
    let mut trial = Vec::<[u8; 3]>::new();
    memory::reserve(&mut trial, labels.size_in_bytes()).map_err(raised)?;
    drop(std::hint::black_box(trial));
    labels.iter().map(convert).collect()
}

fn is_plain(object: &Bound<'_, PyAny>) -> bool {
    object.is_instance_of::<PyString>()
        || object.is_instance_of::<PyFloat>()
        || object.is_instance_of::<PyInt>()
        || object.is_none()
}

/// The text, number or `None` that an object stands for, or else the object itself. It comes with
/// its kind, unless it is a plain value already.
fn plain(object: Bound<'_, PyAny>) -> PyResult<(Bound<'_, PyAny>, Option<ColumnKind>)> {
    static CONVERT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    if is_plain(&object) {
        return Ok((object, None));
    }
    let py = object.py();
    let converted = CONVERT
        .import(py, "leafwise._scalars", "plain")?
        .call1((object,))?;
    let (value, name): (Bound<'_, PyAny>, Option<Bound<'_, PyString>>) = converted.extract()?;
    let name = name.as_ref().map(|name| name.to_str()).transpose()?;
    match (name, name.and_then(ColumnKind::from_name)) {
        (Some(name), None) => {
            let frequency = frequency_named(name)?;
            let start = frequency.start(value.extract()?);
            Ok((start.into_bound_py_any(py)?, Some(frequency.kind)))
        }
        (_, kind) => Ok((value, kind)),
    }
}

/// From here on, a double cannot hold every integer.
const EXACT_INTEGERS: f64 = (1u64 << 53) as f64;

/// A column of doubles, or of integers if some are long and none has a fraction.
fn of_numbers(numbers: Vec<f64>, long_integers: &[(usize, i64)]) -> Result<Column<'static>> {
    let is_whole = |number: &f64| number.is_nan() || *number as i64 as f64 == *number;
    if long_integers.is_empty() || !numbers.iter().all(is_whole) {
        return Ok(Column::numbers(numbers));
    }
    let missing = memory::collected(numbers.iter().map(|number| u8::from(number.is_nan())))?;
    let mut integers = memory::collected(numbers.iter().map(|&number| number as i64))?;
    for &(row, integer) in long_integers {
        integers[row] = integer;
    }
    Ok(Column::numbers(integers).with_mask(missing.into()))
}

/// A column of Python objects: all numbers, all text or all times of one kind, apart from the
/// missing.
pub(crate) fn of_objects<'py>(
    objects: impl ExactSizeIterator<Item = Bound<'py, PyAny>>,
) -> PyResult<Column<'static>> {
    let (len, mut common_kind) = (objects.len(), None);
    let (mut numbers, mut codes, mut interner) = (Vec::new(), Vec::new(), Interner::default());
    // Integers that a double would round, as it would a hashed identifier.
    let mut long_integers: Vec<(usize, i64)> = Vec::new();
    for (row, object) in objects.take(len).enumerate() {
        let (value, own_kind) = plain(object)?;
        let kind = if let Ok(text) = value.cast::<PyString>() {
            if codes.is_empty() {
                codes = memory::filled(u32::MAX, len).map_err(raised)?;
            }
            let text = text.to_string_lossy();
            codes[row] = interner.code(text.as_bytes()).map_err(raised)?;
            ColumnKind::Text
        } else if !is_plain(&value) {
            let name = value.get_type().name()?;
            return Ok(Column::unsupported(name.to_str()?, len));
        } else {
            let number = value.extract::<Option<f64>>()?.unwrap_or(f64::NAN);
            if number.is_nan() {
                continue;
            }
            if number.abs() >= EXACT_INTEGERS
                && let Ok(whole) = value.extract()
            {
                memory::push(&mut long_integers, (row, whole)).map_err(raised)?;
            }
            if numbers.is_empty() {
                numbers = memory::filled(f64::NAN, len).map_err(raised)?;
            }
            numbers[row] = number;
            let time_kind = own_kind.filter(|kind| kind.is_time());
            time_kind.unwrap_or(ColumnKind::Number)
        };
        let first = *common_kind.get_or_insert(kind);
        if first != kind {
            let name = format!("object, mixing {first} and {kind}");
            return Ok(Column::unsupported(name, len));
        }
    }
    let column = match common_kind {
        None => memory::filled(f64::NAN, len).map(Column::numbers),
        Some(ColumnKind::Text) => Column::interned(codes, interner),
        Some(kind) => of_numbers(numbers, &long_integers).map(|column| column.with_kind(kind)),
    };
    column.map_err(raised)
}

/// The table behind what `__arrow_c_stream__` or `__arrow_c_array__` returns.
pub(crate) fn read_arrow(
    exported: &Bound<'_, PyAny>,
    num_threads: i32,
) -> PyResult<Table<'static>> {
    let address = |capsule: &Bound<'_, PyCapsule>, name| {
        PyResult::Ok(capsule.pointer_checked(Some(name))?.as_ptr() as usize)
    };
    if let Ok(capsule) = exported.cast::<PyCapsule>() {
        let stream = address(capsule, c"arrow_array_stream")?;
        // SAFETY: a capsule of this name holds an `ArrowArrayStream`, and outlives the call.
        return detached(exported.py(), || unsafe {
            Table::from_arrow_stream(stream as *mut _, num_threads)
        });
    }
    let (schema, array): (Bound<'_, PyCapsule>, Bound<'_, PyCapsule>) = exported.extract()?;
    let schema = address(&schema, c"arrow_schema")?;
    let array = address(&array, c"arrow_array")?;
    // SAFETY: capsules of these names hold an `ArrowSchema` and its `ArrowArray`, and outlive the
    // call.
    detached(exported.py(), || unsafe {
        Table::from_arrow_arrays(schema as *mut _, array as *mut _, 1, num_threads)
    })
}

/// A column from a numeric array, a list of objects, or one of these tuples:
///
/// - `("masked", values, mask)`
/// - `("time", ticks, seconds in a tick, ticks in a second, kind)`
/// - `("period", ordinals, frequency)`
/// - `("category", codes, labels, ordered)`
/// - `("arrow", capsules)`
/// - `("unsupported", type name, length)`
pub(crate) fn column(source: &Bound<'_, PyAny>) -> PyResult<Column<'static>> {
    if let Ok(array) = source.cast::<PyUntypedArray>() {
        return Ok(Column::numbers(arrays::values(array)?));
    }
    if let Ok(objects) = source.cast::<PyList>() {
        return of_objects(objects.iter());
    }
    let parts = source.cast::<PyTuple>()?;
    let item = |index| parts.get_item(index);
    let text = |index| item(index)?.extract::<PyBackedStr>();
    let values = |index| arrays::values(&item(index)?.extract::<Array<'_>>()?);
    match &*text(0)? {
        "masked" => Ok(Column::numbers(values(1)?).with_mask(values(2)?)),
        "time" => {
            let scale = match (item(2)?.extract()?, item(3)?.extract()?) {
                (seconds, 1) => Scale::Times(seconds),
                (_, ticks) => Scale::Over(ticks),
            };
            let column = Column::numbers(values(1)?)
                .with_scale(scale)
                .with_missing(i64::MIN);
            Ok(column.with_kind(kind_named(&text(4)?)?))
        }
        "period" => {
            let frequency = frequency_named(&text(2)?)?;
            let starts = frequency.starts(&values(1)?).map_err(raised)?;
            Ok(Column::numbers(starts).with_kind(frequency.kind))
        }
        "category" => {
            let labels = item(2)?.cast_into::<PyLabels>()?;
            let PyLabels(labels, kind) = labels.get();
            let order = match item(3)?.is_truthy()? {
                true => LabelOrder::Ordered,
                false => LabelOrder::Declared,
            };
            Ok(Column::coded(values(1)?, labels.clone(), order).with_kind(*kind))
        }
        "arrow" => {
            let table = read_arrow(&item(1)?, 1)?;
            Ok(match (table.columns(), table.names()) {
                ([column], None) => column.clone(),
                _ => Column::unsupported("struct", table.num_rows()),
            })
        }
        _ => Ok(Column::unsupported(&*text(1)?, item(2)?.extract()?)),
    }
}
