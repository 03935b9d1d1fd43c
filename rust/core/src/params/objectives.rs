//! Every objective, described once. CONTRIBUTING.md shows how to add one.

use super::descriptor::{Descriptor, Domain, Family, Loss, Problem, Start, Transform, described};
use super::{Dialect, Likelihood, Params};
use crate::math::{exp, ln};

/// The least mean whose log is taken for a start score.
const LEAST_MEAN: f64 = 1e-15;
const LOG_MEAN: Start = Start::FromMean(|mean| ln(if mean > 0.0 { mean } else { LEAST_MEAN }));

type Group = Option<(&'static str, &'static [[&'static str; 3]])>;
const LOSS_GROUP: Group = Some((
    "reg_loss_param",
    &[["scale_pos_weight", "scale_pos_weight", "1"]],
));
const RANK_GROUP: Group = Some((
    "lambdarank_param",
    &[["lambdarank_pair_method", "lambdarank_pair_method", "topk"]],
));
const PAIR_PARAMETERS: &str = "lambdarank_norm lambdarank_pair_method lambdarank_unbiased \
    lambdarank_num_pair_per_sample lambdarank_score_normalization";

/// What a row does not say.
const DEFAULT: Descriptor = Descriptor {
    problem: Problem::Regression,
    family: Family::Pointwise(|_, _| Loss::Squared),
    labels: Domain::Real,
    fits_log1p: false,
    has_levels: false,
    has_cumulative_levels: false,
    start: Start::FromMean(|mean| mean),
    transform: Transform::Identity,
    metric: "",
    parameters: "",
    allows_prediction_early_stop: false,
    lightgbm_stand_in: None,
    xgboost_stand_in: None,
    xgboost_group: None,
};

described! {
/// An objective. Its first name is the canonical one, and those with a colon are XGBoost's.
ObjectiveKind: Descriptor = DEFAULT;

Regression = "regression regression_l2 l2 mean_squared_error mse l2_root root_mean_squared_error \
              rmse reg:squarederror reg:linear" {
    metric: "l2", parameters: "reg_sqrt", xgboost_group: LOSS_GROUP,
} + xgboost { metric: "rmse", parameters: "reg_sqrt scale_pos_weight", }

L1 = "regression_l1 l1 mean_absolute_error mae reg:absoluteerror" {
    family: Family::Pointwise(|_, _| Loss::Absolute),
    start: Start::Percentile, metric: "l1", parameters: "reg_sqrt",
} + xgboost { metric: "mae", }

Huber = "huber" {
    family: Family::Pointwise(|params, _| Loss::Huber(params.alpha_of(0))),
    metric: "huber", parameters: "alpha", xgboost_stand_in: Some("reg:squarederror"),
}

Fair = "fair" {
    family: Family::Pointwise(|params, _| Loss::Fair(params.fair_c)),
    metric: "fair", parameters: "fair_c reg_sqrt", xgboost_stand_in: Some("reg:squarederror"),
}

Poisson = "poisson count:poisson" {
    family: Family::Pointwise(|params, _| Loss::Poisson(exp(params.poisson_max_delta_step))),
    labels: Domain::NotNegative, start: LOG_MEAN, transform: Transform::Exp,
    metric: "poisson", parameters: "poisson_max_delta_step",
    xgboost_group: Some(("poisson_regression_param",
        &[["max_delta_step", "poisson_max_delta_step", "0.7"]])),
} + xgboost { metric: "poisson-nloglik", }

Quantile = "quantile reg:quantileerror" {
    // LightGBM holds the level in single precision, which decides ties between rows.
    family: Family::Pointwise(|params, output| Loss::Pinball(params.alpha_of(output) as f32 as f64)),
    has_levels: true, start: Start::Percentile, metric: "quantile", parameters: "alpha reg_sqrt",
    xgboost_group: Some(("quantile_loss_param", &[["quantile_alpha", "alpha", "0.5"]])),
}

Expectile = "expectile reg:expectileerror" {
    family: Family::Pointwise(|params, output| Loss::Expectile(params.alpha_of(output))),
    has_levels: true, start: Start::NewtonStepFromMean, metric: "expectile", parameters: "alpha",
    lightgbm_stand_in: Some("regression"),
    xgboost_group: Some(("expectile_loss_param", &[["expectile_alpha", "alpha", "0.5"]])),
} + xgboost { has_cumulative_levels: true, }

Mape = "mape mean_absolute_percentage_error" {
    family: Family::Pointwise(|_, _| Loss::Relative), start: Start::Percentile,
    metric: "mape", parameters: "reg_sqrt", xgboost_stand_in: Some("reg:squarederror"),
}

Gamma = "gamma reg:gamma" {
    family: Family::Pointwise(|_, _| Loss::Gamma),
    labels: Domain::NotNegative, start: LOG_MEAN, transform: Transform::Exp,
    metric: "gamma", xgboost_group: LOSS_GROUP,
} + xgboost { labels: Domain::Above(0.0), metric: "gamma-deviance", parameters: "scale_pos_weight", }

Tweedie = "tweedie reg:tweedie" {
    family: Family::Pointwise(|params, _| Loss::Tweedie(params.tweedie_variance_power)),
    labels: Domain::NotNegative, start: LOG_MEAN, transform: Transform::Exp,
    metric: "tweedie", parameters: "tweedie_variance_power",
    xgboost_group: Some(("tweedie_regression_param",
        &[["tweedie_variance_power", "tweedie_variance_power", "1.5"]])),
} + xgboost { metric: "tweedie-nloglik", }

Binary = "binary binary:logistic" {
    problem: Problem::Binary, family: Family::Pointwise(|params, _| Loss::Logistic(params.sigmoid)),
    labels: Domain::Binary, start: Start::LogOdds, transform: Transform::Logistic,
    metric: "binary_logloss", allows_prediction_early_stop: true, xgboost_group: LOSS_GROUP,
    parameters: "sigmoid is_unbalance scale_pos_weight pos_bagging_fraction neg_bagging_fraction",
} + xgboost { labels: Domain::Probability, metric: "logloss", }

Multiclass = "multiclass softmax multi:softprob multi:softmax" {
    problem: Problem::Multiclass, family: Family::Softmax,
    labels: Domain::Classes, start: Start::LogShares, transform: Transform::Softmax,
    metric: "multi_logloss", allows_prediction_early_stop: true,
    xgboost_group: Some(("softmax_multiclass_param", &[["num_class", "num_class", ""]])),
} + xgboost { start: Start::CentredLogShares, metric: "mlogloss", }

MulticlassOva = "multiclassova multiclass_ova ova ovr" {
    problem: Problem::Multiclass,
    family: Family::Pointwise(|params, _| Loss::Logistic(params.sigmoid)),
    labels: Domain::Classes, start: Start::LogOdds, transform: Transform::Logistic,
    metric: "multi_logloss", parameters: "sigmoid is_unbalance scale_pos_weight",
    allows_prediction_early_stop: true, xgboost_stand_in: Some("binary:logistic"),
}

CrossEntropy = "cross_entropy xentropy reg:logistic" {
    family: Family::Pointwise(|_, _| Loss::Logistic(1.0)),
    labels: Domain::Probability, start: Start::LogOdds, transform: Transform::Logistic,
    metric: "cross_entropy", xgboost_group: LOSS_GROUP,
} + xgboost { metric: "rmse", parameters: "scale_pos_weight", }

CrossEntropyLambda = "cross_entropy_lambda xentlambda" {
    family: Family::Pointwise(|_, _| Loss::Exposure), labels: Domain::Probability,
    start: Start::FromMean(|mean| ln((exp(mean) - 1.0).max(LEAST_MEAN))),
    transform: Transform::Softplus, metric: "cross_entropy_lambda",
}

LambdaRank = "lambdarank" {
    problem: Problem::Ranking, family: Family::LambdaRank, start: Start::Constant(0.0),
    metric: "ndcg", allows_prediction_early_stop: true, xgboost_stand_in: Some("rank:ndcg"),
    parameters: "sigmoid label_gain lambdarank_norm lambdarank_truncation_level \
                 lambdarank_position_bias_regularization",
}

RankXendcg = "rank_xendcg xendcg xe_ndcg xe_ndcg_mart xendcg_mart" {
    problem: Problem::Ranking, family: Family::Xendcg, start: Start::Constant(0.0),
    metric: "ndcg", allows_prediction_early_stop: true, xgboost_stand_in: Some("rank:ndcg"),
}

// XGBoost takes Newton steps on the label's own scale, which stall when the labels are large. The
// same loss is plain squared error on the log scale.
SquaredLogError = "squared_log_error reg:squaredlogerror" {
    labels: Domain::Above(-1.0), fits_log1p: true,
    metric: "rmsle", lightgbm_stand_in: Some("regression"),
} + xgboost {
    family: Family::Pointwise(|_, _| Loss::SquaredLog), fits_log1p: false, start: Start::NewtonStep,
}

PseudoHuber = "pseudo_huber reg:pseudohubererror" {
    family: Family::Pointwise(|params, _| Loss::PseudoHuber(params.huber_slope)),
    start: Start::Percentile, metric: "mphe", parameters: "huber_slope",
    lightgbm_stand_in: Some("regression"),
    xgboost_group: Some(("pseudo_huber_param", &[["huber_slope", "huber_slope", "1"]])),
} + xgboost { start: Start::NewtonStepOrMedian, }

Hinge = "hinge binary:hinge" {
    problem: Problem::Binary, family: Family::Pointwise(|_, _| Loss::Hinge), labels: Domain::Binary,
    // Within the margin, or one class would have no gradient and no tree could split.
    start: Start::FromMean(|mean| 2.0 * mean - 1.0), transform: Transform::Step, metric: "error",
} + xgboost { start: Start::FromMean(|mean| f64::from(mean > 0.5)), }

LogitRaw = "logitraw binary:logitraw" {
    problem: Problem::Binary, family: Family::Pointwise(|_, _| Loss::Logistic(1.0)),
    labels: Domain::Binary, start: Start::LogOdds,
    metric: "logloss", parameters: "is_unbalance scale_pos_weight",
    lightgbm_stand_in: Some("regression"), xgboost_group: LOSS_GROUP,
} + xgboost { labels: Domain::Probability, start: Start::FromMean(|mean| mean), }

Cox = "cox survival:cox" {
    problem: Problem::Hazard, family: Family::Cox, start: Start::Constant(0.0),
    transform: Transform::Exp, metric: "cox-nloglik", lightgbm_stand_in: Some("poisson"),
}

Aft = "aft survival:aft" {
    family: Family::Aft, start: Start::MeanLogTime, transform: Transform::Exp,
    metric: "aft-nloglik", parameters: "aft_loss_distribution aft_loss_distribution_scale",
    lightgbm_stand_in: Some("poisson"),
    xgboost_group: Some(("aft_loss_param", &[
        ["aft_loss_distribution", "aft_loss_distribution", "normal"],
        ["aft_loss_distribution_scale", "aft_loss_distribution_scale", "1"],
    ])),
} + xgboost { start: Start::Constant(-std::f64::consts::LN_2), }

RankPairwise = "rank_pairwise rank:pairwise" {
    problem: Problem::Ranking, family: Family::LambdaRank, start: Start::Constant(0.0),
    metric: "ndcg", parameters: PAIR_PARAMETERS,
    lightgbm_stand_in: Some("lambdarank"), xgboost_group: RANK_GROUP,
}

RankNdcg = "rank_ndcg rank:ndcg" {
    problem: Problem::Ranking, family: Family::LambdaRank, start: Start::Constant(0.0),
    metric: "ndcg", lightgbm_stand_in: Some("lambdarank"), xgboost_group: RANK_GROUP,
    parameters: "label_gain lambdarank_norm lambdarank_pair_method lambdarank_unbiased \
                 lambdarank_num_pair_per_sample lambdarank_score_normalization",
}

RankMap = "rank_map rank:map" {
    problem: Problem::Ranking, family: Family::LambdaRank, start: Start::Constant(0.0),
    metric: "map", parameters: PAIR_PARAMETERS,
    lightgbm_stand_in: Some("lambdarank"), xgboost_group: RANK_GROUP,
}

Normal = "normal" { family: Family::Distribution(Likelihood::Normal), metric: "nll", }

StudentT = "student_t" { family: Family::Distribution(Likelihood::StudentT), metric: "nll", }

GammaDistribution = "gamma_distribution" {
    family: Family::Distribution(Likelihood::Gamma),
    labels: Domain::Above(0.0), transform: Transform::Exp, metric: "nll",
}

NegativeBinomial = "negative_binomial" {
    family: Family::Distribution(Likelihood::NegativeBinomial),
    labels: Domain::Counts, transform: Transform::Exp, metric: "nll",
}

Custom = "custom none null na" {
    family: Family::Custom, start: Start::Constant(0.0),
    metric: "custom", xgboost_stand_in: Some("reg:squarederror"),
}
}

impl ObjectiveKind {
    /// Its descriptor, for the fields that are the same in both dialects.
    pub(crate) fn descriptor(self) -> &'static Descriptor {
        self.descriptor_in(Dialect::LightGbm)
    }

    /// Whether it has one output for each of `num_class` classes.
    pub fn is_multiclass(self) -> bool {
        self.descriptor().problem == Problem::Multiclass
    }

    /// Whether labels are classes, so that folds should be stratified.
    pub fn is_classification(self) -> bool {
        self.is_multiclass() || self.descriptor().problem == Problem::Binary
    }

    /// Whether it compares the rows within each query.
    pub fn is_ranking(self) -> bool {
        self.descriptor().problem == Problem::Ranking
    }

    /// The family of distributions that it fits, if it fits more than a mean or some levels.
    pub(crate) fn likelihood(self) -> Option<Likelihood> {
        match self.descriptor().family {
            Family::Distribution(likelihood) => Some(likelihood),
            _ => None,
        }
    }

    /// The names of the objectives that fit a distribution, for messages.
    pub(crate) fn distribution_names() -> String {
        let kinds = Self::ALL.iter().filter(|kind| kind.likelihood().is_some());
        Vec::from_iter(kinds.map(|kind| kind.name())).join(" or ")
    }

    /// Whether XGBoost's model files hold its levels as gaps.
    pub(crate) fn has_cumulative_levels_in_xgboost(self) -> bool {
        self.descriptor_in(Dialect::XgBoost).has_cumulative_levels
    }

    /// Its name in XGBoost, or that of its stand-in.
    pub(crate) fn xgboost_name(self) -> Option<&'static str> {
        let own = self.spellings().find(|name| name.contains(':'));
        own.or(self.descriptor().xgboost_stand_in)
    }
}

impl Descriptor {
    /// Whether the objective reads this parameter, which only some do.
    pub fn reads(&self, parameter: &str) -> bool {
        self.parameters.split(' ').any(|name| name == parameter)
    }
}

impl Params {
    /// The objective's descriptor in this fit's dialect.
    pub(crate) fn descriptor(&self) -> &'static Descriptor {
        self.objective.descriptor_in(self.dialect)
    }

    /// The objective's name in this fit's dialect, for messages.
    pub(crate) fn objective_name(&self) -> &'static str {
        let is_xgboost_name = |name: &&str| self.is_xgboost() && name.contains(':');
        let name = self.objective.spellings().find(is_xgboost_name);
        name.unwrap_or(self.objective.name())
    }

    /// One output's value of `alpha`.
    pub(crate) fn alpha_of(&self, output: usize) -> f64 {
        *self
            .alpha
            .get(output)
            .or(self.alpha.first())
            .unwrap_or(&0.9)
    }
}
