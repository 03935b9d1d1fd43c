//! The distributions that a model predicts: their parameters and their quantiles.

use std::borrow::Borrow;

use super::{Order, PredictKind, PredictOptions, Predictor};
use crate::data::Table;
use crate::data::workers::{pool_for, share};
use crate::model::Model;
use crate::objective::predictive::{Level, Predictive};
use crate::params::{Likelihood, ObjectiveKind};
use crate::{Result, ensure, fail, memory};

/// The quantiles that a thread takes at a time.
const TASK_ROWS: usize = 1024;
/// About how many values could be read in the time that one quantile takes.
const QUANTILE_WORK: usize = 20;

/// The distribution of each row of a table.
pub(crate) struct Distributions {
    likelihood: Likelihood,
    /// Output-major.
    scores: Vec<f64>,
    num_threads: i32,
}

impl<M: Borrow<Model>> Predictor<M> {
    /// For a model of a distribution, each of its [`Model::distribution_parameters`] for all rows
    /// in turn, with any warnings. `options` give the rounds, the threads and any offsets.
    pub fn predict_parameters(
        &self,
        table: &Table,
        options: &PredictOptions,
    ) -> Result<(Vec<f64>, Vec<String>)> {
        let (all, rows) = (self.distributions(table, options)?, table.num_rows());
        let parameter = |at: usize| all.of_row(at % rows).parameters()[at / rows];
        let warnings = self.model().new_data_warnings(table, options.init_score)?;
        Ok((
            memory::collected((0..all.scores.len()).map(parameter))?,
            warnings,
        ))
    }

    pub(crate) fn distributions(
        &self,
        table: &Table,
        options: &PredictOptions,
    ) -> Result<Distributions> {
        let objective = self.model().objective();
        let Some(likelihood) = objective.likelihood() else {
            fail!(
                Parameter,
                "objective {} predicts no distribution; train with objective {}",
                objective.name(),
                ObjectiveKind::distribution_names()
            );
        };
        ensure!(
            options.rounds.start == 0,
            Parameter,
            "a distribution needs the first round, so it takes no start_iteration"
        );
        let options = PredictOptions {
            order: Order::ColumnMajor,
            ..*options
        };
        Ok(Distributions {
            likelihood,
            scores: self.all_raw_scores(table, &options)?,
            num_threads: options.num_threads,
        })
    }

    /// The raw scores of every output that has trees, even those that predictions leave out.
    pub(crate) fn all_raw_scores(
        &self,
        table: &Table,
        options: &PredictOptions,
    ) -> Result<Vec<f64>> {
        let options = PredictOptions {
            kind: PredictKind::Raw,
            staged_every: None,
            ..*options
        };
        let job = super::Job::new(self.model(), &self.compiled, table, &options)?;
        let mut scores = memory::zeroed(table.num_rows().saturating_mul(job.num_outputs()))?;
        super::predict(&job, (&mut scores).into(), &mut crate::interrupt::check)?;
        Ok(scores)
    }
}

impl Distributions {
    pub fn num_rows(&self) -> usize {
        self.scores.len() / self.likelihood.num_parameters()
    }

    pub fn of_row(&self, row: usize) -> Predictive {
        (self.likelihood).at(self.likelihood.scores_of(&self.scores, row))
    }

    /// All rows' quantiles at each level in turn. The levels are given by their log odds.
    pub fn quantiles(&self, log_odds: &[f64]) -> Result<Vec<f64>> {
        let rows = self.num_rows();
        let mut quantiles = memory::zeroed::<f64>(rows.saturating_mul(log_odds.len()))?;
        let pool = pool_for(
            quantiles.len().saturating_mul(QUANTILE_WORK),
            self.num_threads,
        );
        let columns = quantiles.chunks_mut(rows.max(1)).zip(log_odds);
        let tasks = columns.flat_map(|(column, &log_odds)| {
            let level = Level::from_log_odds(log_odds);
            let parts = column.chunks_mut(TASK_ROWS).zip((0..).step_by(TASK_ROWS));
            parts.map(move |(part, first)| (part, first, level))
        });
        share(&pool, tasks, |(part, first, mut level)| {
            for (quantile, row) in part.iter_mut().zip(first..) {
                *quantile = self.of_row(row).quantile(&mut level);
            }
            Ok(())
        })?;
        Ok(quantiles)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use crate::{Dataset, Params, PredictOptions, Predictor, RowPredictor, Session, Table};

    #[test]
    fn a_single_row_gets_the_mean() {
        let cells = Vec::from_iter((0..600).map(|cell| f64::from(cell * 37 % 101)));
        let labels = Vec::from_iter(cells.chunks(2).map(|row| row[0]));
        let table = Table::row_major(&cells[..], 300, 2).unwrap();
        let params = Params::of("objective=negative_binomial num_iterations=5");
        let data = Dataset::new(&table, &labels, &params).unwrap();
        let mut session = Session::new(data, params).unwrap();
        session.run().unwrap();
        let predictor = Arc::new(Predictor::new(session.into_model().unwrap()));
        let (options, mut mean) = (PredictOptions::default(), [0.0]);
        let (parameters, _) = predictor.predict_parameters(&table, &options).unwrap();
        let rows = RowPredictor::new(predictor, &options, 2).unwrap();
        rows.predict(&cells[2..4], &mut mean).unwrap();
        assert_eq!(mean[0], parameters[1]);
    }
}
