//! Rules that span several parameters, and the settings that are refused.

use super::*;

/// Fails with a parameter error unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => { crate::ensure!($condition, Parameter, $($message)+) };
}

/// Refuses what cannot work, and adjusts what LightGBM adjusts.
pub(super) fn check_and_adjust(params: &mut Params, warnings: &mut Vec<String>) -> Result<()> {
    require!(
        params.learning_rate > 0.0 || params.is_xgboost(),
        "{} must be above 0, not 0",
        params.name_used("learning_rate")
    );
    require!(
        params.num_leaves > 1 || params.is_xgboost(),
        "{} must be at least 2, not 1",
        params.name_used("num_leaves")
    );
    refuse_unsupported(params)?;
    check_objective(params)?;
    check_distribution(params)?;
    check_metrics(params)?;
    check_sampling(params)?;
    check_linear_models(params)?;
    check_updater(params)?;
    adjust(params, warnings);
    Ok(())
}

fn refuse_unsupported(params: &Params) -> Result<()> {
    for (name, is_set) in [
        ("num_machines", params.num_machines > 1),
        // LightGBM's Python package counts the machines in this list.
        ("machines", params.machines.contains(',')),
    ] {
        require!(
            !is_set,
            "{} sets up LightGBM's sockets, which leafwise does not have; for several machines, \
             use Dask",
            params.name_used(name)
        );
    }
    require!(
        params.parser_config_file.is_empty(),
        "parser_config_file is not supported; read the file yourself and pass its values"
    );
    Ok(())
}

fn check_objective(params: &Params) -> Result<()> {
    let (kind, name) = (params.objective, params.objective.name());
    require!(
        params.num_class > 1 || !kind.is_multiclass(),
        "objective {name} needs num_class, the number of classes, to be 2 or more"
    );
    let may_have_classes =
        kind.is_multiclass() || kind == ObjectiveKind::Custom || params.task != Task::Train;
    require!(
        params.num_class == 1 || may_have_classes,
        "num_class must be 1 for objective {name}, not {}; for several classes, use a multiclass \
         objective",
        params.num_class
    );
    let weighs_classes = params.descriptor().reads("is_unbalance");
    require!(
        !(weighs_classes && params.is_unbalance && params.scale_pos_weight != 1.0),
        "is_unbalance and scale_pos_weight both weight the positive class; give only one"
    );
    let (alpha, levels) = (params.name_used("alpha"), &params.alpha);
    if params.descriptor().has_levels {
        require!(
            (1..=MAX_OUTPUTS).contains(&levels.len())
                && levels.is_sorted_by(|low, high| low < high)
                && levels.iter().all(|&level| (level as f32) < 1.0),
            "{alpha} must be a level between 0 and 1, or several in ascending order, not {}",
            value::Setting::to_value(levels).quoted()
        );
    } else {
        require!(
            levels.len() == 1,
            "{alpha} must be one number for objective {name}; only quantile and expectile take \
             several"
        );
    }
    Ok(())
}

fn check_distribution(params: &Params) -> Result<()> {
    if params.objective.likelihood().is_none() {
        return Ok(());
    }
    let objective = params.objective.name();
    require!(
        !params.is_xgboost(),
        "XGBoost has no objective {objective}; use leafwise.train or LGBMRegressor"
    );
    let has_vector_leaves = params.multi_strategy == MultiStrategy::MultiOutputTree;
    let refused = [
        ("device_type", params.uses_gpu()),
        ("boosting", params.boosting != Boosting::Gbdt),
        ("tree_method", params.tree_method != TreeMethod::Hist),
        ("num_parallel_tree", params.num_parallel_tree > 1),
        ("linear_tree", params.linear_tree),
        ("multi_strategy", has_vector_leaves),
        ("boost_from_average", !params.boost_from_average),
        ("base_score", !params.base_score.is_empty()),
    ];
    for (name, is_set) in refused {
        require!(
            !is_set,
            "objective {objective} cannot be trained with {}={}",
            params.name_used(name),
            params.get(name).unwrap_or("".into())
        );
    }
    Ok(())
}

