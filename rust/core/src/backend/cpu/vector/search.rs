//! The split that gains most over all columns, and over a group of leaves: a single leaf, or a
//! level of a symmetric tree.
//!
//! Leaves and columns are added in a fixed order, so gains do not depend on threads or instructions.

use super::categories::best_categories;
use super::leaf::{Place, VectorLeaf};
use crate::backend::cpu::histogram::{FeatureHistogram, Pairs};
use crate::backend::cpu::search::{category_regulariser, draw_threshold};
use crate::simd::{self, F64Array, F64x8, InstructionSet, Kernel, WIDTH};
use crate::threads::ForkJoinPool;
use crate::tree::{Condition, Feature, Layer, Split, Sums};

/// A feature's best condition for a group of leaves.
pub struct Choice {
    gain: f64,
    feature: u32,
    place: Place,
    /// Where missing values go is left to each leaf.
    condition: Condition,
}

/// The best choice for each group of leaves. An empty group has none.
pub fn best_choices(groups: &[&[VectorLeaf<'_>]], pool: &ForkJoinPool) -> Vec<Option<Choice>> {
    let any = groups.iter().find_map(|leaves| leaves.first());
    let parts = any.map_or(0, |leaf| leaf.columns[0].histogram.parts.len());
    let found = pool.map(parts * groups.len(), |task| {
        let (leaves, part) = (groups[task / parts], task % parts);
        simd::dispatch(simd::level(), PartSearch { leaves, part })
    });
    let mut found = found.into_iter();
    let best = |_| found.by_ref().take(parts).flatten().reduce(better);
    groups.iter().map(best).collect()
}

/// Equal gains go to the lower feature.
fn better(a: Choice, b: Choice) -> Choice {
    match (b.gain, a.feature) > (a.gain, b.feature) {
        true => b,
        false => a,
    }
}

impl Choice {
    /// One leaf's split and each column's sums on its left, if the leaf gains by it.
    pub fn split(&self, leaf: &VectorLeaf<'_>) -> Option<(Split, Vec<Sums>)> {
        let feature = &leaf.query.config.features[self.feature as usize];
        let mut left = Vec::with_capacity(leaf.columns.len());
        let (gain, condition) = match self.condition {
            Condition::Threshold { bin, .. } => {
                let (gain, missing_left) = at_threshold(leaf, feature, self.place, bin, &mut left);
                let bin = match missing_left {
                    true => last_tied_bin(leaf, feature, self.place, bin),
                    false => bin,
                };
                (gain, Condition::Threshold { bin, missing_left })
            }
            Condition::Categories(ref bins) => {
                for column in &leaf.columns {
                    let sums = column.at(self.place).1;
                    left.push(bins.iter().map(|&bin| sums.bin(bin as usize)).sum());
                }
                let regulariser = category_regulariser(leaf.settings(), feature);
                (leaf.gain(&regulariser, &left), self.condition.clone())
            }
            Condition::Value(_) => return None,
        };
        let split = Split {
            feature: self.feature,
            condition,
            gain,
            left: left.iter().copied().sum(),
            outputs: [0.0; 2],
        };
        (gain > 0.0).then_some((split, left))
    }
}

/// When missing values go left, LightGBM and XGBoost take the highest of the thresholds that split
/// a leaf's rows alike. A threshold that was drawn, or that a whole level shares, stays.
fn last_tied_bin(leaf: &VectorLeaf, feature: &Feature, place: Place, bin: u32) -> u32 {
    if leaf.query.seed.is_some() || leaf.query.config.is_symmetric() {
        return bin;
    }
    let is_empty = |&next: &u32| {
        let mut columns = leaf.columns.iter();
        columns.all(|column| column.at(place).1.bin(next as usize) == Sums::default())
    };
    let tied = (bin + 1..feature.num_bins - 1).take_while(is_empty);
    tied.last().unwrap_or(bin)
}

#[inline(always)]
fn has_missing(leaf: &VectorLeaf, feature: &Feature, place: Place) -> bool {
    let mut columns = leaf.columns.iter();
    feature.missing_bin.is_some()
        && columns.any(|column| column.at(place).1.present() != column.totals.sums)
}

/// The gain at one threshold, and whether missing values are to go left. Fills `left` with each
/// column's sums on the left.
fn at_threshold(
    leaf: &VectorLeaf,
    feature: &Feature,
    place: Place,
    bin: u32,
    left: &mut Vec<Sums>,
) -> (f64, bool) {
    let mut gain_with = |adds_missing: bool| {
        left.clear();
        left.extend(leaf.columns.iter().map(|column| {
            let sums = column.at(place).1;
            match adds_missing {
                true => sums.up_to(bin as usize) + (column.totals.sums - sums.present()),
                false => sums.up_to(bin as usize),
            }
        }));
        leaf.gain(&leaf.settings().regulariser, left)
    };
    let usual = !feature.prefers_missing_right;
    if !has_missing(leaf, feature, place) {
        return (gain_with(false), usual);
    }
    match (gain_with(!usual), gain_with(usual)) {
        (other, gain) if other > gain => (gain_with(!usual), !usual),
        (_, gain) => (gain, usual),
    }
}

/// A thread's reusable buffers. Each list of arrays has a value for each of a feature's thresholds.
#[derive(Default)]
struct Scratch {
    /// For one leaf, with missing values on the right and on the left.
    scans: [Vec<Thresholds>; 2],
    /// Over all the leaves.
    gains: Vec<F64Array>,
    left: Vec<Sums>,
}

/// Eight thresholds of one leaf: the sum of the columns' gains, and the size of the left side.
#[derive(Clone, Copy, Default)]
struct Thresholds {
    gain: F64Array,
    hessian: F64Array,
    rows: F64Array,
}

thread_local! {
    static SCRATCH: std::cell::Cell<Scratch> = Default::default();
}

/// The search of one part of the leaves' histograms.
struct PartSearch<'a> {
    leaves: &'a [VectorLeaf<'a>],
    part: usize,
}

