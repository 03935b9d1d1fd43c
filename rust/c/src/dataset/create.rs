//! Datasets whose rows are all given at once.

use std::ffi::{c_int, c_void};

use leafwise_core::{
    Dataset, DatasetOptions, Params, Result, Table, fail, force_simd_from_environment,
};

use super::DatasetState;
use crate::args::{Text, count, required, slice};
use crate::handles::DatasetHandle;
use crate::params;
use crate::status::call;
use crate::tables::{self, ArrowArray, ArrowArrayStream, ArrowSchema, Compressed};

fn create(
    parameters: &Text,
    reference: &DatasetHandle,
    out: Option<&mut DatasetHandle>,
    bin: impl FnOnce(&Params, Option<&Dataset>) -> Result<Dataset>,
) -> Result<()> {
    required!(out);
    force_simd_from_environment()?;
    let params = params::parse_for_dataset(parameters)?;
    let dataset = bin(&params, reference.as_reference()?.as_ref())?;
    *out = DatasetState::into_handle(dataset, None, params);
    Ok(())
}

/// Bins the table that `read` makes, given the number of threads.
pub(crate) fn from_table<'a>(
    parameters: &Text,
    reference: &DatasetHandle,
    out: Option<&mut DatasetHandle>,
    read: impl FnOnce(i32) -> Result<Table<'a>>,
) -> Result<()> {
    create(parameters, reference, out, |params, reference| {
        let table = read(params.num_threads())?;
        Dataset::build(&table, DatasetOptions::default(), params, reference)
    })
}

/// Makes a dataset from a matrix of `float` or `double`, in which NaN is missing.
///
/// Here and in the like functions, `reference` is null for a training set. For a validation set it
/// is the training set, whose bins are then used. The data is not needed after the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_DatasetCreateFromMat(
    data: *const c_void,
    data_type: c_int,
    nrow: i32,
    ncol: i32,
    is_row_major: c_int,
    parameters: Text,
    reference: DatasetHandle,
    out: Option<&mut DatasetHandle>,
) -> c_int {
    // SAFETY: the caller's matrix has the shape that it says.
    let read = |_| unsafe { tables::dense(data, data_type, [nrow, ncol], is_row_major != 0) };
    call(|| from_table(&parameters, &reference, out, read))
}

/// Makes a dataset from `nmat` matrices, one below another. `nrow` and `is_row_major` have an entry
/// for each.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_DatasetCreateFromMats(
    nmat: i32,
    data: *const *const c_void,
    data_type: c_int,
    nrow: *const i32,
    ncol: i32,
    is_row_major: *const c_int,
    parameters: Text,
    reference: DatasetHandle,
    out: Option<&mut DatasetHandle>,
) -> c_int {
    // SAFETY: the caller's arrays have the lengths, and its matrices the shapes, that it says.
    let read = |_| unsafe {
        let len = count(nmat, "nmat")?;
        let (data, nrow) = (slice(data, len, "data")?, slice(nrow, len, "nrow")?);
        let is_row_major = slice(is_row_major, len, "is_row_major")?;
        let columns = |at: usize| {
            tables::dense_columns(data[at], data_type, [nrow[at], ncol], is_row_major[at] != 0)
        };
        Table::stacked((0..len).map(columns).collect::<Result<Vec<_>>>()?)
    };
    call(|| from_table(&parameters, &reference, out, read))
}

/// Makes a dataset from compressed sparse rows. `indptr` has `nindptr` entries, one more than the
/// rows, and `indices` and `data` have `nelem`. A cell that is not stored is zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_DatasetCreateFromCSR(
    indptr: *const c_void,
    indptr_type: c_int,
    indices: *const i32,
    data: *const c_void,
    data_type: c_int,
    nindptr: i64,
    nelem: i64,
    num_col: i64,
    parameters: Text,
    reference: DatasetHandle,
    out: Option<&mut DatasetHandle>,
) -> c_int {
    let (starts, values) = ((indptr, indptr_type, nindptr), (data, data_type, nelem));
    // SAFETY: the caller's arrays have the lengths that it says.
    let read = |_| unsafe { Compressed::new(starts, indices, values) }?.rows_of(num_col);
    call(|| from_table(&parameters, &reference, out, read))
}

/// As LGBM_DatasetCreateFromCSR(), from compressed sparse columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_DatasetCreateFromCSC(
    col_ptr: *const c_void,
    col_ptr_type: c_int,
    indices: *const i32,
    data: *const c_void,
    data_type: c_int,
    ncol_ptr: i64,
    nelem: i64,
    num_row: i64,
    parameters: Text,
    reference: DatasetHandle,
    out: Option<&mut DatasetHandle>,
) -> c_int {
    let (starts, values) = ((col_ptr, col_ptr_type, ncol_ptr), (data, data_type, nelem));
    // SAFETY: the caller's arrays have the lengths that it says.
    let read = |_| unsafe { Compressed::new(starts, indices, values) }?.columns_of(num_row);
    call(|| from_table(&parameters, &reference, out, read))
}

/// Makes a dataset from a `std::function<void(int, std::vector<std::pair<int, double>>&)>` that
/// gives a row's cells. It works in C++ that is compiled with this header, and otherwise fails.
#[unsafe(no_mangle)]
#[expect(unused_variables)]
pub extern "C" fn LGBM_DatasetCreateFromCSRFunc(
    get_row_funptr: *mut c_void,
    num_rows: c_int,
    num_col: i64,
    parameters: Text,
    reference: DatasetHandle,
    out: Option<&mut DatasetHandle>,
) -> c_int {
    call(|| {
        fail!(
            Parameter,
            "this library cannot call a C++ std::function; compile the caller with leafwise's \
             c_api.h, or use LGBM_DatasetCreateFromCSR"
        )
    })
}

/// Makes a dataset from a stream of Arrow record batches, which it reads and releases. Columns may
/// also hold text, categories and dates.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_DatasetCreateFromArrowStream(
    stream: *mut ArrowArrayStream,
    parameters: Text,
    reference: DatasetHandle,
    out: Option<&mut DatasetHandle>,
) -> c_int {
    // SAFETY: the caller hands over a stream.
    let read = |threads| unsafe { tables::arrow_stream(stream, threads) };
    call(|| from_table(&parameters, &reference, out, read))
}

/// As LGBM_DatasetCreateFromArrowStream(), from `n_chunks` batches. It releases them and the schema.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_DatasetCreateFromArrow(
    n_chunks: i64,
    chunks: *mut ArrowArray,
    schema: *mut ArrowSchema,
    parameters: Text,
    reference: DatasetHandle,
    out: Option<&mut DatasetHandle>,
) -> c_int {
    // SAFETY: the caller hands over that many arrays, and their schema.
    let read = |threads| unsafe { tables::arrow_arrays(n_chunks, chunks, schema, threads) };
    call(|| from_table(&parameters, &reference, out, read))
}

/// Makes a dataset from a CSV, TSV or LibSVM file, or from one that LGBM_DatasetSaveBinary() wrote.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_DatasetCreateFromFile(
    filename: Text,
    parameters: Text,
    reference: DatasetHandle,
    out: Option<&mut DatasetHandle>,
) -> c_int {
    call(|| {
        create(&parameters, &reference, out, |params, reference| {
            let path = filename.path("filename")?;
            Dataset::from_file(path, DatasetOptions::default(), params, reference)
        })
    })
}
