//! Prediction intervals by split-conformal calibration.
//!
//! The lowest and highest of a model's quantiles are moved apart, or together, by the one margin
//! that makes them cover the wanted share of held-out rows (Romano, Patterson and Candès, 2019).
//! Under a log link the margin grows with the prediction. The ends are cut to the labels' range.
//!
//! For another coverage, each of those intervals is stretched in proportion to its width. One more
//! margin for all rows would shrink the narrow ones to nothing.

use std::borrow::Borrow;

use serde::{Deserialize, Serialize};

use super::{NOT_FINITE, check_labels, weight_of};
use crate::data::Table;
use crate::dataset::Metadata;
use crate::math::{exp, ln};
use crate::model::Model;
use crate::objective::Link;
use crate::params::Problem;
use crate::predict::{Order, PredictKind, PredictOptions, Predictor};
use crate::{Result, ensure, fail, memory};

/// How the spread may grow with the mean: from Poisson's square root to gamma's proportion.
const POWERS: [f64; 6] = [0.5, 0.6, 0.7, 0.8, 0.9, 1.0];
/// Fewer held-out rows than this say too little of the labels' range.
const ROWS_FOR_RANGE: usize = 100;
/// This many rows with the lowest or highest label show a floor or a cap.
const ROWS_AT_LIMIT: usize = 5;
/// An interval is stretched as if it had at least this share of the mean width.
const LEAST_WIDTH: f64 = 0.25;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Margins {
    /// Times a row's spread, it is added on each side. Negative if the quantiles were too far apart.
    margin: f64,
    /// A row's spread is its prediction to this power, so 0 gives a constant margin.
    #[serde(default)]
    power: f64,
    #[serde(default)]
    range: LabelRange,
    /// Earlier releases stored none.
    #[serde(default)]
    stretches: Stretches,
}

/// How the intervals change for other coverages.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
struct Stretches {
    /// The number of held-out rows, which limits the coverage.
    rows: usize,
    /// The least half-width that a stretch is multiplied by, in spreads.
    least: f64,
    /// The half-widths to add on each side for each of [`coverages`]. The last covers every row.
    by_coverage: Vec<f64>,
    /// How many of those allow for cutting the ends to the extreme labels.
    with_cut: usize,
}

/// What one coverage asks of the calibrated intervals.
#[derive(Clone, Copy)]
pub struct Step {
    stretch: f64,
    range: LabelRange,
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

impl Margins {
    pub fn fit(
        predictor: &Predictor<impl Borrow<Model>>,
        table: &Table,
        labels: &Metadata,
        coverage: f64,
        options: &PredictOptions,
    ) -> Result<Self> {
        let link = &predictor.model().link;
        check_model(predictor.model())?;
        let rows = held_out_rows(&outer_quantiles(predictor, table, options)?, labels)?;
        let power = match link.is_logarithmic() {
            true => fit_power(link, &rows),
            false => 0.0,
        };
        let miss = |row: &Row| row.miss() / spread(link, row.ends[1], power);
        let Some(mut margin) = Misses::of(&rows, miss)?.quantile(coverage) else {
            return too_few_rows(coverage, rows.len());
        };
        let mut range = LabelRange::of(link, &rows, options.init_score.is_some());
        match Misses::if_cut(&rows, &range, miss)?.quantile(coverage) {
            Some(wider) if wider.is_finite() && rows.len() >= ROWS_FOR_RANGE => margin = wider,
            _ => range.seen = [None; 2],
        }
        ensure!(margin.is_finite(), Data, "{NOT_FINITE}");
        let mut margins = Self {
            margin,
            power,
            range,
            stretches: Stretches::default(),
        };
        margins.stretches = margins.fit_stretches(link, &rows)?;
        Ok(margins)
    }

    /// Half the width of a row's calibrated interval, in spreads.
    fn half_width(&self, [low, high]: [f64; 2], spread: f64) -> f64 {
        (high - low) / 2.0 / spread + self.margin
    }