impl Kernel for PartSearch<'_> {
    type Output = Option<Choice>;

    #[inline(always)]
    fn run<S: InstructionSet>(self) -> Option<Choice> {
        let (first, part) = (self.leaves.first()?, self.part);
        let (mut best, mut scratch) = (None, SCRATCH.take());
        for index in 0..first.columns[0].histogram.parts[part].num_singles() {
            let place = Place { part, index };
            let position = first.columns[0].at(place).0;
            let feature = &first.query.config.features[position as usize];
            let (gain, condition) = match (feature.is_categorical, first.query.seed) {
                _ if feature.num_bins < 2 || !first.query.allows(position) => continue,
                (true, _) => best_categories(self.leaves, feature, place),
                (false, Some(_)) => random_threshold(first, feature, place, &mut scratch.left),
                (false, None) => self.best_threshold::<S::F64x8>(feature, place, &mut scratch),
            };
            let choice = Choice {
                gain: gain * feature.gain_factor,
                feature: position,
                place,
                condition,
            };
            if choice.gain > 0.0 {
                best = best.into_iter().chain([choice]).reduce(better);
            }
        }
        SCRATCH.set(scratch);
        best
    }
}

fn threshold(bin: u32) -> Condition {
    let missing_left = true;
    Condition::Threshold { bin, missing_left }
}

fn random_threshold(
    leaf: &VectorLeaf,
    feature: &Feature,
    place: Place,
    left: &mut Vec<Sums>,
) -> (f64, Condition) {
    let hessian_up_to = |bin: u32| {
        let columns = leaf.columns.iter();
        let hessians = columns.map(|column| column.at(place).1.up_to(bin as usize).hessian());
        hessians.sum()
    };
    let has_missing = has_missing(leaf, feature, place);
    let bins = (feature.num_bins, hessian_up_to);
    match draw_threshold(&leaf.query, feature, has_missing, bins) {
        Some(bin) => (
            at_threshold(leaf, feature, place, bin, left).0,
            threshold(bin),
        ),
        None => (0.0, threshold(0)),
    }
}

