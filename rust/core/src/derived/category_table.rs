//! The count and target statistics of each category, or of each combination of categories.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::data::{Schema, UNKNOWN_LABEL};
use crate::{Result, ensure};

/// A categorical column's value as a number: 0 if it is missing, and otherwise its code plus 1.
#[inline]
pub(crate) fn category_of(value: f64) -> u32 {
    if value > -1.0 {
        (value as u32).saturating_add(1)
    } else if value.to_bits() == UNKNOWN_LABEL.to_bits() {
        u32::MAX
    } else {
        0
    }
}

/// Packs the categories of some columns into one number, with a digit for each column.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct Key {
    /// Ascending.
    pub columns: Vec<usize>,
    /// The largest digit of each column, which stands for all later categories too.
    pub limits: Vec<u32>,
}

impl Key {
    /// How many keys there can be, if they fit.
    pub fn range(&self) -> Option<u64> {
        let mut bases = self.limits.iter().map(|&limit| u64::from(limit) + 1);
        bases.try_fold(1, u64::checked_mul)
    }

    /// Appends the digit of the column at `place` to each row's key. Keys start at 0.
    #[inline]
    pub fn append(&self, place: usize, categories: impl Iterator<Item = u32>, keys: &mut [u64]) {
        let limit = self.limits[place];
        for (key, category) in keys.iter_mut().zip(categories) {
            *key = *key * (u64::from(limit) + 1) + u64::from(category.min(limit));
        }
    }
}

/// Its features are the count, and then a statistic for each of `outputs`. All are 0 for a key that
/// it lacks, since statistics are measured from the prior.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct CategoryTable {
    pub key: Key,
    outputs: Vec<usize>,
    /// One for each entry.
    keys: Vec<u64>,
    /// `values[entry * width + feature]`.
    values: Vec<f32>,
    /// Each key's entry, built on first use.
    #[serde(skip)]
    entries: OnceLock<FxHashMap<u64, u32>>,
}

impl PartialEq for CategoryTable {
    fn eq(&self, other: &Self) -> bool {
        (&self.key, &self.outputs) == (&other.key, &other.outputs)
            && (&self.keys, &self.values) == (&other.keys, &other.values)
    }
}

impl CategoryTable {
    pub fn new(key: Key, outputs: Vec<usize>, keys: Vec<u64>, values: Vec<f32>) -> Self {
        Self {
            key,
            outputs,
            keys,
            values,
            entries: OnceLock::new(),
        }
    }

    /// The number of its features.
    #[inline]
    pub fn width(&self) -> usize {
        1 + self.outputs.len()
    }

    /// The numbers that it holds.
    pub fn size(&self) -> usize {
        self.keys.len() + self.values.len()
    }

    /// Replaces each key by its entry, for [`CategoryTable::value`].
    pub fn find(&self, keys: &mut [u64]) {
        let entries = self.entries.get().unwrap_or_else(|| {
            // Made outside the cell's lock, which a forked child could inherit.
            let entries = self.keys.iter().copied().zip(0..).collect();
            self.entries.get_or_init(|| entries)
        });
        for key in keys {
            *key = (entries.get(key)).map_or(self.keys.len() as u64, |&entry| entry.into());
        }
    }

    #[inline]
    pub fn value(&self, entry: u64, feature: usize) -> f32 {
        let value = self.values.get(entry as usize * self.width() + feature);
        value.copied().unwrap_or(0.0)
    }

    /// Each key that it has, ascending, with its value of one feature.
    pub fn values_of(&self, feature: usize) -> impl Iterator<Item = (u64, f32)> {
        (self.keys.iter().zip(0..)).map(move |(&key, entry)| (key, self.value(entry, feature)))
    }

    pub fn names(&self, schema: &Schema) -> Vec<String> {
        let columns = self.key.columns.iter().map(|&column| schema.name(column));
        let columns = Vec::from_iter(columns).join(", ");
        let statistic = |output: &usize| match self.outputs[..] {
            [0] => format!("target({columns})"),
            _ => format!("target_{output}({columns})"),
        };
        let count = [format!("count({columns})")].into_iter();
        count.chain(self.outputs.iter().map(statistic)).collect()
    }

    pub fn validate(&self, num_columns: usize) -> Result<()> {
        let Key { columns, limits } = &self.key;
        ensure!(
            columns.is_sorted_by(|a, b| a < b)
                && columns.last().is_some_and(|&last| last < num_columns)
                && limits.len() == columns.len(),
            Model,
            "a table of target statistics is not of some of its {num_columns} columns, in order"
        );
        let range = self.key.range();
        ensure!(
            range.is_some()
                && self.keys.is_sorted_by(|a, b| a < b)
                && self.keys.last().copied() < range,
            Model,
            "the categories in a table of target statistics are out of range or out of order"
        );
        ensure!(
            self.keys.len().checked_mul(self.width()) == Some(self.values.len())
                && self.values.iter().all(|value| value.is_finite()),
            Model,
            "a table of target statistics lacks a finite value for some category"
        );
        Ok(())
    }
}
