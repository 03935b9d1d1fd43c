//! The best threshold of a numerical feature.

use super::counts::RowCounts;
use super::leaf::{LeafSearch, Outcome};
use crate::backend::cpu::histogram::{FeatureHistogram, PairX8, Pairs};
use crate::simd::{F64Array, F64x8, Real, WIDTH};
use crate::tree::{Bounds, ChildBounds, Condition, EPSILON, Feature, Layer, Side, Split, Sums};

/// A scan over a feature's thresholds, eight at a time, with missing values sent one way.
#[derive(Clone, Copy)]
struct Scan<'a> {
    leaf: &'a LeafSearch<'a>,
    main: &'a [PairX8],
    remainder: Option<&'a [PairX8]>,
    counts: &'a RowCounts<'a>,
    missing_left: bool,
    /// What the left side holds besides its bins: the missing values, if they go left.
    extra: Sums,
    extra_rows: f64,
}

impl Scan<'_> {
    /// The left and the right sums of eight thresholds, in one layer.
    #[inline(always)]
    fn sums<V: F64x8>(&self, running: &PairX8, layer: Layer) -> [Pairs<V>; 2] {
        let left = running.load() + Pairs::splat(self.extra.layer(layer));
        let total = Pairs::splat(self.leaf.totals.sums.layer(layer));
        [left, total - left]
    }

    /// Both sides of eight thresholds, and which of them leave enough on each.
    #[inline(always)]
    fn sides<V: F64x8>(&self, vector: usize) -> ([Side<V>; 2], V::Mask) {
        let (leaf, limits) = (self.leaf, &self.leaf.settings);
        let [mut left, mut right] = self.sums::<V>(&self.main[vector], Layer::Main);
        if let Some(remainder) = self.remainder {
            let remainder = self.sums::<V>(&remainder[vector], Layer::Remainder);
            (left, right) = (left + remainder[0], right + remainder[1]);
        }
        let left_rows = V::load(self.counts.at(vector)) + V::splat(self.extra_rows);
        let right_rows = V::splat(leaf.totals.whole.rows) - left_rows;
        let is_valid = V::splat(leaf.min_rows()).less_or_equal(left_rows.at_most(right_rows))
            & V::splat(limits.min_hessian).less_or_equal(left.hessian.at_most(right.hessian));
        let padding = V::splat(EPSILON);
        (left.hessian, right.hessian) = match self.remainder {
            Some(_) => (left.hessian + padding, right.hessian + padding),
            None => padded_hessians(leaf, (left.hessian, right.hessian), self.missing_left),
        };
        let sides = [Side::new(left, left_rows), Side::new(right, right_rows)];
        (sides, is_valid)
    }

    /// The best gain among the bins from `first` to `last`, its bin, and whether any was valid.
    #[inline(always)]
    fn best<V: F64x8>(
        &self,
        (first, last): (u32, u32),
        direction: i8,
        bounds: &[ChildBounds<F64Array>],
    ) -> (f64, u32, bool) {
        let (regulariser, parent) = (&self.leaf.settings.regulariser, self.leaf.query.output);
        let none = V::splat(f64::NEG_INFINITY);
        let (mut best, mut best_bins, mut any_valid) = (none, V::splat(0.0), 0);
        for vector in first as usize / WIDTH..=last as usize / WIDTH {
            let (sides, is_valid) = self.sides::<V>(vector);
            let bins = V::lane_indices() + V::splat((vector * WIDTH) as f64);
            let in_range = V::splat(first.into()).less_or_equal(bins)
                & bins.less_or_equal(V::splat(last.into()));
            let bounds = self.bounds_at::<V>(vector, bounds);
            let gain = regulariser.split_gain(sides, parent, bounds, direction);
            let gain = V::select(is_valid & in_range, gain, none);
            // Of tied thresholds, LightGBM keeps the highest if missing values go left.
            let wins = match self.missing_left {
                true => best.less_or_equal(gain),
                false => best.less_than(gain),
            };
            best = V::select(wins, gain, best);
            best_bins = V::select(wins, bins, best_bins);
            any_valid |= V::bits(is_valid);
        }

        let gain = best.to_array().greatest();
        let sign = if self.missing_left { 1.0 } else { -1.0 };
        let is_best = V::splat(gain).less_or_equal(best);
        let tied = V::select(is_best, best_bins * V::splat(sign), none);
        let bin = (tied.to_array().greatest() * sign) as u32;
        (gain, bin, any_valid != 0)
    }

    #[inline(always)]
    fn bounds_at<V: F64x8>(&self, index: usize, all: &[ChildBounds<F64Array>]) -> ChildBounds<V> {
        match all.get(index) {
            Some([left, right]) => [load(left), load(right)],
            None => [self.leaf.query.bounds.splat(); 2],
        }
    }

    #[inline(always)]
    fn outputs<V: F64x8>(&self, bin: u32, bounds: &[ChildBounds<F64Array>]) -> [f64; 2] {
        let (vector, lane) = (bin as usize / WIDTH, bin as usize % WIDTH);
        let [left, right] = self.sides::<V>(vector).0;
        let bounds = self.bounds_at::<V>(vector, bounds);
        let (regulariser, parent) = (&self.leaf.settings.regulariser, self.leaf.query.output);
        let left = regulariser.bounded_output(left, parent, bounds[0]);
        let right = regulariser.bounded_output(right, parent, bounds[1]);
        [left.to_array().0[lane], right.to_array().0[lane]]
    }
}

