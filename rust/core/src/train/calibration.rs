//! Prediction intervals by split-conformal calibration.
//!
//! The lowest and highest of a model's quantiles are moved apart, or together, by the one margin
//! that makes them cover the wanted share of held-out rows (Romano, Patterson and Candès, 2019).

use std::borrow::Borrow;

use serde_json::{Value, json};

use crate::data::Table;
use crate::model::{Model, Rounds};
use crate::params::ObjectiveKind;
use crate::predict::{Order, PredictOptions, Predictor};
use crate::{Result, ensure, fail, memory};

/// The key in a model's extensions.
const KEY: &str = "calibration";
/// The coverage for a model that has no pair of levels to suggest one.
const USUAL_COVERAGE: f64 = 0.9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Calibration {
    /// The chance that a new row's label lies in its interval.
    pub coverage: f64,
    /// What is added on each side. It is negative if the quantiles were too far apart.
    pub margin: f64,
    /// The leading rounds that it holds for.
    pub rounds: usize,
    /// Of those rounds' leaf values, so that a changed model is noticed.
    checksum: u32,
}

impl Calibration {
    /// Calibrates the first `rounds` rounds, or all, on rows that the model was not trained on.
    /// The coverage defaults to the distance between the outer quantile levels. A model with one
    /// output gets intervals of constant width.
    pub fn fit(
        predictor: &Predictor<impl Borrow<Model>>,
        table: &Table,
        labels: &[f64],
        coverage: Option<f64>,
        rounds: Option<usize>,
        num_threads: i32,
    ) -> Result<Self> {
        let model = predictor.model();
        check_model(model)?;
        let coverage = coverage.unwrap_or(match model.link.levels[..] {
            // Rounded, so that 0.95 - 0.05 is 0.9.
            [low, .., high] => ((high - low) * 1e12).round() / 1e12,
            _ => USUAL_COVERAGE,
        });
        ensure!(
            coverage > 0.0 && coverage < 1.0,
            Parameter,
            "coverage must be above 0 and below 1, not {coverage}"
        );
        let rows = table.num_rows();
        ensure!(
            labels.len() == rows,
            Data,
            "the length of label ({}) is not the number of rows ({rows})",
            labels.len()
        );
        if let Some(row) = labels.iter().position(|label| !label.is_finite()) {
            fail!(
                Data,
                "the label in row {row} (counting from 0) is missing (NaN) or infinite"
            );
        }
        let rank = (((rows + 1) as f64 * coverage - 1e-9).ceil() as usize).max(1);
        ensure!(
            rank <= rows,
            Data,
            "a coverage of {coverage} needs at least {} held-out rows, but there are {rows}",
            (coverage / (1.0 - coverage) - 1e-9).ceil().max(1.0)
        );
        let rounds = rounds.unwrap_or(usize::MAX).min(model.num_iterations());
        let bounds = outer_quantiles(predictor, table, rounds, num_threads)?;
        let bounds = bounds[..rows].iter().zip(&bounds[rows..]);
        let miss = |((low, high), label): ((&f64, &f64), &f64)| (low - label).max(label - high);
        let mut misses = memory::collected(bounds.zip(labels).map(miss))?;
        let margin = *misses.select_nth_unstable_by(rank - 1, f64::total_cmp).1;
        ensure!(
            margin.is_finite(),
            Data,
            "the model's predictions for these rows are not finite"
        );
        Ok(Self {
            coverage,
            margin,
            rounds,
            checksum: checksum(model, rounds),
        })
    }

    /// Keeps it in the model, and so in the model's files.
    pub fn store(self, model: &mut Model) {
        let Self {
            coverage,
            margin,
            rounds,
            checksum,
        } = self;
        let entry =
            json!({"coverage": coverage, "margin": margin, "rounds": rounds, "checksum": checksum});
        model.extensions.insert(KEY.into(), entry);
    }

    /// The calibration that is stored in the model, if it still holds.
    pub fn stored(model: &Model) -> Result<Self> {
        let Some(entry) = model.extensions.get(KEY) else {
            fail!(
                Parameter,
                "the model has no prediction intervals yet; calibrate it on held-out rows"
            );
        };
        let read = |entry: &Value| {
            Some(Self {
                coverage: entry.get("coverage")?.as_f64()?,
                margin: entry.get("margin")?.as_f64()?,
                rounds: entry.get("rounds")?.as_u64()?.try_into().ok()?,
                checksum: entry.get("checksum")?.as_u64()?.try_into().ok()?,
            })
        };
        let holds = |found: &Self| found.checksum == checksum(model, found.rounds);
        match read(entry).filter(holds) {
            Some(calibration) => Ok(calibration),
            None => fail!(
                Model,
                "the model has changed since it was calibrated; calibrate it again"
            ),
        }
    }

    /// Every row's lower end, and then every row's upper end.
    pub fn intervals(
        self,
        predictor: &Predictor<impl Borrow<Model>>,
        table: &Table,
        num_threads: i32,
    ) -> Result<Vec<f64>> {
        let mut bounds = outer_quantiles(predictor, table, self.rounds, num_threads)?;
        let (lows, highs) = bounds.split_at_mut(table.num_rows());
        for (low, high) in lows.iter_mut().zip(highs) {
            let middle = low.midpoint(*high);
            (*low, *high) = (
                middle.min(*low - self.margin),
                middle.max(*high + self.margin),
            );
        }
        Ok(bounds)
    }
}

fn check_model(model: &Model) -> Result<()> {
    use ObjectiveKind::*;
    let link = &model.link;
    let predicts_a_quantity = !matches!(
        link.objective,
        Binary
            | LogitRaw
            | Hinge
            | Cox
            | LambdaRank
            | RankXendcg
            | RankPairwise
            | RankNdcg
            | RankMap
    );
    ensure!(
        predicts_a_quantity && (model.trees_per_iteration == 1 || !link.levels.is_empty()),
        Parameter,
        "prediction intervals need a regression model of one target, best with \
         objective=quantile and several levels in alpha; this one's objective is {} with {} output(s)",
        link.objective.name(),
        model.trees_per_iteration
    );
    Ok(())
}

/// The first column of the predictions, and then the last.
fn outer_quantiles(
    predictor: &Predictor<impl Borrow<Model>>,
    table: &Table,
    rounds: usize,
    num_threads: i32,
) -> Result<Vec<f64>> {
    let options = PredictOptions {
        rounds: Rounds {
            start: 0,
            count: Some(rounds),
        },
        order: Order::ColumnMajor,
        num_threads,
        ..PredictOptions::default()
    };
    let (columns, rows) = (predictor.predict_to_vec(table, &options)?, table.num_rows());
    memory::joined(&[&columns[..rows], &columns[columns.len() - rows..]])
}

fn checksum(model: &Model, rounds: usize) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    for tree in &model.trees[model.tree_range(Rounds {
        start: 0,
        count: Some(rounds),
    })] {
        // Adding zero makes -0.0, which files do not keep, the same as 0.0.
        let values = tree
            .leaves
            .iter()
            .flat_map(|leaf| (leaf.value + 0.0).to_le_bytes());
        hasher.update(&values.collect::<Vec<u8>>());
    }
    hasher.finalize()
}
