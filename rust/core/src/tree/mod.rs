//! Growing one tree from gradients and hessians.

mod categorical;
mod costs;
mod forced;
mod frontier;
mod gain;
mod grower;
mod monotone;
mod numerical;
mod rules;
mod sampling;
mod sapling;
mod search;
mod split;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use costs::Costs;
use frontier::Frontier;
use grower::Grower;
use monotone::Monotone;
use rules::Rules;
use sampling::FeatureSampler;
use sapling::Sapling;

use crate::backend::{Backend, Gradients, LayoutOptions};
pub use crate::backend::{Bag, BinTree};
use crate::dataset::Dataset;
use crate::model::Tree;
use crate::params::Params;
use crate::random::Random;
use crate::threads::Crew;
use crate::{Result, ensure};

/// Row counts are exact, not estimated from hessians, once most rows weigh less than the mean
/// weight over this.
const UNEVEN_WEIGHT_RATIO: f64 = 8.0;

#[derive(Clone, Copy)]
pub struct TreeInput<'a> {
    /// One for each row of the dataset, in the bag or not. All must be finite.
    pub gradients: &'a [f32],
    /// `None` if every hessian is 1.
    pub hessians: Option<&'a [f32]>,
    pub bag: Option<&'a Bag>,
}

pub struct GrownTree {
    /// Before shrinkage. It has a single leaf if no split gained.
    pub tree: Tree,
    pub routes: BinTree,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Weights {
    Equal,
    Varied,
    VeryUneven,
}

impl Weights {
    fn of(data: &Dataset) -> Self {
        let weights = data.metadata().weight.as_deref().unwrap_or_default();
        if weights.is_sorted_by(|a, b| a == b) {
            return Weights::Equal;
        }
        let mean = weights.iter().map(|&w| f64::from(w)).sum::<f64>() / weights.len() as f64;
        let light = (mean / UNEVEN_WEIGHT_RATIO) as f32;
        let count = |keep: &dyn Fn(f32) -> bool| weights.iter().filter(|&&w| keep(w)).count();
        // Rows of weight zero are meant to be absent, and estimates rightly leave them out.
        match 2 * count(&|weight| 0.0 < weight && weight < light) > count(&|weight| 0.0 < weight) {
            true => Weights::VeryUneven,
            false => Weights::Varied,
        }
    }
}

/// Grows trees on one dataset, and keeps what lasts from one to the next.
pub struct Learner {
    params: Params,
    rules: Rules,
    backend: Backend,
    frontier: Frontier,
    sampler: FeatureSampler,
    costs: Option<Costs>,
    weights: Weights,
    /// The last tree, if it was grown on a bag and so the back end knows only some rows' leaves.
    bagged_tree: Option<BinTree>,
}

impl Learner {
    pub fn new(data: &Dataset, params: &Params, crew: Arc<Crew>) -> Result<Self> {
        let rules = Rules::new(data, params)?;
        let options = LayoutOptions {
            bundle: params.enable_bundle,
            num_leaves: rules.max_leaves.min(1 << rules.max_depth.min(30)),
        };
        Ok(Learner {
            params: params.clone(),
            backend: Backend::new(data, &options, crew)?,
            frontier: Frontier::new(params),
            sampler: FeatureSampler::new(data, params, Random::new(params.feature_fraction_seed)),
            costs: Costs::new(data, params),
            weights: Weights::of(data),
            bagged_tree: None,
            rules,
        })
    }

    /// Random sequences go on where they were, unless their seed has changed.
    pub fn set_params(&mut self, params: &Params) -> Result<()> {
        let rules = Rules::new(&self.rules.data, params)?;
        if params.extra_seed == self.params.extra_seed {
            for (new, old) in generators(&rules).zip(generators(&self.rules)) {
                new.store(old.load(Ordering::Relaxed), Ordering::Relaxed);
            }
        }
        let random = match params.feature_fraction_seed {
            seed if seed == self.params.feature_fraction_seed => self.sampler.random,
            seed => Random::new(seed),
        };
        self.sampler = FeatureSampler::new(&rules.data, params, random);
        let old_costs = std::mem::replace(&mut self.costs, Costs::new(&rules.data, params));
        if let (Some(old), Some(new)) = (old_costs, &mut self.costs) {
            new.purchases = old.purchases;
        }
        let pool = |params: &Params| (params.histogram_pool_size, params.grow_policy);
        if pool(params) != pool(&self.params) {
            self.frontier = Frontier::new(params);
        }
        (self.params, self.rules) = (params.clone(), rules);
        Ok(())
    }

