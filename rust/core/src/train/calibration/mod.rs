//! Calibration on held-out rows: of a classifier's probabilities, and of a regression's intervals.

mod levels;
mod margins;
mod probabilities;
mod scaling;

use std::borrow::Borrow;

use serde::{Deserialize, Serialize};

use self::levels::LevelMap;
use self::margins::Margins;
use self::scaling::Rescaling;
use crate::data::Table;
use crate::dataset::Metadata;
use crate::math::ln;
use crate::model::{Model, Rounds};
use crate::predict::{PredictOptions, Predictor};
use crate::{Result, ensure, fail, memory};

/// The first calibrations have no number, and are read as 0. They hold a constant margin alone.
const VERSION: u32 = 2;
/// The coverage for a model that has no pair of levels to suggest one.
const USUAL_COVERAGE: f64 = 0.9;
const NOT_FINITE: &str = "the model's predictions for these rows are not finite";

/// What held-out rows say a model should change.
#[derive(Clone, Debug)]
pub struct Calibration(Change);

#[derive(Clone, Debug)]
enum Change {
    /// One for each output.
    Probabilities(Vec<Rescaling>),
    Intervals(Intervals),
}

/// What turns a model's predictions into intervals. It is saved with the model.
#[derive(Clone, Debug, Deserialize, Serialize)]
struct Intervals {
    #[serde(default)]
    version: u32,
    /// The chance that a new row's label lies in its interval, unless another is asked for.
    coverage: f64,
    #[serde(flatten)]
    method: Method,
    /// The leading rounds that it holds for.
    rounds: usize,
    /// Of those rounds, so that a changed model is noticed.
    checksum: u32,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(untagged)]
enum Method {
    Levels(LevelMap),
    Margins(Margins),
}

impl Calibration {
    /// Calibrates the rounds in `options` on rows that the model was not trained on, and gives any
    /// warnings.
    ///
    /// A classifier's probabilities are calibrated, and a regression's intervals. `coverage` is
    /// then the one that [`Calibration::intervals`] gives unless asked for another. It defaults to
    /// the distance between the outer quantile levels, or else to 0.9.
    pub fn fit(
        predictor: &Predictor<impl Borrow<Model>>,
        table: &Table,
        labels: &Metadata,
        coverage: Option<f64>,
        options: &PredictOptions,
    ) -> Result<(Self, Vec<String>)> {
        let (model, mut warnings) = (predictor.model(), Vec::new());
        ensure!(
            table.num_rows() > 0,
            Data,
            "the calibration data has no rows"
        );
        let options = &PredictOptions {
            rounds: Rounds::first(num_rounds(model, options)),
            init_score: labels.init_score.as_deref(),
            staged_every: None,
            ..*options
        };
        let change = if probabilities::are_wanted(model, labels, coverage)? {
            let rescalings = probabilities::fit(predictor, table, labels, options, &mut warnings)?;
            Change::Probabilities(rescalings)
        } else {
            Change::Intervals(Intervals::fit(predictor, table, labels, coverage, options)?)
        };
        warnings.extend(model.schema.label_warnings(table)?);
        warnings.extend(model.init_score_warning(labels, "calibration data"));
        Ok((Self(change), warnings))
    }

    /// Puts it into the model that it was fitted for, and so into that model's files. For
    /// probabilities this rescales the leaves, so raw scores and SHAP values change with them.
    pub fn store(&self, model: &mut Model) {
        match &self.0 {
            Change::Probabilities(rescalings) => probabilities::rescale(model, rescalings),
            Change::Intervals(intervals) => {
                (model.extensions).insert(Model::INTERVALS.into(), serde_json::json!(intervals));
            }
        }
    }

    /// The first tree that [`Calibration::store`] changes, for
    /// [`Trainer::edit_model`](super::Trainer::edit_model).
    pub fn first_changed_tree(&self) -> usize {
        match self.0 {
            Change::Probabilities(_) => 0,
            Change::Intervals(_) => usize::MAX,
        }
    }

    /// By the model's stored calibration, every row's lower end and then every row's upper end,
    /// with any warnings. `coverage` defaults to the one that was calibrated for, and `options`
    /// hold the rounds that the host predicts with. A model of a distribution needs no calibration.
    pub fn intervals(
        predictor: &Predictor<impl Borrow<Model>>,
        table: &Table,
        coverage: Option<f64>,
        options: &PredictOptions,
    ) -> Result<(Vec<f64>, Vec<String>)> {
        let model = predictor.model();
        let central = |usual: f64| {
            let tail = 0.5 - 0.5 * checked(coverage.unwrap_or(usual))?;
            Self::quantiles(predictor, table, &[tail, 1.0 - tail], options)
        };
        if model.link.of_mean().is_some() && !model.extensions.contains_key(Model::INTERVALS) {
            return central(USUAL_COVERAGE);
        }
        let stored = Intervals::stored(model)?;
        let Method::Margins(margins) = &stored.method else {
            return central(stored.coverage);
        };
        let coverage = checked(coverage.unwrap_or(stored.coverage))?;
        let mut warnings = Vec::from_iter(stored.check_rounds(num_rounds(model, options))?);
        let options = &PredictOptions {
            rounds: Rounds::first(stored.rounds),
            staged_every: None,
            ..*options
        };
        let step = margins.step(coverage, stored.coverage)?;
        let ends = match stored.version < VERSION {
            true => margins.first_release_ends(predictor, table, options, &mut warnings)?,
            false => margins.ends(predictor, table, step, options)?,
        };
        warnings.extend(model.new_data_warnings(table, options.init_score)?);
        Ok((ends, warnings))
    }