/// LightGBM pads the hessian of the side that its scan sums, and finds the other by subtraction.
/// Rounding as it does settles near-ties its way.
#[inline(always)]
pub fn padded_hessians<R: Real>(
    leaf: &LeafSearch,
    (left, right): (R, R),
    missing_left: bool,
) -> (R, R) {
    let (padding, whole) = (R::splat(EPSILON), R::splat(leaf.totals.whole.hessian));
    let summed = if missing_left { right } else { left } + padding;
    let other = (whole - summed).at_least(padding);
    match missing_left {
        true => (other, summed),
        false => (summed, other),
    }
}

#[inline(always)]
fn load<V: F64x8>(bounds: &Bounds<F64Array>) -> Bounds<V> {
    let (min, max) = (V::load(&bounds.min), V::load(&bounds.max));
    Bounds { min, max }
}

/// Fills `out` with the children's bounds at each threshold, or empties it if they are the leaf's
/// own throughout.
#[inline(always)]
fn bounds_by_threshold<V: F64x8>(
    leaf: &LeafSearch,
    feature: &Feature,
    missing_left: bool,
    out: &mut Vec<ChildBounds<F64Array>>,
) {
    out.clear();
    let is_bounded = leaf.query.bounds != Bounds::OPEN;
    let Some(neighbourhood) = leaf.query.neighbourhood.filter(|_| is_bounded) else {
        return;
    };
    let constraints = neighbourhood.constraints(feature.position);
    let mut common = Bounds::OPEN;
    for constraint in constraints.clone().filter(|each| each.covers_all) {
        common = common.intersect(constraint.bounds);
        if common == leaf.query.bounds {
            return;
        }
    }
    let last = feature.num_bins - 1;
    for _ in 0..=last as usize / WIDTH {
        out.push([common.splat(); 2]);
    }
    for constraint in constraints.filter(|each| common.intersect(each.bounds) != common) {
        if let Some((first_bin, last_bin)) = constraint.bins {
            tighten::<V>(out, true, first_bin.min(last), constraint.bounds);
            if last_bin > 0 {
                tighten::<V>(out, false, last.min(last_bin - 1), constraint.bounds);
            }
        }
        if constraint.covers_missing {
            let bin = if missing_left { 0 } else { last };
            tighten::<V>(out, missing_left, bin, constraint.bounds);
        }
    }
}

/// Tightens the left child's bounds at the thresholds from `bin` up, or the right child's from
/// `bin` down. A child's bounds only tighten as it grows, so this stops where they are tight
/// already.
#[inline(always)]
fn tighten<V: F64x8>(out: &mut [ChildBounds<F64Array>], is_left: bool, bin: u32, new: Bounds) {
    let (mut index, lane) = (bin as usize / WIDTH, bin as usize % WIDTH);
    let mut lanes = match is_left {
        true => u8::MAX << lane,
        false => u8::MAX >> (WIDTH - 1 - lane),
    };
    while let Some(sides) = out.get_mut(index) {
        let side = &mut sides[usize::from(!is_left)];
        let (old, new) = (load::<V>(side), new.splat::<V>());
        let (rises, falls) = (old.min.less_than(new.min), new.max.less_than(old.max));
        if V::bits(rises | falls) & lanes == 0 {
            break;
        }
        side.min = V::select(rises & V::mask(lanes), new.min, old.min).to_array();
        side.max = V::select(falls & V::mask(lanes), new.max, old.max).to_array();
        index = index.wrapping_add_signed(if is_left { 1 } else { -1 });
        lanes = u8::MAX;
    }
}

#[inline(always)]
pub fn search<V: F64x8>(
    leaf: &LeafSearch,
    feature: &Feature,
    histogram: FeatureHistogram,
    counts: &mut Vec<F64Array>,
    bounds: &mut Vec<ChildBounds<F64Array>>,
) -> Outcome {
    if feature.num_bins < 2 {
        return Outcome::TooSmall;
    }
    let main = histogram.main();
    let counts = &RowCounts::new::<V>(leaf, feature, histogram, counts);
    let extra_rows = counts.extra_rows;
    let missing = match feature.missing_bin {
        Some(_) => leaf.totals.sums - histogram.present(),
        None => Sums::default(),
    };
    let missing_go_left = Scan {
        leaf,
        main,
        remainder: histogram.layer(Layer::Remainder),
        counts,
        missing_left: true,
        extra: missing,
        extra_rows: extra_rows[0],
    };
    let missing_go_right = Scan {
        missing_left: false,
        extra: Sums::default(),
        extra_rows: extra_rows[1],
        ..missing_go_left
    };
    // With nothing missing in this leaf, the second scan would only repeat the first.
    let both_ways = feature.missing_bin.is_some()
        && ((leaf.needs_counts() && extra_rows[0] != extra_rows[1]) || missing != Sums::default());

    let last = feature.num_bins - 2;
    let range = feature.draw(last).map_or((0, last), |bin| (bin, bin));
    let mut outcome = Outcome::TooSmall;
    let mut gain_to_beat = leaf.totals.gain_to_beat;
    let scans = match feature.prefers_missing_right {
        true => [&missing_go_right, &missing_go_left],
        false => [&missing_go_left, &missing_go_right],
    };
    for scan in &scans[..1 + usize::from(both_ways)] {
        bounds_by_threshold::<V>(leaf, feature, scan.missing_left, bounds);
        let (gain, bin, is_valid) = scan.best::<V>(range, feature.monotone, bounds);
        if gain > gain_to_beat {
            gain_to_beat = gain;
            outcome = Outcome::Found(Split {
                feature: feature.position,
                condition: Condition::Threshold {
                    bin,
                    missing_left: scan.missing_left,
                },
                gain: gain - leaf.totals.gain_to_beat,
                left: histogram.up_to(bin as usize) + scan.extra,
                outputs: scan.outputs::<V>(bin, bounds),
            });
        } else if is_valid && matches!(outcome, Outcome::TooSmall) {
            outcome = Outcome::NoGain;
        }
    }
    outcome
}
