//! Which categories of a feature get a bin.

use std::cmp::Reverse;

use super::tally::Tally;

pub(super) struct Admitted {
    /// Code and sampled rows, commonest first.
    pub categories: Vec<(u64, u32)>,
    /// Whether these cover every sampled row.
    pub is_complete: bool,
}

/// The commonest categories: enough to fill `max_bin` bins, and more if that leaves over 1% of
/// the rows uncovered. Rare ones are left out regardless.
pub(super) fn admit(tally: Tally, nans: u32, max_bin: usize, least_rows: usize) -> Admitted {
    let valid = tally.part(tally.up_to(-1.0)..tally.len());
    let has_missing = nans > 0 || valid.rows() < tally.rows();
    let mut categories: Vec<(u64, u32)> = Vec::new();
    for (position, &value) in valid.values.iter().enumerate().filter(|_| valid.rows() > 0) {
        match categories.last_mut() {
            Some((code, rows)) if *code == value as u64 => *rows += valid.count(position),
            _ => categories.push((value as u64, valid.count(position))),
        }
    }
    categories.sort_by_key(|&(_, rows)| Reverse(rows));

    let distinct = categories.len();
    let wanted_bins = max_bin.min(distinct + usize::from(has_missing));
    let wanted_rows = (f64::from(valid.rows() as f32 * 0.99) + 0.5) as u32;
    let (mut admitted, mut covered) = (0, 0);
    for &(_, rows) in &categories {
        let has_enough = covered >= wanted_rows && admitted + 1 >= wanted_bins;
        if has_enough || admitted >= 2 && (rows as usize) < least_rows {
            break;
        }
        (admitted, covered) = (admitted + 1, covered + rows);
    }
    categories.truncate(admitted);
    Admitted {
        categories,
        is_complete: admitted == distinct && !has_missing,
    }
}
