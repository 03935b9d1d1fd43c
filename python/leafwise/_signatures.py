"""Signatures for editors, with the keywords that `**kwargs` takes; see `_keywords.typed_as`."""

# Generated: python -m tools.docstrings

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Callable

    from ._booster import Booster


def auto(
    X: Any,
    y: Any = None,
    *,
    weight: Any = None,
    init_score: Any = None,
    groups: Any = None,
    time: Any = None,
    folds: Any = None,
    effort: str = "standard",
    time_limit: float | None = None,
    params: dict[str, Any] | None = None,
    objective: str | None = None,
    seed: int | None = None,
    num_threads: int | None = None,
    metric: Any = None,
    verbosity: int | None = None,
    device_type: str | None = None,
    max_bin: int | None = None,
    monotone_constraints: Any = None,
    interaction_constraints: Any = None,
    alpha: Any = None,
    tweedie_variance_power: float | None = None,
    is_unbalance: bool | None = None,
    scale_pos_weight: float | None = None,
    linear_tree: bool | None = None,
    extra_trees: bool | None = None,
    path_smooth: float | None = None,
    random_thresholds: bool | None = None,
    random_strength: float | None = None,
    grow_policy: str | None = None,
    tree_method: str | None = None,
    num_parallel_tree: int | None = None,
    multi_strategy: str | None = None,
    sketch_size: int | None = None,
    sampling_method: str | None = None,
    feature_fraction_bylevel: float | None = None,
    feature_weights: Any = None,
    target_statistics: bool | None = None,
    target_statistics_min_categories: int | None = None,
    category_crosses: int | None = None,
    category_counts: int | None = None,
    arithmetic_features: int | None = None,
    base_score: Any = None,
    huber_slope: float | None = None,
    aft_loss_distribution: str | None = None,
    aft_loss_distribution_scale: float | None = None,
    **keywords: Any,
) -> Booster:
    """Fit a model with no tuning. Its `summary()` says what was chosen.

    Cross-validation chooses the learning rate, the rounds, the encoding and a small blend. Ctrl-C
    ends the fit with a warning, and returns the best model so far.

    `y`, `weight`, `init_score`, `groups` and `time` may each name a column of a frame, and all
    but `init_score` one of a file. That column is then no feature, except for `time`.

    Args:
        X: Features in any form that `Dataset` takes, or a `Dataset`, which is left as it is.
        y: The target of each row. Text, categories and booleans are classes, and so are numbers
            that are all 0 or 1. Other numbers make a regression, unless `objective` is given.
        weight: How much each row counts. None counts all alike.
        init_score: The raw score that each row starts from, with a column for each class.
        groups: Each row's group, such as its customer. A group's rows are held out together.
        time: Each row's date or time. Models are then compared on later rows than they saw.
        folds: Pairs of training and validation row numbers, or a scikit-learn splitter, which is
            given `groups`.
        effort: How much to search: "quick", "standard" or "best".
        time_limit: The seconds after which the fit ends with the best model so far.
        params: Parameters that stay as they are set, such as `objective`, `metric` or
            `monotone_constraints`.
        objective: The loss to minimise, by any name that `train` takes. None chooses by the task.
        seed: The seed for every random choice, the held-out rows included.
        num_threads: Threads to use. Zero means all that the process may use.
        metric: The score that compares models, by name. None takes the objective's own.
        verbosity: How much is reported: below 0 errors alone, 0 warnings too, above 1 details.
        device_type: Where to train. `gpu` and `cuda` both mean a GPU, through OpenCL. One of "cpu",
            "gpu", "cuda".
        max_bin: The most bins for a feature. At least 2.
        monotone_constraints: For each feature, whether predictions must rise (1) or fall (-1) with
            it, or are free (0). Like each list with a value for each feature, it also takes some
            features by name. Each at least -1 and at most 1.
        interaction_constraints: Lists of feature names or indices. The features along one branch
            must all lie in one list, so a feature in no list is not used.
        alpha: For `quantile` and `expectile`, the level, or several ascending levels for one column
            each. For `huber`, the residual at which the loss turns linear. Each above 0.
        tweedie_variance_power: Places `tweedie` between Poisson (1) and gamma (2). At least 1 and
            below 2.
        is_unbalance: Weight the rarer class up until both weigh the same, for `binary` and
            `multiclassova`.
        scale_pos_weight: A factor on the weight of positive rows, for `binary` and `multiclassova`.
            Above 0.
        linear_tree: Fit a linear model in each leaf, on the numeric features along its path.
        extra_trees: Try one random threshold for each feature, not all of them.
        path_smooth: Pulls a leaf towards its parent, which counts as this many rows. At least 0.
        random_thresholds: As `extra_trees`, but draw each threshold among the bins that the leaf's
            own rows span, and try a feature again below a leaf where its draw failed.
        random_strength: Under `grow_policy=symmetric`, the noise on the scores of splits, in units
            of what chance alone gives. About 1 helps on small or noisy tables. At least 0 and at
            most 1000000.
        grow_policy: Split the leaf with the best gain next (`lossguide`), or one level at a time
            (`depthwise`). `symmetric` gives each of `max_depth` levels, 6 by default, one feature
            and threshold for all its leaves. A leaf that would not gain by it stays whole. It
            ignores `histogram_pool_size`.
        tree_method: Where thresholds come from: bins fixed at the start (`hist`), bins weighted by
            each round's hessians (`approx`), or every distinct value (`exact`).
        num_parallel_tree: Trees grown side by side for each output in a round, and averaged. At
            least 1.
        multi_strategy: With several classes, targets or quantiles, whether a round grows a tree for
            each, or one tree with a value for each in every leaf (`multi_output_tree`). One of
            "one_output_per_tree", "multi_output_tree".
        sketch_size: Under `multi_output_tree` with more outputs than this, splits are searched on
            this many random projections of the gradients. Zero always searches on all outputs.
        sampling_method: Whether rows enter a bag with equal chance, or with a chance that grows
            with their gradient. One of "uniform", "gradient_based".
        feature_fraction_bylevel: The share of a tree's features that one level may use. Above 0 and
            at most 1.
        feature_weights: For each feature, its relative chance of being drawn by the feature
            fractions. A feature of weight 0 is drawn only when there are too few others. Each at
            least 0.
        target_statistics: Split on a cross-fitted target statistic and a count in place of each
            categorical feature that has many categories.
        target_statistics_min_categories: The fewest categories that a feature needs for
            `target_statistics`. At least 2.
        category_crosses: The most pairs and triples of categorical features that get a target
            statistic and a count.
        category_counts: The most further categorical features, and pairs of them, that get a count
            alone.
        arithmetic_features: The most sums, differences, products and ratios of two numerical
            features to add.
        base_score: The prediction to start from, for all outputs or for each. Estimated if empty.
        huber_slope: The scale of the `pseudo_huber` loss. Above 0.
        aft_loss_distribution: The distribution of the log time's noise, for `aft`. One of "normal",
            "logistic", "extreme".
        aft_loss_distribution_scale: The scale of that noise. Above 0.
        **keywords: More parameters, which win over `params`.

    Returns:
        The model, which predicts, saves and exports like any other.
    """
    raise NotImplementedError


