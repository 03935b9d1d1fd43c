//! Objectives that fit a whole distribution, with an output for each parameter.
//!
//! Trees fit their own rows too well, so those rows' residuals understate the spread. A few rows
//! are therefore kept from every tree. The others say where the spread is wider or narrower, and
//! these [`HeldOutRows`] say how wide it is overall.

mod held_out;
mod start;

use held_out::HeldOutRows;

use super::labels::Labels;
use super::predictive::{Derivatives, SPREAD, Scores};
use super::row_blocks::{Round, TILE, tiles};
use crate::dataset::Compact;
use crate::math::sum_of;
use crate::params::{Likelihood, Params};
use crate::{Result, memory, vectorised};

/// No residual pulls the spread's trees harder than one of six standard deviations.
const STRONGEST_PULL: f64 = 35.0;
/// How far a spread's score may fall below its start. Labels with no noise would never stop it.
const LONGEST_FALL: f64 = 16.0;
/// Keeps a derivative finite in single precision.
const LARGEST_DERIVATIVE: f64 = 1e38;

pub struct DistributionLoss {
    likelihood: Likelihood,
    labels: Compact,
    /// Zero for the rows that no tree sees.
    weights: Vec<f32>,
    mean_weight: f64,
    held_out: HeldOutRows,
    /// On top of any offsets.
    pub starts: Scores,
    /// What the last gradients' round adds to each output, for all rows alike.
    pub shifts: Scores,
}

impl DistributionLoss {
    pub(super) fn new(params: &Params, source: &Labels, likelihood: Likelihood) -> Result<Self> {
        let (metadata, labels) = (
            &source.metadata,
            source.checked(params.descriptor().labels)?,
        );
        let mut weights = match &metadata.weight {
            Some(weights) => memory::copied(weights)?,
            None => memory::filled(1.0, metadata.num_rows)?,
        };
        let offsets = metadata.init_score.as_deref().unwrap_or_default();
        let starts = start::scores(likelihood, &labels, &weights, offsets)?;
        let mean_weight = source.weights()?.total / metadata.num_rows.max(1) as f64;
        let held_out = HeldOutRows::take(likelihood, &labels, &mut weights, params.objective_seed)?;
        Ok(Self {
            likelihood,
            labels,
            weights,
            mean_weight,
            held_out,
            starts,
            shifts: Scores::default(),
        })
    }

    /// Whether each output's trees split. Degrees of freedom are the same for all rows.
    pub(super) fn needs_training(&self) -> Vec<bool> {
        Vec::from_iter((0..self.likelihood.num_parameters()).map(|output| output <= SPREAD))
    }

    /// The longest step of an output's leaves. A step on a log scale is linear in the labels, so
    /// one far above its prediction would overshoot.
    pub fn longest_step(&self, output: usize) -> f64 {
        match self.likelihood {
            _ if output >= SPREAD => 1.0,
            Likelihood::Gamma | Likelihood::NegativeBinomial => 2.0,
            Likelihood::Normal | Likelihood::StudentT => f64::INFINITY,
        }
    }

    pub(super) fn gradients(&mut self, round: &mut Round) -> Result<()> {
        let (scores, rows) = (round.scores, self.weights.len());
        self.shifts = self.held_out.best_shifts(scores, self.starts)?;
        let floor = self.starts[SPREAD] - LONGEST_FALL;
        round.for_each_block(rows, |block| {
            let mut buffer = [0.0; TILE];
            for tile in tiles(block.rows.clone(), TILE) {
                let labels = self.labels.read(tile.clone(), &mut buffer);
                let column = |output: usize| {
                    &scores[output.min(self.likelihood.num_parameters() - 1) * rows..][tile.clone()]
                };
                let rows = Tile {
                    scores: std::array::from_fn(column),
                    labels,
                    weights: &self.weights[tile.clone()],
                };
                // A loop for each family, so that each can be vectorised.
                macro_rules! fill {
                    ($($family:ident),+) => {
                        match self.likelihood {$(
                            Likelihood::$family => vectorised! {
                                rows.fill(block.of(0, &tile), #[inline(always)] |scores, label| {
                                    Likelihood::$family.at(scores).mean_derivatives(label)
                                });
                                rows.fill(block.of(SPREAD, &tile), #[inline(always)] |scores, label| {
                                    let at = Likelihood::$family.at(scores);
                                    let [gradient, hessian] = at.spread_derivatives(label);
                                    let most = if scores[SPREAD] > floor { f64::MAX } else { 0.0 };
                                    [gradient.max(-STRONGEST_PULL).min(most), hessian]
                                });
                            },
                        )+}
                    };
                }
                fill!(Normal, StudentT, Gamma, NegativeBinomial);
            }
        });
        let spread = SPREAD * rows..(SPREAD + 1) * rows;
        round.gradients[spread.end..].fill(0.0);
        round.hessians[spread.end..].fill(0.0);
        self.standardise(
            &mut round.gradients[spread.clone()],
            &mut round.hessians[spread],
        );
        Ok(())
    }

    /// Takes out the step that all rows share, which is the held-out rows' to decide. Then divides
    /// by the dispersion, so that a split's gain is a chi-squared statistic whatever the weights.
    fn standardise(&self, gradients: &mut [f32], hessians: &mut [f32]) {
        vectorised! {
            let total = sum_of(hessians, hessians, |hessian, _| hessian.into()).max(1e-300);
            let step = sum_of(gradients, gradients, |gradient, _| gradient.into()) / total;
            let centred = |gradient: f32, hessian: f32| f64::from(gradient) - step * f64::from(hessian);
            let squares = sum_of(gradients, hessians, |g, h| centred(g, h) * centred(g, h));
            // The floor keeps rounding errors from looking like evidence.
            let factor = 1.0 / (squares / total).max(1e-6 * self.mean_weight).max(1e-300);
            for (gradient, hessian) in gradients.iter_mut().zip(hessians) {
                *gradient = (centred(*gradient, *hessian) * factor) as f32;
                *hessian = (f64::from(*hessian) * factor) as f32;
            }
        }
    }
}

/// A run of rows.
struct Tile<'a> {
    scores: [&'a [f64]; 3],
    labels: &'a [f64],
    weights: &'a [f32],
}

impl Tile<'_> {
    #[inline(always)]
    fn fill(
        &self,
        (gradients, hessians): (&mut [f32], &mut [f32]),
        derivatives: impl Fn(Scores, f64) -> Derivatives,
    ) {
        let len = self.labels.len();
        let [first, second, third] = self.scores.map(|column| &column[..len]);
        let (gradients, hessians) = (&mut gradients[..len], &mut hessians[..len]);
        for (row, &weight) in self.weights[..len].iter().enumerate() {
            let scores = [first[row], second[row], third[row]];
            let [gradient, hessian] = derivatives(scores, self.labels[row]);
            let weighted = |value: f64| {
                (value * f64::from(weight)).clamp(-LARGEST_DERIVATIVE, LARGEST_DERIVATIVE) as f32
            };
            (gradients[row], hessians[row]) = (weighted(gradient), weighted(hessian));
        }
    }
}
