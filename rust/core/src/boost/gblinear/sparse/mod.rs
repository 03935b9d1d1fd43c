//! Sparse data as groups of consecutive features, whose cells are in the order of the rows.
//!
//! One feature has too few cells to share among threads, and they lie far apart. So a pass down the
//! rows measures the slopes of a whole group at once. A step along one feature changes a later
//! one's slope only through the rows that hold both. Those pairs of cells are listed, which lets
//! the steps still be taken in turn.

mod by_feature;
mod read;

use std::ops::Range;
use std::sync::OnceLock;

use bytemuck::{Pod, Zeroable};

use self::by_feature::ByFeature;
use super::columns::Slope;
use crate::simd::{Cache, prefetch_at};
use crate::threads::ForkJoinPool;
use crate::{Result, memory};

/// Threads share a group by bands of rows. Their number is fixed, as it sets the order of the sums.
const BANDS: usize = 8;
/// The fewest cells of a group that are worth sharing.
const LEAST_SHARED_CELLS: usize = 1 << 11;
/// Work that keeps a sum for each feature must have this many cells of the average one.
const LEAST_CELLS_PER_SUM: usize = 4;
/// How many cells ahead they are prefetched.
const CELLS_AHEAD: usize = 256;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Cell {
    /// The row, and then the low bits of the feature.
    key: u32,
    value: f32,
}

/// How many bits of a key are the feature's. The features of a group differ only in those.
#[derive(Clone, Copy)]
struct Keys(u32);

impl Keys {
    #[inline(always)]
    fn row(self, cell: &Cell) -> usize {
        (cell.key >> self.0) as usize
    }

    #[inline(always)]
    fn slot(self, cell: &Cell) -> usize {
        self.slot_of(cell.key as usize)
    }

    #[inline(always)]
    fn slot_of(self, feature: usize) -> usize {
        feature & ((1 << self.0) - 1)
    }

    fn slots(self, features: &Range<usize>) -> Range<usize> {
        self.slot_of(features.start)..self.slot_of(features.start) + features.len()
    }

    /// The position of a cell's feature among `features`. Only a table that changed while it was
    /// read can leave a cell outside them.
    #[inline(always)]
    fn position(self, cell: &Cell, features: &Range<usize>) -> usize {
        (self.slot(cell).wrapping_sub(self.slot_of(features.start))).min(features.len() - 1)
    }
}

struct Group {
    features: Range<usize>,
    /// Where each band's cells start, and then where the last end.
    starts: [usize; BANDS + 1],
    /// The cells of an earlier and a later feature in one row, in the order of the later.
    pairs: Vec<[Cell; 2]>,
}

impl Group {
    fn span(&self, bands: Range<usize>) -> Range<usize> {
        self.starts[bands.start]..self.starts[bands.end]
    }

    fn is_shared(&self) -> bool {
        let least = LEAST_CELLS_PER_SUM * BANDS * self.features.len();
        self.span(0..BANDS).len() >= least.max(LEAST_SHARED_CELLS)
    }
}

pub(super) struct SparseColumns {
    cells: Vec<Cell>,
    groups: Vec<Group>,
    keys: Keys,
    band_rows: usize,
    by_feature: OnceLock<ByFeature>,
    /// The first feature that has an infinite value.
    pub infinite: Option<usize>,
}

/// The derivatives of the rows in some bands.
struct Rows<'a> {
    bands: Range<usize>,
    gradients: &'a mut [f32],
    hessians: &'a [f32],
}

impl SparseColumns {
    fn num_features(&self) -> usize {
        self.groups.last().map_or(0, |group| group.features.end)
    }

    /// A second copy of the cells, for visiting the features in any order.
    pub fn by_feature(&self, pool: &ForkJoinPool) -> Result<&ByFeature> {
        if let Some(copy) = self.by_feature.get() {
            return Ok(copy);
        }
        let copy = ByFeature::new(self, pool)?;
        Ok(self.by_feature.get_or_init(|| copy))
    }

