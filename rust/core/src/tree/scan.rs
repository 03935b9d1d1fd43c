//! Goes through the features of one part of a leaf's histogram. It screens each, and searches in full
//! those that could win.

use std::sync::atomic::Ordering;

use super::categorical;
use super::numerical::{self, Counts};
use super::ranking::Ranking;
use super::screen::{Screen, Verdict};
use super::search::{Feature, Findings, LeafSearch};
use super::split::{ChildBounds, Outcome};
use crate::backend::{
    BunchHistogram, Cell, FeatureHistogram, HistogramPart, Step, Visitor, places,
};
use crate::simd;
use crate::simd::{F64Array, F64x8, InstructionSet, Kernel, Real, WIDTH};

/// A thread's reusable buffers.
#[derive(Default)]
pub struct Workspace {
    pub counts: Vec<F64Array>,
    pub bounds: Vec<ChildBounds<F64Array>>,
    pub ranking: Ranking,
    /// Running sums over categories in their order.
    pub ranked: Vec<Step>,
}

thread_local! {
    /// With room for a feature that is taken out of its bunch.
    static WORKSPACE: std::cell::RefCell<(Workspace, Vec<Step>)> = Default::default();
}

/// See [`LeafSearch::search_into`].
pub fn search(
    leaf: &LeafSearch<'_>,
    features: &[Feature],
    part: &mut HistogramPart,
    findings: &mut Findings,
) {
    WORKSPACE.with_borrow_mut(|(workspace, extracted)| {
        let scan = Scan {
            leaf,
            features,
            workspace,
            extracted,
            findings,
        };
        simd::dispatch(simd::level(), (scan, part));
    });
}

/// Where a feature's running sums are.
#[derive(Clone, Copy)]
enum Held<'a> {
    Alone(FeatureHistogram<'a>),
    InBunch(BunchHistogram<'a>, usize),
}

struct Scan<'a> {
    leaf: &'a LeafSearch<'a>,
    features: &'a [Feature],
    workspace: &'a mut Workspace,
    extracted: &'a mut Vec<Step>,
    findings: &'a mut Findings,
}

impl Scan<'_> {
    fn best_gain(&self) -> f64 {
        self.findings.best.as_ref().map_or(0.0, |best| best.gain)
    }

    /// Whether the leaf's descendants should search a feature that had this outcome.
    #[inline(always)]
    fn keeps(&self, outcome: &Outcome) -> bool {
        match outcome {
            Outcome::NoRoom => false,
            Outcome::NoGain => !self.leaf.settings.drops_weak_features,
            Outcome::Found(_) => true,
        }
    }

    /// Returns whether to keep the feature.
    #[inline(never)]
    fn search_in_full(&mut self, feature: &Feature, held: Held<'_>) -> bool {
        let (leaf, workspace) = (self.leaf, &mut *self.workspace);
        let histogram = match held {
            Held::Alone(histogram) => histogram,
            Held::InBunch(bunch, place) => bunch.extract(place, feature.num_bins, self.extracted),
        };
        let search = FullSearch {
            leaf,
            feature,
            histogram,
            workspace,
        };
        let outcome = simd::dispatch(simd::level(), search);
        let keeps = self.keeps(&outcome);
        if let Outcome::Found(split) = outcome {
            leaf.weigh(feature, split, self.findings);
        }
        keeps
    }
}

impl Kernel for (Scan<'_>, &mut HistogramPart) {
    type Output = ();

    #[inline(always)]
    fn run<S: InstructionSet>(self) {
        let (scan, part) = self;
        let (leaf, shared) = (scan.leaf, scan.leaf.best_gain.as_ref());
        let earlier_best = shared.map_or(0.0, |bits| f64::from_bits(bits.load(Ordering::Relaxed)));
        let mut race = Race::<S::F64x8> {
            screen: Screen::new(leaf).filter(|_| leaf.costs.is_none()),
            rival: earlier_best.at_least(scan.best_gain()),
            favourite: None,
            limits: (0.0, 0.0),
            scan,
        };
        part.retain(leaf.layers, &mut race);
        let scan = &mut race.scan;
        if let Some((feature, held)) = race.favourite.filter(|_| race.limits.1 >= race.rival) {
            scan.search_in_full(feature, held);
        }
        if let Some(bits) = shared.filter(|_| scan.best_gain() > earlier_best) {
            bits.fetch_max(scan.best_gain().to_bits(), Ordering::Relaxed);
        }
    }
}

/// A scan under way.
struct Race<'a, 'b, V> {
    scan: Scan<'a>,
    screen: Option<Screen<V>>,
    /// A gain that some split surely has.
    rival: f64,
    /// The likely winner. It is searched last, if it still leads.
    favourite: Option<(&'a Feature, Held<'b>)>,
    /// The least and the most that the favourite gains.
    limits: (f64, f64),
}

