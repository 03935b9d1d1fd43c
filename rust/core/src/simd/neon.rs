//! Vectors in the NEON registers of 64-bit ARM.
//!
//! A register has only 16 bytes, but there are 32 of them, so each type spans several.

use std::arch::aarch64::*;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Sub};

use bytemuck::{Pod, cast};

use super::bytes::BIT_OF_EACH_BYTE;
use super::{ByteSet, F64Array, F64x8, InstructionSet, Real, SHUFFLED, U8s, WIDTH};

pub(super) struct Neon;

impl InstructionSet for Neon {
    type F64x8 = Doubles;
    type U8s = Bytes;
}

#[derive(Clone, Copy)]
pub struct Doubles([float64x2_t; 4]);

#[derive(Clone, Copy)]
pub struct DoubleMask([uint64x2_t; 4]);

/// Applies an intrinsic to each of the operands' four registers.
macro_rules! each_quarter {
    ($intrinsic:expr, $($operand:expr),+) => {
        intrinsics!([
            $intrinsic($($operand.0[0]),+),
            $intrinsic($($operand.0[1]),+),
            $intrinsic($($operand.0[2]),+),
            $intrinsic($($operand.0[3]),+),
        ])
    };
}

operators!(Doubles, |a, b|
    Add add Doubles(each_quarter!(vaddq_f64, a, b));
    Sub sub Doubles(each_quarter!(vsubq_f64, a, b));
    Mul mul Doubles(each_quarter!(vmulq_f64, a, b));
    Div div Doubles(each_quarter!(vdivq_f64, a, b));
);

operators!(DoubleMask, |a, b|
    BitAnd bitand DoubleMask(each_quarter!(vandq_u64, a, b));
    BitOr bitor DoubleMask(each_quarter!(vorrq_u64, a, b));
);

impl Real for Doubles {
    type Mask = DoubleMask;

    #[inline(always)]
    fn splat(value: f64) -> Self {
        Doubles([intrinsics!(vdupq_n_f64(value)); 4])
    }
    // NEON's own maximum and minimum treat NaN and the sign of zero in other ways.
    #[inline(always)]
    fn at_least(self, other: Self) -> Self {
        Self::select(other.less_than(self), self, other)
    }
    #[inline(always)]
    fn at_most(self, other: Self) -> Self {
        Self::select(self.less_than(other), self, other)
    }
    #[inline(always)]
    fn less_than(self, other: Self) -> DoubleMask {
        DoubleMask(each_quarter!(vcltq_f64, self, other))
    }
    #[inline(always)]
    fn less_or_equal(self, other: Self) -> DoubleMask {
        DoubleMask(each_quarter!(vcleq_f64, self, other))
    }
    #[inline(always)]
    fn select(mask: DoubleMask, yes: Self, no: Self) -> Self {
        Doubles(each_quarter!(vbslq_f64, mask, yes, no))
    }
    #[inline(always)]
    fn rounded(self) -> Self {
        Doubles(each_quarter!(vrndnq_f64, self))
    }
}

/// The position in a table of each byte of eight doubles.
#[derive(Clone, Copy)]
pub struct BytePositions([uint8x16_t; 4]);

impl F64x8 for Doubles {
    type Indices = BytePositions;

