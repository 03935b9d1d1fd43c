//! What each column of a file is for, and what type it has.

use super::cells::Look;
use super::records::Cursor;
use super::units::Quantities;
use super::{Fault, TextFile};
use crate::data::{ColumnChoice, Label, Labels, Schema};
use crate::params::Params;
use crate::{Result, ensure, fail};

/// Rows that settle a column's type, if they show enough of it.
const SURVEYED_ROWS: usize = 1000;
/// A wide file is judged by fewer rows.
const SURVEYED_CELLS: usize = 100_000;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Role {
    Number,
    Date {
        day_first: bool,
    },
    /// With the labels seen in training, which are not missing however they are spelt.
    Words(Option<Labels>),
    /// A feature that is not read. It keeps its place, so that the others keep their indices.
    Ignored,
    Label,
    /// The label's column in a file for prediction.
    UnusedLabel,
    Weight,
    Query,
}

impl Role {
    pub fn is_feature(&self) -> bool {
        !matches!(self, Self::Label | Self::UnusedLabel)
    }

    pub fn has_values(&self) -> bool {
        matches!(self, Self::Number | Self::Date { .. } | Self::Words(_))
    }
}

/// The one column that a parameter picks, if it picks any.
pub(super) fn one_choice(parameter: &str, text: &str) -> Result<Option<ColumnChoice>> {
    if let Some(name) = text.strip_prefix("name:") {
        return Ok(Some(ColumnChoice::Name(name.to_owned())));
    }
    let mut choices = ColumnChoice::parse_list(text);
    ensure!(
        choices.len() <= 1,
        Parameter,
        "{parameter} must be one column, not '{text}'"
    );
    Ok(choices.pop())
}

/// Finds a column among `count`, which have these names if the file has a header.
pub(super) fn find(
    choice: &ColumnChoice,
    parameter: &str,
    names: Option<&[String]>,
    count: usize,
) -> Result<usize> {
    match (choice, names) {
        (ColumnChoice::Name(name), None) => fail!(
            Parameter,
            "{parameter} names '{name}', but the file has no header; set header=true if it has one"
        ),
        (_, names) => choice.find_among(names.unwrap_or_default(), count, parameter),
    }
}

/// The features that parameters set aside, by their index with the label left out.
pub(super) fn set_aside(
    params: &Params,
    names: Option<&[String]>,
    count: usize,
) -> Result<Vec<(usize, Role)>> {
    let ignored = ColumnChoice::parse_list(&params.ignore_column)
        .into_iter()
        .map(|choice| ("ignore_column", choice, Role::Ignored));
    let weight = one_choice("weight_column", &params.weight_column)?
        .map(|choice| ("weight_column", choice, Role::Weight));
    let query = one_choice("group_column", &params.group_column)?
        .map(|choice| ("group_column", choice, Role::Query));
    ensure!(
        weight.is_none()
            || weight.as_ref().map(|weight| &weight.1) != query.as_ref().map(|query| &query.1),
        Parameter,
        "weight_column and group_column are the same column"
    );
    let all = ignored.chain(weight).chain(query);
    all.map(|(parameter, choice, role)| Ok((find(&choice, parameter, names, count)?, role)))
        .collect()
}

/// What is known of a column before looking at it.
#[derive(Clone, Default)]
pub(super) struct Expectation {
    /// Whether any word in it makes it a column of labels.
    pub is_categorical: bool,
    /// Whether it held numbers in training.
    pub is_numerical: bool,
    pub labels: Option<Labels>,
}

impl Expectation {
    pub fn from_training(schema: &Schema, feature: usize) -> Self {
        let labels = schema.labels(feature).cloned();
        let is_numerical = labels.is_none() && schema.unplaced_labels().is_empty();
        Self {
            is_categorical: labels.is_some(),
            is_numerical,
            labels,
        }
    }
}

/// What the cells of a column have looked like.
#[derive(Clone, Default)]
struct Evidence {
    numbers: usize,
    /// Those of the numbers that have a decimal point.
    fractions: usize,
    dates: usize,
    formatted: usize,
    words: usize,
    /// Those of the words that are a number and a unit.
    quantities: Quantities,
    needs_order: bool,
    not_day_first: bool,
    not_month_first: bool,
    /// The line of the first date that could be either.
    first_ambiguous: Option<usize>,
}

/// Which decimal marks the file has shown.
#[derive(Default)]
struct Marks {
    point: bool,
    comma: bool,
}

