//! Scratch space, and values that are built once.

use std::sync::OnceLock;

use bytemuck::{Pod, Zeroable};

use crate::{Result, memory};

/// A vector that straddles two cache lines takes twice as long to load.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

/// Scratch space that starts on a cache line.
#[derive(Default)]
pub struct AlignedBuffer(Vec<CacheLine>);

impl AlignedBuffer {
    /// `len` values. They are those of the last use, unless the space had to grow.
    pub fn take<T: Pod>(&mut self, len: usize) -> Result<&mut [T]> {
        let lines = len
            .saturating_mul(size_of::<T>())
            .div_ceil(size_of::<CacheLine>());
        if self.0.len() < lines {
            self.0 = memory::zeroed(lines)?;
        }
        Ok(&mut bytemuck::cast_slice_mut(&mut self.0)[..len])
    }

    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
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
