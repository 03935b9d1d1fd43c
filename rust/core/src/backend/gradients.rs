//! One tree's gradients and hessians, and the fixed-point grid on which they are summed.
//!
//! The grid's step is the smallest power of two that keeps the sum of all rows under 2^53 steps:
//! 33 bits below the largest value at a million rows. If that starves many rows of precision, a
//! second layer holds what the rounding left over.

use std::ops::Range;

use super::sums::{Cell, Layer, Sums, total};
use crate::collective::Collective;
use crate::threads::ForkJoinPool;
use crate::{Result, ensure, vectorised};

/// A value of fewer grid steps than this is starved of precision.
const STARVED_STEPS: f64 = 1024.0;
/// The fine layer is added when one row in this many is starved.
const STARVED_ONE_IN: usize = 64;

/// The magnitudes in an array, as the bits of an `f32`, which order the same way.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Extent {
    largest: u32,
    /// One less than the smallest, so that zero wraps round and is ignored.
    below_smallest: u32,
}

impl Extent {
    fn of(values: &[f32]) -> Self {
        vectorised! {
            let mut extent = Extent { largest: 0, below_smallest: u32::MAX };
            for value in values {
                let bits = value.abs().to_bits();
                extent = extent.join(Extent { largest: bits, below_smallest: bits.wrapping_sub(1) });
            }
            extent
        }
    }

    #[inline(always)]
    fn join(self, other: Self) -> Self {
        Extent {
            largest: self.largest.max(other.largest),
            below_smallest: self.below_smallest.min(other.below_smallest),
        }
    }

    fn reaches_below(self, limit: f32) -> bool {
        self.below_smallest < limit.to_bits()
    }
}

/// Rounds to whole numbers of a step by adding and removing a constant that crowds out the rest.
#[derive(Clone, Copy, Debug)]
struct Grid {
    coarse: f64,
    fine: f64,
}

impl Grid {
    const CROWDING: f64 = 1.5 * (1u64 << 52) as f64;

    fn new(largest: f32, rows: usize) -> Self {
        let bits = 53 - rows.max(4).next_power_of_two().ilog2();
        let largest = f64::from(largest.max(f32::MIN_POSITIVE));
        let ceiling = 2.0 * f64::from_bits(largest.to_bits() & f64::INFINITY.to_bits());
        let steps = (1u64 << bits) as f64;
        Grid {
            coarse: ceiling / steps,
            fine: ceiling / steps / steps,
        }
    }

    #[inline(always)]
    fn round(value: f64, step: f64) -> f64 {
        (value + step * Self::CROWDING) - step * Self::CROWDING
    }

    #[inline(always)]
    fn coarse(self, value: f32) -> f64 {
        Self::round(f64::from(value), self.coarse)
    }

    #[inline(always)]
    fn fine(self, value: f32) -> f64 {
        Self::round(f64::from(value) - self.coarse(value), self.fine)
    }

    /// The sum of the values on the coarse grid.
    fn total(self, values: &[f32]) -> f64 {
        vectorised! {
            let (runs, rest) = values.as_chunks::<32>();
            let mut sums = [0.0; 32];
            for run in runs {
                for (sum, &value) in sums.iter_mut().zip(run) {
                    *sum += self.coarse(value);
                }
            }
            sums.iter().sum::<f64>() + rest.iter().map(|&value| self.coarse(value)).sum::<f64>()
        }
    }

    fn starved_below(self) -> f32 {
        (self.coarse * STARVED_STEPS) as f32
    }
}

pub struct Gradients<'a> {
    gradients: &'a [f32],
    /// `None` when every hessian is 1.
    hessians: Option<&'a [f32]>,
    gradient_grid: Grid,
    hessian_grid: Grid,
    layers: &'static [Layer],
}

