//! From Arrow's arrays of one field to a column.

use std::sync::Arc;

use super::damaged;
use super::ffi::{Array, Field};
use crate::data::labels::{Interner, LabelUnion};
use crate::data::{
    Chunk, Column, Dictionary, Element, Kind, Label, LabelOrder, Nulls, Scale, Values,
};
use crate::{Result, memory};

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Null,
    Bits,
    Fixed(Element, Scale),
    Decimal {
        bytes: usize,
        scale: i32,
    },
    /// With offsets of this type.
    Strings(Element),
    StringViews,
}

impl Type {
    /// Fails with the type's name.
    fn of(format: &str) -> Result<Self, String> {
        let plain = |element| Self::Fixed(element, Scale::One);
        let ticks = |element, unit: &u8| match unit {
            b's' => Self::Fixed(element, Scale::SECONDS),
            b'm' => Self::Fixed(element, Scale::MILLISECONDS),
            b'u' => Self::Fixed(element, Scale::MICROSECONDS),
            _ => Self::Fixed(element, Scale::NANOSECONDS),
        };
        Ok(match format.as_bytes() {
            b"n" => Self::Null,
            b"b" => Self::Bits,
            b"c" => plain(Element::I8),
            b"C" => plain(Element::U8),
            b"s" => plain(Element::I16),
            b"S" => plain(Element::U16),
            b"i" => plain(Element::I32),
            b"I" => plain(Element::U32),
            b"l" => plain(Element::I64),
            b"L" => plain(Element::U64),
            b"e" => plain(Element::F16),
            b"f" => plain(Element::F32),
            b"g" => plain(Element::F64),
            b"u" => Self::Strings(Element::I32),
            b"U" => Self::Strings(Element::I64),
            b"vu" => Self::StringViews,
            b"_pli128" => Self::Decimal {
                bytes: 16,
                scale: 0,
            },
            b"tdD" => Self::Fixed(Element::I32, Scale::DAYS),
            [b't', b't', unit @ (b's' | b'm')] => ticks(Element::I32, unit),
            [b't', b'd' | b't' | b's' | b'D', unit, ..] => ticks(Element::I64, unit),
            [b'd', b':', ..] => {
                match Vec::from_iter(format[2..].split(',').map_while(|part| part.parse().ok()))[..]
                {
                    [_, scale] => Self::Decimal { bytes: 16, scale },
                    [_, scale, bits @ (32 | 64 | 128 | 256)] => Self::Decimal {
                        bytes: bits as usize / 8,
                        scale,
                    },
                    _ => return Err(format!("'{format}'")),
                }
            }
            b"z" | b"Z" | b"vz" | [b'w', b':', ..] => return Err("binary".into()),
            b"+s" => return Err("struct".into()),
            [b'+', b'l' | b'L' | b'v' | b'w', ..] => return Err("list".into()),
            _ => return Err(format!("'{format}' (in Arrow's notation)")),
        })
    }
}

/// Some rows of an array.
pub(super) struct Part<'a> {
    batch: &'a Arc<Array>,
    array: &'a Array,
    /// Counted from the start of the buffers.
    first: usize,
    len: usize,
}

impl<'a> Part<'a> {
    pub fn new(batch: &'a Arc<Array>, array: &'a Array, offset: i64, len: i64) -> Result<Self> {
        if offset.min(len).min(array.offset) < 0 || offset.saturating_add(len) > array.length {
            return Err(damaged("a column is shorter than its batch"));
        }
        Ok(Self {
            batch,
            array,
            first: array.offset as usize + offset as usize,
            len: len as usize,
        })
    }

    pub fn whole(batch: &'a Arc<Array>, array: &'a Array) -> Result<Self> {
        Self::new(batch, array, 0, array.length)
    }

