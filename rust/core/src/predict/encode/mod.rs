//! Turns rows into columns of bytes, such that every split becomes `byte & mask > threshold`.
//!
//! A channel holds the splits on one feature that can share a look-up, and fills some adjacent
//! columns. Bytes lie column by column: `bytes[column * height + row]`.

mod categories;
mod cuts;
mod grid;
mod numbers;
mod rule;
mod sparse;
mod wide_search;

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use self::categories::{Categories, MAX_SPLITS};
use self::numbers::Numbers;
pub use self::rule::ByteRule;
use self::sparse::SparseIndex;
pub use self::sparse::SparseScratch;
use crate::model::{Node, Rule};
use crate::simd::{InstructionSet, Kernel, Level, dispatch};

/// Sorts after the missing types, which tell the numerical channels of a feature apart.
const CATEGORICAL: u8 = u8::MAX;

/// A block of encoded rows: `bytes[column * height + row]`, and the level to read it with.
#[derive(Clone, Copy)]
pub struct EncodedRows<'a> {
    pub bytes: &'a [u8],
    /// The rows, without their padding and with it.
    pub len: usize,
    pub height: usize,
    pub level: Level,
}

impl<'a> EncodedRows<'a> {
    #[inline(always)]
    pub fn column(self, column: u32) -> &'a [u8] {
        &self.bytes[column as usize * self.height..]
    }
}

enum Coding {
    Numbers(Numbers),
    Categories(Categories),
}

struct Channel {
    feature: usize,
    first_column: usize,
    coding: Coding,
}

impl Channel {
    #[inline(always)]
    fn encode_one(&self, value: f64, bytes: &mut [u8], height: usize, row: usize) {
        let bytes = &mut bytes[self.first_column * height + row..];
        match &self.coding {
            Coding::Numbers(numbers) => numbers.encode_one(value, bytes, height),
            Coding::Categories(categories) => categories.encode_one(value, bytes, height),
        }
    }

    fn encode_many(&self, level: Level, values: &[f64], bytes: &mut [u8]) {
        let bytes = &mut bytes[self.first_column * values.len()..];
        match &self.coding {
            Coding::Numbers(numbers) => numbers.encode_many(level, values, bytes),
            Coding::Categories(categories) => categories.encode_many(level, values, bytes),
        }
    }
}

pub struct Encoder {
    /// By ascending feature.
    channels: Vec<Channel>,
    features: Vec<usize>,
    num_columns: usize,
    /// For tables whose absent entries are zero, and for those where they are missing.
    sparse: [OnceLock<SparseIndex>; 2],
}

impl Encoder {
    /// The encoder for some splits, and each one's rule on its bytes.
    pub fn new<'n>(nodes: &[&'n Node]) -> (Self, Vec<ByteRule>) {
        // Sorting brings each channel's splits together, the numerical ones by threshold, and
        // the categorical ones after the first that is the same.
        let mut firsts = FxHashMap::default();
        let key = |(node, index): (&'n Node, u32)| {
            let (kind, order) = match node.rule {
                Rule::Numerical { threshold, .. } => {
                    (node.rule.missing() as u8, numbers::sort_key(threshold))
                }
                Rule::Categorical { ref categories, .. } => {
                    let first = firsts
                        .entry((node.feature, &categories[..]))
                        .or_insert(index);
                    (CATEGORICAL, i64::from(*first))
                }
            };
            ((node.feature, kind), order, index)
        };
        let mut keys: Vec<_> = nodes.iter().copied().zip(0..).map(key).collect();
        keys.sort_unstable();

        let mut rules = vec![ByteRule::default(); nodes.len()];
        let (mut channels, mut num_columns) = (Vec::new(), 0);
        for group in keys.chunk_by(|a, b| a.0 == b.0) {
            let (feature, kind) = group[0].0;
            let most = if kind == CATEGORICAL {
                MAX_SPLITS
            } else {
                usize::MAX
            };
            for keys in group.chunks(most) {
                let splits = Vec::from_iter(keys.iter().map(|key| &nodes[key.2 as usize].rule));
                let mut local_rules = Vec::with_capacity(splits.len());
                let coding = match kind {
                    CATEGORICAL => Coding::Categories(Categories::new(&splits, &mut local_rules)),
                    _ => Coding::Numbers(Numbers::new(&splits, &mut local_rules)),
                };
                let first_column = num_columns;
                for (key, mut rule) in keys.iter().zip(local_rules) {
                    rule.column += first_column as u32;
                    num_columns = num_columns.max(rule.column as usize + 1);
                    rules[key.2 as usize] = rule;
                }
                channels.push(Channel {
                    feature: feature as usize,
                    first_column,
                    coding,
                });
            }
        }
        let mut features: Vec<usize> = channels.iter().map(|channel| channel.feature).collect();
        features.dedup();
        let encoder = Self {
            channels,
            features,
            num_columns,
            sparse: Default::default(),
        };
        (encoder, rules)
    }

    pub fn num_columns(&self) -> usize {
        self.num_columns
    }

    pub fn num_channels(&self) -> usize {
        self.channels.len()
    }

    /// The features that have splits, ascending.
    pub fn features(&self) -> &[usize] {
        &self.features
    }

    /// Encodes one row that holds every feature.
    pub fn encode_row(&self, level: Level, row: &[f64], bytes: &mut [u8]) {
        struct RowEncoding<'a>(&'a [Channel], &'a [f64], &'a mut [u8]);
        impl Kernel for RowEncoding<'_> {
            type Output = ();

            #[inline(always)]
            fn run<S: InstructionSet>(self) {
                let Self(channels, row, bytes) = self;
                for channel in channels {
                    let (value, bytes) = (row[channel.feature], &mut bytes[channel.first_column..]);
                    match &channel.coding {
                        Coding::Numbers(numbers) => numbers.encode_alone::<S::F64x8>(value, bytes),
                        Coding::Categories(categories) => categories.encode_one(value, bytes, 1),
                    }
                }
            }
        }
        dispatch(level, RowEncoding(&self.channels, row, bytes));
    }

    /// Encodes one feature of as many rows as there are values, at most `BLOCK_ROWS`.
    pub fn encode_feature(&self, level: Level, feature: usize, values: &[f64], bytes: &mut [u8]) {
        let first = self.channels.partition_point(|each| each.feature < feature);
        for channel in self
            .channels_from(first)
            .filter(|each| each.feature == feature)
        {
            channel.encode_many(level, values, bytes);
        }
    }

    /// Channel number `first`, and the later ones of the same feature.
    #[inline]
    fn channels_from(&self, first: usize) -> impl Iterator<Item = &Channel> {
        let rest = &self.channels[first..];
        rest.iter()
            .take_while(|each| each.feature == rest[0].feature)
    }
}
