//! Trees as ONNX's `TreeEnsemble`, and linear leaves as arithmetic on the leaves that it finds.
//!
//! The operator can test membership of a set, but some releases of ONNX Runtime get that wrong with
//! no error. So each set of categories gets a column that says which way each row goes.

use super::Writer;
use super::proto::{Attribute, Element, Tensor};
use crate::export::trees::{Leaf, Split, Test, Tree, steps_read};
use crate::model::{Child, Place};
use crate::{Result, ensure, memory};

/// ONNX Runtime recurses as it loads a tree.
const MAX_DEPTH: usize = 1000;
/// An ensemble ends once it has this many categorical splits, which bounds its matrix.
const SETS_PER_ENSEMBLE: usize = 128;

/// A categorical split's step, its codes, and whether a missing value goes left.
type Set<'t> = (usize, &'t [u32], bool);

fn set_of(split: &Split) -> Option<Set<'_>> {
    match &split.test {
        Test::OneOf(codes) => Some((split.step, codes, split.missing_goes_left)),
        Test::AtMost(_) => None,
    }
}

/// The columns of the matrix that an ensemble reads: one for each step, one of zeros, and one for
/// each set, with 0 for left and 1 for right. Both lists ascend.
struct Columns<'t> {
    steps: Vec<usize>,
    sets: Vec<Set<'t>>,
}

impl<'t> Columns<'t> {
    fn of(trees: &'t [Tree]) -> Self {
        let mut sets = Vec::from_iter(
            trees
                .iter()
                .flat_map(|tree| &tree.splits)
                .filter_map(set_of),
        );
        sets.sort_unstable();
        sets.dedup();
        let steps = steps_read(trees);
        Self { steps, sets }
    }

    /// The column of a step, or without one that of zeros.
    fn of_step(&self, step: Option<usize>) -> usize {
        (self.steps).partition_point(|&other| step.is_none_or(|step| other < step))
    }

    /// The column that a split reads, and its threshold there.
    fn comparison(&self, split: &Split) -> (usize, f64) {
        if let Test::AtMost(threshold) = split.test {
            return (self.of_step(Some(split.step)), threshold);
        }
        let place = self.sets.partition_point(|&set| Some(set) < set_of(split));
        (self.steps.len() + 1 + place, 0.5)
    }
}

/// The attributes of a `TreeEnsemble`.
#[derive(Default)]
struct Ensemble {
    roots: Vec<i64>,
    columns: Vec<i64>,
    thresholds: Vec<f64>,
    missing_goes_left: Vec<i64>,
    /// The indices of the left children and of the right, and whether each is a leaf.
    children: [(Vec<i64>, Vec<i64>); 2],
    leaf_targets: Vec<i64>,
    leaf_weights: Vec<f64>,
}

impl Ensemble {
    /// `weights` has one for each leaf, which adds to `target`.
    fn add(
        &mut self,
        tree: &Tree,
        columns: &Columns,
        target: usize,
        weights: impl Iterator<Item = f64>,
    ) {
        let (first_split, first_leaf) = (self.columns.len(), self.leaf_weights.len());
        self.roots.push(first_split as i64);
        self.leaf_weights.extend(weights);
        let moved = |child: Child| match child.place() {
            Place::Node(split) => (first_split + split, false),
            Place::Leaf(leaf) => (first_leaf + leaf, true),
        };
        if tree.splits.is_empty() {
            self.add_split((0, 0.0), false, [moved(tree.root()); 2]);
        }
        for (index, split) in tree.splits.iter().enumerate() {
            let mut children = split.children.map(moved);
            // Some releases of ONNX Runtime take a root whose children have one index for a leaf.
            if index == 0 && children[0].0 == children[1].0 {
                let (leaf, _) = &mut children[usize::from(split.children[1].is_leaf())];
                self.leaf_weights.push(self.leaf_weights[*leaf]);
                *leaf = self.leaf_weights.len() - 1;
            }
            self.add_split(columns.comparison(split), split.missing_goes_left, children);
        }
        (self.leaf_targets).resize(self.leaf_weights.len(), target as i64);
    }

