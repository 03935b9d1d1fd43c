//! One column of a frame, in its own type.

use super::labels::try_collected;
use super::time::ticks_to_seconds;
use super::workers::ranges;
use super::{ColumnKind, Element, Interner, Label, Labels, Values};
use crate::{Result, fail, memory};

/// How a chunk marks missing values, besides NaN.
#[derive(Clone)]
pub enum Nulls<'a> {
    None,
    /// Arrow's bitmap: row `i` is present if bit `offset + i` of these bytes is set.
    Validity {
        bytes: Values<'a>,
        offset: usize,
    },
    /// pandas's mask: a row is missing where this is not zero.
    Mask(Values<'a>),
    /// An integer that stands for missing: `i32::MIN` in R, `i64::MIN` for integer64 and NaT.
    Sentinel(i64),
}

/// Neighbouring rows of a column.
#[derive(Clone)]
pub struct Chunk<'a> {
    pub values: Values<'a>,
    pub nulls: Nulls<'a>,
}

/// Turns a stored number into the feature's value. Dates, times and durations all become
/// seconds (since 1970, UTC), so that the unit they were stored in makes no difference.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    /// Leaves it as it is.
    One,
    /// Multiplies by this number: the seconds in a tick.
    Times(f64),
    /// Divides by this positive number: the ticks in a second.
    Over(i64),
}

impl Scale {
    /// For numbers of days.
    pub const DAYS: Scale = Scale::Times(86_400.0);
    /// For numbers of seconds.
    pub const SECONDS: Scale = Scale::One;
    pub(crate) const MILLISECONDS: Scale = Scale::Over(1_000);
    pub(crate) const MICROSECONDS: Scale = Scale::Over(1_000_000);
    pub(crate) const NANOSECONDS: Scale = Scale::Over(1_000_000_000);
}

/// What the order of a dictionary's labels means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelOrder {
    /// The user's: a pandas categorical, an R factor, a polars Enum. Codes follow it.
    Declared,
    /// Ordered categories (`ordered=True`). Codes follow it, and the feature is numerical by default.
    Ordered,
    /// An accident of storage, as with strings. Codes follow the sorted labels that occur.
    Arbitrary,
    /// Ordered, but the chunks of the column do not agree on one order of the labels. It serves
    /// for prediction but not for training.
    Conflicting,
}

/// The labels that a column's integer codes stand for. Any other code is missing.
#[derive(Clone, Debug)]
pub struct Dictionary {
    pub labels: Labels,
    pub order: LabelOrder,
    /// The code of the first label: 1 in R, otherwise 0.
    pub first_code: i64,
}

/// How a column holds its values. What they mean is its [`ColumnKind`].
#[derive(Clone, Debug)]
pub enum Storage {
    Numbers(Scale),
    Categories(Dictionary),
    /// A type, named here, that cannot be a feature. It is an error only if the column is used.
    Unsupported(String),
}

/// One column of a frame: numbers, times or categories. See [`Table::frame`](super::Table::frame).
#[derive(Clone)]
pub struct Column<'a> {
    storage: Storage,
    kind: ColumnKind,
    chunks: Vec<Chunk<'a>>,
    /// The row after each chunk but the last.
    ends: Vec<usize>,
    len: usize,
}

/// Rows converted at a time through a buffer on the stack.
const STEP: usize = 256;

impl<'a> Column<'a> {
    /// Numbers or labels; see [`Column::with_kind`] for other kinds.
    pub(crate) fn new(storage: Storage, chunks: Vec<Chunk<'a>>) -> Self {
        let (mut ends, mut len) = (Vec::new(), 0);
        for (position, chunk) in chunks.iter().enumerate() {
            if position > 0 {
                ends.push(len);
            }
            len += chunk.values.len();
        }
        Self {
            kind: match storage {
                Storage::Categories(_) => ColumnKind::Label,
                _ => ColumnKind::Number,
            },
            storage,
            chunks,
            ends,
            len,
        }
    }

