//! Parses LibSVM rows: `label qid:7 0:1.5 12:2 # comment`. Indices count from 0.

use memchr::{memchr, memchr_iter, memmem};

use super::cells::{Notation, shown};
use super::roles::Role;
use super::source::TextChunk;
use super::{Extras, TextFile, query_id};
use crate::data::{MAX_FEATURES, Table};
use crate::params::Decimal;
use crate::{Result, memory};

/// The stored cells of one chunk's rows.
pub(super) struct Block {
    ends: Vec<u64>,
    indices: Vec<i32>,
    values: Vec<f64>,
    width: usize,
}

/// Each row with its offset, less any comment.
fn rows<'c>(chunk: &'c TextChunk) -> impl Iterator<Item = (usize, &'c [u8])> {
    let uncommented =
        |line: &'c [u8]| memchr(b'#', line).map_or(line, |end| line[..end].trim_ascii());
    let lines = chunk
        .lines()
        .map(move |(offset, line)| (offset, uncommented(line)));
    lines.filter(|(_, line)| !line.is_empty())
}

fn split_token(text: &[u8]) -> (&[u8], &[u8]) {
    let len = text.iter().position(u8::is_ascii_whitespace);
    text.split_at(len.unwrap_or(text.len()))
}

/// The index before a colon, and the text after it.
#[inline(always)]
fn split_index(text: &[u8]) -> Option<(usize, &[u8])> {
    let len = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let rest = text[len..].strip_prefix(b":").filter(|_| len > 0)?;
    let append = |index: usize, digit: &u8| {
        index
            .saturating_mul(10)
            .saturating_add(usize::from(digit - b'0'))
    };
    Some((text[..len].iter().fold(0, append), rest))
}

/// If the text is in this format: where the rows start, and whether the first has a `qid:`.
pub(super) fn recognise(
    chunk: &TextChunk,
    notation: &Notation,
    has_header: bool,
) -> Option<(usize, bool)> {
    let is_number = |token: &[u8]| notation.number(token).is_some();
    let is_pair = |token: &[u8]| {
        token.starts_with(b"qid:") || split_index(token).is_some_and(|(_, value)| is_number(value))
    };
    let is_row = |line: &[u8]| match split_token(line) {
        (first, []) => is_pair(first),
        (first, rest) => {
            (is_pair(first) || is_number(first)) && is_pair(split_token(rest.trim_ascii_start()).0)
        }
    };
    let rows = || rows(chunk).skip(has_header.into());
    let (start, first) = rows().next()?;
    let mut with_features = rows().filter(|(_, line)| !is_number(line)).take(3);
    (with_features.any(|(_, line)| is_row(line)))
        .then(|| (start, memmem::find(first, b"qid:").is_some()))
}

impl TextFile {
    pub(super) fn parse_libsvm(&self, chunk: &TextChunk) -> Result<(Block, Extras)> {
        let most = memchr_iter(b':', &chunk.bytes).count();
        let mut block = Block {
            indices: memory::with_capacity(most)?,
            values: memory::with_capacity(most)?,
            ends: memory::with_capacity(chunk.num_lines)?,
            width: 0,
        };
        let has_column = |role| self.set_aside.values().any(|other| *other == role);
        // A weight or query column that a row leaves out is 0, like any other.
        let defaults = (
            has_column(Role::Weight).then_some(0.0),
            has_column(Role::Query).then_some(0),
        );
        let has_queries = self.layout.has_qid || defaults.1.is_some();
        let mut extras = Extras::with_capacity(chunk.num_lines, |role| match role {
            Role::Weight => defaults.0.is_some(),
            Role::Query => has_queries,
            _ => self.has_labels,
        })?;
        for (offset, line) in rows(chunk) {
            let error = |cause: &str| chunk.error(offset, cause);
            let (mut weight, mut query) = defaults;
            let label = self.parse_line(line, &mut block, &mut weight, &mut query);
            let label = label.map_err(|cause| error(&cause))?;
            block.ends.push(block.indices.len() as u64);
            if self.has_labels {
                extras.push_label(label).map_err(error)?;
                weight
                    .map_or(Ok(()), |weight| extras.push_weight(weight))
                    .map_err(error)?;
                if query.is_some() != has_queries {
                    return Err(error("some rows have a qid and others have none"));
                }
                extras.query_ids.extend(query);
            }
        }
        Ok((block, extras))
    }

    /// Adds a row's pairs to `block`, and gives its label, or NaN if it has none.
    fn parse_line(
        &self,
        line: &[u8],
        block: &mut Block,
        weight: &mut Option<f64>,
        query: &mut Option<i64>,
    ) -> Result<f64, String> {
        let (label, mut rest) = match split_token(line) {
            (first, _) if first.contains(&b':') => (f64::NAN, line),
            (first, rest) => {
                let not_a_number = || format!("the label {} is not a number", shown(first));
                (self.notation.number(first).ok_or_else(not_a_number)?, rest)
            }
        };
        let has_plain_numbers =
            self.notation.decimal != Decimal::Comma && !self.notation.has_missing_numbers();
        while let text @ [_, ..] = rest.trim_ascii_start() {
            let pair = || shown(split_token(text).0);
            let malformed = || {
                format!(
                    "{} is not a LibSVM pair such as 3:1.5; for a table, set delimiter",
                    pair()
                )
            };
            let Some((index, after)) = split_index(text) else {
                let id;
                (id, rest) = split_token(text.strip_prefix(b"qid:").ok_or_else(malformed)?);
                *query = Some(query_id(id));
                continue;
            };
            let value;
            (value, rest) = match fast_float2::parse_partial::<f64, _>(after) {
                Ok((value, len))
                    if has_plain_numbers && after.get(len).is_none_or(u8::is_ascii_whitespace) =>
                {
                    (value, &after[len..])
                }
                _ => {
                    let (token, rest) = split_token(after);
                    let value = self.notation.number(token).filter(|_| !token.is_empty());
                    (value.ok_or_else(malformed)?, rest)
                }
            };
            if index >= MAX_FEATURES {
                return Err(format!(
                    "{} is past the limit of {MAX_FEATURES} columns",
                    pair()
                ));
            }
            block.width = block.width.max(index + 1);
            match self.set_aside.get(&index) {
                Some(Role::Weight) => *weight = Some(value),
                Some(Role::Query) => *query = Some(value.to_bits() as i64),
                Some(_) => {}
                None => {
                    block.indices.push(index as i32);
                    block.values.push(value);
                }
            }
        }
        Ok(label)
    }

    pub(super) fn join_sparse(&self, blocks: Vec<Block>) -> Result<Table<'static>> {
        let num_rows = blocks.iter().map(|block| block.ends.len()).sum();
        let stored = blocks.iter().map(|block| block.indices.len()).sum();
        let width = (blocks.iter().map(|block| block.width)).fold(self.least_width, usize::max);
        let mut starts = memory::with_capacity(num_rows + 1)?;
        let mut indices = memory::with_capacity(stored)?;
        let mut values = memory::with_capacity(stored)?;
        starts.push(0);
        for block in blocks {
            starts.extend(block.ends.iter().map(|end| end + indices.len() as u64));
            indices.extend(block.indices);
            values.extend(block.values);
        }
        let shape = [num_rows, width];
        let mut table = Table::csr(starts.into(), indices.into(), values.into(), shape)?;
        table.open_ended = true;
        Ok(table)
    }
}