    #[inline(always)]
    fn load_indices(indices: &[u8; WIDTH]) -> BytePositions {
        /// The lane that each byte belongs to, and its place in that lane.
        const LANES: [[u8; 8]; WIDTH] = [
            [0; 8], [1; 8], [2; 8], [3; 8], [4; 8], [5; 8], [6; 8], [7; 8],
        ];
        const PLACES: [[u8; 8]; WIDTH] = [[0, 1, 2, 3, 4, 5, 6, 7]; WIDTH];
        let firsts = intrinsics!(vshlq_n_u8::<3>(cast([*indices; 2])));
        let (firsts, lanes) = (BytePositions([firsts; 4]), BytePositions(cast(LANES)));
        let spread = BytePositions(each_quarter!(vqtbl1q_u8, firsts, lanes));
        BytePositions(each_quarter!(vorrq_u8, spread, BytePositions(cast(PLACES))))
    }
    #[inline(always)]
    fn look_up(table: &[f64; 4], BytePositions([a, b, c, d]): BytePositions) -> Self {
        let table: uint8x16x2_t = cast(*table);
        Doubles(cast(intrinsics!([
            vqtbl2q_u8(table, a),
            vqtbl2q_u8(table, b),
            vqtbl2q_u8(table, c),
            vqtbl2q_u8(table, d),
        ])))
    }
    #[inline(always)]
    fn load(array: &F64Array) -> Self {
        Doubles(cast(*array))
    }
    #[inline(always)]
    fn to_array(self) -> F64Array {
        cast(self.0)
    }
    #[inline(always)]
    fn unzip<P: Pod>(pairs: &[P; WIDTH]) -> (Self, Self) {
        let [a, b, c, d]: &[[f64; 4]; 4] = bytemuck::cast_ref(pairs);
        let (a, b, c, d) = intrinsics!((
            vld2q_f64(a.as_ptr()),
            vld2q_f64(b.as_ptr()),
            vld2q_f64(c.as_ptr()),
            vld2q_f64(d.as_ptr()),
        ));
        (Doubles([a.0, b.0, c.0, d.0]), Doubles([a.1, b.1, c.1, d.1]))
    }
    #[inline(always)]
    fn gather<P: Pod>([a, b, c, d, e, f, g, h]: [&P; WIDTH]) -> (Self, Self) {
        let even = Doubles([cast(*a), cast(*c), cast(*e), cast(*g)]);
        let odd = Doubles([cast(*b), cast(*d), cast(*f), cast(*h)]);
        (
            Doubles(each_quarter!(vzip1q_f64, even, odd)),
            Doubles(each_quarter!(vzip2q_f64, even, odd)),
        )
    }
    #[inline(always)]
    fn mask(bits: u8) -> DoubleMask {
        let lanes = DoubleMask(cast([1u64, 2, 4, 8, 16, 32, 64, 128]));
        let bits = DoubleMask([intrinsics!(vdupq_n_u64(bits.into())); 4]);
        DoubleMask(each_quarter!(vtstq_u64, bits, lanes))
    }
    #[inline(always)]
    fn running_sums(self) -> Self {
        let Doubles([a, b, c, d]) =
            self + Doubles(each_quarter!(vzip1q_f64, Self::splat(0.0), self));
        intrinsics! {
            let b = vaddq_f64(b, vdupq_laneq_f64::<1>(a));
            let c = vaddq_f64(c, vdupq_laneq_f64::<1>(b));
            Doubles([a, b, c, vaddq_f64(d, vdupq_laneq_f64::<1>(c))])
        }
    }
    #[inline(always)]
    fn last(self) -> Self {
        Doubles([intrinsics!(vdupq_laneq_f64::<1>(self.0[3])); 4])
    }
    #[inline(always)]
    fn shifted_after(self, before: Self) -> Self {
        let earlier = Doubles([before.0[3], self.0[0], self.0[1], self.0[2]]);
        Doubles(each_quarter!(vextq_f64::<1>, earlier, self))
    }
    #[inline(always)]
    fn bits(mask: DoubleMask) -> u8 {
        let [a, b, c, d]: [uint32x4_t; 4] = cast(mask.0);
        intrinsics! {
            let lanes = vuzp1q_u16(cast(vuzp1q_u32(a, b)), cast(vuzp1q_u32(c, d)));
            vaddvq_u16(vandq_u16(lanes, cast([1u16, 2, 4, 8, 16, 32, 64, 128]))) as u8
        }
    }
    #[inline(always)]
    fn is_within(self, limit: Self) -> DoubleMask {
        DoubleMask(each_quarter!(vcaleq_f64, self, limit))
    }
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        Doubles(each_quarter!(vmaxq_f64, self, other))
    }
    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        Doubles(each_quarter!(vminq_f64, self, other))
    }
}

#[derive(Clone, Copy)]
pub struct Bytes(uint8x16_t, uint8x16_t);

