//! A tree in terms of bins, which scores binned rows with no need for their raw values.

use rustc_hash::FxHashMap;

use super::columns::read_bins;
use super::split_rule::{BinRule, SplitRule};
use crate::binning::{BinColumn, Bins, FeatureBins};
use crate::data::MissingType;
use crate::dataset::{BinnedFeature, Dataset};
use crate::model::{Child, Node, Place, Rule, Tree};
use crate::router::{ByteNode, Router, Test};
use crate::threads::ForkJoinPool;
use crate::tree::Split;
use crate::{simd, vectorised};

const CHUNK_ROWS: usize = 4096;
/// With more columns of flags than this, walking each row down the tree is faster.
const MAX_FLAG_COLUMNS: usize = 512;
/// The most bins for which a table of flags is made.
const MAX_TABLE: usize = 1 << 16;

#[derive(Clone, Debug, PartialEq)]
pub struct BinNode {
    /// A position among the dataset's usable features.
    pub feature: u32,
    pub rule: SplitRule,
    pub left: Child,
    pub right: Child,
}

impl BinNode {
    fn new(node: &Node, feature: u32, rule: SplitRule) -> Self {
        BinNode {
            feature,
            rule,
            left: node.left,
            right: node.right,
        }
    }
}

/// Where the router gets a byte for each row.
enum ByteColumn<'a> {
    Bins(&'a [u8]),
    /// 1 where a row goes right.
    Flag(&'a BinnedFeature, &'a SplitRule),
    /// Bit `i` is 1 where a row is not in set `i`. One look-up so serves up to eight splits.
    Sets(&'a BinnedFeature, Vec<&'a [u64]>),
}

impl ByteColumn<'_> {
    /// For sets, the byte of each bin.
    fn flags_by_bin(&self) -> Vec<u8> {
        let ByteColumn::Sets(feature, sets) = self else {
            return Vec::new();
        };
        let mut flags = vec![u8::MAX; feature.bins.num_bins()];
        for (bit, set) in sets.iter().enumerate() {
            BinRule::members(set).for_each(|bin| flags[bin as usize] &= !(1 << bit));
        }
        flags
    }
}

/// It works on any dataset that has the same bins as the one it was made for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BinTree {
    pub nodes: Vec<BinNode>,
}

