//! A quick look at numerical features, with no exact division.
//!
//! All but one of a leaf's features lose. The screen answers only with what it is sure that the full
//! search would say, so it never changes a result.

use super::gain::{EPSILON, Regulariser};
use super::numerical::Counts;
use super::search::{Feature, LeafSearch, Settings};
use super::split::Outcome;
use crate::backend::{BunchHistogram, Cell, Layer, Step, places};
use crate::simd::{F64Array, F64x8, RECIPROCAL_ERROR, Real, WIDTH};

/// What the screen can say of a feature.
pub enum Verdict {
    Settled(Outcome),
    /// It has a split, whose gain lies between these.
    Between(f64, f64),
    Exactly(f64),
    Unsure,
}

/// Whether leaves can be screened under these settings, given histograms of these layers.
pub fn applies(settings: &Settings, layers: &[Layer]) -> bool {
    settings.regulariser.is_newton()
        && !settings.weighs_features
        && layers == [Layer::Coarse]
        && margin(settings) < 1e-3
}

/// By how much rounding and padding can move a gain, relatively.
fn margin(settings: &Settings) -> f64 {
    1e-12 + 8.0 * EPSILON / (settings.min_hessian + settings.regulariser.l2)
}

/// Limits on the best gain of a feature's thresholds that leave room, or of each in a bunch. They
/// are negative if none does.
#[derive(Clone, Copy)]
pub struct Limits<R> {
    least: R,
    most: R,
    gain_to_beat: f64,
}

impl Limits<f64> {
    #[inline(always)]
    fn verdict(self) -> Verdict {
        let bar = self.gain_to_beat;
        if self.least > bar {
            Verdict::Between(self.least - bar, self.most - bar)
        } else if self.most < 0.0 {
            Verdict::Settled(Outcome::NoRoom)
        } else if self.most < bar {
            Verdict::Settled(Outcome::NoGain)
        } else {
            Verdict::Unsure
        }
    }
}

/// Sets of a bunch's features have a bit for each.
impl<V: F64x8> Limits<V> {
    #[inline(always)]
    pub fn with_room(&self) -> u8 {
        !V::bits(self.most.less_than(V::splat(0.0)))
    }

    /// Those that surely gain enough.
    #[inline(always)]
    pub fn gaining(&self) -> u8 {
        V::bits(V::splat(self.gain_to_beat).less_than(self.least))
    }

    #[inline(always)]
    pub fn outdone_by(&self, rival: f64) -> u8 {
        V::bits((self.most - V::splat(self.gain_to_beat)).less_than(V::splat(rival)))
    }

    /// A gain that one of `features` has.
    #[inline(always)]
    pub fn surely_gained(&self, features: u8) -> f64 {
        let least = V::select(V::mask(features), self.least, V::splat(0.0));
        least.to_array().greatest() - self.gain_to_beat
    }

    #[inline(always)]
    pub fn by_place(&self) -> impl Fn(usize) -> Verdict + use<V> {
        let (least, most, gain_to_beat) = (
            self.least.to_array(),
            self.most.to_array(),
            self.gain_to_beat,
        );
        move |place| {
            let (least, most) = (least.0[place], most.0[place]);
            Limits {
                least,
                most,
                gain_to_beat,
            }
            .verdict()
        }
    }
}

/// Constants for one leaf.
pub struct Screen<V> {
    regulariser: Regulariser,
    total: Cell,
    /// The sum of the two sides' hessians, each with its L2 penalty.
    both_hessians: f64,
    /// The gradient for each unit of that.
    mean: V,
    /// A side has room from this hessian up, before the penalty.
    min_hessian: f64,
    /// Whether room also depends on estimated row counts.
    estimates_rows: bool,
    rows: f64,
    min_rows: f64,
    gain_to_beat: f64,
    /// By how much its gains may differ from the full search's, relatively.
    margin: f64,
}

/// Calls a method with its two constants: whether there are no penalties and the left side has
/// nothing besides its bins, and whether rows are estimated.
macro_rules! specialised {
    ($screen:ident.$method:ident($($argument:expr),+), $has_extra:expr) => {{
        let is_plain = $screen.regulariser.l1 + $screen.regulariser.l2 == 0.0 && !$has_extra;
        match (is_plain, $screen.estimates_rows) {
            (true, true) => $screen.$method::<true, true>($($argument),+),
            (true, false) => $screen.$method::<true, false>($($argument),+),
            (false, true) => $screen.$method::<false, true>($($argument),+),
            (false, false) => $screen.$method::<false, false>($($argument),+),
        }
    }};
}

