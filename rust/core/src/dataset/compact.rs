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

impl Compact {
    pub fn new(values: Vec<f64>) -> Result<Self> {
        let narrow = Self::narrowed(values.iter().copied())?;
        Ok(narrow.unwrap_or_else(|| Compact::Doubles(values.into())))
    }

    fn narrowed(values: impl ExactSizeIterator<Item = f64> + Clone) -> Result<Option<Self>> {
        let fit =
            |narrow: fn(f64) -> f64| values.clone().all(|value| is_same(narrow(value), value));
        Ok(if fit(|value| (value as u8).into()) {
            let bytes = memory::collected(values.map(|value| value as u8))?;
            Some(Compact::Bytes(bytes.into()))
        } else if fit(|value| (value as f32).into()) {
            let singles = memory::collected(values.map(|value| value as f32))?;
            Some(Compact::Singles(singles.into()))
        } else {
            None
        })
    }

    /// The result of `convert` for each value.
    pub fn map(&self, convert: impl Fn(f64) -> f64) -> Result<Self> {
        if self.iter().all(|value| is_same(convert(value), value)) {
            return Ok(self.clone());
        }
        let converted = self.iter().map(&convert);
        match Self::narrowed(converted.clone())? {
            Some(narrow) => Ok(narrow),
            None => Ok(Compact::Doubles(memory::collected(converted)?.into())),
        }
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

    pub fn iter(&self) -> impl ExactSizeIterator<Item = f64> + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    /// How many values pass a test.
    #[inline(always)]
    pub fn count(&self, test: impl Fn(f64) -> bool) -> usize {
        with_values!(self, |values| vectorised!(
            values.iter().filter(|&&value| test(wide(value))).count()
        ))
    }

    pub fn doubles(&self) -> Result<Cow<'_, [f64]>> {
        match self {
            Compact::Doubles(values) => Ok(Cow::Borrowed(values.as_slice())),
            _ => memory::collected(self.iter()).map(Cow::Owned),
        }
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
            let values = vec![0.0, 1.0, odd_one];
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
}
