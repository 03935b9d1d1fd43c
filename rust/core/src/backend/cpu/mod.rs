//! The CPU back end.
//!
//! [`CpuTree::split_leaves`] is the path of one step: [`partition`] moves the rows, [`histogram`]
//! builds each smaller child's histogram from the bins in the [`layout`] and subtracts it from the
//! parent's, and [`search`] finds each child's best split.

mod exact;
pub(super) mod histogram;
mod layout;
mod partition;
pub(super) mod search;
mod sorted;
#[cfg(test)]
pub(crate) mod tests;
mod vector;

use std::mem::take;
use std::sync::Arc;

use histogram::{Build, Histogram, HistogramBuilder, HistogramPool};
pub use layout::Layout;
use partition::Partition;
use search::{LeafSearch, can_bound_gains, search_part};
pub use sorted::SortedColumns;
use sorted::SortedLeaves;
pub use vector::VectorBackend;

use crate::Result;
use crate::backend::{Backend, Bag, BinTree, RoundedGradients, SplitRule, TreeSetup};
use crate::collective::Collective;
use crate::params::TreeMethod;
use crate::threads::ForkJoinPool;
use crate::tree::{
    Condition, LeafQuery, LeafSplit, LeafStats, Priority, SearchResult, Split, SplitFinder,
    SplitResults, StepSize, TreeConfig,
};

pub struct CpuBackend {
    pub(super) partition: Partition,
    pub(super) builder: HistogramBuilder,
    pub(super) histograms: HistogramPool,
    /// Set under the `exact` tree method, which searches these and builds no histograms.
    sorted: Option<SortedLeaves>,
}

impl CpuBackend {
    /// `layout` must be that of the config's data. Several back ends can share it.
    pub fn new(
        config: &TreeConfig,
        layout: &Arc<Layout>,
        pool: &Arc<ForkJoinPool>,
    ) -> Result<Self> {
        let is_exact = config.params.tree_method == TreeMethod::Exact;
        let sort = || SortedLeaves::new(SortedColumns::new(&config.data, pool)?);
        Ok(CpuBackend {
            partition: Partition::new(&config.data, Arc::clone(pool))?,
            builder: HistogramBuilder::new(Arc::clone(layout), Arc::clone(pool)),
            histograms: HistogramPool::default(),
            sorted: is_exact.then(sort).transpose()?,
        })
    }
}

impl Backend for CpuBackend {
    fn start_tree<'a>(&'a mut self, setup: TreeSetup<'a>) -> Result<Box<dyn SplitFinder + 'a>> {
        Ok(Box::new(CpuTree::start(self, setup, None)?))
    }

    fn add_leaf_values(&mut self, values: &[f64], scores: &mut [f64]) {
        self.partition.add_leaf_values(values, scores);
    }

    fn leaf_rows(&self, leaf: usize) -> Vec<&[u32]> {
        self.partition.rows(leaf).collect()
    }

    fn replay(&mut self, tree: &BinTree, bag: Option<&Bag>) {
        self.partition.replay(tree, bag);
    }

    fn merge_leaves(&mut self, tree_leaves: &[usize], tree: &BinTree, _: Option<&Bag>) {
        (self.partition).merge_leaves(tree_leaves, tree.nodes.len() + 1);
    }
}

/// The back end while one tree grows.
pub(super) struct CpuTree<'a> {
    /// The standard deviation that `random_strength` comes to.
    noise: f64,
    pub cpu: &'a mut CpuBackend,
    pub setup: TreeSetup<'a>,
    pub gradients: RoundedGradients<'a>,
    root: LeafStats,
}

/// A histogram to build from a leaf's rows, and the one or two leaves to search with it.
pub(super) struct BuildJob<'a> {
    pub leaf: LeafSearch<'a>,
    /// The larger child, if `leaf` is the smaller. Subtraction turns `parent` into its histogram.
    pub sibling: Option<LeafSearch<'a>>,
    /// The parent's histogram, or in `search_leaves` the leaf's own. Without sums, as at the root, it
    /// only lists the features to build.
    pub parent: Histogram,
}

