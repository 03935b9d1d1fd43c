//! Splits delimited text into records and cells, with `csv_core`. A delimiter of a space stands
//! for any run of spaces.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder, Terminator};
use memchr::{memchr, memchr_iter, memrchr};

use super::cells::swap_marks;
use super::source::TextChunk;
use crate::{Result, memory};

#[inline(always)]
fn is_blank(byte: u8, delimiter: u8) -> bool {
    byte == b' ' || byte == b'\r' || (byte == b'\t' && delimiter != b'\t')
}

/// The end of the last whole record, if there is one. One thread cuts the file into chunks for all
/// the others, so this looks only at quotes and line ends.
pub(super) fn last_record_end(bytes: &[u8], delimiter: u8) -> Option<usize> {
    let (mut from, mut end, mut closing) = (0, None, None);
    loop {
        // A quote inside a cell, as in `5" disk`, opens nothing. A doubled one reopens its cell.
        let opens = |&quote: &usize| {
            let is_text = |&byte: &u8| byte == delimiter || !is_blank(byte, delimiter);
            let before = bytes[..quote].iter().rposition(is_text);
            before.is_none_or(|at| bytes[at] == delimiter || bytes[at] == b'\n')
                || closing == Some(quote - 1)
        };
        let mut quotes = memchr_iter(b'"', &bytes[from..]).map(|at| from + at);
        let opening = quotes.find(opens);
        let unquoted = &bytes[from..opening.unwrap_or(bytes.len())];
        end = memrchr(b'\n', unquoted).map(|at| from + at + 1).or(end);
        closing = quotes.next();
        match closing {
            Some(closing) => from = closing + 1,
            None => return end,
        }
    }
}

pub(super) struct Cursor<'c> {
    chunk: &'c TextChunk<'c>,
    delimiter: u8,
    reader: Reader,
    /// Holds the last cell.
    buffer: Vec<u8>,
    pub at: usize,
    /// Whether the record has more cells.
    pub in_record: bool,
}

impl<'c> Cursor<'c> {
    pub fn new(chunk: &'c TextChunk, delimiter: u8) -> Self {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(delimiter);
        Self {
            chunk,
            delimiter,
            reader: builder.terminator(Terminator::Any(b'\n')).build(),
            buffer: vec![0; 256],
            at: chunk.text_start(),
            in_record: false,
        }
    }

    /// Moves to the next record, and says whether any of its cells is filled. A line of empty cells
    /// is passed over unless it has `least_empty_cells`.
    #[inline]
    pub fn next_record(&mut self, least_empty_cells: usize) -> Option<bool> {
        let delimiter = self.delimiter;
        loop {
            let rest = &self.chunk.bytes[self.at..];
            let is_text =
                |&byte: &u8| !is_blank(byte, delimiter) && byte != delimiter && byte != b'"';
            let len = rest.iter().position(is_text)?;
            let count = |byte| memchr_iter(byte, &rest[..len]).count();
            let is_filled = rest[len] != b'\n' || count(b'"') % 2 == 1;
            if is_filled || (delimiter != b' ' && count(delimiter) + 1 >= least_empty_cells) {
                self.in_record = true;
                return Some(is_filled);
            }
            self.at += len + 1;
        }
    }

    /// Moves to the line after the one that `offset` is in.
    pub fn skip_line(&mut self, offset: usize) {
        let rest = &self.chunk.bytes[offset..];
        self.at = offset + memchr(b'\n', rest).map_or(rest.len(), |end| end + 1);
        self.reader.reset();
    }

