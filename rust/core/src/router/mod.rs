//! Sends many rows of byte columns down one tree.
//!
//! Each row's place in the tree is a byte in a vector lane. Splits are applied one after another,
//! parents first: the rows that are at the split's place and fail to stay left move to a new
//! place. That is a few instructions a split for a whole vector of rows, with no gather and no
//! branch. A byte names 256 places, so rows walk the rest of a larger tree one by one.

#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(test)]
mod tests;
mod together;
mod top;
mod walk;

use std::cmp::Reverse;
use std::hint::select_unpredictable;

pub use self::together::{SHORT_ROWS, TREES_TOGETHER, places_together};
pub use self::top::{MAX_TOP_SPLITS, Top};
pub use self::walk::descend;
use crate::simd::{ByteSet, InstructionSet, Kernel, Level, U8s, add_gathered, dispatch};

/// Rows that fill the registers at the widest level. Multiples of it are routed fastest.
pub const BLOCK_ROWS: usize = 512;

/// Which bytes go right.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Test {
    /// Those with `byte & mask > threshold`.
    Above {
        mask: u8,
        threshold: u8,
    },
    /// Those above the threshold, except that `flipped` goes the other way.
    AboveExcept {
        threshold: u8,
        flipped: u8,
    },
    InSet(Box<ByteSet>),
}

impl Test {
    pub fn above(threshold: u8) -> Self {
        Test::Above {
            mask: u8::MAX,
            threshold,
        }
    }

    #[inline(always)]
    pub fn goes_right(&self, byte: u8) -> bool {
        match *self {
            Test::Above { mask, threshold } => byte & mask > threshold,
            Test::AboveExcept { threshold, flipped } => (byte > threshold) != (byte == flipped),
            Test::InSet(ref set) => set.contains(byte),
        }
    }
}

/// A split. A child is a node's index, or the bitwise complement of a leaf's.
#[derive(Clone, Debug)]
pub struct ByteNode {
    pub column: u32,
    pub test: Test,
    pub left: i32,
    pub right: i32,
}

#[derive(Clone, Debug)]
struct Step {
    test: Test,
    column: u32,
    from: u8,
    to: u8,
}

/// A tree over byte columns.
///
/// Its methods take the rows as `columns`: `columns(c)` is column `c` from the first row on, and
/// holds at least as many rows as the output.
#[derive(Clone, Debug)]
pub struct Router {
    start: u8,
    steps: Vec<Step>,
    /// For a tree with more leaves than places: the child that each place stands for, and the
    /// nodes. Otherwise both are empty, and a place is a leaf's index.
    exits: Vec<i32>,
    nodes: Vec<ByteNode>,
    #[cfg(target_arch = "aarch64")]
    packed: Option<neon::PackedSteps>,
}

impl Router {
    /// `nodes` must form a tree with its root first and its leaves numbered from 0 without gaps.
    /// No nodes make a tree of one leaf.
    pub fn new(nodes: Vec<ByteNode>) -> Self {
        let root = if nodes.is_empty() { !0 } else { 0 };
        let children = |index: usize| [nodes[index].left, nodes[index].right];
        // Early splits tend to hold the most rows, so they are the ones that get places.
        let top = Top::new(root, MAX_TOP_SPLITS, children, Reverse);
        let mut router = Self::of_top(&top, |at| (nodes[at].column, nodes[at].test.clone()));
        if !top.is_whole() {
            (router.exits, router.nodes) = (top.exits, nodes);
            return router;
        }
        let leaf = |place: u8| !top.exits[usize::from(place)] as u8;
        for step in &mut router.steps {
            (step.from, step.to) = (leaf(step.from), leaf(step.to));
        }
        Self::of_steps(leaf(0), router.steps)
    }

    /// A router whose leaves are the places of `top`. `split` gives a node's column and test.
    pub fn of_top(top: &Top, split: impl Fn(usize) -> (u32, Test)) -> Self {
        let step = |(&(node, from), to): (&(usize, u8), u8)| {
            let (column, test) = split(node);
            Step {
                test,
                column,
                from,
                to,
            }
        };
        Self::of_steps(0, top.splits.iter().zip(1..=u8::MAX).map(step).collect())
    }

    fn of_steps(start: u8, steps: Vec<Step>) -> Self {
        Self {
            #[cfg(target_arch = "aarch64")]
            packed: neon::PackedSteps::new(start, &steps),
            start,
            steps,
            exits: Vec::new(),
            nodes: Vec::new(),
        }
    }

    /// Whether a byte can name every leaf.
    fn is_narrow(&self) -> bool {
        self.exits.is_empty()
    }

