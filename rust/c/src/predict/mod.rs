//! What all the forms of prediction share.

mod batch;
mod single_row;
mod sparse_output;

use std::cell::RefCell;
use std::ffi::c_int;
use std::sync::Arc;

use leafwise_core::{PredictOptions, Predictor, Result, Rounds, Table};

pub(crate) use self::single_row::FastConfig;
use crate::args::{Text, count, narrow, required, slice_mut};
use crate::handles::BoosterHandle;
use crate::status::call;
use crate::{constants, log, params};

/// `predict_type`, `start_iteration` and `num_iteration`.
pub(crate) type Choice = [c_int; 3];

/// A model to predict from with no lock held, and what is asked of it.
pub(crate) struct Request {
    pub predictor: Arc<Predictor>,
    pub options: PredictOptions<'static>,
}

/// The options in a parameter string. Reading one takes longer than predicting a row, and a caller
/// tends to repeat it, so each thread remembers its last.
fn options_in(parameter: &Text) -> Result<PredictOptions<'static>> {
    thread_local! {
        static LAST: RefCell<(Vec<u8>, PredictOptions<'static>)> = RefCell::default();
    }
    let text = parameter.bytes("parameter")?;
    if let Some(options) = LAST.with_borrow(|(last, options)| (last == text).then_some(*options)) {
        return Ok(options);
    }
    let options = PredictOptions::from_params(&params::parse(parameter)?);
    LAST.set((text.to_vec(), options));
    Ok(options)
}

impl Request {
    pub fn new(handle: &BoosterHandle, choice: Choice, parameter: &Text) -> Result<Self> {
        Self::with_options(handle, choice, options_in(parameter)?)
    }

    fn with_options(
        handle: &BoosterHandle,
        [predict_type, start_iteration, num_iteration]: Choice,
        options: PredictOptions<'static>,
    ) -> Result<Self> {
        let options = PredictOptions {
            kind: constants::predict_kind(predict_type)?,
            rounds: Rounds::new(start_iteration.into(), num_iteration.into()),
            ..options
        };
        let (predictor, options) = handle.lock()?.state.predictor_for(options)?;
        Ok(Self { predictor, options })
    }

    /// The length of the result for this many rows.
    pub fn len_for(&self, rows: usize) -> Result<usize> {
        Ok(rows.saturating_mul(self.predictor.num_columns(&self.options)?))
    }

    /// # Safety
    /// `out_result` must be null, or have room for the result.
    pub unsafe fn write(
        &self,
        table: &Table,
        out_len: Option<&mut i64>,
        out_result: *mut f64,
    ) -> Result<()> {
        required!(out_len);
        let len = self.len_for(table.num_rows())?;
        // SAFETY: the caller's promise.
        let out = unsafe { slice_mut(out_result, len, "out_result") }?;
        self.predictor.predict(table, &self.options, out)?;
        log::warn(self.predictor.model().schema().label_warnings(table)?);
        *out_len = narrow(len)?;
        Ok(())
    }
}

/// Gives the number of values that a prediction for `num_row` rows has.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterCalcNumPredict(
    handle: BoosterHandle,
    num_row: c_int,
    predict_type: c_int,
    start_iteration: c_int,
    num_iteration: c_int,
    out_len: Option<&mut i64>,
) -> c_int {
    call(|| {
        required!(out_len);
        let choice = [predict_type, start_iteration, num_iteration];
        let request = Request::with_options(&handle, choice, PredictOptions::default())?;
        *out_len = narrow(request.len_for(count(num_row, "num_row")?)?)?;
        Ok(())
    })
}
