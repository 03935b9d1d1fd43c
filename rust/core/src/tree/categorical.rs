//! The best set of categories to send left. Bin 0, which holds rare and missing values, always
//! goes right.

use std::hint::select_unpredictable;

use super::gain::{EPSILON, Regulariser, Side};
use super::numerical::Counts;
use super::ranking::Ranking;
use super::scan::Workspace;
use super::search::{Feature, LeafSearch};
use super::split::{Cut, Outcome, Split};
use crate::backend::{FeatureHistogram, Layer, Step, Sums, places};
use crate::params::Params;
use crate::simd::{F64x8, Real, WIDTH};

#[derive(Clone, Copy, Debug)]
pub struct CategoricalSettings {
    max_one_hot_bins: usize,
    max_left: usize,
    min_group_rows: f64,
    l2: f64,
    smoothing: f64,
}

impl CategoricalSettings {
    pub fn new(params: &Params) -> Self {
        CategoricalSettings {
            max_one_hot_bins: params.max_cat_to_onehot,
            max_left: params.max_cat_threshold,
            min_group_rows: params.min_data_per_group as f64,
            l2: params.cat_l2,
            smoothing: params.cat_smooth,
        }
    }
}

#[inline(always)]
fn padded<R: Real>(side: Side<R>) -> Side<R> {
    Side {
        hessian: side.hessian + R::splat(EPSILON),
        ..side
    }
}

/// The best of the left sides offered so far.
struct Contest<'a, Choice> {
    leaf: &'a LeafSearch<'a>,
    regulariser: Regulariser,
    gain_to_beat: f64,
    best_gain: f64,
    best: Option<(Choice, Sums, [Side; 2])>,
}

impl<'a, Choice> Contest<'a, Choice> {
    fn new(leaf: &'a LeafSearch<'a>, extra_l2: f64) -> Self {
        let (settings, plain) = (leaf.settings, leaf.settings.regulariser);
        let gain_to_beat = match plain.smoothing > 0.0 {
            true => plain.gain_at(leaf.totals.whole, leaf.output) + settings.min_gain,
            false => leaf.totals.gain_to_beat,
        };
        let regulariser = Regulariser {
            l2: plain.l2 + extra_l2,
            ..plain
        };
        Contest {
            leaf,
            regulariser,
            gain_to_beat,
            best_gain: gain_to_beat,
            best: None,
        }
    }

    #[inline(always)]
    fn sides(&self, left: Sums, rows: f64) -> [Side; 2] {
        let side = |sums: Sums, rows: f64| Side {
            gradient: sums.gradient(),
            hessian: sums.hessian(),
            rows,
        };
        [
            side(left, rows),
            side(
                self.leaf.totals.sums - left,
                self.leaf.totals.whole.rows - rows,
            ),
        ]
    }

    #[inline(always)]
    fn is_large_enough<R: Real>(&self, side: Side<R>) -> R::Mask {
        let settings = self.leaf.settings;
        R::splat(settings.min_rows).less_or_equal(side.rows)
            & R::splat(settings.min_hessian).less_or_equal(side.hessian)
    }

    #[inline(always)]
    fn gain<R: Real>(&self, [left, right]: [Side<R>; 2]) -> R {
        let (sides, bounds) = ([padded(left), padded(right)], self.leaf.bounds.splat());
        (self.regulariser).split_gain(sides, self.leaf.output, [bounds; 2], 0)
    }

    #[inline(always)]
    fn offer(&mut self, choice: Choice, left: Sums, sides: [Side; 2]) {
        let gain = self.gain(sides);
        if gain > self.best_gain {
            (self.best_gain, self.best) = (gain, Some((choice, left, sides.map(padded))));
        }
    }

