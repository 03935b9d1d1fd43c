//! Adds a leaf's rows into a scratch histogram.
//!
//! Rows go in blocks. A block's codes are read into a buffer, which keeps each add's chain of loads
//! short, and then summed several lanes at a time while the next block's records are fetched.

use std::ops::Range;

use super::codes::{self, Column, MAX_BLOCK_ROWS, SWEEP_GROUPS};
use super::feed::Feed;
use super::gradients::Gradients;
use super::histogram::HistogramPart;
use super::layout::{Bundle, Layout, Storage, Unit};
use super::listed;
use super::passes::{self, Sweep};
use super::prefetch::{Fetch, needs_fetching};
use super::sums::{Cell, CellBlock, Layer, total};
use super::tile::Tile;
use crate::simd::WIDTH;
use crate::{simd, vectorised};

/// Rows in a block for each sweep. Wide data needs long blocks, as each one reloads every cell.
const BLOCK_ROWS_PER_SWEEP: usize = 1024;
/// Nothing hides the wait for a leaf's first block, so it is a short one.
const FIRST_BLOCK_ROWS: usize = 256;
/// Clearing one feature takes as long as clearing this many blocks in a run.
const BLOCKS_PER_PICK: usize = 4;

/// One thread's buffers.
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Buffers {
    /// The rows of this block and of the next.
    rows: [[u32; MAX_BLOCK_ROWS]; 2],
    block: Block,
}

#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Block {
    values: [Cell; MAX_BLOCK_ROWS],
    codes: [Column; SWEEP_GROUPS],
    listed: listed::Room,
}

/// Some of the layout's units, to be summed by one thread into its own part of the scratch.
#[derive(Debug, Default)]
pub struct Tally {
    pub blocks: Range<usize>,
    units: Vec<usize>,
    /// How many of the units, from the first, are lanes.
    lanes: usize,
    sweeps: Vec<Sweep>,
}

impl Tally {
    /// `units` must ascend.
    pub fn new(layout: &Layout, units: &[usize]) -> Self {
        let (Some(&first), Some(&last)) = (units.first(), units.last()) else {
            return Tally::default();
        };
        let blocks = layout.units[first].blocks.start..layout.units[last].blocks.end;
        let lane_of = |&unit: &usize| match &layout.units[unit] {
            Unit {
                storage: Storage::Lane(lane, _),
                blocks: own,
                ..
            } => Some((*lane, (own.start - blocks.start) * WIDTH)),
            _ => None,
        };
        let lanes: Vec<_> = units.iter().filter_map(lane_of).collect();
        let by_panel = lanes.chunk_by(|a, b| a.0.panel == b.0.panel);
        Tally {
            blocks,
            units: units.to_vec(),
            lanes: lanes.len(),
            sweeps: by_panel
                .flat_map(|lanes| passes::plan(lanes, &layout.panels, simd::level()))
                .collect(),
        }
    }

