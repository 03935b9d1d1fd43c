//! Lanes as short arrays, which the compiler maps to the target's baseline vectors.

use std::array::from_fn;

use super::{ByteSet, Lanes};

#[derive(Clone, Copy)]
pub(super) struct Portable;

const BYTES: usize = 16;
const REALS: usize = 2;
type Bytes = [u8; BYTES];

#[inline(always)]
fn mask(condition: bool) -> u8 {
    u8::from(condition).wrapping_neg()
}

impl Lanes for Portable {
    const BYTES: usize = BYTES;
    const REALS: usize = REALS;

    type Bytes = Bytes;
    type Mask = Bytes;
    type Reals = [f64; REALS];
    type Picks = [usize; REALS];

    #[inline(always)]
    fn splat(self, value: u8) -> Bytes {
        [value; BYTES]
    }

    #[inline(always)]
    fn load(self, values: &[u8]) -> Bytes {
        let values = &values[..BYTES];
        from_fn(|lane| values[lane])
    }

    #[inline(always)]
    fn store(self, bytes: Bytes, out: &mut [u8]) {
        out[..BYTES].copy_from_slice(&bytes);
    }

    #[inline(always)]
    fn and(self, a: Bytes, b: Bytes) -> Bytes {
        from_fn(|lane| a[lane] & b[lane])
    }

    #[inline(always)]
    fn equal(self, a: Bytes, b: Bytes) -> Bytes {
        from_fn(|lane| mask(a[lane] == b[lane]))
    }

    #[inline(always)]
    fn at_most(self, a: Bytes, b: Bytes) -> Bytes {
        from_fn(|lane| mask(a[lane] <= b[lane]))
    }

    #[inline(always)]
    fn outside(self, bytes: Bytes, set: &ByteSet) -> Bytes {
        from_fn(|lane| mask(!set.contains(bytes[lane])))
    }

    #[inline(always)]
    fn differ(self, a: Bytes, b: Bytes) -> Bytes {
        from_fn(|lane| a[lane] ^ b[lane])
    }

    #[inline(always)]
    fn equal_unless(self, excluded: Bytes, a: Bytes, b: Bytes) -> Bytes {
        from_fn(|lane| mask(a[lane] == b[lane]) & !excluded[lane])
    }

    #[inline(always)]
    fn bits(self, mask: Bytes) -> u64 {
        // Each byte keeps a different bit, and the product sums the bytes into the top one.
        let packed = |half: u64| (half & 0x8040_2010_0804_0201).wrapping_mul(u64::MAX / 255) >> 56;
        let whole = u128::from_le_bytes(mask);
        packed(whole as u64) | packed((whole >> 64) as u64) << 8
    }

    #[inline(always)]
    fn select(self, mask: Bytes, yes: Bytes, no: Bytes) -> Bytes {
        from_fn(|lane| (yes[lane] & mask[lane]) | (no[lane] & !mask[lane]))
    }

    #[inline(always)]
    fn splat_real(self, value: f64) -> Self::Reals {
        [value; REALS]
    }

    #[inline(always)]
    fn load_reals(self, values: &[f64]) -> Self::Reals {
        [values[0], values[1]]
    }

    #[inline(always)]
    fn store_reals(self, reals: Self::Reals, out: &mut [f64]) {
        out[..REALS].copy_from_slice(&reals);
    }

    #[inline(always)]
    fn add(self, a: Self::Reals, b: Self::Reals) -> Self::Reals {
        [a[0] + b[0], a[1] + b[1]]
    }

    #[inline(always)]
    fn multiply(self, a: Self::Reals, b: Self::Reals) -> Self::Reals {
        [a[0] * b[0], a[1] * b[1]]
    }

    #[inline(always)]
    fn load_picks(self, positions: &[u8]) -> Self::Picks {
        [usize::from(positions[0]), usize::from(positions[1])]
    }

    #[inline(always)]
    fn pick(self, picks: Self::Picks, table: &[f64; 4]) -> Self::Reals {
        [table[picks[0] % 4], table[picks[1] % 4]]
    }
}
