//! Quantiles, by inverting the tails.

use super::Predictive;
use crate::math::{exp, ln, ln_factorial, softplus};

/// The search for a quantile keeps its logarithm within this.
const WIDEST: f64 = 700.0;
/// Enough halvings to narrow that range to rounding error.
const MOST_STEPS: usize = 100;
/// A Newton step from this near the wanted log odds leaves an error of about its square.
const NEAR: f64 = 1e-6;

/// A quantile's level, with what all rows' quantiles at that level share.
#[derive(Clone, Copy, Debug)]
pub struct Level {
    /// Unlike the level itself, they keep their digits near 1.
    log_odds: f64,
    /// The standard normal quantile.
    normal: f64,
    /// The degrees of freedom that were last asked for, and Student's quantile with them.
    student: (f64, f64),
}

impl Level {
    pub fn from_log_odds(log_odds: f64) -> Self {
        let normal = Predictive::Normal { mean: 0.0, sd: 1.0 };
        Self {
            log_odds,
            normal: normal.standard_quantile(log_odds),
            student: (f64::NAN, f64::NAN),
        }
    }

    /// Roughly the log of a gamma distribution's quantile over its mean.
    fn ln_gamma_ratio(&self, shape: f64) -> f64 {
        let variance = 1.0 / (9.0 * shape);
        // Wilson and Hilferty's cube root, or near zero the first term of the series.
        match 1.0 - variance + self.normal * variance.sqrt() {
            root if root > 0.2 => 3.0 * ln(root),
            _ => (ln_factorial(shape) - softplus(-self.log_odds)) / shape - ln(shape),
        }
    }
}

impl Predictive {
    /// The least label that leaves at least `level` of the probability at or below it.
    pub fn quantile(self, level: &mut Level) -> f64 {
        match self {
            Self::Normal { mean, sd } => mean + sd * level.normal,
            Self::StudentT { mean, scale, df } => {
                if level.student.0 != df {
                    let (mean, scale) = (0.0, 1.0);
                    let standard = Self::StudentT { mean, scale, df };
                    level.student = (df, standard.standard_quantile(level.log_odds));
                }
                mean + scale * level.student.1
            }
            Self::Gamma { mean, shape } => {
                let (unit, guess) = (
                    Self::Gamma { mean: 1.0, shape },
                    level.ln_gamma_ratio(shape),
                );
                mean * unit.invert(level.log_odds, guess, |at| [exp(at); 2])
            }
            Self::NegativeBinomial { mean, size } => {
                let ratio = level.ln_gamma_ratio(1.0 / (1.0 / mean + 1.0 / size));
                self.least_count(level.log_odds, (mean * exp(ratio.min(20.0))).floor())
            }
        }
    }

    /// For a distribution that is centred on zero, with a scale of 1.
    fn standard_quantile(self, log_odds: f64) -> f64 {
        let sinh_and_cosh = |at: f64| [-1.0, 1.0].map(|sign| 0.5 * (exp(at) + sign * exp(-at)));
        let guess = ln(1.0 + 0.6 * log_odds.abs()).copysign(log_odds);
        self.invert(log_odds, guess, sinh_and_cosh)
    }

    /// Newton's method, which halves its bracket when a step leaves it. It searches a line that
    /// `label_and_slope` maps to labels, and on which the log odds are nearly straight.
    fn invert(self, log_odds: f64, guess: f64, label_and_slope: impl Fn(f64) -> [f64; 2]) -> f64 {
        let (mut low, mut high, mut at) = (-WIDEST, WIDEST, guess.clamp(-WIDEST, WIDEST));
        for _ in 0..MOST_STEPS {
            let [label, slope] = label_and_slope(at);
            let [below, above] = self.tails(label).map(ln);
            let miss = below - above - log_odds;
            *(if miss < 0.0 { &mut low } else { &mut high }) = at;
            let next = at - miss * exp(below + above - self.ln_density(label) - ln(slope));
            let is_inside = (low..=high).contains(&next);
            at = if is_inside { next } else { low.midpoint(high) };
            if is_inside && miss.abs() < NEAR || low >= high {
                break;
            }
        }
        label_and_slope(at)[0]
    }

    /// Brackets the count by steps that double from `guess`, and then halves the bracket.
    fn least_count(self, log_odds: f64, guess: f64) -> f64 {
        let falls_short = |count: f64| {
            let [below, above] = self.tails(count).map(ln);
            // The allowance keeps rounding from passing over a count that is exactly at the level.
            count < 0.0 || below - above < log_odds - 1e-11
        };
        let is_above = falls_short(guess);
        let (mut near, mut step) = (guess, (guess * 1e-9).ceil().max(1.0));
        let far = loop {
            let far = (near + if is_above { step } else { -step }).max(-1.0);
            if falls_short(far) != is_above || !far.is_finite() {
                break far;
            }
            (near, step) = (far, 2.0 * step);
        };
        let (mut low, mut high) = (near.min(far), near.max(far));
        loop {
            let middle = low.midpoint(high).floor();
            if !(low < middle && middle < high) {
                return high;
            }
            *(if falls_short(middle) {
                &mut low
            } else {
                &mut high
            }) = middle;
        }
    }
}
