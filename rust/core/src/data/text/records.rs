//! Splits delimited text into records and cells.

use std::borrow::Cow;

use memchr::{memchr, memrchr};

use super::Fault;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Syntax {
    /// A space stands for any run of spaces.
    pub separator: u8,
    pub newline: u8,
    pub has_quotes: bool,
}

impl Syntax {
    #[inline(always)]
    fn is_blank(self, byte: u8) -> bool {
        byte == b' '
            || (byte == b'\t' || byte == b'\r') && byte != self.separator && byte != self.newline
    }

    /// The end of the last whole record, if there is one. A quoted cell may hold line breaks.
    pub fn last_record_end(self, bytes: &[u8]) -> Option<usize> {
        let (mut from, mut end) = (0, None);
        loop {
            let opening = self.next_opening_quote(bytes, from);
            let unquoted = &bytes[from..opening.unwrap_or(bytes.len())];
            end = memrchr(self.newline, unquoted)
                .map(|position| from + position + 1)
                .or(end);
            match opening.and_then(|opening| closing_quote(bytes, opening)) {
                Some(closing) => from = closing + 1,
                None => return end,
            }
        }
    }

    /// A quote inside a cell, as in `5" disk`, opens nothing.
    fn next_opening_quote(self, bytes: &[u8], from: usize) -> Option<usize> {
        let starts_cell = |&quote: &usize| {
            let before = bytes[..quote]
                .iter()
                .rev()
                .find(|&&byte| byte == self.separator || !self.is_blank(byte));
            before.is_none_or(|&byte| byte == self.separator || byte == self.newline)
        };
        let searched = if self.has_quotes { &bytes[from..] } else { &[] };
        memchr::memchr_iter(b'"', searched)
            .map(|position| from + position)
            .find(starts_cell)
    }
}

fn closing_quote(bytes: &[u8], opening: usize) -> Option<usize> {
    let mut from = opening + 1;
    loop {
        let quote = from + memchr(b'"', &bytes[from..])?;
        if bytes.get(quote + 1) != Some(&b'"') {
            return Some(quote);
        }
        from = quote + 2;
    }
}

#[derive(Clone)]
pub(super) struct Cursor<'b> {
    bytes: &'b [u8],
    pub at: usize,
    syntax: Syntax,
    /// Whether the record has more cells.
    pub in_record: bool,
}

impl<'b> Cursor<'b> {
    pub fn new(bytes: &'b [u8], syntax: Syntax) -> Self {
        Self {
            bytes,
            at: 0,
            syntax,
            in_record: false,
        }
    }

    /// Moves to the next record that is not blank, if there is one. A row of empty cells counts
    /// as blank unless `keeps_empty`.
    #[inline]
    pub fn next_record(&mut self, keeps_empty: bool) -> bool {
        let syntax = self.syntax;
        for (position, &byte) in self.bytes.iter().enumerate().skip(self.at) {
            if byte == syntax.newline {
                self.at = position + 1;
            } else if !syntax.is_blank(byte)
                && (keeps_empty || byte != syntax.separator && byte != b'"')
            {
                self.in_record = true;
                return true;
            }
        }
        false
    }

    /// The next cell, if it is a bare number. Otherwise the cursor stays where it is.
    #[inline(always)]
    pub fn plain_number(&mut self) -> Option<f64> {
        let rest = &self.bytes[self.at..];
        let (number, len) = fast_float2::parse_partial::<f64, _>(rest).ok()?;
        match rest.get(len) {
            Some(&byte) if byte == self.syntax.separator && byte != b' ' => self.at += len + 1,
            _ => self.end_cell(self.at + len)?,
        }
        Some(number)
    }

    fn skip_blanks(&self, from: usize) -> usize {
        from + self.bytes[from..]
            .iter()
            .take_while(|&&byte| self.syntax.is_blank(byte))
            .count()
    }

    /// Moves past a cell whose text stops at `end`, unless more text follows.
    #[inline]
    fn end_cell(&mut self, end: usize) -> Option<()> {
        let next = self.skip_blanks(end);
        (self.at, self.in_record) = match self.bytes.get(next) {
            None => (next, false),
            Some(&byte) if byte == self.syntax.newline => (next + 1, false),
            Some(&byte) if byte == self.syntax.separator => (next + 1, true),
            Some(_) if self.syntax.separator == b' ' && self.bytes[end..next].contains(&b' ') => {
                (next, true)
            }
            Some(_) => return None,
        };
        Some(())
    }

    /// The next cell, without its quotes or the blanks around it.
    #[inline]
    pub fn cell(&mut self) -> Result<Cow<'b, [u8]>, Fault> {
        let (bytes, syntax) = (self.bytes, self.syntax);
        let start = self.skip_blanks(self.at);
        if bytes.get(start) == Some(&b'"') {
            return self.quoted_cell(start);
        }
        let len = bytes[start..]
            .iter()
            .take_while(|&&byte| byte != syntax.separator && byte != syntax.newline)
            .count();
        self.end_cell(start + len);
        Ok(Cow::Borrowed(bytes[start..start + len].trim_ascii_end()))
    }

    fn quoted_cell(&mut self, opening: usize) -> Result<Cow<'b, [u8]>, Fault> {
        let fault = |cause: &str| Fault::new(opening, cause);
        let closing =
            closing_quote(self.bytes, opening).ok_or_else(|| fault("a quote is never closed"))?;
        self.end_cell(closing + 1).ok_or_else(|| {
            fault("text follows a closing quote; a quote inside a quoted cell must be doubled")
        })?;
        let text = &self.bytes[opening + 1..closing];
        if !text.contains(&b'"') {
            return Ok(Cow::Borrowed(text));
        }
        let mut is_second = true;
        let is_kept = |&byte: &u8| {
            byte != b'"' || {
                is_second = !is_second;
                is_second
            }
        };
        Ok(Cow::Owned(text.iter().copied().filter(is_kept).collect()))
    }

    /// The rest of the record's cells.
    pub fn cells(&mut self) -> Result<Vec<Cow<'b, [u8]>>, Fault> {
        std::iter::from_fn(|| self.in_record.then(|| self.cell())).collect()
    }
}
