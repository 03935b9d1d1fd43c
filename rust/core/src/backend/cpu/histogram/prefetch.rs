//! Asking for memory before it is needed.

use crate::backend::RoundedGradients;
use crate::backend::cpu::layout::Layout;
use crate::simd::{self, Cache};

/// Records and gradients that take no more than this stay in a core's own cache.
const CACHED_BYTES: usize = 1 << 19;

/// Asks for the cache line at any address, valid or not.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    simd::prefetch(address, Cache::Second);
}

pub fn needs_prefetching(layout: &Layout) -> bool {
    layout.num_rows * (layout.record_bytes + 8) > CACHED_BYTES
}

/// Prefetches the records and gradients of rows that are wanted soon.
#[derive(Clone, Copy)]
pub struct Prefetcher<'a> {
    pub rows: &'a [u32],
    /// The first and the last byte that row 0's loads reach.
    record: [*const u8; 2],
    stride: usize,
    values: [*const f32; 2],
}

impl<'a> Prefetcher<'a> {
    pub fn new(
        layout: &Layout,
        gradients: &RoundedGradients<'_>,
        rows: &'a [u32],
        table: usize,
    ) -> Self {
        let table = &layout.tables[table];
        Prefetcher {
            rows: if needs_prefetching(layout) { rows } else { &[] },
            record: [0, table.reach() - 1].map(|byte| table.records()[byte..].as_ptr()),
            stride: table.stride,
            values: gradients.addresses(),
        }
    }

    /// Removes the next rows, and returns them.
    #[inline(always)]
    pub fn take(&mut self, most: usize) -> &'a [u32] {
        let count = most.min(self.rows.len());
        self.rows.split_off(..count).unwrap_or_default()
    }

    #[inline(always)]
    pub fn request(&self, row: u32) {
        for first in self.record {
            simd::prefetch_at(first, row as usize * self.stride, Cache::Second);
        }
        for first in self.values {
            simd::prefetch_at(first, row as usize, Cache::Second);
        }
    }

    pub fn request_rest(self) {
        self.rows.iter().for_each(|&row| self.request(row));
    }
}
