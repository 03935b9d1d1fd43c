//! `random_thresholds`: one threshold for each numerical feature, among the bins that the leaf
//! spans.

use super::candidate;
use super::leaf::{LeafSearch, Outcome};
use crate::tree::{Feature, LeafQuery, Sums};

/// `up_to` gives the feature's running sums, over the first `len` bins.
#[inline(always)]
pub fn search(
    leaf: &LeafSearch,
    feature: &Feature,
    len: u32,
    up_to: impl Fn(u32) -> Sums,
) -> Outcome {
    let present = up_to(len - 1);
    let has_missing = feature.missing_bin.is_some() && present != leaf.totals.sums;
    let hessian_up_to = |bin: u32| up_to(bin).hessian();
    match draw_threshold(&leaf.query, feature, has_missing, (len, hessian_up_to)) {
        Some(bin) => candidate::threshold_split(leaf, feature, bin, up_to(bin), present)
            .map_or(Outcome::NoGain, Outcome::Found),
        None if has_missing => Outcome::NoGain,
        None => Outcome::TooSmall,
    }
}

/// A threshold that leaves rows on both sides, given the running hessians of the first `len` bins.
#[inline(always)]
pub fn draw_threshold(
    leaf: &LeafQuery,
    feature: &Feature,
    has_missing: bool,
    (len, up_to): (u32, impl Fn(u32) -> f64),
) -> Option<u32> {
    let present = up_to(len - 1);
    // Both bisections go on together, so that their loads overlap.
    let (mut first, mut last, mut width) = (0, 0, len);
    while width > 1 {
        let half = width / 2;
        first += half * u32::from(up_to(first + half - 1) <= 0.0);
        last += half * u32::from(up_to(last + half - 1) < present);
        width -= half;
    }
    // The last bin with rows can be a threshold too, if missing values are left to go right.
    let end = (last + u32::from(has_missing)).min(feature.num_bins - 1);
    (first < end).then(|| first + leaf.draw(feature, end - first).unwrap_or(0))
}
