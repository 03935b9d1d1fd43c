//! `grow_policy=symmetric`: the one split that gains most over all the leaves of a level.
//!
//! A leaf that cannot take a split, or would gain nothing by it, adds nothing and stays whole.

use super::candidate;
use super::leaf::LeafSearch;
use super::noise::Noise;
use crate::backend::cpu::histogram::{FeatureHistogram, Histogram, Pairs};
use crate::simd::{self, F64Array, F64x8, InstructionSet, Kernel, Real, WIDTH};
use crate::threads::ForkJoinPool;
use crate::tree::{
    Condition, Feature, GradientPair, Layer, Regulariser, Settings, Side, Split, Sums,
};

/// A leaf and its histogram. All of a level's histograms have the same features, and no blocks.
pub type LevelLeaf<'a> = (LeafSearch<'a>, Histogram);

/// A feature's best condition for a level, and where its histograms are.
struct Choice {
    /// Its gain, or its noisy score.
    score: f64,
    feature: u32,
    part: usize,
    index: usize,
    /// Where missing values go is left to each leaf.
    condition: Condition,
}

/// The level's best split, for each leaf that takes it. `deviation` is that of the noise, if any.
pub fn search_level(
    leaves: &[LevelLeaf<'_>],
    deviation: f64,
    pool: &ForkJoinPool,
) -> Vec<(usize, Split)> {
    let noise = leaves
        .first()
        .and_then(|leaf| leaf.0.query.seed)
        .map(|seed| Noise {
            seed,
            deviation,
            base: leaves
                .iter()
                .map(|leaf| leaf.0.totals.gain_to_beat.max(0.0))
                .sum(),
        });
    let parts = leaves.first().map_or(0, |leaf| leaf.1.parts.len());
    let choices = pool.map(parts, |part| {
        simd::dispatch(
            simd::level(),
            LevelSearch {
                leaves,
                part,
                noise,
            },
        )
    });
    let Some(choice) = choices.into_iter().flatten().reduce(better) else {
        return Vec::new();
    };
    let take = |(leaf, histogram): &LevelLeaf<'_>| {
        let feature = &leaf.query.config.features[choice.feature as usize];
        let sums = histogram.parts[choice.part]
            .single(choice.index, leaf.layers)
            .1;
        let split = match &choice.condition {
            &Condition::Threshold { bin, .. } => candidate::threshold_split(
                leaf,
                feature,
                bin,
                sums.up_to(bin as usize),
                sums.present(),
            ),
            condition @ Condition::Categories(bins) => {
                let left = bins.iter().map(|&bin| sums.bin(bin as usize)).sum();
                let regulariser = category_regulariser(leaf.settings, feature);
                candidate::split(leaf, &regulariser, feature, (left, condition.clone()), 0.0)
            }
            Condition::Value(_) => None,
        };
        Some((leaf.query.leaf, split?))
    };
    leaves.iter().filter_map(take).collect()
}

/// Equal scores go to the lower feature.
fn better(a: Choice, b: Choice) -> Choice {
    if (b.score, a.feature) > (a.score, b.feature) {
        b
    } else {
        a
    }
}

/// The search of one part of every leaf's histogram.
struct LevelSearch<'a> {
    leaves: &'a [LevelLeaf<'a>],
    part: usize,
    noise: Option<Noise>,
}

