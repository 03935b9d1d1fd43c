//! How one tree's features are divided into tasks, and how many threads a step is worth.
//!
//! Threads that take different leaves or different features merge nothing, but the latter each
//! read every row. Threads that take different rows of a leaf must merge their histograms.
//!
//! Time is counted in *adds*, of one row to one cell, or in *vectors* of eight bins to search.

use std::ops::Range;
use std::sync::Arc;

use super::accumulate::Accumulator;
use super::feature_block::{self, Item};
use super::storage::{Histogram, HistogramPart};
use crate::backend::cpu::layout::{Layout, Storage};
use crate::simd::WIDTH;
use crate::tree::{StepSize, Sums};

/// Merging one more cell of another thread's pays if it saves this many adds.
const ADDS_PER_MERGED_CELL: f32 = 4.0;
/// The least work worth a thread: in adds, in rows of a leaf, and in vectors to search.
const ADDS_PER_THREAD: f32 = 4096.0;
const MIN_SHARE_ROWS: usize = 256;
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
/// Up to this many adds a row, it pays to read a row once for the features of several threads.
const WIDE_ADDS_PER_ROW: f32 = 96.0;
/// A step takes up to this many leaves for each thread.
const LEAVES_PER_THREAD: usize = 8;
/// A meeting, and the wait for its slowest thread, take as long as this many adds.
const ADDS_PER_STEP: f32 = 20_000.0;
/// A tree's histograms outgrow a core's own cache when its share of each has this many cells.
const CACHED_CELLS: usize = 12_000;
/// Past that, storing a cell and fetching it again take as long as this many adds.
const ADDS_PER_KEPT_CELL: f32 = 2.0;

/// Features that a thread can build and then search, without waiting for others in between: one
/// sparse group, or a few dense ones.
pub struct HistogramTask {
    pub accumulator: Accumulator,
    /// How many of the histogram's parts hold its features.
    pub parts: usize,
    /// The fewest rows that are worth a scratch histogram of their own.
    pub least_share: usize,
    adds_per_row: f32,
    /// The time to merge and search its parts, in adds.
    search_cost: f32,
}

impl HistogramTask {
    /// The time that a leaf of this many rows takes, in adds.
    pub fn cost(&self, rows: usize) -> f32 {
        rows as f32 * self.adds_per_row + self.search_cost
    }

    /// The most threads that such a leaf's rows are worth.
    pub fn row_shares(&self, rows: usize) -> usize {
        (rows / self.least_share).max(1)
    }
}

#[derive(Default)]
pub struct Schedule {
    in_use: Arc<[bool]>,
    uses_blocks: bool,
    adds_per_row: f32,
    cells: usize,
    /// Sparse features do not count, as small leaves drop most of them.
    outgrows_cache: bool,
    threads: usize,
    /// The tasks that let each thread take some of a leaf's features.
    narrow: Vec<HistogramTask>,
    /// The same features and parts in as few tasks as suit the cache, unless those are the same.
    wide: Vec<HistogramTask>,
    /// A histogram without sums, which says how the features in use are divided into parts.
    pub all_features: Histogram,
}

/// The groups of a task, and the parts that hold them.
#[derive(Clone)]
struct TaskPlan {
    groups: Vec<usize>,
    parts: usize,
    /// In vectors.
    search_cost: f64,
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

    fn adds_per_row(&self, groups: &[usize]) -> f32 {
        let groups = groups.iter().map(|&group| &self.layout.groups[group]);
        groups.map(|group| group.adds_per_row).sum()
    }

    fn cells(&self, groups: &[usize]) -> usize {
        let features = groups.iter().flat_map(|&group| self.features(group));
        let slots = features.map(|feature| &self.layout.slots[feature as usize]);
        slots.map(|slot| slot.num_bins as usize).sum()
    }

    /// Appends parts for these groups' features, a multiple of `searchers` if it can.
    fn plan(&self, groups: Vec<usize>, searchers: usize, all_features: &mut Histogram) -> TaskPlan {
        let slots = &self.layout.slots;
        let features = groups.iter().flat_map(|&group| self.features(group));
        let items = match self.uses_blocks {
            true => feature_block::arrange(features.collect(), slots),
            false => features.map(Item::Single).collect(),
        };
        let costs: Vec<f64> = items.iter().map(|item| item.cost(slots)).collect();
        // Parts that fit the cache are subtracted and searched while they are still there.
        let search_cost = costs.iter().sum::<f64>();
        let count = (search_cost / MAX_PART_COST).ceil() as usize;
        let runs = balanced_runs(&costs, count.next_multiple_of(searchers));
        let mut items = items.into_iter();
        let part = |run: &Range<_>| HistogramPart::new(items.by_ref().take(run.len()), slots);
        all_features.parts.extend(runs.iter().map(part));
        TaskPlan {
            groups,
            parts: runs.len(),
            search_cost,
        }
    }

    /// The tasks for one thread's share of the groups.
    fn plans(&self, groups: &[usize], all_features: &mut Histogram) -> Vec<TaskPlan> {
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
        let plan = |groups| self.plan(groups, 1, all_features);
        tasks.into_iter().map(plan).collect()
    }

