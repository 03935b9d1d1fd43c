//! Eight gradient pairs at a time, in memory and in registers.

use std::ops::{Add, Sub};

use bytemuck::{Pod, Zeroable};

use crate::simd::{F64Array, F64x8, Real, WIDTH};
use crate::tree::{GradientPair, Side};

/// Eight cells of a scratch histogram, aligned for vector loads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct CellChunk(pub [GradientPair; WIDTH]);

/// One *vector* of a histogram: the running sums at eight bins of one feature, or at one bin of each
/// feature in a block.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct PairX8 {
    pub gradients: F64Array,
    pub hessians: F64Array,
}

impl PairX8 {
    #[inline(always)]
    pub fn load<V: F64x8>(&self) -> Pairs<V> {
        Pairs::new((V::load(&self.gradients), V::load(&self.hessians)))
    }

    #[inline(always)]
    pub fn store<V: F64x8>(&mut self, pairs: Pairs<V>) {
        (self.gradients, self.hessians) = (pairs.gradient.to_array(), pairs.hessian.to_array());
    }

    #[inline(always)]
    pub fn subtract<V: F64x8>(&mut self, pairs: Pairs<V>) {
        self.store(self.load() - pairs);
    }

    pub fn plus(mut self, other: PairX8) -> PairX8 {
        self.store(self.load::<F64Array>() + other.load());
        self
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> GradientPair {
        GradientPair::new(self.gradients.0[lane], self.hessians.0[lane])
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, sums: GradientPair) {
        (self.gradients.0[lane], self.hessians.0[lane]) = (sums.gradient, sums.hessian);
    }
}

/// Gradients and hessians in registers.
#[derive(Clone, Copy)]
pub struct Pairs<R> {
    pub gradient: R,
    pub hessian: R,
}

impl<R: Real> Pairs<R> {
    #[inline(always)]
    pub fn new((gradient, hessian): (R, R)) -> Self {
        Pairs { gradient, hessian }
    }

    #[inline(always)]
    pub fn splat(pair: GradientPair) -> Self {
        Self::new((R::splat(pair.gradient), R::splat(pair.hessian)))
    }

    #[inline(always)]
    pub fn select(mask: R::Mask, yes: Self, no: Self) -> Self {
        let gradient = R::select(mask, yes.gradient, no.gradient);
        Self::new((gradient, R::select(mask, yes.hessian, no.hessian)))
    }

    /// These pairs where the mask is set, and zero elsewhere.
    #[inline(always)]
    pub fn masked(self, mask: R::Mask) -> Self {
        Self::select(mask, self, Self::splat(GradientPair::ZERO))
    }

    #[inline(always)]
    pub fn side(self, rows: R) -> Side<R> {
        let Pairs { gradient, hessian } = self;
        Side {
            gradient,
            hessian,
            rows,
        }
    }
}

impl<R: Real> Add for Pairs<R> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::new((self.gradient + other.gradient, self.hessian + other.hessian))
    }
}

impl<R: Real> Sub for Pairs<R> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self::new((self.gradient - other.gradient, self.hessian - other.hessian))
    }
}
