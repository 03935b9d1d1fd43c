//! Calls into the core, with its errors and panics turned into Python's exceptions.

use leafwise_core::{Error, Result, catch_panic};
use pyo3::exceptions::{PyException, PyMemoryError};
use pyo3::prelude::*;

pyo3::create_exception!(
    leafwise.basic,
    LightGBMError,
    PyException,
    "Data, parameters or a model that the engine cannot use."
);

pyo3::import_exception!(leafwise._input, ColumnTypeError);

pub(crate) fn raised(error: Error) -> PyErr {
    match error {
        Error::OutOfMemory { .. } => PyMemoryError::new_err(error.to_string()),
        Error::ColumnType(cause) => ColumnTypeError::new_err(cause),
        _ => LightGBMError::new_err(error.to_string()),
    }
}

/// Runs brief work, holding the GIL.
pub(crate) fn guarded<T>(work: impl FnOnce() -> Result<T>) -> PyResult<T> {
    catch_panic(work).map_err(raised)
}

/// Runs work while other Python threads go on.
pub(crate) fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T> + Send,
) -> PyResult<T> {
    py.detach(|| guarded(work))
}
