//! Evaluation metrics: how well a model's scores fit a dataset's labels.

mod auc_mu;
mod curve;
mod distribution;
mod pointwise;
mod ranking;
mod shared;
mod sort;
#[cfg(test)]
mod tests;

use std::ops::Range;

use auc_mu::AucMu;
pub use curve::{Curve, Sweep};
use distribution::DistributionScore;
pub use pointwise::{BLOCK_VALUES, PRODUCT_RUN, Pointwise, block_rows};
use ranking::Ranking;
use shared::Unit;

use crate::collective::RowOwners;
use crate::dataset::{Compact, Metadata};
use crate::objective::{Aft, Cox, KeptRows, Labels, Link};
use crate::params::{Domain, MetricChoice, MetricKind, ObjectiveKind, Params};
use crate::threads::ForkJoinPool;
use crate::{Result, ensure};

/// The rows that the metrics of an accelerated failure time sum together.
const AFT_BLOCK: usize = 512;

/// A metric bound to one dataset's labels.
pub struct Metric {
    kind: MetricKind,
    higher_is_better: bool,
    names: Vec<String>,
    /// `None` on a worker that has no rows to score.
    family: Option<Family>,
    /// The rows that are scored, of those held here.
    kept: KeptRows,
    /// Which worker holds each of those.
    owners: RowOwners,
    /// On workers, the rows that each one's `family` is bound to.
    shares: Vec<Range<usize>>,
}

enum Family {
    Pointwise(Pointwise),
    Curve(Curve),
    AucMu(AucMu),
    Ranking(Ranking),
    Cox(Cox),
    Aft(Aft),
    Distribution(DistributionScore),
}

impl Metric {
    /// The metrics that `params` ask for, or the objective's own, once the labels are checked.
    pub fn all(params: &Params, metadata: &Metadata) -> Result<Vec<Metric>> {
        let bound = |choice| Metric::new(choice, params, metadata);
        params.metrics().iter().map(bound).collect()
    }

    pub fn new(choice: &MetricChoice, params: &Params, metadata: &Metadata) -> Result<Metric> {
        use MetricKind::*;
        let (kind, reader) = (choice.kind, &format!("metric {}", choice.name));
        let mut weighted = Labels::new(params, metadata, reader.clone());
        weighted.drop_weightless_rows()?;
        let by_query =
            params.conventions().averages_auc_over_queries && metadata.query_boundaries.is_some();
        let is_ranking =
            matches!(kind, Ndcg | Map | Precision) || by_query && matches!(kind, Auc | AucPr);
        let outputs = Link::from_params(params, metadata.num_targets).num_predicted();
        let bind = |labels: &Labels| -> Result<Family> {
            if let (Nll | Crps, Some(likelihood)) = (kind, params.objective.likelihood()) {
                let score = DistributionScore::new(kind, likelihood, params, labels)?;
                return Ok(Family::Distribution(score));
            }
            Ok(match kind {
                _ if is_ranking => Family::Ranking(Ranking::new(choice, params, labels)?),
                Auc | AveragePrecision | AucPr | Ams => {
                    Family::Curve(Curve::new(choice, params, labels)?)
                }
                AucMu => Family::AucMu(self::AucMu::new(params, labels)?),
                CoxNloglik => Family::Cox(Cox::new(labels)?),
                AftNloglik | IntervalAccuracy => Family::Aft(Aft::new(params, labels)?),
                _ => Family::Pointwise(Pointwise::new(choice, params, labels)?),
            })
        };
        let owners = weighted.metadata.owners.clone();
        let (family, shares) = if owners.is_shared() {
            let unit = match kind {
                _ if is_ranking => Unit::BatchOfQueries,
                Auc | AveragePrecision | AucPr => Unit::Rows(1),
                Ams | AucMu | CoxNloglik => Unit::AllRows,
                AftNloglik | IntervalAccuracy => Unit::Rows(AFT_BLOCK),
                _ => Unit::Rows(pointwise::block_rows(outputs)),
            };
            let shares = shared::divide(unit, &weighted.metadata)?;
            let labels = weighted.transferred(&shares)?;
            (labels.as_ref().map(bind).transpose()?, shares)
        } else {
            (Some(bind(&weighted)?), Vec::new())
        };
        let takes_one = is_ranking || matches!(kind, CoxNloglik | AftNloglik | IntervalAccuracy);
        ensure!(
            outputs == 1 || !takes_one,
            Parameter,
            "{reader} scores one output a row, but the model has {outputs}"
        );
        let top_k = params.multi_error_top_k;
        let names = match kind {
            _ if is_ranking => Vec::from_iter(choice.cutoffs(params).into_iter().map(|at| at.1)),
            MultiError if choice.argument.is_none() && top_k > 1 => {
                vec![format!("{}@{top_k}", choice.name)]
            }
            _ => vec![choice.name.clone()],
        };
        Ok(Metric {
            kind,
            higher_is_better: choice.descriptor(params).higher_is_better,
            names,
            family,
            kept: weighted.kept,
            owners,
            shares,
        })
    }