    fn add_split(
        &mut self,
        (column, threshold): (usize, f64),
        missing_goes_left: bool,
        children: [(usize, bool); 2],
    ) {
        self.columns.push(column as i64);
        self.thresholds.push(threshold);
        self.missing_goes_left.push(missing_goes_left.into());
        for ((indices, are_leaves), (index, is_leaf)) in self.children.iter_mut().zip(children) {
            indices.push(index as i64);
            are_leaves.push(is_leaf.into());
        }
    }

    fn attributes(self, targets: usize) -> [Attribute; 12] {
        const AT_MOST: u8 = 0;
        let ([left, right], modes) = (self.children, vec![AT_MOST; self.columns.len()]);
        [
            Attribute::of_integer("n_targets", targets as i64),
            Attribute::of_integers("tree_roots", self.roots),
            Attribute::of_integers("nodes_featureids", self.columns),
            Attribute::of_tensor("nodes_modes", Tensor::bytes(modes)),
            Attribute::of_tensor("nodes_splits", Tensor::doubles(self.thresholds)),
            Attribute::of_integers("nodes_missing_value_tracks_true", self.missing_goes_left),
            Attribute::of_integers("nodes_truenodeids", left.0),
            Attribute::of_integers("nodes_trueleafs", left.1),
            Attribute::of_integers("nodes_falsenodeids", right.0),
            Attribute::of_integers("nodes_falseleafs", right.1),
            Attribute::of_integers("leaf_targetids", self.leaf_targets),
            Attribute::of_tensor("leaf_weights", Tensor::doubles(self.leaf_weights)),
        ]
    }
}

