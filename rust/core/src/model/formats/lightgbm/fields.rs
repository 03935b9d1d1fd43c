//! The `key=value` lines that make up the header and each tree.

use crate::model::formats::numbers::{self, Number};
use crate::{Result, ensure, fail};

/// The lines of `text`, with no white space around them.
pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text).chain([text.len()]);
    ends.map(move |end| text[std::mem::replace(&mut start, end + 1)..end].trim_ascii())
}

pub struct Fields<'a>(Vec<(&'a [u8], &'a [u8])>);

impl<'a> Fields<'a> {
    pub fn parse(text: &'a [u8]) -> Self {
        let split = |line: &'a [u8]| match memchr::memchr(b'=', line) {
            Some(at) => (&line[..at], &line[at + 1..]),
            None => (line, &line[..0]),
        };
        let mut fields = Vec::with_capacity(24);
        fields.extend(lines(text).filter(|line| !line.is_empty()).map(split));
        Self(fields)
    }

    pub fn get(&self, key: &str) -> Option<&'a [u8]> {
        let found = self.0.iter().find(|(name, _)| *name == key.as_bytes());
        found.map(|&(_, value)| value)
    }

    /// Whether two lines have this key, as when the line between two trees is lost.
    pub fn repeats(&self, key: &str) -> bool {
        let mut found = self.0.iter().filter(|(name, _)| *name == key.as_bytes());
        found.nth(1).is_some()
    }

    fn required(&self, key: &str) -> Result<&'a [u8]> {
        match self.get(key) {
            Some(value) => Ok(value),
            None => fail!(Model, "it has no {key} line"),
        }
    }

    pub fn text(&self, key: &str) -> Result<&'a str> {
        match std::str::from_utf8(self.required(key)?) {
            Ok(text) => Ok(text),
            Err(_) => fail!(Model, "{key} is not UTF-8 text"),
        }
    }

    pub fn number<T: Number>(&self, key: &str) -> Result<T> {
        match numbers::read_one(self.required(key)?) {
            Some(value) => Ok(value),
            None => fail!(Model, "{key} is not a number in its range"),
        }
    }

    pub fn number_or<T: Number>(&self, key: &str, default: T) -> Result<T> {
        self.get(key).map_or(Ok(default), |_| self.number(key))
    }

    pub fn list<T: Number>(&self, key: &str, length: usize) -> Result<Vec<T>> {
        if length == 0 && self.get(key).is_none() {
            return Ok(Vec::new());
        }
        let Some(values) = numbers::read_list(self.required(key)?, length) else {
            fail!(
                Model,
                "{key} holds something that is not a number in its range"
            );
        };
        ensure!(
            values.len() == length,
            Model,
            "{key} has {} values where {length} are expected",
            values.len()
        );
        Ok(values)
    }

    /// A list that older files lack. `length` must be known to be in proportion to the file.
    pub fn list_or_zeros<T: Number + Default>(&self, key: &str, length: usize) -> Result<Vec<T>> {
        match self.get(key) {
            None | Some([]) => Ok(vec![T::default(); length]),
            Some(_) => self.list(key, length),
        }
    }
}

pub fn write_line<T: Number>(out: &mut String, key: &str, values: impl IntoIterator<Item = T>) {
    out.push_str(key);
    out.push('=');
    numbers::write_list(out, values, ' ');
    out.push('\n');
}
