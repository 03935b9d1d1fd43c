//! The files beside a data file that hold its weights, queries, start scores or positions.

use std::path::{Path, PathBuf};

use super::cells::{self, shown};
use super::{at_line, source};
use crate::data::labels::Interner;
use crate::{Error, Result, memory};

pub struct SideFile {
    path: PathBuf,
    bytes: Vec<u8>,
}

impl SideFile {
    /// The file named as `data` plus `.extension`, if there is one. A `.gz` may be left out.
    pub fn beside(data: &Path, extension: &str) -> Result<Option<Self>> {
        let unzipped = data
            .extension()
            .is_some_and(|last| last == "gz")
            .then(|| data.with_extension(""));
        let with_extension = |stem: PathBuf| {
            let mut name = stem.into_os_string();
            name.push(format!(".{extension}"));
            PathBuf::from(name)
        };
        let Some(path) = [data.to_owned()]
            .into_iter()
            .chain(unzipped)
            .map(with_extension)
            .find(|path| path.is_file())
        else {
            return Ok(None);
        };
        let (mut file, mut bytes, mut more) = (source::open(&path)?, Vec::new(), 1 << 16);
        while !source::read_more(&mut file, &mut bytes, more, &path)? {
            more = bytes.len();
        }
        Ok(Some(Self { path, bytes }))
    }

    /// Each line that is not blank, with its number.
    fn lines(&self) -> impl Iterator<Item = (usize, &[u8])> {
        let bytes = self
            .bytes
            .strip_prefix(b"\xef\xbb\xbf")
            .unwrap_or(&self.bytes);
        (1..)
            .zip(bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii))
            .filter(|(_, line)| !line.is_empty())
    }

    /// The numbers in each column, one column after another. There may be several if `is_table`.
    pub fn numbers(&self, is_table: bool) -> Result<Vec<f64>> {
        let mut columns: Vec<Vec<f64>> = Vec::new();
        for (line, text) in self.lines() {
            let cells = text
                .split(|byte| is_table && b"\t, ".contains(byte))
                .filter(|cell| !cell.is_empty());
            let width = cells.clone().count();
            if columns.is_empty() {
                columns.resize(width, Vec::new());
            }
            if width != columns.len() {
                return Err(at_line(
                    &self.path,
                    line,
                    format!(
                        "the row has {width} columns, but the first has {}",
                        columns.len()
                    ),
                ));
            }
            for (column, cell) in columns.iter_mut().zip(cells) {
                let number = cells::number(cell, false).filter(|number| number.is_finite());
                let number = number.ok_or_else(|| {
                    at_line(
                        &self.path,
                        line,
                        format!("{} is not a finite number", shown(cell)),
                    )
                })?;
                memory::push(column, number)?;
            }
        }
        memory::joined(&Vec::from_iter(columns.iter().map(Vec::as_slice)))
    }

    pub fn counts(&self) -> Result<Vec<i64>> {
        let count = |(line, text)| {
            let count = cells::number(text, false).filter(|number| number.fract() == 0.0);
            count.map(|count| count as i64).ok_or_else(|| {
                at_line(
                    &self.path,
                    line,
                    format!("{} is not a whole number", shown(text)),
                )
            })
        };
        let mut counts = Vec::new();
        for line in self.lines() {
            memory::push(&mut counts, count(line)?)?;
        }
        Ok(counts)
    }

    /// The lines as integers if they all are; otherwise a number for each distinct line.
    pub fn identifiers(&self) -> Result<Vec<i32>> {
        let texts = || self.lines().map(|(_, text)| text);
        let integer = |text| str::from_utf8(text).ok()?.parse::<i32>().ok();
        if texts().all(|text| integer(text).is_some()) {
            return memory::gathered(texts().filter_map(integer));
        }
        let mut interner = Interner::default();
        let mut codes = Vec::new();
        texts().try_for_each(|text| memory::push(&mut codes, interner.code(text)? as i32))?;
        Ok(codes)
    }

    /// Names this file in an error about what it holds.
    pub fn blame(&self, cause: Error) -> Error {
        super::blame(&self.path, cause)
    }
}
