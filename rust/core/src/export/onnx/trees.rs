//! Trees as ONNX's `TreeEnsemble`, and linear leaves as arithmetic on the leaves that it finds.

use super::Writer;
use super::proto::{Attribute, Element, Tensor};
use crate::export::trees::{Leaf, Test, Tree, steps_read};
use crate::model::{Child, Place};
use crate::{Result, ensure};

/// ONNX Runtime recurses as it loads a tree.
const MAX_DEPTH: usize = 1000;
/// The values of `nodes_modes`.
const AT_MOST: u8 = 0;
const MEMBER: u8 = 6;

/// The attributes of a `TreeEnsemble`.
#[derive(Default)]
struct Ensemble {
    roots: Vec<i64>,
    features: Vec<i64>,
    modes: Vec<u8>,
    thresholds: Vec<f64>,
    missing_goes_left: Vec<i64>,
    /// The indices of the left children and of the right, and whether each is a leaf.
    children: [(Vec<i64>, Vec<i64>); 2],
    /// The categories of each split that has any, and then NaN.
    members: Vec<f64>,
    leaf_targets: Vec<i64>,
    leaf_weights: Vec<f64>,
}

impl Ensemble {
    /// `weights` has one for each leaf, which adds to `target`. `steps` are the matrix's columns.
    fn add(
        &mut self,
        tree: &Tree,
        steps: &[usize],
        target: usize,
        weights: impl Iterator<Item = f64>,
    ) {
        let (first_split, first_leaf) = (self.features.len(), self.leaf_weights.len());
        self.roots.push(first_split as i64);
        self.leaf_weights.extend(weights);
        let moved = |child: Child| match child.place() {
            Place::Node(split) => (first_split + split, false),
            Place::Leaf(leaf) => (first_leaf + leaf, true),
        };
        if tree.splits.is_empty() {
            self.add_split(0, &Test::AtMost(0.0), false, [moved(tree.root()); 2]);
        }
        for (index, split) in tree.splits.iter().enumerate() {
            let mut children = split.children.map(moved);
            // Some releases of ONNX Runtime take a root whose children have one index for a leaf.
            if index == 0 && children[0].0 == children[1].0 {
                let (leaf, _) = &mut children[usize::from(split.children[1].is_leaf())];
                self.leaf_weights.push(self.leaf_weights[*leaf]);
                *leaf = self.leaf_weights.len() - 1;
            }
            let feature = steps.partition_point(|&step| step < split.step);
            self.add_split(feature, &split.test, split.missing_goes_left, children);
        }
        self.leaf_targets
            .resize(self.leaf_weights.len(), target as i64);
    }

    fn add_split(
        &mut self,
        feature: usize,
        test: &Test,
        missing_goes_left: bool,
        children: [(usize, bool); 2],
    ) {
        let (mode, threshold) = match test {
            Test::AtMost(threshold) => (AT_MOST, *threshold),
            Test::OneOf(codes) => {
                (self.members).extend(codes.iter().copied().map(f64::from).chain([f64::NAN]));
                (MEMBER, 0.0)
            }
        };
        self.features.push(feature as i64);
        self.modes.push(mode);
        self.thresholds.push(threshold);
        self.missing_goes_left.push(missing_goes_left.into());
        for ((indices, are_leaves), (index, is_leaf)) in self.children.iter_mut().zip(children) {
            indices.push(index as i64);
            are_leaves.push(is_leaf.into());
        }
    }