    fn fit_stretches(&self, link: &Link, rows: &[Row]) -> Result<Stretches> {
        let spread = |row: &Row| spread(link, row.ends[1], self.power);
        let half_width = |row: &Row| self.half_width(row.ends, spread(row)).max(0.0);
        let least = match rows.iter().map(half_width).sum::<f64>() / rows.len() as f64 {
            0.0 => 1.0,
            mean => LEAST_WIDTH * mean,
        };
        let miss =
            |row: &Row| (row.miss() / spread(row) - self.margin) / half_width(row).max(least);
        let (cut, uncut) = (
            Misses::if_cut(rows, &self.range, miss)?,
            Misses::of(rows, miss)?,
        );
        let finite =
            |misses: &Misses, coverage| misses.quantile(coverage).filter(|m| m.is_finite());
        let mut by_coverage = Vec::from_iter(coverages().map_while(|each| finite(&cut, each)));
        let with_cut = by_coverage.len();
        let higher = coverages().skip(with_cut);
        by_coverage.extend(higher.map_while(|each| finite(&uncut, each)));
        by_coverage.extend(uncut.0.last().map(|&(miss, _)| miss.min(f64::MAX)));
        let mut widest = f64::MIN;
        for stretch in &mut by_coverage {
            // Rounding up keeps the file short, and a label that lies on an end inside it.
            widest = widest.max((*stretch * 1e6 + 0.01).ceil() / 1e6);
            *stretch = widest.min(f64::MAX);
        }
        Ok(Stretches {
            rows: rows.len(),
            least,
            by_coverage,
            with_cut,
        })
    }

    /// The step from the `calibrated` coverage to the next stored one that is at least `coverage`.
    pub fn step(&self, coverage: f64, calibrated: f64) -> Result<Step> {
        let (stretches, mut range) = (&self.stretches, self.range);
        if coverage == calibrated {
            let stretch = 0.0;
            return Ok(Step { stretch, range });
        }
        let Some(last) = stretches.by_coverage.len().checked_sub(1) else {
            fail!(
                Model,
                "an earlier release calibrated the model, for a coverage of {calibrated} alone; \
                 calibrate it again to ask for any"
            );
        };
        if stretches.rows < rows_for(coverage) {
            return too_few_rows(coverage, stretches.rows);
        }
        let lower = coverages().take_while(|&each| each < coverage - 1e-12);
        let place = lower.count().min(last);
        let stretch = stretches.by_coverage[place];
        if coverage < calibrated {
            let stretch = stretch.min(0.0);
            return Ok(Step { stretch, range });
        }
        if place >= stretches.with_cut {
            range.seen = [None; 2];
        }
        let stretch = stretch.max(0.0);
        Ok(Step { stretch, range })
    }

    /// Every row's lower end, and then every row's upper end.
    pub fn ends(
        &self,
        predictor: &Predictor<impl Borrow<Model>>,
        table: &Table,
        Step { stretch, range }: Step,
        options: &PredictOptions,
    ) -> Result<Vec<f64>> {
        let mut ends = outer_quantiles(predictor, table, options)?;
        let (lows, highs) = ends.split_at_mut(table.num_rows());
        for (low, high) in lows.iter_mut().zip(highs) {
            let spread = spread(&predictor.model().link, *high, self.power);
            let half_width = (self.half_width([*low, *high], spread)).max(self.stretches.least);
            let margin = (self.margin + stretch * half_width) * spread;
            let middle = low.midpoint(*high);
            [*low, *high] = [middle.min(*low - margin), middle.max(*high + margin)]
                .map(|end| range.cut(end, middle));
        }
        Ok(ends)
    }

