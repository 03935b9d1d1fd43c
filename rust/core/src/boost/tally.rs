//! DART's training scores when not all that goes into them lies on its grid.
//!
//! The droppable trees are summed exactly, apart from what the fit began with. Taking one out then
//! costs one pass and leaves no trace, so the scores depend only on the model, as resuming needs.

use super::scores::Scores;
use crate::dataset::Dataset;
use crate::model::Model;
use crate::threads::ForkJoinPool;
use crate::{Result, memory};

/// Fewer values than this are not worth another thread.
const TASK_LEN: usize = 1 << 14;
/// The most steps that one output counts for: 2^48 times any sum of leaf values.
const MOST_STEPS: f64 = (1u128 << 100) as f64;

pub struct Tally {
    grid: f64,
    /// The sums of the trees whose leaves are on the grid.
    flat: Scores,
    linear: Option<LinearSums>,
    scores: Vec<f64>,
}

/// The sums of linear trees, whose outputs can lie far beyond their leaves' values.
struct LinearSums {
    /// In whole steps of the grid.
    steps: Vec<i128>,
    /// Room for one tree's outputs.
    outputs: Scores,
}

impl Tally {
    /// It holds no trees.
    pub fn new(data: &Dataset, model: &Model, grid: f64) -> Result<Self> {
        let flat = Scores::new(data.clone(), model, 0)?;
        Ok(Self {
            grid,
            scores: memory::zeroed(flat.sums().len())?,
            flat,
            linear: None,
        })
    }

    /// Adds `sign` times one of the model's trees.
    pub fn add_tree(
        &mut self,
        model: &Model,
        index: usize,
        sign: f64,
        pool: &ForkJoinPool,
    ) -> Result<()> {
        if model.trees[index].linear.is_none() {
            return self.flat.add_tree(model, index, sign, pool);
        }
        let data = self.flat.data();
        let LinearSums { steps, outputs } = match &mut self.linear {
            Some(linear) => linear,
            none => none.insert(LinearSums {
                steps: memory::zeroed(self.scores.len())?,
                outputs: Scores::new(data.clone(), model, 0)?,
            }),
        };
        let (rows, output) = (data.num_rows(), index % model.trees_per_iteration);
        outputs.fill(output, 0.0, pool);
        outputs.add_tree(model, index, sign, pool)?;
        let (values, per_step) = (&outputs.sums()[output * rows..], 1.0 / self.grid);
        let steps = &mut steps[output * rows..][..rows];
        pool.for_each_chunk(steps, TASK_LEN, |first, steps| {
            for (sum, value) in steps.iter_mut().zip(&values[first..]) {
                *sum += (value * per_step).clamp(-MOST_STEPS, MOST_STEPS) as i128;
            }
        });
        Ok(())
    }

    /// Sets [`Tally::scores`] to `start` plus the trees.
    pub fn add_up(&mut self, start: &[f64], pool: &ForkJoinPool) {
        let (flat, grid) = (self.flat.sums(), self.grid);
        let steps = self.linear.as_ref().map(|linear| &linear.steps);
        pool.for_each_chunk(&mut self.scores, TASK_LEN, |first, scores| {
            let parts = start[first..].iter().zip(&flat[first..]);
            for (score, (start, flat)) in scores.iter_mut().zip(parts) {
                *score = start + flat;
            }
            let steps = steps.map_or(&[][..], |steps| &steps[first..]);
            for (score, &steps) in scores.iter_mut().zip(steps) {
                *score += steps as f64 * grid;
            }
        });
    }

    /// Output-major.
    pub fn scores(&self) -> &[f64] {
        &self.scores
    }
}