impl<'a> Gradients<'a> {
    /// Checks the values and picks the grid. Rows whose hessians could not add up to
    /// `min_hessian` can never form a leaf, so their precision does not count. With a `link`, the grid
    /// suits all workers' rows.
    pub fn new(
        gradients: &'a [f32],
        hessians: Option<&'a [f32]>,
        min_hessian: f64,
        shards: &[Range<usize>],
        pool: &ForkJoinPool,
        link: Option<&dyn Collective>,
    ) -> Result<Self> {
        let rows = shards.last().map_or(0, |shard| shard.end);
        let named = [
            ("gradient", gradients),
            ("hessian", hessians.unwrap_or(gradients)),
        ];
        for (name, values) in named {
            ensure!(
                values.len() == rows,
                Data,
                "the length of the {name}s is {}, but the data has {rows} rows",
                values.len()
            );
        }
        let parts = pool.map(shards.len(), |shard| {
            let own = |values: &'a [f32]| &values[shards[shard].clone()];
            [own(gradients), hessians.map_or(&[1.0], own)].map(Extent::of)
        });
        let joined = |which: usize| {
            parts
                .iter()
                .map(|part| part[which])
                .fold(Extent::of(&[]), Extent::join)
        };
        let mut extents = [joined(0), joined(1)];
        for ((name, values), extent) in named.into_iter().zip(extents) {
            ensure!(
                f32::from_bits(extent.largest).is_finite(),
                Data,
                "the {name} of row {} is not finite: labels, weights and scores must stay within \
                 the range of a 32-bit float, and an objective must not return NaN or infinity",
                values
                    .iter()
                    .position(|value| !value.is_finite())
                    .unwrap_or(0)
            );
        }
        let rows = link.map_or(Ok(rows), |link| link.sum(rows))?;
        link.map_or(Ok(()), |link| link.reduce(&mut extents, Extent::join))?;
        let [gradient_extent, hessian_extent] = extents;
        let mut result = Gradients {
            gradients,
            hessians,
            gradient_grid: Grid::new(f32::from_bits(gradient_extent.largest), rows),
            hessian_grid: Grid::new(f32::from_bits(hessian_extent.largest), rows),
            layers: &[Layer::Coarse],
        };
        if gradient_extent.reaches_below(result.gradient_grid.starved_below())
            || hessian_extent.reaches_below(result.hessian_grid.starved_below())
        {
            let relevant = (min_hessian / rows as f64 * STARVED_ONE_IN as f64) as f32;
            let starved = pool.map(shards.len(), |shard| {
                result.starved(&shards[shard], relevant)
            });
            let starved = starved.iter().sum();
            if link.map_or(Ok(starved), |link| link.sum(starved))? > rows / STARVED_ONE_IN {
                result.layers = &[Layer::Coarse, Layer::Fine];
            }
        }
        Ok(result)
    }

    fn starved(&self, rows: &Range<usize>, relevant_hessian: f32) -> usize {
        let gradient_limit = self.gradient_grid.starved_below();
        let hessian_limit = self.hessian_grid.starved_below();
        let is_starved = |gradient: f32, hessian: f32| {
            let is_tiny = |value: f32, limit: f32| (value != 0.0) & (value.abs() < limit);
            (is_tiny(gradient, gradient_limit) | is_tiny(hessian, hessian_limit))
                & (hessian >= relevant_hessian)
        };
        let gradients = self.gradients[rows.clone()].iter();
        vectorised! {
            match self.hessians {
                Some(hessians) => gradients
                    .zip(&hessians[rows.clone()])
                    .map(|(&gradient, &hessian)| usize::from(is_starved(gradient, hessian)))
                    .sum(),
                None => gradients.map(|&gradient| usize::from(is_starved(gradient, 1.0))).sum(),
            }
        }
    }

    /// Makes histograms count rows, which are otherwise estimated from hessians.
    pub fn count_rows(&mut self) {
        self.layers = match self.layers.contains(&Layer::Fine) {
            true => &[Layer::Coarse, Layer::Fine, Layer::Rows],
            false => &[Layer::Coarse, Layer::Rows],
        };
    }

