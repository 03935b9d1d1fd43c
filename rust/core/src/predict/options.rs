//! What a prediction call asks for.

use crate::model::Rounds;
use crate::params::Params;
use crate::{Result, ensure, fail};

/// What each row of the result holds. Nested lists give the outermost first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PredictKind {
    /// A value for each output, after the link.
    #[default]
    Response,
    /// A value for each output, before the link. As in LightGBM, a random forest's raw score is
    /// the sum of its trees, and only its response takes the mean.
    Raw,
    /// The leaf reached in each tree.
    Leaf,
    /// For each output, each feature's SHAP value and then the expected raw score.
    Contributions,
    /// As [`PredictKind::Contributions`], but each split's feature gets the change in the expected
    /// value along the row's own path (Saabas's method).
    ApproximateContributions,
    /// For each output, a symmetric square of SHAP interaction values, features + 1 on a side.
    Interactions,
}

impl PredictKind {
    /// The kind under its name in LightGBM's Python or R package, or in XGBoost's.
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "response" | "value" => PredictKind::Response,
            "raw" | "margin" => PredictKind::Raw,
            "leaf" => PredictKind::Leaf,
            "contributions" | "contrib" => PredictKind::Contributions,
            "approximate" => PredictKind::ApproximateContributions,
            "interactions" => PredictKind::Interactions,
            _ => fail!(Parameter, "no prediction is of kind {name}"),
        })
    }
}

/// How the result's rows and columns lie in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// Row after row.
    #[default]
    RowMajor,
    /// Column after column.
    ColumnMajor,
}

/// Stops adding trees to a row once its class is clear. As in LightGBM, it applies only to
/// classification and ranking.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PredictEarlyStop {
    /// Rounds between checks.
    pub every: usize,
    /// A row stops once its best class leads the second by more than this, in raw score.
    pub margin: f64,
}

/// What a prediction asks for. The default is the response of all rounds, row after row.
#[derive(Clone, Copy, Debug, Default)]
pub struct PredictOptions<'a> {
    /// What each row of the result holds.
    pub kind: PredictKind,
    /// The rounds to use.
    pub rounds: Rounds,
    /// How the result lies in memory.
    pub order: Order,
    /// Asks for responses or raw scores after every so many rounds, and after the last. A row
    /// then holds the outputs of each stage in turn.
    pub staged_every: Option<usize>,
    /// LightGBM's `pred_early_stop`.
    pub early_stop: Option<PredictEarlyStop>,
    /// Not positive for the default.
    pub num_threads: i32,
    /// Accepts a table with more or fewer columns than the model has features.
    pub any_width: bool,
    /// Each row's raw scores before any tree, as in training: `[output * rows + row]`. They take
    /// the place of XGBoost's base score.
    pub init_score: Option<&'a [f64]>,
}

impl PredictOptions<'_> {
    /// The options that LightGBM's prediction parameters describe.
    pub fn from_params(params: &Params) -> Self {
        let kind = if params.predict_leaf_index {
            PredictKind::Leaf
        } else if params.predict_contrib {
            PredictKind::Contributions
        } else if params.predict_raw_score {
            PredictKind::Raw
        } else {
            PredictKind::Response
        };
        Self {
            kind,
            rounds: Rounds::new(
                params.start_iteration_predict.into(),
                params.num_iteration_predict.into(),
            ),
            early_stop: params.pred_early_stop.then_some(PredictEarlyStop {
                every: params.pred_early_stop_freq,
                margin: params.pred_early_stop_margin,
            }),
            num_threads: params.num_threads,
            any_width: params.predict_disable_shape_check,
            ..Self::default()
        }
    }

    pub(super) fn gives_scores(&self) -> bool {
        matches!(self.kind, PredictKind::Response | PredictKind::Raw)
    }

    pub(super) fn explains(&self) -> bool {
        !self.gives_scores() && self.kind != PredictKind::Leaf
    }

    pub(super) fn has_pairs(&self) -> bool {
        self.kind == PredictKind::Interactions
    }

    pub(super) fn validate(&self) -> Result<()> {
        if let Some(PredictEarlyStop { every, margin }) = self.early_stop {
            ensure!(
                every > 0,
                Parameter,
                "pred_early_stop_freq must be positive"
            );
            ensure!(
                margin >= 0.0,
                Parameter,
                "pred_early_stop_margin must be at least 0, not {margin}"
            );
        }
        if let Some(every) = self.staged_every {
            ensure!(
                every > 0,
                Parameter,
                "the rounds between stages must be positive"
            );
            ensure!(
                self.gives_scores() && self.early_stop.is_none(),
                Parameter,
                "staged predictions give responses or raw scores, without pred_early_stop"
            );
        }
        Ok(())
    }
}
