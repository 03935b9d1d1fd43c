//! The best split of a leaf, among the features of one part of its histogram.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use super::categorical::CategoricalSettings;
use super::gain::{Bounds, EPSILON, Regulariser, Side};
use super::monotone::Surroundings;
use super::scan;
use super::split::Split;
use crate::backend::{Backend, Build, Gradients, Histogram, HistogramPart, Layer, Sums};
use crate::params::{Dialect, Params, TreeMethod};
use crate::random::Random;
use crate::simd::Real;
use crate::threads::ForkJoinPool;
use crate::{Result, math};

const XGBOOST_MIN_GAIN: f64 = 1e-6;

/// The parameters that every search reads.
#[derive(Clone, Debug)]
pub struct Settings {
    pub regulariser: Regulariser,
    pub categorical: CategoricalSettings,
    pub min_rows: f64,
    /// Above zero, so that no side is empty.
    pub min_hessian: f64,
    pub min_gain: f64,
    /// XGBoost's exact method grows past weak splits, and removes those that lead to nothing.
    pub pruning_gain: f64,
    monotone_penalty: f64,
    /// LightGBM gives up on a feature below a leaf where it gained too little. XGBoost does not.
    pub drops_weak_features: bool,
    /// Whether a split is compared with its leaf at the output that monotone bounds left it.
    bounds_parent_gain: bool,
    /// Whether ranking features needs more than their plain gains.
    pub weighs_features: bool,
}

impl Settings {
    pub fn new(params: &Params) -> Self {
        let prunes = params.is_xgboost() && params.tree_method == TreeMethod::Exact;
        Settings {
            regulariser: Regulariser::new(params),
            categorical: CategoricalSettings::new(params),
            min_rows: params.min_data_in_leaf as f64,
            min_hessian: params.min_sum_hessian_in_leaf.max(f64::MIN_POSITIVE),
            min_gain: match (params.is_xgboost(), prunes) {
                (true, true) => XGBOOST_MIN_GAIN,
                (true, false) => params.min_gain_to_split.max(XGBOOST_MIN_GAIN),
                (false, _) => params.min_gain_to_split,
            },
            pruning_gain: if prunes {
                params.min_gain_to_split
            } else {
                0.0
            },
            monotone_penalty: params.monotone_penalty,
            drops_weak_features: params.dialect == Dialect::LightGbm,
            bounds_parent_gain: params.is_xgboost() && Regulariser::new(params).is_bounded,
            weighs_features: params.extra_trees || !params.feature_contri.is_empty(),
        }
    }

    /// The factor that holds back monotone splits near the root.
    pub fn monotone_discount(&self, depth: usize) -> f64 {
        let (penalty, depth) = (self.monotone_penalty, depth as f64);
        EPSILON
            + match penalty {
                0.0 => 1.0,
                _ if penalty >= depth + 1.0 => 0.0,
                ..=1.0 => 1.0 - penalty / math::pow(2.0, depth),
                _ => 1.0 - math::pow(2.0, penalty - 1.0 - depth),
            }
    }
}

/// What the search needs to know of a usable feature.
#[derive(Debug)]
pub struct Feature {
    pub position: u32,
    pub num_bins: u32,
    pub missing_bin: Option<u32>,
    pub is_categorical: bool,
    /// Where missing values go when it makes no difference: LightGBM says left, XGBoost right.
    pub prefers_missing_right: bool,
    /// Whether bin 0's row count is what the other bins' estimates leave, when missing values go
    /// right. LightGBM does that if bin 0 is the commonest and there is a NaN bin.
    pub infers_first_bin: bool,
    /// Its monotone constraint: -1, 0 or 1.
    pub direction: i8,
    /// Its `feature_contri`.
    pub weight: f64,
    /// The state of its generator, under `extra_trees`. One thread at a time searches a feature.
    pub random: Option<AtomicU32>,
}

impl Feature {
    /// Under `extra_trees`, the one candidate to try, out of `choices`.
    #[inline(always)]
    pub fn draw(&self, choices: u32) -> Option<u32> {
        let state = self.random.as_ref()?;
        let mut random = Random {
            state: state.load(Ordering::Relaxed),
        };
        let drawn = if choices == 0 {
            0
        } else {
            random.below(choices)
        };
        state.store(random.state, Ordering::Relaxed);
        Some(drawn)
    }
}

/// The cost of splitting on a feature, under cost-efficient boosting.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub amount: f64,
    /// Whether another leaf's split could yet lower it.
    pub may_fall: bool,
}

/// One leaf, ready to be searched.
pub struct LeafSearch<'a> {
    pub settings: &'a Settings,
    pub features: &'a [Feature],
    pub layers: &'static [Layer],
    pub unit_hessians: bool,
    pub totals: Totals,
    pub output: f64,
    pub monotone_discount: f64,
    pub bounds: Bounds,
    /// Set if the bounds depend on the threshold.
    pub surroundings: Option<Surroundings<'a>>,
    /// Which features this leaf may split on, if not all.
    pub allowed: Option<Vec<bool>>,
    pub costs: Option<Vec<Cost>>,
    /// The bits of the best gain in any finished part. It saves work and changes no result. With a
    /// part to a thread there is none, as it would only pass a cache line between them.
    pub best_gain: Option<AtomicU64>,
}