impl Writer<'_> {
    pub(super) fn trees(&mut self, start: f64, trees: &[Tree]) -> Result<String> {
        let depths =
            (trees.iter()).flat_map(|tree| tree.fold_up(|left, right| left.max(right) + 1));
        let depth = depths.max().unwrap_or(0);
        ensure!(
            depth <= MAX_DEPTH,
            Model,
            "a tree is {depth} splits deep, and ONNX is written with at most {MAX_DEPTH}; export \
             the model to SQL or C"
        );
        let (mut sum, mut num_sets) = (self.filled(start), 0);
        let ends_ensemble = |tree: &Tree| {
            num_sets += tree.splits.iter().filter_map(set_of).count();
            let is_full = num_sets >= SETS_PER_ENSEMBLE;
            num_sets = if is_full { 0 } else { num_sets };
            is_full
        };
        for trees in trees.split_inclusive(ends_ensemble) {
            let (outputs, axes) = (self.outputs(trees)?, self.constant(Tensor::integers([1])));
            let part = self.node_with(
                "ReduceSum",
                [outputs, axes],
                [Attribute::of_integer("keepdims", 0)],
            );
            sum = self.node("Add", [sum, part]);
        }
        Ok(sum)
    }

    /// A matrix whose columns add up to the trees' outputs.
    fn outputs(&mut self, trees: &[Tree]) -> Result<String> {
        let columns = Columns::of(trees);
        let mut vectors =
            Vec::from_iter(columns.steps.iter().map(|&step| self.results[step].clone()));
        vectors.push(self.filled(0.0));
        let mut parts = vec![self.matrix(&vectors)];
        for sets in columns.sets.chunk_by(|left, right| left.0 == right.0) {
            for sets in sets.chunks(SETS_PER_ENSEMBLE) {
                parts.push(self.sides(sets)?);
            }
        }
        let matrix = match &parts[..] {
            [only] => only.clone(),
            _ => self.node_with("Concat", parts, [Attribute::of_integer("axis", 1)]),
        };
        if trees.iter().any(Tree::is_linear) {
            return Ok(self.linear_outputs(trees, &columns, &matrix));
        }
        let mut ensemble = Ensemble::default();
        for tree in trees {
            ensemble.add(tree, &columns, 0, tree.leaves.iter().map(|leaf| leaf.value));
        }
        Ok(self.node_with("TreeEnsemble", [matrix], ensemble.attributes(1)))
    }

    /// The columns of some sets of one step. They come from a table with a row for a missing value,
    /// one for each code in any of the sets, and one for all other codes.
    fn sides(&mut self, sets: &[Set]) -> Result<String> {
        /// No code is below -1.
        const MISSING: i64 = -2;
        let mut keys = Vec::from_iter(
            sets.iter()
                .flat_map(|set| set.1)
                .map(|&code| i64::from(code)),
        );
        keys.push(MISSING);
        keys.sort_unstable();
        keys.dedup();
        let mut table = memory::filled(1, (keys.len() + 1) * sets.len())?;
        for (column, &(_, codes, missing_goes_left)) in sets.iter().enumerate() {
            table[column] = u8::from(!missing_goes_left);
            for &code in codes {
                table[keys.partition_point(|&key| key < code.into()) * sets.len() + column] = 0;
            }
        }
        let table = self.constant(Tensor::bytes(table).with_width(sets.len()));
        let (codes, missing) = (self.results[sets[0].0].clone(), self.number(MISSING as f64));
        let codes = self.or_else(&codes, &missing);
        let (count, keys) = (
            keys.len(),
            Tensor::doubles(keys.iter().map(|&key| key as f64)),
        );
        let places = (0..count).map(|row| row as f64);
        let rows = self.encode(
            &codes,
            Attribute::of_tensor("keys_tensor", keys),
            places,
            count as f64,
        );
        let rows = self.cast(&rows, Element::Int64);
        let sides = self.node("Gather", [table, rows]);
        Ok(self.cast(&sides, Element::Double))
    }

    /// A matrix of rows by trees. The column of zeros pads the leaves that have few terms.
    fn linear_outputs(&mut self, trees: &[Tree], columns: &Columns, matrix: &str) -> String {
        let (mut ensemble, mut leaves) = (Ensemble::default(), Vec::new());
        for (target, tree) in trees.iter().enumerate() {
            let numbers = (leaves.len()..).take(tree.leaves.len());
            ensemble.add(tree, columns, target, numbers.map(|number| number as f64));
            leaves.extend(&tree.leaves);
        }
        let reached = self.node_with("TreeEnsemble", [matrix], ensemble.attributes(trees.len()));
        let reached = self.cast(&reached, Element::Int64);
        let gather = |writer: &mut Self, table: Tensor| {
            let table = writer.constant(table);
            writer.node("Gather", [&table, &reached])
        };
        let of_leaves =
            |number: &dyn Fn(&Leaf) -> f64| Tensor::doubles(leaves.iter().map(|leaf| number(leaf)));
        let mut outputs = gather(self, of_leaves(&|leaf| leaf.constant));
        let mut are_missing = Vec::new();
        let most_terms = leaves.iter().map(|leaf| leaf.terms.len()).max();
        for place in 0..most_terms.unwrap_or(0) {
            let terms = || leaves.iter().map(|leaf| leaf.terms.get(place));
            let read = terms().map(|term| columns.of_step(term.map(|term| term.0)) as i64);
            let read = gather(self, Tensor::integers(read));
            let values = self.node_with(
                "GatherElements",
                [matrix, &read],
                [Attribute::of_integer("axis", 1)],
            );
            let factors = terms().map(|term| term.map_or(0.0, |term| term.1));
            let factors = gather(self, Tensor::doubles(factors));
            let products = self.node("Mul", [&factors, &values]);
            outputs = self.node("Add", [outputs, products]);
            are_missing.push(self.node("IsNaN", [values]));
        }
        let any_missing =
            (are_missing.into_iter()).reduce(|left, right| self.node("Or", [left, right]));
        let plain = gather(self, of_leaves(&|leaf| leaf.value));
        self.node("Where", [any_missing.unwrap_or_default(), plain, outputs])
    }
}
