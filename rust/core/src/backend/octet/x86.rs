//! The AVX-512 and AVX2 octets.

use std::arch::x86_64::*;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Sub};

use bytemuck::cast;

use super::{Cell, Line, Octet, Real, WIDTH};

const TO_NEAREST: i32 = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;

macro_rules! intrinsics {
    ($($body:tt)*) => {
        // SAFETY: these types are named only by `dispatch`, once it knows that the processor has
        // their instructions. None of the intrinsics touches memory.
        unsafe { $($body)* }
    };
}

#[derive(Clone, Copy)]
pub struct Zmm(__m512d);

operators!(Zmm, |a, b|
    Add add Zmm(intrinsics!(_mm512_add_pd(a.0, b.0)));
    Sub sub Zmm(intrinsics!(_mm512_sub_pd(a.0, b.0)));
    Mul mul Zmm(intrinsics!(_mm512_mul_pd(a.0, b.0)));
    Div div Zmm(intrinsics!(_mm512_div_pd(a.0, b.0)));
);

#[inline(always)]
fn two_cells(low: &Cell, high: &Cell) -> __m256d {
    intrinsics!(_mm256_set_m128d(cast(*high), cast(*low)))
}

impl Zmm {
    #[inline(always)]
    fn of_cells([a, b, c, d]: [&Cell; 4]) -> __m512d {
        let (low, high) = (two_cells(a, b), two_cells(c, d));
        intrinsics!(_mm512_insertf64x4::<1>(_mm512_castpd256_pd512(low), high))
    }

