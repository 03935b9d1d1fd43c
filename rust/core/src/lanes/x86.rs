//! Lanes in AVX2 and AVX-512 registers.

use std::arch::asm;
use std::arch::x86_64::*;

use super::{ByteSet, Kernel, Lanes};

/// Made only by [`run_avx2`].
#[derive(Clone, Copy)]
struct Avx2(());

/// Made only by [`run_avx512`].
#[derive(Clone, Copy)]
struct Avx512(());

#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
pub(super) fn run_avx2<K: Kernel>(kernel: K) -> K::Output {
    kernel.run(Avx2(()))
}

#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
#[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl")]
pub(super) fn run_avx512<K: Kernel>(kernel: K) -> K::Output {
    kernel.run(Avx512(()))
}

/// Defines methods whose bodies are intrinsics.
macro_rules! intrinsics {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) $(-> $result:ty)? $body:block)+) => {$(
        #[inline(always)]
        #[allow(unused_unsafe)]
        fn $name(self, $($argument: $kind),*) $(-> $result)? {
            // SAFETY: `self` exists only where the processor has the instructions, and each
            // pointer comes from a slice or array that was cut to the length of the access.
            unsafe { $body }
        }
    )+};
}

/// Byte `i` has bit `i % 8` set.
const BITS: i64 = 0x8040_2010_0804_0201_u64 as i64;

impl Lanes for Avx2 {
    const BYTES: usize = 32;
    const REALS: usize = 4;

    type Bytes = __m256i;
    type Mask = __m256i;
    type Reals = __m256d;
    /// The positions of each real's two halves.
    type Picks = __m256i;

    intrinsics! {
        fn splat(value: u8) -> __m256i { _mm256_set1_epi8(value as i8) }
        fn load(values: &[u8]) -> __m256i { _mm256_loadu_si256(values[..32].as_ptr().cast()) }
        fn store(bytes: __m256i, out: &mut [u8]) {
            _mm256_storeu_si256(out[..32].as_mut_ptr().cast(), bytes)
        }
        fn and(a: __m256i, b: __m256i) -> __m256i { _mm256_and_si256(a, b) }
        fn equal(a: __m256i, b: __m256i) -> __m256i { _mm256_cmpeq_epi8(a, b) }
        fn at_most(a: __m256i, b: __m256i) -> __m256i {
            _mm256_cmpeq_epi8(_mm256_max_epu8(a, b), b)
        }
        fn outside(bytes: __m256i, set: &ByteSet) -> __m256i {
            let low = _mm256_broadcastsi128_si256(_mm_loadu_si128(set.0[0].as_ptr().cast()));
            let high = _mm256_broadcastsi128_si256(_mm_loadu_si128(set.0[1].as_ptr().cast()));
            let flipped = _mm256_xor_si256(bytes, _mm256_set1_epi8(i8::MIN));
            let found = _mm256_or_si256(
                _mm256_shuffle_epi8(low, bytes),
                _mm256_shuffle_epi8(high, flipped),
            );
            let position = _mm256_and_si256(_mm256_srli_epi16::<4>(bytes), _mm256_set1_epi8(7));
            let bit = _mm256_shuffle_epi8(_mm256_set1_epi64x(BITS), position);
            _mm256_cmpeq_epi8(_mm256_and_si256(found, bit), _mm256_setzero_si256())
        }
        fn differ(a: __m256i, b: __m256i) -> __m256i { _mm256_xor_si256(a, b) }
        fn equal_unless(excluded: __m256i, a: __m256i, b: __m256i) -> __m256i {
            _mm256_andnot_si256(excluded, _mm256_cmpeq_epi8(a, b))
        }
        fn bits(mask: __m256i) -> u64 { u64::from(_mm256_movemask_epi8(mask) as u32) }
        fn select(mask: __m256i, yes: __m256i, no: __m256i) -> __m256i {
            _mm256_blendv_epi8(no, yes, mask)
        }

        fn splat_real(value: f64) -> __m256d { _mm256_set1_pd(value) }
        fn load_reals(values: &[f64]) -> __m256d { _mm256_loadu_pd(values[..4].as_ptr()) }
        fn store_reals(reals: __m256d, out: &mut [f64]) {
            _mm256_storeu_pd(out[..4].as_mut_ptr(), reals)
        }
        fn add(a: __m256d, b: __m256d) -> __m256d { _mm256_add_pd(a, b) }
        fn multiply(a: __m256d, b: __m256d) -> __m256d { _mm256_mul_pd(a, b) }
        fn load_picks(positions: &[u8]) -> __m256i {
            let wide = _mm256_cvtepu8_epi64(_mm_loadu_si32(positions[..4].as_ptr()));
            let low = _mm256_add_epi64(wide, wide);
            let both = _mm256_or_si256(low, _mm256_slli_epi64::<32>(low));
            _mm256_or_si256(both, _mm256_set1_epi64x(1 << 32))
        }
        fn pick(picks: __m256i, table: &[f64; 4]) -> __m256d {
            let halves = _mm256_loadu_ps(table.as_ptr().cast());
            _mm256_castps_pd(_mm256_permutevar8x32_ps(halves, picks))
        }
    }
}

