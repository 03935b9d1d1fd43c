//! Weights for a blend, from its candidates' scores on held-out rows.

use crate::dataset::Dataset;
use crate::metric::Metric;
use crate::objective::Link;
use crate::params::Params;
use crate::threads::{ForkJoinPool, Threads};
use crate::{Result, ensure, memory};

/// A candidate this many standard errors behind the best may be as good.
const STANDARD_ERRORS: f64 = 3.0;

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
    pub fn score(&self, candidates: &[&HeldOutScores], weights: &[f64]) -> Result<f64> {
        let scores = (0..self.metrics.len()).map(|fold| self.of_fold(fold, candidates, weights));
        Ok(scores.sum::<Result<f64>>()? / self.metrics.len() as f64)
    }

    fn of_fold(&self, fold: usize, candidates: &[&HeldOutScores], weights: &[f64]) -> Result<f64> {
        let total: f64 = weights.iter().sum();
        let mut blend = memory::zeroed::<f64>(candidates[0][fold].len())?;
        for (scores, weight) in candidates.iter().zip(weights).filter(|pair| *pair.1 > 0.0) {
            let weight = weight / total;
            for (blend, score) in blend.iter_mut().zip(&scores[fold]) {
                *blend += weight * score;
            }
        }
        Ok(self.metrics[fold].evaluate(&blend, &self.link, &self.pool)?[0])
    }

    /// The metric on one fold, negated if higher is better.
    fn loss(&self, fold: usize, candidates: &[&HeldOutScores], weights: &[f64]) -> Result<f64> {
        let score = self.of_fold(fold, candidates, weights)?;
        Ok(match self.metrics[fold].higher_is_better() {
            true => -score,
            false => score,
        })
    }

    /// Whether each candidate is as good as the best, as far as two or more folds can tell.
    fn near_best(&self, candidates: &[&HeldOutScores]) -> Result<Vec<bool>> {
        let of_folds = |&scores| {
            let losses = (0..self.metrics.len()).map(|fold| self.loss(fold, &[scores], &[1.0]));
            losses.collect::<Result<Vec<_>>>()
        };
        let losses = candidates
            .iter()
            .map(of_folds)
            .collect::<Result<Vec<_>>>()?;
        let total = |losses: &[f64]| losses.iter().sum::<f64>();
        let best = losses.iter().min_by(|a, b| total(a).total_cmp(&total(b)));
        let is_near = |own: &Vec<f64>| {
            let gaps = Vec::from_iter(own.iter().zip(best.unwrap_or(own)).map(|(a, b)| a - b));
            let count = gaps.len() as f64;
            let mean = total(&gaps) / count;
            let squares: f64 = gaps.iter().map(|gap| (gap - mean) * (gap - mean)).sum();
            mean <= STANDARD_ERRORS * (squares / (count * (count - 1.0))).sqrt()
        };
        Ok(losses.iter().map(is_near).collect())
    }

    /// Each candidate's weight. Each fold votes with its own shares, so where the folds disagree
    /// the weights stay even. Several folds mean few rows, whose votes are partly chance, so each
    /// candidate that is near the best then starts with some.
    pub fn choose_weights(&self, candidates: &[&HeldOutScores], shares: usize) -> Result<Vec<f64>> {
        let folds = self.metrics.len();
        let start = |is_near| f64::from(is_near) * (shares * (folds - 1)) as f64 / 3.0;
        let mut votes = match folds {
            1 => vec![0.0; candidates.len()],
            _ => Vec::from_iter(self.near_best(candidates)?.into_iter().map(start)),
        };
        for fold in 0..folds {
            let own = self.choose_shares(fold, candidates, shares)?;
            (votes.iter_mut().zip(own)).for_each(|(votes, own)| *votes += own);
        }
        // A member with less than half a share is not worth its time.
        let most = votes.iter().copied().fold(0.0, f64::max);
        let least = most.min(votes.iter().sum::<f64>() / (2 * shares) as f64);
        (votes.iter_mut()).for_each(|votes| *votes *= f64::from(*votes >= least));
        let total: f64 = votes.iter().sum();
        Ok(votes.iter().map(|votes| votes / total).collect())
    }

    /// How many of `total` equal shares each candidate gets. Each share in turn goes to the one
    /// that improves the blend most. Such coarse weights overfit less than exact ones.
    fn choose_shares(
        &self,
        fold: usize,
        candidates: &[&HeldOutScores],
        total: usize,
    ) -> Result<Vec<f64>> {
        let mut shares = vec![0.0; candidates.len()];
        for _ in 0..total {
            let mut best = (f64::INFINITY, 0);
            for index in 0..candidates.len() {
                shares[index] += 1.0;
                let loss = self.loss(fold, candidates, &shares)?;
                shares[index] -= 1.0;
                if loss < best.0 {
                    best = (loss, index);
                }
            }
            shares[best.1] += 1.0;
        }
        Ok(shares)
    }
}