impl<V: F64x8> Screen<V> {
    #[inline(always)]
    pub fn new(leaf: &LeafSearch) -> Option<Self> {
        let (settings, total) = (leaf.settings, leaf.totals.sums.layer(Layer::Coarse));
        let (l2, min_rows) = (settings.regulariser.l2, leaf.min_rows());
        // Adding the penalty rounds the hessians.
        let blur = if l2 > 0.0 {
            16.0 * f64::EPSILON * (total.hessian + l2) / (settings.min_hessian + l2)
        } else {
            0.0
        };
        let both_hessians = total.hessian + 2.0 * l2;
        (applies(settings, leaf.layers) && total.hessian > 0.0).then_some(Screen {
            regulariser: settings.regulariser,
            total,
            both_hessians,
            mean: V::splat(total.gradient / both_hessians),
            min_hessian: match leaf.unit_hessians {
                true => settings.min_hessian.max(min_rows),
                false => settings.min_hessian,
            },
            estimates_rows: leaf.needs_counts() && !leaf.unit_hessians,
            rows: leaf.totals.whole.rows,
            min_rows,
            gain_to_beat: leaf.totals.gain_to_beat,
            margin: margin(settings) + blur,
        })
    }

    /// Eight thresholds' scores, which order as their gains do, and which of them leave enough
    /// hessian on each side. The left side has `extra` besides its bins.
    #[inline(always)]
    fn scores<const PLAIN: bool>(&self, step: &Step, extra: (V, V)) -> (V, V::Mask) {
        let (mut gradient, mut left) = (V::load(&step.gradients), V::load(&step.hessians));
        if !PLAIN {
            (gradient, left) = (gradient + extra.0, left + extra.1);
        }
        let mut right = V::splat(self.total.hessian) - left;
        let has_room = V::splat(self.min_hessian).less_or_equal(left.at_most(right));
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
        (
            numerator * (left * right).approximate_reciprocal(),
            has_room,
        )
    }

    /// From the best score that surely is a candidate's, and the best of all. Each is negative if
    /// no threshold has room.
    #[inline(always)]
    fn limits<R: Real>(&self, sure: R, best: R) -> Limits<R> {
        let (whole, scale) = match self.regulariser.l1 > 0.0 {
            true => (0.0, 1.0),
            false => (
                self.total.gradient * self.total.gradient / self.both_hessians,
                self.both_hessians,
            ),
        };
        let (zero, doubt) = (R::splat(0.0), 2.0 * RECIPROCAL_ERROR + self.margin);
        let least = R::splat(whole * (1.0 - self.margin)) + sure * R::splat(scale * (1.0 - doubt));
        let most = R::splat(whole * (1.0 + self.margin)) + best * R::splat(scale * (1.0 + doubt));
        Limits {
            least: R::select(sure.less_than(zero), sure, least),
            most: R::select(best.less_than(zero), best, most),
            gain_to_beat: self.gain_to_beat,
        }
    }

    /// The best score of a feature on its own. The left side has `extra` and `extra_rows` besides
    /// its bins.
    #[inline(always)]
    fn best_alone<const PLAIN: bool, const COUNTED: bool>(
        &self,
        steps: &[Step],
        counts: &[F64Array],
        extra: Cell,
        extra_rows: f64,
    ) -> f64 {
        let extra = (V::splat(extra.gradient), V::splat(extra.hessian));
        let fewest = V::splat(self.min_rows - extra_rows);
        let most = V::splat(self.rows - self.min_rows - extra_rows);
        let mut best = V::splat(-1.0);
        let counts = if COUNTED {
            &counts[..steps.len()]
        } else {
            counts
        };
        for (index, step) in steps.iter().enumerate() {
            let (score, mut has_room) = self.scores::<PLAIN>(step, extra);
            if COUNTED {
                let rows = V::load(&counts[index]);
                has_room = has_room & fewest.less_or_equal(rows) & rows.less_or_equal(most);
            }
            best = V::select(has_room, best.at_least(score), best);
        }
        best.to_array().greatest()
    }

