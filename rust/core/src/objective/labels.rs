//! Labels and weights as objectives and metrics read them.
//!
//! Nothing may depend on the label of a row of weight zero. [`Labels::checked`] hides such labels,
//! and code that compares rows with each other first calls [`Labels::drop_weightless_rows`].

use std::borrow::Cow;
use std::ops::Range;

use crate::collective::RowOwners;
use crate::dataset::{Compact, Metadata};
use crate::math::{sum_of, weighted_sum};
use crate::params::{Domain, Params, Value};
use crate::{Result, ensure, fail, memory, vectorised};

/// The largest label whose residuals fit in single precision.
const LARGEST: f64 = 1e37;

/// A dataset's labels, on their way to one objective or metric.
pub(crate) struct Labels<'a> {
    pub metadata: Cow<'a, Metadata>,
    num_class: usize,
    /// Who reads them, such as "objective binary", for messages.
    pub reader: String,
    /// The dataset's rows that `metadata` holds.
    pub kept: KeptRows,
    /// Where the dataset's rows lie, for messages.
    dataset_owners: RowOwners,
}

impl<'a> Labels<'a> {
    pub fn new(params: &Params, metadata: &'a Metadata, reader: String) -> Self {
        Self {
            metadata: Cow::Borrowed(metadata),
            num_class: params.num_class,
            reader,
            kept: KeptRows::All,
            dataset_owners: metadata.owners.clone(),
        }
    }

    /// Leaves out the rows of weight zero, unless that is all of them.
    pub fn drop_weightless_rows(&mut self) -> Result<()> {
        let weights = self.metadata.weight.as_deref().unwrap_or_default();
        let owners = &self.metadata.owners;
        if owners.any(weights.contains(&0.0))? && owners.any(weights.iter().any(|&w| w > 0.0))? {
            let (rows, total) = (weighted_rows(weights)?, weights.len());
            let mut kept = self.metadata.subset(&rows)?;
            kept.owners =
                owners.of_items(|end| rows.partition_point(|&row| (row as usize) < end))?;
            self.metadata = Cow::Owned(kept);
            self.kept = KeptRows::Some { rows, total };
        }
        Ok(())
    }

    /// The labels of the rows that this worker has `wanted` from the others, if there are any.
    pub fn transferred(&self, wanted: &[Range<usize>]) -> Result<Option<Self>> {
        let (owners, mut metadata) = (&self.metadata.owners, self.metadata.transferred(wanted)?);
        let numbers = (0..self.metadata.num_rows).map(|row| self.dataset_row(row) as u32);
        let rows = owners.transfer(&memory::collected(numbers)?, wanted)?;
        let total = self.dataset_owners.total(0);
        Ok(owners.after_transfer(wanted)?.map(|owners| {
            metadata.owners = owners;
            Self {
                metadata: Cow::Owned(metadata),
                num_class: self.num_class,
                reader: self.reader.clone(),
                kept: KeptRows::Some { rows, total },
                dataset_owners: RowOwners::default(),
            }
        }))
    }

    /// The labels, or an error that gives the first row outside `domain`. A row of weight zero
    /// gets a fixed label within it.
    pub fn checked(&self, domain: Domain) -> Result<Compact> {
        let (mut labels, reader) = (self.metadata.label.clone(), &self.reader);
        ensure!(
            !labels.is_empty() || self.metadata.num_rows == 0,
            Data,
            "{reader} needs a label, and the data has none"
        );
        let weights = self.metadata.weight.as_deref().unwrap_or_default();
        if weights.contains(&0.0) {
            let fixed = f64::from(matches!(domain, Domain::Binary | Domain::Above(_)));
            let mut values = memory::with_capacity(labels.len())?;
            let rows = labels.iter().zip(weights.iter().cycle());
            values.extend(rows.map(|(label, &weight)| if weight > 0.0 { label } else { fixed }));
            labels = Compact::new(values)?;
        }
        let has_zero = || (self.metadata.owners).any(labels.iter().any(|label| label == 0.0));
        let (low, high, step) = match domain {
            Domain::Real => (-LARGEST, LARGEST, 0.0),
            Domain::NotNegative => (0.0, LARGEST, 0.0),
            Domain::Above(limit) => (limit.next_up(), LARGEST, 0.0),
            Domain::Probability => (0.0, 1.0, 0.0),
            Domain::Counts => (0.0, LARGEST, 1.0),
            Domain::Binary if !has_zero()? => (-1.0, 1.0, 1.0),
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
            Domain::Counts => format!("that are counts: whole numbers from 0 to {LARGEST:e}"),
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
            self.dataset_row(first % self.metadata.num_rows)
        );
    }

