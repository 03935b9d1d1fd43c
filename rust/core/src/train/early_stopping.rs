//! Stops a fit once its validation scores no longer improve.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Evaluation;
use crate::{Result, ensure};

/// Why a fit ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopReason {
    /// A validation metric had not improved for as many rounds as early stopping allows.
    EarlyStopping,
    /// All the rounds have run.
    LastRound,
}

/// A fit's best round.
#[derive(Clone, Debug, PartialEq)]
pub struct Best {
    /// The round's number.
    pub iteration: usize,
    /// Every evaluation of that round.
    pub evaluations: Vec<Evaluation>,
    /// The index of the evaluation by which the round is the best.
    pub deciding: usize,
}

/// LightGBM's rule for early stopping. A [`Session`](super::Session) makes one from its
/// parameters; a callback can feed one of its own.
#[derive(Clone, Debug)]
pub struct EarlyStopping {
    patience: usize,
    first_metric_only: bool,
    min_delta: Vec<f64>,
    training_set: Option<String>,
    /// One for each evaluation of a round.
    trackers: Vec<Tracker>,
    /// The tracker that ended the fit.
    deciding: Option<usize>,
}

/// The best round so far by one metric on one dataset.
#[derive(Clone, Debug)]
struct Tracker {
    min_delta: f64,
    can_stop: bool,
    iteration: usize,
    /// Shared, so that a round costs the number of its evaluations and not the square.
    evaluations: Arc<[Evaluation]>,
}

impl EarlyStopping {
    /// `min_delta` is the least gain that counts: none, one for all metrics, or one for each.
    /// Scores on the dataset named `training_set` are recorded but never stop the fit.
    pub fn new(
        patience: usize,
        first_metric_only: bool,
        min_delta: Vec<f64>,
        training_set: Option<String>,
    ) -> Result<Self> {
        ensure!(
            min_delta.iter().all(|&delta| delta >= 0.0),
            Parameter,
            "early stopping's min_delta must be non-negative, but is {min_delta:?}"
        );
        Ok(Self {
            patience,
            first_metric_only,
            min_delta,
            training_set,
            trackers: Vec::new(),
            deciding: None,
        })
    }

    /// Takes one round's evaluations, which come in the same order every round. `last` says
    /// that no round will follow.
    pub fn observe(
        &mut self,
        iteration: usize,
        evaluations: &[Evaluation],
        last: bool,
    ) -> Result<Option<StopReason>> {
        if self.trackers.is_empty() {
            self.start(iteration, evaluations)?;
        }
        ensure!(
            evaluations.len() == self.trackers.len(),
            Parameter,
            "early stopping got {} evaluations this round but {} in the first",
            evaluations.len(),
            self.trackers.len()
        );
        let shared: Arc<[Evaluation]> = evaluations.into();
        for (index, tracker) in self.trackers.iter_mut().enumerate() {
            if evaluations[index].beats(&tracker.evaluations[index], tracker.min_delta) {
                (tracker.iteration, tracker.evaluations) = (iteration, Arc::clone(&shared));
            }
        }
        let has_stalled =
            |each: &Tracker| iteration.saturating_sub(each.iteration) >= self.patience;
        let ends = |each: &Tracker| each.can_stop && (last || has_stalled(each));
        self.deciding = self.trackers.iter().position(ends);
        let reason = |deciding| match has_stalled(&self.trackers[deciding]) {
            true => StopReason::EarlyStopping,
            false => StopReason::LastRound,
        };
        Ok(self.deciding.map(reason))
    }

    /// The best round by the metric that ended the fit, or until then by the first that could.
    /// There is none if only the training set is evaluated.
    pub fn best(&self) -> Option<Best> {
        let first = || self.trackers.iter().position(|each| each.can_stop);
        let deciding = self.deciding.or_else(first)?;
        Some(Best {
            iteration: self.trackers[deciding].iteration,
            evaluations: self.trackers[deciding].evaluations.to_vec(),
            deciding,
        })
    }