/// Makes the compiler compute a mask first. Left to itself it reorders two chained comparisons,
/// which puts both on the router's critical path.
#[inline]
#[target_feature(enable = "avx512bw")]
fn settled(mut mask: __mmask64) -> __mmask64 {
    // SAFETY: the assembly is empty.
    unsafe { asm!("/* {} */", inout(kreg) mask, options(pure, nomem, nostack, preserves_flags)) };
    mask
}

impl Lanes for Avx512 {
    const BYTES: usize = 64;
    const REALS: usize = 8;

    type Bytes = __m512i;
    type Mask = __mmask64;
    type Reals = __m512d;
    type Picks = __m512i;

    intrinsics! {
        fn splat(value: u8) -> __m512i { _mm512_set1_epi8(value as i8) }
        fn load(values: &[u8]) -> __m512i { _mm512_loadu_si512(values[..64].as_ptr().cast()) }
        fn store(bytes: __m512i, out: &mut [u8]) {
            _mm512_storeu_si512(out[..64].as_mut_ptr().cast(), bytes)
        }
        fn and(a: __m512i, b: __m512i) -> __m512i { _mm512_and_si512(a, b) }
        fn equal(a: __m512i, b: __m512i) -> __mmask64 { _mm512_cmpeq_epi8_mask(a, b) }
        fn at_most(a: __m512i, b: __m512i) -> __mmask64 { _mm512_cmple_epu8_mask(a, b) }
        fn outside(bytes: __m512i, set: &ByteSet) -> __mmask64 {
            let low = _mm512_broadcast_i32x4(_mm_loadu_si128(set.0[0].as_ptr().cast()));
            let high = _mm512_broadcast_i32x4(_mm_loadu_si128(set.0[1].as_ptr().cast()));
            let flipped = _mm512_xor_si512(bytes, _mm512_set1_epi8(i8::MIN));
            let found = _mm512_or_si512(
                _mm512_shuffle_epi8(low, bytes),
                _mm512_shuffle_epi8(high, flipped),
            );
            let position = _mm512_and_si512(_mm512_srli_epi16::<4>(bytes), _mm512_set1_epi8(7));
            _mm512_testn_epi8_mask(found, _mm512_shuffle_epi8(_mm512_set1_epi64(BITS), position))
        }
        fn differ(a: __mmask64, b: __mmask64) -> __mmask64 { a ^ b }
        fn equal_unless(excluded: __mmask64, a: __m512i, b: __m512i) -> __mmask64 {
            _mm512_mask_cmpeq_epi8_mask(settled(!excluded), a, b)
        }
        fn bits(mask: __mmask64) -> u64 { mask }
        fn select(mask: __mmask64, yes: __m512i, no: __m512i) -> __m512i {
            _mm512_mask_blend_epi8(mask, no, yes)
        }

        fn splat_real(value: f64) -> __m512d { _mm512_set1_pd(value) }
        fn load_reals(values: &[f64]) -> __m512d { _mm512_loadu_pd(values[..8].as_ptr()) }
        fn store_reals(reals: __m512d, out: &mut [f64]) {
            _mm512_storeu_pd(out[..8].as_mut_ptr(), reals)
        }
        fn add(a: __m512d, b: __m512d) -> __m512d { _mm512_add_pd(a, b) }
        fn multiply(a: __m512d, b: __m512d) -> __m512d { _mm512_mul_pd(a, b) }
        fn load_picks(positions: &[u8]) -> __m512i {
            _mm512_cvtepu8_epi64(_mm_loadu_si64(positions[..8].as_ptr()))
        }
        fn pick(picks: __m512i, table: &[f64; 4]) -> __m512d {
            _mm512_permutexvar_pd(picks, _mm512_castpd256_pd512(_mm256_loadu_pd(table.as_ptr())))
        }
    }
}
