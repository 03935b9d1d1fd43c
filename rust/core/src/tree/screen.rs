//! A quick look at a numerical feature, with no division.
//!
//! Most features lose to one already seen. The screen answers only when it is sure of what the
//! full search would say, so it never changes a result.

use super::gain::{EPSILON, Regulariser};
use super::search::{Feature, LeafSearch};
use super::split::Outcome;
use crate::backend::octet::{Line, Octet, WIDTH};
use crate::backend::{Layer, Step};

/// Constants for one leaf. Hessians include the L2 penalty.
pub struct Screen<V> {
    regulariser: Regulariser,
    gradient: f64,
    hessian: f64,
    /// The sum of the two sides' hessians.
    both_hessians: V,
    /// A side has room from this hessian up.
    min_hessian: V,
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
        let (settings, totals) = (leaf.settings, leaf.totals.layer(Layer::Coarse));
        let (l2, min_rows) = (settings.regulariser.l2, leaf.min_rows());
        let margin = 1e-12 + 8.0 * EPSILON / (settings.min_hessian + l2);
        // Adding the penalty rounds, so the limit on hessians is blurred.
        let blur = if l2 > 0.0 {
            4.0 * f64::EPSILON * (totals.hessian + l2)
        } else {
            0.0
        };
        let hessian_for = |rows: f64| (rows / leaf.rows_per_hessian).max(settings.min_hessian) + l2;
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
            min_hessian: V::splat(settings.min_hessian + l2),
            rows: leaf.whole.rows,
            min_rows,
            few_bins_limits,
            gain_to_beat: leaf.gain_to_beat,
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
    pub fn few_bins(&self, feature: &Feature, step: &Step, rival: f64) -> Option<Outcome> {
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
            (0, _, _) => Some(Outcome::NoRoom),
            (_, 1.., 0) => Some(Outcome::Outdone),
            _ => None,
        }
    }

    /// The thresholds whose sides have enough rows, whose lighter side reaches the first of
    /// `bars`, and whose gain exceeds the second.
    #[inline(always)]
    fn over(
        &self,
        step: &Step,
        counts: &Line,
        (extra, extra_rows): ((V, V), f64),
        bars: (V, V),
    ) -> u8 {
        let (gains, counts) = (self.gains(step, extra), V::load(counts));
        let has_rows = V::splat(self.min_rows - extra_rows).not_above(counts)
            & counts.not_above(V::splat(self.rows - self.min_rows - extra_rows));
        V::bits(has_rows & bars.0.not_above(gains.lighter) & gains.exceed(bars.1))
    }

    /// Judges any feature. Its running row counts are every `stride`th of `counts`, and
    /// `extra_rows` more are on the left when missing values go there and when they do not.
    #[inline(always)]
    pub fn many_bins(
        &self,
        feature: &Feature,
        steps: &[Step],
        (counts, stride): (&[Line], usize),
        extra_rows: [f64; 2],
        rival: f64,
    ) -> Option<Outcome> {
        if rival == 0.0 {
            return None;
        }
        let (enough, contending) = self.bars(rival);
        let last = steps.len() - 1;

        let [leftward, rightward] = self.extras(&steps[last]);

        let blur = V::splat(self.margin) * self.min_hessian;
        let (maybe, surely) = (self.min_hessian - blur, self.min_hessian + blur);
        let directions = [(leftward, extra_rows[0]), (rightward, extra_rows[1])];
        for &direction in &directions[..1 + usize::from(feature.missing_bin.is_some())] {
            let mut contends = 0;
            for (index, step) in steps.iter().enumerate() {
                contends |= self.over(
                    step,
                    &counts[index * stride],
                    direction,
                    (maybe, contending),
                );
            }
            if contends != 0 {
                return None;
            }
        }
        // Thresholds near the middle are the likeliest to leave room on both sides.
        for index in (last / 2..=last).chain(0..last / 2) {
            if self.over(
                &steps[index],
                &counts[index * stride],
                directions[0],
                (surely, enough),
            ) != 0
            {
                return Some(Outcome::Outdone);
            }
        }
        None
    }
}