    /// Joins the last task of each thread to the first of the next, while that makes none too wide.
    fn joined(&self, by_thread: &[Vec<TaskPlan>], sparse_groups: usize) -> Vec<TaskPlan> {
        let mut wide: Vec<TaskPlan> = Vec::new();
        for (index, next) in by_thread.iter().flat_map(|plans| plans.iter().enumerate()) {
            let may_join = |last: &&mut TaskPlan| {
                let adds = self.adds_per_row(&last.groups) + self.adds_per_row(&next.groups);
                let is_next = index == 0 || self.table(next.groups[0]).is_none();
                by_thread.len() > 1 && is_next && sparse_groups <= 1 && adds <= WIDE_ADDS_PER_ROW
            };
            match wide.last_mut().filter(may_join) {
                Some(last) => {
                    last.groups.extend(&next.groups);
                    last.parts += next.parts;
                    last.search_cost += next.search_cost;
                }
                None => wide.push(next.clone()),
            }
        }
        wide
    }

    fn task(&self, plan: &TaskPlan) -> HistogramTask {
        let adds_per_row = self.adds_per_row(&plan.groups);
        let merging = ADDS_PER_MERGED_CELL * self.cells(&plan.groups) as f32;
        HistogramTask {
            accumulator: Accumulator::new(self.layout, &plan.groups),
            parts: plan.parts,
            least_share: ((merging / adds_per_row) as usize).max(MIN_SHARE_ROWS),
            adds_per_row,
            search_cost: (plan.search_cost * ADDS_PER_VECTOR) as f32,
        }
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
        // A thread with fewer features than a block holds would waste its lanes.
        let features = groups.iter().flat_map(|&group| selection.features(group));
        let blocks = features.count().div_ceil(WIDTH).max(2);
        let searchers = ((total / COST_PER_THREAD) as usize).clamp(1, threads.min(blocks));
        let runs = balanced_runs(&costs, searchers);
        let is_fair = |run: &Range<usize>| {
            costs[run.clone()].iter().sum::<f64>() * searchers as f64 <= MAX_IMBALANCE * total
        };

        let mut all_features = Histogram::default();
        let by_thread: Vec<_> = match sparse.is_empty() || runs.iter().all(is_fair) {
            true => Vec::from_iter(
                (runs.into_iter()).map(|run| selection.plans(&order[run], &mut all_features)),
            ),
            // A sparse group has too many features to leave their search to one thread.
            false if sparse.len() == 1 => vec![vec![selection.plan(
                groups.clone(),
                searchers,
                &mut all_features,
            )]],
            false => {
                let mut plans = selection.plans(dense, &mut all_features);
                let each = searchers.div_ceil(sparse.len());
                let plan = |&group| selection.plan(vec![group], each, &mut all_features);
                plans.extend(sparse.iter().map(plan));
                vec![plans]
            }
        };
        let narrow = Vec::from_iter(by_thread.iter().flatten().map(|plan| selection.task(plan)));
        let mut wide = selection.joined(&by_thread, sparse.len());
        if wide.len() == narrow.len() {
            wide.clear();
        }
        Schedule {
            adds_per_row: selection.adds_per_row(&groups),
            cells: selection.cells(&groups),
            outgrows_cache: selection.cells(dense) >= CACHED_CELLS * threads,
            wide: wide.iter().map(|plan| selection.task(plan)).collect(),
            in_use: Arc::clone(in_use),
            uses_blocks,
            threads,
            narrow,
            all_features,
        }
    }

    pub fn is_for(&self, in_use: &Arc<[bool]>, uses_blocks: bool) -> bool {
        self.threads > 0 && self.in_use == *in_use && self.uses_blocks == uses_blocks
    }

    /// Whether storing the histogram of so many rows is likely to take less time than it saves.
    pub fn is_worth_keeping(&self, rows: usize) -> bool {
        !self.outgrows_cache
            || rows as f32 * self.adds_per_row > ADDS_PER_KEPT_CELL * self.cells as f32
    }

    fn widest(&self) -> &[HistogramTask] {
        if self.wide.is_empty() {
            &self.narrow
        } else {
            &self.wide
        }
    }

    /// One leaf a step, if its features alone keep every thread busy. The histograms that a step
    /// adds take at most a quarter of `histogram_bytes`.
    pub fn step_size(&self, histogram_bytes: usize) -> StepSize {
        let (tasks, threads) = (self.widest().len(), self.threads);
        if tasks == 0 || tasks >= threads {
            return StepSize::ONE_LEAF;
        }
        let fitting = histogram_bytes / (4 * self.cells * size_of::<Sums>()).max(1);
        StepSize {
            max_leaves: (LEAVES_PER_THREAD * threads / tasks).min(fitting).max(1),
            spare_rows: (ADDS_PER_STEP * (threads - 1) as f32 / self.adds_per_row) as usize,
        }
    }

    /// The tasks for each of some leaves, given their rows, and how many threads they are worth.
    pub fn plan(&self, leaves: impl Iterator<Item = usize> + Clone) -> (&[HistogramTask], usize) {
        if self.threads == 1 {
            return (&self.narrow, 1);
        }
        let pieces = || {
            leaves
                .clone()
                .flat_map(|rows| self.widest().iter().map(move |t| (t, rows)))
        };
        let total: f32 = pieces().map(|(task, rows)| task.cost(rows)).sum();
        let threads = ((total / ADDS_PER_THREAD) as usize).clamp(1, self.threads);
        let is_fair = |(task, rows): (&HistogramTask, usize)| {
            let each = task.cost(rows) / task.row_shares(rows) as f32;
            each * threads as f32 <= MAX_IMBALANCE as f32 * total
        };
        let tasks = if pieces().all(is_fair) {
            self.widest()
        } else {
            &self.narrow
        };
        let most = |rows| {
            tasks
                .iter()
                .map(move |task| task.row_shares(rows).max(task.parts))
        };
        (tasks, threads.min(leaves.flat_map(most).sum()).max(1))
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
