//! The best set of categories to send left. Bin 0, which holds rare and missing values, always
//! goes right.

use super::gain::{EPSILON, Regulariser, Side};
use super::search::{Feature, LeafSearch};
use super::split::{Cut, Outcome, Split};
use crate::backend::octet::{Line, Octet, WIDTH};
use crate::backend::{FeatureHistogram, Layer, Step, Sums};
use crate::params::Params;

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

/// The categories that have enough rows to be trusted.
///
/// Each is one integer, which sorts by smoothed gradient ratio and then by bin. The bin takes the
/// place of the ratio's last digits, which only a near-tie could depend on.
#[derive(Default)]
pub struct Ranking {
    keys: Vec<u64>,
    len: usize,
    bin_mask: u64,
}

impl Ranking {
    fn start(&mut self, steps: usize) {
        let bins = steps * WIDTH;
        self.keys.resize(self.keys.len().max(bins), 0);
        (self.len, self.bin_mask) = (0, bins.next_power_of_two() as u64 - 1);
    }

    /// Adds those of the eight bins from `first` on whose bits are set in `kept`.
    #[inline(always)]
    fn extend(&mut self, first: usize, ratios: Line, kept: u8) {
        let mut keys = [0; WIDTH];
        for (place, key) in keys.iter_mut().enumerate() {
            // Adding zero turns -0 into +0.
            let bits = (ratios.0[place] + 0.0).to_bits();
            let ordered = bits ^ (((bits as i64) >> 63) as u64 | 1 << 63);
            *key = ordered & !self.bin_mask | (first + place) as u64;
        }
        let (out, mut added) = (&mut self.keys[self.len..][..WIDTH], 0);
        for (place, key) in keys.into_iter().enumerate() {
            out[added] = key;
            added += usize::from(kept >> place & 1);
        }
        self.len += added;
    }

    /// Puts the first and the last `count` where sorting would.
    fn sort_ends(&mut self, count: usize) {
        let keys = &mut self.keys[..self.len];
        if keys.len() <= 4 * count {
            return keys.sort_unstable();
        }
        let (low, _, rest) = keys.select_nth_unstable(count);
        low.sort_unstable();
        rest.select_nth_unstable(rest.len() - count - 1)
            .2
            .sort_unstable();
    }

    #[inline(always)]
    fn bin_at(&self, descending: bool, rank: usize) -> u32 {
        let place = if descending {
            self.len - 1 - rank
        } else {
            rank
        };
        (self.keys[place] & self.bin_mask) as u32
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
    fn is_large_enough(&self, side: Side) -> bool {
        side.rows >= self.leaf.settings.min_rows && side.hessian >= self.leaf.settings.min_hessian
    }

    #[inline(always)]
    fn offer(&mut self, choice: Choice, left: Sums, sides: [Side; 2]) {
        let padded = |side: Side| Side {
            hessian: side.hessian + EPSILON,
            ..side
        };
        let sides = [padded(sides[0]), padded(sides[1])];
        let gain = self
            .regulariser
            .split_gain(sides, self.leaf.output, [self.leaf.bounds; 2], 0);
        if gain > self.best_gain {
            (self.best_gain, self.best) = (gain, Some((choice, left, sides)));
        }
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
pub fn search<V: Octet>(
    leaf: &LeafSearch,
    feature: &Feature,
    histogram: FeatureHistogram,
    order: &mut Ranking,
) -> Outcome {
    if feature.num_bins as usize <= leaf.settings.categorical.max_one_hot_bins {
        return one_against_the_rest(leaf, feature, histogram);
    }
    let has_two_groups = leaf.totals.whole.rows >= 2.0 * leaf.settings.categorical.min_group_rows;
    if !has_two_groups && feature.random.is_none() {
        return Outcome::NoGain;
    }
    rank_categories::<V>(leaf, feature, histogram, order);
    best_prefix(leaf, feature, histogram, order)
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
fn in_bins<V: Octet>(steps: Option<&[Step]>, index: usize) -> (V, V) {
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
fn rank_categories<V: Octet>(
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
            V::bits(smoothing.not_above(rows) & V::splat(0.0).below(hessians + smoothing));
        // Bin 0 is never ranked, and the bins past the last are empty.
        let first = index * WIDTH;
        kept &= !u8::from(index == 0);
        if let Some(beyond @ 1..) = (first + WIDTH).checked_sub(feature.num_bins as usize) {
            kept &= u8::MAX >> beyond;
        }
        if kept != 0 {
            order.extend(first, (gradients / (hessians + smoothing)).line(), kept);
        }
    }
}

/// Tries the first few categories from each end of their order.
#[inline(always)]
fn best_prefix(
    leaf: &LeafSearch,
    feature: &Feature,
    histogram: FeatureHistogram,
    order: &mut Ranking,
) -> Outcome {
    let settings = &leaf.settings.categorical;
    let longest = settings.max_left.min(order.len.div_ceil(2));
    order.sort_ends(longest);
    let only = feature.draw(longest.saturating_sub(1) as u32);
    let mut contest = Contest::new(leaf, settings.l2);
    for descending in [false, true] {
        let (mut left, mut rows, mut rows_when_scored) = (Sums::default(), 0.0, 0.0);
        for rank in 0..longest {
            let sums = histogram.bin(order.bin_at(descending, rank) as usize);
            (left, rows) = (left + sums, rows + leaf.rows_in(&sums));
            let sides = contest.sides(left, rows);
            if !contest.is_large_enough(sides[0]) {
                continue;
            }
            if !contest.is_large_enough(sides[1]) || sides[1].rows < settings.min_group_rows {
                break;
            }
            if rows - rows_when_scored >= settings.min_group_rows {
                rows_when_scored = rows;
                if only.is_none_or(|only| only as usize == rank) {
                    contest.offer((descending, rank), left, sides);
                }
            }
        }
    }
    contest.outcome(feature, |(descending, last)| {
        (0..=last).map(|r| order.bin_at(descending, r)).collect()
    })
}
