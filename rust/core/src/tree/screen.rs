//! A quick look at a numerical feature, with no exact division.
//!
//! All but one of a leaf's features lose. The screen answers only with what it is sure that the full
//! search would say, so it never changes a result.

use super::gain::{EPSILON, Regulariser};
use super::numerical::Counts;
use super::search::{Feature, LeafSearch};
use super::split::Outcome;
use crate::backend::octet::{Line, Octet, ROUGHNESS, Real, WIDTH};
use crate::backend::{Cell, Layer, Step};

/// What the screen can say of a feature.
pub enum Verdict {
    Settled(Outcome),
    /// It has a split, whose gain lies between these.
    Between(f64, f64),
    Exactly(f64),
    Unsure,
}

/// Constants for one leaf. Hessians include the L2 penalty.
pub struct Screen<V> {
    regulariser: Regulariser,
    gradient: f64,
    hessian: f64,
    /// The sum of the two sides' hessians.
    both_hessians: V,
    /// A side has room from this hessian up, before the penalty.
    min_hessian: f64,
    /// Whether room also depends on estimated row counts.
    estimates_rows: bool,
    rows: f64,
    min_rows: f64,
    /// The hessians at which a side of at most eight bins may, and surely does, have enough rows.
    few_bins_limits: [V; 2],
    gain_to_beat: f64,
    /// By how much its gains may differ from the full search's, relatively.
    margin: f64,
}

/// Eight thresholds' gains as fractions, and the hessian of each one's lighter side.
struct Gains<V> {
    numerator: V,
    denominator: V,
    lighter: V,
}

impl<V: Octet> Gains<V> {
    #[inline(always)]
    fn exceed(&self, gain: V) -> V::Mask {
        (gain * self.denominator).below(self.numerator)
    }
}

impl<V: Octet> Screen<V> {
    #[inline(always)]
    pub fn new(leaf: &LeafSearch) -> Option<Self> {
        let (settings, totals) = (leaf.settings, leaf.totals.sums.layer(Layer::Coarse));
        let (l2, min_rows) = (settings.regulariser.l2, leaf.min_rows());
        let margin = 1e-12 + 8.0 * EPSILON / (settings.min_hessian + l2);
        // Adding the penalty rounds, so the limit on hessians is blurred.
        let blur = if l2 > 0.0 {
            4.0 * f64::EPSILON * (totals.hessian + l2)
        } else {
            0.0
        };
        let hessian_for =
            |rows: f64| (rows / leaf.totals.rows_per_hessian).max(settings.min_hessian) + l2;
        // Each bin's estimated count is off by half a row at most.
        let slack = if leaf.unit_hessians {
            0.5
        } else {
            WIDTH as f64 / 2.0 + 0.5
        };
        let few_bins_limits = [
            V::splat(hessian_for(min_rows - slack) - blur),
            V::splat(
                hessian_for(if leaf.unit_hessians {
                    min_rows - slack
                } else {
                    min_rows + slack
                }) + blur,
            ),
        ];
        let is_sound = settings.regulariser.is_newton()
            && leaf.layers == [Layer::Coarse]
            && margin < 1e-3
            && totals.hessian > 0.0;
        is_sound.then_some(Screen {
            regulariser: settings.regulariser,
            gradient: totals.gradient,
            hessian: totals.hessian,
            both_hessians: V::splat(totals.hessian + 2.0 * l2),
            min_hessian: match leaf.unit_hessians {
                true => settings.min_hessian.max(min_rows),
                false => settings.min_hessian,
            },
            estimates_rows: leaf.needs_counts() && !leaf.unit_hessians,
            rows: leaf.totals.whole.rows,
            min_rows,
            few_bins_limits,
            gain_to_beat: leaf.totals.gain_to_beat,
            margin: margin + 4.0 * blur / (settings.min_hessian + l2),
        })
    }

    /// `extra` is the gradient and the hessian that the left side has besides its bins.
    #[inline(always)]
    fn gains(&self, step: &Step, extra: (V, V)) -> Gains<V> {
        let left_gradient = V::load(&step.gradients) + extra.0;
        let left_hessian = V::load(&step.hessians) + extra.1;
        let right_hessian = self.both_hessians - left_hessian;
        let left = self.regulariser.shrunk(left_gradient);
        let right = self
            .regulariser
            .shrunk(V::splat(self.gradient) - left_gradient);
        Gains {
            numerator: left * left * right_hessian + right * right * left_hessian,
            denominator: left_hessian * right_hessian,
            lighter: left_hessian.at_most(right_hessian),
        }
    }

    /// What the left side has besides its bins when missing values go there, and when they do not.
    #[inline(always)]
    fn extras(&self, last: &Step) -> [(V, V); 2] {
        let l2 = self.regulariser.l2;
        let gradient = self.gradient - last.gradients.0[WIDTH - 1];
        let hessian = self.hessian - last.hessians.0[WIDTH - 1];
        [
            (V::splat(gradient), V::splat(hessian + l2)),
            (V::splat(0.0), V::splat(l2)),
        ]
    }

    /// Gains that surely are enough, and that may match the `rival`.
    #[inline(always)]
    fn bars(&self, rival: f64) -> (V, V) {
        let enough = self.gain_to_beat * (1.0 + self.margin);
        (
            V::splat(enough),
            V::splat((self.gain_to_beat + rival) * (1.0 - self.margin)),
        )
    }

