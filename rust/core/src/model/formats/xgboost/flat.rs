//! A tree as XGBoost holds it: nodes and leaves in one array, with single-precision numbers.

use crate::data::{MissingType, ZERO_THRESHOLD};
use crate::model::{Child, Leaf, Node, Place, Rule, Tree};
use crate::{Result, ensure, fail};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FlatNode {
    /// The ids of the left and right children; `None` in a leaf.
    pub children: Option<[usize; 2]>,
    pub feature: u32,
    /// A leaf's value, or the number that a value must be below to go left.
    pub condition: f32,
    /// In a categorical split, the codes that go right.
    pub categories: Option<Vec<u32>>,
    pub default_left: bool,
    pub gain: f32,
    /// The sum of hessians.
    pub cover: f32,
    pub base_weight: f32,
    /// In a tree with vector leaves, the node's value for each output.
    pub vector: Vec<f32>,
}

impl FlatNode {
    /// Its value for each output that its tree adds to.
    pub fn weights(&self) -> &[f32] {
        match self.vector.is_empty() {
            true => std::slice::from_ref(&self.base_weight),
            false => &self.vector,
        }
    }

    /// The children for rows that meet the condition, that fail it, and that lack the feature.
    pub fn branches(&self) -> Option<[usize; 3]> {
        let [left, right] = self.children?;
        let missing = if self.default_left { left } else { right };
        Some(match self.categories {
            Some(_) => [right, left, missing],
            None => [left, right, missing],
        })
    }
}

/// The threshold for which `value <= threshold` just when `(value as f32) < condition`.
pub fn threshold_below(condition: f32) -> f64 {
    let middle = (f64::from(condition.next_down()) + f64::from(condition)) / 2.0;
    if (middle as f32) < condition {
        middle
    } else {
        middle.next_down()
    }
}

/// The condition that routes every single-precision value as `threshold` does.
fn condition_above(threshold: f64) -> f32 {
    if (-ZERO_THRESHOLD..0.0).contains(&threshold) {
        // The bound below the bin of zero.
        return 0.0;
    }
    let nearest = threshold as f32;
    let is_above = f64::from(nearest) > threshold;
    single(if is_above { nearest } else { nearest.next_up() }.into())
}

/// The nearest finite single-precision number, as JSON holds no other.
pub fn single(value: f64) -> f32 {
    if value.is_nan() {
        return 0.0;
    }
    (value as f32).clamp(f32::MIN, f32::MAX)
}

/// A split's children in XGBoost's order, in which listed categories go right.
fn sides(node: &Node) -> [Child; 2] {
    if node.rule.is_categorical() {
        [node.right, node.left]
    } else {
        [node.left, node.right]
    }
}

/// XGBoost's id for each leaf. Each split, in turn, gives its children the next two ids.
pub fn leaf_ids(tree: &Tree) -> Vec<usize> {
    let mut ids = vec![0; tree.num_leaves()];
    for (id, child) in (1..).zip(tree.nodes.iter().flat_map(sides)) {
        if let Place::Leaf(leaf) = child.place() {
            ids[leaf] = id;
        }
    }
    ids
}

/// The splits and leaves in the order of their ids.
pub fn by_id(tree: &Tree) -> impl Iterator<Item = Child> {
    std::iter::once(tree.root()).chain(tree.nodes.iter().flat_map(sides))
}

/// The tree's nodes by id, with its leaf values multiplied by `scale`.
pub fn flatten(tree: &Tree, scale: f64) -> Result<Vec<FlatNode>> {
    ensure!(
        tree.linear.is_none(),
        Model,
        "XGBoost has no linear leaves (linear_tree)"
    );
    let flat = by_id(tree).map(|child| {
        let Leaf { value, weight, .. } = tree.statistics(child);
        let flat = match child.place() {
            Place::Leaf(_) => {
                let condition = (value * scale) as f32;
                ensure!(
                    condition.is_finite(),
                    Model,
                    "the leaf value {value:e} is too large for XGBoost's single precision"
                );
                FlatNode {
                    condition,
                    base_weight: condition,
                    ..FlatNode::default()
                }
            }
            Place::Node(index) => FlatNode {
                children: Some([2 * index + 1, 2 * index + 2]),
                base_weight: single(value / tree.shrinkage),
                ..flatten_split(&tree.nodes[index])?
            },
        };
        Ok(FlatNode {
            cover: single(weight),
            ..flat
        })
    });
    flat.collect()
}

