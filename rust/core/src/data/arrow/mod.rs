//! Frames given through Arrow's C interfaces. Numbers and dates are read where they lie; strings,
//! booleans and decimals are decoded once.

mod columns;
mod ffi;

use std::ffi::c_void;
use std::sync::Arc;

use columns::{Part, column};
use ffi::{Array, Field, Stream};

use super::Table;
use super::workers::share;
use crate::threads::{ForkJoinPool, Threads};
use crate::{Error, Result, ensure};

/// Fewer rows than this are decoded on the calling thread.
const LEAST_SHARED_ROWS: i64 = 20_000;

/// Takes over an `ArrowArrayStream` and reads it to the end. A stream of structs gives a named
/// frame; any other gives one unnamed column.
///
/// # Safety
/// `stream` must point to a valid `ArrowArrayStream`. It is left marked as released.
pub unsafe fn read_stream(stream: *mut c_void, threads: Threads) -> Result<Table<'static>> {
    // SAFETY: the caller's promise.
    let mut stream = unsafe { Stream::take(stream) }?;
    let field = stream.field()?;
    let arrays =
        std::iter::from_fn(|| stream.next_array().transpose()).map(|array| array.map(Arc::new));
    table(&field, &arrays.collect::<Result<Vec<_>>>()?, threads)
}

/// As [`read_stream`], for one array.
///
/// # Safety
/// The pointers must be to a valid `ArrowSchema` and an `ArrowArray` of that type. Both are left
/// marked as released.
pub unsafe fn read_array(
    schema: *mut c_void,
    array: *mut c_void,
    threads: Threads,
) -> Result<Table<'static>> {
    // SAFETY: the caller's promise.
    let (field, array) = unsafe { (Field::take(schema)?, Array::take(array)?) };
    table(&field, &[Arc::new(array)], threads)
}

fn table(field: &Field, batches: &[Arc<Array>], threads: Threads) -> Result<Table<'static>> {
    let batches = Vec::from_iter(batches.iter().filter(|batch| batch.length > 0));
    if field.format() != "+s" {
        let parts = batches.iter().map(|batch| Part::whole(batch, batch));
        return Table::frame(vec![column(field, &parts.collect::<Result<Vec<_>>>()?)?]);
    }
    ensure!(
        batches.iter().all(|batch| batch.null_count <= 0),
        Data,
        "the Arrow data has rows that are null as a whole"
    );
    let rows: i64 = batches.iter().map(|batch| batch.length).sum();
    let pool = ForkJoinPool::new(if rows < LEAST_SHARED_ROWS {
        Threads::ONE
    } else {
        threads
    });
    let columns = share(&pool, field.children().enumerate(), |(index, field)| {
        let parts = batches.iter().map(|batch| {
            let array = batch
                .child(index)
                .ok_or_else(|| damaged("a batch lacks a column"))?;
            Part::new(batch, array, batch.offset, batch.length)
        });
        column(field, &parts.collect::<Result<Vec<_>>>()?)
    })?;
    Table::frame(columns)?.with_names(Vec::from_iter(field.children().map(Field::name)))
}

fn damaged(cause: &str) -> Error {
    Error::Data(format!("the Arrow data is damaged: {cause}"))
}
