//! LambdaMART: a logistic loss on pairs of rows, weighted by what swapping them does to a metric.

use std::ops::Range;

use super::pairs::{List, Rule};
use super::position::{AdditiveBias, Propensities};
use super::{Queries, Scratch, discounts, gains, ideal_dcg};
use crate::math::{log2, softplus};
use crate::objective::labels::{Labels, Weights};
use crate::objective::row_blocks::Round;
use crate::params::{Domain, ObjectiveKind, PairMethod, Params};
use crate::random::mix64;
use crate::{Result, memory};

pub(in crate::objective) struct LambdaRank {
    kind: ObjectiveKind,
    queries: Queries,
    /// Each row's gain, as a share of what its query can reach.
    gains: Vec<f32>,
    /// Whether a query has any two rows of different gain.
    has_pairs: Vec<bool>,
    discounts: Vec<f32>,
    weights: Weights,
    method: PairMethod,
    /// The top rows that are paired, or the partners drawn for each row.
    pairs: usize,
    slope: f32,
    damps_by_distance: bool,
    normalises: bool,
    /// Constant factors on gradients and on hessians.
    factors: [f64; 2],
    seed: u64,
    bias: Option<AdditiveBias>,
    propensities: Option<Propensities>,
}

impl LambdaRank {
    pub fn new(params: &Params, labels: &Labels) -> Result<Self> {
        let (kind, queries) = (params.objective, Queries::new(params, labels)?);
        let is_lightgbm = kind == ObjectiveKind::LambdaRank;
        let (method, pairs) = match is_lightgbm {
            true => (PairMethod::TopK, params.lambdarank_truncation_level),
            false => (params.lambdarank_pair_method, params.pairs_per_row()),
        };
        let (slope, hessian_factor, damps_by_distance) = match params.sigmoid {
            slope if is_lightgbm => (slope, slope * slope, params.lambdarank_norm),
            _ => (1.0, 2.0, params.lambdarank_score_normalization),
        };
        let longest = queries.longest;
        let (discounts, weights) = (discounts(longest)?, labels.weights()?);
        // How many ranks count in the metric, and how many positions get a propensity.
        let (depth, positions) = match method {
            PairMethod::TopK => (pairs.min(longest), pairs.min(longest)),
            PairMethod::Mean => (longest, longest.min(32)),
        };
        let gains = scaled_gains(params, labels, &queries, &discounts[..depth])?;
        let mut scale = 1.0;
        if params.conventions().normalises_query_weights {
            let (each, mut total) = (queries.weights(&weights)?, [0.0f64]);
            (queries.owners).in_order(each.len(), &mut total, |total, span| {
                (each[span.rows.clone()].iter()).for_each(|weight| total[0] += weight);
            })?;
            scale = queries.owners.total(each.len()) as f64 / total[0].max(1e-300);
        }
        let has_pairs = |rows: Range<usize>| gains[rows].windows(2).any(|two| two[0] != two[1]);
        let shown_at = labels.metadata.position.as_ref();
        let bias = shown_at.map(|positions| AdditiveBias::new(params, positions));
        Ok(Self {
            kind,
            has_pairs: memory::collected(queries.iter().map(has_pairs))?,
            queries,
            gains,
            discounts: memory::collected(discounts.iter().map(|&discount| discount as f32))?,
            weights,
            method,
            pairs,
            slope: slope as f32,
            damps_by_distance,
            normalises: params.lambdarank_norm,
            factors: [scale * slope, scale * hessian_factor],
            seed: params.objective_seed as u64,
            bias: bias.transpose()?,
            propensities: (params.lambdarank_unbiased && !is_lightgbm)
                .then(|| Propensities::new(params, positions)),
        })
    }

    /// All that is learnt besides the trees.
    pub fn state(&self) -> Vec<f64> {
        let biases = self.bias.iter().flat_map(|bias| &bias.biases);
        let ratios = self.propensities.iter().flat_map(|each| &each.ratios);
        biases.chain(ratios).copied().collect()
    }

