//! Metrics that sweep a threshold down the scores: the ROC and precision-recall curves.

use super::positive_share;
use super::sort::for_each_tie;
use crate::dataset::Metadata;
use crate::math::{ln, ln_1p};
use crate::objective::{Domain, Labels, Link, Weights};
use crate::params::{MetricChoice, MetricKind, Params};
use crate::threads::Crew;
use crate::{Result, memory};

/// The area under a curve, built up one group of tied scores at a time.
#[derive(Clone, Copy, Default)]
pub(super) struct Sweep {
    pub positive: f64,
    pub negative: f64,
    area: f64,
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

    /// Sweeps down `scores`. `masses` gives a row's weight as a positive and as a negative.
    #[inline(always)]
    pub fn over(
        kind: MetricKind,
        scores: &[f64],
        crew: &Crew,
        masses: impl Fn(usize) -> [f32; 2],
    ) -> Sweep {
        let mut sweep = Sweep::default();
        for_each_tie(
            scores,
            crew,
            #[inline(always)]
            |group| {
                let mass = |index: usize| masses(group[index].row()).map(f64::from);
                let [positive, negative] = (1..group.len())
                    .map(mass)
                    .fold(mass(0), |a, b| [a[0] + b[0], a[1] + b[1]]);
                sweep.add(kind, positive, negative);
            },
        );
        sweep
    }
}

pub(super) struct Curve {
    kind: MetricKind,
    rows: usize,
    truth: Truth,
    /// For `ams`, the share of rows that are accepted.
    accepted: f64,
    /// The result when there is only one class.
    undefined: f64,
}

enum Truth {
    /// Each row's weight as a positive and as a negative, target-major.
    Masses(Vec<[f32; 2]>),
    /// Each class is judged against the rest, and counts as much as it weighs.
    Classes(Labels, Weights),
}

impl Curve {
    pub fn new(
        choice: &MetricChoice,
        params: &Params,
        metadata: &Metadata,
        user: &str,
    ) -> Result<Self> {
        let (rows, weights) = (metadata.num_rows, Weights::of(metadata)?);
        let truth = if params.num_class > 1 {
            Domain::Classes(params.num_class).check(metadata, user)?;
            Truth::Classes(Labels::new(&metadata.label, |label| label)?, weights)
        } else {
            let share = positive_share(params, metadata, user)?;
            let mut masses = memory::with_capacity(metadata.label.len())?;
            masses.extend(
                metadata
                    .label
                    .iter()
                    .zip((0..rows).cycle())
                    .map(|(&label, row)| {
                        [share(label), 1.0 - share(label)]
                            .map(|share| (share * weights.get(row)) as f32)
                    }),
            );
            Truth::Masses(masses)
        };
        Ok(Self {
            kind: choice.kind,
            rows,
            truth,
            accepted: choice.argument.unwrap_or(0.0),
            undefined: if params.is_xgboost() { f64::NAN } else { 1.0 },
        })
    }

    pub fn evaluate(&self, scores: &[f64], link: &Link, crew: &Crew) -> f64 {
        let (mut sum, mut total, kind) = (0.0, 0.0, self.kind);
        let mut add = |sweep: Sweep, weight: f64| {
            if let Some(area) = sweep.area(kind) {
                (sum, total) = (sum + weight * area, total + weight);
            }
        };
        match &self.truth {
            Truth::Masses(masses) if kind == MetricKind::Ams => {
                return self.median_significance(&scores[..self.rows], masses, crew);
            }
            Truth::Masses(masses) => {
                for (scores, masses) in scores
                    .chunks(self.rows)
                    .zip(masses.chunks(self.rows).cycle())
                {
                    add(Sweep::over(kind, scores, crew, |row| masses[row]), 1.0);
                }
            }
            Truth::Classes(labels, weights) => {
                let mut chances = scores.to_vec();
                link.transform_columns(&mut chances);
                for (class, chances) in chances.chunks(self.rows).enumerate() {
                    let sweep = Sweep::over(kind, chances, crew, |row| {
                        let is_own = labels.get(row) == class as f64;
                        [is_own, !is_own].map(|counts| f32::from(counts) * weights.get(row) as f32)
                    });
                    add(sweep, sweep.positive);
                }
            }
        }
        if total > 0.0 {
            sum / total
        } else {
            self.undefined
        }
    }

    /// The Higgs challenge's score for the top rows, or at the best threshold if all are accepted.
    fn median_significance(&self, scores: &[f64], masses: &[[f32; 2]], crew: &Crew) -> f64 {
        let (mut signal, mut background, mut best) = (0.0, 10.0, 0f64);
        let significance = |signal: f64, background: f64| {
            (2.0 * ((signal + background) * ln(1.0 + signal / background) - signal))
                .max(0.0)
                .sqrt()
        };
        let wanted = (self.accepted as f32 * self.rows as f32) as usize;
        let seeks_best = wanted == 0 || wanted >= self.rows;
        let mut left = if seeks_best { self.rows } else { wanted };
        for_each_tie(scores, crew, |group| {
            for entry in group.iter().take(left) {
                signal += f64::from(masses[entry.row()][0]);
                background += f64::from(masses[entry.row()][1]);
            }
            left = left.saturating_sub(group.len());
            if seeks_best && left > 0 {
                best = best.max(significance(signal, background));
            }
        });
        if seeks_best {
            best
        } else {
            significance(signal, background)
        }
    }
}
