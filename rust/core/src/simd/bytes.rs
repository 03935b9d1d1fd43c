//! Vectors of bytes.

use std::ops::BitAnd;

/// The bytes in a table for [`U8s::look_up`].
pub const SHUFFLED: usize = 16;

/// As many bytes as fill a register.
pub trait U8s: Copy + BitAnd<Output = Self> {
    const LANES: usize;
    type Mask: Copy;

    fn splat(value: u8) -> Self;
    /// The first [`Self::LANES`] values. Like `store`, it checks the length.
    fn load(values: &[u8]) -> Self;
    fn store(self, out: &mut [u8]);
    fn equal(self, other: Self) -> Self::Mask;
    /// The lanes that are equal, but for those in `excluded`.
    fn equal_unless(self, other: Self, excluded: Self::Mask) -> Self::Mask;
    fn less_or_equal(self, other: Self) -> Self::Mask;
    /// The table's byte at each lane's value, which must be below [`SHUFFLED`].
    fn look_up(self, table: &[u8; SHUFFLED]) -> Self;
    fn not_in(self, set: &ByteSet) -> Self::Mask;
    fn xor(a: Self::Mask, b: Self::Mask) -> Self::Mask;
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;
    /// Bit `i` is lane `i`.
    fn bits(mask: Self::Mask) -> u64;
}

/// Byte `i` has bit `i` set.
pub(super) const BIT_OF_EACH_BYTE: u64 = 0x8040_2010_0804_0201;

/// A set of byte values, laid out for look-up by byte shuffles: a value's top bit picks the
/// half, its low four bits the byte, and the three between them the bit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ByteSet(pub(super) [[u8; 16]; 2]);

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
