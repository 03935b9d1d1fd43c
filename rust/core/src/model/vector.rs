//! Trees with a vector in each leaf. A model holds one as a tree for each output, all with the same
//! splits, so that only what counts trees or splits needs to know of them.

use super::{Model, Node, Rounds, Tree};
use crate::params::MultiStrategy;

const PARAMETER: &str = "multi_strategy";

impl Tree {
    /// Whether every row reaches the leaf of the same number in both trees.
    pub(crate) fn has_same_splits(&self, other: &Tree) -> bool {
        let is_same = |(a, b): (&Node, &Node)| {
            (a.feature, a.left, a.right) == (b.feature, b.left, b.right) && a.rule == b.rule
        };
        self.nodes.len() == other.nodes.len() && self.nodes.iter().zip(&other.nodes).all(is_same)
    }
}

fn share_splits(trees: &[Tree]) -> bool {
    trees[1..]
        .iter()
        .all(|tree| tree.has_same_splits(&trees[0]))
}

impl Model {
    /// Ordinary trees can have the same splits too, as those of two classes do, so the parameters
    /// must say that they are meant as one.
    pub(super) fn may_have_vector_leaves(&self) -> bool {
        self.trees_per_iteration > 1
            && self.parameter(PARAMETER) == Some(MultiStrategy::MultiOutputTree.name())
    }

    pub(super) fn allow_vector_leaves(&mut self) {
        let value = MultiStrategy::MultiOutputTree.name();
        self.parameters.retain(|(name, _)| name != PARAMETER);
        (self.parameters).push((PARAMETER.to_owned(), value.to_owned()));
    }

    /// Whether all its trees have a vector in each leaf.
    pub(super) fn has_vector_leaves(&self) -> bool {
        self.may_have_vector_leaves()
            && self
                .trees
                .chunks(self.trees_per_iteration)
                .all(share_splits)
    }

    /// The trees of these rounds as they were grown: all outputs' together if they share their
    /// splits, and otherwise each alone. Of a distribution's, they are the mean's.
    pub(super) fn grown_trees(&self, rounds: Rounds) -> impl Iterator<Item = &[Tree]> + Clone {
        let may_share = self.may_have_vector_leaves();
        let runs = self.trees_of(rounds).chunks(self.trees_per_iteration);
        let runs = runs.map(|trees| &trees[..self.num_outputs().min(trees.len())]);
        runs.flat_map(move |trees| match may_share && share_splits(trees) {
            true => trees.chunks(trees.len()),
            false => trees.chunks(1),
        })
    }
}
