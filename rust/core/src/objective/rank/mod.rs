//! Ranking: what its objectives and metrics share.

mod lambda;
mod order;
mod pairs;
mod position;
mod xendcg;

use std::ops::Range;

pub(super) use lambda::LambdaRank;
pub(crate) use order::{Ranker, rank_key};
pub(super) use xendcg::Xendcg;

use super::labels::{Labels, Weights};
use super::row_blocks::Round;
use crate::collective::RowOwners;
use crate::dataset::Compact;
use crate::math::log2;
use crate::params::{Domain, Params};
use crate::threads::ForkJoinPool;
use crate::{Result, fail, memory};

/// Queries are handed to threads, and their results summed, in batches of about this many rows.
pub(crate) const BATCH_ROWS: usize = 1024;

pub(crate) struct Queries {
    /// The first row of each query, and then the number of rows.
    boundaries: Vec<u32>,
    /// The first query of each batch, and then the number of queries.
    batches: Vec<usize>,
    /// The rows of the longest query.
    pub longest: usize,
    /// Which worker holds each query.
    pub owners: RowOwners,
}

impl Queries {
    pub fn new(params: &Params, labels: &Labels) -> Result<Queries> {
        let (metadata, reader) = (&labels.metadata, &labels.reader);
        let boundaries = match &metadata.query_boundaries {
            Some(boundaries) => memory::copied(boundaries)?,
            None if params.conventions().allows_ungrouped_ranking => {
                vec![0, metadata.num_rows as u32]
            }
            None => fail!(
                Data,
                "{reader} needs query information: give the data its group sizes"
            ),
        };
        let mut batches = vec![0];
        for (query, &row) in boundaries.iter().enumerate().skip(1) {
            let rows = (row - boundaries[batches[batches.len() - 1]]) as usize;
            if rows >= BATCH_ROWS || query + 1 == boundaries.len() {
                batches.push(query);
            }
        }
        let sizes = boundaries.windows(2).map(|pair| pair[1] - pair[0]);
        Ok(Queries {
            longest: sizes.max().unwrap_or(0) as usize,
            boundaries,
            batches,
            owners: metadata.query_owners()?,
        })
    }

    pub fn count(&self) -> usize {
        self.boundaries.len() - 1
    }

    pub fn rows(&self, query: usize) -> Range<usize> {
        self.boundaries[query] as usize..self.boundaries[query + 1] as usize
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        (0..self.count()).map(|query| self.rows(query))
    }

    /// A query weighs the mean of its rows.
    pub fn weights(&self, weights: &Weights) -> Result<Vec<f64>> {
        let mean = |rows: Range<usize>| {
            rows.clone().map(|row| weights.get(row)).sum::<f64>() / rows.len().max(1) as f64
        };
        memory::collected(self.iter().map(mean))
    }

    /// For each row, how many rows of its query have a lower label.
    pub fn count_lower(&self, labels: &Labels) -> Result<Compact> {
        let labels = labels.checked(Domain::Real)?;
        let labels = labels.doubles()?;
        let mut counts = memory::with_capacity(labels.len())?;
        let mut sorted = memory::with_capacity(self.longest)?;
        for rows in self.iter() {
            labels[rows.clone()].clone_into(&mut sorted);
            sorted.sort_unstable_by(f64::total_cmp);
            let count = |label| sorted.partition_point(|other| other < label) as f64;
            counts.extend(labels[rows].iter().map(count));
        }
        Compact::new(counts)
    }

    /// The result of `task` for each batch of queries, in order.
    pub fn map_batches<R: Send>(
        &self,
        pool: &ForkJoinPool,
        task: impl Fn(Range<usize>) -> R + Sync,
    ) -> Vec<R> {
        pool.map(self.batches.len() - 1, |batch| {
            task(self.batches[batch]..self.batches[batch + 1])
        })
    }

