//! Goes through the features of one part of a leaf's histogram. It screens each, and searches in full
//! those that could win.

use std::sync::atomic::Ordering;

use super::categorical::{self, Ranking};
use super::numerical::{self, Counts};
use super::screen::{Screen, Verdict};
use super::search::{Feature, Findings, LeafSearch};
use super::split::{ChildBounds, Outcome};
use crate::backend::octet::{self, Kernel, Line, Octet, Real};
use crate::backend::{FeatureHistogram, HistogramPart};
use crate::simd;

/// A thread's reusable buffers.
#[derive(Default)]
pub struct Workspace {
    pub counts: Vec<Line>,
    pub bounds: Vec<ChildBounds<Line>>,
    ranking: Ranking,
}

thread_local! {
    static WORKSPACE: std::cell::RefCell<Workspace> = Default::default();
}

/// See [`LeafSearch::search_into`].
pub fn search(
    leaf: &LeafSearch<'_>,
    features: &[Feature],
    part: &mut HistogramPart,
    findings: &mut Findings,
) {
    WORKSPACE.with_borrow_mut(|workspace| {
        let scan = Scan {
            leaf,
            features,
            workspace,
            findings,
        };
        octet::dispatch(simd::level(), (scan, part));
    });
}

struct Scan<'a> {
    leaf: &'a LeafSearch<'a>,
    features: &'a [Feature],
    workspace: &'a mut Workspace,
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
            Outcome::Outdone | Outcome::Found(_) => true,
        }
    }

    /// Returns whether to keep the feature.
    #[inline(never)]
    fn search_in_full(&mut self, feature: &Feature, histogram: FeatureHistogram<'_>) -> bool {
        let (leaf, workspace) = (self.leaf, &mut *self.workspace);
        let search = FullSearch {
            leaf,
            feature,
            histogram,
            workspace,
        };
        let outcome = octet::dispatch(simd::level(), search);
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
    fn run<V: Octet>(self) {
        let (mut scan, part) = self;
        let (leaf, features) = (scan.leaf, scan.features);
        let screen = Screen::<V>::new(leaf)
            .filter(|_| !leaf.settings.weighs_features && leaf.costs.is_none());
        let shared = leaf.best_gain.as_ref();
        let earlier_best = shared.map_or(0.0, |bits| f64::from_bits(bits.load(Ordering::Relaxed)));
        // A gain that some split surely has.
        let mut rival = earlier_best.at_least(scan.best_gain());
        // The likely winner, and the limits on its gain. It is searched last, if it still leads.
        let (mut favourite, mut limits) = (None::<(&Feature, _)>, (0.0, 0.0));
        part.retain(
            leaf.layers,
            #[inline(always)]
            |index, histogram| {
                let feature = &features[index as usize];
                let bar = match &leaf.allowed {
                    Some(allowed) if !allowed[feature.position as usize] => f64::INFINITY,
                    _ => rival,
                };
                let verdict = match (&screen, histogram.coarse()) {
                    _ if feature.is_categorical || feature.num_bins < 2 => Verdict::Unsure,
                    (None, _) => Verdict::Unsure,
                    (Some(_), [step]) if feature.num_bins == 2 && feature.missing_bin.is_none() => {
                        numerical::judge_two_bins(leaf, step)
                    }
                    (Some(screen), steps) => {
                        let quick = match steps {
                            [step] => screen.few_bins(feature, step, bar),
                            _ => Verdict::Unsure,
                        };
                        if let Verdict::Settled(outcome) = &quick {
                            return scan.keeps(outcome);
                        }
                        let room = &mut scan.workspace.counts;
                        screen.many_bins(
                            feature,
                            steps,
                            &Counts::new::<V>(leaf, feature, histogram, room),
                        )
                    }
                };
                match verdict {
                    Verdict::Settled(outcome) => return scan.keeps(&outcome),
                    Verdict::Between(_, most) | Verdict::Exactly(most) if most < bar => {}
                    Verdict::Between(least, most) | Verdict::Exactly(least @ most)
                        if least > limits.1 =>
                    {
                        (favourite, limits) = (Some((feature, histogram)), (least, most));
                        rival = rival.at_least(least);
                    }
                    // Equal gains go to the lower feature.
                    Verdict::Exactly(gain) if limits == (gain, gain) => {
                        if favourite.is_some_and(|(other, _)| feature.position < other.position) {
                            favourite = Some((feature, histogram));
                        }
                    }
                    _ => {
                        let keeps = scan.search_in_full(feature, histogram);
                        rival = rival.at_least(scan.best_gain());
                        return keeps;
                    }
                }
                true
            },
        );
        if let Some((feature, histogram)) = favourite.filter(|_| limits.1 >= rival) {
            scan.search_in_full(feature, histogram);
        }
        if let Some(bits) = shared.filter(|_| scan.best_gain() > earlier_best) {
            bits.fetch_max(scan.best_gain().to_bits(), Ordering::Relaxed);
        }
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
    fn run<V: Octet>(self) -> Outcome {
        let FullSearch {
            leaf,
            feature,
            histogram,
            workspace,
        } = self;
        match feature.is_categorical {
            true => categorical::search::<V>(leaf, feature, histogram, &mut workspace.ranking),
            false => numerical::search::<V>(leaf, feature, histogram, workspace),
        }
    }
}
