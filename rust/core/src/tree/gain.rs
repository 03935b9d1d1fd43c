//! A leaf's output and its gain. The formulas take any [`Real`], so that every back end shares
//! them.

use super::sums::{GradientPair, LeafStats};
use crate::params::Params;
use crate::simd::Real;

/// Added to hessians so that none is zero. LightGBM's constant is a 32-bit float.
pub const EPSILON: f64 = 1e-15f32 as f64;

/// The range that monotone constraints leave for an output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds<R = f64> {
    pub min: R,
    pub max: R,
}

impl Bounds {
    pub const OPEN: Bounds = Bounds {
        min: f64::NEG_INFINITY,
        max: f64::INFINITY,
    };

    #[inline(always)]
    pub fn splat<R: Real>(self) -> Bounds<R> {
        Bounds {
            min: R::splat(self.min),
            max: R::splat(self.max),
        }
    }

    pub fn clamp(self, value: f64) -> f64 {
        value.at_least(self.min).at_most(self.max)
    }

    #[inline(always)]
    pub fn intersect(self, other: Bounds) -> Bounds {
        Bounds {
            min: self.min.at_least(other.min),
            max: self.max.at_most(other.max),
        }
    }
}

/// The bounds on the left and the right child's outputs.
pub type ChildBounds<R = f64> = [Bounds<R>; 2];

/// One side of a split, or a whole leaf.
#[derive(Clone, Copy, Debug, Default)]
pub struct Side<R = f64> {
    pub gradient: R,
    pub hessian: R,
    pub rows: R,
}

impl<R> Side<R> {
    #[inline(always)]
    pub fn new(GradientPair { gradient, hessian }: GradientPair<R>, rows: R) -> Self {
        Side {
            gradient,
            hessian,
            rows,
        }
    }
}

impl Side {
    /// With [`EPSILON`] added to the hessian `paddings` times.
    pub fn padded(LeafStats { sums, rows }: LeafStats, paddings: f64) -> Side {
        let hessian = sums.hessian() + paddings * EPSILON;
        Side::new(GradientPair::new(sums.gradient(), hessian), rows as f64)
    }
}

/// `lambda_l1`, `lambda_l2`, `max_delta_step` and `path_smooth`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Regulariser {
    pub l1: f64,
    pub l2: f64,
    pub max_step: f64,
    pub smoothing: f64,
    /// Whether any feature has a monotone constraint.
    pub is_bounded: bool,
}

impl Regulariser {
    pub fn new(params: &Params) -> Self {
        let directions = &params.monotone_constraints;
        Regulariser {
            l1: params.lambda_l1,
            l2: params.lambda_l2,
            max_step: params.max_delta_step,
            smoothing: f64::select(params.path_smooth > EPSILON, params.path_smooth, 0.0),
            is_bounded: directions.iter().any(|&direction| direction != 0),
        }
    }

    #[inline(always)]
    pub fn l2_only(l2: f64) -> Self {
        Regulariser {
            l2,
            ..Self::default()
        }
    }

    /// Whether `lambda_l2` is all that it applies.
    pub fn is_plain(&self) -> bool {
        self.is_newton() && self.l1 == 0.0
    }

    #[inline(always)]
    fn alters_outputs(&self) -> bool {
        self.max_step > 0.0 || self.smoothing > 0.0
    }

    /// Whether outputs are plain Newton steps, whose gain needs no output to be computed.
    #[inline(always)]
    pub fn is_newton(&self) -> bool {
        !self.alters_outputs() && !self.is_bounded
    }

    /// The gradient after the L1 penalty's soft threshold.
    #[inline(always)]
    pub fn shrunk<R: Real>(&self, gradient: R) -> R {
        match self.l1 > 0.0 {
            true => gradient - clip(gradient, self.l1),
            false => gradient,
        }
    }

    /// `parent` is the output that smoothing pulls toward.
    #[inline(always)]
    pub fn output<R: Real>(&self, side: Side<R>, parent: f64) -> R {
        let step = self.shrunk(side.gradient) / (side.hessian + R::splat(self.l2));
        let mut output = R::splat(0.0) - step;
        if self.max_step > 0.0 {
            output = clip(output, self.max_step);
        }
        if self.smoothing > 0.0 {
            let weight = side.rows / R::splat(self.smoothing);
            let total = weight + R::splat(1.0);
            output = output * weight / total + R::splat(parent) / total;
        }
        output
    }

    /// The output of a tree that has no split.
    pub fn root_output(mut self, root: LeafStats) -> f64 {
        self.smoothing = 0.0;
        match root.sums.hessian() > 0.0 {
            true => self.output(Side::padded(root, 0.0), 0.0),
            false => 0.0,
        }
    }

    #[inline(always)]
    pub fn bounded_output<R: Real>(&self, side: Side<R>, parent: f64, bounds: Bounds<R>) -> R {
        self.output(side, parent)
            .at_least(bounds.min)
            .at_most(bounds.max)
    }

    #[inline(always)]
    pub fn gain_at<R: Real>(&self, side: Side<R>, output: R) -> R {
        let linear = R::splat(2.0) * self.shrunk(side.gradient) * output;
        R::splat(0.0) - (linear + (side.hessian + R::splat(self.l2)) * output * output)
    }

    /// The gain at the output that a side takes when nothing bounds it.
    #[inline(always)]
    pub fn gain<R: Real>(&self, side: Side<R>, parent: f64) -> R {
        if self.alters_outputs() {
            return self.gain_at(side, self.output(side, parent));
        }
        let gradient = self.shrunk(side.gradient);
        gradient * gradient / (side.hessian + R::splat(self.l2))
    }

    /// The two sides' gains together, or minus infinity if their outputs run against `direction`.
    #[inline(always)]
    pub fn split_gain<R: Real>(
        &self,
        [left, right]: [Side<R>; 2],
        parent: f64,
        bounds: [Bounds<R>; 2],
        direction: i8,
    ) -> R {
        if !self.is_bounded {
            return self.gain(left, parent) + self.gain(right, parent);
        }
        let left_output = self.bounded_output(left, parent, bounds[0]);
        let right_output = self.bounded_output(right, parent, bounds[1]);
        let gain = self.gain_at(left, left_output) + self.gain_at(right, right_output);
        let rise = (right_output - left_output) * R::splat(direction.into());
        R::select(
            rise.less_than(R::splat(0.0)),
            R::splat(f64::NEG_INFINITY),
            gain,
        )
    }
}

#[inline(always)]
fn clip<R: Real>(value: R, limit: f64) -> R {
    value.at_least(R::splat(-limit)).at_most(R::splat(limit))
}