    /// `len` items of a buffer from item `first` on. The array's type says that they exist.
    fn values(
        &self,
        buffer: usize,
        element: Element,
        first: usize,
        len: usize,
    ) -> Result<Values<'static>> {
        let start = self.array.buffer(buffer);
        if start.is_null() && len > 0 {
            return Err(damaged("an array lacks a buffer"));
        }
        let (first, stride) = (
            start.wrapping_add(first * element.size()),
            element.size() as isize,
        );
        // SAFETY: the producer's word is all there is to go on. The batch owns the memory.
        Ok(unsafe { Values::from_raw(first, len, stride, element) }.kept_by(self.batch.clone()))
    }

    fn bytes(&self, buffer: usize, first: usize, len: usize) -> Result<Values<'static>> {
        self.values(buffer, Element::U8, first, len)
    }

    fn bitmap(&self, buffer: usize) -> Result<Values<'static>> {
        self.bytes(buffer, 0, (self.first + self.len).div_ceil(8))
    }

    fn nulls(&self) -> Result<Nulls<'static>> {
        if self.array.null_count == 0 || self.array.buffer(0).is_null() {
            return Ok(Nulls::None);
        }
        Ok(Nulls::Validity {
            bytes: self.bitmap(0)?,
            offset: self.first,
        })
    }

    fn chunk(&self, kind: Type) -> Result<Chunk<'static>> {
        let values = match kind {
            Type::Fixed(element, _) => self.values(1, element, self.first, self.len)?,
            Type::Bits => {
                let (bitmap, mut flags) = (self.bitmap(1)?, memory::with_capacity::<u8>(self.len)?);
                let bitmap = slice(&bitmap);
                flags.extend(
                    (self.first..self.first + self.len).map(|bit| bitmap[bit / 8] >> (bit % 8) & 1),
                );
                flags.into()
            }
            Type::Decimal { bytes, scale } => {
                let (stored, mut numbers) = (
                    self.bytes(1, self.first * bytes, self.len * bytes)?,
                    memory::with_capacity(self.len)?,
                );
                numbers.extend(
                    slice(&stored)
                        .chunks(bytes)
                        .map(|stored| decimal(stored, scale)),
                );
                numbers.into()
            }
            _ => {
                return Ok(Chunk {
                    values: Values::missing(self.len),
                    nulls: Nulls::None,
                });
            }
        };
        Ok(Chunk {
            values,
            nulls: self.nulls()?,
        })
    }

    /// Calls `visit` with each string, or `None` for a null.
    fn for_each_string(&self, kind: Type, mut visit: impl FnMut(Option<&[u8]>)) -> Result<()> {
        let nulls = self.nulls()?;
        let validity = if let Nulls::Validity { bytes, .. } = &nulls {
            slice(bytes)
        } else {
            &[]
        };
        let is_null = |row: usize| {
            validity
                .get((self.first + row) / 8)
                .is_some_and(|byte| byte >> ((self.first + row) % 8) & 1 == 0)
        };
        let outside = || damaged("a string lies outside its buffer");
        if self.len == 0 {
            return Ok(());
        }
        if let Type::Strings(element) = kind {
            let offsets = self.values(1, element, self.first, self.len + 1)?;
            let text = self.bytes(2, 0, offsets.get_integer(self.len).max(0) as usize)?;
            let text = slice(&text);
            for row in 0..self.len {
                let span = offsets.get_integer(row) as usize..offsets.get_integer(row + 1) as usize;
                visit(if is_null(row) {
                    None
                } else {
                    Some(text.get(span).ok_or_else(outside)?)
                });
            }
            return Ok(());
        }
        // After the views come the buffers of long strings, and then the sizes of those.
        let count = (self.array.n_buffers - 3).max(0) as usize;
        let sizes = self.values(2 + count, Element::I64, 0, count)?;
        let buffers = (0..count)
            .map(|buffer| self.bytes(2 + buffer, 0, sizes.get_integer(buffer).max(0) as usize));
        let buffers: Vec<_> = buffers.collect::<Result<_>>()?;
        let views = self.bytes(1, self.first * 16, self.len * 16)?;
        for (row, view) in slice(&views).as_chunks::<16>().0.iter().enumerate() {
            let [len, _, buffer, offset] =
                bytemuck::cast::<_, [u32; 4]>(*view).map(|field| field as usize);
            visit(match len {
                _ if is_null(row) => None,
                0..=12 => Some(&view[4..4 + len]),
                _ => Some(
                    buffers
                        .get(buffer)
                        .and_then(|text| slice(text).get(offset..offset + len))
                        .ok_or_else(outside)?,
                ),
            });
        }
        Ok(())
    }

    /// The values of a dictionary.
    fn labels(&self, kind: Type) -> Result<Vec<Option<Label>>> {
        let mut labels = memory::with_capacity(self.len)?;
        if matches!(kind, Type::Strings(_) | Type::StringViews) {
            self.for_each_string(kind, |text| {
                labels
                    .push(text.map(|text| Label::Text(String::from_utf8_lossy(text).into_owned())))
            })?;
            return Ok(labels);
        }
        let chunk = self.chunk(kind)?;
        let numbers = Column::new(number_kind(kind), vec![chunk.clone()]).to_numbers()?;
        labels.extend(
            numbers
                .into_iter()
                .enumerate()
                .map(|(row, number)| match kind {
                    _ if number.is_nan() => None,
                    Type::Bits => Some(Label::Bool(number != 0.0)),
                    Type::Fixed(element, Scale::One) if !element.is_float() => {
                        Some(Label::Int(chunk.values.get_integer(row)))
                    }
                    _ => Some(Label::Float(number)),
                }),
        );
        Ok(labels)
    }

    fn is_same_as(&self, other: &Part) -> bool {
        let shape = |part: &Part| (part.first, part.len, part.array.n_buffers);
        shape(self) == shape(other)
            && (0..self.array.n_buffers as usize)
                .all(|buffer| self.array.buffer(buffer) == other.array.buffer(buffer))
    }
}

