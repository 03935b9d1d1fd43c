//! The algorithm that grows one tree: take the best leaf, split it, and queue its children.

use super::builder::TreeBuilder;
use super::config::TreeConfig;
use super::finder::SplitFinder;
use super::query::SearchResult;
use super::queue::{Priority, SplitQueue};
use super::sampling::FeatureSampler;
use super::split::Split;
use crate::Result;
use crate::params::GrowPolicy;

/// The most leaves split in one step. Workers send each other a step's histograms together.
const MAX_BATCH: usize = 16;

/// Grows a tree. `finder` does all the work on rows.
pub fn grow<'a>(
    config: &'a TreeConfig,
    finder: &mut dyn SplitFinder,
    sampler: &mut FeatureSampler,
) -> Result<TreeBuilder<'a>> {
    let (root, queue) = (finder.root()?, SplitQueue::default());
    let mut grower = Grower {
        config,
        finder,
        sampler,
        queue,
        tree: TreeBuilder::new(config, root),
    };
    if grower.tree.may_split(0) && config.settings.has_rows_to_split(root.rows) {
        grower.search(&[0])?;
    }
    grower.make_forced_splits()?;
    while let batch = grower.take_best()
        && !batch.is_empty()
    {
        grower.split(batch)?;
        grower.forget_hopeless_leaves();
    }
    Ok(grower.tree)
}

struct Grower<'a, 'b> {
    config: &'a TreeConfig,
    finder: &'b mut dyn SplitFinder,
    sampler: &'b mut FeatureSampler,
    /// The best split of each leaf that has one.
    queue: SplitQueue,
    tree: TreeBuilder<'a>,
}

impl Grower<'_, '_> {
    /// Splits these leaves, and queues the best splits of their children.
    fn split(&mut self, batch: Vec<(usize, Split)>) -> Result<()> {
        let nodes = self.tree.num_nodes()..self.tree.num_nodes() + batch.len();
        let mut with_new_bounds = Vec::new();
        for (leaf, split) in batch {
            with_new_bounds.extend(self.tree.split(leaf, split));
        }
        let before_draws = self.sampler.checkpoint();
        let describe = |node| self.tree.leaf_split(node, self.sampler);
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
        for leaves in leaves.chunks(MAX_BATCH) {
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

    /// The leaves to split next: the best one or, when a tree grows level by level and the order
    /// within a level changes nothing, several of that level.
    fn take_best(&mut self) -> Vec<(usize, Split)> {
        let takes_levels = self.config.params.grow_policy == GrowPolicy::Depthwise
            && !self.config.splits_interact()
            && !self.config.params.extra_trees
            && !self.sampler.draws_within_trees();
        let most = if takes_levels { MAX_BATCH } else { 1 };
        self.queue.take_best(most.min(self.tree.splits_left()))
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
            self.split(vec![(forced.leaf, split)])?;
            self.forget_hopeless_leaves();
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
