//! XGBoost's names, meanings and defaults, mapped onto the same table.

use super::names::did_you_mean;
use super::value::Setting;
use super::*;
use crate::{ensure, fail};

/// XGBoost's names for a parameter, and ours.
pub(super) const RENAMED: &[(&str, &str)] = &[
    ("booster", "boosting"),
    ("eta learning_rate", "learning_rate"),
    ("gamma min_split_loss", "min_gain_to_split"),
    ("min_child_weight", "min_sum_hessian_in_leaf"),
    ("max_leaves", "num_leaves"),
    ("lambda reg_lambda", "lambda_l2"),
    ("alpha reg_alpha", "lambda_l1"),
    ("subsample", "bagging_fraction"),
    ("colsample_bytree", "feature_fraction"),
    ("colsample_bylevel", "feature_fraction_bylevel"),
    ("colsample_bynode", "feature_fraction_bynode"),
    ("rate_drop", "drop_rate"),
    ("sample_type", "uniform_drop"),
    ("quantile_alpha expectile_alpha", "alpha"),
    ("lambdarank_normalization", "lambdarank_norm"),
    ("eval_metric", "metric"),
    ("nthread n_jobs", "num_threads"),
    ("seed random_state", "seed"),
    ("verbosity silent", "verbosity"),
    ("device", "device_type"),
    ("gpu_device_id gpu_id", "gpu_device_id"),
    ("updater", "linear_updater"),
    ("updater", "tree_updater"),
    ("top_k", "linear_top_k"),
    ("tolerance", "linear_tolerance"),
];

/// Parameters that have the same name in both.
pub(super) const SHARED: &str = "objective num_class base_score boost_from_average max_depth \
    max_delta_step max_bin grow_policy tree_method num_parallel_tree sampling_method \
    scale_pos_weight monotone_constraints interaction_constraints max_cat_to_onehot \
    max_cat_threshold skip_drop one_drop normalize_type feature_selector tweedie_variance_power \
    huber_slope aft_loss_distribution aft_loss_distribution_scale lambdarank_pair_method \
    lambdarank_num_pair_per_sample lambdarank_score_normalization lambdarank_unbiased \
    lambdarank_bias_norm ndcg_exp_gain feature_weights process_type refresh_leaf \
    gpu_platform_id multi_strategy";

/// Parameters that pick an implementation in XGBoost, or that the data already says.
pub(super) const IGNORED: &str = "validate_parameters predictor n_gpus \
    fail_on_invalid_gpu_id use_rmm seed_per_iteration max_cached_hist_node sketch_eps \
    sparse_threshold single_precision_histogram deterministic_histogram debug_synchronize \
    extmem_single_page max_row_perbatch opt_dense_col num_feature num_target \
    use_label_encoder enable_categorical";

/// Our name for a parameter of XGBoost's.
pub(super) fn native_name(name: &str) -> Option<&'static str> {
    let renamed = RENAMED
        .iter()
        .find(|(names, _)| names.split(' ').any(|known| known == name));
    let shared = || SHARED.split(' ').find(|&known| known == name);
    renamed.map(|&(_, native)| native).or_else(shared)
}

impl Params {
    /// Whether a fit can take a new value of this parameter of XGBoost's, and need not start again.
    pub fn xgboost_changes_between_rounds(name: &str) -> bool {
        let names = "eta gamma lambda alpha max_depth max_leaves min_child_weight subsample \
            colsample_bytree colsample_bylevel colsample_bynode";
        (names.split(' ')).any(|known| native_name(known) == native_name(name))
    }

    /// The value of one of XGBoost's parameters, as XGBoost spells it.
    pub(crate) fn xgboost_text(&self, name: &str) -> String {
        match name {
            "objective" if self.origin.predicts_class => "multi:softmax".to_owned(),
            "objective" => self.objective_name().to_owned(),
            "booster" if self.boosting == Boosting::Gbdt => "gbtree".to_owned(),
            _ => (native_name(name).and_then(find))
                .map_or_else(String::new, |info| info.value(self).to_string()),
        }
    }
}

pub(super) fn defaults() -> Params {
    let mut params = Params {
        dialect: Dialect::XgBoost,
        learning_rate: 0.3,
        grow_policy: GrowPolicy::Depthwise,
        max_depth: 6,
        num_leaves: 64,
        min_data_in_leaf: 0,
        min_sum_hessian_in_leaf: 1.0,
        lambda_l2: 1.0,
        max_bin: 256,
        sketch_size: 10,
        min_data_in_bin: 1,
        feature_pre_filter: false,
        min_data_per_group: 1,
        max_cat_threshold: 64,
        cat_l2: 0.0,
        cat_smooth: 0.0,
        drop_rate: 0.0,
        skip_drop: 0.0,
        max_drop: 0,
        xgboost_dart_mode: true,
        uniform_drop: true,
        verbosity: 0,
        ..Params::default()
    };
    params.origin.takes_xgboost_names = true;
    params.derive_seeds();
    params
}

