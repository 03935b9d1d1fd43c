//! The checks that losses and metrics make of labels, and the weights as they hold them.

use std::ops::Range;

use crate::dataset::Metadata;
use crate::math::sum_of;
use crate::{Result, ensure, fail, memory, vectorised};

/// What a loss or metric demands of each label.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Domain {
    /// Small enough for residuals to fit in single precision.
    Real,
    NotNegative,
    Above(f64),
    Probability,
    /// 0 and 1, or -1 and 1.
    Binary,
    /// Whole numbers from zero to below this.
    Classes(usize),
    /// The same, as grades of relevance.
    Grades(usize),
}

impl Domain {
    /// `user` says who asks, such as "objective binary".
    pub fn check(self, metadata: &Metadata, user: &str) -> Result<()> {
        ensure!(
            metadata.has_label(),
            Data,
            "{user} needs a label, and the data has none"
        );
        let largest = 1e37;
        let (low, high, step) = match self {
            Domain::Real => (-largest, largest, 0.0),
            Domain::NotNegative => (0.0, largest, 0.0),
            Domain::Above(limit) => (limit.next_up(), largest, 0.0),
            Domain::Probability => (0.0, 1.0, 0.0),
            Domain::Binary if !metadata.label.iter().any(|label| label == 0.0) => (-1.0, 1.0, 1.0),
            Domain::Binary => (0.0, 1.0, 1.0),
            Domain::Classes(count) | Domain::Grades(count) => (0.0, count as f64 - 1.0, 1.0),
        };
        let is_bad =
            |label: f64| (label < low) | (label > high) | ((label - label.trunc()) * step != 0.0);
        let count = metadata.label.count(is_bad);
        if count == 0 {
            return Ok(());
        }
        let wanted = match self {
            Domain::Real => format!("between -{largest:e} and {largest:e}"),
            Domain::NotNegative => format!("that are not negative (and at most {largest:e})"),
            Domain::Above(limit) => format!("above {limit} (and at most {largest:e})"),
            Domain::Probability => "from 0 to 1".into(),
            Domain::Binary => "of 0 and 1, or of -1 and 1".into(),
            Domain::Classes(_) => {
                format!("that are whole numbers from 0 to {high} (num_class - 1)")
            }
            Domain::Grades(_) => {
                format!("that are whole numbers from 0 to {high} (label_gain can allow more)")
            }
        };
        let first = metadata.label.iter().position(is_bad).unwrap_or(0);
        fail!(
            Data,
            "{user} needs labels {wanted}, but {count} of them {} not; the first is {} in row {} \
             (counting from 0)",
            if count == 1 { "is" } else { "are" },
            crate::params::Value::Float(metadata.label.get(first)),
            first % metadata.num_rows
        );
    }
}

/// The weights of the rows, which are 1 unless the user gave some.
pub(crate) struct Weights {
    values: Option<Vec<f32>>,
    pub total: f64,
}

impl Weights {
    pub fn of(metadata: &Metadata) -> Result<Weights> {
        let values = metadata.weight.as_deref().map(memory::copied).transpose()?;
        Ok(Weights::new(values, metadata.num_rows))
    }

    pub fn new(values: Option<Vec<f32>>, rows: usize) -> Weights {
        let total = match &values {
            Some(values) => sum_of(values, values, |weight, _| weight.into()),
            None => rows as f64,
        };
        Weights { values, total }
    }

    pub fn all(&self) -> Option<&[f32]> {
        self.values.as_deref()
    }

    pub fn slice(&self, rows: Range<usize>) -> Option<&[f32]> {
        self.all().map(|values| &values[rows])
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> f64 {
        self.all().map_or(1.0, |values| values[row].into())
    }

    /// Multiplies the gradients or hessians of the rows from `first` by their weights.
    pub fn apply(&self, first: usize, values: &mut [f32]) {
        if let Some(weights) = self.slice(first..first + values.len()) {
            vectorised! {
                for (value, weight) in values.iter_mut().zip(weights) {
                    *value *= weight;
                }
            }
        }
    }
}
