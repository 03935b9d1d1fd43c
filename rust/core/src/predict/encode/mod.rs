//! Turns rows into columns of bytes, such that every split becomes `byte & mask > threshold`.
//!
//! A channel holds the splits on one feature that can share a look-up, and fills some adjacent
//! columns. Bytes lie column by column: `bytes[column * height + row]`.

mod categories;
mod cuts;
mod numbers;
mod sparse;

use std::sync::OnceLock;

use self::categories::Categories;
use self::numbers::Numbers;
use self::sparse::SparseIndex;
pub use self::sparse::SparseScratch;
use crate::model::{Node, Rule};
use crate::simd::Level;

/// A split on bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct ByteRule {
    pub column: u32,
    pub mask: u8,
    pub threshold: u8,
}

impl ByteRule {
    #[inline(always)]
    pub fn goes_right(self, byte: u8) -> bool {
        byte & self.mask > self.threshold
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
    pub fn new(nodes: &[&Node]) -> (Self, Vec<ByteRule>) {
        // Sorting brings each channel's splits together, the numerical ones by threshold.
        let key = |(index, node): (usize, &&Node)| match node.rule {
            Rule::Numerical {
                threshold, missing, ..
            } => (
                node.feature,
                missing as u8,
                numbers::sort_key(threshold),
                index as u32,
            ),
            Rule::Categorical { .. } => (node.feature, u8::MAX, 0, index as u32),
        };
        let mut keys: Vec<_> = nodes.iter().enumerate().map(key).collect();
        keys.sort_unstable();

        let mut rules = vec![ByteRule::default(); nodes.len()];
        let (mut channels, mut num_columns) = (Vec::new(), 0);
        for group in keys.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let is_categorical = group[0].1 == u8::MAX;
            let most = if is_categorical {
                categories::MAX_SPLITS
            } else {
                usize::MAX
            };
            for keys in group.chunks(most) {
                let splits: Vec<&Rule> =
                    keys.iter().map(|key| &nodes[key.3 as usize].rule).collect();
                let (coding, local_rules) = if is_categorical {
                    let (categories, rules) = Categories::new(&splits);
                    (Coding::Categories(categories), rules)
                } else {
                    let (numbers, rules) = Numbers::new(&splits);
                    (Coding::Numbers(numbers), rules)
                };
                let first_column = num_columns;
                for (key, mut rule) in keys.iter().zip(local_rules) {
                    rule.column += first_column as u32;
                    num_columns = num_columns.max(rule.column as usize + 1);
                    rules[key.3 as usize] = rule;
                }
                channels.push(Channel {
                    feature: keys[0].0 as usize,
                    first_column,
                    coding,
                });
            }
        }
        let mut features: Vec<usize> = channels.iter().map(|channel| channel.feature).collect();
        features.dedup();
        (
            Self {
                channels,
                features,
                num_columns,
                sparse: Default::default(),
            },
            rules,
        )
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
    pub fn encode_row(&self, row: &[f64], bytes: &mut [u8]) {
        for channel in &self.channels {
            channel.encode_one(row[channel.feature], bytes, 1, 0);
        }
    }

    /// Encodes one feature of as many rows as there are values, at most `BLOCK_ROWS`.
    pub fn encode_feature(&self, level: Level, feature: usize, values: &[f64], bytes: &mut [u8]) {
        let first = self
            .channels
            .partition_point(|channel| channel.feature < feature);
        for channel in self.channels[first..]
            .iter()
            .take_while(|channel| channel.feature == feature)
        {
            channel.encode_many(level, values, bytes);
        }
    }
}
