//! Metrics that average a loss over the rows, and over the outputs if there are several.

use std::ops::Range;

use super::shared::add_blocks;
use super::{map_blocks, positive_shares};
use crate::dataset::Compact;
use crate::math::{SUM_LANES, exp, ln, ln_1p, ln_factorial, softplus, sum_of, weighted_sum};
use crate::objective::{Labels, Link, Weights, probability_of_event, relative_weight};
use crate::params::{MetricChoice, MetricKind, ObjectiveKind, Params};
use crate::threads::ForkJoinPool;
use crate::{Result, memory, vectorised};

use MetricKind::*;

/// Scores that one block holds.
pub const BLOCK_VALUES: usize = 2048;
/// Probabilities that are multiplied in [`SUM_LANES`] products. Sixteen at the floor still have a
/// normal product.
pub const PRODUCT_RUN: usize = 16 * SUM_LANES;

/// The rows of one block, for a model with this many outputs.
pub fn block_rows(outputs: usize) -> usize {
    (BLOCK_VALUES / outputs).max(128)
}

pub struct Pointwise {
    pub kind: MetricKind,
    pub rows: usize,
    pub targets: usize,
    pub labels: Compact,
    pub weights: Weights,
    /// The metric's own number: a scale, power, threshold or count.
    pub argument: f64,
    /// The least probability or mean whose log is taken.
    pub floor: f64,
    /// Whether a label may lie between the two classes.
    pub has_soft_labels: bool,
    pub first_class_wins_ties: bool,
    /// For R², each target's variance.
    variances: Vec<f64>,
}

impl Pointwise {
    pub fn new(choice: &MetricChoice, params: &Params, source: &Labels) -> Result<Self> {
        let (kind, descriptor) = (choice.kind, choice.descriptor(params));
        let labels = match kind {
            BinaryLogloss | BinaryError => positive_shares(params, source)?,
            _ => source.checked(descriptor.labels)?,
        };
        let (rows, weights) = (source.metadata.num_rows, source.weights()?);
        let variance = |labels: &[f64]| {
            let mean = weights.sum(labels)? / weights.total;
            let square = |label: &f64| (label - mean) * (label - mean);
            let squares = memory::collected(labels.iter().map(square))?;
            Ok(match weights.owners.are_equal(labels.iter().copied())? {
                true => 0.0,
                false => weights.sum(&squares)? / weights.total,
            })
        };
        Ok(Self {
            kind,
            rows,
            targets: source.metadata.num_targets.max(1),
            has_soft_labels: weights.owners.any(!matches!(labels, Compact::Bytes(_)))?,
            // Only the threshold of `binary_error` has no parameter to come from.
            argument: choice.argument_in(params).unwrap_or(0.5),
            floor: descriptor.log_floor,
            first_class_wins_ties: params.conventions().first_class_wins_ties,
            variances: match kind {
                R2 => labels
                    .doubles()?
                    .chunks(rows)
                    .map(variance)
                    .collect::<Result<_>>()?,
                _ => Vec::new(),
            },
            labels,
            weights,
        })
    }

    pub fn evaluate(&self, scores: &[f64], link: &Link, pool: &ForkJoinPool) -> Result<f64> {
        let outputs = scores.len() / self.rows;
        let mut link = link.clone();
        link.outputs = outputs;
        let blocks = map_blocks(self.rows, block_rows(outputs), pool, |rows| {
            self.sum_block(scores, &link, rows)
        });
        let blocks: Vec<_> = blocks.into_iter().collect::<Result<_>>()?;
        let (columns, owners) = (blocks[0].len(), &self.weights.owners);
        Ok(self.finish(&add_blocks(owners, columns, blocks.iter())?))
    }

    /// Whether this is a log loss that [`Pointwise::sum_log_loss`] can sum.
    pub fn multiplies_probabilities(&self) -> bool {
        let is_log_loss = matches!(self.kind, BinaryLogloss | MultiLogloss);
        is_log_loss && self.weights.all().is_none() && !self.has_soft_labels
    }