impl Kernel for LevelSearch<'_> {
    type Output = Option<Choice>;

    #[inline(always)]
    fn run<S: InstructionSet>(self) -> Option<Choice> {
        let ((first, histogram), part) = (&self.leaves[0], self.part);
        let (mut best, mut gains) = (None, Vec::new());
        let depth = self.leaves.iter().map(|leaf| leaf.0.query.depth).max()?;
        for index in 0..histogram.parts[part].num_singles() {
            let feature = histogram.parts[part].single(index, first.layers).0;
            let config = &first.query.config.features[feature as usize];
            let (mut gain, condition) = match config.is_categorical {
                _ if config.num_bins < 2 || !first.query.allows(feature) => continue,
                true => self.best_categories(config, index),
                false => self.best_threshold::<S::F64x8>(config, index, &mut gains),
            };
            gain *= config.gain_factor;
            if config.monotone != 0 {
                gain *= first.settings.monotone_discount(depth);
            }
            if gain > 0.0 {
                let choice = Choice {
                    score: self.noise.map_or(gain, |noise| noise.score(feature, gain)),
                    feature,
                    part,
                    index,
                    condition,
                };
                best = best.into_iter().chain([choice]).reduce(better);
            }
        }
        best
    }
}

impl LevelSearch<'_> {
    #[inline(always)]
    fn histograms(
        &self,
        index: usize,
    ) -> impl Iterator<Item = (&LeafSearch<'_>, FeatureHistogram<'_>)> {
        let leaves = self.leaves.iter();
        leaves.map(move |(leaf, sums)| (leaf, sums.parts[self.part].single(index, leaf.layers).1))
    }

    /// Leaves are added in a fixed order, so the sums do not depend on threads or instructions.
    #[inline(always)]
    fn best_threshold<V: F64x8>(
        &self,
        feature: &Feature,
        index: usize,
        gains: &mut Vec<F64Array>,
    ) -> (f64, Condition) {
        let thresholds = feature.num_bins as usize - 1;
        gains.clear();
        gains.resize(thresholds.div_ceil(WIDTH), F64Array::default());
        for (leaf, sums) in self.histograms(index) {
            let missing = feature
                .missing_bin
                .map(|_| leaf.totals.sums - sums.present());
            let missing = missing.filter(|&missing| missing != Sums::default());
            let regulariser = leaf.settings.regulariser;
            // The usual case gets a loop of its own, with no branch.
            if let (None, [_], true) = (missing, leaf.layers, regulariser.is_plain()) {
                let regulariser = Regulariser::l2_only(regulariser.l2);
                let total = Pairs::<V>::splat(leaf.totals.sums.layer(Layer::Main));
                for (out, running) in gains.iter_mut().zip(sums.main()) {
                    let left = running.load::<V>();
                    let sides =
                        with_rows(leaf, left, total - left, leaf.estimate_rows(left.hessian));
                    let gain = candidate::gain(leaf, &regulariser, sides, 0);
                    *out = (V::load(out) + gain.at_least(V::splat(0.0))).to_array();
                }
                continue;
            }
            for (vector, out) in gains.iter_mut().enumerate() {
                let mut best = V::splat(0.0);
                for extra in [Some(Sums::default()), missing].iter().flatten() {
                    let sides = sides_at::<V>(leaf, sums, vector, extra);
                    best =
                        candidate::gain(leaf, &regulariser, sides, feature.monotone).at_least(best);
                }
                *out = (V::load(out) + best).to_array();
            }
        }
        let gains: &[f64] = &bytemuck::cast_slice(gains)[..thresholds];
        let best = match self.noise {
            Some(noise) => noise.best_threshold(feature.position, gains),
            None => {
                let most = gains.iter().fold(0.0, |best, gain| gain.at_least(best));
                gains.iter().position(|&each| each == most).unwrap_or(0)
            }
        };
        let (bin, missing_left) = (best as u32, true);
        (gains[best], Condition::Threshold { bin, missing_left })
    }

    /// Tries each of a few categories alone, or else the first few from each end of their order by
    /// the whole level's gradient over hessian.
    fn best_categories(&self, feature: &Feature, index: usize) -> (f64, Condition) {
        let settings = self.leaves[0].0.settings;
        let (limits, regulariser) = (
            settings.categorical,
            category_regulariser(settings, feature),
        );
        let mut best = (0.0, Vec::new());
        // Tries each of the non-empty prefixes of `bins` for which `is_allowed(length - 1)`.
        let mut try_prefixes = |bins: &[u32], is_allowed: &dyn Fn(usize) -> bool| {
            let mut gains = vec![0.0; bins.len()];
            for (leaf, sums) in self.histograms(index) {
                let mut left = Sums::default();
                for (total, &bin) in gains.iter_mut().zip(bins) {
                    left = left + sums.bin(bin as usize);
                    *total += candidate::gain(leaf, &regulariser, candidate::sides(leaf, left), 0)
                        .at_least(0.0);
                }
            }
            for (last, gain) in gains.into_iter().enumerate() {
                if gain > best.0 && is_allowed(last) {
                    best = (gain, bins[..=last].to_vec());
                }
            }
        };
        // Bin 0 holds rare and missing values, and always goes right.
        let mut order = Vec::from_iter(1..feature.num_bins);
        if feature.num_bins as usize <= limits.max_one_hot_bins {
            order.chunks(1).for_each(|bin| try_prefixes(bin, &|_| true));
            return (best.0, Condition::Categories(best.1));
        }
        let mut level = vec![(GradientPair::ZERO, 0.0); feature.num_bins as usize];
        for (leaf, sums) in self.histograms(index) {
            for (bin, (pair, rows)) in level.iter_mut().enumerate() {
                let sums = sums.bin(bin);
                *pair += GradientPair::new(sums.gradient(), sums.hessian());
                *rows += leaf.rows_in(&sums);
            }
        }
        let (pair, rows) = (
            |bin: u32| level[bin as usize].0,
            |bin: &u32| level[*bin as usize].1,
        );
        let ratio = |bin| pair(bin).gradient / (pair(bin).hessian + limits.smoothing);
        order.retain(|bin| rows(bin) >= limits.smoothing && pair(*bin).hessian > 0.0);
        order.sort_by(|&a, &b| ratio(a).total_cmp(&ratio(b)));
        let all_rows: f64 = level.iter().map(|bin| bin.1).sum();
        for _ in 0..2 {
            let bins = &order[..limits.max_left.min(order.len().div_ceil(2))];
            try_prefixes(bins, &|last| {
                let left: f64 = bins[..=last].iter().map(rows).sum();
                left.min(all_rows - left) >= limits.min_group_rows
            });
            order.reverse();
        }
        (best.0, Condition::Categories(best.1))
    }
}

