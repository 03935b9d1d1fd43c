//! Warnings about a table whose categories look unlike those of training. An unseen label is only
//! a missing value, so a column that was coded in another way would otherwise go unnoticed.

use super::{Label, Labels, Reader, Schema, Table};
use crate::Result;

/// In fewer rows than this, every label may well be new.
const MIN_ROWS: usize = 100;

impl Schema {
    /// A warning for each categorical feature of which a large table has no known label, or for
    /// which a matrix seems to hold the labels in place of their codes.
    pub fn label_warnings(&self, table: &Table) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        if table.num_rows() < MIN_ROWS || self.labelled_features().is_empty() {
            return Ok(warnings);
        }
        let first_row = Reader::of_first_rows(self, table, true, 1)?;
        let mut unknown = Vec::new();
        for (feature, labels) in self.labelled_features() {
            let Some(column) = first_row.column_of(*feature).filter(|_| !labels.is_empty()) else {
                continue;
            };
            if first_row.is_as_stored(*feature) {
                if let Some(label) = label_among_codes(&first_row, *feature, labels)? {
                    warnings.push(format!(
                        "the numbers for '{}' are read as category codes, but one is the label \
                         {label}; pass a data frame",
                        self.name(*feature)
                    ));
                }
            } else if first_row.get(0, *feature).is_nan()
                && !table.columns()[column].is_all_missing()
            {
                unknown.push((*feature, &labels[0]));
            }
        }
        // Most columns soon show a known label, and their other labels need not be looked up.
        for num_rows in [16, table.num_rows()] {
            if !unknown.is_empty() {
                let reader = Reader::of_first_rows(self, table, true, num_rows)?;
                unknown.retain(|&(feature, _)| {
                    (0..num_rows).all(|row| reader.get(row, feature).is_nan())
                });
            }
        }
        warnings.extend(unknown.into_iter().map(|(feature, example)| {
            format!(
                "no label in column '{}' was seen in training, where it held such labels as \
                 '{example}'; all are treated as missing",
                self.name(feature)
            )
        }));
        Ok(warnings)
    }
}

/// One of the first values of a feature that is no category code, but is a label.
fn label_among_codes(reader: &Reader, feature: usize, labels: &Labels) -> Result<Option<f64>> {
    let mut values = [0.0; MIN_ROWS];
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
