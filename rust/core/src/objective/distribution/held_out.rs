//! The training rows that no tree sees, and the overall spread that they call for.

use super::LONGEST_FALL;
use crate::dataset::Compact;
use crate::objective::labels::weighted_rows;
use crate::objective::predictive::{SPREAD, Scores};
use crate::params::Likelihood;
use crate::random::mix64;
use crate::{Result, memory};

/// This many times the root of the rows are held out. That balances the error of the spread against
/// what the mean loses.
const ROWS_PER_ROOT: f64 = 5.0;
/// But at most one row in this many.
const SHORTEST_STRIDE: usize = 5;
/// Fewer rows than this have too few to spare.
const FEWEST_ROWS: usize = 50;
/// The precision of a weak prior around the start, for when the rows say little: counts that are
/// nearly Poisson's, or tails that are nearly normal.
const PRIOR: f64 = 0.25;
/// The step of the finite differences, and the shortest step that is followed by another.
const PROBE: f64 = 0.05;
const MOST_STEPS: usize = 16;

pub struct HeldOutRows {
    likelihood: Likelihood,
    rows: Vec<Row>,
}

struct Row {
    number: usize,
    label: f64,
    /// With a mean of 1.
    weight: f64,
}

impl HeldOutRows {
    /// Draws one from each run of so many weighted rows, and sets its weight to zero. Of very few
    /// rows it takes all, and leaves them to the trees too.
    pub fn take(
        likelihood: Likelihood,
        labels: &Compact,
        weights: &mut [f32],
        seed: i32,
    ) -> Result<Self> {
        let all = weighted_rows(weights)?;
        // Among rare events, the zeros say little about the spread.
        let is_telling = |&&row: &&u32| {
            likelihood != Likelihood::NegativeBinomial || labels.get(row as usize) > 0.0
        };
        let root = (all.iter().filter(is_telling).count() as f64).sqrt();
        let stride = match all.len() {
            ..FEWEST_ROWS => 1,
            _ => SHORTEST_STRIDE.max((root / ROWS_PER_ROOT) as usize),
        };
        let key = mix64(u64::from(seed as u32));
        let draw = |(run, rows): (usize, &[u32])| {
            let number = rows[(mix64(key ^ run as u64) % stride as u64) as usize] as usize;
            Row {
                number,
                label: labels.get(number),
                weight: weights[number].into(),
            }
        };
        let mut rows = memory::collected(all.chunks_exact(stride).enumerate().map(draw))?;
        let mean_weight = rows.iter().map(|row| row.weight).sum::<f64>() / rows.len() as f64;
        for row in &mut rows {
            row.weight /= mean_weight;
            if stride > 1 {
                weights[row.number] = 0.0;
            }
        }
        Ok(Self { likelihood, rows })
    }

    /// What to add to each output but the mean, for these rows to be likeliest. `scores` are those
    /// of all rows.
    pub fn best_shifts(&self, scores: &[f64], starts: Scores) -> Result<Scores> {
        let own = |row: &Row| self.likelihood.scores_of(scores, row.number);
        let scores = memory::collected(self.rows.iter().map(own))?;
        let drift: Scores = std::array::from_fn(|output| {
            let total: f64 = scores.iter().map(|row| row[output] - starts[output]).sum();
            total / scores.len().max(1) as f64
        });
        let outputs = SPREAD..self.likelihood.num_parameters();
        let loss = |shifts: Scores| {
            let of_row = |(row, scores): (&Row, &Scores)| {
                let moved = std::array::from_fn(|output| scores[output] + shifts[output]);
                row.weight * self.likelihood.at(moved).ln_density(row.label)
            };
            let distances = outputs.clone().map(|output| drift[output] + shifts[output]);
            let prior: f64 = distances.map(|far| 0.5 * PRIOR * far * far).sum();
            prior - self.rows.iter().zip(&scores).map(of_row).sum::<f64>()
        };
        let mut shifts = Scores::default();
        let mut least = loss(shifts);
        for _ in 0..MOST_STEPS {
            let mut has_moved = false;
            for output in outputs.clone() {
                let along = |step: f64| {
                    let mut moved = shifts;
                    moved[output] += step;
                    loss(moved)
                };
                let lowest = -LONGEST_FALL - drift[output] - shifts[output];
                let step = descend(&mut least, lowest, along);
                shifts[output] += step;
                has_moved |= step.abs() > PROBE;
            }
            if !has_moved {
                break;
            }
        }
        Ok(shifts)
    }
}

/// A Newton step of at most 1 and not below `lowest`, halved until it lowers the loss. `least` is
/// the loss before the step, and becomes that after it.
fn descend(least: &mut f64, lowest: f64, loss: impl Fn(f64) -> f64) -> f64 {
    let [before, after] = [-PROBE, PROBE].map(&loss);
    let slope = (after - before) / (2.0 * PROBE);
    let curvature = (after - 2.0 * *least + before) / (PROBE * PROBE);
    let mut step = (-slope / curvature.max(slope.abs())).max(lowest.min(0.0));
    for _ in 0..3 {
        match loss(step) {
            lower if lower < *least => {
                *least = lower;
                return step;
            }
            _ => step /= 2.0,
        }
    }
    0.0
}