    /// Both sides of eight of the prefixes.
    #[inline(always)]
    fn sides_at<V: F64x8>(
        &self,
        prefixes: FeatureHistogram,
        counts: &Counts,
        step: usize,
    ) -> [Side<V>; 2] {
        let (totals, zero, rows) = (&self.leaf.totals, V::splat(0.0), V::load(counts.line(step)));
        let side = |rows| Side {
            gradient: zero,
            hessian: zero,
            rows,
        };
        let (mut left, mut right) = (side(rows), side(V::splat(totals.whole.rows) - rows));
        for layer in [Layer::Coarse, Layer::Fine] {
            if let Some(steps) = prefixes.layer(layer) {
                let (sums, total) = (&steps[step], totals.sums.layer(layer));
                let (gradient, hessian) = (V::load(&sums.gradients), V::load(&sums.hessians));
                (left.gradient, left.hessian) = (left.gradient + gradient, left.hessian + hessian);
                right.gradient = right.gradient + (V::splat(total.gradient) - gradient);
                right.hessian = right.hessian + (V::splat(total.hessian) - hessian);
            }
        }
        [left, right]
    }

    /// The last category of the best of `count` prefixes, if that beats all offers so far. A prefix
    /// is scored once enough rows have joined since the last one that was.
    #[inline(always)]
    fn best_rank<V: F64x8>(
        &self,
        prefixes: FeatureHistogram,
        counts: &Counts,
        count: usize,
        only: Option<u32>,
    ) -> Option<usize> {
        let group_rows = self.leaf.settings.categorical.min_group_rows;
        let (mut best, mut rows_when_scored) = ((self.best_gain, usize::MAX), 0.0);
        for step in 0..count.div_ceil(WIDTH) {
            let [left, right] = self.sides_at::<V>(prefixes, counts, step);
            let within = u8::MAX >> (WIDTH * (step + 1)).saturating_sub(count);
            let reached = within & V::bits(self.is_large_enough(left));
            let leaves_enough =
                self.is_large_enough(right) & V::splat(group_rows).less_or_equal(right.rows);
            let ends = reached & !V::bits(leaves_enough);
            let (gains, rows) = (self.gain([left, right]).to_array(), left.rows.to_array());
            for place in places(reached & !ends & ends.wrapping_sub(1)) {
                let (rank, rows, gain) = (step * WIDTH + place, rows.0[place], gains.0[place]);
                let is_scored = rows - rows_when_scored >= group_rows;
                let is_drawn = only.is_none_or(|only| only as usize == rank);
                rows_when_scored = select_unpredictable(is_scored, rows, rows_when_scored);
                best = select_unpredictable(
                    is_scored & is_drawn & (gain > best.0),
                    (gain, rank),
                    best,
                );
            }
            if ends != 0 {
                break;
            }
        }
        (best.1 < count).then_some(best.1)
    }

    fn outcome(self, feature: &Feature, bins: impl FnOnce(Choice) -> Vec<u32>) -> Outcome {
        let Some((choice, left, sides)) = self.best else {
            return Outcome::NoGain;
        };
        let output = |side| {
            self.regulariser
                .bounded_output(side, self.leaf.output, self.leaf.bounds)
        };
        Outcome::Found(Split {
            feature: feature.position,
            cut: Cut::Categories(bins(choice)),
            gain: self.best_gain - self.gain_to_beat,
            left,
            outputs: sides.map(output),
        })
    }
}

#[inline(always)]
pub fn search<V: F64x8>(
    leaf: &LeafSearch,
    feature: &Feature,
    histogram: FeatureHistogram,
    workspace: &mut Workspace,
) -> Outcome {
    if feature.num_bins as usize <= leaf.settings.categorical.max_one_hot_bins {
        return one_against_the_rest(leaf, feature, histogram);
    }
    let has_two_groups = leaf.totals.whole.rows >= 2.0 * leaf.settings.categorical.min_group_rows;
    if !has_two_groups && feature.random.is_none() {
        return Outcome::NoGain;
    }
    rank_categories::<V>(leaf, feature, histogram, &mut workspace.ranking);
    best_prefix::<V>(leaf, feature, histogram, workspace)
}

