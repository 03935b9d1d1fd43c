//! Finds the slope and the shifts under which a softmax of scores has the least log loss.
//!
//! The loss is convex, and Newton's method minimises it. Each step comes from conjugate gradients,
//! which take time in proportion to the classes, where the hessian would take their square.

use crate::math::{exp, ln};
use crate::{Result, interrupt, memory};

const MAX_STEPS: usize = 100;
const MAX_HALVINGS: usize = 60;
const MAX_DIRECTIONS: usize = 50;
/// A step that would lower the mean loss by less than this is the last.
const TOLERANCE: f64 = 1e-12;
/// Keeps a step finite along what the loss ignores, such as one shift for all classes.
const DAMPING: f64 = 1e-9;

/// A class's score becomes `slope * score + shift`.
#[derive(Clone, Copy, Debug)]
pub struct Rescaling {
    pub slope: f64,
    pub shift: f64,
}

/// One class in one row.
#[derive(Clone, Copy)]
struct Cell {
    score: f64,
    offset: f64,
    /// The probability to aim for.
    target: f64,
}

/// Held-out rows. The parameters that are fitted to them are each class's shift, and then the slope.
pub struct HeldOut {
    /// Row after row.
    cells: Vec<Cell>,
    /// They add up to 1.
    weights: Vec<f64>,
    /// The rows in each class.
    counts: Vec<f64>,
    /// The first row's scores, which all rows' are measured from. Constant scores are then zero.
    origins: Vec<f64>,
}

impl HeldOut {
    /// `cell(row, class)` gives a score, an offset and the row's share in that class.
    pub fn new(
        classes: usize,
        weights: &[f64],
        cell: impl Fn(usize, usize) -> [f64; 3],
    ) -> Result<Self> {
        let mut cells = memory::with_capacity(weights.len().saturating_mul(classes))?;
        let (mut counts, mut origins) = (vec![0.0; classes], vec![0.0; classes]);
        for row in 0..weights.len() {
            for class in 0..classes {
                let [score, offset, target] = cell(row, class);
                if row == 0 {
                    origins[class] = score;
                }
                counts[class] += target;
                cells.push(Cell {
                    score: score - origins[class],
                    offset,
                    target,
                });
            }
        }
        // Platt's targets: each class gives about one row to the others, which keeps the slope
        // finite even if the scores part the classes perfectly.
        let given = |cell: &Cell, count: &f64| cell.target / (count + 2.0);
        for row in cells.chunks_exact_mut(classes) {
            let all: f64 = row.iter().zip(&counts).map(|(c, n)| given(c, n)).sum();
            for (cell, count) in row.iter_mut().zip(&counts) {
                let own = given(cell, count);
                cell.target += (all - own) / (classes - 1).max(1) as f64 - own;
            }
        }
        let total: f64 = weights.iter().sum();
        Ok(Self {
            cells,
            weights: memory::collected(weights.iter().map(|weight| weight / total))?,
            counts,
            origins,
        })
    }

    pub fn absent_classes(&self) -> Vec<usize> {
        Vec::from_iter((0..self.classes()).filter(|&class| self.counts[class] == 0.0))
    }

    /// Each class's rescaling. The shifts have a mean of zero.
    pub fn fit(&self) -> Result<Vec<Rescaling>> {
        let parameters = self.minimise()?;
        Ok(self.rescalings(parameters[self.classes()], &parameters))
    }

    /// As [`HeldOut::fit`], for the shifts alone.
    pub fn fit_with_slope(mut self, slope: f64) -> Result<Vec<Rescaling>> {
        for cell in &mut self.cells {
            cell.offset += slope * std::mem::take(&mut cell.score);
        }
        Ok(self.rescalings(slope, &self.minimise()?))
    }

    fn classes(&self) -> usize {
        self.counts.len()
    }

    fn rescalings(&self, slope: f64, shifts: &[f64]) -> Vec<Rescaling> {
        let shifts = (shifts.iter().zip(&self.origins)).map(|(shift, at)| shift - slope * at);
        let mean = shifts.clone().sum::<f64>() / self.classes() as f64;
        let rescaling = |shift| Rescaling {
            slope,
            shift: shift - mean,
        };
        shifts.map(rescaling).collect()
    }

