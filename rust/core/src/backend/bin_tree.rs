//! A tree in terms of bins, which scores binned rows with no need for their raw values.

use super::split_rule::{BinRule, SplitRule};
use crate::binning::{BinColumn, Bins, FeatureBins};
use crate::data::MissingType;
use crate::dataset::Dataset;
use crate::model::{Child, Node, Place, Rule, Tree};
use crate::params::TreeMethod;
use crate::router::{ByteNode, Router, Test};
use crate::threads::ForkJoinPool;
use crate::tree::{Feature, Rules, Split};
use crate::{simd, vectorised};

const CHUNK_ROWS: usize = 4096;
/// The router needs a column of flags for each split that is not on bytes. With more of them than
/// this, walking each row down the tree is faster.
const MAX_FLAG_COLUMNS: usize = 512;

#[derive(Clone, Debug, PartialEq)]
pub struct BinNode {
    /// A position among the dataset's usable features.
    pub feature: u32,
    pub rule: SplitRule,
    pub left: Child,
    pub right: Child,
}

/// It works on any dataset that has the same bins as the one it was made for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BinTree {
    pub nodes: Vec<BinNode>,
}

impl BinTree {
    /// A tree that was just grown under these rules, given the split of each node.
    pub fn new(tree: &Tree, splits: impl Iterator<Item = Split>, rules: &Rules) -> Self {
        let node = |(node, split): (&Node, Split)| {
            let bins = &rules.data.features()[split.feature as usize].bins;
            // Under `approx`, no other dataset or tree has this tree's bins.
            let by_value = rules.params.tree_method == TreeMethod::Approx && !bins.is_categorical();
            let rule = match by_value {
                true => SplitRule::Values(node.rule.clone()),
                false => SplitRule::new(&split.condition, bins),
            };
            BinNode {
                feature: split.feature,
                rule,
                left: node.left,
                right: node.right,
            }
        };
        let nodes = tree.nodes.iter().zip(splits).map(node).collect();
        BinTree { nodes }
    }

    /// `None` if the bins cannot tell where every row goes, as when the tree was grown on others.
    pub fn from_tree(tree: &Tree, data: &Dataset) -> Option<Self> {
        let nodes = tree.nodes.iter().map(|node| {
            let position = data.position_of(node.feature as usize)?;
            let feature = &data.features()[position];
            let rule = match bin_rule_of(&node.rule, &feature.bins) {
                Some(bin_rule) => SplitRule::Bins(bin_rule),
                None if feature.raw.is_some() => SplitRule::Values(node.rule.clone()),
                None => return None,
            };
            Some(BinNode {
                feature: position as u32,
                rule,
                left: node.left,
                right: node.right,
            })
        });
        Some(BinTree {
            nodes: nodes.collect::<Option<_>>()?,
        })
    }

    /// Adds the value of each row's leaf to its score.
    pub fn add_values(
        &self,
        data: &Dataset,
        values: &[f64],
        scores: &mut [f64],
        pool: &ForkJoinPool,
    ) {
        let engine = Engine::new(self, data);
        pool.for_each_chunk(scores, CHUNK_ROWS, |first_row, scores| {
            if engine.walks_rows() {
                let rows = scores.iter_mut().zip(first_row..);
                rows.for_each(|(score, row)| *score += values[self.leaf_of(data, row) as usize]);
            } else {
                let columns = engine.columns(first_row, scores.len());
                engine
                    .router
                    .add_values(simd::level(), |node| columns.get(node), values, scores);
            }
        });
    }

    /// Writes each row's leaf.
    pub fn leaves(&self, data: &Dataset, leaves: &mut [u32], pool: &ForkJoinPool) {
        let engine = Engine::new(self, data);
        pool.for_each_chunk(leaves, CHUNK_ROWS, |first_row, leaves| {
            if engine.walks_rows() {
                let rows = leaves.iter_mut().zip(first_row..);
                rows.for_each(|(leaf, row)| *leaf = self.leaf_of(data, row));
            } else {
                let columns = engine.columns(first_row, leaves.len());
                engine
                    .router
                    .leaves(simd::level(), |node| columns.get(node), leaves);
            }
        });
    }

