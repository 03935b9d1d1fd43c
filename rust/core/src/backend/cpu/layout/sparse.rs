//! A sparse group: for each row, the cells of the features that are not in their default bin.
//!
//! This bundles mutually exclusive features as tightly as they allow, and keeps every value when
//! they are not exclusive after all.

use std::ops::Range;

use super::slot::Slot;
use crate::backend::for_each_other_bin;
use crate::dataset::Dataset;
use crate::simd::WIDTH;
use crate::threads::ForkJoinPool;
use crate::{Result, ensure, memory};

/// A *quad* is this many cells. Rows are padded to whole quads, so that fewer branches are
/// mispredicted.
pub const QUAD: usize = 4;
/// Padding points at a group's first cells, which belong to no feature. There are many, since an
/// add waits for the last one to the same cell.
pub const PADDING_CELLS: usize = 64;
/// This many quads can be read from the start of any row.
pub const SHORT_ROW_QUADS: usize = 8;
/// Rows are filled in tiles of about this many values, so that the writes stay in cache.
const TILE_VALUES: usize = 1 << 18;

pub struct SparseRows {
    /// Row `r` has the quads from `starts[r]` to `starts[r + 1]`.
    pub starts: Vec<u32>,
    pub quads: Quads,
}

/// Cells, counted from the group's first chunk.
pub enum Quads {
    Narrow(Vec<[u16; QUAD]>),
    Wide(Vec<[u32; QUAD]>),
}

impl Quads {
    pub fn len(&self) -> usize {
        match self {
            Quads::Narrow(quads) => quads.len(),
            Quads::Wide(quads) => quads.len(),
        }
    }
}

impl SparseRows {
    pub fn build(
        data: &Dataset,
        features: &[u32],
        slots: &[Slot],
        first_chunk: usize,
        pool: &ForkJoinPool,
    ) -> Result<Self> {
        let last = &slots[features[features.len() - 1] as usize];
        let num_cells = last.first_cell + last.num_bins as usize - first_chunk * WIDTH;
        ensure!(
            num_cells <= u32::MAX as usize,
            Data,
            "the sparse features have more than {} bins in all",
            u32::MAX
        );
        let cells = Cells {
            data,
            features,
            slots,
            first_chunk,
        };
        let rows = data.num_rows();

        let mut starts = memory::zeroed::<u32>(rows + 1)?;
        let share = rows.div_ceil(pool.size()).max(1);
        pool.for_each_chunk(&mut starts[1..], share, |first, counts| {
            cells.for_each(first..first + counts.len(), |row, _| counts[row] += 1);
        });
        let mut total = 0;
        for start in &mut starts {
            total += start.div_ceil(QUAD as u32) as usize;
            *start = total as u32;
        }
        ensure!(
            total <= u32::MAX as usize,
            Data,
            "the sparse features store too many values"
        );

        let quads = match num_cells <= 1 << u16::BITS {
            true => Quads::Narrow(cells.quads(&starts, |cell| cell as u16, pool)?),
            false => Quads::Wide(cells.quads(&starts, |cell| cell, pool)?),
        };
        Ok(SparseRows { starts, quads })
    }

    pub fn adds_per_row(&self) -> f32 {
        (QUAD * (self.quads.len() + self.starts.len())) as f32 / self.starts.len() as f32
    }
}

struct Cells<'a> {
    data: &'a Dataset,
    features: &'a [u32],
    slots: &'a [Slot],
    first_chunk: usize,
}

impl Cells<'_> {
    fn quads<Index: bytemuck::Pod + Send>(
        &self,
        starts: &[u32],
        narrow: impl Fn(u32) -> Index + Sync,
        pool: &ForkJoinPool,
    ) -> Result<Vec<[Index; QUAD]>> {
        let (rows, total) = (starts.len() - 1, starts[starts.len() - 1] as usize);
        let mut quads = memory::zeroed::<[Index; QUAD]>(total + SHORT_ROW_QUADS)?;
        // Each tile searches every column for its first row, so many columns mean large tiles.
        let tiles = (total * QUAD / TILE_VALUES.max(32 * self.features.len())).max(pool.size());
        let tile_rows = rows.div_ceil(tiles).max(1);
        let mut rest = quads.as_mut_slice();
        let mut tiles: Vec<_> = (0..rows)
            .step_by(tile_rows)
            .map(|first| {
                let starts = &starts[first..=rows.min(first + tile_rows)];
                let len = (starts[starts.len() - 1] - starts[0]) as usize;
                (first, starts, rest.split_off_mut(..len).unwrap_or_default())
            })
            .collect();
        pool.for_each(&mut tiles, |_, (first, starts, quads)| {
            let offset = |start: &u32| (start - starts[0]) as usize * QUAD;
            let mut next: Vec<usize> = starts.iter().map(offset).collect();
            let out = quads.as_flattened_mut();
            for (index, cell) in out.iter_mut().enumerate() {
                *cell = narrow((index % PADDING_CELLS) as u32);
            }
            self.for_each(*first..*first + starts.len() - 1, |row, cell| {
                out[next[row]] = narrow(cell);
                next[row] += 1;
            });
        });
        Ok(quads)
    }

    /// Calls `visit(row - rows.start, cell)` for each sparse value, feature by feature.
    fn for_each(&self, rows: Range<usize>, mut visit: impl FnMut(usize, u32)) {
        for &feature in self.features {
            let slot = &self.slots[feature as usize];
            let first_cell = (slot.first_cell - self.first_chunk * WIDTH) as u32;
            let column = &self.data.features()[feature as usize].column;
            let omitted = slot.omitted_bin.unwrap_or_default();
            for_each_other_bin(column, rows.clone(), omitted, |row, bin| {
                visit(row, first_cell + bin);
            });
        }
    }
}
