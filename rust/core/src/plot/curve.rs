//! The best round of a recorded metric.

use crate::params::Params;

/// The position of a metric's best value, the earliest among equals. Unless `higher_is_better`
/// says, a metric that is not built in is taken to improve over the first tenth of the rounds.
pub fn best_round(metric: &str, values: &[f64], higher_is_better: Option<bool>) -> Option<usize> {
    let params = &Params {
        metric: vec![metric.into()],
        ..Params::default()
    };
    let built_in = || {
        Some(
            params
                .metrics()
                .first()?
                .descriptor(params)
                .higher_is_better,
        )
    };
    let rises = || values.get(values.len().div_ceil(10)) > values.first();
    let sign = match higher_is_better.or_else(built_in).unwrap_or_else(rises) {
        true => -1.0,
        false => 1.0,
    };
    let rounds = (0..values.len()).filter(|&round| !values[round].is_nan());
    rounds.min_by(|&a, &b| f64::total_cmp(&(sign * values[a]), &(sign * values[b])))
}
