//! A quick estimate of each numerical feature's best gain, which needs no exact division.
//!
//! The estimate is a range that surely holds what the full search would find, so using it never
//! changes a result.

use super::counts::RowCounts;
use super::leaf::LeafSearch;
use super::numerical::padded_hessians;
use crate::backend::cpu::histogram::{BlockHistogram, PairX8, Pairs};
use crate::backend::set_bits;
use crate::simd::{F64Array, F64x8, RECIPROCAL_ERROR, Real, WIDTH};
use crate::tree::{EPSILON, Feature, GradientPair, Layer, Regulariser, Settings, Side};

/// A range that holds the gain of a feature's best split, or of each feature in a block. As in
/// a split, only a gain above zero is worth a split.
#[derive(Clone, Copy, PartialEq)]
pub struct GainRange<R = f64> {
    pub least: R,
    pub most: R,
}

impl GainRange {
    /// No threshold is valid: none leaves enough rows and hessian on both sides.
    pub const NONE: Self = Self::exactly(f64::NEG_INFINITY);
    pub const UNKNOWN: Self = GainRange {
        least: f64::NEG_INFINITY,
        most: f64::INFINITY,
    };

    pub const fn exactly(gain: f64) -> Self {
        GainRange {
            least: gain,
            most: gain,
        }
    }
}

/// Whether gains can be estimated under these settings, given histograms of these layers.
pub fn can_bound_gains(settings: &Settings, layers: &[Layer]) -> bool {
    settings.regulariser.is_newton()
        && settings.ranks_by_plain_gain
        && layers == [Layer::Main]
        && margin(settings) < 1e-3
}

/// By how much rounding and padding can move a gain, relatively.
fn margin(settings: &Settings) -> f64 {
    1e-12 + 8.0 * EPSILON / (settings.min_hessian + settings.regulariser.l2)
}

#[inline(always)]
pub fn has_one_threshold(feature: &Feature) -> bool {
    feature.num_bins == 2 && feature.missing_bin.is_none()
}

/// The exact gain of a feature that [`has_one_threshold`], given the sums in its first bin. Such
/// features often tie, which no range could settle.
#[inline(always)]
pub fn only_gain(leaf: &LeafSearch, left: GradientPair) -> GainRange {
    let (totals, settings) = (&leaf.totals, leaf.settings);
    let right = totals.sums.layer(Layer::Main) - left;
    let right_rows = leaf.estimate_rows(right.hessian);
    let left_rows = totals.whole.rows - right_rows;
    if (left_rows.at_most(right_rows) < leaf.min_rows())
        | (left.hessian.at_most(right.hessian) < settings.min_hessian)
    {
        return GainRange::NONE;
    }
    let hessians = padded_hessians(leaf, (left.hessian, right.hessian), true);
    let left = Side::new(GradientPair::new(left.gradient, hessians.0), left_rows);
    let right = Side::new(GradientPair::new(right.gradient, hessians.1), right_rows);
    let gain = |side| settings.regulariser.gain(side, leaf.query.output);
    GainRange::exactly(gain(left) + gain(right) - totals.gain_to_beat)
}

/// Constants for one leaf.
pub struct GainBounder<'a, V> {
    leaf: &'a LeafSearch<'a>,
    regulariser: Regulariser,
    total: GradientPair,
    /// The sum of the two sides' hessians, each with its L2 penalty.
    both_hessians: f64,
    /// The gradient for each unit of that.
    mean: V,
    /// The least hessian of a valid side, before the penalty.
    min_hessian: f64,
    /// Whether validity also depends on estimated row counts.
    estimates_rows: bool,

    /// By how much its gains may differ from the full search's, relatively.
    margin: f64,
}

/// Calls a method with its two constants: whether there are no penalties and the left side has
/// nothing besides its bins, and whether rows are estimated.
macro_rules! specialised {
    ($bounder:ident.$method:ident($($argument:expr),+), $has_extra:expr) => {{
        let is_plain = $bounder.regulariser.l1 + $bounder.regulariser.l2 == 0.0 && !$has_extra;
        match (is_plain, $bounder.estimates_rows) {
            (true, true) => $bounder.$method::<true, true>($($argument),+),
            (true, false) => $bounder.$method::<true, false>($($argument),+),
            (false, true) => $bounder.$method::<false, true>($($argument),+),
            (false, false) => $bounder.$method::<false, false>($($argument),+),
        }
    }};
}

