//! Vectors in AVX2 registers.

use std::arch::x86_64::*;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Sub};

use bytemuck::{Pod, cast};

use super::bytes::BIT_OF_EACH_BYTE;
use super::{ByteSet, F64Array, F64x8, InstructionSet, Real, SHUFFLED, U8s, WIDTH};

pub const TO_NEAREST: i32 = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;

pub struct Avx2;

impl InstructionSet for Avx2 {
    type F64x8 = Doubles;
    type U8s = Bytes;
}

/// Runs `work`, whose inlined code may use this instruction set.
#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
pub fn enabled<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[inline(always)]
pub fn two_pairs<P: Pod>(low: &P, high: &P) -> __m256d {
    intrinsics!(_mm256_set_m128d(cast(*high), cast(*low)))
}

#[derive(Clone, Copy)]
pub struct Doubles(__m256d, __m256d);

macro_rules! both_halves {
    ($intrinsic:expr, $($operand:expr),+) => {
        intrinsics!(Doubles($intrinsic($($operand.0),+), $intrinsic($($operand.1),+)))
    };
}

operators!(Doubles, |a, b|
    Add add both_halves!(_mm256_add_pd, a, b);
    Sub sub both_halves!(_mm256_sub_pd, a, b);
    Mul mul both_halves!(_mm256_mul_pd, a, b);
    Div div both_halves!(_mm256_div_pd, a, b);
    BitAnd bitand both_halves!(_mm256_and_pd, a, b);
    BitOr bitor both_halves!(_mm256_or_pd, a, b);
);

impl Real for Doubles {
    type Mask = Doubles;

    #[inline(always)]
    fn splat(value: f64) -> Self {
        intrinsics!(Doubles(_mm256_set1_pd(value), _mm256_set1_pd(value)))
    }
    #[inline(always)]
    fn at_least(self, other: Self) -> Self {
        both_halves!(_mm256_max_pd, self, other)
    }
    #[inline(always)]
    fn at_most(self, other: Self) -> Self {
        both_halves!(_mm256_min_pd, self, other)
    }
    #[inline(always)]
    fn less_than(self, other: Self) -> Self {
        both_halves!(_mm256_cmp_pd::<_CMP_LT_OQ>, self, other)
    }
    #[inline(always)]
    fn less_or_equal(self, other: Self) -> Self {
        both_halves!(_mm256_cmp_pd::<_CMP_LE_OQ>, self, other)
    }
    #[inline(always)]
    fn select(mask: Self, yes: Self, no: Self) -> Self {
        both_halves!(_mm256_blendv_pd, no, yes, mask)
    }
    #[inline(always)]
    fn rounded(self) -> Self {
        both_halves!(_mm256_round_pd::<TO_NEAREST>, self)
    }
}

impl F64x8 for Doubles {
    /// The positions of each double's two halves, as AVX2 permutes only 32-bit lanes by index.
    type Indices = Self;

    #[inline(always)]
    fn load_indices(indices: &[u8; WIDTH]) -> Self::Indices {
        #[inline(always)]
        fn halves(indices: &[u8]) -> __m256d {
            intrinsics! {
                let wide = _mm256_cvtepu8_epi64(_mm_loadu_si32(indices[..4].as_ptr()));
                let low = _mm256_add_epi64(wide, wide);
                let both = _mm256_or_si256(low, _mm256_slli_epi64::<32>(low));
                cast(_mm256_or_si256(both, _mm256_set1_epi64x(1 << 32)))
            }
        }
        Doubles(halves(indices), halves(&indices[4..]))
    }
    #[inline(always)]
    fn look_up(table: &[f64; 4], indices: Self::Indices) -> Self {
        intrinsics! {
            let low = _mm256_permutevar8x32_ps(cast(*table), cast(indices.0));
            let high = _mm256_permutevar8x32_ps(cast(*table), cast(indices.1));
            Doubles(cast(low), cast(high))
        }
    }
    #[inline(always)]
    fn load(array: &F64Array) -> Self {
        let [low, high] = cast(*array);
        Doubles(low, high)
    }
    #[inline(always)]
    fn to_array(self) -> F64Array {
        cast([self.0, self.1])
    }
    #[inline(always)]
    fn unzip<P: Pod>(pairs: &[P; WIDTH]) -> (Self, Self) {
        let [a, b, c, d]: [__m256d; 4] = cast(*pairs);
        let (first, second) = (Doubles(a, c), Doubles(b, d));
        let even = both_halves!(_mm256_permute2f128_pd::<0x20>, first, second);
        let odd = both_halves!(_mm256_permute2f128_pd::<0x31>, first, second);
        (
            both_halves!(_mm256_unpacklo_pd, even, odd),
            both_halves!(_mm256_unpackhi_pd, even, odd),
        )
    }
    #[inline(always)]
    fn gather<P: Pod>([a, b, c, d, e, f, g, h]: [&P; WIDTH]) -> (Self, Self) {
        let even = Doubles(two_pairs(a, c), two_pairs(e, g));
        let odd = Doubles(two_pairs(b, d), two_pairs(f, h));
        (
            both_halves!(_mm256_unpacklo_pd, even, odd),
            both_halves!(_mm256_unpackhi_pd, even, odd),
        )
    }
    #[inline(always)]
    fn mask(bits: u8) -> Self {
        let [low, high]: [__m256i; 2] = cast([1i64, 2, 4, 8, 16, 32, 64, 128]);
        intrinsics! {
            let bits = _mm256_set1_epi64x(bits.into());
            Doubles(
                cast(_mm256_cmpeq_epi64(_mm256_and_si256(bits, low), low)),
                cast(_mm256_cmpeq_epi64(_mm256_and_si256(bits, high), high)),
            )
        }
    }
    #[inline(always)]
    fn running_sums(self) -> Self {
        let zero = Self::splat(0.0);
        let twos = self + both_halves!(_mm256_unpacklo_pd, zero, self);
        let second = both_halves!(_mm256_permute4x64_pd::<0b01_01_01_01>, twos);
        let Doubles(low, high) = twos + both_halves!(_mm256_blend_pd::<0b1100>, zero, second);
        Doubles(
            low,
            intrinsics!(_mm256_add_pd(high, _mm256_permute4x64_pd::<0xff>(low))),
        )
    }
    #[inline(always)]
    fn last(self) -> Self {
        let last = intrinsics!(_mm256_permute4x64_pd::<0xff>(self.1));
        Doubles(last, last)
    }
    #[inline(always)]
    fn shifted_after(self, before: Self) -> Self {
        let mixed = both_halves!(_mm256_blend_pd::<0b1000>, self, Doubles(before.1, self.0));
        both_halves!(_mm256_permute4x64_pd::<0b10_01_00_11>, mixed)
    }
    #[inline(always)]
    fn bits(mask: Self) -> u8 {
        intrinsics!(_mm256_movemask_pd(mask.0) | _mm256_movemask_pd(mask.1) << 4) as u8
    }
}

