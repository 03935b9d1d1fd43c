//! Reading a run of rows from a column of bins, however it is stored.

#![allow(clippy::useless_conversion, reason = "bins have three widths")]

use std::ops::Range;

use crate::binning::BinColumn;
use crate::with_bins;

/// The positions in ascending `stored` of the rows within `rows`.
#[inline(always)]
fn positions_within(stored: &[u32], rows: Range<usize>) -> Range<usize> {
    let position = |limit: usize| stored.partition_point(|&row| (row as usize) < limit);
    position(rows.start)..position(rows.end)
}

/// Writes `convert(bin)` for each row from `first_row` on.
#[inline(always)]
pub fn read_bins<T: Copy>(
    column: &BinColumn,
    first_row: usize,
    out: &mut [T],
    convert: impl Fn(u32) -> T,
) {
    match column {
        BinColumn::Dense(bins) => with_bins!(bins, bins => {
            for (out, &bin) in out.iter_mut().zip(&bins[first_row..]) {
                *out = convert(bin.into());
            }
        }),
        BinColumn::Sparse { default_bin, .. } => {
            out.fill(convert(*default_bin));
            let rows = first_row..first_row + out.len();
            for_each_other_bin(column, rows, *default_bin, |row, bin| {
                out[row] = convert(bin)
            });
        }
    }
}

/// Calls `visit(row - rows.start, bin)` for the rows that are not in `omitted`, which for a sparse
/// column must be its default bin.
#[inline(always)]
pub fn for_each_other_bin(
    column: &BinColumn,
    rows: Range<usize>,
    omitted: u32,
    mut visit: impl FnMut(usize, u32),
) {
    match column {
        BinColumn::Dense(bins) => with_bins!(bins, bins => {
            for (run, bins) in bins[rows].chunks(64).enumerate() {
                // Flags first and bits after, so that no branch depends on a single row.
                let mut flags = [0u8; 64];
                for (flag, &bin) in flags.iter_mut().zip(bins) {
                    *flag = u8::from(u32::from(bin) != omitted);
                }
                for index in set_bits(pack_flags(&flags)) {
                    visit(64 * run + index, bins[index].into());
                }
            }
        }),
        BinColumn::Sparse {
            rows: stored, bins, ..
        } => with_bins!(bins, bins => {
            let positions = positions_within(stored, rows.clone());
            for (&row, &bin) in stored[positions.clone()].iter().zip(&bins[positions]) {
                visit(row as usize - rows.start, bin.into());
            }
        }),
    }
}

/// Bit `i` is flag `i`, which is 0 or 1.
#[inline(always)]
fn pack_flags(flags: &[u8; 64]) -> u64 {
    // The product moves the low bit of each of eight bytes into the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let byte = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(GATHER) >> 56;
    flags
        .as_chunks()
        .0
        .iter()
        .rev()
        .fold(0, |bits, eight| bits << 8 | byte(eight))
}

/// The positions of the bits that are set, ascending.
#[inline(always)]
pub fn set_bits(bits: impl Into<u64>) -> impl Iterator<Item = usize> {
    let nonzero = |bits: u64| (bits != 0).then_some(bits);
    std::iter::successors(nonzero(bits.into()), move |bits| nonzero(bits & (bits - 1)))
        .map(|bits| bits.trailing_zeros() as usize)
}
