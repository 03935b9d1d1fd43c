//! Offsets for ARM, which cannot scale an index by 8 in the address of a 16-byte cell. NEON turns
//! them into counts of bytes, which the kernel loads two at a time and uses as they are.

use std::arch::aarch64::*;

use bytemuck::cast;

use super::{BATCH_SHUFFLES, OffsetColumn, Offsets, SHUFFLE_FIELDS, Shuffle, WINDOW};
use crate::backend::cpu::layout::RecordTable;
use crate::simd::neon::greatest;
use crate::tree::GradientPair;

pub type WideOffsets = [u32; SHUFFLE_FIELDS];

impl Offsets for WideOffsets {
    #[inline(always)]
    unsafe fn cell(self, field: usize, first: *mut GradientPair) -> *mut GradientPair {
        // SAFETY: promised by the caller.
        unsafe { first.byte_add(self[field] as usize) }
    }
}

#[target_feature(enable = "neon")]
pub fn read(
    shuffles: &[Shuffle],
    table: &RecordTable,
    rows: &[u32],
    out: &mut [OffsetColumn<WideOffsets>; BATCH_SHUFFLES],
) {
    match shuffles.len() {
        1 => shuffle::<1>(shuffles, table, rows, out),
        2 => shuffle::<2>(shuffles, table, rows, out),
        3 => shuffle::<3>(shuffles, table, rows, out),
        _ => shuffle::<BATCH_SHUFFLES>(shuffles, table, rows, out),
    }
}

#[target_feature(enable = "neon")]
fn shuffle<const COUNT: usize>(
    shuffles: &[Shuffle],
    table: &RecordTable,
    rows: &[u32],
    out: &mut [OffsetColumn<WideOffsets>; BATCH_SHUFFLES],
) {
    const CELL_BITS: i32 = size_of::<GradientPair>().ilog2() as i32;
    let (stride, last) = (table.stride, greatest(rows));
    let plans: [(_, uint8x16_t, uint16x8_t); COUNT] = std::array::from_fn(|index| {
        let shuffle = &shuffles[index];
        let windows = &table.records()[shuffle.window..][..last as usize * stride + WINDOW];
        (windows.as_ptr(), cast(shuffle.bytes), cast(shuffle.cells))
    });
    let offsets = |shuffle: usize, row: u32| -> WideOffsets {
        let (windows, bytes, cells) = plans[shuffle];
        // SAFETY: the windows were cut to reach the last row's.
        let window = unsafe { vld1q_u8(windows.add(row as usize * stride)) };
        let cells = vaddq_u16(cast(vqtbl1q_u8(window, bytes)), cells);
        let low = vshll_n_u16::<CELL_BITS>(vget_low_u16(cells));
        cast([low, vshll_high_n_u16::<CELL_BITS>(cells)])
    };
    let (pairs, odd) = rows.as_chunks::<2>();
    for (index, &[first, second]) in pairs.iter().enumerate().take(super::MAX_BLOCK_ROWS / 2) {
        for (shuffle, out) in out[..COUNT].iter_mut().enumerate() {
            out.as_chunks_mut().0[index] = [offsets(shuffle, first), offsets(shuffle, second)];
        }
    }
    if let [row] = *odd {
        (0..COUNT).for_each(|shuffle| out[shuffle][rows.len() - 1] = offsets(shuffle, row));
    }
}
