//! From the Arrow arrays of one field to a column.

use std::sync::Arc;

use arrow_array::ffi::FFI_ArrowSchema;
use arrow_array::{BinaryArray, BinaryViewArray, BooleanArray, LargeBinaryArray};
use arrow_buffer::i256;
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field, TimeUnit};
use serde_json::Value;

use super::damaged;
use crate::data::labels::try_collected;
use crate::data::time::Frequency;
use crate::data::{
    Chunk, Column, ColumnKind, Dictionary, Element, Interner, Label, LabelOrder, LabelUnion,
    Labels, Nulls, Scale, Storage, Values,
};
use crate::{Result, fail, memory};

/// A code that no label has, and so a missing value.
const NO_CODE: u32 = u32::MAX;

/// How a column's values are stored, with a chunk for each of its parts.
type Chunks = (Storage, Vec<Chunk<'static>>);

/// How Arrow stores the values, beneath any dictionary or runs.
#[derive(Clone, Copy)]
enum Encoding {
    Fixed(Element, Scale),
    Booleans,
    /// With this many digits after the point.
    Decimals(i8),
    Strings,
    /// pandas's extension type.
    Periods(Frequency),
}

pub(super) struct ColumnType {
    /// With binary types in place of strings, so that they need not be checked for UTF-8.
    pub data_type: DataType,
    encoding: Encoding,
    kind: ColumnKind,
    order: LabelOrder,
}

impl ColumnType {
    /// Fails with the name of a type that cannot be a feature.
    pub fn of(schema: &FFI_ArrowSchema) -> Result<Self, String> {
        let data_type = match schema.format() {
            // polars's Int128.
            "_pli128" => DataType::Decimal128(38, 0),
            format => DataType::try_from(schema)
                .map_err(|_| format!("'{format}' (in Arrow's notation)"))?,
        };
        let data_type = match data_type {
            DataType::Dictionary(codes, _) => {
                let mut column = Self::of(schema.dictionary().ok_or("dictionary")?)?;
                column.data_type = DataType::Dictionary(codes, column.data_type.into());
                column.order = order_of(schema);
                if !column.kind.is_time() {
                    column.kind = ColumnKind::Label;
                }
                return Ok(column);
            }
            DataType::RunEndEncoded(ends, _) => {
                let mut column = Self::of(schema.child(1))?;
                let values = Field::new("values", column.data_type, true);
                column.data_type = DataType::RunEndEncoded(ends, values.into());
                return Ok(column);
            }
            data_type => data_type,
        };
        let (encoding, kind) = match period_name(schema) {
            Some(name) => {
                let frequency = Frequency::parse(&name).ok_or(format!("period[{name}]"))?;
                (Encoding::Periods(frequency), frequency.kind)
            }
            None => encoding_of(&data_type).ok_or_else(|| data_type.to_string().to_lowercase())?,
        };
        let data_type = match data_type {
            DataType::Utf8 => DataType::Binary,
            DataType::LargeUtf8 => DataType::LargeBinary,
            DataType::Utf8View => DataType::BinaryView,
            data_type => data_type,
        };
        let order = LabelOrder::Arbitrary;
        Ok(Self {
            data_type,
            encoding,
            kind,
            order,
        })
    }

    /// The column whose rows are those of `parts` in turn.
    pub fn decode(&self, parts: Vec<ArrayData>) -> Result<Column<'static>> {
        let (storage, chunks) = self.chunks(&self.data_type, parts)?;
        Ok(Column::new(storage, chunks).with_kind(self.kind))
    }

    fn chunks(&self, data_type: &DataType, parts: Vec<ArrayData>) -> Result<Chunks> {
        match (data_type, self.encoding) {
            (DataType::Dictionary(codes, _), _) => self.dictionary_chunks(codes, &parts),
            (DataType::RunEndEncoded(_, field), _) => {
                let values = parts.iter().map(|part| part.child_data()[1].clone());
                let (storage, mut chunks) = self.chunks(field.data_type(), values.collect())?;
                for (part, runs) in parts.iter().zip(&mut chunks) {
                    *runs = runs.take(&run_of_each_row(part, runs.values.len())?)?;
                }
                Ok((storage, chunks))
            }
            (_, Encoding::Strings) => {
                let mut interner = Interner::default();
                let mut code =
                    |text: Option<&[u8]>| text.map_or(Ok(NO_CODE), |text| interner.code(text));
                let chunk = |part| map_strings(part, &mut code).map(Chunk::of);
                let chunks = try_collected(parts.into_iter().map(chunk))?;
                let dictionary = Dictionary::new(interner.into_labels()?, LabelOrder::Arbitrary);
                Ok((Storage::Categories(dictionary), chunks))
            }
            (_, encoding) => {
                let scale = match encoding {
                    Encoding::Fixed(_, scale) => scale,
                    _ => Scale::One,
                };
                let chunks = parts.into_iter().map(|part| number_chunk(part, encoding));
                Ok((Storage::Numbers(scale), try_collected(chunks)?))
            }
        }
    }

    /// Each part may have its own dictionary. Codes are copied only where they differ from those
    /// of the union.
    fn dictionary_chunks(&self, code_type: &DataType, parts: &[ArrayData]) -> Result<Chunks> {
        let groups = parts.chunk_by(|a, b| a.child_data()[0].ptr_eq(&b.child_data()[0]));
        let labels_of = |parts: &[ArrayData]| self.labels(parts[0].child_data()[0].clone());
        let lists = try_collected(groups.clone().map(labels_of))?;
        let (mut union, mut order, mut chunks) = (LabelUnion::default(), self.order, Vec::new());
        if order == LabelOrder::Ordered && lists.len() > 1 {
            match merge_ordered(&lists)? {
                Some(labels) => drop(union.codes(&labels)?),
                None => order = LabelOrder::Conflicting,
            }
        }
        for (parts, labels) in groups.zip(lists) {
            let code = |label: Option<Label>| label.map_or(Ok(NO_CODE), |label| union.code(&label));
            let codes = try_collected(labels.into_iter().map(code))?;
            let are_positions = codes.iter().copied().eq(0..codes.len() as u32);
            for part in parts {
                let mut chunk = integer_chunk(part, code_type)?;
                if !are_positions {
                    let positions = (0..part.len()).map(|row| chunk.values.get_integer(row));
                    let code = |position| *codes.get(position as usize).unwrap_or(&NO_CODE);
                    chunk.values = memory::collected(positions.map(code))?.into();
                }
                memory::push(&mut chunks, chunk)?;
            }
        }
        let dictionary = Dictionary::new(union.into_labels(), order);
        Ok((Storage::Categories(dictionary), chunks))
    }

    /// The values of a dictionary, with `None` for a null.
    fn labels(&self, values: ArrayData) -> Result<Vec<Option<Label>>> {
        let data_type = values.data_type().clone();
        if let DataType::Dictionary(..) | DataType::RunEndEncoded(..) = data_type {
            fail!(Data, "cannot read an Arrow dictionary of {data_type}");
        }
        if let Encoding::Strings = self.encoding {
            return map_strings(values, |text| text.map(Label::text).transpose());
        }
        let (storage, chunks) = self.chunks(&data_type, vec![values])?;
        let column = Column::new(storage, chunks);
        let label = |(row, number): (usize, f64)| match column.number_label(row, number) {
            _ if number.is_nan() => None,
            _ if data_type == DataType::Boolean => Some(Label::Bool(number != 0.0)),
            Label::Float(_) if data_type.is_integer() && !self.kind.is_time() => {
                Some(Label::Int(number as i64))
            }
            label => Some(label),
        };
        memory::collected(column.to_numbers()?.into_iter().enumerate().map(label))
    }
}

