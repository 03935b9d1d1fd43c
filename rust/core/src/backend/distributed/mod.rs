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

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::backend::cpu::histogram::{Histogram, PairX8};
use crate::backend::cpu::search::search_histogram;
use crate::backend::cpu::{BuildJob, CpuBackend, CpuTree};
use crate::backend::{Backend, Bag, BinTree, Costs, TreeSetup};
use crate::collective::{Collective, OUT_OF_STEP, combined};
use crate::params::{TreeLearner, TreeMethod};
use crate::tree::{
    Condition, LeafQuery, LeafSplit, LeafStats, Rules, SearchResult, SplitFinder, SplitResults,
};
use crate::{Result, ensure};

pub struct DistributedBackend {
    local: CpuBackend,
    link: Arc<dyn Collective>,
    learner: TreeLearner,
}

impl DistributedBackend {
    pub fn new(local: CpuBackend, link: Arc<dyn Collective>, learner: TreeLearner) -> Self {
        DistributedBackend {
            local,
            link,
            learner,
        }
    }
}

/// Refuses what workers cannot do together.
pub fn check_supported(rules: &Rules) -> Result<()> {
    let params = &rules.params;
    let is_voting = params.tree_learner == TreeLearner::Voting;
    let needs_values = params.tree_method != TreeMethod::Hist;
    for (is_used, name) in [
        (rules.has_costs(), "the cegb_penalty parameters"),
        (needs_values, "a tree_method other than hist"),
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
pub fn share_generators(link: &dyn Collective, rules: &Rules) -> Result<()> {
    if rules.params.extra_trees {
        let own = Vec::from_iter(rules.generator_states());
        let all = link.gather(&own)?;
        let agree = all.iter().all(|states| states.len() == own.len());
        ensure!(agree, Data, "{OUT_OF_STEP}");
        rules.set_generator_states((0..own.len()).map(|f| all[owner(f as u32, link)][f]));
    }
    Ok(())
}

impl Backend for DistributedBackend {
    fn start_tree<'a>(
        &'a mut self,
        setup: TreeSetup<'a>,
        features: &[bool],
    ) -> Result<(LeafStats, Box<dyn SplitFinder + 'a>)> {
        let (link, learner) = (&*self.link, self.learner);
        let mut owned = vec![Vec::new(); link.size()];
        for feature in (0..features.len() as u32).filter(|&f| features[f as usize]) {
            owned[owner(feature, link)].push(feature);
        }
        let (root, local) = if learner == TreeLearner::Feature {
            let is_own = |(f, &is_used)| is_used && owner(f, link) == link.rank();
            (self.local).start(
                setup,
                &Vec::from_iter((0..).zip(features).map(is_own)),
                None,
            )?
        } else {
            self.local.start(setup, features, Some(link))?
        };
        let tree = WorkerTree {
            local,
            link,
            learner,
            owned,
        };
        Ok((tree.over_all_rows(root)?, Box::new(tree)))
    }

    fn add_leaf_values(&mut self, values: &[f64], scores: &mut [f64]) {
        self.local.add_leaf_values(values, scores);
    }

    fn leaf_rows(&self, leaf: usize) -> Vec<&[u32]> {
        self.local.leaf_rows(leaf)
    }

    fn replay(
        &mut self,
        tree: &BinTree,
        bag: Option<&Bag>,
        costs: Option<&mut Costs>,
    ) -> Result<()> {
        self.local.replay(tree, bag, costs)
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
    fn split_leaves(&mut self, splits: Vec<LeafSplit<'_>>) -> Result<SplitResults> {
        if self.learner == TreeLearner::Feature {
            let mut results = self.local.split_leaves(splits)?;
            results.children = self.best_of_all_workers(results.children)?;
            return Ok(results);
        }
        let mut results = self.local.rows.split(&splits)?;
        if self.local.rows.gradients.has_unit_hessians() {
            let counts = splits.iter().map(|each| each.split.left.hessian() as usize);
            results.left_rows = counts.collect();
        } else {
            (self.link).reduce(&mut results.left_rows, usize::saturating_add)?;
        }
        let splits = splits.into_iter().zip(&results.left_rows);
        let jobs = Vec::from_iter(
            splits.flat_map(|(split, &rows)| self.local.jobs_for_children(split, rows)),
        );
        results.children = self.build_and_search(jobs)?;
        Ok(results)
    }

    fn search_leaves(&mut self, leaves: Vec<LeafQuery<'_>>) -> Result<Vec<SearchResult>> {
        if self.learner == TreeLearner::Feature {
            let results = self.local.search_leaves(leaves)?;
            return self.best_of_all_workers(results);
        }
        let jobs = Vec::from_iter(leaves.into_iter().map(|leaf| self.local.job_for_leaf(leaf)));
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
            _ => self
                .search_own_features(jobs)
                .and_then(|results| self.best_of_all_workers(results)),
        }
    }

    /// Sends each worker this one's sums for its features, adds up what comes back, and searches.
    fn search_own_features(&mut self, jobs: Vec<BuildJob<'_>>) -> Result<Vec<SearchResult>> {
        let (local, link) = (&mut self.local, self.link);
        let layers = local.rows.gradients.layers().len();
        let (mut built, mut features) = (
            Histogram::default(),
            local.builder.all_features().without_sums(),
        );
        let mut outgoing = vec![Vec::new(); link.size()];
        for LeafQuery { leaf, stats, .. } in jobs.iter().map(|job| &job.leaf.query) {
            // Omitted bins are what remains of the totals, so only one worker may count those.
            let totals = (link.rank() == 0).then_some(stats.sums);
            let build = local.rows.histogram_of(*leaf, totals.unwrap_or_default());
            (local.builder).build(&build, &mut built, &mut features, |_, _| ())?;
            let sums = built.by_feature(layers);
            for (owned, out) in self.owned.iter().zip(&mut outgoing) {
                message::pack(&sums, owned, out);
            }
        }
        let incoming = link.scatter(&Vec::from_iter(outgoing.iter().map(Vec::as_slice)))?;
        let summed = combined(incoming, outgoing[link.rank()].len(), PairX8::plus)?;

        let (mut summed, mut results) = (summed.as_slice(), Vec::new());
        for mut job in jobs {
            let sums = message::unpack(
                &mut summed,
                &self.owned[link.rank()],
                local.rows.rules,
                layers,
            );
            let (sums, mut built) = (FxHashMap::from_iter(sums), local.histograms.blank(true));
            let wanted = job
                .parent
                .features()
                .filter_map(|f| Some((f, *sums.get(&f)?)));
            built.set_sums(wanted, layers)?;
            if job.sibling.is_some() {
                job.parent.subtract(&built, layers);
            }
            for (leaf, mut histogram) in job.into_leaves(built) {
                let result = search_histogram(&leaf, &mut histogram, &local.rows.partition.pool);
                results.push(local.store(&leaf, histogram, result));
            }
        }
        Ok(results)
    }
}
