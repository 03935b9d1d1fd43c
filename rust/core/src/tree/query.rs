//! One leaf's search for a split: what it is told, and what it gives back.

use super::config::TreeConfig;
use super::forced::ForcedSplit;
use super::gain::{Bounds, Side};
use super::monotone::Neighbourhood;
use super::settings::{Feature, Settings};
use super::split::Split;
use super::sums::{LeafStats, Sums};
use crate::random::mix64;

/// A leaf whose best split is wanted.
#[derive(Clone)]
pub struct LeafQuery<'a> {
    pub config: &'a TreeConfig,
    pub leaf: usize,
    pub depth: usize,
    pub stats: LeafStats,
    pub output: f64,
    /// The range that monotone constraints leave for its children's outputs.
    pub bounds: Bounds,
    /// Set under the `advanced` method, where that range depends on the threshold.
    pub neighbourhood: Option<Neighbourhood<'a>>,
    /// Which of the tree's features it may split on, if not all.
    pub allowed: Option<Vec<bool>>,
    /// Set under `random_thresholds` and `random_strength`.
    pub seed: Option<u64>,
}

impl LeafQuery<'_> {
    /// A leaf too small to split still draws its `extra_trees` thresholds, as in LightGBM. The
    /// leaves of a symmetric tree are searched only together.
    pub fn needs_search(&self) -> bool {
        let can_split = self.config.settings.has_rows_to_split(self.stats.rows);
        (can_split || self.config.params.extra_trees) && !self.config.is_symmetric()
    }

    /// Under `random_thresholds` or `extra_trees`, the one candidate to try, out of `choices`.
    #[inline(always)]
    pub fn draw(&self, feature: &Feature, choices: u32) -> Option<u32> {
        let Some(seed) = self.seed else {
            return feature.draw(choices);
        };
        let fraction = mix64(seed.wrapping_add(feature.position.into())) >> 32;
        Some(((fraction * u64::from(choices)) >> 32) as u32)
    }

    #[inline(always)]
    pub fn allows(&self, feature: u32) -> bool {
        (self.allowed.as_ref()).is_none_or(|allowed| allowed[feature as usize])
    }

    /// Applies a feature's penalties to its best split, and keeps that if it is the best so far.
    pub fn offer(&self, mut split: Split, cost: Option<Cost>, result: &mut SearchResult) {
        if !self.allows(split.feature) {
            return;
        }
        let feature = &self.config.features[split.feature as usize];
        split.gain *= feature.gain_factor;
        if let Some(cost) = cost {
            result.deferred.extend(cost.may_fall.then(|| split.clone()));
            split.gain -= cost.amount;
        }
        if feature.monotone != 0 {
            split.gain *= self.config.settings.monotone_discount(self.depth);
        }
        result.offer(Some(split));
    }

    /// The forced split, unless it gains nothing or breaks a monotone constraint.
    pub(super) fn forced_split(&self, forced: &ForcedSplit, left: LeafStats) -> Option<Split> {
        let (settings, whole) = (&self.config.settings, self.stats);
        let regulariser = &settings.regulariser;
        let sides = [left, whole - left].map(|side| Side::padded(side, 1.0));
        let direction = self.config.features[forced.feature as usize].monotone;
        let gain = regulariser.split_gain(sides, self.output, [self.bounds; 2], direction)
            - regulariser.gain_at(Side::padded(whole, 2.0), self.output)
            - settings.min_gain;
        (gain > 0.0 && 0 < left.rows && left.rows < whole.rows).then(|| Split {
            feature: forced.feature,
            condition: forced.condition.clone(),
            gain,
            left: left.sums,
            outputs: sides.map(|side| regulariser.bounded_output(side, self.output, self.bounds)),
        })
    }
}

/// The cost of splitting on a feature, under cost-efficient gradient boosting (CEGB).
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub amount: f64,
    /// Whether another leaf's split could yet lower it.
    pub may_fall: bool,
}

/// What a leaf's sums and its number of rows imply.
#[derive(Clone, Copy)]
pub struct Totals {
    pub sums: Sums,
    /// The unsplit leaf's sums, with `2 * EPSILON` added to the hessian.
    pub whole: Side,
    pub rows_per_hessian: f64,
    /// What the two children's gains must exceed together.
    pub gain_to_beat: f64,
}

impl Totals {
    pub fn new(settings: &Settings, stats: LeafStats, output: f64) -> Self {
        let whole = Side::padded(stats, 2.0);
        let gain = match settings.bounds_parent_gain {
            true => settings.regulariser.gain_at(whole, output),
            false => settings.regulariser.gain(whole, output),
        };
        Totals {
            sums: stats.sums,
            whole,
            // The nudge makes halves round up, where the processor would round them to even.
            rows_per_hessian: whole.rows / whole.hessian * (1.0 + f64::EPSILON),
            gain_to_beat: gain + settings.min_gain,
        }
    }
}

#[derive(Debug, Default)]
pub struct SearchResult {
    pub leaf: usize,
    pub best: Option<Split>,
    /// The splits whose CEGB cost may yet fall, with their gains before any cost.
    pub deferred: Vec<Split>,
}

impl SearchResult {
    /// Keeps a split if it is the best so far.
    pub fn offer(&mut self, split: Option<Split>) {
        if let Some(split) = split.filter(|split| split.beats(self.best.as_ref())) {
            self.best = Some(split);
        }
    }

    /// Takes in what was found among other features of the same leaf.
    pub fn merge(&mut self, mut other: SearchResult) {
        self.offer(other.best);
        self.deferred.append(&mut other.deferred);
    }
}
