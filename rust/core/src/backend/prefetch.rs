//! Asking for memory before it is needed.

use crate::simd::{self, Cache};

pub const CACHE_LINE: usize = 64;

/// Asks for the cache line at any address, valid or not.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    simd::prefetch(address, Cache::Second);
}
