//! Exact sums of DART's trees, for scores that also hold something that is not on DART's grid.
//!
//! An initial score or an initial model would leave a rounding error behind each time that a tree
//! is dropped. So the droppable trees are summed apart, exactly, and the two parts are added when
//! the scores are read. The scores then depend only on the model, as exact resuming needs.

use crate::threads::ForkJoinPool;
use crate::{Result, memory};

/// Fewer values than this are not worth another thread.
const TASK_LEN: usize = 1 << 14;
/// The most steps that one output counts for: 2^48 times any sum of leaf values.
const MOST_STEPS: f64 = (1u128 << 100) as f64;

/// The trees that DART may drop, and the number that their leaf values are multiples of.
#[derive(Clone, Copy, PartialEq)]
pub struct Grid {
    pub first_tree: usize,
    pub step: f64,
}

/// Output-major, like the scores.
pub struct GridSums {
    step: f64,
    /// Of the trees with constant leaves.
    pub constant: Vec<f64>,
    /// Of linear trees, in whole steps, since their outputs can lie far beyond their leaf values.
    /// Empty until there is one.
    linear: Vec<i128>,
}

impl GridSums {
    pub fn new(len: usize, step: f64) -> Result<Self> {
        Ok(Self {
            step,
            constant: memory::zeroed(len)?,
            linear: Vec::new(),
        })
    }

    /// Adds a linear tree's outputs, rounded to the grid, to the sums from number `first` on.
    pub fn add_linear(&mut self, first: usize, outputs: &[f64], pool: &ForkJoinPool) -> Result<()> {
        if self.linear.is_empty() {
            self.linear = memory::zeroed(self.constant.len())?;
        }
        let (sums, per_step) = (&mut self.linear[first..][..outputs.len()], 1.0 / self.step);
        pool.for_each_chunk(sums, TASK_LEN, |first, sums| {
            for (sum, output) in sums.iter_mut().zip(&outputs[first..]) {
                *sum += (output * per_step).clamp(-MOST_STEPS, MOST_STEPS) as i128;
            }
        });
        Ok(())
    }

    /// Sets `totals` to `rest` plus these sums.
    pub fn add_to(&self, rest: &[f64], totals: &mut [f64], pool: &ForkJoinPool) {
        pool.for_each_chunk(totals, TASK_LEN, |first, totals| {
            let parts = rest[first..].iter().zip(&self.constant[first..]);
            for (total, (rest, constant)) in totals.iter_mut().zip(parts) {
                *total = rest + constant;
            }
            let linear = self.linear.get(first..).unwrap_or_default();
            for (total, &steps) in totals.iter_mut().zip(linear) {
                *total += steps as f64 * self.step;
            }
        });
    }
}