    /// Plain numbers, in which only NaN is missing.
    pub fn numbers(values: impl Into<Values<'a>>) -> Self {
        Self::new(Storage::Numbers(Scale::One), vec![Chunk::of(values)])
    }

    /// Strings, which are encoded here and not borrowed.
    pub fn strings<S: AsRef<str>>(texts: impl ExactSizeIterator<Item = Option<S>>) -> Result<Self> {
        let mut interner = Interner::default();
        let mut code = |text: S| interner.code(text.as_ref().as_bytes());
        let codes = try_collected(texts.map(|text| text.map_or(Ok(u32::MAX), &mut code)))?;
        Self::interned(codes, interner)
    }

    /// Strings, given by their codes in `interner`. Any other code is missing.
    pub fn interned(codes: Vec<u32>, interner: Interner) -> Result<Self> {
        let column = Self::coded(codes, interner.into_labels()?, LabelOrder::Arbitrary);
        Ok(column.with_kind(ColumnKind::Text))
    }

    /// Categories given as positions in `labels`.
    pub fn coded(codes: impl Into<Values<'a>>, labels: Labels, order: LabelOrder) -> Self {
        let dictionary = Dictionary::new(labels, order);
        Self::new(Storage::Categories(dictionary), vec![Chunk::of(codes)])
    }

