//! Exponentials and logarithms from plain arithmetic.
//!
//! The platform's versions differ between systems and do not vectorise. These have no branches
//! and no fused operations, so a loop over them vectorises and gives the same bits everywhere.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LOG2_E, TAU};

/// ln 2 in two parts. The first has few enough bits to be multiplied by an exponent exactly.
pub const LN_2_HIGH: f64 = f64::from_bits(std::f64::consts::LN_2.to_bits() >> 32 << 32);
pub const LN_2_LOW: f64 = 4.749_325_039_031_672_6e-7;
pub const LN_2_HIGH_F32: f32 = 355.0 / 512.0;
pub const LN_2_LOW_F32: f32 = (std::f64::consts::LN_2 - LN_2_HIGH_F32 as f64) as f32;
/// Adding this rounds to an integer, which lands in the low bits.
pub const ROUND: f64 = (3u64 << 51) as f64;
pub const ROUND_F32: f32 = (3u32 << 22) as f32;
/// 1/2!, 1/3!, ...
pub const EXP_SERIES: [f64; 12] = {
    let (mut series, mut factorial, mut index) = ([0.0; 12], 1.0, 0);
    while index < 12 {
        factorial *= (index + 2) as f64;
        series[index] = 1.0 / factorial;
        index += 1;
    }
    series
};
/// A minimax fit of (e^x - 1 - x) / x².
pub const EXP_SERIES_F32: [f32; 4] = [0.4999923, 0.16667114, 0.041890115, 0.008312525];
/// 2/3, 2/5, ...: the series of 2 atanh.
pub const LN_SERIES: [f64; 10] = {
    let (mut series, mut index) = ([0.0; 10], 0);
    while index < 10 {
        series[index] = 2.0 / (2 * index + 3) as f64;
        index += 1;
    }
    series
};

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
    let x = x.clamp(-746.0, 710.0);
    let rounded = x * LOG2_E + ROUND;
    let twos = rounded - ROUND;
    let rest = (x - twos * LN_2_HIGH) - twos * LN_2_LOW;
    let fraction = 1.0 + (rest + rest * rest * polynomial!(rest, EXP_SERIES));
    // Two factors, so that results near zero and infinity round as they should.
    let both = rounded.to_bits().wrapping_add(2 * 1023) & 0xfff;
    let first = both >> 1;
    fraction * f64::from_bits(first << 52) * f64::from_bits((both - first) << 52)
}

/// e^x to about 2e-7, for gradients. `x` is held within ±`limit`, which must be at most 87. A
/// lower limit keeps later products clear of slow subnormal numbers.
#[inline(always)]
pub fn exp_f32(x: f32, limit: f32) -> f32 {
    // `clamp` would check its limits on every call, which stops a loop from vectorising.
    let x = if x > limit { limit } else { x };
    let x = if x < -limit { -limit } else { x };
    let rounded = x * LOG2_E as f32 + ROUND_F32;
    let twos = rounded - ROUND_F32;
    let rest = (x - twos * LN_2_HIGH_F32) - twos * LN_2_LOW_F32;
    let fraction = 1.0 + (rest + rest * rest * polynomial!(rest, EXP_SERIES_F32));
    fraction * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

/// The natural logarithm, within one unit in the last place.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    const TWO_52: f64 = (1u64 << 52) as f64;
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
    let tail = s * s * polynomial!(s * s, LN_SERIES);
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

/// The chance that a standard normal variable exceeds `z`, to about 13 digits in either tail.
pub fn normal_tail(z: f64) -> f64 {
    /// 1, 1/3, 1/(3·5), ...
    const SERIES: [f64; 34] = {
        let (mut series, mut index) = ([1.0; 34], 1);
        while index < 34 {
            series[index] = series[index - 1] / (2 * index + 1) as f64;
            index += 1;
        }
        series
    };
    if z.abs() < 3.0 {
        return 0.5 - normal_density(z) * z * polynomial!(z * z, SERIES);
    }
    // Laplace's continued fraction.
    let far = z.abs();
    let tail = normal_density(z)
        / (1..=40)
            .rev()
            .fold(far, |rest, term| far + f64::from(term) / rest);
    if z > 0.0 { tail } else { 1.0 - tail }
}

#[inline(always)]
pub fn normal_density(z: f64) -> f64 {
    exp(-0.5 * z * z) * (0.5 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2)
}

/// ln(x!) for a real x that is not negative, to about 1e-12.
#[inline(always)]
pub fn ln_factorial(x: f64) -> f64 {
    // Stirling's series needs a large argument, so small ones are moved up by ten.
    let is_small = x < 10.0;
    let skipped = (1..=10).fold(1.0, |product, step| product * (x + f64::from(step)));
    let (x, skipped) = if is_small {
        (x + 10.0, skipped)
    } else {
        (x, 1.0)
    };
    (x + 0.5) * ln(x) - x + stirling_series(x) + ln(TAU.sqrt() / skipped)
}

/// What Stirling's approximation of ln(x!) leaves out, for an x of 10 or more.
#[inline(always)]
pub fn stirling_series(x: f64) -> f64 {
    polynomial!(
        1.0 / (x * x),
        [1. / 12., -1. / 360., 1. / 1260., -1. / 1680.]
    ) / x
}

/// The running sums that [`sum_of`] keeps.
pub const SUM_LANES: usize = 16;

/// The sum of `term(a, b)` over two slices, in an order that no vector width changes.
#[inline(always)]
pub fn sum_of<A: Copy, B: Copy>(a: &[A], b: &[B], term: impl Fn(A, B) -> f64) -> f64 {
    let mut lanes = [0.0; SUM_LANES];
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (
        a.as_chunks::<SUM_LANES>(),
        b[..a.len()].as_chunks::<SUM_LANES>(),
    );
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..SUM_LANES {
            lanes[lane] += term(a[lane], b[lane]);
        }
    }
    let rest = a_rest
        .iter()
        .zip(b_rest)
        .fold(0.0, |sum, (&a, &b)| sum + term(a, b));
    lanes.iter().sum::<f64>() + rest
}

