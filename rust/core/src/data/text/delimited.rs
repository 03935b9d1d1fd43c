//! Parses the rows of a CSV or TSV file, a chunk at a time.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::cells::{self, Look, shown};
use super::records::Cursor;
use super::roles::Role;
use super::source::TextChunk;
use super::{Extras, Fault, NOT_UTF8, TextFile, dates, units};
use crate::data::labels::Interner;
use crate::data::workers::share;
use crate::data::{
    Chunk, Column, Dictionary, Kind, Label, LabelOrder, Labels, Nulls, Scale, Table, Values,
};
use crate::threads::ForkJoinPool;
use crate::{Result, memory};

/// The features of one chunk's rows.
pub(super) struct Block {
    /// Each column that has values, in turn. Words are codes into `texts`.
    columns: Vec<Vec<f64>>,
    texts: Vec<Interner>,
    num_rows: usize,
}

/// A query's identifier as a number.
pub(super) fn query_id(text: &[u8]) -> i64 {
    let whole = str::from_utf8(text).ok().and_then(|text| text.parse().ok());
    whole.unwrap_or_else(|| BuildHasherDefault::<DefaultHasher>::default().hash_one(text) as i64)
}

impl TextFile {
    pub(super) fn parse_delimited(&self, chunk: &TextChunk) -> Result<(Block, Extras)> {
        // A row takes at least a byte for each cell.
        let most_rows = chunk.num_lines.min(chunk.bytes.len() / self.roles.len()) + 1;
        let column =
            |role: &Role| memory::with_capacity(if role.has_values() { most_rows } else { 0 });
        let mut block = Block {
            columns: self.roles.iter().map(column).collect::<Result<_>>()?,
            texts: self.roles.iter().map(|_| Interner::default()).collect(),
            num_rows: 0,
        };
        let wanted =
            [Role::Label, Role::Weight, Role::Query].map(|role| self.roles.contains(&role));
        let mut extras = Extras::with_capacity(most_rows, wanted)?;
        let mut cursor = Cursor::new(&chunk.bytes, self.format.syntax);
        while cursor.next_record(self.keeps_empty_rows) {
            self.parse_row(&mut cursor, &mut block, &mut extras)
                .map_err(|fault| chunk.error(&self.path, fault))?;
            block.num_rows += 1;
        }
        Ok((block, extras))
    }

    #[inline]
    fn parse_row(
        &self,
        cursor: &mut Cursor,
        block: &mut Block,
        extras: &mut Extras,
    ) -> Result<(), Fault> {
        let row_start = cursor.clone();
        for (column, (role, values)) in self.roles.iter().zip(&mut block.columns).enumerate() {
            if !cursor.in_record {
                return Err(self.wrong_width(row_start));
            }
            if matches!(role, Role::Number)
                && !self.decimal_comma
                && let Some(number) = cursor.plain_number()
            {
                values.push(number);
                continue;
            }
            let start = cursor.at;
            let cell = cursor.cell()?;
            let number = || {
                cells::number(&cell, self.decimal_comma)
                    .ok_or_else(|| self.not_a_number(start, column, &cell))
            };
            match role {
                Role::Number => values.push(number()?),
                Role::Words(_) => {
                    let known = block.texts[column].texts().len();
                    let code = (block.texts[column].code(&cell))
                        .map_err(|cause| Fault::new(start, cause.to_string()))?;
                    if code as usize == known && str::from_utf8(&cell).is_err() {
                        return Err(Fault::new(start, NOT_UTF8));
                    }
                    values.push(code.into());
                }
                Role::Date { .. } if cells::is_missing(&cell) => values.push(f64::NAN),
                &Role::Date { day_first } => {
                    let readings =
                        dates::read(cell.trim_ascii()).filter(|readings| !readings.has_short_year);
                    let date = readings.and_then(|readings| {
                        if day_first {
                            readings.day_first
                        } else {
                            readings.month_first
                        }
                    });
                    let cause = || {
                        format!(
                            "{} in {} is not a date like the others there",
                            shown(&cell),
                            self.column_name(column)
                        )
                    };
                    values.push(date.ok_or_else(|| Fault::new(start, cause()))?);
                }
                Role::Label => extras
                    .push_label(number()?)
                    .map_err(|cause| Fault::new(start, cause))?,
                Role::Weight => extras
                    .push_weight(number()?)
                    .map_err(|cause| Fault::new(start, cause))?,
                Role::Query if cells::is_missing(&cell) => {
                    return Err(Fault::new(start, "the query is missing"));
                }
                Role::Query => extras.query_ids.push(query_id(&cell)),
                Role::Ignored | Role::UnusedLabel => {}
            }
        }
        while cursor.in_record {
            if !cursor.cell()?.is_empty() {
                return Err(self.wrong_width(row_start));
            }
        }
        Ok(())
    }

