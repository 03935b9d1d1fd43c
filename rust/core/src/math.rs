//! Exponentials and logarithms from plain arithmetic.
//!
//! The platform's versions differ between systems and do not vectorise. These have no branches
//! and no fused operations, so a loop over them vectorises and gives the same bits everywhere.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

/// ln 2 in two parts. The first has few enough bits to be multiplied by an exponent exactly.
const LN_2_HIGH: f64 = f64::from_bits(std::f64::consts::LN_2.to_bits() >> 32 << 32);
const LN_2_LOW: f64 = 4.749_325_039_031_672_6e-7;

/// The polynomial with these coefficients, lowest power first, as two interleaved chains.
macro_rules! polynomial {
    ($x:expr, $coefficients:expr) => {{
        let (x, coefficients) = ($x, $coefficients);
        let (square, mut index) = (x * x, coefficients.len() - 2);
        let (mut even, mut odd) = (coefficients[index], coefficients[index + 1]);
        while index > 0 {
            index -= 2;
            even = even * square + coefficients[index];
            odd = odd * square + coefficients[index + 1];
        }
        even + odd * x
    }};
}

/// e^x, within one unit in the last place.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    /// Adding this rounds to an integer, which lands in the low bits.
    const ROUND: f64 = (3u64 << 51) as f64;
    /// 1/2!, 1/3!, ...
    const SERIES: [f64; 12] = {
        let (mut series, mut factorial, mut index) = ([0.0; 12], 1.0, 0);
        while index < 12 {
            factorial *= (index + 2) as f64;
            series[index] = 1.0 / factorial;
            index += 1;
        }
        series
    };
    let x = x.clamp(-746.0, 710.0);
    let rounded = x * LOG2_E + ROUND;
    let twos = rounded - ROUND;
    let rest = (x - twos * LN_2_HIGH) - twos * LN_2_LOW;
    let fraction = 1.0 + (rest + rest * rest * polynomial!(rest, SERIES));
    // Two factors, so that results near zero and infinity round as they should.
    let both = rounded.to_bits().wrapping_add(2 * 1023) & 0xfff;
    let first = both >> 1;
    fraction * f64::from_bits(first << 52) * f64::from_bits((both - first) << 52)
}

/// e^x to about 2e-7, for gradients. `x` is held within ±87, so the result is a normal number.
#[inline(always)]
pub fn exp_f32(x: f32) -> f32 {
    const ROUND: f32 = (3u32 << 22) as f32;
    const HIGH: f32 = 355.0 / 512.0;
    const LOW: f32 = (std::f64::consts::LN_2 - HIGH as f64) as f32;
    const SERIES: [f32; 6] = [0.5, 1. / 6., 1. / 24., 1. / 120., 1. / 720., 1. / 5040.];
    let x = x.clamp(-87.0, 87.0);
    let rounded = x * LOG2_E as f32 + ROUND;
    let twos = rounded - ROUND;
    let rest = (x - twos * HIGH) - twos * LOW;
    let fraction = 1.0 + (rest + rest * rest * polynomial!(rest, SERIES));
    fraction * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

/// The natural logarithm, within one unit in the last place.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    const TWO_52: f64 = (1u64 << 52) as f64;
    /// 2/3, 2/5, ...: the series of 2 atanh.
    const SERIES: [f64; 10] = {
        let (mut series, mut index) = ([0.0; 10], 0);
        while index < 10 {
            series[index] = 2.0 / (2 * index + 3) as f64;
            index += 1;
        }
        series
    };
    let tiny = x < f64::MIN_POSITIVE;
    let (normal, bias) = if tiny {
        (x * TWO_52, 1075.0)
    } else {
        (x, 1023.0)
    };
    // x = 2^twos (1 + f), with 1 + f between the roots of a half and of two.
    let shifted = normal
        .to_bits()
        .wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let twos = f64::from_bits(TWO_52.to_bits() | shifted >> 52) - TWO_52 - bias;
    let f = f64::from_bits((shifted & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits()) - 1.0;
    let s = f / (2.0 + f);
    let tail = s * s * polynomial!(s * s, SERIES);
    let half_square = 0.5 * f * f;
    let result =
        twos * LN_2_HIGH + (f - (half_square - (s * (half_square + tail) + twos * LN_2_LOW)));
    let outside = if x == 0.0 { f64::NEG_INFINITY } else { x };
    let outside = if x < 0.0 { f64::NAN } else { outside };
    if (x > 0.0) & (x < f64::INFINITY) {
        result
    } else {
        outside
    }
}

/// ln(1 + x), accurate for small `x`.
#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    let sum = 1.0 + x;
    // What the sum lost to rounding. It is not a number at the ends of the range.
    let correction = (x - (sum - 1.0)) / sum;
    ln(sum) + if correction.is_nan() { 0.0 } else { correction }
}

#[inline(always)]
pub fn log2(x: f64) -> f64 {
    ln(x) * LOG2_E
}

/// `base` to a power, for a positive base.
#[inline(always)]
pub fn pow(base: f64, power: f64) -> f64 {
    exp(power * ln(base))
}

/// 1 / (1 + e^-x).
#[inline(always)]
pub fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + exp(-x))
}

/// ln(1 + e^x), without overflow.
#[inline(always)]
pub fn softplus(x: f64) -> f64 {
    (if x > 0.0 { x } else { 0.0 }) + ln_1p(exp(-x.abs()))
}
