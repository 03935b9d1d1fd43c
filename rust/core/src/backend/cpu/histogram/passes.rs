//! Which dense fields the kernel adds up together.
//!
//! A pass adds each row to a few fields, whose cells then stay in the first-level cache. Rows that
//! follow each other often add to the same cell, and each such add waits for the one before. Many
//! fields hide that wait, so passes are kept as full as possible.

use super::offsets::{BATCH_SHUFFLES, PlacedField, SHUFFLE_FIELDS, Shuffle};
use crate::backend::cpu::layout::{Field, RecordTable};
use crate::simd::Level;

/// A pass of this many cells fits the cache beside a block's offsets and gradients.
const CACHED_CELLS: usize = 2048;

/// One run of the kernel over a block of rows. It covers the fields of one [`Shuffle`], or of a
/// full one and the next.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    pub fields: usize,
    /// Its first shuffle's index in the batch.
    pub shuffle: usize,
    /// The cell from which its offsets count.
    pub first_cell: usize,
}

/// Passes whose offsets are read from a table's records at once.
#[derive(Debug)]
pub struct PassBatch {
    pub table: usize,
    pub shuffles: Vec<Shuffle>,
    pub passes: Vec<Pass>,
}

/// The batches for the fields in use in one table.
pub fn plan(mut fields: &[PlacedField], tables: &[RecordTable], level: Level) -> Vec<PassBatch> {
    let even_share = |left: usize, most: usize| left.div_ceil(left.div_ceil(most));
    let are_few = fields.len() <= 2 * SHUFFLE_FIELDS;
    let mut batches: Vec<PassBatch> = Vec::new();
    while let Some(&(Field { table, .. }, first_cell)) = fields.first() {
        let double = &fields[..even_share(fields.len(), 2 * SHUFFLE_FIELDS)];
        let cells: usize = double.iter().map(|(field, _)| field.num_codes).sum();
        let wanted = match are_few || cells <= CACHED_CELLS {
            true => double,
            false => &fields[..even_share(fields.len(), SHUFFLE_FIELDS)],
        };
        let first = Shuffle::of(wanted, &tables[table], first_cell, level);
        let second = Shuffle::of(&wanted[first.fields..], &tables[table], first_cell, level);
        let shuffles = match first.fields == SHUFFLE_FIELDS && second.fields > 0 {
            true => &[first, second][..],
            false => &[first],
        };
        let has_room = |batch: &PassBatch| batch.shuffles.len() + shuffles.len() <= BATCH_SHUFFLES;
        if !batches.last().is_some_and(has_room) {
            batches.push(PassBatch {
                table,
                shuffles: Vec::new(),
                passes: Vec::new(),
            });
        }
        let (last, taken) = (batches.len() - 1, shuffles.iter().map(|s| s.fields).sum());
        let batch = &mut batches[last];
        batch.passes.push(Pass {
            fields: taken,
            shuffle: batch.shuffles.len(),
            first_cell,
        });
        batch.shuffles.extend(shuffles);
        fields = &fields[taken..];
    }
    batches
}
