//! LambdaMART's lambdas: the gradient and hessian that each pair of rows in a ranked list adds.
//!
//! Swapping the rows at ranks `i < j` changes each of our metrics by
//! `min(|gain[i] - gain[j]|, cap) * |as_upper[i] - as_lower[j]|`, so one kernel serves them all.

use crate::math::exp_f32;
use crate::{Result, memory, vectorised};

const LANES: usize = 16;
/// Odds are taken against a new base once they fall below this, before they can underflow.
const LEAST_ODDS: f32 = 1e-8;

/// One query's rows in rank order, each column padded to whole vectors.
pub(super) struct List {
    len: usize,
    /// How far each score lies below the best.
    pub lag: Vec<f32>,
    pub gain: Vec<f32>,
    /// The rank's discount when the row is the upper of a pair, and when it is the lower.
    pub as_upper: Vec<f32>,
    pub as_lower: Vec<f32>,
    /// Without the factors of the logistic function's slope.
    pub gradient: Vec<f32>,
    pub hessian: Vec<f32>,
    /// The exponential of each score, relative to a row above it.
    odds: Vec<f32>,
    /// What each top row has gathered from the rows below it, lane by lane.
    own: Vec<[[f32; LANES]; 2]>,
    /// Gains with their ranks, for drawing pairs.
    pub by_gain: Vec<(f32, usize)>,
}

/// How a pair is weighted.
#[derive(Clone, Copy)]
pub(super) struct Rule {
    /// The slope of the logistic function.
    pub slope: f32,
    /// The largest difference of gains that counts.
    pub cap: f32,
    /// A pair's weight is divided by `offset + factor * (the distance between its scores)`.
    pub offset: f32,
    pub factor: f32,
}

/// What one row brings to a pair.
#[derive(Clone, Copy)]
struct PairRow {
    lag: f32,
    gain: f32,
    discount: f32,
    odds: f32,
}

/// What one pair adds.
pub(super) struct Lambda {
    /// To the lower row's gradient, and with the other sign to the upper's.
    pub gradient: f32,
    pub hessian: f32,
    pub weight: f32,
}

#[inline(always)]
fn lambda(rule: Rule, upper: PairRow, lower: PairRow) -> Lambda {
    let difference = upper.gain - lower.gain;
    let size = if difference.abs() < rule.cap {
        difference.abs()
    } else {
        rule.cap
    };
    let damping = rule.offset + rule.factor * (lower.lag - upper.lag).abs();
    let total = upper.odds + lower.odds;
    let inverse = 1.0 / (total * damping);
    let scaled = size * (upper.discount - lower.discount).abs() * inverse;
    Lambda {
        gradient: scaled
            * if difference > 0.0 {
                lower.odds
            } else {
                -upper.odds
            },
        hessian: scaled * upper.odds * (lower.odds * inverse * damping),
        weight: scaled * total,
    }
}

#[inline(always)]
fn odds(rule: Rule, lag: f32) -> f32 {
    exp_f32(-rule.slope * lag.max(0.0), 50.0)
}

#[inline(always)]
fn total(lanes: [f32; LANES]) -> f32 {
    let eight: [f32; 8] = std::array::from_fn(|lane| lanes[lane] + lanes[lane + 8]);
    let four: [f32; 4] = std::array::from_fn(|lane| eight[lane] + eight[lane + 4]);
    (four[0] + four[2]) + (four[1] + four[3])
}

/// The whole vectors of `column` from the one at `first`.
#[inline(always)]
fn vectors(column: &mut [f32], first: usize, count: usize) -> &mut [[f32; LANES]] {
    &mut column.as_chunks_mut().0[first..][..count]
}

impl List {
    /// With room for a query of this many rows.
    pub fn with_capacity(rows: usize) -> Result<Self> {
        let column = || memory::with_capacity(rows.next_multiple_of(LANES));
        Ok(Self {
            len: 0,
            lag: column()?,
            gain: column()?,
            as_upper: column()?,
            as_lower: column()?,
            gradient: column()?,
            hessian: column()?,
            odds: column()?,
            own: Vec::new(),
            by_gain: memory::with_capacity(rows)?,
        })
    }