macro_rules! both_halves {
    ($intrinsic:expr, $($operand:expr),+) => {
        intrinsics!(Bytes($intrinsic($($operand.0),+), $intrinsic($($operand.1),+)))
    };
}

operators!(Bytes, |a, b| BitAnd bitand both_halves!(vandq_u8, a, b););

impl Bytes {
    #[inline(always)]
    fn twice(half: [u8; 16]) -> Self {
        Bytes(cast(half), cast(half))
    }
}

impl U8s for Bytes {
    const LANES: usize = 32;
    type Mask = Self;

    #[inline(always)]
    fn splat(value: u8) -> Self {
        intrinsics!(Bytes(vdupq_n_u8(value), vdupq_n_u8(value)))
    }
    #[inline(always)]
    fn load(values: &[u8]) -> Self {
        let [low, high] = bytemuck::pod_read_unaligned(&values[..32]);
        Bytes(low, high)
    }
    #[inline(always)]
    fn store(self, out: &mut [u8]) {
        out[..32].copy_from_slice(bytemuck::bytes_of(&[self.0, self.1]));
    }
    #[inline(always)]
    fn equal(self, other: Self) -> Self {
        both_halves!(vceqq_u8, self, other)
    }
    #[inline(always)]
    fn equal_unless(self, other: Self, excluded: Self) -> Self {
        let equal = self.equal(other);
        both_halves!(vbicq_u8, equal, excluded)
    }
    #[inline(always)]
    fn less_or_equal(self, other: Self) -> Self {
        both_halves!(vcleq_u8, self, other)
    }
    #[inline(always)]
    fn look_up(self, table: &[u8; SHUFFLED]) -> Self {
        both_halves!(vqtbl1q_u8, Self::twice(*table), self)
    }
    #[inline(always)]
    fn not_in(self, set: &ByteSet) -> Self {
        let table: uint8x16x2_t = cast(set.0);
        let half = both_halves!(vshrq_n_u8::<7>, self);
        let byte = both_halves!(vsliq_n_u8::<4>, self, half);
        let held = intrinsics!(Bytes(vqtbl2q_u8(table, byte.0), vqtbl2q_u8(table, byte.1)));
        let bit = both_halves!(vshrq_n_u8::<4>, self).look_up(&cast([BIT_OF_EACH_BYTE; 2]));
        (held & bit).equal(Self::splat(0))
    }
    #[inline(always)]
    fn xor(a: Self, b: Self) -> Self {
        both_halves!(veorq_u8, a, b)
    }
    #[inline(always)]
    fn select(mask: Self, yes: Self, no: Self) -> Self {
        both_halves!(vbslq_u8, mask, yes, no)
    }
    #[inline(always)]
    fn bits(mask: Self) -> u64 {
        // Each byte keeps a different bit, and adding neighbours three times joins eight of them.
        let Bytes(low, high) = mask & Self::twice(cast([BIT_OF_EACH_BYTE; 2]));
        intrinsics! {
            let twos = vpaddq_u8(low, high);
            let fours = vpaddq_u8(twos, twos);
            vgetq_lane_u32::<0>(cast(vpaddq_u8(fours, fours))).into()
        }
    }
}

/// Writes the table's byte at each position, for as many as fill whole runs of 64.
pub fn look_up_bytes(table: &[u8; 64], positions: &[u8], out: &mut [u8]) {
    let table: uint8x16x4_t = cast(*table);
    for (&positions, out) in (positions.as_chunks::<64>().0.iter()).zip(out.as_chunks_mut::<64>().0)
    {
        let positions: [uint8x16_t; 4] = cast(positions);
        *out = cast(positions.map(|positions| intrinsics!(vqtbl4q_u8(table, positions))));
    }
}

/// The greatest of some rows, or 0. One check of it then stands for a check of each.
#[inline]
pub fn greatest(rows: &[u32]) -> u32 {
    let (runs, rest) = rows.as_chunks::<16>();
    let mut most = [0; 16];
    for run in runs {
        most = std::array::from_fn(|lane| most[lane].max(run[lane]));
    }
    most.iter().chain(rest).fold(0, |most, &row| row.max(most))
}
