//! Warnings for parameters that were set but can change nothing.

use super::*;

pub(super) fn warnings(params: &Params) -> Vec<String> {
    let defaults = match params.origin.takes_xgboost_names {
        true => xgboost::defaults(),
        false => Params::default(),
    };
    let unused = params.origin.given.iter().filter_map(|(name, used)| {
        let (fix, info) = (fix_if_unused(name, params)?, find(name)?);
        let value = info.value(params);
        (value != info.value(&defaults)).then(|| format!("{used}={value} has no effect; {fix}"))
    });
    let unknown = params
        .unknown_metrics()
        .map(|(name, advice)| format!("unknown metric {name} is ignored; {advice}"));
    unused.chain(unknown).collect()
}

/// What would give this parameter an effect, if it has none now.
fn fix_if_unused(name: &str, params: &Params) -> Option<String> {
    let unless = |is_used: bool, fix: &str| (!is_used).then(|| fix.to_owned());
    let metrics = params.metrics();
    let is_for_metric = |metric: &MetricChoice| metric.descriptor(params).reads(name);
    let other_objectives = || {
        let reads = |kind: &&ObjectiveKind| kind.descriptor_in(params.dialect).reads(name);
        let names = Vec::from_iter(
            ObjectiveKind::ALL
                .iter()
                .filter(reads)
                .map(|kind| kind.name()),
        );
        let is_used = names.is_empty()
            || params.descriptor().reads(name)
            || metrics.iter().any(is_for_metric);
        unless(
            is_used,
            &format!("it is for objective {}", names.join(" or ")),
        )
    };
    let is_goss = params.data_sample_strategy == SampleStrategy::Goss;
    let is_linear = params.boosting == Boosting::Linear;
    let by_class = params.pos_bagging_fraction < 1.0 || params.neg_bagging_fraction < 1.0;
    let has_fraction = params.bagging_fraction < 1.0 || by_class;
    let needs_frequency = || match is_goss {
        true => Some("goss samples rows itself, so remove it".into()),
        false => unless(
            params.bagging_freq > 0,
            "set bagging_freq (subsample_freq) to 1 as well",
        ),
    };
    let shapes_trees = |info: &ParamInfo| {
        matches!(
            info.section,
            "Trees" | "Sampling" | "Derived features" | "Constraints and costs"
        ) && !matches!(name, "lambda_l1" | "lambda_l2" | "max_delta_step")
    };
    match name {
        _ if is_linear && find(name).is_some_and(shapes_trees) => {
            Some("gblinear grows no trees, so remove it".into())
        }
        "bagging_fraction" if by_class && params.descriptor().reads("pos_bagging_fraction") => {
            Some("pos_bagging_fraction and neg_bagging_fraction replace it".into())
        }
        "bagging_fraction" => needs_frequency(),
        "pos_bagging_fraction" | "neg_bagging_fraction" => {
            other_objectives().or_else(needs_frequency)
        }
        "bagging_by_query" | "sampling_method" if has_fraction => needs_frequency(),
        "bagging_freq" | "bagging_by_query" | "sampling_method" => unless(
            has_fraction,
            "set bagging_fraction (subsample) below 1 as well",
        ),
        "feature_weights" => unless(
            params
                .feature_fraction
                .min(params.feature_fraction_bylevel)
                .min(params.feature_fraction_bynode)
                < 1.0,
            "set feature_fraction (colsample_bytree) below 1 as well",
        ),
        "top_rate" | "other_rate" => unless(is_goss, "set data_sample_strategy=goss as well"),
        "drop_rate" | "max_drop" | "skip_drop" | "xgboost_dart_mode" | "uniform_drop"
        | "one_drop" | "normalize_type" => unless(
            params.boosting == Boosting::Dart,
            match params.origin.takes_xgboost_names {
                true => "set booster=dart as well",
                false => "set boosting=dart as well",
            },
        ),
        "refresh_leaf" => unless(
            params.tree_updater.name().contains("refresh"),
            "it is for process_type=update with updater=refresh",
        ),
        "target_statistics" | "category_crosses" | "category_counts" | "arithmetic_features"
            if !is_linear =>
        {
            unless(
                params.interaction_constraints.is_empty(),
                "nothing is derived from features under interaction_constraints",
            )
        }
        "target_statistics_min_categories" => unless(
            params.target_statistics,
            "set target_statistics=true as well",
        ),
        "sketch_size" => unless(
            params.multi_strategy == MultiStrategy::MultiOutputTree,
            "set multi_strategy=multi_output_tree as well",
        ),
        "linear_lambda" => unless(params.linear_tree, "set linear_tree=true as well"),
        "monotone_constraints_method" | "monotone_penalty" => unless(
            !params.monotone_constraints.is_empty(),
            "set monotone_constraints as well",
        ),
        "zero_as_missing" => unless(params.use_missing, "remove use_missing=false"),
        "alpha" if !params.is_xgboost() => {
            other_objectives().map(|fix| fix + ", and the L1 penalty is lambda_l1")
        }
        "multi_error_top_k" => unless(
            metrics.iter().any(is_for_metric),
            "add multi_error to metric",
        ),
        "auc_mu_weights" => unless(metrics.iter().any(is_for_metric), "add auc_mu to metric"),
        "linear_updater" | "feature_selector" | "linear_top_k" | "linear_tolerance" => {
            unless(is_linear, "it is for booster=gblinear")
        }
        _ => other_objectives(),
    }
}
