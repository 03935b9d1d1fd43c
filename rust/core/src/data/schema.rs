//! The names, kinds and category labels that a dataset or model was made with.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::{
    Column, ColumnKind, Dictionary, Label, LabelOrder, Labels, Layout, Reader, Storage, Table, time,
};
use crate::{Result, ensure, fail, memory};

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

/// What our files store of the training table's columns, beyond names and labels.
#[derive(Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub(crate) struct ColumnRecord {
    /// By feature, apart from numbers and plain labels.
    kinds: BTreeMap<usize, ColumnKind>,
    /// See [`Schema::column_names`].
    #[serde(skip_serializing_if = "Option::is_none")]
    names: Option<Vec<String>>,
}

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Schema {
    num_features: usize,
    origin: NameOrigin,
    /// Generated names are spelt out only on demand, as there may be millions.
    names: Arc<OnceLock<Vec<String>>>,
    /// The names of the training table's columns, if the features were given others.
    column_names: Option<Arc<[String]>>,
    /// The kinds other than `Number` and `Label`, by ascending feature. LightGBM's, XGBoost's and
    /// our older files record none.
    kinds: Option<Arc<Vec<(usize, ColumnKind)>>>,
    /// By ascending feature.
    labels: Arc<Vec<(usize, Labels)>>,
    unplaced: Arc<Vec<Labels>>,
}

impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        (self.num_features, self.origin) == (other.num_features, other.origin)
            && (self.origin == NameOrigin::Generated || self.names() == other.names())
            && (&self.column_names, &self.kinds) == (&other.column_names, &other.kinds)
            && (&self.labels, &self.unplaced) == (&other.labels, &other.unplaced)
    }
}

impl Schema {
    pub(crate) fn unnamed(num_features: usize) -> Self {
        Self {
            num_features,
            origin: NameOrigin::Generated,
            names: Arc::default(),
            column_names: None,
            kinds: None,
            labels: Arc::default(),
            unplaced: Arc::default(),
        }
    }

    /// Fails if a name occurs twice.
    pub(crate) fn named(names: Vec<String>, origin: NameOrigin) -> Result<Self> {
        Self::unnamed(names.len()).renamed(names, origin)
    }

    /// The names, kinds and labels of a training table. Text that spells times is times.
    pub(crate) fn of(table: &Table) -> Result<Self> {
        let mut schema = Self::with_text_of(table)?;
        schema.settle_text(&[]);
        Ok(schema)
    }

    /// As [`Schema::of`], but strings keep [`ColumnKind::Text`] until [`Schema::settle_text`].
    pub(crate) fn with_text_of(table: &Table) -> Result<Self> {
        let mut schema = match table.names() {
            Some(names) => Self::named(names.to_vec(), NameOrigin::Columns)?,
            None => Self::unnamed(table.num_columns()),
        };
        schema.kinds = Some(Arc::default());
        if let Layout::Frame(columns) = table.layout() {
            for (feature, column) in columns.iter().enumerate() {
                schema.set_kind(feature, column.kind());
                if let Storage::Categories(dictionary) = column.storage() {
                    if dictionary.order == LabelOrder::Conflicting {
                        return Err(schema.conflicting_order(feature));
                    }
                    schema.set_labels(feature, training_labels(column, dictionary)?);
                }
            }
        }
        Ok(schema)
    }

    pub(crate) fn conflicting_order(&self, feature: usize) -> crate::Error {
        crate::Error::Data(format!(
            "the parts of column '{}' do not agree on one order of its categories; give each part the whole list",
            self.name(feature)
        ))
    }

    /// Makes each column of text a kind of time if all its labels spell one, and otherwise
    /// categories. The `categorical` features are categories in any case.
    pub(crate) fn settle_text(&mut self, categorical: &[usize]) {
        let kinds = self.kinds.clone().unwrap_or_default();
        for &(feature, _) in kinds.iter().filter(|entry| entry.1 == ColumnKind::Text) {
            let labels = self
                .labels(feature)
                .filter(|_| !categorical.contains(&feature));
            let time_kind = labels.and_then(|labels| common_time_kind(labels));
            self.set_kind(feature, time_kind.unwrap_or(ColumnKind::Label));
            if time_kind.is_some() {
                Arc::make_mut(&mut self.labels).retain(|entry| entry.0 != feature);
            }
        }
    }