    /// For each node, what [`enforce_monotone`](crate::tree::enforce_monotone) needs.
    pub fn thresholds<'a>(
        &'a self,
        features: &'a [Feature],
    ) -> impl Iterator<Item = (usize, &'a Feature, Option<(u32, bool)>)> {
        self.nodes
            .iter()
            .zip(self.split_leaves())
            .map(|(node, leaf)| {
                let feature = &features[node.feature as usize];
                let SplitRule::Bins(rule @ BinRule::Threshold { threshold, .. }) = &node.rule
                else {
                    return (leaf, feature, None);
                };
                let missing_left = feature.missing_bin.is_some_and(|bin| rule.goes_left(bin));
                (leaf, feature, Some((*threshold, missing_left)))
            })
    }

    /// For each node of a grown tree, the leaf that was split to make it.
    pub fn split_leaves(&self) -> Vec<usize> {
        // A left child keeps its parent's leaf index.
        let mut leaves = vec![0; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate() {
            for (child, leaf) in [(node.left, leaves[index]), (node.right, index + 1)] {
                if let Place::Node(child) = child.place() {
                    leaves[child] = leaf;
                }
            }
        }
        leaves
    }

    fn leaf_of(&self, data: &Dataset, row: usize) -> u32 {
        let mut child = match self.nodes.len() {
            0 => Child::leaf(0),
            _ => Child::node(0),
        };
        loop {
            let node = match child.place() {
                Place::Leaf(leaf) => return leaf as u32,
                Place::Node(index) => &self.nodes[index],
            };
            let feature = &data.features()[node.feature as usize];
            let goes_left = node.rule.goes_left(feature, row);
            child = if goes_left { node.left } else { node.right };
        }
    }
}

fn bin_rule_of(rule: &Rule, bins: &FeatureBins) -> Option<BinRule> {
    match rule {
        Rule::Numerical { threshold, .. } if !bins.is_categorical() => {
            let last_left = bins
                .upper_bounds()
                .partition_point(|bound| bound < threshold);
            let nan_goes_left = rule.goes_left(f64::NAN);
            let has_nan_bin = bins.missing_type() == MissingType::NaN;
            let is_exact = bins.upper_bounds().get(last_left) == Some(threshold)
                && (has_nan_bin || nan_goes_left == rule.goes_left(0.0));
            let zero_flips = (bins.zero_bin() as usize <= last_left) != rule.goes_left(0.0);
            let flipped = match (zero_flips, has_nan_bin && nan_goes_left) {
                (false, false) => None,
                (true, false) => Some(bins.zero_bin()),
                (false, true) => Some(bins.num_bins() as u32 - 1),
                (true, true) => return None,
            };
            is_exact.then_some(BinRule::Threshold {
                threshold: last_left as u32,
                flipped,
            })
        }
        Rule::Categorical {
            categories,
            default_left: false,
            ..
        } if bins.is_categorical() => {
            let left: Vec<u32> = categories
                .iter()
                .map(|&code| bins.bin_of(code.into()))
                .collect();
            (!left.contains(&0)).then(|| BinRule::set(left))
        }
        _ => None,
    }
}

/// Where the router finds a node's bytes.
enum Bytes<'a> {
    Stored(&'a [u8]),
    /// Worked out for each chunk of rows, as 1 where a row goes right.
    Flags(usize),
}

/// A tree compiled for the vector [`Router`], which reads a byte for each node and row.
struct Engine<'a> {
    data: &'a Dataset,
    router: Router,
    bytes: Vec<Bytes<'a>>,
    flagged: Vec<&'a BinNode>,
}

impl<'a> Engine<'a> {
    fn new(tree: &'a BinTree, data: &'a Dataset) -> Self {
        let (mut bytes, mut flagged, mut nodes) = (Vec::new(), Vec::new(), Vec::new());
        for (node, column) in tree.nodes.iter().zip(0..) {
            let test = match (&data.features()[node.feature as usize].column, &node.rule) {
                (BinColumn::Dense(Bins::U8(bins)), SplitRule::Bins(bin_rule)) => {
                    bytes.push(Bytes::Stored(bins));
                    bin_rule.byte_test()
                }
                _ => {
                    bytes.push(Bytes::Flags(flagged.len()));
                    flagged.push(node);
                    Test::above(0)
                }
            };
            nodes.push(ByteNode {
                column,
                test,
                left: node.left.0,
                right: node.right.0,
            });
        }
        Engine {
            data,
            router: Router::new(nodes),
            bytes,
            flagged,
        }
    }

    fn walks_rows(&self) -> bool {
        self.flagged.len() > MAX_FLAG_COLUMNS
    }

    fn columns(&self, first_row: usize, rows: usize) -> Columns<'_> {
        let mut flags = vec![0; self.flagged.len() * rows];
        for (node, flags) in self.flagged.iter().zip(flags.chunks_mut(rows)) {
            let feature = &self.data.features()[node.feature as usize];
            vectorised!(node.rule.flag_right(feature, first_row, flags));
        }
        Columns {
            bytes: &self.bytes,
            flags,
            first_row,
            rows,
        }
    }
}

/// Every node's bytes for one chunk of rows.
struct Columns<'a> {
    bytes: &'a [Bytes<'a>],
    flags: Vec<u8>,
    first_row: usize,
    rows: usize,
}

impl Columns<'_> {
    #[inline(always)]
    fn get(&self, node: u32) -> &[u8] {
        match self.bytes[node as usize] {
            Bytes::Stored(bins) => &bins[self.first_row..],
            Bytes::Flags(index) => &self.flags[index * self.rows..],
        }
    }
}
