//! Finding a leaf's best split in its histogram.
//!
//! All but one of a leaf's features lose, so most are never searched in full. A quick pass
//! (`estimate.rs`) gives a range for each numerical feature's gain, and only the features that
//! could win go on to `numerical.rs`. Categorical features go straight to `categorical.rs`.

mod candidate;
mod categorical;
mod category_order;
mod counts;
mod estimate;
mod leaf;
mod level;
mod noise;
mod numerical;
mod random;

use std::sync::atomic::Ordering;

use categorical::CategoryBuffers;
use counts::RowCounts;
pub use estimate::can_bound_gains;
use estimate::{GainBounder, GainRange, has_one_threshold, only_gain};
pub use leaf::LeafSearch;
use leaf::Outcome;
pub use level::{category_regulariser, search_level};
pub use noise::gradient_spread;
pub use random::draw_threshold;

use crate::backend::cpu::histogram::{
    BlockHistogram, FeatureHistogram, HistogramPart, PairX8, Visitor,
};
use crate::backend::set_bits;
use crate::simd::{self, F64Array, F64x8, InstructionSet, Kernel, Real};
use crate::tree::{ChildBounds, Feature, GradientPair, SearchResult, Sums};

/// A thread's reusable buffers.
#[derive(Default)]
struct Scratch {
    counts: Vec<F64Array>,
    bounds: Vec<ChildBounds<F64Array>>,
    categorical: CategoryBuffers,
    /// For a feature that is copied out of its block.
    extracted: Vec<PairX8>,
}

thread_local! {
    static SCRATCH: std::cell::RefCell<Scratch> = Default::default();
}

/// Searches the features of `part`, and drops from it those that the leaf's descendants can skip.
pub fn search_part(leaf: &LeafSearch<'_>, part: &mut HistogramPart) -> SearchResult {
    let mut result = SearchResult::default();
    if leaf.query.needs_search() {
        search_features(leaf, &leaf.query.config.features, part, &mut result);
    }
    result
}

/// The same for a part that numbers its features as in `features`, adding to an earlier result.
pub fn search_features(
    leaf: &LeafSearch<'_>,
    features: &[Feature],
    part: &mut HistogramPart,
    result: &mut SearchResult,
) {
    SCRATCH.with_borrow_mut(|scratch| {
        let search = PartSearch {
            leaf,
            features,
            scratch,
            result,
        };
        simd::dispatch(simd::level(), SearchPart(search, part));
    });
}

/// Where a feature's running sums are.
#[derive(Clone, Copy)]
enum Stored<'a> {
    Alone(FeatureHistogram<'a>),
    InBlock(BlockHistogram<'a>, usize),
}

struct PartSearch<'a> {
    leaf: &'a LeafSearch<'a>,
    features: &'a [Feature],
    scratch: &'a mut Scratch,
    result: &'a mut SearchResult,
}

impl PartSearch<'_> {
    fn best_gain(&self) -> f64 {
        self.result.best.as_ref().map_or(0.0, |best| best.gain)
    }

    /// Finds a feature's best split, and returns whether the leaf's descendants need the feature.
    #[inline(never)]
    fn search_in_full(&mut self, feature: &Feature, sums: Stored<'_>) -> bool {
        let kernel = SearchFeature(self.leaf, feature, sums, self.scratch);
        let outcome = simd::dispatch(simd::level(), kernel);
        self.accept(feature, outcome)
    }

    #[inline(always)]
    fn accept(&mut self, feature: &Feature, outcome: Outcome) -> bool {
        let Outcome::Found(split) = outcome else {
            return matches!(outcome, Outcome::NoGain) && !self.leaf.settings.drops_weak_features;
        };
        let cost = (self.leaf.costs.as_ref()).map(|costs| costs[feature.position as usize]);
        self.leaf.query.offer(split, cost, self.result);
        true
    }
}

/// The full search of one feature.
struct SearchFeature<'a>(&'a LeafSearch<'a>, &'a Feature, Stored<'a>, &'a mut Scratch);

impl Kernel for SearchFeature<'_> {
    type Output = Outcome;

    #[inline(always)]
    fn run<S: InstructionSet>(self) -> Outcome {
        let SearchFeature(leaf, feature, sums, scratch) = self;
        let sums = match sums {
            Stored::Alone(sums) => sums,
            Stored::InBlock(block, lane) => {
                block.extract(lane, feature.num_bins, &mut scratch.extracted)
            }
        };
        let (counts, bounds) = (&mut scratch.counts, &mut scratch.bounds);
        let buffers = &mut scratch.categorical;
        match feature.is_categorical {
            true => categorical::search::<S::F64x8>(leaf, feature, sums, counts, buffers),
            false => numerical::search::<S::F64x8>(leaf, feature, sums, counts, bounds),
        }
    }
}

/// The search of all of a part's features.
struct SearchPart<'a>(PartSearch<'a>, &'a mut HistogramPart);

impl Kernel for SearchPart<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: InstructionSet>(self) {
        let SearchPart(mut search, part) = self;
        if search.leaf.query.seed.is_some() {
            return part.visit_and_retain(search.leaf.layers, &mut search);
        }
        let (leaf, shared) = (search.leaf, search.leaf.best_gain.as_ref());
        let earlier_best = shared.map_or(0.0, |bits| f64::from_bits(bits.load(Ordering::Relaxed)));
        let mut filter = Filter::<S::F64x8> {
            bounder: GainBounder::new(leaf),
            floor: earlier_best.at_least(search.best_gain()),
            leader: None,
            leader_gain: GainRange::exactly(0.0),
            search,
        };
        // The loop over features: it calls `Filter::block` or `Filter::single` on each.
        part.visit_and_retain(leaf.layers, &mut filter);
        let search = &mut filter.search;
        let may_win = filter.leader_gain.most >= filter.floor;
        if let Some((feature, sums)) = filter.leader.filter(|_| may_win) {
            search.search_in_full(feature, sums);
        }
        if let Some(bits) = shared.filter(|_| search.best_gain() > earlier_best) {
            bits.fetch_max(search.best_gain().to_bits(), Ordering::Relaxed);
        }
    }
}

