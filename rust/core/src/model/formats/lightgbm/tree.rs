//! One tree's block of lines.

use super::fields::{Fields, write_line};
use crate::data::MissingType;
use crate::model::{Child, Leaf, LinearLeaf, Node, Rule, Tree};
use crate::{Result, ensure, fail};

const CATEGORICAL: u8 = 1;
const DEFAULT_LEFT: u8 = 2;

/// How a file holds its categorical splits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sets {
    /// LightGBM's: a bit for every code up to the largest, with missing values on the right.
    Bits,
    /// Ours: the codes themselves, with missing values on either side.
    Codes,
}

impl Sets {
    fn key(self) -> &'static str {
        match self {
            Sets::Bits => "cat_threshold",
            Sets::Codes => "cat_codes",
        }
    }
}

/// The 32-bit words that [`Sets::Bits`] needs for these codes.
pub fn words_for(codes: &[u32]) -> usize {
    codes.last().map_or(1, |&last| last as usize / 32 + 1)
}

fn decision_type(rule: &Rule) -> u8 {
    u8::from(rule.is_categorical()) * CATEGORICAL
        + u8::from(rule.default_left()) * DEFAULT_LEFT
        + ((rule.missing() as u8) << 2)
}

pub fn write(index: usize, tree: &Tree, sets: Sets) -> String {
    let (mut boundaries, mut stored) = (vec![0], Vec::new());
    let mut thresholds = Vec::with_capacity(tree.nodes.len());
    for node in &tree.nodes {
        match &node.rule {
            Rule::Numerical { threshold, .. } => thresholds.push(*threshold),
            Rule::Categorical { categories, .. } => {
                thresholds.push((boundaries.len() - 1) as f64);
                store_set(&mut stored, categories, sets);
                boundaries.push(stored.len());
            }
        }
    }
    let (nodes, leaves) = (tree.nodes.iter(), tree.leaves.iter());
    let mut text = String::with_capacity(300 + 130 * leaves.len());
    let out = &mut text;
    macro_rules! line {
        ($key:literal, $items:ident, |$item:ident| $value:expr) => {
            write_line(out, $key, $items.clone().map(|$item| $value))
        };
    }
    write_line(out, "Tree", [index]);
    write_line(out, "num_leaves", [leaves.len()]);
    write_line(out, "num_cat", [boundaries.len() - 1]);
    line!("split_feature", nodes, |node| node.feature);
    line!("split_gain", nodes, |node| node.gain);
    write_line(out, "threshold", thresholds);
    line!("decision_type", nodes, |node| decision_type(&node.rule));
    line!("left_child", nodes, |node| node.left.0);
    line!("right_child", nodes, |node| node.right.0);
    line!("leaf_value", leaves, |leaf| leaf.value);
    line!("leaf_weight", leaves, |leaf| leaf.weight);
    line!("leaf_count", leaves, |leaf| leaf.count);
    line!("internal_value", nodes, |node| node.value);
    line!("internal_weight", nodes, |node| node.weight);
    line!("internal_count", nodes, |node| node.count);
    if boundaries.len() > 1 {
        write_line(out, "cat_boundaries", boundaries);
        write_line(out, sets.key(), stored);
    }
    write_line(out, "is_linear", [u8::from(tree.linear.is_some())]);
    if let Some(linear) = &tree.linear {
        let models = linear.iter();
        line!("leaf_const", models, |model| model.constant);
        line!("num_features", models, |model| model.features.len());
        let features = linear.iter().flat_map(|model| &model.features);
        line!("leaf_features", features, |feature| *feature);
        let coefficients = linear.iter().flat_map(|model| &model.coefficients);
        line!("leaf_coeff", coefficients, |coefficient| *coefficient);
    }
    write_line(out, "shrinkage", [tree.shrinkage]);
    text + "\n\n"
}

fn store_set(stored: &mut Vec<u32>, codes: &[u32], sets: Sets) {
    if sets == Sets::Codes {
        return stored.extend(codes);
    }
    let start = stored.len();
    stored.resize(start + words_for(codes), 0);
    for &code in codes {
        stored[start + code as usize / 32] |= 1 << (code % 32);
    }
}