    /// The eight values from place `START` of `before` followed by `self`.
    #[inline(always)]
    fn window<const START: i32>(self, before: Self) -> Self {
        // The compiler turns this intrinsic into slower instructions when `before` is zero.
        #[inline]
        #[target_feature(enable = "avx512f")]
        fn align<const START: i32>(after: __m512d, before: __m512d) -> __m512d {
            let window;
            // SAFETY: the instruction touches only these registers.
            unsafe {
                std::arch::asm!(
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
        Zmm(intrinsics!(align::<START>(self.0, before.0)))
    }
}

impl Real for Zmm {
    type Mask = __mmask8;

    #[inline(always)]
    fn splat(value: f64) -> Self {
        Zmm(intrinsics!(_mm512_set1_pd(value)))
    }
    #[inline(always)]
    fn at_least(self, other: Self) -> Self {
        Zmm(intrinsics!(_mm512_max_pd(self.0, other.0)))
    }
    #[inline(always)]
    fn at_most(self, other: Self) -> Self {
        Zmm(intrinsics!(_mm512_min_pd(self.0, other.0)))
    }
    #[inline(always)]
    fn below(self, other: Self) -> __mmask8 {
        intrinsics!(_mm512_cmp_pd_mask::<_CMP_LT_OQ>(self.0, other.0))
    }
    #[inline(always)]
    fn not_above(self, other: Self) -> __mmask8 {
        intrinsics!(_mm512_cmp_pd_mask::<_CMP_LE_OQ>(self.0, other.0))
    }
    #[inline(always)]
    fn select(mask: __mmask8, yes: Self, no: Self) -> Self {
        Zmm(intrinsics!(_mm512_mask_blend_pd(mask, no.0, yes.0)))
    }
    #[inline(always)]
    fn rounded(self) -> Self {
        Zmm(intrinsics!(_mm512_roundscale_pd::<TO_NEAREST>(self.0)))
    }
}

impl Octet for Zmm {
    #[inline(always)]
    fn load(line: &Line) -> Self {
        Zmm(cast(*line))
    }
    #[inline(always)]
    fn line(self) -> Line {
        cast(self.0)
    }
    #[inline(always)]
    fn unzip(cells: &[Cell; WIDTH]) -> (Self, Self) {
        let [low, high]: [__m512d; 2] = cast(*cells);
        let even = cast([0i64, 2, 4, 6, 8, 10, 12, 14]);
        let odd = cast([1i64, 3, 5, 7, 9, 11, 13, 15]);
        intrinsics!((
            Zmm(_mm512_permutex2var_pd(low, even, high)),
            Zmm(_mm512_permutex2var_pd(low, odd, high))
        ))
    }
    #[inline(always)]
    fn gather([a, b, c, d, e, f, g, h]: [&Cell; WIDTH]) -> (Self, Self) {
        let (even, odd) = (Self::of_cells([a, c, e, g]), Self::of_cells([b, d, f, h]));
        intrinsics!((
            Zmm(_mm512_unpacklo_pd(even, odd)),
            Zmm(_mm512_unpackhi_pd(even, odd))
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
        Zmm(intrinsics!(_mm512_permutexvar_pd(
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
    fn rough_reciprocal(self) -> Self {
        Zmm(intrinsics!(_mm512_rcp14_pd(self.0)))
    }
}

#[derive(Clone, Copy)]
pub struct YmmPair(__m256d, __m256d);

macro_rules! both_halves {
    ($intrinsic:expr, $($operand:expr),+) => {
        intrinsics!(YmmPair($intrinsic($($operand.0),+), $intrinsic($($operand.1),+)))
    };
}

operators!(YmmPair, |a, b|
    Add add both_halves!(_mm256_add_pd, a, b);
    Sub sub both_halves!(_mm256_sub_pd, a, b);
    Mul mul both_halves!(_mm256_mul_pd, a, b);
    Div div both_halves!(_mm256_div_pd, a, b);
    BitAnd bitand both_halves!(_mm256_and_pd, a, b);
    BitOr bitor both_halves!(_mm256_or_pd, a, b);
);

impl Real for YmmPair {
    type Mask = YmmPair;

    #[inline(always)]
    fn splat(value: f64) -> Self {
        intrinsics!(YmmPair(_mm256_set1_pd(value), _mm256_set1_pd(value)))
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
    fn below(self, other: Self) -> Self {
        both_halves!(_mm256_cmp_pd::<_CMP_LT_OQ>, self, other)
    }
    #[inline(always)]
    fn not_above(self, other: Self) -> Self {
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

impl Octet for YmmPair {
    #[inline(always)]
    fn load(line: &Line) -> Self {
        let [low, high] = cast(*line);
        YmmPair(low, high)
    }
    #[inline(always)]
    fn line(self) -> Line {
        cast([self.0, self.1])
    }
    #[inline(always)]
    fn unzip(cells: &[Cell; WIDTH]) -> (Self, Self) {
        let [a, b, c, d]: [__m256d; 4] = cast(*cells);
        let (first, second) = (YmmPair(a, c), YmmPair(b, d));
        let even = both_halves!(_mm256_permute2f128_pd::<0x20>, first, second);
        let odd = both_halves!(_mm256_permute2f128_pd::<0x31>, first, second);
        (
            both_halves!(_mm256_unpacklo_pd, even, odd),
            both_halves!(_mm256_unpackhi_pd, even, odd),
        )
    }
    #[inline(always)]
    fn gather([a, b, c, d, e, f, g, h]: [&Cell; WIDTH]) -> (Self, Self) {
        let even = YmmPair(two_cells(a, c), two_cells(e, g));
        let odd = YmmPair(two_cells(b, d), two_cells(f, h));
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
            YmmPair(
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
        let YmmPair(low, high) = twos + both_halves!(_mm256_blend_pd::<0b1100>, zero, second);
        YmmPair(
            low,
            intrinsics!(_mm256_add_pd(high, _mm256_permute4x64_pd::<0xff>(low))),
        )
    }
    #[inline(always)]
    fn last(self) -> Self {
        let last = intrinsics!(_mm256_permute4x64_pd::<0xff>(self.1));
        YmmPair(last, last)
    }
    #[inline(always)]
    fn shifted_after(self, before: Self) -> Self {
        let mixed = both_halves!(_mm256_blend_pd::<0b1000>, self, YmmPair(before.1, self.0));
        both_halves!(_mm256_permute4x64_pd::<0b10_01_00_11>, mixed)
    }
    #[inline(always)]
    fn bits(mask: Self) -> u8 {
        intrinsics!(_mm256_movemask_pd(mask.0) | _mm256_movemask_pd(mask.1) << 4) as u8
    }
}