/// Under `random_thresholds`, tries one threshold of each numerical feature.
impl<'b> Visitor<'b> for PartSearch<'_> {
    #[inline(always)]
    fn single(&mut self, index: u32, sums: FeatureHistogram<'b>) -> bool {
        let feature = &self.features[index as usize];
        if feature.is_categorical || feature.num_bins < 2 {
            return self.search_in_full(feature, Stored::Alone(sums));
        }
        let up_to = |bin: u32| sums.up_to(bin as usize);
        self.accept(
            feature,
            random::search(self.leaf, feature, feature.num_bins, up_to),
        )
    }

    #[inline(always)]
    fn block(&mut self, sums: BlockHistogram<'b>, mut kept: u8) -> u8 {
        for lane in set_bits(kept) {
            let (feature, zero) = (
                &self.features[sums.block.features[lane] as usize],
                GradientPair::ZERO,
            );
            let up_to = |bin: u32| Sums([sums.vectors[bin as usize].get(lane), zero, zero]);
            let outcome = random::search(self.leaf, feature, sums.vectors.len() as u32, up_to);
            kept &= !(u8::from(!self.accept(feature, outcome)) << lane);
        }
        kept
    }
}

/// Visits a part's features, and passes those that could win on to the full search.
struct Filter<'a, 'b, V> {
    search: PartSearch<'a>,
    bounder: Option<GainBounder<'a, V>>,
    /// A gain that some split is known to reach.
    floor: f64,
    /// The likely winner so far. It is searched last, in case a later feature clearly beats it.
    leader: Option<(&'a Feature, Stored<'b>)>,
    leader_gain: GainRange,
}

impl<'a, 'b, V: F64x8> Filter<'a, 'b, V> {
    /// Acts on a feature's estimated gain, and returns whether the leaf's descendants need it.
    #[inline(always)]
    fn consider(&mut self, feature: &'a Feature, sums: Stored<'b>, gain: GainRange) -> bool {
        let leaf = self.search.leaf;
        if gain.most <= 0.0 {
            return gain != GainRange::NONE && !leaf.settings.drops_weak_features;
        }
        if gain.least > 0.0 && (gain.most < self.floor || !leaf.query.allows(feature.position)) {
            return true;
        }
        if gain.least > self.leader_gain.most {
            (self.leader, self.leader_gain) = (Some((feature, sums)), gain);
            self.floor = self.floor.at_least(gain.least);
            return true;
        }
        if gain.least == gain.most && gain == self.leader_gain {
            // Equal gains go to the lower feature.
            if (self.leader).is_some_and(|(other, _)| feature.position < other.position) {
                self.leader = Some((feature, sums));
            }
            return true;
        }
        let is_needed = self.search.search_in_full(feature, sums);
        self.floor = self.floor.at_least(self.search.best_gain());
        is_needed
    }
}

impl<'b, V: F64x8> Visitor<'b> for Filter<'_, 'b, V> {
    #[inline(always)]
    fn single(&mut self, index: u32, sums: FeatureHistogram<'b>) -> bool {
        let (leaf, feature) = (self.search.leaf, &self.search.features[index as usize]);
        let gain = match &self.bounder {
            Some(_) if feature.is_categorical || feature.num_bins < 2 => GainRange::UNKNOWN,
            Some(_) if has_one_threshold(feature) => only_gain(leaf, sums.main()[0].get(0)),
            Some(bounder) => {
                let counts =
                    RowCounts::new::<V>(leaf, feature, sums, &mut self.search.scratch.counts);
                bounder.single(feature, sums.main(), counts)
            }
            None => GainRange::UNKNOWN,
        };
        self.consider(feature, Stored::Alone(sums), gain)
    }

    #[inline(always)]
    fn block(&mut self, sums: BlockHistogram<'b>, mut kept: u8) -> u8 {
        let (leaf, features) = (self.search.leaf, self.search.features);
        let feature = |lane: usize| &features[sums.block.features[lane] as usize];
        // Blocks are used only with estimates, which fail only if the leaf has no hessian to split.
        let Some(bounder) = &self.bounder else {
            return 0;
        };
        // Most lanes need no look of their own: they have no valid split, or one that surely loses.
        let GainRange { least, most } = bounder.block(sums, feature);
        let zero = V::splat(0.0);
        kept &= !V::bits(most.less_or_equal(V::splat(GainRange::NONE.most)));
        let gaining = kept & V::bits(zero.less_than(least));
        let mut open = kept & !(gaining & V::bits(most.less_than(V::splat(self.floor))));
        if (open & gaining).count_ones() > 1 && leaf.query.allowed.is_none() {
            // Knowing the block's best beforehand spares the others a search.
            let sure = V::select(V::mask(gaining), least, zero);
            self.floor = self.floor.at_least(sure.to_array().greatest());
            open &= !(gaining & V::bits(most.less_than(V::splat(self.floor))));
        }
        let (least, most) = (least.to_array().0, most.to_array().0);
        for lane in set_bits(open) {
            let (least, most) = (least[lane], most[lane]);
            let gain = match has_one_threshold(feature(lane)) {
                true => only_gain(leaf, sums.vectors[0].get(lane)),
                false => GainRange { least, most },
            };
            let is_needed = self.consider(feature(lane), Stored::InBlock(sums, lane), gain);
            kept &= !(u8::from(!is_needed) << lane);
        }
        kept
    }
}
