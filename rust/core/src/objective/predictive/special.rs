//! The incomplete gamma and beta functions, and what they are built from.
//!
//! Powers over gamma functions take Loader's saddle-point form, which keeps its digits where large
//! logarithms would cancel. Tails come in pairs, the lower first, so that neither loses digits.

use std::f64::consts::TAU;

use crate::math::{exp, ln, ln_1p, ln_factorial, normal_tail, pow, stirling_series};

/// From this shape on, a cube root is normal to about seven digits and a series would be long.
const LARGE_SHAPE: f64 = 1e5;
/// More terms than any smaller shape needs.
const MOST_TERMS: u32 = 10_000;
const TOLERANCE: f64 = 1e-15;

/// The chances of falling below and above a point.
pub type Tails = [f64; 2];

/// x - 1 - ln x: half the gamma deviance of a label that is `x` times its mean.
#[inline(always)]
pub fn half_deviance(x: f64) -> f64 {
    (x - 1.0) - ln(x)
}

/// ln x - ψ(x), to about nine digits.
#[inline(always)]
pub fn digamma_gap(x: f64) -> f64 {
    // The series needs a large argument, so small ones are moved up by six.
    let skipped = (0..6).fold(0.0, |sum, step| sum + 1.0 / (x + f64::from(step)));
    let (inverse, skipped) = match x < 6.0 {
        true => (1.0 / (x + 6.0), skipped - ln_1p(6.0 / x)),
        false => (1.0 / x, 0.0),
    };
    let square = inverse * inverse;
    let series = 1. / 12. - square * (1. / 120. - square * (1. / 252. - square / 240.));
    skipped + 0.5 * inverse + square * series
}

/// ln Γ(x) less Stirling's approximation of it.
fn stirling_error(x: f64) -> f64 {
    match x < 10.0 {
        true => ln_factorial(x) - (x + 0.5) * ln(x) + x - 0.5 * ln(TAU),
        false => stirling_series(x),
    }
}

/// ln B(x, ½).
pub fn ln_beta_half(x: f64) -> f64 {
    0.5 * (1.0 + ln(0.5 * TAU / x)) - x * ln_1p(0.5 / x) + stirling_error(x)
        - stirling_error(x + 0.5)
}

/// The log of x^a e^-x / Γ(a), where x is `ratio` times a.
pub fn ln_gamma_kernel(a: f64, ratio: f64) -> f64 {
    0.5 * ln(a / TAU) - stirling_error(a) - a * half_deviance(ratio)
}

/// The log of x^a y^b / B(a, b), where x + y = 1.
pub fn ln_beta_kernel(a: f64, b: f64, [x, y]: [f64; 2]) -> f64 {
    let sum = a + b;
    let errors = stirling_error(sum) - stirling_error(a) - stirling_error(b);
    let deviance = a * half_deviance(sum * x / a) + b * half_deviance(sum * y / b);
    0.5 * ln(a * b / (TAU * sum)) + errors - deviance
}

pub fn normal_tails(z: f64) -> Tails {
    let far = normal_tail(z.abs());
    ordered(far, z < 0.0)
}

/// Of a gamma distribution with shape `a`, at `ratio` times its mean.
pub fn gamma_tails(a: f64, ratio: f64) -> Tails {
    if ratio <= 0.0 || ratio == f64::INFINITY {
        return ordered(0.0, ratio <= 0.0);
    }
    if a > LARGE_SHAPE {
        return cube_root_tails(a, f64::INFINITY, ratio);
    }
    let (x, kernel) = (a * ratio, exp(ln_gamma_kernel(a, ratio)));
    if x >= a + 1.0 {
        let terms = |m: f64| (m * (a - m), x - a + 1.0 + 2.0 * m);
        return ordered(kernel / continued_fraction(x - a + 1.0, terms), false);
    }
    let (mut term, mut sum) = (1.0, 1.0);
    for m in 1..MOST_TERMS {
        term *= x / (a + f64::from(m));
        sum += term;
        if term < sum * TOLERANCE {
            break;
        }
    }
    ordered(kernel * sum / a, true)
}

/// Of a beta distribution at x, where x + y = 1. The fraction is DiDonato and Morris's (1992).
pub fn beta_tails(a: f64, b: f64, [x, y]: [f64; 2]) -> Tails {
    if x <= 0.0 || y <= 0.0 {
        return ordered(0.0, x <= 0.0);
    }
    if a.min(b) > LARGE_SHAPE {
        return cube_root_tails(a, b, (x * b) / (y * a));
    }
    let is_lower = (a + 1.0) * y > (b + 1.0) * x;
    let (a, b, x, y) = if is_lower { (a, b, x, y) } else { (b, a, y, x) };
    let lead = a * y - b * x + 1.0;
    let terms = |m: f64| {
        let odd = a + 2.0 * m - 1.0;
        let shared = m * (b - m) * x / odd;
        (
            shared * (a + (m - 1.0)) * (a + b + (m - 1.0)) * x / odd,
            m + shared + (a + m) * (lead + m * (1.0 + y)) / (odd + 2.0),
        )
    };
    let fraction = continued_fraction(a * lead / (a + 1.0), terms);
    ordered(exp(ln_beta_kernel(a, b, [x, y])) / fraction, is_lower)
}

/// Paulson's tails for the ratio of two gamma variables with mean 1 and large shapes.
fn cube_root_tails(a: f64, b: f64, ratio: f64) -> Tails {
    let (root, first, second) = (pow(ratio, 1.0 / 3.0), 1.0 / (9.0 * a), 1.0 / (9.0 * b));
    let distance = root * (1.0 - second) - (1.0 - first);
    normal_tails(distance / (first + root * root * second).sqrt())
}

fn ordered(tail: f64, is_lower: bool) -> Tails {
    let tail = tail.min(1.0);
    match is_lower {
        true => [tail, 1.0 - tail],
        false => [1.0 - tail, tail],
    }
}

/// first + a₁ / (b₁ + a₂ / (b₂ + ...)) by Lentz's method, where `terms(m)` is (aₘ, bₘ).
fn continued_fraction(first: f64, terms: impl Fn(f64) -> (f64, f64)) -> f64 {
    let (mut value, mut numerators, mut denominators) = (first, first, 0.0);
    for m in 1..MOST_TERMS {
        let (a, b) = terms(m.into());
        denominators = 1.0 / (b + a * denominators);
        numerators = b + a / numerators;
        let change = numerators * denominators;
        value *= change;
        if (change - 1.0).abs() < TOLERANCE || change.is_nan() {
            break;
        }
    }
    value
}
