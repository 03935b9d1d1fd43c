//! Bins from weighted rows, as XGBoost makes its cuts: a row counts as often as it weighs.

use super::sample::{find_each, sample_rows, scratch_for};
use super::{BinFinder, DEFINITION_BYTES, FoundBins};
use crate::data::Reader;
use crate::params::Params;
use crate::threads::ForkJoinPool;
use crate::{Result, memory};

/// Weights are scaled to about this sum, unless they are whole numbers with a smaller one.
const TOTAL_COUNT: f64 = (1 << 30) as f64;

/// The rows, ascending, that weighted bins are chosen from: a sample of those of positive weight.
pub fn weighted_rows(weights: &[f32], params: &Params) -> Result<Vec<u32>> {
    let rows = (0..weights.len() as u32).filter(|&row| weights[row as usize] > 0.0);
    let rows = memory::gathered(rows)?;
    let mut chosen = sample_rows(rows.len(), params)?;
    chosen.iter_mut().for_each(|at| *at = rows[*at as usize]);
    Ok(chosen)
}

pub(crate) struct WeightedSample {
    rows: Vec<u32>,
    /// How many times each of the table's rows counts: zero unless it is sampled.
    counts: Vec<u32>,
    pub total_count: u32,
}

impl WeightedSample {
    pub fn new(weights: &[f32], params: &Params) -> Result<Self> {
        let rows = weighted_rows(weights, params)?;
        let sampled = || rows.iter().map(|&row| f64::from(weights[row as usize]));
        let sum: f64 = sampled().sum();
        let are_counts = sum <= TOTAL_COUNT && sampled().all(|weight| weight.fract() == 0.0);
        let scale = if are_counts { 1.0 } else { TOTAL_COUNT / sum };
        let mut counts: Vec<u32> = memory::zeroed(weights.len())?;
        for (&row, weight) in rows.iter().zip(sampled()) {
            counts[row as usize] = ((weight * scale).round() as u32).max(1);
        }
        Ok(Self {
            total_count: counts.iter().sum(),
            rows,
            counts,
        })
    }

    pub fn find_bins(
        &self,
        reader: &Reader,
        finder: &BinFinder,
        pool: &ForkJoinPool,
    ) -> Result<FoundBins> {
        let features = reader.num_features();
        memory::expect(features.min(reader.num_stored()), DEFINITION_BYTES)?;
        let rows = self.rows.iter().map(|&row| row as usize);
        let is_csr = reader.is_sparse() && !reader.is_csc();
        let transposed = is_csr.then(|| reader.transposed(rows)).transpose()?;
        let with_count = |(&row, &value): (&u32, &f64)| (value, self.counts[row as usize]);
        let scratch = &mut scratch_for(pool);
        find_each(pool, scratch, 0..features, |feature, scratch, found| {
            let cells = if let Some(transposed) = &transposed {
                let (rows, values) = transposed.get(feature);
                memory::collected(rows.iter().zip(values).map(with_count))?
            } else if reader.is_csc() {
                let mut cells = memory::with_capacity(self.rows.len())?;
                reader.for_each_in_feature(feature, |row, value| {
                    cells.extend((self.counts[row] > 0).then_some((value, self.counts[row])));
                });
                cells
            } else {
                if scratch.values.is_empty() {
                    scratch.values = memory::zeroed(self.rows.len())?;
                }
                reader.gather(feature, &self.rows, &mut scratch.values);
                memory::collected(self.rows.iter().zip(&scratch.values).map(with_count))?
            };
            let counted = scratch.counter.count_weighted(&cells, finder.shape)?;
            finder.find_from_counts(feature, counted, found)
        })
    }
}