impl<'a, V: F64x8> GainBounder<'a, V> {
    #[inline(always)]
    pub fn new(leaf: &'a LeafSearch) -> Option<Self> {
        let (settings, total) = (leaf.settings, leaf.totals.sums.layer(Layer::Main));
        let (l2, min_rows) = (settings.regulariser.l2, leaf.min_rows());
        // Adding the penalty rounds the hessians.
        let l2_error = 16.0 * f64::EPSILON * (total.hessian + l2) / (settings.min_hessian + l2);
        let both_hessians = total.hessian + 2.0 * l2;
        let applies = can_bound_gains(settings, leaf.layers) && leaf.costs.is_none();
        (applies && total.hessian > 0.0).then_some(GainBounder {
            leaf,
            regulariser: settings.regulariser,
            total,
            both_hessians,
            mean: V::splat(total.gradient / both_hessians),
            min_hessian: match leaf.unit_hessians {
                true => settings.min_hessian.max(min_rows),
                false => settings.min_hessian,
            },
            estimates_rows: leaf.needs_counts() && !leaf.unit_hessians,

            margin: margin(settings) + if l2 > 0.0 { l2_error } else { 0.0 },
        })
    }

    /// Eight thresholds' scores, which order as their gains do, and which of them leave enough
    /// hessian on each side. The left side has `extra` besides its bins.
    #[inline(always)]
    fn scores<const PLAIN: bool>(&self, vector: &PairX8, extra: Pairs<V>) -> (V, V::Mask) {
        let (mut gradient, mut left) = (V::load(&vector.gradient), V::load(&vector.hessian));
        if !PLAIN {
            (gradient, left) = (gradient + extra.gradient, left + extra.hessian);
        }
        let mut right = V::splat(self.total.hessian) - left;
        let is_valid = V::splat(self.min_hessian).less_or_equal(left.lesser(right));
        if !PLAIN {
            let l2 = V::splat(self.regulariser.l2);
            (left, right) = (left + l2, right + l2);
        }
        let numerator = if !PLAIN && self.regulariser.l1 > 0.0 {
            let first = self.regulariser.shrunk(gradient);
            let second = (self.regulariser).shrunk(V::splat(self.total.gradient) - gradient);
            first * first * right + second * second * left
        } else {
            // What a split adds to the gain of the whole follows from how far the left side is
            // from the mean.
            let excess = gradient - self.mean * left;
            excess * excess
        };
        let score = numerator.approximate_quotient(left * right);
        (score, is_valid)
    }

    /// Turns scores into gains. `best` is the best score, and `sure` the best among the thresholds
    /// that the full search is sure to try. Each is negative if no threshold is valid.
    #[inline(always)]
    fn range<R: Real>(&self, sure: R, best: R) -> GainRange<R> {
        let (gradient, hessians) = (self.total.gradient, self.both_hessians);
        let (whole, scale) = match self.regulariser.l1 > 0.0 {
            true => (0.0, 1.0),
            false => (gradient * gradient / hessians, hessians),
        };
        let (zero, error) = (R::splat(0.0), 2.0 * RECIPROCAL_ERROR + self.margin);
        let least = R::splat(whole * (1.0 - self.margin)) + sure * R::splat(scale * (1.0 - error));
        let most = R::splat(whole * (1.0 + self.margin)) + best * R::splat(scale * (1.0 + error));
        let none = R::splat(GainRange::NONE.most);
        let bar = R::splat(self.leaf.totals.gain_to_beat);
        GainRange {
            least: R::select(sure.less_than(zero), none, least - bar),
            most: R::select(best.less_than(zero), none, most - bar),
        }
    }

    /// The best score of a feature on its own. The left side has `extra` and `extra_rows` besides
    /// its bins.
    #[inline(always)]
    fn best_alone<const PLAIN: bool, const COUNTED: bool>(
        &self,
        vectors: &[PairX8],
        counts: &[F64Array],
        extra: GradientPair,
        extra_rows: f64,
    ) -> f64 {
        let extra = Pairs::splat(extra);
        let (rows, fewest) = (self.leaf.totals.whole.rows, self.leaf.min_rows());
        let (fewest, most) = (
            V::splat(fewest - extra_rows),
            V::splat(rows - fewest - extra_rows),
        );
        let mut best = V::splat(-1.0);
        let counts = &counts[..if COUNTED { vectors.len() } else { 0 }];
        for (index, vector) in vectors.iter().enumerate() {
            let (score, mut is_valid) = self.scores::<PLAIN>(vector, extra);
            if COUNTED {
                let rows = V::load(&counts[index]);
                is_valid = is_valid & fewest.less_or_equal(rows) & rows.less_or_equal(most);
            }
            best = V::select(is_valid, best.greater(score), best);
        }
        best.to_array().greatest()
    }

