//! The best threshold of a numerical feature.

use super::gain::{Bounds, EPSILON, Side};
use super::scan::Workspace;
use super::screen::Verdict;
use super::search::{Feature, LeafSearch};
use super::split::{ChildBounds, Cut, Outcome, Split};
use crate::backend::{Cell, FeatureHistogram, Layer, Step, Sums};
use crate::simd::{F64Array, F64x8, Real, WIDTH};

/// The candidates that send missing values one way.
#[derive(Clone, Copy)]
struct Scan<'a> {
    leaf: &'a LeafSearch<'a>,
    coarse: &'a [Step],
    fine: Option<&'a [Step]>,
    counts: &'a Counts<'a>,
    missing_left: bool,
    /// What the left side holds besides its bins.
    extra: Sums,
    extra_rows: f64,
}

impl Scan<'_> {
    /// The left gradients and hessians of eight thresholds in one layer, then the right ones.
    #[inline(always)]
    fn sums<V: F64x8>(&self, step: &Step, layer: Layer) -> [V; 4] {
        let (extra, total) = (self.extra.layer(layer), self.leaf.totals.sums.layer(layer));
        let gradient = V::load(&step.gradients) + V::splat(extra.gradient);
        let hessian = V::load(&step.hessians) + V::splat(extra.hessian);
        [
            gradient,
            hessian,
            V::splat(total.gradient) - gradient,
            V::splat(total.hessian) - hessian,
        ]
    }

    /// Both sides of eight thresholds, and which of them leave enough on each.
    #[inline(always)]
    fn sides<V: F64x8>(&self, step: usize) -> ([Side<V>; 2], V::Mask) {
        let (leaf, limits) = (self.leaf, &self.leaf.settings);

        let mut sums = self.sums::<V>(&self.coarse[step], Layer::Coarse);
        if let Some(fine) = self.fine {
            let fine = self.sums::<V>(&fine[step], Layer::Fine);
            sums = [
                sums[0] + fine[0],
                sums[1] + fine[1],
                sums[2] + fine[2],
                sums[3] + fine[3],
            ];
        }
        let [left_gradient, left_hessian, right_gradient, right_hessian] = sums;
        let left_rows = V::load(self.counts.line(step)) + V::splat(self.extra_rows);
        let right_rows = V::splat(leaf.totals.whole.rows) - left_rows;
        let has_room = V::splat(leaf.min_rows()).less_or_equal(left_rows.at_most(right_rows))
            & V::splat(limits.min_hessian).less_or_equal(left_hessian.at_most(right_hessian));

        let hessians = match self.fine {
            Some(_) => (
                left_hessian + V::splat(EPSILON),
                right_hessian + V::splat(EPSILON),
            ),
            None => padded(leaf, (left_hessian, right_hessian), self.missing_left),
        };
        let left = Side {
            gradient: left_gradient,
            hessian: hessians.0,
            rows: left_rows,
        };
        let right = Side {
            gradient: right_gradient,
            hessian: hessians.1,
            rows: right_rows,
        };
        ([left, right], has_room)
    }

    /// The best gain among the bins from `first` to `last`, its bin, and whether any had room.
    #[inline(always)]
    fn best<V: F64x8>(
        &self,
        (first, last): (u32, u32),
        direction: i8,
        bounds: &[ChildBounds<F64Array>],
    ) -> (f64, u32, bool) {
        let leaf = self.leaf;
        let none = V::splat(f64::NEG_INFINITY);
        let (mut best, mut best_bins, mut any_room) = (none, V::splat(0.0), 0);
        for step in first as usize / WIDTH..=last as usize / WIDTH {
            let (sides, has_room) = self.sides::<V>(step);
            let bins = V::lane_indices() + V::splat((step * WIDTH) as f64);
            let in_range = V::splat(first.into()).less_or_equal(bins)
                & bins.less_or_equal(V::splat(last.into()));
            let bounds = self.bounds_at::<V>(step, bounds);
            let gain = leaf
                .settings
                .regulariser
                .split_gain(sides, leaf.output, bounds, direction);
            let gain = V::select(has_room & in_range, gain, none);
            // Across empty bins, the scan with missing values on the left keeps the highest.
            let wins = if self.missing_left {
                best.less_or_equal(gain)
            } else {
                best.less_than(gain)
            };
            best = V::select(wins, gain, best);
            best_bins = V::select(wins, bins, best_bins);
            any_room |= V::bits(has_room);
        }

        let gain = best.to_array().greatest();
        let sign = if self.missing_left { 1.0 } else { -1.0 };
        let tied = V::select(
            V::splat(gain).less_or_equal(best),
            best_bins * V::splat(sign),
            none,
        );
        (
            gain,
            (tied.to_array().greatest() * sign) as u32,
            any_room != 0,
        )
    }

    #[inline(always)]
    fn bounds_at<V: F64x8>(&self, step: usize, bounds: &[ChildBounds<F64Array>]) -> ChildBounds<V> {
        match bounds.get(step) {
            Some([left, right]) => [left.load(), right.load()],
            None => [self.leaf.bounds.splat(); 2],
        }
    }

    #[inline(always)]
    fn outputs<V: F64x8>(&self, bin: u32, bounds: &[ChildBounds<F64Array>]) -> [f64; 2] {
        let (step, place) = (bin as usize / WIDTH, bin as usize % WIDTH);
        let ([left, right], bounds) = (self.sides::<V>(step).0, self.bounds_at::<V>(step, bounds));
        let (regulariser, parent) = (&self.leaf.settings.regulariser, self.leaf.output);
        [
            regulariser
                .bounded_output(left, parent, bounds[0])
                .to_array()
                .0[place],
            regulariser
                .bounded_output(right, parent, bounds[1])
                .to_array()
                .0[place],
        ]
    }
}

