//! For each row, the cells of the features that are not in their commonest bin.
//!
//! This bundles mutually exclusive features as tightly as they allow, and keeps every value when
//! they are not exclusive after all.

use std::ops::Range;

use super::Slot;
use crate::backend::columns::for_each_other_bin;
use crate::backend::octet::WIDTH;
use crate::dataset::Dataset;
use crate::threads::Crew;
use crate::{Result, ensure, memory};

/// Rows are padded to a multiple of this many cells, so that fewer branches are mispredicted.
pub const QUAD: usize = 4;
/// This many quads can be read from the start of any row.
pub const SHORT_ROW_QUADS: usize = 8;
/// Rows are filled in tiles of about this many values, so that the writes stay in cache.
const TILE_VALUES: usize = 1 << 18;

pub struct List {
    /// Row `r` has the quads from `starts[r]` to `starts[r + 1]`.
    pub starts: Vec<u32>,
    /// Cells, counted from the unit's first block. Padding points at the first four cells, which
    /// belong to no feature.
    pub quads: Vec<[u32; QUAD]>,
}

impl List {
    pub fn build(
        data: &Dataset,
        features: &[u32],
        slots: &[Slot],
        first_block: usize,
        crew: &Crew,
    ) -> Result<Self> {
        let end = features
            .last()
            .map_or(0, |&last| slots[last as usize].cells().end);
        ensure!(
            end - first_block * WIDTH <= u32::MAX as usize,
            Data,
            "the sparse features have more than {} bins in all",
            u32::MAX
        );
        let cells = Cells {
            data,
            features,
            slots,
            first_block,
        };
        let rows = data.num_rows();

        let mut starts = memory::zeroed::<u32>(rows + 1)?;
        crew.for_each_chunk(
            &mut starts[1..],
            rows.div_ceil(crew.size()).max(1),
            |first, counts| {
                cells.for_each(first..first + counts.len(), |row, _| counts[row] += 1);
            },
        );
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

        let mut quads = memory::filled([0, 1, 2, 3], total + SHORT_ROW_QUADS)?;
        // Each tile searches every column for its first row, so many columns mean large tiles.
        let tiles = (total * QUAD / TILE_VALUES.max(32 * features.len())).max(crew.size());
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
        crew.for_each(&mut tiles, |_, (first, starts, quads)| {
            let place = |start: &u32| (start - starts[0]) as usize * QUAD;
            let mut next: Vec<usize> = starts.iter().map(place).collect();
            let out = quads.as_flattened_mut();
            cells.for_each(*first..*first + starts.len() - 1, |row, cell| {
                out[next[row]] = cell;
                next[row] += 1;
            });
        });
        Ok(List { starts, quads })
    }

    pub fn adds_per_row(&self) -> f32 {
        (QUAD * (self.quads.len() + self.starts.len())) as f32 / self.starts.len() as f32
    }
}

struct Cells<'a> {
    data: &'a Dataset,
    features: &'a [u32],
    slots: &'a [Slot],
    first_block: usize,
}

impl Cells<'_> {
    /// Calls `visit(row - rows.start, cell)` for each listed value, feature by feature.
    fn for_each(&self, rows: Range<usize>, mut visit: impl FnMut(usize, u32)) {
        for &feature in self.features {
            let slot = &self.slots[feature as usize];
            let first_cell = (slot.first_cell - self.first_block * WIDTH) as u32;
            let column = &self.data.features()[feature as usize].column;
            let omitted = slot.omitted_bin.unwrap_or_default();
            for_each_other_bin(column, rows.clone(), omitted, |row, bin| {
                visit(row, first_cell + bin);
            });
        }
    }
}
