//! leafwise's own functions, for rows that hold category labels and dates as text.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ffi::c_int;

use leafwise_core::{Column, Model, Result, Schema, Table, Value, ensure, memory};

use crate::args::{Text, count, names, narrow, required, slice};
use crate::dataset;
use crate::handles::{BoosterHandle, DatasetHandle};
use crate::predict::Request;
use crate::status::call;

/// One cell of a row: `text` unless that is null, and otherwise `number`. NaN is missing.
#[repr(C)]
pub struct LeafwiseCell {
    /// A category's label, a date such as "2024-12-31", or a number spelt out.
    text: Text,
    number: f64,
}

impl LeafwiseCell {
    fn as_text(&self) -> Result<Option<Cow<'_, str>>> {
        Ok(match self.number {
            _ if !self.text.is_null() => Some(self.text.read("a cell")?.into()),
            number if number.is_nan() => None,
            number => Some(Value::Float(number).to_string().into()),
        })
    }
}

struct Rows<'a> {
    cells: &'a [LeafwiseCell],
    width: usize,
    names: Option<Vec<String>>,
}

impl Rows<'_> {
    /// # Safety
    /// Each pointer must be null, or have an entry for each cell or column.
    unsafe fn new(
        cells: *const LeafwiseCell,
        [nrow, ncol]: [i32; 2],
        column_names: *mut Text,
    ) -> Result<Self> {
        let (rows, width) = (count(nrow, "nrow")?, count(ncol, "ncol")?);
        // SAFETY: the caller's promise.
        unsafe {
            Ok(Self {
                cells: slice(cells, rows.saturating_mul(width), "cells")?,
                width,
                names: (!column_names.is_null())
                    .then(|| names(column_names, ncol))
                    .transpose()?,
            })
        }
    }

    /// Unnamed columns take the features' names, since without any the core would read a number in
    /// a categorical column as a code, and here it is a label.
    fn named_as(mut self, schema: &Schema) -> Self {
        if self.names.is_none() && self.width == schema.num_features() {
            self.names = Some(schema.names().to_vec());
        }
        self
    }

    /// A column is text if any cell is, or if it has one of `text_names`.
    fn into_table(self, text_names: &HashSet<&String>) -> Result<Table<'static>> {
        let column = |index: usize| {
            let cells = self.cells.iter().skip(index).step_by(self.width);
            let is_listed = (self.names.iter()).any(|names| text_names.contains(&names[index]));
            if !is_listed && cells.clone().all(|cell| cell.text.is_null()) {
                return Ok(Column::numbers(memory::collected(
                    cells.map(|cell| cell.number),
                )?));
            }
            let mut texts = memory::with_capacity(cells.len())?;
            for cell in cells {
                texts.push(cell.as_text()?);
            }
            Column::strings(texts.into_iter())
        };
        let table = Table::frame((0..self.width).map(column).collect::<Result<_>>()?)?;
        match self.names {
            Some(names) => table.with_names(names),
            None => Ok(table),
        }
    }
}

/// A file from LightGBM does not say which features its lists of labels belong to. They go to the
/// columns of text in order, so those must be text even where they hold only numbers or nothing.
fn owners_of_unplaced_labels(model: &Model) -> HashSet<&String> {
    let (schema, lists) = (model.schema(), model.schema().unplaced_labels().len());
    let features = (0..model.num_features()).take_while(|_| lists > 0);
    let categorical = features.filter(|&feature| model.is_categorical(feature));
    let owners = HashSet::from_iter(categorical.map(|feature| &schema.names()[feature]));
    Some(owners)
        .filter(|all| all.len() == lists)
        .unwrap_or_default()
}

/// Makes a dataset from `nrow` rows of `ncol` cells, row after row. A column with any text becomes
/// dates if all of it spells them, and otherwise categories, whose labels the model keeps.
/// `column_names` and `reference` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LEAFWISE_DatasetCreateFromRows(
    cells: *const LeafwiseCell,
    nrow: i32,
    ncol: i32,
    column_names: *mut Text,
    parameters: Text,
    reference: DatasetHandle,
    out: Option<&mut DatasetHandle>,
) -> c_int {
    call(|| {
        // SAFETY: the caller's arrays have the lengths that it says.
        let mut rows = unsafe { Rows::new(cells, [nrow, ncol], column_names) }?;
        if let Some(reference) = reference.as_reference()? {
            rows = rows.named_as(reference.schema());
        }
        dataset::from_table(&parameters, &reference, out, |_| {
            rows.into_table(&HashSet::new())
        })
    })
}

/// Predicts for such rows, as Python and R do for a data frame. Columns are matched by
/// `column_names`, or by position if that is null. A label that training never saw is missing.
/// It fails if the result is longer than `result_len`, and `out_len` then has the length needed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LEAFWISE_BoosterPredictForRows(
    handle: BoosterHandle,
    cells: *const LeafwiseCell,
    nrow: i32,
    ncol: i32,
    column_names: *mut Text,
    predict_type: c_int,
    start_iteration: c_int,
    num_iteration: c_int,
    parameter: Text,
    result_len: i64,
    out_len: Option<&mut i64>,
    out_result: *mut f64,
) -> c_int {
    let choice = [predict_type, start_iteration, num_iteration];
    call(|| {
        required!(out_len);
        let request = Request::new(&handle, choice, &parameter)?;
        let model = request.predictor.model();
        // SAFETY: the caller's arrays have the lengths that it says.
        let rows = unsafe { Rows::new(cells, [nrow, ncol], column_names) }?;
        let table =
            (rows.named_as(model.schema())).into_table(&owners_of_unplaced_labels(model))?;
        let needed = narrow(request.len_for(table.num_rows())?)?;
        *out_len = needed;
        ensure!(
            needed <= result_len,
            Parameter,
            "the result has {needed} values, but result_len is {result_len}"
        );
        // SAFETY: the result has room, as was just checked.
        unsafe { request.write(&table, Some(out_len), out_result) }
    })
}

/// Gives the number that stands for a feature's label in a matrix or in a row of the fast path:
/// its code, or a NaN if training never saw the label.
#[unsafe(no_mangle)]
pub extern "C" fn LEAFWISE_BoosterGetCategoryCode(
    handle: BoosterHandle,
    feature: c_int,
    label: Text,
    out: Option<&mut f64>,
) -> c_int {
    call(|| {
        required!(out);
        let (feature, label) = (count(feature, "feature")?, label.read("label")?.into());
        *out = handle.read(|model| model.category_code(feature, &label))?;
        Ok(())
    })
}
