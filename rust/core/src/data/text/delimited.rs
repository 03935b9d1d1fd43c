//! Parses the rows of a CSV or TSV file, a chunk at a time.

use super::cells::{Look, Notation, shown};
use super::layout::delimiter_name;
use super::records::Cursor;
use super::roles::Role;
use super::source::TextChunk;
use super::{Extras, NOT_UTF8, TextFile, query_id};
use crate::data::workers::share;
use crate::data::{
    Chunk, Column, Dictionary, Interner, Label, LabelOrder, Labels, Scale, Storage, Table, Values,
};
use crate::params::Decimal;
use crate::threads::ForkJoinPool;
use crate::{Result, memory};

/// One column of one chunk's rows. The values of a text column are codes into `texts`.
#[derive(Default)]
struct Part {
    values: Vec<f64>,
    texts: Interner,
}

/// The features of one chunk's rows.
pub(super) struct Block {
    parts: Vec<Part>,
    num_rows: usize,
}

impl TextFile {
    pub(super) fn parse_delimited(
        &self,
        chunk: &TextChunk,
        delimiter: u8,
    ) -> Result<(Block, Extras)> {
        let width = self.roles.len();
        // A row takes at least a byte for each cell.
        let most_rows = chunk.num_lines.min(chunk.bytes.len() / width) + 1;
        let part = |role: &Role| {
            let values = memory::with_capacity(if role.has_values() { most_rows } else { 0 })?;
            Ok(Part {
                values,
                ..Part::default()
            })
        };
        let mut parts: Vec<_> = self.roles.iter().map(part).collect::<Result<_>>()?;
        let mut extras = Extras::with_capacity(most_rows, |role| self.roles.contains(&role))?;
        let (mut cursor, mut num_rows) = (Cursor::new(chunk, delimiter), 0);
        let least_empty_cells = if self.keeps_empty_rows {
            width
        } else {
            usize::MAX
        };
        while let Some(is_filled) = cursor.next_record(least_empty_cells) {
            let start = cursor.at;
            if !self.parse_row(chunk, &mut cursor, &mut parts, &mut extras)? {
                (cursor.at, cursor.in_record) = (start, true);
                return Err(chunk.error(start, self.wrong_width(cursor.cells()?.len(), delimiter)));
            }
            extras.empty_rows += usize::from(!is_filled);
            num_rows += 1;
        }
        Ok((Block { parts, num_rows }, extras))
    }

