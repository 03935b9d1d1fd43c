"""Training and cross-validation."""

from __future__ import annotations

import functools
import operator
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._rounds import run_rounds
from .._types import Array, Score
from ._booster import Booster
from ._errors import translated
from ._fit import Fit
from ._learner import CustomMetric, CustomObjective
from ._matrix import DMatrix
from ._settings import as_dict
from .callback import CallbackContainer, EarlyStopping, EvaluationMonitor, TrainingCallback

Rows = NDArray[np.integer[Any]]


def train(
    params: Any,
    dtrain: DMatrix,
    num_boost_round: int = 10,
    evals: Iterable[tuple[DMatrix, str]] | None = None,
    obj: CustomObjective | None = None,
    feval: CustomMetric | None = None,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    evals_result: dict[str, Any] | None = None,
    verbose_eval: bool | int | None = True,
    xgb_model: str | os.PathLike[str] | Booster | bytearray | None = None,
    callbacks: Sequence[TrainingCallback] | None = None,
    custom_metric: CustomMetric | None = None,
) -> Booster:
    """Trains a model.

    After early stopping the model keeps all its rounds, and `best_iteration` is the best of them.

    Args:
        params: XGBoost's parameters, as a dict or a list of pairs. `XGBModel` describes the usual
            ones.
        dtrain: The matrix to train on.
        num_boost_round: The number of rounds.
        evals: Pairs of a matrix and its name, to score.
        obj: A custom objective, `obj(margins, dtrain) -> (gradients, hessians)`.
        feval: The older form of `custom_metric`, which always gets margins.
        maximize: Whether early stopping takes a higher score as better. None goes by its name.
        early_stopping_rounds: Stop once the last metric on the last dataset has not improved for
            this many rounds.
        evals_result: A dict to fill with each round's scores, by dataset and metric.
        verbose_eval: Whether to print the scores, or the rounds between printed lines.
        xgb_model: A model to continue, or its file or bytes.
        callbacks: `TrainingCallback` objects, which are called around each round.
        custom_metric: A function `(predictions, matrix) -> (name, value)`. It gets margins if `obj`
            is given.

    Returns:
        The model, which holds no data.
    """
    evals = list(evals or ())
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in evals):
        raise TypeError("evals must list pairs of a DMatrix and a name")
    booster = Booster(params, [dtrain, *(data for data, _ in evals)], model_file=xgb_model)
    booster.set_attr(best_iteration=None, best_score=None)
    if booster._settings.get("process_type") == "update":
        # This takes the trees out of the model, so that callbacks count rounds from 0.
        booster._fit_on(dtrain, obj is None)
    chosen = _with_built_in(callbacks, verbose_eval, False, early_stopping_rounds, maximize)
    container = CallbackContainer(chosen, *_metric(custom_metric, feval, obj))
    try:
        trained: Booster = _run(booster, container, num_boost_round, dtrain, evals, obj)
    except KeyboardInterrupt as interrupt:
        vars(interrupt)["booster"] = booster.reset()
        raise
    if evals_result is not None:
        evals_result.update(container.history)
    return trained.reset()


def _metric(custom_metric: Any, feval: Any, obj: Any) -> tuple[Any, bool]:
    """The user's metric, and whether it takes margins."""
    if custom_metric is not None and feval is not None:
        raise ValueError("give custom_metric or feval, not both")
    return (custom_metric, callable(obj)) if feval is None else (feval, True)


def _with_built_in(
    callbacks: Sequence[TrainingCallback] | None,
    period: int | None,
    show_stdv: bool,
    patience: int | None,
    maximize: bool | None,
) -> list[TrainingCallback]:
    chosen = list(callbacks or ())
    if period:
        chosen.append(EvaluationMonitor(period=int(period), show_stdv=show_stdv))
    if patience:
        chosen.append(EarlyStopping(rounds=patience, maximize=maximize))
    return chosen


