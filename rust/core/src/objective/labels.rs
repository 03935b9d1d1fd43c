//! Labels and weights as objectives and metrics read them.

use std::ops::Range;

use crate::dataset::{Compact, Metadata};
use crate::math::sum_of;
use crate::params::{Domain, Value};
use crate::{Result, ensure, fail, memory, vectorised};

/// The largest label whose residuals fit in single precision.
const LARGEST: f64 = 1e37;

/// A dataset's labels, on their way to one objective or metric.
pub(crate) struct Labels<'a> {
    pub metadata: &'a Metadata,
    pub num_class: usize,
    /// Who reads them, such as "objective binary", for messages.
    pub reader: &'a str,
}

impl Labels<'_> {
    /// The labels, or an error that gives the first row outside `domain`.
    pub fn checked(&self, domain: Domain) -> Result<Compact> {
        let (labels, reader) = (self.metadata.label.clone(), self.reader);
        ensure!(
            !labels.is_empty(),
            Data,
            "{reader} needs a label, and the data has none"
        );
        let (low, high, step) = match domain {
            Domain::Real => (-LARGEST, LARGEST, 0.0),
            Domain::NotNegative => (0.0, LARGEST, 0.0),
            Domain::Above(limit) => (limit.next_up(), LARGEST, 0.0),
            Domain::Probability => (0.0, 1.0, 0.0),
            Domain::Binary if !labels.iter().any(|label| label == 0.0) => (-1.0, 1.0, 1.0),
            Domain::Binary => (0.0, 1.0, 1.0),
            Domain::Classes => (0.0, self.num_class as f64 - 1.0, 1.0),
            Domain::Grades(count) => (0.0, count as f64 - 1.0, 1.0),
        };
        let is_bad =
            |label: f64| (label < low) | (label > high) | ((label - label.trunc()) * step != 0.0);
        let count = labels.count(is_bad);
        if count == 0 {
            return Ok(labels);
        }
        let wanted = match domain {
            Domain::Real => format!("between -{LARGEST:e} and {LARGEST:e}"),
            Domain::NotNegative => format!("that are not negative (and at most {LARGEST:e})"),
            Domain::Above(limit) => format!("above {limit} (and at most {LARGEST:e})"),
            Domain::Probability => "from 0 to 1".into(),
            Domain::Binary => "of 0 and 1, or of -1 and 1".into(),
            Domain::Classes => format!("that are whole numbers from 0 to {high} (num_class - 1)"),
            Domain::Grades(_) => {
                format!("that are whole numbers from 0 to {high} (label_gain can allow more)")
            }
        };
        let first = labels.iter().position(is_bad).unwrap_or(0);
        fail!(
            Data,
            "{reader} needs labels {wanted}, but {count} of them {} not; the first is {} in row {} \
             (counting from 0)",
            if count == 1 { "is" } else { "are" },
            Value::Float(labels.get(first)),
            first % self.metadata.num_rows
        );
    }

    pub fn weights(&self) -> Result<Weights> {
        Weights::of(self.metadata)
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
