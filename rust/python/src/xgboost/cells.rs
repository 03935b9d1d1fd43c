//! A matrix's own copy of the user's features, in single precision as XGBoost holds them.

use leafwise_core::data::{Floats, Reader, Schema};
use leafwise_core::threads::{ForkJoinPool, Threads};
use leafwise_core::{Result, fail, memory, vectorised};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::columns::labels_to_python;
use crate::errors::detached;
use crate::table::PyTable;

/// Cells that a thread converts at a time.
const STEP: usize = 1 << 16;

pub(super) type Vector<'py, T> = Bound<'py, PyArray1<T>>;
/// Each categorical column's position and labels.
type Categories<'py> = Vec<(usize, Vec<Bound<'py, PyAny>>)>;
/// The position and the kind of each column that holds neither numbers nor plain labels.
type Kinds = Vec<(usize, String)>;

/// Turns `missing` into NaN, and tells whether any infinity is left.
#[inline(always)]
fn blank(cells: &mut [f32], missing: f32) -> bool {
    cells.iter_mut().fold(false, |found, cell| {
        *cell = if *cell == missing { f32::NAN } else { *cell };
        found | cell.is_infinite()
    })
}

fn refuse_infinity<T>(row: usize, column: &str) -> Result<T> {
    fail!(
        Data,
        "Input data contains `inf` or a value too large for single precision, in row {row} of \
         {column}; replace it, or pass missing=inf"
    )
}

/// Fills `out` with the cells from `start` on, in the table's own order if it is a packed matrix
/// and otherwise column after column.
#[inline(always)]
fn fill(reader: &Reader, mut start: usize, mut out: &mut [f32]) {
    match reader.matrix().map(|matrix| matrix.values) {
        Some(Floats::F32(cells)) => out.copy_from_slice(&cells[start..start + out.len()]),
        Some(Floats::F64(cells)) => {
            (out.iter_mut().zip(&cells[start..])).for_each(|(out, &cell)| *out = cell as f32);
        }
        None => {
            let rows = reader.num_rows();
            while !out.is_empty() {
                let (now, later) = out.split_at_mut(out.len().min(rows - start % rows));
                reader.fill_feature_f32(start / rows, start % rows, now);
                (start, out) = (start + now.len(), later);
            }
        }
    }
}

/// The cells of a dense table or frame, whether they lie row after row, its labels and its kinds.
#[pyfunction]
pub(super) fn single_precision<'py>(
    py: Python<'py>,
    table: &PyTable,
    missing: f32,
    num_threads: i32,
) -> PyResult<(Vector<'py, f32>, bool, Categories<'py>, Kinds)> {
    let table = table.table();
    let (cells, row_major, schema) = detached(py, || {
        let schema = Schema::of(table)?;
        let reader = schema.bind(table)?;
        let (rows, columns) = (table.num_rows(), table.num_columns());
        let row_major = reader.matrix().is_some_and(|matrix| matrix.row_major);
        let mut cells: Vec<f32> = memory::zeroed(rows.saturating_mul(columns))?;
        let is_large = cells.len() > 8 * STEP;
        let pool = ForkJoinPool::new(if is_large {
            Threads::new(num_threads)
        } else {
            Threads::ONE
        });
        let mut steps = Vec::from_iter(cells.chunks_mut(STEP).map(|step| (step, false)));
        pool.for_each(&mut steps, |index, (step, has_infinity)| {
            *has_infinity = vectorised! {
                fill(&reader, index * STEP, step);
                blank(step, missing)
            };
        });
        if steps.iter().any(|&(_, has_infinity)| has_infinity) {
            let at = cells
                .iter()
                .position(|cell| cell.is_infinite())
                .unwrap_or(0);
            let (row, column) = match row_major {
                true => (at / columns, at % columns),
                false => (at % rows, at / rows),
            };
            return refuse_infinity(row, &schema.name(column));
        }
        // `missing` is a value, and must not blank the category that happens to have that code.
        for &(column, _) in schema.labelled_features() {
            reader.fill_feature_f32(column, 0, &mut cells[column * rows..][..rows]);
        }
        Ok((cells, row_major, schema.clone()))
    })?;
    let labelled = schema.labelled_features().iter();
    let categories = labelled.map(|(column, labels)| Ok((*column, labels_to_python(py, labels)?)));
    let categories = categories.collect::<PyResult<_>>()?;
    let kinds = schema.special_kinds().iter();
    let kinds = kinds.map(|&(column, kind)| (column, kind.name())).collect();
    Ok((PyArray1::from_vec(py, cells), row_major, categories, kinds))
}

/// The row starts, columns and values of a sparse table's cells that are not missing.
#[pyfunction]
pub(super) fn single_precision_rows<'py>(
    py: Python<'py>,
    table: &PyTable,
    missing: f32,
) -> PyResult<(Vector<'py, i64>, Vector<'py, i32>, Vector<'py, f32>)> {
    let table = table.table();
    let (starts, columns, values) = detached(py, || {
        let schema = Schema::unnamed(table.num_columns());
        let reader = schema.bind(table)?;
        let mut stored = 0;
        (0..table.num_rows()).for_each(|row| reader.for_each_in_row(row, |_, _| stored += 1));
        let mut starts = memory::zeroed(table.num_rows() + 1)?;
        let mut columns = memory::with_capacity(stored)?;
        let mut values: Vec<f32> = memory::with_capacity(stored)?;
        for row in 0..table.num_rows() {
            reader.for_each_in_row(row, |column, value| {
                if !value.is_nan() && value as f32 != missing {
                    columns.push(column as i32);
                    values.push(value as f32);
                }
            });
            starts[row + 1] = values.len() as i64;
        }
        if let Some(at) = values.iter().position(|value| value.is_infinite()) {
            let row = starts.partition_point(|&start| start <= at as i64) - 1;
            return refuse_infinity(row, &schema.name(columns[at] as usize));
        }
        Ok((starts, columns, values))
    })?;
    Ok((
        PyArray1::from_vec(py, starts),
        PyArray1::from_vec(py, columns),
        PyArray1::from_vec(py, values),
    ))
}

/// The same cells, under these names if any are given, with those that a sparse row lacks missing.
#[pyfunction]
pub(super) fn with_absent_missing(
    table: &PyTable,
    names: Option<Vec<String>>,
) -> PyResult<PyTable> {
    PyTable::named(table.0.clone().with_absent_missing(), names)
}
