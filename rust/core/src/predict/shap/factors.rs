//! The `f` and `a` of [`super::kernel`], with a point of the integral in each lane.

use crate::predict::compiled::quadrature::Point;
use crate::simd::{F64Array, F64x8, Real};

/// The points of one pass. Spare lanes have no weight.
#[derive(Clone, Copy)]
pub struct Factors<V> {
    at: V,
    /// One minus the point.
    rest: V,
    pub weight: V,
    /// The `a` of any feature that the row fails.
    pub a_fails: V,
}

impl<V: F64x8> Factors<V> {
    #[inline(always)]
    pub fn new(points: &[Point]) -> Self {
        let [mut at, mut weight] = [0.5, 0.0].map(F64Array::splat);
        for (lane, point) in points.iter().enumerate() {
            (at.0[lane], weight.0[lane]) = (point.at, point.weight);
        }
        let rest = V::splat(1.0) - V::load(&at);
        Self {
            at: V::load(&at),
            rest,
            weight: V::load(&weight),
            a_fails: V::splat(-1.0) / rest,
        }
    }

    /// `1 / f` and `a`, for a row that has passed edges with the share `z`.
    #[inline(always)]
    pub fn above(self, z: f64) -> (V, V) {
        let per_f = V::splat(1.0) / (self.f_fails(z) + self.at);
        (per_f, V::splat(1.0 - z) * per_f)
    }

    /// `f` and `a`, for a row that passes.
    #[inline(always)]
    pub fn passes(self, z: f64) -> (V, V) {
        let f = self.f_fails(z) + self.at;
        (f, V::splat(1.0 - z) / f)
    }

    #[inline(always)]
    pub fn f_fails(self, z: f64) -> V {
        V::splat(z) * self.rest
    }
}

/// Adds up a pass's terms by halves, as the lanes of a vector are best added. Zeros at the end
/// change nothing.
#[inline(always)]
pub fn sum_by_halves<R: Real, const P: usize>(mut terms: [R; P]) -> R {
    for half in [4, 2, 1] {
        for index in 0..half {
            if index + half < P {
                terms[index] = terms[index] + terms[index + half];
            }
        }
    }
    terms[0]
}
