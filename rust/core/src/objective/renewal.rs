//! Leaf renewal: losses that are straight, or nearly so, have no useful Newton step, so each leaf's
//! value is fitted to its residuals once the tree is grown.

use super::labels::{Weights, weighted_rows};
use super::percentile::Residuals;
use super::pointwise::{Output, Pointwise};
use super::row_blocks::TILE;
use crate::dataset::Compact;
use crate::{Result, memory};

/// Labels are wide if over a tenth of them lie this many of the loss's scales from their mean. That
/// is as far as Huber's Newton steps can go in 100 rounds at the default learning rate.
const WIDE_DISTANCE: f64 = 10.0;
/// [`Pointwise::damp_fitted_rows`] leaves the gradient of a residual above this percentile whole.
const FULL_GRADIENT_LEVEL: f64 = 0.9;
/// It keeps this share of any gradient, so that far outliers cannot silence the other rows.
const LEAST_GRADIENT_SHARE: f64 = 0.05;

impl Pointwise {
    /// See [`Pointwise::has_wide_labels`].
    pub fn is_wide(&self, output: usize) -> Result<bool> {
        let Some(scale) = self.outputs[output].loss.scale() else {
            return Ok(false);
        };
        let mean = self.mean(output, |label| label)?;
        let is_far = |label: f64| f64::from((label - mean).abs() > WIDE_DISTANCE * scale);
        Ok(self.mean(output, is_far)? > 0.1)
    }

    pub fn renews_leaves(&self) -> bool {
        self.has_wide_labels || self.outputs[0].loss.percentile().is_some()
    }

    /// The weights of one output's percentiles, and where its rows start in them.
    fn weights_of_percentiles(&self, output: usize) -> (&Weights, usize) {
        match &self.percentile_weights {
            Some(weights) => (weights, self.outputs[output].offset),
            None => (&self.weights, 0),
        }
    }