impl PartSearch<'_> {
    #[inline(always)]
    fn best_threshold<V: F64x8>(
        &self,
        feature: &Feature,
        place: Place,
        Scratch { scans, gains, .. }: &mut Scratch,
    ) -> (f64, Condition) {
        let count = feature.num_bins as usize - 1;
        gains.clear();
        gains.resize(count.div_ceil(WIDTH), F64Array::default());
        for leaf in self.leaves {
            let scans = &mut scans[..1 + usize::from(has_missing(leaf, feature, place))];
            for (out, adds_missing) in scans.iter_mut().zip([false, true]) {
                out.clear();
                out.resize(gains.len(), Thresholds::default());
                scan::<V>(leaf, place, adds_missing, out);
            }
            for (vector, total) in gains.iter_mut().enumerate() {
                let mut best = V::splat(0.0);
                for scan in &*scans {
                    let at = &scan[vector];
                    let (hessian, rows) = (V::load(&at.hessian), V::load(&at.rows));
                    best = leaf.excess(V::load(&at.gain), hessian, rows).at_least(best);
                }
                *total = (V::load(total) + best).to_array();
            }
        }
        let (mut best, mut bins, end) = (V::splat(0.0), V::splat(0.0), V::splat(count as f64));
        for (vector, gains) in gains.iter().enumerate() {
            let own = V::lane_indices() + V::splat((vector * WIDTH) as f64);
            let wins = best.less_than(V::load(gains)) & own.less_than(end);
            best = V::select(wins, V::load(gains), best);
            bins = V::select(wins, own, bins);
        }
        // The lowest of the best bins is the one furthest from the end.
        let gain = best.to_array().greatest();
        let distances = V::select(
            V::splat(gain).less_or_equal(best),
            end - bins,
            V::splat(0.0),
        );
        let bin = count - distances.to_array().greatest() as usize;
        (gain, threshold(bin as u32))
    }
}

/// Adds up the columns at every threshold, with or without missing values on the left.
#[inline(always)]
fn scan<V: F64x8>(leaf: &VectorLeaf, place: Place, adds_missing: bool, out: &mut [Thresholds]) {
    if leaf.settings().regulariser.smoothing > 0.0 {
        // Gains then depend on the rows, which follow from all columns' hessians.
        add_columns::<V, false>(leaf, place, adds_missing, out);
        (out.iter_mut()).for_each(|out| out.hessian = F64Array::default());
    }
    add_columns::<V, true>(leaf, place, adds_missing, out);
}

#[inline(always)]
fn add_columns<V: F64x8, const GAINS: bool>(
    leaf: &VectorLeaf,
    place: Place,
    adds_missing: bool,
    out: &mut [Thresholds],
) {
    let regulariser = leaf.settings().regulariser;
    let extra = |sums: FeatureHistogram, all: &Sums| match adds_missing {
        true => *all - sums.present(),
        false => Sums::default(),
    };
    for column in &leaf.columns {
        let (sums, all) = (column.at(place).1, &column.totals.sums);
        let extra = extra(sums, all);
        for (vector, out) in out.iter_mut().enumerate() {
            let sides = sides::<V>(sums, vector, &extra, all);
            out.hessian = (V::load(&out.hessian) + sides[0].hessian).to_array();
            if GAINS {
                let gain = leaf.column_gain(&regulariser, column, sides, V::load(&out.rows));
                out.gain = (V::load(&out.gain) + gain).to_array();
            }
        }
    }
    let (first, all) = (leaf.columns[0].at(place).1, &leaf.columns[0].totals.sums);
    let counted =
        (first.layer(Layer::Rows)).map(|counts| (counts, extra(first, all).layer(Layer::Rows)));
    for (vector, out) in out.iter_mut().enumerate() {
        let rows = match counted {
            Some((counts, extra)) => V::load(&counts[vector].hessian) + V::splat(extra.hessian),
            None => leaf.estimate_rows(V::load(&out.hessian)),
        };
        out.rows = rows.to_array();
    }
}

/// One column's sums on both sides of eight thresholds. The left has `extra` besides its bins.
#[inline(always)]
fn sides<V: F64x8>(
    sums: FeatureHistogram,
    vector: usize,
    extra: &Sums,
    all: &Sums,
) -> [Pairs<V>; 2] {
    let left = sums.main()[vector].load() + Pairs::splat(extra.layer(Layer::Main));
    let right = Pairs::splat(all.layer(Layer::Main)) - left;
    let Some(remainder) = sums.layer(Layer::Remainder) else {
        return [left, right];
    };
    let more = remainder[vector].load() + Pairs::splat(extra.layer(Layer::Remainder));
    let rest = Pairs::splat(all.layer(Layer::Remainder)) - more;
    [left + more, right + rest]
}
