//! One tree's arrays in a file.

use super::document::{Document, Width, map};
use super::flat::FlatNode;
use crate::{Error, Result, ensure, fail};

/// XGBoost's parent for the root.
const NO_PARENT: i64 = i32::MAX as i64;

pub fn write(id: usize, nodes: &[FlatNode], num_features: usize) -> Document {
    let integers =
        |width, field: fn(&FlatNode) -> i64| Document::integers(width, nodes.iter().map(field));
    let floats = |field: fn(&FlatNode) -> f32| Document::Floats(nodes.iter().map(field).collect());
    let outputs = nodes[0].vector.len();
    let mut parents = vec![if outputs > 0 { -1 } else { NO_PARENT }; nodes.len()];
    let (mut rights, mut leaf_weights) = (Vec::new(), Vec::new());
    let [mut codes, mut owners, mut starts, mut sizes] = [const { Vec::new() }; 4];
    for (id, node) in (0..).zip(nodes) {
        for child in node.children.into_iter().flatten() {
            parents[child] = id;
        }
        // In place of a right child, a vector leaf has its place among the leaves.
        let place = leaf_weights.len().checked_div(outputs);
        let right = node.children.map(|[_, right]| right).or(place);
        rights.push(right.map_or(-1, |right| right as i64));
        if node.children.is_none() {
            leaf_weights.extend(&node.vector);
        }
        if let Some(categories) = &node.categories {
            owners.push(id);
            starts.push(codes.len() as i64);
            sizes.push(categories.len() as i64);
            codes.extend(categories.iter().map(|&code| i64::from(code)));
        }
    }
    let mut tree = map! {
        "base_weights": Document::Floats(nodes.iter().flat_map(FlatNode::weights).copied().collect()),
        "categories": Document::Integers(Width::I32, codes),
        "categories_nodes": Document::Integers(Width::I32, owners),
        "categories_segments": Document::Integers(Width::I64, starts),
        "categories_sizes": Document::Integers(Width::I64, sizes),
        "default_left": integers(Width::U8, |node| node.default_left.into()),
        "id": Document::Integer(id as i64),
        "left_children": integers(Width::I32, |node| node.children.map_or(-1, |c| c[0] as i64)),
        "loss_changes": floats(|node| node.gain),
        "parents": Document::Integers(Width::I32, parents),
        "right_children": Document::Integers(Width::I32, rights),
        "split_conditions": floats(|node| node.condition),
        "split_indices": integers(Width::I32, |node| node.feature.into()),
        "split_type": integers(Width::U8, |node| node.categories.is_some().into()),
        "sum_hessian": floats(|node| node.cover),
        "tree_param": map! {
            "num_deleted": 0,
            "num_feature": num_features,
            "num_nodes": nodes.len(),
            "size_leaf_vector": outputs.max(1),
        },
    };
    if let (Document::Map(entries), 1..) = (&mut tree, outputs) {
        entries.push(("leaf_weights".to_owned(), Document::Floats(leaf_weights)));
    }
    tree
}

/// The length of the vectors in a tree's leaves, or 1 if they hold numbers.
pub fn leaf_size(tree: &Document) -> Result<usize> {
    let size = tree.get("tree_param")?.count_or("size_leaf_vector", 1)?;
    Ok(size.max(1))
}

pub fn read(tree: &Document) -> Result<Vec<FlatNode>> {
    let outputs = leaf_size(tree)?;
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
    // Before XGBoost 3.2, trees with vector leaves had no statistics.
    let statistics = |key| match outputs > 1 && tree.find(key).is_none() {
        true => Ok(vec![0.0; lefts.len()]),
        false => floats(key),
    };
    let (gains, covers) = (statistics("loss_changes")?, statistics("sum_hessian")?);
    let weights = match outputs {
        1 => floats("base_weights")?,
        _ => vec![0.0; lefts.len()],
    };
    let nodes = (0..lefts.len()).map(|id| FlatNode {
        children: (lefts[id] != -1).then_some([lefts[id] as usize, rights[id] as usize]),
        feature: features[id].try_into().unwrap_or(u32::MAX),
        condition: conditions[id],
        categories: None,
        default_left: defaults[id] != 0,
        gain: gains[id],
        cover: covers[id],
        base_weight: weights[id],
        vector: Vec::new(),
    });
    let mut nodes = Vec::from_iter(nodes);
    if tree.find("split_type").is_some() {
        read_categories(tree, integers("split_type")?, &mut nodes)?;
    }
    if outputs > 1 {
        read_vectors(tree, rights, outputs, &mut nodes)?;
    }
    Ok(nodes)
}

/// Since XGBoost 3.2, leaves have a list of their own, and `base_weights` may be those of a sketch.
fn read_vectors(
    tree: &Document,
    places: &[i64],
    outputs: usize,
    nodes: &mut [FlatNode],
) -> Result<()> {
    let (of_nodes, of_leaves) = (
        tree.float_list("base_weights")?,
        tree.float_list("leaf_weights")?,
    );
    let is_complete = Some(of_nodes.len()) == nodes.len().checked_mul(outputs);
    let leaves = nodes.iter().filter(|node| node.children.is_none()).count();
    ensure!(
        nodes.len() < 2 * leaves && (is_complete || of_leaves.len() / outputs >= leaves),
        Model,
        "its nodes do not have {outputs} values each"
    );
    for (id, node) in nodes.iter_mut().enumerate() {
        node.vector = if node.children.is_none() && !of_leaves.is_empty() {
            match of_leaves.chunks_exact(outputs).nth(places[id] as usize) {
                Some(vector) => vector.to_vec(),
                None => fail!(Model, "leaf {id} has no values in leaf_weights"),
            }
        } else if is_complete {
            of_nodes[id * outputs..][..outputs].to_vec()
        } else {
            vec![0.0; outputs]
        };
    }
    Ok(())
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
