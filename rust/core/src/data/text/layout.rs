//! Finds a file's delimiter, its header and its first row, unless the parameters give them.

use std::path::Path;

use rustc_hash::FxHashSet;

use super::cells::{Look, Notation, shown};
use super::records::Cursor;
use super::source::{self, TextChunk};
use super::{NOT_UTF8, libsvm};
use crate::data::Schema;
use crate::data::label_index::folded;
use crate::params::{Decimal, Params};
use crate::{Result, ensure, fail};

const DELIMITERS: [u8; 5] = [b'\t', b',', b';', b'|', b' '];
/// The lines that are looked at. A wide file gets the fewest.
const LEAST_LINES: usize = 9;
const MOST_RECORDS: usize = 64;

pub(super) struct Layout {
    /// `None` for LibSVM.
    pub delimiter: Option<u8>,
    /// The cells in a delimited row.
    pub width: usize,
    pub header: Option<Vec<String>>,
    /// Whether there is no header and the first rows all end with an empty cell.
    pub ends_empty: bool,
    /// Whether the first LibSVM row has a `qid:`.
    pub has_qid: bool,
    /// Where the rows start: the bytes before them, and their line.
    pub offset: usize,
    pub first_line: usize,
}

struct Record {
    start: usize,
    end: usize,
    cells: Vec<Vec<u8>>,
    looks: Vec<Look>,
}

impl Record {
    /// The cells up to the last that holds anything.
    fn filled_width(&self) -> usize {
        let last = self.cells.iter().rposition(|cell| !cell.is_empty());
        last.map_or(0, |last| last + 1)
    }

    fn has_value(&self) -> bool {
        self.looks.iter().any(|look| look.is_value())
    }

    /// Whether this column holds a word, and mostly numbers or dates in the records below.
    fn heads_values(&self, column: usize, below: &[Record]) -> bool {
        let looks = || below.iter().filter_map(|record| record.looks.get(column));
        let count = |is_it: fn(Look) -> bool| looks().filter(|look| is_it(**look)).count();
        self.looks[column].is_word() && count(Look::is_value) > count(Look::is_word)
    }

    /// Whether it is `0,1,2` and so on, as pandas heads columns that have no names.
    fn counts_columns(&self, below: &[Record]) -> bool {
        let filled = || self.cells.iter().filter(|cell| !cell.is_empty());
        let is_fraction =
            |record: &Record| record.cells.last().is_some_and(|last| last.contains(&b'.'));
        // As a row, `0,1` is too common to doubt unless it is unlike the others.
        let least = if below.len() >= 8 && below.iter().all(is_fraction) {
            2
        } else {
            3
        };
        filled().count() >= least
            && filled()
                .zip(0..)
                .all(|(cell, n)| *cell == n.to_string().as_bytes())
    }
}

/// The start of a file, and what is known of it beforehand.
struct Probe<'p> {
    chunk: TextChunk<'p>,
    notation: &'p Notation,
    /// The model's feature names, folded.
    known_names: FxHashSet<String>,
    /// Whether a row may be one cell: for prediction, with a model of one feature.
    may_have_one_column: bool,
}

