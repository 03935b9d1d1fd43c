//! Scores of a model on a dataset.

mod auc_mu;
mod curve;
mod pointwise;
mod ranking;
mod sort;
#[cfg(test)]
mod tests;

use std::ops::Range;

use auc_mu::AucMu;
use curve::Curve;
use pointwise::Pointwise;
use ranking::Ranking;

use crate::dataset::Metadata;
use crate::objective::{Aft, Cox, Domain, Link};
use crate::params::{MetricChoice, MetricKind, ObjectiveKind, Params};
use crate::threads::ForkJoinPool;
use crate::{Result, ensure};

/// A metric bound to one dataset's labels.
pub struct Metric {
    kind: MetricKind,
    names: Vec<String>,
    family: Family,
}

enum Family {
    Pointwise(Pointwise),
    Curve(Curve),
    AucMu(AucMu),
    Ranking(Ranking),
    Cox(Cox),
    Aft(Aft),
}

impl Metric {
    /// The metrics that `params` ask for, or the objective's own, once the labels are checked.
    pub fn all(params: &Params, metadata: &Metadata) -> Result<Vec<Metric>> {
        params
            .metrics()
            .iter()
            .map(|choice| Metric::new(choice, params, metadata))
            .collect()
    }

    pub fn new(choice: &MetricChoice, params: &Params, metadata: &Metadata) -> Result<Metric> {
        use MetricKind::*;
        let (kind, user) = (choice.kind, &format!("metric {}", choice.name));
        let by_query = params.is_xgboost() && metadata.query_boundaries.is_some();
        let family = match kind {
            Ndcg | Map | Precision => {
                Family::Ranking(Ranking::new(choice, params, metadata, user)?)
            }
            Auc | AucPr if by_query => {
                Family::Ranking(Ranking::new(choice, params, metadata, user)?)
            }
            Auc | AveragePrecision | AucPr | Ams => {
                Family::Curve(Curve::new(choice, params, metadata, user)?)
            }
            AucMu => Family::AucMu(self::AucMu::new(params, metadata, user)?),
            CoxNloglik => Family::Cox(Cox::new(params, metadata, user)?),
            AftNloglik | IntervalAccuracy => Family::Aft(Aft::new(params, metadata, user)?),
            _ => Family::Pointwise(Pointwise::new(choice, params, metadata, user)?),
        };
        let outputs = Link::from_params(params, metadata.num_targets).num_outputs();
        ensure!(
            outputs == 1
                || matches!(
                    family,
                    Family::Pointwise(_) | Family::Curve(_) | Family::AucMu(_)
                ),
            Parameter,
            "{user} scores one output a row, but the model has {outputs}"
        );
        let names = match &family {
            Family::Ranking(ranking) => ranking.names(choice, params),
            _ if kind == MultiError
                && choice.argument.is_none()
                && params.multi_error_top_k > 1 =>
            {
                vec![format!("{}@{}", choice.name, params.multi_error_top_k)]
            }
            _ => vec![choice.name.clone()],
        };
        Ok(Metric {
            kind,
            names,
            family,
        })
    }

    /// One name for each value, such as `ndcg@1` and `ndcg@3`.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn higher_is_better(&self) -> bool {
        use MetricKind::*;
        matches!(
            self.kind,
            R2 | Auc
                | AveragePrecision
                | AucMu
                | AucPr
                | Ndcg
                | Map
                | Precision
                | Ams
                | IntervalAccuracy
        )
    }

    /// Takes raw scores, output-major.
    pub fn evaluate(&self, scores: &[f64], link: &Link, pool: &ForkJoinPool) -> Result<Vec<f64>> {
        let value = match &self.family {
            _ if scores.is_empty() => return Ok(vec![f64::NAN; self.names.len()]),
            Family::Ranking(ranking) => return ranking.evaluate(scores, pool),
            Family::Pointwise(pointwise) => pointwise.evaluate(scores, link, pool)?,
            Family::Curve(curve) => curve.evaluate(scores, link, pool)?,
            Family::AucMu(auc_mu) => auc_mu.evaluate(scores, pool)?,
            Family::Cox(cox) => cox.mean_loss(scores)?,
            Family::Aft(aft) => {
                let value = |row: usize| match self.kind {
                    MetricKind::IntervalAccuracy => f64::from(aft.covers(row, scores[row])),
                    _ => aft.loss(row, scores[row]),
                };
                let sum = |rows: Range<usize>| {
                    rows.map(|row| value(row) * aft.weights.get(row))
                        .sum::<f64>()
                };
                map_blocks(scores.len(), 512, pool, sum).iter().sum::<f64>() / aft.weights.total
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

/// Checks the labels of a two-class metric, and says how much each counts as positive. LightGBM
/// takes any label above zero, so that AUC can also judge a regression or a ranking.
fn positive_share(
    params: &Params,
    metadata: &Metadata,
    user: &str,
) -> Result<impl Fn(f64) -> f64 + use<>> {
    let domain = match params.objective {
        ObjectiveKind::Hinge => Domain::Binary,
        _ if params.is_xgboost() => Domain::Probability,
        kind if kind.is_classification() => Domain::Binary,
        _ => Domain::Real,
    };
    domain.check(metadata, user)?;
    let is_soft = domain == Domain::Probability;
    Ok(move |label: f64| {
        if is_soft {
            label
        } else {
            f64::from(label > 0.0)
        }
    })
}