fn flatten_split(node: &Node) -> Result<FlatNode> {
    let missing_goes_left = node.rule.goes_left(f64::NAN);
    let mut flat = FlatNode {
        feature: node.feature,
        gain: single(node.gain.into()),
        default_left: missing_goes_left != node.rule.is_categorical(),
        ..FlatNode::default()
    };
    match &node.rule {
        Rule::Numerical { threshold, .. } => {
            ensure!(
                node.rule.goes_left(0.0) == (0.0 <= *threshold),
                Model,
                "XGBoost cannot treat zero as missing (zero_as_missing)"
            );
            flat.condition = condition_above(*threshold);
        }
        Rule::Categorical { categories, .. } => {
            ensure!(
                categories.last() < Some(&(1 << f32::MANTISSA_DIGITS)),
                Model,
                "XGBoost takes no category code above 16777215"
            );
            flat.categories = Some(categories.clone());
        }
    }
    Ok(flat)
}

/// The tree under node 0, not yet validated. Pruned nodes, which nothing reaches, are dropped.
pub fn unflatten(mut flat: Vec<FlatNode>, scale: f64) -> Result<Tree> {
    let (mut splits, mut leaves): (Vec<_>, Vec<_>) =
        (reached(&flat)?.into_iter()).partition(|&id| flat[id].children.is_some());
    // In the order in which they were made, so that `flatten` gives the same ids back.
    splits.sort_by_key(|&id| (id != 0, flat[id].children));
    leaves.sort_unstable();
    let mut places = vec![Child(0); flat.len()];
    (splits.iter().enumerate()).for_each(|(index, &id)| places[id] = Child::node(index));
    (leaves.iter().enumerate()).for_each(|(index, &id)| places[id] = Child::leaf(index));
    let leaves = leaves.iter().map(|&id| Leaf {
        value: f64::from(flat[id].condition) * scale,
        weight: flat[id].cover.into(),
        count: 0,
    });
    let leaves = leaves.collect();
    let nodes = splits.iter().map(|&id| {
        let [left, right, missing] = flat[id].branches().unwrap_or_default();
        let (node, default_left) = (&mut flat[id], missing == left);
        let rule = match node.categories.take() {
            Some(categories) => Rule::Categorical {
                categories,
                missing: MissingType::NaN,
                default_left,
            },
            None => Rule::Numerical {
                threshold: threshold_below(node.condition),
                missing: MissingType::NaN,
                default_left,
            },
        };
        Node {
            feature: node.feature,
            rule,
            left: places[left],
            right: places[right],
            gain: node.gain,
            value: node.base_weight.into(),
            weight: node.cover.into(),
            count: 0,
        }
    });
    Ok(Tree {
        nodes: nodes.collect(),
        leaves,
        shrinkage: 1.0,
        linear: None,
    })
}

/// Numbers the nodes level by level and from left to right, as XGBoost's depth-wise growth does.
pub fn by_level(mut flat: Vec<FlatNode>) -> Result<Vec<FlatNode>> {
    let mut next = 1;
    let nodes = reached(&flat)?.into_iter().map(|id| {
        let mut node = std::mem::take(&mut flat[id]);
        if let Some(children) = &mut node.children {
            (*children, next) = ([next, next + 1], next + 2);
        }
        node
    });
    Ok(nodes.collect())
}

/// The ids under node 0, breadth first.
fn reached(flat: &[FlatNode]) -> Result<Vec<usize>> {
    let (mut ids, mut seen, mut next) = (vec![0], vec![false; flat.len()], 0);
    while let Some(&id) = ids.get(next) {
        let Some(seen @ false) = seen.get_mut(id) else {
            fail!(Model, "node {id} is out of range, shared or in a cycle");
        };
        *seen = true;
        ids.extend(flat[id].children.into_iter().flatten());
        next += 1;
    }
    Ok(ids)
}
