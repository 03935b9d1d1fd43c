//! Linear trees: a linear model in each leaf, on the numerical features along its path.

mod solve;

use std::collections::BTreeMap;
use std::ops::Range;

pub use solve::solve;

use super::leaves::{LeafRows, group_by_leaf};
use crate::backend::TreeInput;
use crate::data::ZERO_THRESHOLD;
use crate::dataset::{Compact, Dataset};
use crate::model::{LinearLeaf, Place, Tree};
use crate::params::Params;
use crate::threads::ForkJoinPool;
use crate::{Result, fail};

/// Rows that are grouped by leaf together. Their values stay in the second-level cache.
const BLOCK: usize = 4096;

/// A feature's raw values, which the dataset keeps if it was built for linear trees.
pub fn raw_column(data: &Dataset, feature: u32) -> Result<&Compact> {
    let position = data.position_of(feature as usize);
    match position.and_then(|position| data.features()[position].raw.as_ref()) {
        Some(values) => Ok(values),
        None => fail!(
            Parameter,
            "linear trees need raw values that this dataset did not keep; build it with \
             linear_tree set in its parameters"
        ),
    }
}

/// Makes each leaf a linear model with no features.
pub fn make_constant(tree: &mut Tree) {
    let constant = tree.leaves.iter().map(|leaf| LinearLeaf {
        constant: leaf.value,
        ..LinearLeaf::default()
    });
    tree.linear = Some(constant.collect());
}

/// Fits the models of all leaves but those in `constant`.
pub fn fit(
    tree: &mut Tree,
    constant: &[usize],
    input: TreeInput<'_>,
    data: &Dataset,
    params: &Params,
    rows: &impl LeafRows,
    pool: &ForkJoinPool,
) -> Result<()> {
    let features = path_features(tree, &params.monotone_constraints);
    let mut inputs = Vec::new();
    for (leaf, features) in features.iter().enumerate() {
        if let (Some(features), Err(_)) = (features, constant.binary_search(&leaf)) {
            let columns = features.iter().map(|&feature| raw_column(data, feature));
            inputs.push((leaf, columns.collect::<Result<_>>()?));
        }
    }
    let solutions = solve(&inputs, input, params.linear_lambda, rows, pool);
    make_constant(tree);
    for (&(leaf, _), solution) in inputs.iter().zip(solutions) {
        if let (Some(solution), Some(models)) = (solution, &mut tree.linear) {
            let terms = features[leaf].iter().flatten().zip(&solution[1..]);
            let terms = terms.filter(|(_, coefficient)| coefficient.abs() > ZERO_THRESHOLD);
            let (features, coefficients) = terms.map(|(&feature, &value)| (feature, value)).unzip();
            models[leaf] = LinearLeaf {
                constant: solution[0],
                features,
                coefficients,
            };
        }
    }
    Ok(())
}

/// Each leaf's numerical features, ascending, or `None` if it lies under a constrained one.
///
/// Such a leaf must stay constant to keep its order among its neighbours. The others are free: no
/// change of a constrained feature can move a row out of them, or alter their output.
fn path_features(tree: &Tree, constraints: &[i8]) -> Vec<Option<Vec<u32>>> {
    let mut by_leaf = vec![None; tree.num_leaves()];
    let mut pending = vec![(tree.root(), Vec::new())];
    while let Some((child, mut features)) = pending.pop() {
        let node = match child.place() {
            Place::Node(node) => &tree.nodes[node],
            Place::Leaf(leaf) => {
                by_leaf[leaf] = Some(features);
                continue;
            }
        };
        if constraints.get(node.feature as usize).unwrap_or(&0) != &0 {
            continue;
        }
        if let Err(place) = features.binary_search(&node.feature)
            && !node.rule.is_categorical()
        {
            features.insert(place, node.feature);
        }
        pending.extend([(node.left, features.clone()), (node.right, features)]);
    }
    by_leaf
}

/// The columns that are read for more than an eighth of the rows, and so in nearly every cache
/// line. `leaves` gives each leaf's number of rows and its columns.
fn dense_columns<'a, 'b: 'a>(
    leaves: impl Iterator<Item = (usize, &'a Vec<&'b Compact>)>,
) -> Vec<&'b Compact> {
    let (mut readers, mut total) = (BTreeMap::new(), 0);
    for (rows, columns) in leaves {
        total += rows;
        for &column in columns {
            let address = std::ptr::from_ref(column);
            readers.entry(address).or_insert((column, 0)).1 += rows;
        }
    }
    let dense = readers.into_values().filter(|&(_, rows)| 8 * rows > total);
    dense.map(|(column, _)| column).collect()
}

/// Reads some rows of each column in order, which brings them to the cache much faster than the
/// leaves' scattered reads would.
fn fetch(columns: &[&Compact], rows: Range<usize>) {
    for column in columns {
        let lines = column.bytes_of(rows.clone()).iter().step_by(64);
        std::hint::black_box(lines.fold(0, |bits, byte| bits ^ byte));
    }
}

/// Adds `sign` times the tree's output to each row's score, given its leaf. The arithmetic is that
/// of [`Tree::leaf_output`], done for all of a block's rows in one leaf at a time.
pub fn add_outputs<'a>(
    tree: &Tree,
    column: impl Fn(u32) -> Result<&'a Compact>,
    leaves: &[u32],
    sign: f64,
    scores: &mut [f64],
    pool: &ForkJoinPool,
) -> Result<()> {
    let models = tree.linear.as_deref().unwrap_or_default();
    let columns = |model: &LinearLeaf| model.features.iter().map(|&f| column(f)).collect();
    let columns: Vec<Vec<&Compact>> = models.iter().map(columns).collect::<Result<_>>()?;
    let counts = tree.leaves.iter().map(|leaf| leaf.count as usize);
    let dense = dense_columns(counts.zip(&columns));
    pool.for_each_chunk(scores, BLOCK, |first, scores| {
        fetch(&dense, first..first + scores.len());
        let mut order = [0; BLOCK];
        let starts = group_by_leaf(&leaves[first..][..scores.len()], models.len(), &mut order);
        let mut outputs = Vec::new();
        for (leaf, (model, columns)) in models.iter().zip(&columns).enumerate() {
            let rows = &order[starts[leaf] as usize..starts[leaf + 1] as usize];
            outputs.clear();
            outputs.resize(rows.len(), model.constant);
            for (column, coefficient) in columns.iter().zip(&model.coefficients) {
                column.gather(first, rows, &mut outputs, |output, value| {
                    *output += coefficient * value
                });
            }
            for (&output, &row) in outputs.iter().zip(rows) {
                let constant = tree.leaves[leaf].value;
                let output = if output.is_finite() { output } else { constant };
                scores[row as usize] += sign * output;
            }
        }
    });
    Ok(())
}