impl SplitFinder for CpuTree<'_> {
    fn root(&self) -> Result<LeafStats> {
        Ok(self.root)
    }

    fn step_size(&self) -> StepSize {
        (self.cpu.builder.schedule())
            .step_size(self.setup.config.max_leaves, self.setup.histogram_bytes)
    }

    fn split_leaves(&mut self, splits: Vec<LeafSplit<'_>>) -> Result<SplitResults> {
        let (mut results, most) = (self.partition_rows(&splits)?, self.step_size().max_leaves);
        let mut jobs = Vec::with_capacity(splits.len().min(most));
        results.children.reserve_exact(2 * splits.len());
        for (split, &left_rows) in splits.into_iter().zip(&results.left_rows) {
            jobs.extend(self.jobs_for_children(split, left_rows)?);
            if jobs.len() >= most {
                self.build_and_search(&mut jobs, &mut results.children)?;
            }
        }
        self.build_and_search(&mut jobs, &mut results.children)?;
        Ok(results)
    }

    fn search_leaves(&mut self, leaves: Vec<LeafQuery<'_>>) -> Result<Vec<SearchResult>> {
        let mut results = Vec::new();
        for query in leaves {
            let mut job = self.job(query.leaf, query);
            if job.parent.has_sums() {
                let result = self.search(&job.leaf, &mut job.parent);
                results.push(self.store(&job.leaf.query, job.parent, result));
            } else {
                self.build_and_search(&mut vec![job], &mut results)?;
            }
        }
        Ok(results)
    }

    fn search_level(&mut self, leaves: Vec<LeafQuery<'_>>) -> Result<Vec<(usize, Split)>> {
        let mut level = Vec::with_capacity(leaves.len());
        for query in leaves {
            let mut job = self.job(query.leaf, query);
            if !job.parent.has_sums() {
                let (cpu, leaf) = (&mut *self.cpu, &job.leaf.query);
                let build = Build::new(
                    cpu.partition.rows(leaf.leaf),
                    &self.gradients,
                    leaf.stats.sums,
                );
                let mut features = std::mem::replace(&mut job.parent, cpu.histograms.blank(true));
                (cpu.builder).build(&build, &mut job.parent, &mut features, |_, _| ())?;
            }
            level.push((job.leaf, job.parent));
        }
        let splits = search::search_level(&level, self.noise, &self.cpu.partition.pool);
        for (search, histogram) in level {
            self.cpu
                .histograms
                .store(search.query.leaf, None, histogram);
        }
        Ok(splits)
    }

    fn left_side(&self, leaf: usize, feature: u32, condition: &Condition) -> Result<LeafStats> {
        let feature = &self.setup.config.data.features()[feature as usize];
        let rule = SplitRule::new(condition, &feature.bins);
        let rows = self.cpu.partition.rows(leaf).flatten().copied();
        let left = Vec::from_iter(rows.filter(|&row| rule.goes_left(feature, row as usize)));
        Ok(LeafStats::new(self.gradients.total(&left), left.len()))
    }

    fn release(&mut self, leaf: usize) {
        self.cpu.histograms.release(leaf);
    }
}

