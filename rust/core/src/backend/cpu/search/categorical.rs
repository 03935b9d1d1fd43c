//! The best set of categories to send left, found as in LightGBM: each of a few categories alone,
//! or else the first or last few in order of gradient over hessian. Bin 0, which holds rare and
//! missing values, always goes right.

use std::hint::select_unpredictable;

use super::category_order::CategoryOrder;
use super::counts::RowCounts;
use super::leaf::{LeafSearch, Outcome};
use crate::backend::cpu::histogram::{FeatureHistogram, PairX8, Pairs};
use crate::backend::set_bits;
use crate::simd::{F64Array, F64x8, Real, WIDTH};
use crate::tree::{
    Condition, EPSILON, Feature, GradientPair, Layer, Regulariser, Side, Split, Sums, Totals,
};

#[derive(Default)]
pub struct CategoryBuffers {
    order: CategoryOrder,
    /// Running sums over the categories in that order.
    prefixes: Vec<PairX8>,
}

#[inline(always)]
fn padded<R: Real>(mut side: Side<R>) -> Side<R> {
    side.hessian = side.hessian + R::splat(EPSILON);
    side
}

/// The best of the left sides offered so far.
struct BestCandidate<'a, Choice> {
    leaf: &'a LeafSearch<'a>,
    regulariser: Regulariser,
    gain_to_beat: f64,
    best_gain: f64,
    best: Option<(Choice, Sums, [Side; 2])>,
}

impl<'a, Choice> BestCandidate<'a, Choice> {
    fn new(leaf: &'a LeafSearch<'a>, extra_l2: f64) -> Self {
        let (settings, mut regulariser) = (leaf.settings, leaf.settings.regulariser);
        let gain_to_beat = match regulariser.smoothing > 0.0 {
            true => regulariser.gain_at(leaf.totals.whole, leaf.query.output) + settings.min_gain,
            false => leaf.totals.gain_to_beat,
        };
        regulariser.l2 += extra_l2;
        BestCandidate {
            leaf,
            regulariser,
            gain_to_beat,
            best_gain: gain_to_beat,
            best: None,
        }
    }

    #[inline(always)]
    fn sides(&self, left: Sums, rows: f64) -> [Side; 2] {
        let side = |sums: Sums, rows| Side::new(Pairs::new(sums.gradient(), sums.hessian()), rows);
        let Totals { sums, whole, .. } = self.leaf.totals;
        [side(left, rows), side(sums - left, whole.rows - rows)]
    }

    #[inline(always)]
    fn is_large_enough<R: Real>(&self, side: Side<R>) -> R::Mask {
        let settings = self.leaf.settings;
        R::splat(settings.min_rows).less_or_equal(side.rows)
            & R::splat(settings.min_hessian).less_or_equal(side.hessian)
    }

    #[inline(always)]
    fn gain<R: Real>(&self, [left, right]: [Side<R>; 2]) -> R {
        let (sides, leaf) = ([padded(left), padded(right)], &self.leaf.query);
        (self.regulariser).split_gain(sides, leaf.output, [leaf.bounds.splat(); 2], 0)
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
        counts: &RowCounts,
        vector: usize,
    ) -> [Side<V>; 2] {
        let (totals, rows) = (&self.leaf.totals, V::load(counts.at(vector)));
        let [mut left, mut right] = [Pairs::<V>::splat(GradientPair::ZERO); 2];
        for layer in [Layer::Main, Layer::Remainder] {
            if let Some(vectors) = prefixes.layer(layer) {
                let sums = vectors[vector].load();
                let total = Pairs::splat(totals.sums.layer(layer));
                (left, right) = (left + sums, right + (total - sums));
            }
        }
        [
            Side::new(left, rows),
            Side::new(right, V::splat(totals.whole.rows) - rows),
        ]
    }

