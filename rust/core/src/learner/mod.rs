//! The tree learner: grows trees on one dataset, and keeps what lasts from one to the next.
//!
//! [`Learner::grow`] draws a tree's features and runs a `TreeJob`, which starts the tree on a
//! [`Backend`] and hands that to the grower in [`tree`].

mod gpu;
mod job;
mod spread;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

pub use job::GrownTree;
use job::{TreeJob, Weights};
use spread::SpreadTrees;

use crate::backend::cpu::{CpuBackend, Layout, SortedColumns, VectorBackend};
use crate::backend::distributed::{self, DistributedBackend};
use crate::backend::{Backend, Bag, BinTree, Costs, TreeInput, UsedFeatures};
use crate::collective::Collective;
use crate::dataset::Dataset;
use crate::params::{MultiStrategy, Params, TreeMethod};
use crate::random::Random;
use crate::threads::{ForkJoinPool, Threads};
use crate::tree::{self, Cutoff, FeatureSampler, TreeConfig};
use crate::{Result, ensure, memory};

/// About what a learner's plans take for each feature, and a growing tree for each leaf.
const PLAN_BYTES: usize = 384;
const LEAF_BYTES: usize = 1024;

pub struct Learner {
    data: Dataset,
    config: TreeConfig,
    pool: Arc<ForkJoinPool>,
    /// The bins by row, which CPU back ends share.
    layout: Arc<Layout>,
    backend: Box<dyn Backend>,
    /// One for each thread, once whole trees have been grown in parallel.
    thread_backends: Vec<CpuBackend>,
    /// Under `approx`, the values that bins are made from, and whether the present bins ignore
    /// hessians.
    approx: Option<(SortedColumns, bool)>,
    /// The other workers, if any.
    link: Option<Arc<dyn Collective>>,
    sampler: FeatureSampler,
    costs: Option<Costs>,
    weights: Weights,
    cutoff: Cutoff,
    spread: Option<SpreadTrees>,
    /// The last tree's leaf that each of the back end's lies in, unless they are the same.
    tree_leaves: Option<Vec<usize>>,
    /// The last tree, if it was bagged or grown elsewhere, so that the partition cannot score it.
    tree_to_traverse: Option<BinTree>,
}

impl Learner {
    pub fn new(data: &Dataset, params: &Params, pool: Arc<ForkJoinPool>) -> Result<Self> {
        memory::expect(data.features().len(), PLAN_BYTES)?;
        let total_rows = data.metadata().owners.total(data.num_rows());
        let config = TreeConfig::new(data, params, total_rows, None)?;
        memory::expect(config.max_leaves.min(data.num_rows()), LEAF_BYTES)?;
        let layout = Arc::new(match params.tree_method {
            TreeMethod::Hist if !params.uses_gpu() => Layout::new(&config, &pool)?,
            _ => Layout::default(),
        });
        let cpu = CpuBackend::new(&config, &layout, &pool)?;
        let backend: Box<dyn Backend> = match params.multi_strategy {
            MultiStrategy::OneOutputPerTree => Box::new(cpu),
            MultiStrategy::MultiOutputTree => Box::new(VectorBackend::new(cpu)),
        };
        let is_approx = params.tree_method == TreeMethod::Approx;
        let sorted = is_approx.then(|| SortedColumns::new(data, &pool));
        Ok(Learner {
            data: data.clone(),
            approx: sorted.transpose()?.map(|sorted| (sorted, false)),
            sampler: FeatureSampler::new(data, params, Random::new(params.feature_fraction_seed)),
            costs: Costs::new(&config),
            weights: Weights::of(data.metadata())?,
            spread: SpreadTrees::beside(&config)?,
            config,
            pool,
            layout,
            backend,
            thread_backends: Vec::new(),
            link: None,
            cutoff: Cutoff::default(),
            tree_leaves: None,
            tree_to_traverse: None,
        })
    }

    pub fn grow(&mut self, input: TreeInput<'_>) -> Result<GrownTree> {
        self.renew_bins(input.hessians)?;
        self.sampler.start_tree();
        let job = TreeJob {
            config: &self.config,
            weights: self.weights,
            trees_at_once: 1,
        };
        let costs = self.costs.as_mut();
        let (backend, cutoff) = (&mut *self.backend, &mut self.cutoff);
        let mut grown = job.run(input, backend, &mut self.sampler, costs, cutoff)?;
        self.tree_leaves = grown.tree_leaves.take();
        if let Some(link) = &self.link {
            distributed::share_generators(&**link, &self.config)?;
        }
        self.tree_to_traverse = input.bag.map(|_| grown.bin_tree.clone());
        Ok(grown)
    }