    /// The metric, given each column's weighted loss over all rows.
    pub fn finish(&self, sums: &[f64]) -> f64 {
        let (columns, owners) = (sums.len(), &self.weights.owners);
        let finish = |column: usize| {
            let sum = sums[column];
            let mean = sum / self.weights.total;
            match self.kind {
                // LightGBM reports this one as a sum.
                GammaDeviance => sum,
                CrossEntropyLambda => sum / owners.total(self.rows) as f64,
                R2 => match self.variances[column % self.targets] {
                    0.0 => f64::from(mean <= 1e-15),
                    variance => 1.0 - mean / variance,
                },
                _ => mean,
            }
        };
        let mean = (0..columns).map(finish).sum::<f64>() / columns as f64;
        let is_root = matches!(self.kind, Rmse | Rmsle);
        if is_root { mean.sqrt() } else { mean }
    }

    /// The weighted loss of some rows: one sum for each output, or one for all the classes.
    fn sum_block(&self, scores: &[f64], link: &Link, rows: Range<usize>) -> Result<Vec<f64>> {
        let len = rows.len();
        let mut values = memory::with_capacity(len * link.outputs)?;
        for column in scores.chunks_exact(self.rows) {
            values.extend_from_slice(&column[rows.clone()]);
        }
        // A softmax keeps the order of the classes.
        if !(self.kind == MultiError && link.objective == ObjectiveKind::Multiclass) {
            link.transform_columns(&mut values);
        }
        if let BinaryLogloss | BinaryError | CrossEntropy | KullbackLeibler = self.kind {
            link.to_probabilities(&mut values);
        }
        let (mut buffer, mut weights) = (vec![0.0; len], self.weights.slice(rows.clone()));
        if matches!(self.kind, MultiLogloss | MultiError) {
            values = self.compare_classes(&values, self.labels.read(rows.clone(), &mut buffer));
        }
        if self.kind == CrossEntropyLambda {
            // Here a weight is an exposure, and not a factor on the loss.
            let is_raw = link.objective == ObjectiveKind::Custom;
            for (value, row) in values.iter_mut().zip(rows.clone().cycle()) {
                let rate = if is_raw { softplus(*value) } else { *value };
                *value = probability_of_event(rate * self.weights.get(row));
            }
            weights = None;
        }
        let sum = |(output, values): (usize, &mut [f64])| {
            let offset = output % self.targets * self.rows;
            let span = offset + rows.start..offset + rows.end;
            let labels = self.labels.read(span, &mut buffer);
            if self.multiplies_probabilities() {
                return self.sum_log_loss(values, labels);
            }
            let has_levels = matches!(self.kind, Quantile | Expectile);
            let level = link.levels.get(output).filter(|_| has_levels);
            self.to_losses(values, labels, level.map_or(self.argument, |&level| level));
            weighted_sum(values, weights)
        };
        Ok(values.chunks_exact_mut(len).enumerate().map(sum).collect())
    }

