//! One tree's arrays in a file.

use super::document::{Document, Width, map};
use super::flat::FlatNode;
use crate::{Error, Result, ensure};

/// XGBoost's parent for the root.
const NO_PARENT: i64 = i32::MAX as i64;

pub fn write(id: usize, nodes: &[FlatNode], num_features: usize) -> Document {
    let integers =
        |width, field: fn(&FlatNode) -> i64| Document::integers(width, nodes.iter().map(field));
    let floats = |field: fn(&FlatNode) -> f32| Document::Floats(nodes.iter().map(field).collect());
    let mut parents = vec![NO_PARENT; nodes.len()];
    let [mut codes, mut owners, mut starts, mut sizes] = [const { Vec::new() }; 4];
    for (id, node) in (0..).zip(nodes) {
        for child in node.children.into_iter().flatten() {
            parents[child] = id;
        }
        if let Some(categories) = &node.categories {
            owners.push(id);
            starts.push(codes.len() as i64);
            sizes.push(categories.len() as i64);
            codes.extend(categories.iter().map(|&code| i64::from(code)));
        }
    }
    map! {
        "base_weights": floats(|node| node.base_weight),
        "categories": Document::Integers(Width::I32, codes),
        "categories_nodes": Document::Integers(Width::I32, owners),
        "categories_segments": Document::Integers(Width::I64, starts),
        "categories_sizes": Document::Integers(Width::I64, sizes),
        "default_left": integers(Width::U8, |node| node.default_left.into()),
        "id": Document::Integer(id as i64),
        "left_children": integers(Width::I32, |node| node.children.map_or(-1, |c| c[0] as i64)),
        "loss_changes": floats(|node| node.gain),
        "parents": Document::Integers(Width::I32, parents),
        "right_children": integers(Width::I32, |node| node.children.map_or(-1, |c| c[1] as i64)),
        "split_conditions": floats(|node| node.condition),
        "split_indices": integers(Width::I32, |node| node.feature.into()),
        "split_type": integers(Width::U8, |node| node.categories.is_some().into()),
        "sum_hessian": floats(|node| node.cover),
        "tree_param": map! {
            "num_deleted": 0,
            "num_feature": num_features,
            "num_nodes": nodes.len(),
            "size_leaf_vector": 1,
        },
    }
}

pub fn read(tree: &Document) -> Result<Vec<FlatNode>> {
    ensure!(
        tree.get("tree_param")?.count_or("size_leaf_vector", 1)? <= 1,
        Model,
        "it has vector leaves (multi_strategy='multi_output_tree'), which leafwise does not read"
    );
    let lefts = tree.integer_list("left_children")?;
    let check = |key: &str, length: usize| {
        ensure!(
            length == lefts.len(),
            Model,
            "{key} has {length} values for {} nodes",
            lefts.len()
        );
        Ok(())
    };
    let integers = |key| (tree.integer_list(key)).and_then(|v| check(key, v.len()).map(|()| v));
    let floats = |key| (tree.float_list(key)).and_then(|v| check(key, v.len()).map(|()| v));
    let (rights, features) = (integers("right_children")?, integers("split_indices")?);
    let (conditions, defaults) = (floats("split_conditions")?, integers("default_left")?);
    let (gains, covers) = (floats("loss_changes")?, floats("sum_hessian")?);
    let weights = floats("base_weights")?;
    let nodes = (0..lefts.len()).map(|id| FlatNode {
        children: (lefts[id] != -1).then_some([lefts[id] as usize, rights[id] as usize]),
        feature: features[id].try_into().unwrap_or(u32::MAX),
        condition: conditions[id],
        categories: None,
        default_left: defaults[id] != 0,
        gain: gains[id],
        cover: covers[id],
        base_weight: weights[id],
    });
    let mut nodes = Vec::from_iter(nodes);
    if tree.find("split_type").is_some() {
        read_categories(tree, integers("split_type")?, &mut nodes)?;
    }
    Ok(nodes)
}

fn read_categories(tree: &Document, kinds: &[i64], nodes: &mut [FlatNode]) -> Result<()> {
    let corrupt = || Error::Model("its sets of categories are corrupt".to_owned());
    // The sets follow one another, so that their sizes place them.
    let mut codes = tree.integer_list("categories")?;
    let sizes = tree.integer_list("categories_sizes")?;
    for (&id, &size) in tree.integer_list("categories_nodes")?.iter().zip(sizes) {
        let set = codes.split_off(..size as usize).ok_or_else(corrupt)?;
        let set = set.iter().map(|&code| u32::try_from(code).ok());
        let mut set: Vec<_> = Option::from_iter(set).ok_or_else(corrupt)?;
        set.sort_unstable();
        set.dedup();
        nodes.get_mut(id as usize).ok_or_else(corrupt)?.categories = Some(set);
    }
    let agrees = |(node, &kind): (&FlatNode, &i64)| {
        node.children.is_none() || kind == i64::from(node.categories.is_some())
    };
    let all_agree = nodes.iter().zip(kinds).all(agrees);
    all_agree.then_some(()).ok_or_else(corrupt)
}
