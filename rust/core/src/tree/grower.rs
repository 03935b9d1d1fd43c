//! The algorithm that grows one tree: take the best leaf, split it, and queue its children.

use super::builder::TreeBuilder;
use super::config::TreeConfig;
use super::finder::{SplitFinder, StepSize};
use super::query::SearchResult;
use super::queue::{Priority, SplitQueue};
use super::sampling::FeatureSampler;
use super::speculation::{Cutoff, Explored, Speculation};
use super::split::Split;
use crate::Result;
use crate::params::GrowPolicy;

/// Any back end is given this many leaves at once when none of the work can be in vain.
const BATCH: usize = 16;

/// A tree that has stopped growing.
pub struct Grown<'a> {
    pub tree: TreeBuilder<'a>,
    /// For each of the back end's leaves, the tree's leaf that it lies in, unless they are the same.
    pub tree_leaves: Option<Vec<usize>>,
}

/// Grows a tree. `finder` does all the work on rows, and `cutoff` passes from tree to tree.
pub fn grow<'a>(
    config: &'a TreeConfig,
    finder: &mut dyn SplitFinder,
    sampler: &mut FeatureSampler,
    cutoff: &mut Cutoff,
) -> Result<Grown<'a>> {
    let (root, queue) = (finder.root()?, SplitQueue::default());
    let mut grower = Grower {
        config,
        finder,
        sampler,
        queue,
        tree: TreeBuilder::new(config, root),
    };
    if grower.tree.splits_left() > 0 && config.settings.has_rows_to_split(root.rows) {
        grower.search(&[0])?;
    }
    grower.make_forced_splits()?;
    let size = grower.step_size();
    let speculates = size.max_leaves > 1 && config.params.grow_policy != GrowPolicy::Depthwise;
    let most = if speculates { 1 } else { size.max_leaves };
    while let batch = grower.queue.take_best(most.min(grower.tree.splits_left()))
        && !batch.is_empty()
    {
        grower.split_in_turn(batch)?;
        if speculates {
            return grower.speculate(size, cutoff);
        }
    }
    Ok(grower.tree.into())
}

impl<'a> From<TreeBuilder<'a>> for Grown<'a> {
    fn from(tree: TreeBuilder<'a>) -> Self {
        Grown {
            tree,
            tree_leaves: None,
        }
    }
}

struct Grower<'a, 'b> {
    config: &'a TreeConfig,
    finder: &'b mut dyn SplitFinder,
    sampler: &'b mut FeatureSampler,
    /// The best split of each leaf that has one.
    queue: SplitQueue,
    tree: TreeBuilder<'a>,
}

