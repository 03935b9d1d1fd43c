//! Calls into the core, with its errors and panics turned into Python's exceptions.

use std::cell::Cell;

use leafwise_core::{Error, Result, catch_panic, interruptible};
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
        Error::OutOfMemory { .. } | Error::DeviceMemory(_) => {
            PyMemoryError::new_err(error.to_string())
        }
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

/// The same for work that reads or bins data, which Ctrl-C ends.
pub(crate) fn binning<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T> + Send,
) -> PyResult<T> {
    thread_local! {
        /// What a signal's handler has raised.
        static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
    }
    let is_pending = || {
        let outcome = Python::attach(|py| py.check_signals());
        outcome.map_err(|error| RAISED.set(Some(error))).is_err()
    };
    let result = detached(py, || interruptible(is_pending, work));
    RAISED.take().map_or(result, Err)
}