impl Probe<'_> {
    /// A line that cannot be split becomes one word.
    fn records(&self, from: usize, delimiter: u8) -> Result<Vec<Record>> {
        let (mut cursor, mut records) = (Cursor::new(&self.chunk, delimiter), Vec::new());
        cursor.at = from;
        while records.len() < MOST_RECORDS && cursor.next_record(usize::MAX).is_some() {
            let start = cursor.at;
            let cells = cursor.cells().unwrap_or_else(|_| {
                cursor.skip_line(start);
                vec![self.chunk.bytes[start..cursor.at].to_vec()]
            });
            let looks = cells.iter().map(|cell| self.notation.look(cell)).collect();
            let end = cursor.at;
            records.push(Record {
                start,
                end,
                cells,
                looks,
            });
        }
        Ok(records)
    }

    /// The number of lines that a delimiter splits alike, and its rank if others split as many.
    fn fit(&self, delimiter: u8) -> Result<Option<(usize, u8)>> {
        let records = self.records(self.chunk.text_start(), delimiter)?;
        let width = usual_width(&records);
        let rows = || records.iter().filter(|record| record.cells.len() == width);
        let starts_one_column = |first: &Record| {
            let is_title = first.looks[0].is_word() && !self.has_known_name(first);
            first.cells.len() == 1 && (self.known_names.is_empty() || !is_title)
        };
        if width < 2 || (self.may_have_one_column && starts_one_column(&records[0])) {
            return Ok(None);
        }
        Ok(Some(match delimiter {
            // Cells seldom hold tabs.
            b'\t' => (rows().count(), 3),
            // They often hold spaces, which are thus the last resort unless they separate numbers.
            b' ' => {
                let is_number = |(look, cell): (&Look, &Vec<u8>)| {
                    matches!(look, Look::Number(_)) && !cell.ends_with(b",")
                };
                let lines = rows()
                    .filter(|row| row.looks.iter().zip(&row.cells).all(is_number))
                    .count();
                if lines == 0 && self.may_have_one_column {
                    return Ok(None);
                }
                (lines, 2)
            }
            b',' if self.notation.decimal == Decimal::Comma => (rows().count(), 0),
            _ => (rows().count(), 1 + u8::from(rows().any(Record::has_value))),
        }))
    }

    fn delimiter(&self) -> Result<u8> {
        let mut fits = Vec::new();
        for delimiter in DELIMITERS
            .into_iter()
            .filter(|byte| self.chunk.bytes.contains(byte))
        {
            fits.extend(self.fit(delimiter)?.map(|fit| (fit, delimiter)));
        }
        fits.sort_unstable();
        match fits[..] {
            [.., (second, one), (best, other)] if second == best => fail!(
                Data,
                "the cells of {} could be separated by {} or by {}; set delimiter",
                self.chunk.path.display(),
                delimiter_name(one),
                delimiter_name(other)
            ),
            [.., (_, best)] => Ok(best),
            // There is one column, whose cells may hold commas.
            [] => Ok(b'\t'),
        }
    }

    fn is_known(&self, cell: &[u8]) -> bool {
        let is_known = |name| self.known_names.contains(&String::from_iter(folded(name)));
        !self.known_names.is_empty() && str::from_utf8(cell).is_ok_and(is_known)
    }

    fn has_known_name(&self, record: &Record) -> bool {
        let mut cells = record.cells.iter().zip(&record.looks);
        cells.any(|(cell, look)| look.is_word() && self.is_known(cell))
    }

    /// Whether a record could not be a row, as it has only names and one of them stands out.
    fn is_header(&self, record: &Record, below: &[Record]) -> bool {
        let mut cells = record.cells.iter().zip(&record.looks);
        let heads_values = || (0..record.cells.len()).any(|at| record.heads_values(at, below));
        cells.all(|(cell, look)| !look.is_value() || self.is_known(cell))
            && (self.has_known_name(record) || heads_values())
    }

    /// The number of records above the table, and whether the next is a header. `given` is the
    /// `header` parameter. A header behind a `#` replaces its comment among the records.
    fn find_table(
        &self,
        records: &mut [Record],
        delimiter: u8,
        given: Option<bool>,
    ) -> Result<(usize, bool)> {
        let width = usual_width(records);
        let filled_width = width.min(records.iter().map(Record::filled_width).max().unwrap_or(0));
        let is_comment = |record: &Record| match &self.chunk.bytes[record.start..] {
            [b'#', b' ', ..] => !self.is_known(&record.cells[0]),
            line => line.starts_with(b"#") && record.cells.len() != width,
        };
        let comments = records
            .iter()
            .take_while(|record| is_comment(record))
            .count();
        if given == Some(false) {
            return Ok((comments, false));
        }
        let is_header = |record: &Record, below: &[Record]| {
            self.is_header(record, below) || (given == Some(true) && !record.has_value())
        };
        let is_header_at = |at: usize| {
            records
                .get(at)
                .is_some_and(|record| is_header(record, &records[at + 1..]))
        };

        // Above a header, any line that is narrower or wider than the table is a title.
        let spans_table = |record: &Record| (filled_width..=width).contains(&record.filled_width());
        let first_full = records
            .iter()
            .position(|record| spans_table(record) && !is_comment(record));
        if let Some(header) = first_full.filter(|&at| is_header_at(at)) {
            return Ok((header, true));
        }
        // NumPy writes its header as a comment.
        if let Some(last) = comments.checked_sub(1)
            && let Some(line) = self
                .records(records[last].start + 1, delimiter)?
                .into_iter()
                .next()
            && line.end == records[last].end
            && spans_table(&line)
            && (self.known_names.is_empty() || self.has_known_name(&line))
            && is_header(&line, &records[comments..])
        {
            records[last] = line;
            return Ok((last, true));
        }
        // Otherwise a title is a lone cell that cannot be part of a row.
        let is_title = |&at: &usize| {
            let (record, below) = (&records[at], &records[at + 1..]);
            (width > 1 && record.filled_width() == 1 && record.looks[0].is_word())
                && (record.cells.len() != width || record.heads_values(0, below))
        };
        let first = comments + (comments..records.len()).take_while(is_title).count();
        if given == Some(true) || is_header_at(first) {
            return Ok((first, true));
        }
        if let [record, below @ ..] = &records[first..]
            && (record.counts_columns(below) || record.heads_values(0, below))
        {
            let cause = "this line could be a header or a row; set header=true or header=false";
            return Err(self.chunk.error(record.start, cause));
        }
        Ok((first, false))
    }
}

