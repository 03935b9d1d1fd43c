//! CatBoost's names and values, so that a message can say what to write instead.

/// CatBoost's names for a parameter, and ours. Names that LightGBM shares are aliases in the table.
pub(super) const RENAMED: &[(&str, &str)] = &[
    ("iterations", "num_iterations"),
    ("depth", "max_depth"),
    ("l2_leaf_reg", "lambda_l2"),
    ("loss_function", "objective"),
    ("custom_loss custom_metric", "metric"),
    ("rsm", "feature_fraction_bylevel"),
    ("border_count", "max_bin"),
    ("input_borders", "forcedbins_filename"),
    ("cat_features", "categorical_feature"),
    ("one_hot_max_size", "max_cat_to_onehot"),
    ("od_wait", "early_stopping_round"),
    ("eval_fraction", "validation_fraction"),
    ("classes_count", "num_class"),
    (
        "first_feature_use_penalties",
        "cegb_penalty_feature_coupled",
    ),
    ("per_object_feature_penalties", "cegb_penalty_feature_lazy"),
    ("penalties_coefficient", "cegb_tradeoff"),
    ("thread_count", "num_threads"),
    ("devices", "gpu_device_id"),
];

/// CatBoost's parameters that have no exact counterpart, and what to do instead.
pub(super) const REPLACED: &[(&str, &str)] = &[
    (
        "od_type od_pval use_best_model best_model_min_trees",
        "set early_stopping_round, which also keeps the best round",
    ),
    (
        "auto_class_weights class_weights",
        "weight the rows, or give an estimator class_weight",
    ),
    (
        "bootstrap_type bagging_temperature mvs_reg sampling_frequency sampling_unit",
        "sample rows with bagging_fraction and bagging_freq",
    ),
    (
        "simple_ctr per_feature_ctr ctr_description",
        "set target_statistics=true",
    ),
    (
        "combinations_ctr max_ctr_complexity",
        "set category_crosses",
    ),
    ("ignored_features", "leave those columns out of the data"),
    ("logging_level", "set verbosity, to -1 for silence"),
    (
        "metric_period",
        "print scores with log_evaluation(period), or in R with eval_freq",
    ),
    (
        "save_snapshot snapshot_file snapshot_interval",
        "set snapshot_freq and output_model",
    ),
    (
        "nan_mode",
        "remove it, as each split learns where missing values go",
    ),
    (
        "allow_writing_files train_dir",
        "remove it, as a fit writes no logs",
    ),
    (
        "approx_on_full_history counter_calc_method feature_border_type fold_len_multiplier \
         fold_permutation_block has_time langevin leaf_estimation_backtracking \
         leaf_estimation_iterations leaf_estimation_method model_shrink_mode model_shrink_rate \
         model_size_reg posterior_sampling score_function text_features used_ram_limit",
        "remove it, as leafwise has no such setting",
    ),
];

/// One of our parameters, the values that only CatBoost gives it, and what to write instead.
const VALUES: &[(&str, &str, &str)] = &[
    ("task", "cpu gpu", "device_type=cpu or device_type=gpu"),
    ("boosting", "plain ordered", "boosting=gbdt"),
    ("grow_policy", "symmetrictree", "grow_policy=symmetric"),
    ("objective", "logloss", "objective=binary"),
    ("objective", "crossentropy", "objective=cross_entropy"),
    ("objective", "multirmse", "objective=regression"),
    ("objective", "multiclassonevsall", "objective=multiclassova"),
    ("objective", "multiquantile", "objective=quantile"),
    ("objective", "rmsewithuncertainty", "objective=normal"),
    ("objective", "survivalaft", "objective=aft"),
    ("objective", "pairlogit", "objective=rank_pairwise"),
    ("objective", "lambdamart yetirank", "objective=lambdarank"),
];

fn row_of(table: &[(&str, &'static str)], name: &str) -> Option<&'static str> {
    let has_name = |row: &&(&str, &str)| row.0.split(' ').any(|known| known == name);
    table.iter().find(has_name).map(|row| row.1)
}

/// Our name for a parameter of CatBoost's.
pub(super) fn native_name(name: &str) -> Option<&'static str> {
    row_of(RENAMED, name)
}

/// What to do about a parameter of CatBoost's.
pub(super) fn advice(name: &str) -> Option<String> {
    match native_name(name) {
        Some(native) => Some(format!("it is CatBoost's name for {native}")),
        None => row_of(REPLACED, name).map(|fix| format!("it is CatBoost's, so {fix}")),
    }
}

/// What to write in place of a value of CatBoost's, which is given in lower case.
pub(super) fn value_advice(parameter: &str, word: &str) -> Option<String> {
    let is_match = |row: &&(&str, &str, &str)| {
        row.0 == parameter && row.1.split(' ').any(|known| known == word)
    };
    let (.., ours) = VALUES.iter().find(is_match)?;
    Some(format!("that is CatBoost's word, so write {ours}"))
}

#[cfg(test)]
mod tests {
    use super::super::{Params, find};
    use super::*;

    #[test]
    fn each_name_is_unknown_to_lightgbm_and_leads_to_a_parameter() {
        for (names, _) in RENAMED.iter().chain(REPLACED) {
            for name in names.split(' ') {
                let (_, warnings) = Params::parse(&[(name.into(), 1.into())]).unwrap();
                assert!(warnings[0].ends_with(&advice(name).unwrap()), "{name}");
            }
        }
        assert!(RENAMED.iter().all(|row| find(row.1).is_some()));
    }

    #[test]
    fn each_value_is_refused_with_ours() {
        for (name, words, ours) in VALUES {
            for word in words.split(' ') {
                let error = format!("{name}={word}").parse::<Params>().unwrap_err();
                assert!(error.to_string().ends_with(ours), "{error}");
            }
        }
    }
}
