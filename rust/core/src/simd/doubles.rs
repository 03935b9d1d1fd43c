//! Vectors of doubles.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Sub};

use bytemuck::{Pod, Zeroable};

/// The lanes of an [`F64x8`].
pub const WIDTH: usize = 8;
/// The largest relative error of [`F64x8::approximate_quotient`].
pub const RECIPROCAL_ERROR: f64 = 1.0 / 16384.0;

/// Eight doubles in one cache line: how vectors are stored, and the portable [`F64x8`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct F64Array(pub [f64; WIDTH]);

/// One double, or several side by side.
pub trait Real:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    type Mask: Copy + BitAnd<Output = Self::Mask> + BitOr<Output = Self::Mask>;

    fn splat(value: f64) -> Self;
    /// The greater value, or `other` if either is NaN.
    fn at_least(self, other: Self) -> Self;
    /// The lesser value, or `other` if either is NaN.
    fn at_most(self, other: Self) -> Self;
    fn less_than(self, other: Self) -> Self::Mask;
    fn less_or_equal(self, other: Self) -> Self::Mask;
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;

    #[inline(always)]
    fn not_equal(self, other: Self) -> Self::Mask {
        self.less_than(other) | other.less_than(self)
    }

    /// The nearest whole number to a value under 2^51, or the even one of two.
    #[inline(always)]
    fn rounded(self) -> Self {
        // Adding this leaves no bits for a fraction.
        let whole = Self::splat(1.5 * (1u64 << 52) as f64);
        self + whole - whole
    }
}

/// Eight doubles, in however many registers that takes.
pub trait F64x8: Real {
    /// For each lane, an index into a table of four doubles.
    type Indices: Copy;

    fn load(array: &F64Array) -> Self;
    fn to_array(self) -> F64Array;
    fn load_indices(indices: &[u8; WIDTH]) -> Self::Indices;
    fn look_up(table: &[f64; 4], indices: Self::Indices) -> Self;
    /// The first and the second doubles of eight pairs, such as gradients and hessians.
    fn unzip<P: Pod>(pairs: &[P; WIDTH]) -> (Self, Self);
    /// The same for pairs that lie apart.
    fn gather<P: Pod>(pairs: [&P; WIDTH]) -> (Self, Self);
    /// Running sums. Levels add in different orders, so the sums must be exact.
    fn running_sums(self) -> Self;
    /// The last value, in every lane.
    fn last(self) -> Self;
    /// The values moved up one lane, with the last of `before` coming in first.
    fn shifted_after(self, before: Self) -> Self;
    /// Bit `i` is set where lane `i` of the mask is.
    fn bits(mask: Self::Mask) -> u8;
    /// The reverse of [`F64x8::bits`].
    fn mask(bits: u8) -> Self::Mask;

    /// Levels differ, within [`RECIPROCAL_ERROR`].
    #[inline(always)]
    fn approximate_quotient(self, divisor: Self) -> Self {
        self / divisor
    }

    /// The greater value. Levels differ if either is NaN, and in the sign of a zero.
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        self.at_least(other)
    }

    /// The lesser value, as loosely.
    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        self.at_most(other)
    }

    /// Where the magnitude is at most `limit`, which must not be negative.
    #[inline(always)]
    fn is_within(self, limit: Self) -> Self::Mask {
        (Self::splat(0.0) - limit).less_or_equal(self) & self.less_or_equal(limit)
    }

    /// 0 to 7.
    #[inline(always)]
    fn lane_indices() -> Self {
        Self::load(&F64Array([0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]))
    }
}

impl Real for f64 {
    type Mask = bool;

    #[inline(always)]
    fn splat(value: f64) -> Self {
        value
    }
    #[inline(always)]
    fn at_least(self, other: Self) -> Self {
        if self > other { self } else { other }
    }
    #[inline(always)]
    fn at_most(self, other: Self) -> Self {
        if self < other { self } else { other }
    }
    #[inline(always)]
    fn less_than(self, other: Self) -> bool {
        self < other
    }
    #[inline(always)]
    fn less_or_equal(self, other: Self) -> bool {
        self <= other
    }
    #[inline(always)]
    fn select(mask: bool, yes: Self, no: Self) -> Self {
        if mask { yes } else { no }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::simd::{InstructionSet, Kernel, Level, dispatch};

    struct EveryOperation(F64Array, F64Array);

    impl Kernel for EveryOperation {
        type Output = (Vec<F64Array>, [u8; 2]);

        fn run<S: InstructionSet>(self) -> Self::Output {
            self.results::<S::F64x8>()
        }
    }

    impl EveryOperation {
        fn results<V: F64x8>(self) -> (Vec<F64Array>, [u8; 2]) {
            let (a, b) = (V::load(&self.0), V::load(&self.1));
            let pairs: [[f64; 2]; WIDTH] = bytemuck::cast([self.0, self.1]);
            let ((even, odd), gathered) = (V::unzip(&pairs), V::gather(pairs.each_ref()));
            let results = [
                (a + b) * (a - b) / V::splat(3.0),
                a.at_least(b),
                a.at_most(b),
                a.greater(b) * V::splat(10.0) + a.lesser(b),
                V::select(a.less_than(b) | a.less_than(V::lane_indices()), a, b),
                (a * V::splat(0.25)).rounded(),
                a.running_sums(),
                a.last(),
                a.shifted_after(b),
                V::look_up(
                    &[0.5, -1.0, 2.0, 7.0],
                    V::load_indices(&self.0.0.map(|a| a.abs() as u8 % 4)),
                ),
                V::select(a.is_within(V::lane_indices()), a, b),
                even,
                odd,
                gathered.0,
                gathered.1,
                V::select(V::mask(V::bits(a.not_equal(b)) ^ 0x35), a, b),
            ];
            let masks = [a.less_than(b), a.less_or_equal(b) & b.less_or_equal(a)];
            (results.map(V::to_array).to_vec(), masks.map(V::bits))
        }
    }

    struct Extremes(F64Array, F64Array);

    impl Kernel for Extremes {
        type Output = [[u64; WIDTH]; 2];

        fn run<S: InstructionSet>(self) -> Self::Output {
            let (a, b) = (S::F64x8::load(&self.0), S::F64x8::load(&self.1));
            bytemuck::cast([a.at_least(b).to_array(), a.at_most(b).to_array()])
        }
    }

    #[test]
    fn extremes_give_the_other_value_for_nan_and_for_two_zeros() {
        let nan = f64::NAN;
        let a = F64Array([nan, 1.0, 0.0, -0.0, nan, -1.0, -nan, nan]);
        let b = F64Array([1.0, nan, -0.0, 0.0, f64::INFINITY, -nan, 0.0, nan]);
        for level in Level::supported() {
            assert_eq!(dispatch(level, Extremes(a, b)), [b.0.map(f64::to_bits); 2]);
        }
    }

    proptest! {
        #[test]
        fn every_level_agrees_with_plain_arrays(values in prop::array::uniform16(-4..5)) {
            let [a, b]: [F64Array; 2] = bytemuck::cast(values.map(f64::from));
            for level in Level::supported() {
                prop_assert_eq!(
                    dispatch(level, EveryOperation(a, b)),
                    EveryOperation(a, b).results::<F64Array>()
                );
            }
        }
    }
}
