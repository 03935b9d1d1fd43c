//! The CPU back end.
//!
//! [`CpuTree::split_leaves`] is the path of one split: [`partition`] moves the rows, [`histogram`]
//! builds the smaller child's histogram from the bins in the [`layout`] and subtracts it from the
//! parent's, and [`search`] finds each child's best split.

mod exact;
pub(super) mod histogram;
mod layout;
mod partition;
pub(super) mod search;
mod sorted;
#[cfg(test)]
pub(crate) mod tests;
mod tree_rows;

use std::sync::Arc;

pub use exact::ExactBackend;
use histogram::{Histogram, HistogramBuilder, HistogramPool};
pub use layout::Layout;
use partition::Partition;
use search::{LeafSearch, can_estimate, search_histogram, search_part};
pub use sorted::SortedColumns;
use tree_rows::TreeRows;

use crate::Result;
use crate::backend::{Backend, Bag, BinTree, Costs, TreeSetup};
use crate::collective::Collective;
use crate::dataset::Dataset;
use crate::threads::ForkJoinPool;
use crate::tree::{
    Condition, LeafQuery, LeafSplit, LeafStats, Priority, SearchResult, SplitFinder, SplitResults,
};

/// The back end of the `hist` and `approx` tree methods.
pub struct CpuBackend {
    partition: Partition,
    builder: HistogramBuilder,
    histograms: HistogramPool,
}

impl CpuBackend {
    /// `layout` must be that of `data`. Several back ends can share it.
    pub fn new(data: &Dataset, layout: Arc<Layout>, pool: Arc<ForkJoinPool>) -> Result<Self> {
        Ok(CpuBackend {
            builder: HistogramBuilder::new(layout, Arc::clone(&pool)),
            partition: Partition::new(data, pool)?,
            histograms: HistogramPool::default(),
        })
    }

    /// [`Backend::start_tree`] on this machine's rows. With a `link`, other workers have more rows.
    pub(super) fn start<'a>(
        &'a mut self,
        setup: TreeSetup<'a>,
        features: &[bool],
        link: Option<&dyn Collective>,
    ) -> Result<(LeafStats, CpuTree<'a>)> {
        // Workers that add up histograms must agree on which leaves have them, so they keep all.
        (self.histograms).start_tree(link.map_or(setup.histogram_bytes, |_| usize::MAX));
        let (root, rows) = TreeRows::start(&mut self.partition, setup, link)?;
        // Feature blocks pay only where estimates spare most features a full search.
        let uses_blocks = can_estimate(&rows.rules.settings, rows.gradients.layers())
            && !rows.rules.has_costs()
            && link.is_none();
        let (builder, histograms) = (&mut self.builder, &mut self.histograms);
        builder.use_features(features, uses_blocks);
        Ok((
            root,
            CpuTree {
                rows,
                builder,
                histograms,
            },
        ))
    }
}

impl Backend for CpuBackend {
    fn start_tree<'a>(
        &'a mut self,
        setup: TreeSetup<'a>,
        features: &[bool],
    ) -> Result<(LeafStats, Box<dyn SplitFinder + 'a>)> {
        let (root, tree) = self.start(setup, features, None)?;
        Ok((root, Box::new(tree)))
    }

    fn add_leaf_values(&mut self, values: &[f64], scores: &mut [f64]) {
        self.partition.add_leaf_values(values, scores);
    }

    fn leaf_rows(&self, leaf: usize) -> Vec<&[u32]> {
        self.partition.rows(leaf).collect()
    }

    fn replay(
        &mut self,
        tree: &BinTree,
        bag: Option<&Bag>,
        costs: Option<&mut Costs>,
    ) -> Result<()> {
        self.partition.replay(tree, bag, costs)
    }
}

/// The back end while one tree grows.
pub(super) struct CpuTree<'a> {
    pub rows: TreeRows<'a>,
    pub builder: &'a mut HistogramBuilder,
    pub histograms: &'a mut HistogramPool,
}

/// A histogram to build from a leaf's rows, and the one or two leaves to search with it.
pub(super) struct BuildJob<'a> {
    pub leaf: LeafSearch<'a>,
    /// If set, `parent` becomes its histogram, by subtraction.
    pub sibling: Option<LeafSearch<'a>>,
    /// Says which features are still worth building.
    pub parent: Histogram,
}

impl<'a> BuildJob<'a> {
    /// Its leaves, each with its histogram, once `built` has been built and subtracted.
    pub fn into_leaves(
        self,
        built: Histogram,
    ) -> impl Iterator<Item = (LeafSearch<'a>, Histogram)> {
        let sibling = self.sibling.map(|sibling| (sibling, self.parent));
        std::iter::once((self.leaf, built)).chain(sibling)
    }
}

