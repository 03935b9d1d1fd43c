//! Scratch space, and values that are built once.

use std::sync::OnceLock;

use bytemuck::Pod;

use crate::{Result, memory};

/// A vector that straddles two cache lines takes twice as long to load.
const CACHE_LINE: usize = 64;

/// Scratch space of whole cache lines. It aligns itself, as the allocator is slow at that.
#[derive(Default)]
pub struct AlignedBuffer {
    space: Vec<u8>,
    start: usize,
}

impl AlignedBuffer {
    /// `len` values. They are those of the last use, unless the space had to grow.
    pub fn take<T: Pod>(&mut self, len: usize) -> Result<&mut [T]> {
        let size = len.saturating_mul(size_of::<T>());
        if self.space.is_empty() || self.space.len() - self.start < size {
            let lines = size.div_ceil(CACHE_LINE).max(1);
            self.space = memory::filled(0, (lines + 1).saturating_mul(CACHE_LINE))?;
            self.start = self.space.as_ptr().addr().wrapping_neg() % CACHE_LINE;
            self.space.truncate(self.start + lines * CACHE_LINE);
        }
        Ok(bytemuck::cast_slice_mut(
            &mut self.space[self.start..][..size],
        ))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.space[self.start..]
    }
}

/// Like `get_or_init`, but it holds no lock while building, which a fork could inherit. Threads
/// that race both build.
pub fn cached<T>(cell: &OnceLock<T>, build: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = build();
        cell.get_or_init(|| value)
    })
}