@translated
def _run(
    model: Any, container: CallbackContainer, rounds: int, dtrain: Any, evals: Any, obj: Any
) -> Any:
    """Boosts a booster, or the folds of a cross-validation, and calls the callbacks."""
    model = container.before_training(model)
    folds = [(model, dtrain, evals)]
    if container.is_cv:
        folds = [(pack.bst, pack.dtrain, pack.watchlist) for pack in model.cvfolds]
    params = _native.Params({"num_iterations": max(operator.index(rounds), 0)})
    session = _native.Session(params, [], "train", container.is_cv)
    fits: list[Fit] = []

    def before(epoch: int) -> bool:
        if container.before_iteration(model, epoch, dtrain, evals):
            return True
        # A callback that changes the data or certain parameters makes a booster start a new fit.
        if fits != (current := [bst._fit_on(data, obj is None) for bst, data, _ in folds]):
            fits[:] = current
            session.set_trainers([fit.trainer for fit in fits])
        return False

    def gradients() -> list[tuple[Array, Array]]:
        return [] if obj is None else [fit.gradients(obj) for fit in fits]

    def evaluate() -> list[list[Score]]:
        metric, margins = container.metric, container._output_margin
        return [bst._evaluate(sets, metric, margins) if sets else [] for bst, _, sets in folds]

    if rounds > 0:
        after = functools.partial(container._after_scoring, model)
        run_rounds(session, folds[0][0]._logger, before, after, (gradients, evaluate))
    return container.after_training(model)


class CVPack:
    """One fold of `cv`.

    Args:
        dtrain: The matrix to train on.
        dtest: The fold's held-out rows.
        param: The parameters of its booster.

    Attributes:
        bst: The fold's booster.
    """

    def __init__(self, dtrain: DMatrix, dtest: DMatrix, param: Any) -> None:
        self.dtrain, self.dtest = dtrain, dtest
        self.watchlist = [(dtrain, "train"), (dtest, "test")]
        self.bst = Booster(param, [dtrain, dtest])


class _Folds:
    """What `cv` gives its callbacks as the model. `cvfolds` holds each fold."""

    def __init__(self, cvfolds: list[CVPack]) -> None:
        self.cvfolds = cvfolds

    def __getattr__(self, name: str) -> Any:
        if name not in ("attr", "num_boosted_rounds", "best_iteration", "best_score"):
            raise AttributeError(f"the model of a cross-validation has no attribute {name!r}")
        return getattr(self.cvfolds[0].bst, name)

    def set_attr(self, **kwargs: Any) -> None:
        for fold in self.cvfolds:
            fold.bst.set_attr(**kwargs)

    def set_param(self, params: Any, value: Any = None) -> None:
        for fold in self.cvfolds:
            fold.bst.set_param(params, value)


def _split(
    data: DMatrix, nfold: int, stratified: bool, folds: Any, shuffle: bool, seed: int
) -> list[tuple[Rows, Rows]]:
    """Each fold's training and test rows, drawn as XGBoost draws them."""
    if folds is None and stratified:
        from sklearn.model_selection import StratifiedKFold

        folds = StratifiedKFold(nfold, shuffle=shuffle, random_state=seed if shuffle else None)
    if hasattr(folds, "split"):
        folds = folds.split(np.arange(data.num_row()), data.get_label())
    if folds is not None:
        return [(np.asarray(inside), np.asarray(outside)) for inside, outside, *_ in folds]
    starts = data.get_uint_info("group_ptr")
    count = len(starts) - 1 if len(starts) else data.num_row()
    if not 2 <= nfold <= count:
        raise ValueError(f"nfold must be from 2 to the {count} rows or queries, not {nfold}")
    order = np.random.RandomState(seed).permutation(count) if shuffle else np.arange(count)
    parts = np.array_split(order, nfold)
    if len(starts):
        parts = [np.concatenate([np.arange(*starts[q : q + 2]) for q in part]) for part in parts]
    return [(np.concatenate(parts[:k] + parts[k + 1 :]), parts[k]) for k in range(nfold)]