    /// Takes note of new weights for the same rows.
    pub fn set_weights_from(&mut self, data: &Dataset) {
        self.weights = Weights::of(data);
    }

    pub fn grow(&mut self, input: TreeInput<'_>) -> Result<GrownTree> {
        let min_hessian = self.rules.settings.min_hessian;
        let mut gradients = self
            .backend
            .prepare(input.gradients, input.hessians, min_hessian)?;
        let weights = if input.hessians.is_some() {
            self.weights
        } else {
            Weights::Equal
        };
        if weights == Weights::VeryUneven {
            gradients.count_rows();
        }
        let features = self.sampler.start_tree();
        let mut grown = self.grow_with(&gradients, input.bag, &features)?;
        if grown.tree.nodes.is_empty() && weights == Weights::Varied {
            // A few heavy rows can make every other side look too small.
            gradients.count_rows();
            grown = self.grow_with(&gradients, input.bag, &features)?;
        }
        self.bagged_tree = input.bag.map(|_| grown.routes.clone());
        Ok(grown)
    }

    fn grow_with(
        &mut self,
        gradients: &Gradients<'_>,
        bag: Option<&Bag>,
        features: &[bool],
    ) -> Result<GrownTree> {
        let totals = self.backend.start_tree(gradients, bag)?;
        let rows = self.backend.count(0);
        let output = grower::root_output(&self.rules.settings.regulariser, totals, rows);
        let grower = Grower {
            rules: &self.rules,
            gradients,
            outline: self.backend.use_features(features),
            backend: &mut self.backend,
            frontier: &mut self.frontier,
            sampler: &mut self.sampler,
            costs: self.costs.as_mut(),
            monotone: self.rules.monotone.map(Monotone::new),
            tree: Sapling::new(totals, rows, output),
        };
        grower.grow()
    }

    /// The in-bag rows of one of the last tree's leaves, ascending.
    pub fn leaf_rows(&self, leaf: usize) -> impl Iterator<Item = &[u32]> + Clone {
        self.backend.rows(leaf)
    }

    /// Adds to each row's score, in the bag or not, the value of its leaf in the last tree.
    pub fn add_leaf_values(&self, values: &[f64], scores: &mut [f64]) {
        match &self.bagged_tree {
            Some(tree) => tree.add_values(&self.rules.data, values, scores, self.backend.crew()),
            None => self.backend.add_leaf_values(values, scores),
        }
    }

    /// Moves new values for a grown tree's leaves as far as the monotone constraints require.
    pub fn enforce_monotone(&self, grown: &GrownTree, values: &mut [f64]) {
        if self.rules.monotone.is_some() {
            let weights: Vec<f64> = grown.tree.leaves.iter().map(|leaf| leaf.weight).collect();
            monotone::repair(&grown.routes, &self.rules.features, &weights, values);
        }
    }

    /// The states of the random sequences, from which [`Learner::restore`] goes on.
    pub fn state(&self) -> Vec<u32> {
        let thresholds = generators(&self.rules).map(|state| state.load(Ordering::Relaxed));
        [self.sampler.random.state]
            .into_iter()
            .chain(thresholds)
            .collect()
    }

    pub fn restore(&mut self, state: &[u32]) -> Result<()> {
        let fits = state.len() == self.state().len();
        ensure!(
            fits,
            Model,
            "the saved training state does not fit these features and parameters"
        );
        self.sampler.random.state = state[0];
        for (generator, &state) in generators(&self.rules).zip(&state[1..]) {
            generator.store(state, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Whether a resumed fit must [`Learner::replay`] its earlier trees.
    pub fn remembers_trees(&self) -> bool {
        self.costs.is_some()
    }

    /// Pays the costs of an earlier tree again, given the bag that it was grown on.
    pub fn replay(&mut self, tree: &BinTree, bag: Option<&Bag>) -> Result<()> {
        let Some(costs) = &mut self.costs else {
            return Ok(());
        };
        self.backend.reset_rows(bag);
        for (node, leaf) in tree.nodes.iter().zip(tree.split_leaves()) {
            costs.pay(node.feature, self.backend.rows(leaf).flatten().copied())?;
            self.backend.split(leaf, node.feature, &node.route);
        }
        Ok(())
    }
}

fn generators(rules: &Rules) -> impl Iterator<Item = &AtomicU32> {
    rules
        .features
        .iter()
        .filter_map(|feature| feature.random.as_ref())
}
