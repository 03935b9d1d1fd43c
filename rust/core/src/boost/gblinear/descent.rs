//! One round of coordinate descent on the elastic net, for one output.

use super::columns::{Columns, Slope};
use crate::math::sum_of;
use crate::params::{FeatureSelector, Params};
use crate::random::Random;
use crate::threads::ForkJoinPool;
use crate::{Result, memory};

/// A weight along which the loss curves less than this is left alone.
const LEAST_HESSIAN: f64 = 1e-5;

/// One output's share of the model.
pub(super) struct Coefficients {
    pub weights: Vec<f64>,
    pub bias: f64,
}

impl Coefficients {
    pub fn copied(&self) -> Result<Self> {
        let weights = memory::copied(&self.weights)?;
        Ok(Self { weights, ..*self })
    }
}

pub(super) struct Descent<'a> {
    pub columns: &'a Columns,
    pub params: &'a Params,
    /// The penalties are for each unit of row weight.
    pub total_weight: f64,
    pub round: usize,
    pub pool: &'a ForkJoinPool,
}

impl Descent<'_> {
    /// Steps along the bias and then the chosen weights. The gradients follow each step.
    pub fn run(
        &self,
        model: &mut Coefficients,
        gradients: &mut [f32],
        hessians: &[f32],
    ) -> Result<()> {
        let total =
            |values: &[f32]| crate::vectorised! { sum_of(values, values, |value, _| value.into()) };
        let curve = total(hessians);
        let change = if curve > 0.0 {
            -self.params.learning_rate * total(gradients) / curve
        } else {
            0.0
        };
        model.bias += change;
        for (gradient, hessian) in gradients.iter_mut().zip(hessians) {
            *gradient += hessian * change as f32;
        }

        let (features, weights) = (self.columns.features, &mut model.weights);
        let wanted = match self.params.linear_top_k {
            0 => features,
            top => top.min(features),
        };
        let mut random = Random::new(self.params.seed);
        random.skip(self.round as u64 * features as u64);
        // The generator's high bits are its good ones.
        let mut draw =
            |bound: usize| ((u64::from(random.below(1 << 31)) * bound as u64) >> 31) as usize;
        let order = match self.params.feature_selector {
            FeatureSelector::Cyclic => None,
            FeatureSelector::Shuffle => {
                let mut order = memory::collected(0..features)?;
                (0..features).for_each(|last| order.swap(last, draw(last + 1)));
                Some(order)
            }
            FeatureSelector::Random => {
                Some(memory::collected((0..features).map(|_| draw(features)))?)
            }
            FeatureSelector::Thrifty => {
                let mut order = memory::collected(0..features)?;
                let sizes = self.step_sizes(weights, gradients, hessians)?;
                order.sort_unstable_by(|&a, &b| sizes[b].total_cmp(&sizes[a]).then(a.cmp(&b)));
                order.truncate(wanted);
                Some(order)
            }
            FeatureSelector::Greedy => {
                for _ in 0..wanted {
                    let sizes = self.step_sizes(weights, gradients, hessians)?;
                    let best = (0..features)
                        .rev()
                        .max_by(|&a, &b| sizes[a].total_cmp(&sizes[b]));
                    let Some(best) = best.filter(|&best| sizes[best] > 0.0) else {
                        break;
                    };
                    self.visit(Some(&[best]), weights, gradients, hessians)?;
                }
                return Ok(());
            }
        };
        self.visit(order.as_deref(), weights, gradients, hessians)
    }

    /// Updates these weights, or else all, in turn.
    fn visit(
        &self,
        order: Option<&[usize]>,
        weights: &mut [f64],
        gradients: &mut [f32],
        hessians: &[f32],
    ) -> Result<()> {
        self.columns
            .sweep(order, gradients, hessians, self.pool, |feature, slope| {
                let change = self.params.learning_rate * self.step(slope, weights[feature]);
                weights[feature] += change;
                change as f32
            })
    }

    fn step_sizes(&self, weights: &[f64], gradients: &[f32], hessians: &[f32]) -> Result<Vec<f64>> {
        let size = |feature, slope| self.step(slope, weights[feature]).abs();
        (self.columns).map_slopes(gradients, hessians, self.pool, size)
    }

    /// The change that minimises the penalised quadratic along one weight.
    fn step(&self, slope: Slope, weight: f64) -> f64 {
        if slope.hessian < LEAST_HESSIAN {
            return 0.0;
        }
        let (l1, l2) = (
            self.params.lambda_l1 * self.total_weight,
            self.params.lambda_l2 * self.total_weight,
        );
        let pull = slope.hessian * weight - slope.gradient;
        (pull.abs() - l1).max(0.0).copysign(pull) / (slope.hessian + l2) - weight
    }
}
