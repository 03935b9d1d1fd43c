//! The continuous ranked probability score: E|X - y| - E|X - X'| / 2, for draws X and X' from a
//! distribution and a label y.

use std::f64::consts::{FRAC_2_SQRT_PI, FRAC_PI_4};

use super::Predictive;
use super::special::ln_beta_half;
use crate::math::{exp, ln, ln_1p};

/// The step of the trapezoid rule, and how far it runs beyond the integrand's bends. Together they
/// give about eight digits.
const STEP: f64 = 0.25;
const REACH: f64 = 7.0;

impl Predictive {
    pub fn crps(self, label: f64) -> f64 {
        let ([below, above], density) = (self.tails(label), exp(self.ln_density(label)));
        // The second of each pair is E|X - X'| / 2. The first is E[(mean - X); X ≤ label] over
        // the density.
        let (shortfall, half_gap) = match self {
            Self::Normal { sd, .. } => (sd * sd, 0.5 * FRAC_2_SQRT_PI * sd),
            Self::StudentT { mean, scale, df } => {
                let square = df * scale * scale + (label - mean) * (label - mean);
                let betas = exp(ln_beta_half(df - 0.5) - 2.0 * ln_beta_half(0.5 * df));
                let half_gap = 2.0 * scale * df.sqrt() * betas;
                (square / (df - 1.0), half_gap / (df - 1.0))
            }
            Self::Gamma { mean, shape } => {
                let scale = mean / shape;
                (scale * label, scale * exp(-ln_beta_half(shape)))
            }
            Self::NegativeBinomial { mean, size } => {
                (mean * (1.0 + label / size), counts_half_gap(mean, size))
            }
        };
        let distance = (label - self.parameters()[0]) * (below - above) + 2.0 * shortfall * density;
        (distance - half_gap).max(0.0)
    }
}

/// E|X - X'| / 2 for the negative binomial: its variance times ₂F₁(size + 1, ½; 2; -c). That is
/// Euler's integral, taken over the log of a tangent, where the integrand is smooth at any scale.
fn counts_half_gap(mean: f64, size: f64) -> f64 {
    let variance = mean * (1.0 + mean / size);
    let (c, growth) = (4.0 * variance / size, exp(STEP));
    let first = -0.5 * ln_1p(c * (size + 1.0)) - REACH;
    let mut tangent = exp(first);
    // Before the first point, the integrand is the tangent itself.
    let mut sum = tangent / (growth - 1.0);
    for _ in 0..((REACH - first) / STEP) as usize {
        let (square, secant_square) = (tangent * tangent, 1.0 + tangent * tangent);
        let ln_weight = -(size + 1.0) * ln_1p(c * square / secant_square);
        sum += tangent * exp(ln_weight - 2.0 * ln(secant_square));
        tangent *= growth;
    }
    variance * sum * STEP / FRAC_PI_4
}
