//! SHAP values as sparse matrices, in arrays that the caller keeps.

use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;

use leafwise_core::{Element, Error, PredictKind, Result, SparseRows, ensure, fail, memory};

use super::Request;
use crate::args::{Text, narrow, required, slice_mut};
use crate::constants::{C_API_MATRIX_TYPE_CSC, C_API_MATRIX_TYPE_CSR, NumberType};
use crate::handles::BoosterHandle;
use crate::status::call;
use crate::tables::Compressed;

/// An array from `malloc`, since the caller gives it back without its length.
struct CArray(*mut c_void);

impl CArray {
    fn of<T>(values: impl Iterator<Item = T>, len: usize) -> Result<Self> {
        let bytes = len.max(1).saturating_mul(size_of::<T>());
        // SAFETY: `malloc` takes any size.
        let array = Self(unsafe { libc::malloc(bytes) });
        if array.0.is_null() {
            return Err(Error::OutOfMemory { bytes });
        }
        for (position, value) in values.take(len).enumerate() {
            // SAFETY: there is room for `len` values, aligned for any number.
            unsafe { array.0.cast::<T>().add(position).write(value) };
        }
        Ok(array)
    }

    fn into_raw(self) -> *mut c_void {
        ManuallyDrop::new(self).0
    }
}

impl Drop for CArray {
    fn drop(&mut self) {
        // SAFETY: the pointer is null or from `malloc`, and this is its only owner.
        unsafe { libc::free(self.0) };
    }
}

/// The same matrix of `width` columns, column by column.
fn transposed(matrix: &SparseRows, width: usize) -> Result<SparseRows> {
    let mut starts = memory::zeroed::<i64>(width + 1)?;
    (matrix.columns.iter()).for_each(|&column| starts[column as usize + 1] += 1);
    (0..width).for_each(|column| starts[column + 1] += starts[column]);
    let (mut next, stored) = (memory::copied(&starts)?, matrix.values.len());
    let (mut rows, mut values) = (memory::zeroed(stored)?, memory::zeroed(stored)?);
    for (row, span) in (0..).zip(matrix.starts.windows(2)) {
        for cell in span[0] as usize..span[1] as usize {
            let place = &mut next[matrix.columns[cell] as usize];
            (rows[*place as usize], values[*place as usize]) = (row, matrix.values[cell]);
            *place += 1;
        }
    }
    Ok(SparseRows {
        starts,
        columns: rows,
        values,
    })
}

/// Gives SHAP values for a sparse matrix, in that matrix's own layout and types. `predict_type`
/// must be C_API_PREDICT_CONTRIB.
///
/// There is a matrix for each class, one after another, and each one's `indptr` starts from 0.
/// `out_len[0]` becomes the number of values and `out_len[1]` the length of `out_indptr`. Free the
/// three arrays with LGBM_BoosterFreePredictSparse().
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_BoosterPredictSparseOutput(
    handle: BoosterHandle,
    indptr: *const c_void,
    indptr_type: c_int,
    indices: *const i32,
    data: *const c_void,
    data_type: c_int,
    nindptr: i64,
    nelem: i64,
    num_col_or_row: i64,
    predict_type: c_int,
    start_iteration: c_int,
    num_iteration: c_int,
    parameter: Text,
    matrix_type: c_int,
    out_len: *mut i64,
    out_indptr: Option<&mut *mut c_void>,
    out_indices: Option<&mut *mut i32>,
    out_data: Option<&mut *mut c_void>,
) -> c_int {
    let choice = [predict_type, start_iteration, num_iteration];
    let (starts, values) = ((indptr, indptr_type, nindptr), (data, data_type, nelem));
    call(|| {
        required!(out_indptr, out_indices, out_data);
        // SAFETY: the caller's arrays have the lengths that it says, and `out_len` has two places.
        let (input, out_len) = unsafe {
            (
                Compressed::new(starts, indices, values)?,
                slice_mut(out_len, 2, "out_len")?,
            )
        };
        let table = match matrix_type {
            C_API_MATRIX_TYPE_CSR => input.rows_of(num_col_or_row)?,
            C_API_MATRIX_TYPE_CSC => input.columns_of(num_col_or_row)?,
            _ => fail!(
                Parameter,
                "matrix_type {matrix_type} is no C_API_MATRIX_TYPE_ constant"
            ),
        };
        let Request { predictor, options } = Request::new(&handle, choice, &parameter)?;
        ensure!(
            options.kind == PredictKind::Contributions,
            Parameter,
            "only C_API_PREDICT_CONTRIB has a sparse result"
        );
        let mut matrices = predictor.sparse_contributions(&table, &options, &mut || Ok(()))?;
        if matrix_type == C_API_MATRIX_TYPE_CSC {
            for matrix in &mut matrices {
                *matrix = transposed(matrix, predictor.model().num_features() + 1)?;
            }
        }

        let starts = matrices.iter().flat_map(|each| each.starts.iter().copied());
        let columns = matrices
            .iter()
            .flat_map(|each| each.columns.iter().copied());
        let values = matrices.iter().flat_map(|each| each.values.iter().copied());
        let (num_starts, stored) = (starts.clone().count(), values.clone().count());
        let starts = match NumberType::of_starts(indptr_type)?.element {
            Element::I32 => {
                narrow::<i32>(stored)?;
                CArray::of(starts.map(|start| start as i32), num_starts)?
            }
            _ => CArray::of(starts, num_starts)?,
        };
        let values = match NumberType::of_data(data_type)?.element {
            Element::F32 => CArray::of(values.map(|value| value as f32), stored)?,
            _ => CArray::of(values, stored)?,
        };
        out_len.copy_from_slice(&[narrow(stored)?, narrow(num_starts)?]);
        *out_indices = CArray::of(columns, stored)?.into_raw().cast();
        (*out_indptr, *out_data) = (starts.into_raw(), values.into_raw());
        Ok(())
    })
}

/// Frees the arrays of LGBM_BoosterPredictSparseOutput(). Any may be null, and the types have no
/// effect.
#[unsafe(no_mangle)]
#[expect(unused_variables)]
pub unsafe extern "C" fn LGBM_BoosterFreePredictSparse(
    indptr: *mut c_void,
    indices: *mut i32,
    data: *mut c_void,
    indptr_type: c_int,
    data_type: c_int,
) -> c_int {
    drop([indptr, indices.cast(), data].map(CArray));
    0
}
