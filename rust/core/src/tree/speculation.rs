//! Splitting many leaves a step, and still growing the leaf-wise tree.
//!
//! A leaf's best split does not depend on the order in which leaves are split. So the back end may
//! split leaves before their turn. [`Speculation`] replays those splits in order of gain, as far as
//! it can, and accepts the ones that leaf-wise growth reaches. The rest are dropped in the end.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use super::builder::TreeBuilder;
use super::finder::StepSize;
use super::queue::{Priority, SplitQueue};
use crate::model::Place;

/// A split is likely to be accepted if it gains this share of the [`Cutoff`].
const MARGIN: f64 = 0.9;
/// Speculation stops while this many splits for each of `num_leaves` are made and not accepted.
const MAX_SURPLUS: usize = 3;

/// The least gain of the last tree's splits, or 0 if it fell short of `num_leaves`. It is a guess at
/// what a split must gain to be in the next tree, and affects only the speed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cutoff(f64);

/// A child of one of the back end's nodes. It keeps this name when it is split in turn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Branch {
    /// It names the leaf as the leaf-wise tree numbers it.
    priority: Priority,
    parent: usize,
    side: usize,
}

/// The leaves to split in one step, as the back end numbers them.
#[derive(Default)]
pub struct Step {
    pub leaves: Vec<usize>,
    /// Whether the last of them can at best be the tree's last split.
    pub fills_tree: bool,
}

pub struct Speculation {
    size: StepSize,
    likely_gain: f64,
    /// The back end's nodes that are in the leaf-wise tree, in the order that it makes them.
    accepted: Vec<usize>,
    least_gain: f64,
    /// The leaf-wise tree's queue.
    waiting: BTreeSet<Branch>,
}

/// What the back end has found: the splits that it has made, and those of its leaves.
#[derive(Clone, Copy)]
pub struct Explored<'a> {
    pub tree: &'a TreeBuilder<'a>,
    pub queue: &'a SplitQueue,
}

impl Explored<'_> {
    fn place(self, branch: Branch) -> Place {
        self.tree.children(branch.parent)[branch.side]
    }

    /// A node's child, if it has a split that gains. The leaf-wise tree would number it `leaf`.
    fn branch(self, parent: usize, side: usize, leaf: usize) -> Option<Branch> {
        let split = match self.tree.children(parent)[side] {
            Place::Node(node) => self.tree.split_of(node),
            Place::Leaf(leaf) => self.queue.get(leaf)?,
        };
        let priority = Priority::by_gain(leaf, split);
        (!priority.gains_nothing).then_some(Branch {
            priority,
            parent,
            side,
        })
    }

    fn branches(self, node: usize, leaves: [usize; 2]) -> impl Iterator<Item = Branch> {
        (0..2).filter_map(move |side| self.branch(node, side, leaves[side]))
    }
}

impl Speculation {
    /// All the splits so far must be the leaf-wise tree's, and there must be one.
    pub fn new(explored: Explored<'_>, size: StepSize, cutoff: Cutoff) -> Self {
        let nodes = 0..explored.tree.num_nodes();
        let sides = nodes.clone().flat_map(|node| [(node, 0), (node, 1)]);
        let open = |(node, side): (usize, usize)| match explored.tree.children(node)[side] {
            Place::Leaf(leaf) => explored.branch(node, side, leaf),
            Place::Node(_) => None,
        };
        Speculation {
            size,
            likely_gain: MARGIN * cutoff.0,
            accepted: nodes.collect(),
            least_gain: f64::INFINITY,
            waiting: sides.filter_map(open).collect(),
        }
    }

    fn splits_left(&self, explored: Explored<'_>) -> usize {
        explored.tree.max_nodes() - self.accepted.len()
    }

    /// Accepts splits, best first, until the best is one that the back end has yet to make.
    pub fn replay(&mut self, explored: Explored<'_>) {
        while self.splits_left(explored) > 0
            && let Some(&best) = self.waiting.first()
            && let Place::Node(node) = explored.place(best)
        {
            self.waiting.pop_first();
            self.accepted.push(node);
            self.least_gain = self.least_gain.min(best.priority.gain());
            let leaves = [best.priority.leaf(), self.accepted.len()];
            self.waiting.extend(explored.branches(node, leaves));
        }
    }

    /// Removes the back end's leaves that `num_leaves` will never let the tree reach.
    pub fn take_hopeless(&mut self, explored: Explored<'_>) -> Vec<usize> {
        let (mut leaves, mut below) = (Vec::new(), Vec::new());
        while self.waiting.len() > self.splits_left(explored) {
            below.extend(self.waiting.pop_last().map(|worst| explored.place(worst)));
        }
        while let Some(place) = below.pop() {
            match place {
                Place::Leaf(leaf) => leaves.push(leaf),
                Place::Node(node) => below.extend(explored.tree.children(node)),
            }
        }
        leaves
    }

    /// The best leaf, and those whose turn may come. It goes on with the replay as if their
    /// children had no splits, so a leaf that it does not reach is never split.
    pub fn next_step(&self, explored: Explored<'_>) -> Step {
        let (tree, splits_left) = (explored.tree, self.splits_left(explored));
        let surplus = tree.num_nodes() - self.accepted.len();
        let allowed = (MAX_SURPLUS.saturating_mul(tree.max_nodes())).saturating_sub(surplus);
        let most = self.size.max_leaves.min(allowed).max(1);
        let (mut waiting, mut ahead) = (self.waiting.iter().copied().peekable(), BinaryHeap::new());
        let (mut step, mut spare_rows) = (Step::default(), self.size.spare_rows);
        // A split is reached only after all before it, so their least gain is what counts.
        let (mut gain, mut is_guess_too_high) = (self.least_gain, false);
        for turn in 0..splits_left {
            let is_next = |first: &Branch| ahead.peek().is_none_or(|Reverse(other)| first < other);
            let first = waiting.next_if(is_next);
            let Some(branch) = first.or_else(|| Some(ahead.pop()?.0)) else {
                break;
            };
            gain = gain.min(branch.priority.gain());
            is_guess_too_high |= turn == 0 && gain < self.likely_gain;
            let leaf = match explored.place(branch) {
                Place::Leaf(leaf) => leaf,
                Place::Node(node) => {
                    let leaves = [branch.priority.leaf(), self.accepted.len() + turn + 1];
                    ahead.extend(explored.branches(node, leaves).map(Reverse));
                    continue;
                }
            };
            let is_likely = match is_guess_too_high {
                true => 2 * turn < splits_left,
                false => gain >= self.likely_gain,
            };
            match spare_rows.checked_sub(if is_likely { 0 } else { tree.rows(leaf) }) {
                Some(rest) if step.leaves.len() < most => spare_rows = rest,
                _ => break,
            }
            step.leaves.push(leaf);
            step.fills_tree = turn + 1 == splits_left;
        }
        step
    }

    /// The accepted nodes in order, and the guess for the next tree.
    pub fn finish(self, tree: &TreeBuilder<'_>) -> (Vec<usize>, Cutoff) {
        let is_full = self.accepted.len() == tree.max_nodes() && self.least_gain.is_finite();
        let cutoff = Cutoff(if is_full { self.least_gain } else { 0.0 });
        (self.accepted, cutoff)
    }
}