    fn minimise(&self) -> Result<Vec<f64>> {
        let (classes, mut shares) = (self.classes(), memory::zeroed(self.cells.len())?);
        // Roughly the hessian's diagonal.
        let (mut scales, mut squares) = (vec![0.0; classes + 1], 0.0);
        for (row, weight) in self.cells.chunks_exact(classes).zip(&self.weights) {
            for (cell, scale) in row.iter().zip(&mut scales) {
                *scale += weight * cell.target;
                squares += weight * cell.target * cell.score * cell.score;
            }
        }
        scales[classes] = if squares > 0.0 { squares } else { 1.0 };
        // From a slope of zero the steps do not depend on the scale of the scores.
        let mut parameters = Vec::from_iter(scales.iter().map(|&share| ln(share)));
        parameters[classes] = 0.0;
        let mut loss = self.loss(&parameters, &mut shares);
        for _ in 0..MAX_STEPS {
            interrupt::check()?;
            let descent = self.by_parameter(&shares, |row, shares, out| {
                for ((out, cell), share) in out.iter_mut().zip(row).zip(shares) {
                    *out = cell.target - share;
                }
            });
            let step = self.newton_step(&shares, &descent, &scales);
            if dot(&descent, &step) < TOLERANCE {
                return Ok(moved(&parameters, 1.0, &step));
            }
            let lengths = std::iter::successors(Some(1.0), |length| Some(length / 2.0));
            let better = lengths.take(MAX_HALVINGS).find_map(|length| {
                let tried = moved(&parameters, length, &step);
                let new = self.loss(&tried, &mut shares);
                (new < loss).then_some((tried, new))
            });
            let Some(better) = better else { break };
            (parameters, loss) = better;
        }
        Ok(parameters)
    }

    /// The mean log loss. Leaves each cell's probability in `shares`.
    fn loss(&self, parameters: &[f64], shares: &mut [f64]) -> f64 {
        let (classes, mut loss) = (self.classes(), 0.0);
        let rows = (self.cells.chunks_exact(classes)).zip(shares.chunks_exact_mut(classes));
        for ((row, shares), weight) in rows.zip(&self.weights) {
            let (mut highest, mut aimed, mut total) = (f64::NEG_INFINITY, 0.0, 0.0);
            for ((logit, cell), shift) in shares.iter_mut().zip(row).zip(parameters) {
                *logit = cell.offset + parameters[classes] * cell.score + shift;
                highest = highest.max(*logit);
                aimed += cell.target * *logit;
            }
            for share in shares.iter_mut() {
                *share = exp(*share - highest);
                total += *share;
            }
            shares.iter_mut().for_each(|share| *share /= total);
            loss += weight * (highest + ln(total) - aimed);
        }
        loss
    }

    /// The chain rule: sums what `by_logit` gives for each row's logits into a value for each
    /// parameter.
    fn by_parameter(
        &self,
        shares: &[f64],
        by_logit: impl Fn(&[Cell], &[f64], &mut [f64]),
    ) -> Vec<f64> {
        let classes = self.classes();
        let (mut of_shifts, mut of_slope) = (vec![0.0; classes], 0.0);
        let mut values = vec![0.0; classes];
        let rows = (self.cells.chunks_exact(classes)).zip(shares.chunks_exact(classes));
        for ((row, shares), weight) in rows.zip(&self.weights) {
            by_logit(row, shares, &mut values);
            for ((sum, value), cell) in of_shifts.iter_mut().zip(&values).zip(row) {
                *sum += weight * value;
                of_slope += weight * value * cell.score;
            }
        }
        of_shifts.push(of_slope);
        of_shifts
    }

    fn hessian_times(&self, shares: &[f64], direction: &[f64]) -> Vec<f64> {
        let slope = direction[self.classes()];
        self.by_parameter(shares, |row, shares, out| {
            for ((change, cell), shift) in out.iter_mut().zip(row).zip(direction) {
                *change = slope * cell.score + shift;
            }
            let mean = dot(shares, out);
            (out.iter_mut().zip(shares)).for_each(|(out, share)| *out = share * (*out - mean));
        })
    }

    /// Solves `hessian * step = descent` by conjugate gradients, with `scales` as preconditioner.
    fn newton_step(&self, shares: &[f64], descent: &[f64], scales: &[f64]) -> Vec<f64> {
        let scaled = |values: &[f64]| Vec::from_iter(values.iter().zip(scales).map(|(v, s)| v / s));
        let (mut step, mut residual) = (vec![0.0; descent.len()], descent.to_vec());
        let mut direction = scaled(&residual);
        let mut size = dot(&residual, &direction);
        let negligible = 1e-10 * size;
        for _ in 0..MAX_DIRECTIONS {
            if size <= negligible {
                break;
            }
            let mut curved = self.hessian_times(shares, &direction);
            for ((curved, along), scale) in curved.iter_mut().zip(&direction).zip(scales) {
                *curved += DAMPING * scale * along;
            }
            let length = size / dot(&direction, &curved);
            step = moved(&step, length, &direction);
            residual = moved(&residual, -length, &curved);
            let next = scaled(&residual);
            let old_size = std::mem::replace(&mut size, dot(&residual, &next));
            direction = moved(&next, size / old_size, &direction);
        }
        step
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn moved(start: &[f64], length: f64, direction: &[f64]) -> Vec<f64> {
    let pairs = start.iter().zip(direction);
    pairs.map(|(start, along)| start + length * along).collect()
}
