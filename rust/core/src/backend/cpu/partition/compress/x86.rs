//! The kernels for x86 hold a window of the bitmap in registers, and look a vector of rows up in it
//! with one permute. They stop at a vector whose rows are too far apart for the window.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{Progress, SET_BITS, window};

/// # Safety
/// `spare` must be 16 longer than `rows`.
#[target_feature(enable = "avx512f,popcnt")]
pub unsafe fn avx512(
    progress: &mut Progress,
    rows: &mut [u32],
    words: &[u32],
    first_row: u32,
    spare: &mut [u32],
) {
    let mut now = *progress;
    while let Some((run, window, start)) = window::<16, 32>(&rows[now.done..], words, first_row) {
        let (run, [low, high]): (__m512i, [__m512i; 2]) = (cast(run), cast(window));
        let bits = _mm512_sub_epi32(run, _mm512_set1_epi32(start));
        let held = _mm512_permutex2var_epi32(low, _mm512_srli_epi32::<5>(bits), high);
        let mask = _mm512_test_epi32_mask(_mm512_rorv_epi32(held, bits), _mm512_set1_epi32(1));
        // SAFETY: the run was just read, and the caller promises the slack.
        unsafe { store_sixteen(&mut now, run, mask, rows, spare) };
    }
    *progress = now;
}

/// Returns the flags that do not fill a vector.
///
/// # Safety
/// `spare` must be 16 longer than `rows`.
#[target_feature(enable = "avx512f,popcnt")]
pub unsafe fn move_by_flags_avx512<'a>(
    progress: &mut Progress,
    rows: &mut [u32],
    flags: &'a [u8],
    spare: &mut [u32],
) -> &'a [u8] {
    let (mut now, (runs, rest)) = (*progress, flags.as_chunks::<16>());
    for &flags in runs {
        let run = bytemuck::pod_read_unaligned(bytemuck::cast_slice(&rows[now.done..][..16]));
        let mask = _mm_movemask_epi8(_mm_slli_epi16::<7>(cast(flags))) as u16;
        // SAFETY: the run was just read, and the caller promises the slack.
        unsafe { store_sixteen(&mut now, run, mask, rows, spare) };
    }
    *progress = now;
    rest
}

/// # Safety
/// `run` must be the next 16 of `rows`, and `spare` 16 longer than `rows`.
#[inline]
#[target_feature(enable = "avx512f,popcnt")]
unsafe fn store_sixteen(
    Progress { done, left }: &mut Progress,
    run: __m512i,
    goes_left: u16,
    rows: &mut [u32],
    spare: &mut [u32],
) {
    debug_assert!(*left + 16 <= rows.len() && *done - *left + 16 <= spare.len());
    // SAFETY: `left <= done`, so the first store ends within the rows just read. The second is
    // covered by the slack.
    unsafe {
        let lefts = _mm512_maskz_compress_epi32(goes_left, run);
        _mm512_storeu_si512(rows.as_mut_ptr().add(*left).cast(), lefts);
        let rights = _mm512_maskz_compress_epi32(!goes_left, run);
        _mm512_storeu_si512(spare.as_mut_ptr().add(*done - *left).cast(), rights);
    }
    *left += goes_left.count_ones() as usize;
    *done += 16;
}

/// # Safety
/// `spare` must be 8 longer than `rows`.
#[target_feature(enable = "avx2,popcnt")]
pub unsafe fn avx2(
    progress: &mut Progress,
    rows: &mut [u32],
    words: &[u32],
    first_row: u32,
    spare: &mut [u32],
) {
    let Progress { mut done, mut left } = *progress;
    while let Some((run, window, start)) = window::<8, 8>(&rows[done..], words, first_row) {
        let run: __m256i = cast(run);
        let bits = _mm256_sub_epi32(run, _mm256_set1_epi32(start));
        let held = _mm256_permutevar8x32_epi32(cast(window), _mm256_srli_epi32::<5>(bits));
        let signs = _mm256_sllv_epi32(held, _mm256_andnot_si256(bits, _mm256_set1_epi32(31)));
        let mask = _mm256_movemask_ps(cast(signs)) as u8;
        let compress = |mask: u8| {
            let positions = _mm_cvtsi64_si128(SET_BITS[usize::from(mask)] as i64);
            _mm256_permutevar8x32_epi32(run, _mm256_cvtepu8_epi32(positions))
        };
        debug_assert!(left + 8 <= rows.len() && done - left + 8 <= spare.len());
        // SAFETY: `left <= done`, so the first store ends within the rows just read. The
        // second is covered by the slack.
        unsafe {
            _mm256_storeu_si256(rows.as_mut_ptr().add(left).cast(), compress(mask));
            _mm256_storeu_si256(spare.as_mut_ptr().add(done - left).cast(), compress(!mask));
        }
        left += mask.count_ones() as usize;
        done += 8;
    }
    *progress = Progress { done, left };
}
