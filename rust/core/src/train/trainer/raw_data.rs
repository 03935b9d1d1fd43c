//! Scores of an initial model whose splits fall inside a dataset's bins.

use super::Trainer;
use crate::boost::{Booster, Set};
use crate::data::Table;
use crate::model::Rounds;
use crate::predict::{PredictOptions, Predictor};
use crate::{Result, ensure, memory};

impl Trainer {
    /// Whether the model has splits that fall inside this dataset's bins, as when it was trained on
    /// other rows. If so, call [`Trainer::score_raw_data`] before the dataset is used. Ask after
    /// `new`, `add_valid`, `set_train_data` and `edit_model`.
    pub fn needs_raw_data(&self, set: Set) -> bool {
        (self.booster.as_trees()).is_some_and(|trees| trees.unscored_rounds(set) > 0)
    }

    /// Scores those splits on the dataset's raw features. `read` passes them on in one or more
    /// batches of rows, as in `|score| score(&table)`. If the dataset is a subset of those rows,
    /// `rows` says which.
    pub fn score_raw_data(
        &mut self,
        set: Set,
        rows: Option<&[u32]>,
        read: impl FnOnce(&mut dyn FnMut(&Table<'_>) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        if !self.needs_raw_data(set) {
            return Ok(());
        }
        let (outputs, trees) = (self.model().trees_per_iteration, self.booster.trees()?);
        let options = PredictOptions {
            rounds: Rounds::new(0, trees.unscored_rounds(set) as i64),
            num_threads: trees.params().num_threads,
            ..PredictOptions::default()
        };
        let (predictor, mut by_row) = (Predictor::new(trees.model()), Vec::new());
        read(&mut |batch| {
            let scores = predictor.all_raw_scores(batch, &options)?;
            memory::extend(&mut by_row, scores.into_iter())
        })?;
        let raw_rows = by_row.len() / outputs;
        ensure!(
            (rows.into_iter().flatten()).all(|&row| (row as usize) < raw_rows),
            Data,
            "the raw data has fewer rows than the dataset that was made from it"
        );
        let count = rows.map_or(raw_rows, <[u32]>::len);
        let score = |at: usize| {
            let row = rows.map_or(at % count, |rows| rows[at % count] as usize);
            by_row[row * outputs + at / count]
        };
        trees.set_model_scores(set, memory::collected((0..count * outputs).map(score))?)
    }

    /// In place of [`Trainer::score_raw_data`], takes the raw scores of the whole initial model on
    /// a dataset's rows, from a caller that has those and no raw data.
    pub fn set_initial_scores(&mut self, set: Set, scores: Vec<f64>) -> Result<()> {
        self.booster.trees()?.set_initial_scores(set, scores)
    }
}
