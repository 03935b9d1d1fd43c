//! Dividing rows into folds and queries.

use extendr_api::prelude::*;
use leafwise_core::{Fold, Metadata};

use crate::dataset::dataset;
use crate::params::parsed;
use crate::reply::reply;
use crate::table::Source;
use crate::values::{count, number, numbers, optional, text};

/// The validation rows of `nfold` folds. Queries stay whole; otherwise each of the `classes`, if
/// given, is shared out evenly.
#[extendr]
fn split_rows(num_rows: Robj, classes: Robj, group: Robj, nfold: Robj, seed: Robj) -> Robj {
    reply(|| {
        let mut fields = Metadata::new(count(&num_rows)?);
        fields.set_field("label", optional(&classes, numbers)?.as_deref(), 1)?;
        fields.set_field("group", optional(&group, numbers)?.as_deref(), 1)?;
        let folds = Fold::split(&fields, count(&nfold)?, true, Some(number(&seed)? as i32))?;
        let rows = folds.iter().map(|fold| from_one(&fold.valid));
        Ok(List::from_values(rows))
    })
}

/// The rows to train on, and those that `validation_fraction` holds out.
#[extendr]
fn hold_out_rows(data: Robj, params: Robj) -> Robj {
    reply(|| {
        let Fold { train, valid } =
            Fold::for_validation(dataset(&data)?.metadata(), &parsed(&params)?)?;
        Ok(list!(train = from_one(&train), valid = from_one(&valid)))
    })
}

/// The number of rows in each query, from a frame's column of query identifiers.
#[extendr]
fn query_sizes(data: Robj, column: Robj) -> Robj {
    reply(|| Source::new(&data)?.table()?.query_sizes(&text(&column)?))
}

fn from_one(rows: &[u32]) -> Robj {
    rows.iter().map(|&row| row as i32 + 1).collect_robj()
}

extendr_module! {
    mod folds;
    fn split_rows;
    fn hold_out_rows;
    fn query_sizes;
}
