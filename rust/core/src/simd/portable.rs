//! Vectors as short arrays, which the compiler maps to the target's baseline instructions.

use std::array::from_fn;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Sub};

use bytemuck::{Pod, cast};

use super::bytes::BIT_OF_EACH_BYTE;
use super::{ByteSet, F64Array, F64x8, InstructionSet, Real, SHUFFLED, U8s, WIDTH};

pub struct Portable;

impl InstructionSet for Portable {
    type F64x8 = F64Array;
    type U8s = Bytes;
}

impl F64Array {
    #[inline(always)]
    pub fn greatest(self) -> f64 {
        let [a, b, c, d, e, f, g, h] = self.0;
        a.at_least(e)
            .at_least(b.at_least(f))
            .at_least(c.at_least(g).at_least(d.at_least(h)))
    }

    #[inline(always)]
    fn zip(self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        let mut result = self;
        for lane in 0..WIDTH {
            result.0[lane] = combine(self.0[lane], other.0[lane]);
        }
        result
    }

    #[inline(always)]
    fn zip_bits(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        self.zip(other, |a, b| {
            f64::from_bits(combine(a.to_bits(), b.to_bits()))
        })
    }

    #[inline(always)]
    fn compare(self, other: Self, test: impl Fn(f64, f64) -> bool) -> Self {
        self.zip(other, |a, b| {
            f64::from_bits(u64::from(test(a, b)).wrapping_neg())
        })
    }
}

operators!(F64Array, |a, b|
    Add add a.zip(b, |a, b| a + b);
    Sub sub a.zip(b, |a, b| a - b);
    Mul mul a.zip(b, |a, b| a * b);
    Div div a.zip(b, |a, b| a / b);
    BitAnd bitand a.zip_bits(b, |a, b| a & b);
    BitOr bitor a.zip_bits(b, |a, b| a | b);
);

impl Real for F64Array {
    type Mask = F64Array;

    #[inline(always)]
    fn splat(value: f64) -> Self {
        F64Array([value; WIDTH])
    }
    #[inline(always)]
    fn at_least(self, other: Self) -> Self {
        self.zip(other, f64::at_least)
    }
    #[inline(always)]
    fn at_most(self, other: Self) -> Self {
        self.zip(other, f64::at_most)
    }
    #[inline(always)]
    fn less_than(self, other: Self) -> F64Array {
        self.compare(other, f64::less_than)
    }
    #[inline(always)]
    fn less_or_equal(self, other: Self) -> F64Array {
        self.compare(other, f64::less_or_equal)
    }
    #[inline(always)]
    fn select(mask: F64Array, yes: Self, no: Self) -> Self {
        (mask & yes) | mask.zip_bits(no, |mask, no| !mask & no)
    }
}

impl F64x8 for F64Array {
    type Indices = [u8; WIDTH];

    #[inline(always)]
    fn load_indices(indices: &[u8; WIDTH]) -> Self::Indices {
        *indices
    }
    #[inline(always)]
    fn look_up(table: &[f64; 4], indices: Self::Indices) -> Self {
        F64Array(from_fn(|lane| table[usize::from(indices[lane] % 4)]))
    }
    #[inline(always)]
    fn load(array: &F64Array) -> Self {
        *array
    }
    #[inline(always)]
    fn to_array(self) -> F64Array {
        self
    }
    #[inline(always)]
    fn unzip<P: Pod>(pairs: &[P; WIDTH]) -> (Self, Self) {
        let pairs: [[f64; 2]; WIDTH] = cast(*pairs);
        (
            F64Array(pairs.map(|pair| pair[0])),
            F64Array(pairs.map(|pair| pair[1])),
        )
    }
    #[inline(always)]
    fn gather<P: Pod>(pairs: [&P; WIDTH]) -> (Self, Self) {
        Self::unzip(&pairs.map(|pair| *pair))
    }
    #[inline(always)]
    fn mask(bits: u8) -> F64Array {
        let lane = |lane| f64::from_bits(u64::from(bits >> lane & 1).wrapping_neg());
        F64Array(from_fn(lane))
    }
    #[inline(always)]
    fn running_sums(mut self) -> Self {
        for lane in 1..WIDTH {
            self.0[lane] += self.0[lane - 1];
        }
        self
    }
    #[inline(always)]
    fn last(self) -> Self {
        Self::splat(self.0[WIDTH - 1])
    }
    #[inline(always)]
    fn shifted_after(self, before: Self) -> Self {
        let [a, b, c, d, e, f, g, _] = self.0;
        F64Array([before.0[WIDTH - 1], a, b, c, d, e, f, g])
    }
    #[inline(always)]
    fn bits(mask: F64Array) -> u8 {
        (0..WIDTH).fold(0, |bits, lane| {
            bits | ((mask.0[lane].to_bits() >> 63) as u8) << lane
        })
    }
}

#[derive(Clone, Copy)]
pub struct Bytes([u8; 16]);

impl Bytes {
    #[inline(always)]
    fn mask(test: impl Fn(usize) -> bool) -> Self {
        Bytes(from_fn(|lane| u8::from(test(lane)).wrapping_neg()))
    }
}

operators!(Bytes, |a, b| BitAnd bitand Bytes(from_fn(|lane| a.0[lane] & b.0[lane])););

impl U8s for Bytes {
    const LANES: usize = 16;
    type Mask = Self;

    #[inline(always)]
    fn splat(value: u8) -> Self {
        Bytes([value; Self::LANES])
    }
    #[inline(always)]
    fn load(values: &[u8]) -> Self {
        let values = &values[..Self::LANES];
        Bytes(from_fn(|lane| values[lane]))
    }
    #[inline(always)]
    fn store(self, out: &mut [u8]) {
        out[..Self::LANES].copy_from_slice(&self.0);
    }
    #[inline(always)]
    fn equal(self, other: Self) -> Self {
        Self::mask(|lane| self.0[lane] == other.0[lane])
    }
    #[inline(always)]
    fn equal_unless(self, other: Self, excluded: Self) -> Self {
        self.equal(other) & Bytes(from_fn(|lane| !excluded.0[lane]))
    }
    #[inline(always)]
    fn less_or_equal(self, other: Self) -> Self {
        Self::mask(|lane| self.0[lane] <= other.0[lane])
    }
    #[inline(always)]
    fn look_up(self, table: &[u8; SHUFFLED]) -> Self {
        Bytes(from_fn(|lane| table[usize::from(self.0[lane]) % SHUFFLED]))
    }
    #[inline(always)]
    fn not_in(self, set: &ByteSet) -> Self {
        Self::mask(|lane| !set.contains(self.0[lane]))
    }
    #[inline(always)]
    fn xor(a: Self, b: Self) -> Self {
        Bytes(from_fn(|lane| a.0[lane] ^ b.0[lane]))
    }
    #[inline(always)]
    fn select(mask: Self, yes: Self, no: Self) -> Self {
        Bytes(from_fn(|lane| {
            (yes.0[lane] & mask.0[lane]) | (no.0[lane] & !mask.0[lane])
        }))
    }
    #[inline(always)]
    fn bits(mask: Self) -> u64 {
        // Each byte keeps a different bit, and the product sums the bytes into the top one.
        let packed = |half: u64| (half & BIT_OF_EACH_BYTE).wrapping_mul(u64::MAX / 255) >> 56;
        let whole = u128::from_le_bytes(mask.0);
        packed(whole as u64) | packed((whole >> 64) as u64) << 8
    }
}
