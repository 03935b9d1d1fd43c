//! Works out a file's format from its first lines.

use std::borrow::Cow;
use std::path::Path;

use super::cells::{Look, shown};
use super::records::{Cursor, Syntax};
use super::source::{self, MAX_LINE, count_lines};
use super::{at_line, libsvm};
use crate::{Result, ensure, fail};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
/// In rising order of preference.
const SEPARATORS: [u8; 4] = [b',', b'|', b';', b'\t'];
const PROBED_RECORDS: usize = 64;
/// What it takes to tell a header of numbers from a row.
const LEAST_NUMBERED_COLUMNS: usize = 3;
const LEAST_FRACTIONS: usize = 8;

const NOT_TEXT: [(&[u8], &str); 8] = [
    (b"\xff\xfe", "has the UTF-16 encoding; save it as UTF-8"),
    (b"\xfe\xff", "has the UTF-16 encoding; save it as UTF-8"),
    (
        b"PK\x03\x04",
        "is a zip archive or a spreadsheet; save it as CSV",
    ),
    (b"\xd0\xcf\x11\xe0", "is a spreadsheet; save it as CSV"),
    (
        b"PAR1\x15",
        "is a Parquet file, not text; read it as a frame or in batches",
    ),
    (b"BZh91AY", "is compressed with bzip2; only gzip is read"),
    (b"\xfd7zXZ", "is compressed with xz; only gzip is read"),
    (
        b"\x28\xb5\x2f\xfd",
        "is compressed with Zstandard; only gzip is read",
    ),
];

#[derive(Clone)]
pub(super) struct Format {
    pub syntax: Syntax,
    /// The cells in a row, or `None` for LibSVM.
    pub width: Option<usize>,
    pub header: Option<Vec<String>>,
    /// Where the rows start: the bytes before them, and their line.
    pub skip: usize,
    pub first_line: usize,
}

struct Record<'b> {
    start: usize,
    cells: Vec<Cow<'b, [u8]>>,
    /// Whether it is a line that cannot be split, held as one cell.
    is_broken: bool,
    end: usize,
}

impl Record<'_> {
    fn num_values(&self) -> usize {
        self.cells
            .iter()
            .filter(|cell| Look::of(cell).is_value())
            .count()
    }

    fn num_filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// Whether its cells are numbers, and cannot be one that is written in groups, as `1 234.5` is.
    fn is_several_numbers(&self) -> bool {
        let is_number = |cell: &Cow<[u8]>| matches!(Look::of(cell), Look::Number { .. });
        let digits = |cell: &[u8]| cell.iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.cells.iter().all(is_number) && self.cells.iter().skip(1).any(|cell| digits(cell) != 3)
    }

    /// The cells up to the last that holds anything.
    fn reach(&self) -> usize {
        self.cells
            .iter()
            .rposition(|cell| !cell.is_empty())
            .map_or(0, |last| last + 1)
    }
}

/// The first whole lines of the file.
fn read_start(path: &Path) -> Result<(Vec<u8>, u8)> {
    let (mut file, mut bytes) = (source::open(path)?, Vec::new());
    loop {
        let more = bytes.len().max(1 << 16);
        let has_ended = source::read_more(&mut file, &mut bytes, more, path)?;
        if let Some((_, cause)) = NOT_TEXT.iter().find(|(magic, _)| bytes.starts_with(magic)) {
            fail!(Data, "{} {cause}", path.display());
        }
        ensure!(
            !bytes.contains(&0),
            Data,
            "{} is not a text file in the UTF-8 encoding: it has zero bytes",
            path.display()
        );
        let newline = if bytes.contains(&b'\n') || !bytes.contains(&b'\r') {
            b'\n'
        } else {
            b'\r'
        };
        if has_ended {
            return Ok((bytes, newline));
        }
        let filled_lines = bytes
            .split(|&byte| byte == newline)
            .filter(|line| !line.trim_ascii().is_empty());
        if filled_lines.count() > 8 || bytes.len() >= MAX_LINE {
            let Some(last) = memchr::memrchr(newline, &bytes) else {
                return Err(at_line(
                    path,
                    1,
                    format!("the line is longer than the limit of {MAX_LINE} bytes"),
                ));
            };
            bytes.truncate(last + 1);
            return Ok((bytes, newline));
        }
    }
}

