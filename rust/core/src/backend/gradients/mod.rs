//! One tree's gradients and hessians, and the fixed-point grid on which they are summed.
//!
//! The grid's step is the smallest power of two that keeps the sum of all rows under 2^53 steps:
//! 33 bits below the largest value at a million rows. If that rounds many rows too coarsely, a
//! second layer holds what the rounding left over.

#[cfg(target_arch = "aarch64")]
mod neon;

use std::ops::Range;

use crate::collective::Collective;
use crate::simd::WIDTH;
use crate::threads::ForkJoinPool;
use crate::tree::{GradientPair, Layer, Sums};
use crate::{Error, Result, ensure, vectorised};

/// A value of fewer grid steps than this is imprecise.
pub const MIN_PRECISE_STEPS: f64 = 1024.0;
/// The remainder layer is added when one row in this many is imprecise.
const IMPRECISE_ONE_IN: usize = 64;

/// The extreme magnitudes in an array, as the bits of an `f32`, which order the same way.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Magnitudes {
    largest: u32,
    /// One less than the smallest, so that zero wraps round and is ignored.
    below_smallest: u32,
}

impl Magnitudes {
    fn of(values: &[f32]) -> Self {
        vectorised! {
            let mut sizes = Magnitudes { largest: 0, below_smallest: u32::MAX };
            for value in values {
                let bits = value.abs().to_bits();
                sizes = sizes.join(Magnitudes { largest: bits, below_smallest: bits.wrapping_sub(1) });
            }
            sizes
        }
    }

    #[inline(always)]
    fn join(self, other: Self) -> Self {
        Magnitudes {
            largest: self.largest.max(other.largest),
            below_smallest: self.below_smallest.min(other.below_smallest),
        }
    }

    fn reaches_below(self, limit: f32) -> bool {
        self.below_smallest < limit.to_bits()
    }
}

/// What a grid must suit: the magnitudes of the gradients and of the hessians, and their number.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Extent {
    sizes: [Magnitudes; 2],
    rows: u64,
}

/// Rounds to whole numbers of a step by adding and subtracting a constant so large that
/// the sum has no bits for anything smaller.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub main: f64,
    pub remainder: f64,
}

impl Grid {
    const ROUNDING_SHIFT: f64 = 1.5 * (1u64 << 52) as f64;

    /// The steps in the power of two above the largest value.
    pub fn steps(rows: usize) -> f64 {
        (1u64 << (53 - rows.max(4).next_power_of_two().ilog2())) as f64
    }

    pub fn new(largest: f32, rows: usize) -> Self {
        let largest = f64::from(largest.max(f32::MIN_POSITIVE));
        let ceiling = 2.0 * f64::from_bits(largest.to_bits() & f64::INFINITY.to_bits());
        let steps = Self::steps(rows);
        Grid {
            main: ceiling / steps,
            remainder: ceiling / steps / steps,
        }
    }

    #[inline(always)]
    fn round(value: f64, step: f64) -> f64 {
        (value + step * Self::ROUNDING_SHIFT) - step * Self::ROUNDING_SHIFT
    }

    #[inline(always)]
    fn main(self, value: f32) -> f64 {
        Self::round(f64::from(value), self.main)
    }

    #[inline(always)]
    fn remainder(self, value: f32) -> f64 {
        Self::round(f64::from(value) - self.main(value), self.remainder)
    }

    /// The sum of the values on the main grid.
    fn total(self, values: &[f32]) -> f64 {
        vectorised! {
            let (runs, rest) = values.as_chunks::<32>();
            let mut sums = [0.0; 32];
            for run in runs {
                for (sum, &value) in sums.iter_mut().zip(run) {
                    *sum += self.main(value);
                }
            }
            sums.iter().sum::<f64>() + rest.iter().map(|&value| self.main(value)).sum::<f64>()
        }
    }

    fn imprecise_below(self) -> f32 {
        (self.main * MIN_PRECISE_STEPS) as f32
    }
}

/// The least hessian of a row whose precision counts.
pub fn relevant_hessian(min_hessian: f64, rows: usize) -> f32 {
    (min_hessian / rows as f64 * IMPRECISE_ONE_IN as f64) as f32
}

pub fn needs_remainder(imprecise_rows: usize, rows: usize) -> bool {
    imprecise_rows > rows / IMPRECISE_ONE_IN
}

/// The error for the first of the gradients or hessians that is NaN or infinite.
pub fn not_finite(name: &str, values: impl Iterator<Item = f32>) -> Error {
    Error::Data(format!(
        "the {name} of row {} is not finite: labels, weights and scores must stay within the range \
         of a 32-bit float, and an objective must not return NaN or infinity",
        values.take_while(|value| value.is_finite()).count()
    ))
}