/// `cat_l2` applies to sets of categories.
pub fn category_regulariser(settings: &Settings, feature: &Feature) -> Regulariser {
    let mut regulariser = settings.regulariser;
    if feature.num_bins as usize > settings.categorical.max_one_hot_bins {
        regulariser.l2 += settings.categorical.l2;
    }
    regulariser
}

/// Both sides of eight thresholds. The left has `extra` besides its bins.
#[inline(always)]
fn sides_at<V: F64x8>(
    leaf: &LeafSearch,
    sums: FeatureHistogram,
    vector: usize,
    extra: &Sums,
) -> [Side<V>; 2] {
    let [mut left, mut right] = [Pairs::<V>::splat(GradientPair::ZERO); 2];
    for &layer in leaf.layers {
        let Some(vectors) = sums.layer(layer) else {
            continue;
        };
        let below = vectors[vector].load() + Pairs::splat(extra.layer(layer));
        if layer == Layer::Rows {
            return with_rows(leaf, left, right, below.hessian);
        }
        left = left + below;
        right = right + (Pairs::splat(leaf.totals.sums.layer(layer)) - below);
    }
    with_rows(leaf, left, right, leaf.estimate_rows(left.hessian))
}

#[inline(always)]
fn with_rows<V: F64x8>(
    leaf: &LeafSearch,
    left: Pairs<V>,
    right: Pairs<V>,
    rows: V,
) -> [Side<V>; 2] {
    let other_rows = V::splat(leaf.totals.whole.rows) - rows;
    [Side::new(left, rows), Side::new(right, other_rows)]
}