    /// For a model of a distribution, all rows' quantiles at each level in turn, with any warnings.
    /// They follow the model's stored calibration, if it has one.
    pub fn quantiles(
        predictor: &Predictor<impl Borrow<Model>>,
        table: &Table,
        levels: &[f64],
        options: &PredictOptions,
    ) -> Result<(Vec<f64>, Vec<String>)> {
        let model = predictor.model();
        ensure!(!levels.is_empty(), Parameter, "give at least one level");
        if let Some(level) = levels.iter().find(|&&level| !(level > 0.0 && level < 1.0)) {
            fail!(
                Parameter,
                "a level must be above 0 and below 1, not {level}"
            );
        }
        let predicted = predictor.distributions(table, options)?;
        let mut log_odds = memory::collected(levels.iter().map(|level| ln(level / (1.0 - level))))?;
        if model.extensions.contains_key(Model::INTERVALS) {
            let stored = Intervals::stored(model)?;
            stored.check_rounds(num_rounds(model, options))?;
            if let Method::Levels(map) = &stored.method {
                log_odds
                    .iter_mut()
                    .for_each(|each| *each = map.apply(*each));
            }
        }
        let warnings = model.new_data_warnings(table, options.init_score)?;
        Ok((predicted.quantiles(&log_odds)?, warnings))
    }
}

impl Intervals {
    fn fit(
        predictor: &Predictor<impl Borrow<Model>>,
        table: &Table,
        labels: &Metadata,
        coverage: Option<f64>,
        options: &PredictOptions,
    ) -> Result<Self> {
        let (model, rounds) = (predictor.model(), num_rounds(predictor.model(), options));
        let coverage = checked(coverage.unwrap_or(match model.link.levels[..] {
            // Rounded, so that 0.95 - 0.05 is 0.9.
            [low, .., high] => ((high - low) * 1e12).round() / 1e12,
            _ => USUAL_COVERAGE,
        }))?;
        let method = if model.link.of_mean().is_some() {
            let predicted = predictor.distributions(table, options)?;
            Method::Levels(LevelMap::fit(model, &predicted, labels)?)
        } else {
            Method::Margins(Margins::fit(predictor, table, labels, coverage, options)?)
        };
        Ok(Self {
            version: VERSION,
            coverage,
            method,
            rounds,
            checksum: checksum(model, rounds, VERSION),
        })
    }

    /// Those that are stored in the model, if its trees have not changed.
    fn stored(model: &Model) -> Result<Self> {
        let Some(entry) = model.extensions.get(Model::INTERVALS) else {
            ensure!(
                !model.link.objective.is_classification(),
                Parameter,
                "a classifier has no prediction intervals; predict gives its probabilities"
            );
            fail!(
                Parameter,
                "the model has no prediction intervals yet; calibrate it on held-out rows"
            );
        };
        let holds = |found: &Self| {
            found.version <= VERSION
                && found.checksum == checksum(model, found.rounds, found.version)
        };
        match Self::deserialize(entry).ok().filter(holds) {
            Some(intervals) => Ok(intervals),
            None => fail!(
                Model,
                "the model has changed since it was calibrated; calibrate it again"
            ),
        }
    }

    /// Fails if the model predicts with other rounds than were calibrated. The first release
    /// allowed that, so its calibrations get a warning.
    fn check_rounds(&self, rounds: usize) -> Result<Option<String>> {
        if rounds == self.rounds {
            return Ok(None);
        }
        let problem = format!(
            "the model was calibrated with {} rounds, but now predicts with {rounds}; \
             calibrate it again",
            self.rounds
        );
        ensure!(self.version < VERSION, Model, "{problem}");
        Ok(Some(problem))
    }
}

fn checked(coverage: f64) -> Result<f64> {
    ensure!(
        coverage > 0.0 && coverage < 1.0,
        Parameter,
        "coverage must be above 0 and below 1, not {coverage}"
    );
    Ok(coverage)
}

fn check_labels(labels: &Metadata, rows: usize, targets: usize) -> Result<()> {
    ensure!(
        labels.has_label() && labels.num_targets == targets && labels.num_rows == rows,
        Data,
        "calibration needs {} for each of the {rows} rows",
        match targets {
            1 => "one label".to_owned(),
            _ => format!("{targets} labels"),
        }
    );
    Ok(())
}

fn weight_of(labels: &Metadata, row: usize) -> f64 {
    (labels.weight.as_ref()).map_or(1.0, |weights| weights[row].into())
}

fn num_rounds(model: &Model, options: &PredictOptions) -> usize {
    (options.rounds.count.unwrap_or(usize::MAX)).min(model.num_iterations())
}

fn checksum(model: &Model, rounds: usize, version: u32) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    if version == VERSION {
        hasher.update(model.link.line().unwrap_or_default().as_bytes());
    }
    for tree in model.trees_of(Rounds::first(rounds)) {
        // Adding zero makes -0.0, which files do not keep, the same as 0.0.
        let values = tree.leaves.iter().map(|leaf| leaf.value + 0.0);
        hasher.update(&Vec::from_iter(values.flat_map(f64::to_le_bytes)));
    }
    hasher.finalize()
}