    /// The gain of a feature that is stored on its own.
    #[inline(always)]
    pub fn single(&self, feature: &Feature, vectors: &[PairX8], counts: RowCounts) -> GainRange {
        let missing = match feature.missing_bin {
            Some(_) => self.total - vectors[vectors.len() - 1].get(WIDTH - 1),
            None => GradientPair::ZERO,
        };
        let both_ways = feature.missing_bin.is_some()
            && (missing != GradientPair::ZERO
                || self.estimates_rows && counts.extra_rows[0] != counts.extra_rows[1]);
        let (mut sure, mut best) = (-1.0f64, -1.0f64);
        for direction in 0..=usize::from(both_ways) {
            let extra = [missing, GradientPair::ZERO][direction];
            let score = specialised!(
                self.best_alone(vectors, counts.arrays, extra, counts.extra_rows[direction]),
                extra != GradientPair::ZERO
            );
            best = best.at_least(score);
            // The missing values can be split off alone only if theirs is the last bin.
            if direction == 0 || feature.missing_bin == Some(feature.num_bins - 1) {
                sure = sure.at_least(score);
            }
        }
        self.range(sure, best)
    }

    /// The best score of each feature in a block, and the estimated rows in all its bins. The left
    /// side has `extra` besides its bins, and the right side `extra_rows`.
    #[inline(always)]
    fn best_in_block<const PLAIN: bool, const COUNTED: bool>(
        &self,
        vectors: &[PairX8],
        extra: Pairs<V>,
        extra_rows: V,
    ) -> (V, V) {
        // Rows count from the middle of the leaf, so one limit serves both sides. NaN admits none.
        let (leaf, half) = (self.leaf, self.leaf.totals.whole.rows / 2.0);
        let limit = half - leaf.min_rows();
        let limit = V::splat(if limit < 0.0 { f64::NAN } else { limit });
        let start = extra_rows - V::splat(half);
        let (mut best, mut rows) = (V::splat(-1.0), start);
        let mut above = V::load(&vectors[vectors.len() - 1].hessian);
        for vector in vectors.iter().rev() {
            let (score, mut is_valid) = self.scores::<PLAIN>(vector, extra);
            if COUNTED {
                let hessians = V::load(&vector.hessian);
                (rows, above) = (rows + leaf.estimate_rows(above - hessians), hessians);
                is_valid = is_valid & rows.is_within(limit);
            }
            best = V::select(is_valid, best.greater(score), best);
        }
        (best, rows - start + leaf.estimate_rows(above))
    }

    /// The gains of a block's features, given the feature in each lane.
    #[inline(always)]
    pub fn block(
        &self,
        BlockHistogram { block, vectors }: BlockHistogram<'_>,
        feature: impl Fn(usize) -> &'a Feature,
    ) -> GainRange<V> {
        let (leaf, zero, last) = (self.leaf, V::splat(0.0), &vectors[vectors.len() - 1]);
        let has_missing = V::mask(block.with_missing);
        let nothing = Pairs::<V>::splat(GradientPair::ZERO);
        let missing = (Pairs::<V>::splat(self.total) - last.load()).masked(has_missing);
        let has_extra = block.with_missing != 0
            && V::bits(missing.gradient.not_equal(zero) | missing.hessian.not_equal(zero)) != 0;
        let (mut best, counted) =
            specialised!(self.best_in_block(vectors, missing, zero), has_extra);
        if block.with_missing != 0 {
            let infers = set_bits(block.with_missing).fold(0, |bits, lane| {
                bits | u8::from(feature(lane).infers_first_bin) << lane
            });
            let missing_rows = V::select(
                V::mask(infers),
                leaf.estimate_rows(missing.hessian),
                V::splat(leaf.totals.whole.rows) - counted,
            );
            if has_extra
                || self.estimates_rows && V::bits(has_missing & missing_rows.not_equal(zero)) != 0
            {
                let other = specialised!(self.best_in_block(vectors, nothing, missing_rows), false);
                best = V::select(has_missing, best.at_least(other.0), best);
            }
        }
        self.range(best, best)
    }
}
