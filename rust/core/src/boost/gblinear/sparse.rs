//! The columns of sparse data, and coordinate descent's passes over them.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::columns::Slope;
use crate::data::Reader;
use crate::simd::{Cache, prefetch};
use crate::threads::ForkJoinPool;
use crate::{Result, memory};

/// A band must hold this many cells of the average column, or finding them costs too much.
const LEAST_BAND_CELLS: usize = 32;
/// The fewest cells that are worth a thread.
const CELLS_PER_THREAD: usize = 1 << 16;
/// How many cells ahead their rows' derivatives, and the cells themselves, are prefetched.
const ROWS_AHEAD: usize = 48;
const CELLS_AHEAD: usize = 512;
/// The same for a band's cells: how many features ahead, and how many cache lines of each.
const FEATURES_AHEAD: usize = 4;
const LINES_AHEAD: usize = 16;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Cell {
    row: u32,
    value: f32,
}

pub(super) struct SparseColumns {
    /// Feature by feature, with rows ascending, and then [`ROWS_AHEAD`] zeros.
    cells: Vec<Cell>,
    /// Each thread has a band of `band_rows` rows. This is where each band of each feature starts.
    starts: Vec<usize>,
    bands: usize,
    band_rows: usize,
    /// The first feature that has an infinite value.
    pub infinite: Option<usize>,
}

impl SparseColumns {
    pub fn read(reader: &Reader, pool: &ForkJoinPool) -> Result<Self> {
        let (rows, features, stored) = (
            reader.num_rows(),
            reader.num_features(),
            reader.num_stored(),
        );
        let threads = (stored / CELLS_PER_THREAD).clamp(1, pool.size());
        let affordable = (stored / features.max(1) / LEAST_BAND_CELLS).max(1);
        let bands = threads.min(affordable);
        let band_rows = rows.div_ceil(bands).max(1);
        let rows_of = |band: usize| band * band_rows..rows.min((band + 1) * band_rows);

        let counts = pool.map(bands, |band| {
            let mut counts: Vec<usize> = memory::zeroed(features)?;
            rows_of(band).for_each(|row| reader.for_each_in_row(row, |f, _| counts[f] += 1));
            Ok(counts)
        });
        let counts = counts.into_iter().collect::<Result<Vec<_>>>()?;
        let mut starts: Vec<usize> = memory::zeroed(features * bands + 1)?;
        for at in 0..features * bands {
            starts[at + 1] = starts[at] + counts[at % bands][at / bands];
        }
        drop(counts);

        // Each band is given its own stretch of every column, so that threads can fill them at once.
        let mut cells: Vec<Cell> = memory::zeroed(starts[features * bands] + ROWS_AHEAD)?;
        let lists = (0..bands).map(|_| Ok((memory::with_capacity(features)?, None)));
        let mut lists = lists.collect::<Result<Vec<(Vec<&mut [Cell]>, _)>>>()?;
        let mut rest = cells.as_mut_slice();
        for (at, span) in starts.windows(2).enumerate() {
            (lists[at % bands].0).extend(rest.split_off_mut(..span[1] - span[0]));
        }
        pool.for_each(&mut lists, |band, (columns, infinite)| {
            *infinite = fill(reader, rows_of(band), columns);
        });
        let infinite = lists.into_iter().filter_map(|list| list.1).min();
        Ok(SparseColumns {
            cells,
            starts,
            bands,
            band_rows,
            infinite,
        })
    }

    fn span(&self, feature: usize) -> Range<usize> {
        self.starts[feature * self.bands]..self.starts[(feature + 1) * self.bands]
    }

    /// `derivatives` gives a row's gradient and hessian, and is shown a cell that comes later.
    #[inline(always)]
    fn slope_with(
        &self,
        feature: usize,
        derivatives: impl Fn(usize, &Cell) -> (f32, f32),
    ) -> Slope {
        let (span, mut slope) = (self.span(feature), Slope::default());
        let later = &self.cells[span.start + ROWS_AHEAD..];
        for (cell, later) in self.cells[span].iter().zip(later) {
            let (gradient, hessian) = derivatives(cell.row as usize, later);
            let value = f64::from(cell.value);
            slope.gradient += f64::from(gradient) * value;
            slope.hessian += f64::from(hessian) * value * value;
        }
        slope
    }

    pub fn slope(&self, feature: usize, gradients: &[f32], hessians: &[f32]) -> Slope {
        self.slope_with(feature, |row, _| (gradients[row], hessians[row]))
    }

    /// See [`super::columns::Columns::sweep`].
    pub fn sweep(
        &self,
        order: &[usize],
        gradients: &mut [f32],
        hessians: &[f32],
        mut step: impl FnMut(usize, Slope) -> f32,
    ) -> Result<()> {
        // Side by side, a row's two derivatives cost one cache miss.
        let pairs = gradients.iter().copied().zip(hessians.iter().copied());
        let mut pairs = memory::collected(pairs)?;
        for &feature in order {
            let slope = self.slope_with(feature, |row, later| {
                prefetch(
                    pairs.as_ptr().wrapping_add(later.row as usize),
                    Cache::First,
                );
                prefetch(
                    std::ptr::from_ref(later).wrapping_add(CELLS_AHEAD),
                    Cache::First,
                );
                pairs[row]
            });
            let change = step(feature, slope);
            let cells = &self.cells[self.span(feature)];
            for cell in if change == 0.0 { &[] } else { cells } {
                let (gradient, hessian) = &mut pairs[cell.row as usize];
                *gradient += *hessian * cell.value * change;
            }
        }
        (gradients.iter_mut().zip(pairs)).for_each(|(gradient, pair)| *gradient = pair.0);
        Ok(())
    }

    /// Adds features times their `weights` to the scores. Each row takes them in that order.
    pub fn add_products<I: Iterator<Item = (usize, f64)>>(
        &self,
        weights: impl Fn() -> I + Sync,
        scores: &mut [f64],
        pool: &ForkJoinPool,
    ) {
        pool.for_each_chunk(scores, self.band_rows, |first, scores| {
            let band = first / self.band_rows;
            for (feature, weight) in weights() {
                let at = feature * self.bands + band;
                // The processor cannot foresee where the next features' cells of this band lie.
                if let Some(&start) = self.starts.get(at + FEATURES_AHEAD * self.bands)
                    && self.bands > 1
                {
                    let coming = self.cells[start..].as_ptr().cast::<[u8; 64]>();
                    (0..LINES_AHEAD)
                        .for_each(|line| prefetch(coming.wrapping_add(line), Cache::First));
                }
                for cell in &self.cells[self.starts[at]..self.starts[at + 1]] {
                    // Only a table that changed while it was read can leave a cell in another band.
                    if let Some(score) = scores.get_mut((cell.row as usize).wrapping_sub(first)) {
                        *score += weight * f64::from(cell.value);
                    }
                }
            }
        });
    }
}

/// Writes these rows' cells to their columns, and returns the first feature with an infinite one.
fn fill(reader: &Reader, rows: Range<usize>, columns: &mut [&mut [Cell]]) -> Option<usize> {
    let mut infinite = usize::MAX;
    for row in rows {
        reader.for_each_in_row(row, |feature, value| {
            // Another thread may have changed the table since it was counted.
            if let Some(cell) = columns[feature].split_off_first_mut() {
                (cell.row, cell.value) =
                    (row as u32, if value.is_nan() { 0.0 } else { value as f32 });
                if cell.value.is_infinite() {
                    infinite = infinite.min(feature);
                }
            }
        });
    }
    (infinite < usize::MAX).then_some(infinite)
}
