//! A tree in terms of bins, which scores binned rows with no need for their raw values.

use super::route::{Fork, Route};
use crate::binning::{BinColumn, Bins, FeatureBins};
use crate::data::MissingType;
use crate::dataset::Dataset;
use crate::model::{Child, Place, Rule, Tree};
use crate::router::{ByteNode, Router, Test};
use crate::threads::ForkJoinPool;
use crate::{simd, vectorised};

const CHUNK_ROWS: usize = 4096;
/// The router needs a column of flags for each split that is not on bytes. With more of them than
/// this, walking each row down the tree is faster.
const MAX_FLAG_COLUMNS: usize = 512;

#[derive(Clone, Debug, PartialEq)]
pub struct BinNode {
    /// A position among the dataset's usable features.
    pub feature: u32,
    pub fork: Fork,
    pub left: Child,
    pub right: Child,
}

/// It serves any dataset that has the bins of the one it was made for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BinTree {
    pub nodes: Vec<BinNode>,
}

impl BinTree {
    /// `None` if the bins cannot tell where every row goes, as when the tree was grown on others.
    pub fn from_tree(tree: &Tree, data: &Dataset) -> Option<Self> {
        let nodes = tree.nodes.iter().map(|node| {
            let position = data.position_of(node.feature as usize)?;
            let feature = &data.features()[position];
            let fork = match route_of(&node.rule, &feature.bins) {
                Some(route) => Fork::Bins(route),
                None if feature.raw.is_some() => Fork::Values(node.rule.clone()),
                None => return None,
            };
            Some(BinNode {
                feature: position as u32,
                fork,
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
            if engine.walks() {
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
            if engine.walks() {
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
        let mut child = if self.nodes.is_empty() {
            Child::leaf(0)
        } else {
            Child::node(0)
        };
        loop {
            let node = match child.place() {
                Place::Leaf(leaf) => return leaf as u32,
                Place::Node(index) => &self.nodes[index],
            };
            let feature = &data.features()[node.feature as usize];
            child = if node.fork.goes_left(feature, row) {
                node.left
            } else {
                node.right
            };
        }
    }
}

fn route_of(rule: &Rule, bins: &FeatureBins) -> Option<Route> {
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
            is_exact.then_some(Route::UpTo {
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
            (!left.contains(&0)).then(|| Route::among(left))
        }
        _ => None,
    }
}

/// Where the router finds a node's bytes.
enum Bytes<'a> {
    Stored(&'a [u8]),
    Flags(usize),
}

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
            let test = match (&data.features()[node.feature as usize].column, &node.fork) {
                (BinColumn::Dense(Bins::U8(bins)), Fork::Bins(route)) => {
                    bytes.push(Bytes::Stored(bins));
                    route.byte_test()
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

    fn walks(&self) -> bool {
        self.flagged.len() > MAX_FLAG_COLUMNS
    }

    fn columns(&self, first_row: usize, rows: usize) -> Columns<'_> {
        let mut flags = vec![0; self.flagged.len() * rows];
        for (node, flags) in self.flagged.iter().zip(flags.chunks_mut(rows)) {
            let feature = &self.data.features()[node.feature as usize];
            vectorised!(node.fork.flag_right(feature, first_row, flags));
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
