//! How one tree's histograms are shared among threads.
//!
//! Threads that take different rows each read a record once, but must merge whole histograms.
//! Threads that take different features merge nothing, but each read every row. Large leaves are
//! shared by rows; small leaves, wide data and any threads left over by features.

use std::ops::Range;

use super::accumulate::Tally;
use super::balanced_runs;
use super::bunch::{self, Item};
use super::histogram::{Histogram, HistogramPart};
use super::layout::{Layout, Storage};

/// Adds that pay for merging one more cell of another thread's.
const ADDS_PER_MERGED_CELL: f32 = 8.0;
/// With this many adds a row for each thread, reading every row costs little.
const WIDE_ADDS_PER_ROW: f32 = 48.0;
/// The least work worth a thread, in adds and in steps to search.
const ADDS_PER_THREAD: f32 = 8192.0;
const MIN_GROUP_ROWS: usize = 512;
const COST_PER_THREAD: f64 = 56.0;
const MAX_PART_COST: f64 = 1024.0;
/// Adds that take as long as a step does to search.
const ADDS_PER_STEP: f64 = 40.0;
/// Stints are balanced for a leaf with this share of the rows, up to a limit.
const TYPICAL_LEAF: (usize, usize) = (16, 512);
/// A stint may take this many times its even share of the work.
const MOST_UNEVEN: f64 = 1.5;
const PIECE_LANES: usize = 64;
/// A tree's histograms outgrow a core's own cache when its share of each has this many cells.
const CACHED_CELLS: usize = 12_000;
/// Past that, storing a cell and fetching it again take as long as this many adds.
const ADDS_PER_KEPT_CELL: f32 = 2.0;

/// What one thread can sum and then search, with no wait for the others in between.
pub type Stint = Vec<Piece>;

/// A list, or few enough lanes that their cells stay in cache from clearing to searching.
pub struct Piece {
    pub tally: Tally,
    /// How many of the histogram's parts hold its features.
    pub parts: usize,
}

/// How one leaf is summed.
pub enum Sharing<'a> {
    Stints(&'a [Stint]),
    /// This many groups of rows, each running all of the tallies at once. The search follows.
    Groups(usize, &'a [Tally]),
}

#[derive(Default)]
pub struct Schedule {
    /// The units that hold a feature in use.
    units: Vec<usize>,
    lists: usize,
    adds_per_row: f32,
    cells: usize,
    /// Listed features do not count, as small leaves drop most of them.
    outgrows_cache: bool,
    threads: usize,
    /// Empty if a list has too many features to leave to one thread.
    stints: Vec<Stint>,
    /// The units shared among `i + 1` threads, made when first needed.
    tallies: Vec<Vec<Tally>>,
    /// The features in use, shared among the threads that search them.
    pub outline: Histogram,
}

/// The features of one tree.
struct Selection<'a> {
    layout: &'a Layout,
    in_use: &'a [bool],
    bunched: bool,
}