    pub fn restore(&mut self, state: &[f64]) {
        if state.len() == self.state().len() && state.iter().all(|value| value.is_finite()) {
            let biases = self.bias.iter_mut().flat_map(|bias| &mut bias.biases);
            let values = biases.chain(self.propensities.iter_mut().flat_map(|p| &mut p.ratios));
            values.zip(state).for_each(|(value, &saved)| *value = saved);
        }
    }

    pub fn gradients(&mut self, round: &mut Round) -> Result<()> {
        let (scores, round_seed) = (
            round.scores,
            mix64(mix64(self.seed) ^ round.iteration as u64),
        );
        let task = |losses: &mut _, scratch: &mut _, query, gradients: &mut _, hessians: &mut _| {
            let into: (&mut [f32], &mut [f32]) = (gradients, hessians);
            self.derivatives(query, scores, round_seed, scratch, losses, into)
        };
        let losses = self.queries.fill(round, task)?;
        if let Some(bias) = &mut self.bias {
            bias.learn(round.gradients, round.hessians);
        }
        if let Some(propensities) = &mut self.propensities {
            propensities.learn(&losses);
        }
        Ok(())
    }

    fn derivatives(
        &self,
        query: usize,
        scores: &[f64],
        round_seed: u64,
        scratch: &mut Scratch,
        losses: &mut Vec<f64>,
        (gradients, hessians): (&mut [f32], &mut [f32]),
    ) {
        if !self.has_pairs[query] {
            gradients.fill(0.0);
            return hessians.fill(0.0);
        }
        let (rows, list) = (self.queries.rows(query), &mut scratch.list);
        let biased = &mut scratch.buffers[0];
        let scores = match &self.bias {
            Some(bias) => {
                biased.clear();
                biased.extend(rows.clone().map(|row| scores[row] + bias.of(row)));
                biased
            }
            None => &scores[rows.clone()],
        };
        let order = scratch.ranker.top(scores, scores.len());
        self.fill_list(list, order, scores, &self.gains[rows.clone()]);
        let is_damped = self.damps_by_distance && list.lag[order.len() - 1] != 0.0;
        let is_unweighted = self.kind == ObjectiveKind::RankPairwise;
        let rule = Rule {
            slope: self.slope,
            cap: if is_unweighted { 1.0 } else { f32::INFINITY },
            offset: if is_damped { 0.01 } else { 1.0 },
            factor: f32::from(is_damped),
        };
        let size = match (self.method, &self.propensities) {
            (PairMethod::TopK, None) => f64::from(list.add_top_pairs(rule, self.pairs)),
            _ => {
                let seed = mix64(round_seed ^ self.queries.owners.number(query) as u64);
                self.add_each_pair(list, rule, order, seed, losses)
            }
        };
        let size = 2.0 * size * f64::from(self.slope);
        let norm = match self.method {
            PairMethod::Mean if self.normalises => 1.0 / self.pairs as f64,
            PairMethod::TopK if self.normalises && size > 0.0 => log2(1.0 + size) / size,
            _ => 1.0,
        };
        let factors = self.factors.map(|factor| (norm * factor) as f32);
        for ((&place, gradient), hessian) in order.iter().zip(&list.gradient).zip(&list.hessian) {
            gradients[place as usize] = gradient * factors[0];
            hessians[place as usize] = hessian * factors[1];
        }
        self.weights.apply(rows.start, gradients);
        self.weights.apply(rows.start, hessians);
    }

    /// Lays a query out in rank order.
    fn fill_list(&self, list: &mut List, order: &[u32], scores: &[f64], gains: &[f32]) {
        let (len, best) = (order.len(), scores[order[0] as usize]);
        list.reset(len);
        for ((&place, lag), gain) in order.iter().zip(&mut list.lag).zip(&mut list.gain) {
            *lag = ((best - scores[place as usize]) as f32).min(1e18);
            *gain = gains[place as usize];
        }
        match self.kind {
            ObjectiveKind::RankPairwise => list.as_upper.fill(1.0),
            ObjectiveKind::RankMap => {
                // A swap moves one relevant row, and shifts the count of each one that it passes.
                let (mut hits, mut passed) = (0.0, 0.0);
                for rank in 0..len {
                    let (hit, share) = (f64::from(list.gain[rank] > 0.0), 1.0 / (rank + 1) as f64);
                    list.as_upper[rank] = ((hits + 1.0 - hit) * share - passed) as f32;
                    list.as_lower[rank] = ((hits + hit) * share - passed) as f32;
                    (hits, passed) = (hits + hit, passed + hit * share);
                }
            }
            _ => {
                list.as_upper[..len].copy_from_slice(&self.discounts[..len]);
                list.as_lower[..len].copy_from_slice(&self.discounts[..len]);
            }
        }
    }

