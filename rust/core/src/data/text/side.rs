//! The files beside a data file that hold its weights, queries, start scores or positions.

use std::path::{Path, PathBuf};

use super::cells::shown;
use super::source::{TextChunk, read_lines};
use crate::data::Interner;
use crate::{Result, memory};

pub struct SideFile<'p>(TextChunk<'p>);

impl SideFile<'_> {
    /// If there is a file named as `data` plus `.extension`, gives `keep` what `read` makes of it.
    /// A `.gz` may be left out.
    pub fn beside<T>(
        data: &Path,
        extension: &str,
        read: impl FnOnce(&SideFile) -> Result<T>,
        keep: impl FnOnce(T) -> Result<()>,
    ) -> Result<()> {
        let is_zipped = data.extension().is_some_and(|last| last == "gz");
        let stems = [
            Some(data.to_owned()),
            is_zipped.then(|| data.with_extension("")),
        ];
        let mut paths = stems.into_iter().flatten().map(|stem| {
            let mut name = stem.into_os_string();
            name.push(format!(".{extension}"));
            PathBuf::from(name)
        });
        let Some(path) = paths.find(|path| path.is_file()) else {
            return Ok(());
        };
        let values = read(&SideFile(read_lines(&path, usize::MAX)?))?;
        keep(values).map_err(|cause| super::blame(&path, cause))
    }

    fn lines(&self) -> impl Iterator<Item = (usize, &[u8])> {
        self.0.lines().filter(|(_, line)| !line.is_empty())
    }

    fn number(
        &self,
        offset: usize,
        text: &[u8],
        wanted: &str,
        is_it: fn(&f64) -> bool,
    ) -> Result<f64> {
        let number = fast_float2::parse(text).ok().filter(is_it);
        number.ok_or_else(|| {
            self.0
                .error(offset, format!("{} is not {wanted}", shown(text)))
        })
    }

    /// The numbers in each column, one column after another. There may be several if `is_table`.
    pub fn numbers(&self, is_table: bool) -> Result<Vec<f64>> {
        let mut columns: Vec<Vec<f64>> = Vec::new();
        for (offset, line) in self.lines() {
            let cells = line.split(|byte| is_table && b"\t, ".contains(byte));
            let cells = cells.filter(|cell| !cell.is_empty());
            let width = cells.clone().count();
            if columns.is_empty() {
                columns.resize(width, Vec::new());
            }
            if width != columns.len() {
                let cause = format!(
                    "the row has {width} columns, but the first has {}",
                    columns.len()
                );
                return Err(self.0.error(offset, cause));
            }
            for (column, cell) in columns.iter_mut().zip(cells) {
                let number =
                    self.number(offset, cell, "a finite number", |number| number.is_finite());
                memory::push(column, number?)?;
            }
        }
        memory::joined(&Vec::from_iter(columns.iter().map(Vec::as_slice)))
    }

    pub fn counts(&self) -> Result<Vec<i64>> {
        let mut counts = Vec::new();
        for (offset, line) in self.lines() {
            let count = self.number(offset, line, "a whole number", |number| {
                number.fract() == 0.0
            });
            memory::push(&mut counts, count? as i64)?;
        }
        Ok(counts)
    }

    /// The lines as integers if they all are; otherwise a number for each distinct line.
    pub fn identifiers(&self) -> Result<Vec<i32>> {
        let integer = |(_, line)| str::from_utf8(line).ok()?.parse::<i32>().ok();
        if self.lines().all(|line| integer(line).is_some()) {
            return memory::gathered(self.lines().filter_map(integer));
        }
        let (mut interner, mut codes) = (Interner::default(), Vec::new());
        for (_, line) in self.lines() {
            memory::push(&mut codes, interner.code(line)? as i32)?;
        }
        Ok(codes)
    }
}