    /// Some of its units, with their blocks in its part of the scratch.
    fn units<'a>(
        &'a self,
        layout: &'a Layout,
        which: Range<usize>,
    ) -> impl Iterator<Item = (&'a Unit, Range<usize>)> {
        self.units[which]
            .iter()
            .map(|&unit| &layout.units[unit])
            .map(|unit| {
                (
                    unit,
                    unit.blocks.start - self.blocks.start..unit.blocks.end - self.blocks.start,
                )
            })
    }

    /// Zeroes the scratch. If few of the listed features are `wanted`, the others are left to gather
    /// sums that nobody reads.
    fn clear<'a>(
        &self,
        layout: &Layout,
        wanted: impl Iterator<Item = &'a HistogramPart> + Clone,
        scratch: &mut [CellBlock],
    ) {
        let count = || {
            wanted
                .clone()
                .map(HistogramPart::most_features)
                .sum::<usize>()
        };
        let picks = self.lanes < self.units.len() && count() * BLOCKS_PER_PICK < scratch.len();
        let whole = if picks { self.lanes } else { self.units.len() };
        for (_, blocks) in self.units(layout, 0..whole) {
            bytemuck::fill_zeroes(&mut scratch[blocks]);
        }
        if picks {
            let cells = bytemuck::cast_slice_mut::<_, Cell>(scratch);
            for feature in wanted.flat_map(HistogramPart::features) {
                let slot = &layout.slots[feature as usize];
                if self.blocks.contains(&(slot.first_cell / WIDTH)) {
                    let first = slot.first_cell - self.blocks.start * WIDTH;
                    cells[first..][..slot.num_bins as usize].fill(Cell::default());
                }
            }
        }
    }

    /// Adds a block of rows to the scratch, and meanwhile fetches those in `coming`.
    fn add(
        &self,
        source: &Source<'_>,
        [rows, coming]: [&[u32]; 2],
        scratch: &mut [CellBlock],
        block: &mut Block,
    ) {
        let layout = source.layout;
        assert_eq!(scratch.len(), self.blocks.len());
        let values = &mut block.values[..rows.len()];
        source.gradients.fill(source.layer, rows, values);
        let mut panels = self.sweeps.chunk_by(|a, b| a.panel == b.panel).peekable();
        while let Some(sweeps) = panels.next() {
            let ahead = match panels.peek() {
                Some(next) => Fetch::new(source, rows, &next[0]),
                None => Fetch::new(source, coming, &self.sweeps[0]),
            };
            let passes: usize = sweeps.iter().map(|sweep| sweep.passes.len()).sum();
            let mut tile = Tile::new(values, ahead, passes);
            for sweep in sweeps {
                codes::read(
                    &sweep.groups,
                    &layout.panels[sweep.panel],
                    rows,
                    &mut block.codes,
                );
                for pass in &sweep.passes {
                    // SAFETY: the sweep was planned for this part of the scratch, and its codes were
                    // just read for as many rows as there are values.
                    unsafe { tile.add(pass, &block.codes, bytemuck::cast_slice_mut(scratch)) };
                }
            }
            tile.finish();
        }
        for (unit, blocks) in self.units(layout, self.lanes..self.units.len()) {
            if let Storage::List(list) = &unit.storage {
                let cells = bytemuck::cast_slice_mut(&mut scratch[blocks]);
                // SAFETY: these are all of the unit's cells.
                unsafe { listed::add(list, rows, values, cells, &mut block.listed) };
            }
        }
    }

    /// Clears the scratch and sums into it the rows that `feed` gives. See [`Tally::clear`] for
    /// `wanted`.
    pub fn sum<'a>(
        &self,
        source: &Source<'_>,
        feed: Feed<'_>,
        wanted: impl Iterator<Item = &'a HistogramPart> + Clone,
        scratch: &mut [CellBlock],
        buffers: &mut Buffers,
    ) {
        let layout = source.layout;
        let longest = match self.sweeps.len() {
            0 => MAX_BLOCK_ROWS,
            sweeps => MAX_BLOCK_ROWS.min(BLOCK_ROWS_PER_SWEEP * sweeps),
        };
        let mut limit = match self.sweeps.len() {
            1 if needs_fetching(layout) => FIRST_BLOCK_ROWS,
            _ => longest,
        };
        let [mut rows, mut coming] = buffers.rows.each_mut();
        let mut len = feed.next(&mut rows[..limit]);
        if let Some(first) = self.sweeps.first() {
            Fetch::new(source, &rows[..len], first).ask_for_rest();
        }
        self.clear(layout, wanted, scratch);
        while len > 0 {
            limit = longest.min(2 * limit);
            let coming_len = feed.next(&mut coming[..limit]);
            let blocks = [&rows[..len], &coming[..coming_len]];
            self.add(source, blocks, scratch, &mut buffers.block);
            (rows, coming, len) = (coming, rows, coming_len);
        }
        vectorised!(self.unpack(layout, scratch, &mut buffers.block.values));
    }

    /// Turns each joint histogram into its features' own. `margins` is room to work in.
    #[inline(always)]
    fn unpack(&self, layout: &Layout, scratch: &mut [CellBlock], margins: &mut [Cell]) {
        for (unit, blocks) in self.units(layout, 0..self.lanes) {
            let Storage::Lane(lane, bundles) = &unit.storage else {
                break;
            };
            if unit.features.len() == 1 {
                continue;
            }
            let cells: &mut [Cell] = bytemuck::cast_slice_mut(&mut scratch[blocks]);
            let (mut joint, slots) = cells.split_at_mut(lane.num_codes);
            let place = |feature: u32| {
                let slot = &layout.slots[feature as usize];
                let first = slot.first_cell - unit.blocks.start * WIDTH - lane.num_codes;
                (
                    first..first + slot.num_bins as usize,
                    slot.omitted_bin.unwrap_or_default() as usize,
                )
            };
            for Bundle {
                features,
                num_codes,
            } in bundles.iter().rev()
            {
                if let [feature] = features[..] {
                    fold_last_digit(joint, &mut slots[place(feature).0]);
                } else {
                    fold_last_digit(joint, &mut margins[..*num_codes]);
                    let mut code = 1;
                    for &feature in features {
                        let (cells, omitted) = place(feature);
                        let cells = &mut slots[cells];
                        for other in 0..cells.len() - 1 {
                            cells[other + usize::from(other >= omitted)] = margins[code];
                            code += 1;
                        }
                    }
                }
                let folded = joint.len() / num_codes;
                joint = &mut joint[..folded];
            }
        }
    }
}

/// What is summed.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub layout: &'a Layout,
    pub gradients: &'a Gradients<'a>,
    pub layer: Layer,
}

/// Writes the sums for each value of the most significant digit, and leaves the joint histogram
/// of the other digits at the start of `joint`.
#[inline(always)]
fn fold_last_digit(joint: &mut [Cell], margins: &mut [Cell]) {
    if joint.len() == margins.len() {
        return margins.copy_from_slice(joint);
    }
    let (folded, rest) = joint.split_at_mut(joint.len() / margins.len());
    margins[0] = total(folded);
    for (margin, cells) in margins[1..].iter_mut().zip(rest.chunks_exact(folded.len())) {
        *margin = total(cells);
        folded
            .iter_mut()
            .zip(cells)
            .for_each(|(sum, &cell)| *sum += cell);
    }
}
