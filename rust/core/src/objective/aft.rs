//! Accelerated failure time: the log of a time is the score plus scaled noise, and each time is
//! known only to lie between two bounds.

use super::labels::{Labels, Weights};
use super::row_blocks::Round;
use crate::math::{exp, ln, normal_density, normal_tail, sigmoid};
use crate::params::{Distribution, Params};
use crate::{Result, ensure, fail, memory};

/// XGBoost's limit on the size of a gradient or hessian.
const LARGEST_DERIVATIVE: f64 = 15.0;
/// XGBoost's floor under a likelihood that it reports.
const LEAST_LIKELIHOOD: f64 = 1e-12;

pub(crate) struct Aft {
    /// The logs of each row's bounds.
    bounds: Vec<(f64, f64)>,
    pub weights: Weights,
    distribution: Distribution,
    scale: f64,
}

impl Distribution {
    /// The density at `z`, and the first two derivatives of its log.
    fn density(self, z: f64) -> (f64, f64, f64) {
        match self {
            _ if z.is_infinite() => (0.0, 0.0, 0.0),
            Distribution::Normal => (normal_density(z), -z, -1.0),
            Distribution::Logistic => {
                let tail = sigmoid(-z.abs());
                let density = tail * (1.0 - tail);
                (density, (1.0 - 2.0 * tail).copysign(-z), -2.0 * density)
            }
            Distribution::Extreme => {
                let hazard = exp(z.min(700.0));
                (hazard * exp(-hazard), 1.0 - hazard, -hazard)
            }
        }
    }

    /// The probability of falling between two points, taken from the nearer tail.
    fn between(self, low: f64, high: f64) -> f64 {
        let above = |z: f64| match self {
            _ if z.is_infinite() => f64::from(z < 0.0),
            Distribution::Normal => normal_tail(z),
            Distribution::Logistic => sigmoid(-z),
            Distribution::Extreme => exp(-exp(z)),
        };
        let below = |z: f64| match self {
            Distribution::Extreme => super::probability_of_event(exp(z)),
            _ => above(-z),
        };
        if low > 0.0 {
            above(low) - above(high)
        } else {
            below(high) - below(low)
        }
    }
}

impl Aft {
    /// Without bounds, a positive label is an exact time and a negative one is censored there.
    pub fn new(params: &Params, labels: &Labels) -> Result<Aft> {
        let (metadata, reader) = (&labels.metadata, &labels.reader);
        let weights = labels.weights()?;
        let mut bounds = memory::with_capacity(metadata.num_rows)?;
        match (&metadata.label_lower_bound, &metadata.label_upper_bound) {
            (Some(lower), Some(upper)) => {
                bounds.extend(lower.iter().copied().zip(upper.iter().copied()))
            }
            (None, None) if metadata.has_label() && params.conventions().allows_aft_labels => {
                let upper = |label: f64| if label < 0.0 { f64::INFINITY } else { label };
                let times = metadata.label.iter();
                bounds.extend(times.map(|label| (label.abs(), upper(label))));
            }
            _ => fail!(
                Data,
                "{reader} needs both label_lower_bound and label_upper_bound"
            ),
        }
        for (row, (lower, upper)) in bounds.iter_mut().enumerate() {
            if weights.get(row) == 0.0 {
                (*lower, *upper) = (1.0, 1.0);
            }
            ensure!(
                *lower <= *upper && *upper > 0.0 && *lower < f64::INFINITY,
                Data,
                "{reader} needs a positive time between each row's label bounds, but row {} \
                 (counting from 0) has {lower} and {upper}",
                labels.dataset_row(row)
            );
            (*lower, *upper) = (ln(lower.max(0.0)), ln(*upper));
        }
        Ok(Aft {
            bounds,
            weights,
            distribution: params.aft_loss_distribution,
            scale: params.aft_loss_distribution_scale,
        })
    }

    /// The weighted mean log of the finite bounds.
    pub fn mean_log_time(&self) -> Result<f64> {
        let mut sums = [0.0; 2];
        (self.weights.owners).in_order(self.bounds.len(), &mut sums, |sums, span| {
            for row in span.rows.clone() {
                let (lower, upper) = self.bounds[row];
                for bound in [lower, upper].into_iter().filter(|bound| bound.is_finite()) {
                    sums[0] += bound * self.weights.get(row);
                    sums[1] += self.weights.get(row);
                }
            }
        })?;
        let [sum, total] = sums;
        Ok(if total > 0.0 { sum / total } else { 0.0 })
    }

    fn standardised(&self, row: usize, score: f64) -> (f64, f64) {
        let (lower, upper) = self.bounds[row];
        ((lower - score) / self.scale, (upper - score) / self.scale)
    }

    fn derivatives(&self, row: usize, score: f64) -> (f64, f64) {
        let (low, high) = self.standardised(row, score);
        let probability = if low < high {
            self.distribution.between(low, high)
        } else {
            0.0
        };
        // Far out in a tail, or when it is very narrow, an interval acts as its nearer end does.
        let density = |z| self.distribution.density(z);
        let (first, second) = if probability < 1e-200 || high - low < 1e-6 {
            let (_, slope, curve) = density(if low > 0.0 { low } else { high });
            (slope, -curve)
        } else {
            let (low, high) = (density(low), density(high));
            let first = (high.0 - low.0) / probability;
            let bend = (high.0 * high.1 - low.0 * low.1) / probability;
            (first, first * first - bend)
        };
        (
            (first / self.scale).clamp(-LARGEST_DERIVATIVE, LARGEST_DERIVATIVE),
            (second / (self.scale * self.scale)).clamp(1e-16, LARGEST_DERIVATIVE),
        )
    }

    pub(super) fn gradients(&self, round: &mut Round) {
        let scores = round.scores;
        round.for_each_block(self.bounds.len(), |block| {
            for (index, row) in block.rows.clone().enumerate() {
                let (gradient, hessian) = self.derivatives(row, scores[row]);
                block.gradients[0][index] = (gradient * self.weights.get(row)) as f32;
                block.hessians[0][index] = (hessian * self.weights.get(row)) as f32;
            }
        });
    }

    /// One row's negative log likelihood, without its weight.
    pub fn loss(&self, row: usize, score: f64) -> f64 {
        let (low, high) = self.standardised(row, score);
        if low < high {
            return -ln(self.distribution.between(low, high).max(LEAST_LIKELIHOOD));
        }
        // The floor comes before the change of scale, or it would depend on the unit of time.
        let density = self.distribution.density(low).0.max(LEAST_LIKELIHOOD);
        self.bounds[row].0 - ln(density / self.scale)
    }

    /// Whether the predicted time lies within the row's bounds.
    pub fn covers(&self, row: usize, score: f64) -> bool {
        (self.bounds[row].0..=self.bounds[row].1).contains(&score)
    }
}
