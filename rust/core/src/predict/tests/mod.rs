//! Random models and rows for the property tests.

mod engines;
mod rows;
mod shap;

use proptest::prelude::ProptestConfig;

use super::engine::Engine;
use super::{PredictOptions, Predictor};
use crate::data::{MissingType, Schema, Table, ZERO_THRESHOLD};
use crate::model::{Child, Leaf, LinearLeaf, Model, Node, Place, Rule, Tree};
use crate::objective::Link;
use crate::random::Random;
use crate::simd::Level;

fn cases(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        failure_persistence: None,
        max_shrink_iters: 0,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    }
}

struct Maker(Random);

impl Maker {
    fn new(seed: i32) -> Self {
        Self(Random::new(seed))
    }

    fn below(&mut self, bound: usize) -> usize {
        ((self.0.short() << 15 | self.0.short()) as usize) % bound
    }

    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn real(&mut self) -> f64 {
        self.below(1 << 30) as f64 / 3e8 - 1.7
    }

    /// Thresholds and values come from here, so that they often tie.
    fn number(&mut self) -> f64 {
        let z = ZERO_THRESHOLD;
        match self.below(8) {
            0 => self.one_of(&[
                0.0,
                -0.0,
                z,
                -z,
                z.next_up(),
                (-z).next_down(),
                1e-40,
                -1e-40,
            ]),
            1 => self.one_of(&[
                -0.5,
                -1.0,
                0.1,
                0.1f64.next_up(),
                1e300,
                f64::INFINITY,
                f64::NEG_INFINITY,
            ]),
            _ => self.below(1500) as f64 / 7.0 - 100.0,
        }
    }

    /// Features take turns at having few codes, thousands, and a few very large ones.
    fn code(&mut self, feature: usize) -> u32 {
        let code = match feature % 3 {
            0 => self.below(6),
            1 => self.below(3000) / self.one_of(&[1, 100]),
            _ => self.below(20) * 800_000,
        };
        code as u32
    }

    fn rows(&mut self, rows: usize, features: usize) -> Vec<f64> {
        let value = |cell| match self.below(10) {
            0 => f64::NAN,
            1 | 2 => 0.0,
            3..6 => f64::from(self.code(cell % features)) + self.one_of(&[0.0, 0.0, 0.5]),
            _ => self.number(),
        };
        (0..rows * features).map(value).collect()
    }

    fn rule(&mut self, feature: usize) -> Rule {
        use MissingType::{NaN, None, Zero};
        let missing = [None, NaN, Zero][(feature + self.below(20) / 19) % 3];
        let default_left = self.below(2) == 0;
        if self.below(10) >= [8, 0, 1, 0, 9][feature % 5] {
            return Rule::Numerical {
                threshold: self.number(),
                default_left,
                missing,
            };
        }
        let mut categories: Vec<u32> = (0..self.below(12)).map(|_| self.code(feature)).collect();
        categories.sort_unstable();
        categories.dedup();
        Rule::Categorical {
            categories,
            missing,
            default_left,
        }
    }

    fn tree(&mut self, leaves: usize, features: usize) -> Tree {
        let mut nodes: Vec<Node> = Vec::new();
        let mut parents = vec![None::<usize>];
        for index in 0..leaves - 1 {
            let leaf = self.below(index + 1);
            if let Some(parent) = parents[leaf].replace(index) {
                let Node { left, right, .. } = &mut nodes[parent];
                *(if *left == Child::leaf(leaf) {
                    left
                } else {
                    right
                }) = Child::node(index);
            }
            parents.push(Some(index));
            let mut children = [Child::leaf(leaf), Child::leaf(index + 1)];
            children.rotate_left(self.below(2));
            let feature = self.below(features);
            nodes.push(split(feature, self.rule(feature), children));
        }
        let leaf = |_| Leaf {
            value: self.real(),
            weight: 1.0,
            count: self.below(12) as u32,
        };
        counted(nodes, (0..leaves).map(leaf).collect())
    }

    /// A tree with the same splits and other values.
    fn twin(&mut self, tree: &Tree) -> Tree {
        let mut twin = tree.clone();
        twin.leaves
            .iter_mut()
            .for_each(|leaf| leaf.value = self.real());
        twin
    }