    /// Grows the first of several trees at the same time, one to a thread, so that the threads
    /// never wait for each other or merge histograms. The trees are the same either way.
    ///
    /// It grows as many as keep all threads busy, and none if one tree depends on the last. Pass
    /// each to [`Learner::set_last_tree`] before using it.
    pub fn grow_in_parallel(&mut self, inputs: &[TreeInput<'_>]) -> Result<Vec<GrownTree>> {
        let (config, threads) = (&self.config, self.pool.size());
        let are_independent = config.params.tree_method == TreeMethod::Hist
            && self.link.is_none()
            && self.costs.is_none()
            && self.spread.is_none()
            && !config.params.extra_trees
            && !self.sampler.draws_within_trees();
        if !are_independent || !(2..=inputs.len()).contains(&threads) {
            return Ok(Vec::new());
        }
        while self.thread_backends.len() < threads {
            let alone = Arc::new(ForkJoinPool::new(Threads::ONE));
            (self.thread_backends).push(CpuBackend::new(config, &self.layout, &alone)?);
        }
        let mut tasks = Vec::new();
        for &input in &inputs[..inputs.len() - inputs.len() % threads] {
            tasks.push((input, self.sampler.random, OnceLock::new()));
            self.sampler.start_tree();
        }
        let job = TreeJob {
            config,
            weights: self.weights,
            trees_at_once: threads,
        };
        let next = AtomicUsize::new(0);
        let with_sampler = |backend| (backend, self.sampler.clone());
        let mut workers = Vec::from_iter(self.thread_backends.iter_mut().map(with_sampler));
        self.pool.repeat(&mut workers, |_, (backend, sampler)| {
            let task = tasks.get(next.fetch_add(1, Ordering::Relaxed));
            if let Some((input, random, grown)) = task {
                sampler.random = *random;
                sampler.start_tree();
                let cutoff = &mut Cutoff::default();
                grown.get_or_init(|| job.run(*input, *backend, sampler, None, cutoff));
            }
            task.is_some()
        });
        tasks.into_iter().flat_map(|t| t.2.into_inner()).collect()
    }

    /// Makes a tree that was grown in parallel the last tree. Its leaves' rows are known only after
    /// [`Learner::replay`].
    pub fn set_last_tree(&mut self, grown: &GrownTree) {
        self.tree_to_traverse = Some(grown.bin_tree.clone());
    }

    /// Under `approx`, makes new bins of equal hessian for the next tree.
    fn renew_bins(&mut self, hessians: Option<&[f32]>) -> Result<()> {
        if let Some((sorted, ignore_hessians)) = &mut self.approx
            && !(*ignore_hessians && hessians.is_none())
        {
            let params = &self.config.params;
            let data = sorted.rebin(&self.data, hessians, params.max_bin, &self.pool)?;
            let config =
                TreeConfig::new(&data, params, self.config.total_rows, Some(&self.config))?;
            let layout = Arc::new(Layout::new(&config, &self.pool)?);
            self.backend = Box::new(CpuBackend::new(&config, &layout, &self.pool)?);
            (self.config, *ignore_hessians) = (config, hessians.is_none());
        }
        Ok(())
    }

    /// Makes this one of several workers, which all call this first and then grow each tree
    /// together.
    ///
    /// Their datasets must have the same bins. Under `tree_learner=feature` they have the same rows
    /// too, and otherwise each has its share. Inputs, leaves' rows and scores are always the worker's
    /// own, and the grown tree is the same on all.
    pub fn join(&mut self, link: Arc<dyn Collective>) -> Result<()> {
        distributed::check_supported(&self.config)?;
        let local = CpuBackend::new(&self.config, &self.layout, &self.pool)?;
        self.link = Some(Arc::clone(&link));
        self.backend = Box::new(DistributedBackend { local, link });
        Ok(())
    }

    /// Random sequences go on where they were, unless their seed has changed.
    pub fn set_params(&mut self, params: &Params) -> Result<()> {
        let old = &self.config;
        ensure!(
            params.tree_method == old.params.tree_method,
            Parameter,
            "tree_method cannot change during training"
        );
        let config = TreeConfig::new(&old.data, params, old.total_rows, Some(old))?;
        if self.link.is_some() {
            distributed::check_supported(&config)?;
        }
        if config.max_leaves > old.max_leaves {
            memory::expect(config.max_leaves.min(self.data.num_rows()), LEAF_BYTES)?;
        }
        if old.params.uses_gpu() && !params.uses_gpu() {
            // The CPU back end has had no bins so far.
            let layout = Arc::new(Layout::new(&config, &self.pool)?);
            self.backend = Box::new(CpuBackend::new(&config, &layout, &self.pool)?);
            self.layout = layout;
        }
        self.spread = SpreadTrees::beside(&config)?;
        let random = match params.feature_fraction_seed {
            seed if seed == old.params.feature_fraction_seed => self.sampler.random,
            seed => Random::new(seed),
        };
        self.sampler = FeatureSampler::new(&config.data, params, random);
        if let Some(old) = std::mem::replace(&mut self.costs, Costs::new(&config)) {
            self.restore_used_features(old.used);
        }
        self.config = config;
        Ok(())
    }

    /// Undoes the splits that were made in vain while the last tree grew on this bag.
    pub fn merge_leaves(&mut self, tree: &BinTree, bag: Option<&Bag>) {
        if let Some(tree_leaves) = self.tree_leaves.take() {
            self.backend.merge_leaves(&tree_leaves, tree, bag);
        }
    }

    /// The in-bag rows of one of the last tree's leaves, ascending, after [`Learner::merge_leaves`].
    pub fn leaf_rows(&self, leaf: usize) -> impl Iterator<Item = &[u32]> + Clone {
        debug_assert!(self.tree_leaves.is_none());
        self.backend.leaf_rows(leaf).into_iter()
    }

    /// Adds to each row's score, in the bag or not, the value of its leaf in the last tree.
    pub fn add_leaf_values(&mut self, values: &[f64], scores: &mut [f64]) {
        match (&self.tree_to_traverse, &self.tree_leaves) {
            (Some(tree), _) => tree.add_values(&self.config.data, values, scores, &self.pool),
            (None, Some(leaves)) => {
                let values = Vec::from_iter(leaves.iter().map(|&leaf| values[leaf]));
                self.backend.add_leaf_values(&values, scores);
            }
            (None, None) => self.backend.add_leaf_values(values, scores),
        }
    }

    /// Moves new values for a grown tree's leaves as far as the monotone constraints require.
    pub fn enforce_monotone(&self, grown: &GrownTree, values: &mut [f64]) {
        if self.config.monotone.is_some() {
            let weights: Vec<f64> = grown.tree.leaves.iter().map(|leaf| leaf.weight).collect();
            tree::enforce_monotone(&self.config.features, &grown.splits, &weights, values);
        }
    }

    /// The states of the random sequences, from which [`Learner::restore`] goes on.
    pub fn state(&self) -> Vec<u32> {
        let features = std::iter::once(self.sampler.random.state);
        features.chain(self.config.generator_states()).collect()
    }

    pub fn restore(&mut self, state: &[u32]) -> Result<()> {
        ensure!(
            state.len() == self.state().len(),
            Model,
            "the saved training state does not fit these features and parameters"
        );
        self.sampler.random.state = state[0];
        self.config.set_generator_states(state[1..].iter().copied());
        Ok(())
    }

    /// Partitions the rows as an earlier tree did, and pays its costs again, given the bag that it
    /// was grown on.
    pub fn replay(&mut self, tree: &BinTree, bag: Option<&Bag>) -> Result<()> {
        self.backend.replay(tree, bag);
        self.tree_leaves = None;
        match &mut self.costs {
            Some(costs) => costs.pay_for_tree(tree, |leaf| self.backend.leaf_rows(leaf)),
            None => Ok(()),
        }
    }

    /// Whether splits have CEGB costs, so that a resumed fit must [`Learner::replay`] its trees.
    pub fn has_costs(&self) -> bool {
        self.costs.is_some()
    }

    /// A copy of what CEGB has paid for so far, if any cost goes by row.
    pub fn used_features_by_row(&self) -> Result<Option<UsedFeatures>> {
        self.costs.as_ref().map_or(Ok(None), Costs::used_by_row)
    }

    pub fn restore_used_features(&mut self, used: UsedFeatures) {
        if let Some(costs) = &mut self.costs {
            costs.used = used;
        }
    }

    /// Takes over what another learner on the same data has paid for.
    pub fn inherit_used_features(&mut self, other: Learner) {
        if let Some(costs) = other.costs {
            self.restore_used_features(costs.used);
        }
    }

    pub fn clear_used_features(&mut self) {
        self.costs = Costs::new(&self.config);
    }
}
