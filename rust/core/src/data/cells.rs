//! Some cells of a table as the user gave them: labels in place of codes, even unseen ones.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{ColumnKind, Label, Labels, Layout, Reader, Schema, Storage};
use crate::{Result, memory};

/// Some cells of a table.
#[derive(Clone, Debug, Default)]
pub struct Cells {
    /// Each cell's number, or NaN if it is missing. For a kind of time it is the seconds, and for
    /// [`ColumnKind::Label`] a place in `labels`.
    pub numbers: Vec<f64>,
    /// The labels that occur.
    pub labels: Vec<Label>,
    /// For each feature that occurs, its column in the table and the kind of its cells. It is empty
    /// if the model has only numbers.
    pub columns: BTreeMap<usize, (usize, ColumnKind)>,
}

impl Reader<'_> {
    /// The cells at these pairs of a row and a feature of `schema`, which the reader is bound to.
    pub(crate) fn cells(
        &self,
        schema: &Schema,
        places: impl ExactSizeIterator<Item = (usize, usize)>,
    ) -> Result<Cells> {
        let mut cells = Cells::default();
        if schema.labelled_features().is_empty()
            && schema.unplaced_labels().is_empty()
            && schema.special_kinds().is_empty()
        {
            cells.numbers = memory::collected(places.map(|(row, at)| self.get(row, at)))?;
            return Ok(cells);
        }
        cells.numbers = memory::with_capacity(places.len())?;
        let mut listed = FxHashMap::default();
        for (row, feature) in places {
            let (value, kind, labels) = self.stored(schema, row, feature);
            let label = labels.map(|all| all.get(value as usize).filter(|_| value > -1.0));
            cells.numbers.push(match label {
                None => value,
                Some(None) => f64::NAN,
                Some(Some(label)) if kind.is_time() => label.number().unwrap_or(f64::NAN),
                Some(Some(label)) => {
                    let next = cells.labels.len();
                    let place = *listed.entry((feature, value as usize)).or_insert(next);
                    if place == next {
                        memory::push(&mut cells.labels, label.try_clone()?)?;
                    }
                    place as f64
                }
            });
            let kind = match labels {
                Some(_) if !kind.is_time() => ColumnKind::Label,
                _ => kind,
            };
            let column = self.column_of(feature).unwrap_or(feature);
            cells.columns.entry(feature).or_insert((column, kind));
        }
        Ok(cells)
    }

    /// A cell's number and kind, and the labels if that number is a place among some.
    fn stored<'a>(
        &'a self,
        schema: &'a Schema,
        row: usize,
        feature: usize,
    ) -> (f64, ColumnKind, Option<&'a Labels>) {
        let (Layout::Frame(columns), Some(column), false) = (
            self.table().layout(),
            self.column_of(feature),
            self.is_as_stored(feature),
        ) else {
            let kind = schema.kind(feature).unwrap_or(ColumnKind::Number);
            return (self.get(row, feature), kind, schema.labels(feature));
        };
        let (column, mut value) = (&columns[column], [f64::NAN]);
        if !matches!(column.storage(), Storage::Unsupported(_)) {
            column.fill(row, &mut value);
        }
        let Storage::Categories(dictionary) = column.storage() else {
            return (value[0], column.kind(), None);
        };
        let place = dictionary.position(value[0]);
        let place = place.map_or(f64::NAN, |place| place as f64);
        (place, column.kind(), Some(&dictionary.labels))
    }
}