pub struct RoundedGradients<'a> {
    gradients: &'a [f32],
    /// `None` when every hessian is 1.
    hessians: Option<&'a [f32]>,
    gradient_grid: Grid,
    hessian_grid: Grid,
    layers: &'static [Layer],
}

impl<'a> RoundedGradients<'a> {
    /// Checks the values and picks the grid. Rows whose hessians could not add up to
    /// `min_hessian` can never form a leaf, so their precision does not count. With a `link`, the
    /// grid suits all workers' rows.
    pub fn new(
        (gradients, hessians): (&'a [f32], Option<&'a [f32]>),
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
            [own(gradients), hessians.map_or(&[1.0], own)].map(Magnitudes::of)
        });
        let join = |a: [Magnitudes; 2], b: [Magnitudes; 2]| [a[0].join(b[0]), a[1].join(b[1])];
        let sizes = parts.into_iter().fold([Magnitudes::of(&[]); 2], join);
        for ((name, values), sizes) in named.into_iter().zip(sizes) {
            if !f32::from_bits(sizes.largest).is_finite() {
                return Err(not_finite(name, values.iter().copied()));
            }
        }
        let mut whole = [Extent {
            sizes,
            rows: rows as u64,
        }];
        let add = |a: Extent, b: Extent| Extent {
            sizes: join(a.sizes, b.sizes),
            rows: a.rows + b.rows,
        };
        link.map_or(Ok(()), |link| link.reduce(&mut whole, add))?;
        let ([gradient_sizes, hessian_sizes], rows) = (whole[0].sizes, whole[0].rows as usize);
        let mut result = RoundedGradients {
            gradients,
            hessians,
            gradient_grid: Grid::new(f32::from_bits(gradient_sizes.largest), rows),
            hessian_grid: Grid::new(f32::from_bits(hessian_sizes.largest), rows),
            layers: &[Layer::Main],
        };
        if gradient_sizes.reaches_below(result.gradient_grid.imprecise_below())
            || hessian_sizes.reaches_below(result.hessian_grid.imprecise_below())
        {
            let relevant = relevant_hessian(min_hessian, rows);
            let imprecise = pool.map(shards.len(), |shard| {
                result.imprecise(&shards[shard], relevant)
            });
            let imprecise = imprecise.iter().sum();
            if needs_remainder(
                link.map_or(Ok(imprecise), |link| link.sum(imprecise))?,
                rows,
            ) {
                result.layers = &[Layer::Main, Layer::Remainder];
            }
        }
        Ok(result)
    }

    fn imprecise(&self, rows: &Range<usize>, relevant_hessian: f32) -> usize {
        let gradient_limit = self.gradient_grid.imprecise_below();
        let hessian_limit = self.hessian_grid.imprecise_below();
        let is_imprecise = |gradient: f32, hessian: f32| {
            let is_tiny = |value: f32, limit: f32| (value != 0.0) & (value.abs() < limit);
            (is_tiny(gradient, gradient_limit) | is_tiny(hessian, hessian_limit))
                & (hessian >= relevant_hessian)
        };
        let gradients = self.gradients[rows.clone()].iter();
        vectorised! {
            match self.hessians {
                Some(hessians) => gradients
                    .zip(&hessians[rows.clone()])
                    .map(|(&gradient, &hessian)| usize::from(is_imprecise(gradient, hessian)))
                    .sum(),
                None => gradients.map(|&gradient| usize::from(is_imprecise(gradient, 1.0))).sum(),
            }
        }
    }

    /// Makes histograms count rows, which are otherwise estimated from hessians.
    pub fn count_rows(&mut self) {
        self.layers = match self.layers.contains(&Layer::Remainder) {
            true => &[Layer::Main, Layer::Remainder, Layer::Rows],
            false => &[Layer::Main, Layer::Rows],
        };
    }

    pub fn layers(&self) -> &'static [Layer] {
        self.layers
    }

    pub fn has_unit_hessians(&self) -> bool {
        self.hessians.is_none()
    }

    /// Where the gradients and the hessians start, for prefetching.
    pub fn addresses(&self) -> [*const f32; 2] {
        [self.gradients, self.hessians.unwrap_or(self.gradients)].map(<[f32]>::as_ptr)
    }

    /// Writes what each of `rows`, which ascend, adds to a histogram of this layer.
    pub fn gather_rounded(&self, layer: Layer, rows: &[u32], cells: &mut [GradientPair]) {
        #[cfg(target_arch = "aarch64")]
        if let (Layer::Main, &[first, .., last]) = (layer, rows)
            && (last - first) as usize >= rows.len()
            && crate::simd::level() == crate::simd::Level::Neon
        {
            // SAFETY: every 64-bit ARM processor has NEON.
            return unsafe { neon::gather_rounded(self, rows, cells) };
        }
        match layer {
            Layer::Main => vectorised!(self.gather_with(rows, cells, Grid::main)),
            Layer::Remainder => vectorised!(self.gather_with(rows, cells, Grid::remainder)),
            Layer::Rows => cells.fill(GradientPair::new(0.0, 1.0)),
        }
    }

    #[inline(always)]
    fn gather_with(
        &self,
        rows: &[u32],
        cells: &mut [GradientPair],
        round: impl Fn(Grid, f32) -> f64,
    ) {
        let (Some(&first), Some(&last)) = (rows.first(), rows.last()) else {
            return;
        };
        let (gradient_grid, hessian_grid) = (self.gradient_grid, self.hessian_grid);
        let rounded = |[gradient, hessian]: [f32; 2]| {
            GradientPair::new(round(gradient_grid, gradient), round(hessian_grid, hessian))
        };
        let span = first as usize..last as usize + 1;
        let is_run = span.len() == rows.len();
        match self.hessians {
            Some(hessians) if is_run => {
                let pairs = self.gradients[span.clone()].iter().zip(&hessians[span]);
                for (out, (&gradient, &hessian)) in cells.iter_mut().zip(pairs) {
                    *out = rounded([gradient, hessian]);
                }
            }
            None if is_run => {
                for (out, &gradient) in cells.iter_mut().zip(&self.gradients[span]) {
                    *out = rounded([gradient, 1.0]);
                }
            }
            Some(hessians) => {
                let (gradients, hessians) = (self.gradients, &hessians[..self.gradients.len()]);
                gather(rows, cells, rounded, |row| [gradients[row], hessians[row]]);
            }
            None => gather(rows, cells, rounded, |row| [self.gradients[row], 1.0]),
        }
    }

    /// The sums over `rows`, which ascend.
    pub fn total(&self, rows: &[u32]) -> Sums {
        let mut sums = Sums::default();
        if let (&[first, .., last], [Layer::Main]) = (rows, self.layers)
            && (last - first) as usize + 1 == rows.len()
        {
            let sum = |grid: Grid, all: &[f32]| grid.total(&all[first as usize..=last as usize]);
            let hessian = self.hessians.map(|all| sum(self.hessian_grid, all));
            let gradient = sum(self.gradient_grid, self.gradients);
            sums.0[0] = GradientPair::new(gradient, hessian.unwrap_or(rows.len() as f64));
            return sums;
        }
        let mut cells = [GradientPair::ZERO; 256];
        for &layer in self.layers {
            for rows in rows.chunks(cells.len()) {
                let cells = &mut cells[..rows.len()];
                self.gather_rounded(layer, rows, cells);
                sums.0[layer as usize] += vectorised!(sum_pairs(cells));
            }
        }
        sums
    }
}

