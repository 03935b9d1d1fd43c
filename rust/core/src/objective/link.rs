//! How raw scores become predictions, which is all that a model keeps of its objective.

use super::{cumulative, probability_of_event};
use crate::math::{exp, ln, ln_1p, sigmoid, softplus};
use crate::params::{Domain, Likelihood, MAX_OUTPUTS, ObjectiveKind, Params, Transform};
use crate::{Result, ensure, fail, vectorised};

/// Leads the line of a link that LightGBM lacks, so that it refuses the model.
const SEVERAL_OUTPUTS: &str = "multi_output";
/// Rows that are transformed together, column by column.
const TILE: usize = 64;

/// An objective and the settings that its predictions depend on.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub objective: ObjectiveKind,
    /// Classes, targets, levels or a distribution's parameters. A custom objective's model may have more.
    pub outputs: usize,
    /// The slope of the logistic function.
    pub sigmoid: f64,
    /// Whether the model was fitted to the square root of the label.
    pub squares: bool,
    /// Whether it was fitted to ln(1 + label).
    pub undoes_log: bool,
    /// The ascending levels, if there are several quantiles or expectiles. Each row's predictions
    /// then ascend too.
    pub levels: Vec<f64>,
    /// Whether they ascend because the scores are gaps, as XGBoost's expectiles are, or by sorting.
    pub is_cumulative: bool,
    /// XGBoost's `multi:softmax`, whose front end takes the likeliest class.
    pub predicts_class: bool,
}

impl Default for Link {
    fn default() -> Self {
        Link::new(ObjectiveKind::Custom, 1)
    }
}

/// The probabilities that an objective's predictions stand for: log odds and rates are converted,
/// and a regression's values are held between 0 and 1.
pub fn to_probabilities(objective: &str, predictions: &[f64]) -> Result<Vec<f64>> {
    let mut values = crate::memory::copied(predictions)?;
    Link::parse(objective)?.to_probabilities(&mut values);
    Ok(values)
}

impl Link {
    /// A distribution has an output for each parameter, whatever `outputs` is.
    pub fn new(objective: ObjectiveKind, outputs: usize) -> Link {
        Link {
            objective,
            outputs: (objective.likelihood()).map_or(outputs, Likelihood::num_parameters),
            sigmoid: 1.0,
            squares: false,
            undoes_log: false,
            levels: Vec::new(),
            is_cumulative: false,
            predicts_class: false,
        }
    }

    /// The link of a model that is trained with `params` on `num_targets` label columns.
    pub fn from_params(params: &Params, num_targets: usize) -> Link {
        let (kind, descriptor) = (params.objective, params.descriptor());
        let mut link = Link::new(kind, params.num_class.max(num_targets));
        link.squares = params.reg_sqrt && descriptor.reads("reg_sqrt");
        link.undoes_log = descriptor.fits_log1p;
        link.predicts_class = params.origin.predicts_class;
        if has_slope(kind) {
            link.sigmoid = params.sigmoid;
        }
        if params.alpha.len() > 1 {
            link.levels = params.alpha.clone();
            link.outputs = params.alpha.len();
            link.is_cumulative = descriptor.has_cumulative_levels;
        }
        link
    }

    pub fn num_outputs(&self) -> usize {
        self.outputs
    }

    /// The leading outputs that predictions, offsets and most metrics are of: all, or a
    /// distribution's mean.
    pub fn num_predicted(&self) -> usize {
        self.objective.likelihood().map_or(self.outputs, |_| 1)
    }

    /// For a distribution, the link of a regression that predicts its mean alike.
    pub fn of_mean(&self) -> Option<Link> {
        let kind = match self.objective.likelihood()? {
            Likelihood::Normal | Likelihood::StudentT => ObjectiveKind::Regression,
            Likelihood::Gamma => ObjectiveKind::Gamma,
            Likelihood::NegativeBinomial => ObjectiveKind::Poisson,
        };
        Some(Link::new(kind, 1))
    }