    /// The same labels under other names.
    pub(crate) fn renamed(&self, names: Vec<String>, origin: NameOrigin) -> Result<Self> {
        ensure!(
            names.len() == self.num_features,
            Data,
            "the number of feature names ({}) is not the number of features ({})",
            names.len(),
            self.num_features
        );
        let mut seen = rustc_hash::FxHashSet::default();
        if let Some(name) = names.iter().find(|&name| !seen.insert(name)) {
            fail!(Data, "the feature name '{name}' appears more than once");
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
    pub(crate) fn with_given_names(&self, names: Vec<String>) -> Result<Self> {
        if self.is_named() && self.names() == names {
            return Ok(self.clone());
        }
        let mut renamed = self.renamed(names, NameOrigin::Given)?;
        let own = (self.origin == NameOrigin::Columns).then(|| self.names());
        let Some(column_names) = own.or(self.column_names()) else {
            return Ok(renamed);
        };
        let given: rustc_hash::FxHashSet<_> = renamed.names().iter().collect();
        let mut pairs = column_names.iter().zip(renamed.names());
        if let Some((name, other)) =
            pairs.find(|(name, other)| name != other && given.contains(name))
        {
            fail!(
                Data,
                "the feature names call column '{name}' '{other}', and another column '{name}'; list them in the order of the columns"
            );
        }
        if self.has_kinds() {
            renamed.set_column_names(column_names.to_vec())?;
        }
        Ok(renamed)
    }

    /// The names of the training table's columns, if the features were given others. A later table
    /// may have either.
    pub(crate) fn column_names(&self) -> Option<&[String]> {
        self.column_names.as_deref()
    }

    fn set_column_names(&mut self, names: Vec<String>) -> Result<()> {
        ensure!(
            names.len() == self.num_features,
            Data,
            "there are {} column names for {} features",
            names.len(),
            self.num_features
        );
        // Names such as `Column_0` were given here, and must not mean matching by position.
        if self.origin == NameOrigin::Generated {
            self.origin = NameOrigin::Given;
        }
        self.column_names = Some(names.into());
        Ok(())
    }

    /// Whether the kinds of the training table's columns are known.
    pub(crate) fn has_kinds(&self) -> bool {
        self.kinds.is_some()
    }

    /// What a feature held in training, if that is known.
    #[inline]
    pub(crate) fn kind(&self, feature: usize) -> Option<ColumnKind> {
        Some(match find(self.kinds.as_ref()?, feature) {
            Some(&kind) => kind,
            None if self.labels(feature).is_some() => ColumnKind::Label,
            None => ColumnKind::Number,
        })
    }

    /// Does nothing to a schema that has no kinds. Panics if there is no such feature.
    pub(crate) fn set_kind(&mut self, feature: usize, kind: ColumnKind) {
        assert!(feature < self.num_features);
        let is_implied = matches!(kind, ColumnKind::Number | ColumnKind::Label);
        if let Some(kinds) = &mut self.kinds {
            set(kinds, feature, (!is_implied).then_some(kind));
        }
    }

    /// The features that are neither numbers nor plain labels, ascending.
    pub fn special_kinds(&self) -> &[(usize, ColumnKind)] {
        self.kinds.as_deref().map_or(&[], Vec::as_slice)
    }

    /// What a file must store for [`Schema::restore`], if the kinds are known.
    pub(crate) fn record(&self) -> Option<ColumnRecord> {
        Some(ColumnRecord {
            kinds: self.kinds.as_ref()?.iter().copied().collect(),
            names: self.column_names().map(<[_]>::to_vec),
        })
    }

    pub(crate) fn restore(&mut self, record: ColumnRecord) -> Result<()> {
        ensure!(
            record
                .kinds
                .keys()
                .all(|&feature| feature < self.num_features),
            Data,
            "it has kinds for features that it does not have"
        );
        self.kinds = Some(Arc::new(record.kinds.into_iter().collect()));
        record
            .names
            .map_or(Ok(()), |names| self.set_column_names(names))
    }

    /// The features of `self` and then those of `other`, under new names.
    pub(crate) fn joined(
        &self,
        other: &Self,
        names: Vec<String>,
        origin: NameOrigin,
    ) -> Result<Self> {
        let mut schema = Self::named(names, origin)?;
        schema.kinds = (self.has_kinds() && other.has_kinds()).then(Arc::default);
        for (source, offset) in [(self, 0), (other, self.num_features)] {
            for (feature, labels) in source.labelled_features() {
                schema.set_labels(feature + offset, labels.clone());
            }
            for &(feature, kind) in source.special_kinds() {
                schema.set_kind(feature + offset, kind);
            }
        }
        Ok(schema)
    }

    /// Replaces all labels. A list for each labelled feature goes to those features, and any other
    /// number of lists to the category columns of each frame, in order.
    pub(crate) fn replace_labels(&mut self, lists: Vec<Labels>) {
        let features = Vec::from_iter(self.labels.iter().map(|entry| entry.0));
        *self = self.without_labels();
        match lists.len() == features.len() {
            true => self.labels = Arc::new(features.into_iter().zip(lists).collect()),
            false => self.set_unplaced_labels(lists),
        }
    }

    pub(crate) fn without_labels(&self) -> Self {
        Self {
            labels: Arc::default(),
            unplaced: Arc::default(),
            ..self.clone()
        }
    }

    /// Gives a feature its category labels. Panics if there is no such feature.
    pub(crate) fn set_labels(&mut self, feature: usize, labels: Labels) {
        assert!(feature < self.num_features);
        set(&mut self.labels, feature, Some(labels));
    }

    /// Takes labels whose features are unknown, as in the `pandas_categorical` line of a LightGBM
    /// model. They go to the category columns of each bound frame, in order.
    pub(crate) fn set_unplaced_labels(&mut self, labels: Vec<Labels>) {
        self.unplaced = Arc::new(labels);
    }

    /// Lists of labels from a LightGBM model, which does not say which features they belong to.
    pub fn unplaced_labels(&self) -> &[Labels] {
        &self.unplaced
    }

    /// The number of features.
    pub fn num_features(&self) -> usize {
        self.num_features
    }

    /// The features' names. Those of unnamed data are `Column_0`, `Column_1` and so on.
    pub fn names(&self) -> &[String] {
        self.names.get().unwrap_or_else(|| {
            // Made outside the cell's lock, which a forked child could inherit.
            let names = (0..self.num_features).map(generated_name).collect();
            self.names.get_or_init(|| names)
        })
    }

    /// One feature's name, for a message.
    pub fn name(&self, feature: usize) -> String {
        self.names
            .get()
            .map_or_else(|| generated_name(feature), |names| names[feature].clone())
    }

    pub(crate) fn name_origin(&self) -> NameOrigin {
        self.origin
    }

    /// Whether the names are the user's.
    pub fn is_named(&self) -> bool {
        self.origin != NameOrigin::Generated
    }

    /// A feature's labels. A ranked category has labels although it is split as a number. An
    /// empty list means that the column was never used, so it may hold anything.
    pub fn labels(&self, feature: usize) -> Option<&Labels> {
        find(&self.labels, feature)
    }

    /// Whether the feature's column was never read.
    pub(crate) fn is_ignored(&self, feature: usize) -> bool {
        self.labels(feature).is_some_and(|labels| labels.is_empty())
    }

    /// The features that have labels, ascending.
    pub fn labelled_features(&self) -> &[(usize, Labels)] {
        &self.labels
    }

    /// Matches the table's columns to the features by name, and its categories by label.
    pub(crate) fn bind<'t>(&self, table: &'t Table<'t>) -> Result<Reader<'t>> {
        Reader::new(self, table, false)?.with_rows()
    }

    /// As [`Schema::bind`], but a table matched by position may have too many columns, or too
    /// few, which read as zero (`predict_disable_shape_check`).
    pub(crate) fn bind_any_width<'t>(&self, table: &'t Table<'t>) -> Result<Reader<'t>> {
        Reader::new(self, table, true)?.with_rows()
    }
}

/// A feature's entry in a list that ascends by feature.
#[inline]
fn find<T>(list: &[(usize, T)], feature: usize) -> Option<&T> {
    let position = list.binary_search_by_key(&feature, |entry| entry.0).ok()?;
    Some(&list[position].1)
}

/// Sets or removes a feature's entry in such a list.
fn set<T: Clone>(list: &mut Arc<Vec<(usize, T)>>, feature: usize, value: Option<T>) {
    match (list.binary_search_by_key(&feature, |entry| entry.0), value) {
        (Ok(position), Some(value)) => Arc::make_mut(list)[position].1 = value,
        (Ok(position), None) => drop(Arc::make_mut(list).remove(position)),
        (Err(position), Some(value)) => Arc::make_mut(list).insert(position, (feature, value)),
        (Err(_), None) => {}
    }
}

/// The labels of a category column in the order of their codes, for training on it.
fn training_labels(column: &Column, dictionary: &Dictionary) -> Result<Labels> {
    if dictionary.order != LabelOrder::Arbitrary {
        return Ok(dictionary.labels.clone());
    }
    let count = dictionary.labels.len();
    let (mut occurs, mut unseen) = (memory::filled(false, count)?, count);
    column.find_map(|code| {
        unseen -= usize::from(!std::mem::replace(
            &mut occurs[dictionary.position(code)?],
            true,
        ));
        (unseen == 0).then_some(())
    });
    let labels = dictionary.labels.iter().zip(occurs);
    Labels::sorted(labels.filter_map(|(label, occurs)| occurs.then_some(label)))
}

/// The kind of time that every label spells, if there is one.
fn common_time_kind(labels: &[Label]) -> Option<ColumnKind> {
    let texts = labels.iter().filter_map(Label::as_text);
    let mut kinds = (texts.filter(|text| !time::is_missing(text)))
        .map(|text| time::parse(text.as_bytes()).map(|(kind, _)| kind));
    let first = kinds.next()??;
    kinds.all(|kind| kind == Some(first)).then_some(first)
}

fn generated_name(feature: usize) -> String {
    format!("Column_{feature}")
}
