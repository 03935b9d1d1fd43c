//! Trees whose splits are plain comparisons, with the rules for zero and missing values settled.

use super::features::{Features, Form};
use crate::Result;
use crate::data::ZERO_THRESHOLD;
use crate::model::{self, Child, Node, Rule};

/// What sends a value left, unless it is missing.
pub enum Test {
    AtMost(f64),
    /// Ascending, and not empty. The value is a whole number.
    OneOf(Vec<u32>),
}

pub struct Split {
    /// The step whose result is tested.
    pub step: usize,
    pub test: Test,
    pub missing_goes_left: bool,
    /// Left and right. A split's children come after it.
    pub children: [Child; 2],
}

pub struct Leaf {
    /// The output if there are no terms, or if the step of any is missing.
    pub value: f64,
    pub constant: f64,
    /// Steps, and the coefficients with which they add to `constant`.
    pub terms: Vec<(usize, f64)>,
}

impl Leaf {
    fn plain(value: f64) -> Self {
        Self {
            value,
            constant: value,
            terms: Vec::new(),
        }
    }
}

/// The root is the first split, or the only leaf.
#[derive(Default)]
pub struct Tree {
    pub splits: Vec<Split>,
    pub leaves: Vec<Leaf>,
}

impl Tree {
    pub fn new(tree: &model::Tree, features: &mut Features) -> Result<Self> {
        let splits = tree.nodes.iter().map(|node| split(node, features));
        let splits = splits.collect::<Result<_>>()?;
        let mut leaves = Vec::from_iter(tree.leaves.iter().map(|leaf| Leaf::plain(leaf.value)));
        for (leaf, linear) in leaves.iter_mut().zip(tree.linear.iter().flatten()) {
            for (&feature, &coefficient) in linear.features.iter().zip(&linear.coefficients) {
                let step = step_of(Form::Plain(feature as usize), features)?;
                leaf.terms.push((step, coefficient));
            }
            leaf.constant = linear.constant;
            if leaf.terms.is_empty() {
                leaf.value = linear.constant;
            }
        }
        Ok(Self { splits, leaves })
    }

    /// One term of a `gblinear` model, which adds nothing if its feature is missing.
    pub fn of_weight(feature: usize, weight: f64, features: &mut Features) -> Result<Self> {
        let terms = vec![(step_of(Form::Plain(feature), features)?, weight)];
        Ok(Self {
            splits: Vec::new(),
            leaves: vec![Leaf {
                terms,
                ..Leaf::plain(0.0)
            }],
        })
    }

    /// A binary search that gives the value of the range that holds a step's result. Each range is
    /// its least number, its greatest and its value, and they ascend.
    pub fn of_ranges(step: usize, ranges: &[(f64, f64, f64)], default: f64) -> Self {
        let pieces = (ranges.iter()).flat_map(|&(least, greatest, value)| {
            [(least.next_down(), default), (greatest, value)]
        });
        let mut tree = Self::default();
        tree.add_search(
            step,
            &Vec::from_iter(pieces.chain([(f64::INFINITY, default)])),
        );
        tree
    }

    /// Each piece is the greatest number that it holds, and its value.
    fn add_search(&mut self, step: usize, pieces: &[(f64, f64)]) -> Child {
        if let [(_, value)] = *pieces {
            self.leaves.push(Leaf::plain(value));
            return Child::leaf(self.leaves.len() - 1);
        }
        let (index, (left, right)) = (self.splits.len(), pieces.split_at(pieces.len() / 2));
        self.splits.push(Split {
            step,
            test: Test::AtMost(left[left.len() - 1].0),
            missing_goes_left: true,
            children: [Child(0); 2],
        });
        self.splits[index].children = [left, right].map(|half| self.add_search(step, half));
        Child::node(index)
    }

    pub fn root(&self) -> Child {
        match self.splits.is_empty() {
            true => Child::leaf(0),
            false => Child::node(0),
        }
    }

    pub fn is_linear(&self) -> bool {
        self.leaves.iter().any(|leaf| !leaf.terms.is_empty())
    }

    /// Works up from the leaves, which have 0, and gives a number for each split.
    pub fn fold_up(&self, combine: impl Fn(usize, usize) -> usize) -> Vec<usize> {
        let mut numbers = vec![0; self.splits.len()];
        for (index, split) in self.splits.iter().enumerate().rev() {
            let [left, right] = split.children.map(|child| number_of(child, &numbers));
            numbers[index] = combine(left, right);
        }
        numbers
    }
}

/// A child's number among those of [`Tree::fold_up`].
pub fn number_of(child: Child, numbers: &[usize]) -> usize {
    match child.is_leaf() {
        true => 0,
        false => numbers[child.0 as usize],
    }
}

/// The steps that these trees read, ascending.
pub fn steps_read(trees: &[Tree]) -> Vec<usize> {
    let tested = trees
        .iter()
        .flat_map(|tree| &tree.splits)
        .map(|split| split.step);
    let terms = trees
        .iter()
        .flat_map(|tree| &tree.leaves)
        .flat_map(|leaf| &leaf.terms);
    let mut steps = Vec::from_iter(tested.chain(terms.map(|term| term.0)));
    steps.sort_unstable();
    steps.dedup();
    steps
}

fn step_of(form: Form, features: &mut Features) -> Result<usize> {
    let value = features.get(form)?;
    Ok(features.program.step_of(value))
}

/// Routes every value as [`Rule::goes_left`] does.
fn split(node: &Node, features: &mut Features) -> Result<Split> {
    let feature = node.feature as usize;
    let (form, test) = match node.rule {
        Rule::Numerical { threshold, .. } => {
            let form = match node.rule.goes_left(0.0) == (0.0 <= threshold) {
                true => Form::Plain(feature),
                false => Form::ZeroAsMissing(feature),
            };
            // Tiny magnitudes compare as zero, so no threshold may fall among them.
            let threshold = match 0.0 <= threshold {
                true => threshold.max(ZERO_THRESHOLD),
                false => threshold.min((-ZERO_THRESHOLD).next_down()),
            };
            (form, Test::AtMost(threshold))
        }
        Rule::Categorical { ref categories, .. } => match categories.is_empty() {
            true => (Form::Category(feature), Test::AtMost(f64::NEG_INFINITY)),
            false => (Form::Category(feature), Test::OneOf(categories.clone())),
        },
    };
    Ok(Split {
        step: step_of(form, features)?,
        test,
        missing_goes_left: node.rule.goes_left(f64::NAN),
        children: [node.left, node.right],
    })
}
