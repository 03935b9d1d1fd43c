//! Which column of a table is which feature.

use rustc_hash::FxHashMap;

use super::{Schema, Table};
use crate::{Result, ensure, fail};

/// Stands for the column of a feature that the table lacks, or the reverse.
pub(super) const ABSENT: u32 = u32::MAX;
const REPEATED: u32 = ABSENT - 1;

/// Each feature's column, or `None` if they match by position.
pub(super) fn match_columns(
    schema: &Schema,
    table: &Table,
    any_width: bool,
) -> Result<Option<Vec<u32>>> {
    let (expected, found) = (schema.num_features(), table.num_columns());
    let needs_matching = |names: &&[String]| {
        schema.is_named() && *names != schema.names() && Some(*names) != schema.column_names()
    };
    if let Some(names) = table.names().filter(needs_matching) {
        let (wanted, columns) = find_columns(schema, names);
        if let Some(feature) = columns.iter().position(|&column| column == REPEATED) {
            let name = &wanted[feature];
            fail!(Data, "the data has more than one column named '{name}'");
        }
        let absent = Vec::from_iter(absent_features(schema, &columns));
        if absent.is_empty() {
            return Ok(Some(columns));
        }
        let in_place = (0..)
            .zip(&columns)
            .all(|(feature, &column)| column == feature || column == ABSENT);
        if !(in_place && (any_width || !schema.had_column_names())) {
            let quoted = |&feature: &usize| format!("'{}'", wanted[feature]);
            let mut list = Vec::from_iter(absent.iter().take(5).map(quoted));
            list.extend((absent.len() > 5).then(|| format!("and {} more", absent.len() - 5)));
            fail!(
                Data,
                "the data lacks the column{} {} seen in training; columns are matched by name",
                if absent.len() == 1 { "" } else { "s" },
                list.join(", ")
            );
        }
    }
    ensure!(
        found == expected || any_width || table.open_ended,
        Data,
        "the number of features in the data ({found}) is not the same as in training ({expected})"
    );
    Ok(None)
}

/// The features that were used in training but have no column.
fn absent_features(schema: &Schema, columns: &[u32]) -> impl Iterator<Item = usize> {
    (0..columns.len()).filter(|&feature| columns[feature] == ABSENT && !schema.is_ignored(feature))
}

/// Each feature's column among `names`, with the list that it was sought by: the feature names, or
/// those of the training table's columns if more of them are there.
pub(super) fn find_columns<'s>(schema: &'s Schema, names: &[String]) -> (&'s [String], Vec<u32>) {
    let mut columns = FxHashMap::with_capacity_and_hasher(names.len(), Default::default());
    for (column, name) in (0..).zip(names) {
        columns
            .entry(name.as_str())
            .and_modify(|column| *column = REPEATED)
            .or_insert(column);
    }
    // LightGBM's files have underscores in place of the spaces in names.
    let spaced = (0..).zip(names).filter(|(_, name)| name.contains(' '));
    let underscored: FxHashMap<_, _> = spaced
        .map(|(column, name)| (name.replace(' ', "_"), column))
        .collect();
    let find = |name: &String| {
        *(columns.get(name.as_str()).or_else(|| underscored.get(name))).unwrap_or(&ABSENT)
    };
    let find_all = |wanted: &'s [String]| (wanted, Vec::from_iter(wanted.iter().map(find)));
    let num_absent = |columns| absent_features(schema, columns).count();
    match (
        find_all(schema.names()),
        schema.column_names().map(find_all),
    ) {
        (found, Some(other)) if num_absent(&other.1) < num_absent(&found.1) => other,
        (found, _) => found,
    }
}

impl Schema {
    /// The feature that each of these column names stands for.
    pub(crate) fn features_of(&self, names: &[String]) -> Vec<Option<usize>> {
        let mut features = vec![None; names.len()];
        for (feature, column) in find_columns(self, names).1.into_iter().enumerate() {
            if let Some(place) = features.get_mut(column as usize) {
                *place = Some(feature);
            }
        }
        features
    }
}
