//! The scores that a distribution's boosting starts from.

use crate::dataset::Compact;
use crate::math::{exp, ln};
use crate::objective::labels::weighted_rows;
use crate::objective::predictive::Scores;
use crate::params::Likelihood;
use crate::{Result, memory};

/// The mean of counts that are all zero.
const LEAST_MEAN: f64 = 1e-15;
/// The spread of labels that are all the same, as a share of their size.
const LEAST_SPREAD: f64 = 1e-7;
/// The standard deviation of a normal distribution over its median absolute deviation.
const SD_PER_MAD: f64 = 1.4826;
/// Gives about eight degrees of freedom.
const TAILS: f64 = 2.0;

/// Estimates from the moments of the rows, on top of any `offsets`. The first round refines all but
/// the mean.
pub fn scores(
    likelihood: Likelihood,
    labels: &Compact,
    weights: &[f32],
    offsets: &[f64],
) -> Result<Scores> {
    let rows = weighted_rows(weights)?;
    let label = |row: usize| labels.get(row);
    let offset = |row: usize| *offsets.get(row).unwrap_or(&0.0);
    let sum = |term: &dyn Fn(usize) -> f64| -> f64 {
        let rows = rows.iter().map(|&row| row as usize);
        rows.map(|row| f64::from(weights[row]) * term(row)).sum()
    };
    let total = sum(&|_| 1.0).max(f64::MIN_POSITIVE);
    let median = |term: &dyn Fn(usize) -> f64| -> Result<f64> {
        let mut values = memory::collected(rows.iter().map(|&row| term(row as usize)))?;
        Ok(match values.len() {
            0 => 0.0,
            len => *values.select_nth_unstable_by(len / 2, f64::total_cmp).1,
        })
    };
    let square = |value: f64| value * value;
    if let Likelihood::Normal | Likelihood::StudentT = likelihood {
        let residual = |row| label(row) - offset(row);
        let (centre, robust) = match likelihood {
            Likelihood::Normal => (sum(&residual) / total, 0.0),
            _ => {
                let centre = median(&residual)?;
                let deviation = median(&|row| (residual(row) - centre).abs())?;
                (centre, SD_PER_MAD * deviation)
            }
        };
        let sd = (sum(&|row| square(residual(row) - centre)) / total).sqrt();
        let scales = [robust, sd.max(LEAST_SPREAD * centre.abs())];
        let scale = scales.into_iter().find(|&scale| scale > 0.0);
        return Ok([centre, ln(scale.unwrap_or(LEAST_SPREAD)), TAILS]);
    }
    // Offsets count from their highest, so that their exponentials are finite.
    let top = (rows.iter().map(|&row| offset(row as usize))).fold(f64::MIN, f64::max);
    let exposure = |row| exp(offset(row) - top);
    let rate = Some(sum(&label) / sum(&exposure)).filter(|&rate| rate > 0.0);
    let rate = rate.unwrap_or(LEAST_MEAN);
    let variance = sum(&|row| square(label(row) - rate * exposure(row)));
    let dispersion = variance / sum(&|row| square(rate * exposure(row)));
    Ok([
        ln(rate) - top,
        ln(dispersion.max(square(LEAST_SPREAD))),
        0.0,
    ])
}
