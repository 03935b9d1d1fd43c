//! Numbers held in the narrowest type that is exact for all of them.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::{Result, memory, vectorised};

/// A narrow type saves memory, and the time to read it every round. Clones share the values.
#[derive(Clone, Debug, PartialEq)]
pub enum Compact {
    Bytes(Arc<Vec<u8>>),
    Singles(Arc<Vec<f32>>),
    Doubles(Arc<Vec<f64>>),
}

impl Default for Compact {
    fn default() -> Self {
        Compact::Bytes(Arc::default())
    }
}

/// Runs an expression on the vector, whatever its type.
macro_rules! with_values {
    ($compact:expr, |$values:ident| $body:expr) => {
        match $compact {
            Compact::Bytes($values) => $body,
            Compact::Singles($values) => $body,
            Compact::Doubles($values) => $body,
        }
    };
}

#[inline(always)]
fn wide(value: impl Into<f64>) -> f64 {
    value.into()
}

#[inline(always)]
fn is_same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits()
}

/// The results of `convert`, unless `narrow` would change one. It stops soon after the first such.
fn narrowed<T: Copy + Into<f64>, Narrow: Copy + Into<f64>>(
    values: &[T],
    convert: impl Fn(f64) -> f64,
    narrow: impl Fn(f64) -> Narrow,
) -> Result<Option<Arc<Vec<Narrow>>>> {
    let mut held = memory::with_capacity(values.len())?;
    for block in values.chunks(Compact::BLOCK) {
        let mut is_exact = true;
        held.extend(block.iter().map(|&value| {
            let value = convert(wide(value));
            is_exact &= is_same(wide(narrow(value)), value);
            narrow(value)
        }));
        if !is_exact {
            return Ok(None);
        }
    }
    Ok(Some(held.into()))
}

/// The values at `rows` of each column of `num_rows`.
pub(super) fn pick<T: Copy>(values: &[T], num_rows: usize, rows: &[u32]) -> Result<Vec<T>> {
    let columns = values.chunks(num_rows.max(1));
    let mut picked = memory::with_capacity(rows.len() * columns.len())?;
    for column in columns {
        picked.extend(rows.iter().map(|&row| column[row as usize]));
    }
    Ok(picked)
}

impl Compact {
    /// This many doubles stay in the L1 cache.
    pub(super) const BLOCK: usize = 1024;

    pub fn new(values: Vec<f64>) -> Result<Self> {
        let narrow = Self::narrowest(&values, |value| value)?;
        Ok(narrow.unwrap_or_else(|| Compact::Doubles(values.into())))
    }

    /// The results of `convert`, unless they need doubles.
    fn narrowest<T: Copy + Into<f64>>(
        values: &[T],
        convert: impl Fn(f64) -> f64,
    ) -> Result<Option<Self>> {
        Ok(match narrowed(values, &convert, |value| value as u8)? {
            Some(bytes) => Some(Compact::Bytes(bytes)),
            None => narrowed(values, &convert, |value| value as f32)?.map(Compact::Singles),
        })
    }

    /// The result of `convert` for each value. If that changes none, the values are shared.
    pub fn map(&self, convert: impl Fn(f64) -> f64) -> Result<Self> {
        if self.iter().all(|value| is_same(convert(value), value)) {
            return Ok(self.clone());
        }
        with_values!(self, |values| match Self::narrowest(values, &convert)? {
            Some(narrow) => Ok(narrow),
            None => {
                let doubles = memory::collected(values.iter().map(|&value| convert(wide(value))))?;
                Ok(Compact::Doubles(doubles.into()))
            }
        })
    }

