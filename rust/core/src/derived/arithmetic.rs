//! Sums, differences, products and ratios of two numerical columns.

use serde::{Deserialize, Serialize};

use crate::data::Schema;
use crate::{Result, ensure};

/// A numerical column, read in single precision to halve what a dataset must keep.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct Operand {
    pub column: usize,
    /// Subtracted before rounding, so that values far from zero, such as times, stay apart.
    pub origin: f64,
}

impl Operand {
    /// For a column whose sampled values span this range.
    pub fn new(column: usize, (least, greatest): (f64, f64)) -> Self {
        let is_far = least.is_finite() && greatest - least < least.abs();
        let origin = if is_far { least } else { 0.0 };
        Self { column, origin }
    }

    /// What a dataset keeps of a value.
    #[inline]
    pub fn round(self, value: f64) -> f32 {
        (value - self.origin) as f32
    }

    #[inline]
    pub fn restore(self, rounded: f32) -> f64 {
        f64::from(rounded) + self.origin
    }
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Operation {
    /// With a factor on the second operand, which is negative for a difference.
    Sum(f64),
    Product,
    Ratio,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct Arithmetic {
    pub operands: [Operand; 2],
    pub operation: Operation,
}

impl Arithmetic {
    pub fn columns(&self) -> Vec<usize> {
        self.operands.iter().map(|each| each.column).collect()
    }

    /// The feature's value, from those that [`Operand::round`] gave. It is NaN or finite.
    #[inline]
    pub fn value(&self, left: f32, right: f32) -> f32 {
        let (a, b) = (
            self.operands[0].restore(left),
            self.operands[1].restore(right),
        );
        let value = match self.operation {
            Operation::Sum(factor) => a + factor * b,
            Operation::Product => a * b,
            Operation::Ratio => a / b,
        };
        (value as f32).clamp(f32::MIN, f32::MAX)
    }

    pub fn name(&self, schema: &Schema) -> String {
        let [a, b] = self.operands.map(|each| schema.name(each.column));
        match self.operation {
            Operation::Sum(factor) => {
                let sign = if factor < 0.0 { '-' } else { '+' };
                match factor.abs() {
                    1.0 => format!("{a} {sign} {b}"),
                    size @ 1e-4..1e6 => format!("{a} {sign} {size} * {b}"),
                    size => format!("{a} {sign} {size:e} * {b}"),
                }
            }
            Operation::Product => format!("{a} * {b}"),
            Operation::Ratio => format!("{a} / {b}"),
        }
    }

    pub fn validate(&self, num_columns: usize) -> Result<()> {
        let [left, right] = self.operands;
        ensure!(
            left.column < right.column && right.column < num_columns,
            Model,
            "an arithmetic feature is not of two of its {num_columns} columns, in order"
        );
        Ok(())
    }
}
