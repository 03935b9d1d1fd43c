//! Every metric, and which of them the parameters ask for.

use super::descriptor::{Domain, described};
use super::names::did_you_mean;
use super::{ObjectiveKind, PairMethod, Params};

/// Everything about a metric but its arithmetic, which is in `crate::metric`.
#[derive(Clone, Copy)]
pub struct MetricDescriptor {
    pub higher_is_better: bool,
    pub labels: Domain,
    /// The parameters that it reads. The first is its argument, unless one follows an `@`.
    pub parameters: &'static str,
    /// The least probability or mean whose log is taken.
    pub log_floor: f64,
}

impl MetricDescriptor {
    /// Whether the metric reads this parameter.
    pub fn reads(&self, parameter: &str) -> bool {
        self.parameters.split(' ').any(|name| name == parameter)
    }
}

/// What a row does not say.
const DEFAULT: MetricDescriptor = MetricDescriptor {
    higher_is_better: false,
    labels: Domain::Real,
    parameters: "",
    log_floor: 1e-15f32 as f64,
};

described! {
/// A metric. Its first name is the canonical one.
MetricKind: MetricDescriptor = DEFAULT;

L2 = "l2 mean_squared_error mse regression_l2 regression" {}
Rmse = "rmse root_mean_squared_error l2_root" {}
L1 = "l1 mean_absolute_error mae regression_l1" {}
Quantile = "quantile" { parameters: "alpha", }
Expectile = "expectile" { parameters: "alpha", }
Mape = "mape mean_absolute_percentage_error" {}
Huber = "huber" { parameters: "alpha", }
Fair = "fair" { parameters: "fair_c", }
Poisson = "poisson" { log_floor: 1e-10f32 as f64, }
Gamma = "gamma" { labels: Domain::Above(0.0), }
GammaDeviance = "gamma_deviance" { labels: Domain::Above(0.0), }
Tweedie = "tweedie" { parameters: "tweedie_variance_power", log_floor: 1e-10f32 as f64, }
R2 = "r2" { higher_is_better: true, }
BinaryLogloss = "binary_logloss binary logloss" {} + xgboost { log_floor: 1e-16, }
BinaryError = "binary_error error" {}
Auc = "auc" { higher_is_better: true, }
AveragePrecision = "average_precision" { higher_is_better: true, }
AucMu = "auc_mu" { higher_is_better: true, labels: Domain::Classes, parameters: "auc_mu_weights", }
MultiLogloss = "multi_logloss multiclass softmax multiclassova multiclass_ova ova ovr mlogloss" {
    labels: Domain::Classes,
} + xgboost { log_floor: 1e-16, }
MultiError = "multi_error merror" { labels: Domain::Classes, parameters: "multi_error_top_k", }
CrossEntropy = "cross_entropy xentropy" { labels: Domain::Probability, log_floor: 1e-12, }
CrossEntropyLambda = "cross_entropy_lambda xentlambda" {
    labels: Domain::Probability, log_floor: 1e-12,
}
KullbackLeibler = "kullback_leibler kldiv" { labels: Domain::Probability, log_floor: 1e-12, }
Ndcg = "ndcg lambdarank rank_xendcg xendcg xe_ndcg xe_ndcg_mart xendcg_mart" {
    higher_is_better: true, parameters: "label_gain",
}
Map = "map mean_average_precision" { higher_is_better: true, }
Rmsle = "rmsle" { labels: Domain::Above(-1.0), }
PseudoHuber = "mphe pseudo_huber" { parameters: "huber_slope", }
AucPr = "aucpr" { higher_is_better: true, }
Precision = "pre" { higher_is_better: true, }
Ams = "ams" { higher_is_better: true, }
PoissonNloglik = "poisson-nloglik" { labels: Domain::NotNegative, } + xgboost { log_floor: 1e-16, }
GammaNloglik = "gamma-nloglik" {}
MeanGammaDeviance = "gamma-deviance" { labels: Domain::NotNegative, }
TweedieNloglik = "tweedie-nloglik" {
    parameters: "tweedie_variance_power",
} + xgboost { log_floor: 1e-16, }
CoxNloglik = "cox-nloglik" {}
AftNloglik = "aft-nloglik" { parameters: "aft_loss_distribution aft_loss_distribution_scale", }
IntervalAccuracy = "interval-regression-accuracy" { higher_is_better: true, }
Nll = "nll negative_log_likelihood" {}
Crps = "crps" {}
Custom = "custom none null na" {}
}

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

    /// The metric's descriptor in the dialect of `params`.
    pub(crate) fn descriptor(&self, params: &Params) -> &'static MetricDescriptor {
        self.kind.descriptor_in(params.dialect)
    }

    /// The number after `@`, or else the value of the metric's first parameter.
    pub(crate) fn argument_in(&self, params: &Params) -> Option<f64> {
        let name = self.descriptor(params).parameters.split(' ').next()?;
        let value = || super::find(name)?.value(params).items().first()?.number();
        self.argument.or_else(value)
    }

    /// For a ranking metric, each cut-off in ascending order, and the name to report it under.
    pub(crate) fn cutoffs(&self, params: &Params) -> Vec<(usize, String)> {
        let cutoff = match self.argument {
            Some(cutoff) => cutoff as usize,
            None if matches!(self.kind, MetricKind::Auc | MetricKind::AucPr) => usize::MAX,
            // XGBoost cuts a list at 32, unless the metric is the default for random pairs.
            None if params.is_xgboost() && params.metric.is_empty() => usize::MAX,
            None if params.is_xgboost() => 32,
            None => {
                let minus = if self.empty_scores_zero { "-" } else { "" };
                let named = |&cutoff| (cutoff, format!("{}@{cutoff}{minus}", self.kind.name()));
                let listed = Some(&params.eval_at[..]).filter(|listed| !listed.is_empty());
                return listed
                    .unwrap_or(&[1, 2, 3, 4, 5])
                    .iter()
                    .map(named)
                    .collect();
            }
        };
        vec![(cutoff, self.name.clone())]
    }
}

/// An objective's default metric. XGBoost puts the objective's setting in some of the names.
fn own_metric(objective: ObjectiveKind, params: &Params) -> String {
    let descriptor = objective.descriptor_in(params.dialect);
    let pairs_top_rows = descriptor.reads("lambdarank_pair_method")
        && params.lambdarank_pair_method == PairMethod::TopK;
    match descriptor.metric {
        name @ "tweedie-nloglik" => format!("{name}@{}", params.tweedie_variance_power),
        name if pairs_top_rows && params.is_xgboost() => {
            format!("{name}@{}", params.pairs_per_row())
        }
        name => name.to_owned(),
    }
}

impl Params {
    /// The metrics to report, each once: those named, or else the objective's own.
    pub(crate) fn metrics(&self) -> Vec<MetricChoice> {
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
    pub(crate) fn pairs_per_row(&self) -> usize {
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
