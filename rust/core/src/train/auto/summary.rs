//! What the automatic mode chose, as its model records it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::Model;

/// The key in a model's extensions.
const KEY: &str = "auto";

/// What [`auto`](super::auto) chose. It prints as a short report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AutoSummary {
    /// `quick`, `standard` or `best`.
    pub effort: String,
    /// The objective's name.
    pub objective: String,
    /// The names of the classes, in the order of the model's outputs, if they were given.
    pub classes: Vec<String>,
    /// The metric that decided.
    pub metric: String,
    /// The blend's metric on held-out rows, as a mean over the folds, if it is a number.
    pub score: Option<f64>,
    /// The number of folds.
    pub folds: usize,
    /// False if the time limit or the caller ended the fit early.
    pub is_complete: bool,
    /// The models in the blend, the heaviest first.
    pub members: Vec<AutoMember>,
}

/// One model in the blend.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AutoMember {
    /// Its share of the raw score.
    pub weight: f64,
    /// Its own metric on held-out rows.
    pub score: Option<f64>,
    /// Its rounds.
    pub rounds: usize,
    /// Its learning rate.
    pub learning_rate: f64,
    /// The other parameters that were chosen for it, as `name=value` words.
    pub parameters: String,
}

impl AutoSummary {
    pub(super) fn store(&self, model: &mut Model) {
        model.extensions.insert(KEY.into(), serde_json::json!(self));
    }
}

impl Model {
    /// What [`auto`](super::auto) chose, if it made this model.
    pub fn auto_summary(&self) -> Option<AutoSummary> {
        AutoSummary::deserialize(self.extensions.get(KEY)?).ok()
    }
}

impl fmt::Display for AutoSummary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = |score: Option<f64>| match score {
            Some(score) if score == 0.0 || (1e-3..1e6).contains(&score.abs()) => {
                format!("{score:.5}")
            }
            Some(score) => format!("{score:.4e}"),
            None => "undefined".into(),
        };
        let ending = if self.is_complete {
            ""
        } else {
            ", stopped early"
        };
        writeln!(
            out,
            "Automatic model: {}, effort {}{ending}",
            self.objective, self.effort
        )?;
        let (score, folds) = (number(self.score), self.folds);
        let plural = if folds == 1 { "" } else { "s" };
        writeln!(
            out,
            "Held-out {}: {score}, over {folds} fold{plural}",
            self.metric
        )?;
        write!(out, "Weight  Own score  Rounds   Rate  Parameters")?;
        self.members.iter().try_for_each(|member| {
            let AutoMember {
                weight,
                rounds,
                learning_rate,
                parameters,
                ..
            } = member;
            let score = number(member.score);
            write!(
                out,
                "\n{weight:6.2} {score:>10} {rounds:7} {learning_rate:6.3}  {parameters}"
            )
        })
    }
}
