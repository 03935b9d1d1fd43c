//! Turns a run of a column into one bit a row: set if the row goes left.

use std::ops::Range;

use crate::backend::{BinRule, for_each_other_bin};
use crate::binning::{BinColumn, Bins};
use crate::router::Test;
use crate::simd::{InstructionSet, Kernel, Level, U8s, dispatch, prefetch_ahead};

/// Bit 0 stands for the first of `rows`. Bits past the last are arbitrary.
pub fn mark_left(
    level: Level,
    column: &BinColumn,
    rule: &BinRule,
    rows: Range<usize>,
    bitmap: &mut [u64],
) {
    let words = &mut bitmap[..rows.len().div_ceil(64)];
    match column {
        BinColumn::Dense(Bins::U8(bins)) => {
            let bins = &bins.padded()[rows.start..][..64 * words.len()];
            mark_bytes(level, bins, &rule.byte_test(), words);
        }
        BinColumn::Dense(_) => {
            let mut flags = [0; 2048];
            for (run, words) in words.chunks_mut(flags.len() / 64).enumerate() {
                let first = rows.start + run * flags.len();
                let bins = &mut flags[..64 * words.len()];
                level.vectorised(
                    #[inline(always)]
                    || rule.flag_right(column, first, bins),
                );
                mark_bytes(level, bins, &Test::above(0), words);
            }
        }
        BinColumn::Sparse { default_bin, .. } => {
            let default_left = rule.goes_left(*default_bin);
            words.fill(if default_left { u64::MAX } else { 0 });
            for_each_other_bin(column, rows, *default_bin, |row, bin| {
                words[row / 64] ^= u64::from(rule.goes_left(bin) != default_left) << (row % 64);
            });
        }
    }
}

/// Fills each word from 64 bins.
pub fn mark_bytes(level: Level, bins: &[u8], test: &Test, words: &mut [u64]) {
    dispatch(level, MarkBytes { bins, test, words });
}

struct MarkBytes<'a> {
    bins: &'a [u8],
    test: &'a Test,
    words: &'a mut [u64],
}

impl Kernel for MarkBytes<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: InstructionSet>(self) {
        macro_rules! mark {
            (|$bytes:ident| $left:expr) => {
                for (word, bins) in self.words.iter_mut().zip(self.bins.as_chunks::<64>().0) {
                    *word = 0;
                    prefetch_ahead(bins);
                    for first in (0..64).step_by(S::U8s::LANES) {
                        let $bytes = S::U8s::load(&bins[first..]);
                        *word |= S::U8s::bits($left) << first;
                    }
                }
            };
        }
        match *self.test {
            Test::Above { threshold, .. } => {
                mark!(|bytes| bytes.less_or_equal(S::U8s::splat(threshold)));
            }
            Test::AboveExcept { threshold, flipped } => mark!(|bytes| S::U8s::xor(
                bytes.less_or_equal(S::U8s::splat(threshold)),
                bytes.equal(S::U8s::splat(flipped))
            )),
            Test::InSet(ref set) => mark!(|bytes| bytes.not_in(set)),
        }
    }
}
