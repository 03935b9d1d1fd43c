//! The back end of a worker that grows each tree together with others. LightGBM's three
//! `tree_learner`s are:
//!
//! - `data`: each worker has some rows, and is sent the sums of the features that it searches.
//! - `feature`: each worker has all rows, and searches some features.
//! - `voting`: each worker has some rows, and only the features that do best on them are summed.
//!
//! Sums are exact, so the first two grow the tree that one machine would. A step takes one or two
//! exchanges however many leaves it splits, so the grower is asked for many.

mod data;
mod message;
mod voting;

use std::sync::Arc;

use crate::backend::cpu::{CpuBackend, CpuTree};
use crate::backend::{Backend, Bag, BinTree, TreeSetup};
use crate::collective::{Collective, OUT_OF_STEP};
use crate::params::{TreeLearner, TreeMethod};
use crate::tree::{
    Condition, GradientPair, LeafQuery, LeafSplit, LeafStats, SearchResult, SplitFinder,
    SplitResults, StepSize, TreeConfig,
};
use crate::{Result, ensure};

/// About the rows times features that a worker could split in the time that a step's messages take.
const CELLS_A_STEP: usize = 2_000_000;
/// Under `data`, every worker is sent all of a histogram if that takes no more bins than this for
/// each sender. All then search every feature, which saves the exchange of the best splits.
const MOST_BINS_TO_ALL: usize = 16_384;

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
        let used = (0..).zip(&*setup.features).filter(|each| *each.1);
        let used = Vec::from_iter(used.map(|(feature, _)| feature));
        let bins_of = |&feature: &u32| setup.config.features[feature as usize].num_bins as usize;
        let bins_to_all = used.iter().map(bins_of).sum::<usize>() * (link.size() - 1);
        let adds_histograms = !matches!(learner, TreeLearner::Feature | TreeLearner::Voting);
        let searches_all = adds_histograms && bins_to_all <= MOST_BINS_TO_ALL;
        let searched_by = |worker: usize| {
            let is_own = |&feature: &u32| searches_all || owner(feature, link) == worker;
            used.iter().copied().filter(is_own).collect()
        };
        let owned = (0..link.size()).map(searched_by).collect();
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
            searches_all,
            spare_rows: CELLS_A_STEP * link.size() / used.len().max(1),
            has_sums: Vec::new(),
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

    fn merge_leaves(&mut self, tree_leaves: &[usize], tree: &BinTree, bag: Option<&Bag>) {
        self.local.merge_leaves(tree_leaves, tree, bag);
    }
}

/// The back end while one tree grows.
struct WorkerTree<'a> {
    local: CpuTree<'a>,
    link: &'a dyn Collective,
    learner: TreeLearner,
    /// The tree's features that each worker searches, ascending.
    owned: Vec<Vec<u32>>,
    /// Whether those are all of the features.
    searches_all: bool,
    spare_rows: usize,
    /// Under `data`, whether each leaf's histogram is stored.
    has_sums: Vec<bool>,
}

impl SplitFinder for WorkerTree<'_> {
    fn root(&self) -> Result<LeafStats> {
        self.over_all_rows(self.local.root()?)
    }

    fn step_size(&self) -> StepSize {
        StepSize {
            max_leaves: usize::MAX,
            spare_rows: self.spare_rows,
        }
    }

    fn split_leaves(&mut self, splits: Vec<LeafSplit<'_>>) -> Result<SplitResults> {
        let mut results = match self.learner {
            TreeLearner::Voting => return voting::split_leaves(&mut self.local, self.link, splits),
            TreeLearner::Feature => self.local.split_leaves(splits)?,
            _ => self.split_own_rows(splits)?,
        };
        results.children = self.best_of_all_workers(results.children)?;
        Ok(results)
    }

    fn search_leaves(&mut self, leaves: Vec<LeafQuery<'_>>) -> Result<Vec<SearchResult>> {
        let results = match self.learner {
            TreeLearner::Voting => {
                return voting::search_leaves(&mut self.local, self.link, leaves);
            }
            TreeLearner::Feature => self.local.search_leaves(leaves)?,
            _ => self.search_own_features(leaves)?,
        };
        self.best_of_all_workers(results)
    }

    fn left_side(&self, leaf: usize, feature: u32, condition: &Condition) -> Result<LeafStats> {
        self.over_all_rows(self.local.left_side(leaf, feature, condition)?)
    }

    fn release(&mut self, leaf: usize) {
        self.note_sums(leaf, false);
        self.local.release(leaf);
    }
}

impl WorkerTree<'_> {
    /// Adds up what each worker has found for its own rows.
    fn over_all_rows(&self, mut stats: LeafStats) -> Result<LeafStats> {
        if self.learner != TreeLearner::Feature {
            let mut all = stats.sums.0.to_vec();
            all.push(GradientPair::new(0.0, stats.rows as f64));
            self.link.reduce(&mut all, |a, b| a + b)?;
            stats.rows = all.pop().map_or(0, |rows| rows.hessian as usize);
            stats.sums.0.copy_from_slice(&all);
        }
        Ok(stats)
    }

    /// Replaces each leaf's best split among this worker's features by the best among all.
    fn best_of_all_workers(&self, mut results: Vec<SearchResult>) -> Result<Vec<SearchResult>> {
        if results.is_empty() || self.searches_all {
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
}
