//! A file, gzipped or not, as chunks of whole records.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use memchr::{memchr, memchr_iter, memrchr};

use super::records::last_record_end;
use crate::{Error, Result, ensure, files, memory};

/// The longest line, in bytes.
const MAX_LINE: usize = 1 << 28;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub(super) fn at_line(path: &Path, line: usize, cause: impl Display) -> Error {
    Error::Data(format!("{}, line {line}: {cause}", path.display()))
}

/// Whole lines, each of which ends with `\n`.
pub(super) struct TextChunk<'p> {
    pub path: &'p Path,
    pub bytes: Vec<u8>,
    /// Counting from 1.
    first_line: usize,
    pub num_lines: usize,
}

impl TextChunk<'_> {
    pub fn line_at(&self, offset: usize) -> usize {
        self.first_line + memchr_iter(b'\n', &self.bytes[..offset]).count()
    }

    #[cold]
    pub fn error(&self, offset: usize, cause: impl Display) -> Error {
        at_line(self.path, self.line_at(offset), cause)
    }

    /// The offset of the first line, which is past a byte-order mark.
    pub fn text_start(&self) -> usize {
        let mark = "\u{feff}".as_bytes();
        usize::from(self.bytes.starts_with(mark)) * mark.len()
    }

    /// Each line's offset and its text, trimmed.
    pub fn lines(&self) -> impl Iterator<Item = (usize, &[u8])> {
        let mut next = self.text_start();
        memchr_iter(b'\n', &self.bytes).map(move |end| {
            let start = std::mem::replace(&mut next, end + 1);
            (start, self.bytes[start..end].trim_ascii())
        })
    }
}

pub(super) struct Chunks<'p> {
    path: &'p Path,
    /// `None` once it has ended.
    file: Option<Box<dyn Read + Send>>,
    /// Without one, quotes mean nothing and every line is a record.
    delimiter: Option<u8>,
    chunk_bytes: usize,
    /// The start of a record that the last read cut short.
    carried: Vec<u8>,
    next_line: usize,
}

impl<'p> Chunks<'p> {
    pub fn open(path: &'p Path, delimiter: Option<u8>, chunk_bytes: usize) -> Result<Self> {
        let failure = || files::failure("read", path);
        ensure!(
            path.metadata().map_err(failure())?.is_file(),
            Data,
            "{} is not a regular file; data is read more than once, so a folder or pipe will not do",
            path.display()
        );
        let mut file = BufReader::new(File::open(path).map_err(failure())?);
        let is_gzip = file.fill_buf().map_err(failure())?.starts_with(&GZIP_MAGIC);
        let file: Box<dyn Read + Send> = match is_gzip {
            true => Box::new(MultiGzDecoder::new(file)),
            false => Box::new(file),
        };
        Ok(Self {
            path,
            file: Some(file),
            delimiter,
            chunk_bytes,
            carried: Vec::new(),
            next_line: 1,
        })
    }

    /// Starts `offset` bytes into the file, on this line.
    pub fn starting_at(mut self, offset: usize, line: usize) -> Result<Self> {
        if let Some(file) = &mut self.file {
            io::copy(&mut file.take(offset as u64), &mut io::sink())
                .map_err(files::failure("read", self.path))?;
        }
        self.next_line = line;
        Ok(self)
    }

    fn read(&mut self, mut file: Box<dyn Read + Send>) -> Result<TextChunk<'p>> {
        let mut bytes = std::mem::take(&mut self.carried);
        loop {
            let (start, wanted) = (bytes.len(), self.chunk_bytes.max(bytes.len()));
            memory::reserve(&mut bytes, wanted + 1)?;
            let read = file.by_ref().take(wanted as u64).read_to_end(&mut bytes);
            let read = read.map_err(files::failure("read", self.path))?;
            if memchr(b'\n', &bytes[start..]).is_none() {
                // Old Macs end their lines with `\r` alone.
                let returns = bytes[start..].iter_mut().filter(|byte| **byte == b'\r');
                returns.for_each(|byte| *byte = b'\n');
            }
            if read < wanted {
                bytes.extend(bytes.last().filter(|&&last| last != b'\n').map(|_| b'\n'));
                break;
            }
            let end = match self.delimiter {
                Some(delimiter) => last_record_end(&bytes, delimiter),
                None => memrchr(b'\n', &bytes).map(|last| last + 1),
            };
            if let Some(end) = end {
                (self.carried, self.file) = (memory::copied(&bytes[end..])?, Some(file));
                bytes.truncate(end);
                break;
            }
            if bytes.len() >= MAX_LINE {
                let cause = format!(
                    "the line is longer than the limit of {MAX_LINE} bytes, or has a quote that \
                     is never closed"
                );
                return Err(at_line(self.path, self.next_line, cause));
            }
        }
        let (first_line, num_lines) = (self.next_line, memchr_iter(b'\n', &bytes).count());
        self.next_line += num_lines;
        Ok(TextChunk {
            path: self.path,
            bytes,
            first_line,
            num_lines,
        })
    }
}

impl<'p> Iterator for Chunks<'p> {
    type Item = Result<TextChunk<'p>>;

    fn next(&mut self) -> Option<Self::Item> {
        let file = self.file.take()?;
        Some(self.read(file))
    }
}

/// The file from its start, until it has this many lines that are not blank.
pub(super) fn read_lines(path: &Path, least_lines: usize) -> Result<TextChunk<'_>> {
    let mut all = TextChunk {
        path,
        bytes: Vec::new(),
        first_line: 1,
        num_lines: 0,
    };
    let mut filled_lines = 0;
    for chunk in Chunks::open(path, None, 1 << 16)? {
        let chunk = chunk?;
        filled_lines += chunk.lines().filter(|(_, line)| !line.is_empty()).count();
        all.num_lines += chunk.num_lines;
        memory::extend(&mut all.bytes, chunk.bytes.into_iter())?;
        if filled_lines >= least_lines {
            break;
        }
    }
    Ok(all)
}
