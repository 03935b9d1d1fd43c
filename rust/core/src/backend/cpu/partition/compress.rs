//! The kernels that partition a list of rows in two, keeping their order.
//!
//! Each kernel leaves the left rows at the start of `rows`, writes the right ones to `spare`, and
//! returns how many went left.

use crate::backend::BinRule;
use crate::simd::Level;

/// Vector stores reach this many values past the end of `spare`, and loads this many words past
/// the end of a bitmap.
pub const SLACK: usize = 16;

/// Tests each row in turn.
#[inline(always)]
pub fn by_test(rows: &mut [u32], goes_left: impl Fn(usize) -> bool, spare: &mut [u32]) -> usize {
    // Looking up a run of rows before moving any lets the cache misses overlap.
    let mut progress = Progress::default();
    let mut flags = [0; 512];
    while progress.done < rows.len() {
        let run = &rows[progress.done..rows.len().min(progress.done + flags.len())];
        let flags = &mut flags[..run.len()];
        flags
            .iter_mut()
            .zip(run)
            .for_each(|(flag, &row)| *flag = u8::from(goes_left(row as usize)));
        progress.move_by_flags(rows, flags, spare);
    }
    progress.left
}

/// Looks up each row's bin.
pub fn by_bins<Bin: Copy + Into<u32>>(
    rows: &mut [u32],
    bins: &[Bin],
    rule: &BinRule,
    spare: &mut [u32],
) -> usize {
    match *rule {
        BinRule::Threshold {
            threshold,
            flipped: None,
        } => by_test(rows, |row| bins[row].into() <= threshold, spare),
        BinRule::Threshold { threshold, flipped } => {
            let rule = BinRule::Threshold { threshold, flipped };
            by_test(rows, |row| rule.goes_left(bins[row].into()), spare)
        }
        BinRule::Set(ref words) if size_of::<Bin>() <= size_of::<u16>() => BIN_FLAGS
            .with_borrow_mut(|flags| {
                let left = || BinRule::members(words).filter_map(|bin| u16::try_from(bin).ok());
                flags.resize(1 << 16, false);
                let flags = &mut flags[..1 << 16];
                left().for_each(|bin| flags[usize::from(bin)] = true);
                let count = by_test(rows, |row| flags[bins[row].into() as usize], spare);
                left().for_each(|bin| flags[usize::from(bin)] = false);
                count
            }),
        BinRule::Set(_) => by_test(rows, |row| rule.goes_left(bins[row].into()), spare),
    }
}

thread_local! {
    /// A flag for every bin that two bytes can name. All are clear between splits.
    static BIN_FLAGS: std::cell::RefCell<Vec<bool>> = const { std::cell::RefCell::new(Vec::new()) };
}

/// Looks up each row in a bitmap whose bit 0 is `first_row`. The rows must ascend from there.
pub fn by_bitmap(
    level: Level,
    rows: &mut [u32],
    bitmap: &[u64],
    first_row: u32,
    spare: &mut [u32],
) -> usize {
    assert!(spare.len() >= rows.len() + SLACK);
    let is_set = |_, row: u32| {
        let bit = (row - first_row) as usize;
        bitmap[bit / 64] >> (bit % 64) & 1 != 0
    };
    let mut progress = Progress::default();
    while progress.done < rows.len() {
        let mut singly = rows.len() - progress.done;
        #[cfg(target_arch = "x86_64")]
        if level > Level::Portable {
            let words = bytemuck::cast_slice(bitmap);
            match level.min(crate::simd::best()) {
                // SAFETY: the processor has these instructions, and `spare` its slack.
                Level::Avx512 => unsafe {
                    x86::avx512(&mut progress, rows, words, first_row, spare)
                },
                // SAFETY: as above.
                Level::Avx2 => unsafe { x86::avx2(&mut progress, rows, words, first_row, spare) },
                Level::Portable => {}
            }
            singly = (rows.len() - progress.done).min(SLACK);
        }
        progress.advance(rows, singly, spare, is_set);
    }
    progress.left
}

/// How many rows have been moved, and how many of them went left.
#[derive(Clone, Copy, Default)]
struct Progress {
    done: usize,
    left: usize,
}

impl Progress {
    /// Moves a row for each flag, to the left if it is 1.
    fn move_by_flags(&mut self, rows: &mut [u32], flags: &[u8], spare: &mut [u32]) {
        #[cfg(target_arch = "x86_64")]
        let flags = if crate::simd::level() == Level::Avx512 {
            assert!(spare.len() >= rows.len() + SLACK);
            // SAFETY: the processor has these instructions, and `spare` its slack.
            unsafe { x86::move_by_flags_avx512(self, rows, flags, spare) }
        } else {
            flags
        };
        self.advance(rows, flags.len(), spare, |index, _| flags[index] != 0);
    }

    /// Moves the next `count` rows, by `goes_left(index among them, row)`, with no branch.
    #[inline(always)]
    fn advance(
        &mut self,
        rows: &mut [u32],
        count: usize,
        spare: &mut [u32],
        goes_left: impl Fn(usize, u32) -> bool,
    ) {
        let Progress { done, mut left } = *self;
        assert!(left <= done && done + count <= rows.len().min(spare.len()));
        for index in 0..count {
            debug_assert!(left <= done + index && done + index < rows.len().min(spare.len()));
            // SAFETY: `left` grows no faster than `index`, so no index is past `done + index`.
            let row = unsafe {
                let row = *rows.get_unchecked(done + index);
                *rows.get_unchecked_mut(left) = row;
                *spare.get_unchecked_mut(done + index - left) = row;
                row
            };
            left += usize::from(goes_left(index, row));
        }
        *self = Progress {
            done: done + count,
            left,
        };
    }
}

/// These kernels hold a window of the bitmap in registers and look a vector of rows up in it with
/// one permute. They stop at a vector whose rows are too far apart for the window.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::Progress;

    /// The next `ROWS` rows, `WORDS` words of the bitmap that cover them, and its first row.
    #[inline(always)]
    fn window<const ROWS: usize, const WORDS: usize>(
        rows: &[u32],
        words: &[u32],
        first_row: u32,
    ) -> Option<([u32; ROWS], [u32; WORDS], i32)> {
        let rows: &[u32; ROWS] = rows.first_chunk()?;
        let word = (rows[0] - first_row) / 32;
        let start = first_row + 32 * word;
        let window = words[word as usize..].first_chunk()?;
        (rows[ROWS - 1] - start < 32 * WORDS as u32).then_some((*rows, *window, start as i32))
    }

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
        while let Some((run, window, start)) = window::<16, 32>(&rows[now.done..], words, first_row)
        {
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

    /// For each mask, the positions of its set bits, a byte each.
    static SET_BITS: [u64; 256] = {
        let mut table = [0; 256];
        let mut mask = 1usize;
        while mask < 256 {
            table[mask] = table[mask & (mask - 1)] << 8 | mask.trailing_zeros() as u64;
            mask += 1;
        }
        table
    };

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
}
