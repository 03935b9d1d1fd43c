//! Vectors with one row in each lane, and the kernel that sends rows down a tree in them.
//!
//! A kernel is written once against [`Lanes`], and [`dispatch`] runs it with the instructions of
//! a [`Level`]. Nothing here knows of models or bins: rows are columns of bytes.

mod lookup;
mod portable;
mod router;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use lookup::{Cuts, add_picked};
pub use router::{BLOCK_ROWS, ByteNode, Router, Test, descend};

use crate::simd::Level;

/// One instruction set's vectors. Holding a value proves that the processor can run them.
pub trait Lanes: Copy {
    /// Lanes in [`Self::Bytes`] and [`Self::Mask`].
    const BYTES: usize;
    /// Lanes in [`Self::Reals`] and [`Self::Picks`].
    const REALS: usize;

    type Bytes: Copy;
    type Mask: Copy;
    type Reals: Copy;
    /// For each lane, a position in a table of four reals.
    type Picks: Copy;

    fn splat(self, value: u8) -> Self::Bytes;
    /// The first [`Self::BYTES`] values. Like every load and store, it checks the length.
    fn load(self, values: &[u8]) -> Self::Bytes;
    fn store(self, bytes: Self::Bytes, out: &mut [u8]);
    fn and(self, a: Self::Bytes, b: Self::Bytes) -> Self::Bytes;
    fn equal(self, a: Self::Bytes, b: Self::Bytes) -> Self::Mask;
    fn at_most(self, a: Self::Bytes, b: Self::Bytes) -> Self::Mask;
    fn outside(self, bytes: Self::Bytes, set: &ByteSet) -> Self::Mask;
    fn differ(self, a: Self::Mask, b: Self::Mask) -> Self::Mask;
    /// The lanes where `a` equals `b`, but for those in `excluded`.
    fn equal_unless(self, excluded: Self::Mask, a: Self::Bytes, b: Self::Bytes) -> Self::Mask;
    /// Bit `i` is lane `i`.
    fn bits(self, mask: Self::Mask) -> u64;
    fn select(self, mask: Self::Mask, yes: Self::Bytes, no: Self::Bytes) -> Self::Bytes;

    fn splat_real(self, value: f64) -> Self::Reals;
    fn load_reals(self, values: &[f64]) -> Self::Reals;
    fn store_reals(self, reals: Self::Reals, out: &mut [f64]);
    fn add(self, a: Self::Reals, b: Self::Reals) -> Self::Reals;
    fn multiply(self, a: Self::Reals, b: Self::Reals) -> Self::Reals;
    /// The first [`Self::REALS`] positions, each below four.
    fn load_picks(self, positions: &[u8]) -> Self::Picks;
    fn pick(self, picks: Self::Picks, table: &[f64; 4]) -> Self::Reals;
}

/// Work to run with some [`Lanes`]. Mark `run`, and all that it calls, `#[inline(always)]`.
pub trait Kernel {
    type Output;
    fn run<L: Lanes>(self, lanes: L) -> Self::Output;
}

/// Runs `kernel` at `level`, or at the best level below it that the processor has.
#[inline(always)]
pub fn dispatch<K: Kernel>(level: Level, kernel: K) -> K::Output {
    match level.min(crate::simd::best()) {
        // SAFETY: `best` has seen that the processor has these instructions.
        #[cfg(target_arch = "x86_64")]
        Level::Avx512 => unsafe { x86::run_avx512(kernel) },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        Level::Avx2 => unsafe { x86::run_avx2(kernel) },
        _ => kernel.run(portable::Portable),
    }
}

/// A set of byte values, laid out for look-up by byte shuffles: a value's top bit picks the
/// half, its low four bits the byte, and the three between them the bit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ByteSet([[u8; 16]; 2]);

impl ByteSet {
    pub fn insert(&mut self, value: u8) {
        self.0[usize::from(value >> 7)][usize::from(value & 15)] |= 1 << (value >> 4 & 7);
    }

    pub fn complement(self) -> Self {
        Self(self.0.map(|half| half.map(|bits| !bits)))
    }

    #[inline(always)]
    pub fn contains(&self, value: u8) -> bool {
        self.0[usize::from(value >> 7)][usize::from(value & 15)] >> (value >> 4 & 7) & 1 != 0
    }
}

impl FromIterator<u8> for ByteSet {
    fn from_iter<I: IntoIterator<Item = u8>>(values: I) -> Self {
        let mut set = Self::default();
        values.into_iter().for_each(|value| set.insert(value));
        set
    }
}