    /// Gives whether the row has the right number of cells.
    #[inline]
    fn parse_row(
        &self,
        chunk: &TextChunk,
        cursor: &mut Cursor,
        parts: &mut [Part],
        extras: &mut Extras,
    ) -> Result<bool> {
        let (notation, has_plain_numbers) = (&self.notation, !self.notation.has_missing_numbers());
        for (column, (role, part)) in self.roles.iter().zip(parts).enumerate() {
            if !cursor.in_record {
                return Ok(false);
            }
            let start = cursor.at;
            let error = |cause: &str| chunk.error(start, cause);
            if matches!(role, Role::Number | Role::Label)
                && has_plain_numbers
                && let Some(number) = cursor.plain_number(notation.decimal == Decimal::Comma)
            {
                match role {
                    Role::Label => extras.push_label(number).map_err(error)?,
                    _ => part.values.push(number),
                }
                continue;
            }
            let padded = cursor.cell()?;
            let cell = padded.trim_ascii();
            let unreadable = || error(&self.unreadable(column, cell));
            let number = || notation.number(cell).ok_or_else(unreadable);
            match *role {
                Role::Number => part.values.push(number()?),
                Role::Time { kind, day_first } => {
                    let seconds = notation.seconds(cell, kind, day_first);
                    part.values.push(seconds.ok_or_else(unreadable)?);
                }
                Role::Text(_) => {
                    let known = part.texts.texts().len();
                    let code = part.texts.code(padded)?;
                    if code as usize == known {
                        str::from_utf8(padded).map_err(|_| error(NOT_UTF8))?;
                    }
                    part.values.push(code.into());
                }
                Role::Label => extras.push_label(number()?).map_err(error)?,
                Role::Weight => extras.push_weight(number()?).map_err(error)?,
                Role::Query if notation.is_missing(cell) => {
                    return Err(error("the query is missing"));
                }
                Role::Query => extras.query_ids.push(query_id(cell)),
                Role::Ignored | Role::UnusedLabel => {}
            }
        }
        while cursor.in_record {
            if !cursor.cell()?.trim_ascii().is_empty() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[cold]
    fn wrong_width(&self, found: usize, delimiter: u8) -> String {
        let (width, delimiter) = (self.roles.len(), delimiter_name(delimiter));
        let noun = if found == 1 { "column" } else { "columns" };
        let (others, advice) = match self.layout.header {
            Some(_) if found == width + 1 => (
                "the header has",
                ", quote any cell that holds it, and save the file without row names",
            ),
            Some(_) => ("the header has", ""),
            None => ("the other rows have", ""),
        };
        format!(
            "the row has {found} {noun}, but {others} {width}, separated by {delimiter}; set \
             delimiter if that is the wrong one{advice}"
        )
    }

    /// Why a cell is not what its column holds, and what to do about it.
    #[cold]
    fn unreadable(&self, column: usize, cell: &[u8]) -> String {
        let mut any_decimal = self.notation.clone();
        any_decimal.decimal = Decimal::Auto;
        let advice = match (any_decimal.look(cell), &self.roles[column]) {
            (Look::Number(_), Role::Number | Role::Label | Role::Weight) => {
                "its decimal mark is not the file's; write all numbers alike, and set decimal"
            }
            (Look::OtherDate, _) | (Look::Time(..), Role::Time { .. }) => {
                "write dates as 2024-12-31, all with a time zone or none, or set date_format"
            }
            (Look::OtherNumber | Look::WithUnit(_), _) => {
                "write numbers with no unit or currency, or list the column in categorical_feature"
            }
            (_, Role::Label) => "this column is taken as the label (see label_column and header)",
            (_, Role::Weight) => "this column is the weight",
            _ => {
                "if it is a missing value, list it in na_values; otherwise list the column in \
                 categorical_feature or ignore_column"
            }
        };
        let wanted = match self.roles[column] {
            Role::Time { kind, .. } => format!("one of the {kind} there"),
            _ => "a number".into(),
        };
        format!(
            "{} in {} is not {wanted}; {advice}",
            shown(cell),
            self.column_name(column)
        )
    }

    /// The blocks as one table. Their numbers are not copied.
    pub(super) fn join_blocks(
        &self,
        mut blocks: Vec<Block>,
        pool: &ForkJoinPool,
    ) -> Result<Table<'static>> {
        let num_rows = blocks.iter().map(|block| block.num_rows).sum();
        let features = (self.roles.iter().enumerate()).filter(|(_, role)| role.is_feature());
        let features = features.map(|(column, role)| {
            let take = |block: &mut Block| std::mem::take(&mut block.parts[column]);
            (role, Vec::from_iter(blocks.iter_mut().map(take)))
        });
        let columns = share(pool, features, |(role, mut parts)| {
            let kind = match role {
                Role::Number | Role::Time { .. } => Storage::Numbers(Scale::One),
                Role::Text(known) => {
                    let labels = unite(&mut parts, known.as_ref(), &self.notation)?;
                    Storage::Categories(Dictionary::new(labels, LabelOrder::Arbitrary))
                }
                _ => {
                    let no_labels = Vec::new().into();
                    return Ok(Column::coded(
                        Values::missing(num_rows),
                        no_labels,
                        LabelOrder::Ordered,
                    ));
                }
            };
            let chunk = |part: Part| Chunk::of(part.values);
            let column = Column::new(kind, parts.into_iter().map(chunk).collect());
            Ok(match *role {
                Role::Time { kind, .. } => column.with_kind(kind),
                _ => column,
            })
        })?;
        let mut table = Table::frame(columns)?;
        table.holds_codes = true;
        match &self.feature_names {
            Some(names) => table.with_names(names.clone()),
            None => Ok(table),
        }
    }
}

/// Turns each part's own codes into those of the labels that it returns. A label that training saw
/// keeps its padding, and is not missing however it is spelt.
fn unite(parts: &mut [Part], known: Option<&Labels>, notation: &Notation) -> Result<Labels> {
    let (mut all, known) = (Interner::default(), known.map(Labels::index).transpose()?);
    let is_known = |text: &[u8]| {
        known.is_some_and(|labels| {
            labels
                .code(&Label::from(&*String::from_utf8_lossy(text)))
                .is_some()
        })
    };
    for part in parts {
        let code = |padded: &[u8]| match padded.trim_ascii() {
            text if text.len() < padded.len() && is_known(padded) => {
                all.code(padded).map(f64::from)
            }
            text if notation.is_missing_label(text) && !is_known(text) => Ok(f64::NAN),
            text => all.code(text).map(f64::from),
        };
        let codes: Vec<f64> = std::mem::take(&mut part.texts)
            .texts()
            .map(code)
            .collect::<Result<_>>()?;
        (part.values.iter_mut()).for_each(|value| *value = codes[*value as usize]);
    }
    all.into_labels()
}