/// The commonest number of cells, the greater on a tie.
fn usual_width(records: &[Record]) -> usize {
    let widths = || records.iter().map(|record| record.cells.len());
    let rank = |&width: &usize| (widths().filter(|&other| other == width).count(), width);
    widths().max_by_key(rank).unwrap_or(0)
}

pub(super) fn delimiter_name(delimiter: u8) -> String {
    match delimiter {
        b'\t' => "tabs".into(),
        b' ' => "spaces".into(),
        _ => format!("'{}'", char::from(delimiter)),
    }
}

impl Layout {
    pub fn find(
        path: &Path,
        params: &Params,
        schema: Option<&Schema>,
        has_labels: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let (chunk, notation) = (
            source::read_lines(path, LEAST_LINES)?,
            Notation::new(params),
        );
        ensure!(
            !chunk.bytes.contains(&0),
            Data,
            "{} is not UTF-8 text, as it has zero bytes; save it as CSV in UTF-8, not in UTF-16, as \
             a spreadsheet, as Parquet or compressed by anything but gzip",
            path.display()
        );
        let layout = |chunk: &TextChunk, delimiter, offset| Self {
            delimiter,
            width: 0,
            header: None,
            ends_empty: false,
            has_qid: false,
            offset,
            first_line: chunk.line_at(offset),
        };
        if params.delimiter.0.is_none()
            && let Some((offset, has_qid)) = libsvm::recognise(&chunk, &notation, params.header)
        {
            return Ok(Self {
                has_qid,
                ..layout(&chunk, None, offset)
            });
        }
        let names = schema
            .filter(|schema| schema.is_named())
            .map(|schema| [schema.names(), schema.column_names().unwrap_or_default()]);
        let names = names.into_iter().flatten().flatten();
        let probe = Probe {
            chunk,
            notation: &notation,
            known_names: names.map(|name| folded(name).collect()).collect(),
            may_have_one_column: !has_labels
                && schema.is_some_and(|schema| schema.num_features() == 1),
        };
        let (chunk, start) = (&probe.chunk, probe.chunk.text_start());
        let delimiter = params.delimiter.0.map_or_else(|| probe.delimiter(), Ok)?;
        let mut records = probe.records(start, delimiter)?;
        let given = (params.header || params.was_given("header")).then_some(params.header);
        let (skipped, has_header) = probe.find_table(&mut records, delimiter, given)?;
        let (above, table @ [first, ..]) = records.split_at(skipped) else {
            fail!(Data, "{} has no rows", path.display());
        };
        if let Some(title) = above
            .iter()
            .find(|record| chunk.bytes[record.start] != b'#')
        {
            let text = shown(chunk.bytes[title.start..title.end].trim_ascii());
            let cause = format!("skipped the title {text}");
            warnings.push(chunk.error(title.start, cause).to_string());
        }
        if !has_header {
            let offset = above.last().map_or(start, |record| record.end);
            return Ok(Self {
                width: usual_width(table),
                ends_empty: table.iter().all(|row| row.filled_width() < row.cells.len()),
                ..layout(chunk, Some(delimiter), offset)
            });
        }
        let names = first.cells[..first.filled_width().max(1)]
            .iter()
            .cloned()
            .map(String::from_utf8);
        let names: Result<Vec<_>, _> = names.collect();
        let names = names.map_err(|_| chunk.error(first.start, NOT_UTF8))?;
        Ok(Self {
            width: names.len(),
            header: Some(names),
            ..layout(chunk, Some(delimiter), first.end)
        })
    }
}
