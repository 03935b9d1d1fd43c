//! Prediction for one row at a time.

use std::ffi::{c_int, c_void};

use leafwise_core::{Element, Result, RowPredictor, ensure};

use super::Request;
use crate::args::{Text, check_array, count, narrow, required, slice, slice_mut};
use crate::constants::NumberType;
use crate::handles::{BoosterHandle, FastConfigHandle};
use crate::status::call;
use crate::tables::{self, Compressed};

pub(crate) struct FastConfig {
    predictor: RowPredictor,
    number: NumberType,
    width: usize,
}

impl FastConfig {
    fn create(
        Request { predictor, options }: Request,
        data_type: c_int,
        width: usize,
        out_fast_config: Option<&mut FastConfigHandle>,
    ) -> Result<()> {
        required!(out_fast_config);
        *out_fast_config = FastConfigHandle::new(Self {
            number: NumberType::of_data(data_type)?,
            predictor: RowPredictor::new(predictor, &options, width)?,
            width,
        });
        Ok(())
    }

    /// # Safety
    /// `out_result` must be null, or have room for one row's result.
    #[inline]
    unsafe fn result<'a>(
        &self,
        out_len: Option<&mut i64>,
        out_result: *mut f64,
    ) -> Result<&'a mut [f64]> {
        required!(out_len);
        let len = self.predictor.num_columns();
        *out_len = narrow(len)?;
        // SAFETY: the caller's promise.
        unsafe { slice_mut(out_result, len, "out_result") }
    }
}

/// As LGBM_BoosterPredictForMat(), for one row.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_BoosterPredictForMatSingleRow(
    handle: BoosterHandle,
    data: *const c_void,
    data_type: c_int,
    ncol: c_int,
    is_row_major: c_int,
    predict_type: c_int,
    start_iteration: c_int,
    num_iteration: c_int,
    parameter: Text,
    out_len: Option<&mut i64>,
    out_result: *mut f64,
) -> c_int {
    let choice = [predict_type, start_iteration, num_iteration];
    // SAFETY: the caller's row has the length that it says, and its result has room.
    call(|| unsafe {
        let table = tables::dense(data, data_type, [1, ncol], is_row_major != 0)?;
        Request::new(&handle, choice, &parameter)?.write(&table, out_len, out_result)
    })
}

/// Prepares for LGBM_BoosterPredictForMatSingleRowFast(). The result keeps the model as it is now,
/// even if the booster is changed or freed, and any number of threads may use it at once.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterPredictForMatSingleRowFastInit(
    handle: BoosterHandle,
    predict_type: c_int,
    start_iteration: c_int,
    num_iteration: c_int,
    data_type: c_int,
    ncol: i32,
    parameter: Text,
    out_fast_config: Option<&mut FastConfigHandle>,
) -> c_int {
    let choice = [predict_type, start_iteration, num_iteration];
    call(|| {
        let request = Request::new(&handle, choice, &parameter)?;
        FastConfig::create(request, data_type, count(ncol, "ncol")?, out_fast_config)
    })
}

/// Predicts for one row, of the type and length that were prepared for. This is the fastest way.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_BoosterPredictForMatSingleRowFast(
    fast_config: FastConfigHandle,
    data: *const c_void,
    out_len: Option<&mut i64>,
    out_result: *mut f64,
) -> c_int {
    // SAFETY: the caller's row has the length that it said, and its result has room.
    call(|| unsafe {
        let config = fast_config.get()?;
        let row = tables::values(data, config.number, config.width, "data")?;
        config
            .predictor
            .predict(row, config.result(out_len, out_result)?)
    })
}

/// As in LightGBM, only the first row is read, so that the result needs room for no more.
fn first_row(nindptr: i64) -> Result<i64> {
    ensure!(
        nindptr >= 2,
        Data,
        "nindptr must be 2 for one row, not {nindptr}"
    );
    Ok(2)
}

/// As LGBM_BoosterPredictForCSR(), for one row.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_BoosterPredictForCSRSingleRow(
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
    // SAFETY: the caller's arrays have the lengths that it says, and its result has room.
    call(|| unsafe {
        let (starts, values) = (
            (indptr, indptr_type, first_row(nindptr)?),
            (data, data_type, nelem),
        );
        let table = Compressed::new(starts, indices, values)?.rows_of(num_col)?;
        Request::new(&handle, choice, &parameter)?.write(&table, out_len, out_result)
    })
}

/// As LGBM_BoosterPredictForMatSingleRowFastInit(), for LGBM_BoosterPredictForCSRSingleRowFast().
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterPredictForCSRSingleRowFastInit(
    handle: BoosterHandle,
    predict_type: c_int,
    start_iteration: c_int,
    num_iteration: c_int,
    data_type: c_int,
    num_col: i64,
    parameter: Text,
    out_fast_config: Option<&mut FastConfigHandle>,
) -> c_int {
    let choice = [predict_type, start_iteration, num_iteration];
    call(|| {
        let request = Request::new(&handle, choice, &parameter)?;
        FastConfig::create(
            request,
            data_type,
            count(num_col, "num_col")?,
            out_fast_config,
        )
    })
}

/// As LGBM_BoosterPredictForMatSingleRowFast(), for a compressed sparse row.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_BoosterPredictForCSRSingleRowFast(
    fast_config: FastConfigHandle,
    indptr: *const c_void,
    indptr_type: c_int,
    indices: *const i32,
    data: *const c_void,
    nindptr: i64,
    nelem: i64,
    out_len: Option<&mut i64>,
    out_result: *mut f64,
) -> c_int {
    // SAFETY: the caller's arrays have the lengths that it says, and its result has room.
    call(|| unsafe {
        let (config, stored) = (fast_config.get()?, count(nelem, "nelem")?);
        first_row(nindptr)?;
        let [start, end] = match NumberType::of_starts(indptr_type)?.element {
            Element::I32 => slice(indptr.cast::<[i32; 2]>(), 1, "indptr")?[0].map(i64::from),
            _ => slice(indptr.cast::<[i64; 2]>(), 1, "indptr")?[0],
        };
        ensure!(
            0 <= start && start <= end && end <= nelem,
            Data,
            "indptr runs from {start} to {end}, but nelem is {nelem}"
        );
        let (span, size) = (start as usize..end as usize, config.number.size);
        check_array(data, stored, size, "data")?;
        let first = data.wrapping_byte_add(span.start * size);
        let values = tables::values(first, config.number, span.len(), "data")?;
        let indices = &slice(indices, stored, "indices")?[span];
        (config.predictor).predict_sparse(indices, values, config.result(out_len, out_result)?)
    })
}

/// Frees what was prepared. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_FastConfigFree(fast_config: FastConfigHandle) -> c_int {
    call(|| fast_config.free())
}