    pub fn reset(&mut self, len: usize) {
        self.len = len;
        let inputs = [
            &mut self.lag,
            &mut self.gain,
            &mut self.as_upper,
            &mut self.as_lower,
        ];
        let outputs = [&mut self.gradient, &mut self.hessian, &mut self.odds];
        for column in inputs.into_iter().chain(outputs) {
            column.clear();
            column.resize(len.next_multiple_of(LANES), 0.0);
        }
    }

    /// The lambda between two ranks, `upper` being the better.
    pub fn lambda(&self, rule: Rule, upper: usize, lower: usize) -> Lambda {
        let side = |rank: usize, discount: f32, odds| PairRow {
            lag: self.lag[rank],
            gain: self.gain[rank],
            discount,
            odds,
        };
        let odds = odds(rule, self.lag[lower] - self.lag[upper]);
        lambda(
            rule,
            side(upper, self.as_upper[upper], 1.0),
            side(lower, self.as_lower[lower], odds),
        )
    }

    /// Adds the lambdas of each of the `top` rows with all below it. Returns their summed size.
    pub fn add_top_pairs(&mut self, rule: Rule, top: usize) -> f32 {
        vectorised! {
            let mut size = [0.0; LANES];
            for rank in 0..top.min(self.len - 1) {
                if self.odds[rank] < LEAST_ODDS {
                    let (base, first) = (self.lag[rank], rank / LANES * LANES);
                    for (value, lag) in self.odds[first..].iter_mut().zip(&self.lag[first..]) {
                        *value = odds(rule, lag - base);
                    }
                }
                self.add_pairs_below(rule, rank, &mut size);
            }
            // Summing across lanes here keeps that slow step out of the loop above.
            for (rank, [gradient, hessian]) in self.own.drain(..).enumerate() {
                self.gradient[rank] -= total(gradient);
                self.hessian[rank] += total(hessian);
            }
            total(size)
        }
    }

    #[inline(always)]
    fn add_pairs_below(&mut self, rule: Rule, rank: usize, size: &mut [f32; LANES]) {
        let upper = PairRow {
            lag: self.lag[rank],
            gain: self.gain[rank],
            discount: self.as_upper[rank],
            odds: self.odds[rank],
        };
        let (mut gradient, mut hessian) = ([0.0; LANES], [0.0; LANES]);
        let (first, below) = ((rank + 1) / LANES, (self.len - rank - 1) as u32);
        let count = self.len.div_ceil(LANES) - first;
        let lags = vectors(&mut self.lag, first, count);
        let gains = vectors(&mut self.gain, first, count);
        let discounts = vectors(&mut self.as_lower, first, count);
        let odds = vectors(&mut self.odds, first, count);
        let gradients = vectors(&mut self.gradient, first, count);
        let hessians = vectors(&mut self.hessian, first, count);
        for vector in 0..count {
            let (lag, gain, discount, odds) =
                (lags[vector], gains[vector], discounts[vector], odds[vector]);
            let (mut new_gradients, mut new_hessians) = (gradients[vector], hessians[vector]);
            let distance = ((first + vector) * LANES).wrapping_sub(rank + 1) as u32;
            for lane in 0..LANES {
                // A lane outside the list gets the upper row's gain, and so no weight.
                let is_below = distance.wrapping_add(lane as u32) < below;
                let lower = PairRow {
                    lag: lag[lane],
                    gain: if is_below { gain[lane] } else { upper.gain },
                    discount: discount[lane],
                    odds: odds[lane],
                };
                let lambda = lambda(rule, upper, lower);
                new_gradients[lane] += lambda.gradient;
                new_hessians[lane] += lambda.hessian;
                gradient[lane] += lambda.gradient;
                hessian[lane] += lambda.hessian;
                size[lane] += lambda.gradient.abs();
            }
            (gradients[vector], hessians[vector]) = (new_gradients, new_hessians);
        }
        self.own.push([gradient, hessian]);
    }
}