    #[cold]
    fn wrong_width(&self, mut row: Cursor) -> Fault {
        let (start, found) = (row.at, row.cells().map_or(0, |cells| cells.len()));
        let model = if self.format.header.is_some() {
            "the header has"
        } else {
            "the other rows have"
        };
        let separator = match self.format.syntax.separator {
            b',' => "commas",
            b';' => "semicolons",
            b'\t' => "tabs",
            b'|' => "bars",
            _ => "spaces",
        };
        let noun = if found == 1 { "column" } else { "columns" };
        let advice = match self.format.header.is_some() && found == self.roles.len() + 1 {
            true => "; quote any cell that holds a separator, and save the file without row names",
            false => "",
        };
        Fault::new(
            start,
            format!(
                "the row has {found} {noun}, but {model} {} (separated by {separator}){advice}",
                self.roles.len()
            ),
        )
    }

    #[cold]
    fn not_a_number(&self, offset: usize, column: usize, cell: &[u8]) -> Fault {
        let advice = match (Look::of(cell), &self.roles[column]) {
            (Look::Number { .. } | Look::CommaNumber { .. }, _) => {
                "the decimal mark is unclear; write every number with a point and no thousands separator"
            }
            (look, _) if look == Look::Formatted || units::split(cell).is_some() => {
                "write numbers with no unit or thousands separator and dates as 2024-12-31, or list the column in categorical_feature"
            }
            (_, Role::Label) => "this column is taken as the label (see label_column and header)",
            (_, Role::Weight) => "this column is the weight",
            _ => {
                "leave a missing value empty, or list the column in categorical_feature or ignore_column"
            }
        };
        Fault::new(
            offset,
            format!(
                "{} in {} is not a number; {advice}",
                shown(cell),
                self.column_name(column)
            ),
        )
    }

    /// The blocks as one table. Their numbers are not copied.
    pub(super) fn join_blocks(
        &self,
        mut blocks: Vec<Block>,
        pool: &ForkJoinPool,
    ) -> Result<Table<'static>> {
        let num_rows = blocks.iter().map(|block| block.num_rows).sum();
        let features = self
            .roles
            .iter()
            .enumerate()
            .filter(|(_, role)| role.is_feature());
        let features = features.map(|(column, role)| {
            let take = |block: &mut Block| {
                (
                    std::mem::take(&mut block.columns[column]),
                    std::mem::take(&mut block.texts[column]),
                )
            };
            (role, Vec::from_iter(blocks.iter_mut().map(take)))
        });
        let columns = share(pool, features, |(role, mut parts)| {
            let kind = match role {
                Role::Number | Role::Date { .. } => Kind::Number(Scale::One),
                Role::Words(known) => {
                    let labels = unite(&mut parts, known.as_ref())?;
                    Kind::Category(Dictionary {
                        labels,
                        order: LabelOrder::Arbitrary,
                        first_code: 0,
                    })
                }
                _ => {
                    return Ok(Column::coded(
                        Values::missing(num_rows),
                        Vec::new().into(),
                        LabelOrder::Ranked,
                    ));
                }
            };
            Ok(Column::new(
                kind,
                parts
                    .into_iter()
                    .map(|(values, _)| Chunk {
                        values: values.into(),
                        nulls: Nulls::None,
                    })
                    .collect(),
            ))
        })?;
        let mut table = Table::frame(columns)?;
        table.from_file = true;
        match &self.feature_names {
            Some(names) => table.with_names(names.clone()),
            None => Ok(table),
        }
    }
}

/// Turns each part's own codes into those of the labels that it returns.
fn unite(parts: &mut [(Vec<f64>, Interner)], known: Option<&Labels>) -> Result<Labels> {
    let (mut all, known) = (Interner::default(), known.map(Labels::index).transpose()?);
    let is_known = |text: &[u8]| {
        let label = Label::from(&*String::from_utf8_lossy(text));
        known.is_some_and(|labels| labels.code(&label).is_some())
    };
    for (values, texts) in parts {
        let code = |text: &[u8]| match cells::is_missing_label(text) && !is_known(text) {
            true => Ok(f64::NAN),
            false => all.code(text).map(f64::from),
        };
        let codes: Vec<f64> = std::mem::take(texts)
            .texts()
            .map(code)
            .collect::<Result<_>>()?;
        values
            .iter_mut()
            .for_each(|value| *value = codes[*value as usize]);
    }
    all.into_labels()
}
