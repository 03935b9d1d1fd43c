//! Growing one tree from gradients and hessians.

mod categorical;
mod cluster;
mod costs;
mod exact;
mod forced;
mod frontier;
mod gain;
mod grower;
mod monotone;
mod numerical;
mod ranking;
mod rules;
mod sampling;
mod sapling;
mod scan;
mod screen;
mod search;
mod side_by_side;
mod split;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use cluster::Cluster;
use costs::Costs;
use frontier::Frontier;
use grower::Grower;
use monotone::Monotone;
use rules::Rules;
use sampling::FeatureSampler;
use sapling::Sapling;

use crate::backend::{Backend, Gradients, LayoutOptions, SortedColumns, SortedLeaves};
pub use crate::backend::{Bag, BinTree};
use crate::collective::Collective;
use crate::dataset::Dataset;
use crate::model::Tree;
use crate::params::{Params, TreeMethod};
use crate::random::Random;
use crate::threads::ForkJoinPool;
use crate::{Result, ensure, memory};

/// Row counts are exact, not estimated from hessians, once most rows weigh less than the mean
/// weight over this.
const UNEVEN_WEIGHT_RATIO: f64 = 8.0;

/// About what a learner's plans take for each feature, and a growing tree for each leaf.
const PLAN_BYTES: usize = 384;
const LEAF_BYTES: usize = 1024;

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
        Self::judge(data.metadata().weight.as_deref().unwrap_or_default())
    }

    fn judge(weights: &[f32]) -> Self {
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

/// Where candidate thresholds come from.
enum Method {
    /// The dataset's bins.
    Histogram,
    /// Bins made anew for each tree, from its hessians.
    Approximate {
        sorted: SortedColumns,
        has_unweighted_bins: bool,
    },
    Exact(SortedLeaves),
}

impl Method {
    fn new(data: &Dataset, params: &Params, pool: &ForkJoinPool) -> Result<Self> {
        Ok(match params.tree_method {
            TreeMethod::Hist => Method::Histogram,
            TreeMethod::Approx => Method::Approximate {
                sorted: SortedColumns::new(data, pool)?,
                has_unweighted_bins: false,
            },
            TreeMethod::Exact => Method::Exact(SortedLeaves::new(SortedColumns::new(data, pool)?)?),
        })
    }
}

/// Grows trees on one dataset, and keeps what lasts from one to the next.
pub struct Learner {
    data: Dataset,
    method: Method,
    params: Params,
    rules: Arc<Rules>,
    backend: Backend,
    frontier: Frontier,
    sampler: FeatureSampler,
    costs: Option<Costs>,
    cluster: Option<Cluster>,
    weights: Weights,
    /// The last tree, unless the back end knows every row's leaf in it.
    routed_tree: Option<BinTree>,
    /// One for each thread, once trees have been grown side by side.
    apprentices: Vec<Learner>,
}

impl Learner {
    pub fn new(data: &Dataset, params: &Params, pool: Arc<ForkJoinPool>) -> Result<Self> {
        memory::expect(data.features().len(), PLAN_BYTES)?;
        let rules = Rules::new(data, params, data.num_rows())?;
        let backend = backend_for(&rules, params, pool)?;
        Self::with_backend(Arc::new(rules), params, backend)
    }

    fn with_backend(rules: Arc<Rules>, params: &Params, backend: Backend) -> Result<Self> {
        expect_room_for_tree(&rules)?;
        let data = &rules.data;
        Ok(Learner {
            data: data.clone(),
            method: Method::new(data, params, backend.pool())?,
            params: params.clone(),
            backend,
            frontier: Frontier::new(params, false),
            cluster: None,
            sampler: FeatureSampler::new(data, params, Random::new(params.feature_fraction_seed)),
            costs: Costs::new(data, params),
            weights: Weights::of(data),
            routed_tree: None,
            apprentices: Vec::new(),
            rules,
        })
    }

    /// Makes this one of several workers, which all call this first and then grow each tree together.
    ///
    /// Their datasets must have the same bins. Under `tree_learner=feature` they have the same rows
    /// too, and otherwise each has its own. Inputs, leaves' rows and scores are always the worker's
    /// own, and the grown tree is the same on all.
    pub fn join(&mut self, link: Arc<dyn Collective>) -> Result<()> {
        let cluster = Cluster::new(link, &self.params)?;
        if let Some(link) = cluster.rows_link() {
            let total_rows = link.sum(self.data.num_rows())?;
            self.rules = Arc::new(Rules::new(&self.data, &self.params, total_rows)?);
            let ones = || vec![1.0; self.data.num_rows()];
            let own = self.data.metadata().weight.clone().unwrap_or_else(ones);
            self.weights = Weights::judge(&link.gather(&own)?.concat());
        }
        (self.cluster, self.frontier) = (Some(cluster), Frontier::new(&self.params, true));
        Ok(())
    }

    /// Random sequences go on where they were, unless their seed has changed.
    pub fn set_params(&mut self, params: &Params) -> Result<()> {
        ensure!(
            params.tree_method == self.params.tree_method,
            Parameter,
            "tree_method cannot change during training"
        );
        if self.cluster.is_some() {
            Cluster::check(params)?;
        }
        let rules = Rules::new(&self.rules.data, params, self.rules.total_rows)?;
        if params.extra_seed == self.params.extra_seed {
            rules.continue_from(&self.rules);
        }
        if rules.max_leaves > self.rules.max_leaves {
            expect_room_for_tree(&rules)?;
        }
        self.adopt(params, Arc::new(rules));
        Ok(())
    }

    fn adopt(&mut self, params: &Params, rules: Arc<Rules>) {
        let random = match params.feature_fraction_seed {
            seed if seed == self.params.feature_fraction_seed => self.sampler.random,
            seed => Random::new(seed),
        };
        self.sampler = FeatureSampler::new(&rules.data, params, random);
        let old_costs = std::mem::replace(&mut self.costs, Costs::new(&rules.data, params));
        if let (Some(old), Some(new)) = (old_costs, &mut self.costs) {
            new.purchases = old.purchases;
        }
        let storage = |params: &Params| (params.histogram_pool_size, params.grow_policy);
        if storage(params) != storage(&self.params) {
            self.frontier = Frontier::new(params, self.cluster.is_some());
        }
        (self.params, self.rules) = (params.clone(), rules);
        let count = self.backend.pool().size();
        for apprentice in &mut self.apprentices {
            let params = side_by_side::apprentice_params(params, count);
            apprentice.adopt(&params, Arc::clone(&self.rules));
        }
    }

    pub fn grow(&mut self, input: TreeInput<'_>) -> Result<GrownTree> {
        let min_hessian = self.rules.settings.min_hessian;
        let link = self.cluster.as_ref().and_then(Cluster::rows_link);
        let mut gradients =
            self.backend
                .prepare(input.gradients, input.hessians, min_hessian, link)?;
        self.renew_bins(input.hessians)?;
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
        if matches!(self.method, Method::Approximate { .. }) {
            // Other datasets do not have this tree's bins.
            for (routed, node) in grown.routes.nodes.iter_mut().zip(&grown.tree.nodes) {
                if !node.rule.is_categorical() {
                    routed.fork = crate::backend::Fork::Values(node.rule.clone());
                }
            }
        }
        if let Some(cluster) = &self.cluster {
            cluster.share_generators(&self.rules)?;
        }
        self.routed_tree = input.bag.map(|_| grown.routes.clone());
        Ok(grown)
    }

    fn renew_bins(&mut self, hessians: Option<&[f32]>) -> Result<()> {
        if let Method::Approximate {
            sorted,
            has_unweighted_bins,
        } = &mut self.method
            && !(*has_unweighted_bins && hessians.is_none())
        {
            let pool = Arc::clone(self.backend.pool());
            let rules = Rules::new(
                &sorted.rebin(&self.data, hessians, self.params.max_bin, &pool)?,
                &self.params,
                self.rules.total_rows,
            )?;
            rules.continue_from(&self.rules);
            self.backend = backend_for(&rules, &self.params, pool)?;
            (self.rules, *has_unweighted_bins) = (Arc::new(rules), hessians.is_none());
        }
        Ok(())
    }

    fn grow_with(
        &mut self,
        gradients: &Gradients<'_>,
        bag: Option<&Bag>,
        features: &[bool],
    ) -> Result<GrownTree> {
        let totals = self.backend.start_tree(gradients, bag)?;
        let (totals, rows) =
            Cluster::add_up(self.cluster.as_ref(), (totals, self.backend.count(0)))?;
        let output = grower::root_output(&self.rules.settings.regulariser, totals, rows);
        let mut sorted = match &mut self.method {
            Method::Exact(sorted) => Some(sorted),
            _ => None,
        };
        if let Some(sorted) = &mut sorted {
            sorted.start_tree(gradients, bag, features, self.backend.pool())?;
        }
        // Bunches pay only where the screen spares most features a search of their own.
        let bunched = screen::applies(&self.rules.settings, gradients.layers())
            && sorted.is_none()
            && self.costs.is_none();
        let mut grower = Grower {
            sorted,
            rules: &self.rules,
            gradients,
            outline: match &mut self.cluster {
                Some(cluster) => cluster.use_features(&mut self.backend, features),
                None => self.backend.use_features(features, bunched),
            },
            cluster: self.cluster.as_mut(),
            backend: &mut self.backend,
            frontier: &mut self.frontier,
            sampler: &mut self.sampler,
            costs: self.costs.as_mut(),
            tree: Sapling::new(totals, rows, output, self.rules.monotone.map(Monotone::new)),
        };
        grower.grow()?;
        let pruning_gain = self.rules.settings.pruning_gain;
        if pruning_gain > 0.0
            && let Some(splits) = grower.tree.worth_keeping(pruning_gain)
        {
            grower.backend.reset_rows(bag);
            grower.regrow(Sapling::new(totals, rows, output, None), splits)?;
        }
        Ok(grower.tree.finish())
    }

    /// The in-bag rows of one of the last tree's leaves, ascending.
    pub fn leaf_rows(&self, leaf: usize) -> impl Iterator<Item = &[u32]> + Clone {
        self.backend.rows(leaf)
    }

    /// Adds to each row's score, in the bag or not, the value of its leaf in the last tree.
    pub fn add_leaf_values(&mut self, values: &[f64], scores: &mut [f64]) {
        match &self.routed_tree {
            Some(tree) => tree.add_values(&self.rules.data, values, scores, self.backend.pool()),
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
        let thresholds = self
            .rules
            .generators()
            .map(|state| state.load(Ordering::Relaxed));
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
        for (generator, &state) in self.rules.generators().zip(&state[1..]) {
            generator.store(state, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Whether a resumed fit must [`Learner::replay`] its earlier trees.
    pub fn remembers_trees(&self) -> bool {
        self.costs.is_some()
    }

    /// Parts the rows as an earlier tree did, and pays its costs again, given the bag that it was
    /// grown on.
    pub fn replay(&mut self, tree: &BinTree, bag: Option<&Bag>) -> Result<()> {
        self.backend.reset_rows(bag);
        for (node, leaf) in tree.nodes.iter().zip(tree.split_leaves()) {
            if let Some(costs) = &mut self.costs {
                costs.pay(node.feature, self.backend.rows(leaf).flatten().copied())?;
            }
            self.backend.split(leaf, node.feature, &node.fork);
        }
        Ok(())
    }
}

fn expect_room_for_tree(rules: &Rules) -> Result<()> {
    memory::expect(rules.max_leaves.min(rules.data.num_rows()), LEAF_BYTES)
}

fn backend_for(rules: &Rules, params: &Params, pool: Arc<ForkJoinPool>) -> Result<Backend> {
    let num_leaves = rules.max_leaves.min(1 << rules.max_depth.min(30));
    Backend::new(
        &rules.data,
        &LayoutOptions {
            bundle: params.enable_bundle,
            num_leaves,
        },
        pool,
    )
}
