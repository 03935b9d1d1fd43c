//! The CPU back end. It owns everything that has a value for each row: the row-major bins, the
//! leaves' rows, and the summing of histograms.

mod accumulate;
mod bin_tree;
mod build;
mod bunch;
mod codes;
mod columns;
mod feed;
mod gradients;
mod histogram;
mod layout;
mod listed;
mod merge;
mod partition;
mod passes;
mod prefetch;
mod route;
mod schedule;
mod sorted;
mod sums;
#[cfg(test)]
pub(crate) mod tests;
mod tile;
mod views;

use std::ops::Range;
use std::sync::Arc;

use accumulate::Buffers;
pub use bin_tree::{BinNode, BinTree};
pub use build::Build;
use bunch::Item;
pub use bunch::places;
pub use gradients::Gradients;
pub use histogram::{Histogram, HistogramPart, Step};
use layout::Layout;
pub use layout::{LayoutOptions, missing_bin};
pub use partition::Bag;
use partition::Shard;
pub use route::{Fork, Route};
use schedule::Schedule;
pub use sorted::{SortedColumns, SortedLeaves};
use sums::CellBlock;
pub use sums::{Cell, Layer, Sums};
pub use views::{BunchHistogram, FeatureHistogram, Visitor};

use crate::collective::Collective;
use crate::dataset::Dataset;
use crate::threads::{ForkJoinPool, Threads};
use crate::{Result, ensure};

/// Fewer rows than this are not worth a thread of their own.
const MIN_SHARD_ROWS: usize = 4096;

pub struct Backend {
    data: Dataset,
    pool: Arc<ForkJoinPool>,
    layout: Arc<Layout>,
    spans: Vec<Range<usize>>,
    shards: Vec<Shard>,
    /// The features that the schedule was made for, and whether it bunches them.
    scheduled: Option<(Vec<bool>, bool)>,
    schedule: Schedule,
    /// A whole histogram for each layer and each group of rows, made when first needed.
    scratches: [Vec<Vec<CellBlock>>; sums::MAX_LAYERS],
    /// One for each thread that has summed at once.
    buffers: Vec<Buffers>,
}

impl Backend {
    pub fn new(data: &Dataset, options: &LayoutOptions, pool: Arc<ForkJoinPool>) -> Result<Self> {
        Self::with_layout(data, Arc::new(Layout::new(data, options, &pool)?), pool)
    }

    /// A back end for one thread, which shares this one's bins.
    pub fn sibling(&self) -> Result<Self> {
        let pool = Arc::new(ForkJoinPool::new(Threads::ONE));
        Self::with_layout(&self.data, Arc::clone(&self.layout), pool)
    }

    fn with_layout(data: &Dataset, layout: Arc<Layout>, pool: Arc<ForkJoinPool>) -> Result<Self> {
        let rows = data.num_rows();
        let shards = (rows / MIN_SHARD_ROWS).clamp(1, pool.size());
        let boundary = |shard: usize| (rows * shard / shards).next_multiple_of(64).min(rows);
        let spans: Vec<_> = (0..shards).map(|s| boundary(s)..boundary(s + 1)).collect();
        Ok(Backend {
            data: data.clone(),
            shards: spans
                .iter()
                .cloned()
                .map(Shard::new)
                .collect::<Result<_>>()?,
            schedule: Schedule::default(),
            scratches: Default::default(),
            buffers: Vec::new(),
            pool,
            layout,
            spans,
            scheduled: None,
        })
    }

    pub fn pool(&self) -> &Arc<ForkJoinPool> {
        &self.pool
    }

