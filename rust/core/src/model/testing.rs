//! Models for tests.

use proptest::collection::{btree_set, vec};
use proptest::prelude::*;

use super::{Child, FeatureInfo, Leaf, LinearLeaf, Model, Node, Rule, Tree};
use crate::data::{Label, MissingType, NameOrigin, Schema};
use crate::objective::Link;

pub const FEATURES: usize = 4;

pub fn model_of(trees: Vec<Tree>, num_features: usize) -> Model {
    Model {
        trees,
        ..Model::new(Schema::unnamed(num_features), Link::default(), 1)
    }
}

/// Splits a leaf as growth does: it keeps its index on the left.
fn split(tree: &mut Tree, leaf: usize, feature: u32, rule: Rule, value: f64) {
    let index = tree.nodes.len();
    let children = (tree.nodes.iter_mut().rev()).flat_map(|n| [&mut n.left, &mut n.right]);
    if let Some(child) = { children }.find(|child| **child == Child::leaf(leaf)) {
        *child = Child::node(index);
    }
    let (weight, count) = (index as f64 + 0.5, index as u32 + 1);
    tree.nodes.push(Node {
        feature,
        rule,
        left: Child::leaf(leaf),
        right: Child::leaf(index + 1),
        gain: value.abs() as f32,
        value: value / 3.0,
        weight,
        count,
    });
    tree.leaves.push(Leaf {
        value,
        weight,
        count,
    });
}

/// A tree on feature 0 that sends the value `i` to leaf `i`, which predicts `i`.
pub fn chain(depth: usize) -> Tree {
    let mut tree = Tree::constant(0.0, 1);
    for leaf in 0..depth {
        let rule = Rule::Numerical {
            threshold: leaf as f64 + 0.5,
            default_left: true,
            missing: MissingType::None,
        };
        split(&mut tree, leaf, 0, rule, leaf as f64 + 1.0);
    }
    tree
}

/// The last feature is categorical.
fn any_split() -> impl Strategy<Value = (u32, Rule)> {
    let missing = || (0..3_u8).prop_map(|code| MissingType::from_code(code).unwrap());
    let threshold = prop_oneof![9 => -4.0..4.0, 1 => Just(f64::INFINITY)];
    let numerical = (threshold, any::<bool>(), missing());
    let numerical = numerical.prop_map(|(threshold, default_left, missing)| Rule::Numerical {
        threshold,
        default_left,
        missing,
    });
    let categorical = (btree_set(0..70_u32, 1..9), 0..20, missing());
    let categorical = categorical.prop_map(|(codes, chance, missing)| Rule::Categorical {
        categories: codes.into_iter().collect(),
        missing,
        default_left: chance == 0,
    });
    let last = FEATURES as u32 - 1;
    prop_oneof![3 => (0..last, numerical), 1 => (Just(last), categorical)]
}

pub fn any_tree() -> impl Strategy<Value = Tree> {
    vec((any::<usize>(), any_split(), -9.0..9.0), 0..9).prop_map(|splits| {
        let mut tree = Tree::constant(0.1, 7);
        for (pick, (feature, rule), value) in splits {
            let leaf = pick % tree.num_leaves();
            split(&mut tree, leaf, feature, rule, value);
        }
        tree
    })
}

fn make_linear(tree: &mut Tree) {
    let models = tree
        .leaves
        .iter()
        .enumerate()
        .map(|(index, leaf)| LinearLeaf {
            constant: leaf.value / 7.0,
            features: (0..index as u32 % 3).collect(),
            coefficients: vec![leaf.value / 9.0; index % 3],
        });
    tree.linear = Some(models.collect());
}

/// Any names and labels, with and without linear leaves and base scores.
pub fn any_model() -> impl Strategy<Value = Model> {
    let text = || vec(any::<char>(), 0..6).prop_map(String::from_iter);
    let label = prop_oneof![
        text().prop_map(Label::Text),
        any::<i64>().prop_map(Label::Int),
        any::<bool>().prop_map(Label::Bool),
        (-1e9..1e9).prop_map(Label::Float),
    ];
    let names = btree_set(text(), FEATURES);
    let parts = (vec(any_tree(), 0..4), names, vec(label, 0..5), text());
    (parts, any::<[bool; 3]>()).prop_map(|((trees, names, labels, path), flags)| {
        let mut model = model_of(trees, FEATURES);
        model.schema = Schema::named(names.into_iter().collect(), NameOrigin::Columns).unwrap();
        model.schema.set_labels(FEATURES - 1, labels.into());
        model.feature_infos[0] = FeatureInfo::Range {
            min: f64::NEG_INFINITY,
            max: 0.1,
        };
        model.feature_infos[FEATURES - 1] = FeatureInfo::Categories(vec![-1, 4, 0]);
        model.parameters = vec![("forcedsplits_filename".to_owned(), path.clone())];
        model.extensions.insert(path, 0.1.into());
        let [is_linear, has_base, is_forest] = flags;
        if is_linear {
            model.trees.iter_mut().for_each(make_linear);
        }
        model.base_scores.extend(has_base.then_some(1.0 / 3.0));
        model.average_output = is_forest;
        model
    })
}

thread_local! {
    /// How many trees this thread has run on a dataset's bins, to add them to its scores.
    pub static TREES_RUN: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}
