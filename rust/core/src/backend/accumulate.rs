//! Adds a leaf's rows into a scratch histogram: the loop where training spends most of its time.
//!
//! A core retires about one store a cycle, so a cell is a single 128-bit add. Rows go in blocks.
//! A block's codes are read into a buffer, which keeps each add's chain of loads short, and then
//! summed several lanes at a time while the next block's records are fetched.

use std::ops::Range;

use super::codes::{self, Column, GROUP_LANES, MAX_BLOCK_ROWS, SWEEP_GROUPS};
use super::feed::Feed;
use super::gradients::Gradients;
use super::histogram::Histogram;
use super::layout::{Bundle, Layout, List, Panel, QUAD, SHORT_ROW_QUADS, Storage, Unit};
use super::octet::WIDTH;
use super::passes::{self, Pass, Sweep};
use super::prefetch::{prefetch, prefetch_rows};
use super::sums::{Cell, CellBlock, Layer, total};
use crate::{simd, vectorised};

/// Rows in a block for each sweep. Wide data needs long blocks, as each one reloads every cell.
const BLOCK_ROWS_PER_SWEEP: usize = 1024;
/// Nothing hides the wait for a leaf's first block, so it is a short one.
const FIRST_BLOCK_ROWS: usize = 256;
/// Records and gradients that take no more than this stay in a core's own cache.
const CACHED_BYTES: usize = 1 << 19;
/// Rows summed between two bursts of prefetches.
const BURST_ROWS: usize = 64;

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
    queue: Queue,
}

const QUEUE_QUADS: usize = 256;

/// Quads that wait to be added, and the place in the block of the row that each is from.
#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Queue {
    quads: [[u32; QUAD]; QUEUE_QUADS + SHORT_ROW_QUADS],
    owners: [u16; QUEUE_QUADS + SHORT_ROW_QUADS],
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
    fn clear(&self, layout: &Layout, wanted: Option<&Histogram>, scratch: &mut [CellBlock]) {
        let wanted = wanted.filter(|wanted| wanted.num_features() * 8 < layout.num_blocks());
        let mut has_skipped = false;
        for (unit, blocks) in self.units(layout, 0..self.units.len()) {
            match (&unit.storage, wanted) {
                (Storage::List(_), Some(_)) => has_skipped = true,
                _ => bytemuck::fill_zeroes(&mut scratch[blocks]),
            }
        }
        let (cells, first) = (
            bytemuck::cast_slice_mut::<_, Cell>(scratch),
            self.blocks.start * WIDTH,
        );
        for feature in wanted
            .filter(|_| has_skipped)
            .into_iter()
            .flat_map(Histogram::features)
        {
            let slot = &layout.slots[feature as usize];
            if self.blocks.contains(&(slot.first_cell / WIDTH)) {
                cells[slot.first_cell - first..][..slot.num_bins as usize].fill(Cell::default());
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
            let mut ahead = match panels.peek() {
                Some(next) => Fetch::new(layout, rows, &next[0], None),
                None => Fetch::new(layout, coming, &self.sweeps[0], Some(source.gradients)),
            };
            let passes: usize = sweeps.iter().map(|sweep| sweep.passes.len()).sum();
            let bursts = passes * rows.len().div_ceil(BURST_ROWS);
            let mut tile = Tile {
                values,
                burst: ahead.rows.len().div_ceil(bursts),
                ahead: &mut ahead,
            };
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
        }
        for (unit, blocks) in self.units(layout, self.lanes..self.units.len()) {
            if let Storage::List(list) = &unit.storage {
                let cells = bytemuck::cast_slice_mut(&mut scratch[blocks]);
                // SAFETY: these are all of the unit's cells.
                vectorised!(unsafe { add_list(list, rows, values, cells, &mut block.queue) });
            }
        }
    }

    /// Clears the scratch and sums into it the rows that `feed` gives. See [`Tally::clear`] for
    /// `wanted`.
    pub fn sum(
        &self,
        source: &Source<'_>,
        feed: Feed<'_>,
        wanted: Option<&Histogram>,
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
            Fetch::new(layout, &rows[..len], first, Some(source.gradients)).take(len);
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

fn needs_fetching(layout: &Layout) -> bool {
    layout.num_rows * (layout.record_bytes + 8) > CACHED_BYTES
}

/// Rows whose records are wanted soon.
struct Fetch<'a> {
    rows: &'a [u32],
    panel: &'a Panel,
    gradients: Option<&'a Gradients<'a>>,
}

impl<'a> Fetch<'a> {
    fn new(
        layout: &'a Layout,
        rows: &'a [u32],
        sweep: &Sweep,
        gradients: Option<&'a Gradients<'a>>,
    ) -> Self {
        let rows = if needs_fetching(layout) { rows } else { &[] };
        Fetch {
            rows,
            panel: &layout.panels[sweep.panel],
            gradients,
        }
    }

    #[inline(never)]
    fn take(&mut self, count: usize) {
        let Some(now) = self.rows.split_off(..count.min(self.rows.len())) else {
            return;
        };
        let panel = self.panel;
        prefetch_rows(panel.records().as_ptr(), panel.stride, panel.reach(), now);
        if let Some(gradients) = self.gradients {
            gradients.prefetch(now);
        }
    }
}

/// One block of rows, for one panel.
struct Tile<'a, 'b> {
    values: &'a [Cell],
    ahead: &'a mut Fetch<'b>,
    /// Rows to prefetch in each burst.
    burst: usize,
}

impl Tile<'_, '_> {
    /// # Safety
    /// `pass` must have been planned for `cells`, and its `codes` read for each value's row.
    unsafe fn add(&mut self, pass: &Pass, codes: &[Column], cells: &mut [Cell]) {
        let (codes, cells) = (&codes[pass.group..], &mut cells[pass.first_cell..]);
        macro_rules! by_count {
            ($($lanes:literal)+) => {
                match pass.lanes {
                    // SAFETY: the caller's promise is passed on.
                    $($lanes => unsafe { self.add_lanes::<$lanes>(codes, cells) },)+
                    _ => unreachable!("no pass has this many lanes"),
                }
            };
        }
        by_count!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16)
    }

    /// # Safety
    /// For each value, the first `LANES` codes must each be twice a place in `cells`.
    #[inline(never)]
    unsafe fn add_lanes<const LANES: usize>(&mut self, codes: &[Column], cells: &mut [Cell]) {
        let halves = cells.as_mut_ptr().cast::<f64>();
        let [first, second] =
            [0, (LANES - 1) / GROUP_LANES].map(|group| codes[group].chunks(BURST_ROWS));
        for (values, (first, second)) in self.values.chunks(BURST_ROWS).zip(first.zip(second)) {
            if self.burst > 0 {
                self.ahead.take(self.burst);
            }
            for (&value, (first, second)) in values.iter().zip(first.iter().zip(second)) {
                // Taking codes from words leaves the load ports to the cells.
                let words = [first[0], first[1], second[0], second[1]].map(u64::from_le);
                for lane in 0..LANES {
                    let code = (words[lane / 4] >> (lane % 4 * 16)) as u16;
                    // SAFETY: promised by the caller; a cell is two doubles.
                    unsafe { *halves.add(code.into()).cast::<Cell>() += value };
                }
            }
        }
    }
}

