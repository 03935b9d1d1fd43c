//! The rows that bagging or GOSS has picked for a tree.

use crate::{Result, memory};

/// The rows that share a generator when a bag is drawn.
pub const BAG_BLOCK: usize = 1024;

/// A set of rows: bit `row % 64` of word `row / 64`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bag {
    pub words: Vec<u64>,
}

impl Bag {
    /// A bag with none of `num_rows` rows in it.
    pub fn empty(num_rows: usize) -> Result<Self> {
        Ok(Bag {
            words: memory::zeroed(num_rows.div_ceil(64))?,
        })
    }

    #[inline]
    pub fn insert(&mut self, row: usize) {
        self.words[row / 64] |= 1 << (row % 64);
    }

    #[inline]
    pub fn contains(&self, row: usize) -> bool {
        self.words[row / 64] >> (row % 64) & 1 != 0
    }
}
