//! XGBoost's way to keep several expectiles in order: the first score is the lowest expectile, and
//! each later score's softplus is the gap to the next.

use super::row_blocks::Round;
use crate::math::{exp, ln, sigmoid, softplus};

/// XGBoost adds this to every gap.
pub(super) const LEAST_GAP: f64 = 1e-6;

/// Turns output-major scores into predictions.
pub(super) fn accumulate(values: &mut [f64], rows: usize) {
    for index in rows..values.len() {
        values[index] = values[index - rows] + LEAST_GAP + softplus(values[index]);
    }
}

/// The inverse of [`accumulate`], for one row.
pub(super) fn to_scores(values: &mut [f64]) {
    for output in (1..values.len()).rev() {
        let gap = (values[output] - values[output - 1] - LEAST_GAP).max(LEAST_GAP);
        values[output] = gap + ln(1.0 - exp(-gap));
    }
}

/// Turns derivatives with respect to the predictions into those with respect to the scores. A
/// score moves its own prediction and all later ones. Hessians are multiplied by `damping`.
pub(super) fn chain_rule(round: &mut Round, rows: usize, damping: f64) {
    for row in 0..rows {
        let (mut gradient, mut hessian) = (0.0, 0.0);
        for index in (row..round.scores.len()).step_by(rows).rev() {
            gradient += f64::from(round.gradients[index]);
            hessian += f64::from(round.hessians[index]);
            let score = round.scores[index];
            let slope = if index == row { 1.0 } else { sigmoid(score) };
            round.gradients[index] = (slope * gradient) as f32;
            round.hessians[index] = (damping * slope * slope * hessian) as f32;
        }
    }
}
