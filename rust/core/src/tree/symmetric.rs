//! `grow_policy=symmetric`: all the leaves of a level split on the same feature and threshold.

use super::builder::TreeBuilder;
use super::config::TreeConfig;
use super::finder::SplitFinder;
use super::sampling::FeatureSampler;
use crate::Result;

/// Grows a symmetric tree. A leaf that cannot take a level's split stays whole, and is tried again
/// at the next level.
pub fn grow_symmetric<'a>(
    config: &'a TreeConfig,
    finder: &mut dyn SplitFinder,
    sampler: &mut FeatureSampler,
) -> Result<TreeBuilder<'a>> {
    let (mut tree, mut path) = (TreeBuilder::new(config, finder.root()?), Vec::new());
    for level in 0..config.max_depth {
        let allowed = sampler.for_leaf(level, &path);
        let mut leaves = Vec::from_iter((0..tree.leaves.len()).map(|leaf| tree.describe(leaf)));
        leaves.retain(|leaf| config.settings.has_rows_to_split(leaf.stats.rows));
        if leaves.is_empty() || tree.splits_left() == 0 {
            break;
        }
        for leaf in &mut leaves {
            (leaf.allowed, leaf.seed) = (allowed.clone(), sampler.seed_for_leaf(0, level));
        }
        let mut batch = finder.search_level(leaves)?;
        if batch.is_empty() && !sampler.draws_within_trees() {
            break;
        }
        if batch.len() > tree.splits_left() {
            batch.sort_by(|a, b| b.1.gain.total_cmp(&a.1.gain));
            batch.truncate(tree.splits_left());
        }
        path.extend(batch.first().map(|(_, split)| split.feature));
        let nodes = tree.num_nodes()..tree.num_nodes() + batch.len();
        for (leaf, split) in batch {
            tree.split(leaf, split);
        }
        let goes_on = level + 1 < config.max_depth && tree.splits_left() > 0;
        let splits = nodes.clone().map(|node| tree.level_split(node, goes_on));
        let results = finder.split_leaves(splits.collect())?;
        for (node, left_rows) in nodes.zip(results.left_rows) {
            tree.set_left_rows(node, left_rows);
        }
    }
    Ok(tree)
}
