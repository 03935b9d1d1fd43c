//! The files beside a data file that hold its weights, queries, start scores or positions.

use std::path::{Path, PathBuf};

use super::cells::shown;
use super::source::read_lines;
use crate::data::Interner;
use crate::{Result, memory};

/// The file named as `data` plus `.extension`, if there is one. A `.gz` may be left out.
pub fn side_file(data: &Path, extension: &str) -> Option<PathBuf> {
    let is_zipped = data.extension().is_some_and(|last| last == "gz");
    let unzipped = is_zipped.then(|| data.with_extension(""));
    let mut paths = [data.to_owned()].into_iter().chain(unzipped).map(|stem| {
        let mut name = stem.into_os_string();
        name.push(format!(".{extension}"));
        PathBuf::from(name)
    });
    paths.find(|path| path.is_file())
}

/// The values of a dataset's field, one column after another. Only `init_score` may have several
/// columns, and only `position` may be words, which are then numbered.
pub fn read_side_file(path: &Path, field: &str) -> Result<Vec<f64>> {
    let text = read_lines(path, usize::MAX)?;
    let lines = || text.lines().filter(|(_, line)| !line.is_empty());
    let is_integer = |(_, line)| str::from_utf8(line).is_ok_and(|line| line.parse::<i32>().is_ok());
    let mut words = (field == "position" && !lines().all(is_integer)).then(Interner::default);
    let mut columns: Vec<Vec<f64>> = Vec::new();
    for (offset, line) in lines() {
        let cells = line.split(|byte| field == "init_score" && b"\t, ".contains(byte));
        let cells = cells.filter(|cell| !cell.is_empty());
        let width = cells.clone().count();
        if columns.is_empty() {
            columns.resize(width, Vec::new());
        }
        if width != columns.len() {
            let first = columns.len();
            let cause = format!("the row has {width} columns, but the first has {first}");
            return Err(text.error(offset, cause));
        }
        for (column, cell) in columns.iter_mut().zip(cells) {
            let number = match &mut words {
                Some(words) => Some(words.code(cell)?.into()),
                None => fast_float2::parse(cell).ok(),
            };
            let Some(number) = number.filter(|number: &f64| number.is_finite()) else {
                return Err(text.error(offset, format!("{} is not a finite number", shown(cell))));
            };
            memory::push(column, number)?;
        }
    }
    memory::joined(&Vec::from_iter(columns.iter().map(Vec::as_slice)))
}
