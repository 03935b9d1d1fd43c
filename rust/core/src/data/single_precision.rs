//! Copies of a table in single precision, as XGBoost's `DMatrix` holds its features.

use super::{Floats, Layout, Reader, Schema, Table};
use crate::threads::{ForkJoinPool, Threads};
use crate::{Result, fail, memory, vectorised};

/// Cells that a thread converts at a time.
const STEP: usize = 1 << 16;

fn pool_to_copy(cells: usize, num_threads: i32) -> ForkJoinPool {
    ForkJoinPool::new(match cells > 8 * STEP {
        true => Threads::new(num_threads),
        false => Threads::ONE,
    })
}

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
        let pool = pool_to_copy(cells.len(), num_threads);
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
    pub fn to_f32_csr(
        &self,
        missing: f32,
        num_threads: i32,
    ) -> Result<(Vec<i64>, Vec<i32>, Vec<f32>)> {
        let rows = match self.layout() {
            Layout::Csr(rows) => rows,
            Layout::Csc(columns) => &columns.transposed()?,
            _ => fail!(Data, "the data is not a sparse matrix"),
        };
        let (mut starts, mut columns, mut values) =
            rows.to_f32(&pool_to_copy(rows.num_stored(), num_threads))?;
        let is_usual = |value: &f32| value.is_finite() & (*value != missing);
        if vectorised! { values.iter().fold(true, |all, value| all & is_usual(value)) } {
            return Ok((starts, columns, values));
        }
        let (mut start, mut kept) = (0, 0);
        for end in &mut starts[1..] {
            for at in start..*end as usize {
                (columns[kept], values[kept]) = (columns[at], values[at]);
                kept += usize::from(!values[at].is_nan() && values[at] != missing);
            }
            start = std::mem::replace(end, kept as i64) as usize;
        }
        columns.truncate(kept);
        values.truncate(kept);
        if let Some(at) = values.iter().position(|value| value.is_infinite()) {
            let row = starts.partition_point(|&start| start <= at as i64) - 1;
            let schema = Schema::unnamed(self.num_columns());
            return refuse_infinity(row, &schema.name(columns[at] as usize));
        }
        Ok((starts, columns, values))
    }
}
