//! Metrics that sweep a threshold down the scores: the ROC and precision-recall curves.

use std::borrow::Cow;

use super::sort::{Masses, for_each_tie};
use super::{positive_shares, shared};
use crate::dataset::Compact;
use crate::math::{ln, ln_1p};
use crate::objective::{Labels, Link, Weights};
use crate::params::{Domain, MetricChoice, MetricKind, Params};
use crate::threads::ForkJoinPool;
use crate::{Result, memory};

/// The area under a curve, built up one group of tied scores at a time.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Sweep {
    pub positive: f64,
    pub negative: f64,
    pub area: f64,
}

impl Sweep {
    /// Takes in the weights of the next group.
    #[inline(always)]
    pub fn add(&mut self, kind: MetricKind, positive: f64, negative: f64) {
        let (before, taken) = (self.positive, self.positive + self.negative);
        self.area += match kind {
            MetricKind::AveragePrecision => {
                positive * (before + positive)
                    / (taken + positive + negative).max(f64::MIN_POSITIVE)
            }
            // Precision integrated over recall, with the group's classes arriving evenly mixed.
            MetricKind::AucPr if positive > 0.0 => {
                let purity = positive / (positive + negative);
                let growth = if taken > 0.0 {
                    ln_1p((positive + negative) / taken)
                } else {
                    0.0
                };
                purity * (positive + (before - purity * taken) * growth)
            }
            MetricKind::AucPr => 0.0,
            _ => negative * (before + 0.5 * positive),
        };
        self.positive += positive;
        self.negative += negative;
    }

    /// `None` unless both classes came.
    pub fn area(&self, kind: MetricKind) -> Option<f64> {
        let width = if kind == MetricKind::Auc {
            self.negative
        } else {
            1.0
        };
        (self.positive > 0.0 && self.negative > 0.0).then(|| self.area / (self.positive * width))
    }

    pub fn over(
        kind: MetricKind,
        scores: &[f64],
        pool: &ForkJoinPool,
        masses: impl Fn(usize) -> Masses + Sync,
    ) -> Result<Sweep> {
        let mut sweep = Sweep::default();
        for_each_tie(
            scores,
            pool,
            masses,
            #[inline(always)]
            |positive, negative, _| sweep.add(kind, positive, negative),
        )?;
        Ok(sweep)
    }
}

pub struct Curve {
    pub kind: MetricKind,
    pub rows: usize,
    /// Classes, or else how much each row counts as positive.
    labels: Compact,
    weights: Weights,
    targets: usize,
    has_classes: bool,
    /// For `ams`, the share of rows that are accepted.
    accepted: f64,
    /// The result when there is only one class.
    pub undefined: f64,
}

impl Curve {
    pub fn new(choice: &MetricChoice, params: &Params, source: &Labels) -> Result<Self> {
        let (metadata, has_classes) = (&source.metadata, params.num_class > 1);
        let labels = match has_classes {
            true => source.checked(Domain::Classes)?,
            false => positive_shares(params, source)?,
        };
        Ok(Self {
            kind: choice.kind,
            rows: metadata.num_rows,
            labels,
            weights: source.weights()?,
            targets: metadata.num_targets.max(1),
            has_classes,
            accepted: choice.argument.unwrap_or(0.0),
            undefined: params.conventions().undefined_auc,
        })
    }

    /// Whether every row counts as 1 in one class, so that the AUC's sums are exact in any order.
    pub fn has_exact_area(&self) -> bool {
        let is_whole = self.weights.all().is_none() && matches!(self.labels, Compact::Bytes(_));
        is_whole && self.rows <= 1 << (f64::MANTISSA_DIGITS / 2 + 1)
    }

    #[inline(always)]
    pub fn masses(&self, output: usize, offset: usize, row: usize) -> Masses {
        let (label, weight) = (self.labels.get(offset + row), self.weights.get(row));
        let share = if self.has_classes {
            f64::from(label == output as f64)
        } else {
            label
        };
        [(share * weight) as f32, ((1.0 - share) * weight) as f32]
    }

    /// The mean over the outputs. A class is judged against the rest, and AUC weighs it by size.
    pub fn evaluate(&self, scores: &[f64], link: &Link, pool: &ForkJoinPool) -> Result<f64> {
        if self.kind == MetricKind::Ams {
            return self.median_significance(&scores[..self.rows], pool);
        }
        let mut scores = Cow::Borrowed(scores);
        if self.has_classes {
            scores = Cow::Owned(memory::copied(&scores)?);
            link.transform_columns(scores.to_mut());
        }
        let (mut sum, mut total) = (0.0, 0.0);
        for (output, scores) in scores.chunks(self.rows).enumerate() {
            let offset = output % self.targets * self.rows;
            let (owners, masses) = (&self.weights.owners, |row| self.masses(output, offset, row));
            let sweep = match owners.link() {
                Some(link) => shared::sweep(self.kind, scores, pool, masses, owners, link)?,
                None => Sweep::over(self.kind, scores, pool, masses)?,
            };
            if let Some(area) = sweep.area(self.kind) {
                let is_by_size = self.has_classes && self.kind == MetricKind::Auc;
                let weight = if is_by_size { sweep.positive } else { 1.0 };
                (sum, total) = (sum + weight * area, total + weight);
            }
        }
        Ok(if total > 0.0 {
            sum / total
        } else {
            self.undefined
        })
    }

    /// The Higgs challenge's score for the top rows, or at the best threshold if all are accepted.
    fn median_significance(&self, scores: &[f64], pool: &ForkJoinPool) -> Result<f64> {
        let (mut signal, mut background, mut best) = (0.0, 10.0, 0f64);
        let significance = |signal: f64, background: f64| {
            (2.0 * ((signal + background) * ln(1.0 + signal / background) - signal))
                .max(0.0)
                .sqrt()
        };
        let wanted = (self.accepted as f32 * self.rows as f32) as usize;
        let seeks_best = wanted == 0 || wanted >= self.rows;
        let mut left = if seeks_best { self.rows } else { wanted };
        for_each_tie(
            scores,
            pool,
            |row| self.masses(0, 0, row),
            |positive, negative, rows| {
                let taken = left.min(rows) as f64 / rows as f64;
                (signal, background) = (signal + taken * positive, background + taken * negative);
                left = left.saturating_sub(rows);
                if seeks_best && left > 0 {
                    best = best.max(significance(signal, background));
                }
            },
        )?;
        Ok(if seeks_best {
            best
        } else {
            significance(signal, background)
        })
    }
}