    /// As [`Margins::ends`]. The first release took offsets off the labels, so for its calibrations
    /// they go back on after the link.
    pub fn first_release_ends(
        &self,
        predictor: &Predictor<impl Borrow<Model>>,
        table: &Table,
        options: &PredictOptions,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<f64>> {
        let has_link = !predictor.model().has_scale_of(&Link::default());
        let (mut options, stretch, range) = (*options, 0.0, self.range);
        let is_late = |scores: &mut &[f64]| has_link && scores.len() == table.num_rows();
        let late_offsets = options.init_score.take_if(is_late);
        let mut ends = self.ends(predictor, table, Step { stretch, range }, &options)?;
        if let Some(offsets) = late_offsets {
            warnings
                .push("this old calibration adds offsets after the link; calibrate again".into());
            (ends.iter_mut().zip(offsets.iter().cycle())).for_each(|(end, offset)| *end += offset);
        }
        Ok(ends)
    }
}

/// The coverages that are stored: each half percent up to 0.99, then 0.991 to 0.999, then 0.9991
/// to 0.9999, and so on.
fn coverages() -> impl Iterator<Item = f64> {
    let last_nine = |whole: f64| (1..10).rev().map(move |k| (whole - f64::from(k)) / whole);
    let usual = (1..=198).map(|step| f64::from(step) / 200.0);
    usual.chain([1e3, 1e4, 1e5, 1e6].into_iter().flat_map(last_nine))
}

/// The fewest held-out rows that can show this coverage.
fn rows_for(coverage: f64) -> usize {
    (coverage / (1.0 - coverage) * (1.0 - 1e-9)).ceil().max(1.0) as usize
}

fn too_few_rows<T>(coverage: f64, rows: usize) -> Result<T> {
    fail!(
        Data,
        "a coverage of {coverage} needs at least {} held-out rows, but there are {rows}",
        rows_for(coverage)
    )
}

impl Row {
    /// How far the label lies outside the ends. Negative if it lies between them.
    fn miss(&self) -> f64 {
        (self.ends[0] - self.label).max(self.label - self.ends[1])
    }
}

/// The rows' misses, ascending, each with the weight of the rows up to it. The mean weight is 1.
struct Misses(Vec<(f64, f64)>);

impl Misses {
    fn of(rows: &[Row], miss: impl Fn(&Row) -> f64) -> Result<Self> {
        let mean_weight = rows.iter().map(|row| row.weight).sum::<f64>() / rows.len() as f64;
        let mut misses = memory::collected(rows.iter().map(|row| (miss(row), row.weight)))?;
        misses.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut total = 0.0;
        for (_, weight) in &mut misses {
            total += *weight / mean_weight;
            *weight = total;
        }
        Ok(Self(misses))
    }

    /// Once ends are cut to the range, a new label beyond those seen is missed. To keep the
    /// coverage, so is each lone extreme.
    fn if_cut(rows: &[Row], range: &LabelRange, miss: impl Fn(&Row) -> f64) -> Result<Self> {
        let lone = (range.seen).map(|end| end.filter(|&end| count(rows, end) == 1));
        Self::of(rows, |row| match lone.contains(&Some(row.label)) {
            true => f64::INFINITY,
            false => miss(row),
        })
    }

    /// The least miss that the rows' share `coverage` stays within, counting one more row that
    /// misses by more than all. `None` if there are too few rows for that.
    fn quantile(&self, coverage: f64) -> Option<f64> {
        let wanted = (self.0.len() + 1) as f64 * coverage - 1e-9;
        let place = self.0.partition_point(|&(_, weight)| weight < wanted);
        self.0.get(place).map(|&(miss, _)| miss)
    }
}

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
        "calibration needs a classifier, or for prediction intervals a regression model of one \
         target; this one's objective is {} with {} output(s)",
        kind.name(),
        model.trees_per_iteration
    );
    Ok(())
}

/// The first column of the predictions, and then the last.
fn outer_quantiles(
    predictor: &Predictor<impl Borrow<Model>>,
    table: &Table,
    options: &PredictOptions,
) -> Result<Vec<f64>> {
    let options = PredictOptions {
        kind: PredictKind::Response,
        order: Order::ColumnMajor,
        ..*options
    };
    let (columns, rows) = (predictor.predict_to_vec(table, &options)?, table.num_rows());
    memory::joined(&[&columns[..rows], &columns[columns.len() - rows..]])
}

/// Pairs the result of [`outer_quantiles`] with the labels.
fn held_out_rows(ends: &[f64], labels: &Metadata) -> Result<Vec<Row>> {
    let (lows, highs) = ends.split_at(ends.len() / 2);
    check_labels(labels, lows.len(), 1)?;
    let rows = (0..lows.len()).map(|row| Row {
        ends: [lows[row], highs[row]],
        label: labels.label.get(row),
        weight: weight_of(labels, row),
    });
    let rows = memory::gathered(rows.filter(|row| row.weight > 0.0))?;
    let mut ends = rows.iter().flat_map(|row| row.ends);
    ensure!(ends.all(f64::is_finite), Data, "{NOT_FINITE}");
    Ok(rows)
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