    fn attributes(self, targets: usize) -> Vec<Attribute> {
        let [left, right] = self.children;
        let members = (!self.members.is_empty()).then(|| Tensor::doubles(self.members));
        let attributes = [
            Attribute::of_integer("n_targets", targets as i64),
            Attribute::of_integers("tree_roots", self.roots),
            Attribute::of_integers("nodes_featureids", self.features),
            Attribute::of_tensor("nodes_modes", Tensor::bytes(self.modes)),
            Attribute::of_tensor("nodes_splits", Tensor::doubles(self.thresholds)),
            Attribute::of_integers("nodes_missing_value_tracks_true", self.missing_goes_left),
            Attribute::of_integers("nodes_truenodeids", left.0),
            Attribute::of_integers("nodes_trueleafs", left.1),
            Attribute::of_integers("nodes_falsenodeids", right.0),
            Attribute::of_integers("nodes_falseleafs", right.1),
            Attribute::of_integers("leaf_targetids", self.leaf_targets),
            Attribute::of_tensor("leaf_weights", Tensor::doubles(self.leaf_weights)),
        ];
        let members = members.map(|members| Attribute::of_tensor("membership_values", members));
        attributes.into_iter().chain(members).collect()
    }
}

impl Writer<'_> {
    pub(super) fn trees(&mut self, start: f64, trees: &[Tree]) -> Result<String> {
        if trees.is_empty() {
            return Ok(self.filled(start));
        }
        let depths = trees
            .iter()
            .flat_map(|tree| tree.fold_up(|left, right| left.max(right) + 1));
        let depth = depths.max().unwrap_or(0);
        ensure!(
            depth <= MAX_DEPTH,
            Model,
            "a tree is {depth} splits deep, and ONNX is written with at most {MAX_DEPTH}; export \
             the model to SQL or C"
        );
        let (steps, is_linear) = (steps_read(trees), trees.iter().any(Tree::is_linear));
        let mut columns = Vec::from_iter(steps.iter().map(|&step| self.results[step].clone()));
        if is_linear || columns.is_empty() {
            columns.push(self.filled(0.0));
        }
        let matrix = self.matrix(&columns);
        let outputs = if is_linear {
            self.linear_outputs(trees, &steps, &matrix)
        } else {
            let mut ensemble = Ensemble::default();
            for tree in trees {
                ensemble.add(tree, &steps, 0, tree.leaves.iter().map(|leaf| leaf.value));
            }
            self.node_with("TreeEnsemble", [matrix], ensemble.attributes(1))
        };
        let (axes, start) = (self.constant(Tensor::integers([1])), self.number(start));
        let sum = self.node_with(
            "ReduceSum",
            [outputs, axes],
            [Attribute::of_integer("keepdims", 0)],
        );
        Ok(self.node("Sum", [sum, start]))
    }

    /// A matrix of rows by trees. The last column of `matrix` is zero, to pad leaves with few terms.
    fn linear_outputs(&mut self, trees: &[Tree], steps: &[usize], matrix: &str) -> String {
        let (mut ensemble, mut leaves) = (Ensemble::default(), Vec::new());
        for (target, tree) in trees.iter().enumerate() {
            let numbers = (leaves.len()..).take(tree.leaves.len());
            ensemble.add(tree, steps, target, numbers.map(|number| number as f64));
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
        for place in 0..leaves
            .iter()
            .map(|leaf| leaf.terms.len())
            .max()
            .unwrap_or(0)
        {
            let term = |leaf: &Leaf| leaf.terms.get(place).copied().unwrap_or((usize::MAX, 0.0));
            let column = |leaf: &&Leaf| steps.partition_point(|&step| step < term(leaf).0) as i64;
            let columns = gather(self, Tensor::integers(leaves.iter().map(column)));
            let values = self.node_with(
                "GatherElements",
                [matrix, &columns],
                [Attribute::of_integer("axis", 1)],
            );
            let factors = gather(self, of_leaves(&|leaf| term(leaf).1));
            let products = self.node("Mul", [&factors, &values]);
            outputs = self.node("Add", [outputs, products]);
            are_missing.push(self.node("IsNaN", [values]));
        }
        let any_missing = are_missing
            .into_iter()
            .reduce(|left, right| self.node("Or", [left, right]));
        let plain = gather(self, of_leaves(&|leaf| leaf.value));
        self.node("Where", [any_missing.unwrap_or_default(), plain, outputs])
    }
}