    /// Visits every feature in turn; see [`super::columns::Columns::sweep`].
    pub fn sweep(
        &self,
        gradients: &mut [f32],
        hessians: &[f32],
        pool: &ForkJoinPool,
        mut step: impl FnMut(usize, Slope) -> f32,
    ) -> Result<()> {
        let (keys, slots) = (self.keys, self.num_features().min(1 << self.keys.0));
        let mut slopes = memory::filled(Slope::default(), BANDS * slots)?;
        let (mut changes, mut last) = (vec![0.0; slots], None::<&Group>);
        for next in self.groups.iter().map(Some).chain([None]) {
            // The last group's steps are applied while the rows are in cache for the next.
            let pass = |rows: &mut Rows, slopes: &mut [Slope]| {
                if let Some(last) = last {
                    self.follow(last, &changes, rows);
                }
                if let Some(next) = next {
                    self.measure(next, rows, slopes);
                }
            };
            let bands = if next.is_some_and(Group::is_shared) {
                let rows =
                    (gradients.chunks_mut(self.band_rows)).zip(hessians.chunks(self.band_rows));
                let rows = rows.enumerate().map(|(band, (gradients, hessians))| Rows {
                    bands: band..band + 1,
                    gradients,
                    hessians,
                });
                let mut bands = Vec::from_iter(rows.zip(slopes.chunks_mut(slots)));
                pool.for_each(&mut bands, |_, (rows, slopes)| pass(rows, slopes));
                bands.len()
            } else {
                let mut rows = Rows {
                    bands: 0..BANDS,
                    gradients,
                    hessians,
                };
                pass(&mut rows, &mut slopes);
                1
            };
            let Some(group) = next else { break };
            let mut pairs = &group.pairs[..];
            for (feature, slot) in group.features.clone().zip(keys.slots(&group.features)) {
                let mut slope: Slope = (0..bands).map(|band| slopes[band * slots + slot]).sum();
                while let [[earlier, later], rest @ ..] = pairs
                    && keys.slot(later) == slot
                {
                    let change =
                        hessians[keys.row(later)] * earlier.value * changes[keys.slot(earlier)];
                    slope.gradient += f64::from(change) * f64::from(later.value);
                    pairs = rest;
                }
                changes[slot] = step(feature, slope);
            }
            last = next;
        }
        Ok(())
    }

    /// The cells of a group in these bands, each after its row, which counts from their first.
    #[inline(always)]
    fn cells_in(&self, group: &Group, bands: Range<usize>) -> impl Iterator<Item = (usize, &Cell)> {
        let (keys, first) = (self.keys, bands.start * self.band_rows);
        let with_row = move |cell| {
            prefetch_at(std::ptr::from_ref(cell), CELLS_AHEAD, Cache::First);
            (keys.row(cell).wrapping_sub(first), cell)
        };
        self.cells[group.span(bands)].iter().map(with_row)
    }

    /// Writes the slope along each of a group's features.
    #[inline(never)]
    fn measure(&self, group: &Group, rows: &Rows, slopes: &mut [Slope]) {
        let (keys, slots) = (self.keys, self.keys.slots(&group.features));
        let (gradients, hessians) = (&*rows.gradients, &rows.hessians[..rows.gradients.len()]);
        let cells = self.cells_in(group, rows.bands.clone());
        let terms = cells.filter_map(|(row, cell)| {
            let term = Slope::of_cell(cell.value, *gradients.get(row)?, hessians[row]);
            Some((cell, term))
        });
        if let [only] = &mut slopes[slots.clone()] {
            // A sum in memory would wait for each store.
            *only = terms.map(|term| term.1).sum();
            return;
        }
        slopes[slots].fill(Slope::default());
        terms.for_each(|(cell, term)| slopes[keys.slot(cell)] += term);
    }

    /// Applies the changes of a group's weights to the gradients.
    #[inline(never)]
    fn follow(&self, group: &Group, changes: &[f32], rows: &mut Rows) {
        let (keys, hessians) = (self.keys, &rows.hessians[..rows.gradients.len()]);
        if are_zero(&changes[keys.slots(&group.features)]) {
            return;
        }
        let gradients = &mut *rows.gradients;
        for (row, cell) in self.cells_in(group, rows.bands.clone()) {
            if let Some(gradient) = gradients.get_mut(row) {
                *gradient += hessians[row] * cell.value * changes[keys.slot(cell)];
            }
        }
    }

    /// Adds features times their `weights` to the scores. Each row takes them in order.
    pub fn add_products(&self, weights: &[f64], scores: &mut [f64], pool: &ForkJoinPool) {
        pool.for_each_chunk(scores, self.band_rows, |first, scores| {
            let (keys, band) = (self.keys, first / self.band_rows);
            for group in &self.groups {
                let features = &group.features;
                if are_zero(&weights[features.clone()]) {
                    continue;
                }
                let weights = &weights[features.start - keys.slot_of(features.start)..];
                for (row, cell) in self.cells_in(group, band..band + 1) {
                    if let Some(score) = scores.get_mut(row) {
                        *score += weights[keys.slot(cell)] * f64::from(cell.value);
                    }
                }
            }
        });
    }
}

fn are_zero(values: &[impl Copy + Into<f64>]) -> bool {
    values.iter().all(|&value| value.into() == 0.0)
}

/// Writes `items` to `out` in the order of their keys, and otherwise in their own. Sets where the
/// items of each key end.
fn counting_sort<T: Copy>(
    items: &[T],
    key: impl Fn(&T) -> usize,
    out: &mut [T],
    ends: &mut [usize],
) {
    ends.fill(0);
    items.iter().for_each(|item| ends[key(item)] += 1);
    ends.iter_mut()
        .fold(0, |start, end| start + std::mem::replace(end, start));
    for item in items {
        let end = &mut ends[key(item)];
        out[*end] = *item;
        *end += 1;
    }
}
