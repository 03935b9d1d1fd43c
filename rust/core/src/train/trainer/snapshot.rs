//! Predicting from a model that is still in training.

use std::ops::Range;
use std::sync::Arc;

use super::Trainer;
use crate::Result;
use crate::model::Rounds;
use crate::predict::Predictor;

/// A copy of some of the model's trees, as they were at one revision.
pub(super) struct Snapshot {
    revision: u64,
    trees: Range<usize>,
    predictor: Arc<Predictor>,
}

impl Trainer {
    /// A copy of the model to predict from while training goes on, and what to call `rounds` in it.
    /// Only those rounds are copied, and the copy is reused until the model changes.
    pub fn snapshot(&mut self, rounds: Rounds) -> Result<(Arc<Predictor>, Rounds)> {
        let (model, revision) = (self.booster.model(), self.revision);
        let wanted = model.tree_range(rounds);
        let serves = |old: &Snapshot| {
            let starts_early = old.trees.start <= wanted.start;
            let ends_late = wanted.end <= old.trees.end || rounds.start >= model.num_iterations();
            old.revision == revision && starts_early && ends_late
        };
        let snapshot = match self.snapshot.take().filter(serves) {
            Some(old) => old,
            None => Snapshot {
                revision,
                trees: wanted,
                predictor: Arc::new(Predictor::new(model.slice(rounds)?)),
            },
        };
        let start = rounds.start - snapshot.trees.start / model.trees_per_round();
        let predictor = Arc::clone(&self.snapshot.insert(snapshot).predictor);
        Ok((predictor, Rounds { start, ..rounds }))
    }
}
