//! Asking for memory before it is needed.

use super::accumulate::Source;
use super::layout::Layout;
use super::passes::Sweep;
use crate::simd::{self, Cache};

pub const CACHE_LINE: usize = 64;
/// Records and gradients that take no more than this stay in a core's own cache.
const CACHED_BYTES: usize = 1 << 19;

/// Asks for the cache line at any address, valid or not.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    simd::prefetch(address, Cache::Second);
}

pub fn needs_fetching(layout: &Layout) -> bool {
    layout.num_rows * (layout.record_bytes + 8) > CACHED_BYTES
}

/// Rows whose records are wanted soon.
#[derive(Clone, Copy)]
pub struct Fetch<'a> {
    pub rows: &'a [u32],
    /// The first and the last byte that row 0's loads reach.
    record: [*const u8; 2],
    stride: usize,
    values: [*const f32; 2],
}

impl<'a> Fetch<'a> {
    pub fn new(source: &Source<'_>, rows: &'a [u32], sweep: &Sweep) -> Self {
        let panel = &source.layout.panels[sweep.panel];
        Fetch {
            rows: if needs_fetching(source.layout) {
                rows
            } else {
                &[]
            },
            record: [0, panel.reach() - 1].map(|byte| panel.records()[byte..].as_ptr()),
            stride: panel.stride,
            values: source.gradients.addresses(),
        }
    }

    /// Removes the next rows, and returns them.
    #[inline(always)]
    pub fn take(&mut self, most: usize) -> &'a [u32] {
        self.rows
            .split_off(..most.min(self.rows.len()))
            .unwrap_or_default()
    }

    #[inline(always)]
    pub fn ask(&self, row: u32) {
        for first in self.record {
            prefetch(first.wrapping_add(row as usize * self.stride));
        }
        for first in self.values {
            prefetch(first.wrapping_add(row as usize));
        }
    }

    pub fn ask_for_rest(self) {
        self.rows.iter().for_each(|&row| self.ask(row));
    }
}
