//! Prediction for matrices, Arrow data and files.

use std::ffi::{c_int, c_void};
use std::io::Write;

use leafwise_core::{
    Element, Number, Params, PredictOptions, Result, Table, Value, memory, write_file,
};

use super::Request;
use crate::args::{Text, count, slice};
use crate::constants::NumberType;
use crate::handles::BoosterHandle;
use crate::log;
use crate::params::Words;
use crate::status::call;
use crate::tables::{self, ArrowArray, ArrowArrayStream, ArrowSchema, Compressed};

/// Predicts for a matrix of `float` or `double`, in which NaN is missing and a category is its code.
/// `parameter` may set `num_threads`, `pred_early_stop` and `predict_disable_shape_check`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_BoosterPredictForMat(
    handle: BoosterHandle,
    data: *const c_void,
    data_type: c_int,
    nrow: i32,
    ncol: i32,
    is_row_major: c_int,
    predict_type: c_int,
    start_iteration: c_int,
    num_iteration: c_int,
    parameter: Text,
    out_len: Option<&mut i64>,
    out_result: *mut f64,
) -> c_int {
    let choice = [predict_type, start_iteration, num_iteration];
    // SAFETY: the caller's matrix has the shape that it says, and its result has room.
    call(|| unsafe {
        let table = tables::dense(data, data_type, [nrow, ncol], is_row_major != 0)?;
        Request::new(&handle, choice, &parameter)?.write(&table, out_len, out_result)
    })
}

/// Copies rows that lie apart into one matrix.
///
/// # Safety
/// Each pointer must be null, or the start of `columns` values.
unsafe fn gathered<T: Number>(rows: &[*const c_void], columns: usize) -> Result<Table<'static>> {
    let mut cells = memory::with_capacity::<T>(rows.len().saturating_mul(columns))?;
    for row in rows {
        // SAFETY: the caller's promise.
        cells.extend_from_slice(unsafe { slice(row.cast(), columns, "a row of data") }?);
    }
    Table::row_major(cells, rows.len(), columns)
}

/// As LGBM_BoosterPredictForMat(), given a pointer to each row.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_BoosterPredictForMats(
    handle: BoosterHandle,
    data: *const *const c_void,
    data_type: c_int,
    nrow: i32,
    ncol: i32,
    predict_type: c_int,
    start_iteration: c_int,
    num_iteration: c_int,
    parameter: Text,
    out_len: Option<&mut i64>,
    out_result: *mut f64,
) -> c_int {
    let choice = [predict_type, start_iteration, num_iteration];
    // SAFETY: the caller's rows have the shape that it says, and its result has room.
    call(|| unsafe {
        let (rows, columns) = (
            slice(data, count(nrow, "nrow")?, "data")?,
            count(ncol, "ncol")?,
        );
        let table = match NumberType::of_data(data_type)?.element {
            Element::F32 => gathered::<f32>(rows, columns)?,
            _ => gathered::<f64>(rows, columns)?,
        };
        Request::new(&handle, choice, &parameter)?.write(&table, out_len, out_result)
    })
}

/// Predicts for compressed sparse rows, given as in LGBM_DatasetCreateFromCSR().
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_BoosterPredictForCSR(
    handle: BoosterHandle,
    indptr: *const c_void,
    indptr_type: c_int,
    indices: *const i32,
    data: *const c_void,
    data_type: c_int,
    nindptr: i64,
    nelem: i64,
    num_col: i64,
    predict_type: c_int,
    start_iteration: c_int,
    num_iteration: c_int,
    parameter: Text,
    out_len: Option<&mut i64>,
    out_result: *mut f64,
) -> c_int {
    let choice = [predict_type, start_iteration, num_iteration];
    let (starts, values) = ((indptr, indptr_type, nindptr), (data, data_type, nelem));
    // SAFETY: the caller's arrays have the lengths that it says, and its result has room.
    call(|| unsafe {
        let table = Compressed::new(starts, indices, values)?.rows_of(num_col)?;
        Request::new(&handle, choice, &parameter)?.write(&table, out_len, out_result)
    })
}