fn records(bytes: &[u8], from: usize, syntax: Syntax) -> Vec<Record<'_>> {
    let mut cursor = Cursor::new(bytes, syntax);
    cursor.at = from;
    let next = || {
        cursor.next_record(false).then_some(())?;
        let start = cursor.at;
        let cells = cursor.cells().ok();
        let is_broken = cells.is_none();
        let cells = cells.unwrap_or_else(|| {
            cursor.at = memchr::memchr(syntax.newline, &bytes[start..])
                .map_or(bytes.len(), |end| start + end + 1);
            vec![Cow::Borrowed(&bytes[start..cursor.at])]
        });
        Some(Record {
            start,
            cells,
            is_broken,
            end: cursor.at,
        })
    };
    std::iter::from_fn(next).take(PROBED_RECORDS).collect()
}

/// The commonest number of cells, the greater on a tie.
fn usual_width(records: &[Record]) -> usize {
    let widths = || records.iter().map(|record| record.cells.len());
    widths()
        .max_by_key(|&width| (widths().filter(|&other| other == width).count(), width))
        .unwrap_or(0)
}

/// The separator under which the most cells are numbers, in rows of equal width.
fn choose_separator(bytes: &[u8], from: usize, newline: u8) -> Syntax {
    let syntax = |separator| Syntax {
        separator,
        newline,
        has_quotes: true,
    };
    let score = |separator: u8| {
        let records = records(bytes, from, syntax(separator));
        let width = usual_width(&records);
        let usual = || records.iter().filter(|record| record.cells.len() == width);
        (width > 1).then(|| {
            (
                usual().map(Record::num_values).sum::<usize>(),
                usual().count(),
                separator,
            )
        })
    };
    let present = SEPARATORS
        .into_iter()
        .filter(|separator| bytes.contains(separator));
    let best = present
        .filter_map(score)
        .max_by_key(|&(values, rows, _)| (values, rows));
    // Spaces separate only what is mostly numbers, and not one column of times or phrases.
    let is_one_value = || {
        records(bytes, from, syntax(b','))
            .last()
            .is_some_and(|record| record.num_values() == 1)
            && !records(bytes, from, syntax(b' '))
                .iter()
                .any(Record::is_several_numbers)
    };
    let spaces = || score(b' ').filter(|&(values, rows, _)| values > rows && !is_one_value());
    syntax(
        best.or_else(spaces)
            .map_or(b',', |(.., separator)| separator),
    )
}

fn looks_of<'r>(records: &'r [Record], column: usize) -> impl Iterator<Item = Look> + 'r {
    let cells = records
        .iter()
        .filter_map(move |record| record.cells.get(column));
    cells.map(|cell| Look::of(cell))
}

/// Whether a word of `first` is above a column of numbers or dates.
fn heads_values(first: &Record, rest: &[Record]) -> bool {
    first.cells.iter().enumerate().any(|(column, cell)| {
        let looks = || looks_of(rest, column);
        Look::of(cell) == Look::Words
            && looks().filter(|look| look.is_value()).count()
                > looks().filter(|&look| look == Look::Words).count()
    })
}

fn looks_like_header(first: &Record, rest: &[Record]) -> bool {
    first.num_values() == 0 && heads_values(first, rest)
}

/// Whether `first` counts its columns, as pandas's `0,1,2` or a `sales,2021,2022,2023` does. A row
/// could do that too, so one of the numbers must also be above nothing but fractions.
fn numbers_its_columns(first: &Record, rest: &[Record]) -> bool {
    let values = || (first.cells.iter().enumerate()).filter(|(_, cell)| Look::of(cell).is_value());
    let whole = |cell: &[u8]| {
        str::from_utf8(cell)
            .ok()?
            .parse::<u32>()
            .ok()
            .map(u64::from)
    };
    let Some(start) = values().next().and_then(|(_, cell)| whole(cell)) else {
        return false;
    };
    let has_only_fractions = |column: usize| {
        let looks = || looks_of(rest, column).filter(|&look| look != Look::Missing);
        let is_fraction = |look| {
            matches!(
                look,
                Look::Number { has_point: true } | Look::CommaNumber { .. }
            )
        };
        looks().all(is_fraction) && looks().count() >= LEAST_FRACTIONS
    };
    (values().zip(start..)).all(|((_, cell), number)| whole(cell) == Some(number))
        && first.num_values() >= LEAST_NUMBERED_COLUMNS
        && (start == 0 || heads_values(first, rest))
        && values().any(|(column, _)| has_only_fractions(column))
}

