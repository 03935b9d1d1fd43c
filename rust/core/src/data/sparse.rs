//! Compressed sparse rows or columns.

use super::Values;
use crate::Result;

/// Lines (rows or columns) of stored cells, each in ascending order of index.
#[derive(Clone)]
pub struct Sparse<'a> {
    pub(super) parts: [Values<'a>; 3],
}

impl<'a> Sparse<'a> {
    pub(super) fn new(
        starts: Values<'a>,
        indices: Values<'a>,
        values: Values<'a>,
        _shape: [usize; 2],
    ) -> Result<Self> {
        Ok(Self {
            parts: [starts, indices, values],
        })
    }
}