    /// Judges a feature of at most eight bins, with no need for row counts.
    #[inline(always)]
    pub fn few_bins(&self, feature: &Feature, step: &Step, rival: f64) -> Verdict {
        let ((enough, contending), [maybe, surely]) = (self.bars(rival), self.few_bins_limits);
        let (mut has_room, mut gains_enough, mut contends) = (0, 0, 0);
        for (direction, extra) in self.extras(step).into_iter().enumerate() {
            let gains = self.gains(step, extra);
            let may_fit = maybe.not_above(gains.lighter);
            has_room |= V::bits(may_fit);
            contends |= V::bits(may_fit & gains.exceed(contending));
            if direction == 0 || feature.missing_bin == Some(feature.num_bins - 1) {
                gains_enough |= V::bits(surely.not_above(gains.lighter) & gains.exceed(enough));
            }
            if feature.missing_bin.is_none() {
                break;
            }
        }
        match (has_room, gains_enough, contends) {
            (0, _, _) => Verdict::Settled(Outcome::NoRoom),
            (_, 1.., 0) => Verdict::Settled(Outcome::Outdone),
            _ => Verdict::Unsure,
        }
    }

    /// Limits on the best gain of the thresholds that leave room, which are negative if none does.
    /// The left side has `extra` and `extra_rows` besides its bins. `PLAIN` means that there are no
    /// penalties and no `extra`.
    #[inline(always)]
    fn best_gain<const PLAIN: bool, const COUNTED: bool>(
        &self,
        steps: &[Step],
        counts: &[Line],
        (extra, extra_rows): (Cell, f64),
    ) -> (f64, f64) {
        let (l2, has_l1) = (V::splat(self.regulariser.l2), self.regulariser.l1 > 0.0);
        let both_hessians = self.hessian + 2.0 * self.regulariser.l2;
        let mean = V::splat(self.gradient / both_hessians);
        let fewest = V::splat(self.min_rows - extra_rows);
        let most = V::splat(self.rows - self.min_rows - extra_rows);
        let mut best = V::splat(-1.0);
        let counts = if COUNTED {
            &counts[..steps.len()]
        } else {
            counts
        };
        for (index, step) in steps.iter().enumerate() {
            let (mut gradient, mut left) = (V::load(&step.gradients), V::load(&step.hessians));
            if !PLAIN {
                gradient = gradient + V::splat(extra.gradient);
                left = left + V::splat(extra.hessian);
            }
            let mut right = V::splat(self.hessian) - left;
            let mut has_room = V::splat(self.min_hessian).not_above(left.at_most(right));
            if COUNTED {
                let rows = V::load(&counts[index]);
                has_room = has_room & fewest.not_above(rows) & rows.not_above(most);
            }
            if !PLAIN {
                (left, right) = (left + l2, right + l2);
            }
            let numerator = if !PLAIN && has_l1 {
                let first = self.regulariser.shrunk(gradient);
                let second = self.regulariser.shrunk(V::splat(self.gradient) - gradient);
                first * first * right + second * second * left
            } else {
                // What a split adds to the gain of the whole follows from how far the left side is
                // from the mean.
                let excess = gradient - mean * left;
                excess * excess
            };
            let gain = numerator * (left * right).rough_reciprocal();
            best = V::select(has_room, best.at_least(gain), best);
        }
        let best = best.line().greatest();
        let (whole, added) = match has_l1 {
            _ if best < 0.0 => return (best, best),
            true => (0.0, best),
            false => (
                self.gradient * self.gradient / both_hessians,
                best * both_hessians,
            ),
        };
        let doubt = 2.0 * ROUGHNESS * added + self.margin * (whole + added);
        ((whole + added - doubt).max(0.0), whole + added + doubt)
    }

    /// Judges any feature.
    #[inline(always)]
    pub fn many_bins(&self, feature: &Feature, steps: &[Step], counts: &Counts<'_>) -> Verdict {
        let last = &steps[steps.len() - 1];
        let missing = match feature.missing_bin {
            Some(_) => Cell {
                gradient: self.gradient - last.gradients.0[WIDTH - 1],
                hessian: self.hessian - last.hessians.0[WIDTH - 1],
            },
            None => Cell::default(),
        };
        let both_ways = feature.missing_bin.is_some()
            && (missing != Cell::default()
                || self.estimates_rows && counts.extra_rows[0] != counts.extra_rows[1]);
        let (mut least, mut most) = (-1.0f64, -1.0f64);
        for direction in 0..=usize::from(both_ways) {
            let extra = (
                [missing, Cell::default()][direction],
                counts.extra_rows[direction],
            );
            let is_plain =
                self.regulariser.l1 + self.regulariser.l2 == 0.0 && extra.0 == Cell::default();
            let limits = match (is_plain, self.estimates_rows) {
                (true, true) => self.best_gain::<true, true>(steps, counts.lines, extra),
                (true, false) => self.best_gain::<true, false>(steps, counts.lines, extra),
                (false, true) => self.best_gain::<false, true>(steps, counts.lines, extra),
                (false, false) => self.best_gain::<false, false>(steps, counts.lines, extra),
            };
            most = most.at_least(limits.1);
            // Parting the missing values from all others is a candidate only if theirs is the last bin.
            if direction == 0 || feature.missing_bin == Some(feature.num_bins - 1) {
                least = least.at_least(limits.0);
            }
        }
        if least > self.gain_to_beat {
            Verdict::Between(least - self.gain_to_beat, most - self.gain_to_beat)
        } else if most < 0.0 {
            Verdict::Settled(Outcome::NoRoom)
        } else {
            Verdict::Unsure
        }
    }
}