#[derive(Clone, Copy)]
pub struct Bytes(__m256i);

operators!(Bytes, |a, b| BitAnd bitand Bytes(intrinsics!(_mm256_and_si256(a.0, b.0))););

impl U8s for Bytes {
    const LANES: usize = 32;
    type Mask = __m256i;

    #[inline(always)]
    fn splat(value: u8) -> Self {
        Bytes(intrinsics!(_mm256_set1_epi8(value as i8)))
    }
    #[inline(always)]
    fn load(values: &[u8]) -> Self {
        Bytes(intrinsics!(_mm256_loadu_si256(
            values[..32].as_ptr().cast()
        )))
    }
    #[inline(always)]
    fn store(self, out: &mut [u8]) {
        intrinsics!(_mm256_storeu_si256(out[..32].as_mut_ptr().cast(), self.0))
    }
    #[inline(always)]
    fn equal(self, other: Self) -> __m256i {
        intrinsics!(_mm256_cmpeq_epi8(self.0, other.0))
    }
    #[inline(always)]
    fn equal_unless(self, other: Self, excluded: __m256i) -> __m256i {
        intrinsics!(_mm256_andnot_si256(excluded, self.equal(other)))
    }
    #[inline(always)]
    fn less_or_equal(self, other: Self) -> __m256i {
        Bytes(intrinsics!(_mm256_max_epu8(self.0, other.0))).equal(other)
    }
    #[inline(always)]
    fn look_up(self, table: &[u8; SHUFFLED]) -> Self {
        Bytes(intrinsics!(_mm256_shuffle_epi8(
            _mm256_broadcastsi128_si256(cast(*table)),
            self.0
        )))
    }
    #[inline(always)]
    fn not_in(self, set: &ByteSet) -> Self::Mask {
        intrinsics! {
            let low = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(cast(set.0[0])), self.0);
            let flipped = _mm256_xor_si256(self.0, _mm256_set1_epi8(i8::MIN));
            let high = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(cast(set.0[1])), flipped);
            let position = _mm256_and_si256(_mm256_srli_epi16::<4>(self.0), _mm256_set1_epi8(7));
            let bit = _mm256_shuffle_epi8(cast([BIT_OF_EACH_BYTE; 4]), position);
            (Bytes(_mm256_or_si256(low, high)) & Bytes(bit)).equal(Self::splat(0))
        }
    }
    #[inline(always)]
    fn xor(a: __m256i, b: __m256i) -> __m256i {
        intrinsics!(_mm256_xor_si256(a, b))
    }
    #[inline(always)]
    fn select(mask: __m256i, yes: Self, no: Self) -> Self {
        Bytes(intrinsics!(_mm256_blendv_epi8(no.0, yes.0, mask)))
    }
    #[inline(always)]
    fn bits(mask: __m256i) -> u64 {
        u64::from(intrinsics!(_mm256_movemask_epi8(mask)) as u32)
    }
}
