//! Parses LibSVM rows: `label qid:7 0:1.5 12:2 # comment`. Indices count from 0.

use super::cells::{self, shown};
use super::delimited::query_id;
use super::roles::Role;
use super::source::TextChunk;
use super::{Extras, Fault, TextFile};
use crate::data::{MAX_FEATURES, Table};
use crate::{Result, memory};

/// The stored cells of one chunk's rows.
pub(super) struct Block {
    ends: Vec<u64>,
    indices: Vec<i32>,
    values: Vec<f64>,
    width: usize,
}

/// Each line with its offset, less any comment.
fn lines(bytes: &[u8], newline: u8) -> impl Iterator<Item = (usize, &[u8])> {
    let mut start = 0;
    let lines = memchr::memchr_iter(newline, bytes)
        .chain([bytes.len()])
        .map(move |end| {
            let (offset, line) = (start, &bytes[start..end]);
            start = end + 1;
            (
                offset,
                line[..memchr::memchr(b'#', line).unwrap_or(line.len())].trim_ascii(),
            )
        });
    lines.filter(|(_, line)| !line.is_empty())
}

fn split_token(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(
        text.iter()
            .position(u8::is_ascii_whitespace)
            .unwrap_or(text.len()),
    )
}

/// The index before a colon, and the text after it.
#[inline(always)]
fn split_index(text: &[u8]) -> Option<(usize, &[u8])> {
    let len = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let rest = text[len..].strip_prefix(b":").filter(|_| len > 0)?;
    Some((
        text[..len].iter().fold(0usize, |index, digit| {
            index
                .saturating_mul(10)
                .saturating_add(usize::from(digit - b'0'))
        }),
        rest,
    ))
}

/// Where the rows start, if the text is in this format.
pub(super) fn recognise(bytes: &[u8], newline: u8, has_header: bool) -> Option<usize> {
    let is_pair = |token: &[u8]| {
        token.starts_with(b"qid:")
            || split_index(token).is_some_and(|(_, value)| cells::number(value, false).is_some())
    };
    let is_label = |token: &[u8]| cells::number(token, false).is_some();
    let is_row = |line: &[u8]| match split_token(line) {
        (first, []) => is_pair(first),
        (first, rest) => {
            (is_pair(first) || is_label(first)) && is_pair(split_token(rest.trim_ascii_start()).0)
        }
    };
    let rows = || lines(bytes, newline).skip(has_header.into());
    let (start, _) = rows().next()?;
    rows()
        .filter(|(_, line)| !is_label(line))
        .take(3)
        .any(|(_, line)| is_row(line))
        .then_some(start)
}

impl TextFile {
    pub(super) fn parse_libsvm(&self, chunk: &TextChunk) -> Result<(Block, Extras)> {
        let most = memchr::memchr_iter(b':', &chunk.bytes).count();
        let mut block = Block {
            indices: memory::with_capacity(most)?,
            values: memory::with_capacity(most)?,
            ends: memory::with_capacity(chunk.num_lines + 1)?,
            width: 0,
        };
        let has_weights = !self.params.weight_column.is_empty();
        let wanted = [self.is_for_training, has_weights, self.has_queries];
        let mut extras = Extras::with_capacity(chunk.num_lines + 1, wanted)?;
        for (offset, line) in lines(&chunk.bytes, self.format.syntax.newline) {
            self.parse_line(line, &mut block, &mut extras)
                .map_err(|cause| chunk.error(&self.path, Fault::new(offset, cause)))?;
            block.ends.push(block.indices.len() as u64);
        }
        Ok((block, extras))
    }

    fn parse_line(
        &self,
        line: &[u8],
        block: &mut Block,
        extras: &mut Extras,
    ) -> Result<(), String> {
        let (first, mut rest) = split_token(line);
        if first.contains(&b':') {
            rest = line;
        }
        if self.is_for_training {
            let label = if first.contains(&b':') {
                Some(f64::NAN)
            } else {
                cells::number(first, false)
            };
            extras.push_label(
                label.ok_or_else(|| format!("the label {} is not a number", shown(first)))?,
            )?;
        } else if !first.contains(&b':') && cells::number(first, false).is_none() {
            return Err(format!("the label {} is not a number", shown(first)));
        }
        let (mut weight, mut query) = (0.0, None);
        while let text @ [_, ..] = rest.trim_ascii_start() {
            let malformed = || {
                format!(
                    "{} is not a LibSVM pair such as 3:1.5",
                    shown(split_token(text).0)
                )
            };
            let Some((index, after)) = split_index(text) else {
                let id;
                (id, rest) = split_token(text.strip_prefix(b"qid:").ok_or_else(malformed)?);
                query = Some(query_id(id));
                continue;
            };
            let value;
            (value, rest) = match fast_float2::parse_partial::<f64, _>(after) {
                Ok((value, len)) if after.get(len).is_none_or(u8::is_ascii_whitespace) => {
                    (value, &after[len..])
                }
                _ => {
                    let (token, rest) = split_token(after);
                    (
                        cells::number(token, false)
                            .filter(|_| !token.is_empty())
                            .ok_or_else(malformed)?,
                        rest,
                    )
                }
            };
            if index >= MAX_FEATURES {
                return Err(format!(
                    "{} is past the limit of {MAX_FEATURES} columns",
                    shown(split_token(text).0)
                ));
            }
            block.width = block.width.max(index + 1);
            match self.set_aside.get(&index) {
                Some(Role::Weight) => weight = value,
                Some(Role::Query) => query = Some(value.to_bits() as i64),
                Some(_) => {}
                None => {
                    block.indices.push(index as i32);
                    block.values.push(value);
                }
            }
        }
        if !self.params.weight_column.is_empty() && self.is_for_training {
            extras.push_weight(weight)?;
        }
        // A query column that a row leaves out is 0, like any other.
        let query = query.or((!self.params.group_column.is_empty()).then_some(0));
        if self.is_for_training && query.is_some() != self.has_queries {
            return Err("some rows have a qid and others have none".into());
        }
        extras.query_ids.extend(query);
        Ok(())
    }

    pub(super) fn join_sparse(&self, blocks: Vec<Block>) -> Result<Table<'static>> {
        let num_rows = blocks.iter().map(|block| block.ends.len()).sum();
        let stored = blocks.iter().map(|block| block.indices.len()).sum();
        let width = blocks
            .iter()
            .map(|block| block.width)
            .fold(self.least_width, usize::max);
        let mut starts = memory::with_capacity(num_rows + 1)?;
        let (mut indices, mut values) = (
            memory::with_capacity(stored)?,
            memory::with_capacity(stored)?,
        );
        starts.push(0);
        for block in blocks {
            starts.extend(block.ends.iter().map(|end| end + indices.len() as u64));
            indices.extend(block.indices);
            values.extend(block.values);
        }
        let mut table = Table::csr(
            starts.into(),
            indices.into(),
            values.into(),
            [num_rows, width],
        )?;
        table.open_ended = true;
        Ok(table)
    }
}

/// Whether the first row has a `qid:`.
pub(super) fn starts_with_query(bytes: &[u8], newline: u8) -> bool {
    lines(bytes, newline)
        .next()
        .is_some_and(|(_, line)| memchr::memmem::find(line, b"qid:").is_some())
}