    fn add_linear_leaves(&mut self, tree: &mut Tree, features: usize) {
        let leaf = |_| {
            let terms = self.below(3);
            LinearLeaf {
                constant: self.real(),
                features: (0..terms).map(|_| self.below(features) as u32).collect(),
                coefficients: (0..terms).map(|_| self.real()).collect(),
            }
        };
        tree.linear = Some((0..tree.num_leaves()).map(leaf).collect());
    }

    fn model(&mut self, features: usize, rounds: usize, sizes: &[usize]) -> Model {
        let outputs = self.one_of(&[1, 1, 3]);
        let mut model = Model::new(Schema::unnamed(features), Link::default(), outputs);
        model.num_parallel_tree = self.one_of(&[1, 1, 1, 2]);
        for _ in 0..rounds * model.trees_per_round() {
            let leaves = self.one_of(sizes);
            let mut tree = match model.trees.last() {
                Some(last) if self.below(5) == 0 => self.twin(last),
                _ => self.tree(leaves, features),
            };
            if self.below(5) == 0 {
                make_symmetric(&mut tree);
            }
            model.trees.push(tree);
        }
        if self.below(3) == 0 {
            model.base_scores = (0..outputs).map(|_| self.real()).collect();
        }
        model
    }
}

fn split(feature: usize, rule: Rule, [left, right]: [Child; 2]) -> Node {
    Node {
        feature: feature as u32,
        rule,
        left,
        right,
        gain: 1.0,
        value: 0.0,
        weight: 1.0,
        count: 0,
    }
}

/// Gives the nodes of each level one split.
fn make_symmetric(tree: &mut Tree) {
    let mut levels = Vec::new();
    for visit in Vec::from_iter(tree.preorder()) {
        if let Place::Node(index) = visit.child.place() {
            let node = &mut tree.nodes[index];
            if levels.len() == visit.depth {
                levels.push((node.feature, node.rule.clone()));
            }
            (node.feature, node.rule) = levels[visit.depth].clone();
        }
    }
}

/// A tree whose nodes count the rows of the leaves below them.
fn counted(nodes: Vec<Node>, leaves: Vec<Leaf>) -> Tree {
    let mut tree = Tree {
        nodes,
        leaves,
        shrinkage: 1.0,
        linear: None,
    };
    for index in (0..tree.nodes.len()).rev() {
        let Node { left, right, .. } = tree.nodes[index];
        tree.nodes[index].count = tree.statistics(left).count + tree.statistics(right).count;
    }
    tree
}

fn dense(values: &[f64], features: usize) -> Table<'_> {
    Table::row_major(values, values.len() / features, features).unwrap()
}

fn transposed(values: &[f64], columns: usize) -> Vec<f64> {
    let column = |column| values.iter().skip(column).step_by(columns).copied();
    (0..columns).flat_map(column).collect()
}

/// The starts, indices and values of lines that leave out what `is_absent` says.
fn compressed(
    values: &[f64],
    lines: usize,
    is_absent: fn(f64) -> bool,
) -> (Vec<i32>, Vec<i32>, Vec<f64>) {
    let (mut starts, mut indices, mut stored) = (vec![0], Vec::new(), Vec::new());
    let length = values.len() / lines.max(1);
    for line in 0..lines {
        for (index, &value) in values[line * length..][..length].iter().enumerate() {
            if !is_absent(value) {
                indices.push(index as i32);
                stored.push(value);
            }
        }
        starts.push(stored.len() as i32);
    }
    (starts, indices, stored)
}

fn predict_with(
    predictor: &Predictor,
    table: &Table,
    options: &PredictOptions,
    engine: Engine,
    level: Level,
) -> Vec<f64> {
    let mut job = predictor.job(table, options).unwrap();
    (job.forced_engine, job.level) = (Some(engine), level);
    let mut out = vec![f64::NAN; table.num_rows() * predictor.num_columns(options).unwrap()];
    super::predict(&job, (&mut out).into(), &mut || Ok(())).unwrap();
    out
}

/// For exact comparison. All NaNs count as one.
fn bits(values: &[f64]) -> Vec<u64> {
    let bits = |value: &f64| {
        if value.is_nan() {
            u64::MAX
        } else {
            value.to_bits()
        }
    };
    values.iter().map(bits).collect()
}
