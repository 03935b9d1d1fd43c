//! Weights for a blend, from its candidates' scores on held-out rows.

use crate::dataset::Dataset;
use crate::metric::Metric;
use crate::objective::Link;
use crate::params::Params;
use crate::threads::{ForkJoinPool, Threads};
use crate::{Result, ensure, memory};

/// One candidate's raw scores on each fold's held-out rows.
pub type HeldOutScores = Vec<Vec<f64>>;

/// The first metric, on each fold's held-out rows.
pub struct Scorer {
    metrics: Vec<Metric>,
    link: Link,
    pool: ForkJoinPool,
}

impl Scorer {
    pub fn new<'a>(params: &Params, held_out: impl Iterator<Item = &'a Dataset>) -> Result<Self> {
        let choices = params.metrics();
        ensure!(
            !choices.is_empty(),
            Parameter,
            "the automatic mode needs a metric to compare models by"
        );
        let (mut metrics, mut targets) = (Vec::new(), 1);
        for data in held_out {
            targets = data.metadata().num_targets;
            metrics.push(Metric::new(&choices[0], params, data.metadata())?);
        }
        Ok(Self {
            metrics,
            link: Link::from_params(params, targets),
            pool: ForkJoinPool::new(Threads::new(params.num_threads)),
        })
    }

    pub fn metric_name(&self) -> &str {
        &self.metrics[0].names()[0]
    }

    /// The metric of a weighted mean of raw scores, as a mean over the folds.
    pub fn score(&self, candidates: &[&HeldOutScores], shares: &[usize]) -> Result<f64> {
        let (total, mut sum) = (shares.iter().sum::<usize>(), 0.0);
        for (fold, metric) in self.metrics.iter().enumerate() {
            let mut blend = memory::zeroed::<f64>(candidates[0][fold].len())?;
            for (scores, &share) in candidates.iter().zip(shares).filter(|pair| *pair.1 > 0) {
                let weight = share as f64 / total as f64;
                for (blend, score) in blend.iter_mut().zip(&scores[fold]) {
                    *blend += weight * score;
                }
            }
            sum += metric.evaluate(&blend, &self.link, &self.pool)?[0];
        }
        Ok(sum / self.metrics.len() as f64)
    }

    /// How many of `total` equal shares each candidate gets. Each share in turn goes to the one
    /// that improves the blend most. Such coarse weights overfit less than exact ones.
    pub fn choose_shares(&self, candidates: &[&HeldOutScores], total: usize) -> Result<Vec<usize>> {
        let sign = if self.metrics[0].higher_is_better() {
            -1.0
        } else {
            1.0
        };
        let mut shares = vec![0; candidates.len()];
        for _ in 0..total {
            let mut best = (f64::INFINITY, 0);
            for index in 0..candidates.len() {
                shares[index] += 1;
                let loss = sign * self.score(candidates, &shares)?;
                shares[index] -= 1;
                if loss < best.0 {
                    best = (loss, index);
                }
            }
            shares[best.1] += 1;
        }
        Ok(shares)
    }
}
