//! How one tree's histograms are shared among threads.
//!
//! Threads that take different rows each read a record once, but must merge whole histograms.
//! Threads that take different features merge nothing, but each read every row. Large leaves are
//! shared by rows, and small leaves and wide data by features.
//!
//! Time is counted in *adds*, of one row to one cell, or in *vectors* of eight bins to search.

use std::ops::Range;
use std::sync::Arc;

use super::accumulate::Accumulator;
use super::feature_block::{self, Item};
use super::storage::{Histogram, HistogramPart};
use crate::backend::cpu::layout::{Layout, Storage};

/// Merging one more cell of another thread's pays if it saves this many adds.
const ADDS_PER_MERGED_CELL: f32 = 8.0;
/// With this many adds a row for each thread, reading every row costs little.
const WIDE_ADDS_PER_ROW: f32 = 48.0;
/// The least work worth a thread: in adds, in rows, and in vectors to search.
const ADDS_PER_THREAD: f32 = 8192.0;
const MIN_SHARE_ROWS: usize = 512;
const COST_PER_THREAD: f64 = 56.0;
/// A part with no more vectors to search than this stays in cache.
const MAX_PART_COST: f64 = 1024.0;
/// Searching one vector takes as long as this many adds.
const ADDS_PER_VECTOR: f64 = 40.0;
/// Features are shared out evenly for a leaf of a sixteenth of the rows, or of 512 if that is less.
const TYPICAL_LEAF: (usize, usize) = (16, 512);
/// A thread may take this many times its even share of the work.
const MAX_IMBALANCE: f64 = 1.5;
/// The cells of this many dense groups stay in cache from clearing to searching.
const TASK_FIELDS: usize = 64;
/// A tree's histograms outgrow a core's own cache when its share of each has this many cells.
const CACHED_CELLS: usize = 12_000;
/// Past that, storing a cell and fetching it again take as long as this many adds.
const ADDS_PER_KEPT_CELL: f32 = 2.0;

/// What one thread can build and then search, without waiting for the others in between.
pub type ThreadWork = Vec<HistogramTask>;

/// One sparse group, or a few dense ones.
pub struct HistogramTask {
    pub accumulator: Accumulator,
    /// How many of the histogram's parts hold its features.
    pub parts: usize,
}

/// How the threads share one leaf's histogram.
pub enum Sharing<'a> {
    ByFeatures(&'a [ThreadWork]),
    /// Into this many shares of the rows, each of which takes a thread for each accumulator.
    ByRows(usize, &'a [Accumulator]),
}

#[derive(Default)]
pub struct Schedule {
    in_use: Arc<[bool]>,
    uses_blocks: bool,
    /// The groups that hold a feature in use, and how many of them are sparse.
    groups: Vec<usize>,
    sparse: usize,
    adds_per_row: f32,
    cells: usize,
    /// Sparse features do not count, as small leaves drop most of them.
    outgrows_cache: bool,
    threads: usize,
    /// Empty if a sparse group has too many features to leave to one thread.
    thread_work: Vec<ThreadWork>,
    /// The groups shared among `i + 1` threads, made when first needed.
    accumulators: Vec<Vec<Accumulator>>,
    /// A histogram without sums, which says how the features in use are divided into parts.
    pub all_features: Histogram,
}

/// The features of one tree.
struct Selection<'a> {
    layout: &'a Layout,
    in_use: &'a [bool],
    uses_blocks: bool,
}

impl Selection<'_> {
    fn features(&self, group: usize) -> impl Iterator<Item = u32> {
        let features = self.layout.groups[group].features.iter().copied();
        features.filter(|&feature| self.in_use[feature as usize])
    }

    /// A dense group's table, or `None` for a sparse group.
    fn table(&self, group: usize) -> Option<usize> {
        match self.layout.groups[group].storage {
            Storage::Dense(field, _) => Some(field.table),
            Storage::Sparse(_) => None,
        }
    }

    /// The time to build and search a group for a typical leaf, in vectors.
    fn cost(&self, group: usize) -> f64 {
        let search = |feature: u32| match self.uses_blocks {
            true => feature_block::cost_in_block(&self.layout.slots[feature as usize]),
            false => feature_block::single_cost(&self.layout.slots[feature as usize]),
        };
        let rows = (self.layout.num_rows / TYPICAL_LEAF.0).min(TYPICAL_LEAF.1);
        let adds = rows as f64 * f64::from(self.layout.groups[group].adds_per_row);
        adds / ADDS_PER_VECTOR + self.features(group).map(search).sum::<f64>()
    }

    /// Appends parts for these groups' features, a multiple of `searchers` if it can, and counts
    /// them.
    fn add_parts(&self, groups: &[usize], searchers: usize, all_features: &mut Histogram) -> usize {
        let slots = &self.layout.slots;
        let features = groups.iter().flat_map(|&group| self.features(group));
        let items = match self.uses_blocks {
            true => feature_block::arrange(features.collect(), slots),
            false => features.map(Item::Single).collect(),
        };
        let costs: Vec<f64> = items.iter().map(|item| item.cost(slots)).collect();
        // Parts that fit the cache are subtracted and searched while they are still there.
        let count = (costs.iter().sum::<f64>() / MAX_PART_COST).ceil() as usize;
        let runs = balanced_runs(&costs, count.next_multiple_of(searchers));
        let mut items = items.into_iter();
        let part = |run: &Range<_>| HistogramPart::new(items.by_ref().take(run.len()), slots);
        all_features.parts.extend(runs.iter().map(part));
        runs.len()
    }

    fn thread_work(&self, groups: &[usize], all_features: &mut Histogram) -> ThreadWork {
        let mut tasks: Vec<Vec<usize>> = Vec::new();
        let is_dense = |&&group: &&usize| self.table(group).is_some();
        let (dense, sparse): (Vec<usize>, Vec<usize>) = groups.iter().partition(is_dense);
        for table in dense.chunk_by(|&a, &b| self.table(a) == self.table(b)) {
            match tasks.last_mut() {
                Some(task) if task.len() + table.len() <= TASK_FIELDS => task.extend(table),
                _ => tasks.push(table.to_vec()),
            }
        }
        tasks.extend(sparse.into_iter().map(|group| vec![group]));
        let task = |groups: Vec<usize>| HistogramTask {
            accumulator: Accumulator::new(self.layout, &groups),
            parts: self.add_parts(&groups, 1, all_features),
        };
        tasks.into_iter().map(task).collect()
    }
}