    pub fn weights(&self) -> Result<Weights> {
        Weights::of(&self.metadata)
    }

    /// A row's number in the user's dataset.
    pub fn dataset_row(&self, row: usize) -> usize {
        self.dataset_owners.number(match &self.kept {
            KeptRows::All => row,
            KeptRows::Some { rows, .. } => rows[row] as usize,
        })
    }
}

/// The rows whose weight is above zero.
pub(super) fn weighted_rows(weights: &[f32]) -> Result<Vec<u32>> {
    memory::gathered((0..weights.len() as u32).filter(|&row| weights[row as usize] > 0.0))
}

/// The rows of a dataset that an objective or metric is bound to.
pub(crate) enum KeptRows {
    All,
    Some { rows: Vec<u32>, total: usize },
}

impl KeptRows {
    /// These rows' part of the output-major `scores` of the whole dataset.
    pub fn gather<'a>(&self, scores: &'a [f64]) -> Result<Cow<'a, [f64]>> {
        let Self::Some {
            rows,
            total: total @ 1..,
        } = self
        else {
            return Ok(scores.into());
        };
        let mut kept = memory::with_capacity(scores.len() / total * rows.len())?;
        for column in scores.chunks(*total) {
            kept.extend(rows.iter().map(|&row| column[row as usize]));
        }
        Ok(kept.into())
    }

    /// Moves these rows' values from the start of `values` to their places, and zeroes the rest.
    pub fn scatter(&self, values: &mut [f32]) {
        if let Self::Some { rows, .. } = self {
            values[rows.len()..].fill(0.0);
            for (index, &row) in rows.iter().enumerate().rev() {
                values.swap(index, row as usize);
            }
        }
    }
}

/// The weights of the rows, which are 1 unless the user gave some. On a worker the
/// values are its own, and what is said of them all holds for all workers'.
pub(crate) struct Weights {
    values: Option<Vec<f32>>,
    pub owners: RowOwners,
    pub total: f64,
    /// Among this worker's.
    pub has_zeros: bool,
    /// Whether the weights above zero are all the same.
    pub is_uniform: bool,
}

impl Weights {
    pub fn of(metadata: &Metadata) -> Result<Weights> {
        let values = metadata.weight.as_deref().map(memory::copied).transpose()?;
        Weights::new(values, metadata)
    }

    /// Other weights for the rows of `metadata`.
    pub fn new(values: Option<Vec<f32>>, metadata: &Metadata) -> Result<Weights> {
        let (rows, owners) = (metadata.num_rows, metadata.owners.clone());
        let total = match &values {
            Some(values) if owners.is_shared() => {
                owners.sum_in_blocks(rows, usize::MAX, |row| values[row].into())?
            }
            Some(values) => sum_of(values, values, |weight, _| weight.into()),
            None => owners.total(rows) as f64,
        };
        let all = values.as_deref().unwrap_or_default();
        let positive = all.iter().filter(|&&weight| weight > 0.0);
        Ok(Weights {
            has_zeros: all.contains(&0.0),
            is_uniform: owners.are_equal(positive.map(|&weight| weight.into()))?,
            values,
            owners,
            total,
        })
    }

    /// Whether a few rows carry nearly all the weight: most weigh under an eighth of the mean.
    pub fn has_heavy_rows(&self) -> Result<bool> {
        let all = self.all().unwrap_or_default();
        let count_below = |limit| {
            let own = all.iter().filter(|&&weight| weight > 0.0 && weight < limit);
            self.owners.count(own.count())
        };
        let count = count_below(f32::INFINITY)?;
        Ok(2 * count_below((self.total / count as f64 / 8.0) as f32)? > count)
    }

    /// The weighted sum of a finite value for each row.
    pub fn sum(&self, values: &[f64]) -> Result<f64> {
        let term = |row: usize| values[row] * self.get(row);
        match self.owners.is_shared() {
            true => self.owners.sum_in_blocks(values.len(), usize::MAX, term),
            false => Ok(weighted_sum(values, self.all())),
        }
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

/// Rounds a value so that its lowest `bits` are zero.
#[inline(always)]
pub(super) fn with_spare_bits(value: f32, bits: u32) -> f32 {
    f32::from_bits(value.to_bits().wrapping_add((1 << bits) >> 1) & (u32::MAX << bits))
}
