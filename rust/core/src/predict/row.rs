//! Predictions of one row at a time, with all that does not depend on the row done beforehand.

use std::borrow::Borrow;
use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use super::buffers::AlignedBuffer;
use super::encode::{EncodedRows, Encoder};
use super::options::PredictOptions;
use super::{Predictor, scores};
use crate::data::{Table, Values};
use crate::model::Model;
use crate::{Result, ensure, simd};

thread_local! {
    /// The values of a row, and their encoding.
    static SCRATCH: RefCell<[AlignedBuffer; 2]> = RefCell::default();
}

/// Predicts single rows with fixed options, as a server does. The model is compiled at once, and a
/// call for responses or raw scores then takes no lock. Threads may share it.
///
/// ```
/// use std::sync::Arc;
/// use leafwise_core::{PredictOptions, Predictor, RowPredictor};
///
/// # let cells: Vec<f64> = (0..600).map(|cell| f64::from(cell * 37 % 101)).collect();
/// # let labels: Vec<f64> = cells.chunks(2).map(|row| row[0]).collect();
/// # let table = leafwise_core::Table::row_major(&cells[..], 300, 2)?;
/// # let params = "num_iterations=5".parse()?;
/// # let data = leafwise_core::Dataset::new(&table, &labels, &params)?;
/// # let mut session = leafwise_core::Session::new(data, params)?;
/// # session.run()?;
/// # let model = session.into_model()?;
/// let expected = model.predict(&table)?[0];
/// let rows = RowPredictor::new(Arc::new(Predictor::new(model)), &PredictOptions::default(), 2)?;
/// let mut out = [0.0];
/// rows.predict(&cells[..2], &mut out)?;
/// assert_eq!(out[0], expected);
/// # Ok::<(), leafwise_core::Error>(())
/// ```
pub struct RowPredictor<M = Model> {
    predictor: Arc<Predictor<M>>,
    options: PredictOptions<'static>,
    /// The columns of a row, and those of its result.
    width: usize,
    num_columns: usize,
    trees: Range<usize>,
    /// Whether a result is only a sum of leaves, on the row's own values.
    is_plain_sum: bool,
}

impl<M: Borrow<Model>> RowPredictor<M> {
    /// Prepares for rows of `width` values. `options` may have no `init_score`.
    pub fn new(
        predictor: Arc<Predictor<M>>,
        options: &PredictOptions,
        width: usize,
    ) -> Result<Self> {
        let refusal = "init_score belongs to particular rows, so it cannot be set for all to come";
        ensure!(options.init_score.is_none(), Parameter, "{refusal}");
        let options = PredictOptions {
            init_score: None,
            ..*options
        };
        let no_rows = Table::row_major(&[0.0; 0][..], 0, width)?;
        let job = predictor.job(&no_rows, &options)?;
        let model = job.model;
        for group in job.groups {
            match options.explains() {
                true => _ = group.path_nodes(model, options.has_pairs()),
                false => _ = group.row_forest(model, job.level),
            }
        }
        let is_plain_sum = options.gives_scores()
            && options.staged_every.is_none()
            && options.early_stop.is_none()
            && width >= model.num_features()
            && !job.needs_whole_rows()
            && model.derived.is_empty()
            && model.schema.special_kinds().is_empty();
        let (trees, num_columns) = (job.trees.clone(), predictor.num_columns(&options)?);
        Ok(Self {
            predictor,
            options,
            width,
            num_columns,
            trees,
            is_plain_sum,
        })
    }

    /// How many values a result holds.
    pub fn num_columns(&self) -> usize {
        self.num_columns
    }

    /// Fills `out`, which has [`RowPredictor::num_columns`] places.
    pub fn predict<'r>(&self, row: impl Into<Values<'r>>, out: &mut [f64]) -> Result<()> {
        let row = row.into();
        if !self.is_plain_sum || row.len() != self.width || out.len() != self.num_columns {
            let table = Table::row_major(row, 1, self.width)?;
            return self.predictor.predict(&table, &self.options, out);
        }
        with_scratch(|[values, bytes]| {
            let values = values.take(self.predictor.model().num_features())?;
            row.fill(0, values);
            self.sum(bytes, out, |encoder, bytes| {
                encoder.encode_row(simd::level(), values, bytes);
            })
        })
    }

    /// The same for a row that has `values` in the columns `indices`, as in [`Table::csr`].
    pub fn predict_sparse<'r>(
        &self,
        indices: &[i32],
        values: impl Into<Values<'r>>,
        out: &mut [f64],
    ) -> Result<()> {
        let values = values.into();
        let is_regular = indices.len() == values.len()
            && indices.is_sorted_by(|a, b| a < b)
            && indices.iter().all(|&index| (index as usize) < self.width);
        if !self.is_plain_sum || !is_regular || out.len() != self.num_columns {
            let starts = [0, indices.len() as i64];
            let table = Table::csr(starts[..].into(), indices.into(), values, [1, self.width])?;
            return self.predictor.predict(&table, &self.options, out);
        }
        let absent = match self.predictor.model().absent_is_missing {
            true => f64::NAN,
            false => 0.0,
        };
        with_scratch(|[stored, bytes]| {
            let stored = stored.take(indices.len())?;
            values.fill(0, stored);
            self.sum(bytes, out, |encoder, bytes| {
                let mut encode = encoder.start_sparse_row(absent, bytes);
                for (&index, &value) in indices.iter().zip(&*stored) {
                    encode(index as usize, value);
                }
            })
        })
    }

    fn sum(
        &self,
        bytes: &mut AlignedBuffer,
        out: &mut [f64],
        encode: impl Fn(&Encoder, &mut [u8]),
    ) -> Result<()> {
        let ((model, compiled), level) = (self.predictor.trees_for(&self.options)?, simd::level());
        let add_base = |scores: &mut [f64]| scores::add_base_scores(model, 1, scores);
        scores::start(model, out, add_base);
        for group in compiled.groups(model, &self.trees) {
            let (forest, trees) = (group.forest(model), group.overlap(&self.trees));
            encode(&forest.encoder, bytes.take(forest.encoder.num_columns())?);
            let row = EncodedRows {
                bytes: bytes.bytes(),
                len: 1,
                height: 1,
                level,
            };
            (group.row_forest(model, level)).add_values(forest, trees, row, out);
        }
        let rounds = self.trees.len() / model.trees_per_round();
        scores::finish(model, self.options.kind, rounds, out, add_base);
        Ok(())
    }
}

/// A thread that is ending may have lost its scratch space already.
fn with_scratch<R>(mut work: impl FnMut(&mut [AlignedBuffer; 2]) -> R) -> R {
    let kept = SCRATCH.try_with(|scratch| work(&mut scratch.borrow_mut()));
    kept.unwrap_or_else(|_| work(&mut Default::default()))
}