fn order_of(schema: &FFI_ArrowSchema) -> LabelOrder {
    // polars marks every Enum as ordered, though most only list the allowed values.
    let is_enum = |key: &String| key.starts_with("_PL_ENUM_VALUES");
    match schema.metadata() {
        _ if !schema.dictionary_ordered() => LabelOrder::Arbitrary,
        Ok(metadata) if metadata.keys().any(is_enum) => LabelOrder::Declared,
        _ => LabelOrder::Ordered,
    }
}

/// The frequency of a column of pandas's periods, which are 64-bit integers.
fn period_name(schema: &FFI_ArrowSchema) -> Option<String> {
    let metadata = (schema.format() == "l").then(|| schema.metadata())?.ok()?;
    (metadata.get("ARROW:extension:name")? == "pandas.period").then_some(())?;
    let settings: Value = serde_json::from_str(metadata.get("ARROW:extension:metadata")?).ok()?;
    Some(settings["freq"].as_str()?.into())
}

fn encoding_of(data_type: &DataType) -> Option<(Encoding, ColumnKind)> {
    use ColumnKind::{Date, Duration, Number, ZonedDate};
    let number = |element| (Encoding::Fixed(element, Scale::One), Number);
    let ticks = |element, unit: &TimeUnit| {
        let scale = match unit {
            TimeUnit::Second => Scale::SECONDS,
            TimeUnit::Millisecond => Scale::MILLISECONDS,
            TimeUnit::Microsecond => Scale::MICROSECONDS,
            TimeUnit::Nanosecond => Scale::NANOSECONDS,
        };
        Encoding::Fixed(element, scale)
    };
    Some(match data_type {
        // Nothing is read from an array of nulls.
        DataType::Null | DataType::Int8 => number(Element::I8),
        DataType::Int16 => number(Element::I16),
        DataType::Int32 => number(Element::I32),
        DataType::Int64 => number(Element::I64),
        DataType::UInt8 => number(Element::U8),
        DataType::UInt16 => number(Element::U16),
        DataType::UInt32 => number(Element::U32),
        DataType::UInt64 => number(Element::U64),
        DataType::Float16 => number(Element::F16),
        DataType::Float32 => number(Element::F32),
        DataType::Float64 => number(Element::F64),
        DataType::Boolean => (Encoding::Booleans, Number),
        &DataType::Decimal32(_, scale)
        | &DataType::Decimal64(_, scale)
        | &DataType::Decimal128(_, scale)
        | &DataType::Decimal256(_, scale) => (Encoding::Decimals(scale), Number),
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => {
            (Encoding::Strings, ColumnKind::Text)
        }
        DataType::Date32 => (Encoding::Fixed(Element::I32, Scale::DAYS), Date),
        DataType::Date64 => (Encoding::Fixed(Element::I64, Scale::MILLISECONDS), Date),
        DataType::Timestamp(unit, None) => (ticks(Element::I64, unit), Date),
        DataType::Timestamp(unit, Some(_)) => (ticks(Element::I64, unit), ZonedDate),
        DataType::Time32(unit) => (ticks(Element::I32, unit), Duration),
        DataType::Time64(unit) | DataType::Duration(unit) => (ticks(Element::I64, unit), Duration),
        _ => return None,
    })
}