    /// A column of a type that cannot be a feature. It is an error only if a model uses it.
    pub fn unsupported(type_name: impl Into<String>, len: usize) -> Self {
        Self {
            len,
            ..Self::new(Storage::Unsupported(type_name.into()), Vec::new())
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Makes the rows missing where `mask` is not zero, as in pandas's nullable columns.
    pub fn with_mask(self, mask: Values<'a>) -> Self {
        self.with_nulls(Nulls::Mask(mask))
    }

    /// Makes an integer stand for a missing value, as `i32::MIN` does in R.
    pub fn with_missing(self, sentinel: i64) -> Self {
        self.with_nulls(Nulls::Sentinel(sentinel))
    }

    fn with_nulls(mut self, nulls: Nulls<'a>) -> Self {
        for chunk in &mut self.chunks {
            chunk.nulls = nulls.clone();
        }
        self
    }

    /// Says how stored dates or durations become seconds.
    pub fn with_scale(mut self, scale: Scale) -> Self {
        if let Storage::Numbers(own) = &mut self.storage {
            *own = scale;
        }
        self
    }

    /// Says which code stands for the first label, if it is not 0.
    pub fn with_first_code(mut self, code: i64) -> Self {
        if let Storage::Categories(dictionary) = &mut self.storage {
            dictionary.first_code = code;
        }
        self
    }

    /// Says what the numbers or the labels mean.
    pub fn with_kind(self, kind: ColumnKind) -> Self {
        Self { kind, ..self }
    }

    pub(crate) fn kind(&self) -> ColumnKind {
        self.kind
    }

    pub(crate) fn storage(&self) -> &Storage {
        &self.storage
    }

    /// The type of the stored numbers or codes.
    pub(super) fn element(&self) -> Element {
        (self.chunks.first()).map_or(Element::F64, |chunk| chunk.values.element())
    }

    pub(super) fn masks_are_long_enough(&self) -> bool {
        self.chunks.iter().all(|chunk| match &chunk.nulls {
            Nulls::Validity { bytes, offset } => {
                bytes.len() >= (offset + chunk.values.len()).div_ceil(8)
            }
            Nulls::Mask(mask) => mask.len() >= chunk.values.len(),
            Nulls::None | Nulls::Sentinel(_) => true,
        })
    }

    /// The stored numbers, if they are the column's values as they stand.
    pub(super) fn plain(&self) -> Option<&Values<'a>> {
        let [chunk] = &self.chunks[..] else {
            return None;
        };
        (self.is_unscaled() && matches!(chunk.nulls, Nulls::None)).then_some(&chunk.values)
    }

    fn is_unscaled(&self) -> bool {
        matches!(self.storage, Storage::Numbers(Scale::One))
    }

    /// Whether single precision holds every value that [`Column::fill`] can give.
    pub(super) fn fits_f32(&self) -> bool {
        let fits = |chunk: &Chunk| chunk.values.element().fits_f32();
        self.is_unscaled() && self.chunks.iter().all(fits)
    }

    /// The chunk that a row is in, and the row's place there.
    #[inline]
    fn locate(&self, row: usize) -> (usize, usize) {
        let chunk = self.ends.partition_point(|&end| end <= row);
        (chunk, row - self.ends[..chunk].last().unwrap_or(&0))
    }

    /// Fills `out` with the rows from `start` on: scaled numbers or stored codes, and NaN for
    /// the missing.
    pub(crate) fn fill(&self, start: usize, mut out: &mut [f64]) {
        let scale = match self.storage {
            Storage::Numbers(scale) => scale,
            Storage::Categories(_) => Scale::One,
            Storage::Unsupported(_) => return out.fill(f64::NAN),
        };
        assert!(start + out.len() <= self.len);
        let (first, mut start) = self.locate(start);
        for chunk in &self.chunks[first..] {
            let (now, later) = out.split_at_mut(out.len().min(chunk.values.len() - start));
            chunk.fill(scale, start, now);
            (start, out) = (0, later);
            if out.is_empty() {
                break;
            }
        }
    }

    /// The first thing that `find` makes of a value of [`Column::fill`], going down the rows.
    pub(super) fn find_map<T>(&self, mut find: impl FnMut(f64) -> Option<T>) -> Option<T> {
        let mut values = [0.0; STEP];
        ranges(self.len, STEP).find_map(|rows| {
            let values = &mut values[..rows.len()];
            self.fill(rows.start, values);
            values.iter().find_map(|&value| find(value))
        })
    }

    pub(super) fn is_all_missing(&self) -> bool {
        let is_present = |value: f64| match &self.storage {
            Storage::Categories(dictionary) => dictionary.position(value).is_some(),
            _ => !value.is_nan(),
        };
        (self.find_map(|value| is_present(value).then_some(()))).is_none()
    }

    /// A row's number as a label. `value` is what [`Column::fill`] gave, which has lost the last
    /// digits of an integer as long as a hashed identifier.
    pub(super) fn number_label(&self, row: usize, value: f64) -> Label {
        if value.abs() < (1u64 << f64::MANTISSA_DIGITS) as f64 || !self.is_unscaled() {
            return Label::Float(value);
        }
        let (chunk, place) = self.locate(row);
        let values = &self.chunks[chunk].values;
        match values.element() {
            Element::U64 => Label::from(values.get_integer(place) as u64),
            Element::I64 => Label::Int(values.get_integer(place)),
            _ => Label::Float(value),
        }
    }

    /// The whole column as numbers, for labels and weights.
    pub fn to_numbers(&self) -> Result<Vec<f64>> {
        let mut numbers = memory::zeroed(self.len)?;
        self.fill(0, &mut numbers);
        match &self.storage {
            Storage::Numbers(_) => {}
            Storage::Unsupported(name) => fail!(Data, "expected numbers, but got {name}"),
            Storage::Categories(dictionary) => {
                let values = memory::collected(dictionary.labels.iter().map(Label::number))?;
                for number in &mut numbers {
                    *number = match dictionary.position(*number).map(|at| (at, values[at])) {
                        Some((at, None)) => fail!(
                            Data,
                            "expected numbers, but got '{}'",
                            dictionary.labels[at]
                        ),
                        found => found.and_then(|(_, value)| value).unwrap_or(f64::NAN),
                    };
                }
            }
        }
        Ok(numbers)
    }
}

impl Dictionary {
    /// Labels whose codes count from 0.
    pub fn new(labels: Labels, order: LabelOrder) -> Self {
        Self {
            labels,
            order,
            first_code: 0,
        }
    }

