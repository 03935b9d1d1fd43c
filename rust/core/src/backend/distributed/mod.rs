//! The back end of a worker that grows each tree together with others. LightGBM's three
//! `tree_learner`s are:
//!
//! - `data`: each worker has some rows, and is sent the sums of the features that it searches.
//! - `feature`: each worker has all rows, and searches some features.
//! - `voting`: each worker has some rows, and only the features that do best on them are summed.
//!
//! Sums are exact, so the first two grow the tree that one machine would. A batch of leaves takes
//! as many exchanges as one leaf does.

mod message;
mod voting;

use std::ops::Add;
use std::sync::Arc;

use crate::backend::cpu::histogram::{Build, Histogram, PairX8};
use crate::backend::cpu::{BuildJob, CpuBackend, CpuTree};
use crate::backend::{Backend, Bag, BinTree, TreeSetup};
use crate::collective::{Collective, OUT_OF_STEP, combined};
use crate::params::{TreeLearner, TreeMethod};
use crate::tree::{
    Condition, LeafQuery, LeafSplit, LeafStats, SearchResult, SplitFinder, SplitResults, TreeConfig,
};
use crate::{Result, ensure};

pub struct DistributedBackend {
    pub local: CpuBackend,
    pub link: Arc<dyn Collective>,
}

/// Refuses what workers cannot do together.
pub fn check_supported(config: &TreeConfig) -> Result<()> {
    let params = &config.params;
    let is_voting = params.tree_learner == TreeLearner::Voting;
    let needs_values = params.tree_method != TreeMethod::Hist;
    for (is_used, name) in [
        (config.has_costs(), "the cegb_penalty parameters"),
        (needs_values, "a tree_method other than hist"),
        (config.is_symmetric(), "grow_policy=symmetric"),
        (
            params.random_thresholds && is_voting,
            "random_thresholds with voting",
        ),
        (params.extra_trees && is_voting, "extra_trees with voting"),
    ] {
        ensure!(
            !is_used,
            Parameter,
            "training on several workers does not support {name}"
        );
    }
    Ok(())
}

/// The worker that searches a feature.
fn owner(feature: u32, link: &dyn Collective) -> usize {
    feature as usize % link.size()
}

/// Gives every worker the `extra_trees` generators that the features' owners have drawn from.
pub fn share_generators(link: &dyn Collective, config: &TreeConfig) -> Result<()> {
    if config.params.extra_trees {
        let own = Vec::from_iter(config.generator_states());
        let all = link.gather(&own)?;
        let agree = all.iter().all(|states| states.len() == own.len());
        ensure!(agree, Data, "{OUT_OF_STEP}");
        config.set_generator_states((0..own.len()).map(|f| all[owner(f as u32, link)][f]));
    }
    Ok(())
}

impl Backend for DistributedBackend {
    fn start_tree<'a>(&'a mut self, mut setup: TreeSetup<'a>) -> Result<Box<dyn SplitFinder + 'a>> {
        let (link, learner) = (&*self.link, setup.config.params.tree_learner);
        let mut owned = vec![Vec::new(); link.size()];
        for (feature, _) in (0..).zip(&*setup.features).filter(|each| *each.1) {
            owned[owner(feature, link)].push(feature);
        }
        let local = if learner == TreeLearner::Feature {
            let is_own = |(f, &is_used)| is_used && owner(f, link) == link.rank();
            setup.features = (0..).zip(&*setup.features).map(is_own).collect();
            CpuTree::start(&mut self.local, setup, None)?
        } else {
            // Workers that add up histograms must agree on which leaves have them, so they keep
            // all.
            setup.histogram_bytes = usize::MAX;
            CpuTree::start(&mut self.local, setup, Some(link))?
        };
        Ok(Box::new(WorkerTree {
            local,
            link,
            learner,
            owned,
        }))
    }

    fn add_leaf_values(&mut self, values: &[f64], scores: &mut [f64]) {
        self.local.add_leaf_values(values, scores);
    }

    fn leaf_rows(&self, leaf: usize) -> Vec<&[u32]> {
        self.local.leaf_rows(leaf)
    }

    fn replay(&mut self, tree: &BinTree, bag: Option<&Bag>) {
        self.local.replay(tree, bag);
    }
}

/// The back end while one tree grows.
struct WorkerTree<'a> {
    local: CpuTree<'a>,
    link: &'a dyn Collective,
    learner: TreeLearner,
    /// The tree's features that each worker searches, ascending.
    owned: Vec<Vec<u32>>,
}