/// A dictionary's codes, or the ends of runs.
fn integer_chunk(part: &ArrayData, data_type: &DataType) -> Result<Chunk<'static>> {
    match encoding_of(data_type).filter(|_| data_type.is_integer()) {
        Some((encoding, _)) => number_chunk(part.clone(), encoding),
        None => Err(damaged(format_args!("its positions have type {data_type}"))),
    }
}

fn number_chunk(part: ArrayData, encoding: Encoding) -> Result<Chunk<'static>> {
    let (len, part) = (part.len(), Arc::new(part));
    let Some(buffer) = part.buffers().first() else {
        return Ok(Chunk::of(Values::missing(len)));
    };
    let bytes = |width: usize| {
        let range = part.offset() * width..(part.offset() + len) * width;
        buffer
            .get(range)
            .ok_or_else(|| damaged("a buffer is too short"))
    };
    let in_place = |bytes: &[u8], element: Element| {
        let (len, stride) = (bytes.len() / element.size(), element.size() as isize);
        // SAFETY: the bytes lie in one of the part's buffers, and the values keep the part alive.
        unsafe { Values::from_raw(bytes.as_ptr(), len, stride, element) }.kept_by(part.clone())
    };
    let values = match encoding {
        Encoding::Fixed(element, _) => in_place(bytes(element.size())?, element),
        Encoding::Periods(frequency) => {
            frequency.starts(&in_place(bytes(8)?, Element::I64))?.into()
        }
        Encoding::Decimals(scale) => {
            let width = part.data_type().primitive_width().unwrap_or(16);
            memory::collected(
                bytes(width)?
                    .chunks(width)
                    .map(|stored| decimal(stored, scale)),
            )?
            .into()
        }
        Encoding::Booleans | Encoding::Strings => {
            let flags = BooleanArray::from((*part).clone());
            memory::collected(flags.values().iter().map(u8::from))?.into()
        }
    };
    let nulls = part.nulls().map_or(Nulls::None, |nulls| Nulls::Validity {
        bytes: in_place(nulls.validity(), Element::U8),
        offset: nulls.offset(),
    });
    Ok(Chunk { values, nulls })
}

