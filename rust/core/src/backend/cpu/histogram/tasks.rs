//! Divides a tree's features into tasks, and says what each costs.
//!
//! Time is counted in *adds*, of one row to one cell, or in *vectors* of eight bins to search.

use std::ops::Range;

use super::accumulate::Accumulator;
use super::feature_block::{self, Item};
use super::storage::{Histogram, HistogramPart};
use crate::backend::cpu::layout::{Layout, Storage};

/// Merging one more cell of another thread's pays if it saves this many adds.
const ADDS_PER_MERGED_CELL: f32 = 8.0;
/// Reading a row and its gradient takes as long as this many adds.
const ADDS_PER_READ: f32 = 6.0;
/// A part with no more vectors to search than this stays in cache.
const MAX_PART_COST: f64 = 1024.0;
/// Searching one vector takes as long as this many adds.
const ADDS_PER_VECTOR: f64 = 40.0;
/// Features are shared out evenly for a leaf of a sixteenth of the rows, or of 512 if that is less.
const TYPICAL_LEAF: (usize, usize) = (16, 512);
/// The cells of this many dense groups stay in cache from clearing to searching.
const TASK_FIELDS: usize = 64;
/// Up to this many adds a row, it pays to read a row once for the features of several threads.
const WIDE_ADDS_PER_ROW: f32 = 96.0;
/// Fewer of a leaf's rows than this are not worth a thread.
const MIN_SHARE_ROWS: usize = 256;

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
    pub search_cost: f32,
}

impl HistogramTask {
    /// The time that a leaf of this many rows takes, in adds.
    pub fn cost(&self, rows: usize) -> f32 {
        rows as f32 * (self.adds_per_row + ADDS_PER_READ) + self.search_cost
    }

    /// The least time in which any number of threads could do that.
    pub fn least_time(&self, rows: usize) -> f32 {
        let shares = self.row_shares(rows);
        let searchers = if shares > 1 { self.parts } else { 1 };
        (self.cost(rows) - self.search_cost) / shares as f32 + self.search_cost / searchers as f32
    }

    /// The most threads that such a leaf's rows are worth.
    pub fn row_shares(&self, rows: usize) -> usize {
        (rows / self.least_share).max(1)
    }
}

/// The groups of a task, and the parts that hold them.
#[derive(Clone)]
pub struct TaskPlan {
    groups: Vec<usize>,
    parts: usize,
    /// In vectors.
    search_cost: f64,
}

/// The features of one tree.
pub struct Selection<'a> {
    pub layout: &'a Layout,
    pub in_use: &'a [bool],
    pub uses_blocks: bool,
}

impl Selection<'_> {
    pub fn features(&self, group: usize) -> impl Iterator<Item = u32> {
        let features = self.layout.groups[group].features.iter().copied();
        features.filter(|&feature| self.in_use[feature as usize])
    }

    /// A dense group's table, or `None` for a sparse group.
    pub fn table(&self, group: usize) -> Option<usize> {
        match self.layout.groups[group].storage {
            Storage::Dense(field, _) => Some(field.table),
            Storage::Sparse(_) => None,
        }
    }

    /// The time to build and search a group for a typical leaf, in vectors.
    pub fn cost(&self, group: usize) -> f64 {
        let search = |feature: u32| match self.uses_blocks {
            true => feature_block::cost_in_block(&self.layout.slots[feature as usize]),
            false => feature_block::single_cost(&self.layout.slots[feature as usize]),
        };
        let rows = (self.layout.num_rows / TYPICAL_LEAF.0).min(TYPICAL_LEAF.1);
        let adds = rows as f64 * f64::from(self.layout.groups[group].adds_per_row);
        adds / ADDS_PER_VECTOR + self.features(group).map(search).sum::<f64>()
    }

    pub fn adds_per_row(&self, groups: &[usize]) -> f32 {
        let groups = groups.iter().map(|&group| &self.layout.groups[group]);
        groups.map(|group| group.adds_per_row).sum()
    }

    pub fn cells(&self, groups: &[usize]) -> usize {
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
    pub fn plans(&self, groups: &[usize], all_features: &mut Histogram) -> Vec<TaskPlan> {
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

    /// The tasks when a sparse group has too many features to leave their search to one thread.
    pub fn uneven_plans(
        &self,
        dense: &[usize],
        sparse: &[usize],
        searchers: usize,
        all_features: &mut Histogram,
    ) -> Vec<TaskPlan> {
        if let [_] = sparse {
            return vec![self.plan([dense, sparse].concat(), searchers, all_features)];
        }
        let (mut plans, each) = (
            self.plans(dense, all_features),
            searchers.div_ceil(sparse.len()),
        );
        plans.extend((sparse.iter()).map(|&group| self.plan(vec![group], each, all_features)));
        plans
    }

    /// Joins the last task of each thread to the first of the next, while that makes none too wide.
    pub fn joined(&self, by_thread: &[Vec<TaskPlan>], sparse_groups: usize) -> Vec<TaskPlan> {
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

    pub fn task(&self, plan: &TaskPlan) -> HistogramTask {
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

/// Divides `0..costs.len()` into at most `count` runs of about equal cost. None is empty.
pub fn balanced_runs(costs: &[f64], count: usize) -> Vec<Range<usize>> {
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
