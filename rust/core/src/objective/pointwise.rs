//! Objectives whose outputs are each fitted by themselves, row by row: regression, binary
//! classification, one class against the rest, several targets and several levels.

use std::ops::Range;

use super::labels::{Labels, Weights, with_spare_bits};
use super::loss::relative_weight;
use super::row_blocks::{Round, TILE, tiles};
use super::{Link, cumulative};
use crate::dataset::Compact;
use crate::math::{ln, ln_1p, weighted_sum};
use crate::params::{Domain, Loss, LossOf, Params, Start, Transform};
use crate::{Result, memory, vectorised};

/// A start score keeps its probability this far from 0 and 1.
const MARGIN: f64 = 1e-15;

pub struct Pointwise {
    pub rows: usize,
    pub labels: Compact,
    pub weights: Weights,
    /// The weights of percentiles, if they are not those of the rows.
    pub percentile_weights: Option<Weights>,
    pub has_exclusive_percentiles: bool,
    /// Whether the labels lie so far apart that a robust loss is nearly straight at many rows.
    /// Newton steps then crawl or overshoot, so leaves are fitted to the residuals instead.
    pub has_wide_labels: bool,
    /// Whether to call [`Pointwise::damp_fitted_rows`].
    pub damps_fitted_rows: bool,
    /// If the scores are [`cumulative`], the factor on their hessians.
    cumulative_damping: Option<f64>,
    pub spare_bits: u32,
    pub outputs: Vec<Output>,
}

/// Room for a tile of labels as doubles, and as indicators of one class.
type Buffers = [[f64; TILE]; 2];

#[derive(Clone, Copy)]
pub struct Output {
    pub loss: Loss,
    /// Where this output's column of labels starts.
    pub offset: usize,
    /// The class that counts as 1, all others being 0.
    pub class: Option<f64>,
    /// Factors on the weight of rows with label 1, and of the others.
    pub class_weights: Option<(f32, f32)>,
}

impl Pointwise {
    pub fn new(params: &Params, source: &Labels, loss_of: LossOf) -> Result<Self> {
        let (metadata, domain) = (&source.metadata, params.descriptor().labels);
        let link = Link::from_params(params, metadata.num_targets);
        let labels = source.checked(domain)?;
        let labels = match domain {
            Domain::Binary => labels.map(|label| f64::from(label > 0.0))?,
            _ if link.undoes_log => labels.map(ln_1p)?,
            _ if link.squares => labels.map(|label| label.abs().sqrt().copysign(label))?,
            _ => labels,
        };
        let (rows, weights) = (metadata.num_rows, source.weights()?);
        let mut percentile_weights = None;
        if loss_of(params, 0) == Loss::Relative {
            let mut values = memory::with_capacity(labels.len())?;
            let weight = |index| weights.get(index % rows) * relative_weight(labels.get(index));
            values.extend((0..labels.len()).map(|index| weight(index) as f32));
            percentile_weights = Some(Weights::new(Some(values), metadata)?);
        }
        let output = |output| Output {
            loss: match loss_of(params, output) {
                // With exposures of 1 it is plain log loss, which is faster.
                Loss::Exposure if metadata.weight.is_none() => Loss::Logistic(1.0),
                loss => loss,
            },
            offset: output % metadata.num_targets.max(1) * rows,
            class: (domain == Domain::Classes).then_some(output as f64),
            class_weights: None,
        };
        let is_percentile = loss_of(params, 0).percentile().is_some();
        // All of a round's trees move the highest level, and together must not overshoot it.
        let damping = (link.outputs as f64 * params.learning_rate).max(1.0);
        let mut objective = Pointwise {
            rows,
            labels,
            damps_fitted_rows: is_percentile && weights.has_heavy_rows()?,
            weights,
            percentile_weights,
            has_exclusive_percentiles: params.conventions().has_exclusive_percentiles,
            spare_bits: params.conventions().spare_gradient_bits,
            has_wide_labels: false,
            cumulative_damping: link.is_cumulative.then_some(damping),
            outputs: (0..link.num_outputs()).map(output).collect(),
        };
        for output in 0..objective.outputs.len() {
            objective.outputs[output].class_weights = objective.class_weights(params, output)?;
            objective.has_wide_labels |= objective.is_wide(output)?;
        }
        Ok(objective)
    }

