//! Calibration of a predicted distribution at all levels at once (Kuleshov, Fenner and Ermon, 2018).
//!
//! Each held-out label lies at some level of its row's distribution. If a tenth of them lie below
//! level 0.04, then 0.04 is the level to ask the model for when a user asks for 0.1. Levels are
//! kept as log odds, in which that map is nearly straight.

use serde::{Deserialize, Serialize};

use super::{check_labels, weight_of};
use crate::boost::draws::Draws;
use crate::dataset::Metadata;
use crate::math::ln;
use crate::model::Model;
use crate::objective::Labels;
use crate::predict::Distributions;
use crate::{Result, ensure, memory};

/// The points of the map that are kept, evenly spaced in log odds.
const KNOTS: usize = 65;
const FEWEST_ROWS: usize = 20;
/// Beyond this, a tail's probability is lost to underflow.
const LARGEST_LOG_ODDS: f64 = 700.0;

/// Pairs of a level that is wanted and the model's level that gives it. Both ascend.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct LevelMap {
    log_odds: Vec<[f64; 2]>,
}

impl LevelMap {
    pub fn fit(model: &Model, predicted: &Distributions, labels: &Metadata) -> Result<Self> {
        check_labels(labels, predicted.num_rows(), 1)?;
        let (params, draws) = (model.training_params(), Draws::new(0, 0));
        let reader = format!("objective {}", params.objective.name());
        let values = Labels::new(&params, labels, reader).checked(params.descriptor().labels)?;
        let weighted = (0..labels.num_rows).filter(|&row| weight_of(labels, row) > 0.0);
        let mut points = memory::gathered(weighted.zip(0..).map(|(row, number)| {
            let draw = draws.float(number).into();
            let level = predicted.of_row(row).log_odds_of(values.get(row), draw);
            [weight_of(labels, row), bounded(level)]
        }))?;
        ensure!(
            points.len() >= FEWEST_ROWS,
            Data,
            "calibrating a distribution needs at least {FEWEST_ROWS} held-out rows, but there are {}",
            points.len()
        );
        points.sort_unstable_by(|a, b| a[1].total_cmp(&b[1]).then(a[0].total_cmp(&b[0])));
        // Each weight becomes its row's rank. As in conformal prediction, row i of n is at level
        // i / (n + 1).
        let total: f64 = points.iter().map(|point| point[0]).sum();
        let (end, mut passed) = (0.5 * total / points.len() as f64, 0.0);
        for [weight, _] in &mut points {
            let middle = passed + 0.5 * *weight;
            passed += *weight;
            *weight = ln((end + middle) / (end + total - middle));
        }
        let (first, last) = (points[0][0], points[points.len() - 1][0]);
        let wanted =
            (0..KNOTS).map(|knot| first + (last - first) * knot as f64 / (KNOTS - 1) as f64);
        let log_odds = Vec::from_iter(wanted.map(|at| [at, interpolate(&points, at)]));
        Ok(Self { log_odds })
    }

    /// The log odds to ask the model for, given those that are wanted.
    pub fn apply(&self, log_odds: f64) -> f64 {
        bounded(interpolate(&self.log_odds, log_odds))
    }
}

fn bounded(log_odds: f64) -> f64 {
    log_odds.clamp(-LARGEST_LOG_ODDS, LARGEST_LOG_ODDS)
}

/// The broken line through ascending points. Beyond them it has the slope from the first to the last.
fn interpolate(points: &[[f64; 2]], x: f64) -> f64 {
    let next = points.partition_point(|point| point[0] <= x);
    let (from, [low, high]) = match points {
        [] | [_] => return x,
        [first, .., last] if next == 0 => (first, [first, last]),
        [first, .., last] if next == points.len() => (last, [first, last]),
        _ => (&points[next - 1], [&points[next - 1], &points[next]]),
    };
    match (high[1] - low[1]) / (high[0] - low[0]) {
        slope if slope.is_finite() => from[1] + (x - from[0]) * slope,
        _ => from[1],
    }
}
