//! Datasets that get their bins first, and their rows in batches.

use std::ffi::{c_int, c_void};

use leafwise_core::{
    Dataset, Params, Result, Table, ensure, fail, force_simd_from_environment, memory,
};

use super::DatasetState;
use super::pending::{BatchFields, Pending};
use crate::args::{Text, count, narrow, required, slice};
use crate::handles::{ByteBufferHandle, DatasetHandle};
use crate::status::call;
use crate::tables::{self, Compressed};
use crate::{log, params};

/// A dataset that awaits `num_rows` rows, each with `num_classes` initial scores if it has any.
fn awaiting(
    mut reference: Dataset,
    [num_rows, num_classes]: [usize; 2],
    params: Params,
) -> Result<DatasetHandle> {
    force_simd_from_environment()?;
    log::warn(reference.take_warnings());
    let mut pending = Pending::new(&reference, num_rows, &params)?;
    pending.num_classes = num_classes.max(1);
    Ok(DatasetState::into_handle(reference, Some(pending), params))
}

impl DatasetState {
    fn pending(&mut self) -> Result<&mut Pending> {
        match &mut self.pending {
            Some(pending) => Ok(pending),
            None => fail!(Data, "the dataset has all its rows already"),
        }
    }

    fn push(&mut self, table: &Table, start_row: i64, fields: BatchFields) -> Result<()> {
        let first_row = count(start_row, "start_row")?;
        if self.pending()?.push(table, first_row, fields)? {
            self.finished()?;
        }
        Ok(())
    }

    /// # Safety
    /// Each pointer must be null or have a value for each row, and `init_score` for each class too.
    unsafe fn batch_fields<'a>(
        &mut self,
        rows: usize,
        [label, weight]: [*const f32; 2],
        init_score: *const f64,
        query: *const i32,
    ) -> Result<BatchFields<'a>> {
        unsafe fn optional<'a, T>(first: *const T, len: usize) -> Result<Option<&'a [T]>> {
            // SAFETY: the caller's promise.
            let read = || unsafe { slice(first, len, "a field") };
            (!first.is_null()).then(read).transpose()
        }
        let scores = rows.saturating_mul(self.pending()?.num_classes);
        // SAFETY: the caller's promise.
        unsafe {
            Ok(BatchFields {
                label: optional(label, rows)?,
                weight: optional(weight, rows)?,
                init_score: optional(init_score, scores)?,
                query: optional(query, rows)?,
            })
        }
    }
}

/// Finds bins from `num_sample_row` sampled rows, and makes a dataset that awaits `num_local_row`
/// pushed rows. `sample_data[c]` has the `num_per_col[c]` sampled values of column c that are not
/// zero. `sample_indices` is not read. `num_dist_row` counts the rows of all machines, or is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_DatasetCreateFromSampledColumn(
    sample_data: *mut *mut f64,
    #[expect(unused_variables)] sample_indices: *mut *mut c_int,
    ncol: i32,
    num_per_col: *const c_int,
    num_sample_row: i32,
    num_local_row: i32,
    num_dist_row: i64,
    parameters: Text,
    out: Option<&mut DatasetHandle>,
) -> c_int {
    call(|| {
        required!(out);
        let (width, params) = (
            count(ncol, "ncol")?,
            params::parse_for_dataset(&parameters)?,
        );
        let mut columns = memory::with_capacity(width)?;
        // SAFETY: the caller's arrays have the lengths that it says.
        unsafe {
            let lengths = slice(num_per_col, width, "num_per_col")?;
            for (&values, &len) in slice(sample_data, width, "sample_data")?
                .iter()
                .zip(lengths)
            {
                let len = count(len, "an entry of num_per_col")?;
                columns.push(memory::copied(slice(values, len, "a sampled column")?)?);
            }
        }
        let sampled = count(num_sample_row, "num_sample_row")?;
        let rows = count(num_local_row, "num_local_row")?;
        let all_rows = count(num_dist_row, "num_dist_row")?.max(rows);
        let reference = Dataset::define_from_sample(columns, sampled, all_rows, &params)?;
        *out = awaiting(reference, [rows, 1], params)?;
        Ok(())
    })
}

