//! The gain of one given split. The searches that do not follow LightGBM's scan share it.

use super::leaf::LeafSearch;
use crate::backend::cpu::histogram::Pairs;
use crate::simd::Real;
use crate::tree::{Condition, EPSILON, Feature, Regulariser, Side, Split, Sums, Totals};

/// What the two sides gain over their leaf, or minus infinity if either is too small.
#[inline(always)]
pub fn gain<R: Real>(
    leaf: &LeafSearch,
    regulariser: &Regulariser,
    [left, right]: [Side<R>; 2],
    direction: i8,
) -> R {
    let is_valid = R::splat(leaf.min_rows()).less_or_equal(left.rows.at_most(right.rows))
        & R::splat(leaf.settings.min_hessian).less_or_equal(left.hessian.at_most(right.hessian));
    let gain = if regulariser.is_newton() {
        // Over a common denominator, both sides take one division.
        let l2 = R::splat(regulariser.l2 + EPSILON);
        let (a, b) = (
            regulariser.shrunk(left.gradient),
            regulariser.shrunk(right.gradient),
        );
        let (a_hessian, b_hessian) = (left.hessian + l2, right.hessian + l2);
        (a * a * b_hessian + b * b * a_hessian) / (a_hessian * b_hessian)
    } else {
        let bounds = [leaf.query.bounds.splat(); 2];
        regulariser.split_gain([left, right], leaf.query.output, bounds, direction)
    };
    let excess = gain - R::splat(leaf.totals.gain_to_beat);
    R::select(is_valid, excess, R::splat(f64::NEG_INFINITY))
}

/// Both sides of the split that sends these sums left.
#[inline(always)]
pub fn sides(leaf: &LeafSearch, left: Sums) -> [Side; 2] {
    let side = |sums: Sums, rows| Side::new(Pairs::new(sums.gradient(), sums.hessian()), rows);
    let (Totals { sums, whole, .. }, rows) = (leaf.totals, leaf.rows_in(&left));
    [side(left, rows), side(sums - left, whole.rows - rows)]
}

/// The split that sends these sums left, if it gains more than `floor`.
#[inline(always)]
pub fn split(
    leaf: &LeafSearch,
    regulariser: &Regulariser,
    feature: &Feature,
    (left, condition): (Sums, Condition),
    floor: f64,
) -> Option<Split> {
    let (sides, query) = (sides(leaf, left), &leaf.query);
    let gain = gain(leaf, regulariser, sides, feature.monotone);
    (gain > floor).then(|| Split {
        feature: feature.position,
        condition,
        gain,
        left,
        outputs: sides.map(|side| regulariser.bounded_output(side, query.output, query.bounds)),
    })
}

/// The split at a threshold, with missing values on the better side. `below` are the sums of the
/// bins up to it, and `present` those of all but the missing bin.
#[inline(always)]
pub fn threshold_split(
    leaf: &LeafSearch,
    feature: &Feature,
    bin: u32,
    below: Sums,
    present: Sums,
) -> Option<Split> {
    let at = |left, missing_left, floor| {
        let candidate = (left, Condition::Threshold { bin, missing_left });
        split(leaf, &leaf.settings.regulariser, feature, candidate, floor)
    };
    if feature.missing_bin.is_none() || present == leaf.totals.sums {
        return at(below, !feature.prefers_missing_right, 0.0);
    }
    let missing_go_left = at(below + (leaf.totals.sums - present), true, 0.0);
    at(
        below,
        false,
        missing_go_left.as_ref().map_or(0.0, |split| split.gain),
    )
    .or(missing_go_left)
}
