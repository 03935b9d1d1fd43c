//! Asking for memory before it is needed.

use crate::simd::{self, Cache};

pub const CACHE_LINE: usize = 64;

/// Asks for the cache line at any address, valid or not.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    simd::prefetch(address, Cache::Second);
}

/// Asks for `reach` bytes of each of `rows`, which ascend, in an array that starts on a multiple of
/// `stride` and has that many bytes to a row.
#[inline(always)]
pub fn prefetch_rows(array: *const u8, stride: usize, reach: usize, rows: &[u32]) {
    let (Some(&first), Some(&last)) = (rows.first(), rows.last()) else {
        return;
    };
    let span = first as usize * stride..last as usize * stride + reach;
    if span.len() <= CACHE_LINE * rows.len() {
        let (mut line, end) = (array.wrapping_add(span.start), array.wrapping_add(span.end));
        line = line.wrapping_sub(line.addr() % CACHE_LINE);
        while line < end {
            prefetch(line);
            line = line.wrapping_add(CACHE_LINE);
        }
    } else if reach == stride && stride.is_power_of_two() {
        for &row in rows {
            prefetch(array.wrapping_add(row as usize * stride));
        }
    } else {
        for &row in rows {
            prefetch(array.wrapping_add(row as usize * stride));
            prefetch(array.wrapping_add(row as usize * stride + reach - 1));
        }
    }
}
