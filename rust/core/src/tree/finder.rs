//! What the grower asks of a back end while one tree grows.

use super::query::{LeafQuery, SearchResult};
use super::split::{Condition, Split};
use super::sums::LeafStats;
use crate::{Result, fail};

/// The side of a back end that the grower sees. It knows each leaf's rows and histogram, and takes
/// leaves in batches, so that threads, workers or a device need to meet only once for many.
///
/// The root is leaf 0. A split leaf's index goes to its left child, and the right child takes the
/// next free one.
pub trait SplitFinder {
    /// The sums over all of the tree's rows.
    fn root(&self) -> Result<LeafStats>;

    /// How many leaves to split in a step. With more than one, some splits may be made in vain, and
    /// there may come to be four times `num_leaves` leaves.
    fn step_size(&self) -> StepSize {
        StepSize::ONE_LEAF
    }

    /// Splits these leaves, in order, and finds the best split of each child.
    fn split_leaves(&mut self, splits: Vec<LeafSplit<'_>>) -> Result<SplitResults>;

    /// Finds the best splits of the root, or of leaves whose monotone bounds have changed.
    fn search_leaves(&mut self, leaves: Vec<LeafQuery<'_>>) -> Result<Vec<SearchResult>>;

    /// Finds the one feature and threshold that gain most over all these leaves, and returns the
    /// split of each leaf that gains by it. In a symmetric tree, [`SplitFinder::split_leaves`]
    /// searches nothing.
    fn search_level(&mut self, _leaves: Vec<LeafQuery<'_>>) -> Result<Vec<(usize, Split)>> {
        fail!(Parameter, "this back end cannot grow symmetric trees")
    }

    /// What a forced split would send left.
    fn left_side(&self, leaf: usize, feature: u32, condition: &Condition) -> Result<LeafStats>;

    /// Says that a leaf's histogram is unlikely to be needed again.
    fn release(&mut self, leaf: usize);
}

/// How far a back end wants the grower to split leaves before their turn. The tree is the same
/// either way.
#[derive(Clone, Copy, Debug)]
pub struct StepSize {
    /// The most leaves in a step. It takes those that are likely to be split in the finished tree.
    pub max_leaves: usize,
    /// It also takes unlikely ones, with up to this many rows in all: as many as could be split in
    /// the time that one more step would waste.
    pub spare_rows: usize,
}

impl StepSize {
    /// No split is made in vain.
    pub const ONE_LEAF: StepSize = StepSize {
        max_leaves: 1,
        spare_rows: 0,
    };
}

/// A split to make.
pub struct LeafSplit<'a> {
    pub leaf: usize,
    pub split: &'a Split,
    /// The left and the right child, unless `max_depth` or `num_leaves` stops here. They are
    /// complete only once their rows are counted: see [`LeafSplit::children`].
    pub children: Option<[LeafQuery<'a>; 2]>,
}

impl<'a> LeafSplit<'a> {
    /// The children to search, the smaller first, or `None` if neither can be split.
    pub fn children(self, left_rows: usize) -> Option<[LeafQuery<'a>; 2]> {
        let [mut left, mut right] = self.children?;
        (left.stats.rows, right.stats.rows) = (left_rows, left.stats.rows - left_rows);
        let [smaller, larger] = match left.stats.rows < right.stats.rows {
            true => [left, right],
            false => {
                // As in LightGBM, the first draw of features goes to the smaller child.
                std::mem::swap(&mut left.allowed, &mut right.allowed);
                [right, left]
            }
        };
        (larger.config.settings.has_rows_to_split(larger.stats.rows)).then_some([smaller, larger])
    }
}

/// What a batch of splits led to.
#[derive(Default)]
pub struct SplitResults {
    /// For each split, the number of rows that went left.
    pub left_rows: Vec<usize>,
    /// One for each child that was searched.
    pub children: Vec<SearchResult>,
    /// The features whose one-off CEGB cost the splits have paid, and that cost.
    pub refunds: Vec<(u32, f64)>,
}
