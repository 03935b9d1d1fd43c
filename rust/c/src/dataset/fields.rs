//! A dataset's labels, weights and other per-row fields.

use std::ffi::{c_int, c_void};

use leafwise_core::{Column, Metadata, Result, Table, memory};

use super::DatasetState;
use crate::args::{Text, count, narrow, required};
use crate::constants::{C_API_DTYPE_FLOAT32, C_API_DTYPE_FLOAT64, C_API_DTYPE_INT32, NumberType};
use crate::handles::DatasetHandle;
use crate::status::call;
use crate::tables::{self, ArrowArray, ArrowArrayStream, ArrowSchema};

/// A field in the type that LightGBM keeps it in.
pub(super) enum FieldCopy {
    Singles(Vec<f32>),
    Doubles(Vec<f64>),
    Integers(Vec<i32>),
}

impl FieldCopy {
    fn new(metadata: &Metadata, name: &str, num_rows: usize) -> Result<Self> {
        let values = metadata.field(name)?.unwrap_or_default();
        let (all, mut end) = (values.iter(), 0);
        Ok(match name {
            // LightGBM's labels start as zeros, and its Python package insists that there are some.
            "label" if values.is_empty() => Self::Singles(memory::zeroed(num_rows)?),
            "label" | "weight" => Self::Singles(memory::collected(all.map(|&value| value as f32))?),
            "group" if !values.is_empty() => {
                let ends = all.map(|&size| {
                    end += size as i32;
                    end
                });
                Self::Integers(memory::gathered([0].into_iter().chain(ends))?)
            }
            "group" | "position" => Self::Integers(memory::collected(all.map(|&at| at as i32))?),
            _ => Self::Doubles(values),
        })
    }

    /// The first value, the number of values and their type.
    fn parts(&self) -> (*const c_void, usize, c_int) {
        match self {
            Self::Singles(all) => (all.as_ptr().cast(), all.len(), C_API_DTYPE_FLOAT32),
            Self::Doubles(all) => (all.as_ptr().cast(), all.len(), C_API_DTYPE_FLOAT64),
            Self::Integers(all) => (all.as_ptr().cast(), all.len(), C_API_DTYPE_INT32),
        }
    }
}

fn canonical(field_name: &Text) -> Result<&str> {
    Ok(match field_name.read("field_name")?.trim() {
        "target" => "label",
        "weights" => "weight",
        "query" => "group",
        name => name,
    })
}

impl DatasetState {
    pub(super) fn metadata(&self) -> &Metadata {
        (self.pending.as_ref()).map_or(self.dataset.metadata(), |pending| &pending.metadata)
    }
}

/// Sets a field to a table's columns, or clears it if they are empty.
fn set_field<'a>(
    handle: &DatasetHandle,
    field_name: &Text,
    read: impl FnOnce() -> Result<Table<'a>>,
) -> Result<()> {
    let (name, mut state) = (canonical(field_name)?, handle.lock()?);
    let (table, mut values) = (read()?, Vec::new());
    for column in table.columns() {
        match column.to_numbers()? {
            first if values.is_empty() => values = first,
            later => memory::extend(&mut values, later.into_iter())?,
        }
    }
    let (values, columns) = (
        Some(&values[..]).filter(|all| !all.is_empty()),
        table.num_columns(),
    );
    match &mut state.pending {
        Some(pending) => {
            pending.metadata.set_field(name, values, columns)?;
            pending.forget(name);
        }
        None => state.dataset.set_field(name, values, columns)?,
    }
    state.field_copies.remove(name);
    state.version += 1;
    Ok(())
}

/// Sets "label", "weight", "position", "init_score" (class after class) or "group" (each query's
/// number of rows). Any type is taken, so labels may be doubles. No values clear the field.
/// A booster that trains on the dataset sees the change in its next round.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_DatasetSetField(
    handle: DatasetHandle,
    field_name: Text,
    field_data: *const c_void,
    num_element: c_int,
    data_type: c_int,
) -> c_int {
    call(|| {
        set_field(&handle, &field_name, || {
            let (number, len) = (
                NumberType::of(data_type)?,
                count(num_element, "num_element")?,
            );
            // SAFETY: the caller's array has the length that it says.
            let values = unsafe { tables::values(field_data, number, len, "field_data") }?;
            Table::frame(vec![Column::numbers(values)])
        })
    })
}

/// As LGBM_DatasetSetField(), from an Arrow stream, which it reads and releases. A stream of record
/// batches has a column for each class or target.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_DatasetSetFieldFromArrowStream(
    handle: DatasetHandle,
    field_name: Text,
    stream: *mut ArrowArrayStream,
) -> c_int {
    // SAFETY: the caller hands over a stream.
    let read = || unsafe { tables::arrow_stream(stream, 1) };
    call(|| set_field(&handle, &field_name, read))
}

/// As LGBM_DatasetSetField(), from `n_chunks` Arrow arrays. It releases them and the schema.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_DatasetSetFieldFromArrow(
    handle: DatasetHandle,
    field_name: Text,
    n_chunks: i64,
    chunks: *mut ArrowArray,
    schema: *mut ArrowSchema,
) -> c_int {
    // SAFETY: the caller hands over that many arrays, and their schema.
    let read = || unsafe { tables::arrow_arrays(n_chunks, chunks, schema, 1) };
    call(|| set_field(&handle, &field_name, read))
}

/// Points to a field's values, which last until that field is set or the dataset is freed. Labels
/// and weights are `float`, initial scores `double`, and the rest `int32_t`. "group" has each
/// query's first row, and then the number of rows. A field that is not set has no values, but for
/// the labels, which are then zeros.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_DatasetGetField(
    handle: DatasetHandle,
    field_name: Text,
    out_len: Option<&mut c_int>,
    out_ptr: Option<&mut *const c_void>,
    out_type: Option<&mut c_int>,
) -> c_int {
    call(|| {
        required!(out_len, out_ptr, out_type);
        let (name, mut state) = (canonical(&field_name)?, handle.lock()?);
        if !state.field_copies.contains_key(name) {
            let copy = FieldCopy::new(state.metadata(), name, state.num_rows())?;
            state.field_copies.insert(name.to_owned(), copy);
        }
        let (first, len, data_type) = state.field_copies[name].parts();
        (*out_len, *out_type) = (narrow(len)?, data_type);
        *out_ptr = if len > 0 { first } else { std::ptr::null() };
        Ok(())
    })
}