    /// See [`Gradients::new`].
    pub fn prepare<'a>(
        &self,
        gradients: &'a [f32],
        hessians: Option<&'a [f32]>,
        min_hessian: f64,
        link: Option<&dyn Collective>,
    ) -> Result<Gradients<'a>> {
        Gradients::new(
            gradients,
            hessians,
            min_hessian,
            &self.spans,
            &self.pool,
            link,
        )
    }

    /// Puts the bag's rows in leaf 0, and returns their sums.
    pub fn start_tree(&mut self, gradients: &Gradients<'_>, bag: Option<&Bag>) -> Result<Sums> {
        let words = self.data.num_rows().div_ceil(64);
        ensure!(
            bag.is_none_or(|bag| bag.words.len() == words),
            Data,
            "the bag has the wrong size"
        );
        let mut jobs: Vec<_> = self
            .shards
            .iter_mut()
            .map(|s| (s, Sums::default()))
            .collect();
        self.pool.for_each(&mut jobs, |_, (shard, totals)| {
            shard.reset(bag);
            *totals = shard
                .rows(0)
                .fold(*totals, |all, rows| all + gradients.total(rows));
        });
        Ok(jobs
            .iter()
            .fold(Sums::default(), |all, (_, totals)| all + *totals))
    }

    /// Puts the bag's rows in leaf 0.
    pub fn reset_rows(&mut self, bag: Option<&Bag>) {
        self.pool
            .for_each(&mut self.shards, |_, shard| shard.reset(bag));
    }

    /// Limits the coming histograms to some features, and returns one that just names them.
    /// Only histograms of one layer can be `bunched`.
    pub fn use_features(&mut self, in_use: &[bool], bunched: bool) -> Histogram {
        let wanted = Some((in_use.to_vec(), bunched));
        if wanted != self.scheduled {
            self.scheduled = wanted;
            self.schedule = Schedule::new(&self.layout, in_use, bunched, self.pool.size());
        }
        self.schedule.outline.outline()
    }

    /// A histogram of one part that just names these features.
    pub fn outline_of(&self, features: &[u32]) -> Histogram {
        Histogram {
            parts: vec![HistogramPart::outline(
                features.iter().copied().map(Item::Single),
                &self.layout.slots,
            )],
            has_sums: false,
        }
    }

    /// The sums over a leaf's rows.
    pub fn total(&self, gradients: &Gradients<'_>, leaf: usize) -> Sums {
        self.rows(leaf)
            .fold(Sums::default(), |all, rows| all + gradients.total(rows))
    }

    /// Moves the rows of `leaf` that go right into the next new leaf.
    pub fn split(&mut self, leaf: usize, feature: u32, fork: &Fork) {
        let feature = &self.data.features()[feature as usize];
        self.pool.for_each(&mut self.shards, |_, shard| {
            shard.split(leaf, feature, fork)
        });
    }

    /// A leaf's rows, ascending.
    pub fn rows(&self, leaf: usize) -> impl Iterator<Item = &[u32]> + Clone {
        self.shards.iter().flat_map(move |shard| shard.rows(leaf))
    }

    pub fn count(&self, leaf: usize) -> usize {
        self.rows(leaf).map(<[u32]>::len).sum()
    }

    /// The sums over the rows of `leaf` that a split would send left, and their number.
    pub fn left_sums(
        &self,
        gradients: &Gradients<'_>,
        leaf: usize,
        feature: u32,
        fork: &Fork,
    ) -> (Sums, usize) {
        let feature = &self.data.features()[feature as usize];
        let goes_left = |row: &u32| fork.goes_left(feature, *row as usize);
        let left: Vec<u32> = self
            .rows(leaf)
            .flatten()
            .copied()
            .filter(goes_left)
            .collect();
        (gradients.total(&left), left.len())
    }

    /// Adds each leaf's value to the scores of the rows in it.
    pub fn add_leaf_values(&mut self, values: &[f64], mut scores: &mut [f64]) {
        let own = |span: &Range<usize>| scores.split_off_mut(..span.len()).unwrap_or_default();
        let mut parts: Vec<_> = self
            .shards
            .iter_mut()
            .zip(self.spans.iter().map(own))
            .collect();
        self.pool.for_each(&mut parts, |_, (shard, scores)| {
            shard.add_leaf_values(values, scores)
        });
    }
}

/// Cuts `0..costs.len()` into at most `count` runs of about equal cost. None is empty.
fn balanced_runs(costs: &[f64], count: usize) -> Vec<Range<usize>> {
    let share = costs.iter().sum::<f64>() / count as f64;
    let mut runs: Vec<Range<usize>> = Vec::new();
    let mut before = 0.0;
    for (index, cost) in costs.iter().enumerate() {
        let is_full = runs.len() < count && before + cost / 2.0 > share * runs.len() as f64;
        match runs.last_mut() {
            Some(run) if !is_full => run.end = index + 1,
            _ => runs.push(index..index + 1),
        }
        before += cost;
    }
    runs
}