def estimator(
    self: Any,
    *,
    boosting_type: str = "gbdt",
    num_leaves: int = 31,
    max_depth: int = -1,
    learning_rate: float = 0.1,
    n_estimators: int = 100,
    subsample_for_bin: int = 200000,
    objective: str | Callable[..., Any] | None = None,
    class_weight: dict[Any, float] | str | None = None,
    min_split_gain: float = 0.0,
    min_child_weight: float = 0.001,
    min_child_samples: int = 20,
    subsample: float = 1.0,
    subsample_freq: int = 0,
    colsample_bytree: float = 1.0,
    reg_alpha: float = 0.0,
    reg_lambda: float = 0.0,
    random_state: int | np.random.RandomState | np.random.Generator | None = None,
    n_jobs: int | None = None,
    importance_type: str = "split",
    warm_start: bool = False,
    validation_fraction: float | None = None,
    early_stopping_rounds: int | None = None,
    first_metric_only: bool | None = None,
    metric: Any = None,
    verbosity: int | None = None,
    device_type: str | None = None,
    max_bin: int | None = None,
    monotone_constraints: Any = None,
    interaction_constraints: Any = None,
    alpha: Any = None,
    tweedie_variance_power: float | None = None,
    is_unbalance: bool | None = None,
    scale_pos_weight: float | None = None,
    linear_tree: bool | None = None,
    extra_trees: bool | None = None,
    path_smooth: float | None = None,
    random_thresholds: bool | None = None,
    random_strength: float | None = None,
    grow_policy: str | None = None,
    tree_method: str | None = None,
    num_parallel_tree: int | None = None,
    multi_strategy: str | None = None,
    sketch_size: int | None = None,
    sampling_method: str | None = None,
    feature_fraction_bylevel: float | None = None,
    feature_weights: Any = None,
    target_statistics: bool | None = None,
    target_statistics_min_categories: int | None = None,
    category_crosses: int | None = None,
    category_counts: int | None = None,
    arithmetic_features: int | None = None,
    base_score: Any = None,
    huber_slope: float | None = None,
    aft_loss_distribution: str | None = None,
    aft_loss_distribution_scale: float | None = None,
    **kwargs: Any,
) -> None:
    raise NotImplementedError


