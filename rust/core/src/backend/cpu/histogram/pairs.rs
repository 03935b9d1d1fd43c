//! Eight gradient pairs at a time, in memory and in registers.

use bytemuck::{Pod, Zeroable};

use crate::simd::{F64Array, F64x8, Real, WIDTH};
use crate::tree::GradientPair;

/// Eight cells of a scratch histogram, aligned for vector loads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct CellChunk(pub [GradientPair; WIDTH]);

/// One *vector* of a histogram: the running sums at eight bins of one feature, or at one bin of
/// each feature in a block.
pub type PairX8 = GradientPair<F64Array>;

// SAFETY: two arrays of doubles, each as large as its alignment, leave no padding.
unsafe impl Pod for PairX8 {}

/// Gradients and hessians in registers.
pub type Pairs<V> = GradientPair<V>;

impl PairX8 {
    #[inline(always)]
    pub fn load<V: F64x8>(&self) -> Pairs<V> {
        Pairs::new(V::load(&self.gradient), V::load(&self.hessian))
    }

    #[inline(always)]
    pub fn store<V: F64x8>(&mut self, pairs: Pairs<V>) {
        *self = Self::new(pairs.gradient.to_array(), pairs.hessian.to_array());
    }

    #[inline(always)]
    pub fn subtract<V: F64x8>(&mut self, pairs: Pairs<V>) {
        self.store(self.load() - pairs);
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> GradientPair {
        GradientPair::new(self.gradient.0[lane], self.hessian.0[lane])
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, sums: GradientPair) {
        (self.gradient.0[lane], self.hessian.0[lane]) = (sums.gradient, sums.hessian);
    }
}

impl<V: Real> Pairs<V> {
    #[inline(always)]
    pub fn splat(pair: GradientPair) -> Self {
        Self::new(V::splat(pair.gradient), V::splat(pair.hessian))
    }

    #[inline(always)]
    pub fn of((gradient, hessian): (V, V)) -> Self {
        Self::new(gradient, hessian)
    }

    #[inline(always)]
    pub fn select(mask: V::Mask, yes: Self, no: Self) -> Self {
        let gradient = V::select(mask, yes.gradient, no.gradient);
        Self::new(gradient, V::select(mask, yes.hessian, no.hessian))
    }

    /// These pairs where the mask is set, and zero elsewhere.
    #[inline(always)]
    pub fn masked(self, mask: V::Mask) -> Self {
        Self::select(mask, self, Self::splat(GradientPair::ZERO))
    }
}
