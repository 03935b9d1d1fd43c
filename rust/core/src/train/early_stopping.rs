//! Stops a fit once its validation scores no longer improve.

use super::Evaluation;
use crate::{Result, ensure};

/// The outcome of a fit that [`EarlyStopping`] has ended.
#[derive(Clone, Debug, PartialEq)]
pub struct Stop {
    /// The best round, as it was numbered in [`EarlyStopping::observe`].
    pub best_iteration: usize,
    /// Every evaluation of that round.
    pub best_evaluations: Vec<Evaluation>,
    /// Which of them decided.
    pub deciding: usize,
    /// False if the rounds ran out before patience did.
    pub early: bool,
}

/// A state machine that is fed each round's evaluations, built-in or custom.
#[derive(Clone, Debug)]
pub struct EarlyStopping {
    patience: usize,
    first_metric_only: bool,
    min_delta: Vec<f64>,
    training_set: Option<String>,
    watches: Vec<Watch>,
}

/// The best round so far by one metric on one dataset.
#[derive(Clone, Debug)]
struct Watch {
    min_delta: f64,
    decides: bool,
    iteration: usize,
    evaluations: Vec<Evaluation>,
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
            watches: Vec::new(),
        })
    }

    /// Takes one round's evaluations, which come in the same order every round. `last` says
    /// that no round will follow.
    pub fn observe(
        &mut self,
        iteration: usize,
        evaluations: &[Evaluation],
        last: bool,
    ) -> Result<Option<Stop>> {
        if self.watches.is_empty() {
            self.start(iteration, evaluations)?;
        }
        ensure!(
            evaluations.len() == self.watches.len(),
            Parameter,
            "early stopping got {} evaluations this round but {} in the first",
            evaluations.len(),
            self.watches.len()
        );
        for (index, watch) in self.watches.iter_mut().enumerate() {
            if improves(
                &evaluations[index],
                &watch.evaluations[index],
                watch.min_delta,
            ) {
                watch.iteration = iteration;
                watch.evaluations.clone_from_slice(evaluations);
            }
        }
        let mut deciders = self.watches.iter().enumerate().filter(|(_, w)| w.decides);
        Ok(deciders.find_map(|(deciding, watch)| {
            let early = iteration.saturating_sub(watch.iteration) >= self.patience;
            (early || last).then(|| Stop {
                best_iteration: watch.iteration,
                best_evaluations: watch.evaluations.clone(),
                deciding,
                early,
            })
        }))
    }

    /// False once the first round has shown that only the training set is scored.
    pub fn can_stop(&self) -> bool {
        self.watches.is_empty() || self.watches.iter().any(|watch| watch.decides)
    }

    fn start(&mut self, iteration: usize, evaluations: &[Evaluation]) -> Result<()> {
        ensure!(
            !evaluations.is_empty(),
            Parameter,
            "For early stopping, at least one dataset and eval metric is required for evaluation"
        );
        let mut metrics: Vec<&str> = Vec::new();
        for evaluation in evaluations {
            if !metrics.contains(&evaluation.metric.as_str()) {
                metrics.push(&evaluation.metric);
            }
        }
        ensure!(
            self.min_delta.len() <= 1 || self.min_delta.len() == metrics.len(),
            Parameter,
            "early stopping needs a single value for min_delta or as many as metrics ({}), not {}",
            metrics.len(),
            self.min_delta.len()
        );
        let watch = |evaluation: &Evaluation| {
            let metric = metrics.iter().position(|&name| name == evaluation.metric);
            let own_delta = metric.and_then(|metric| self.min_delta.get(metric));
            Watch {
                min_delta: own_delta.or(self.min_delta.first()).map_or(0.0, |&d| d),
                decides: self.training_set.as_ref() != Some(&evaluation.dataset)
                    && (metric == Some(0) || !self.first_metric_only),
                iteration,
                evaluations: evaluations.to_vec(),
            }
        };
        self.watches = evaluations.iter().map(watch).collect();
        Ok(())
    }
}

fn improves(now: &Evaluation, best: &Evaluation, min_delta: f64) -> bool {
    if best.value.is_nan() {
        !now.value.is_nan()
    } else if now.higher_is_better {
        now.value > best.value + min_delta
    } else {
        now.value < best.value - min_delta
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
                assert_eq!(
                    stop.best_evaluations[1].value,
                    rounds[stop.best_iteration].0
                );
                return (round, stop.best_iteration, stop.early);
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
        assert!(!stopping.can_stop());
    }
}