    /// One output's labels less `scores`, and the loss's percentile, or else the median.
    fn residuals<'a>(&'a self, output: usize, scores: Option<&'a [f64]>) -> (Residuals<'a>, f64) {
        let Output { loss, offset, .. } = self.outputs[output];
        let (all, first) = self.weights_of_percentiles(output);
        let weights = all.slice(first..first + self.rows);
        let residuals = Residuals {
            labels: &self.labels,
            offset,
            scores,
            weights: weights.filter(|_| !all.is_uniform),
        };
        (residuals, loss.percentile().unwrap_or(0.5))
    }

    /// The loss's percentile, or else the median, of the labels of `rows` less their `scores`.
    pub fn percentile(
        &self,
        output: usize,
        rows: &[&[u32]],
        scores: Option<&[f64]>,
    ) -> Result<Option<f64>> {
        if self.weights_of_percentiles(output).0.has_zeros || self.weights.owners.is_shared() {
            return Ok(self.percentiles(output, &[rows.to_vec()], scores)?[0]);
        }
        let (residuals, level) = self.residuals(output, scores);
        residuals.percentile(rows, level, self.has_exclusive_percentiles)
    }

    /// [`Pointwise::percentile`] for each of several leaves, less their rows of weight zero.
    fn percentiles(
        &self,
        output: usize,
        leaves: &[Vec<&[u32]>],
        scores: Option<&[f64]>,
    ) -> Result<Vec<Option<f64>>> {
        let (weights, first) = self.weights_of_percentiles(output);
        let weighted = |rows: &Vec<&[u32]>| {
            let mut rows = memory::joined(rows)?;
            rows.retain(|&row| weights.get(first + row as usize) > 0.0);
            Ok(rows)
        };
        let lists: Vec<_> = leaves.iter().map(weighted).collect::<Result<_>>()?;
        let (residuals, level) = self.residuals(output, scores);
        residuals.percentiles(
            &lists,
            level,
            self.has_exclusive_percentiles,
            &weights.owners,
        )
    }

    /// A percentile of the residuals. A robust loss takes one step down its gradient from their
    /// median, as in Friedman's "Greedy Function Approximation" (2001).
    pub fn leaf_value(
        &self,
        output: usize,
        rows: &[&[u32]],
        scores: &[f64],
    ) -> Result<Option<f64>> {
        let percentile = self.percentile(output, rows, Some(scores))?;
        let Some(median) = percentile.filter(|_| self.has_wide_labels) else {
            return Ok(percentile);
        };
        let (mut sum, mut total) = (0.0, 0.0);
        self.for_each_gradient(output, rows, scores, median, |_, [gradient, weight]| {
            (sum, total) = (sum + gradient, total + weight);
        });
        Ok(Some(median - sum / total))
    }

    /// [`Pointwise::leaf_value`] for each leaf, over the rows that all workers have in it.
    pub fn shared_leaf_values(
        &self,
        output: usize,
        leaves: &[Vec<&[u32]>],
        scores: &[f64],
    ) -> Result<Vec<Option<f64>>> {
        let medians = self.percentiles(output, leaves, Some(scores))?;
        if !self.has_wide_labels {
            return Ok(medians);
        }
        let mut lists = Vec::new();
        for (rows, median) in leaves.iter().zip(&medians) {
            let mut list = memory::with_capacity(rows.iter().map(|rows| rows.len()).sum())?;
            let keep = |row, terms| list.push((row, terms));
            self.for_each_gradient(output, rows, scores, median.unwrap_or(0.0), keep);
            lists.push(list);
        }
        let sums = self.weights.owners.sum_lists(self.rows, &lists)?;
        let value = |(median, [sum, total]): (Option<f64>, [f64; 2])| Some(median? - sum / total);
        Ok(medians.into_iter().zip(sums).map(value).collect())
    }

    /// Visits each row with its weighted gradient once its score has moved by `step`, and its weight.
    fn for_each_gradient(
        &self,
        output: usize,
        rows: &[&[u32]],
        scores: &[f64],
        step: f64,
        mut visit: impl FnMut(u32, [f64; 2]),
    ) {
        let Output { loss, offset, .. } = self.outputs[output];
        let (mut errors, [mut gradients, mut hessians]) = ([0.0; TILE], [[0.0; TILE]; 2]);
        for rows in rows.iter().flat_map(|rows| rows.chunks(TILE)) {
            for (error, &row) in errors.iter_mut().zip(rows) {
                *error = step + scores[row as usize] - self.labels.get(offset + row as usize);
            }
            let errors = &errors[..rows.len()];
            loss.derivatives(errors, &[0.0; TILE], &[], &mut gradients, &mut hessians);
            for (&gradient, &row) in gradients.iter().zip(rows) {
                let weight = self.weights.get(row as usize);
                visit(row, [f64::from(gradient) * weight, weight]);
            }
        }
    }

    /// Shrinks the gradients of the rows that are nearly fitted.
    ///
    /// A percentile loss's gradient has only a residual's sign. With a few heavy rows, one that is
    /// fitted then shares a leaf with one that is far off, holds the leaf's percentile near zero,
    /// and the same tree comes again and again. Smaller gradients let a split separate the two.
    pub fn damp_fitted_rows(&self, scores: &[f64], gradients: &mut [f32]) -> Result<()> {
        let rows = [weighted_rows(self.weights.all().unwrap_or_default())?];
        let columns = std::iter::zip(scores.chunks(self.rows), gradients.chunks_mut(self.rows));
        for (output, (scores, gradients)) in self.outputs.iter().zip(columns) {
            let size = |row: usize| (self.labels.get(output.offset + row) - scores[row]).abs();
            let sizes = Compact::Doubles(memory::collected((0..self.rows).map(size))?.into());
            let residuals = Residuals {
                labels: &sizes,
                offset: 0,
                scores: None,
                weights: self.weights.all(),
            };
            let large =
                residuals.percentiles(&rows, FULL_GRADIENT_LEVEL, false, &self.weights.owners)?;
            let large = large[0].unwrap_or(0.0).max(f64::MIN_POSITIVE);
            for (gradient, size) in gradients.iter_mut().zip(sizes.iter()) {
                *gradient *= (size / large).clamp(LEAST_GRADIENT_SHARE, 1.0) as f32;
            }
        }
        Ok(())
    }
}
