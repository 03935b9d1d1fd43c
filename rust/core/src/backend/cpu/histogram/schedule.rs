//! How many leaves a step takes, in which tasks, and on how many threads.
//!
//! Threads that take different leaves or different features merge nothing, but the latter each
//! read every row. Threads that take different rows of a leaf must merge their histograms.

use std::iter::repeat;
use std::ops::Range;
use std::sync::Arc;

use super::storage::Histogram;
use super::tasks::{HistogramTask, Selection, balanced_runs};
use crate::backend::cpu::layout::Layout;
use crate::simd::WIDTH;
use crate::tree::{StepSize, Sums};

/// The least work worth a thread: in adds, and in vectors to search.
const ADDS_PER_THREAD: f32 = 4096.0;
const COST_PER_THREAD: f64 = 56.0;
/// A thread may take this many times its even share of the work.
const MAX_IMBALANCE: f64 = 1.5;
/// A step takes up to this many leaves for each thread.
const LEAVES_PER_THREAD: usize = 2;
/// Two threads meet so cheaply that, in a tree of fewer leaves, splits in vain cost them more.
const MANY_LEAVES: usize = 100;
/// A root is small if adding up its rows takes less than this many searches, or threads' worth.
const SMALL_ROOT: f32 = 4.0;
/// A tree's histograms outgrow a core's own cache when its share of each has this many cells.
const CACHED_CELLS: usize = 12_000;
/// Past that, storing a cell and fetching it again take as long as this many adds.
const ADDS_PER_KEPT_CELL: f32 = 2.0;

#[derive(Default)]
pub struct Schedule {
    in_use: Arc<[bool]>,
    uses_blocks: bool,
    adds_per_row: f32,
    cells: usize,
    /// Sparse features do not count, as small leaves drop most of them.
    outgrows_cache: bool,
    threads: usize,
    num_rows: usize,
    /// The tasks that let each thread take some of a leaf's features.
    narrow: Vec<HistogramTask>,
    /// The same features and parts in as few tasks as suit the cache, unless those are the same.
    wide: Vec<HistogramTask>,
    /// A histogram without sums, which says how the features in use are divided into parts.
    pub all_features: Histogram,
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
            true => {
                let plans = |run: Range<usize>| selection.plans(&order[run], &mut all_features);
                runs.into_iter().map(plans).collect()
            }
            false => vec![selection.uneven_plans(dense, sparse, searchers, &mut all_features)],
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
            num_rows: layout.num_rows,
            narrow,
            all_features,
        }
    }

    pub fn is_for(&self, in_use: &Arc<[bool]>, uses_blocks: bool, threads: usize) -> bool {
        self.threads == threads && self.in_use == *in_use && self.uses_blocks == uses_blocks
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

    /// Whether the threads gain more from a step of several leaves than is lost on splits in vain.
    fn speculates(&self, num_leaves: usize) -> bool {
        if self.threads == 2 && num_leaves < MANY_LEAVES {
            return false;
        }
        if !(1..self.threads).contains(&self.widest().len()) {
            // One leaf's features keep every thread busy.
            return false;
        }
        let adds = self.num_rows as f32 * self.adds_per_row;
        let search: f32 = self.narrow.iter().map(|task| task.search_cost).sum();
        match self.narrow.len() >= self.threads {
            true => adds > SMALL_ROOT * search,
            false => adds + search > SMALL_ROOT * ADDS_PER_THREAD,
        }
    }

    /// The histograms that a step adds take at most a quarter of `histogram_bytes`.
    pub fn step_size(&self, num_leaves: usize, histogram_bytes: usize) -> StepSize {
        if !self.speculates(num_leaves) {
            return StepSize::ONE_LEAF;
        }
        let wanted = LEAVES_PER_THREAD * self.threads / self.widest().len();
        let fitting = histogram_bytes / (4 * self.cells * size_of::<Sums>()).max(1);
        StepSize {
            max_leaves: wanted.min(fitting).max(1),
            // A meeting costs less than the search of one leaf.
            spare_rows: 0,
        }
    }

    /// The tasks for each of some leaves, given their rows, and how many threads they are worth.
    pub fn plan(&self, leaves: impl Iterator<Item = usize> + Clone) -> (&[HistogramTask], usize) {
        if self.threads == 1 {
            return (&self.narrow, 1);
        }
        // The threads that a choice of tasks is worth, and the time that they would take.
        let estimate = |tasks: &[HistogramTask]| {
            let (mut total, mut longest) = (0.0, 0.0f32);
            for (rows, task) in leaves.clone().flat_map(|rows| repeat(rows).zip(tasks)) {
                (total, longest) = (total + task.cost(rows), longest.max(task.least_time(rows)));
            }
            let threads = ((total / ADDS_PER_THREAD) as usize).clamp(1, self.threads);
            (threads, longest.max(total / threads as f32))
        };
        let (narrow, wide) = (estimate(&self.narrow), estimate(self.widest()));
        let (tasks, threads) = match narrow.1 < wide.1 {
            true => (self.narrow.as_slice(), narrow.0),
            false => (self.widest(), wide.0),
        };
        let most = |rows| {
            tasks
                .iter()
                .map(move |task| task.row_shares(rows).max(task.parts))
        };
        (tasks, threads.min(leaves.flat_map(most).sum()).max(1))
    }
}
