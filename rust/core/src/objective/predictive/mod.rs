//! The distributions that a model can predict for a label.
//!
//! A model has a raw score for each parameter. The first is the mean's, and the second is the log of
//! a spread: the scale, or else the square of the coefficient of variation that a large mean has.

mod crps;
mod derivatives;
mod quantile;
mod special;
#[cfg(test)]
mod tests;

use std::f64::consts::TAU;

pub use derivatives::Derivatives;
pub use quantile::Level;
use special::{Tails, beta_tails, gamma_tails, ln_beta_half, normal_tails};

use crate::math::{exp, ln, ln_1p};
use crate::params::Likelihood;

/// The most parameters that a distribution has.
pub const MAX_PARAMETERS: usize = 3;
/// The output whose trees fit the spread.
pub const SPREAD: usize = 1;

/// Bounds on the log of a mean or a scale, which keep squared ratios finite.
const LARGEST_LOG: f64 = 200.0;
/// Bounds on the log of a shape or a size.
const LARGEST_LOG_SHAPE: f64 = 28.0;
/// Bounds on ln(df - 1). With more than one degree of freedom there is a mean.
const LOG_DF: (f64, f64) = (-3.0, 7.0);

/// One row's raw scores. Those that its distribution lacks are ignored.
pub type Scores = [f64; MAX_PARAMETERS];

/// One row's predicted distribution.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Predictive {
    Normal { mean: f64, sd: f64 },
    StudentT { mean: f64, scale: f64, df: f64 },
    Gamma { mean: f64, shape: f64 },
    NegativeBinomial { mean: f64, size: f64 },
}

impl Likelihood {
    /// In the order of the model's outputs.
    pub fn parameter_names(self) -> &'static [&'static str] {
        match self {
            Self::Normal => &["mean", "sd"],
            Self::StudentT => &["mean", "scale", "df"],
            Self::Gamma => &["mean", "shape"],
            Self::NegativeBinomial => &["mean", "size"],
        }
    }

    pub fn num_parameters(self) -> usize {
        self.parameter_names().len()
    }

    /// One row's part of output-major scores.
    #[inline(always)]
    pub fn scores_of(self, scores: &[f64], row: usize) -> Scores {
        let rows = scores.len() / self.num_parameters();
        std::array::from_fn(|output| *scores.get(output * rows + row).unwrap_or(&0.0))
    }

    /// The distribution that these scores stand for.
    #[inline(always)]
    pub fn at(self, [location, spread, tails]: Scores) -> Predictive {
        let positive = |score: f64| exp(score.clamp(-LARGEST_LOG, LARGEST_LOG));
        let shape = || exp(-spread.clamp(-LARGEST_LOG_SHAPE, LARGEST_LOG_SHAPE));
        match self {
            Self::Normal => Predictive::Normal {
                mean: location,
                sd: positive(spread),
            },
            Self::StudentT => Predictive::StudentT {
                mean: location,
                scale: positive(spread),
                df: 1.0 + exp(tails.clamp(LOG_DF.0, LOG_DF.1)),
            },
            Self::Gamma => Predictive::Gamma {
                mean: positive(location),
                shape: shape(),
            },
            Self::NegativeBinomial => Predictive::NegativeBinomial {
                mean: positive(location),
                size: shape(),
            },
        }
    }
}

impl Predictive {
    /// In the order of [`Likelihood::parameter_names`].
    pub fn parameters(self) -> [f64; MAX_PARAMETERS] {
        match self {
            Self::StudentT { mean, scale, df } => [mean, scale, df],
            Self::Normal { mean, sd: other }
            | Self::Gamma { mean, shape: other }
            | Self::NegativeBinomial { mean, size: other } => [mean, other, f64::NAN],
        }
    }

    /// The log of a label's density, or of a count's probability.
    #[inline(always)]
    pub fn ln_density(self, label: f64) -> f64 {
        match self {
            Self::Normal { mean, sd } => {
                let z = (label - mean) / sd;
                -0.5 * z * z - ln(sd * TAU.sqrt())
            }
            Self::StudentT { mean, scale, df } => {
                let z = (label - mean) / scale;
                let norm = ln(scale * df.sqrt()) + ln_beta_half(0.5 * df);
                -0.5 * (df + 1.0) * ln_1p(z * z / df) - norm
            }
            Self::Gamma { mean, shape } => {
                special::ln_gamma_kernel(shape, (label / mean).max(f64::MIN_POSITIVE)) - ln(label)
            }
            Self::NegativeBinomial { mean, size } if label == 0.0 => -size * ln_1p(mean / size),
            Self::NegativeBinomial { mean, size } => {
                special::ln_beta_kernel(size, label, shares(size, mean)) - ln(label)
            }
        }
    }

    /// The chances of a label that is at most this one, and of one above it.
    fn tails(self, label: f64) -> Tails {
        match self {
            Self::Normal { mean, sd } => normal_tails((label - mean) / sd),
            Self::StudentT { mean, scale, df } => {
                let z = (label - mean) / scale;
                let far = 0.5 * beta_tails(0.5 * df, 0.5, shares(df, z * z))[0];
                match z < 0.0 {
                    true => [far, 1.0 - far],
                    false => [1.0 - far, far],
                }
            }
            Self::Gamma { mean, shape } => gamma_tails(shape, label / mean),
            Self::NegativeBinomial { .. } if label < 0.0 => [0.0, 1.0],
            Self::NegativeBinomial { mean, size } => {
                beta_tails(size, label + 1.0, shares(size, mean))
            }
        }
    }

    /// The log odds of a label's level in the distribution: its probability integral transform. A
    /// count spans a range of levels, in which `draw`, between 0 and 1, picks one.
    pub fn log_odds_of(self, label: f64, draw: f64) -> f64 {
        let [mut below, mut above] = self.tails(label);
        if let Self::NegativeBinomial { .. } = self {
            let own = exp(self.ln_density(label));
            below = self.tails(label - 1.0)[0] + draw * own;
            above += (1.0 - draw) * own;
        }
        ln(below) - ln(above)
    }
}

/// Each number's share of their sum.
fn shares(first: f64, second: f64) -> [f64; 2] {
    [1.0 / (1.0 + second / first), 1.0 / (1.0 + first / second)]
}
