//! Turns what a column stores into the values that its feature had in training, or says why not.

use super::labels::try_collected;
use super::{Column, ColumnKind, Dictionary, Label, LabelOrder, Labels, Schema, Storage, time};
use crate::{Error, Result, fail, memory};

/// How a column's stored numbers or codes become a feature's values.
pub(super) enum Recode<'t> {
    Keep,
    /// One value for every row, such as NaN for a column that is not read.
    Constant(f64),
    /// The value for each label of the column, and then NaN.
    ByCode(&'t Dictionary, Vec<f64>),
    /// The value for each row, as there are fewer rows than labels.
    ByRow(Vec<f64>),
    /// The column's numbers are labels. Unless `is_exact`, they may have been rounded.
    ByNumber {
        labels: Labels,
        is_exact: bool,
    },
}

/// A feature, and the column that is to be read as it.
pub(super) struct Binding<'s, 't> {
    pub schema: &'s Schema,
    pub feature: usize,
    /// Those that the feature was trained with.
    pub labels: Option<&'s Labels>,
    pub column: &'t Column<'t>,
    /// How many of the column's first rows will be read.
    pub num_rows: usize,
    /// Whether numbers given for categories are their codes, as in a matrix, and not their labels.
    pub holds_codes: bool,
}

impl Schema {
    /// The code of a label among a feature's `labels`. Models that record no kinds were made when
    /// labels had to match exactly.
    pub(crate) fn code_of(&self, labels: &Labels, label: &Label) -> Result<Option<u32>> {
        match self.has_kinds() {
            true => labels.index()?.closest(label),
            false => Ok(labels.index()?.code(label)),
        }
    }
}

fn code_or_missing(code: Option<u32>) -> f64 {
    code.map_or(super::UNKNOWN_LABEL, f64::from)
}

/// The error for a column whose kind is not the one that it had in training.
pub(super) fn wrong_kind(schema: &Schema, feature: usize, found: impl std::fmt::Display) -> Error {
    let example = schema.labels(feature).and_then(|all| all.first());
    let trained = match (schema.kind(feature), example) {
        (Some(kind), _) if kind.is_time() => match kind.example() {
            Some(example) => format!("{kind}; give it those, or text such as {example}"),
            None => kind.to_string(),
        },
        (_, Some(label)) => format!("categories such as '{label}'"),
        _ if !schema.unplaced_labels().is_empty() => "other values".into(),
        _ => "numbers".into(),
    };
    let name = schema.name(feature);
    Error::ColumnType(format!(
        "column '{name}' holds {found}, but in training it held {trained}"
    ))
}