    /// For pairs that are drawn at random or weighted by propensity. Returns their lambdas' size.
    fn add_each_pair(
        &self,
        list: &mut List,
        rule: Rule,
        order: &[u32],
        mut seed: u64,
        losses: &mut Vec<f64>,
    ) -> f64 {
        let len = order.len();
        let mut by_gain = std::mem::take(&mut list.by_gain);
        by_gain.clear();
        by_gain.extend(list.gain[..len].iter().copied().zip(0..));
        let mut size = 0.0;
        let mut add = |upper: usize, lower: usize| {
            let (lambda, mut factor) = (list.lambda(rule, upper, lower), 1.0);
            if let Some(propensities) = self.propensities.as_ref().filter(|_| lambda.weight > 0.0) {
                let mut pair = [upper, lower];
                if list.gain[upper] <= list.gain[lower] {
                    pair.reverse();
                }
                let margin = list.lag[pair[1]] - list.lag[pair[0]];
                let loss = f64::from(lambda.weight) * softplus(margin.into());
                let [clicked, unclicked] = pair.map(|rank| order[rank] as usize);
                factor = propensities.weigh(clicked, unclicked, loss, losses) as f32;
            }
            list.gradient[upper] -= factor * lambda.gradient;
            list.gradient[lower] += factor * lambda.gradient;
            list.hessian[upper] += factor * lambda.hessian;
            list.hessian[lower] += factor * lambda.hessian;
            size += f64::from(factor * lambda.gradient.abs());
        };
        if self.method == PairMethod::TopK {
            for upper in 0..self.pairs.min(len) {
                (upper + 1..len).for_each(|lower| add(upper, lower));
            }
            list.by_gain = by_gain;
            return size;
        }
        by_gain.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let mut first = 0;
        for equals in by_gain.chunk_by(|a, b| a.0 == b.0) {
            let others = (len - equals.len()) as u64;
            for &(_, rank) in equals {
                for _ in 0..self.pairs {
                    seed = mix64(seed);
                    let drawn = (((seed >> 32) * others) >> 32) as usize;
                    let skipped = if drawn < first { 0 } else { equals.len() };
                    let partner = by_gain[drawn + skipped].1;
                    add(rank.min(partner), rank.max(partner));
                }
            }
            first += equals.len();
        }
        list.by_gain = by_gain;
        size
    }
}

/// Each row's gain, divided by the most that its query can score.
fn scaled_gains(
    params: &Params,
    labels: &Labels,
    queries: &Queries,
    discounts: &[f64],
) -> Result<Vec<f32>> {
    let raw = match params.objective {
        ObjectiveKind::RankPairwise => queries.count_lower(labels)?,
        ObjectiveKind::RankMap => labels
            .checked(Domain::Binary)?
            .map(|label| f64::from(label > 0.0))?,
        _ => gains(params, labels)?,
    };
    let mut scaled = memory::with_capacity(raw.len())?;
    let mut sorted = memory::with_capacity(queries.longest)?;
    for rows in queries.iter() {
        let values = rows.clone().map(|row| raw.get(row));
        let best = match params.objective {
            ObjectiveKind::RankPairwise => 1.0,
            ObjectiveKind::RankMap => values.clone().sum(),
            _ => {
                ideal_dcg(&raw, rows, discounts, &mut sorted);
                sorted.last().copied().unwrap_or(0.0)
            }
        };
        let divisor = if best > 0.0 { best } else { f64::INFINITY };
        scaled.extend(values.map(|value| (value / divisor) as f32));
    }
    Ok(scaled)
}
