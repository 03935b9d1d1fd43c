//! The forms of a model that the fast engines and SHAP read, each built when it is first needed.

mod forest;
pub mod paths;
mod quadrature;

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use self::forest::ByteForest;
use self::paths::Paths;
use super::buffers::cached;
use super::encode::ByteRule;
use super::engine::SourceColumns;
use crate::Result;
use crate::model::{Footprint, Model, Node};
use crate::router::{ByteNode, Router, Test};

/// A group ends once it has this many leaves. That bounds the bytes of a block of rows, and lets
/// a call on a few rounds of a long model skip the rest.
const GROUP_LEAVES: usize = if cfg!(test) { 1 << 11 } else { 1 << 16 };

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
                if open.num_leaves >= GROUP_LEAVES || count == model.trees.len() {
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
    routers: OnceLock<Vec<Router>>,
    paths: OnceLock<Vec<Paths>>,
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

    /// One for each of the group's trees.
    pub fn routers(&self, model: &Model) -> &[Router] {
        let router = |tree: usize| {
            let (nodes, rules) = (&model.trees[tree].nodes, self.forest(model).rules(tree));
            let byte_node = |(node, rule): (&Node, ByteRule)| ByteNode {
                column: rule.column,
                test: Test::Above {
                    mask: rule.mask,
                    threshold: rule.threshold,
                },
                left: node.left.0,
                right: node.right.0,
            };
            Router::new(nodes.iter().zip(rules).map(byte_node).collect())
        };
        cached(&self.routers, || self.trees.clone().map(router).collect()).as_slice()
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