/// Turns XGBoost's pairs into assignments. A later pair beats an earlier one, but metrics add up.
pub(super) fn translate(
    params: &mut Params,
    pairs: &[(String, Value)],
    warnings: &mut Vec<String>,
) -> Result<Vec<Assignment>> {
    let mut assignments = Vec::new();
    let mut metrics = params.metric.clone();
    for (name, value) in pairs.iter().filter(|(_, value)| !value.is_blank()) {
        let word = value.word();
        let flag = || match bool::read(value, &info::Range::ANY) {
            Ok(flag) => Ok(flag),
            Err(wanted) => fail!(Parameter, "{name} must be {wanted}, not {}", value.quoted()),
        };
        let native = native_name(name).unwrap_or_default();
        let (native, value) = match (name.as_str(), word.as_str()) {
            ("objective", _) => {
                params.origin.predicts_class = word == "multi:softmax";
                (native, value.clone())
            }
            ("eval_metric", _) => {
                metrics.extend(value.items().iter().map(Value::to_string));
                (native, metrics.to_value())
            }
            ("disable_default_eval_metric", _) => {
                metrics.retain(|metric| metric != "custom");
                metrics.extend(flag()?.then(|| "custom".to_owned()));
                ("metric", metrics.to_value())
            }
            ("silent", _) => (native, Value::Int(-i64::from(flag()?))),
            ("verbosity", "0" | "1" | "2" | "3") => {
                (native, Value::Int(value.whole().unwrap_or(1) - 1))
            }
            ("verbosity", _) => fail!(Parameter, "verbosity must be 0, 1, 2 or 3, not {word}"),
            // A saved configuration writes "not set" in this way.
            ("lambdarank_num_pair_per_sample", "4294967295") => (native, Value::Int(0)),
            ("num_class", "0") => (native, Value::Int(1)),
            ("max_leaves", "0") => {
                params.origin.given.retain(|given| given.0 != native);
                params.derive_num_leaves();
                continue;
            }
            ("max_depth" | "max_delta_step", _) if word.starts_with('-') => {
                fail!(Parameter, "{name} must be at least 0, not {word}")
            }
            ("grow_policy", "0") => (native, "depthwise".into()),
            ("grow_policy", "1") => (native, "lossguide".into()),
            ("sample_type", "uniform" | "weighted") => (native, (word == "uniform").into()),
            ("sample_type", _) => {
                fail!(
                    Parameter,
                    "sample_type must be uniform or weighted, not '{word}'"
                )
            }
            ("device", _) => {
                let (kind, ordinal) = word.split_once(':').unwrap_or((&word, ""));
                if let Some(info) = find("gpu_device_id").filter(|_| kind != word) {
                    let Ok(ordinal) = ordinal.parse() else {
                        fail!(
                            Parameter,
                            "device must be cpu, cuda or cuda:<number>, not '{word}'"
                        )
                    };
                    assignments.push(Assignment::new(info, name, Value::Int(ordinal)));
                }
                (native, kind.into())
            }
            ("tree_method", "gpu_hist") | ("updater", "grow_gpu_hist" | "grow_gpu_approx") => {
                ("device_type", "cuda".into())
            }
            ("updater", "grow_colmaker" | "grow_colmaker,prune") => ("tree_method", "exact".into()),
            ("updater", "grow_histmaker") => ("tree_method", "approx".into()),
            ("updater", "grow_quantile_histmaker") => ("tree_method", "hist".into()),
            ("updater", "shotgun" | "coord_descent") => (native, value.clone()),
            ("updater", _) if TreeUpdater::from_name(&word.replace(' ', "")).is_some() => {
                ("tree_updater", word.replace(' ', "").as_str().into())
            }
            ("sketch_size", _) => ("sketch_size", value.clone()),
            ("default_direction", "learn") => continue,
            ("updater" | "default_direction", _) => {
                fail!(
                    Parameter,
                    "{name}={word} is not supported; leave {name} at its default"
                )
            }
            _ if IGNORED.split(' ').any(|known| known == name) => continue,
            _ => (native, value.clone()),
        };
        match find(native) {
            Some(info) => assignments.push(Assignment::new(info, name, value)),
            None => warnings.push(unknown(name)),
        }
    }
    Ok(assignments)
}

fn unknown(name: &str) -> String {
    let renamed = RENAMED.iter().flat_map(|(names, _)| names.split(' '));
    let native = (find(name).map(|info| info.name)).or_else(|| catboost::native_name(name));
    let advice = match RENAMED.iter().find(|row| Some(row.1) == native) {
        Some((names, _)) => Some(format!("XGBoost calls it {}", names.replace(' ', " or "))),
        None if native == Some("num_iterations") => Some("pass num_boost_round to train".into()),
        None if native == Some("validation_fraction") => {
            Some("pass validation data as evals or eval_set".into())
        }
        None if native.and_then(native_name).is_some() => {
            native.map(|shared| format!("XGBoost calls it {shared}"))
        }
        None => did_you_mean(name, renamed.chain(SHARED.split(' '))),
    };
    let advice = advice.unwrap_or_else(|| "remove it, or see the parameter reference".into());
    format!("unknown parameter {name} is ignored; {advice}")
}

/// Sets the defaults that depend on other parameters.
pub(super) fn derive_defaults(params: &mut Params) -> Result<()> {
    let is_linear = params.boosting == Boosting::Linear;
    let is_poisson = params.objective == ObjectiveKind::Poisson;
    if !params.was_given("learning_rate") {
        params.learning_rate = if is_linear { 0.5 } else { 0.3 };
    }
    if !params.was_given("lambda_l2") {
        params.lambda_l2 = if is_linear { 0.0 } else { 1.0 };
    }
    if !params.was_given("max_delta_step") {
        params.max_delta_step = if is_poisson { 0.7 } else { 0.0 };
    }
    if is_poisson {
        params.poisson_max_delta_step = params.max_delta_step;
    }
    if !params.was_given("objective") {
        params.origin.predicts_class = params.num_class > 1;
        params.objective = match params.num_class {
            1 => ObjectiveKind::Regression,
            _ => ObjectiveKind::Multiclass,
        };
    }
    params.bagging_freq = usize::from(params.bagging_fraction < 1.0);
    params.min_data_in_leaf = 0;
    let levels = format!("{}_alpha", params.objective.name());
    ensure!(
        !params.descriptor().has_levels || params.name_used("alpha") == levels,
        Parameter,
        "objective {} needs {levels}, and no other list of levels",
        params.objective_name()
    );
    Ok(())
}
