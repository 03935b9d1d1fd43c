//! NumPy arrays as the core's runs of numbers, with no copy.

use leafwise_core::data::{Element, Table, Values};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::errors::raised;

pub(crate) type Array<'py> = Bound<'py, PyUntypedArray>;

/// How an array stores its numbers, if the core can read them as they lie.
pub(crate) fn element_of(array: &Array<'_>) -> Option<Element> {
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
}

/// The arrays that a table points into. Whoever holds the table must hold these as long.
#[derive(Default)]
pub(crate) struct Lenders(Vec<Py<PyUntypedArray>>);

impl Lenders {
    pub(crate) fn clone_ref(&self, py: Python<'_>) -> Self {
        Self(self.0.iter().map(|array| array.clone_ref(py)).collect())
    }

    fn borrow<const N: usize>(&mut self, array: &Array<'_>) -> PyResult<Cells<N>> {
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
        self.0.push(array.clone().unbind());
        Ok(Cells {
            // SAFETY: the pointer is that of a live array.
            first: unsafe { (*numpy::npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data }
                .cast_const()
                .cast(),
            element,
            shape,
            strides,
        })
    }

    /// The numbers of a one-dimensional array.
    pub(crate) fn values(&mut self, array: &Array<'_>) -> PyResult<Values<'static>> {
        let Cells {
            first,
            element,
            shape: [len],
            strides: [stride],
        } = self.borrow(array)?;
        // SAFETY: NumPy vouches for these cells, and will not free or resize an array that we hold.
        Ok(unsafe { Values::from_raw(first, len, stride, element) })
    }

    /// The numbers of a two-dimensional array, a run for each index of `axis`.
    pub(crate) fn lines(
        &mut self,
        array: &Array<'_>,
        axis: usize,
    ) -> PyResult<Vec<Values<'static>>> {
        let Cells::<2> {
            first,
            element,
            shape,
            strides,
        } = self.borrow(array)?;
        let mut lines = leafwise_core::memory::with_capacity(shape[axis]).map_err(raised)?;
        lines.extend((0..shape[axis]).map(|line| {
            let first = first.wrapping_offset(line as isize * strides[axis]);
            // SAFETY: as in `values`.
            unsafe { Values::from_raw(first, shape[1 - axis], strides[1 - axis], element) }
        }));
        Ok(lines)
    }

    pub(crate) fn matrix(&mut self, array: &Array<'_>) -> PyResult<Table<'static>> {
        let Cells {
            first,
            element,
            shape,
            strides,
        } = self.borrow(array)?;
        // SAFETY: as in `values`.
        unsafe { Table::strided(first, element, shape, strides) }.map_err(raised)
    }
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
