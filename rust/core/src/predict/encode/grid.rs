//! Narrows the search for a value's rank by arithmetic, to the cuts in one cell of an even grid.

use crate::simd::Real;

/// Fewer cuts than this are searched as fast without a grid.
const LEAST_CUTS: usize = 16;
const CELLS_PER_CUT: usize = 8;
const MOST_CELLS: usize = 4096;
/// The outermost cuts are left to the end cells, as a long tail would make the cells too wide.
const OUTER_CUTS: usize = 1;

#[derive(Clone, Debug)]
pub struct Grid {
    origin: f64,
    scale: f64,
    /// The least rank to try for each cell.
    first_ranks: Vec<u32>,
    /// How many ranks from there a value may have. None of them is past the cuts' count.
    pub choices: usize,
}

impl Grid {
    /// A grid for ascending cuts, if it spares at least two steps of a binary search.
    pub fn new(sorted: &[f64]) -> Option<Self> {
        let last = (sorted.len() >= LEAST_CUTS).then(|| sorted.len() - 1)?;
        let cells = (CELLS_PER_CUT * sorted.len()).min(MOST_CELLS);
        let (low, high) = (sorted[OUTER_CUTS], sorted[last - OUTER_CUTS]);
        let scale = (cells - 2) as f64 / (high - low);
        let mut grid = Self {
            origin: low - 1.0 / scale,
            scale,
            first_ranks: vec![0; cells],
            choices: 0,
        };
        let mut counts = vec![0; cells];
        (sorted.iter()).for_each(|&cut| counts[grid.cell(cut) as usize] += 1);
        grid.choices = counts.iter().max()? + 1;
        let mut below = 0;
        for (first, count) in grid.first_ranks.iter_mut().zip(counts) {
            *first = below.min(sorted.len() + 1 - grid.choices) as u32;
            below += count;
        }
        (4 * grid.choices <= sorted.len()).then_some(grid)
    }

    /// It never falls as the value rises, whatever the rounding. NaN is in the first cell.
    #[inline(always)]
    pub fn cell(&self, value: f64) -> u32 {
        let last = f64::from(self.first_ranks.len() as i32 - 1);
        let place = ((value - self.origin) * self.scale)
            .at_least(0.0)
            .at_most(last);
        // SAFETY: the place lies between two integers. A checked conversion is not vectorised.
        unsafe { place.to_int_unchecked::<i32>() as u32 }
    }

    #[inline(always)]
    pub fn first_rank(&self, cell: u32) -> u32 {
        self.first_ranks[cell as usize]
    }
}
