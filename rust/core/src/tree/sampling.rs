//! Which features a tree, a level and a leaf may split on.

use std::sync::Arc;

use crate::dataset::Dataset;
use crate::math;
use crate::params::Params;
use crate::random::{Random, mix64};

#[derive(Clone)]
pub struct FeatureSampler {
    pub random: Random,
    by_tree: f64,
    by_level: f64,
    by_node: f64,
    /// LightGBM rounds the number of features to the nearest, and XGBoost down.
    rounding: f64,
    /// The groups of `interaction_constraints`, as ascending positions.
    groups: Vec<Vec<u32>>,
    /// Each usable feature's `feature_weights`. Empty if they are all equal.
    weights: Vec<f64>,
    /// The features drawn for the tree, as a flag for each and as a list.
    is_in_tree: Arc<[bool]>,
    in_tree: Vec<u32>,
    in_levels: Vec<Vec<u32>>,
    /// `extra_seed`, under `random_thresholds` or `random_strength`.
    threshold_seed: Option<i32>,
    tree_seed: u64,
}

impl Params {
    /// Whether each tree takes a seed from the [`FeatureSampler`].
    pub(crate) fn draws_from_tree_seed(&self) -> bool {
        self.random_thresholds || self.random_strength > 0.0
    }
}

impl FeatureSampler {
    pub fn new(data: &Dataset, params: &Params, random: Random) -> Self {
        let positions = |group: &Vec<usize>| {
            let usable = group.iter().filter_map(|&column| data.position_of(column));
            let mut positions: Vec<u32> = usable.map(|position| position as u32).collect();
            positions.sort_unstable();
            positions
        };
        let mut groups = Vec::from_iter(params.interaction_constraints.iter().map(positions));
        if params.conventions().allows_ungrouped_features && !groups.is_empty() {
            groups.extend((0..data.features().len() as u32).map(|feature| vec![feature]));
        }
        let weights = &params.feature_weights;
        let weights = match weights.is_sorted_by(|a, b| a == b) {
            true => Vec::new(),
            false => {
                // A derived feature has the mean weight.
                let mean = weights.iter().sum::<f64>() / weights.len() as f64;
                let weight = |index| weights.get(index).copied().unwrap_or(mean);
                data.features().iter().map(|f| weight(f.index)).collect()
            }
        };
        let mut sampler = FeatureSampler {
            weights,
            random,
            by_tree: params.feature_fraction,
            by_level: params.feature_fraction_bylevel,
            by_node: params.feature_fraction_bynode,
            rounding: params.conventions().feature_count_rounding,
            groups,
            is_in_tree: vec![true; data.features().len()].into(),
            in_tree: (0..data.features().len() as u32).collect(),
            in_levels: Vec::new(),
            threshold_seed: params.draws_from_tree_seed().then_some(params.extra_seed),
            tree_seed: 0,
        };
        // LightGBM draws a sample whenever it is configured, and never uses it.
        sampler.start_tree();
        sampler
    }

    /// Draws the next tree's features.
    pub fn start_tree(&mut self) {
        let total = self.is_in_tree.len();
        if self.by_tree < 1.0 {
            self.in_tree =
                self.choose(self.share(total, self.by_tree), (0..total as u32).collect());
            self.is_in_tree = self.mask(&self.in_tree).into();
        }
        self.in_levels.clear();
        if let Some(seed) = self.threshold_seed {
            self.random.skip(1);
            self.tree_seed = mix64(u64::from(seed as u32) << 32 | u64::from(self.random.state));
        }
    }

    /// What a leaf's random thresholds or noise follow from. They need no state, so the order
    /// in which threads or workers make them changes nothing.
    pub(super) fn seed_for_leaf(&self, leaf: usize, depth: usize) -> Option<u64> {
        self.threshold_seed
            .map(|_| mix64(self.tree_seed ^ ((depth as u64) << 32 | leaf as u64)))
    }

