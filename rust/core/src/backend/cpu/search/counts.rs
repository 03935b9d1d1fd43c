//! The number of rows on the left of each threshold. Histograms hold no counts, so unless every
//! hessian is 1 they are estimated from the hessians, as in LightGBM.

use super::leaf::LeafSearch;
use crate::backend::cpu::histogram::FeatureHistogram;
use crate::simd::{F64Array, F64x8, WIDTH};
use crate::tree::{Feature, Layer};

/// A feature's running row counts.
pub struct RowCounts<'a> {
    /// The counts of eight bins are in every `stride`th of these.
    pub arrays: &'a [F64Array],
    stride: usize,
    /// The left side's further rows, when missing values go left and when they go right.
    pub extra_rows: [f64; 2],
}

impl<'a> RowCounts<'a> {
    #[inline(always)]
    pub fn at(&self, vector: usize) -> &'a F64Array {
        &self.arrays[vector * self.stride]
    }

    #[inline(always)]
    pub fn new<V: F64x8>(
        leaf: &LeafSearch,
        feature: &Feature,
        histogram: FeatureHistogram<'a>,
        buffer: &'a mut Vec<F64Array>,
    ) -> Self {
        let main = histogram.main();
        let exact_counts = if leaf.unit_hessians {
            Some(main)
        } else {
            histogram.layer(Layer::Rows)
        };
        let (arrays, stride) = match exact_counts {
            Some(vectors) => (&bytemuck::cast_slice(vectors)[1..], 2),
            // Any stand-in will do when no limit or smoothing reads them.
            None if !leaf.needs_counts() && !feature.is_categorical => {
                (&bytemuck::cast_slice(main)[1..], 2)
            }
            None => {
                estimate_counts::<V>(leaf, &histogram, buffer);
                (buffer.as_slice(), 1)
            }
        };
        let last: &F64Array = &arrays[(main.len() - 1) * stride];
        let uncounted = leaf.totals.whole.rows - last.0[WIDTH - 1];
        let mut extra_rows = [uncounted, 0.0];
        if feature.infers_first_bin && exact_counts.is_none() && leaf.needs_counts() {
            extra_rows[1] = uncounted - leaf.rows_in(&(leaf.totals.sums - histogram.present()));
        }
        RowCounts {
            arrays,
            stride,
            extra_rows,
        }
    }
}

/// Running sums of each bin's rows, estimated from its share of the leaf's hessian.
#[inline(always)]
fn estimate_counts<V: F64x8>(
    leaf: &LeafSearch,
    histogram: &FeatureHistogram,
    out: &mut Vec<F64Array>,
) {
    let (main, remainder) = (histogram.main(), histogram.layer(Layer::Remainder));
    if out.len() < main.len() {
        out.resize(main.len(), F64Array::default());
    }
    let (mut before, mut rows) = (V::splat(0.0), V::splat(0.0));
    macro_rules! count {
        ($out:ident, $running:expr) => {
            let running = $running;
            let counts = leaf.estimate_rows(running - running.shifted_after(before));
            let counts = counts.running_sums();
            *$out = (rows + counts).to_array();
            (before, rows) = (running, rows + counts.last());
        };
    }
    if let Some(remainder) = remainder {
        for ((vector, remainder), out) in main.iter().zip(remainder).zip(out) {
            count!(out, V::load(&vector.hessian) + V::load(&remainder.hessian));
        }
    } else {
        for (vector, out) in main.iter().zip(out) {
            count!(out, V::load(&vector.hessian));
        }
    }
}