/// Makes a dataset that has the bins of `reference`, and awaits `num_total_row` pushed rows.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_DatasetCreateByReference(
    reference: DatasetHandle,
    num_total_row: i64,
    out: Option<&mut DatasetHandle>,
) -> c_int {
    call(|| {
        required!(out);
        let (state, rows) = (reference.lock()?, count(num_total_row, "num_total_row")?);
        let classes = match (&state.pending, state.metadata().field("init_score")?) {
            (_, Some(scores)) => scores.len() / state.num_rows(),
            (Some(pending), None) => pending.num_classes,
            (None, None) => 1,
        };
        *out = awaiting(
            state.dataset.to_reference()?,
            [rows, classes],
            state.params.clone(),
        )?;
        Ok(())
    })
}

/// Gives a dataset's bins and names as `out_len` bytes, for another process that has this library.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_DatasetSerializeReferenceToBinary(
    handle: DatasetHandle,
    out: Option<&mut ByteBufferHandle>,
    out_len: Option<&mut i32>,
) -> c_int {
    call(|| {
        required!(out, out_len);
        let bytes = handle.lock()?.dataset.to_reference()?.to_bytes()?;
        *out_len = narrow(bytes.len())?;
        *out = ByteBufferHandle::new(bytes);
        Ok(())
    })
}

/// Gives one of a buffer's bytes.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_ByteBufferGetAt(
    handle: ByteBufferHandle,
    index: i32,
    out_val: Option<&mut u8>,
) -> c_int {
    call(|| {
        required!(out_val);
        let (bytes, index) = (handle.get()?, count(index, "index")?);
        let len = bytes.len();
        ensure!(
            index < len,
            Parameter,
            "byte {index} is out of range: the buffer has {len}"
        );
        *out_val = bytes[index];
        Ok(())
    })
}

/// Frees a buffer. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_ByteBufferFree(handle: ByteBufferHandle) -> c_int {
    call(|| handle.free())
}

/// As LGBM_DatasetCreateByReference(), from the bytes of LGBM_DatasetSerializeReferenceToBinary().
/// `num_classes` is the number of initial scores that a pushed row has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_DatasetCreateFromSerializedReference(
    ref_buffer: *const c_void,
    ref_buffer_size: i32,
    num_row: i64,
    num_classes: i32,
    parameters: Text,
    out: Option<&mut DatasetHandle>,
) -> c_int {
    call(|| {
        required!(out);
        let len = count(ref_buffer_size, "ref_buffer_size")?;
        // SAFETY: the caller's buffer has the length that it says.
        let bytes = unsafe { slice(ref_buffer.cast(), len, "ref_buffer") }?;
        let shape = [
            count(num_row, "num_row")?,
            count(num_classes, "num_classes")?,
        ];
        let params = params::parse_for_dataset(&parameters)?;
        *out = awaiting(Dataset::from_bytes(bytes)?.to_reference()?, shape, params)?;
        Ok(())
    })
}

/// Says, before any rows are pushed, that each has `nclasses` initial scores if it has any, and
/// that LGBM_DatasetMarkFinished() will be called. The other numbers have no effect: any threads
/// may push, with any fields.
#[unsafe(no_mangle)]
#[expect(unused_variables)]
pub extern "C" fn LGBM_DatasetInitStreaming(
    dataset: DatasetHandle,
    has_weights: i32,
    has_init_scores: i32,
    has_queries: i32,
    nclasses: i32,
    nthreads: i32,
    omp_max_threads: i32,
) -> c_int {
    call(|| {
        let (mut state, classes) = (dataset.lock()?, count(nclasses, "nclasses")?.max(1));
        let pending = state.pending()?;
        ensure!(
            classes == pending.num_classes
                || pending.pushed_fields().all(|name| name != "init_score"),
            Data,
            "nclasses cannot change once initial scores have been pushed"
        );
        (pending.num_classes, pending.waits) = (classes, true);
        Ok(())
    })
}