    pub fn layers(&self) -> &'static [Layer] {
        self.layers
    }

    pub fn has_unit_hessians(&self) -> bool {
        self.hessians.is_none()
    }

    /// Where the gradients and the hessians start, for prefetching.
    pub(super) fn addresses(&self) -> [*const f32; 2] {
        [self.gradients, self.hessians.unwrap_or(self.gradients)].map(<[f32]>::as_ptr)
    }

    /// Writes what each of `rows`, which ascend, adds to a histogram of this layer.
    pub(super) fn fill(&self, layer: Layer, rows: &[u32], cells: &mut [Cell]) {
        match layer {
            Layer::Coarse => vectorised!(self.fill_with(rows, cells, Grid::coarse)),
            Layer::Fine => vectorised!(self.fill_with(rows, cells, Grid::fine)),
            Layer::Rows => cells.fill(Cell {
                gradient: 0.0,
                hessian: 1.0,
            }),
        }
    }

    #[inline(always)]
    fn fill_with(&self, rows: &[u32], cells: &mut [Cell], round: impl Fn(Grid, f32) -> f64) {
        let (Some(&first), Some(&last)) = (rows.first(), rows.last()) else {
            return;
        };
        let (gradient_grid, hessian_grid) = (self.gradient_grid, self.hessian_grid);
        let cell = |gradient: f32, hessian: f32| Cell {
            gradient: round(gradient_grid, gradient),
            hessian: round(hessian_grid, hessian),
        };
        let span = first as usize..last as usize + 1;
        let is_run = span.len() == rows.len();
        match self.hessians {
            Some(hessians) if is_run => {
                let pairs = self.gradients[span.clone()].iter().zip(&hessians[span]);
                cells
                    .iter_mut()
                    .zip(pairs)
                    .for_each(|(out, (&g, &h))| *out = cell(g, h));
            }
            None if is_run => {
                let gradients = &self.gradients[span];
                cells
                    .iter_mut()
                    .zip(gradients)
                    .for_each(|(out, &g)| *out = cell(g, 1.0));
            }
            Some(hessians) => {
                let (gradients, hessians) = (self.gradients, &hessians[..self.gradients.len()]);
                self.gather(rows, cells, round, |row| [gradients[row], hessians[row]]);
            }
            None => self.gather(rows, cells, round, |row| [self.gradients[row], 1.0]),
        }
    }

    /// Fetches four rows' values and rounds them as one vector.
    #[inline(always)]
    fn gather(
        &self,
        rows: &[u32],
        cells: &mut [Cell],
        round: impl Fn(Grid, f32) -> f64,
        values: impl Fn(usize) -> [f32; 2],
    ) {
        let grids = [self.gradient_grid, self.hessian_grid];
        let ((rows, last_rows), (cells, last_cells)) =
            (rows.as_chunks::<4>(), cells.as_chunks_mut::<4>());
        let rounded = |[gradient, hessian]: [f32; 2]| Cell {
            gradient: round(grids[0], gradient),
            hessian: round(grids[1], hessian),
        };
        for (&[a, b, c, d], out) in rows.iter().zip(cells) {
            let [a, b, c, d] = [
                values(a as usize),
                values(b as usize),
                values(c as usize),
                values(d as usize),
            ];
            *out = [rounded(a), rounded(b), rounded(c), rounded(d)];
        }
        for (&row, out) in last_rows.iter().zip(last_cells) {
            *out = rounded(values(row as usize));
        }
    }

    /// The sums over `rows`, which ascend.
    pub(super) fn total(&self, rows: &[u32]) -> Sums {
        if let (&[first, .., last], [Layer::Coarse]) = (rows, self.layers)
            && (last - first) as usize + 1 == rows.len()
        {
            let sum =
                |grid: Grid, values: &[f32]| grid.total(&values[first as usize..=last as usize]);
            let mut sums = Sums::default();
            sums.0[0] = Cell {
                gradient: sum(self.gradient_grid, self.gradients),
                hessian: self
                    .hessians
                    .map_or(rows.len() as f64, |h| sum(self.hessian_grid, h)),
            };
            return sums;
        }
        let mut sums = Sums::default();
        let mut cells = [Cell::default(); 256];
        for &layer in self.layers {
            for rows in rows.chunks(cells.len()) {
                let cells = &mut cells[..rows.len()];
                self.fill(layer, rows, cells);
                sums.0[layer as usize] += vectorised!(total(cells));
            }
        }
        sums
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::threads::Threads;

    fn prepare(gradients: &[f32]) -> Result<Gradients<'_>> {
        let shards = [0..1, 1..gradients.len()];
        Gradients::new(
            gradients,
            None,
            0.0,
            &shards,
            &ForkJoinPool::new(Threads::ONE),
            None,
        )
    }

    #[test]
    fn one_huge_value_leaves_the_others_their_precision() {
        let mut values = vec![0.123f32; 1000];
        assert_eq!(prepare(&values).unwrap().layers(), [Layer::Coarse]);
        values[0] = 1e15;
        let others = prepare(&values).unwrap().total(&[1, 2, 7]).gradient();
        assert_eq!(others, 3.0 * f64::from(0.123f32));
    }

    #[test]
    fn values_that_are_not_finite_are_named() {
        let error = prepare(&[1.0, 2.0, f32::NAN]).err().unwrap();
        assert!(error.to_string().contains("gradient of row 2"));
    }

    proptest! {
        #[test]
        fn sums_do_not_depend_on_grouping(
            values in prop::collection::vec(prop::num::f32::NORMAL, 2..700),
            step in 2..5u32,
        ) {
            let gradients = prepare(&values).unwrap();
            let all: Vec<u32> = (0..values.len() as u32).collect();
            let (some, rest): (Vec<u32>, Vec<u32>) = all.iter().partition(|&row| row % step == 0);
            prop_assert_eq!(gradients.total(&all) - gradients.total(&some), gradients.total(&rest));
        }
    }
}