    /// Judges a feature on its own.
    #[inline(always)]
    pub fn single(&self, feature: &Feature, steps: &[Step], counts: &Counts<'_>) -> Verdict {
        let missing = match feature.missing_bin {
            Some(_) => self.total - steps[steps.len() - 1].get(WIDTH - 1),
            None => Cell::default(),
        };
        let both_ways = feature.missing_bin.is_some()
            && (missing != Cell::default()
                || self.estimates_rows && counts.extra_rows[0] != counts.extra_rows[1]);
        let (mut sure, mut best) = (-1.0f64, -1.0f64);
        for direction in 0..=usize::from(both_ways) {
            let extra = [missing, Cell::default()][direction];
            let score = specialised!(
                self.best_alone(steps, counts.lines, extra, counts.extra_rows[direction]),
                extra != Cell::default()
            );
            best = best.at_least(score);
            // Parting the missing values from all others is a candidate only if theirs is the last bin.
            if direction == 0 || feature.missing_bin == Some(feature.num_bins - 1) {
                sure = sure.at_least(score);
            }
        }
        self.limits(sure, best).verdict()
    }

    /// The best score of each feature in a bunch, and the estimated rows in all its bins. The left
    /// side has `extra` besides its bins, and the right side `extra_rows`.
    #[inline(always)]
    fn best_in_bunch<const PLAIN: bool, const COUNTED: bool>(
        &self,
        leaf: &LeafSearch,
        steps: &[Step],
        extra: (V, V),
        extra_rows: V,
    ) -> (V, V) {
        let fewest = V::splat(self.min_rows) - extra_rows;
        let most = V::splat(self.rows - self.min_rows) - extra_rows;
        let (mut best, mut rows) = (V::splat(-1.0), V::splat(0.0));
        let mut above = V::load(&steps[steps.len() - 1].hessians);
        for step in steps.iter().rev() {
            let (score, mut has_room) = self.scores::<PLAIN>(step, extra);
            if COUNTED {
                let hessians = V::load(&step.hessians);
                (rows, above) = (rows + leaf.estimate_rows(above - hessians), hessians);
                has_room = has_room & fewest.less_or_equal(rows) & rows.less_or_equal(most);
            }
            best = V::select(has_room, best.at_least(score), best);
        }
        (best, rows + leaf.estimate_rows(above))
    }

    /// Judges a bunch, given the feature at each place.
    #[inline(always)]
    pub fn bunch<'a>(
        &self,
        leaf: &LeafSearch,
        BunchHistogram { bunch, steps }: BunchHistogram<'_>,
        feature: impl Fn(usize) -> &'a Feature,
    ) -> Limits<V> {
        let (zero, last) = (V::splat(0.0), &steps[steps.len() - 1]);
        let has_missing = V::mask(bunch.with_missing);
        let missing = (
            V::splat(self.total.gradient) - V::load(&last.gradients),
            V::splat(self.total.hessian) - V::load(&last.hessians),
        );
        let missing = (
            V::select(has_missing, missing.0, zero),
            V::select(has_missing, missing.1, zero),
        );
        let has_extra = bunch.with_missing != 0
            && V::bits(missing.0.not_equal(zero) | missing.1.not_equal(zero)) != 0;
        let (mut best, counted) =
            specialised!(self.best_in_bunch(leaf, steps, missing, zero), has_extra);
        if bunch.with_missing != 0 {
            let infers = places(bunch.with_missing).fold(0, |bits, place| {
                bits | u8::from(feature(place).infers_first_bin) << place
            });
            let missing_rows = V::select(
                V::mask(infers),
                leaf.estimate_rows(missing.1),
                V::splat(self.rows) - counted,
            );
            if has_extra
                || self.estimates_rows && V::bits(has_missing & missing_rows.not_equal(zero)) != 0
            {
                let (other, _) = specialised!(
                    self.best_in_bunch(leaf, steps, (zero, zero), missing_rows),
                    false
                );
                best = V::select(has_missing, best.at_least(other), best);
            }
        }
        self.limits(best, best)
    }
}