fn slice<'v>(bytes: &'v Values) -> &'v [u8] {
    bytes.as_slice().unwrap_or_default()
}

/// The double nearest to a little-endian integer over `10^scale`.
fn decimal(stored: &[u8], scale: i32) -> f64 {
    const POWERS: [f64; 23] = {
        let (mut powers, mut index) = ([1.0; 23], 1);
        while index < powers.len() {
            powers[index] = powers[index - 1] * 10.0;
            index += 1;
        }
        powers
    };
    let mut wide = [if stored[stored.len() - 1] >= 128 {
        255u8
    } else {
        0
    }; 32];
    wide[..stored.len()].copy_from_slice(stored);
    let [low, high] = bytemuck::cast::<_, [i128; 2]>(wide);
    let digits = match POWERS.get(scale as usize) {
        _ if high != low >> 127 => {
            (high as f64 * (u128::MAX as f64) + low as u128 as f64).to_string()
        }
        Some(power) if low.unsigned_abs() < 1 << 53 => return low as i64 as f64 / power,
        _ => low.to_string(),
    };
    format!("{digits}e{}", -i64::from(scale))
        .parse()
        .unwrap_or(f64::NAN)
}

fn number_kind(kind: Type) -> Kind {
    Kind::Number(if let Type::Fixed(_, scale) = kind {
        scale
    } else {
        Scale::One
    })
}

pub(super) fn column(field: &Field, parts: &[Part]) -> Result<Column<'static>> {
    let len = parts.iter().map(|part| part.len).sum();
    let label_type = field
        .dictionary()
        .map(|labels| Type::of(&labels.format()))
        .transpose();
    match (Type::of(&field.format()), label_type) {
        (Err(name), _) | (_, Err(name)) => Ok(Column::unsupported(name, len)),
        (Ok(kind), Ok(Some(label_type))) => dictionary_column(field, parts, kind, label_type),
        (Ok(kind @ (Type::Strings(_) | Type::StringViews)), _) => {
            let (mut interner, mut codes) = (Interner::default(), memory::with_capacity(len)?);
            let mut outcome = Ok(());
            for part in parts {
                part.for_each_string(kind, |text| match text.map(|text| interner.code(text)) {
                    Some(Err(error)) => outcome = Err(error),
                    code => codes.push(code.and_then(Result::ok).unwrap_or(u32::MAX)),
                })?;
            }
            outcome.and_then(|()| Column::interned(codes, interner))
        }
        (Ok(kind), _) => Ok(Column::new(
            number_kind(kind),
            parts
                .iter()
                .map(|part| part.chunk(kind))
                .collect::<Result<_>>()?,
        )),
    }
}

/// Each part may have its own dictionary. Codes are copied only where they differ from the union's.
fn dictionary_column(
    field: &Field,
    parts: &[Part],
    code_type: Type,
    label_type: Type,
) -> Result<Column<'static>> {
    let mut union = LabelUnion::default();
    let (mut chunks, mut previous, mut codes) = (Vec::new(), None, Vec::new());
    for part in parts {
        let labels = part
            .array
            .dictionary()
            .ok_or_else(|| damaged("an array lacks its dictionary"))?;
        let labels = Part::whole(part.batch, labels)?;
        if !previous
            .as_ref()
            .is_some_and(|previous| labels.is_same_as(previous))
        {
            let code =
                |label: Option<Label>| label.map_or(Ok(u32::MAX), |label| union.code(&label));
            codes = labels
                .labels(label_type)?
                .into_iter()
                .map(code)
                .collect::<Result<_>>()?;
        }
        previous = Some(labels);
        let mut chunk = part.chunk(code_type)?;
        if !codes
            .iter()
            .zip(0..)
            .all(|(&code, position)| code == position)
        {
            let mut recoded = memory::with_capacity(part.len)?;
            recoded.extend((0..part.len).map(|row| {
                codes
                    .get(chunk.values.get_integer(row) as usize)
                    .copied()
                    .unwrap_or(u32::MAX)
            }));
            chunk.values = recoded.into();
        }
        chunks.push(chunk);
    }
    let order = match field.is_ordered() {
        // polars marks every Enum as ordered, though most only list the allowed values.
        _ if field.has_metadata_key(b"_PL_ENUM_VALUES") => LabelOrder::Declared,
        true => LabelOrder::Ranked,
        false => LabelOrder::Arbitrary,
    };
    Ok(Column::new(
        Kind::Category(Dictionary {
            labels: union.into_labels(),
            order,
            first_code: 0,
        }),
        chunks,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_become_the_nearest_double() {
        assert_eq!(decimal(&(-1234i32).to_le_bytes(), 2), -12.34);
        assert_eq!(
            decimal(&1_100_000_000_000_000_000_000i128.to_le_bytes(), 21),
            1.1
        );
        assert_eq!(decimal(&7i64.to_le_bytes(), -3), 7000.0);
    }
}
