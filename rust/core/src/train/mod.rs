//! A fit as the host languages see it: rounds, evaluation, early stopping and folds.

mod calibration;
mod early_stopping;
mod folds;
#[cfg(test)]
mod tests;
mod trainer;

pub use crate::boost::{Set, refit};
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