/// Says whether a dataset stays unfinished after its last row, until LGBM_DatasetMarkFinished() or
/// its first use. Finishing checks the pushed fields.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_DatasetSetWaitForManualFinish(dataset: DatasetHandle, wait: c_int) -> c_int {
    call(|| {
        if let Some(pending) = &mut dataset.lock()?.pending {
            pending.waits = wait != 0;
        }
        Ok(())
    })
}

/// Finishes a dataset. It fails if any row has not been pushed.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_DatasetMarkFinished(dataset: DatasetHandle) -> c_int {
    call(|| dataset.lock()?.finished().map(drop))
}

/// Bins a row-major matrix as the rows from `start_row` on. Batches may come in any order and from
/// any thread, but each row only once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_DatasetPushRows(
    dataset: DatasetHandle,
    data: *const c_void,
    data_type: c_int,
    nrow: i32,
    ncol: i32,
    start_row: i32,
) -> c_int {
    call(|| {
        // SAFETY: the caller's matrix has the shape that it says.
        let table = unsafe { tables::dense(data, data_type, [nrow, ncol], true) }?;
        (dataset.lock()?).push(&table, start_row.into(), BatchFields::default())
    })
}

/// As LGBM_DatasetPushRows(), with the rows' fields. Each may be null, if it is for every batch.
/// Initial scores lie class after class, and a run of equal `query` values is one query. `tid` has
/// no effect.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_DatasetPushRowsWithMetadata(
    dataset: DatasetHandle,
    data: *const c_void,
    data_type: c_int,
    nrow: i32,
    ncol: i32,
    start_row: i32,
    label: *const f32,
    weight: *const f32,
    init_score: *const f64,
    query: *const i32,
    #[expect(unused_variables)] tid: i32,
) -> c_int {
    // SAFETY: the caller's arrays have the lengths that it says.
    call(|| unsafe {
        let table = tables::dense(data, data_type, [nrow, ncol], true)?;
        let mut state = dataset.lock()?;
        let fields = state.batch_fields(table.num_rows(), [label, weight], init_score, query)?;
        state.push(&table, start_row.into(), fields)
    })
}

/// As LGBM_DatasetPushRows(), from compressed sparse rows. They have the dataset's columns,
/// whatever `num_col` is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_DatasetPushRowsByCSR(
    dataset: DatasetHandle,
    indptr: *const c_void,
    indptr_type: c_int,
    indices: *const i32,
    data: *const c_void,
    data_type: c_int,
    nindptr: i64,
    nelem: i64,
    #[expect(unused_variables)] num_col: i64,
    start_row: i64,
) -> c_int {
    let (starts, values) = ((indptr, indptr_type, nindptr), (data, data_type, nelem));
    call(|| {
        // SAFETY: the caller's arrays have the lengths that it says.
        let matrix = unsafe { Compressed::new(starts, indices, values) }?;
        let mut state = dataset.lock()?;
        let table = matrix.rows_of(narrow(state.dataset.num_features())?)?;
        state.push(&table, start_row, BatchFields::default())
    })
}

/// As LGBM_DatasetPushRowsWithMetadata(), from compressed sparse rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_DatasetPushRowsByCSRWithMetadata(
    dataset: DatasetHandle,
    indptr: *const c_void,
    indptr_type: c_int,
    indices: *const i32,
    data: *const c_void,
    data_type: c_int,
    nindptr: i64,
    nelem: i64,
    start_row: i64,
    label: *const f32,
    weight: *const f32,
    init_score: *const f64,
    query: *const i32,
    #[expect(unused_variables)] tid: i32,
) -> c_int {
    let (starts, values) = ((indptr, indptr_type, nindptr), (data, data_type, nelem));
    // SAFETY: the caller's arrays have the lengths that it says.
    call(|| unsafe {
        let (matrix, mut state) = (Compressed::new(starts, indices, values)?, dataset.lock()?);
        let table = matrix.rows_of(narrow(state.dataset.num_features())?)?;
        let fields = state.batch_fields(table.num_rows(), [label, weight], init_score, query)?;
        state.push(&table, start_row, fields)
    })
}