/// # Safety
/// `cells` must hold every cell that the list names.
#[inline(always)]
unsafe fn add_list(
    list: &List,
    rows: &[u32],
    values: &[Cell],
    cells: &mut [Cell],
    queue: &mut Queue,
) {
    const AHEAD: usize = 8;
    let mut add = |quad: &[u32; QUAD], value: Cell| {
        // SAFETY: promised by the caller.
        quad.iter()
            .for_each(|&cell| unsafe { *cells.get_unchecked_mut(cell as usize) += value });
    };
    let mut queued = 0;
    // When nearly every row has one quad, the branch at its end is predicted well.
    let is_regular = 4 * list.quads.len() < 6 * list.starts.len();
    for (index, (&row, &value)) in rows.iter().zip(values).enumerate() {
        if let Some(&far) = rows.get(index + 2 * AHEAD) {
            prefetch(list.starts.as_ptr().wrapping_add(far as usize));
            let near = list.starts[rows[index + AHEAD] as usize] as usize;
            prefetch(list.quads.as_ptr().wrapping_add(near));
            prefetch(list.quads.as_ptr().wrapping_add(near + 4));
        }
        let quads = list.starts[row as usize] as usize..list.starts[row as usize + 1] as usize;
        if is_regular || quads.len() > SHORT_ROW_QUADS {
            list.quads[quads].iter().for_each(|quad| add(quad, value));
        } else {
            // A loop over a short row would end in a mispredicted branch, so short rows are copied
            // into a queue and added from there.
            queue.quads[queued..][..SHORT_ROW_QUADS]
                .copy_from_slice(&list.quads[quads.start..][..SHORT_ROW_QUADS]);
            queue.owners[queued..][..SHORT_ROW_QUADS].fill(index as u16);
            queued += quads.len();
        }
        if queued >= QUEUE_QUADS || index + 1 == rows.len() {
            for (quad, &owner) in queue.quads[..queued].iter().zip(&queue.owners) {
                add(quad, values[usize::from(owner)]);
            }
            queued = 0;
        }
    }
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