/// The sum of `values`, each times its weight if there are weights.
pub fn weighted_sum(values: &[f64], weights: Option<&[f32]>) -> f64 {
    crate::vectorised! {
        match weights {
            // A row of no weight adds nothing, even if its value is infinite.
            Some(weights) => sum_of(values, weights, |value, weight| {
                if weight > 0.0 { value * f64::from(weight) } else { 0.0 }
            }),
            None => sum_of(values, values, |value, _| value),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::simd::Level;

    fn ulps(a: f64, b: f64) -> u64 {
        a.to_bits().abs_diff(b.to_bits())
    }

    proptest! {
        #[test]
        fn functions_match_the_platform(x in -750.0..715.0f64, scale in 0..40, bits in 1..f64::MAX.to_bits()) {
            let (x, positive) = (x / 2f64.powi(scale), f64::from_bits(bits));
            prop_assert!(ulps(exp(x), x.exp()) <= 1);
            prop_assert!(ulps(ln(positive), positive.ln()) <= 1);
            prop_assert!(ulps(ln(x.exp()), x.exp().ln()) <= 1);
            prop_assert!(ulps(ln_1p(x.abs()), x.abs().ln_1p()) <= 2);
            let single = (x as f32).clamp(-87.0, 87.0);
            prop_assert!((f64::from(exp_f32(single, 87.0)) / f64::from(single).exp() - 1.0).abs() < 3e-7);
        }

        #[test]
        fn every_level_gives_the_same_bits(values in prop::collection::vec(-800.0..800.0f64, 0..99)) {
            let at = |level: Level| level.vectorised(#[inline(always)] || {
                let mut bits = vec![0; values.len()];
                for (bits, &x) in bits.iter_mut().zip(&values) {
                    *bits = (softplus(x) + ln(x.abs()) + f64::from(exp_f32(x as f32, 87.0))).to_bits();
                }
                (bits, sum_of(&values, &values, |a, b| a * b))
            });
            prop_assert!(Level::supported().all(|level| at(level) == at(Level::Portable)));
        }
    }

    #[test]
    fn the_ends_of_the_range_are_right() {
        let infinity = f64::INFINITY;
        assert_eq!(
            [-infinity, -745.0, 0.0, infinity].map(exp),
            [0.0, 5e-324, 1.0, infinity]
        );
        assert_eq!([0.0, 1.0, infinity].map(ln), [-infinity, 0.0, infinity]);
        assert_eq!([-infinity, 0.0, infinity].map(sigmoid), [0.0, 0.5, 1.0]);
        assert_eq!(
            [-infinity, 1e300, infinity].map(softplus),
            [0.0, 1e300, infinity]
        );
        assert!(
            [exp(f64::NAN), ln(f64::NAN), ln(-1.0)]
                .iter()
                .all(|x| x.is_nan())
        );
    }

    #[test]
    fn special_functions_match_known_values() {
        for (got, expected) in [
            (normal_tail(-1.0), 0.841_344_746_068_542_9),
            (normal_tail(2.999_999_999_999_999), 1.349_898_031_630_093e-3),
            (normal_tail(3.0), 1.349_898_031_630_093e-3),
            (normal_tail(10.0), 7.619_853_024_160_47e-24),
            (exp(ln_factorial(0.0)), 1.0),
            (exp(ln_factorial(0.5)), 1.0 / FRAC_2_SQRT_PI),
            (exp(ln_factorial(12.0)), 479_001_600.0),
        ] {
            assert!(
                (got / expected - 1.0).abs() < 1e-11,
                "{got} is not {expected}"
            );
        }
    }
}