    /// The part of output-major scores that [`Link::num_predicted`] counts.
    pub fn predicted<'a>(&self, scores: &'a [f64]) -> &'a [f64] {
        match self.objective.likelihood() {
            Some(_) => &scores[..scores.len() / self.outputs],
            None => scores,
        }
    }

    /// Reads the text after `objective=` in a model file.
    pub fn parse(line: &str) -> Result<Link> {
        let mut words = line
            .split_whitespace()
            .filter(|&word| word != SEVERAL_OUTPUTS);
        let mut link = Link::new(named(words.next().unwrap_or("custom"))?, 1);
        let number = |text: &str| text.parse().unwrap_or(f64::NAN);
        for word in words {
            match word.split_once(':').unwrap_or((word, "")) {
                ("sqrt", _) => link.squares = true,
                ("log1p", _) => link.undoes_log = true,
                ("predicts_class", _) => link.predicts_class = true,
                ("cumulative", _) => link.is_cumulative = true,
                ("sigmoid", text) => link.sigmoid = number(text),
                ("num_class", text) => link.outputs = text.parse().unwrap_or(0),
                ("levels", text) => link.levels = text.split(',').map(number).collect(),
                ("trained_as", name) => link.objective = named(name)?,
                _ => {}
            }
        }
        let is_sound = (link.sigmoid > 0.0 && link.sigmoid.is_finite())
            && (1..=MAX_OUTPUTS).contains(&link.outputs)
            && (link.of_mean().is_none() || link == Link::new(link.objective, 1))
            && (link.has_sound_levels() || link.levels.is_empty() && !link.is_cumulative);
        ensure!(
            is_sound,
            Model,
            "the model's objective line is damaged: '{line}'"
        );
        Ok(link)
    }

    fn has_sound_levels(&self) -> bool {
        self.levels.len() == self.outputs
            && self.levels.is_sorted_by(|a, b| a < b)
            && self.levels.iter().all(|&level| level > 0.0 && level < 1.0)
    }

    /// The text after `objective=` in a model file. A custom objective has no such line.
    pub fn line(&self) -> Option<String> {
        if self.objective == ObjectiveKind::Custom {
            return None;
        }
        // No objective of LightGBM's undoes the log, so it must refuse such a model.
        let stand_in = self.objective.descriptor().lightgbm_stand_in;
        let stand_in = stand_in.filter(|_| !self.undoes_log);
        let shown = stand_in.map_or(Some(self.objective), ObjectiveKind::from_name)?;
        let (is_several, is_multiclass) = (self.outputs > 1, shown.is_multiclass());
        let levels = Vec::from_iter(self.levels.iter().map(f64::to_string)).join(",");
        let (outputs, name) = (self.outputs, self.objective.name());
        let words = [
            (is_several && !is_multiclass, SEVERAL_OUTPUTS),
            (true, shown.name()),
            (is_several || is_multiclass, &format!("num_class:{outputs}")),
            (has_slope(shown), &format!("sigmoid:{}", self.sigmoid)),
            (self.squares, "sqrt"),
            (self.undoes_log, "log1p"),
            (!levels.is_empty(), &format!("levels:{levels}")),
            (self.is_cumulative, "cumulative"),
            (self.predicts_class, "predicts_class"),
            (shown != self.objective, &format!("trained_as:{name}")),
        ];
        let present = words.iter().filter(|word| word.0).map(|word| word.1);
        Some(Vec::from_iter(present).join(" "))
    }

    /// The objective's name in XGBoost, or that of one which predicts in the same way.
    pub fn xgboost_name(&self) -> Option<&'static str> {
        let wants_gaps = self.outputs > 1 && self.objective.has_cumulative_levels_in_xgboost();
        match self.objective {
            _ if self.is_cumulative != wants_gaps => None,
            _ if self.squares || self.undoes_log || self.sigmoid != 1.0 => None,
            ObjectiveKind::Multiclass if self.predicts_class => Some("multi:softmax"),
            kind => kind.xgboost_name(),
        }
    }

    /// The link of the XGBoost objective with this name, and these levels if it has any.
    pub fn from_xgboost(name: &str, outputs: usize, levels: &[f64]) -> Result<Link> {
        let kind = named(name)?;
        ensure!(name.contains(':'), Model, "XGBoost has no objective {name}");
        let mut link = Link {
            predicts_class: name == "multi:softmax",
            levels: levels.to_vec(),
            is_cumulative: outputs > 1 && kind.has_cumulative_levels_in_xgboost(),
            ..Link::new(kind, outputs)
        };
        // Older releases took quantile levels in any order.
        if outputs == 1 || !link.has_sound_levels() {
            link.levels.clear();
        }
        ensure!(
            !link.is_cumulative || !link.levels.is_empty(),
            Model,
            "the levels of {name} do not match its outputs"
        );
        Ok(link)
    }

    /// The raw scores that XGBoost's `base_score`, with a value for each output, stands for.
    pub fn raw_base_scores(&self, base_scores: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut scores = Vec::from_iter(base_scores.map(|score| self.raw_base_score(score)));
        if self.is_cumulative {
            cumulative::to_scores(&mut scores);
        }
        scores
    }

    /// The inverse of [`Link::raw_base_scores`].
    pub fn base_scores(&self, raw: &[f64]) -> Vec<f64> {
        let mut scores = raw.to_vec();
        if self.is_cumulative {
            cumulative::accumulate(&mut scores, 1);
        } else if self.transform() != Transform::Step {
            self.transform_each(&mut scores);
        }
        scores
    }

    pub(crate) fn raw_base_score(&self, base_score: f64) -> f64 {
        match self.transform() {
            Transform::Logistic => ln(base_score / (1.0 - base_score)) / self.sigmoid,
            Transform::Exp => ln(base_score),
            Transform::ExpMinusOne => ln_1p(base_score),
            Transform::SignedSquare => base_score.abs().sqrt().copysign(base_score),
            Transform::Softplus => ln(exp(base_score) - 1.0),
            _ => base_score,
        }
    }

    /// The least and the greatest label that the objective accepts. Either may be infinite.
    pub fn label_range(&self) -> (f64, f64) {
        match self.objective.descriptor().labels {
            Domain::Probability => (0.0, 1.0),
            Domain::Above(limit) => (limit, f64::INFINITY),
            _ if self.transform() == Transform::Exp => (0.0, f64::INFINITY),
            _ => (f64::NEG_INFINITY, f64::INFINITY),
        }
    }

    /// Whether the raw score is a log, so that errors grow with the prediction.
    pub fn is_logarithmic(&self) -> bool {
        matches!(self.transform(), Transform::Exp | Transform::ExpMinusOne)
    }

    pub(crate) fn transform(&self) -> Transform {
        match self.objective.descriptor().transform {
            Transform::Identity if self.squares => Transform::SignedSquare,
            Transform::Identity if self.undoes_log => Transform::ExpMinusOne,
            transform => transform,
        }
    }

    /// What is added to each gap between levels, if the scores are gaps.
    pub(crate) fn least_gap(&self) -> Option<f64> {
        self.is_cumulative.then_some(cumulative::LEAST_GAP)
    }

    /// Turns the [`Link::predicted`] raw scores into predictions, in output-major order.
    pub fn transform_columns(&self, values: &mut [f64]) {
        let rows = values.len() / self.num_predicted();
        if self.transform() == Transform::Softmax {
            return softmax_columns(values, rows);
        }
        if self.is_cumulative {
            cumulative::accumulate(values, rows);
        } else if !self.levels.is_empty() {
            sort_across_columns(values, rows);
        }
        self.transform_each(values);
    }

    /// Turns predictions into probabilities: log odds and rates are converted, and a regression's
    /// values are held between 0 and 1. A custom objective's scores are left as they are.
    pub(crate) fn to_probabilities(&self, predictions: &mut [f64]) {
        let convert: fn(f64) -> f64 = match self.transform() {
            Transform::Logistic | Transform::Softmax | Transform::Step => return,
            _ if self.objective == ObjectiveKind::Custom => return,
            Transform::Softplus => probability_of_event,
            _ if self.objective.is_classification() => sigmoid,
            _ => |value| value.clamp(0.0, 1.0),
        };
        predictions
            .iter_mut()
            .for_each(|value| *value = convert(*value));
    }

    fn transform_each(&self, values: &mut [f64]) {
        macro_rules! each {
            ($score:ident => $prediction:expr) => {
                vectorised! {
                    for value in values {
                        let $score = *value;
                        *value = $prediction;
                    }
                }
            };
        }
        let slope = self.sigmoid;
        match self.transform() {
            Transform::Identity | Transform::Softmax => {}
            Transform::Logistic => each!(score => sigmoid(slope * score)),
            Transform::Exp => each!(score => exp(score)),
            Transform::ExpMinusOne => each!(score => exp(score) - 1.0),
            Transform::Softplus => each!(score => softplus(score)),
            Transform::SignedSquare => each!(score => score * score.abs()),
            Transform::Step => each!(score => f64::from(score > 0.0)),
        }
    }
}

