//! Eight doubles at a time, so that a histogram kernel is written once for every level.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Sub};

use bytemuck::{Pod, Zeroable};

use super::sums::Cell;
use crate::simd::Level;

pub const WIDTH: usize = 8;
pub const ROUGHNESS: f64 = 1.0 / 16384.0;

/// Eight doubles in one cache line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Line(pub [f64; WIDTH]);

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
    fn below(self, other: Self) -> Self::Mask;
    fn not_above(self, other: Self) -> Self::Mask;
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;

    #[inline(always)]
    fn differs(self, other: Self) -> Self::Mask {
        self.below(other) | other.below(self)
    }

    /// The nearest whole number to a value under 2^51, or the even one of two.
    #[inline(always)]
    fn rounded(self) -> Self {
        // Adding this leaves no bits for a fraction.
        let whole = Self::splat(1.5 * (1u64 << 52) as f64);
        self + whole - whole
    }
}

pub trait Octet: Real {
    fn load(line: &Line) -> Self;
    fn line(self) -> Line;
    /// The gradients and the hessians of eight cells.
    fn unzip(cells: &[Cell; WIDTH]) -> (Self, Self);
    /// The same for cells that lie apart.
    fn gather(cells: [&Cell; WIDTH]) -> (Self, Self);
    /// Running sums. Levels add in different orders, so the sums must be exact.
    fn running_sums(self) -> Self;
    /// The last value, in every place.
    fn last(self) -> Self;
    /// The values moved up one place, with the last of `before` coming in first.
    fn shifted_after(self, before: Self) -> Self;
    /// Bit `i` is set where place `i` of the mask is.
    fn bits(mask: Self::Mask) -> u8;
    /// The reverse of [`Octet::bits`].
    fn mask(bits: u8) -> Self::Mask;

    /// One over each value, with a relative error of at most [`ROUGHNESS`]. Levels differ within that.
    #[inline(always)]
    fn rough_reciprocal(self) -> Self {
        Self::splat(1.0) / self
    }

    /// 0 to 7.
    #[inline(always)]
    fn places() -> Self {
        Self::load(&Line([0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]))
    }
}

/// Work that is generic over the vector type. Mark `run`, and all that it calls with vectors,
/// `#[inline(always)]`. A closure that is not inlined calls each instruction as a function.
pub trait Kernel {
    type Output;
    fn run<V: Octet>(self) -> Self::Output;
}

/// Runs a kernel with the vector type of `level`. This is the only way to reach the x86 types,
/// which is what makes their methods safe.
pub fn dispatch<K: Kernel>(level: Level, kernel: K) -> K::Output {
    match level.min(crate::simd::best()) {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512 => Level::Avx512.vectorised(
            #[inline(always)]
            || kernel.run::<x86::Zmm>(),
        ),
        #[cfg(target_arch = "x86_64")]
        Level::Avx2 => Level::Avx2.vectorised(
            #[inline(always)]
            || kernel.run::<x86::YmmPair>(),
        ),
        _ => kernel.run::<Line>(),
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
    fn below(self, other: Self) -> bool {
        self < other
    }
    #[inline(always)]
    fn not_above(self, other: Self) -> bool {
        self <= other
    }
    #[inline(always)]
    fn select(mask: bool, yes: Self, no: Self) -> Self {
        if mask { yes } else { no }
    }
}

/// Implements binary operators from one expression each.
macro_rules! operators {
    ($type:ty, |$a:ident, $b:ident| $($trait:ident $method:ident $body:expr;)+) => {$(
        impl $trait for $type {
            type Output = Self;
            #[inline(always)]
            fn $method(self, $b: Self) -> Self {
                let $a = self;
                $body
            }
        }
    )+};
}

impl Line {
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
        for place in 0..WIDTH {
            result.0[place] = combine(self.0[place], other.0[place]);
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

operators!(Line, |a, b|
    Add add a.zip(b, |a, b| a + b);
    Sub sub a.zip(b, |a, b| a - b);
    Mul mul a.zip(b, |a, b| a * b);
    Div div a.zip(b, |a, b| a / b);
    BitAnd bitand a.zip_bits(b, |a, b| a & b);
    BitOr bitor a.zip_bits(b, |a, b| a | b);
);

impl Real for Line {
    type Mask = Line;

    #[inline(always)]
    fn splat(value: f64) -> Self {
        Line([value; WIDTH])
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
    fn below(self, other: Self) -> Line {
        self.compare(other, f64::below)
    }
    #[inline(always)]
    fn not_above(self, other: Self) -> Line {
        self.compare(other, f64::not_above)
    }
    #[inline(always)]
    fn select(mask: Line, yes: Self, no: Self) -> Self {
        (mask & yes) | mask.zip_bits(no, |mask, no| !mask & no)
    }
}

impl Octet for Line {
    #[inline(always)]
    fn load(line: &Line) -> Self {
        *line
    }
    #[inline(always)]
    fn line(self) -> Line {
        self
    }
    #[inline(always)]
    fn unzip(cells: &[Cell; WIDTH]) -> (Self, Self) {
        (
            Line(cells.map(|cell| cell.gradient)),
            Line(cells.map(|cell| cell.hessian)),
        )
    }
    #[inline(always)]
    fn gather(cells: [&Cell; WIDTH]) -> (Self, Self) {
        Self::unzip(&cells.map(|cell| *cell))
    }
    #[inline(always)]
    fn mask(bits: u8) -> Line {
        let place = |place| f64::from_bits(u64::from(bits >> place & 1).wrapping_neg());
        Line(std::array::from_fn(place))
    }
    #[inline(always)]
    fn running_sums(mut self) -> Self {
        for place in 1..WIDTH {
            self.0[place] += self.0[place - 1];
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
        Line([before.0[WIDTH - 1], a, b, c, d, e, f, g])
    }
    #[inline(always)]
    fn bits(mask: Line) -> u8 {
        (0..WIDTH).fold(0, |bits, place| {
            bits | ((mask.0[place].to_bits() >> 63) as u8) << place
        })
    }
}

#[cfg(target_arch = "x86_64")]
mod x86;

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    struct EveryOperation(Line, Line);

    impl Kernel for EveryOperation {
        type Output = (Vec<Line>, [u8; 2]);

        fn run<V: Octet>(self) -> Self::Output {
            let (a, b) = (V::load(&self.0), V::load(&self.1));
            let cells: [Cell; WIDTH] = bytemuck::cast([self.0, self.1]);
            let ((even, odd), gathered) = (V::unzip(&cells), V::gather(cells.each_ref()));
            let results = [
                (a + b) * (a - b) / V::splat(3.0),
                a.at_least(b),
                a.at_most(b),
                V::select(a.below(b) | a.below(V::places()), a, b),
                (a * V::splat(0.25)).rounded(),
                a.running_sums(),
                a.last(),
                a.shifted_after(b),
                even,
                odd,
                gathered.0,
                gathered.1,
                V::select(V::mask(V::bits(a.differs(b)) ^ 0x35), a, b),
            ];
            let masks = [a.below(b), a.not_above(b) & b.not_above(a)];
            (results.map(V::line).to_vec(), masks.map(V::bits))
        }
    }

    proptest! {
        #[test]
        fn every_level_agrees_with_plain_arrays(values in prop::array::uniform16(-4..5)) {
            let [a, b]: [Line; 2] = bytemuck::cast(values.map(f64::from));
            for level in Level::supported() {
                prop_assert_eq!(
                    dispatch(level, EveryOperation(a, b)),
                    EveryOperation(a, b).run::<Line>()
                );
            }
        }
    }
}
