//! Several classes, of which each row has one.

use super::Start;
use super::labels::{Domain, Weights};
use super::shares::{self, Share, tiles};
use crate::dataset::{Compact, Metadata};
use crate::math::{exp, exp_f32, ln};
use crate::params::Params;
use crate::threads::ForkJoinPool;
use crate::{Result, vectorised};

/// Rows that pass through all classes together.
const TILE: usize = 256;

pub(super) struct Softmax {
    rows: usize,
    classes: usize,
    labels: Compact,
    weights: Weights,
    /// A factor on p (1 - p), which makes up for fitting each class as if the others stood still.
    hessian_factor: f32,
}

impl Softmax {
    pub fn new(params: &Params, metadata: &Metadata, user: &str) -> Result<Self> {
        let classes = params.num_class;
        Domain::Classes(classes).check(metadata, user)?;
        Ok(Softmax {
            rows: metadata.num_rows,
            classes,
            labels: metadata.label.clone(),
            weights: Weights::of(metadata)?,
            hessian_factor: match params.is_xgboost() {
                true => 2.0,
                false => classes as f32 / (classes as f32 - 1.0),
            },
        })
    }

    pub fn starts(&self, params: &Params) -> Vec<Start> {
        let mut shares = vec![0.0; self.classes];
        for row in 0..self.rows {
            shares[self.labels.get(row) as usize] += self.weights.get(row);
        }
        let total = shares.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let shares = shares.iter().map(|weight| weight / total);
        if params.is_xgboost() {
            let scores = shares.map(|share| ln(share + 1e-6));
            let centre = scores.clone().sum::<f64>() / self.classes as f64;
            return scores.map(|score| Start::at(score - centre)).collect();
        }
        let start = |share: f64| Start {
            score: ln(share.max(1e-15)),
            needs_training: share > 1e-15 && share < 1.0 - 1e-15,
        };
        shares.map(start).collect()
    }

    pub fn gradients(
        &self,
        scores: &[f64],
        gradients: &mut [f32],
        hessians: &mut [f32],
        pool: &ForkJoinPool,
    ) {
        shares::for_each(
            self.rows,
            gradients,
            hessians,
            pool,
            |share: &mut Share<'_>| {
                let mut buffer = [0.0; TILE];
                for rows in tiles(share.rows.clone(), TILE) {
                    let place = rows.start - share.rows.start..rows.end - share.rows.start;
                    let labels = self.labels.read(rows.clone(), &mut buffer);
                    let columns = scores
                        .chunks_exact(self.rows)
                        .map(|column| &column[rows.clone()]);
                    let weights = self.weights.slice(rows.clone()).unwrap_or(&[1.0; TILE]);
                    vectorised! { self.derive(columns, labels, weights, share, place) }
                }
            },
        );
    }

    #[inline(always)]
    fn derive<'a>(
        &self,
        columns: impl Iterator<Item = &'a [f64]> + Clone,
        labels: &[f64],
        weights: &[f32],
        share: &mut Share<'_>,
        place: std::ops::Range<usize>,
    ) {
        let len = place.len().min(TILE);
        let mut highest = [f64::NEG_INFINITY; TILE];
        for column in columns.clone() {
            for (highest, &score) in highest.iter_mut().zip(column) {
                *highest = if score > *highest { score } else { *highest };
            }
        }
        // The leaders' odds are summed apart from the rest, so that 1 - p keeps its digits.
        let [mut leaders, mut rest, mut inverse, mut classes] = [[0f32; TILE]; 4];
        for (column, odds) in columns.zip(&mut share.gradients) {
            let (column, odds) = (&column[..len], &mut odds[place.start..][..len]);
            for row in 0..len {
                odds[row] = (column[row] - highest[row]) as f32;
            }
            for value in odds.iter_mut() {
                *value = exp_f32(*value, 60.0);
            }
            for row in 0..len {
                let value = odds[row];
                leaders[row] += if value == 1.0 { value } else { 0.0 };
                rest[row] += if value == 1.0 { 0.0 } else { value };
            }
        }
        let (labels, weights) = (&labels[..len], &weights[..len]);
        for row in 0..len {
            inverse[row] = 1.0 / (leaders[row] + rest[row]);
            classes[row] = labels[row] as f32;
        }
        let factor = self.hessian_factor;
        for (class, (gradients, hessians)) in share
            .gradients
            .iter_mut()
            .zip(&mut share.hessians)
            .enumerate()
        {
            let (gradients, hessians) = (
                &mut gradients[place.start..][..len],
                &mut hessians[place.start..][..len],
            );
            for row in 0..len {
                let yes = gradients[row] * inverse[row];
                let no = (leaders[row] - gradients[row] + rest[row]) * inverse[row];
                gradients[row] = weights[row]
                    * if classes[row] == class as f32 {
                        -no
                    } else {
                        yes
                    };
                hessians[row] = weights[row] * (factor * yes * no);
            }
        }
    }

    /// One row's weighted loss when `step` is added to its score for the class `moved`.
    pub fn loss(&self, scores: &[f64], row: usize, moved: usize, step: f64) -> f64 {
        let score = |class: usize| {
            scores[class * self.rows + row] + if class == moved { step } else { 0.0 }
        };
        let highest = (0..self.classes)
            .map(score)
            .fold(f64::NEG_INFINITY, f64::max);
        let odds: f64 = (0..self.classes)
            .map(|class| exp(score(class) - highest))
            .sum();
        self.weights.get(row) * (highest - score(self.labels.get(row) as usize) + ln(odds))
    }
}
