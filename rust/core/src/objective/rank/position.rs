//! Position bias: two ways to allow for the effect on a row's label of where it was shown.

use crate::math::pow;
use crate::params::Params;
use crate::{Result, memory};

/// LightGBM's way: each position adds a learnt term to the scores of the rows shown there.
pub(super) struct AdditiveBias {
    /// Each row's index into `biases`.
    positions: Vec<u32>,
    pub biases: Vec<f64>,
    /// Each position's gradient and hessian.
    sums: Vec<(f64, f64)>,
    learning_rate: f64,
    penalty: f64,
}

impl AdditiveBias {
    pub fn new(params: &Params, positions: &[i32]) -> Result<Self> {
        let mut distinct = memory::copied(positions)?;
        distinct.sort_unstable();
        distinct.dedup();
        let index = |position| distinct.partition_point(|other| other < position) as u32;
        Ok(Self {
            positions: memory::collected(positions.iter().map(index))?,
            biases: memory::zeroed(distinct.len())?,
            sums: memory::filled((0.0, 0.0), distinct.len())?,
            learning_rate: params.learning_rate,
            penalty: params.lambdarank_position_bias_regularization,
        })
    }

    pub fn of(&self, row: usize) -> f64 {
        self.biases[self.positions[row] as usize]
    }

    /// Takes one Newton step for each position.
    pub fn learn(&mut self, gradients: &[f32], hessians: &[f32]) {
        self.sums.fill((0.0, 0.0));
        for (row, &position) in self.positions.iter().enumerate() {
            let sums = &mut self.sums[position as usize];
            sums.0 += f64::from(gradients[row]) + self.penalty * self.biases[position as usize];
            sums.1 += f64::from(hessians[row]) + self.penalty;
        }
        for (bias, (gradient, hessian)) in self.biases.iter_mut().zip(&self.sums) {
            *bias -= self.learning_rate * gradient / (hessian + 0.001);
        }
    }
}

/// XGBoost's way, from Unbiased LambdaMART (Hu et al., 2019): a pair is weighted by the inverse
/// propensities of a click and of no click at its rows' positions in the query.
pub(super) struct Propensities {
    /// Those of a click at each position, and then those of no click.
    pub ratios: Vec<f64>,
    exponent: f64,
}

const LEAST_RATIO: f64 = 1e-16;

impl Propensities {
    pub fn new(params: &Params, positions: usize) -> Self {
        Self {
            ratios: vec![1.0; 2 * positions],
            exponent: 1.0 / (1.0 + params.lambdarank_bias_norm),
        }
    }

    /// The factor on a pair. Also charges the pair's `loss` to its two positions in `losses`.
    pub fn weigh(&self, clicked: usize, unclicked: usize, loss: f64, losses: &mut Vec<f64>) -> f64 {
        let positions = self.ratios.len() / 2;
        if clicked.max(unclicked) >= positions {
            return 1.0;
        }
        losses.resize(self.ratios.len(), 0.0);
        let (click, no_click) = (self.ratios[clicked], self.ratios[positions + unclicked]);
        for (position, other) in [(clicked, no_click), (positions + unclicked, click)] {
            if other >= LEAST_RATIO {
                losses[position] += loss / other;
            }
        }
        if click.min(no_click) >= LEAST_RATIO {
            1.0 / (click * no_click)
        } else {
            1.0
        }
    }

    /// Takes each batch's losses, and measures every position against the first.
    pub fn learn(&mut self, batches: &[Vec<f64>]) {
        let positions = self.ratios.len() / 2;
        let loss = |index: usize| {
            batches
                .iter()
                .filter_map(|losses| losses.get(index))
                .sum::<f64>()
        };
        for (index, ratio) in self.ratios.iter_mut().enumerate() {
            let first = loss(index / positions * positions);
            if first >= LEAST_RATIO {
                *ratio = pow(loss(index) / first, self.exponent);
            }
        }
    }
}
