//! The batch engine's form of the trees: many rows go down one tree, a row in each byte of a vector.

use std::ops::Range;

use super::forest::ByteForest;
use crate::model::{Model, Tree};
use crate::predict::encode::{ByteRule, EncodedRows};
use crate::router::{
    BLOCK_ROWS, MAX_TOP_SPLITS, Router, SHORT_ROWS, TREES_TOGETHER, Test, places_together,
};
use crate::simd::{InstructionSet, Kernel, Level, U8s, add_gathered, dispatch};

/// The batch engine pads a block to a multiple of this many rows, the widest vector.
pub const ROW_MULTIPLE: usize = 64;
/// The most places that a tree with few distinct rules may have for each of its leaves.
const PLACES_PER_LEAF: usize = 4;

/// How a row gets its place in a tree.
enum Method {
    /// The splits at the top are applied in turn.
    Splits(Router),
    /// The tree has few distinct rules, as a symmetric one does. Each gives a bit of the place.
    Rules(Vec<ByteRule>),
}

/// Consecutive trees that have the same splits, as those of a tree with vector leaves do.
struct Run {
    trees: Range<usize>,
    method: Method,
    /// The child of the first tree that each place stands for.
    exits: Vec<i32>,
    /// For each tree, the value at each place. Empty unless every place is a leaf.
    values: Vec<f64>,
}

/// A tree's distinct rules, if applying only those pays.
fn few_rules(forest: &ByteForest, tree: usize) -> Option<Vec<ByteRule>> {
    let leaves = forest.leaves_of(tree).len();
    let most = (PLACES_PER_LEAF * leaves).ilog2().min(u8::BITS) as usize;
    let mut rules = Vec::new();
    for rule in forest.rules(tree) {
        if !rules.contains(&rule) {
            rules.push(rule);
        }
        if rules.len() > most {
            return None;
        }
    }
    (2 * rules.len() < leaves).then_some(rules)
}

/// The leaf at each place of [`Method::Rules`].
fn leaves_by_outcome(forest: &ByteForest, tree: usize, rules: &[ByteRule]) -> Vec<i32> {
    let bit = |rule| rules.iter().take_while(|&&other| other != rule).count();
    let (first, bits) = (forest.splits_of(tree).start, forest.rules(tree).map(bit));
    let bits = Vec::from_iter(bits);
    let leaf = |place: usize| {
        let mut child = forest.roots(tree)[0];
        while let Ok(split) = usize::try_from(child) {
            child = forest.children(split)[place >> bits[split - first] & 1];
        }
        child
    };
    (0..1 << rules.len()).map(leaf).collect()
}

/// Finds the places of [`Method::Rules`].
struct Outcomes<'a> {
    rules: &'a [ByteRule],
    rows: EncodedRows<'a>,
    places: &'a mut [u8],
}

impl Kernel for Outcomes<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: InstructionSet>(self) {
        let (splat, load, lanes) = (S::U8s::splat, S::U8s::load, S::U8s::LANES);
        self.places.fill(((1u32 << self.rules.len()) - 1) as u8);
        for (bit, rule) in self.rules.iter().enumerate() {
            let (mask, threshold, others) =
                (splat(rule.mask), splat(rule.threshold), splat(!(1 << bit)));
            let bytes = self.rows.column(rule.column).chunks_exact(lanes);
            for (places, bytes) in self.places.chunks_exact_mut(lanes).zip(bytes) {
                let goes_left = (load(bytes) & mask).less_or_equal(threshold);
                S::U8s::select(goes_left, load(places) & others, load(places)).store(places);
            }
        }
    }
}

impl Run {
    fn new(model: &Model, forest: &ByteForest, trees: Range<usize>) -> Self {
        let (method, exits) = match few_rules(forest, trees.start) {
            Some(rules) => {
                let exits = leaves_by_outcome(forest, trees.start, &rules);
                (Method::Rules(rules), exits)
            }
            None => {
                let top = forest.top(model, trees.start, MAX_TOP_SPLITS);
                let router = Router::of_top(&top, |split| {
                    let rule = forest.rule(split);
                    let (mask, threshold) = (rule.mask, rule.threshold);
                    (rule.column, Test::Above { mask, threshold })
                });
                (Method::Splits(router), top.exits)
            }
        };
        let (mut values, first_leaf) = (Vec::new(), forest.leaves_of(trees.start).start);
        if exits.iter().all(|&child| child < 0) {
            for own in trees
                .clone()
                .map(|tree| &forest.values[forest.leaves_of(tree)])
            {
                values.extend(exits.iter().map(|&leaf| own[!leaf as usize - first_leaf]));
            }
        }
        Self {
            trees,
            method,
            exits,
            values,
        }
    }

