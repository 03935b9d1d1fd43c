//! Offsets by the shuffles of AVX2.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{BATCH_SHUFFLES, OffsetColumn, Shuffle, WINDOW};
use crate::backend::cpu::layout::RecordTable;

/// Takes two rows at a time. With `HALF`, it reads only the first half of each window.
#[target_feature(enable = "avx2")]
pub fn shuffle<const COUNT: usize, const HALF: bool>(
    shuffles: &[Shuffle],
    table: &RecordTable,
    rows: &[u32],
    out: &mut [OffsetColumn; BATCH_SHUFFLES],
) {
    let (records, stride) = (table.records(), table.stride);
    let mut plans = [(records.as_ptr(), [_mm256_setzero_si256(); 2]); COUNT];
    let mut last = usize::MAX;
    for (plan, shuffle) in plans.iter_mut().zip(shuffles) {
        let from = &records[shuffle.window..];
        last = last.min(from.len() - WINDOW);
        *plan = (
            from.as_ptr(),
            [cast([shuffle.bytes; 2]), cast([shuffle.cells; 2])],
        );
    }
    let mut read = |index: usize, [first, second]: [u32; 2]| {
        let (first, second) = (first as usize * stride, second as usize * stride);
        assert!(first.max(second) <= last);
        for ((from, [bytes, cells]), out) in plans.iter().zip(out.iter_mut()) {
            debug_assert!(
                from.wrapping_add(first.max(second) + WINDOW) <= records.as_ptr_range().end
            );
            // SAFETY: the assertion above the loop keeps both windows within the records.
            let windows = unsafe {
                let [first, second] = [from.add(first).cast(), from.add(second).cast()];
                match HALF {
                    true => _mm256_set_m128i(_mm_loadl_epi64(second), _mm_loadl_epi64(first)),
                    false => _mm256_loadu2_m128i(second, first),
                }
            };
            let cells = _mm256_add_epi16(_mm256_shuffle_epi8(windows, *bytes), *cells);
            out.as_chunks_mut::<2>().0[index] = cast(_mm256_add_epi16(cells, cells));
        }
    };
    let (pairs, odd) = rows.as_chunks::<2>();
    for (index, &pair) in pairs.iter().enumerate() {
        read(index, pair);
    }
    if let [row] = *odd {
        read(pairs.len(), [row; 2]);
    }
}
