//! Dividing rows into folds.

use extendr_api::prelude::*;
use leafwise_core::train::{self, Grouping};

use crate::reply::reply;
use crate::values::{count, number, numbers, optional};

/// The validation rows of `share` folds, or of one hold-out if `share` is a fraction. Queries
/// stay whole; otherwise each of the `classes`, if given, is shared out evenly.
#[extendr]
fn split_rows(num_rows: Robj, classes: Robj, group: Robj, share: Robj, seed: Robj) -> Robj {
    reply(|| {
        let classes = optional(&classes, numbers)?;
        let boundaries = optional(&group, numbers)?.map(|sizes| {
            let ends = sizes.iter().scan(0, |end, &size| {
                *end += size as u32;
                Some(*end)
            });
            leafwise_core::memory::gathered(std::iter::once(0).chain(ends))
        });
        let boundaries = boundaries.transpose()?;
        let grouping = match (&boundaries, &classes) {
            (Some(boundaries), _) => Grouping::Queries(boundaries),
            (None, Some(classes)) => Grouping::Classes(classes),
            (None, None) => Grouping::Rows(count(&num_rows)?),
        };
        let (share, seed) = (number(&share)?, number(&seed)? as i32);
        let folds = match share < 1.0 {
            true => vec![train::hold_out(grouping, share, seed)?],
            false => train::folds(grouping, share as usize, Some(seed))?,
        };
        let rows = |fold: &train::Fold| fold.valid.iter().map(|&row| row as i32 + 1).collect_robj();
        Ok(List::from_values(folds.iter().map(rows)))
    })
}

extendr_module! {
    mod folds;
    fn split_rows;
}
