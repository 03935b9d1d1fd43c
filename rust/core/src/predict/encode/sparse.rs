//! Encodes sparse rows, touching only their stored entries.

use std::ops::Range;

use super::Encoder;
use crate::data::Reader;
use crate::predict::buffers::cached;
use crate::{Result, memory};

pub struct SparseIndex {
    /// For each feature, one more than the position of its first channel, or 0 if it has none.
    /// The last place serves all later features.
    slots: Vec<u32>,
    /// The bytes of a row with nothing stored.
    empty_row: Vec<u8>,
}

impl SparseIndex {
    fn new(encoder: &Encoder, absent: f64) -> Self {
        let mut slots = vec![0; encoder.features.last().map_or(1, |last| last + 2)];
        let mut empty_row = vec![0; encoder.num_columns];
        for (position, channel) in encoder.channels.iter().enumerate().rev() {
            slots[channel.feature] = position as u32 + 1;
            channel.encode_one(absent, &mut empty_row, 1, 0);
        }
        Self { slots, empty_row }
    }

    #[inline]
    fn slot(&self, feature: usize) -> u32 {
        self.slots[feature.min(self.slots.len() - 1)]
    }
}

#[derive(Clone, Copy, Default)]
struct Entry {
    slot: u32,
    row: u32,
    value: f64,
}

#[derive(Default)]
pub struct SparseScratch {
    entries: Vec<Entry>,
    sorted: Vec<Entry>,
}

impl SparseScratch {
    /// Collects the rows' entries that have a channel, which are often a small part.
    fn gather(&mut self, reader: &Reader, rows: Range<usize>, index: &SparseIndex) -> Result<()> {
        let (mut recent, mut count, mut outcome) = ([Entry::default(); 64], 0, Ok(()));
        for (row, table_row) in (0..).zip(rows) {
            reader.for_each_in_row(table_row, |feature, value| {
                // An unwanted entry is overwritten by the next, which spares a branch.
                let slot = index.slot(feature);
                recent[count] = Entry { slot, row, value };
                count += usize::from(slot > 0);
                if count == recent.len() {
                    self.append(&recent, &mut outcome);
                    count = 0;
                }
            });
        }
        self.append(&recent[..count], &mut outcome);
        outcome
    }

    /// Out of line, so that the loop over entries stays small enough to inline.
    #[inline(never)]
    fn append(&mut self, entries: &[Entry], outcome: &mut Result<()>) {
        match memory::reserve(&mut self.entries, entries.len()) {
            Ok(()) => self.entries.extend_from_slice(entries),
            refused => *outcome = refused,
        }
    }

    /// Takes the entries, in order of their slots.
    fn sort(&mut self, num_slots: usize) -> Result<&[Entry]> {
        if self.sorted.len() < self.entries.len() {
            self.sorted = memory::filled(Entry::default(), self.entries.capacity())?;
        }
        let mut next = vec![0; num_slots];
        for entry in &self.entries {
            next[entry.slot as usize] += 1;
        }
        let mut total = 0;
        for next in &mut next {
            total += std::mem::replace(next, total);
        }
        for entry in self.entries.drain(..) {
            let next = &mut next[entry.slot as usize];
            self.sorted[*next] = entry;
            *next += 1;
        }
        Ok(&self.sorted[..total])
    }
}

impl Encoder {
    fn sparse_index(&self, absent: f64) -> &SparseIndex {
        let index = &self.sparse[usize::from(absent.is_nan())];
        cached(index, || SparseIndex::new(self, absent))
    }

    /// Encodes one row with nothing stored, and gives a function that stores a feature's value.
    #[inline]
    pub fn start_sparse_row(&self, absent: f64, bytes: &mut [u8]) -> impl FnMut(usize, f64) {
        let index = self.sparse_index(absent);
        bytes.copy_from_slice(&index.empty_row);
        move |feature, value| {
            if let slot @ 1.. = index.slot(feature) {
                let channels = self.channels_from(slot as usize - 1);
                channels.for_each(|channel| channel.encode_one(value, bytes, 1, 0));
            }
        }
    }

    /// `absent` is the value of an entry that a row does not store.
    pub fn encode_sparse(
        &self,
        reader: &Reader,
        absent: f64,
        rows: Range<usize>,
        scratch: &mut SparseScratch,
        bytes: &mut [u8],
        height: usize,
    ) -> Result<()> {
        if height == 1 {
            reader.for_each_in_row(rows.start, self.start_sparse_row(absent, bytes));
            return Ok(());
        }

        let index = self.sparse_index(absent);
        for (column, &byte) in bytes.chunks_exact_mut(height).zip(&index.empty_row) {
            column.fill(byte);
        }
        scratch.gather(reader, rows, index)?;
        // One feature at a time keeps the searches' branches predictable, and their tables cached.
        let sorted = scratch.sort(self.channels.len() + 1)?;
        for entries in sorted.chunk_by(|a, b| a.slot == b.slot) {
            for channel in self.channels_from(entries[0].slot as usize - 1) {
                for entry in entries {
                    channel.encode_one(entry.value, bytes, height, entry.row as usize);
                }
            }
        }
        Ok(())
    }
}
