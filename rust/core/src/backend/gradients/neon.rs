//! Gathers and rounds a row's gradient and hessian as one NEON register. The compiler would take
//! them one at a time.

use std::arch::aarch64::*;

use bytemuck::cast;

use super::{Grid, RoundedGradients};
use crate::simd::neon::greatest;
use crate::tree::GradientPair;

/// As [`RoundedGradients::gather_rounded`], for the main layer.
#[target_feature(enable = "neon")]
pub fn gather_rounded(all: &RoundedGradients<'_>, rows: &[u32], cells: &mut [GradientPair]) {
    let grids = [all.gradient_grid, all.hessian_grid];
    let shifts: float64x2_t = cast(grids.map(|grid| grid.main * Grid::ROUNDING_SHIFT));
    let rounded = |pair: [f32; 2]| -> GradientPair {
        cast(vsubq_f64(
            vaddq_f64(vcvt_f64_f32(cast(pair)), shifts),
            shifts,
        ))
    };
    let last = greatest(rows) as usize;
    let gradients = &all.gradients[..=last];
    // SAFETY: both arrays are cut to end at the last row.
    let at = |values: &[f32], row: usize| unsafe { *values.get_unchecked(row) };
    match all.hessians.map(|hessians| &hessians[..=last]) {
        Some(hessians) => super::gather(rows, cells, rounded, |row| {
            [at(gradients, row), at(hessians, row)]
        }),
        None => super::gather(rows, cells, rounded, |row| [at(gradients, row), 1.0]),
    }
}
