//! Which column of a table is which feature, and what its stored values stand for.

use rustc_hash::FxHashMap;

use super::workers::ranges;
use super::{Column, Dictionary, Kind, Label, LabelOrder, Labels, NameOrigin, Schema, Table};
use crate::{Result, ensure, fail, memory};

/// Stands for the column of a feature that the table lacks, or the reverse.
pub(super) const ABSENT: u32 = u32::MAX;

/// Each feature's column, or `None` if they match by position.
pub(super) fn match_columns(
    schema: &Schema,
    table: &Table,
    any_width: bool,
) -> Result<Option<Vec<u32>>> {
    let (expected, found) = (schema.num_features(), table.num_columns());
    if let Some(names) = table
        .names()
        .filter(|names| schema.is_named() && *names != schema.names())
    {
        let columns = find_names(schema, names)?;
        let is_unused = |feature| {
            schema
                .labels(feature)
                .is_some_and(|labels| labels.is_empty())
        };
        let absent: Vec<_> = (0..expected)
            .filter(|&feature| columns[feature] == ABSENT && !is_unused(feature))
            .collect();
        if absent.is_empty() {
            return Ok(Some(columns));
        }
        let in_place = (0..)
            .zip(&columns)
            .all(|(feature, &column)| column == feature || column == ABSENT);
        if !(in_place && (schema.name_origin() == NameOrigin::Given || any_width)) {
            let mut list: Vec<_> = absent
                .iter()
                .take(5)
                .map(|&feature| format!("'{}'", schema.name(feature)))
                .collect();
            list.extend((absent.len() > 5).then(|| format!("and {} more", absent.len() - 5)));
            let noun = if absent.len() == 1 {
                "column"
            } else {
                "columns"
            };
            fail!(
                Data,
                "the data lacks the {noun} {} seen in training; columns are matched by name",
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

fn find_names(schema: &Schema, names: &[String]) -> Result<Vec<u32>> {
    const REPEATED: u32 = ABSENT - 1;
    let mut columns = FxHashMap::with_capacity_and_hasher(names.len(), Default::default());
    for (column, name) in (0..).zip(names) {
        columns
            .entry(name.as_str())
            .and_modify(|column| *column = REPEATED)
            .or_insert(column);
    }
    // LightGBM's files have underscores in place of the spaces in names.
    let spaced = (0..).zip(names).filter(|(_, name)| name.contains(' '));
    let respelt: FxHashMap<_, _> = spaced
        .map(|(column, name)| (name.replace(' ', "_"), column))
        .collect();
    let find = |name: &String| match columns.get(name.as_str()).or_else(|| respelt.get(name)) {
        Some(&REPEATED) => fail!(Data, "the data has more than one column named '{name}'"),
        column => Ok(column.copied().unwrap_or(ABSENT)),
    };
    schema.names().iter().map(find).collect()
}

/// Turns what a column stores into a feature's values.
pub(super) enum Recode<'t> {
    Keep,
    AllMissing,
    /// The value for each label of the column, and then NaN.
    Table(&'t Dictionary, Vec<f64>),
    /// Looks up each row's label, as there are fewer rows than labels.
    ByLabel(&'t Dictionary, Labels),
    /// The column's numbers are labels.
    ByNumber(Labels),
}

fn code_or_missing(labels: &Labels, label: &Label) -> f64 {
    labels.code(label).map_or(f64::NAN, f64::from)
}

impl<'t> Recode<'t> {
    /// `labels` are those that the feature was trained with.
    pub fn new(
        schema: &Schema,
        feature: usize,
        labels: Option<&Labels>,
        column: &'t Column,
        table: &Table,
    ) -> Result<Self> {
        let lookup = |dictionary: &'t Dictionary, value: &dyn Fn(usize, &Label) -> f64| {
            let values = dictionary
                .labels
                .iter()
                .enumerate()
                .map(|(code, label)| value(code, label));
            Self::Table(dictionary, values.chain([f64::NAN]).collect())
        };
        Ok(match (column.kind(), labels) {
            (_, Some(labels)) if labels.is_empty() => Self::AllMissing,
            (Kind::Unsupported(kind), _) => fail!(
                Data,
                "column '{}' has type {kind}; a feature must hold numbers, booleans, dates, strings or categories",
                schema.name(feature)
            ),
            (Kind::Number(_), None) => Self::Keep,
            // With nothing to say otherwise, numbers are codes, as they are in a matrix.
            (Kind::Number(_), Some(_)) if table.names().is_none() || table.from_file => Self::Keep,
            (Kind::Number(_), Some(labels)) if labels.has_numbers() => {
                Self::ByNumber(labels.clone())
            }
            (Kind::Number(_), Some(labels)) => {
                ensure!(
                    is_all_missing(column),
                    Data,
                    "column '{}' holds numbers, but in training it held categories such as '{}'",
                    schema.name(feature),
                    labels[0]
                );
                Self::AllMissing
            }
            (Kind::Category(dictionary), Some(labels))
                if column.len() < dictionary.labels.len() =>
            {
                Self::ByLabel(dictionary, labels.clone())
            }
            (Kind::Category(dictionary), Some(labels)) if dictionary.labels == *labels => {
                lookup(dictionary, &|code, _| code as f64)
            }
            (Kind::Category(dictionary), Some(labels)) => {
                lookup(dictionary, &|_, label| code_or_missing(labels, label))
            }
            // A model trained on a bare matrix can only have been given the codes.
            (Kind::Category(dictionary), None)
                if !schema.is_named() && dictionary.order != LabelOrder::Arbitrary =>
            {
                lookup(dictionary, &|code, _| code as f64)
            }
            (Kind::Category(dictionary), None) => {
                if let Some(label) = dictionary
                    .labels
                    .iter()
                    .find(|label| label.number().is_none())
                {
                    fail!(
                        Data,
                        "column '{}' holds categories such as '{label}', but in training it held numbers",
                        schema.name(feature)
                    );
                }
                lookup(dictionary, &|_, label| label.number().unwrap_or(f64::NAN))
            }
        })
    }

    /// `values` are the column's, from `first_row` on.
    #[inline]
    pub fn apply(&self, column: &Column, first_row: usize, values: &mut [f64]) {
        match self {
            Self::Keep => {}
            Self::AllMissing => values.fill(f64::NAN),
            Self::Table(dictionary, table) => {
                for value in values {
                    *value = table[dictionary.position(*value).unwrap_or(table.len() - 1)];
                }
            }
            Self::ByLabel(dictionary, labels) => {
                for value in values {
                    let label = dictionary
                        .position(*value)
                        .map(|position| &dictionary.labels[position]);
                    *value = label.map_or(f64::NAN, |label| code_or_missing(labels, label));
                }
            }
            Self::ByNumber(labels) => {
                for (row, value) in (first_row..)
                    .zip(values)
                    .filter(|(_, value)| !value.is_nan())
                {
                    // Hashed identifiers are longer than a double.
                    let is_rounded = value.abs() >= (1u64 << f64::MANTISSA_DIGITS) as f64;
                    let exact = is_rounded.then(|| column.long_label(row)).flatten();
                    *value = code_or_missing(labels, &exact.unwrap_or(Label::Float(*value)));
                }
            }
        }
    }
}

fn is_all_missing(column: &Column) -> bool {
    let mut values = [0.0; 256];
    ranges(column.len(), values.len()).all(|rows| {
        let values = &mut values[..rows.len()];
        column.fill(rows.start, values);
        values.iter().all(|value| value.is_nan())
    })
}

/// The labels of a category column in the order of their codes, for training on it.
pub(super) fn training_labels(column: &Column, dictionary: &Dictionary) -> Result<Labels> {
    if dictionary.order != LabelOrder::Arbitrary {
        return Ok(dictionary.labels.clone());
    }
    let count = dictionary.labels.len();
    let (mut occurs, mut unseen) = (memory::filled(false, count)?, count);
    let mut codes = [0.0; 256];
    for rows in ranges(column.len(), codes.len()) {
        let codes = &mut codes[..rows.len()];
        column.fill(rows.start, codes);
        for position in codes.iter().filter_map(|&code| dictionary.position(code)) {
            unseen -= usize::from(!std::mem::replace(&mut occurs[position], true));
        }
        if unseen == 0 {
            break;
        }
    }
    let present = dictionary
        .labels
        .iter()
        .zip(occurs)
        .filter(|(_, occurs)| *occurs);
    Ok(Labels::sorted(
        present.map(|(label, _)| label.clone()).collect(),
    ))
}
