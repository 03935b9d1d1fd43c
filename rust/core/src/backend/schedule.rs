//! How one tree's histograms are shared among threads.
//!
//! Threads that take different rows each read a record once, but must merge whole histograms.
//! Threads that take different features merge nothing, but each read every row. Large leaves are
//! shared by rows; small leaves, wide data and any threads left over by features.

use std::ops::Range;

use super::accumulate::Tally;
use super::balanced_runs;
use super::histogram::{Histogram, HistogramPart};
use super::layout::{Layout, Storage};
use super::octet::WIDTH;

/// Adds that pay for merging one more cell of another thread's.
const ADDS_PER_MERGED_CELL: f32 = 8.0;
/// With this many adds a row for each thread, reading every row costs little.
const WIDE_ADDS_PER_ROW: f32 = 48.0;
/// The least work worth a thread, in adds and in blocks to search.
const ADDS_PER_THREAD: f32 = 8192.0;
const BLOCKS_PER_THREAD: usize = 96;
const MAX_PART_COST: usize = 1024;

pub struct Schedule {
    /// The units that hold a feature in use.
    units: Vec<usize>,
    adds_per_row: f32,
    cells: usize,
    threads: usize,
    /// The units shared among `i + 1` threads, made when first needed.
    tallies: Vec<Vec<Tally>>,
    /// The features in use, shared among the threads that search them.
    pub outline: Histogram,
}

impl Schedule {
    pub fn new(layout: &Layout, in_use: &[bool], threads: usize) -> Self {
        let used = |feature: &u32| in_use[*feature as usize];
        let units: Vec<usize> = (0..layout.units.len())
            .filter(|&unit| layout.units[unit].features.iter().any(used))
            .collect();
        let all_features = layout.units.iter().flat_map(|unit| &unit.features);
        let features: Vec<u32> = all_features.copied().filter(used).collect();
        let blocks = |&feature: &u32| layout.slots[feature as usize].blocks.len();
        // A feature costs about as much to start on as four blocks do to search.
        let costs: Vec<f64> = features.iter().map(|f| (blocks(f) + 4) as f64).collect();
        let searchers = (costs.iter().sum::<f64>() as usize / BLOCKS_PER_THREAD).clamp(1, threads);
        // Parts that fit the cache are summed, subtracted and searched while they are still there.
        let rounds = (costs.iter().sum::<f64>() as usize)
            .div_ceil(searchers * MAX_PART_COST)
            .max(1);
        let part = |run: Range<usize>| HistogramPart::outline(&features[run], &layout.slots);
        Schedule {
            adds_per_row: units
                .iter()
                .map(|&unit| layout.units[unit].adds_per_row)
                .sum(),
            cells: WIDTH * features.iter().map(blocks).sum::<usize>(),
            units,
            threads,
            tallies: (0..threads).map(|_| Vec::new()).collect(),
            outline: Histogram {
                parts: balanced_runs(&costs, searchers * rounds)
                    .into_iter()
                    .map(part)
                    .collect(),
            },
        }
    }

    /// For a leaf of `rows` rows: how many groups of shards to make, and the tallies that each
    /// group runs at once.
    pub fn share(&mut self, layout: &Layout, rows: usize, shards: usize) -> (usize, &[Tally]) {
        let adds = rows as f32 * self.adds_per_row;
        let is_list = |&unit: &usize| matches!(layout.units[unit].storage, Storage::List(_));
        let by_features = match self.units.last().is_some_and(is_list) {
            true => 1,
            false => ((self.adds_per_row / WIDE_ADDS_PER_ROW) as usize).clamp(1, self.threads),
        };
        let affordable = 1 + (adds / (ADDS_PER_MERGED_CELL * self.cells.max(1) as f32)) as usize;
        let most = affordable.min(shards).min(self.threads / by_features);
        // Unequal groups would wait for the largest.
        let row_groups = shards.div_ceil(shards.div_ceil(most));
        // Summing on the threads that will search saves moving the sums between cores.
        let useful = ((adds / ADDS_PER_THREAD) as usize).max(self.outline.parts.len());
        let feature_groups = useful.min(self.threads / row_groups).max(1);
        let tallies = &mut self.tallies[feature_groups - 1];
        if tallies.is_empty() {
            let cost = |&unit: &usize| f64::from(layout.units[unit].adds_per_row);
            let costs: Vec<f64> = self.units.iter().map(cost).collect();
            let runs = balanced_runs(&costs, feature_groups).into_iter();
            tallies.extend(runs.map(|run| Tally::new(layout, &self.units[run])));
        }
        (row_groups, tallies)
    }
}