/// The dense groups in order, with the sparse ones spread evenly among them.
fn interleaved(dense: &[usize], sparse: &[usize]) -> Vec<usize> {
    let count = sparse.len().max(1);
    let share = |index: usize| {
        let own = &dense[dense.len() * index / count..dense.len() * (index + 1) / count];
        own.iter().chain(sparse.get(index))
    };
    (0..count).flat_map(share).copied().collect()
}

impl Schedule {
    pub fn new(layout: &Layout, in_use: &Arc<[bool]>, uses_blocks: bool, threads: usize) -> Self {
        let selection = Selection {
            layout,
            in_use,
            uses_blocks,
        };
        let groups: Vec<usize> = (0..layout.groups.len())
            .filter(|&group| selection.features(group).next().is_some())
            .collect();
        let (dense, sparse) =
            groups.split_at(groups.partition_point(|&u| selection.table(u).is_some()));
        let order = interleaved(dense, sparse);
        let costs: Vec<f64> = order.iter().map(|&group| selection.cost(group)).collect();
        let total: f64 = costs.iter().sum();
        let searchers = ((total / COST_PER_THREAD) as usize).clamp(1, threads);
        let runs = balanced_runs(&costs, searchers);
        let is_fair = |run: &Range<usize>| {
            costs[run.clone()].iter().sum::<f64>() * searchers as f64 <= MAX_IMBALANCE * total
        };

        let (mut all_features, mut thread_work) = (Histogram::default(), Vec::new());
        if sparse.is_empty() || runs.iter().all(is_fair) {
            for run in runs {
                thread_work.push(selection.thread_work(&order[run], &mut all_features));
            }
        } else {
            selection.add_parts(&groups, searchers, &mut all_features);
        }
        let cells = |groups: &[usize]| -> usize {
            let features = groups.iter().flat_map(|&group| selection.features(group));
            let bins = features.map(|feature| layout.slots[feature as usize].num_bins as usize);
            bins.sum()
        };
        let adds = |&group: &usize| layout.groups[group].adds_per_row;
        Schedule {
            adds_per_row: groups.iter().map(adds).sum(),
            cells: cells(&groups),
            outgrows_cache: cells(dense) >= CACHED_CELLS * threads,
            accumulators: (0..threads).map(|_| Vec::new()).collect(),
            sparse: sparse.len(),
            in_use: Arc::clone(in_use),
            uses_blocks,
            groups,
            threads,
            thread_work,
            all_features,
        }
    }

    pub fn is_for(&self, in_use: &Arc<[bool]>, uses_blocks: bool) -> bool {
        self.threads > 0 && self.in_use == *in_use && self.uses_blocks == uses_blocks
    }

    pub fn is_worth_keeping(&self, rows: usize) -> bool {
        !self.outgrows_cache
            || rows as f32 * self.adds_per_row > ADDS_PER_KEPT_CELL * self.cells as f32
    }

    /// How to share a leaf of this many rows.
    pub fn share(&mut self, layout: &Layout, rows: usize, layers: usize) -> Sharing<'_> {
        let adds = rows as f32 * self.adds_per_row;
        let by_features = match self.sparse {
            0 => ((self.adds_per_row / WIDE_ADDS_PER_ROW) as usize).clamp(1, self.threads),
            count => count,
        };
        let affordable = 1 + (adds / (ADDS_PER_MERGED_CELL * self.cells.max(1) as f32)) as usize;
        let row_shares = affordable
            .min(rows / MIN_SHARE_ROWS)
            .min(self.threads / by_features)
            .max(1);
        let useful = ((adds / ADDS_PER_THREAD) as usize)
            .max(self.sparse)
            .min(self.groups.len());
        let feature_shares = useful.min(self.threads / row_shares).max(1);
        if row_shares == 1 && layers == 1 && feature_shares <= self.thread_work.len() {
            return Sharing::ByFeatures(&self.thread_work);
        }
        let accumulators = &mut self.accumulators[feature_shares - 1];
        if accumulators.is_empty() {
            let cost = |&group: &usize| f64::from(layout.groups[group].adds_per_row);
            let costs: Vec<f64> = self.groups.iter().map(cost).collect();
            let runs = balanced_runs(&costs, feature_shares).into_iter();
            accumulators.extend(runs.map(|run| Accumulator::new(layout, &self.groups[run])));
        }
        Sharing::ByRows(row_shares, accumulators)
    }
}

/// Divides `0..costs.len()` into at most `count` runs of about equal cost. None is empty.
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

#[test]
fn runs_are_balanced_and_never_empty() {
    assert_eq!(balanced_runs(&[1.0; 6], 3), [0..2, 2..4, 4..6]);
    assert_eq!(balanced_runs(&[9.0, 1.0, 1.0], 2), [0..1, 1..3]);
    assert_eq!(balanced_runs(&[1.0, 1.0], 5), [0..1, 1..2]);
}
