//! Metrics that score each query's order, and average over the queries.
//!
//! Tied rows score the mean over all their orders, as in McSherry and Najork, "Computing
//! Information Retrieval Performance Measures Efficiently in the Presence of Tied Scores" (2008).

use std::ops::Range;

use super::curve::Sweep;
use super::shared::add_blocks;
use crate::dataset::Compact;
use crate::objective::Labels;
use crate::objective::rank::{Queries, Ranker, discounts, gains, ideal_dcg, rank_key};
use crate::params::{Domain, MetricChoice, MetricKind, Params};
use crate::threads::ForkJoinPool;
use crate::{Result, memory, vectorised};

pub(super) struct Ranking {
    kind: MetricKind,
    queries: Queries,
    weights: Vec<f64>,
    /// A gain for NDCG, the count of lower labels in the query for AUC, and otherwise 0 or 1.
    values: Compact,
    /// Ascending.
    cutoffs: Vec<usize>,
    discounts: Vec<f64>,
    /// For each query and cut-off, the most that its order can earn.
    best: Vec<f64>,
    /// What a query with nothing relevant scores.
    empty_score: f64,
}

impl Ranking {
    pub fn new(choice: &MetricChoice, params: &Params, labels: &Labels) -> Result<Self> {
        let (kind, queries) = (choice.kind, Queries::new(params, labels)?);
        let values = match kind {
            MetricKind::Ndcg => gains(params, labels)?,
            MetricKind::Auc => queries.count_lower(labels)?,
            _ => labels
                .checked(Domain::Real)?
                .map(|label| f64::from(label > 0.5))?,
        };
        let cutoffs = Vec::from_iter(choice.cutoffs(params).into_iter().map(|at| at.0));
        let discounts = discounts(queries.longest.min(cutoffs[cutoffs.len() - 1]))?;
        let mut best = memory::with_capacity(queries.count() * cutoffs.len())?;
        let mut running = memory::with_capacity(queries.longest)?;
        for rows in queries.iter() {
            let reach = cutoffs.iter().map(|&cutoff| cutoff.min(rows.len()));
            match kind {
                MetricKind::Ndcg => {
                    ideal_dcg(&values, rows.clone(), &discounts, &mut running);
                    best.extend(reach.map(|reach| running[reach - 1]));
                }
                MetricKind::Precision => best.extend(reach.map(|reach| reach as f64)),
                _ => {
                    let relevant: f64 = rows.clone().map(|row| values.get(row)).sum();
                    best.extend(reach.map(|reach| relevant.min(reach as f64)));
                }
            }
        }
        Ok(Self {
            kind,
            weights: queries.weights(&labels.weights()?)?,
            queries,
            values,
            cutoffs,
            discounts,
            best,
            empty_score: f64::from(!choice.empty_scores_zero),
        })
    }

    pub fn evaluate(&self, scores: &[f64], pool: &ForkJoinPool) -> Result<Vec<f64>> {
        let batches = self
            .queries
            .map_batches(pool, |queries| self.sum_batch(scores, queries));
        let batches: Vec<_> = batches.into_iter().collect::<Result<_>>()?;
        let mut sums = add_blocks(&self.queries.owners, self.cutoffs.len() + 1, batches.iter())?;
        let total = sums.pop().unwrap_or_default();
        Ok(sums.into_iter().map(|sum| sum / total).collect())
    }

    /// The weighted score at each cut-off, and then the weight of the queries that have one.
    fn sum_batch(&self, scores: &[f64], queries: Range<usize>) -> Result<Vec<f64>> {
        let (mut sums, mut total) = (vec![0.0; self.cutoffs.len()], 0.0);
        let sizes = queries.clone().map(|query| self.queries.rows(query).len());
        let longest = sizes.max().unwrap_or(0);
        let mut ranker = Ranker::with_capacity(longest)?;
        let mut earned = memory::with_capacity(longest)?;
        for query in queries {
            let (rows, weight) = (self.queries.rows(query), self.weights[query]);
            let value = |place: u32| self.values.get(rows.start + place as usize);
            let scores = &scores[rows.clone()];
            let order = ranker.top(scores, self.discounts.len());
            if matches!(self.kind, MetricKind::Auc | MetricKind::AucPr) {
                if let Some(area) = self.area(order, scores, value)? {
                    (sums[0], total) = (sums[0] + weight * area, total + weight);
                }
                continue;
            }
            self.score_ranks(order, scores, value, &mut earned);
            let best = &self.best[query * sums.len()..];
            for ((sum, &cutoff), &best) in sums.iter_mut().zip(&self.cutoffs).zip(best) {
                *sum += match best > 0.0 {
                    true => weight * (earned[cutoff.min(order.len()) - 1] / best),
                    false => weight * self.empty_score,
                };
            }
            total += weight;
        }
        sums.push(total);
        Ok(sums)
    }

