//! The metrics that the device computes from its own scores. The host finishes them.

use super::queue::{Buffer, Queue};
use super::types::{
    self, ABSOLUTE_ERROR, BINARY_ERROR, CLASS_ERROR, CLASS_LOG_LOSS, EXP_TRANSFORM, Entry,
    GAMMA_METRIC, LOG_LOSS, LOGISTIC_TRANSFORM, NO_TRANSFORM, POISSON_METRIC, SOFT_LOG_LOSS,
    SOFTMAX_TRANSFORM, SQUARE_TRANSFORM, SQUARED_ERROR, Span, TWEEDIE_METRIC,
};
use super::{GpuScores, launch};
use crate::metric::{Curve, Metric, Pointwise, Sweep, block_rows};
use crate::objective::Link;
use crate::params::{MetricKind, Transform};
use crate::{Result, memory};

/// The spans that are swept at once, if the order of adding cannot change the area.
const SPANS: usize = 1024;

/// What one metric keeps on the device. It is uploaded when first needed.
pub struct GpuMetric {
    pub queue: Queue,
    /// The rows that have weight, unless all do. The other lists have a value for each of these.
    kept: Buffer<u32>,
    labels: Buffer<f64>,
    weights: Buffer<f32>,
    block_sums: Buffer<f64>,
    sums: Buffer<f64>,
    masses: Buffer<[f32; 2]>,
    /// Each pass of the sort merges the first into the second.
    entries: [Buffer<Entry>; 2],
    spans: Buffer<Span>,
}

impl GpuMetric {
    pub fn new(queue: &Queue) -> Self {
        GpuMetric {
            kept: queue.empty(),
            labels: queue.empty(),
            weights: queue.empty(),
            block_sums: queue.empty(),
            sums: queue.empty(),
            masses: queue.empty(),
            entries: [queue.empty(), queue.empty()],
            spans: queue.empty(),
            queue: queue.clone(),
        }
    }

