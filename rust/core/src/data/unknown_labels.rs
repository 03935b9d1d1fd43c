//! Warnings about a table whose categories look unlike those of training. An unseen label is only
//! a missing value, so a column that was coded in another way would otherwise go unnoticed.

use super::{Label, Labels, Layout, Reader, Schema, Table};
use crate::Result;

/// In fewer rows than this, every label may well be new.
const LEAST_ROWS: usize = 100;
/// Most columns show a known label within this many rows, and the rest need not be looked up.
const FIRST_ROWS: usize = 8;

impl Schema {
    /// A warning for each categorical feature of which a large table has no known label, or for
    /// which a matrix seems to hold the labels in place of their codes.
    pub fn label_warnings(&self, table: &Table) -> Result<Vec<String>> {
        let (num_rows, mut warnings) = (table.num_rows(), Vec::new());
        if num_rows < LEAST_ROWS || self.labelled_features().is_empty() {
            return Ok(warnings);
        }
        let (first_rows, mut all_rows) =
            (Reader::of_first_rows(self, table, true, FIRST_ROWS)?, None);
        for (feature, labels) in self.labelled_features() {
            let (feature, name) = (*feature, || self.name(*feature));
            let Some(column) = first_rows.column_of(feature).filter(|_| !labels.is_empty()) else {
                continue;
            };
            let is_unknown = |reader: &Reader, mut rows: std::ops::Range<usize>| {
                rows.all(|row| reader.get(row, feature).is_nan())
            };
            let (false, Layout::Frame(columns)) =
                (first_rows.is_as_stored(feature), table.layout())
            else {
                warnings.extend(label_among_codes(&first_rows, feature, labels)?.map(|label| format!(
                    "column '{}' has no name, so its numbers are read as category codes, but it holds the label {label}; pass a data frame",
                    name()
                )));
                continue;
            };
            if !is_unknown(&first_rows, 0..FIRST_ROWS) || columns[column].is_all_missing() {
                continue;
            }
            let reader = match &mut all_rows {
                Some(reader) => reader,
                none => none.insert(Reader::new(self, table, true)?),
            };
            if is_unknown(reader, FIRST_ROWS..num_rows) {
                warnings.push(format!(
                    "no label in column '{}' was seen in training, where it held such labels as '{}'; all are treated as missing",
                    name(),
                    labels[0]
                ));
            }
        }
        Ok(warnings)
    }
}

/// One of the first values of a feature that is no category code, but is a label.
fn label_among_codes(reader: &Reader, feature: usize, labels: &Labels) -> Result<Option<f64>> {
    let mut values = [0.0; LEAST_ROWS];
    reader.fill_feature(feature, 0, &mut values);
    let is_code =
        |value: &f64| value.is_nan() || *value < labels.len() as f64 && value.fract() == 0.0;
    for value in values.into_iter().filter(|value| !is_code(value)) {
        if labels.index()?.code(&Label::Float(value)).is_some() {
            return Ok(Some(value));
        }
    }
    Ok(None)
}