    /// The next cell, if it is a bare or quoted number or is empty: most are, and finding its end
    /// first would read it twice. Otherwise the cursor stays where it is.
    #[inline(always)]
    pub fn plain_number(&mut self, has_decimal_comma: bool) -> Option<f64> {
        let rest = &self.chunk.bytes[self.at..];
        let (number, len) = match rest[0] {
            b'"' => {
                let (number, len) = self.leading_number(&rest[1..], has_decimal_comma)?;
                (rest[len + 1] == b'"').then_some((number, len + 2))?
            }
            byte if byte == self.delimiter && byte != b' ' => (f64::NAN, 0),
            // The parser is slow to refuse `NA`.
            b'N' => return None,
            _ => self.leading_number(rest, has_decimal_comma)?,
        };
        match rest[len] {
            byte if byte == self.delimiter && byte != b' ' => self.at += len + 1,
            _ => self.end_cell(self.at + len)?,
        }
        Some(number)
    }

    #[inline(always)]
    fn leading_number(&self, text: &[u8], has_decimal_comma: bool) -> Option<(f64, usize)> {
        match has_decimal_comma {
            false => fast_float2::parse_partial(text).ok(),
            true if self.delimiter == b',' => None,
            true => fast_float2::parse_partial(&swap_marks(*text.first_chunk::<32>()?)[..]).ok(),
        }
    }

    #[inline]
    fn skip_blanks(&self, from: usize) -> usize {
        let rest = self.chunk.bytes[from..].iter();
        from + rest
            .take_while(|&&byte| is_blank(byte, self.delimiter))
            .count()
    }

    /// Moves past a cell whose text stops at `end`, unless more text follows.
    #[inline]
    fn end_cell(&mut self, end: usize) -> Option<()> {
        let next = self.skip_blanks(end);
        (self.at, self.in_record) = match self.chunk.bytes[next] {
            b'\n' => (next + 1, false),
            byte if byte == self.delimiter => (next + 1, true),
            _ if self.delimiter == b' ' && next > end => (next, true),
            _ => return None,
        };
        Some(())
    }

    /// The next cell. It loses its quotes and the blanks outside them, but keeps any other padding.
    #[inline]
    pub fn cell(&mut self) -> Result<&[u8]> {
        let (chunk, first) = (self.chunk, self.skip_blanks(self.at));
        if chunk.bytes[first] == b'\n' {
            // The reader would take this for a blank line, and go on to the next.
            self.end_cell(first);
            return Ok(&[]);
        }
        let is_quoted = chunk.bytes[first] == b'"';
        let start = match is_quoted || self.delimiter == b' ' {
            true => first,
            false => self.at,
        };
        let (mut read, mut written) = (0, 0);
        loop {
            // With room for one end, the reader stops after one cell.
            let (input, output) = (&chunk.bytes[start + read..], &mut self.buffer[written..]);
            let (result, more_read, more_written, ends) =
                self.reader.read_record(input, output, &mut [0]);
            (read, written) = (read + more_read, written + more_written);
            match result {
                _ if ends == 1 => break,
                ReadRecordResult::OutputFull => {
                    memory::extend(&mut self.buffer, std::iter::repeat_n(0, written))?
                }
                _ => return Err(chunk.error(start, "a quote is never closed")),
            }
        }
        self.end_cell(start + read - 1);
        let text = &self.buffer[..written];
        if !is_quoted {
            return Ok(text.strip_suffix(b"\r").unwrap_or(text));
        }
        // The reader forgives stray quotes, which can join one row to the next unnoticed.
        let raw = &chunk.bytes[start..start + read - 1];
        let quoted = raw.trim_ascii_end();
        let text = &text[..written.saturating_sub(raw.len() - quoted.len())];
        let doubled = text.iter().filter(|&&byte| byte == b'"').count();
        if !quoted.ends_with(b"\"") || quoted.len() != text.len() + doubled + 2 {
            let cause =
                "text follows a closing quote; a quote inside a quoted cell must be doubled";
            return Err(chunk.error(start, cause));
        }
        Ok(text)
    }

    /// The rest of the record's cells, trimmed.
    pub fn cells(&mut self) -> Result<Vec<Vec<u8>>> {
        let mut cells = Vec::new();
        while self.in_record {
            memory::push(&mut cells, self.cell()?.trim_ascii().to_vec())?;
        }
        Ok(cells)
    }
}
