//! NumPy arrays as the core's `Values` and tables, with no copy.

use std::sync::Arc;

use leafwise_core::{Element, Owner, Table, Values};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::errors::raised;

pub(crate) type Array<'py> = Bound<'py, PyUntypedArray>;

/// How an array stores its numbers, if the core can read them as they lie.
fn element_of(array: &Array<'_>) -> Option<Element> {
    let dtype = array.dtype();
    if dtype.is_native_byteorder() == Some(false) {
        return None;
    }
    Some(match (dtype.kind(), dtype.itemsize()) {
        (b'f', 8) => Element::F64,
        (b'f', 4) => Element::F32,
        (b'f', 2) => Element::F16,
        (b'i', 8) => Element::I64,
        (b'i', 4) => Element::I32,
        (b'i', 2) => Element::I16,
        (b'i', 1) => Element::I8,
        (b'u', 8) => Element::U64,
        (b'u', 4) => Element::U32,
        (b'u', 2) => Element::U16,
        (b'u', 1) => Element::U8,
        (b'b', 1) => Element::Bool,
        _ => return None,
    })
}

/// Where an array's cells lie, read once so that a later change of its shape does no harm.
struct Cells<const N: usize> {
    first: *const u8,
    element: Element,
    shape: [usize; N],
    strides: [isize; N],
    /// A reference to the array. NumPy will not free or resize an array that has one.
    owner: Owner,
}

impl<const N: usize> Cells<N> {
    fn of(array: &Array<'_>) -> PyResult<Self> {
        let element = element_of(array).ok_or_else(|| {
            PyTypeError::new_err(format!("expected numbers, but got {}", array.dtype()))
        })?;
        let (Ok(shape), Ok(strides)) = (array.shape().try_into(), array.strides().try_into())
        else {
            return Err(PyValueError::new_err(format!(
                "the array must be {N} dimensional, but has shape {:?}",
                array.shape()
            )));
        };
        // SAFETY: the pointer is that of a live array.
        let first = unsafe { (*numpy::npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data };
        Ok(Self {
            first: first.cast_const().cast(),
            element,
            shape,
            strides,
            owner: Arc::new(array.clone().unbind()),
        })
    }

    /// The cells along `axis` from `offset` bytes on. They keep the array alive.
    ///
    /// # Safety
    /// A line of the array along that axis must start there.
    unsafe fn line(&self, axis: usize, offset: isize) -> Values<'static> {
        let (first, len) = (self.first.wrapping_offset(offset), self.shape[axis]);
        // SAFETY: the cells are the array's, and its owner goes with them.
        unsafe { Values::from_raw(first, len, self.strides[axis], self.element) }
            .kept_by(self.owner.clone())
    }
}

/// The numbers of a one-dimensional array, which they keep alive.
pub(crate) fn values<'a>(array: &Array<'_>) -> PyResult<Values<'a>> {
    // SAFETY: the array is one line.
    Ok(unsafe { Cells::<1>::of(array)?.line(0, 0) })
}

/// The numbers of a two-dimensional array, a line for each index of `axis`. They keep it alive.
pub(crate) fn lines<'a>(
    array: &Array<'_>,
    axis: usize,
) -> PyResult<impl ExactSizeIterator<Item = Values<'a>>> {
    let cells = Cells::<2>::of(array)?;
    // SAFETY: each index of one axis starts a line along the other.
    Ok((0..cells.shape[axis])
        .map(move |index| unsafe { cells.line(1 - axis, index as isize * cells.strides[axis]) }))
}

/// A two-dimensional array as a table, which keeps it alive.
pub(crate) fn matrix<'a>(array: &Array<'_>) -> PyResult<Table<'a>> {
    let Cells {
        first,
        element,
        shape,
        strides,
        owner,
    } = Cells::of(array)?;
    // SAFETY: the shape and the strides are the array's, and its owner goes with the table.
    unsafe {
        Table::strided(
            Values::from_raw(first, 0, 0, element).kept_by(owner),
            shape,
            strides,
        )
    }
    .map_err(raised)
}

/// A copy as `bytes`. `PyBytes::new` would panic where this raises `MemoryError`.
pub(crate) fn bytes<'py>(py: Python<'py>, source: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    PyBytes::new_with(py, source.len(), |copy| {
        copy.copy_from_slice(source);
        Ok(())
    })
}

/// Whether the core can read this array as a table, as it lies.
#[pyfunction]
pub(crate) fn is_matrix(array: &Array<'_>) -> bool {
    array.ndim() == 2 && element_of(array).is_some()
}
