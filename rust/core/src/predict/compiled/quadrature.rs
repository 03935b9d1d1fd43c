//! Gauss-Legendre rules on the unit interval.

use std::f64::consts::PI;

use crate::simd::WIDTH;

/// The fewest and the most points that the kernels take in one pass over a tree.
const LEAST_POINTS: usize = 3;
pub const MAX_POINTS: usize = WIDTH;

#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub at: f64,
    pub weight: f64,
}

/// A rule for products of up to `factors` terms `z (1 - t) + o t`, with `z` and `o` in [0, 1].
///
/// Half as many points as factors are exact. Such a product is at most `cosh(s)^factors` on the
/// Bernstein ellipse of radius `e^s`, so `n` points err by about `exp(-2 n^2 / factors)`: past 80
/// factors, fewer points already err less than rounding does.
pub fn rule(factors: usize) -> Vec<Point> {
    let needed = factors.div_ceil(2).min((20 * factors).isqrt() + 1);
    let count = needed.max(LEAST_POINTS).next_multiple_of(passes(needed));
    (0..count).map(|index| point(index, count)).collect()
}

/// The passes over a tree, which share its points equally.
pub fn passes(points: usize) -> usize {
    points.div_ceil(MAX_POINTS).max(1)
}

/// Finds a root of the Legendre polynomial of degree `count` by Newton's method.
fn point(index: usize, count: usize) -> Point {
    let mut x = cosine(PI * (index as f64 + 0.75) / (count as f64 + 0.5));
    for _ in 0..5 {
        let (value, slope) = legendre(count, x);
        x -= value / slope;
    }
    let slope = legendre(count, x).1;
    Point {
        at: (1.0 - x) / 2.0,
        weight: 1.0 / ((1.0 - x) * (1.0 + x) * slope * slope),
    }
}

/// The polynomial's value and slope.
fn legendre(degree: usize, x: f64) -> (f64, f64) {
    let (mut lower, mut value) = (1.0, x);
    for k in (1..degree).map(|k| k as f64) {
        (lower, value) = (value, ((2.0 * k + 1.0) * x * value - k * lower) / (k + 1.0));
    }
    (
        value,
        degree as f64 * (lower - x * value) / ((1.0 - x) * (1.0 + x)),
    )
}

/// A series, as the platform's cosine may differ in its last bit from another's.
fn cosine(angle: f64) -> f64 {
    let term = |sum, k: u32| 1.0 - sum * angle * angle / f64::from(2 * k * (2 * k - 1));
    (1..=14).rev().fold(1.0, term)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_give_the_shapley_weights() {
        for factors in (1..100).chain([300, 10_000]) {
            let points = rule(factors);
            // The integral of t^k (1 - t)^(factors - 1 - k), times the ways to choose k.
            for (k, ways) in [(0, 1), (1, factors - 1), (factors - 1, 1)] {
                if k >= factors || ways == 0 {
                    continue;
                }
                let term = |p: &Point| {
                    p.weight * p.at.powi(k as i32) * (1.0 - p.at).powi((factors - 1 - k) as i32)
                };
                let sum = points.iter().map(term).sum::<f64>() * ways as f64;
                assert!(
                    (sum - 1.0 / factors as f64).abs() < 1e-14,
                    "{factors} {k}: {sum}"
                );
            }
        }
    }
}