fn check_metrics(params: &Params) -> Result<()> {
    use MetricKind::*;
    for (name, advice) in params.unknown_metrics() {
        require!(!params.is_xgboost(), "unknown eval_metric {name}; {advice}");
    }
    let has_classes = params.num_class > 1;
    for MetricChoice { kind, name, .. } in params.metrics() {
        require!(
            !matches!(kind, Nll | Crps) || params.objective.likelihood().is_some(),
            "metric {name} scores a predicted distribution, so it needs objective {}",
            ObjectiveKind::distribution_names()
        );
        let for_classes = kind.descriptor_in(params.dialect).labels == Domain::Classes;
        let for_both = kind == AucPr || (kind == Auc && params.is_xgboost());
        require!(
            for_classes == has_classes || for_both || params.task != Task::Train,
            "metric {name} does not match objective {} with num_class={}: it is {}a multiclass \
             metric",
            params.objective.name(),
            params.num_class,
            if for_classes { "" } else { "not " }
        );
    }
    let (costs, classes) = (&params.auc_mu_weights, params.num_class);
    let is_sound = |(index, &cost): (usize, &f64)| index % (classes + 1) == 0 || cost != 0.0;
    require!(
        costs.is_empty()
            || (costs.len() == classes * classes && costs.iter().enumerate().all(is_sound)),
        "auc_mu_weights must be {classes} rows of {classes} costs, with no zero off the diagonal"
    );
    Ok(())
}

fn check_sampling(params: &Params) -> Result<()> {
    let is_bagging = params.bagging_freq > 0 && params.bagging_fraction < 1.0;
    if params.data_sample_strategy == SampleStrategy::Goss {
        require!(
            !is_bagging,
            "goss samples rows itself and cannot be combined with bagging; remove {} or {}",
            params.name_used("bagging_fraction"),
            params.name_used("bagging_freq")
        );
        let (top, other) = (params.top_rate, params.other_rate);
        require!(
            top > 0.0 && other > 0.0 && top + other <= 1.0,
            "for goss, top_rate ({top}) and other_rate ({other}) must be above 0 and sum to at \
             most 1"
        );
    } else if params.boosting == Boosting::RandomForest {
        require!(
            is_bagging || params.feature_fraction < 1.0,
            "boosting=rf needs its trees to differ: set bagging_freq=1 with bagging_fraction \
             below 1, or feature_fraction below 1"
        );
    }
    Ok(())
}

fn check_linear_models(params: &Params) -> Result<()> {
    require!(
        !(params.linear_tree && params.zero_as_missing),
        "linear_tree cannot be combined with zero_as_missing"
    );
    require!(
        !(params.linear_tree && params.objective == ObjectiveKind::L1),
        "linear_tree cannot be combined with objective regression_l1"
    );
    use FeatureSelector::{Cyclic, Shuffle};
    let is_shotgun =
        params.boosting == Boosting::Linear && params.linear_updater == LinearUpdater::Shotgun;
    require!(
        !is_shotgun || matches!(params.feature_selector, Cyclic | Shuffle),
        "feature_selector={} needs updater=coord_descent",
        params.feature_selector.name()
    );
    Ok(())
}

fn check_updater(params: &Params) -> Result<()> {
    let is_update = params.process_type == ProcessType::Update;
    require!(
        !is_update || params.origin.takes_xgboost_names && params.boosting == Boosting::Gbdt,
        "process_type=update needs leafwise.xgboost and booster=gbtree; elsewhere, use refit"
    );
    require!(
        is_update == (params.tree_updater != TreeUpdater::Grow),
        "process_type=update and an updater of refresh, prune or both must be given together"
    );
    Ok(())
}

fn adjust(params: &mut Params, warnings: &mut Vec<String>) {
    params.eval_at.sort_unstable();
    let files = params.valid.len();
    params.valid.retain(|file| *file != params.data);
    params.is_provide_training_metric |= params.valid.len() < files;
    params.save_binary |= params.task == Task::SaveBinary;

    if params.path_smooth > 1e-15 && params.min_data_in_leaf < 2 {
        params.min_data_in_leaf = 2;
        warnings.push("min_data_in_leaf is raised to 2, the least that path_smooth allows".into());
    }
    // A leaf must hold something, which changes no split that was possible.
    if params.min_data_in_leaf == 0 && params.min_sum_hessian_in_leaf <= 1e-15 {
        params.min_data_in_leaf = 1;
    }
    let method = params.monotone_constraints_method;
    if params.feature_fraction_bynode < 1.0 && method != MonotoneMethod::Basic {
        params.monotone_constraints_method = MonotoneMethod::Basic;
        warnings.push(format!(
            "monotone_constraints_method={} is replaced by basic; it needs \
             feature_fraction_bynode=1",
            method.name()
        ));
    }
    if params.bagging_by_query && params.data_sample_strategy == SampleStrategy::Goss {
        params.bagging_by_query = false;
        warnings.push("bagging_by_query has no effect; set data_sample_strategy=bagging".into());
    }
    if params.max_depth > 0
        && params.monotone_penalty >= f64::from(params.max_depth)
        && params.monotone_constraints.iter().any(|&sign| sign != 0)
    {
        warnings.push(
            "monotone_penalty keeps constrained features out of every level; set it below \
             max_depth"
                .into(),
        );
    }
}