impl BinTree {
    /// A tree that was just grown on `data`, given each node's leaf and split.
    pub fn new(tree: &Tree, splits: &[(usize, Split)], data: &Dataset) -> Self {
        let node = |(node, (_, split)): (&Node, &(usize, Split))| {
            let bins = &data.features()[split.feature as usize].bins;
            BinNode::new(node, split.feature, SplitRule::new(&split.condition, bins))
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
            Some(BinNode::new(node, position as u32, rule))
        });
        let nodes = nodes.collect::<Option<_>>()?;
        Some(BinTree { nodes })
    }

    /// Adds the value of each row's leaf to its score.
    pub fn add_values(&self, data: &Dataset, values: &[f64], out: &mut [f64], pool: &ForkJoinPool) {
        let add = |score: &mut f64, leaf: u32| *score += values[leaf as usize];
        self.route(data, out, pool, add, |router, columns, scores| {
            router.add_values(simd::level(), |node| columns[node as usize], values, scores);
        });
    }

    /// Writes each row's leaf.
    pub fn leaves(&self, data: &Dataset, out: &mut [u32], pool: &ForkJoinPool) {
        let set = |out: &mut u32, leaf: u32| *out = leaf;
        self.route(data, out, pool, set, |router, columns, leaves| {
            router.leaves(simd::level(), |node| columns[node as usize], leaves);
        });
    }

    /// Sends the rows down the tree a chunk at a time. `by_router` is given a column of bytes for
    /// each [`ByteColumn`].
    fn route<'a, T: Send>(
        &'a self,
        data: &'a Dataset,
        out: &mut [T],
        pool: &ForkJoinPool,
        by_row: impl Fn(&mut T, u32) + Sync,
        by_router: impl Fn(&Router, &[&[u8]], &mut [T]) + Sync,
    ) {
        let (nodes, sources) = self.byte_nodes(data);
        let is_stored = |source: &&ByteColumn| matches!(source, ByteColumn::Bins(_));
        let flagged = sources.len() - sources.iter().filter(is_stored).count();
        if flagged > MAX_FLAG_COLUMNS {
            return pool.for_each_chunk(out, CHUNK_ROWS, |first_row, out| {
                let rows = out.iter_mut().zip(first_row..);
                rows.for_each(|(out, row)| by_row(out, self.leaf_of(data, row)));
            });
        }
        let router = Router::new(nodes);
        let tables = Vec::from_iter(sources.iter().map(ByteColumn::flags_by_bin));
        pool.for_each_chunk(out, CHUNK_ROWS, |first_row, out| {
            let mut flags = vec![0; flagged * out.len()];
            let mut free = flags.chunks_mut(out.len());
            let mut next = || free.next().unwrap_or_default();
            let column = |(source, table): (&ByteColumn<'a>, &Vec<u8>)| match *source {
                ByteColumn::Bins(bins) => &bins[first_row..],
                ByteColumn::Flag(feature, rule) => {
                    let flags = next();
                    vectorised!(rule.flag_right(feature, first_row, flags));
                    &*flags
                }
                ByteColumn::Sets(feature, _) => {
                    let (flags, table) = (next(), table.as_slice());
                    read_bins(&feature.column, first_row, flags, |bin| table[bin as usize]);
                    &*flags
                }
            };
            let columns = Vec::from_iter(sources.iter().zip(&tables).map(column));
            by_router(&router, &columns, out);
        });
    }

    /// The tree as tests on columns of bytes.
    fn byte_nodes<'a>(&'a self, data: &'a Dataset) -> (Vec<ByteNode>, Vec<ByteColumn<'a>>) {
        let (mut columns, mut last_sets) = (Vec::new(), FxHashMap::default());
        let byte_node = |node: &'a BinNode| {
            let (feature, mut column) = (&data.features()[node.feature as usize], columns.len());
            let test = match (&feature.column, &node.rule) {
                (BinColumn::Dense(Bins::U8(bins)), SplitRule::Bins(rule)) => {
                    columns.push(ByteColumn::Bins(bins));
                    rule.byte_test()
                }
                (_, SplitRule::Bins(BinRule::Set(set))) if feature.bins.num_bins() <= MAX_TABLE => {
                    let (last, mut bit) = (last_sets.entry(node.feature).or_insert(column), 0);
                    if let Some(ByteColumn::Sets(_, sets)) = columns.get_mut(*last)
                        && sets.len() < u8::BITS as usize
                    {
                        (column, bit) = (*last, sets.len());
                        sets.push(set);
                    } else {
                        *last = column;
                        columns.push(ByteColumn::Sets(feature, vec![set]));
                    }
                    let (mask, threshold) = (1 << bit, 0);
                    Test::Above { mask, threshold }
                }
                (_, rule) => {
                    columns.push(ByteColumn::Flag(feature, rule));
                    Test::above(0)
                }
            };
            ByteNode {
                column: column as u32,
                test,
                left: node.left.0,
                right: node.right.0,
            }
        };
        (self.nodes.iter().map(byte_node).collect(), columns)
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
            let bounds = bins.upper_bounds();
            let last_left = bounds.partition_point(|bound| bound < threshold);
            let nan_goes_left = rule.goes_left(f64::NAN);
            let has_nan_bin = bins.missing_type() == MissingType::NaN;
            let is_exact = bounds.get(last_left) == Some(threshold)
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
            let left = Vec::from_iter(categories.iter().map(|&code| bins.bin_of(code.into())));
            (!left.contains(&0)).then(|| BinRule::set(left))
        }
        _ => None,
    }
}