impl Evidence {
    fn add(&mut self, cell: &[u8], marks: &mut Marks, line: impl FnOnce() -> usize) {
        match Look::of(cell) {
            Look::Missing => {}
            Look::Number { has_point } => {
                self.numbers += 1;
                self.fractions += usize::from(has_point);
                marks.point |= has_point;
            }
            Look::CommaNumber { is_sure } => {
                (self.formatted, marks.comma) = (self.formatted + 1, marks.comma || is_sure)
            }
            Look::Formatted => self.formatted += 1,
            Look::Words => {
                self.words += 1;
                self.quantities.add(cell);
            }
            Look::Date(readings) => {
                self.dates += 1;
                self.needs_order |= readings.needs_order;
                self.not_day_first |= readings.day_first.is_none();
                self.not_month_first |= readings.month_first.is_none();
                if readings.day_first != readings.month_first {
                    self.first_ambiguous.get_or_insert_with(line);
                }
            }
        }
    }

    fn role(&self, expected: &Expectation) -> Role {
        let measured = match self.quantities.are_measurements(self.numbers) {
            true => self.quantities.count,
            false => 0,
        };
        let values = self.numbers + self.dates + self.formatted + measured;
        let labels = expected.labels.as_deref().unwrap_or_default();
        // Dates that were categories in training have their seconds as labels.
        let labels_are_dates = self.dates > 0
            && labels
                .first()
                .is_some_and(|label| !matches!(label, Label::Text(_)));
        let is_words = match expected.is_categorical {
            true => {
                self.words + self.formatted + self.dates > 0
                    || labels.iter().any(|label| label.number().is_some())
            }
            // Many fractions mean measurements, with an unknown word for the missing ones.
            false => {
                self.words - measured > values.max(10 * self.fractions) && !expected.is_numerical
            }
        };
        match () {
            () if is_words && !labels_are_dates => Role::Words(expected.labels.clone()),
            () if self.dates > self.numbers => Role::Date {
                day_first: !self.not_day_first,
            },
            () => Role::Number,
        }
    }

    fn lacks_order(&self) -> bool {
        self.needs_order && !self.not_day_first && !self.not_month_first
    }

    /// Whether later rows could change the column's type.
    fn is_open(&self, expected: &Expectation, lacks_mark: bool) -> bool {
        match self.role(expected) {
            Role::Date { .. } => self.lacks_order(),
            Role::Number => {
                lacks_mark
                    || expected.is_categorical
                    || self.numbers + self.formatted + self.words == 0
            }
            _ => false,
        }
    }
}

impl TextFile {
    /// Gives a type to each column that has the role `Number` so far, reading only as much of the
    /// file as that takes. `expected` has an item for every column.
    pub(super) fn settle_types(&mut self, expected: &[Expectation]) -> Result<()> {
        let mut evidence = vec![Evidence::default(); self.roles.len()];
        let mut open: Vec<_> = self
            .roles
            .iter()
            .map(|role| matches!(role, Role::Number | Role::Label | Role::Weight))
            .collect();
        let (mut marks, mut rows) = (Marks::default(), 0);
        let enough = (SURVEYED_CELLS / self.roles.len()).clamp(32, SURVEYED_ROWS);
        'file: for chunk in self.chunks(1 << 17)? {
            let chunk = chunk?;
            let mut cursor = Cursor::new(&chunk.bytes, self.format.syntax);
            while cursor.next_record(false) {
                let start = cursor.at;
                let mut read_record = || -> Result<(), Fault> {
                    let mut column = 0;
                    while cursor.in_record {
                        let cell = cursor.cell()?;
                        if open.get(column) == Some(&true) {
                            evidence[column].add(&cell, &mut marks, || chunk.line_at(start));
                        }
                        column += 1;
                    }
                    Ok(())
                };
                read_record().map_err(|fault| chunk.error(&self.path, fault))?;
                rows += 1;
                if rows % enough == 0 {
                    let lacks_mark =
                        self.format.syntax.separator == b';' && !marks.point && !marks.comma;
                    for ((open, evidence), expected) in open.iter_mut().zip(&evidence).zip(expected)
                    {
                        *open &= evidence.is_open(expected, lacks_mark);
                    }
                    if !open.contains(&true) {
                        break 'file;
                    }
                }
            }
        }
        self.decimal_comma = marks.comma && !marks.point;
        for column in 0..self.roles.len() {
            if self.roles[column] != Role::Number {
                continue;
            }
            let evidence = &evidence[column];
            self.roles[column] = evidence.role(&expected[column]);
            if let (Role::Date { .. }, true, Some(line)) = (
                &self.roles[column],
                evidence.lacks_order(),
                evidence.first_ambiguous,
            ) {
                let cause = format!(
                    "the dates in {} could have the day or the month first; write them as 2024-12-31",
                    self.column_name(column)
                );
                return Err(super::at_line(&self.path, line, cause));
            }
        }
        Ok(())
    }
}
