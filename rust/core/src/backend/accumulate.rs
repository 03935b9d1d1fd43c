//! Adds a leaf's rows into a scratch histogram: the loop where training spends most of its time.
//!
//! A core retires about one store a cycle, so a cell is a single 128-bit add. Rows go in blocks.
//! A block's records are copied side by side, which keeps each add's chain of loads short, and
//! then summed several lanes at a time while the next block's records are fetched.

use std::ops::Range;

use super::gradients::Gradients;
use super::histogram::Histogram;
use super::layout::{
    Bundle, Layout, List, MAX_RECORD_BYTES, Panel, QUAD, SHORT_ROW_QUADS, Storage, Unit,
};
use super::octet::WIDTH;
use super::passes::{self, Pass, SHUFFLED_LANES};
use super::prefetch;
use super::sums::{Cell, CellBlock, Layer, total};
use crate::{simd, vectorised};

/// Rows in a block for each panel. Wide data needs long blocks, as each one reloads every cell.
const BLOCK_ROWS_PER_PANEL: usize = 1024;
const MAX_BLOCK_ROWS: usize = 4096;

/// Rows summed between two bursts of prefetches.
const BURST_ROWS: usize = 32;

/// One thread's copy of a block.
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Block {
    values: [Cell; MAX_BLOCK_ROWS],
    records: [u8; (MAX_BLOCK_ROWS + 1) * MAX_RECORD_BYTES],
    shuffled: [[u16; SHUFFLED_LANES]; MAX_BLOCK_ROWS],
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
    panels: Vec<(usize, Vec<Pass>)>,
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
        let panels = by_panel
            .map(|lanes| (lanes[0].0.panel, passes::plan(lanes, simd::level())))
            .collect();
        Tally {
            blocks,
            units: units.to_vec(),
            panels,
        }
    }

    fn units<'a>(&'a self, layout: &'a Layout) -> impl Iterator<Item = (&'a Unit, Range<usize>)> {
        self.units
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
        for (unit, blocks) in self.units(layout) {
            match (&unit.storage, wanted) {
                (Storage::List(_), Some(_)) => has_skipped = true,
                _ => scratch[blocks].fill(CellBlock::default()),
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

    /// Adds `rows`, which must ascend, to the scratch.
    fn add(
        &self,
        source: &Source<'_>,
        rows: &[u32],
        scratch: &mut [CellBlock],
        buffer: &mut Block,
    ) {
        let Source {
            layout,
            gradients,
            layer,
        } = *source;
        let (Some(&first), Some(&last)) = (rows.first(), rows.last()) else {
            return;
        };
        assert_eq!(scratch.len(), self.blocks.len());
        // The processor's own prefetcher follows rows that are close together.
        let scattered = (last - first) as usize >= 2 * rows.len() && layout.num_rows > 1 << 13;
        let block_rows = (BLOCK_ROWS_PER_PANEL * self.panels.len().max(1)).min(MAX_BLOCK_ROWS);
        let fetch = |tile: usize, block: usize| {
            let (tile, block) = if tile < self.panels.len() {
                (tile, block)
            } else {
                (0, block + 1)
            };
            let rows = rows.chunks(block_rows).nth(block).filter(|_| scattered);
            Fetch {
                rows: rows.unwrap_or_default(),
                records: self.panels.get(tile).map(|&(panel, _)| {
                    (layout.panels[panel].records(), layout.panels[panel].stride)
                }),
                gradients: (tile == 0).then_some(gradients),
            }
        };
        fetch(0, 0).take(usize::MAX);
        for (block, rows) in rows.chunks(block_rows).enumerate() {
            let values = &mut buffer.values[..rows.len()];
            gradients.fill(layer, rows, values);
            for (tile, (panel, passes)) in self.panels.iter().enumerate() {
                let mut ahead = fetch(tile + 1, block);
                let burst = BURST_ROWS.div_ceil(passes.len());
                let panel = &layout.panels[*panel];
                let is_direct = |pass: &Pass| matches!(pass, Pass::Direct { .. });
                let gathered = if passes.iter().any(is_direct) {
                    rows
                } else {
                    &[]
                };
                let records = panel.gather(gathered, &mut buffer.records);
                let cells: &mut [Cell] = bytemuck::cast_slice_mut(scratch);
                for pass in passes {
                    let mut tile = Tile {
                        values,
                        burst,
                        ahead: &mut ahead,
                    };
                    // SAFETY: the pass was made for this panel and this part of the scratch, and the
                    // rows' records were gathered if it is direct.
                    unsafe { tile.add(pass, (panel, rows, records), &mut buffer.shuffled, cells) };
                }
            }
            for (unit, blocks) in self.units(layout).skip(self.num_lanes()) {
                if let Storage::List(list) = &unit.storage {
                    let cells = bytemuck::cast_slice_mut(&mut scratch[blocks]);
                    // SAFETY: these are all of the unit's cells.
                    vectorised!(unsafe { add_list(list, rows, values, cells, &mut buffer.queue) });
                }
            }
        }
    }

    /// Clears the scratch and sums `rows` into it. See [`Tally::clear`] for `wanted`.
    pub fn sum<'a>(
        &self,
        source: &Source<'_>,
        rows: impl Iterator<Item = &'a [u32]>,
        wanted: Option<&Histogram>,
        scratch: &mut [CellBlock],
        buffer: &mut Block,
    ) {
        self.clear(source.layout, wanted, scratch);
        rows.for_each(|rows| self.add(source, rows, scratch, buffer));
        self.unpack(source.layout, scratch);
    }

    fn num_lanes(&self) -> usize {
        self.panels
            .iter()
            .flat_map(|(_, passes)| passes)
            .map(Pass::lanes)
            .sum()
    }

    /// Turns each joint histogram into its features' own.
    fn unpack(&self, layout: &Layout, scratch: &mut [CellBlock]) {
        for (unit, blocks) in self.units(layout) {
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
                    vectorised!(fold_last_digit(joint, &mut slots[place(feature).0]));
                } else {
                    let margins = &mut [Cell::default(); 256][..*num_codes];
                    vectorised!(fold_last_digit(joint, margins));
                    let cells = features.iter().map(|&feature| place(feature)).flat_map(
                        |(cells, omitted)| {
                            let skipped = cells.start + omitted;
                            cells.filter(move |&cell| cell != skipped)
                        },
                    );
                    cells
                        .zip(&margins[1..])
                        .for_each(|(cell, &sums)| slots[cell] = sums);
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

/// Rows whose records are wanted soon.
struct Fetch<'a> {
    rows: &'a [u32],
    /// A panel's records and their stride.
    records: Option<(&'a [u8], usize)>,
    gradients: Option<&'a Gradients<'a>>,
}

impl Fetch<'_> {
    #[inline(always)]
    fn take(&mut self, count: usize) {
        let Some((records, stride)) = self.records else {
            return;
        };
        let now;
        (now, self.rows) = self.rows.split_at(count.min(self.rows.len()));
        for &row in now {
            let record = records.as_ptr().wrapping_add(row as usize * stride);
            prefetch(record);
            if !stride.is_power_of_two() {
                prefetch(record.wrapping_add(stride - 1));
            }
            if let Some(gradients) = self.gradients {
                gradients.prefetch(row);
            }
        }
    }
}

/// One block of rows, for one pass.
struct Tile<'a, 'b> {
    values: &'a [Cell],
    ahead: &'a mut Fetch<'b>,
    /// Rows to prefetch in each burst.
    burst: usize,
}

/// Runs an expression with a constant that equals `$count`.
macro_rules! by_count {
    ($count:expr, [$($lanes:literal)+], |$constant:ident| $call:expr) => {
        match $count {
            $($lanes => {
                const $constant: usize = $lanes;
                $call
            })+
            _ => unreachable!("no pass has this many lanes"),
        }
    };
}

impl Tile<'_, '_> {
    /// # Safety
    /// `pass` must have been planned for `panel` and `cells`. For a direct pass, `records` must be those
    /// of `rows`, of which there is one for each value.
    unsafe fn add(
        &mut self,
        pass: &Pass,
        (panel, rows, records): (&Panel, &[u32], &[u8]),
        shuffled: &mut [[u16; SHUFFLED_LANES]],
        cells: &mut [Cell],
    ) {
        match *pass {
            Pass::Direct {
                lanes,
                offset,
                wide,
                cells: ref firsts,
            } => {
                let records = (&records[offset..], panel.stride);
                // SAFETY: the caller's promise is passed on.
                by_count!(lanes, [1 2 3 4 5 6 7 8], |LANES| unsafe {
                    match wide {
                        true => self.add_direct::<u16, LANES>(records, firsts, cells),
                        false => self.add_direct::<u8, LANES>(records, firsts, cells),
                    }
                })
            }
            Pass::Shuffled {
                lanes,
                first_cell,
                ref shuffle,
            } => {
                let codes = &mut shuffled[..rows.len()];
                shuffle.apply(panel, rows, codes);
                let cells = &mut cells[first_cell..];
                // SAFETY: the shuffle gives the cells of the pass's lanes.
                by_count!(lanes, [1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16], |LANES| unsafe {
                    self.add_shuffled::<LANES>(codes, cells)
                })
            }
        }
    }

    /// # Safety
    /// There must be a record for each value, starting with `LANES` codes. Each code must be a place
    /// in `cells`, counted from its lane's first cell.
    #[inline(never)]
    unsafe fn add_direct<Code: Into<usize>, const LANES: usize>(
        &mut self,
        (records, stride): (&[u8], usize),
        firsts: &[usize],
        cells: &mut [Cell],
    ) {
        let (mut record, cells) = (records.as_ptr(), cells.as_mut_ptr());
        let lanes: [*mut Cell; LANES] =
            std::array::from_fn(|lane| cells.wrapping_add(firsts[lane]));
        for values in self.values.chunks(BURST_ROWS) {
            self.ahead.take(self.burst);
            for &value in values {
                for (lane, cells) in lanes.into_iter().enumerate() {
                    // SAFETY: by the caller's promise, the code and its cell are in bounds.
                    unsafe {
                        *cells.add(record.cast::<Code>().add(lane).read_unaligned().into()) += value
                    };
                }
                record = record.wrapping_add(stride);
            }
        }
    }

    /// # Safety
    /// The first `LANES` codes of each row must each be twice a place in `cells`.
    #[inline(never)]
    unsafe fn add_shuffled<const LANES: usize>(
        &mut self,
        codes: &[[u16; SHUFFLED_LANES]],
        cells: &mut [Cell],
    ) {
        let halves = cells.as_mut_ptr().cast::<f64>();
        for (values, codes) in self.values.chunks(BURST_ROWS).zip(codes.chunks(BURST_ROWS)) {
            self.ahead.take(self.burst);
            for (&value, codes) in values.iter().zip(codes) {
                for &code in &codes[..LANES] {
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
