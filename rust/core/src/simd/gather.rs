//! Adds leaf values to many rows' scores at a time.
//!
//! AVX-512 permutes read a table that is held in registers. Narrower levels have no permute wide
//! enough to beat scalar loads. NEON adds what those load in vectors.

use super::Level;

/// Adds `values[position]` to each sum. Every position must be below `values.len()`.
pub fn add_gathered(level: Level, values: &[f64], positions: &[u8], sums: &mut [f64]) {
    let mut done = 0;
    #[cfg(target_arch = "x86_64")]
    if level.min(super::best()) == Level::Avx512 {
        // SAFETY: the processor has AVX-512.
        done = unsafe {
            match values.len() {
                ..=16 => add_from_registers::<1>(values, positions, sums),
                17..=32 => add_from_registers::<2>(values, positions, sums),
                33..=48 => add_from_registers::<3>(values, positions, sums),
                49..=64 => add_from_registers::<4>(values, positions, sums),
                65..=96 => add_from_registers::<6>(values, positions, sums),
                97..=128 => add_from_registers::<8>(values, positions, sums),
                _ => 0,
            }
        };
    }
    #[cfg(target_arch = "aarch64")]
    if level == Level::Neon {
        // SAFETY: every 64-bit ARM processor has NEON.
        done = unsafe { add_in_pairs(values, positions, sums) };
    }
    let _ = (level, &mut done);
    for (sum, &position) in sums[done..].iter_mut().zip(&positions[done..]) {
        *sum += values[usize::from(position)];
    }
}

/// Handles a table of up to `16 * PAIRS` values. Returns how many sums it has done.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f")]
fn add_from_registers<const PAIRS: usize>(
    values: &[f64],
    positions: &[u8],
    sums: &mut [f64],
) -> usize {
    use std::arch::x86_64::*;

    let mut table = [[_mm512_setzero_pd(); 2]; PAIRS];
    for (part, register) in table.as_flattened_mut().iter_mut().enumerate() {
        // A masked load is very slow from an address that is not mapped, even with no lanes.
        let rest = &values[(part * 8).min(values.len())..];
        let present = ((1u32 << rest.len().min(8)) - 1) as u8;
        // SAFETY: the mask admits only values that exist.
        *register = unsafe { _mm512_maskz_loadu_pd(present, rest.as_ptr()) };
    }
    let sums = sums.as_chunks_mut::<8>().0;
    for (sums, positions) in sums.iter_mut().zip(positions.as_chunks::<8>().0) {
        let positions = _mm512_cvtepu8_epi64(_mm_cvtsi64_si128(i64::from_le_bytes(*positions)));
        let mut found = [_mm512_setzero_pd(); PAIRS];
        for (found, [low, high]) in found.iter_mut().zip(table) {
            *found = _mm512_permutex2var_pd(low, positions, high);
        }
        for round in 0..PAIRS.next_power_of_two().ilog2() {
            let upper = _mm512_test_epi64_mask(positions, _mm512_set1_epi64(16 << round));
            for pair in (0..PAIRS - (1 << round)).step_by(2 << round) {
                found[pair] = _mm512_mask_blend_pd(upper, found[pair], found[pair + (1 << round)]);
            }
        }
        *sums = bytemuck::cast(_mm512_add_pd(bytemuck::cast(*sums), found[0]));
    }
    sums.len() * 8
}

/// Returns how many sums it has done.
#[cfg(target_arch = "aarch64")]
#[target_feature(enable = "neon")]
fn add_in_pairs(values: &[f64], positions: &[u8], sums: &mut [f64]) -> usize {
    use std::arch::aarch64::*;

    let (positions, sums) = (positions.as_chunks::<16>().0, sums.as_chunks_mut::<16>().0);
    let most = |most, &positions: &[u8; 16]| vmaxq_u8(most, bytemuck::cast(positions));
    assert!(usize::from(vmaxvq_u8(positions.iter().fold(vdupq_n_u8(0), most))) < values.len());
    // SAFETY: no position is past the values.
    let value = |position: u8| unsafe { vld1_f64(values.as_ptr().add(position.into())) };
    for (sums, positions) in sums.iter_mut().zip(positions) {
        let mut pairs: [float64x2_t; 8] = bytemuck::cast(*sums);
        for (pair, &[first, second]) in pairs.iter_mut().zip(positions.as_chunks().0) {
            *pair = vaddq_f64(*pair, vcombine_f64(value(first), value(second)));
        }
        *sums = bytemuck::cast(pairs);
    }
    sums.len().min(positions.len()) * 16
}