    fn class_weights(&self, params: &Params, output: usize) -> Result<Option<(f32, f32)>> {
        let applies = params.descriptor().reads("scale_pos_weight");
        let (mut positive, mut negative) = (params.scale_pos_weight, 1.0);
        if applies && params.is_unbalance {
            // As in LightGBM, rows are counted and not weighed.
            let counts = (0..self.rows).map(|row| f32::from(self.weights.get(row) > 0.0));
            let counts = memory::collected(counts)?;
            let positives = self.sum(output, Some(&counts), |label| label)?;
            let ratio = self.sum(output, Some(&counts), |label| 1.0 - label)? / positives;
            match ratio {
                0.0 | f64::INFINITY => {}
                ..1.0 => negative = 1.0 / ratio,
                _ => positive = ratio,
            }
        }
        let is_weighted = applies && (positive, negative) != (1.0, 1.0);
        Ok(is_weighted.then_some((positive as f32, negative as f32)))
    }

    /// The labels that one output is fitted to, for at most [`TILE`] rows.
    fn labels<'a>(&'a self, output: usize, rows: Range<usize>, into: &'a mut Buffers) -> &'a [f64] {
        let ([wide, indicators], Output { offset, class, .. }) = (into, self.outputs[output]);
        let labels = self
            .labels
            .read(offset + rows.start..offset + rows.end, wide);
        let Some(class) = class else {
            return labels;
        };
        vectorised! {
            for (indicator, &label) in indicators.iter_mut().zip(labels) {
                *indicator = f64::from(label == class);
            }
        }
        &indicators[..labels.len()]
    }

    /// The label that one output is fitted to in one row.
    fn label(&self, output: usize, row: usize) -> f64 {
        let Output { offset, class, .. } = self.outputs[output];
        let label = self.labels.get(offset + row);
        class.map_or(label, |class| f64::from(label == class))
    }

    fn sum(
        &self,
        output: usize,
        weights: Option<&[f32]>,
        term: impl Fn(f64) -> f64,
    ) -> Result<f64> {
        if self.weights.owners.is_shared() {
            let weight = |row: usize| weights.map_or(1.0, |weights| f64::from(weights[row]));
            let term = |row| term(self.label(output, row)) * weight(row);
            return self.weights.owners.sum_in_blocks(self.rows, TILE, term);
        }
        let (mut buffers, mut terms) = ([[0.0; TILE]; 2], [0.0; TILE]);
        let tile_sum = |rows: Range<usize>| {
            let labels = self.labels(output, rows.clone(), &mut buffers);
            for (value, &label) in terms.iter_mut().zip(labels) {
                *value = term(label);
            }
            weighted_sum(&terms[..rows.len()], weights.map(|weights| &weights[rows]))
        };
        Ok(tiles(0..self.rows, TILE).map(tile_sum).sum())
    }

    pub fn mean(&self, output: usize, term: impl Fn(f64) -> f64) -> Result<f64> {
        let sum = self.sum(output, self.weights.all(), term)?;
        Ok(sum / self.weights.total.max(f64::MIN_POSITIVE))
    }

    /// The step that one tree of one leaf would take from `score`.
    fn newton_step(&self, output: usize, score: f64) -> Result<f64> {
        // For the gradients and for the hessians, the sums of earlier tiles and of the present one.
        let (mut buffers, mut sums) = ([[0.0; TILE]; 2], [[0.0; 2]; 2]);
        (self.weights.owners).in_order(self.rows, &mut sums, |sums, span| {
            for part in span.blocks(TILE) {
                let (mut tile, len) = ([[0.0; TILE]; 2], part.rows.len());
                let into = tile.each_mut().map(|values| &mut values[..len]);
                self.derivatives(output, part.rows, &[score; TILE], into, &mut buffers);
                for ([earlier, sum], values) in sums.iter_mut().zip(tile) {
                    if part.first.is_multiple_of(TILE) {
                        *earlier += std::mem::take(sum);
                    }
                    values.iter().for_each(|&value| *sum += f64::from(value));
                }
            }
        })?;
        let [gradient, hessian] = sums.map(|[earlier, last]: [f64; 2]| earlier + last);
        Ok(-gradient / hessian.max(1e-6))
    }