    /// The last category of the best of `count` prefixes, if that beats all offers so far. A prefix
    /// is scored once enough rows have joined since the last one that was.
    #[inline(always)]
    fn best_rank<V: F64x8>(
        &self,
        prefixes: FeatureHistogram,
        counts: &RowCounts,
        count: usize,
        only: Option<u32>,
    ) -> Option<usize> {
        let group_rows = self.leaf.settings.categorical.min_group_rows;
        let (mut best, mut rows_when_scored) = ((self.best_gain, usize::MAX), 0.0);
        for vector in 0..count.div_ceil(WIDTH) {
            let [left, right] = self.sides_at::<V>(prefixes, counts, vector);
            let within = u8::MAX >> (WIDTH * (vector + 1)).saturating_sub(count);
            let reached = within & V::bits(self.is_large_enough(left));
            let leaves_enough =
                self.is_large_enough(right) & V::splat(group_rows).less_or_equal(right.rows);
            let ends = reached & !V::bits(leaves_enough);
            let (gains, rows) = (self.gain([left, right]).to_array(), left.rows.to_array());
            for lane in set_bits(reached & !ends & ends.wrapping_sub(1)) {
                let (rank, rows, gain) = (vector * WIDTH + lane, rows.0[lane], gains.0[lane]);
                let is_scored = rows - rows_when_scored >= group_rows;
                let is_drawn = only.is_none_or(|only| only as usize == rank);
                rows_when_scored = select_unpredictable(is_scored, rows, rows_when_scored);
                let wins = is_scored & is_drawn & (gain > best.0);
                best = select_unpredictable(wins, (gain, rank), best);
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
        let (regulariser, leaf) = (self.regulariser, &self.leaf.query);
        let output = |side| regulariser.bounded_output(side, leaf.output, leaf.bounds);
        Outcome::Found(Split {
            feature: feature.position,
            condition: Condition::Categories(bins(choice)),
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
    counts: &mut Vec<F64Array>,
    buffers: &mut CategoryBuffers,
) -> Outcome {
    if feature.num_bins as usize <= leaf.settings.categorical.max_one_hot_bins {
        return one_versus_rest(leaf, feature, histogram);
    }
    let has_two_groups = leaf.totals.whole.rows >= 2.0 * leaf.settings.categorical.min_group_rows;
    if !has_two_groups && feature.random.is_none() {
        return Outcome::NoGain;
    }
    order_categories::<V>(leaf, feature, histogram, &mut buffers.order);
    best_prefix::<V>(leaf, feature, histogram, counts, buffers)
}

fn one_versus_rest(leaf: &LeafSearch, feature: &Feature, bins: FeatureHistogram) -> Outcome {
    let mut best = BestCandidate::new(leaf, 0.0);
    let all = 1..feature.num_bins;
    let drawn = leaf.query.draw(feature, all.len() as u32);
    for bin in drawn.map_or(all, |drawn| drawn + 1..drawn + 2) {
        let left = bins.bin(bin as usize);
        let sides = best.sides(left, leaf.rows_in(&left));
        if sides.iter().all(|&side| best.is_large_enough(side)) {
            best.offer(bin, left, sides);
        }
    }
    best.outcome(feature, |bin| vec![bin])
}

/// The gradients and hessians of eight single bins, which are zero in a layer not in use.
#[inline(always)]
fn in_bins<V: F64x8>(vectors: Option<&[PairX8]>, index: usize) -> Pairs<V> {
    let zero = Pairs::splat(GradientPair::ZERO);
    let Some(vectors) = vectors else { return zero };
    let running = vectors[index].load::<V>();
    let before = match index {
        0 => zero,
        _ => vectors[index - 1].load(),
    };
    let gradient = running.gradient.shifted_after(before.gradient);
    running - Pairs::new(gradient, running.hessian.shifted_after(before.hessian))
}

#[inline(always)]
fn order_categories<V: F64x8>(
    leaf: &LeafSearch,
    feature: &Feature,
    histogram: FeatureHistogram,
    order: &mut CategoryOrder,
) {
    let smoothing = V::splat(leaf.settings.categorical.smoothing);
    let (remainder, counted) = (
        histogram.layer(Layer::Remainder),
        histogram.layer(Layer::Rows),
    );
    order.start(histogram.main().len());
    for index in 0..histogram.main().len() {
        let bins = in_bins::<V>(Some(histogram.main()), index) + in_bins(remainder, index);
        let (gradients, hessians) = (bins.gradient, bins.hessian);
        let rows = match counted {
            Some(_) => in_bins::<V>(counted, index).hessian,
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
    counts: &mut Vec<F64Array>,
    buffers: &mut CategoryBuffers,
) -> Outcome {
    let (settings, order) = (&leaf.settings.categorical, &mut buffers.order);
    let longest = settings.max_left.min(order.len.div_ceil(2));
    order.sort_ends(longest);
    let only = leaf.query.draw(feature, longest.saturating_sub(1) as u32);
    let mut best = BestCandidate::new(leaf, settings.l2);
    for descending in [false, true].into_iter().filter(|_| longest > 0) {
        let bin_at = |rank| order.bin_at(descending, rank) as usize;
        let prefixes = histogram.reordered(longest, bin_at, &mut buffers.prefixes);
        let counts = RowCounts::new::<V>(leaf, feature, prefixes, counts);
        if let Some(rank) = best.best_rank::<V>(prefixes, &counts, longest, only) {
            let left = prefixes.up_to(rank);
            let sides = best.sides(left, counts.at(rank / WIDTH).0[rank % WIDTH]);
            best.offer((descending, rank), left, sides);
        }
    }
    best.outcome(feature, |(descending, last)| {
        (0..=last).map(|r| order.bin_at(descending, r)).collect()
    })
}
