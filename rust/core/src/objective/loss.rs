//! The value and derivatives of each [`Loss`].

use crate::math::{exp, exp_f32, ln, ln_1p, sigmoid, softplus};
use crate::params::Loss;
use crate::vectorised;

/// Beyond this an exponential leaves single precision.
pub const LARGEST_EXPONENT: f32 = 87.0;
/// Odds are held within this power of e, so that their products are not subnormal.
pub const LARGEST_LOG_ODDS: f32 = 60.0;
/// Squared log error is undefined at -1, so scores are held just above it.
const LEAST_LOG_SCORE: f64 = -1.0 + 1e-6;

#[inline(always)]
fn sign(x: f64) -> f64 {
    f64::from(x > 0.0) - f64::from(x < 0.0)
}

fn exp_in_place(values: &mut [f32], rate: f32, limit: f32) {
    vectorised! {
        for value in values {
            *value = exp_f32(rate * *value, limit);
        }
    }
}

fn narrow(doubles: &[f64], singles: &mut [f32]) {
    vectorised! {
        for (single, &double) in singles.iter_mut().zip(doubles) {
            *single = double as f32;
        }
    }
}

/// What turns a row's error into a relative one. A label of zero has no relative error, so its
/// absolute error counts.
#[inline(always)]
pub(crate) fn relative_weight(label: f64) -> f64 {
    1.0 / if label == 0.0 {
        1.0
    } else {
        label.abs().max(f64::EPSILON)
    }
}

impl Loss {
    pub(super) fn has_unit_hessian(self) -> bool {
        self.percentile().is_some() || matches!(self, Loss::Squared | Loss::Huber(..))
    }

    /// The percentile of the residuals that minimises the loss, if one does.
    pub(super) fn percentile(self) -> Option<f64> {
        match self {
            Loss::Absolute | Loss::Relative => Some(0.5),
            Loss::Pinball(level) => Some(level),
            _ => None,
        }
    }

    /// The size of residual beyond which a robust loss is nearly linear.
    pub(super) fn scale(self) -> Option<f64> {
        match self {
            Loss::Huber(scale) | Loss::Fair(scale) | Loss::PseudoHuber(scale) => Some(scale),
            _ => None,
        }
    }

    /// Fills the derivatives of some rows. Only [`Loss::Exposure`] reads `exposures`.
    pub(super) fn derivatives(
        self,
        scores: &[f64],
        labels: &[f64],
        exposures: &[f32],
        gradients: &mut [f32],
        hessians: &mut [f32],
    ) {
        macro_rules! each {
            (|$score:ident, $label:ident| $derivatives:expr) => {
                vectorised! {
                    let outputs = gradients.iter_mut().zip(hessians);
                    for ((&$score, &$label), outputs) in scores.iter().zip(labels).zip(outputs) {
                        let (gradient, hessian) = $derivatives;
                        (*outputs.0, *outputs.1) = (gradient as f32, hessian as f32);
                    }
                }
            };
        }
        // Short passes in single precision fill whole vectors, and keep many of them in flight.
        macro_rules! each_single {
            (|$power:ident = exp($rate:expr, $limit:expr), $label:ident| $derivatives:expr) => {{
                narrow(scores, hessians);
                narrow(labels, gradients);
                exp_in_place(hessians, $rate as f32, $limit);
                vectorised! {
                    for (gradient, hessian) in gradients.iter_mut().zip(hessians) {
                        let ($power, $label) = (*hessian, *gradient);
                        (*gradient, *hessian) = $derivatives;
                    }
                }
            }};
        }
        match self {
            Loss::Squared => each!(|score, label| (score - label, 1.0)),
            Loss::Absolute => each!(|score, label| (sign(score - label), 1.0)),
            // LightGBM's floor keeps the smallest labels from deciding every split. The leaves'
            // values minimise the true relative error.
            Loss::Relative => {
                each!(|score, label| (sign(score - label) * (1.0 / label.abs().max(1.0)), 1.0))
            }
            Loss::Pinball(level) => {
                each!(|score, label| (f64::from(score >= label) - level, 1.0))
            }
            Loss::Expectile(level) => each!(|score, label| {
                let weight = if score < label { level } else { 1.0 - level };
                (weight * (score - label), weight)
            }),
            Loss::Huber(corner) => {
                each!(|score, label| (
                    (score - label).abs().min(corner).copysign(score - label),
                    1.0
                ))
            }
            Loss::Fair(scale) => each!(|score, label| {
                let damped = scale / ((score - label).abs() + scale);
                ((score - label) * damped, damped * damped)
            }),
            Loss::PseudoHuber(scale) => each!(|score, label| {
                let scaled = (score - label) * (1.0 / scale);
                let damped = 1.0 / (1.0 + scaled * scaled).sqrt();
                ((score - label) * damped, damped * damped * damped)
            }),
            Loss::SquaredLog => each!(|score, label| {
                let inverse = 1.0 / (1.0 + score.max(LEAST_LOG_SCORE));
                let error = -ln((1.0 + label) * inverse);
                (
                    error * inverse,
                    ((1.0 - error) * inverse * inverse).max(1e-6),
                )
            }),
            Loss::Poisson(damping) => each_single!(|mean = exp(1.0, LARGEST_EXPONENT), label| {
                (mean - label, mean * damping as f32)
            }),
            Loss::Gamma => each_single!(|inverse = exp(-1.0, LARGEST_EXPONENT), label| {
                (1.0 - label * inverse, label * inverse)
            }),
            Loss::Tweedie(power) => {
                let (low, high) = ((1.0 - power) as f32, (2.0 - power) as f32);
                for (values, rate) in [(&mut *gradients, low), (&mut *hessians, high)] {
                    narrow(scores, values);
                    exp_in_place(values, rate, LARGEST_EXPONENT);
                }
                vectorised! {
                    for ((gradient, hessian), &label) in gradients.iter_mut().zip(hessians).zip(labels) {
                        let (observed, expected) = (label as f32 * *gradient, *hessian);
                        (*gradient, *hessian) = (expected - observed, high * expected - low * observed);
                    }
                }
            }
            // Both probabilities come from the odds, so neither loses digits when it is small.
            Loss::Logistic(slope) => {
                each_single!(|odds_against = exp(-slope, LARGEST_LOG_ODDS), label| {
                    let (slope, yes) = (slope as f32, 1.0 / (1.0 + odds_against));
                    let no = odds_against * yes;
                    (slope * ((1.0 - label) * yes - label * no), slope * slope * yes * no)
                })
            }
            Loss::Hinge => each!(|score, label| {
                let side = 2.0 * label - 1.0;
                let is_short = f64::from(score * side < 1.0);
                (-side * is_short, is_short)
            }),
            Loss::Exposure => {
                for (row, &exposure) in exposures.iter().enumerate() {
                    (gradients[row], hessians[row]) =
                        exposure_derivatives(scores[row], labels[row], exposure.into());
                }
            }
        }
    }

