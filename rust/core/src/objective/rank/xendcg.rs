//! The cross-entropy bound on NDCG, from Bruch, "An Alternative Cross Entropy Loss for
//! Learning-to-Rank" (2021).

use super::Queries;
use crate::dataset::Compact;
use crate::math::{exp, sum_of};
use crate::objective::labels::{Labels, Weights};
use crate::objective::row_blocks::Round;
use crate::params::{Domain, Params};
use crate::random::Random;
use crate::{Result, vectorised};

pub(in crate::objective) struct Xendcg {
    queries: Queries,
    /// Two to the power of each label.
    powers: Compact,
    weights: Weights,
    seed: i32,
}

impl Xendcg {
    pub fn new(params: &Params, labels: &Labels) -> Result<Self> {
        let grades = labels.checked(Domain::Grades(params.label_gain.len().clamp(31, 900)))?;
        Ok(Self {
            queries: Queries::new(params, labels)?,
            powers: grades.map(|label| f64::from_bits((1023 + label as u64) << 52))?,
            weights: labels.weights()?,
            seed: params.objective_seed,
        })
    }

    pub fn gradients(&self, round: &mut Round) -> Result<()> {
        let (scores, iteration) = (round.scores, round.iteration);
        self.queries.fill(round, |(), scratch, query, gradients, hessians| {
            let rows = self.queries.rows(query);
            // Each query has a lasting generator, which gives one draw a row in each round.
            let number = self.queries.owners.number(query);
            let mut random = Random::new(self.seed.wrapping_add(number as i32));
            random.skip(iteration as u64 * rows.len() as u64);
            let [targets, softmax, spread] = &mut scratch.buffers;
            targets.clear();
            targets.extend(rows.clone().map(|row| self.powers.get(row) - f64::from(random.float())));
            softmax.resize(rows.len(), 0.0);
            spread.resize(rows.len(), 0.0);
            vectorised! { derivatives(&scores[rows.clone()], targets, softmax, spread, gradients, hessians) }
            self.weights.apply(rows.start, gradients);
            self.weights.apply(rows.start, hessians);
        })?;
        Ok(())
    }
}

/// The softmax's hessian is not diagonal. Three terms of the series for its inverse are folded
/// into the gradients, so that the diagonal alone gives nearly the full Newton step.
#[inline(always)]
fn derivatives(
    scores: &[f64],
    term: &mut [f64],
    softmax: &mut [f64],
    spread: &mut [f64],
    gradients: &mut [f32],
    hessians: &mut [f32],
) {
    let len = scores.len();
    let (term, softmax, spread) = (&mut term[..len], &mut softmax[..len], &mut spread[..len]);
    let (gradients, hessians) = (&mut gradients[..len], &mut hessians[..len]);
    let highest = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    for row in 0..len {
        softmax[row] = exp(scores[row] - highest);
    }
    let odds = sum_of(softmax, softmax, |odds, _| odds);
    let targets = sum_of(term, term, |target, _| target);
    for row in 0..len {
        softmax[row] /= odds;
        term[row] = softmax[row] - term[row] / targets;
        spread[row] = term[row] / (1.0 - softmax[row]).max(1e-15);
        hessians[row] = (softmax[row] * (1.0 - softmax[row])) as f32;
    }
    for _ in 0..2 {
        let total = sum_of(spread, spread, |value, _| value);
        for row in 0..len {
            let next = softmax[row] * (total - spread[row]);
            term[row] += next;
            spread[row] = next / (1.0 - softmax[row]).max(1e-15);
        }
    }
    for row in 0..len {
        gradients[row] = term[row] as f32;
    }
}
