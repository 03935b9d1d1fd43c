//! The kernels that partition a list of rows in two, keeping their order.
//!
//! Each kernel leaves the left rows at the start of `rows`, writes the right ones to `spare`, and
//! returns how many went left.

#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(target_arch = "x86_64")]
mod x86;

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
pub fn by_bins<Bin: bytemuck::Pod + Into<u32>>(
    rows: &mut [u32],
    bins: &[Bin],
    rule: &BinRule,
    spare: &mut [u32],
) -> usize {
    #[cfg(target_arch = "aarch64")]
    if size_of::<Bin>() == 1 && crate::simd::level() == Level::Neon {
        // SAFETY: every 64-bit ARM processor has NEON.
        return unsafe {
            neon::by_bytes(rows, bytemuck::cast_slice(bins), &rule.byte_test(), spare)
        };
    }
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
        if level > Level::Portable {
            let words: &[u32] = bytemuck::cast_slice(bitmap);
            match level.min(crate::simd::best()) {
                // SAFETY: the processor has these instructions, and `spare` its slack.
                #[cfg(target_arch = "x86_64")]
                Level::Avx512 => unsafe {
                    x86::avx512(&mut progress, rows, words, first_row, spare)
                },
                // SAFETY: as above.
                #[cfg(target_arch = "x86_64")]
                Level::Avx2 => unsafe { x86::avx2(&mut progress, rows, words, first_row, spare) },
                // SAFETY: every 64-bit ARM processor has NEON.
                #[cfg(target_arch = "aarch64")]
                Level::Neon => unsafe {
                    neon::by_bitmap(&mut progress, rows, words, first_row, spare)
                },
                _ => {}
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
        #[cfg(target_arch = "aarch64")]
        let flags = if crate::simd::level() == Level::Neon {
            // SAFETY: every 64-bit ARM processor has NEON.
            unsafe { neon::move_by_flags(self, rows, flags, spare) }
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

/// The next `ROWS` rows, `WORDS` words of the bitmap that cover them, and its first row.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline(always)]
fn window<const ROWS: usize, const WORDS: usize>(
    rows: &[u32],
    words: &[u32],
    first_row: u32,
) -> Option<([u32; ROWS], [u32; WORDS], i32)> {
    let rows: &[u32; ROWS] = rows.first_chunk()?;
    crate::simd::prefetch_ahead(rows);
    let word = (rows[0] - first_row) / 32;
    let start = first_row + 32 * word;
    let window = words[word as usize..].first_chunk()?;
    (rows[ROWS - 1] - start < 32 * WORDS as u32).then_some((*rows, *window, start as i32))
}

/// For each mask, the positions of its set bits, a byte each.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
static SET_BITS: [u64; 256] = {
    let mut table = [0; 256];
    let mut mask = 1usize;
    while mask < 256 {
        table[mask] = table[mask & (mask - 1)] << 8 | mask.trailing_zeros() as u64;
        mask += 1;
    }
    table
};
