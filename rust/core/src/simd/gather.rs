//! Adds leaf values to many rows' scores at a time.
//!
//! AVX-512 and NEON read a small table that is held in registers. AVX2 has no permute wide enough
//! to beat scalar loads, so it shares the portable form.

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
        done = unsafe {
            match values.len() <= 32 && sums.len() >= 256 {
                true => add_by_bytes(values, positions, sums),
                false => add_in_pairs(values, positions, sums),
            }
        };
    }
    if done == 0 {
        done = level.vectorised(
            #[inline(always)]
            || add_by_eights(values, positions, sums),
        );
    }
    for (sum, &position) in sums[done..].iter_mut().zip(&positions[done..]) {
        *sum += values[usize::from(position)];
    }
}

/// Returns how many sums it has done.
#[inline(always)]
fn add_by_eights(values: &[f64], positions: &[u8], sums: &mut [f64]) -> usize {
    let most = positions
        .iter()
        .fold(0, |most, &position| most.max(position));
    assert!(usize::from(most) < values.len());
    let (positions, sums) = (positions.as_chunks::<8>().0, sums.as_chunks_mut::<8>().0);
    for (sums, positions) in sums.iter_mut().zip(positions) {
        // SAFETY: no position is past the values.
        let found =
            positions.map(|position| unsafe { *values.get_unchecked(usize::from(position)) });
        (sums.iter_mut().zip(found)).for_each(|(sum, value)| *sum += value);
    }
    sums.len().min(positions.len()) * 8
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
        super::prefetch_ahead(sums);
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

/// Handles a table of up to 32 values, by looking up each of a value's eight bytes for 16 sums at
/// once. Returns how many sums it has done.
#[cfg(target_arch = "aarch64")]
#[target_feature(enable = "neon")]
fn add_by_bytes(values: &[f64], positions: &[u8], sums: &mut [f64]) -> usize {
    use std::arch::aarch64::*;

    use bytemuck::cast;

    // Unzipping 16 doubles three times gives their first bytes, their second bytes, and so on.
    let unzip = |[a, b, c, d, e, f, g, h]: [uint8x16_t; 8]| {
        let even = [
            vuzp1q_u8(a, b),
            vuzp1q_u8(c, d),
            vuzp1q_u8(e, f),
            vuzp1q_u8(g, h),
        ];
        cast([
            even,
            [
                vuzp2q_u8(a, b),
                vuzp2q_u8(c, d),
                vuzp2q_u8(e, f),
                vuzp2q_u8(g, h),
            ],
        ])
    };
    let zip = |[a, b, c, d, e, f, g, h]: [uint8x16_t; 8]| -> [uint8x16_t; 8] {
        let both = |even, odd| [vzip1q_u8(even, odd), vzip2q_u8(even, odd)];
        cast([both(a, e), both(b, f), both(c, g), both(d, h)])
    };
    let mut table = [[0.0; 16]; 2];
    table.as_flattened_mut()[..values.len()].copy_from_slice(values);
    let [low, high]: [[uint8x16_t; 8]; 2] = table.map(|half| unzip(unzip(unzip(cast(half)))));
    let (positions, sums) = (positions.as_chunks::<16>().0, sums.as_chunks_mut::<16>().0);
    for (sums, &positions) in sums.iter_mut().zip(positions) {
        let mut bytes = low;
        for byte in 0..8 {
            bytes[byte] = vqtbl2q_u8(uint8x16x2_t(low[byte], high[byte]), cast(positions));
        }
        let mut pairs: [float64x2_t; 8] = cast(*sums);
        for (pair, found) in pairs.iter_mut().zip(zip(zip(zip(bytes)))) {
            *pair = vaddq_f64(*pair, cast(found));
        }
        *sums = cast(pairs);
    }
    sums.len().min(positions.len()) * 16
}

#[test]
fn every_level_adds_the_value_at_each_position() {
    for (count, rows) in [
        (1, 300),
        (17, 15),
        (31, 512),
        (32, 263),
        (33, 512),
        (256, 100),
    ] {
        let values = Vec::from_iter((0..count).map(|value| 1.0 / (value as f64 - 2.5)));
        let positions = Vec::from_iter((0..rows).map(|row| (row * 7 % count) as u8));
        let sum = |row: usize| row as f64 + values[usize::from(positions[row])];
        for level in Level::supported() {
            let mut sums = Vec::from_iter((0..rows).map(|row| row as f64));
            add_gathered(level, &values, &positions, &mut sums);
            assert_eq!(sums, Vec::from_iter((0..rows).map(sum)), "{level:?}");
        }
    }
}