    /// Calls `task(state, scratch, query, gradients, hessians)` for each query, with a state for
    /// each batch. Returns the states.
    fn fill<S: Default + Send>(
        &self,
        round: &mut Round,
        task: impl Fn(&mut S, &mut Scratch, usize, &mut [f32], &mut [f32]) + Sync,
    ) -> Result<Vec<S>> {
        let first_row = |&query: &usize| self.boundaries[query] as usize;
        let (pool, cuts) = (
            round.pool,
            Vec::from_iter(self.batches.iter().map(first_row)),
        );
        let blocks = round.split(&cuts).into_iter();
        let mut batches: Vec<_> = blocks.map(|block| (block, S::default())).collect();
        let batches_a_thread = batches.len().div_ceil(pool.size()).max(1);
        let with_scratch = |batches| Ok((batches, Scratch::new(self.longest)?));
        let runs = batches.chunks_mut(batches_a_thread).map(with_scratch);
        let mut runs: Vec<_> = runs.collect::<Result<_>>()?;
        pool.for_each(&mut runs, |run, (batches, scratch)| {
            for ((block, state), batch) in batches.iter_mut().zip(run * batches_a_thread..) {
                for query in self.batches[batch]..self.batches[batch + 1] {
                    let (gradients, hessians) = block.of(0, &self.rows(query));
                    task(state, scratch, query, gradients, hessians);
                }
            }
        });
        Ok(batches.into_iter().map(|(_, state)| state).collect())
    }
}

/// Buffers that a thread reuses from query to query.
struct Scratch {
    ranker: Ranker,
    list: pairs::List,
    buffers: [Vec<f64>; 3],
}

impl Scratch {
    /// With room for a query of this many rows. What is never written takes no memory.
    fn new(rows: usize) -> Result<Self> {
        let buffers = || memory::with_capacity(rows);
        Ok(Self {
            ranker: Ranker::with_capacity(rows)?,
            list: pairs::List::with_capacity(rows)?,
            buffers: [buffers()?, buffers()?, buffers()?],
        })
    }
}

/// Each row's gain in NDCG.
pub(crate) fn gains(params: &Params, labels: &Labels) -> Result<Compact> {
    if !params.ndcg_exp_gain && params.label_gain.is_empty() {
        return labels.checked(Domain::NotNegative);
    }
    let is_fractional = params.conventions().allows_fractional_grades;
    let mut table = params.label_gain.clone();
    if table.is_empty() {
        table.extend((0..31 + u32::from(is_fractional)).map(|grade| ((1u64 << grade) - 1) as f64));
    }
    let whole = Domain::Grades(table.len());
    let grades = labels.checked(if is_fractional { Domain::Real } else { whole })?;
    let range = 0.0..table.len() as f64;
    if let Some(label) = grades.iter().find(|label| !range.contains(label)) {
        fail!(
            Data,
            "{} needs labels from 0 to 31, not {label}; for larger ones set ndcg_exp_gain=false",
            labels.reader
        );
    }
    grades.map(|label| table[label as usize])
}

/// NDCG's discount at each of the first `count` ranks.
pub(crate) fn discounts(count: usize) -> Result<Vec<f64>> {
    memory::collected((0..count).map(|rank| 1.0 / log2(rank as f64 + 2.0)))
}

/// Fills `dcg` with the DCG of the best order of `rows`, cut off at each rank of `discounts`.
pub(crate) fn ideal_dcg(
    gains: &Compact,
    rows: Range<usize>,
    discounts: &[f64],
    dcg: &mut Vec<f64>,
) {
    dcg.clear();
    dcg.extend(rows.map(|row| gains.get(row)));
    dcg.sort_unstable_by(|a, b| b.total_cmp(a));
    dcg.truncate(discounts.len());
    let mut sum = 0.0;
    for (value, discount) in dcg.iter_mut().zip(discounts) {
        sum += *value * discount;
        *value = sum;
    }
}
