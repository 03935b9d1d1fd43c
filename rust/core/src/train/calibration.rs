//! Prediction intervals by split-conformal calibration.
//!
//! The lowest and highest of a model's quantiles are moved apart, or together, by the one margin
//! that makes them cover the wanted share of held-out rows (Romano, Patterson and Candès, 2019).
//! Under a log link the margin grows with the prediction. The ends are cut to the labels' range.

use std::borrow::Borrow;

use serde::{Deserialize, Serialize};

use crate::data::Table;
use crate::dataset::Metadata;
use crate::math::{exp, ln};
use crate::model::{Model, Rounds};
use crate::objective::Link;
use crate::params::Problem;
use crate::predict::{Order, PredictKind, PredictOptions, Predictor};
use crate::{Result, ensure, fail, memory};

/// The key in a model's extensions.
const KEY: &str = "calibration";
/// The first calibrations have no number, and are read as 0. They hold a constant margin alone.
const VERSION: u32 = 2;
/// The coverage for a model that has no pair of levels to suggest one.
const USUAL_COVERAGE: f64 = 0.9;
/// How the spread may grow with the mean: from Poisson's square root to gamma's proportion.
const POWERS: [f64; 6] = [0.5, 0.6, 0.7, 0.8, 0.9, 1.0];
/// Fewer held-out rows than this say too little of the labels' range.
const ROWS_FOR_RANGE: usize = 100;
/// This many rows with the lowest or highest label show a floor or a cap.
const ROWS_AT_LIMIT: usize = 5;

/// What turns a model's predictions into intervals. It is saved with the model.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct Calibration {
    #[serde(default)]
    version: u32,
    /// The chance that a new row's label lies in its interval.
    coverage: f64,
    /// Times a row's spread, it is added on each side. Negative if the quantiles were too far apart.
    margin: f64,
    /// A row's spread is its prediction to this power, so 0 gives a constant margin.
    #[serde(default)]
    power: f64,
    #[serde(default)]
    range: LabelRange,
    /// The leading rounds that it holds for.
    rounds: usize,
    /// Of those rounds, so that a changed model is noticed.
    checksum: u32,
}

/// Pairs of a lower and an upper bound.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
struct LabelRange {
    /// What no label passes: a floor or a cap, or else 0 and 1 if no held-out label passes them.
    limits: [Option<f64>; 2],
    /// The extreme held-out labels. They do not bind a row whose own prediction lies beyond them.
    seen: [Option<f64>; 2],
}

/// A held-out row of positive weight.
struct Row {
    /// The prediction, or the outer quantiles.
    ends: [f64; 2],
    label: f64,
    weight: f64,
}

impl Calibration {
    /// Calibrates the rounds in `options` on rows that the model was not trained on, and gives any
    /// warnings. The coverage defaults to the distance between the outer quantile levels.
    pub fn fit(
        predictor: &Predictor<impl Borrow<Model>>,
        table: &Table,
        labels: &Metadata,
        coverage: Option<f64>,
        options: &PredictOptions,
    ) -> Result<(Self, Vec<String>)> {
        let (model, link) = (predictor.model(), &predictor.model().link);
        check_model(model)?;
        let coverage = coverage.unwrap_or(match link.levels[..] {
            // Rounded, so that 0.95 - 0.05 is 0.9.
            [low, .., high] => ((high - low) * 1e12).round() / 1e12,
            _ => USUAL_COVERAGE,
        });
        ensure!(
            coverage > 0.0 && coverage < 1.0,
            Parameter,
            "coverage must be above 0 and below 1, not {coverage}"
        );
        let (rounds, init_score) = (num_rounds(model, options), labels.init_score.as_deref());
        let options = PredictOptions {
            init_score,
            ..*options
        };
        let rows = held_out_rows(
            &outer_quantiles(predictor, table, rounds, &options)?,
            labels,
        )?;
        let power = match link.is_logarithmic() {
            true => fit_power(link, &rows),
            false => 0.0,
        };
        let miss = |row: &Row| {
            let [low, high] = row.ends;
            (low - row.label).max(row.label - high) / spread(link, high, power)
        };
        let Some(mut margin) = conformal_quantile(&rows, coverage, miss)? else {
            fail!(
                Data,
                "a coverage of {coverage} needs at least {} held-out rows, but there are {}",
                (coverage / (1.0 - coverage) - 1e-9).ceil().max(1.0),
                rows.len()
            );
        };
        let mut range = LabelRange::of(link, &rows, init_score.is_some());
        // A new label beyond those seen is missed. To keep the coverage, so is each lone extreme.
        let lone = range
            .seen
            .map(|end| end.filter(|&end| count(&rows, end) == 1));
        let miss_if_cut = |row: &Row| match lone.contains(&Some(row.label)) {
            true => f64::INFINITY,
            false => miss(row),
        };
        match conformal_quantile(&rows, coverage, miss_if_cut)? {
            Some(wider) if wider.is_finite() && rows.len() >= ROWS_FOR_RANGE => margin = wider,
            _ => range.seen = [None; 2],
        }
        ensure!(margin.is_finite(), Data, "{NOT_FINITE}");
        let calibration = Self {
            version: VERSION,
            coverage,
            margin,
            power,
            range,
            rounds,
            checksum: checksum(model, rounds, VERSION),
        };
        let mut warnings = model.schema.label_warnings(table)?;
        warnings.extend(model.init_score_warning(labels, "calibration data"));
        Ok((calibration, warnings))
    }

