//! Shared, unchanging storage for bins, on the heap or in a mapped file.

use std::ops::Deref;
use std::sync::Arc;

use bytemuck::Pod;

use super::Arena;
use crate::{Result, memory};

/// Readable bytes after a buffer's last value, so that kernels may load past it. They may hold
/// anything.
pub const PADDING: usize = 64;

/// A slice followed by [`PADDING`] readable bytes. Cheap to clone.
#[derive(Clone)]
pub struct Buffer<T> {
    first: *const T,
    len: usize,
    _owner: Arc<dyn Send + Sync>,
}

// SAFETY: the values never change, and the owner keeps them alive.
unsafe impl<T: Sync> Send for Buffer<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Buffer<T> {}

impl<T: Pod + Send + Sync> Buffer<T> {
    /// Zeros to fill and pass to [`Buffer::from_vec`], which then need not move them.
    pub fn zeroed_vec(len: usize) -> Result<Vec<T>> {
        let mut values = memory::zeroed(len.saturating_add(PADDING / size_of::<T>()))?;
        values.truncate(len);
        Ok(values)
    }

    pub fn from_vec(mut values: Vec<T>) -> Self {
        let (len, padding) = (values.len(), PADDING / size_of::<T>());
        values.reserve_exact(padding);
        values.resize(len + padding, T::zeroed());
        values.shrink_to_fit();
        Self {
            first: values.as_ptr(),
            len,
            _owner: Arc::new(values),
        }
    }

    /// `len` values that start `offset` bytes into an arena.
    pub(super) fn within(arena: &Arc<Arena>, offset: usize, len: usize) -> Self {
        let padded: &[T] = bytemuck::cast_slice(&arena[offset..][..len * size_of::<T>() + PADDING]);
        Self {
            first: padded.as_ptr(),
            len,
            _owner: arena.clone(),
        }
    }

    /// The values at `rows`.
    pub(crate) fn subset(&self, rows: &[u32]) -> Result<Self> {
        let mut picked = Self::zeroed_vec(rows.len())?;
        for (picked, &row) in picked.iter_mut().zip(rows) {
            *picked = self[row as usize];
        }
        Ok(Self::from_vec(picked))
    }

    /// The values and the padding after them.
    pub fn padded(&self) -> &[T] {
        // SAFETY: every constructor leaves the padding initialised and readable.
        unsafe { std::slice::from_raw_parts(self.first, self.len + PADDING / size_of::<T>()) }
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the owner keeps these values alive and unchanged.
        unsafe { std::slice::from_raw_parts(self.first, self.len) }
    }
}

impl<T: PartialEq> PartialEq for Buffer<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: std::fmt::Debug> std::fmt::Debug for Buffer<T> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (**self).fmt(out)
    }
}
