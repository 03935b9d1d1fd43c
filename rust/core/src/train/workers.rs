//! A trainer that is one of several workers, and one that takes a lost worker's place.

use std::sync::Arc;

use super::Trainer;
use crate::collective::Collective;
use crate::params::{Boosting, Params};
use crate::{Result, ensure};

/// What a [`Trainer`] knows of its rounds and a model file does not hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// The rounds of the initial model.
    pub initial_rounds: usize,
    /// The model's rounds after each step. A step that finds no split adds none.
    pub lengths: Vec<usize>,
    /// Counts of rounds, each with the state of the random draws for a model that is cut there.
    pub states: Vec<(usize, Vec<u64>)>,
}

pub(super) fn check_supported(params: &Params) -> Result<()> {
    ensure!(
        !params.derives_features(),
        Parameter,
        "target_statistics, category_crosses, category_counts and arithmetic_features cannot be \
         used on several workers"
    );
    ensure!(
        params.objective.likelihood().is_none(),
        Parameter,
        "objective {} cannot be trained on several workers",
        params.objective.name()
    );
    Ok(())
}

impl Trainer {
    /// Makes this one of several workers that each have all the rows, for `tree_learner=feature`.
    /// A trainer whose data has been through [`Dataset::share_rows`](crate::Dataset::share_rows)
    /// has joined its workers already.
    pub fn join(&mut self, link: Arc<dyn Collective>) -> Result<()> {
        check_supported(self.params())?;
        self.booster.trees()?.join(link)
    }

    /// What another trainer needs, besides the model, to [take over](Trainer::take_over) this fit.
    pub fn progress(&self) -> Progress {
        let states = self.model().resume.earlier();
        Progress {
            initial_rounds: self.initial_rounds,
            lengths: self.lengths.clone(),
            states: Vec::from_iter(states.map(|(rounds, state)| (rounds, state.to_vec()))),
        }
    }

    /// Goes on with another trainer's fit, whose model this one has just been started from. Its
    /// iterations are then counted, and can be undone, as if this trainer had run them all.
    pub fn take_over(&mut self, progress: Progress) -> Result<()> {
        ensure!(
            self.params().boosting != Boosting::Dart,
            Parameter,
            "DART cannot undo rounds that it has not run itself"
        );
        let (initial_rounds, lengths) = (progress.initial_rounds, progress.lengths);
        let rounds = *lengths.last().unwrap_or(&initial_rounds);
        ensure!(
            self.lengths.is_empty() && rounds == self.initial_rounds && initial_rounds <= rounds,
            Model,
            "the progress is not that of the model which this trainer starts from"
        );
        (self.booster.trees()?).take_over(initial_rounds, &progress.states);
        (self.initial_rounds, self.lengths) = (initial_rounds, lengths);
        Ok(())
    }
}
