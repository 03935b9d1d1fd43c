"""`auto`: a model with no tuning."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from time import monotonic
from typing import Any

from . import _auto_input, _input, _log, _native, _params
from ._booster import Booster
from ._dataset import Dataset
from ._progress import ProgressBar

INTERRUPTED = "the fit was interrupted, so this is the best model so far"
MULTICLASS_OBJECTIVES = ("multiclass", "softmax", "multiclassova", "multiclass_ova", "ova", "ovr")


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
        weight: How much each row counts.
        init_score: The raw score that each row starts from.
        groups: Each row's group, such as its customer. A group's rows are held out together.
        time: Each row's date or time. Models are then compared on later rows than they saw.
        folds: Pairs of training and validation row numbers, or a scikit-learn splitter, which is
            given `groups`.
        effort: "quick", "standard" or "best".
        time_limit: The seconds after which the fit ends with the best model so far.
        params: Parameters that stay as they are set, such as `objective`, `metric` or
            `monotone_constraints`.
        **keywords: More parameters, which win over `params`.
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
    logger.warn(parsed.warnings)
    binned = data._prepare(params | _native.auto_dataset_params(parsed), logger)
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