    /// One row's loss, up to a constant, for the losses whose Newton steps can run away.
    pub(super) fn value(self, score: f64, label: f64, weight: f64) -> Option<f64> {
        let residual = (score - label).abs();
        let times_label = |value: f64| if label > 0.0 { label * value } else { 0.0 };
        let loss = match self {
            Loss::Fair(scale) => scale * (residual - scale * ln_1p(residual / scale)),
            Loss::PseudoHuber(scale) => scale * (scale * scale + residual * residual).sqrt(),
            Loss::SquaredLog => {
                let error = ln_1p(score.max(LEAST_LOG_SCORE)) - ln_1p(label);
                0.5 * error * error
            }
            Loss::Poisson(..) | Loss::Tweedie(1.0) => exp(score) - label * score,
            Loss::Gamma => times_label(exp(-score)) + score,
            Loss::Tweedie(power) => {
                exp((2.0 - power) * score) / (2.0 - power)
                    + times_label(exp((1.0 - power) * score)) / (power - 1.0)
            }
            Loss::Logistic(slope) => {
                label * softplus(-slope * score) + (1.0 - label) * softplus(slope * score)
            }
            Loss::Exposure if weight > 0.0 => {
                let events = weight * softplus(score);
                return Some(
                    (1.0 - label) * events - times_label(ln(probability_of_event(events))),
                );
            }
            Loss::Exposure => 0.0,
            _ => return None,
        };
        Some(if weight > 0.0 { weight * loss } else { 0.0 })
    }
}

/// The probability of at least one event, 1 - e^-events. It is accurate when few are expected.
#[inline(always)]
pub(crate) fn probability_of_event(events: f64) -> f64 {
    let series = events * (1.0 - 0.5 * events * (1.0 - events / 3.0));
    if events < 1e-4 {
        series
    } else {
        1.0 - exp(-events)
    }
}

fn exposure_derivatives(score: f64, label: f64, exposure: f64) -> (f32, f32) {
    let events = (exposure * softplus(score)).max(1e-100);
    let (probability, rising) = (probability_of_event(events), sigmoid(score));
    // The chain rule, through the expected number of events.
    let (first, second) = (
        1.0 - label / probability,
        label * (1.0 - probability) / (probability * probability),
    );
    let slope = exposure * rising;
    let hessian = second * slope * slope + first * slope * (1.0 - rising);
    ((first * slope) as f32, hessian.max(0.0) as f32)
}
