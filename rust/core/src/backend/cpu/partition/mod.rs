//! Which rows are in which leaf: LightGBM's data partition.

mod bitmap;
mod compress;
mod shard;

use std::ops::Range;
use std::sync::Arc;

use shard::Shard;

use crate::backend::{Bag, BinTree, RoundedGradients, SplitRule};
use crate::dataset::Dataset;
use crate::threads::ForkJoinPool;
use crate::tree::{LeafStats, Sums};
use crate::{Result, ensure};

/// Fewer rows than this are not worth a thread of their own.
const MIN_SHARD_ROWS: usize = 4096;

pub struct Partition {
    data: Dataset,
    pub pool: Arc<ForkJoinPool>,
    /// The rows of each shard.
    pub spans: Vec<Range<usize>>,
    shards: Vec<Shard>,
}

impl Partition {
    pub fn new(data: &Dataset, pool: Arc<ForkJoinPool>) -> Result<Self> {
        let rows = data.num_rows();
        let count = (rows / MIN_SHARD_ROWS).clamp(1, pool.size());
        let boundary = |shard: usize| (rows * shard / count).next_multiple_of(64).min(rows);
        let spans: Vec<_> = (0..count).map(|s| boundary(s)..boundary(s + 1)).collect();
        let shards = spans.iter().cloned().map(Shard::new);
        Ok(Partition {
            data: data.clone(),
            pool,
            shards: shards.collect::<Result<_>>()?,
            spans,
        })
    }

    /// Puts the bag's rows in leaf 0, and returns their sums.
    pub fn start_tree(
        &mut self,
        gradients: &RoundedGradients,
        bag: Option<&Bag>,
    ) -> Result<LeafStats> {
        let fits = bag.is_none_or(|bag| bag.words.len() == self.data.num_rows().div_ceil(64));
        ensure!(fits, Data, "the bag has the wrong size");
        let mut jobs = Vec::from_iter(self.shards.iter_mut().map(|shard| (shard, Sums::default())));
        self.pool.for_each(&mut jobs, |_, (shard, sums)| {
            shard.reset(bag);
            *sums = shard.rows(0).map(|rows| gradients.total(rows)).sum();
        });
        let sums = jobs.into_iter().map(|(_, sums)| sums).sum();
        Ok(LeafStats::new(sums, self.count(0)))
    }

    /// Moves the rows that go right in each of these leaves into a new leaf, all in one step of the
    /// threads. A split is a leaf, a feature and a rule.
    pub fn split(&mut self, splits: impl Iterator<Item = (usize, u32, SplitRule)>) {
        let features = self.data.features();
        let splits =
            Vec::from_iter(splits.map(|(leaf, f, rule)| (leaf, &features[f as usize], rule)));
        (self.pool).for_each(&mut self.shards, |_, shard| shard.split(&splits));
    }

    /// A leaf's rows, ascending.
    pub fn rows(&self, leaf: usize) -> impl Iterator<Item = &[u32]> + Clone {
        self.shards.iter().flat_map(move |shard| shard.rows(leaf))
    }

    pub fn count(&self, leaf: usize) -> usize {
        self.rows(leaf).map(<[u32]>::len).sum()
    }

    /// Partitions the bag's rows as a finished tree does.
    pub fn replay(&mut self, tree: &BinTree, bag: Option<&Bag>) {
        (self.pool).for_each(&mut self.shards, |_, shard| shard.reset(bag));
        let nodes = tree.nodes.iter().zip(tree.split_leaves());
        self.split(nodes.map(|(node, leaf)| (leaf, node.feature, node.rule.clone())));
    }

    /// Undoes splits, so that leaf `i` becomes part of leaf `merged[i]`, one of `count`.
    pub fn merge_leaves(&mut self, merged: &[usize], count: usize) {
        (self.pool).for_each(&mut self.shards, |_, shard| {
            shard.merge_leaves(merged, count)
        });
    }

    /// Adds each leaf's value to the scores of the rows in it.
    pub fn add_leaf_values(&mut self, values: &[f64], mut scores: &mut [f64]) {
        let own = |span: &Range<usize>| scores.split_off_mut(..span.len()).unwrap_or_default();
        let mut jobs = Vec::from_iter(self.shards.iter_mut().zip(self.spans.iter().map(own)));
        self.pool.for_each(&mut jobs, |_, (shard, scores)| {
            shard.add_leaf_values(values, scores)
        });
    }
}