impl<'a> CpuTree<'a> {
    /// Starts a tree on this machine's rows. With a `link`, other workers have more rows.
    pub fn start(
        cpu: &'a mut CpuBackend,
        setup: TreeSetup<'a>,
        link: Option<&dyn Collective>,
    ) -> Result<Self> {
        let (input, settings, partition) =
            (setup.input, &setup.config.settings, &mut cpu.partition);
        let (values, pool) = ((input.gradients, input.hessians), &partition.pool);
        let mut gradients =
            RoundedGradients::new(values, settings.min_hessian, &partition.spans, pool, link)?;
        if setup.counts_rows {
            gradients.count_rows();
        }
        let root = partition.start_tree(&gradients, input.bag)?;
        if let Some(sorted) = &mut cpu.sorted {
            sorted.start_tree(&gradients, input.bag, &setup.features, &partition.pool)?;
        }
        // Storing eight features side by side pays only if few need a full search, which must first
        // copy the feature out.
        let draws = setup.config.params.random_thresholds && gradients.layers().len() == 1;
        let is_quick =
            draws || can_bound_gains(settings, gradients.layers()) && setup.costs.is_none();
        let uses_blocks = is_quick && link.is_none() && !setup.config.is_symmetric();
        cpu.builder.use_features(&setup.features, uses_blocks);
        cpu.histograms.start_tree(setup.histogram_bytes);
        let noise = match setup.config.params.random_strength {
            0.0 => 0.0,
            strength => strength * search::gradient_spread(&input),
        };
        Ok(CpuTree {
            noise,
            cpu,
            setup,
            gradients,
            root,
        })
    }

    /// Partitions the leaves' rows, after charging any CEGB costs. The children are left to be searched.
    pub fn partition_rows(&mut self, splits: &[LeafSplit<'_>]) -> Result<SplitResults> {
        let (mut results, partition) = (SplitResults::default(), &mut self.cpu.partition);
        for &LeafSplit { leaf, split, .. } in splits {
            if let Some(costs) = &mut self.setup.costs {
                let refund = costs.pay(split.feature, partition.rows(leaf))?;
                (results.refunds).extend((refund != 0.0).then_some((split.feature, refund)));
            }
        }
        partition.split(splits.iter().map(|&LeafSplit { leaf, split, .. }| {
            let bins = &self.setup.config.data.features()[split.feature as usize].bins;
            (leaf, split.feature, SplitRule::new(&split.condition, bins))
        }));
        results.left_rows = splits.iter().map(|s| partition.count(s.leaf)).collect();
        Ok(results)
    }

    /// One job for both children if the parent's histogram was kept, and otherwise one for each.
    pub fn jobs_for_children<'q>(
        &mut self,
        split: LeafSplit<'q>,
        left_rows: usize,
    ) -> Result<impl Iterator<Item = BuildJob<'q>> + use<'q>> {
        let left = split.leaf;
        let Some([smaller, larger]) = split.children(left_rows) else {
            self.release(left);
            return Ok([None, None].into_iter().flatten());
        };
        if let Some(sorted) = &mut self.cpu.sorted {
            let (right, partition) = (smaller.leaf.max(larger.leaf), &self.cpu.partition);
            sorted.split([left, right], partition.rows(right), &partition.pool)?;
        }
        let mut job = self.job(left, smaller);
        if job.parent.has_sums() {
            job.sibling = Some(self.prepare(larger));
            return Ok([Some(job), None].into_iter().flatten());
        }
        let mut other = self.job(left, larger);
        other.parent = job.parent.without_sums();
        Ok([Some(job), Some(other)].into_iter().flatten())
    }

