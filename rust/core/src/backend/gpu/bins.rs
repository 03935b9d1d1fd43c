//! A dataset's bins on the device, and splits and trees in terms of them.
//!
//! Features of like width are packed into 64-bit words, as many as fit one local histogram: eight
//! of 256 bins. Each word is stored for all rows in turn, so neighbouring lanes read neighbours.

use super::queue::{Buffer, Queue};
use super::types::{LOCAL_BINS, NONE, Node, Rule, Word};
use crate::backend::{BinRule, BinTree, SplitRule, read_bins};
use crate::dataset::Dataset;
use crate::model::Child;
use crate::threads::ForkJoinPool;
use crate::{Result, fail, memory};

/// Rows that are packed together, so that their words stay in the cache.
const PACKED_ROWS: usize = 2048;

pub struct GpuBins {
    pub(super) rows: usize,
    pub(super) packed: Buffer<u64>,
    words: Vec<Word>,
    /// For each feature, its word and its place among that word's features.
    places: Vec<(usize, u32)>,
    /// The length of one layer of a histogram.
    pub(super) num_bins: u32,
}

impl GpuBins {
    pub(super) fn new(queue: &Queue, data: &Dataset, pool: &ForkJoinPool) -> Result<Self> {
        let (features, rows) = (data.features(), data.num_rows());
        let bits_of = |position: usize| (features[position].bins.num_bins().max(2) - 1).ilog2() + 1;
        let mut by_width = Vec::from_iter(0..features.len());
        by_width.sort_by_key(|&position| bits_of(position));
        let alike = by_width.chunk_by(|&a, &b| bits_of(a) == bits_of(b));
        let members = Vec::from_iter(alike.flat_map(|positions| {
            let bits = bits_of(positions[0]);
            positions.chunks((u64::BITS / bits).min(LOCAL_BINS >> bits).max(1) as usize)
        }));
        let mut bins = GpuBins {
            rows,
            packed: queue.allocate(members.len().saturating_mul(rows))?,
            words: Vec::new(),
            places: vec![(0, 0); features.len()],
            num_bins: 0,
        };
        let mut column = memory::zeroed::<u64>(rows)?;
        for (index, members) in members.into_iter().enumerate() {
            let (count, bits) = (members.len() as u32, bits_of(members[0]));
            bins.words.push(Word {
                used: 0,
                index: index as u32,
                count,
                bits,
                first_bin: bins.num_bins,
            });
            bins.num_bins = match bins.num_bins.checked_add(count << bits) {
                Some(sum) => sum,
                None => fail!(DeviceMemory, "the features have over 2^32 bins in all"),
            };
            for (&position, field) in members.iter().zip(0..) {
                bins.places[position] = (index, field);
            }
            pool.for_each_chunk(&mut column, PACKED_ROWS, |first, words| {
                let mut own = vec![0; words.len()];
                words.fill(0);
                for &position in members.iter().rev() {
                    read_bins(&features[position].column, first, &mut own, u64::from);
                    for (word, bin) in words.iter_mut().zip(&own) {
                        *word = *word << bits | bin;
                    }
                }
            });
            bins.packed.write_at(index * rows, &column)?;
        }
        Ok(bins)
    }

    /// The words that hold any of these features.
    pub(super) fn words_of(&self, is_used: &[bool]) -> Vec<Word> {
        let mut words = self.words.clone();
        for (&(word, field), &is_used) in self.places.iter().zip(is_used) {
            words[word].used |= u64::from(is_used) << field;
        }
        words.retain(|word| word.used != 0);
        words
    }

    /// Where a feature starts in a histogram.
    pub(super) fn first_bin(&self, feature: u32) -> u32 {
        let (word, field) = self.places[feature as usize];
        self.words[word].first_bin + (field << self.words[word].bits)
    }

    /// A split as the kernels apply it. A set of categories is added to `sets`.
    pub(super) fn rule(&self, feature: u32, rule: &SplitRule, sets: &mut Vec<u64>) -> Result<Rule> {
        let (word, field) = self.places[feature as usize];
        let (bits, set_start) = (self.words[word].bits, sets.len() as u32);
        let (threshold, flipped) = match rule {
            &SplitRule::Bins(BinRule::Threshold { threshold, flipped }) => (threshold, flipped),
            SplitRule::Bins(BinRule::Set(words)) => {
                sets.extend(words);
                (0, None)
            }
            SplitRule::Values(_) => fail!(Model, "a GPU cannot apply a split between bins"),
        };
        Ok(Rule {
            word: word as u32,
            shift: field * bits,
            mask: u32::MAX >> (u32::BITS - bits),
            threshold,
            flipped: flipped.unwrap_or(NONE),
            set_start,
            set_len: sets.len() as u32 - set_start,
        })
    }
}

/// A finished tree on the device.
pub(super) struct GpuTree {
    pub nodes: Buffer<Node>,
    pub root: i32,
    pub sets: Buffer<u64>,
}

impl GpuTree {
    pub fn new(queue: &Queue) -> Self {
        GpuTree {
            nodes: queue.empty(),
            root: Child::leaf(0).0,
            sets: queue.empty(),
        }
    }

    pub fn set(&mut self, tree: &BinTree, bins: &GpuBins) -> Result<()> {
        let (mut nodes, mut sets) = (Vec::new(), Vec::new());
        for node in &tree.nodes {
            nodes.push(Node {
                rule: bins.rule(node.feature, &node.rule, &mut sets)?,
                left: node.left.0,
                right: node.right.0,
            });
        }
        self.root = match nodes.is_empty() {
            true => Child::leaf(0).0,
            false => Child::node(0).0,
        };
        self.nodes.write(&nodes)?;
        self.sets.write(&sets)
    }
}
