//! Bins in XGBoost's terms: the rows that weighted cuts come from, and the cuts' listing.

use super::Dataset;
use crate::data::ZERO_THRESHOLD;
use crate::params::Params;
use crate::{Result, memory};

impl Dataset {
    /// The rows that [`Dataset::define`] would sample by weight, ascending. For data in
    /// batches, it is enough to pass those rows and their weights.
    pub fn weighted_rows(weights: &[f32], params: &Params) -> Result<Vec<u32>> {
        crate::binning::weighted_rows(weights, params)
    }

    /// XGBoost's `get_quantile_cut`: where each feature's cuts start, and the cuts. A numerical
    /// feature's are the edges of its bins, from minus to plus infinity, and a categorical one's
    /// are the codes from 0 to its largest.
    pub fn quantile_cuts(&self) -> Result<(Vec<u64>, Vec<f32>)> {
        let (mut starts, mut cuts) = (vec![0], Vec::new());
        for index in 0..self.num_features() {
            let bins = self.position_of(index).map(|at| &self.features[at].bins);
            if self.categorical.binary_search(&index).is_ok() {
                let codes = bins.into_iter().flat_map(|bins| bins.categories());
                let labels = self.schema.labels(index).map_or(0, |labels| labels.len());
                let count = codes.fold(labels, |count, &code| count.max(code as usize + 1));
                memory::extend(&mut cuts, (0..count).map(|code| code as f32))?;
            } else {
                let bounds = bins.map_or(&[f64::INFINITY][..], |bins| bins.upper_bounds());
                let next_start = |&bound: &f64| match bound == -ZERO_THRESHOLD {
                    true => 0.0,
                    false => bound.next_up() as f32,
                };
                memory::push(&mut cuts, f32::NEG_INFINITY)?;
                memory::extend(&mut cuts, bounds.iter().map(next_start))?;
            }
            memory::push(&mut starts, cuts.len() as u64)?;
        }
        Ok((starts, cuts))
    }
}
