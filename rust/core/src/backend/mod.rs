//! Back ends: what holds each leaf's rows, builds histograms and searches them for splits.
//!
//! [`Backend`] is the interface. [`cpu`] implements it on this machine's threads, and
//! [`distributed`] on several workers. [`gpu`] gives the grower the same [`SplitFinder`], but keeps
//! gradients, bags and scores on its device. The other files here serve any back end.

mod bag;
mod bin_tree;
mod columns;
mod costs;
pub mod cpu;
pub mod distributed;
pub mod gpu;
mod gradients;
mod split_rule;

use std::sync::Arc;

pub use bag::{BAG_BLOCK, Bag};
pub use bin_tree::BinTree;
use columns::{for_each_other_bin, read_bins, set_bits};
pub use costs::{Costs, UsedFeatures};
use gradients::{RoundedGradients, sum_pairs};
use split_rule::{BinRule, SplitRule};

use crate::Result;
use crate::tree::{SplitFinder, TreeConfig};

/// Does the work on rows for one tree after another. A tree takes three kinds of call:
///
/// 1. [`Backend::start_tree`];
/// 2. [`SplitFinder::split_leaves`], as often as the grower likes, with a batch of leaves each
///    time;
/// 3. [`Backend::add_leaf_values`].
///
/// Sums are exact, so every back end finds the same splits.
pub trait Backend: Send + Sync {
    /// Puts the bag's rows in leaf 0, and returns what splits this tree's leaves.
    fn start_tree<'a>(&'a mut self, setup: TreeSetup<'a>) -> Result<Box<dyn SplitFinder + 'a>>;

    /// Adds each leaf's value to the scores of its rows, after a tree that was grown on all rows.
    /// The leaves are the back end's own, those of splits that were made in vain included.
    fn add_leaf_values(&mut self, values: &[f64], scores: &mut [f64]);

    /// The rows of one of the last tree's leaves, ascending.
    fn leaf_rows(&self, leaf: usize) -> Vec<&[u32]>;

    /// Makes a finished tree the last tree, by partitioning the bag's rows as it does.
    fn replay(&mut self, tree: &BinTree, bag: Option<&Bag>);

    /// Gives the back end the leaves of the `tree` that it has just grown, in place of its own.
    /// `tree_leaves` says which of those each of its own lies in.
    fn merge_leaves(&mut self, _tree_leaves: &[usize], tree: &BinTree, bag: Option<&Bag>) {
        self.replay(tree, bag);
    }
}

/// What one tree is fitted to.
#[derive(Clone, Copy)]
pub struct TreeInput<'a> {
    /// One for each row of the dataset, in the bag or not. All must be finite.
    pub gradients: &'a [f32],
    /// `None` if every hessian is 1.
    pub hessians: Option<&'a [f32]>,
    pub bag: Option<&'a Bag>,
}

/// All that a back end needs to start a tree.
pub struct TreeSetup<'a> {
    pub input: TreeInput<'a>,
    pub config: &'a TreeConfig,
    /// For each feature, whether the tree may use it.
    pub features: Arc<[bool]>,
    pub costs: Option<&'a mut Costs>,
    /// Whether histograms count rows, which are otherwise estimated from hessians.
    pub counts_rows: bool,
    /// The most memory that stored histograms should take.
    pub histogram_bytes: usize,
}