    /// Unweighted log loss, which needs only one log for the product of many probabilities.
    fn sum_log_loss(&self, probabilities: &mut [f64], labels: &[f64]) -> f64 {
        let (floor, is_own_class) = (self.floor, self.kind == MultiLogloss);
        vectorised! {
            for (p, &label) in probabilities.iter_mut().zip(labels) {
                let own = if is_own_class | (label > 0.0) { *p } else { 1.0 - *p };
                *p = if own < floor { floor } else { own };
            }
            let mut sum = 0.0;
            for group in probabilities.chunks(PRODUCT_RUN) {
                let (mut products, (vectors, rest)) = ([1.0; SUM_LANES], group.as_chunks::<SUM_LANES>());
                for vector in vectors {
                    for lane in 0..SUM_LANES {
                        products[lane] *= vector[lane];
                    }
                }
                sum -= sum_of(&products, &products, #[inline(always)] |product, _| ln(product));
                sum -= ln(rest.iter().product());
            }
            sum
        }
    }

    /// For each row, the probability given to its class, or how many classes beat it.
    fn compare_classes(&self, values: &[f64], labels: &[f64]) -> Vec<f64> {
        let len = labels.len();
        let own: Vec<_> = (0..len)
            .map(|row| values[labels[row] as usize * len + row])
            .collect();
        if self.kind == MultiLogloss {
            return own;
        }
        let (mut better, first_wins_ties) = (vec![0.0; len], self.first_class_wins_ties);
        vectorised! {
            for (class, column) in values.chunks_exact(len).enumerate() {
                let class = class as f64;
                for (((better, &value), &own), &label) in better.iter_mut().zip(column).zip(&own).zip(labels) {
                    let tie_counts = (class < label) | (!first_wins_ties & (class > label));
                    *better += f64::from((value > own) | ((value == own) & tie_counts));
                }
            }
        }
        better
    }

    /// Replaces each prediction with its loss.
    fn to_losses(&self, values: &mut [f64], labels: &[f64], argument: f64) {
        macro_rules! each {
            (|$prediction:ident, $label:pat_param| $loss:expr) => {
                vectorised! {
                    for (value, &label) in values.iter_mut().zip(labels) {
                        let ($prediction, $label) = (*value, label);
                        *value = $loss;
                    }
                }
            };
        }
        let floor = self.floor;
        match self.kind {
            L2 | Rmse | R2 => each!(|mean, label| (mean - label) * (mean - label)),
            L1 => each!(|median, label| (median - label).abs()),
            Quantile => each!(
                |quantile, label| (label - quantile) * (argument - f64::from(label < quantile))
            ),
            Expectile => each!(|centre, label| {
                let weight = (argument - f64::from(centre >= label)).abs();
                weight * (centre - label) * (centre - label)
            }),
            Mape => each!(|median, label| (median - label).abs() * relative_weight(label)),
            Huber => each!(|centre, label| {
                let inner = (centre - label).abs().min(argument);
                inner * ((centre - label).abs() - 0.5 * inner)
            }),
            Fair => each!(|centre, label| {
                let size = (centre - label).abs();
                argument * (size - argument * ln_1p(size / argument))
            }),
            PseudoHuber => each!(|centre, label| {
                let square = (centre - label) * (centre - label);
                square / (1.0 + (1.0 + square / (argument * argument)).sqrt())
            }),
            Rmsle => each!(|mean, label| {
                let error = ln((1.0 + mean).max(1e-6) / (1.0 + label));
                error * error
            }),
            Tweedie | TweedieNloglik if argument > 1.0 => each!(|mean, label| {
                let mean = mean.max(floor);
                exp((1.0 - argument) * ln(mean))
                    * (mean / (2.0 - argument) + label / (argument - 1.0))
            }),
            Poisson | Tweedie | TweedieNloglik => {
                each!(|mean, label| mean.max(floor) - label * ln(mean.max(floor)))
            }
            PoissonNloglik => {
                each!(|mean, label| mean.max(floor) - label * ln(mean.max(floor))
                    + ln_factorial(label))
            }
            Gamma | GammaNloglik => each!(|mean, label| label / mean + ln(mean)),
            GammaDeviance | MeanGammaDeviance => each!(|mean, label| {
                // XGBoost's shift keeps the deviance of a zero finite.
                let shift = if label > 0.0 { 0.0 } else { 1e-6 };
                let ratio = (label + shift) / (mean + shift);
                2.0 * (ratio - ln(ratio) - 1.0)
            }),
            BinaryError => each!(|p, label| if p > argument { 1.0 - label } else { label }),
            MultiError => each!(|better, _| f64::from(better >= argument)),
            MultiLogloss => each!(|p, _| negative_log(p, floor)),
            KullbackLeibler if self.has_soft_labels => each!(|p, label| {
                cross_entropy(p, label, floor) - cross_entropy(label, label, f64::MIN_POSITIVE)
            }),
            _ if self.has_soft_labels => each!(|p, label| cross_entropy(p, label, floor)),
            _ => each!(|p, label| negative_log(if label > 0.0 { p } else { 1.0 - p }, floor)),
        }
    }
}

#[inline(always)]
fn negative_log(p: f64, floor: f64) -> f64 {
    -ln(if p < floor { floor } else { p })
}

#[inline(always)]
fn cross_entropy(p: f64, label: f64, floor: f64) -> f64 {
    label * negative_log(p, floor) + (1.0 - label) * negative_log(1.0 - p, floor)
}