def dask_estimator(
    self: Any,
    *,
    boosting_type: str = "gbdt",
    num_leaves: int = 31,
    max_depth: int = -1,
    learning_rate: float = 0.1,
    n_estimators: int = 100,
    subsample_for_bin: int = 200000,
    objective: str | Callable[..., Any] | None = None,
    class_weight: dict[Any, float] | str | None = None,
    min_split_gain: float = 0.0,
    min_child_weight: float = 0.001,
    min_child_samples: int = 20,
    subsample: float = 1.0,
    subsample_freq: int = 0,
    colsample_bytree: float = 1.0,
    reg_alpha: float = 0.0,
    reg_lambda: float = 0.0,
    random_state: int | np.random.RandomState | np.random.Generator | None = None,
    n_jobs: int | None = None,
    importance_type: str = "split",
    client: Any = None,
    warm_start: bool = False,
    early_stopping_rounds: int | None = None,
    first_metric_only: bool | None = None,
    metric: Any = None,
    verbosity: int | None = None,
    device_type: str | None = None,
    max_bin: int | None = None,
    monotone_constraints: Any = None,
    interaction_constraints: Any = None,
    alpha: Any = None,
    tweedie_variance_power: float | None = None,
    is_unbalance: bool | None = None,
    scale_pos_weight: float | None = None,
    linear_tree: bool | None = None,
    extra_trees: bool | None = None,
    path_smooth: float | None = None,
    random_thresholds: bool | None = None,
    grow_policy: str | None = None,
    num_parallel_tree: int | None = None,
    sampling_method: str | None = None,
    feature_fraction_bylevel: float | None = None,
    feature_weights: Any = None,
    base_score: Any = None,
    huber_slope: float | None = None,
    aft_loss_distribution: str | None = None,
    aft_loss_distribution_scale: float | None = None,
    **kwargs: Any,
) -> None:
    raise NotImplementedError


def automatic_estimator(
    self: Any,
    *,
    effort: str = "standard",
    time_limit: float | None = None,
    objective: str | None = None,
    metric: str | None = None,
    cv: Any = None,
    random_state: int | np.random.RandomState | np.random.Generator | None = None,
    n_jobs: int | None = None,
    verbosity: int = 1,
    class_weight: dict[Any, float] | str | None = None,
    importance_type: str = "split",
    device_type: str | None = None,
    max_bin: int | None = None,
    monotone_constraints: Any = None,
    interaction_constraints: Any = None,
    alpha: Any = None,
    tweedie_variance_power: float | None = None,
    is_unbalance: bool | None = None,
    scale_pos_weight: float | None = None,
    linear_tree: bool | None = None,
    extra_trees: bool | None = None,
    path_smooth: float | None = None,
    random_thresholds: bool | None = None,
    random_strength: float | None = None,
    grow_policy: str | None = None,
    tree_method: str | None = None,
    num_parallel_tree: int | None = None,
    multi_strategy: str | None = None,
    sketch_size: int | None = None,
    sampling_method: str | None = None,
    feature_fraction_bylevel: float | None = None,
    feature_weights: Any = None,
    target_statistics: bool | None = None,
    target_statistics_min_categories: int | None = None,
    category_crosses: int | None = None,
    category_counts: int | None = None,
    arithmetic_features: int | None = None,
    base_score: Any = None,
    huber_slope: float | None = None,
    aft_loss_distribution: str | None = None,
    aft_loss_distribution_scale: float | None = None,
    **kwargs: Any,
) -> None:
    raise NotImplementedError


def xgboost_estimator(
    self: Any,
    *,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    max_bin: int | None = None,
    grow_policy: str | None = None,
    learning_rate: float | None = None,
    n_estimators: int | None = None,
    verbosity: int | None = None,
    objective: Any = None,
    booster: str | None = None,
    tree_method: str | None = None,
    n_jobs: int | None = None,
    gamma: float | None = None,
    min_child_weight: float | None = None,
    max_delta_step: float | None = None,
    subsample: float | None = None,
    sampling_method: str | None = None,
    colsample_bytree: float | None = None,
    colsample_bylevel: float | None = None,
    colsample_bynode: float | None = None,
    reg_alpha: float | None = None,
    reg_lambda: float | None = None,
    scale_pos_weight: float | None = None,
    base_score: Any = None,
    random_state: Any = None,
    missing: float | None = np.nan,
    num_parallel_tree: int | None = None,
    monotone_constraints: Any = None,
    interaction_constraints: Any = None,
    importance_type: str | None = None,
    device: str | None = None,
    validate_parameters: bool | None = None,
    enable_categorical: bool = False,
    feature_types: Any = None,
    feature_weights: Any = None,
    max_cat_to_onehot: int | None = None,
    max_cat_threshold: int | None = None,
    multi_strategy: str | None = None,
    eval_metric: Any = None,
    early_stopping_rounds: int | None = None,
    callbacks: Any = None,
    **kwargs: Any,
) -> None:
    raise NotImplementedError
