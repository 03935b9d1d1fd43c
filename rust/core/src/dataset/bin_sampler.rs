//! Chooses bins for data that comes in batches, or lies on several workers.

use super::build::check_rows;
use super::{Dataset, DatasetOptions, Sample};
use crate::binning::sample_rows;
use crate::data::Table;
use crate::params::Params;
use crate::{Error, Result, ensure};

/// The first of two passes over data that comes in batches. It chooses the bins that the whole
/// table would get; a [`DatasetBuilder`](super::DatasetBuilder) then bins the batches.
pub struct BinSampler {
    num_rows: usize,
    chosen_rows: Vec<u32>,
    params: Params,
    sample: Option<Sample>,
}

fn no_batches() -> Error {
    Error::Data("there are no batches".into())
}

impl BinSampler {
    /// A sampler for data of `num_rows` rows in all.
    pub fn new(num_rows: usize, params: &Params) -> Result<Self> {
        check_rows(num_rows.max(1))?;
        Ok(Self {
            num_rows,
            chosen_rows: sample_rows(num_rows, params)?,
            params: params.clone(),
            sample: None,
        })
    }

    /// The rows that are sampled, ascending.
    pub fn rows(&self) -> &[u32] {
        &self.chosen_rows
    }

    /// Samples a batch that starts at row `first_row` of the whole. Batches come in row order.
    pub fn add(&mut self, batch: &Table<'_>, first_row: usize) -> Result<()> {
        let sample = Sample::of(batch, first_row, &self.chosen_rows, &self.params)?;
        self.append(sample)
    }

    /// Takes out what has been sampled, for a sampler of the same release to [`merge`](Self::merge).
    pub fn take_bytes(&mut self) -> Result<Vec<u8>> {
        self.sample.take().ok_or_else(no_batches)?.to_bytes()
    }

    /// Adds what another sampler has taken from later rows.
    pub fn merge(&mut self, later: &[u8]) -> Result<()> {
        self.append(Sample::from_bytes(later)?)
    }

    fn append(&mut self, later: Sample) -> Result<()> {
        match &mut self.sample {
            Some(sample) => sample.merge(later)?,
            empty => *empty = Some(later),
        }
        Ok(())
    }

    /// Uses up the sample, and gives a dataset of no rows that serves as a reference.
    pub fn define(&mut self, options: DatasetOptions) -> Result<Dataset> {
        let sample = self.sample.take().ok_or_else(no_batches)?;
        ensure!(
            sample.num_rows() == self.chosen_rows.len(),
            Data,
            "the batches do not hold the {} rows expected",
            self.num_rows
        );
        sample.define(self.num_rows, options, &self.params)
    }
}

impl Dataset {
    /// A reference of no rows for a matrix of `num_rows` rows, of which the caller has sampled
    /// `sampled_rows`. `columns` has each column's sampled values, and may leave out zeros. With
    /// the rows that [`sample_rows`] chooses, the bins are those of the whole matrix.
    pub fn define_from_sample(
        columns: Vec<Vec<f64>>,
        sampled_rows: usize,
        num_rows: usize,
        params: &Params,
    ) -> Result<Self> {
        check_rows(sampled_rows)?;
        let (sample, options) = (
            Sample::of_columns(columns, sampled_rows)?,
            Default::default(),
        );
        sample.define(num_rows.max(sampled_rows), options, params)
    }
}
