//! Fits a model's leaf values to new data, keeping its splits.

use crate::Result;
use crate::data::Table;
use crate::dataset::Metadata;
use crate::model::Model;
use crate::params::Params;

/// A copy of `model` whose leaves blend their old values, by `params.refit_decay_rate`, with
/// those that the rows of `table` call for. Nothing is binned.
#[allow(unused_variables)]
pub fn refit(
    model: &Model,
    table: &Table<'_>,
    labels: &Metadata,
    params: &Params,
) -> Result<Model> {
    todo!()
}
