//! The forms of a model that the fast engines read, each built when it is first needed.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::Kind;
use super::encode::{ByteRule, Encoder};
use super::shap::Paths;
use crate::Result;
use crate::model::{Child, Footprint, Model, Node};
use crate::router::{ByteNode, Router, Test, descend};

/// A stage ends once it has this many leaves. That bounds the bytes of a block of rows, and lets
/// a call on a few rounds of a long model skip the rest.
const STAGE_LEAVES: usize = if cfg!(test) { 1 << 11 } else { 1 << 16 };

/// Like `get_or_init`, but it holds no lock while building, which a fork could inherit. Threads
/// that race both build.
pub fn cached<T>(cell: &OnceLock<T>, build: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = build();
        cell.get_or_init(|| value)
    })
}

#[derive(Default)]
pub struct Engines {
    stages: OnceLock<Vec<Stage>>,
    /// Estimated nanoseconds spent in the plain traversal.
    pub plain_time: AtomicU64,
}

impl Engines {
    /// The stages that hold any of `trees`.
    pub fn stages(&self, model: &Model, trees: &Range<usize>) -> &[Stage] {
        let stages = cached(&self.stages, || {
            let mut stages: Vec<Stage> = Vec::new();
            for (index, tree) in model.trees.iter().enumerate() {
                if stages
                    .last()
                    .is_none_or(|stage| stage.num_leaves >= STAGE_LEAVES)
                {
                    stages.push(Stage {
                        trees: index..index,
                        ..Stage::default()
                    });
                }
                let last = stages.len() - 1;
                let stage = &mut stages[last];
                stage.trees.end += 1;
                stage.num_leaves += tree.num_leaves();
                stage.has_linear_leaves |= tree.linear.is_some();
            }
            stages
        });
        let first = stages.partition_point(|stage| stage.trees.end <= trees.start);
        let end = stages.partition_point(|stage| stage.trees.start < trees.end);
        if trees.is_empty() {
            &[]
        } else {
            &stages[first..end]
        }
    }
}

/// Consecutive trees that share one encoding of the rows.
#[derive(Default)]
pub struct Stage {
    pub trees: Range<usize>,
    pub num_leaves: usize,
    pub has_linear_leaves: bool,
    /// Whether there was memory for the forms that score, and for those that explain.
    had_room: [AtomicBool; 2],
    forest: OnceLock<ByteForest>,
    routers: OnceLock<Vec<Router>>,
    paths: OnceLock<Vec<Paths>>,
}

impl Stage {
    /// Fails if the forms for this kind of result, which are built once, would not fit in memory
    /// for all of `stages`.
    pub fn expect_room(stages: &[Stage], model: &Model, kind: Kind) -> Result<()> {
        let explains = usize::from(!matches!(kind, Kind::Response | Kind::Raw | Kind::Leaf));
        let is_new = |stage: &&Stage| !stage.had_room[explains].load(Ordering::Relaxed);
        if stages.iter().any(|stage| is_new(&stage)) {
            let new = stages.iter().filter(is_new);
            let trees = new.flat_map(|stage| &model.trees[stage.trees.clone()]);
            model.expect_room(trees, [Footprint::SCORING, Footprint::EXPLAINING][explains])?;
            for stage in stages {
                stage.had_room[explains].store(true, Ordering::Relaxed);
            }
        }
        Ok(())
    }

    /// Those of `trees` that are in this stage.
    pub fn share_of(&self, trees: &Range<usize>) -> Range<usize> {
        trees.start.max(self.trees.start)..trees.end.min(self.trees.end)
    }

    pub fn built_forest(&self) -> Option<&ByteForest> {
        self.forest.get()
    }

    pub fn forest(&self, model: &Model) -> &ByteForest {
        cached(&self.forest, || ByteForest::new(model, self.trees.clone()))
    }

