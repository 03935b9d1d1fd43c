//! Universal Binary JSON (ubjson.org): big-endian values, each led by a one-byte marker.

use super::document::{Document, Width};
use crate::{Error, Result, ensure, fail};

/// XGBoost's files nest 9 deep.
const MAX_DEPTH: usize = 32;

pub fn read(bytes: &[u8]) -> Result<Document> {
    let mut input = Input(bytes);
    input.value(0)
}

struct Input<'a>(&'a [u8]);

fn truncated() -> Error {
    Error::Model("its UBJSON is truncated".to_owned())
}

/// The bytes in a number with this marker.
fn size_of_number(marker: u8) -> Result<usize> {
    match marker {
        b'i' | b'U' => Ok(1),
        b'I' | b'u' => Ok(2),
        b'l' | b'm' | b'd' => Ok(4),
        b'L' | b'M' | b'D' => Ok(8),
        _ => fail!(Model, "its UBJSON is corrupt: unknown marker {marker:#04x}"),
    }
}

#[inline]
fn bits(bytes: &[u8]) -> u64 {
    (bytes.iter()).fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

#[inline]
fn integer(marker: u8, bytes: &[u8]) -> i64 {
    let spare = 64 - 8 * bytes.len();
    match marker {
        b'U' | b'u' | b'm' | b'M' => bits(bytes) as i64,
        _ => (bits(bytes) << spare) as i64 >> spare,
    }
}

#[inline]
fn float(bytes: &[u8]) -> f32 {
    match bytes.len() {
        4 => f32::from_bits(bits(bytes) as u32),
        _ => f64::from_bits(bits(bytes)) as f32,
    }
}

impl<'a> Input<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(truncated)
    }

    fn marker(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    /// Consumes `marker` if it comes next.
    fn accept(&mut self, marker: u8) -> bool {
        let rest = self.0.strip_prefix(&[marker]);
        self.0 = rest.unwrap_or(self.0);
        rest.is_some()
    }

    /// A number of bytes or items, which cannot exceed the bytes left.
    fn length(&mut self) -> Result<usize> {
        let marker = self.marker()?;
        let length = integer(marker, self.take(size_of_number(marker)?)?) as usize;
        (length <= self.0.len())
            .then_some(length)
            .ok_or_else(truncated)
    }

    fn text(&mut self) -> Result<String> {
        let length = self.length()?;
        Ok(String::from_utf8_lossy(self.take(length)?).into_owned())
    }

    fn value(&mut self, depth: usize) -> Result<Document> {
        ensure!(depth < MAX_DEPTH, Model, "its UBJSON nests too deeply");
        Ok(match self.marker()? {
            b'Z' => Document::Null,
            b'T' => Document::Bool(true),
            b'F' => Document::Bool(false),
            b'S' => Document::Text(self.text()?),
            b'[' if self.accept(b'$') => self.typed_array()?,
            b'[' => Document::array(self.items(b']', |input| input.value(depth + 1))?),
            b'{' => {
                let entry = |input: &mut Self| Ok((input.text()?, input.value(depth + 1)?));
                Document::Map(self.items(b'}', entry)?)
            }
            marker @ (b'd' | b'D') => Document::Float(float(self.take(size_of_number(marker)?)?)),
            marker => Document::Integer(integer(marker, self.take(size_of_number(marker)?)?)),
        })
    }

    /// The items of a container, which has either a count or an `end` marker.
    fn items<T>(&mut self, end: u8, read: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let count = self.accept(b'#').then(|| self.length()).transpose()?;
        let mut items = Vec::new();
        while count.map_or_else(|| !self.accept(end), |count| items.len() < count) {
            items.push(read(self)?);
        }
        Ok(items)
    }

    fn typed_array(&mut self) -> Result<Document> {
        let marker = self.marker()?;
        let size = size_of_number(marker)?;
        ensure!(
            self.accept(b'#'),
            Model,
            "its UBJSON is corrupt or truncated"
        );
        let count = self.length()?;
        let bytes = self.take(count.saturating_mul(size))?;
        // Nearly all of a file is in the first two kinds, whose fixed width makes them quick.
        let words = bytes.as_chunks().0.iter().copied();
        let each = bytes.chunks_exact(size);
        Ok(match marker {
            b'd' => Document::Floats(words.map(f32::from_be_bytes).collect()),
            b'l' => Document::integers(Width::I64, words.map(i32::from_be_bytes).map(i64::from)),
            b'D' => Document::Floats(each.map(float).collect()),
            _ => Document::integers(Width::I64, each.map(|bytes| integer(marker, bytes))),
        })
    }
}

pub fn write(out: &mut Vec<u8>, document: &Document) {
    match document {
        Document::Null => out.push(b'Z'),
        Document::Bool(flag) => out.push(if *flag { b'T' } else { b'F' }),
        Document::Integer(value) => write_integer(out, *value),
        Document::Float(value) => {
            out.push(b'd');
            out.extend(value.to_be_bytes());
        }
        Document::Text(text) => {
            out.push(b'S');
            write_text(out, text);
        }
        Document::Integers(width, values) => {
            let (marker, size) = match width {
                Width::I8 => (b'i', 1),
                Width::U8 => (b'U', 1),
                Width::I32 => (b'l', 4),
                Width::I64 => (b'L', 8),
            };
            out.extend([b'[', b'$', marker, b'#']);
            write_integer(out, values.len() as i64);
            for value in values {
                out.extend_from_slice(&value.to_be_bytes()[8 - size..]);
            }
        }
        Document::Floats(values) => {
            out.extend(b"[$d#");
            write_integer(out, values.len() as i64);
            out.extend(values.iter().flat_map(|value| value.to_be_bytes()));
        }
        Document::List(items) => {
            out.extend(b"[#");
            write_integer(out, items.len() as i64);
            items.iter().for_each(|item| write(out, item));
        }
        Document::Map(entries) => {
            out.push(b'{');
            for (key, value) in entries {
                write_text(out, key);
                write(out, value);
            }
            out.push(b'}');
        }
    }
}

/// XGBoost reads a length only in 64 bits.
fn write_integer(out: &mut Vec<u8>, value: i64) {
    out.push(b'L');
    out.extend(value.to_be_bytes());
}

fn write_text(out: &mut Vec<u8>, text: &str) {
    write_integer(out, text.len() as i64);
    out.extend(text.as_bytes());
}