fn named(name: &str) -> Result<ObjectiveKind> {
    match ObjectiveKind::from_name(name) {
        Some(kind) => Ok(kind),
        None => fail!(Model, "the model has an unknown objective, '{name}'"),
    }
}

/// Whether the objective's predictions depend on the `sigmoid` parameter.
fn has_slope(kind: ObjectiveKind) -> bool {
    kind.is_classification() && kind.descriptor().reads("sigmoid")
}

fn softmax_columns(values: &mut [f64], rows: usize) {
    vectorised! {
        for start in (0..rows).step_by(TILE) {
            let tile = start..rows.min(start + TILE);
            let (mut highest, mut total) = ([f64::NEG_INFINITY; TILE], [0.0; TILE]);
            for column in values.chunks_exact(rows) {
                for (highest, &score) in highest.iter_mut().zip(&column[tile.clone()]) {
                    *highest = if score > *highest { score } else { *highest };
                }
            }
            for column in values.chunks_exact_mut(rows) {
                let column = column[tile.clone()].iter_mut();
                for ((value, highest), total) in column.zip(&highest).zip(&mut total) {
                    *value = exp(*value - highest);
                    *total += *value;
                }
            }
            for column in values.chunks_exact_mut(rows) {
                for (value, total) in column[tile.clone()].iter_mut().zip(&total) {
                    *value /= total;
                }
            }
        }
    }
}

/// Sorting a row's quantiles never raises their summed pinball loss.
fn sort_across_columns(values: &mut [f64], rows: usize) {
    let mut scores = Vec::new();
    for row in 0..rows {
        if values[row..].iter().step_by(rows).is_sorted() {
            continue;
        }
        scores.clear();
        scores.extend(values[row..].iter().step_by(rows));
        scores.sort_unstable_by(f64::total_cmp);
        for (value, score) in values[row..].iter_mut().step_by(rows).zip(&scores) {
            *value = *score;
        }
    }
}
