//! A whole fit. A [`Session`] runs one [`Trainer`], or one for each fold, and a trainer runs a
//! booster.

mod auto;
mod calibration;
pub(crate) mod derive;
mod early_stopping;
mod evaluation;
mod folds;
mod session;
mod state;
#[cfg(test)]
mod tests;
mod trainer;
mod workers;

pub use crate::boost::{CustomGradients, Set, TrainingData};
pub use auto::{AutoMember, AutoOptions, AutoProgress, AutoSummary, Effort, Validation, auto};
pub use calibration::Calibration;
pub use early_stopping::{Best, EarlyStopping, StopReason};
pub use evaluation::Evaluation;
pub use folds::Fold;
pub use session::{Session, SessionOptions, Step, TrainerHandle};
pub use state::ModelState;
pub use trainer::Trainer;
pub use workers::Progress;
