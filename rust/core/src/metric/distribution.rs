//! Metrics of a whole predicted distribution.

use std::ops::Range;

use super::map_blocks;
use crate::dataset::Compact;
use crate::objective::{Labels, Weights};
use crate::params::{Likelihood, MetricKind, Params};
use crate::threads::ForkJoinPool;
use crate::{Result, ensure};

/// The rows that are summed together.
const BLOCK: usize = 512;

pub struct DistributionScore {
    kind: MetricKind,
    likelihood: Likelihood,
    labels: Compact,
    weights: Weights,
}

impl DistributionScore {
    pub fn new(
        kind: MetricKind,
        likelihood: Likelihood,
        params: &Params,
        source: &Labels,
    ) -> Result<Self> {
        let (reader, targets) = (&source.reader, source.metadata.num_targets);
        ensure!(
            targets <= 1,
            Data,
            "{reader} takes one label a row, but the label has {targets} columns"
        );
        Ok(Self {
            kind,
            likelihood,
            labels: source.checked(params.descriptor().labels)?,
            weights: source.weights()?,
        })
    }

    pub fn evaluate(&self, scores: &[f64], pool: &ForkJoinPool) -> f64 {
        let weighted_loss = |row: usize| {
            let predictive = self.likelihood.at(self.likelihood.scores_of(scores, row));
            self.weights.get(row)
                * match self.kind {
                    MetricKind::Crps => predictive.crps(self.labels.get(row)),
                    _ => -predictive.ln_density(self.labels.get(row)),
                }
        };
        let sum = |rows: Range<usize>| rows.map(weighted_loss).sum::<f64>();
        let blocks = map_blocks(self.labels.len(), BLOCK, pool, sum);
        blocks.iter().sum::<f64>() / self.weights.total
    }
}
