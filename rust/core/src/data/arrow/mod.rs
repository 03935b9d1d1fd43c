//! Frames given through Arrow's C interfaces. Numbers and dates are read where they lie; strings,
//! booleans, decimals and runs are decoded once.

mod columns;

use std::ffi::{CStr, c_int, c_void};
use std::sync::Arc;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_buffer::bit_chunk_iterator::UnalignedBitChunk;
use arrow_data::ArrayData;
use arrow_schema::DataType;
use columns::ColumnType;

use super::labels::try_collected;
use super::workers::{pool_for, share};
use super::{Column, Table};
use crate::{Error, Result, ensure, fail, memory};

const CONSUMED: &str = "the Arrow data has already been consumed";

impl Table<'static> {
    /// Takes over an `ArrowArrayStream` and reads it to the end. A stream of structs gives a named
    /// frame; any other gives one unnamed column.
    ///
    /// # Safety
    /// `stream` must point to a valid `ArrowArrayStream`. It is left marked as released.
    pub unsafe fn from_arrow_stream(stream: *mut c_void, num_threads: i32) -> Result<Self> {
        // SAFETY: the caller's promise.
        let stream = &mut unsafe { FFI_ArrowArrayStream::from_raw(stream.cast()) };
        let (Some(_), Some(get_schema), Some(get_next)) =
            (stream.release(), stream.get_schema(), stream.get_next())
        else {
            fail!(Data, "{CONSUMED}");
        };
        let (mut schema, mut batches) = (FFI_ArrowSchema::empty(), Vec::new());
        // SAFETY: the stream is live, and the schema is there to be filled in.
        check(unsafe { get_schema(stream, &mut schema) }, stream)?;
        loop {
            let mut batch = FFI_ArrowArray::empty();
            // SAFETY: as above.
            check(unsafe { get_next(stream, &mut batch) }, stream)?;
            if batch.is_released() {
                return table(&schema, batches, num_threads);
            }
            memory::push(&mut batches, Arc::new(batch))?;
        }
    }

    /// As [`Table::from_arrow_stream`], for `count` arrays that hold the rows in turn.
    ///
    /// # Safety
    /// The pointers must be to a valid `ArrowSchema`, and to that many `ArrowArray`s of its type,
    /// side by side. All are left marked as released.
    pub unsafe fn from_arrow_arrays(
        schema: *mut c_void,
        arrays: *mut c_void,
        count: usize,
        num_threads: i32,
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        let schema = unsafe { FFI_ArrowSchema::from_raw(schema.cast()) };
        // SAFETY: as above.
        let take =
            |at| unsafe { FFI_ArrowArray::from_raw(arrays.cast::<FFI_ArrowArray>().add(at)) };
        let batches = memory::collected((0..count).map(take).map(Arc::new))?;
        let is_live = schema.release().is_some() && batches.iter().all(|each| !each.is_released());
        ensure!(is_live, Data, "{CONSUMED}");
        table(&schema, batches, num_threads)
    }
}

fn check(status: c_int, stream: &mut FFI_ArrowArrayStream) -> Result<()> {
    if status == 0 {
        return Ok(());
    }
    // SAFETY: the last call failed, and its message is null or a C string that lasts until the next.
    let message = unsafe {
        let text = stream.get_last_error().map(|get| get(stream));
        (text.filter(|text| !text.is_null())).map(|text| CStr::from_ptr(text).to_string_lossy())
    };
    let message = message.unwrap_or_default();
    fail!(
        Data,
        "the Arrow stream failed with error {status}: {message}"
    );
}

fn table(
    schema: &FFI_ArrowSchema,
    mut batches: Vec<Arc<FFI_ArrowArray>>,
    num_threads: i32,
) -> Result<Table<'static>> {
    batches.retain(|batch| !batch.is_empty());
    if schema.format() != "+s" {
        return Table::frame(vec![column(ColumnType::of(schema), &batches, None)?]);
    }
    ensure!(
        !batches.iter().any(|batch| has_null_rows(batch)),
        Data,
        "the Arrow data has rows that are null as a whole"
    );
    let num_rows: usize = batches.iter().map(|batch| batch.len()).sum();
    let pool = pool_for(num_rows.saturating_mul(2), num_threads);
    let types = Vec::from_iter(schema.children().map(ColumnType::of).enumerate());
    let columns = share(&pool, types.into_iter(), |(index, column_type)| {
        column(column_type, &batches, Some(index))
    })?;
    let names = schema
        .children()
        .map(|field| field.name().unwrap_or_default().to_owned());
    Table::frame(columns)?.with_names(Arc::from_iter(names))
}

/// A `null_count` of -1 means that the producer has not counted.
fn has_null_rows(batch: &FFI_ArrowArray) -> bool {
    match batch.null_count_opt() {
        Some(count) => count > 0,
        None if batch.num_buffers() == 0 || batch.buffer(0).is_null() => false,
        None => {
            let len = (batch.offset() + batch.len()).div_ceil(8);
            // SAFETY: an array's first buffer is its validity bitmap, with a bit for each row.
            let bitmap = unsafe { std::slice::from_raw_parts(batch.buffer(0), len) };
            UnalignedBitChunk::new(bitmap, batch.offset(), batch.len()).count_ones() < batch.len()
        }
    }
}

/// One child of every batch, or the batches themselves. Columns are imported one by one, so that a
/// type which arrow-array cannot import is an error only if the model uses that column.
fn column(
    column_type: Result<ColumnType, String>,
    batches: &[Arc<FFI_ArrowArray>],
    child: Option<usize>,
) -> Result<Column<'static>> {
    let num_rows = batches.iter().map(|batch| batch.len()).sum();
    let column_type = match column_type {
        Ok(column_type) if column_type.data_type != DataType::Null => column_type,
        Ok(_) => return Ok(Column::numbers(super::Values::missing(num_rows))),
        Err(name) => return Ok(Column::unsupported(name, num_rows)),
    };
    let part = |batch| import(batch, child, &column_type.data_type);
    column_type.decode(try_collected(batches.iter().map(part))?)
}

/// One column of one batch, with no copy of its buffers.
fn import(
    batch: &Arc<FFI_ArrowArray>,
    child: Option<usize>,
    data_type: &DataType,
) -> Result<ArrayData> {
    unsafe extern "C" fn release_copy(array: *mut FFI_ArrowArray) {
        // SAFETY: this is the copy that `import` made, whose private data is a reference to the batch.
        unsafe {
            (*array).set_release(None);
            drop(Arc::from_raw(
                (*array).private_data().cast::<FFI_ArrowArray>(),
            ));
        }
    }
    let (array, offset) = match child {
        Some(index) if index < batch.num_children() => (batch.child(index), batch.offset()),
        Some(_) => return Err(damaged("a batch lacks a column")),
        None => (&**batch, 0),
    };
    if offset.saturating_add(batch.len()) > array.len() {
        return Err(damaged("a column is shorter than its batch"));
    }
    // SAFETY: the producer vouches that the array has this type. The copy of its description frees
    // nothing: it holds a reference to the batch, which keeps every buffer alive.
    let data = unsafe {
        let mut copy = std::ptr::read(array);
        copy.set_release(Some(release_copy));
        copy.set_private_data(Arc::into_raw(batch.clone()).cast_mut().cast());
        from_ffi_and_data_type(copy, data_type.clone()).map_err(damaged)?
    };
    Ok(data.sliced(offset, batch.len()))
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Data(format!("the Arrow data is damaged: {cause}"))
}