def cv(
    params: Any,
    dtrain: DMatrix,
    num_boost_round: int = 10,
    nfold: int = 3,
    stratified: bool = False,
    folds: Any = None,
    metrics: str | Sequence[str] = (),
    obj: CustomObjective | None = None,
    feval: CustomMetric | None = None,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    fpreproc: Callable[..., tuple[DMatrix, DMatrix, Any]] | None = None,
    as_pandas: bool = True,
    verbose_eval: bool | int | None = None,
    show_stdv: bool = True,
    seed: int = 0,
    callbacks: Sequence[TrainingCallback] | None = None,
    shuffle: bool = True,
    custom_metric: CustomMetric | None = None,
) -> Any:
    """Cross-validates.

    Args:
        params: XGBoost's parameters, as a dict or a list of pairs. `XGBModel` describes the usual
            ones.
        dtrain: The matrix to train on.
        num_boost_round: The number of rounds.
        nfold: The number of folds to draw, unless `folds` is given. Queries stay whole.
        stratified: Whether each fold gets its share of each class, by scikit-learn's splitter.
        folds: A scikit-learn splitter, or pairs of training and test row numbers.
        metrics: The metrics, in place of `eval_metric`.
        obj: A custom objective, `obj(margins, dtrain) -> (gradients, hessians)`.
        feval: The older form of `custom_metric`, which always gets margins.
        maximize: Whether early stopping takes a higher score as better. None goes by its name.
        early_stopping_rounds: Stop once the last metric on the last dataset has not improved for
            this many rounds.
        fpreproc: A function from a fold's `(dtrain, dtest, params)` to those to use.
        as_pandas: Whether to give a pandas frame, if pandas is installed.
        verbose_eval: Whether to print the scores, or the rounds between printed lines.
        show_stdv: Whether to print the standard deviation over folds too.
        seed: The seed for drawing the folds.
        callbacks: `TrainingCallback` objects, which are called around each round.
        shuffle: Whether rows go to folds at random.
        custom_metric: A function `(predictions, matrix) -> (name, value)`. It gets margins if `obj`
            is given.

    Returns:
        A frame or a dict with the mean and standard deviation over folds of each round's training
        and test scores. Early stopping cuts it at the best round.
    """
    if not isinstance(dtrain, DMatrix):
        raise TypeError(f"dtrain must be a DMatrix, not {type(dtrain).__name__}")
    params = as_dict(params)
    if metrics:
        params["eval_metric"] = metrics
    packs = []
    for rows in _split(dtrain, nfold, stratified, folds, shuffle, seed):
        fold = (dtrain.slice(rows[0], True), dtrain.slice(rows[1], True), dict(params))
        packs.append(CVPack(*(fold if fpreproc is None else fpreproc(*fold))))
    if not packs:
        raise ValueError("folds is empty")
    for pack in packs:
        pack.bst._logger, pack.bst._num_folds = packs[0].bst._logger, len(packs)
    chosen = _with_built_in(callbacks, verbose_eval, show_stdv, early_stopping_rounds, maximize)
    container = CallbackContainer(chosen, *_metric(custom_metric, feval, obj), is_cv=True)
    model = _run(_Folds(packs), container, num_boost_round, None, None, obj)
    stopped = model.num_boosted_rounds() < num_boost_round and model.attr("best_iteration")
    kept = model.best_iteration + 1 if stopped else None
    results = {
        f"{data}-{metric}-{part}": [score[position] for score in scores[:kept]]
        for data, by_metric in container.history.items()
        for metric, scores in by_metric.items()
        for position, part in enumerate(("mean", "std"))
    }
    if as_pandas:
        try:
            import pandas as pd
        except ImportError:
            return results
        return pd.DataFrame(results)
    return results
