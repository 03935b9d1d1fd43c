//! The single-row engine's form of the trees: one row goes down many trees, a tree in each byte of
//! a vector.
//!
//! Step `i` applies split `i` of each tree's [`Top`]. Byte shuffles fetch the row's column for every
//! lane, so there is no gather and no branch. The row walks whatever lies below the tops.

use std::collections::BTreeSet;
use std::ops::Range;

use bytemuck::Zeroable;

use super::forest::ByteForest;
use crate::model::Model;
use crate::predict::encode::EncodedRows;
use crate::router::{BLOCK_ROWS, MAX_TOP_SPLITS, Top};
use crate::simd::{InstructionSet, Kernel, Level, SHUFFLED, U8s, dispatch};

/// The trees in a [`Step`], which fill the widest vector.
const STEP_TREES: usize = 64;
/// The most trees in one pass.
const PASS_TREES: usize = BLOCK_ROWS;
/// A byte names a step's column. From a wider row, the trees of a step gather those that they read.
const MAX_COLUMNS: usize = 256;
/// Smaller trees are padded to the number of steps, but not beyond this many times their mean size.
const MAX_PADDING: usize = 4;

// Rough costs in nanoseconds.
/// A step waits for the one before.
const STEP_LATENCY: f64 = 2.0;
const INSTRUCTION: f64 = 0.09;
/// What the steps may take for each tree. Later ones would spare too few rows a walk.
const TREE_BUDGET: f64 = 8.0;

/// Rough nanoseconds that a step takes for each of these trees, if it can read so many columns.
pub fn step_cost(level: Level, columns: usize, trees: usize) -> Option<f64> {
    // NEON takes more instructions for a step, and with many columns loses to a walk.
    let (most_columns, slowness) = match level {
        Level::Neon => (MAX_COLUMNS / 2, 2),
        _ => (MAX_COLUMNS, 1),
    };
    let lanes = level.shuffled_lanes().filter(|_| columns <= most_columns)?;
    let instructions = slowness * (5 + 2 * columns.div_ceil(SHUFFLED));
    Some((INSTRUCTION * instructions as f64 / lanes as f64).max(STEP_LATENCY / trees as f64))
}

/// One split of each of some trees. A lane of zeros moves no row.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
struct Step {
    column: [u8; STEP_TREES],
    mask: [u8; STEP_TREES],
    threshold: [u8; STEP_TREES],
    from: [u8; STEP_TREES],
}

/// The columns that the first steps of these trees read, and how many steps a byte has names for.
fn columns_read(forest: &ByteForest, tops: &[Top], most: usize) -> (Vec<u32>, usize) {
    let mut columns = BTreeSet::new();
    let fitting = (0..most).take_while(|&step| {
        let splits = tops.iter().filter_map(|top| top.splits.get(step));
        columns.extend(splits.map(|split| forest.rule(split.0).column));
        columns.len() <= MAX_COLUMNS
    });
    let steps = fitting.count();
    (Vec::from_iter(columns), steps)
}

pub struct RowForest {
    num_steps: usize,
    /// For each [`STEP_TREES`] trees, the row's columns that their steps name. Empty if they name
    /// the row's own.
    gathered: Vec<Vec<u32>>,
    /// All the steps of the first [`STEP_TREES`] trees, and then those of the next.
    steps: Vec<Step>,
    /// For each tree, the child at each of `num_steps + 1` places.
    exits: Vec<i32>,
    /// The value at each of those. Empty unless every place is a leaf.
    values: Vec<f64>,
}

impl RowForest {
    /// `level` decides only how many steps pay. Any level can take them.
    pub fn new(model: &Model, forest: &ByteForest, level: Level) -> Self {
        let (trees, columns) = (forest.trees.clone(), forest.encoder.num_columns());
        let sizes = trees.clone().map(|tree| forest.splits_of(tree).len());
        let mut num_steps = step_cost(level, columns.min(MAX_COLUMNS), trees.len())
            .map_or(0, |cost| (TREE_BUDGET / cost) as usize)
            .min(sizes.max().unwrap_or(0))
            .min(MAX_PADDING * forest.values.len() / trees.len())
            .min(MAX_TOP_SPLITS);
        let tops_of = |steps| Vec::from_iter(trees.clone().map(|at| forest.top(model, at, steps)));
        let (mut tops, mut gathered) = (tops_of(num_steps), Vec::new());
        if columns > MAX_COLUMNS {
            for tops in tops.chunks(STEP_TREES) {
                num_steps = columns_read(forest, tops, num_steps).1;
            }
            tops = tops_of(num_steps);
            let read = |tops| columns_read(forest, tops, num_steps).0;
            gathered = tops.chunks(STEP_TREES).map(read).collect();
        }

        let mut steps = vec![Step::zeroed(); trees.len().div_ceil(STEP_TREES) * num_steps];
        let (mut exits, mut is_whole) = (Vec::with_capacity(trees.len() * (num_steps + 1)), true);
        for (index, mut top) in tops.into_iter().enumerate() {
            let (set, lane) = (index / STEP_TREES, index % STEP_TREES);
            let name = |column: u32| match gathered.get(set) {
                Some(read) => read.partition_point(|&other| other < column) as u8,
                None => column as u8,
            };
            for (step, &(split, from)) in steps[set * num_steps..].iter_mut().zip(&top.splits) {
                let rule = forest.rule(split);
                (step.column[lane], step.mask[lane]) = (name(rule.column), rule.mask);
                (step.threshold[lane], step.from[lane]) = (rule.threshold, from);
            }
            is_whole &= top.is_whole();
            top.exits.resize(num_steps + 1, top.exits[0]);
            exits.extend(top.exits);
        }
        let leaves = exits.iter().take_while(|_| is_whole);
        Self {
            num_steps,
            gathered,
            steps,
            values: leaves.map(|&leaf| forest.values[!leaf as usize]).collect(),
            exits,
        }
    }

