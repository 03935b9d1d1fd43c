//! Vectors in AVX-512 registers.

use std::arch::asm;
use std::arch::x86_64::*;
use std::ops::{Add, BitAnd, Div, Mul, Sub};

use bytemuck::{Pod, cast};

use super::avx2::{TO_NEAREST, two_pairs};
use super::bytes::BIT_OF_EACH_BYTE;
use super::{ByteSet, F64Array, F64x8, InstructionSet, Real, SHUFFLED, U8s, WIDTH};

pub struct Avx512;

impl InstructionSet for Avx512 {
    type F64x8 = Doubles;
    type U8s = Bytes;
}

/// Runs `work`, whose inlined code may use this instruction set.
#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
#[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl")]
pub fn enabled<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[derive(Clone, Copy)]
pub struct Doubles(__m512d);

operators!(Doubles, |a, b|
    Add add Doubles(intrinsics!(_mm512_add_pd(a.0, b.0)));
    Sub sub Doubles(intrinsics!(_mm512_sub_pd(a.0, b.0)));
    Mul mul Doubles(intrinsics!(_mm512_mul_pd(a.0, b.0)));
    Div div Doubles(intrinsics!(_mm512_div_pd(a.0, b.0)));
);

impl Doubles {
    #[inline(always)]
    fn four_pairs<P: Pod>([a, b, c, d]: [&P; 4]) -> __m512d {
        let (low, high) = (two_pairs(a, b), two_pairs(c, d));
        intrinsics!(_mm512_insertf64x4::<1>(_mm512_castpd256_pd512(low), high))
    }

