//! Sums of gradients and hessians.
//!
//! A back end rounds every gradient and hessian to a multiple of one small step, chosen so that any
//! sum stays under 2^53 steps. The doubles then act as integers: adding and subtracting are exact,
//! so the order of the rows, and the number of threads or workers, never changes a sum.

use std::ops::{Add, AddAssign, Sub};

use bytemuck::{Pod, Zeroable};

/// One row's gradient and hessian, or the sums of several. A back end may make `R` several numbers
/// side by side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Zeroable)]
#[repr(C, align(16))]
pub struct GradientPair<R = f64> {
    pub gradient: R,
    pub hessian: R,
}

// SAFETY: two doubles fill its 16 bytes, and any bits are a double.
unsafe impl Pod for GradientPair {}

impl GradientPair {
    pub const ZERO: Self = Self::new(0.0, 0.0);
}

impl<R> GradientPair<R> {
    #[inline(always)]
    pub const fn new(gradient: R, hessian: R) -> Self {
        GradientPair { gradient, hessian }
    }
}

impl<R: Add<Output = R>> Add for GradientPair<R> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::new(self.gradient + other.gradient, self.hessian + other.hessian)
    }
}

impl AddAssign for GradientPair {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl<R: Sub<Output = R>> Sub for GradientPair<R> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self::new(self.gradient - other.gradient, self.hessian - other.hessian)
    }
}

/// Which quantity a sum is of. Nearly all trees need only `Main`; a histogram has a copy
/// for each layer in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    /// Gradients and hessians rounded to the step.
    Main,
    /// What that rounding left over, for values of very different sizes.
    Remainder,
    /// The number of rows, held as a hessian, for when estimating it from hessians will not do.
    Rows,
}

pub const MAX_LAYERS: usize = 3;

/// A pair for each [`Layer`]. Layers not in use are zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sums(pub [GradientPair; MAX_LAYERS]);

impl Sums {
    #[inline(always)]
    pub fn layer(&self, layer: Layer) -> GradientPair {
        self.0[layer as usize]
    }

    #[inline(always)]
    pub fn gradient(&self) -> f64 {
        self.layer(Layer::Main).gradient + self.layer(Layer::Remainder).gradient
    }

    #[inline(always)]
    pub fn hessian(&self) -> f64 {
        self.layer(Layer::Main).hessian + self.layer(Layer::Remainder).hessian
    }
}

impl Add for Sums {
    type Output = Sums;

    #[inline(always)]
    fn add(self, Sums([a, b, c]): Sums) -> Sums {
        Sums([self.0[0] + a, self.0[1] + b, self.0[2] + c])
    }
}

impl std::iter::Sum for Sums {
    fn sum<I: Iterator<Item = Sums>>(parts: I) -> Sums {
        parts.fold(Sums::default(), Add::add)
    }
}

impl Sub for Sums {
    type Output = Sums;

    #[inline(always)]
    fn sub(self, Sums([a, b, c]): Sums) -> Sums {
        Sums([self.0[0] - a, self.0[1] - b, self.0[2] - c])
    }
}

/// The sums over a leaf's rows, and their number.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LeafStats {
    pub sums: Sums,
    pub rows: usize,
}

impl LeafStats {
    pub fn new(sums: Sums, rows: usize) -> Self {
        LeafStats { sums, rows }
    }
}

impl Sub for LeafStats {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(self.sums - other.sums, self.rows - other.rows)
    }
}