    /// One name for each value, such as `ndcg@1` and `ndcg@3`.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn higher_is_better(&self) -> bool {
        self.higher_is_better
    }

    pub fn pointwise(&self) -> Option<&Pointwise> {
        match &self.family {
            Some(Family::Pointwise(pointwise)) => Some(pointwise),
            _ => None,
        }
    }

    pub fn curve(&self) -> Option<&Curve> {
        match &self.family {
            Some(Family::Curve(curve)) => Some(curve),
            _ => None,
        }
    }

    /// The rows that have weight, or nothing if all do.
    pub fn kept_rows(&self) -> &[u32] {
        match &self.kept {
            KeptRows::All => &[],
            KeptRows::Some { rows, .. } => rows,
        }
    }

    /// Takes raw scores, output-major.
    pub fn evaluate(&self, scores: &[f64], link: &Link, pool: &ForkJoinPool) -> Result<Vec<f64>> {
        if let Some(mean) = link.of_mean()
            && !matches!(self.family, Some(Family::Distribution(_)))
        {
            return self.evaluate(link.predicted(scores), &mean, pool);
        }
        let scores = &*self.kept.gather(scores)?;
        let Some(workers) = self.owners.link() else {
            return self.evaluate_bound_rows(scores, link, pool);
        };
        let scores = self.owners.transfer(scores, &self.shares)?;
        let mut values = self.evaluate_bound_rows(&scores, link, pool)?;
        if self.shares.iter().any(Range::is_empty) {
            let first = self.shares.iter().position(|rows| !rows.is_empty());
            workers.broadcast(first.unwrap_or(0), &mut values)?;
        }
        Ok(values)
    }

    fn evaluate_bound_rows(
        &self,
        scores: &[f64],
        link: &Link,
        pool: &ForkJoinPool,
    ) -> Result<Vec<f64>> {
        let Some(family) = self.family.as_ref().filter(|_| !scores.is_empty()) else {
            return Ok(vec![f64::NAN; self.names.len()]);
        };
        let value = match family {
            Family::Ranking(ranking) => return ranking.evaluate(scores, pool),
            Family::Pointwise(pointwise) => pointwise.evaluate(scores, link, pool)?,
            Family::Curve(curve) => curve.evaluate(scores, link, pool)?,
            Family::AucMu(auc_mu) => auc_mu.evaluate(scores, pool)?,
            Family::Distribution(score) => score.evaluate(scores, pool),
            Family::Cox(cox) => cox.mean_loss(scores)?,
            Family::Aft(aft) => {
                let value = |row: usize| match self.kind {
                    MetricKind::IntervalAccuracy => f64::from(aft.covers(row, scores[row])),
                    _ => aft.loss(row, scores[row]),
                };
                let weighted = |row| value(row) * aft.weights.get(row);
                let sum = |rows: Range<usize>| [rows.map(weighted).sum::<f64>()];
                let blocks = map_blocks(scores.len(), AFT_BLOCK, pool, sum);
                shared::add_blocks(&aft.weights.owners, 1, blocks.iter())?[0] / aft.weights.total
            }
        };
        Ok(vec![value])
    }
}

/// The result of `task` for each block of rows. Blocks do not depend on the number of threads.
fn map_blocks<R: Send>(
    rows: usize,
    block: usize,
    pool: &ForkJoinPool,
    task: impl Fn(Range<usize>) -> R + Sync,
) -> Vec<R> {
    let task = |index: usize| task(index * block..rows.min((index + 1) * block));
    match rows.div_ceil(block) {
        count @ ..4 => (0..count).map(task).collect(),
        count => pool.map(count, task),
    }
}

/// For a two-class metric, how much each row counts as positive. LightGBM takes any label above
/// zero, so that AUC can also judge a regression or a ranking.
fn positive_shares(params: &Params, labels: &Labels) -> Result<Compact> {
    let domain = match params.objective {
        ObjectiveKind::Hinge => Domain::Binary,
        _ if params.conventions().allows_soft_labels => return labels.checked(Domain::Probability),
        kind if kind.is_classification() => Domain::Binary,
        _ => Domain::Real,
    };
    labels.checked(domain)?.map(|label| f64::from(label > 0.0))
}