    /// The eight values from lane `START` of `before` followed by `self`.
    #[inline(always)]
    fn window<const START: i32>(self, before: Self) -> Self {
        // The compiler turns this intrinsic into slower instructions when `before` is zero.
        #[inline]
        #[target_feature(enable = "avx512f")]
        fn align<const START: i32>(after: __m512d, before: __m512d) -> __m512d {
            let window;
            // SAFETY: the instruction touches only these registers.
            unsafe {
                asm!(
                    "valignq {}, {}, {}, {}",
                    lateout(zmm_reg) window,
                    in(zmm_reg) after,
                    in(zmm_reg) before,
                    const START,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
            window
        }
        Doubles(intrinsics!(align::<START>(self.0, before.0)))
    }
}

impl Real for Doubles {
    type Mask = __mmask8;

    #[inline(always)]
    fn splat(value: f64) -> Self {
        Doubles(intrinsics!(_mm512_set1_pd(value)))
    }
    #[inline(always)]
    fn at_least(self, other: Self) -> Self {
        Doubles(intrinsics!(_mm512_max_pd(self.0, other.0)))
    }
    #[inline(always)]
    fn at_most(self, other: Self) -> Self {
        Doubles(intrinsics!(_mm512_min_pd(self.0, other.0)))
    }
    #[inline(always)]
    fn less_than(self, other: Self) -> __mmask8 {
        intrinsics!(_mm512_cmp_pd_mask::<_CMP_LT_OQ>(self.0, other.0))
    }
    #[inline(always)]
    fn less_or_equal(self, other: Self) -> __mmask8 {
        intrinsics!(_mm512_cmp_pd_mask::<_CMP_LE_OQ>(self.0, other.0))
    }
    #[inline(always)]
    fn select(mask: __mmask8, yes: Self, no: Self) -> Self {
        Doubles(intrinsics!(_mm512_mask_blend_pd(mask, no.0, yes.0)))
    }
    #[inline(always)]
    fn rounded(self) -> Self {
        Doubles(intrinsics!(_mm512_roundscale_pd::<TO_NEAREST>(self.0)))
    }
}

impl F64x8 for Doubles {
    type Indices = __m512i;

    #[inline(always)]
    fn load_indices(indices: &[u8; WIDTH]) -> Self::Indices {
        intrinsics!(_mm512_cvtepu8_epi64(_mm_loadu_si64(indices.as_ptr())))
    }
    #[inline(always)]
    fn look_up(table: &[f64; 4], indices: Self::Indices) -> Self {
        Doubles(intrinsics!(_mm512_permutexvar_pd(
            indices,
            _mm512_castpd256_pd512(cast(*table))
        )))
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
        let [low, high]: [__m512d; 2] = cast(*pairs);
        let even = cast([0i64, 2, 4, 6, 8, 10, 12, 14]);
        let odd = cast([1i64, 3, 5, 7, 9, 11, 13, 15]);
        intrinsics!((
            Doubles(_mm512_permutex2var_pd(low, even, high)),
            Doubles(_mm512_permutex2var_pd(low, odd, high))
        ))
    }
    #[inline(always)]
    fn gather<P: Pod>([a, b, c, d, e, f, g, h]: [&P; WIDTH]) -> (Self, Self) {
        let (even, odd) = (
            Self::four_pairs([a, c, e, g]),
            Self::four_pairs([b, d, f, h]),
        );
        intrinsics!((
            Doubles(_mm512_unpacklo_pd(even, odd)),
            Doubles(_mm512_unpackhi_pd(even, odd))
        ))
    }
    #[inline(always)]
    fn mask(bits: u8) -> __mmask8 {
        bits
    }
    #[inline(always)]
    fn running_sums(self) -> Self {
        let zero = Self::splat(0.0);
        let twos = self + self.window::<7>(zero);
        let fours = twos + twos.window::<6>(zero);
        fours + fours.window::<4>(zero)
    }
    #[inline(always)]
    fn last(self) -> Self {
        Doubles(intrinsics!(_mm512_permutexvar_pd(
            _mm512_set1_epi64(7),
            self.0
        )))
    }
    #[inline(always)]
    fn shifted_after(self, before: Self) -> Self {
        self.window::<7>(before)
    }
    #[inline(always)]
    fn bits(mask: __mmask8) -> u8 {
        mask
    }
    #[inline(always)]
    fn approximate_quotient(self, divisor: Self) -> Self {
        self * Doubles(intrinsics!(_mm512_rcp14_pd(divisor.0)))
    }
}

#[derive(Clone, Copy)]
pub struct Bytes(__m512i);

operators!(Bytes, |a, b| BitAnd bitand Bytes(intrinsics!(_mm512_and_si512(a.0, b.0))););

/// Makes the compiler compute a mask first. Left to itself it reorders two chained comparisons,
/// which puts both on the router's critical path.
#[inline]
#[target_feature(enable = "avx512bw")]
fn black_box(mut mask: __mmask64) -> __mmask64 {
    // SAFETY: the assembly is empty.
    unsafe { asm!("/* {} */", inout(kreg) mask, options(pure, nomem, nostack, preserves_flags)) };
    mask
}

impl U8s for Bytes {
    const LANES: usize = 64;
    type Mask = __mmask64;

    #[inline(always)]
    fn splat(value: u8) -> Self {
        Bytes(intrinsics!(_mm512_set1_epi8(value as i8)))
    }
    #[inline(always)]
    fn load(values: &[u8]) -> Self {
        Bytes(intrinsics!(_mm512_loadu_si512(
            values[..64].as_ptr().cast()
        )))
    }
    #[inline(always)]
    fn store(self, out: &mut [u8]) {
        intrinsics!(_mm512_storeu_si512(out[..64].as_mut_ptr().cast(), self.0))
    }
    #[inline(always)]
    fn equal(self, other: Self) -> __mmask64 {
        intrinsics!(_mm512_cmpeq_epi8_mask(self.0, other.0))
    }
    #[inline(always)]
    fn equal_unless(self, other: Self, excluded: __mmask64) -> __mmask64 {
        intrinsics!(_mm512_mask_cmpeq_epi8_mask(
            black_box(!excluded),
            self.0,
            other.0
        ))
    }
    #[inline(always)]
    fn less_or_equal(self, other: Self) -> __mmask64 {
        intrinsics!(_mm512_cmple_epu8_mask(self.0, other.0))
    }
    #[inline(always)]
    fn look_up(self, table: &[u8; SHUFFLED]) -> Self {
        Bytes(intrinsics!(_mm512_shuffle_epi8(
            _mm512_broadcast_i32x4(cast(*table)),
            self.0
        )))
    }
    #[inline(always)]
    fn not_in(self, set: &ByteSet) -> Self::Mask {
        intrinsics! {
            let low = _mm512_shuffle_epi8(_mm512_broadcast_i32x4(cast(set.0[0])), self.0);
            let flipped = _mm512_xor_si512(self.0, _mm512_set1_epi8(i8::MIN));
            let high = _mm512_shuffle_epi8(_mm512_broadcast_i32x4(cast(set.0[1])), flipped);
            let position = _mm512_and_si512(_mm512_srli_epi16::<4>(self.0), _mm512_set1_epi8(7));
            let bit = _mm512_shuffle_epi8(cast([BIT_OF_EACH_BYTE; 8]), position);
            _mm512_testn_epi8_mask(_mm512_or_si512(low, high), bit)
        }
    }
    #[inline(always)]
    fn xor(a: __mmask64, b: __mmask64) -> __mmask64 {
        a ^ b
    }
    #[inline(always)]
    fn select(mask: __mmask64, yes: Self, no: Self) -> Self {
        Bytes(intrinsics!(_mm512_mask_blend_epi8(mask, no.0, yes.0)))
    }
    #[inline(always)]
    fn bits(mask: __mmask64) -> u64 {
        mask
    }
}
