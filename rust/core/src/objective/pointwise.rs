//! Objectives whose outputs are each fitted by themselves, row by row: regression, binary
//! classification, one class against the rest, several targets and several quantiles.

use std::ops::Range;

use super::labels::{Domain, Weights};
use super::loss::{Loss, relative_weight};
use super::percentile::{Convention, Residuals};
use super::shares::{self, Share, TILE, tiles};
use super::{Link, Start};
use crate::dataset::{Compact, Metadata};
use crate::math::{exp, ln, ln_1p, weighted_sum};
use crate::params::{ObjectiveKind, Params};
use crate::threads::ForkJoinPool;
use crate::{Result, memory, vectorised};

/// Start scores keep a mean this far from the end of its range.
const MARGIN: f64 = 1e-15;

pub(super) struct Pointwise {
    rows: usize,
    labels: Compact,
    weights: Weights,
    /// The weights of percentiles, if they are not those of the rows.
    percentile_weights: Option<Weights>,
    convention: Convention,
    outputs: Vec<Output>,
}

struct Output {
    loss: Loss,
    /// Where this output's column of labels starts.
    offset: usize,
    /// The class that counts as 1, all others being 0.
    class: Option<f64>,
    /// Factors on the weight of rows with label 1, and of the others.
    class_weights: Option<(f32, f32)>,
}

fn choose_loss(params: &Params, metadata: &Metadata, output: usize) -> (Loss, Domain) {
    use ObjectiveKind::*;
    let logistic = |slope| Loss::Logistic { slope };
    let classes = match params.is_xgboost() {
        true => Domain::Probability,
        false => Domain::Binary,
    };
    let alpha = params
        .alpha
        .get(output)
        .or(params.alpha.first())
        .map_or(0.9, |&alpha| alpha);
    match params.objective {
        L1 => (Loss::Absolute, Domain::Real),
        Mape => (Loss::Relative, Domain::Real),
        // LightGBM holds the level in single precision, which decides ties between rows.
        Quantile => (
            Loss::Pinball {
                level: f64::from(alpha as f32),
            },
            Domain::Real,
        ),
        Huber => (Loss::Huber { corner: alpha }, Domain::Real),
        Fair => (
            Loss::Fair {
                scale: params.fair_c,
            },
            Domain::Real,
        ),
        PseudoHuber => (
            Loss::PseudoHuber {
                scale: params.huber_slope,
            },
            Domain::Real,
        ),
        SquaredLogError if params.is_xgboost() => (Loss::SquaredLog, Domain::Above(-1.0)),
        SquaredLogError => (Loss::Squared, Domain::Above(-1.0)),
        Poisson => (
            Loss::Poisson {
                damping: exp(params.poisson_max_delta_step),
            },
            Domain::NotNegative,
        ),
        Gamma if params.is_xgboost() => (Loss::Gamma, Domain::Above(0.0)),
        Gamma => (Loss::Gamma, Domain::NotNegative),
        Tweedie => (
            Loss::Tweedie {
                power: params.tweedie_variance_power,
            },
            Domain::NotNegative,
        ),
        Binary => (logistic(params.sigmoid), classes),
        LogitRaw => (logistic(1.0), classes),
        MulticlassOva => (logistic(params.sigmoid), Domain::Classes(params.num_class)),
        CrossEntropyLambda if metadata.weight.is_some() => (Loss::Exposure, Domain::Probability),
        CrossEntropy | CrossEntropyLambda => (logistic(1.0), Domain::Probability),
        Hinge => (Loss::Hinge, Domain::Binary),
        _ => (Loss::Squared, Domain::Real),
    }
}

impl Pointwise {
    pub fn new(params: &Params, metadata: &Metadata, link: &Link, user: &str) -> Result<Self> {
        let (loss, domain) = choose_loss(params, metadata, 0);
        domain.check(metadata, user)?;
        let labels = match domain {
            Domain::Binary => metadata.label.map(|label| f64::from(label > 0.0)),
            _ if link.undoes_log => metadata.label.map(ln_1p),
            _ if link.squares => metadata
                .label
                .map(|label| label.abs().sqrt().copysign(label)),
            _ => Ok(metadata.label.clone()),
        }?;
        let (rows, weights) = (metadata.num_rows, Weights::of(metadata)?);
        let mut percentile_weights = None;
        if loss == Loss::Relative {
            let mut values = memory::with_capacity(metadata.label.len())?;
            let weight = |index| weights.get(index % rows) * relative_weight(labels.get(index));
            values.extend((0..metadata.label.len()).map(|index| weight(index) as f32));
            percentile_weights = Some(Weights::new(Some(values), rows));
        }
        let output = |output| Output {
            loss: choose_loss(params, metadata, output).0,
            offset: if metadata.num_targets > 1 {
                output * rows
            } else {
                0
            },
            class: (params.objective == ObjectiveKind::MulticlassOva).then_some(output as f64),
            class_weights: None,
        };
        let mut objective = Pointwise {
            rows,
            labels,
            weights,
            percentile_weights,
            convention: if params.is_xgboost() {
                Convention::XgBoost
            } else {
                Convention::LightGbm
            },
            outputs: (0..link.num_outputs()).map(output).collect(),
        };
        for output in 0..objective.outputs.len() {
            objective.outputs[output].class_weights = objective.class_weights(params, output);
        }
        Ok(objective)
    }