/// The tree as the block gives it, not yet validated.
pub fn read(block: &[u8], sets: Sets) -> Result<Tree> {
    let fields = Fields::parse(block);
    ensure!(
        !fields.repeats("num_leaves"),
        Model,
        "it runs into the next tree"
    );
    let count: usize = fields.number("num_leaves")?;
    ensure!(count > 0, Model, "it has no leaves");
    let values = fields.list("leaf_value", count)?;
    let weights = fields.list_or_zeros("leaf_weight", count)?;
    let counts = fields.list_or_zeros("leaf_count", count)?;
    let leaves = (0..count).map(|leaf| Leaf {
        value: values[leaf],
        weight: weights[leaf],
        count: counts[leaf],
    });
    let is_linear = fields.number_or("is_linear", 0_u8)? != 0;
    Ok(Tree {
        nodes: read_nodes(&fields, count - 1, sets)?,
        leaves: leaves.collect(),
        shrinkage: fields.number_or("shrinkage", 1.0)?,
        linear: is_linear.then(|| read_linear(&fields, count)).transpose()?,
    })
}

fn read_nodes(fields: &Fields, count: usize, sets: Sets) -> Result<Vec<Node>> {
    let features = fields.list("split_feature", count)?;
    let thresholds = fields.list("threshold", count)?;
    let decisions: Vec<u8> = fields.list("decision_type", count)?;
    let lefts = fields.list("left_child", count)?;
    let rights = fields.list("right_child", count)?;
    let gains = fields.list_or_zeros("split_gain", count)?;
    let values = fields.list_or_zeros("internal_value", count)?;
    let weights = fields.list_or_zeros("internal_weight", count)?;
    let counts = fields.list_or_zeros("internal_count", count)?;
    let mut category_sets = read_sets(fields, sets)?;
    let mut nodes = Vec::with_capacity(count);
    for index in 0..count {
        let (decision, threshold): (u8, f64) = (decisions[index], thresholds[index]);
        let Some(missing) = MissingType::from_code(decision >> 2) else {
            fail!(
                Model,
                "node {index} has an unknown decision_type, {decision}"
            );
        };
        let default_left = decision & DEFAULT_LEFT != 0;
        let rule = if decision & CATEGORICAL == 0 {
            Rule::Numerical {
                threshold,
                default_left,
                missing,
            }
        } else {
            // Each set serves one node, so that memory stays in proportion to the file.
            let set = category_sets.get_mut(threshold as usize);
            let Some(categories) = set.filter(|_| threshold >= 0.0).and_then(Option::take) else {
                fail!(Model, "node {index} has no set of categories of its own");
            };
            Rule::Categorical {
                categories,
                missing,
                default_left: default_left && sets == Sets::Codes,
            }
        };
        nodes.push(Node {
            feature: features[index],
            rule,
            left: Child(lefts[index]),
            right: Child(rights[index]),
            gain: gains[index],
            value: values[index],
            weight: weights[index],
            count: counts[index],
        });
    }
    Ok(nodes)
}

fn read_sets(fields: &Fields, sets: Sets) -> Result<Vec<Option<Vec<u32>>>> {
    let count = fields.number_or("num_cat", 0_u32)? as usize;
    if count == 0 {
        return Ok(Vec::new());
    }
    let boundaries: Vec<usize> = fields.list("cat_boundaries", count + 1)?;
    ensure!(
        boundaries.is_sorted(),
        Model,
        "cat_boundaries do not ascend"
    );
    let stored: Vec<u32> = fields.list(sets.key(), boundaries[count])?;
    let each = boundaries.windows(2).map(|ends| &stored[ends[0]..ends[1]]);
    each.map(|set| match sets {
        Sets::Bits => codes_of(set).map(Some),
        Sets::Codes => Ok(Some(set.to_vec())),
    })
    .collect()
}

fn codes_of(words: &[u32]) -> Result<Vec<u32>> {
    ensure!(
        words.len() <= 1 << 26,
        Model,
        "a category code is too large"
    );
    let mut codes = Vec::with_capacity(words.iter().map(|word| word.count_ones() as usize).sum());
    for (index, &(mut word)) in words.iter().enumerate() {
        while word != 0 {
            codes.push(index as u32 * 32 + word.trailing_zeros());
            word &= word - 1;
        }
    }
    Ok(codes)
}

fn read_linear(fields: &Fields, count: usize) -> Result<Vec<LinearLeaf>> {
    let constants = fields.list("leaf_const", count)?;
    let sizes: Vec<u32> = fields.list_or_zeros("num_features", count)?;
    let total = sizes.iter().map(|&size| size as usize).sum();
    let mut features = fields.list("leaf_features", total)?.into_iter();
    let mut coefficients = fields.list("leaf_coeff", total)?.into_iter();
    let models = constants.into_iter().zip(sizes);
    let models = models.map(|(constant, size)| LinearLeaf {
        constant,
        features: features.by_ref().take(size as usize).collect(),
        coefficients: coefficients.by_ref().take(size as usize).collect(),
    });
    Ok(models.collect())
}
