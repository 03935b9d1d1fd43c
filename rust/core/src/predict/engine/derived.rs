//! The values of a model's derived features for a block of rows.

use std::ops::Range;

use super::job::Job;
use crate::model::Model;
use crate::{Result, memory};

/// The columns that a model's derived features read.
pub struct SourceColumns {
    /// Ascending.
    columns: Vec<usize>,
    /// Each column's place in `columns`, or else `usize::MAX`. Later columns have none.
    places: Vec<usize>,
}

impl SourceColumns {
    pub fn of(model: &Model) -> Self {
        let mut columns = model.derived.sources().concat();
        columns.sort_unstable();
        columns.dedup();
        let mut places = vec![usize::MAX; columns.last().map_or(0, |last| last + 1)];
        for (place, &column) in columns.iter().enumerate() {
            places[column] = place;
        }
        Self { columns, places }
    }

    fn place(&self, column: usize) -> Option<usize> {
        let place = self.places.get(column).copied();
        place.filter(|&place| place != usize::MAX)
    }
}

/// Each buffer has a column of `height` values after another.
#[derive(Default)]
pub struct DerivedValues {
    height: usize,
    sources: Vec<f64>,
    values: Vec<f64>,
    keys: Vec<u64>,
}

impl DerivedValues {
    /// Computes the features of `rows`, which are padded to `height`.
    pub fn load(&mut self, job: &Job, rows: Range<usize>, height: usize) -> Result<()> {
        let sources = job.compiled.source_columns(job.model);
        if self.height != height {
            *self = Self {
                height,
                sources: memory::zeroed(sources.columns.len() * height)?,
                values: memory::zeroed(job.model.derived.len() * height)?,
                keys: memory::zeroed(height)?,
            };
        }
        if job.has_sparse_rows {
            self.sources.fill(job.absent);
            for (position, row) in rows.enumerate() {
                job.reader.for_each_in_row(row, |column, value| {
                    if let Some(place) = sources.place(column) {
                        self.sources[place * height + position] = value;
                    }
                });
            }
        } else {
            for (&column, values) in sources.columns.iter().zip(self.sources.chunks_mut(height)) {
                (job.reader).fill_feature(column, rows.start, &mut values[..rows.len()]);
            }
        }
        self.compute(job);
        Ok(())
    }

    /// Gives a column one value in every row. Tells whether any feature reads it.
    pub fn fix_column(&mut self, job: &Job, column: usize, value: f64) -> bool {
        let place = job.compiled.source_columns(job.model).place(column);
        if let Some(place) = place {
            self.sources[place * self.height..][..self.height].fill(value);
            self.compute(job);
        }
        place.is_some()
    }

    fn compute(&mut self, job: &Job) {
        let (places, height) = (&job.compiled.source_columns(job.model).places, self.height);
        let column = |column: usize| &self.sources[places[column] * height..][..height];
        (job.model.derived).compute(column, &mut self.keys, &mut self.values);
    }

    /// Each derived feature's values.
    pub fn features(&self) -> impl Iterator<Item = &[f64]> {
        self.values.chunks(self.height.max(1))
    }
}
