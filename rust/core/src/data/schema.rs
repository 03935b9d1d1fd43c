//! The names and category labels that a dataset or model was made with.

use std::sync::{Arc, OnceLock};

use super::matching::training_labels;
use super::{Kind, Labels, Layout, Reader, Table};
use crate::{Result, ensure};

/// Where feature names came from, which decides how later tables are matched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameOrigin {
    /// `Column_0`, `Column_1` and so on. Columns are matched by position.
    Generated,
    /// Given apart from the data. A table that lacks these names is matched by position.
    Given,
    /// The training table's own. A named table must have them all.
    Columns,
}

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Schema {
    num_features: usize,
    origin: NameOrigin,
    /// Generated names are spelt out only on demand, as there may be millions.
    names: Arc<OnceLock<Vec<String>>>,
    /// By ascending feature.
    labels: Arc<Vec<(usize, Labels)>>,
    unplaced: Arc<Vec<Labels>>,
}

impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        (self.num_features, self.origin) == (other.num_features, other.origin)
            && (self.origin == NameOrigin::Generated || self.names() == other.names())
            && (&self.labels, &self.unplaced) == (&other.labels, &other.unplaced)
    }
}

impl Schema {
    pub fn unnamed(num_features: usize) -> Self {
        Self {
            num_features,
            origin: NameOrigin::Generated,
            names: Arc::default(),
            labels: Arc::default(),
            unplaced: Arc::default(),
        }
    }

    /// Fails if a name occurs twice.
    pub fn named(names: Vec<String>, origin: NameOrigin) -> Result<Self> {
        Self::unnamed(names.len()).renamed(names, origin)
    }

    /// The names and labels of a training table.
    pub fn of(table: &Table) -> Result<Self> {
        let mut schema = match table.names() {
            Some(names) => Self::named(names.to_vec(), NameOrigin::Columns)?,
            None => Self::unnamed(table.num_columns()),
        };
        if let Layout::Frame(columns) = table.layout() {
            for (feature, column) in columns.iter().enumerate() {
                if let Kind::Category(dictionary) = column.kind() {
                    schema.set_labels(feature, training_labels(column, dictionary)?);
                }
            }
        }
        Ok(schema)
    }

    /// The same labels under other names.
    pub fn renamed(&self, names: Vec<String>, origin: NameOrigin) -> Result<Self> {
        ensure!(
            names.len() == self.num_features,
            Data,
            "the number of feature names ({}) is not the number of features ({})",
            names.len(),
            self.num_features
        );
        let mut seen = rustc_hash::FxHashSet::default();
        if let Some(name) = names.iter().find(|&name| !seen.insert(name)) {
            crate::fail!(Data, "the feature name '{name}' appears more than once");
        }
        let generated = names
            .iter()
            .enumerate()
            .all(|(feature, name)| *name == generated_name(feature));
        let origin = match origin {
            NameOrigin::Generated | NameOrigin::Given if generated => NameOrigin::Generated,
            NameOrigin::Generated => NameOrigin::Given,
            origin => origin,
        };
        Ok(Self {
            origin,
            names: Arc::new(names.into()),
            ..self.clone()
        })
    }

    /// Takes names in place of the columns' own. Using those in another order is refused, as later
    /// tables would be matched to the wrong features.
    pub fn with_given_names(&self, names: Vec<String>) -> Result<Self> {
        if self.is_named() && self.names() == names {
            return Ok(self.clone());
        }
        let renamed = self.renamed(names, NameOrigin::Given)?;
        if self.origin == NameOrigin::Columns {
            let given: rustc_hash::FxHashSet<_> = renamed.names().iter().collect();
            let mut pairs = self.names().iter().zip(renamed.names());
            if let Some((name, other)) =
                pairs.find(|(name, other)| name != other && given.contains(name))
            {
                crate::fail!(
                    Data,
                    "the feature names call column '{name}' '{other}', and another column '{name}'; list them in the order of the columns"
                );
            }
        }
        Ok(renamed)
    }

    pub(crate) fn without_labels(&self) -> Self {
        Self {
            labels: Arc::default(),
            unplaced: Arc::default(),
            ..self.clone()
        }
    }

    /// Gives a feature its category labels. Panics if there is no such feature.
    pub fn set_labels(&mut self, feature: usize, labels: Labels) {
        assert!(feature < self.num_features);
        let list = Arc::make_mut(&mut self.labels);
        match list.binary_search_by_key(&feature, |entry| entry.0) {
            Ok(position) => list[position].1 = labels,
            Err(position) => list.insert(position, (feature, labels)),
        }
    }

    /// Takes labels whose features are unknown, as in the `pandas_categorical` line of a LightGBM
    /// model. They go to the category columns of each bound frame, in order.
    pub fn set_unplaced_labels(&mut self, labels: Vec<Labels>) {
        self.unplaced = Arc::new(labels);
    }

    pub fn unplaced_labels(&self) -> &[Labels] {
        &self.unplaced
    }

    pub fn num_features(&self) -> usize {
        self.num_features
    }

    pub fn names(&self) -> &[String] {
        self.names
            .get_or_init(|| (0..self.num_features).map(generated_name).collect())
    }

    /// One feature's name, for a message.
    pub fn name(&self, feature: usize) -> String {
        self.names
            .get()
            .map_or_else(|| generated_name(feature), |names| names[feature].clone())
    }

    pub fn name_origin(&self) -> NameOrigin {
        self.origin
    }

    /// Whether the names are the user's.
    pub fn is_named(&self) -> bool {
        self.origin != NameOrigin::Generated
    }

    /// A feature's labels. A ranked category has labels although it is split as a number. An
    /// empty list means that the column was never used, so it may hold anything.
    pub fn labels(&self, feature: usize) -> Option<&Labels> {
        let position = self
            .labels
            .binary_search_by_key(&feature, |entry| entry.0)
            .ok()?;
        Some(&self.labels[position].1)
    }

    /// The features that have labels, ascending.
    pub fn labelled_features(&self) -> &[(usize, Labels)] {
        &self.labels
    }

    /// Matches the table's columns to the features by name, and its categories by label.
    pub fn bind<'t>(&self, table: &'t Table<'t>) -> Result<Reader<'t>> {
        Reader::new(self, table, false)?.with_rows()
    }

    /// As [`Schema::bind`], but a table matched by position may have too many columns, or too
    /// few, which read as zero (`predict_disable_shape_check`).
    pub fn bind_any_width<'t>(&self, table: &'t Table<'t>) -> Result<Reader<'t>> {
        Reader::new(self, table, true)?.with_rows()
    }
}

fn generated_name(feature: usize) -> String {
    format!("Column_{feature}")
}