    /// Keeps it in the model, and so in the model's files.
    pub fn store(self, model: &mut Model) {
        model.extensions.insert(KEY.into(), serde_json::json!(self));
    }

    /// The calibration that is stored in the model, if its rounds have not changed.
    fn stored(model: &Model) -> Result<Self> {
        let Some(entry) = model.extensions.get(KEY) else {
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
            Some(calibration) => Ok(calibration),
            None => fail!(
                Model,
                "the model has changed since it was calibrated; calibrate it again"
            ),
        }
    }

    /// By the model's stored calibration, every row's lower end and then every row's upper end,
    /// with any warnings. `options` hold the rounds that the host predicts with.
    pub fn intervals(
        predictor: &Predictor<impl Borrow<Model>>,
        table: &Table,
        options: &PredictOptions,
    ) -> Result<(Vec<f64>, Vec<String>)> {
        let (model, mut options, mut warnings) = (predictor.model(), *options, Vec::new());
        let (stored, link, rows) = (Self::stored(model)?, &model.link, table.num_rows());
        let (is_old, rounds) = (stored.version < VERSION, num_rounds(model, &options));
        if rounds != stored.rounds {
            let problem = format!(
                "the model was calibrated with {} rounds, but now predicts with {rounds}; \
                 calibrate it again",
                stored.rounds
            );
            ensure!(is_old, Model, "{problem}");
            warnings.push(problem);
        }
        if options.init_score.is_none() {
            warnings.extend(model.init_score_warning(&Metadata::new(rows), "new data"));
        }
        // Old calibrations took offsets off the labels, so those go back on after the link.
        let has_link = !model.has_scale_of(&Link::default());
        let is_late = |scores: &mut &[f64]| is_old && has_link && scores.len() == rows;
        let late_offsets = options.init_score.take_if(is_late);
        if late_offsets.is_some() {
            warnings
                .push("this old calibration adds offsets after the link; calibrate again".into());
        }
        let mut ends = outer_quantiles(predictor, table, stored.rounds, &options)?;
        let (lows, highs) = ends.split_at_mut(rows);
        for (row, (low, high)) in lows.iter_mut().zip(highs).enumerate() {
            let margin = stored.margin * spread(link, *high, stored.power);
            let middle = low.midpoint(*high);
            let offset = late_offsets.map_or(0.0, |offsets| offsets[row]);
            [*low, *high] = [middle.min(*low - margin), middle.max(*high + margin)]
                .map(|end| stored.range.cut(end, middle) + offset);
        }
        warnings.extend(model.schema.label_warnings(table)?);
        Ok((ends, warnings))
    }
}

const NOT_FINITE: &str = "the model's predictions for these rows are not finite";

impl LabelRange {
    /// Offsets can take labels anywhere, so with them only the link and the labels' sign are limits.
    fn of(link: &Link, rows: &[Row], has_offsets: bool) -> Self {
        let labels = rows.iter().map(|row| row.label);
        let lowest = labels.clone().fold(f64::INFINITY, f64::min);
        let highest = labels.fold(f64::NEG_INFINITY, f64::max);
        let floor = (lowest >= 0.0).then_some(0.0);
        if has_offsets {
            let cap = Some(link.label_range().1).filter(|cap| cap.is_finite());
            let (limits, seen) = ([floor, cap], [None; 2]);
            return Self { limits, seen };
        }
        let cap = (lowest >= 0.0 && highest <= 1.0).then_some(1.0);
        let shared = |end: f64| Some(end).filter(|&end| count(rows, end) >= ROWS_AT_LIMIT);
        Self {
            limits: [shared(lowest).or(floor), shared(highest).or(cap)],
            seen: [Some(lowest), Some(highest)],
        }
    }