    /// Writes each row's leaf.
    pub fn leaves<'a>(&self, level: Level, columns: impl Fn(u32) -> &'a [u8], out: &mut [u32]) {
        for (block, out) in out.chunks_mut(BLOCK_ROWS).enumerate() {
            self.block_leaves(level, &columns, block * BLOCK_ROWS, out);
        }
    }

    /// Adds the value of each row's leaf to its score.
    pub fn add_values<'a>(
        &self,
        level: Level,
        columns: impl Fn(u32) -> &'a [u8],
        values: &[f64],
        scores: &mut [f64],
    ) {
        for (block, scores) in scores.chunks_mut(BLOCK_ROWS).enumerate() {
            if self.is_narrow() {
                let leaves = &mut [0; BLOCK_ROWS][..scores.len()];
                self.places(level, &columns, block * BLOCK_ROWS, leaves);
                add_gathered(level, &values[..=self.steps.len()], leaves, scores);
            } else {
                let leaves = &mut [0; BLOCK_ROWS][..scores.len()];
                self.block_leaves(level, &columns, block * BLOCK_ROWS, leaves);
                for (score, &leaf) in scores.iter_mut().zip(&*leaves) {
                    *score += values[leaf as usize];
                }
            }
        }
    }

    fn block_leaves<'a>(
        &self,
        level: Level,
        columns: &impl Fn(u32) -> &'a [u8],
        first_row: usize,
        out: &mut [u32],
    ) {
        let places = &mut [0; BLOCK_ROWS][..out.len()];
        self.places(level, columns, first_row, places);
        if self.is_narrow() {
            for (leaf, &place) in out.iter_mut().zip(&*places) {
                *leaf = u32::from(place);
            }
            return;
        }
        let children = &mut [0; BLOCK_ROWS][..out.len()];
        for (child, &place) in children.iter_mut().zip(&*places) {
            *child = self.exits[usize::from(place)];
        }
        descend(level, children, |row, index| {
            let node = &self.nodes[index];
            let byte = columns(node.column)[first_row + row];
            select_unpredictable(node.test.goes_right(byte), node.right, node.left)
        });
        for (leaf, child) in out.iter_mut().zip(children) {
            *leaf = !*child as u32;
        }
    }

    /// Writes each row's place, from columns that follow each other and are each as long as `out`.
    pub fn places_in_block(&self, level: Level, bytes: &[u8], out: &mut [u8]) {
        let height = out.len();
        #[cfg(target_arch = "aarch64")]
        if let (Level::Neon, Some(packed), neon::MIN_ROWS..) = (level, &self.packed, height) {
            return packed.places_in_block(bytes, out);
        }
        self.places(level, &|column| &bytes[column as usize * height..], 0, out);
    }

    /// Writes the place of each row from `first_row` on.
    fn places<'a>(
        &self,
        level: Level,
        columns: &impl Fn(u32) -> &'a [u8],
        first_row: usize,
        out: &mut [u8],
    ) {
        #[cfg(target_arch = "aarch64")]
        if let (Level::Neon, Some(packed), neon::MIN_ROWS..) = (level, &self.packed, out.len()) {
            // SAFETY: every 64-bit ARM processor has NEON.
            return unsafe { packed.places(columns, first_row, out) };
        }
        let routing = Routing {
            router: self,
            columns,
            first_row,
            out,
        };
        dispatch(level, routing);
    }
}

struct Routing<'a, C> {
    router: &'a Router,
    columns: &'a C,
    first_row: usize,
    out: &'a mut [u8],
}

impl<'c, C: Fn(u32) -> &'c [u8]> Kernel for Routing<'_, C> {
    type Output = ();

    #[inline(always)]
    fn run<S: InstructionSet>(mut self) {
        let (rows, lanes) = (self.out.len(), S::U8s::LANES);
        if rows < lanes {
            return self.route_singly();
        }
        let mut row = 0;
        while row < rows {
            // Eight vectors hide the latency of a step. The last vector overlaps the one before.
            row = match (rows - row) / lanes {
                8.. => self.route::<S::U8s, 8>(row),
                4.. => self.route::<S::U8s, 4>(row),
                2.. => self.route::<S::U8s, 2>(row),
                _ => self.route::<S::U8s, 1>(row.min(rows - lanes)),
            };
        }
    }
}

impl<'c, C: Fn(u32) -> &'c [u8]> Routing<'_, C> {
    /// Routes `N` vectors of rows from `row` on, and returns the row after them.
    #[inline(always)]
    fn route<V: U8s, const N: usize>(&mut self, row: usize) -> usize {
        let mut places = [V::splat(self.router.start); N];
        let (columns, first) = (self.columns, self.first_row + row);
        macro_rules! advance {
            ($step:ident, |$bytes:ident| $stays:expr) => {{
                let column = &columns($step.column)[first..][..N * V::LANES];
                let (from, to) = (V::splat($step.from), V::splat($step.to));
                for vector in 0..N {
                    let $bytes = V::load(&column[vector * V::LANES..]);
                    let moves = places[vector].equal_unless(from, $stays);
                    places[vector] = V::select(moves, to, places[vector]);
                }
            }};
        }
        // Each kind of test has a loop of its own. In a shared loop the compiler hoists what they
        // have in common, and runs out of mask registers.
        let mut steps = &self.router.steps[..];
        while !steps.is_empty() {
            while let [step, rest @ ..] = steps
                && let Test::Above { mask, threshold } = step.test
            {
                let (mask, threshold) = (V::splat(mask), V::splat(threshold));
                advance!(step, |bytes| (bytes & mask).less_or_equal(threshold));
                steps = rest;
            }
            while let [step, rest @ ..] = steps
                && let Test::AboveExcept { threshold, flipped } = step.test
            {
                let (threshold, flipped) = (V::splat(threshold), V::splat(flipped));
                advance!(step, |bytes| V::xor(
                    bytes.less_or_equal(threshold),
                    bytes.equal(flipped)
                ));
                steps = rest;
            }
            while let [step, rest @ ..] = steps
                && let Test::InSet(set) = &step.test
            {
                advance!(step, |bytes| bytes.not_in(set));
                steps = rest;
            }
        }
        let out = &mut self.out[row..][..N * V::LANES];
        for (vector, places) in places.into_iter().enumerate() {
            places.store(&mut out[vector * V::LANES..]);
        }
        row + N * V::LANES
    }

    fn route_singly(&mut self) {
        self.out.fill(self.router.start);
        for step in &self.router.steps {
            let column = &(self.columns)(step.column)[self.first_row..][..self.out.len()];
            for (place, &byte) in self.out.iter_mut().zip(column) {
                let moves = (*place == step.from) & step.test.goes_right(byte);
                *place = select_unpredictable(moves, step.to, *place);
            }
        }
    }
}
