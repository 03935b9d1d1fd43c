//! Reads a table as the features of a schema: missing is NaN, and a category is its code.
#![allow(unused)]

use super::{Schema, Table};
use crate::Result;

#[derive(Clone, Copy)]
pub enum Floats<'t> {
    F32(&'t [f32]),
    F64(&'t [f64]),
}

/// All the features, in order and with no gaps.
#[derive(Clone, Copy)]
pub struct Matrix<'t> {
    pub values: Floats<'t>,
    pub row_major: bool,
}

/// Sync, so that threads can share it. Its methods panic on a row or feature out of range.
pub struct Reader<'t> {
    table: &'t Table<'t>,
    num_features: usize,
}

impl<'t> Reader<'t> {
    pub(super) fn new(schema: &Schema, table: &'t Table<'t>, any_width: bool) -> Result<Self> {
        todo!()
    }

    pub fn num_rows(&self) -> usize {
        self.table.num_rows()
    }

    pub fn num_features(&self) -> usize {
        self.num_features
    }

    pub fn is_sparse(&self) -> bool {
        self.table.is_sparse()
    }

    /// Fills `out` with one feature of the rows from `first_row` on.
    pub fn fill_feature(&self, feature: usize, first_row: usize, out: &mut [f64]) {
        todo!()
    }

    /// Whether single precision holds every value of this feature.
    pub fn fits_f32(&self, feature: usize) -> bool {
        todo!()
    }

    /// As [`Reader::fill_feature`]. Exact if [`Reader::fits_f32`].
    pub fn fill_feature_f32(&self, feature: usize, first_row: usize, out: &mut [f32]) {
        todo!()
    }

    /// Fills `out`, which has a place for each feature, with one row.
    pub fn fill_row(&self, row: usize, out: &mut [f64]) {
        todo!()
    }

    /// Calls `visit(feature, value)` for each stored cell of a row; the others are zero.
    pub fn for_each_in_row(&self, row: usize, visit: impl FnMut(usize, f64)) {
        todo!()
    }

    /// The table's own memory, if it is a packed matrix of floats that needs no translation.
    pub fn matrix(&self) -> Option<Matrix<'_>> {
        todo!()
    }

    /// One feature's own memory, if it is a packed run of floats that needs no translation.
    pub fn feature_slice(&self, feature: usize) -> Option<Floats<'_>> {
        todo!()
    }
}