impl<'a> Grower<'a, '_> {
    /// One leaf, if the order of splitting changes what is drawn or what is best for a leaf.
    fn step_size(&self) -> StepSize {
        let (params, mut size) = (&self.config.params, self.finder.step_size());
        let is_by_level = params.grow_policy == GrowPolicy::Depthwise;
        if is_by_level {
            size.max_leaves = size.max_leaves.max(BATCH);
        }
        // Random thresholds follow from a leaf's number, and a level's leaves are split in turn.
        let draws = params.extra_trees
            || (params.random_thresholds && !is_by_level)
            || self.sampler.draws_within_trees();
        match draws || self.config.splits_interact() {
            true => StepSize::ONE_LEAF,
            false => size,
        }
    }

    /// Grows the rest of the tree many leaves a step, and drops the splits that were made in vain.
    fn speculate(mut self, size: StepSize, cutoff: &mut Cutoff) -> Result<Grown<'a>> {
        let mut speculation = Speculation::new(self.explored(), size, *cutoff);
        while let step = speculation.next_step(self.explored())
            && !step.leaves.is_empty()
        {
            let searched = step.leaves.len() - usize::from(step.fills_tree);
            let with_split = |leaf| Some((leaf, self.queue.remove(leaf)?));
            let batch = step.leaves.into_iter().filter_map(with_split).collect();
            self.split(batch, searched)?;
            speculation.replay(self.explored());
            for leaf in speculation.take_hopeless(self.explored()) {
                self.finder.release(leaf);
            }
        }
        let accepted;
        (accepted, *cutoff) = speculation.finish(&self.tree);
        let (tree, leaves) = self.tree.with_only(&accepted);
        Ok(Grown {
            tree,
            tree_leaves: Some(leaves),
        })
    }

    fn explored(&self) -> Explored<'_> {
        Explored {
            tree: &self.tree,
            queue: &self.queue,
        }
    }

    /// Makes splits that are certain to be in the tree.
    fn split_in_turn(&mut self, batch: Vec<(usize, Split)>) -> Result<()> {
        let fills_tree = batch.len() == self.tree.splits_left();
        let searched = if fills_tree { 0 } else { batch.len() };
        self.split(batch, searched)?;
        self.forget_hopeless_leaves();
        Ok(())
    }

    /// Splits these leaves, and queues the best splits of the children of the first `searched`.
    fn split(&mut self, batch: Vec<(usize, Split)>, searched: usize) -> Result<()> {
        let nodes = self.tree.num_nodes()..self.tree.num_nodes() + batch.len();
        let mut with_new_bounds = Vec::new();
        for (leaf, split) in batch {
            with_new_bounds.extend(self.tree.split(leaf, split));
        }
        let before_draws = self.sampler.checkpoint();
        let describe =
            |node| (self.tree).leaf_split(node, node >= nodes.start + searched, self.sampler);
        let splits = nodes.clone().map(describe).collect();
        // The back end partitions the rows, builds the smaller child's histogram, subtracts it
        // from the parent's to get the larger child's, and searches both.
        let results = self.finder.split_leaves(splits)?;
        for (node, left_rows) in nodes.zip(results.left_rows) {
            self.tree.set_left_rows(node, left_rows);
        }
        if results.children.is_empty() {
            // LightGBM draws no features for children that turn out too small to split.
            self.sampler.rewind(before_draws);
        }
        for (feature, refund) in results.refunds {
            self.reconsider(feature, refund);
        }
        self.record(results.children);
        // Other leaves whose monotone bounds have moved need new best splits.
        with_new_bounds.retain(|&leaf| self.queue.remove(leaf).is_some());
        self.search(&with_new_bounds)
    }

    /// Finds and queues the best splits of these leaves.
    fn search(&mut self, leaves: &[usize]) -> Result<()> {
        for leaves in leaves.chunks(BATCH) {
            let query = |&leaf| self.tree.query(leaf, self.sampler);
            let queries = leaves.iter().map(query).collect();
            let results = self.finder.search_leaves(queries)?;
            self.record(results);
        }
        Ok(())
    }

    fn record(&mut self, results: Vec<SearchResult>) {
        for result in results {
            self.tree.leaves[result.leaf].deferred = result.deferred;
            match result.best {
                Some(split) => self.enqueue(result.leaf, split),
                None => self.finder.release(result.leaf),
            }
        }
    }

    fn enqueue(&mut self, leaf: usize, split: Split) {
        let priority = Priority::new(self.config, leaf, self.tree.leaves[leaf].depth, &split);
        self.queue.insert(priority, split);
    }

    /// Frees the histograms of leaves that `num_leaves` will never let us reach.
    fn forget_hopeless_leaves(&mut self) {
        while !self.config.splits_interact()
            && let Some(leaf) = self.queue.remove_beyond(self.tree.splits_left())
        {
            self.finder.release(leaf);
        }
    }

    /// Makes the forced splits in order. One that cannot be made ends them, since later ones name
    /// the leaves that it would have made.
    fn make_forced_splits(&mut self) -> Result<()> {
        for forced in self.config.forced.iter().take(self.tree.splits_left()) {
            let left = (self.finder).left_side(forced.leaf, forced.feature, &forced.condition)?;
            let Some(split) = self.tree.describe(forced.leaf).forced_split(forced, left) else {
                break;
            };
            self.queue.remove(forced.leaf);
            self.split_in_turn(vec![(forced.leaf, split)])?;
        }
        Ok(())
    }

    /// Lets each leaf switch to its split on a feature whose CEGB cost has fallen by `refund`.
    fn reconsider(&mut self, feature: u32, refund: f64) {
        for leaf in 0..self.tree.leaves.len() {
            let mut deferred = self.tree.leaves[leaf].deferred.iter();
            if let Some(mut new) = deferred.find(|split| split.feature == feature).cloned()
                && let Some(old) = self.queue.remove(leaf)
            {
                new.gain += refund;
                self.enqueue(leaf, if new.beats(Some(&old)) { new } else { old });
            }
        }
    }
}