impl SplitFinder for CpuTree<'_> {
    fn split_leaves(&mut self, splits: Vec<LeafSplit<'_>>) -> Result<SplitResults> {
        let mut results = self.rows.split(&splits)?;
        for (split, &left_rows) in splits.into_iter().zip(&results.left_rows) {
            for job in self.jobs_for_children(split, left_rows) {
                self.build_and_search(job, &mut results.children)?;
            }
        }
        Ok(results)
    }

    fn search_leaves(&mut self, leaves: Vec<LeafQuery<'_>>) -> Result<Vec<SearchResult>> {
        let mut results = Vec::new();
        for query in leaves {
            let mut job = self.job_for_leaf(query);
            if job.parent.has_sums() {
                let result =
                    search_histogram(&job.leaf, &mut job.parent, &self.rows.partition.pool);
                results.push(self.store(&job.leaf, job.parent, result));
            } else {
                self.build_and_search(job, &mut results)?;
            }
        }
        Ok(results)
    }

    fn left_side(&self, leaf: usize, feature: u32, condition: &Condition) -> Result<LeafStats> {
        Ok(self.rows.left_side(leaf, feature, condition))
    }

    fn release(&mut self, leaf: usize) {
        self.histograms.release(leaf);
    }
}

impl CpuTree<'_> {
    fn build_and_search(
        &mut self,
        mut job: BuildJob<'_>,
        results: &mut Vec<SearchResult>,
    ) -> Result<()> {
        let (leaf, sibling) = (&job.leaf, job.sibling.as_ref());
        let mut build = self
            .rows
            .histogram_of(leaf.query.leaf, leaf.query.stats.sums);
        build.subtracts = sibling.is_some();
        build.keeps_sums = self.builder.is_worth_keeping(build.rows.len);
        let mut built = self.histograms.blank(build.keeps_sums);
        // Each part of the two histograms is searched while it is still in its thread's cache.
        let parts = self
            .builder
            .build(&build, &mut built, &mut job.parent, |own, other| {
                (
                    search_part(leaf, own),
                    sibling.map(|sibling| search_part(sibling, other)),
                )
            })?;
        let (mut own, mut other) = <(SearchResult, SearchResult)>::default();
        for part in parts {
            own.merge(part.0);
            other.merge(part.1.unwrap_or_default());
        }
        results.push(self.store(leaf, built, own));
        results.extend(sibling.map(|sibling| self.store(sibling, job.parent, other)));
        Ok(())
    }

    /// One job for both children if the parent's histogram was kept, and otherwise one for each.
    pub fn jobs_for_children<'q>(
        &mut self,
        split: LeafSplit<'q>,
        left_rows: usize,
    ) -> Vec<BuildJob<'q>> {
        let parent_leaf = split.leaf;
        let Some([smaller, larger]) = split.children(left_rows) else {
            self.histograms.release(parent_leaf);
            return Vec::new();
        };
        let (parent, leaf, larger) = (
            self.take(parent_leaf),
            self.prepare(smaller),
            self.prepare(larger),
        );
        let job = |leaf, sibling, parent| BuildJob {
            leaf,
            sibling,
            parent,
        };
        match parent.has_sums() {
            true => vec![job(leaf, Some(larger), parent)],
            false => vec![
                job(leaf, None, parent.without_sums()),
                job(larger, None, parent),
            ],
        }
    }

    /// A job whose `parent` is whatever is stored for the leaf itself.
    pub fn job_for_leaf<'q>(&mut self, query: LeafQuery<'q>) -> BuildJob<'q> {
        BuildJob {
            parent: self.take(query.leaf),
            leaf: self.prepare(query),
            sibling: None,
        }
    }

    fn prepare<'q>(&self, query: LeafQuery<'q>) -> LeafSearch<'q> {
        let has_many_parts =
            self.builder.all_features().parts.len() > self.rows.partition.pool.size();
        let mut search = self.rows.prepare(query);
        search.best_gain = has_many_parts.then(Default::default);
        search
    }

    fn take(&mut self, leaf: usize) -> Histogram {
        (self.histograms.take(leaf)).unwrap_or_else(|| self.builder.all_features().without_sums())
    }

    /// Keeps a searched leaf's histogram for its children, and labels the result with the leaf.
    pub fn store(
        &mut self,
        search: &LeafSearch<'_>,
        histogram: Histogram,
        result: SearchResult,
    ) -> SearchResult {
        let LeafQuery {
            rules, leaf, depth, ..
        } = search.query;
        let priority = (result.best.as_ref()).map(|split| Priority::new(rules, leaf, depth, split));
        self.histograms.store(leaf, priority, histogram);
        SearchResult { leaf, ..result }
    }
}
