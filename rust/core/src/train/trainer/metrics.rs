//! The built-in metrics of a trainer's datasets.

use super::Trainer;
use crate::Result;
use crate::boost::{BoundMetric, Set};
use crate::train::Evaluation;

/// A dataset's name and metrics.
pub(super) struct Scorer {
    pub name: String,
    /// Bound to the labels when first needed.
    pub metrics: Option<Vec<BoundMetric>>,
}

impl Trainer {
    pub(super) fn bind_metrics(&mut self, set: Set) -> Result<()> {
        let metadata = self.booster.metadata(set)?;
        let scorer = &mut self.scorers[set.number()];
        if scorer.metrics.is_none() {
            scorer.metrics = Some(BoundMetric::all(self.booster.params(), metadata)?);
        }
        Ok(())
    }

    /// The names of the values that [`Trainer::evaluate`] gives.
    pub fn metric_names(&mut self) -> Result<Vec<String>> {
        // A validation set's metrics are bound already, and the training set's may never be needed.
        let set = Set::numbered(self.num_valid());
        self.bind_metrics(set)?;
        let metrics = self.scorers[set.number()].metrics.iter().flatten();
        Ok(metrics
            .flat_map(|bound| bound.metric.names())
            .cloned()
            .collect())
    }

    /// The built-in metrics on one dataset.
    pub fn evaluate(&mut self, set: Set) -> Result<Vec<Evaluation>> {
        self.bind_metrics(set)?;
        let (scorer, mut evaluations) = (&mut self.scorers[set.number()], Vec::new());
        for bound in scorer.metrics.iter_mut().flatten() {
            let (values, metric) = (self.booster.evaluate(set, bound)?, &bound.metric);
            let evaluation = |(name, value): (&String, f64)| Evaluation {
                dataset: scorer.name.clone(),
                metric: name.clone(),
                value,
                higher_is_better: metric.higher_is_better(),
                std_dev: None,
            };
            evaluations.extend(metric.names().iter().zip(values).map(evaluation));
        }
        Ok(evaluations)
    }

    /// The built-in metrics on every validation set, after those on the training set if asked.
    pub(in crate::train) fn evaluate_all(
        &mut self,
        with_training_set: bool,
    ) -> Result<Vec<Evaluation>> {
        let mut evaluations = Vec::new();
        for number in usize::from(!with_training_set)..self.scorers.len() {
            evaluations.append(&mut self.evaluate(Set::numbered(number))?);
        }
        Ok(evaluations)
    }
}
