//! The caller's matrices and Arrow data as tables, with no copy.

use std::ffi::{c_int, c_void};

use leafwise_core::{Result, Table, Values, ensure};

use crate::args::{check_array, count, slice};
use crate::constants::NumberType;

/// As in Arrow's C data interface.
pub struct ArrowSchema;
/// As in Arrow's C data interface.
pub struct ArrowArray;
/// As in Arrow's C stream interface.
pub struct ArrowArrayStream;

/// # Safety
/// `first` must be null, or the start of `len` numbers of that type which stay readable for `'a`.
#[inline]
pub(crate) unsafe fn values<'a>(
    first: *const c_void,
    number: NumberType,
    len: usize,
    name: &str,
) -> Result<Values<'a>> {
    check_array(first, len, number.size, name)?;
    // SAFETY: the caller's promise.
    Ok(unsafe { Values::from_raw(first.cast(), len, number.size as isize, number.element) })
}

/// # Safety
/// As for [`values`], with `nrow` times `ncol` of them.
pub(crate) unsafe fn dense<'a>(
    data: *const c_void,
    data_type: c_int,
    [nrow, ncol]: [i32; 2],
    is_row_major: bool,
) -> Result<Table<'a>> {
    let (rows, columns) = (count(nrow, "nrow")?, count(ncol, "ncol")?);
    let number = NumberType::of_data(data_type)?;
    // SAFETY: the caller's promise.
    let cells = unsafe { values(data, number, rows.saturating_mul(columns), "data") }?;
    match is_row_major {
        true => Table::row_major(cells, rows, columns),
        false => Table::column_major(cells, rows, columns),
    }
}

/// The columns of such a matrix, for [`Table::stacked`].
///
/// # Safety
/// As for [`dense`].
pub(crate) unsafe fn dense_columns<'a>(
    data: *const c_void,
    data_type: c_int,
    shape: [i32; 2],
    is_row_major: bool,
) -> Result<impl ExactSizeIterator<Item = Values<'a>>> {
    // SAFETY: the caller's promise.
    let table = unsafe { dense(data, data_type, shape, is_row_major) }?;
    let (rows, columns) = (table.num_rows(), table.num_columns());
    let NumberType { element, size } = NumberType::of_data(data_type)?;
    let [down, across] = match is_row_major {
        true => [columns * size, size],
        false => [size, rows * size],
    };
    Ok((0..columns).map(move |column| {
        let first = data.cast::<u8>().wrapping_add(column * across);
        // SAFETY: these are cells of the matrix that was checked above.
        unsafe { Values::from_raw(first, rows, down as isize, element) }
    }))
}

/// A compressed sparse matrix, whose lines may be rows or columns.
pub(crate) struct Compressed<'a> {
    starts: Values<'a>,
    indices: &'a [i32],
    values: Values<'a>,
    lines: usize,
}

impl<'a> Compressed<'a> {
    /// Each array comes with its type and its length.
    ///
    /// # Safety
    /// As for [`values`], for each array. There are as many indices as values.
    pub unsafe fn new(
        (indptr, indptr_type, nindptr): (*const c_void, c_int, i64),
        indices: *const i32,
        (data, data_type, nelem): (*const c_void, c_int, i64),
    ) -> Result<Self> {
        let (starts, stored) = (count(nindptr, "nindptr")?, count(nelem, "nelem")?);
        ensure!(starts > 0, Data, "nindptr must be at least 1");
        // SAFETY: the caller's promise.
        unsafe {
            Ok(Self {
                starts: values(
                    indptr,
                    NumberType::of_starts(indptr_type)?,
                    starts,
                    "indptr",
                )?,
                indices: slice(indices, stored, "indices")?,
                values: values(data, NumberType::of_data(data_type)?, stored, "data")?,
                lines: starts - 1,
            })
        }
    }

    pub fn rows_of(self, num_col: i64) -> Result<Table<'a>> {
        let shape = [self.lines, count(num_col, "num_col")?];
        Table::csr(self.starts, self.indices.into(), self.values, shape)
    }

    pub fn columns_of(self, num_row: i64) -> Result<Table<'a>> {
        let shape = [count(num_row, "num_row")?, self.lines];
        Table::csc(self.starts, self.indices.into(), self.values, shape)
    }
}

/// Takes over the arrays and their schema.
///
/// # Safety
/// The pointers must be null, or as [`Table::from_arrow_arrays`] needs them.
pub(crate) unsafe fn arrow_arrays(
    n_chunks: i64,
    chunks: *mut ArrowArray,
    schema: *mut ArrowSchema,
    num_threads: i32,
) -> Result<Table<'static>> {
    let len = count(n_chunks, "n_chunks")?;
    check_array(chunks, len, 1, "chunks")?;
    check_array(schema, 1, 1, "schema")?;
    // SAFETY: the caller's promise.
    unsafe { Table::from_arrow_arrays(schema.cast(), chunks.cast(), len, num_threads) }
}

/// Takes over the stream.
///
/// # Safety
/// The pointer must be null, or as [`Table::from_arrow_stream`] needs it.
pub(crate) unsafe fn arrow_stream(
    stream: *mut ArrowArrayStream,
    num_threads: i32,
) -> Result<Table<'static>> {
    check_array(stream, 1, 1, "stream")?;
    // SAFETY: the caller's promise.
    unsafe { Table::from_arrow_stream(stream.cast(), num_threads) }
}
