//! The scores of a fit's best round, as its model records them.

use serde::{Deserialize, Serialize};

use super::{Model, Rounds};

/// The key in a model's extensions.
pub(super) const KEY: &str = "best_score";

/// One metric's value on one dataset, in [`Model::best_score`].
#[derive(Clone, Debug, PartialEq)]
pub struct Score {
    /// The dataset's name.
    pub dataset: String,
    /// The metric's name.
    pub metric: String,
    /// The metric's value.
    pub value: f64,
}

#[derive(Deserialize, Serialize)]
struct Record {
    rounds: usize,
    /// Values are text, as JSON has no NaN or infinity.
    scores: Vec<(String, String, String)>,
    deciding: usize,
}

impl Model {
    fn score_record(&self) -> Option<Record> {
        Record::deserialize(self.extensions.get(KEY)?).ok()
    }

    /// Records what the first `rounds` rounds scored, and which of the scores chose them. With no
    /// scores, it records nothing.
    pub fn set_best_score(&mut self, rounds: Rounds, scores: Vec<Score>, deciding: usize) {
        self.clear_best_score();
        if deciding < scores.len() {
            let spelt = |score: Score| (score.dataset, score.metric, score.value.to_string());
            let record = Record {
                rounds: self.tree_range(rounds).end / self.trees_per_round(),
                scores: scores.into_iter().map(spelt).collect(),
                deciding,
            };
            (self.extensions).insert(KEY.into(), serde_json::json!(record));
        }
    }

    pub(crate) fn clear_best_score(&mut self) {
        self.extensions.shift_remove(KEY);
    }

    /// Whether `rounds` include all those that were scored.
    pub(super) fn has_scored_rounds(&self, rounds: Rounds) -> bool {
        let trees = self.tree_range(rounds);
        let has_all = |record: Record| record.rounds <= trees.end / self.trees_per_round();
        trees.start == 0 && self.score_record().is_some_and(has_all)
    }

    /// The scores of the best round, and the position of the one that chose it.
    pub fn best_score(&self) -> Option<(Vec<Score>, usize)> {
        let record = (self.score_record()).filter(|_| self.has_scored_rounds(Rounds::ALL))?;
        let read = |(dataset, metric, value): (String, String, String)| {
            Some(Score {
                dataset,
                metric,
                value: value.parse().ok()?,
            })
        };
        let scores: Vec<_> = record.scores.into_iter().map(read).collect::<Option<_>>()?;
        (record.deciding < scores.len()).then_some((scores, record.deciding))
    }
}
