//! Sparse data feature by feature, for the selectors that do not take the features in turn.

use std::ops::Range;

use super::{BANDS, CELLS_AHEAD, Cell, Keys, SparseColumns, counting_sort};
use crate::boost::gblinear::columns::Slope;
use crate::simd::{Cache, prefetch_at};
use crate::threads::ForkJoinPool;
use crate::{Result, memory};

/// How many cells ahead their rows' derivatives are prefetched.
const ROWS_AHEAD: usize = 48;

pub struct ByFeature {
    /// Feature by feature, with rows ascending, and then [`ROWS_AHEAD`] zeros.
    cells: Vec<Cell>,
    /// Where each feature's cells start, and then where the last end.
    starts: Vec<usize>,
    keys: Keys,
}

impl ByFeature {
    pub(super) fn new(source: &SparseColumns, pool: &ForkJoinPool) -> Result<Self> {
        let mut cells = memory::zeroed(source.cells.len() + ROWS_AHEAD)?;
        let (mut starts, keys) = (memory::zeroed(source.num_features() + 1)?, source.keys);
        let (mut rest, mut ends) = (&mut cells[..], &mut starts[1..]);
        let mut tasks = memory::collected(source.groups.iter().map(|group| {
            let cells = rest.split_off_mut(..group.span(0..BANDS).len());
            let ends = ends.split_off_mut(..group.features.len());
            (group, cells.unwrap_or_default(), ends.unwrap_or_default())
        }))?;
        pool.for_each_uneven(&mut tasks, |(group, cells, ends)| {
            let feature = |cell: &Cell| keys.position(cell, &group.features);
            counting_sort(&source.cells[group.span(0..BANDS)], feature, cells, ends);
            ends.iter_mut().for_each(|end| *end += group.starts[0]);
        });
        Ok(Self {
            cells,
            starts,
            keys,
        })
    }

    fn span(&self, feature: usize) -> Range<usize> {
        self.starts[feature]..self.starts[feature + 1]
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
            let (gradient, hessian) = derivatives(self.keys.row(cell), later);
            slope += Slope::of_cell(cell.value, gradient, hessian);
        }
        slope
    }

    pub fn slope(&self, feature: usize, gradients: &[f32], hessians: &[f32]) -> Slope {
        self.slope_with(feature, |row, _| (gradients[row], hessians[row]))
    }

    /// See [`crate::boost::gblinear::columns::Columns::sweep`].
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
                prefetch_at(pairs.as_ptr(), self.keys.row(later), Cache::First);
                prefetch_at(std::ptr::from_ref(later), CELLS_AHEAD, Cache::First);
                pairs[row]
            });
            let change = step(feature, slope);
            let cells = &self.cells[self.span(feature)];
            for cell in if change == 0.0 { &[] } else { cells } {
                let (gradient, hessian) = &mut pairs[self.keys.row(cell)];
                *gradient += *hessian * cell.value * change;
            }
        }
        (gradients.iter_mut().zip(pairs)).for_each(|(gradient, pair)| *gradient = pair.0);
        Ok(())
    }
}
