//! Adds a leaf's rows into a scratch histogram.
//!
//! For each block of rows: gather and round the gradients, turn each row's bins into offsets in the
//! histogram, and add to up to 16 feature groups in each pass while the next block is prefetched.

use std::cell::Cell;
use std::ops::Range;

use super::dense_kernel::RowBlock;
use super::offsets::{self, MAX_BLOCK_ROWS, OffsetBuffer};
use super::pairs::CellChunk;
use super::passes::{self, PassBatch};
use super::prefetch::{Prefetcher, needs_prefetching};
use super::row_reader::RowReader;
use super::sparse_kernel::{self, SparseBuffers};
use super::storage::HistogramPart;
use crate::backend::cpu::layout::{FeatureGroup, Layout, Storage};
use crate::backend::{RoundedGradients, sum_pairs};
use crate::simd::{self, WIDTH};
use crate::tree::{GradientPair, Layer};
use crate::{Result, memory, vectorised};

/// Rows in a block, for each [`PassBatch`]. Wide data needs long blocks, as each reloads every cell.
const BLOCK_ROWS_PER_BATCH: usize = 1024;
/// Nothing hides the wait for a leaf's first block, so it is a short one.
const FIRST_BLOCK_ROWS: usize = 256;
/// Clearing one feature takes as long as clearing this many chunks in a run.
const CHUNKS_PER_FEATURE: usize = 4;

/// What a histogram is built from.
#[derive(Clone, Copy)]
pub struct HistogramInput<'a> {
    pub layout: &'a Layout,
    pub gradients: &'a RoundedGradients<'a>,
}

impl HistogramInput<'_> {
    fn prefetcher<'a>(&self, rows: &'a [u32], batch: &PassBatch) -> Prefetcher<'a> {
        Prefetcher::new(self.layout, self.gradients, rows, batch.table)
    }
}

/// The rows of this block and of the next.
pub type RowBuffers = [[u32; MAX_BLOCK_ROWS]; 2];

thread_local! {
    /// One, once the thread has built a histogram. Making it anew would slow a small fit.
    static BLOCK: Cell<Vec<BlockBuffers>> = const { Cell::new(Vec::new()) };
}

#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct BlockBuffers {
    values: [GradientPair; MAX_BLOCK_ROWS],
    offsets: OffsetBuffer,
    sparse: SparseBuffers,
}

/// Where a thread has got to with a leaf: the block that it adds next has been read and prefetched.
pub struct Progress {
    /// Which of the buffers holds that block's rows, and how many they are.
    side: usize,
    len: usize,
    /// The most rows that it could have had.
    limit: usize,
}

/// Adds up rows for some of the layout's groups, on one thread.
#[derive(Debug)]
pub struct Accumulator {
    /// Its part of the scratch histogram.
    pub chunks: Range<usize>,
    groups: Vec<usize>,
    /// How many of the groups, from the first, are dense.
    num_dense: usize,
    batches: Vec<PassBatch>,
}

impl Accumulator {
    /// `groups` must ascend, and there must be one.
    pub fn new(layout: &Layout, groups: &[usize]) -> Self {
        let (first, last) = (groups[0], groups[groups.len() - 1]);
        let chunks = layout.groups[first].chunks.start..layout.groups[last].chunks.end;
        let field_of = |group: &FeatureGroup| match group.storage {
            Storage::Dense(field, _) => Some((field, (group.chunks.start - chunks.start) * WIDTH)),
            Storage::Sparse(_) => None,
        };
        let fields = Vec::from_iter(groups.iter().filter_map(|&i| field_of(&layout.groups[i])));
        let by_table = fields.chunk_by(|a, b| a.0.table == b.0.table);
        Accumulator {
            chunks,
            groups: groups.to_vec(),
            num_dense: fields.len(),
            batches: by_table
                .flat_map(|fields| passes::plan(fields, &layout.tables, simd::level()))
                .collect(),
        }
    }

    fn longest_block(&self) -> usize {
        match self.batches.len() {
            0 => MAX_BLOCK_ROWS,
            batches => MAX_BLOCK_ROWS.min(BLOCK_ROWS_PER_BATCH * batches),
        }
    }