/// LightGBM pads the hessian of the side that its scan sums, and finds the other by subtraction.
/// Rounding as it does settles near-ties its way.
#[inline(always)]
fn padded<R: Real>(leaf: &LeafSearch, (left, right): (R, R), missing_left: bool) -> (R, R) {
    let (padding, whole) = (R::splat(EPSILON), R::splat(leaf.totals.whole.hessian));
    let summed = if missing_left { right } else { left } + padding;
    let other = (whole - summed).at_least(padding);
    if missing_left {
        (other, summed)
    } else {
        (summed, other)
    }
}

/// Exactly what [`search`] finds for a feature of two bins, where a [`super::screen::Screen`] applies.
/// It takes the sums in the first bin. Such features often tie, which the screen cannot settle.
#[inline(always)]
pub fn judge_two_bins(leaf: &LeafSearch, Cell { gradient, hessian }: Cell) -> Verdict {
    let (totals, settings) = (&leaf.totals, leaf.settings);
    let total = totals.sums.layer(Layer::Coarse);
    let right_hessian = total.hessian - hessian;
    let right_rows = leaf.estimate_rows(right_hessian);
    let left_rows = totals.whole.rows - right_rows;
    if (left_rows.at_most(right_rows) < leaf.min_rows())
        | (hessian.at_most(right_hessian) < settings.min_hessian)
    {
        return Verdict::Settled(Outcome::NoRoom);
    }
    let hessians = padded(leaf, (hessian, right_hessian), true);
    let side = |gradient, hessian, rows| {
        settings.regulariser.gain(
            Side {
                gradient,
                hessian,
                rows,
            },
            leaf.output,
        )
    };
    let gain = side(gradient, hessians.0, left_rows)
        + side(total.gradient - gradient, hessians.1, right_rows);
    match gain > totals.gain_to_beat {
        true => Verdict::Exactly(gain - totals.gain_to_beat),
        false => Verdict::Settled(Outcome::NoGain),
    }
}

