//! A file, gzipped or not, as chunks of whole records.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use super::Fault;
use super::records::Syntax;
use crate::{Error, Result, ensure, files, memory};

/// The longest line, in bytes.
pub const MAX_LINE: usize = 1 << 28;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub(super) fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    let failure = || files::failure("read", path);
    let is_file = path.metadata().map_err(failure())?.is_file();
    ensure!(
        is_file,
        Data,
        "{} is not a regular file; data is read more than once, so a folder or pipe will not do",
        path.display()
    );
    let mut file = BufReader::new(File::open(path).map_err(failure())?);
    let is_gzip = file.fill_buf().map_err(failure())?.starts_with(&GZIP_MAGIC);
    Ok(if is_gzip {
        Box::new(MultiGzDecoder::new(file))
    } else {
        Box::new(file)
    })
}

/// Appends up to `len` bytes. Gives whether the file has ended.
pub(super) fn read_more(
    file: &mut dyn Read,
    bytes: &mut Vec<u8>,
    len: usize,
    path: &Path,
) -> Result<bool> {
    bytes
        .try_reserve_exact(len)
        .map_err(|_| Error::OutOfMemory { bytes: len })?;
    let read = file
        .take(len as u64)
        .read_to_end(bytes)
        .map_err(files::failure("read", path))?;
    Ok(read < len)
}

pub(super) struct TextChunk {
    pub bytes: Vec<u8>,
    /// Counting from 1.
    pub first_line: usize,
    pub num_lines: usize,
    newline: u8,
}

pub(super) fn count_lines(bytes: &[u8], newline: u8) -> usize {
    memchr::memchr_iter(newline, bytes).count()
}

impl TextChunk {
    pub fn line_at(&self, offset: usize) -> usize {
        self.first_line + count_lines(&self.bytes[..offset], self.newline)
    }

    pub fn error(&self, path: &Path, fault: Fault) -> Error {
        super::at_line(path, self.line_at(fault.offset), fault.cause)
    }
}

pub(super) struct Chunks<'p> {
    path: &'p Path,
    file: Option<Box<dyn Read + Send>>,
    syntax: Syntax,
    chunk_bytes: usize,
    /// The start of a record that the last read cut short.
    carried: Vec<u8>,
    next_line: usize,
}

impl<'p> Chunks<'p> {
    /// The records that start `skip` bytes into the file, on line `first_line`.
    pub fn new(
        path: &'p Path,
        skip: usize,
        first_line: usize,
        syntax: Syntax,
        chunk_bytes: usize,
    ) -> Result<Self> {
        let mut file = open(path)?;
        io::copy(&mut file.by_ref().take(skip as u64), &mut io::sink())
            .map_err(files::failure("read", path))?;
        Ok(Self {
            path,
            file: Some(file),
            syntax,
            chunk_bytes,
            carried: Vec::new(),
            next_line: first_line,
        })
    }

    fn read(&mut self, mut file: Box<dyn Read + Send>) -> Result<TextChunk> {
        let mut bytes = std::mem::take(&mut self.carried);
        loop {
            let more = self.chunk_bytes.max(bytes.len());
            if read_more(&mut file, &mut bytes, more, self.path)? {
                break;
            }
            if let Some(end) = self.syntax.last_record_end(&bytes) {
                (self.carried, self.file) = (memory::copied(&bytes[end..])?, Some(file));
                bytes.truncate(end);
                break;
            }
            if bytes.len() >= MAX_LINE {
                let cause = format!(
                    "the line is longer than the limit of {MAX_LINE} bytes, or has a quote that is never closed"
                );
                return Err(super::at_line(self.path, self.next_line, cause));
            }
        }
        let (first_line, newline) = (self.next_line, self.syntax.newline);
        let num_lines = count_lines(&bytes, newline);
        self.next_line += num_lines;
        Ok(TextChunk {
            bytes,
            first_line,
            num_lines,
            newline,
        })
    }
}

impl Iterator for Chunks<'_> {
    type Item = Result<TextChunk>;

    fn next(&mut self) -> Option<Self::Item> {
        let file = self.file.take()?;
        Some(self.read(file))
    }
}
