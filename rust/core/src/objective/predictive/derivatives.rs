//! What the trees of a distribution's mean and spread are fitted to.

use super::Predictive;
use super::special::{digamma_gap, half_deviance};

/// A gradient of the negative log-likelihood, and its expected hessian: the Fisher information.
/// Their ratio is the natural gradient.
pub type Derivatives = [f64; 2];

impl Predictive {
    /// For the mean's score. A scale or a shape is a factor of both and is left out, so that rows
    /// whose spread has shrunk do not gain weight and shrink it further.
    #[inline(always)]
    pub fn mean_derivatives(self, label: f64) -> Derivatives {
        match self {
            Self::Normal { mean, .. } => [mean - label, 1.0],
            Self::StudentT { mean, scale, df } => {
                let z = (label - mean) / scale;
                [(mean - label) * (df + 1.0) / (df + z * z), 1.0]
            }
            Self::Gamma { mean, .. } => [1.0 - label / mean, 1.0],
            Self::NegativeBinomial { mean, size } => {
                let share = size / (size + mean);
                [(mean - label) * share, mean * share]
            }
        }
    }

    /// For the spread's score. For a shape or a size the hessian is instead the gradient of a label
    /// at its mean, so that rows which the mean fits exactly all ask for the same step. A count's
    /// information vanishes near Poisson's spread, and such rows would drive it there.
    #[inline(always)]
    pub fn spread_derivatives(self, label: f64) -> Derivatives {
        match self {
            Self::Normal { mean, sd } => {
                let z = (label - mean) / sd;
                [1.0 - z * z, 2.0]
            }
            Self::StudentT { mean, scale, df } => {
                let z = (label - mean) / scale;
                let pull = (df + 1.0) * (1.0 - df / (df + z * z));
                [1.0 - pull, 2.0 * df / (df + 3.0)]
            }
            Self::Gamma { mean, shape } => {
                let expected = shape * digamma_gap(shape);
                [expected - shape * half_deviance(label / mean), expected]
            }
            Self::NegativeBinomial { mean, size } => {
                let (gaps, total) = (digamma_gap(size) - digamma_gap(label + size), size + mean);
                let gradient = size * (gaps - half_deviance((label + size) / total));
                [gradient, 0.5 * mean / total]
            }
        }
    }
}
