//! The forms of a model that the fast engines and SHAP read, each built when it is first needed.

pub mod batch;
mod forest;
pub mod path_nodes;
pub mod paths;
pub mod quadrature;
pub mod single_row;

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use self::batch::BatchForest;
use self::forest::ByteForest;
use self::path_nodes::PathNodes;
use self::paths::Paths;
use self::single_row::RowForest;
use super::buffers::cached;
use super::engine::SourceColumns;
use crate::Result;
use crate::model::{Footprint, Model};
use crate::simd::Level;

/// A group ends once it has this many leaves. That bounds the bytes of a block of rows, and lets
/// a call on a few rounds of a long model skip the rest.
const GROUP_LEAVES: usize = if cfg!(test) { 1 << 11 } else { 1 << 16 };
/// But large trees get up to four times as many, until they fill two vectors of the single-row engine.
const GROUP_TREES: usize = if cfg!(test) { 8 } else { 128 };

#[derive(Default)]
pub struct CompiledModel {
    groups: OnceLock<Vec<TreeGroup>>,
    source_columns: OnceLock<SourceColumns>,
    /// Estimated nanoseconds spent in the plain engine.
    pub plain_time: AtomicU64,
}

impl CompiledModel {
    pub fn source_columns(&self, model: &Model) -> &SourceColumns {
        cached(&self.source_columns, || SourceColumns::of(model))
    }

    /// The groups that hold any of `trees`.
    pub fn groups(&self, model: &Model, trees: &Range<usize>) -> &[TreeGroup] {
        let groups = cached(&self.groups, || {
            let (mut groups, mut open) = (Vec::new(), TreeGroup::default());
            for (count, tree) in (1..).zip(&model.trees) {
                open.trees.end = count;
                open.num_leaves += tree.num_leaves();
                open.has_linear_leaves |= tree.linear.is_some();
                let room = if open.trees.len() < GROUP_TREES { 4 } else { 1 };
                if open.num_leaves >= room * GROUP_LEAVES || count == model.trees.len() {
                    groups.push(std::mem::take(&mut open));
                    open.trees.start = count;
                }
            }
            groups
        });
        let first = groups.partition_point(|group| group.trees.end <= trees.start);
        let end = groups.partition_point(|group| group.trees.start < trees.end);
        &groups[first..if trees.is_empty() { first } else { end }]
    }
}

/// Consecutive trees that share one encoding of the rows.
#[derive(Default)]
pub struct TreeGroup {
    pub trees: Range<usize>,
    pub num_leaves: usize,
    pub has_linear_leaves: bool,
    /// Whether there was memory for the forms that score, and for those that explain.
    had_memory: [AtomicBool; 2],
    forest: OnceLock<ByteForest>,
    batch_forest: OnceLock<BatchForest>,
    row_forest: OnceLock<RowForest>,
    paths: OnceLock<Vec<Paths>>,
    /// Without pairs, and with them.
    path_nodes: [OnceLock<Vec<PathNodes>>; 2],
}

impl TreeGroup {
    /// Fails if the forms of `groups` that score, or that explain, would not fit in memory.
    pub fn expect_memory(groups: &[TreeGroup], model: &Model, explains: bool) -> Result<()> {
        let explains = usize::from(explains);
        let is_new = |group: &&TreeGroup| !group.had_memory[explains].load(Ordering::Relaxed);
        if groups.iter().any(|group| is_new(&group)) {
            let new = groups.iter().filter(is_new);
            let trees = new.flat_map(|group| &model.trees[group.trees.clone()]);
            model.expect_memory(trees, [Footprint::SCORING, Footprint::EXPLAINING][explains])?;
            for group in groups {
                group.had_memory[explains].store(true, Ordering::Relaxed);
            }
        }
        Ok(())
    }

    /// Those of `trees` that are in this group.
    pub fn overlap(&self, trees: &Range<usize>) -> Range<usize> {
        trees.start.max(self.trees.start)..trees.end.min(self.trees.end)
    }

    pub fn built_forest(&self) -> Option<&ByteForest> {
        self.forest.get()
    }

    pub fn forest(&self, model: &Model) -> &ByteForest {
        cached(&self.forest, || ByteForest::new(model, self.trees.clone()))
    }

    pub fn batch_forest(&self, model: &Model) -> &BatchForest {
        cached(&self.batch_forest, || {
            BatchForest::new(model, self.forest(model))
        })
    }

    pub fn row_forest(&self, model: &Model, level: Level) -> &RowForest {
        cached(&self.row_forest, || {
            RowForest::new(model, self.forest(model), level)
        })
    }

    pub fn has_paths(&self) -> bool {
        self.paths.get().is_some()
    }

    /// One for each of the group's trees.
    pub fn path_nodes(&self, model: &Model, has_pairs: bool) -> &[PathNodes] {
        let nodes = |paths| PathNodes::new(paths, has_pairs);
        let build = || Vec::from_iter(self.paths(model).iter().map(nodes));
        cached(&self.path_nodes[usize::from(has_pairs)], build).as_slice()
    }

    /// One for each of the group's trees.
    pub fn paths(&self, model: &Model) -> &[Paths] {
        cached(&self.paths, || {
            let (forest, credited) = (self.forest(model), model.shap_features());
            let paths =
                |tree| Paths::new(&model.trees[tree], forest.rules(tree).collect(), &credited);
            self.trees.clone().map(paths).collect()
        })
        .as_slice()
    }
}
