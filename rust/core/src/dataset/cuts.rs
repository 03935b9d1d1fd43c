//! Bins in XGBoost's terms: cuts that follow the weights, and their listing.

use super::build::{Plan, check_rows, label_orders};
use super::{Dataset, DatasetOptions, Metadata};
use crate::binning::{Rules, WeightedSample};
use crate::data::workers::pool_for;
use crate::data::{Reader, Schema, Table, ZERO_THRESHOLD};
use crate::params::Params;
use crate::{Result, memory};

impl Dataset {
    /// The rows that [`Dataset::weighted_definitions`] would sample, ascending. For data in
    /// batches, it is enough to pass those rows and their weights.
    pub fn weighted_rows(weights: &[f32], params: &Params) -> Result<Vec<u32>> {
        crate::binning::weighted_rows(weights, params)
    }

    /// A reference of no rows, whose bins hold about equal weights of the table's rows. Rows of
    /// weight zero move no cut, and a weight of 2 acts as a repeated row.
    pub fn weighted_definitions(
        table: &Table,
        weights: &[f32],
        options: DatasetOptions,
        params: &Params,
    ) -> Result<Self> {
        check_rows(table.num_rows())?;
        Metadata::new(table.num_rows()).check_weight(weights)?;
        let mut own = Schema::with_text_of(table)?;
        let plan = Plan::new(&mut own, &label_orders(table), options, params)?;
        let reader = Reader::new(&own, table, false)?;
        let sample = WeightedSample::new(weights, params)?;
        let (rows, absent) = (sample.total_count as usize, table.absent_value());
        let rules = Rules::new(params, &plan.schema, &plan.categorical, rows, rows, absent)?;
        let pool = pool_for(reader.num_stored().saturating_mul(2), params.num_threads);
        let outcome = sample.define_features(&reader, &rules, absent, &pool)?;
        plan.into_definitions(outcome, params)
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