    /// Reads the first block of rows, and clears the scratch, which has its chunks for each layer.
    /// `wanted` are the parts of the histogram that will be read from it.
    pub fn start<'a>(
        &self,
        input: &HistogramInput<'_>,
        reader: &RowReader<'_>,
        wanted: impl Iterator<Item = &'a HistogramPart> + Clone,
        scratch: &mut [CellChunk],
        [rows, _]: &mut RowBuffers,
    ) -> Progress {
        let limit = match self.batches.len() {
            1 if needs_prefetching(input.layout) => FIRST_BLOCK_ROWS,
            _ => self.longest_block(),
        };
        let (side, len) = (0, reader.next(&mut rows[..limit]));
        if let Some(first) = self.batches.first() {
            (input.prefetcher(&rows[..len], first)).request_rest();
        }
        for scratch in scratch.chunks_mut(self.chunks.len()) {
            self.clear(input.layout, wanted.clone(), scratch);
        }
        Progress { side, len, limit }
    }

    /// Adds blocks to the scratch until they come to over `count` rows, and says whether any are
    /// left. If not, the scratch is complete.
    pub fn add_rows(
        &self,
        input: &HistogramInput<'_>,
        reader: &RowReader<'_>,
        count: usize,
        progress: &mut Progress,
        scratch: &mut [CellChunk],
        rows: &mut RowBuffers,
    ) -> Result<bool> {
        let mut buffers = BLOCK.take();
        if buffers.is_empty() {
            buffers = memory::zeroed(1)?;
        }
        let (block, mut added) = (&mut buffers[0], 0);
        while progress.len > 0 && added <= count {
            let (side, limit) = (
                1 - progress.side,
                self.longest_block().min(2 * progress.limit),
            );
            let len = reader.next(&mut rows[side][..limit]);
            let blocks = [&rows[progress.side][..progress.len], &rows[side][..len]];
            let layers = input.gradients.layers();
            for (&layer, scratch) in layers.iter().zip(scratch.chunks_mut(self.chunks.len())) {
                self.add_block(input, layer, blocks, scratch, block);
            }
            added += progress.len;
            *progress = Progress { side, len, limit };
        }
        if progress.len == 0 {
            for scratch in scratch.chunks_mut(self.chunks.len()) {
                vectorised!(self.unpack(input.layout, scratch, &mut block.values));
            }
        }
        BLOCK.set(buffers);
        Ok(progress.len > 0)
    }

    /// Adds a block of rows to the scratch, and meanwhile prefetches those in `coming`.
    fn add_block(
        &self,
        input: &HistogramInput<'_>,
        layer: Layer,
        [rows, coming]: [&[u32]; 2],
        scratch: &mut [CellChunk],
        block: &mut BlockBuffers,
    ) {
        let layout = input.layout;
        assert_eq!(scratch.len(), self.chunks.len());
        let values = &mut block.values[..rows.len()];
        input.gradients.gather_rounded(layer, rows, values);
        let mut tables = self.batches.chunk_by(|a, b| a.table == b.table).peekable();
        while let Some(batches) = tables.next() {
            let ahead = match tables.peek() {
                Some(next) => input.prefetcher(rows, &next[0]),
                None => input.prefetcher(coming, &self.batches[0]),
            };
            let passes: usize = batches.iter().map(|batch| batch.passes.len()).sum();
            let mut row_block = RowBlock::new(values, ahead, passes);
            for batch in batches {
                let table = &layout.tables[batch.table];
                let offsets = offsets::read(&batch.shuffles, table, rows, &mut block.offsets);
                let cells = bytemuck::cast_slice_mut(scratch);
                for pass in &batch.passes {
                    // SAFETY: the batch was planned for this part of the scratch, and its offsets
                    // were just read for as many rows as there are values.
                    unsafe { row_block.add(pass, offsets, cells) };
                }
            }
            row_block.finish();
        }
        for (group, chunks) in self.groups(layout, self.num_dense..self.groups.len()) {
            if let Storage::Sparse(sparse) = &group.storage {
                let cells = bytemuck::cast_slice_mut(&mut scratch[chunks]);
                // SAFETY: these are all of the group's cells.
                unsafe { sparse_kernel::add(sparse, rows, values, cells, &mut block.sparse) };
            }
        }
    }

    /// Some of its groups, with their chunks in its part of the scratch.
    fn groups<'a>(
        &'a self,
        layout: &'a Layout,
        which: Range<usize>,
    ) -> impl Iterator<Item = (&'a FeatureGroup, Range<usize>)> {
        let first = self.chunks.start;
        let groups = self.groups[which].iter().map(|&i| &layout.groups[i]);
        groups.map(move |group| (group, group.chunks.start - first..group.chunks.end - first))
    }

    /// Zeroes the scratch. If few of the sparse features are `wanted`, the others are left to
    /// gather sums that nobody reads.
    fn clear<'a>(
        &self,
        layout: &Layout,
        wanted: impl Iterator<Item = &'a HistogramPart> + Clone,
        scratch: &mut [CellChunk],
    ) {
        let count = || -> usize { wanted.clone().map(HistogramPart::max_features).sum() };
        let is_selective =
            self.num_dense < self.groups.len() && count() * CHUNKS_PER_FEATURE < scratch.len();
        let whole = if is_selective {
            self.num_dense
        } else {
            self.groups.len()
        };
        for (_, chunks) in self.groups(layout, 0..whole) {
            bytemuck::fill_zeroes(&mut scratch[chunks]);
        }
        if is_selective {
            let cells = bytemuck::cast_slice_mut::<_, GradientPair>(scratch);
            for feature in wanted.flat_map(HistogramPart::features) {
                let slot = &layout.slots[feature as usize];
                if self.chunks.contains(&(slot.first_cell / WIDTH)) {
                    let first = slot.first_cell - self.chunks.start * WIDTH;
                    cells[first..][..slot.num_bins as usize].fill(GradientPair::ZERO);
                }
            }
        }
    }

    /// Where features share a field, turns their joint histogram into one for each.
    #[inline(always)]
    fn unpack(&self, layout: &Layout, scratch: &mut [CellChunk], marginals: &mut [GradientPair]) {
        for (group, chunks) in self.groups(layout, 0..self.num_dense) {
            let Storage::Dense(field, bundles) = &group.storage else {
                break;
            };
            if group.features.len() == 1 {
                continue;
            }
            let cells: &mut [GradientPair] = bytemuck::cast_slice_mut(&mut scratch[chunks]);
            let (mut joint, slots) = cells.split_at_mut(field.num_codes);
            let cells_of = |feature: u32| {
                let slot = &layout.slots[feature as usize];
                let first = slot.first_cell - group.chunks.start * WIDTH - field.num_codes;
                let omitted = slot.omitted_bin.unwrap_or_default() as usize;
                (first..first + slot.num_bins as usize, omitted)
            };
            for bundle in bundles.iter().rev() {
                let (features, num_codes) = (&bundle.features, bundle.num_codes);
                if let [feature] = features[..] {
                    fold_last_digit(joint, &mut slots[cells_of(feature).0]);
                } else {
                    fold_last_digit(joint, &mut marginals[..num_codes]);
                    let mut code = 1;
                    for &feature in features {
                        let (cells, omitted) = cells_of(feature);
                        let cells = &mut slots[cells];
                        for other in 0..cells.len() - 1 {
                            cells[other + usize::from(other >= omitted)] = marginals[code];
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

/// Writes the sums for each value of the most significant digit, and leaves the joint histogram
/// of the other digits at the start of `joint`.
#[inline(always)]
fn fold_last_digit(joint: &mut [GradientPair], marginals: &mut [GradientPair]) {
    if joint.len() == marginals.len() {
        return marginals.copy_from_slice(joint);
    }
    let (folded, rest) = joint.split_at_mut(joint.len() / marginals.len());
    marginals[0] = sum_pairs(folded);
    for (marginal, cells) in marginals[1..]
        .iter_mut()
        .zip(rest.chunks_exact(folded.len()))
    {
        *marginal = sum_pairs(cells);
        folded
            .iter_mut()
            .zip(cells)
            .for_each(|(sum, &cell)| *sum += cell);
    }
}