    fn find_places(&self, rows: EncodedRows, places: &mut [u8]) {
        match &self.method {
            Method::Splits(router) => router.places_in_block(rows.level, rows.bytes, places),
            Method::Rules(rules) => dispatch(
                rows.level,
                Outcomes {
                    rules,
                    rows,
                    places,
                },
            ),
        }
    }

    /// Writes each row's leaf, as its index in the tree.
    fn find_leaves(&self, forest: &ByteForest, rows: EncodedRows, places: &[u8], out: &mut [u32]) {
        let children: &mut [i32] = bytemuck::cast_slice_mut(out);
        for (child, &place) in children.iter_mut().zip(places) {
            *child = self.exits[usize::from(place)];
        }
        if self.values.is_empty() {
            forest.finish_rows(rows, children);
        }
        let first_leaf = forest.leaves_of(self.trees.start).start as i32;
        children.iter_mut().for_each(|at| *at = !*at - first_leaf);
    }
}

/// The places of several runs, if the block is one vector high and they all apply splits in turn.
fn find_places_together(
    runs: &[Run],
    rows: EncodedRows,
) -> Option<[[u8; SHORT_ROWS]; TREES_TOGETHER]> {
    if rows.level != Level::Avx512 || rows.height != SHORT_ROWS {
        return None;
    }
    let router = |index: usize| match &runs.get(index)?.method {
        Method::Splits(router) => Some(router),
        Method::Rules(_) => None,
    };
    let routers = [router(0)?, router(1)?, router(2)?, router(3)?];
    let columns = rows.bytes.as_chunks().0;
    Some(places_together(rows.level, routers, columns))
}

pub struct BatchForest {
    runs: Vec<Run>,
}

impl BatchForest {
    pub fn new(model: &Model, forest: &ByteForest) -> Self {
        let mut end = forest.trees.start;
        let runs = model.trees[forest.trees.clone()].chunk_by(Tree::has_same_splits);
        let runs = runs.map(|run| {
            end += run.len();
            Run::new(model, forest, end - run.len()..end)
        });
        Self {
            runs: runs.collect(),
        }
    }

    /// Calls `visit(run, trees, places)` for the runs that hold any of `trees`, each with those that
    /// it holds.
    fn for_each_run(
        &self,
        trees: Range<usize>,
        rows: EncodedRows,
        mut visit: impl FnMut(&Run, Range<usize>, &[u8]),
    ) {
        let first = (self.runs).partition_point(|run| run.trees.end <= trees.start);
        let count = self.runs[first..].partition_point(|run| run.trees.start < trees.end);
        let own = |run: &Run| trees.start.max(run.trees.start)..trees.end.min(run.trees.end);
        let places = &mut [0; BLOCK_ROWS][..rows.height];
        for runs in self.runs[first..][..count].chunks(TREES_TOGETHER) {
            let together = find_places_together(runs, rows);
            for (index, run) in runs.iter().enumerate() {
                match &together {
                    Some(all) => visit(run, own(run), &all[index]),
                    None => {
                        run.find_places(rows, places);
                        visit(run, own(run), places);
                    }
                }
            }
        }
    }

    /// Calls `visit(tree, leaves)` for each tree in order, with the leaf of each row.
    pub fn for_each_tree(
        &self,
        forest: &ByteForest,
        trees: Range<usize>,
        rows: EncodedRows,
        mut visit: impl FnMut(usize, &[u32]),
    ) {
        let leaves = &mut [0; BLOCK_ROWS][..rows.len];
        self.for_each_run(trees, rows, |run, trees, places| {
            run.find_leaves(forest, rows, places, leaves);
            trees.for_each(|tree| visit(tree, leaves));
        });
    }

    /// Adds the trees' values, in order, to `scores[output * height + row]`.
    pub fn add_values(
        &self,
        forest: &ByteForest,
        trees: Range<usize>,
        rows: EncodedRows,
        scores: &mut [f64],
    ) {
        let (height, outputs) = (rows.height, scores.len() / rows.height);
        let leaves = &mut [0; BLOCK_ROWS][..rows.len];
        self.for_each_run(trees, rows, |run, trees, places| {
            if run.values.is_empty() {
                run.find_leaves(forest, rows, places, leaves);
            }
            for tree in trees {
                let scores = &mut scores[tree % outputs * height..][..height];
                if run.values.is_empty() {
                    let values = &forest.values[forest.leaves_of(tree)];
                    for (score, &leaf) in scores.iter_mut().zip(&*leaves) {
                        *score += values[leaf as usize];
                    }
                } else {
                    let values = &run.values[(tree - run.trees.start) * run.exits.len()..];
                    add_gathered(rows.level, &values[..run.exits.len()], places, scores);
                }
            }
        });
    }
}