/// `header` is the user's word, if given. A header is also recognised without it, by its looks or
/// by holding any of the `known_names`. Only one of numbers can be denied.
pub(super) fn detect(
    path: &Path,
    header: Option<bool>,
    known_names: &[String],
    warnings: &mut Vec<String>,
) -> Result<Format> {
    let says_header = header == Some(true);
    let (bytes, newline) = read_start(path)?;
    let from = if bytes.starts_with(BYTE_ORDER_MARK) {
        BYTE_ORDER_MARK.len()
    } else {
        0
    };
    let line_of = |offset: usize| 1 + count_lines(&bytes[..offset], newline);
    if let Some(skip) =
        libsvm::recognise(&bytes[from..], newline, says_header).map(|skip| from + skip)
    {
        let syntax = Syntax {
            separator: b' ',
            newline,
            has_quotes: false,
        };
        return Ok(Format {
            syntax,
            width: None,
            header: None,
            skip,
            first_line: line_of(skip),
        });
    }
    let syntax = choose_separator(&bytes, from, newline);
    let records = records(&bytes, from, syntax);
    let width = usual_width(&records);
    ensure!(width > 0, Data, "{} has no rows", path.display());

    let is_known = |record: &Record| {
        let named = || {
            record
                .cells
                .iter()
                .filter(|cell| known_names.iter().any(|name| name.as_bytes() == &cell[..]))
        };
        record.num_values() == 0 && named().next().is_some()
    };
    let is_header = |at: usize| {
        records.get(at).is_some_and(|record| {
            let rest = &records[at + 1..];
            looks_like_header(record, rest)
                || is_known(record)
                || header != Some(false) && numbers_its_columns(record, rest)
        })
    };
    let is_comment =
        |record: &Record| bytes[record.start..].starts_with(b"#") && record.cells.len() != width;
    let is_lone = |record: &Record| record.num_filled() == 1 && record.num_values() == 0;
    // Lines that stop short of the table are titles if a header follows them, or if they are
    // plainly no rows. A spreadsheet pads them with empty cells.
    let reach = records
        .iter()
        .map(Record::reach)
        .max()
        .unwrap_or(0)
        .min(width);
    let is_short = |record: &&Record| {
        width > 1
            && (is_comment(record)
                || is_lone(record)
                || record.cells.len() < width
                || record.reach() < reach)
    };
    let short = records.iter().take_while(is_short).count();
    let is_plain = |&at: &usize| {
        let record = &records[at];
        is_comment(record)
            || is_lone(record)
                && (record.cells.len() != width || looks_like_header(record, &records[at + 1..]))
    };
    let plain = (0..short).take_while(is_plain).count();
    let titles = if is_header(short)
        || says_header
            && records
                .get(short)
                .is_some_and(|record| record.num_values() == 0)
    {
        short
    } else {
        plain
    };
    let Some(first) = records.get(titles) else {
        fail!(Data, "{} has no rows", path.display());
    };
    if let Some(title) = records[..titles].iter().find(|record| !is_comment(record)) {
        warnings.push(format!(
            "{}: skipped the title {} on line {}",
            path.display(),
            shown(
                title
                    .cells
                    .iter()
                    .find(|cell| !cell.is_empty())
                    .map_or(&[], |cell| cell)
            ),
            line_of(title.start)
        ));
    }
    if !(says_header || is_header(titles)) || first.is_broken {
        let skip = titles.checked_sub(1).map_or(from, |last| records[last].end);
        return Ok(Format {
            syntax,
            width: Some(width),
            header: None,
            skip,
            first_line: line_of(skip),
        });
    }
    if !says_header && first.num_values() > 0 {
        warnings.push(format!(
            "{}: line {} numbers the columns, and is read as the header; set header=false if it is a row",
            path.display(),
            line_of(first.start)
        ));
    }
    let names = first.cells[..first.reach()]
        .iter()
        .map(|cell| str::from_utf8(cell).map(str::to_owned));
    let names: Vec<_> = names
        .collect::<Result<_, _>>()
        .map_err(|_| at_line(path, line_of(first.start), super::NOT_UTF8))?;
    Ok(Format {
        syntax,
        width: Some(names.len()),
        header: Some(names),
        skip: first.end,
        first_line: line_of(first.end),
    })
}
