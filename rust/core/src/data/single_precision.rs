//! Copies of a table in single precision, as XGBoost's `DMatrix` holds its features.

use super::{Floats, Reader, Schema, Table};
use crate::threads::{ForkJoinPool, Threads};
use crate::{Result, fail, memory, vectorised};

/// Cells that a thread converts at a time.
const STEP: usize = 1 << 16;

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

impl Table<'_> {
    /// The cells of a dense matrix or a frame, with NaN in place of `missing`. Also gives whether
    /// they lie row after row, and the schema that explains category codes. Infinity is refused.
    pub fn to_f32_cells(&self, missing: f32, num_threads: i32) -> Result<(Vec<f32>, bool, Schema)> {
        let schema = Schema::of(self)?;
        let reader = schema.bind(self)?;
        let (rows, columns) = (self.num_rows(), self.num_columns());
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
    }

    /// The row starts, columns and values of the stored cells that are neither NaN nor `missing`.
    /// Infinity is refused.
    pub fn to_f32_csr(&self, missing: f32) -> Result<(Vec<i64>, Vec<i32>, Vec<f32>)> {
        let schema = Schema::unnamed(self.num_columns());
        let reader = schema.bind(self)?;
        let stored = reader.num_stored();
        let mut starts = memory::zeroed(self.num_rows() + 1)?;
        let mut columns = memory::with_capacity(stored)?;
        let mut values: Vec<f32> = memory::with_capacity(stored)?;
        for row in 0..self.num_rows() {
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
    }
}
