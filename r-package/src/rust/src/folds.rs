//! Dividing rows into folds and queries.

use extendr_api::prelude::*;
use leafwise_core::{Fold, Metadata};

use crate::reply::reply;
use crate::table::Source;
use crate::values::{count, number, numbers, optional, text};

/// The validation rows of `share` folds, or of one hold-out if `share` is a fraction. Queries
/// stay whole; otherwise each of the `classes`, if given, is shared out evenly.
#[extendr]
fn split_rows(num_rows: Robj, classes: Robj, group: Robj, share: Robj, seed: Robj) -> Robj {
    reply(|| {
        let mut fields = Metadata::new(count(&num_rows)?);
        fields.set_field("label", optional(&classes, numbers)?.as_deref(), 1)?;
        fields.set_field("group", optional(&group, numbers)?.as_deref(), 1)?;
        let (share, seed) = (number(&share)?, number(&seed)? as i32);
        let folds = match share < 1.0 {
            true => vec![Fold::hold_out(&fields, share, true, seed)?],
            false => Fold::split(&fields, share as usize, true, Some(seed))?,
        };
        let rows = |fold: &Fold| fold.valid.iter().map(|&row| row as i32 + 1).collect_robj();
        Ok(List::from_values(folds.iter().map(rows)))
    })
}

/// The number of rows in each query, from a frame's column of query identifiers.
#[extendr]
fn query_sizes(data: Robj, column: Robj) -> Robj {
    reply(|| Source::new(&data)?.table()?.query_sizes(&text(&column)?))
}

extendr_module! {
    mod folds;
    fn split_rows;
    fn query_sizes;
}