    fn start(&mut self, iteration: usize, evaluations: &[Evaluation]) -> Result<()> {
        ensure!(
            !evaluations.is_empty(),
            Parameter,
            "For early stopping, at least one dataset and eval metric is required for evaluation"
        );
        let mut metrics = FxHashMap::default();
        for evaluation in evaluations {
            let next = metrics.len();
            metrics.entry(&evaluation.metric).or_insert(next);
        }
        ensure!(
            self.min_delta.len() <= 1 || self.min_delta.len() == metrics.len(),
            Parameter,
            "early stopping needs a single value for min_delta or as many as metrics ({}), not {}",
            metrics.len(),
            self.min_delta.len()
        );
        let shared: Arc<[Evaluation]> = evaluations.into();
        let tracker = |evaluation: &Evaluation| {
            let metric = metrics[&evaluation.metric];
            let min_delta = self.min_delta.get(metric).or(self.min_delta.first());
            Tracker {
                min_delta: min_delta.copied().unwrap_or(0.0),
                can_stop: self.training_set.as_ref() != Some(&evaluation.dataset)
                    && (metric == 0 || !self.first_metric_only),
                iteration,
                evaluations: Arc::clone(&shared),
            }
        };
        self.trackers = evaluations.iter().map(tracker).collect();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scored(dataset: &str, metric: &str, value: f64) -> Evaluation {
        Evaluation {
            dataset: dataset.into(),
            metric: metric.into(),
            value,
            higher_is_better: metric == "auc",
            std_dev: None,
        }
    }

    /// The round of stopping and the best round, given each round's l2 and AUC.
    fn run(mut stopping: EarlyStopping, rounds: &[(f64, f64)]) -> (usize, usize, bool) {
        for (round, &(l2, auc)) in rounds.iter().enumerate() {
            let evaluations = [
                scored("train", "l2", 1.0),
                scored("valid", "l2", l2),
                scored("valid", "auc", auc),
            ];
            let last = round + 1 == rounds.len();
            if let Some(stop) = stopping.observe(round, &evaluations, last).unwrap() {
                let best = stopping.best().unwrap();
                assert_eq!(best.evaluations[1].value, rounds[best.iteration].0);
                return (round, best.iteration, stop == StopReason::EarlyStopping);
            }
        }
        panic!("the last round always stops");
    }

    const ROUNDS: [(f64, f64); 5] = [(5., 0.6), (4., 0.7), (3.9, 0.7), (3.8, 0.6), (3.7, 0.9)];

    fn stopping(first_metric_only: bool, min_delta: &[f64]) -> EarlyStopping {
        EarlyStopping::new(
            2,
            first_metric_only,
            min_delta.to_vec(),
            Some("train".into()),
        )
        .unwrap()
    }

    #[test]
    fn any_stalled_metric_stops_the_fit() {
        assert_eq!(run(stopping(false, &[]), &ROUNDS), (3, 1, true));
    }

    #[test]
    fn the_first_metric_can_decide_alone() {
        assert_eq!(run(stopping(true, &[]), &ROUNDS), (4, 4, false));
    }

    #[test]
    fn small_gains_do_not_count() {
        assert_eq!(run(stopping(true, &[0.5, 0.0]), &ROUNDS), (3, 1, true));
    }

    #[test]
    fn a_number_improves_on_nan() {
        let rounds = [(f64::NAN, 0.), (2., 0.), (3., 0.), (3., 0.)];
        assert_eq!(run(stopping(true, &[]), &rounds), (3, 1, true));
    }

    #[test]
    fn the_training_set_alone_cannot_stop_a_fit() {
        let mut stopping = stopping(false, &[]);
        let stop = stopping.observe(0, &[scored("train", "l2", 1.0)], true);
        assert_eq!(stop.unwrap(), None);
        assert_eq!(stopping.best(), None);
    }
}
