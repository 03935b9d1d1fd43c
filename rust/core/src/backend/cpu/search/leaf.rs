//! What the search kernels know of the leaf that they search.

use std::sync::atomic::AtomicU64;

use crate::backend::RoundedGradients;
use crate::simd::Real;
use crate::tree::{Cost, Layer, LeafQuery, Settings, Split, Sums, Totals};

pub struct LeafSearch<'a> {
    pub query: LeafQuery<'a>,
    pub settings: &'a Settings,
    pub totals: Totals,
    pub layers: &'static [Layer],
    /// Whether every hessian is 1, so that their sums count rows.
    pub unit_hessians: bool,
    /// Each feature's CEGB cost in this leaf.
    pub costs: Option<Vec<Cost>>,
    /// The bits of the best gain in any finished part of the histogram, which lets later parts skip
    /// more features. It is `None` if each thread has one part, and so nothing to gain from it.
    pub best_gain: Option<AtomicU64>,
}

/// What searching one feature gave.
pub enum Outcome {
    /// No split leaves enough rows and hessian on both sides.
    TooSmall,
    /// No split gains enough.
    NoGain,
    Found(Split),
}

impl<'a> LeafSearch<'a> {
    pub fn new(
        query: LeafQuery<'a>,
        settings: &'a Settings,
        gradients: &RoundedGradients<'_>,
    ) -> Self {
        LeafSearch {
            settings,
            totals: Totals::new(settings, query.stats, query.output),
            query,
            layers: gradients.layers(),
            unit_hessians: gradients.has_unit_hessians(),
            costs: None,
            best_gain: None,
        }
    }

    #[inline(always)]
    pub fn needs_counts(&self) -> bool {
        self.settings.min_rows > 0.0 || self.settings.regulariser.smoothing > 0.0
    }

    /// The fewest rows on a side.
    #[inline(always)]
    pub fn min_rows(&self) -> f64 {
        match self.needs_counts() {
            true => self.settings.min_rows,
            false => f64::NEG_INFINITY,
        }
    }

    /// The rows that this much hessian stands for, as LightGBM estimates them.
    #[inline(always)]
    pub fn estimate_rows<R: Real>(&self, hessian: R) -> R {
        (hessian * R::splat(self.totals.rows_per_hessian)).rounded()
    }

    /// The rows in a bin: counted if the histogram counts them, and otherwise estimated.
    #[inline(always)]
    pub fn rows_in(&self, bin: &Sums) -> f64 {
        match self.layers.last() {
            Some(Layer::Rows) => bin.layer(Layer::Rows).hessian,
            _ => self.estimate_rows(bin.hessian()),
        }
    }
}