    fn class_weights(&self, params: &Params, output: usize) -> Option<(f32, f32)> {
        use ObjectiveKind::*;
        let applies = match params.objective {
            Binary | MulticlassOva | LogitRaw => true,
            Regression | CrossEntropy | Gamma => params.is_xgboost(),
            _ => false,
        };
        let (mut positive, mut negative) = (params.scale_pos_weight, 1.0);
        if applies && params.is_unbalance {
            let positives = self.sum(output, None, |label| label);
            let ratio = (self.rows as f64 - positives) / positives;
            match ratio {
                0.0 | f64::INFINITY => {}
                ..1.0 => negative = 1.0 / ratio,
                _ => positive = ratio,
            }
        }
        (applies && (positive, negative) != (1.0, 1.0))
            .then_some((positive as f32, negative as f32))
    }

    /// The labels that one output is fitted to, for at most [`TILE`] rows.
    fn labels<'a>(
        &'a self,
        output: &Output,
        rows: Range<usize>,
        buffers: &'a mut [[f64; TILE]; 2],
    ) -> &'a [f64] {
        let [wide, marks] = buffers;
        let labels = self
            .labels
            .read(output.offset + rows.start..output.offset + rows.end, wide);
        let Some(class) = output.class else {
            return labels;
        };
        vectorised! {
            for (mark, &label) in marks.iter_mut().zip(labels) {
                *mark = f64::from(label == class);
            }
        }
        &marks[..labels.len()]
    }

    fn sum(&self, output: usize, weights: Option<&[f32]>, term: impl Fn(f64) -> f64) -> f64 {
        let (mut buffers, mut terms) = ([[0.0; TILE]; 2], [0.0; TILE]);
        let tile_sum = |rows: Range<usize>| {
            let labels = self.labels(&self.outputs[output], rows.clone(), &mut buffers);
            for (value, &label) in terms.iter_mut().zip(labels) {
                *value = term(label);
            }
            weighted_sum(&terms[..rows.len()], weights.map(|weights| &weights[rows]))
        };
        tiles(0..self.rows, TILE).map(tile_sum).sum()
    }

    fn mean(&self, output: usize, term: impl Fn(f64) -> f64) -> f64 {
        self.sum(output, self.weights.all(), term) / self.weights.total.max(f64::MIN_POSITIVE)
    }

    /// The step that one tree of one leaf would take from a score of zero.
    fn newton_step(&self, output: usize) -> f64 {
        let (mut buffers, mut sums) = ([[0.0; TILE]; 2], [0.0; 2]);
        for rows in tiles(0..self.rows, TILE) {
            let (len, [mut gradients, mut hessians]) = (rows.len(), [[0.0; TILE]; 2]);
            let (gradients, hessians) = (&mut gradients[..len], &mut hessians[..len]);
            self.derive(
                &self.outputs[output],
                rows,
                &[0.0; TILE],
                gradients,
                hessians,
                &mut buffers,
            );
            for (sum, values) in sums.iter_mut().zip([gradients, hessians]) {
                *sum += values.iter().map(|&value| f64::from(value)).sum::<f64>();
            }
        }
        -sums[0] / sums[1].max(1e-6)
    }

    pub fn start(&self, params: &Params, output: usize) -> Result<Start> {
        let Output {
            loss,
            class_weights,
            ..
        } = self.outputs[output];
        let mean = self.mean(output, |label| label);
        let percentile = |level| -> Result<f64> {
            let rows = memory::collected(0..self.rows as u32)?;
            let residuals = self.residuals(output, None);
            Ok(residuals
                .percentile(&[&rows], level, self.convention)?
                .unwrap_or(0.0))
        };
        let is_xgboost = params.is_xgboost();
        let score = match loss {
            Loss::Logistic { .. } if is_xgboost && params.objective == ObjectiveKind::LogitRaw => {
                class_weights.map_or(mean, |_| self.newton_step(output))
            }
            Loss::Gamma if is_xgboost && class_weights.is_some() => self.newton_step(output),
            Loss::Logistic { .. } | Loss::Squared if is_xgboost && class_weights.is_some() => {
                self.newton_step(output)
            }
            Loss::SquaredLog => self.newton_step(output),
            Loss::PseudoHuber { .. } => {
                // XGBoost's one step overshoots every label when they lie far from zero.
                let step = self.newton_step(output);
                let share_below = self.mean(output, |label| f64::from(label < step));
                match is_xgboost && share_below > 0.0 && share_below < 1.0 {
                    true => step,
                    false => percentile(0.5)?,
                }
            }
            Loss::Hinge if params.is_xgboost() => f64::from(mean > 0.5),
            // Within the margin, or one class would have no gradient and no tree could split.
            Loss::Hinge => 2.0 * mean - 1.0,
            _ if params.objective == ObjectiveKind::CrossEntropyLambda => {
                ln((exp(mean) - 1.0).max(MARGIN))
            }
            Loss::Logistic { slope } => {
                let share = mean.clamp(MARGIN, 1.0 - MARGIN);
                ln(share / (1.0 - share)) / slope
            }
            Loss::Poisson { .. } | Loss::Gamma | Loss::Tweedie { .. } => {
                ln(if mean > 0.0 { mean } else { MARGIN })
            }
            _ => loss.percentile().map_or(Ok(mean), percentile)?,
        };
        let has_both_classes = || mean > 0.0 && self.mean(output, |label| 1.0 - label) > 0.0;
        let is_binary = matches!(
            params.objective,
            ObjectiveKind::Binary | ObjectiveKind::MulticlassOva
        );
        Ok(Start {
            score,
            needs_training: !is_binary || is_xgboost || has_both_classes(),
        })
    }

    fn derive(
        &self,
        output: &Output,
        rows: Range<usize>,
        scores: &[f64],
        gradients: &mut [f32],
        hessians: &mut [f32],
        buffers: &mut [[f64; TILE]; 2],
    ) {
        let labels = self.labels(output, rows.clone(), buffers);
        let exposures = self.weights.slice(rows.clone()).unwrap_or_default();
        output
            .loss
            .derive(scores, labels, exposures, gradients, hessians);
        for values in [gradients, hessians] {
            if let Some((positive, negative)) = output.class_weights {
                vectorised! {
                    for (value, &label) in values.iter_mut().zip(labels) {
                        *value *= if label == 1.0 { positive } else { negative };
                    }
                }
            }
            if output.loss != Loss::Exposure {
                self.weights.apply(rows.start, values);
            }
        }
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
                let (mut buffers, mut discarded) = ([[0.0; TILE]; 2], [0.0; TILE]);
                for (index, output) in self.outputs.iter().enumerate() {
                    let scores = &scores[index * self.rows..];
                    for rows in tiles(share.rows.clone(), TILE) {
                        let place = rows.start - share.rows.start..rows.end - share.rows.start;
                        let hessians = match share.hessians.get_mut(index) {
                            Some(hessians) => &mut hessians[place.clone()],
                            None => &mut discarded[..place.len()],
                        };
                        let gradients = &mut share.gradients[index][place];
                        self.derive(
                            output,
                            rows.clone(),
                            &scores[rows],
                            gradients,
                            hessians,
                            &mut buffers,
                        );
                    }
                }
            },
        );
    }

    pub fn has_constant_hessian(&self) -> bool {
        let is_unit =
            |output: &Output| output.loss.has_unit_hessian() && output.class_weights.is_none();
        self.weights.all().is_none() && self.outputs.iter().all(is_unit)
    }

    pub fn renews_leaves(&self) -> bool {
        self.outputs[0].loss.percentile().is_some()
    }

    fn residuals<'a>(&'a self, output: usize, scores: Option<&'a [f64]>) -> Residuals<'a> {
        let offset = self.outputs[output].offset;
        let weights = match &self.percentile_weights {
            Some(weights) => weights.slice(offset..offset + self.rows),
            None => self.weights.all(),
        };
        Residuals {
            labels: &self.labels,
            offset,
            scores,
            weights,
        }
    }

    pub fn leaf_value(
        &self,
        output: usize,
        rows: &[&[u32]],
        scores: &[f64],
    ) -> Result<Option<f64>> {
        let Some(level) = self.outputs[output].loss.percentile() else {
            return Ok(None);
        };
        self.residuals(output, Some(scores))
            .percentile(rows, level, self.convention)
    }

    /// One row's weighted loss at `score`.
    pub fn loss(&self, output: usize, row: usize, score: f64) -> Option<f64> {
        let Output {
            loss,
            offset,
            class,
            class_weights,
        } = self.outputs[output];
        let label = self.labels.get(offset + row);
        let label = class.map_or(label, |class| f64::from(label == class));
        let factor =
            class_weights.map_or(1.0, |(one, other)| if label == 1.0 { one } else { other });
        loss.value(score, label, self.weights.get(row) * f64::from(factor))
    }
}