    /// Fills `earned` with what a query's top rows earn, cut off at each rank of `order`.
    fn score_ranks(
        &self,
        order: &[u32],
        scores: &[f64],
        value: impl Fn(u32) -> f64,
        earned: &mut Vec<f64>,
    ) {
        let key = |place: u32| rank_key(scores[place as usize], scores.len());
        let (mut hits, mut running) = (0.0, 0.0);
        earned.clear();
        for tied in order.chunk_by(|&a, &b| key(a) == key(b)) {
            let mut count = tied.len();
            let mut sum: f64 = tied.iter().map(|&place| value(place)).sum();
            if earned.len() + count == order.len() {
                // The last tie may go on past the cut-off.
                let (last, len) = (key(tied[0]), scores.len());
                count = vectorised! { scores.iter().filter(|&&score| rank_key(score, len) == last).count() };
                if count > tied.len() {
                    sum = (0..len as u32)
                        .filter(|&place| key(place) == last)
                        .map(&value)
                        .sum();
                }
            }
            let mean = sum / count as f64;
            for above in 0..tied.len() {
                let rank = earned.len();
                running += match self.kind {
                    MetricKind::Ndcg => mean * self.discounts[rank],
                    MetricKind::Map => {
                        // Given that this row is relevant, so are this many of the tied rows above.
                        let tied_hits = above as f64 * (sum - 1.0) / (count - 1).max(1) as f64;
                        mean * (hits + tied_hits + 1.0) / (rank + 1) as f64
                    }
                    _ => mean,
                };
                earned.push(running);
            }
            hits += sum;
        }
    }

    /// One query's area under a curve. For AUC that is the share of the pairs with different
    /// labels that are in the right order. `None` if all labels are equal.
    fn area(
        &self,
        order: &[u32],
        scores: &[f64],
        value: impl Fn(u32) -> f64,
    ) -> Result<Option<f64>> {
        let key = |place: u32| rank_key(scores[place as usize], scores.len());
        let ties = order.chunk_by(|&a, &b| key(a) == key(b));
        if self.kind == MetricKind::AucPr {
            let mut sweep = Sweep::default();
            for tied in ties {
                let positive = tied.iter().map(|&place| value(place)).sum();
                sweep.add(self.kind, positive, tied.len() as f64 - positive);
            }
            return Ok(sweep.area(self.kind));
        }
        // From the lowest score up, each row counts the lower labels seen so far: once before
        // its own group joins them and once after, which gives a tie half.
        let mut seen = FenwickTree(memory::zeroed(order.len() + 1)?);
        let (mut twice_right, mut pairs) = (0, 0);
        for tied in ties.rev() {
            let grades = || tied.iter().map(|&place| value(place) as usize);
            twice_right += grades().map(|grade| seen.below(grade)).sum::<usize>();
            grades().for_each(|grade| seen.add(grade));
            twice_right += grades().map(|grade| seen.below(grade)).sum::<usize>();
            pairs += grades().sum::<usize>();
        }
        Ok((pairs > 0).then(|| twice_right as f64 / (2 * pairs) as f64))
    }
}

/// Counts of grades, with fast sums of all below a grade.
struct FenwickTree(Vec<usize>);

impl FenwickTree {
    fn add(&mut self, grade: usize) {
        let mut node = grade + 1;
        while node < self.0.len() {
            self.0[node] += 1;
            node += node & node.wrapping_neg();
        }
    }

    fn below(&self, grade: usize) -> usize {
        let nodes =
            std::iter::successors(Some(grade), |&node| (node > 0).then(|| node & (node - 1)));
        nodes.map(|node| self.0[node]).sum()
    }
}