    pub fn len(&self) -> usize {
        with_values!(self, |values| values.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> f64 {
        with_values!(self, |values| wide(values[index]))
    }

    /// A chain of three slices, two of them empty, so that a search or a fold is one plain loop.
    pub fn iter(&self) -> impl Iterator<Item = f64> {
        let (bytes, singles, doubles): (&[u8], &[f32], &[f64]) = match self {
            Compact::Bytes(values) => (values, &[], &[]),
            Compact::Singles(values) => (&[], values, &[]),
            Compact::Doubles(values) => (&[], &[], values),
        };
        let narrow = (bytes.iter().copied().map(wide)).chain(singles.iter().copied().map(wide));
        narrow.chain(doubles.iter().copied())
    }

    /// How many values pass a test.
    #[inline(always)]
    pub fn count(&self, test: impl Fn(f64) -> bool) -> usize {
        with_values!(self, |values| vectorised!(
            values.iter().filter(|&&value| test(wide(value))).count()
        ))
    }

    pub fn doubles(&self) -> Result<Cow<'_, [f64]>> {
        if let Compact::Doubles(values) = self {
            return Ok(Cow::Borrowed(values));
        }
        with_values!(self, |values| memory::collected(
            values.iter().copied().map(wide)
        ))
        .map(Cow::Owned)
    }

    /// See [`pick`].
    pub(super) fn subset(&self, num_rows: usize, rows: &[u32]) -> Result<Self> {
        Ok(match self {
            Compact::Bytes(values) => Compact::Bytes(pick(values, num_rows, rows)?.into()),
            Compact::Singles(values) => Compact::Singles(pick(values, num_rows, rows)?.into()),
            Compact::Doubles(values) => Compact::Doubles(pick(values, num_rows, rows)?.into()),
        })
    }

    /// Calls `update(place, value)` for each of `places`, with the value of its row in `rows`. Those
    /// count from `first`.
    #[inline(always)]
    pub(crate) fn gather(
        &self,
        first: usize,
        rows: &[u32],
        places: &mut [f64],
        update: impl Fn(&mut f64, f64),
    ) {
        with_values!(self, |values| {
            let values = &values[first..];
            for (place, &row) in places.iter_mut().zip(rows) {
                update(place, wide(values[row as usize]));
            }
        });
    }

    /// The memory that holds those of `rows` that exist.
    pub(crate) fn bytes_of(&self, rows: Range<usize>) -> &[u8] {
        with_values!(self, |values| bytemuck::cast_slice(
            &values[rows.start..rows.end.min(values.len())]
        ))
    }

    /// A run of values as doubles, by way of `buffer` if they are narrower.
    pub fn read<'a>(&'a self, range: Range<usize>, buffer: &'a mut [f64]) -> &'a [f64] {
        if let Compact::Doubles(values) = self {
            return &values[range];
        }
        let buffer = &mut buffer[..range.len()];
        with_values!(self, |values| vectorised! {
            for (double, &value) in buffer.iter_mut().zip(&values[range]) {
                *double = wide(value);
            }
        });
        buffer
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_comes_back_to_the_bit() {
        for (odd_one, size) in [
            (255.0, 1),
            (-0.0, 4),
            (256.0, 4),
            (0.5, 4),
            (0.1, 8),
            (1e300, 8),
        ] {
            let mut values = vec![1.0; Compact::BLOCK];
            values.extend([0.0, odd_one]);
            let compact = Compact::new(values.clone()).unwrap();
            assert_eq!(with_values!(&compact, |held| size_of_val(&held[0])), size);
            assert!(
                compact
                    .iter()
                    .map(f64::to_bits)
                    .eq(values.into_iter().map(f64::to_bits))
            );
        }
    }

    #[test]
    fn a_mapping_is_held_as_its_results_would_be() {
        let conversions: [fn(f64) -> f64; 4] = [f64::abs, f64::floor, |x| x / 2.0, |x| x / 3.0];
        for last in [3.0, 2.5, 0.1] {
            let mut values = vec![0.0; Compact::BLOCK];
            values.push(last);
            let compact = Compact::new(values.clone()).unwrap();
            for convert in conversions {
                let results = Compact::new(values.iter().copied().map(convert).collect());
                assert_eq!(compact.map(convert).unwrap(), results.unwrap());
            }
        }
    }
}