impl<'a, 'b, V: F64x8> Race<'a, 'b, V> {
    #[inline(always)]
    fn allows(&self, feature: &Feature) -> bool {
        let allowed = self.scan.leaf.allowed.as_ref();
        allowed.is_none_or(|allowed| allowed[feature.position as usize])
    }

    /// Acts on a verdict, and returns whether to keep the feature.
    #[inline(always)]
    fn enter(&mut self, feature: &'a Feature, held: Held<'b>, verdict: Verdict) -> bool {
        match verdict {
            Verdict::Settled(outcome) => return self.scan.keeps(&outcome),
            Verdict::Between(_, most) | Verdict::Exactly(most)
                if most < self.rival || !self.allows(feature) => {}
            Verdict::Between(least, most) | Verdict::Exactly(least @ most)
                if least > self.limits.1 =>
            {
                (self.favourite, self.limits) = (Some((feature, held)), (least, most));
                self.rival = self.rival.at_least(least);
            }
            // Equal gains go to the lower feature.
            Verdict::Exactly(gain) if self.limits == (gain, gain) => {
                if (self.favourite).is_some_and(|(other, _)| feature.position < other.position) {
                    self.favourite = Some((feature, held));
                }
            }
            _ => {
                let keeps = self.scan.search_in_full(feature, held);
                self.rival = self.rival.at_least(self.scan.best_gain());
                return keeps;
            }
        }
        true
    }

    /// The exact verdict on a feature of two bins, given the sums in its first.
    #[inline(always)]
    fn two_bins(&self, feature: &Feature, first: Cell) -> Option<Verdict> {
        let applies = feature.num_bins == 2 && feature.missing_bin.is_none();
        applies.then(|| numerical::judge_two_bins(self.scan.leaf, first))
    }
}

impl<'b, V: F64x8> Visitor<'b> for Race<'_, 'b, V> {
    #[inline(always)]
    fn single(&mut self, index: u32, histogram: FeatureHistogram<'b>) -> bool {
        let (leaf, feature) = (self.scan.leaf, &self.scan.features[index as usize]);
        let verdict = match &self.screen {
            Some(screen) if !feature.is_categorical && feature.num_bins >= 2 => {
                match self.two_bins(feature, histogram.coarse()[0].get(0)) {
                    Some(verdict) => verdict,
                    None => {
                        let room = &mut self.scan.workspace.counts;
                        let counts = Counts::new::<V>(leaf, feature, histogram, room);
                        screen.single(feature, histogram.coarse(), &counts)
                    }
                }
            }
            _ => Verdict::Unsure,
        };
        self.enter(feature, Held::Alone(histogram), verdict)
    }

    #[inline(always)]
    fn bunch(&mut self, histogram: BunchHistogram<'b>, mut kept: u8) -> u8 {
        let (leaf, features) = (self.scan.leaf, self.scan.features);
        let feature = |place: usize| &features[histogram.bunch.features[place] as usize];
        let Some(screen) = &self.screen else {
            for place in places(kept) {
                let held = Held::InBunch(histogram, place);
                kept &= !(u8::from(!self.scan.search_in_full(feature(place), held)) << place);
            }
            return kept;
        };
        let limits = screen.bunch(leaf, histogram, feature);
        kept &= limits.with_room();
        let gaining = kept & limits.gaining();
        let mut open = kept & !(gaining & limits.outdone_by(self.rival));
        if (open & gaining).count_ones() > 1 && leaf.allowed.is_none() {
            // Knowing the bunch's best beforehand spares the others a search.
            self.rival = self.rival.at_least(limits.surely_gained(gaining));
            open &= !(gaining & limits.outdone_by(self.rival));
        }
        let verdicts = limits.by_place();
        for place in places(open) {
            let (feature, first) = (feature(place), histogram.steps[0].get(place % WIDTH));
            let verdict = (self.two_bins(feature, first)).unwrap_or_else(|| verdicts(place));
            let keeps = self.enter(feature, Held::InBunch(histogram, place), verdict);
            kept &= !(u8::from(!keeps) << place);
        }
        kept
    }
}

struct FullSearch<'a> {
    leaf: &'a LeafSearch<'a>,
    feature: &'a Feature,
    histogram: FeatureHistogram<'a>,
    workspace: &'a mut Workspace,
}

impl Kernel for FullSearch<'_> {
    type Output = Outcome;

    #[inline(always)]
    fn run<S: InstructionSet>(self) -> Outcome {
        let FullSearch {
            leaf,
            feature,
            histogram,
            workspace,
        } = self;
        match feature.is_categorical {
            true => categorical::search::<S::F64x8>(leaf, feature, histogram, workspace),
            false => numerical::search::<S::F64x8>(leaf, feature, histogram, workspace),
        }
    }
}