    /// An output's start score, and whether it has more to learn.
    pub fn start(&self, params: &Params, output: usize) -> Result<(f64, bool)> {
        let (descriptor, settings) = (params.descriptor(), self.outputs[output]);
        let weighs_classes = settings.class_weights.is_some();
        let mean = self.mean(output, |label| label)?;
        let percentile = || -> Result<f64> {
            let rows = memory::collected(0..self.rows as u32)?;
            Ok(self.percentile(output, &[&rows], None)?.unwrap_or(0.0))
        };
        let score = match (descriptor.start, settings.loss) {
            _ if weighs_classes && params.conventions().class_weights_affect_start => {
                self.newton_step(output, 0.0)?
            }
            _ if self.has_wide_labels => percentile()?,
            (Start::FromMean(score_of), _) => score_of(mean),
            (Start::LogOdds, Loss::Logistic(slope)) => {
                let share = mean.clamp(MARGIN, 1.0 - MARGIN);
                ln(share / (1.0 - share)) / slope
            }
            (Start::NewtonStepFromMean, _) => mean + self.newton_step(output, mean)?,
            (Start::Percentile, _) => percentile()?,
            (Start::NewtonStepOrMedian, _) => {
                let step = self.newton_step(output, 0.0)?;
                match self.mean(output, |label| f64::from(label < step))? {
                    share_below if share_below > 0.0 && share_below < 1.0 => step,
                    _ => percentile()?,
                }
            }
            _ => self.newton_step(output, 0.0)?,
        };
        let is_binary =
            params.objective.is_classification() && descriptor.transform == Transform::Logistic;
        let learns = !is_binary || mean > 0.0 && self.mean(output, |label| 1.0 - label)? > 0.0;
        Ok((score, learns))
    }

    fn derivatives(
        &self,
        output: usize,
        rows: Range<usize>,
        scores: &[f64],
        [gradients, hessians]: [&mut [f32]; 2],
        buffers: &mut Buffers,
    ) {
        let labels = self.labels(output, rows.clone(), buffers);
        let exposures = self.weights.slice(rows.clone()).unwrap_or_default();
        let output = &self.outputs[output];
        output
            .loss
            .derivatives(scores, labels, exposures, gradients, hessians);
        if self.has_wide_labels {
            hessians.fill(1.0);
        }
        for values in [gradients, hessians] {
            if let Some((positive, negative)) = output.class_weights {
                vectorised! {
                    for (value, &label) in values.iter_mut().zip(labels) {
                        *value *= if label == 1.0 { positive } else { negative };
                    }
                }
            }
            if let bits @ 1.. = self.spare_bits {
                vectorised! { values.iter_mut().for_each(|v| *v = with_spare_bits(*v, bits)) }
            }
            if output.loss != Loss::Exposure {
                self.weights.apply(rows.start, values);
            }
        }
    }

    pub(super) fn gradients(&self, round: &mut Round) -> Result<()> {
        let scores = round.scores;
        if let Some(damping) = self.cumulative_damping {
            let mut predictions = memory::copied(scores)?;
            cumulative::accumulate(&mut predictions, self.rows);
            self.gradients_at(&predictions, round);
            cumulative::chain_rule(round, self.rows, damping);
        } else {
            self.gradients_at(scores, round);
        }
        if self.damps_fitted_rows {
            self.damp_fitted_rows(scores, round.gradients)?;
        }
        Ok(())
    }

    fn gradients_at(&self, scores: &[f64], round: &mut Round) {
        round.for_each_block(self.rows, |block| {
            let (mut buffers, mut unused) = ([[0.0; TILE]; 2], [0.0; TILE]);
            for (output, scores) in scores.chunks(self.rows).enumerate() {
                for rows in tiles(block.rows.clone(), TILE) {
                    let (gradients, mut hessians) = block.of(output, &rows);
                    if hessians.is_empty() {
                        hessians = &mut unused[..rows.len()];
                    }
                    let into = [gradients, hessians];
                    self.derivatives(output, rows.clone(), &scores[rows], into, &mut buffers);
                }
            }
        });
    }

    pub fn has_unit_hessians(&self) -> bool {
        let is_unit = |each: &Output| each.loss.has_unit_hessian() && each.class_weights.is_none();
        self.weights.all().is_none() && (self.has_wide_labels || self.outputs.iter().all(is_unit))
    }

    /// One row's weighted loss at `score`.
    pub fn loss(&self, output: usize, row: usize, score: f64) -> Option<f64> {
        let (loss, label) = (self.outputs[output].loss, self.label(output, row));
        let (positive, negative) = self.outputs[output].class_weights.unwrap_or((1.0, 1.0));
        let factor = f64::from(if label == 1.0 { positive } else { negative });
        loss.value(score, label, self.weights.get(row) * factor)
    }
}
