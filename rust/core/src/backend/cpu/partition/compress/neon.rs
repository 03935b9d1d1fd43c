//! The kernels for NEON, which compresses eight rows with a shuffle from a table.

use std::arch::aarch64::*;

use bytemuck::cast;

use super::{Progress, SET_BITS, window};
use crate::backend::cpu::partition::bitmap::mark_bytes;
use crate::router::Test;
use crate::simd::Level;
use crate::simd::neon::greatest;

/// The rows whose bins are looked up before any is moved, so that their cache misses overlap.
const RUN_ROWS: usize = 512;

/// For each mask, the bytes of the rows at its set bits.
static SHUFFLES: [[[u8; 4]; 8]; 256] = {
    let (mut table, mut index) = ([[[0; 4]; 8]; 256], 0);
    while index < 256 * 8 {
        let first = 4 * SET_BITS[index / 8].to_le_bytes()[index % 8];
        table[index / 8][index % 8] = [first, first + 1, first + 2, first + 3];
        index += 1;
    }
    table
};

/// Looks 16 rows at a time up in a window of the bitmap that is held in registers. It stops at
/// rows that are too far apart for the window.
#[target_feature(enable = "neon")]
pub fn by_bitmap(
    progress: &mut Progress,
    rows: &mut [u32],
    words: &[u32],
    first_row: u32,
    spare: &mut [u32],
) {
    assert!(progress.left <= progress.done && rows.len() <= spare.len());
    let mut now = *progress;
    let powers: uint8x16_t = cast([[1u8, 2, 4, 8, 16, 32, 64, 128]; 2]);
    while let Some((run, window, start)) = window::<16, 16>(&rows[now.done..], words, first_row) {
        let ([a, b, c, d], start): ([uint16x8_t; 4], _) = (cast(run), vdupq_n_u16(start as u16));
        let [low, high] = [vuzp1q_u16(a, b), vuzp1q_u16(c, d)].map(|rows| vsubq_u16(rows, start));
        let bytes = vshrn_high_n_u16::<3>(vshrn_n_u16::<3>(low), high);
        let bits = vqtbl1q_u8(
            powers,
            vandq_u8(vuzp1q_u8(cast(low), cast(high)), vdupq_n_u8(7)),
        );
        let flags = vandq_u8(vtstq_u8(vqtbl4q_u8(cast(window), bytes), bits), powers);
        let masks = [vaddv_u8(vget_low_u8(flags)), vaddv_u8(vget_high_u8(flags))];
        let runs: [[u32; 8]; 2] = cast(run);
        for half in 0..2 {
            // SAFETY: the run was just read, and the rest was asserted above.
            unsafe { store_eight(&mut now, runs[half], masks[half], rows, spare) };
        }
    }
    *progress = now;
}

/// Gathers the rows' bins, and tests them in vectors. Returns how many rows went left.
#[target_feature(enable = "neon")]
pub fn by_bytes(rows: &mut [u32], bins: &[u8], test: &Test, spare: &mut [u32]) -> usize {
    let mut progress = Progress::default();
    let (mut gathered, mut words) = ([[0; 8]; RUN_ROWS / 8], [0; RUN_ROWS / 64]);
    while rows.len() - progress.done >= 8 {
        let run = &rows[progress.done..rows.len().min(progress.done + RUN_ROWS)];
        assert!((greatest(run) as usize) < bins.len());
        let eights = run.as_chunks::<8>().0;
        for (gathered, rows) in gathered.iter_mut().zip(eights) {
            // SAFETY: no row is past the bins.
            *gathered = rows.map(|row| unsafe { *bins.get_unchecked(row as usize) });
        }
        let words = &mut words[..eights.len().div_ceil(8)];
        mark_bytes(Level::Neon, gathered.as_flattened(), test, words);
        let masks = &bytemuck::cast_slice(words)[..eights.len()];
        move_eights(&mut progress, rows, masks, |&mask| mask, spare);
    }
    let goes_left = |_, row: u32| !test.goes_right(bins[row as usize]);
    progress.advance(rows, rows.len() - progress.done, spare, goes_left);
    progress.left
}

/// Returns the flags that do not fill a vector.
#[target_feature(enable = "neon")]
pub fn move_by_flags<'a>(
    progress: &mut Progress,
    rows: &mut [u32],
    flags: &'a [u8],
    spare: &mut [u32],
) -> &'a [u8] {
    let (eights, rest) = flags.as_chunks::<8>();
    // The product has each flag at a different bit of its top byte.
    let mask =
        |&flags: &_| (u64::from_le_bytes(flags).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    move_eights(progress, rows, eights, mask, spare);
    rest
}

/// Moves eight rows for each of `eights`, to the left where its mask has a bit.
#[inline]
#[target_feature(enable = "neon")]
fn move_eights<T>(
    progress: &mut Progress,
    rows: &mut [u32],
    eights: &[T],
    mask: impl Fn(&T) -> u8,
    spare: &mut [u32],
) {
    let mut now = *progress;
    assert!(now.left <= now.done && now.done + 8 * eights.len() <= rows.len().min(spare.len()));
    for eight in eights {
        // SAFETY: asserted above.
        unsafe {
            let run = rows.as_ptr().add(now.done).cast::<[u32; 8]>().read();
            store_eight(&mut now, run, mask(eight), rows, spare);
        }
    }
    *progress = now;
}

/// # Safety
/// `left` must be at most `done`, and both `rows` and `spare` must have eight values after that.
#[inline]
#[target_feature(enable = "neon")]
unsafe fn store_eight(
    Progress { done, left }: &mut Progress,
    run: [u32; 8],
    goes_left: u8,
    rows: &mut [u32],
    spare: &mut [u32],
) {
    debug_assert!(*left <= *done && *done + 8 <= rows.len().min(spare.len()));
    let compress = |mask: u8| -> [u32; 8] {
        let [low, high] = cast(SHUFFLES[usize::from(mask)]);
        cast([vqtbl2q_u8(cast(run), low), vqtbl2q_u8(cast(run), high)])
    };
    // SAFETY: both stores start no later than `done`. The first ends within the rows just read.
    unsafe {
        *rows.as_mut_ptr().add(*left).cast() = compress(goes_left);
        *spare.as_mut_ptr().add(*done - *left).cast() = compress(!goes_left);
    }
    *left += goes_left.count_ones() as usize;
    *done += 8;
}