    /// Where a stored code's label is in the list.
    #[inline(always)]
    pub(super) fn position(&self, code: f64) -> Option<usize> {
        let position = code - self.first_code as f64;
        (position >= 0.0 && position < self.labels.len() as f64).then_some(position as u32 as usize)
    }
}

impl<'a> Chunk<'a> {
    /// Values among which only NaN is missing.
    pub fn of(values: impl Into<Values<'a>>) -> Self {
        Self {
            values: values.into(),
            nulls: Nulls::None,
        }
    }

    /// A copy of some rows. Integers keep all their digits.
    pub(super) fn take(&self, rows: &[usize]) -> Result<Chunk<'static>> {
        let mut numbers = memory::zeroed(self.values.len())?;
        self.fill(Scale::One, 0, &mut numbers);
        let integers = rows.iter().map(|&row| self.values.get_integer(row));
        let values = match self.values.element() {
            Element::U64 => memory::collected(integers.map(|whole| whole as u64))?.into(),
            Element::I64 => memory::collected(integers)?.into(),
            _ => return memory::collected(rows.iter().map(|&row| numbers[row])).map(Chunk::of),
        };
        let mask = memory::collected(rows.iter().map(|&row| u8::from(numbers[row].is_nan())))?;
        Ok(Chunk {
            values,
            nulls: Nulls::Mask(mask.into()),
        })
    }

    fn fill(&self, scale: Scale, start: usize, out: &mut [f64]) {
        let element = self.values.element();
        match scale {
            Scale::Over(ticks) if !element.is_float() => {
                let mut divide = |ticks| {
                    for_each_integer(&self.values, start, out, |value, out| {
                        *out = ticks_to_seconds(value, ticks)
                    });
                };
                // A known divisor compiles to a multiplication.
                match ticks {
                    1_000_000_000 => divide(1_000_000_000),
                    1_000_000 => divide(1_000_000),
                    _ => divide(ticks.max(1)),
                }
            }
            _ => self.values.fill(start, out),
        }
        match scale {
            Scale::Times(factor) => out.iter_mut().for_each(|value| *value *= factor),
            Scale::Over(ticks) if element.is_float() => {
                out.iter_mut().for_each(|value| *value /= ticks as f64)
            }
            _ => {}
        }
        let blank = |missing: bool, out: &mut f64| *out = if missing { f64::NAN } else { *out };
        match &self.nulls {
            Nulls::None => {}
            Nulls::Sentinel(_) if element.is_float() => {}
            &Nulls::Sentinel(sentinel) if element == Element::I32 && scale == Scale::One => {
                out.iter_mut()
                    .for_each(|out| blank(*out == sentinel as f64, out));
            }
            &Nulls::Sentinel(sentinel) => {
                for_each_integer(&self.values, start, out, |value, out| {
                    blank(value == sentinel, out)
                });
            }
            Nulls::Mask(mask) => {
                for_each_integer(mask, start, out, |flag, out| blank(flag != 0, out))
            }
            Nulls::Validity { bytes, offset } => {
                let bytes = bytes.as_slice::<u8>().unwrap_or_default();
                for (bit, out) in (offset + start..).zip(out) {
                    let byte = bytes.get(bit / 8).unwrap_or(&0);
                    blank(byte >> (bit % 8) & 1 == 0, out);
                }
            }
        }
    }
}

#[inline(always)]
fn for_each_integer(values: &Values, start: usize, out: &mut [f64], visit: impl Fn(i64, &mut f64)) {
    if let [out] = out {
        return visit(values.get_integer(start), out);
    }
    let mut integers = [0; STEP];
    for (step, out) in out.chunks_mut(STEP).enumerate() {
        let integers = &mut integers[..out.len()];
        values.fill_integers(start + step * STEP, integers);
        for (&integer, out) in integers.iter().zip(out) {
            visit(integer, out);
        }
    }
}