    /// `None` if the host must compute this metric. Every call must pass the same one.
    pub fn evaluate(
        &mut self,
        metric: &Metric,
        link: &Link,
        scores: &GpuScores,
    ) -> Result<Option<f64>> {
        let (kept, outputs) = (metric.kept_rows(), scores.len / scores.bins.rows);
        match (metric.pointwise(), metric.curve()) {
            (Some(metric), _) => {
                let described = describe(metric, link, scores.bins.rows, outputs);
                (described.map(|described| self.mean(metric, described, kept, scores))).transpose()
            }
            (_, Some(curve)) if curve.kind == MetricKind::Auc && outputs == 1 => {
                self.auc(curve, kept, scores).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn mean(
        &mut self,
        metric: &Pointwise,
        mut described: types::Metric,
        kept: &[u32],
        scores: &GpuScores,
    ) -> Result<f64> {
        if self.labels.is_empty() {
            self.kept.write(kept)?;
            (self.weights).write(metric.weights.all().unwrap_or_default())?;
            self.labels = self.queue.upload(&metric.labels.doubles()?)?;
        }
        let columns = match described.kind {
            CLASS_ERROR | CLASS_LOG_LOSS => 1,
            _ => described.num_outputs as usize,
        };
        let (queue, blocks) = (&self.queue, described.rows.div_ceil(described.block));
        self.block_sums.reserve(blocks as usize)?;
        self.sums.reserve(columns)?;
        for column in 0..columns {
            described.first_score = (column * scores.bins.rows) as u64;
            described.first_label = (column % metric.targets * metric.rows) as u64;
            launch! {
                queue, sum_blocks[blocks as usize],
                &described, &scores.sums, &self.kept, &self.labels, &self.weights, &self.block_sums
            }?;
            let place = column as u32;
            launch! { queue, sum_in_order[1], &self.block_sums, &blocks, &self.sums, &place }?;
        }
        Ok(metric.finish(&self.sums.download(0..columns)?))
    }

    fn auc(&mut self, curve: &Curve, kept: &[u32], scores: &GpuScores) -> Result<f64> {
        if self.masses.is_empty() {
            self.kept.write(kept)?;
            let masses = memory::collected((0..curve.rows).map(|row| curve.masses(0, 0, row)))?;
            self.masses = self.queue.upload(&masses)?;
        }
        let count = if curve.has_exact_area() { SPANS } else { 1 };
        self.spans.reserve(count)?;
        (self.entries.iter_mut()).try_for_each(|entries| entries.reserve(curve.rows))?;
        let (queue, groups) = (&self.queue, self.queue.groups_for(curve.rows));
        let (rows, all_rows) = (curve.rows as u32, scores.bins.rows as u32);
        let [mut sorted, mut spare] = self.entries.each_ref();
        launch! {
            queue, list_scores[groups],
            &scores.sums, &self.kept, &rows, &all_rows, &self.masses, sorted
        }?;
        for pass in 0..rows.next_power_of_two().ilog2() {
            launch! { queue, merge_runs[groups], sorted, &rows, &(1u32 << pass), spare }?;
            (sorted, spare) = (spare, sorted);
        }
        launch! {
            queue, sweep_spans[queue.groups_for(count)],
            sorted, &rows, &(count as u32), &self.spans
        }?;
        let area = join(&self.spans.download(0..count)?).area(MetricKind::Auc);
        Ok(area.unwrap_or(curve.undefined))
    }
}

/// The sweep over all spans. A group of ties may run through several.
fn join(spans: &[Span]) -> Sweep {
    let (mut sweep, mut open) = (Sweep::default(), [0.0; 2]);
    for span in spans {
        open = [open[0] + span.first[0], open[1] + span.first[1]];
        if span.starts_group != 0 {
            sweep.add(MetricKind::Auc, open[0], open[1]);
            sweep.area += span.area + span.middle[1] * sweep.positive;
            sweep.positive += span.middle[0];
            sweep.negative += span.middle[1];
            open = span.last;
        }
    }
    sweep.add(MetricKind::Auc, open[0], open[1]);
    sweep
}

/// The metric in the kernels' terms, if they have it.
fn describe(metric: &Pointwise, link: &Link, rows: usize, outputs: usize) -> Option<types::Metric> {
    use MetricKind::*;
    let transform = match link.transform() {
        _ if !link.levels.is_empty() => return None,
        Transform::Identity => NO_TRANSFORM,
        Transform::Logistic => LOGISTIC_TRANSFORM,
        Transform::Exp => EXP_TRANSFORM,
        Transform::SignedSquare => SQUARE_TRANSFORM,
        Transform::Softmax => SOFTMAX_TRANSFORM,
        _ => return None,
    };
    let kind = match (metric.kind, transform) {
        (MultiError, _) => CLASS_ERROR,
        (MultiLogloss, _) => CLASS_LOG_LOSS,
        (_, SOFTMAX_TRANSFORM) => return None,
        (L2 | Rmse | R2, _) => SQUARED_ERROR,
        (L1, _) => ABSOLUTE_ERROR,
        (Tweedie | TweedieNloglik, _) if metric.argument > 1.0 => TWEEDIE_METRIC,
        (Poisson | Tweedie | TweedieNloglik, _) => POISSON_METRIC,
        (Gamma | GammaNloglik, _) => GAMMA_METRIC,
        (BinaryError, LOGISTIC_TRANSFORM) => BINARY_ERROR,
        (BinaryLogloss | CrossEntropy, LOGISTIC_TRANSFORM) => match metric.has_soft_labels {
            true => SOFT_LOG_LOSS,
            false => LOG_LOSS,
        },
        _ => return None,
    };
    Some(types::Metric {
        argument: metric.argument,
        floor: metric.floor,
        slope: link.sigmoid,
        kind,
        transform,
        rows: metric.rows as u32,
        all_rows: rows as u32,
        num_outputs: outputs as u32,
        block: block_rows(outputs) as u32,
        has_weights: metric.weights.all().is_some().into(),
        multiplies: metric.multiplies_probabilities().into(),
        first_class_wins_ties: metric.first_class_wins_ties.into(),
        ..types::Metric::default()
    })
}
