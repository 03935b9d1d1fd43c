"""`auto`: a model with no tuning."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from time import monotonic
from typing import Any

from . import _auto_input, _input, _log, _native, _params, _signatures
from ._booster import Booster
from ._dataset import Dataset
from ._keywords import typed_as
from ._progress import ProgressBar

INTERRUPTED = "the fit was interrupted, so this is the best model so far"
MULTICLASS_OBJECTIVES = ("multiclass", "softmax", "multiclassova", "multiclass_ova", "ova", "ovr")


@typed_as(_signatures.auto)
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
    params = _params.merged(_params.copied(params), keywords)
    if isinstance(X, Dataset):
        params = _params.merged(X.params or {}, params)
    logger = _log.Logger(int(_params.lookup(params, "verbosity", 0)))
    given = {"y": y, "weight": weight, "init_score": init_score, "groups": groups, "time": time}
    logger.warn(_input.index_warnings(X, given))
    X, fields, params = _auto_input.take_named_columns(X, given, params)
    label, classes = _auto_input.encode_label(fields["y"])
    data = _auto_input.own_dataset(X, label, fields["weight"], fields["init_score"])
    booster, interrupt = fit(
        data,
        params,
        effort,
        time_limit,
        classes=classes,
        groups=fields["groups"],
        time=fields["time"],
        folds=folds,
    )
    if interrupt is not None:
        # Not silenced by verbosity: the caller must learn that the fit is unfinished.
        _log.warn(INTERRUPTED)
    return booster


def fit(
    data: Dataset,
    params: dict[str, Any],
    effort: str,
    time_limit: float | None,
    *,
    classes: Sequence[Any] = (),
    groups: Any = None,
    time: Any = None,
    folds: Any = None,
) -> tuple[Booster, KeyboardInterrupt | None]:
    """The model, and the Ctrl-C that ended the fit early, if one did."""
    started = monotonic()
    if time_limit is not None and not (isinstance(time_limit, Real) and time_limit > 0):
        raise ValueError(f"time_limit must be a positive number of seconds, not {time_limit!r}")
    if any(callable(_params.lookup(params, name)) for name in ("objective", "metric")):
        raise TypeError("the automatic mode takes objectives and metrics by name; use train")
    params = _with_classes(params, len(classes))
    categorical = _params.lookup(params, "categorical_feature")
    if not isinstance(categorical, str | None):
        # Only a Dataset takes a list of names.
        data.set_categorical_feature(categorical)
        params = _params.without(params, "categorical_feature")
    parsed = _native.Params(params)
    logger = _log.Logger(parsed["verbosity"])
    held: list[str] = []
    binned = data._prepare(
        params | _native.auto_dataset_params(parsed), _log.Logger(emit=held.append)
    )
    # Whether a parameter has an effect depends on the objective, and that on the labels.
    with_objective = _params.merged({"objective": _native.auto_objective(binned)}, params)
    logger.warn(_native.Params(with_objective).warnings)
    logger.warn(warning for warning in held if warning not in parsed.warnings)
    held_out = _auto_input.held_out(data, groups, time, folds)
    if time_limit is not None:
        # Reading and binning count too. The core always fits something, however little is left.
        time_limit = max(time_limit - (monotonic() - started), 1e-9)

    bar = ProgressBar(wanted=parsed["verbosity"] > 0)

    def report(fraction: float, task: str) -> None:
        if monotonic() > bar.due and fraction > 0:
            bar.draw(fraction, task)

    settings = str(effort), time_limit, [str(name) for name in classes]
    try:
        model, warnings, raised = _native.auto(binned, parsed, settings, held_out, report)
    finally:
        bar.erase()
    if raised is not None and not isinstance(raised, KeyboardInterrupt):
        raise raised
    logger.warn(warnings)
    return Booster._of(model), raised


def _with_classes(params: dict[str, Any], count: int) -> dict[str, Any]:
    """`params` with an objective for the classes, as a metric is checked against the objective."""
    if count == 0:
        return params
    objective = _params.lookup(params, "objective", "multiclass" if count > 2 else "binary")
    is_multiclass = objective in MULTICLASS_OBJECTIVES
    if count > 2 and not is_multiclass:
        raise ValueError(f"y has {count} classes, which objective={objective} cannot fit")
    decided = {"objective": objective, "num_class": max(count, 2) if is_multiclass else None}
    return _params.merged(params, decided)