    /// One for each of the stage's trees.
    pub fn routers(&self, model: &Model) -> &[Router] {
        let router = |tree: usize| {
            let nodes = model.trees[tree]
                .nodes
                .iter()
                .zip(self.forest(model).rules(tree));
            let byte_node = |(node, rule): (&Node, ByteRule)| ByteNode {
                column: rule.column,
                test: Test::Above {
                    mask: rule.mask,
                    threshold: rule.threshold,
                },
                left: node.left.0,
                right: node.right.0,
            };
            Router::new(nodes.map(byte_node).collect())
        };
        cached(&self.routers, || self.trees.clone().map(router).collect()).as_slice()
    }

    /// One for each of the stage's trees.
    pub fn paths(&self, model: &Model) -> &[Paths] {
        let paths =
            |tree: usize| Paths::new(&model.trees[tree], self.forest(model).rules(tree).collect());
        cached(&self.paths, || self.trees.clone().map(paths).collect()).as_slice()
    }
}

/// Children are numbered across the whole forest.
struct Split {
    rule: ByteRule,
    left: i32,
    right: i32,
}

/// A stage's trees as splits on bytes, packed together. Trees keep their indices in the model.
pub struct ByteForest {
    pub encoder: Encoder,
    first_tree: usize,
    splits: Vec<Split>,
    roots: Vec<i32>,
    /// The leaves of the trees before each tree, and then of all.
    first_leaves: Vec<u32>,
    /// The value of every leaf.
    pub values: Vec<f64>,
}

impl ByteForest {
    fn new(model: &Model, trees: Range<usize>) -> Self {
        let (first_tree, trees) = (trees.start, &model.trees[trees]);
        let nodes: Vec<&Node> = trees.iter().flat_map(|tree| &tree.nodes).collect();
        let (encoder, rules) = Encoder::new(&nodes);
        let mut splits = Vec::with_capacity(nodes.len());
        let (mut roots, mut first_leaves, mut values) = (Vec::new(), vec![0], Vec::new());
        for tree in trees {
            let (first_node, first_leaf) = (splits.len(), values.len());
            let renumber = |child: Child| match child.is_leaf() {
                true => child.0 - first_leaf as i32,
                false => child.0 + first_node as i32,
            };
            splits.extend(
                tree.nodes
                    .iter()
                    .zip(&rules[first_node..])
                    .map(|(node, &rule)| Split {
                        rule,
                        left: renumber(node.left),
                        right: renumber(node.right),
                    }),
            );
            roots.push(renumber(tree.root()));
            values.extend(tree.leaves.iter().map(|leaf| leaf.value));
            first_leaves.push(values.len() as u32);
        }
        Self {
            encoder,
            first_tree,
            splits,
            roots,
            first_leaves,
            values,
        }
    }

    /// A tree's places in [`ByteForest::values`].
    #[inline]
    pub fn leaves_of(&self, tree: usize) -> Range<usize> {
        let tree = tree - self.first_tree;
        self.first_leaves[tree] as usize..self.first_leaves[tree + 1] as usize
    }

    fn rules(&self, tree: usize) -> impl Iterator<Item = ByteRule> {
        // Each tree has one node fewer than leaves.
        let (leaves, before) = (self.leaves_of(tree), tree - self.first_tree);
        self.splits[leaves.start - before..leaves.end - before - 1]
            .iter()
            .map(|split| split.rule)
    }

    /// Writes the leaf that one row reaches in each tree from `first` on, as the complement of its
    /// place in [`ByteForest::values`].
    pub fn walk(&self, first: usize, bytes: &[u8], out: &mut [i32]) {
        out.copy_from_slice(&self.roots[first - self.first_tree..][..out.len()]);
        let bytes = &bytes[..self.encoder.num_columns()];
        descend(out, |_, index| {
            let split = &self.splits[index];
            // SAFETY: the encoder counts every column that its rules name.
            let byte = unsafe { *bytes.get_unchecked(split.rule.column as usize) };
            select_unpredictable(split.rule.goes_right(byte), split.right, split.left)
        });
    }
}
