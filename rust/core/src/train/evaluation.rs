//! The value of a metric, and its average over folds.

use rustc_hash::FxHashMap;

/// One metric's value on one dataset.
#[derive(Clone, Debug, PartialEq)]
pub struct Evaluation {
    /// The dataset's name.
    pub dataset: String,
    /// The metric's name.
    pub metric: String,
    /// The metric's value. In a cross-validation it is the mean over the folds.
    pub value: f64,
    /// True for metrics such as AUC, and false for losses.
    pub higher_is_better: bool,
    /// In a cross-validation, the standard deviation over the folds.
    pub std_dev: Option<f64>,
}

impl Evaluation {
    /// Whether this value is better by more than `min_delta`. Any number beats NaN.
    pub(super) fn beats(&self, other: &Self, min_delta: f64) -> bool {
        if other.value.is_nan() {
            !self.value.is_nan()
        } else if self.higher_is_better {
            self.value > other.value + min_delta
        } else {
            self.value < other.value - min_delta
        }
    }
}

/// The mean and standard deviation of each metric on each dataset, in order of first appearance.
pub(super) fn average(folds: Vec<Vec<Evaluation>>) -> Vec<Evaluation> {
    let mut places = FxHashMap::default();
    let mut groups: Vec<(&Evaluation, Vec<f64>)> = Vec::new();
    for each in folds.iter().flatten() {
        let key = (&each.dataset, &each.metric, each.higher_is_better);
        let place = *places.entry(key).or_insert(groups.len());
        if place == groups.len() {
            groups.push((each, Vec::new()));
        }
        groups[place].1.push(each.value);
    }
    let summary = |(first, values): (&Evaluation, Vec<f64>)| {
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let squares = values.iter().map(|value| (value - mean) * (value - mean));
        Evaluation {
            value: mean,
            std_dev: Some((squares.sum::<f64>() / count).sqrt()),
            ..first.clone()
        }
    };
    groups.into_iter().map(summary).collect()
}