/// What `convert` makes of each string, or of `None` for a null.
fn map_strings<T>(
    part: ArrayData,
    mut convert: impl FnMut(Option<&[u8]>) -> Result<T>,
) -> Result<Vec<T>> {
    part.validate_values().map_err(damaged)?;
    let mut results = memory::with_capacity(part.len())?;
    let visit = |text: Option<&[u8]>| convert(text).map(|result| results.push(result));
    match part.data_type() {
        DataType::Binary => BinaryArray::from(part).iter().try_for_each(visit)?,
        DataType::LargeBinary => LargeBinaryArray::from(part).iter().try_for_each(visit)?,
        _ => BinaryViewArray::from(part).iter().try_for_each(visit)?,
    }
    Ok(results)
}

/// The run that each row of a run-end encoded array is in.
fn run_of_each_row(part: &ArrayData, num_runs: usize) -> Result<Vec<usize>> {
    let ends = &part.child_data()[0];
    let ends = integer_chunk(ends, ends.data_type())?.values;
    let mut runs = memory::with_capacity(part.len())?;
    for run in 0..ends.len().min(num_runs) {
        let end = (ends.get_integer(run) as usize).saturating_sub(part.offset());
        runs.resize(end.clamp(runs.len(), part.len()), run);
    }
    match runs.len() == part.len() {
        true => Ok(runs),
        false => Err(damaged("its runs end too soon")),
    }
}

/// The one order that agrees with every ordered dictionary, if there is one.
fn merge_ordered(lists: &[Vec<Option<Label>>]) -> Result<Option<Labels>> {
    // The longest lists come first, as they leave the fewest places open.
    let mut lists = Vec::from_iter(lists);
    lists.sort_by_key(|list| std::cmp::Reverse(list.len()));
    let mut merged = Labels::from(Vec::new());
    for list in lists {
        let labels = Labels::try_collect(list.iter().flatten().map(Label::try_clone))?;
        match merged.merge_ordered(&labels)? {
            Some(labels) => merged = labels,
            None => return Ok(None),
        }
    }
    Ok(Some(merged))
}

/// The double nearest to a little-endian integer over `10^scale`.
fn decimal(stored: &[u8], scale: i8) -> f64 {
    let is_negative = stored[stored.len() - 1] >= 128;
    let mut bytes = [if is_negative { 255 } else { 0 }; 32];
    bytes[..stored.len()].copy_from_slice(stored);
    let whole = i256::from_le_bytes(bytes);
    match (whole.to_i128(), scale) {
        // Both numbers are exact as doubles, so the division rounds only once.
        (Some(whole), 0..=18) if whole.unsigned_abs() < 1 << 53 => {
            whole as i64 as f64 / 10i64.pow(scale as u32) as f64
        }
        _ => (format!("{whole}e{}", -i32::from(scale)).parse()).unwrap_or(f64::NAN),
    }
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
