//! A fit as the host languages see it: rounds, evaluation, early stopping and folds.

mod calibration;
mod early_stopping;
mod folds;
#[cfg(test)]
mod tests;
mod trainer;

pub use crate::boost::{Set, refit};
use crate::metric::Metric;
pub use calibration::Calibration;
pub use early_stopping::{EarlyStopping, Stop};
pub use folds::{Fold, Grouping, folds, hold_out};
pub use trainer::{Progress, Trainer};

/// One metric's value on one dataset.
#[derive(Clone, Debug, PartialEq)]
pub struct Evaluation {
    pub dataset: String,
    pub metric: String,
    pub value: f64,
    pub higher_is_better: bool,
}

impl Evaluation {
    /// Names the values that `metric` gave on a dataset.
    pub(crate) fn of(dataset: &str, metric: &Metric, values: Vec<f64>) -> Vec<Self> {
        let named = metric.names().iter().zip(values);
        named
            .map(|(name, value)| Self {
                dataset: dataset.to_owned(),
                metric: name.clone(),
                value,
                higher_is_better: metric.higher_is_better(),
            })
            .collect()
    }
}
