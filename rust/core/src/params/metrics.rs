//! Which metrics the parameters ask for.

use super::names::did_you_mean;
use super::{MetricKind, ObjectiveKind, PairMethod, Params};

/// A metric as the user named it, such as `auc`, `error@0.7` or `ndcg@5-`.
#[derive(Clone, Debug, PartialEq)]
pub struct MetricChoice {
    pub kind: MetricKind,
    /// The name under which it is reported.
    pub name: String,
    /// The number after `@`: a cut-off, a threshold or a power.
    pub argument: Option<f64>,
    /// Set by a final `-`: a query with no relevant row scores 0, not 1.
    pub empty_scores_zero: bool,
}

impl MetricChoice {
    fn parse(text: &str, params: &Params) -> Option<MetricChoice> {
        use MetricKind::*;
        let text = text.trim().to_lowercase();
        let stem = text.strip_suffix('-').unwrap_or(&text);
        let (word, argument) = match stem.split_once('@') {
            Some((word, number)) => (word, Some(number.parse::<f64>().ok()?)),
            None => (stem, None),
        };
        let Some(kind) = MetricKind::from_name(word) else {
            // An objective's name stands for its own metric.
            return Self::parse(
                &own_metric(ObjectiveKind::from_name(&text)?, params),
                params,
            );
        };
        let argument_fits = match (kind, argument) {
            (Ams, None) => false,
            (_, None) => true,
            (Ndcg | Map | Precision | MultiError, Some(top)) => top >= 1.0 && top.fract() == 0.0,
            (TweedieNloglik, Some(power)) => (1.0..2.0).contains(&power),
            (BinaryError | Ams, Some(number)) => number.is_finite(),
            _ => false,
        };
        let empty_scores_zero = stem.len() < text.len();
        let name = match params.is_xgboost() {
            true => text.clone(),
            false => format!("{}{}", kind.name(), &text[word.len()..]),
        };
        (argument_fits && (!empty_scores_zero || matches!(kind, Ndcg | Map))).then_some(Self {
            kind,
            name,
            argument,
            empty_scores_zero,
        })
    }
}

/// The metric that goes with an objective, as the dialect names it.
fn own_metric(objective: ObjectiveKind, params: &Params) -> String {
    use ObjectiveKind::*;
    let ranking = |name: &str| match params.lambdarank_pair_method {
        PairMethod::TopK if params.is_xgboost() => format!("{name}@{}", params.pairs_per_row()),
        _ => name.to_owned(),
    };
    let name = match (objective, params.is_xgboost()) {
        (RankPairwise | RankNdcg, _) => return ranking("ndcg"),
        (RankMap, _) => return ranking("map"),
        (Tweedie, true) => return format!("tweedie-nloglik@{}", params.tweedie_variance_power),
        (Regression | CrossEntropy, true) => "rmse",
        (L1, true) => "mae",
        (Poisson, true) => "poisson-nloglik",
        (Gamma, true) => "gamma-deviance",
        (Multiclass, true) => "mlogloss",
        (Binary | LogitRaw, true) | (LogitRaw, false) => "logloss",
        (Hinge, _) => "error",
        (SquaredLogError, _) => "rmsle",
        (PseudoHuber, _) => "mphe",
        (Cox, _) => "cox-nloglik",
        (Aft, _) => "aft-nloglik",
        _ => objective.name(),
    };
    name.to_owned()
}

impl Params {
    /// The metrics to report, each once: those named, or else the objective's own.
    pub fn metrics(&self) -> Vec<MetricChoice> {
        let own = [own_metric(self.objective, self)];
        let names = match self.metric.is_empty() {
            true => &own[..],
            false => &self.metric,
        };
        let mut choices = Vec::new();
        for choice in names
            .iter()
            .filter_map(|name| MetricChoice::parse(name, self))
        {
            if choice.kind != MetricKind::Custom && !choices.contains(&choice) {
                choices.push(choice);
            }
        }
        choices
    }

    /// `lambdarank_num_pair_per_sample`, or its default for the pair method.
    pub fn pairs_per_row(&self) -> usize {
        match (
            self.lambdarank_num_pair_per_sample,
            self.lambdarank_pair_method,
        ) {
            (0, PairMethod::TopK) => 32,
            (0, PairMethod::Mean) => 1,
            (count, _) => count,
        }
    }

    pub(super) fn metric_listing(&self) -> String {
        let names: Vec<_> = self
            .metrics()
            .into_iter()
            .map(|choice| choice.name)
            .collect();
        match names.is_empty() {
            true => MetricKind::Custom.name().to_owned(),
            false => names.join(","),
        }
    }

    /// Each name in `metric` that is no metric, with advice.
    pub(super) fn unknown_metrics(&self) -> impl Iterator<Item = (&String, String)> {
        let unknown = |name: &&String| MetricChoice::parse(name, self).is_none();
        self.metric.iter().filter(unknown).map(|name| {
            let known = MetricKind::ALL.iter().flat_map(|kind| kind.spellings());
            let advice = match name.contains('@') || name == "ams" {
                true => Some("check the name and the number after its @".into()),
                false => did_you_mean(name, known),
            };
            (
                name,
                advice.unwrap_or_else(|| "see the list of metrics".into()),
            )
        })
    }
}