/// Predicts for compressed sparse columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_BoosterPredictForCSC(
    handle: BoosterHandle,
    col_ptr: *const c_void,
    col_ptr_type: c_int,
    indices: *const i32,
    data: *const c_void,
    data_type: c_int,
    ncol_ptr: i64,
    nelem: i64,
    num_row: i64,
    predict_type: c_int,
    start_iteration: c_int,
    num_iteration: c_int,
    parameter: Text,
    out_len: Option<&mut i64>,
    out_result: *mut f64,
) -> c_int {
    let choice = [predict_type, start_iteration, num_iteration];
    let (starts, values) = ((col_ptr, col_ptr_type, ncol_ptr), (data, data_type, nelem));
    // SAFETY: the caller's arrays have the lengths that it says, and its result has room.
    call(|| unsafe {
        let table = Compressed::new(starts, indices, values)?.columns_of(num_row)?;
        Request::new(&handle, choice, &parameter)?.write(&table, out_len, out_result)
    })
}

/// Predicts for a stream of Arrow record batches, which it reads and releases. Columns are matched
/// by name if the model's features have names, and may hold text, categories and dates.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_BoosterPredictForArrowStream(
    handle: BoosterHandle,
    stream: *mut ArrowArrayStream,
    predict_type: c_int,
    start_iteration: c_int,
    num_iteration: c_int,
    parameter: Text,
    out_len: Option<&mut i64>,
    out_result: *mut f64,
) -> c_int {
    let choice = [predict_type, start_iteration, num_iteration];
    // SAFETY: the caller hands over a stream, and its result has room.
    call(|| unsafe {
        let request = Request::new(&handle, choice, &parameter)?;
        let table = tables::arrow_stream(stream, request.options.num_threads)?;
        request.write(&table, out_len, out_result)
    })
}

/// As LGBM_BoosterPredictForArrowStream(), for `n_chunks` batches. It releases them and the schema.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_BoosterPredictForArrow(
    handle: BoosterHandle,
    n_chunks: i64,
    chunks: *mut ArrowArray,
    schema: *mut ArrowSchema,
    predict_type: c_int,
    start_iteration: c_int,
    num_iteration: c_int,
    parameter: Text,
    out_len: Option<&mut i64>,
    out_result: *mut f64,
) -> c_int {
    let choice = [predict_type, start_iteration, num_iteration];
    // SAFETY: the caller hands over that many arrays and their schema, and its result has room.
    call(|| unsafe {
        let request = Request::new(&handle, choice, &parameter)?;
        let table = tables::arrow_arrays(n_chunks, chunks, schema, request.options.num_threads)?;
        request.write(&table, out_len, out_result)
    })
}

/// A line for each row, with tabs between its values.
fn tab_separated(values: &[f64], rows: usize) -> Result<Vec<u8>> {
    /// More than a number and its separator take.
    const CELL_BYTES: usize = 32;
    let (mut text, width) = (Vec::new(), values.len().checked_div(rows).unwrap_or(0));
    for (position, &value) in values.iter().enumerate() {
        let separator = if (position + 1) % width == 0 {
            '\n'
        } else {
            '\t'
        };
        memory::reserve(&mut text, CELL_BYTES)?;
        write!(text, "{}{separator}", Value::Float(value)).ok();
    }
    Ok(text)
}

/// Predicts for a CSV, TSV or LibSVM file, and writes a line of values for each row, with tabs
/// between them. If `data_has_header` is 0, a header is still recognised.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterPredictForFile(
    handle: BoosterHandle,
    data_filename: Text,
    data_has_header: c_int,
    predict_type: c_int,
    start_iteration: c_int,
    num_iteration: c_int,
    parameter: Text,
    result_filename: Text,
) -> c_int {
    let choice = [predict_type, start_iteration, num_iteration];
    call(|| {
        let input = data_filename.path("data_filename")?;
        let output = result_filename.path("result_filename")?;
        let mut words = Words::of(&parameter)?;
        if data_has_header != 0 {
            words.pairs.insert(0, ("header".into(), true.into()));
        }
        let params = words.applied_to(&Params::default())?;
        let Request { predictor, options } =
            Request::with_options(&handle, choice, PredictOptions::from_params(&params))?;
        let (table, warnings) = predictor.model().read_file(input, &params)?;
        log::warn(warnings);
        log::warn(predictor.model().schema().label_warnings(&table)?);
        let values = predictor.predict_to_vec(&table, &options)?;
        write_file(output, &tab_separated(&values, table.num_rows())?)
    })
}