impl<'t> Binding<'_, 't> {
    pub fn recode(&self) -> Result<Recode<'t>> {
        match (self.column.storage(), self.labels) {
            (_, Some(labels)) if labels.is_empty() => return Ok(Recode::Constant(f64::NAN)),
            (Storage::Unsupported(name), _) => fail!(
                ColumnType,
                "column '{}' has type {name}; a feature must hold numbers, booleans, dates, strings or categories",
                self.schema.name(self.feature)
            ),
            (Storage::Numbers(_), Some(_)) if self.holds_codes && !self.column.kind().is_time() => {
                return Ok(Recode::Keep);
            }
            _ => {}
        }
        let found = self.column.kind();
        let recode = match self.schema.kind(self.feature) {
            Some(trained) if trained.is_time() && !trained.is_same_time(found) => {
                self.text_as_times(trained)
            }
            Some(trained) if found.is_time() && !trained.is_time() => self.times_as_labels(),
            _ => self.same_kind(self.labels),
        };
        match recode {
            // A column with no values has whatever type its container gave it.
            Err(Error::ColumnType(_)) if self.column.is_all_missing() => {
                Ok(Recode::Constant(f64::NAN))
            }
            recode => recode,
        }
    }

    fn refuse<T>(&self, found: impl std::fmt::Display) -> Result<T> {
        Err(wrong_kind(self.schema, self.feature, found))
    }

    /// For a feature of times, given a column of another kind.
    fn text_as_times(&self, trained: ColumnKind) -> Result<Recode<'t>> {
        let found = self.column.kind();
        let (Storage::Categories(dictionary), false) = (self.column.storage(), found.is_time())
        else {
            return self.refuse(found);
        };
        self.lookup(dictionary, |label| {
            let Label::Text(text) = label else {
                return self.refuse(ColumnKind::Number);
            };
            match (time::parse_as(text.as_bytes(), trained), self.labels) {
                (Some(seconds), Some(labels)) => self.code(labels, &Label::Float(seconds)),
                (Some(seconds), None) => Ok(seconds),
                _ if time::is_missing(text) => Ok(f64::NAN),
                _ => self.refuse(format_args!("text such as '{text}'")),
            }
        })
    }

    /// For a column of times, given for a feature whose labels may be the same times as text.
    fn times_as_labels(&self) -> Result<Recode<'t>> {
        let found = self.column.kind();
        let Some(labels) = self.labels else {
            return self.refuse(found);
        };
        let seconds = |label: &Label| time::parse_as(label.as_text()?.as_bytes(), found);
        if labels.iter().find_map(seconds).is_none() {
            return self.refuse(found);
        }
        let as_time = |label| Ok(seconds(label).map_or("".into(), Label::Float));
        self.same_kind(Some(&Labels::try_collect(labels.iter().map(as_time))?))
    }

    /// For numbers and labels, or for times that count in the same way as the feature's.
    fn same_kind(&self, labels: Option<&Labels>) -> Result<Recode<'t>> {
        match (self.column.storage(), labels) {
            (Storage::Categories(dictionary), Some(labels)) => {
                match dictionary.labels.len() <= self.num_rows && dictionary.labels == *labels {
                    true => Recode::codes(dictionary),
                    false => self.lookup(dictionary, |label| self.code(labels, label)),
                }
            }
            (Storage::Categories(dictionary), None) => self.labels_as_numbers(dictionary),
            (_, Some(labels)) if labels.index()?.has_numbers() => Ok(Recode::ByNumber {
                labels: labels.clone(),
                is_exact: !self.schema.has_kinds(),
            }),
            (_, Some(_)) => self.refuse(ColumnKind::Number),
            (_, None) => Ok(Recode::Keep),
        }
    }

    fn labels_as_numbers(&self, dictionary: &'t Dictionary) -> Result<Recode<'t>> {
        let refuse = |label: &Label| self.refuse(format_args!("categories such as '{label}'"));
        let is_declared = dictionary.order != LabelOrder::Arbitrary;
        if is_declared && !self.schema.is_named() && !self.column.kind().is_time() {
            // A bare matrix may have held this column's codes, as LightGBM assumes, or its labels.
            return match dictionary.labels.first_other_than_its_code() {
                Some(label) if self.schema.has_kinds() => refuse(label).map(Recode::Constant),
                _ => Recode::codes(dictionary),
            };
        }
        self.lookup(dictionary, |label| {
            // `Label::number` leaves out the text of NaN and infinity.
            let number = (label.number()).or_else(|| label.as_text()?.trim().parse().ok());
            number.map_or_else(|| refuse(label), Ok)
        })
    }

    fn code(&self, labels: &Labels, label: &Label) -> Result<f64> {
        self.schema.code_of(labels, label).map(code_or_missing)
    }

    /// Calls `value` for each label or for each row, whichever are fewer.
    fn lookup(
        &self,
        dictionary: &'t Dictionary,
        value: impl Fn(&Label) -> Result<f64>,
    ) -> Result<Recode<'t>> {
        let labels = &dictionary.labels;
        let of_code = |code| match dictionary.position(code) {
            Some(position) => value(&labels[position]),
            None => Ok(f64::NAN),
        };
        if self.num_rows == 1 {
            let mut code = [0.0];
            self.column.fill(0, &mut code);
            return of_code(code[0]).map(Recode::Constant);
        }
        if self.num_rows < labels.len() {
            let mut values = memory::zeroed(self.num_rows)?;
            self.column.fill(0, &mut values);
            for code in &mut values {
                *code = of_code(*code)?;
            }
            return Ok(Recode::ByRow(values));
        }
        let values = try_collected(labels.iter().map(value).chain([Ok(f64::NAN)]))?;
        Ok(Recode::ByCode(dictionary, values))
    }
}

impl<'t> Recode<'t> {
    /// Each label becomes its position in the column's own list.
    fn codes(dictionary: &'t Dictionary) -> Result<Self> {
        let codes = (0..dictionary.labels.len()).map(|code| Ok(code as f64));
        let values = try_collected(codes.chain([Ok(f64::NAN)]))?;
        Ok(Self::ByCode(dictionary, values))
    }

    /// `values` are the column's, from `first_row` on.
    #[inline]
    pub fn apply(&self, column: &Column, first_row: usize, values: &mut [f64]) {
        match self {
            Self::Keep => {}
            Self::Constant(value) => values.fill(*value),
            Self::ByCode(dictionary, table) => {
                for value in values {
                    *value = table[dictionary.position(*value).unwrap_or(table.len() - 1)];
                }
            }
            Self::ByRow(rows) => values.copy_from_slice(&rows[first_row..][..values.len()]),
            Self::ByNumber { labels, is_exact } => {
                let index = labels.index().expect("binding built the index");
                let rows = (first_row..).zip(values);
                for (row, value) in rows.filter(|(_, value)| !value.is_nan()) {
                    let label = column.number_label(row, *value);
                    *value = code_or_missing(match is_exact {
                        true => index.code(&label),
                        false => index.closest_number(&label, column.element()),
                    });
                }
            }
        }
    }
}