    /// Moves one end of an interval into the range.
    fn cut(&self, end: f64, prediction: f64) -> f64 {
        let lowest = self.seen[0].filter(|&lowest| lowest <= prediction);
        let highest = self.seen[1].filter(|&highest| highest >= prediction);
        let end = lowest.into_iter().chain(self.limits[0]).fold(end, f64::max);
        highest
            .into_iter()
            .chain(self.limits[1])
            .fold(end, f64::min)
    }
}

fn count(rows: &[Row], label: f64) -> usize {
    rows.iter().filter(|row| row.label == label).count()
}

fn check_model(model: &Model) -> Result<()> {
    let (link, kind) = (&model.link, model.link.objective);
    let is_one_target = model.trees_per_iteration == 1 || !link.levels.is_empty();
    ensure!(
        kind.descriptor().problem == Problem::Regression && is_one_target,
        Parameter,
        "prediction intervals need a regression model of one target, best with \
         objective=quantile and several levels in alpha; this one's objective is {} with {} output(s)",
        kind.name(),
        model.trees_per_iteration
    );
    Ok(())
}

fn num_rounds(model: &Model, options: &PredictOptions) -> usize {
    (options.rounds.count.unwrap_or(usize::MAX)).min(model.num_iterations())
}

/// The first column of the predictions, and then the last.
fn outer_quantiles(
    predictor: &Predictor<impl Borrow<Model>>,
    table: &Table,
    rounds: usize,
    options: &PredictOptions,
) -> Result<Vec<f64>> {
    let options = PredictOptions {
        kind: PredictKind::Response,
        rounds: Rounds::first(rounds),
        order: Order::ColumnMajor,
        staged_every: None,
        ..*options
    };
    let (columns, rows) = (predictor.predict_to_vec(table, &options)?, table.num_rows());
    memory::joined(&[&columns[..rows], &columns[columns.len() - rows..]])
}

/// Pairs the result of [`outer_quantiles`] with the labels.
fn held_out_rows(ends: &[f64], labels: &Metadata) -> Result<Vec<Row>> {
    let (lows, highs) = ends.split_at(ends.len() / 2);
    ensure!(
        labels.has_label() && labels.num_targets == 1 && labels.num_rows == lows.len(),
        Data,
        "calibration needs one label for each of the {} rows",
        lows.len()
    );
    let rows = (0..lows.len()).map(|row| Row {
        ends: [lows[row], highs[row]],
        label: labels.label.get(row),
        weight: (labels.weight.as_ref()).map_or(1.0, |weights| weights[row].into()),
    });
    let rows = memory::gathered(rows.filter(|row| row.weight > 0.0))?;
    let mut ends = rows.iter().flat_map(|row| row.ends);
    ensure!(ends.all(f64::is_finite), Data, "{NOT_FINITE}");
    Ok(rows)
}

/// The least `miss` that the rows' share `coverage` stays within, counting one more row of mean
/// weight that misses by more than all. `None` if there are too few rows for that.
fn conformal_quantile(
    rows: &[Row],
    coverage: f64,
    miss: impl Fn(&Row) -> f64,
) -> Result<Option<f64>> {
    let mean_weight = rows.iter().map(|row| row.weight).sum::<f64>() / rows.len() as f64;
    let mut misses = memory::collected(rows.iter().map(|row| (miss(row), row.weight)))?;
    misses.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut uncovered = (rows.len() + 1) as f64 * coverage - 1e-9;
    Ok(misses.into_iter().find_map(|(miss, weight)| {
        uncovered -= weight / mean_weight;
        (uncovered <= 0.0).then_some(miss)
    }))
}

/// The factor on the margin of a row with this prediction.
fn spread(link: &Link, prediction: f64, power: f64) -> f64 {
    let mean = prediction + f64::from(link.undoes_log);
    match power {
        0.0 => 1.0,
        _ => exp(power * ln(mean.max(f64::MIN_POSITIVE))),
    }
}

/// The power whose spreads fit the residuals best, by the normal likelihood. The objective alone
/// does not tell: counts that are overdispersed, or fitted roughly, spread faster than Poisson's.
fn fit_power(link: &Link, rows: &[Row]) -> f64 {
    let total: f64 = rows.iter().map(|row| row.weight).sum();
    let loss = |power: f64| {
        let (mut squares, mut logs) = (0.0, 0.0);
        for row in rows {
            let spread = spread(link, row.ends[1], power);
            let residual = (row.label - row.ends[1]) / spread;
            squares += row.weight * residual * residual;
            logs += row.weight * ln(spread);
        }
        ln(squares) + 2.0 * logs / total
    };
    let losses = POWERS.map(|power| (loss(power), power));
    let best = losses.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
    best.map_or(1.0, |(_, power)| power)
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
