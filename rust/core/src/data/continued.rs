//! Relates the columns of new training data to those of the model that it continues.

use rustc_hash::FxHashMap;

use super::recode::wrong_kind;
use super::{ColumnKind, Label, Labels, NameOrigin, Schema};
use crate::{Result, ensure, fail, memory};

/// How an initial model's trees must change to read the new data.
pub(crate) struct Renumbering {
    /// The new column of each old one.
    pub columns: Vec<u32>,
    /// For each new column whose categories are numbered differently, the new code of each old one.
    pub codes: FxHashMap<u32, Vec<u32>>,
}

impl Schema {
    /// Makes this schema of new data fit the model of `old` too: it gains the labels that only
    /// `old` knows. `is_unused` tells the new columns that have nothing to split on, and whose
    /// type may therefore be an accident.
    pub(crate) fn continue_from(
        &mut self,
        old: &Schema,
        is_unused: impl Fn(usize) -> bool,
    ) -> Result<Renumbering> {
        let columns = match_columns(old, self)?;
        for (feature, &column) in columns.iter().enumerate() {
            let column = column as usize;
            if let Some(found) = self.kind(column)
                && !(found == ColumnKind::Number && is_unused(column))
                && !kinds_agree(old, feature, self, column)
            {
                return Err(wrong_kind(old, feature, found));
            }
        }
        for &(feature, kind) in old.special_kinds() {
            let column = columns[feature] as usize;
            if !self.kind(column).is_some_and(ColumnKind::is_time) {
                self.set_kind(column, kind);
            }
        }
        let codes = match_categories(old, self, &columns)?;
        if !self.is_named() && old.is_named() {
            *self = self.renamed(old.names().to_vec(), NameOrigin::Given)?;
        }
        Ok(Renumbering { columns, codes })
    }

    /// Whether the training table had column names, as a frame does.
    pub(super) fn had_column_names(&self) -> bool {
        self.name_origin() == NameOrigin::Columns || self.column_names().is_some()
    }
}

/// Names decide if all the old ones are there.
fn match_columns(old: &Schema, new: &Schema) -> Result<Vec<u32>> {
    if old.is_named() && new.is_named() {
        let lists = [new.names()].into_iter().chain(new.column_names());
        let mut absent = String::new();
        for (wanted, columns) in lists.map(|names| super::matching::find_columns(old, names)) {
            match columns
                .iter()
                .position(|&column| column as usize >= new.num_features())
            {
                Some(feature) => absent.clone_from(&wanted[feature]),
                None => return Ok(columns),
            }
        }
        if old.had_column_names() && new.had_column_names() {
            fail!(
                Data,
                "the initial model's feature '{absent}' is not a column of the data"
            );
        }
    }
    ensure!(
        old.num_features() == new.num_features(),
        Data,
        "the number of features in the data ({}) is not that of the initial model ({})",
        new.num_features(),
        old.num_features()
    );
    Ok((0..old.num_features() as u32).collect())
}

/// Whether the values of a new column, which are binned already, mean what the old feature's did.
fn kinds_agree(old: &Schema, feature: usize, new: &Schema, column: usize) -> bool {
    let (old_labels, new_labels) = (old.labels(feature), new.labels(column));
    let found = new.kind(column).unwrap_or(ColumnKind::Number);
    let Some(trained) = old.kind(feature) else {
        return !(found.is_time() && old_labels.is_some() && new_labels.is_none());
    };
    match (old_labels, new_labels) {
        _ if old.is_ignored(feature) || new.is_ignored(column) => true,
        // A matrix holds codes.
        (Some(_), None) if found == ColumnKind::Number && !new.had_column_names() => true,
        _ if (trained.is_time() || found.is_time()) && !trained.is_same_time(found) => false,
        (Some(labels), None) | (None, Some(labels)) => labels.first_other_than_its_code().is_none(),
        _ => true,
    }
}

fn match_categories(
    old: &Schema,
    new: &mut Schema,
    columns: &[u32],
) -> Result<FxHashMap<u32, Vec<u32>>> {
    let placed = old.labelled_features().iter();
    let placed = placed.map(|(feature, labels)| (columns[*feature] as usize, labels));
    let labelled = Vec::from_iter(new.labelled_features().iter().map(|entry| entry.0));
    if labelled.is_empty() {
        new.set_unplaced_labels(old.unplaced_labels().to_vec());
    }
    let mut renumbered = FxHashMap::default();
    for (column, old_labels) in placed.chain(labelled.into_iter().zip(old.unplaced_labels())) {
        let known = new.labels(column).unwrap_or(old_labels);
        let (mut added, mut codes) = (Vec::new(), memory::with_capacity(old_labels.len())?);
        for (old_code, label) in (0..).zip(old_labels.iter()) {
            let mut code = known.index()?.code(label);
            // Another spelling counts only if the old model would read it as this label.
            if let (None, true) = (code, old.has_kinds())
                && let Some(close) = known.index()?.closest(label)?
                && old_labels.index()?.closest(&known[close as usize])? == Some(old_code)
            {
                code = Some(close);
            }
            codes.push(code.unwrap_or((known.len() + added.len()) as u32));
            if code.is_none() {
                memory::push(&mut added, label)?;
            }
        }
        let labels = Labels::try_collect(known.iter().chain(added).map(Label::try_clone))?;
        new.set_labels(column, labels);
        if !codes.iter().copied().eq(0..codes.len() as u32) {
            renumbered.insert(column as u32, codes);
        }
    }
    Ok(renumbered)
}