    /// Calls `visit(tree, leaf)` for each tree in order. The row's bytes must be padded to a
    /// multiple of [`SHUFFLED`].
    pub fn for_each_tree(
        &self,
        forest: &ByteForest,
        trees: Range<usize>,
        row: EncodedRows,
        mut visit: impl FnMut(usize, u32),
    ) {
        for trees in passes(trees) {
            let leaves = &mut [0; PASS_TREES][..trees.len()];
            self.find_leaves(forest, trees.start, row, leaves);
            for (tree, &leaf) in trees.zip(&*leaves) {
                visit(tree, !leaf as u32 - forest.leaves_of(tree).start as u32);
            }
        }
    }

    /// Adds the trees' values, in order, to the row's score for each output.
    pub fn add_values(
        &self,
        forest: &ByteForest,
        trees: Range<usize>,
        row: EncodedRows,
        scores: &mut [f64],
    ) {
        for trees in passes(trees) {
            if self.values.is_empty() || !self.steps_pay(trees.len()) {
                let leaves = &mut [0; PASS_TREES][..trees.len()];
                self.find_leaves(forest, trees.start, row, leaves);
                add_in_order(trees, scores, |at| forest.values[!leaves[at] as usize]);
                continue;
            }
            let (first, buffer) = (trees.start - forest.trees.start, &mut [0; _]);
            let places = self.find_places(forest, first..first + trees.len(), row, buffer);
            let stride = self.num_steps + 1;
            let values = &self.values[first * stride..];
            add_in_order(trees, scores, |at| {
                values[at * stride + usize::from(places[at])]
            });
        }
    }

    /// Whether the steps beat a walk, for so few trees as a stage of a prediction may have.
    fn steps_pay(&self, trees: usize) -> bool {
        self.num_steps as f64 * STEP_LATENCY <= trees as f64 * TREE_BUDGET
    }

    /// Writes the leaf of each tree from `first` on, as a child.
    fn find_leaves(&self, forest: &ByteForest, first: usize, row: EncodedRows, out: &mut [i32]) {
        if self.num_steps == 0 || !self.steps_pay(out.len()) {
            out.copy_from_slice(&forest.roots(first)[..out.len()]);
            return forest.finish_row(row, out);
        }
        let (first, buffer) = (first - forest.trees.start, &mut [0; _]);
        let places = self.find_places(forest, first..first + out.len(), row, buffer);
        let exits = self.exits[first * (self.num_steps + 1)..].chunks_exact(self.num_steps + 1);
        for ((child, exits), &place) in out.iter_mut().zip(exits).zip(places) {
            *child = exits[usize::from(place)];
        }
        if self.values.is_empty() {
            forest.finish_row(row, out);
        }
    }

    /// The row's place in each of `trees`, which count from the forest's first.
    fn find_places<'p>(
        &self,
        forest: &ByteForest,
        trees: Range<usize>,
        row: EncodedRows,
        buffer: &'p mut [u8; PASS_TREES + STEP_TREES],
    ) -> &'p [u8] {
        let (first, skipped) = (trees.start / STEP_TREES, trees.start % STEP_TREES);
        let routing = Routing {
            steps: &self.steps[first * self.num_steps..],
            num_steps: self.num_steps,
            row: row.bytes.as_chunks().0,
            parts: forest.encoder.num_columns().div_ceil(SHUFFLED),
            trees: skipped..skipped + trees.len(),
            places: buffer,
        };
        if self.gathered.is_empty() {
            dispatch(row.level, routing);
        } else {
            let mut bytes = [[0; MAX_COLUMNS]; PASS_TREES / STEP_TREES + 1];
            let mut widest = 1;
            let gathered = &self.gathered[first..trees.end.div_ceil(STEP_TREES)];
            for (bytes, columns) in bytes.iter_mut().zip(gathered) {
                widest = widest.max(columns.len());
                for (byte, &column) in bytes.iter_mut().zip(columns) {
                    *byte = row.bytes[column as usize];
                }
            }
            let routing = Routing {
                row: bytes.as_flattened().as_chunks().0,
                parts: widest.div_ceil(SHUFFLED),
                ..routing
            };
            dispatch(row.level, Gathered(routing));
        }
        &buffer[skipped..][..trees.len()]
    }
}