impl Selection<'_> {
    fn features(&self, unit: usize) -> impl Iterator<Item = u32> {
        let features = self.layout.units[unit].features.iter().copied();
        features.filter(|&feature| self.in_use[feature as usize])
    }

    /// A lane's panel, or `None` for a list.
    fn panel(&self, unit: usize) -> Option<usize> {
        match self.layout.units[unit].storage {
            Storage::Lane(lane, _) => Some(lane.panel),
            Storage::List(_) => None,
        }
    }

    /// The time to sum and search a unit for a typical leaf, in steps.
    fn cost(&self, unit: usize) -> f64 {
        let search = |feature: u32| match self.bunched {
            true => bunch::bunched_cost(&self.layout.slots[feature as usize]),
            false => bunch::single_cost(&self.layout.slots[feature as usize]),
        };
        let rows = (self.layout.num_rows / TYPICAL_LEAF.0).min(TYPICAL_LEAF.1);
        let adds = rows as f64 * f64::from(self.layout.units[unit].adds_per_row);
        adds / ADDS_PER_STEP + self.features(unit).map(search).sum::<f64>()
    }

    /// Appends parts for these units' features, a multiple of `searchers` if it can, and counts them.
    fn add_parts(&self, units: &[usize], searchers: usize, outline: &mut Histogram) -> usize {
        let slots = &self.layout.slots;
        let features = units.iter().flat_map(|&unit| self.features(unit));
        let items = match self.bunched {
            true => bunch::arrange(features.collect(), slots),
            false => features.map(Item::Single).collect(),
        };
        let costs: Vec<f64> = items.iter().map(|item| item.cost(slots)).collect();
        // Parts that fit the cache are subtracted and searched while they are still there.
        let count = (costs.iter().sum::<f64>() / MAX_PART_COST).ceil() as usize;
        let runs = balanced_runs(&costs, count.next_multiple_of(searchers));
        let mut items = items.into_iter();
        let part = |run: &Range<_>| HistogramPart::outline(items.by_ref().take(run.len()), slots);
        outline.parts.extend(runs.iter().map(part));
        runs.len()
    }

    fn stint(&self, units: &[usize], outline: &mut Histogram) -> Stint {
        let together =
            |&a: &usize, &b: &usize| self.panel(a).is_some() && self.panel(a) == self.panel(b);
        let mut pieces: Vec<Vec<usize>> = Vec::new();
        let (lanes, lists): (Vec<usize>, Vec<usize>) =
            units.iter().partition(|&&unit| self.panel(unit).is_some());
        for panel in lanes.chunk_by(together) {
            match pieces.last_mut() {
                Some(piece) if piece.len() + panel.len() <= PIECE_LANES => piece.extend(panel),
                _ => pieces.push(panel.to_vec()),
            }
        }
        pieces.extend(lists.into_iter().map(|list| vec![list]));
        let piece = |units: Vec<usize>| Piece {
            tally: Tally::new(self.layout, &units),
            parts: self.add_parts(&units, 1, outline),
        };
        pieces.into_iter().map(piece).collect()
    }
}

/// The lanes in order, with the lists spread evenly among them.
fn interleaved(lanes: &[usize], lists: &[usize]) -> Vec<usize> {
    let count = lists.len().max(1);
    let share = |index: usize| {
        let own = &lanes[lanes.len() * index / count..lanes.len() * (index + 1) / count];
        own.iter().chain(lists.get(index))
    };
    (0..count).flat_map(share).copied().collect()
}

impl Schedule {
    pub fn new(layout: &Layout, in_use: &[bool], bunched: bool, threads: usize) -> Self {
        let selection = Selection {
            layout,
            in_use,
            bunched,
        };
        let units: Vec<usize> = (0..layout.units.len())
            .filter(|&unit| selection.features(unit).next().is_some())
            .collect();
        let (lanes, lists) =
            units.split_at(units.partition_point(|&u| selection.panel(u).is_some()));
        let order = interleaved(lanes, lists);
        let costs: Vec<f64> = order.iter().map(|&unit| selection.cost(unit)).collect();
        let total: f64 = costs.iter().sum();
        let searchers = ((total / COST_PER_THREAD) as usize).clamp(1, threads);
        let runs = balanced_runs(&costs, searchers);
        let is_fair = |run: &Range<usize>| {
            costs[run.clone()].iter().sum::<f64>() * searchers as f64 <= MOST_UNEVEN * total
        };

        let (mut outline, mut stints) = (Histogram::default(), Vec::new());
        if lists.is_empty() || runs.iter().all(is_fair) {
            stints.extend(
                runs.into_iter()
                    .map(|run| selection.stint(&order[run], &mut outline)),
            );
        } else {
            selection.add_parts(&units, searchers, &mut outline);
        }
        let cells = |units: &[usize]| -> usize {
            let features = units.iter().flat_map(|&unit| selection.features(unit));
            features
                .map(|feature| layout.slots[feature as usize].num_bins as usize)
                .sum()
        };
        Schedule {
            adds_per_row: units
                .iter()
                .map(|&unit| layout.units[unit].adds_per_row)
                .sum(),
            cells: cells(&units),
            outgrows_cache: cells(lanes) >= CACHED_CELLS * threads,
            tallies: (0..threads).map(|_| Vec::new()).collect(),
            lists: lists.len(),
            units,
            threads,
            stints,
            outline,
        }
    }

    pub fn is_worth_keeping(&self, rows: usize) -> bool {
        !self.outgrows_cache
            || rows as f32 * self.adds_per_row > ADDS_PER_KEPT_CELL * self.cells as f32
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
