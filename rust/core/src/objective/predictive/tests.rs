//! tests/test_distributions.py compares densities, quantiles and CRPS with SciPy's.

use super::*;
use crate::params::Likelihood::*;

const ALL: [Likelihood; 4] = [Normal, StudentT, Gamma, NegativeBinomial];

fn grid(locations: &[f64], spreads: &[f64]) -> Vec<(Likelihood, Scores)> {
    let mut cases = Vec::new();
    for likelihood in ALL {
        for &location in locations {
            for &spread in spreads {
                cases.extend([-2.0, 2.0].map(|tails| (likelihood, [location, spread, tails])));
            }
        }
    }
    cases
}

#[test]
fn gradients_are_those_of_the_density() {
    const STEP: f64 = 1e-4;
    for (likelihood, scores) in grid(&[-1.0, 2.5], &[-3.0, 0.0, 1.5]) {
        let predictive = likelihood.at(scores);
        let factor = match predictive {
            Predictive::Normal { sd: scale, .. } | Predictive::StudentT { scale, .. } => {
                1.0 / (scale * scale)
            }
            Predictive::Gamma { shape, .. } => shape,
            Predictive::NegativeBinomial { .. } => 1.0,
        };
        for label in [1.0, 4.0, 30.0] {
            let mean = factor * predictive.mean_derivatives(label)[0];
            let spread = predictive.spread_derivatives(label)[0];
            for (output, gradient) in [mean, spread].into_iter().enumerate() {
                let [before, after] = [-STEP, STEP].map(|step| {
                    let mut moved = scores;
                    moved[output] += step;
                    likelihood.at(moved).ln_density(label)
                });
                let miss = gradient - (before - after) / (2.0 * STEP);
                assert!(miss.abs() < 1e-6 * (1.0 + gradient.abs()), "{predictive:?}");
            }
        }
    }
}

#[test]
fn a_quantile_is_at_its_level() {
    for (likelihood, scores) in grid(&[-4.0, 0.0, 3.0, 25.0], &[-14.0, -9.0, -2.0, 0.0, 2.0]) {
        let predictive = likelihood.at(scores);
        for log_odds in [-25.0, -3.0, 0.0, 0.4, 7.0, 40.0] {
            let quantile = predictive.quantile(&mut Level::from_log_odds(log_odds));
            let [low, high] = [0.0, 1.0].map(|draw| predictive.log_odds_of(quantile, draw));
            assert!(
                low - 1e-6 < log_odds && log_odds < high + 1e-6,
                "{predictive:?} at {log_odds}: {quantile} has {low} to {high}"
            );
        }
    }
}

#[test]
fn far_scores_give_ascending_quantiles_and_no_nan() {
    let far = [-1e4, -60.0, -20.0, 0.0, 20.0, 60.0, 1e4];
    for (likelihood, scores) in grid(&far, &far) {
        let predictive = likelihood.at(scores);
        let quantiles = [-700.0, -3.0, 0.0, 3.0, 700.0]
            .map(|log_odds| predictive.quantile(&mut Level::from_log_odds(log_odds)));
        assert!(quantiles.is_sorted(), "{predictive:?}: {quantiles:?}");
        for label in [1.0, 1e15, 1e37] {
            let values = [predictive.ln_density(label), predictive.crps(label)];
            assert!(values.map(f64::is_finite) == [true; 2], "{predictive:?}");
            assert!(!predictive.log_odds_of(label, 0.5).is_nan());
        }
    }
}
