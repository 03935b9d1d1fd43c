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

/// Adds that pay for merging one more cell of another thread's.
const ADDS_PER_MERGED_CELL: f32 = 8.0;
/// With this many adds a row for each thread, reading every row costs little.
const WIDE_ADDS_PER_ROW: f32 = 48.0;
/// The least work worth a thread, in adds and in steps to search.
const ADDS_PER_THREAD: f32 = 8192.0;
const MIN_GROUP_ROWS: usize = 512;
const COST_PER_THREAD: usize = 96;
const MAX_PART_COST: usize = 1024;

/// A leaf of up to this many rows is summed and searched one panel at a time.
const MAX_ROWS_BY_PANEL: usize = 1 << 15;

/// Units that one thread can sum and then search, with no wait for the others in between.
pub struct Stint {
    whole: Piece,
    /// The same, cut where panels end. A piece's cells stay in cache from clearing to searching, but
    /// each piece gathers the gradients again.
    pieces: Vec<Piece>,
}

pub struct Piece {
    pub tally: Tally,
    /// How many of the histogram's parts hold its features.
    pub parts: usize,
}

impl Stint {
    pub fn whole(&self) -> &Piece {
        &self.whole
    }

    pub fn pieces(&self, rows: usize) -> &[Piece] {
        match rows <= MAX_ROWS_BY_PANEL {
            true => &self.pieces,
            false => std::slice::from_ref(&self.whole),
        }
    }
}

/// How one leaf is summed.
pub enum Sharing<'a> {
    Stints(&'a [Stint]),
    /// This many groups of rows, each running all of the tallies at once. The search follows.
    Groups(usize, &'a [Tally]),
}

pub struct Schedule {
    /// The units that hold a feature in use.
    units: Vec<usize>,
    lists: usize,
    adds_per_row: f32,
    cells: usize,
    threads: usize,
    /// Empty if there are lists, whose features are too many to leave to one thread each.
    stints: Vec<Stint>,
    /// The units shared among `i + 1` threads, made when first needed.
    tallies: Vec<Vec<Tally>>,
    /// The features in use, shared among the threads that search them.
    pub outline: Histogram,
}

impl Schedule {
    pub fn new(layout: &Layout, in_use: &[bool], threads: usize) -> Self {
        let features_of = |&unit: &usize| {
            layout.units[unit]
                .features
                .iter()
                .copied()
                .filter(|&feature| in_use[feature as usize])
        };
        let units: Vec<usize> = (0..layout.units.len())
            .filter(|unit| features_of(unit).next().is_some())
            .collect();
        let is_list = |&&unit: &&usize| matches!(layout.units[unit].storage, Storage::List(_));
        let lists = units.iter().filter(is_list).count();
        let slot = |feature: u32| &layout.slots[feature as usize];
        // A feature costs about as much to start on as four steps do to search. Categories are
        // sorted, and two bins take a short cut.
        let cost = |feature: u32| match slot(feature) {
            slot if slot.is_categorical => {
                (4 + 2 * slot.steps() + 2 * slot.num_bins.min(128) as usize) as f64
            }
            slot if slot.num_bins == 2 => 1.5,
            slot => (4 + slot.steps()) as f64,
        };
        let unit_costs: Vec<f64> = units
            .iter()
            .map(|u| features_of(u).map(cost).sum())
            .collect();
        let searchers =
            (unit_costs.iter().sum::<f64>() as usize / COST_PER_THREAD).clamp(1, threads);

        let (mut outline, mut stints) = (Histogram::default(), Vec::new());
        let mut add_parts = |units: &[usize], searchers: usize| {
            let features: Vec<u32> = units.iter().flat_map(features_of).collect();
            let costs: Vec<f64> = features.iter().copied().map(cost).collect();
            // Parts that fit the cache are subtracted and searched while they are still there.
            let count = (costs.iter().sum::<f64>() as usize).div_ceil(MAX_PART_COST);
            let parts = balanced_runs(&costs, count.next_multiple_of(searchers));
            let part =
                |run: &Range<usize>| HistogramPart::outline(&features[run.clone()], &layout.slots);
            outline.parts.extend(parts.iter().map(part));
            parts.len()
        };
        if lists > 0 {
            add_parts(&units, searchers);
        } else {
            let panel = |unit: usize| match layout.units[unit].storage {
                Storage::Lane(lane, _) => Some(lane.panel),
                Storage::List(_) => None,
            };
            for run in balanced_runs(&unit_costs, searchers) {
                let piece = |units: &[usize]| Piece {
                    tally: Tally::new(layout, units),
                    parts: add_parts(units, 1),
                };
                let own = &units[run];
                let pieces: Vec<_> = own
                    .chunk_by(|&a, &b| panel(a) == panel(b))
                    .map(piece)
                    .collect();
                let whole = Piece {
                    tally: Tally::new(layout, own),
                    parts: pieces.iter().map(|piece| piece.parts).sum(),
                };
                stints.push(Stint { whole, pieces });
            }
        }
        Schedule {
            adds_per_row: units
                .iter()
                .map(|&unit| layout.units[unit].adds_per_row)
                .sum(),
            cells: outline
                .features()
                .map(|feature| slot(feature).num_bins as usize)
                .sum(),
            tallies: (0..threads).map(|_| Vec::new()).collect(),
            units,
            lists,
            threads,
            stints,
            outline,
        }
    }

    pub fn share(&mut self, layout: &Layout, rows: usize, layers: usize) -> Sharing<'_> {
        let adds = rows as f32 * self.adds_per_row;
        let by_features = match self.lists {
            0 => ((self.adds_per_row / WIDE_ADDS_PER_ROW) as usize).clamp(1, self.threads),
            lists => lists,
        };
        let affordable = 1 + (adds / (ADDS_PER_MERGED_CELL * self.cells.max(1) as f32)) as usize;
        let row_groups = affordable
            .min(rows / MIN_GROUP_ROWS)
            .min(self.threads / by_features)
            .max(1);
        let useful = ((adds / ADDS_PER_THREAD) as usize)
            .max(self.lists)
            .min(self.units.len());
        let feature_groups = useful.min(self.threads / row_groups).max(1);
        if row_groups == 1 && layers == 1 && feature_groups <= self.stints.len() {
            return Sharing::Stints(&self.stints);
        }
        let tallies = &mut self.tallies[feature_groups - 1];
        if tallies.is_empty() {
            let cost = |&unit: &usize| f64::from(layout.units[unit].adds_per_row);
            let costs: Vec<f64> = self.units.iter().map(cost).collect();
            let runs = balanced_runs(&costs, feature_groups).into_iter();
            tallies.extend(runs.map(|run| Tally::new(layout, &self.units[run])));
        }
        Sharing::Groups(row_groups, tallies)
    }
}