fn passes(trees: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let end = trees.end;
    (trees.step_by(PASS_TREES)).map(move |first| first..end.min(first + PASS_TREES))
}

/// Adds `value(i)` for the `i`th of `trees` to its output's score.
#[inline(always)]
fn add_in_order(trees: Range<usize>, scores: &mut [f64], value: impl Fn(usize) -> f64) {
    let (outputs, count) = (scores.len(), trees.len());
    if let [score] = scores {
        *score = (0..count).fold(*score, |sum, at| sum + value(at));
        return;
    }
    let mut output = trees.start % outputs;
    for first in 0..outputs.min(count) {
        let (mut sum, mut at) = (scores[output], first);
        while at < count {
            sum += value(at);
            at += outputs;
        }
        scores[output] = sum;
        output = if output + 1 == outputs { 0 } else { output + 1 };
    }
}

struct Routing<'a> {
    steps: &'a [Step],
    num_steps: usize,
    row: &'a [[u8; SHUFFLED]],
    /// How many parts of the row the steps read.
    parts: usize,
    /// These count from the first lane of `steps`, as `places` does.
    trees: Range<usize>,
    places: &'a mut [u8],
}

/// A routing whose row holds [`MAX_COLUMNS`] bytes for each [`STEP_TREES`] trees.
struct Gathered<'a>(Routing<'a>);

impl Kernel for Routing<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: InstructionSet>(self) {
        self.route_all::<S::U8s, 0>();
    }
}

impl Kernel for Gathered<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: InstructionSet>(self) {
        self.0.route_all::<S::U8s, { MAX_COLUMNS / SHUFFLED }>();
    }
}

impl Routing<'_> {
    /// `STRIDE` parts of the row lie between those that two sets of steps read.
    #[inline(always)]
    fn route_all<V: U8s, const STRIDE: usize>(mut self) {
        let mut vector = self.trees.start / V::LANES;
        let end = self.trees.end.div_ceil(V::LANES);
        while vector < end {
            // Several vectors hide the latency of a step, so none is left alone at the end.
            vector += match end - vector {
                1 => self.route::<V, 1, STRIDE>(vector),
                2 => self.route::<V, 2, STRIDE>(vector),
                3 | 5 => self.route::<V, 3, STRIDE>(vector),
                _ => self.route::<V, 4, STRIDE>(vector),
            };
        }
    }

    /// Routes `N` vectors of trees from number `first` on, and returns `N`.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "an index serves every vector")]
    fn route<V: U8s, const N: usize, const STRIDE: usize>(&mut self, first: usize) -> usize {
        let (per_step, num_steps, parts) = (STEP_TREES / V::LANES, self.num_steps, self.parts);
        let mut steps: [&[Step]; N] = [&[]; N];
        let mut rows: [&[[u8; SHUFFLED]]; N] = [&[]; N];
        for vector in 0..N {
            let set = (first + vector) / per_step;
            steps[vector] = &self.steps[set * num_steps..][..num_steps];
            rows[vector] = &self.row[set * STRIDE..][..parts];
        }
        let mut places = [V::splat(0); N];
        for index in 0..num_steps {
            macro_rules! load {
                ($field:ident, $vector:expr) => {
                    V::load(
                        &steps[$vector][index].$field[(first + $vector) % per_step * V::LANES..],
                    )
                };
            }
            let [mut low, mut high, mut bytes] = [[V::splat(0); N]; 3];
            for vector in 0..N {
                low[vector] = load!(column, vector) & V::splat(SHUFFLED as u8 - 1);
                high[vector] = load!(column, vector) & V::splat(!(SHUFFLED as u8 - 1));
                bytes[vector] = low[vector].look_up(&rows[vector][0]);
            }
            for part in 1..parts {
                for vector in 0..N {
                    let is_here = high[vector].equal(V::splat((part * SHUFFLED) as u8));
                    let found = low[vector].look_up(&rows[vector][part]);
                    bytes[vector] = V::select(is_here, found, bytes[vector]);
                }
            }
            let to = V::splat(index as u8 + 1);
            for vector in 0..N {
                let tested = bytes[vector] & load!(mask, vector);
                let stays = tested.less_or_equal(load!(threshold, vector));
                let moves = places[vector].equal_unless(load!(from, vector), stays);
                places[vector] = V::select(moves, to, places[vector]);
            }
        }
        for (vector, places) in (first..).zip(places) {
            places.store(&mut self.places[vector * V::LANES..]);
        }
        N
    }
}