fn one_against_the_rest(leaf: &LeafSearch, feature: &Feature, bins: FeatureHistogram) -> Outcome {
    let mut contest = Contest::new(leaf, 0.0);
    let all = 1..feature.num_bins;
    for bin in feature
        .draw(all.len() as u32)
        .map_or(all, |drawn| drawn + 1..drawn + 2)
    {
        let left = bins.bin(bin as usize);
        let sides = contest.sides(left, leaf.rows_in(&left));
        if sides.iter().all(|&side| contest.is_large_enough(side)) {
            contest.offer(bin, left, sides);
        }
    }
    contest.outcome(feature, |bin| vec![bin])
}

/// The gradients and hessians of eight single bins, which are zero in a layer not in use.
#[inline(always)]
fn in_bins<V: F64x8>(steps: Option<&[Step]>, index: usize) -> (V, V) {
    let Some(steps) = steps else {
        return (V::splat(0.0), V::splat(0.0));
    };
    let before = if index == 0 {
        &Step::default()
    } else {
        &steps[index - 1]
    };
    let (gradients, hessians) = (
        V::load(&steps[index].gradients),
        V::load(&steps[index].hessians),
    );
    (
        gradients - gradients.shifted_after(V::load(&before.gradients)),
        hessians - hessians.shifted_after(V::load(&before.hessians)),
    )
}

#[inline(always)]
fn rank_categories<V: F64x8>(
    leaf: &LeafSearch,
    feature: &Feature,
    histogram: FeatureHistogram,
    order: &mut Ranking,
) {
    let smoothing = V::splat(leaf.settings.categorical.smoothing);

    let (fine, counted) = (histogram.layer(Layer::Fine), histogram.layer(Layer::Rows));
    order.start(histogram.coarse().len());
    for index in 0..histogram.coarse().len() {
        let (coarse, fine) = (
            in_bins::<V>(Some(histogram.coarse()), index),
            in_bins::<V>(fine, index),
        );
        let (gradients, hessians) = (coarse.0 + fine.0, coarse.1 + fine.1);
        let rows = match counted {
            Some(_) => in_bins::<V>(counted, index).1,
            None => leaf.estimate_rows(hessians),
        };
        // An empty category's ratio would be 0 / 0 with no smoothing.
        let mut kept =
            V::bits(smoothing.less_or_equal(rows) & V::splat(0.0).less_than(hessians + smoothing));
        // Bin 0 is never ranked, and the bins past the last are empty.
        let first = index * WIDTH;
        kept &= !u8::from(index == 0);
        if let Some(beyond @ 1..) = (first + WIDTH).checked_sub(feature.num_bins as usize) {
            kept &= u8::MAX >> beyond;
        }
        if kept != 0 {
            order.extend(first, (gradients / (hessians + smoothing)).to_array(), kept);
        }
    }
}

/// Tries the first few categories from each end of their order.
#[inline(always)]
fn best_prefix<V: F64x8>(
    leaf: &LeafSearch,
    feature: &Feature,
    histogram: FeatureHistogram,
    workspace: &mut Workspace,
) -> Outcome {
    let (settings, order) = (&leaf.settings.categorical, &mut workspace.ranking);
    let longest = settings.max_left.min(order.len.div_ceil(2));
    order.sort_ends(longest);
    let only = feature.draw(longest.saturating_sub(1) as u32);
    let mut contest = Contest::new(leaf, settings.l2);
    for descending in [false, true].into_iter().filter(|_| longest > 0) {
        let bin_at = |rank| order.bin_at(descending, rank) as usize;
        let prefixes = histogram.reordered(longest, bin_at, &mut workspace.ranked);
        let counts = Counts::new::<V>(leaf, feature, prefixes, &mut workspace.counts);
        if let Some(rank) = contest.best_rank::<V>(prefixes, &counts, longest, only) {
            let left = prefixes.up_to(rank);
            let sides = contest.sides(left, counts.line(rank / WIDTH).0[rank % WIDTH]);
            contest.offer((descending, rank), left, sides);
        }
    }
    contest.outcome(feature, |(descending, last)| {
        (0..=last).map(|r| order.bin_at(descending, r)).collect()
    })
}
