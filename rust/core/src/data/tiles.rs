//! Turns a few rows of a row-major matrix into columns, so that each cache line is read once.

use super::values::with_type;
use super::{Dense, Float, Number};
use crate::simd::{Cache, prefetch};

/// How many rows ahead to ask for.
const LOOK_AHEAD: usize = 24;

impl Dense<'_> {
    /// Writes column `columns[c]` of row `row_at(r)` to `tile[c * pitch + r]`, for each `r` below
    /// `count`, and up to 7 spare values after them. `row_at` is also asked for a few later rows, and may answer anything.
    #[inline(always)]
    pub(crate) fn fill_tile<F: Float>(
        &self,
        row_at: impl Fn(usize) -> usize,
        count: usize,
        columns: &[usize],
        tile: &mut [F],
        pitch: usize,
    ) {
        with_type!(self.element(), T => self.transpose::<T, F>(&row_at, count, columns, tile, pitch))
    }

    #[inline(never)]
    fn transpose<T: Number, F: Float>(
        &self,
        row_at: &impl Fn(usize) -> usize,
        count: usize,
        columns: &[usize],
        tile: &mut [F],
        pitch: usize,
    ) {
        const ROWS: usize = 8;
        let (Some(&low), Some(&high)) = (columns.iter().min(), columns.iter().max()) else {
            return;
        };
        assert!(
            high < self.shape[1]
                && count.next_multiple_of(ROWS) <= pitch
                && columns.len() * pitch <= tile.len()
        );
        let [row_stride, column_stride] = self.strides;
        let address = |row: usize| {
            self.origin
                .first()
                .wrapping_offset((row as isize).wrapping_mul(row_stride))
        };
        let lines = ((high - low) * column_stride.unsigned_abs())
            .div_ceil(64)
            .min(8) as isize;
        for first in (0..count).step_by(ROWS) {
            let rows: [*const u8; ROWS] = std::array::from_fn(|lane| {
                let ahead = address(row_at(first + lane + LOOK_AHEAD))
                    .wrapping_offset(low as isize * column_stride);
                (0..=lines)
                    .for_each(|line| prefetch(ahead.wrapping_offset(line * 64), Cache::First));
                let row = row_at((first + lane).min(count - 1));
                assert!(row < self.shape[0]);
                address(row)
            });
            for (&column, out) in columns.iter().zip(tile.chunks_exact_mut(pitch)) {
                let offset = column as isize * column_stride;
                let values = rows.map(|row| {
                    // SAFETY: the row and column were checked above, and `T` is the element type.
                    F::from_number(unsafe { row.offset(offset).cast::<T>().read_unaligned() })
                });
                out[first..first + ROWS].copy_from_slice(&values);
            }
        }
    }
}