/// Running sums of each bin's rows, estimated from its share of the leaf's hessian.
#[inline(always)]
fn estimate_counts<V: F64x8>(
    leaf: &LeafSearch,
    histogram: &FeatureHistogram,
    out: &mut Vec<F64Array>,
) {
    let (coarse, fine) = (histogram.coarse(), histogram.layer(Layer::Fine));
    if out.len() < coarse.len() {
        out.resize(coarse.len(), F64Array::default());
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
    if let Some(fine) = fine {
        for ((step, fine), out) in coarse.iter().zip(fine).zip(out) {
            count!(out, V::load(&step.hessians) + V::load(&fine.hessians));
        }
    } else {
        for (step, out) in coarse.iter().zip(out) {
            count!(out, V::load(&step.hessians));
        }
    }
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
    let Some(surroundings) = leaf
        .surroundings
        .as_ref()
        .filter(|_| leaf.bounds != Bounds::OPEN)
    else {
        return;
    };
    let constraints = surroundings.constraints(feature.position);
    let mut common = Bounds::OPEN;
    for constraint in constraints.clone().filter(|each| each.covers_all) {
        common = common.intersect(constraint.bounds);
        if common == leaf.bounds {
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

/// Tightens the left child's bounds at the thresholds from `bin` up, or the right child's from `bin`
/// down. A child's bounds only tighten as it grows, so this stops where they are tight already.
#[inline(always)]
fn tighten<V: F64x8>(out: &mut [ChildBounds<F64Array>], is_left: bool, bin: u32, new: Bounds) {
    let (mut index, lane) = (bin as usize / WIDTH, bin as usize % WIDTH);
    let mut lanes = match is_left {
        true => u8::MAX << lane,
        false => u8::MAX >> (WIDTH - 1 - lane),
    };
    while let Some(sides) = out.get_mut(index) {
        let side = &mut sides[usize::from(!is_left)];
        let (old, new) = (side.load::<V>(), new.splat::<V>());
        let (rises, falls) = (old.min.less_than(new.min), new.max.less_than(old.max));
        if V::bits(rises | falls) & lanes == 0 {
            break;
        }
        side.min = V::select(rises & V::mask(lanes), new.min, old.min).to_array();
        side.max = V::select(falls & V::mask(lanes), new.max, old.max).to_array();
        (index, lanes) = (
            index.wrapping_add_signed(if is_left { 1 } else { -1 }),
            u8::MAX,
        );
    }
}

/// A feature's running row counts.
pub struct Counts<'a> {
    /// A line for each `stride` of them.
    pub lines: &'a [F64Array],
    stride: usize,
    /// The rows that the left side has besides, when missing values go there and when they do not.
    pub extra_rows: [f64; 2],
}

impl<'a> Counts<'a> {
    #[inline(always)]
    pub fn line(&self, step: usize) -> &'a F64Array {
        &self.lines[step * self.stride]
    }

    #[inline(always)]
    pub fn new<V: F64x8>(
        leaf: &LeafSearch,
        feature: &Feature,
        histogram: FeatureHistogram<'a>,
        room: &'a mut Vec<F64Array>,
    ) -> Self {
        let coarse = histogram.coarse();
        let exact_counts = if leaf.unit_hessians {
            Some(coarse)
        } else {
            histogram.layer(Layer::Rows)
        };
        let (lines, stride) = match exact_counts {
            Some(steps) => (&bytemuck::cast_slice(steps)[1..], 2),
            // Any stand-in will do when no limit or smoothing reads them.
            None if !leaf.needs_counts() && !feature.is_categorical => {
                (&bytemuck::cast_slice(coarse)[1..], 2)
            }
            None => {
                estimate_counts::<V>(leaf, &histogram, room);
                (room.as_slice(), 1)
            }
        };
        let last: &F64Array = &lines[(coarse.len() - 1) * stride];
        let uncounted = leaf.totals.whole.rows - last.0[WIDTH - 1];
        let mut extra_rows = [uncounted, 0.0];
        if feature.infers_first_bin && exact_counts.is_none() && leaf.needs_counts() {
            extra_rows[1] = uncounted - leaf.rows_in(&(leaf.totals.sums - histogram.present()));
        }
        Counts {
            lines,
            stride,
            extra_rows,
        }
    }
}

#[inline(always)]
pub fn search<V: F64x8>(
    leaf: &LeafSearch,
    feature: &Feature,
    histogram: FeatureHistogram,
    workspace: &mut Workspace,
) -> Outcome {
    if feature.num_bins < 2 {
        return Outcome::NoRoom;
    }
    let coarse = histogram.coarse();
    let counts = &Counts::new::<V>(leaf, feature, histogram, &mut workspace.counts);
    let extra_rows = counts.extra_rows;
    let missing = match feature.missing_bin {
        Some(_) => leaf.totals.sums - histogram.present(),
        None => Sums::default(),
    };
    let leftward = Scan {
        leaf,
        coarse,
        fine: histogram.layer(Layer::Fine),
        counts,
        missing_left: true,
        extra: missing,
        extra_rows: extra_rows[0],
    };
    let rightward = Scan {
        missing_left: false,
        extra: Sums::default(),
        extra_rows: extra_rows[1],
        ..leftward
    };
    // With nothing missing in this leaf, the second scan would only repeat the first.
    let both_ways = feature.missing_bin.is_some()
        && ((leaf.needs_counts() && extra_rows[0] != extra_rows[1]) || missing != Sums::default());

    let last = feature.num_bins - 2;
    let range = feature.draw(last).map_or((0, last), |bin| (bin, bin));
    let mut outcome = Outcome::NoRoom;
    let mut gain_to_beat = leaf.totals.gain_to_beat;
    let scans = if feature.prefers_missing_right {
        [&rightward, &leftward]
    } else {
        [&leftward, &rightward]
    };
    for scan in &scans[..1 + usize::from(both_ways)] {
        let bounds = &mut workspace.bounds;
        bounds_by_threshold::<V>(leaf, feature, scan.missing_left, bounds);
        let (gain, bin, has_room) = scan.best::<V>(range, feature.direction, bounds);
        if gain > gain_to_beat {
            gain_to_beat = gain;
            outcome = Outcome::Found(Split {
                feature: feature.position,
                cut: Cut::Threshold {
                    bin,
                    missing_left: scan.missing_left,
                },
                gain: gain - leaf.totals.gain_to_beat,
                left: histogram.up_to(bin as usize) + scan.extra,
                outputs: scan.outputs::<V>(bin, bounds),
            });
        } else if has_room && matches!(outcome, Outcome::NoRoom) {
            outcome = Outcome::NoGain;
        }
    }
    outcome
}