    /// A job with no sibling, which takes the histogram that is stored under `parent`.
    pub fn job<'q>(&mut self, parent: usize, query: LeafQuery<'q>) -> BuildJob<'q> {
        let stored = self.cpu.histograms.take(parent);
        BuildJob {
            leaf: self.prepare(query),
            sibling: None,
            parent: stored.unwrap_or_else(|| self.cpu.builder.all_features().without_sums()),
        }
    }

    fn prepare<'q>(&self, query: LeafQuery<'q>) -> LeafSearch<'q> {
        let (rows, settings) = (self.cpu.partition.rows(query.leaf), &query.config.settings);
        let parts = self.cpu.builder.all_features().parts.len();
        let mut search = LeafSearch::new(query, settings, &self.gradients);
        search.costs = self.setup.costs.as_ref().map(|costs| costs.for_leaf(rows));
        search.best_gain = (parts > 1).then(Default::default);
        search
    }

    /// Does all these jobs in one step of the threads, and removes them.
    fn build_and_search(
        &mut self,
        jobs: &mut Vec<BuildJob>,
        results: &mut Vec<SearchResult>,
    ) -> Result<()> {
        if self.cpu.sorted.is_some() || jobs.is_empty() {
            return jobs
                .drain(..)
                .try_for_each(|job| self.search_exactly(job, results));
        }
        let (cpu, is_symmetric) = (&mut *self.cpu, self.setup.config.is_symmetric());
        let mut builds = Vec::with_capacity(jobs.len());
        let mut histograms = Vec::with_capacity(jobs.len());
        for job in &mut *jobs {
            let (leaf, schedule) = (&job.leaf.query, cpu.builder.schedule());
            let rows = cpu.partition.rows(leaf.leaf);
            let mut build = Build::new(rows, &self.gradients, leaf.stats.sums);
            build.subtracts = job.sibling.is_some();
            build.keeps_sums = is_symmetric || schedule.is_worth_keeping(build.rows.len);
            histograms.push((
                cpu.histograms.blank(build.keeps_sums),
                take(&mut job.parent),
            ));
            builds.push(build);
        }
        // Each part of the two histograms is searched while it is still in its thread's cache.
        let search = |job: usize, own: &mut _, other: &mut _| {
            let BuildJob { leaf, sibling, .. } = &jobs[job];
            let own = search_part(leaf, own);
            (
                own,
                sibling.as_ref().map(|sibling| search_part(sibling, other)),
            )
        };
        let pairs = histograms.iter_mut().map(|(built, parent)| (built, parent));
        let mut found = cpu.builder.build_all(&builds, pairs, search)?.into_iter();
        for (job, (built, parent)) in jobs.iter().zip(histograms) {
            let (mut own, mut other) = (SearchResult::default(), SearchResult::default());
            for part in found.by_ref().take(built.parts.len()) {
                own.merge(part.0);
                other.merge(part.1.unwrap_or_default());
            }
            results.push(self.store(&job.leaf.query, built, own));
            if let Some(sibling) = &job.sibling {
                results.push(self.store(&sibling.query, parent, other));
            }
        }
        jobs.clear();
        Ok(())
    }

    fn search_exactly(&mut self, job: BuildJob, results: &mut Vec<SearchResult>) -> Result<()> {
        if let Some(sorted) = &self.cpu.sorted {
            let (features, pool) = (&self.setup.features, &self.cpu.partition.pool);
            let result = exact::search(sorted, &job.leaf, features, pool)?;
            results.push(self.store(&job.leaf.query, job.parent, result));
        }
        Ok(())
    }

    /// Searches a histogram that is already built, on all threads.
    pub fn search(&self, leaf: &LeafSearch<'_>, histogram: &mut Histogram) -> SearchResult {
        let parts = histogram.parts.iter_mut();
        let mut parts = Vec::from_iter(parts.map(|part| (part, SearchResult::default())));
        let pool = &self.cpu.partition.pool;
        pool.for_each(&mut parts, |_, job| job.1 = search_part(leaf, job.0));
        let mut result = SearchResult::default();
        parts.into_iter().for_each(|(_, found)| result.merge(found));
        result
    }

    /// Keeps a searched leaf's histogram for its children, and labels the result with the leaf.
    pub fn store(
        &mut self,
        query: &LeafQuery,
        sums: Histogram,
        result: SearchResult,
    ) -> SearchResult {
        let (leaf, best) = (query.leaf, result.best.as_ref());
        let priority = best.map(|split| Priority::new(query.config, leaf, query.depth, split));
        self.cpu.histograms.store(leaf, priority, sums);
        SearchResult { leaf, ..result }
    }
}