    /// For each feature, whether the tree may use it.
    pub fn tree_features(&self) -> Arc<[bool]> {
        Arc::clone(&self.is_in_tree)
    }

    /// What [`FeatureSampler::rewind`] needs in order to take back later draws.
    pub(super) fn checkpoint(&self) -> (Random, usize) {
        (self.random, self.in_levels.len())
    }

    pub(super) fn rewind(&mut self, (random, levels): (Random, usize)) {
        self.random = random;
        self.in_levels.truncate(levels);
    }

    /// Whether the draws that a tree takes depend on its shape.
    pub fn draws_within_trees(&self) -> bool {
        self.by_level < 1.0 || self.by_node < 1.0
    }

    /// The features for a leaf whose ancestors split on `path`, unless it may use all the tree's.
    pub fn for_leaf(&mut self, depth: usize, path: &[u32]) -> Option<Vec<bool>> {
        if !self.draws_within_trees() && self.groups.is_empty() {
            return None;
        }
        while self.by_level < 1.0 && self.in_levels.len() <= depth {
            let wanted = self.share(self.in_tree.len(), self.by_level);
            let chosen = self.choose(wanted, self.in_tree.clone());
            self.in_levels.push(chosen);
        }
        let mut candidates = self.in_levels.get(depth).unwrap_or(&self.in_tree).clone();
        let wanted = self.share(candidates.len(), self.by_node);
        if !self.groups.is_empty() {
            let covers = |group: &&Vec<u32>| path.iter().all(|f| group.binary_search(f).is_ok());
            let allowed = self.mask(self.groups.iter().filter(covers).flatten().chain(path));
            candidates.retain(|&feature| allowed[feature as usize]);
        }
        let chosen = self.choose(wanted, candidates);
        Some(self.mask(&chosen))
    }

    /// Draws `wanted` of some features without replacement, and keeps them in order.
    fn choose(&mut self, wanted: usize, among: Vec<u32>) -> Vec<u32> {
        if wanted >= among.len() {
            return among;
        }
        if self.weights.is_empty() {
            let indices = self.random.choose(wanted, among.len()).into_iter();
            return indices.map(|index| among[index as usize]).collect();
        }
        // Each feature waits an exponential time, with its weight as the rate, and the first win.
        let wait = |feature: u32| {
            let time = -math::ln((f64::from(self.random.below(1 << 31)) + 0.5) / 2147483648.0);
            let weighted = time / self.weights[feature as usize].abs();
            ([weighted, time].map(f64::to_bits), feature)
        };
        let mut times: Vec<_> = among.into_iter().map(wait).collect();
        times.select_nth_unstable(wanted);
        let mut chosen: Vec<u32> = times[..wanted].iter().map(|time| time.1).collect();
        chosen.sort_unstable();
        chosen
    }

    fn share(&self, total: usize, fraction: f64) -> usize {
        let count = (total as f64 * fraction + self.rounding) as usize;
        count.max(1).min(total)
    }

    fn mask<'a>(&self, features: impl IntoIterator<Item = &'a u32>) -> Vec<bool> {
        let mut mask = vec![false; self.is_in_tree.len()];
        for &feature in features {
            mask[feature as usize] = true;
        }
        mask
    }
}

/// The number that each feature adds to `extra_seed`. LightGBM uses its place in a shuffled order
/// of bundles, and this is that place when no features are bundled.
pub fn seed_offsets(count: usize, num_rows: usize, is_shuffled: bool) -> Vec<i32> {
    let mut order: Vec<usize> = (0..count).collect();
    let mut random = Random::new(num_rows as i32);
    for place in (1..count).filter(|_| is_shuffled) {
        order.swap(place - 1, place + random.short() as usize % (count - place));
    }
    let mut offsets = vec![0; count];
    for (feature, place) in order.into_iter().zip(0..) {
        offsets[feature] = place;
    }
    offsets
}