/// What a leaf's sums and its number of rows imply.
#[derive(Clone, Copy)]
pub struct Totals {
    pub sums: Sums,
    /// The sums as one side, with the hessian padded once for each child.
    pub whole: Side,
    pub rows_per_hessian: f64,
    /// What the two children's gains must exceed together.
    pub gain_to_beat: f64,
}

impl Totals {
    pub fn new(settings: &Settings, sums: Sums, rows: usize, output: f64) -> Self {
        let whole = Side::padded(sums, rows, 2.0);
        let gain = match settings.bounds_parent_gain {
            true => settings.regulariser.gain_at(whole, output),
            false => settings.regulariser.gain(whole, output),
        };
        Totals {
            sums,
            whole,
            // The nudge makes halves round up, where the processor would round them to even.
            rows_per_hessian: whole.rows / whole.hessian * (1.0 + f64::EPSILON),
            gain_to_beat: gain + settings.min_gain,
        }
    }
}

#[derive(Debug, Default)]
pub struct Findings {
    pub best: Option<Split>,
    /// Splits whose cost may fall, with their gains before any cost.
    pub deferred: Vec<Split>,
}

impl Findings {
    pub fn merge(&mut self, mut other: Findings) {
        if other
            .best
            .as_ref()
            .is_some_and(|split| split.beats(self.best.as_ref()))
        {
            self.best = other.best;
        }
        self.deferred.append(&mut other.deferred);
    }
}

impl LeafSearch<'_> {
    #[inline(always)]
    pub fn needs_counts(&self) -> bool {
        self.settings.min_rows > 0.0 || self.settings.regulariser.smoothing > 0.0
    }

    /// The fewest rows on a side.
    #[inline(always)]
    pub fn min_rows(&self) -> f64 {
        if self.needs_counts() {
            self.settings.min_rows
        } else {
            f64::NEG_INFINITY
        }
    }

    /// The same search on other rows, with the leaf's own bounds for every threshold.
    pub fn on_other_rows<'b>(
        &'b self,
        settings: &'b Settings,
        totals: Sums,
        rows: usize,
    ) -> LeafSearch<'b> {
        LeafSearch {
            settings,
            surroundings: None,
            allowed: self.allowed.clone(),
            costs: None,
            best_gain: None,
            totals: Totals::new(settings, totals, rows, self.output),
            ..*self
        }
    }

    /// The rows that this much hessian stands for, as LightGBM estimates them.
    #[inline(always)]
    pub fn estimate_rows<R: Real>(&self, hessian: R) -> R {
        (hessian * R::splat(self.totals.rows_per_hessian)).rounded()
    }

    /// The rows in a bin: counted if the histogram counts them, and otherwise estimated.
    #[inline(always)]
    pub fn rows_in(&self, bin: &Sums) -> f64 {
        match self.layers.last() {
            Some(Layer::Rows) => bin.layer(Layer::Rows).hessian,
            _ => self.estimate_rows(bin.hessian()),
        }
    }

    /// Searches every part of a histogram.
    pub fn search_all(&self, histogram: &mut Histogram, pool: &ForkJoinPool) -> Findings {
        let mut parts = Vec::from_iter(histogram.parts.iter_mut().map(|part| (part, None)));
        pool.for_each(&mut parts, |_, (part, found)| {
            *found = Some(self.search(part))
        });
        let mut findings = Findings::default();
        for found in parts.into_iter().filter_map(|(_, found)| found) {
            findings.merge(found);
        }
        findings
    }

    /// Searches the features of `part`, and drops those that the leaf's descendants can skip.
    pub fn search(&self, part: &mut HistogramPart) -> Findings {
        let mut findings = Findings::default();
        self.search_into(self.features, part, &mut findings);
        findings
    }

    /// The same for a part whose features are numbered as in `features`.
    pub fn search_into(
        &self,
        features: &[Feature],
        part: &mut HistogramPart,
        findings: &mut Findings,
    ) {
        scan::search(self, features, part, findings);
    }

    /// Applies the feature's penalties to its best split, and keeps it if it is the best so far.
    pub fn weigh(&self, feature: &Feature, mut split: Split, findings: &mut Findings) {
        let position = feature.position as usize;
        split.gain *= feature.weight;
        if let Some(costs) = &self.costs {
            if costs[position].may_fall {
                findings.deferred.push(split.clone());
            }
            split.gain -= costs[position].amount;
        }
        if feature.direction != 0 {
            split.gain *= self.monotone_discount;
        }
        let is_allowed = self
            .allowed
            .as_ref()
            .is_none_or(|allowed| allowed[position]);
        if !is_allowed {
            findings
                .deferred
                .retain(|other| other.feature != feature.position);
        } else if split.beats(findings.best.as_ref()) {
            findings.best = Some(split);
        }
    }
}

/// Sums the first leaf's histogram, and searches it and its sibling's.
pub fn search_both(
    backend: &mut Backend,
    gradients: &Gradients<'_>,
    build: Build<'_>,
    leaves: &[Option<(usize, LeafSearch<'_>)>; 2],
) -> Result<[Findings; 2]> {
    let search = |side: usize, part: &mut HistogramPart| {
        leaves[side]
            .as_ref()
            .map(|(_, leaf)| leaf.search(part))
            .unwrap_or_default()
    };
    let mut findings = [Findings::default(), Findings::default()];
    for found in backend.build(gradients, build, |built, parent| {
        [search(0, built), search(1, parent)]
    })? {
        findings
            .iter_mut()
            .zip(found)
            .for_each(|(all, found)| all.merge(found));
    }
    Ok(findings)
}