/// Fetches four rows' values at a time, so that they are rounded as one vector.
#[inline(always)]
fn gather(
    rows: &[u32],
    cells: &mut [GradientPair],
    rounded: impl Fn([f32; 2]) -> GradientPair,
    values: impl Fn(usize) -> [f32; 2],
) {
    let ((rows, last_rows), (cells, last_cells)) =
        (rows.as_chunks::<4>(), cells.as_chunks_mut::<4>());
    let values = |row: u32| values(row as usize);
    for (&[a, b, c, d], out) in rows.iter().zip(cells) {
        let [a, b, c, d] = [values(a), values(b), values(c), values(d)];
        *out = [rounded(a), rounded(b), rounded(c), rounded(d)];
    }
    for (&row, out) in last_rows.iter().zip(last_cells) {
        *out = rounded(values(row));
    }
}

#[inline(always)]
pub fn sum_pairs(cells: &[GradientPair]) -> GradientPair {
    let (blocks, tail) = cells.as_chunks::<WIDTH>();
    let mut sums = [GradientPair::ZERO; WIDTH];
    for block in blocks {
        sums.iter_mut()
            .zip(block)
            .for_each(|(sum, &cell)| *sum += cell);
    }
    let [a, b, c, d, e, f, g, h] = sums;
    let sum = ((a + e) + (b + f)) + ((c + g) + (d + h));
    tail.iter().fold(sum, |sum, &cell| sum + cell)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::threads::Threads;

    fn prepare(gradients: &[f32]) -> Result<RoundedGradients<'_>> {
        let shards = [0..1, 1..gradients.len()];
        let pool = ForkJoinPool::new(Threads::ONE);
        RoundedGradients::new((gradients, None), 0.0, &shards, &pool, None)
    }

    #[test]
    fn one_huge_value_leaves_the_others_their_precision() {
        let mut values = vec![0.123f32; 1000];
        assert_eq!(prepare(&values).unwrap().layers(), [Layer::Main]);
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
