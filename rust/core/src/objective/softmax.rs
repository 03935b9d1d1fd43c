//! Several classes, of which each row has one.

use std::ops::Range;

use super::OutputStart;
use super::labels::{Labels, Weights};
use super::row_blocks::{self, RowBlock, tiles};
use crate::dataset::Compact;
use crate::math::{exp, exp_f32, ln};
use crate::params::{Domain, Params, Start};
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
    pub fn new(params: &Params, labels: &Labels) -> Result<Self> {
        let (classes, factor) = (
            params.num_class,
            params.conventions().softmax_hessian_factor,
        );
        Ok(Softmax {
            rows: labels.metadata.num_rows,
            classes,
            labels: labels.checked(Domain::Classes)?,
            weights: labels.weights()?,
            hessian_factor: factor.unwrap_or(classes as f32 / (classes as f32 - 1.0)),
        })
    }

    pub fn starts(&self, start: Start) -> Vec<OutputStart> {
        let mut shares = vec![0.0; self.classes];
        for row in 0..self.rows {
            shares[self.labels.get(row) as usize] += self.weights.get(row);
        }
        let total = shares.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let shares = shares.iter().map(|weight| weight / total);
        if matches!(start, Start::CentredLogShares) {
            let scores = shares.map(|share| ln(share + 1e-6));
            let centre = scores.clone().sum::<f64>() / self.classes as f64;
            return scores
                .map(|score| OutputStart::at(score - centre))
                .collect();
        }
        let start = |share: f64| OutputStart {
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
        row_blocks::for_each(self.rows, gradients, hessians, pool, |block| {
            let mut buffer = [0.0; TILE];
            for rows in tiles(block.rows.clone(), TILE) {
                let labels = self.labels.read(rows.clone(), &mut buffer);
                vectorised! { self.derivatives(scores, labels, rows, block) }
            }
        });
    }

    #[inline(always)]
    fn derivatives(
        &self,
        scores: &[f64],
        labels: &[f64],
        rows: Range<usize>,
        block: &mut RowBlock,
    ) {
        let (first, len) = (rows.start - block.rows.start, rows.len().min(TILE));
        let columns = scores
            .chunks_exact(self.rows)
            .map(|column| &column[rows.clone()]);
        let weights = self.weights.slice(rows.clone()).unwrap_or(&[1.0; TILE]);
        let mut highest = [f64::NEG_INFINITY; TILE];
        for column in columns.clone() {
            for (highest, &score) in highest.iter_mut().zip(column) {
                *highest = if score > *highest { score } else { *highest };
            }
        }
        // Terms of exactly 1, from the highest scores, are summed apart so that 1 - p keeps its digits.
        let [mut ones, mut rest, mut inverse, mut classes] = [[0f32; TILE]; 4];
        for (column, odds) in columns.zip(&mut block.gradients) {
            let (column, odds) = (&column[..len], &mut odds[first..][..len]);
            for row in 0..len {
                odds[row] = (column[row] - highest[row]) as f32;
            }
            for value in odds.iter_mut() {
                *value = exp_f32(*value, 60.0);
            }
            for row in 0..len {
                let value = odds[row];
                ones[row] += if value == 1.0 { value } else { 0.0 };
                rest[row] += if value == 1.0 { 0.0 } else { value };
            }
        }
        let (labels, weights) = (&labels[..len], &weights[..len]);
        for row in 0..len {
            inverse[row] = 1.0 / (ones[row] + rest[row]);
            classes[row] = labels[row] as f32;
        }
        let factor = self.hessian_factor;
        for class in 0..self.classes {
            let (gradients, hessians) = block.of(class, &rows);
            let (gradients, hessians) = (&mut gradients[..len], &mut hessians[..len]);
            for row in 0..len {
                let yes = gradients[row] * inverse[row];
                let no = (ones[row] - gradients[row] + rest[row]) * inverse[row];
                let is_own = classes[row] == class as f32;
                gradients[row] = weights[row] * if is_own { -no } else { yes };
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