impl SplitFinder for WorkerTree<'_> {
    fn root(&self) -> Result<LeafStats> {
        self.over_all_rows(self.local.root()?)
    }

    fn split_leaves(&mut self, splits: Vec<LeafSplit<'_>>) -> Result<SplitResults> {
        if self.learner == TreeLearner::Feature {
            let mut results = self.local.split_leaves(splits)?;
            results.children = self.best_of_all_workers(results.children)?;
            return Ok(results);
        }
        let mut results = self.local.partition_rows(&splits)?;
        if self.local.gradients.has_unit_hessians() {
            let counts = splits.iter().map(|each| each.split.left.hessian() as usize);
            results.left_rows = counts.collect();
        } else {
            (self.link).reduce(&mut results.left_rows, usize::saturating_add)?;
        }
        let mut jobs = Vec::new();
        for (split, &left_rows) in splits.into_iter().zip(&results.left_rows) {
            jobs.extend(self.local.jobs_for_children(split, left_rows)?);
        }
        results.children = self.build_and_search(jobs)?;
        Ok(results)
    }

    fn search_leaves(&mut self, leaves: Vec<LeafQuery<'_>>) -> Result<Vec<SearchResult>> {
        if self.learner == TreeLearner::Feature {
            let results = self.local.search_leaves(leaves)?;
            return self.best_of_all_workers(results);
        }
        let jobs = Vec::from_iter(
            leaves
                .into_iter()
                .map(|leaf| self.local.job(leaf.leaf, leaf)),
        );
        self.build_and_search(jobs)
    }

    fn left_side(&self, leaf: usize, feature: u32, condition: &Condition) -> Result<LeafStats> {
        self.over_all_rows(self.local.left_side(leaf, feature, condition)?)
    }

    fn release(&mut self, leaf: usize) {
        self.local.release(leaf);
    }
}

impl WorkerTree<'_> {
    /// Adds up what each worker has found for its own rows.
    fn over_all_rows(&self, mut stats: LeafStats) -> Result<LeafStats> {
        if self.learner != TreeLearner::Feature {
            self.link.reduce(&mut stats.sums.0, |a, b| a + b)?;
            stats.rows = self.link.sum(stats.rows)?;
        }
        Ok(stats)
    }

    /// Replaces each leaf's best split among this worker's features by the best among all.
    fn best_of_all_workers(&self, mut results: Vec<SearchResult>) -> Result<Vec<SearchResult>> {
        if results.is_empty() {
            return Ok(results);
        }
        let mut own = Vec::new();
        for result in &mut results {
            message::encode(result.best.take().as_ref(), &mut own);
        }
        for theirs in self.link.gather(&own)? {
            let mut theirs = theirs.as_slice();
            for result in &mut results {
                result.offer(message::decode(&mut theirs)?);
            }
        }
        Ok(results)
    }

    fn build_and_search(&mut self, jobs: Vec<BuildJob<'_>>) -> Result<Vec<SearchResult>> {
        match self.learner {
            _ if jobs.is_empty() => Ok(Vec::new()),
            TreeLearner::Voting => voting::search(&mut self.local, self.link, jobs),
            _ => self.search_own_features(jobs),
        }
    }

    /// Sends each worker this one's sums for its features, adds up what comes back, and searches.
    fn search_own_features(&mut self, jobs: Vec<BuildJob<'_>>) -> Result<Vec<SearchResult>> {
        let (local, link) = (&mut self.local, self.link);
        let layers = local.gradients.layers().len();
        let mut features = local.cpu.builder.all_features().without_sums();
        let (mut built, mut outgoing) = (Histogram::default(), vec![Vec::new(); link.size()]);
        for query in jobs.iter().map(|job| &job.leaf.query) {
            // Omitted bins are what remains of the totals, so only one worker may count those.
            let totals = (link.rank() == 0).then_some(query.stats.sums);
            let rows = local.cpu.partition.rows(query.leaf);
            let build = Build::new(rows, &local.gradients, totals.unwrap_or_default());
            (local.cpu.builder).build(&build, &mut built, &mut features, |_, _| ())?;
            let sums = built.by_feature(layers);
            for (owned, out) in self.owned.iter().zip(&mut outgoing) {
                out.extend(owned.iter().flat_map(|feature| sums[feature]));
            }
        }
        let incoming = link.scatter(&Vec::from_iter(outgoing.iter().map(Vec::as_slice)))?;
        let summed = combined(incoming, outgoing[link.rank()].len(), PairX8::add)?;

        let (mut summed, mut results) = (summed.as_slice(), Vec::new());
        for mut job in jobs {
            let sums = message::take_sums(&mut summed, &self.owned[link.rank()], &job.leaf);
            let mut built = local.cpu.histograms.blank(true);
            built.set_sums(job.parent.features(), &sums, layers)?;
            if job.sibling.is_some() {
                job.parent.subtract(&built, layers);
            }
            let sibling = job.sibling.map(|sibling| (sibling, job.parent));
            for (leaf, mut histogram) in [(job.leaf, built)].into_iter().chain(sibling) {
                let result = local.search(&leaf, &mut histogram);
                results.push(local.store(&leaf.query, histogram, result));
            }
        }
        self.best_of_all_workers(results)
    }
}
