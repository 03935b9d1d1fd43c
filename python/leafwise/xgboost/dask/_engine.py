"""`train`, `predict` and `inplace_predict` for Dask collections."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import partial
from typing import Any, TypeAlias

import dask.array
import dask.dataframe
import distributed

from ... import _native
from ..._rounds import run_rounds
from ...dask._coordinator import Coordinator
from ...dask._prediction import predict_with
from .._booster import Booster
from .._errors import XGBoostError, translated
from .._fit import Fit
from .._learner import CustomMetric, CustomObjective
from .._matrix import DMatrix
from ..callback import CallbackContainer, TrainingCallback
from ..training import _with_built_in
from ._job import XGBoostJob
from ._matrix import DaskDMatrix

Predictions: TypeAlias = "dask.array.Array | dask.dataframe.Series | dask.dataframe.DataFrame"


class _RemoteFit(Fit):
    """The fit of the booster that callbacks get. Its model is fetched only if they use it."""

    def __init__(self, coordinator: Any, width: int) -> None:
        self.trainer, self.width, self._snapshot = coordinator, width, None
        self.is_update = self.is_empty = False

    def trains_on(self, data: DMatrix) -> bool:
        return False

    def evaluate(self, data: DMatrix, *arguments: Any) -> Any:
        raise XGBoostError("a booster that trains on Dask scores only its evals; use its copy()")


@translated
def train(
    client: Any,
    params: Any,
    dtrain: DaskDMatrix,
    num_boost_round: int = 10,
    *,
    evals: Iterable[tuple[DaskDMatrix, str]] | None = None,
    obj: CustomObjective | None = None,
    early_stopping_rounds: int | None = None,
    xgb_model: Any = None,
    verbose_eval: bool | int | None = True,
    callbacks: Sequence[TrainingCallback] | None = None,
    custom_metric: CustomMetric | None = None,
    maximize: bool | None = None,
    coll_cfg: Any = None,
) -> dict[str, Any]:
    """Trains a model on a Dask cluster.

    Callbacks run here, and `obj` on each worker, on that worker's rows.

    Args:
        client: The `distributed.Client` whose workers train. None means the current one.
        params: XGBoost's parameters, as a dict or a list of pairs. `XGBModel` describes the usual
            ones.
        dtrain: The matrix to train on.
        num_boost_round: The number of rounds.
        evals: Pairs of a matrix and its name, to score.
        obj: A custom objective, `obj(margins, dtrain) -> (gradients, hessians)`.
        early_stopping_rounds: Stop once the last metric on the last dataset has not improved for
            this many rounds.
        xgb_model: A model to continue, or its file or bytes.
        verbose_eval: Whether to print the scores, or the rounds between printed lines.
        callbacks: `TrainingCallback` objects, which are called around each round.
        custom_metric: A function `(predictions, matrix) -> (name, value)`. It gets margins if `obj`
            is given.
        maximize: Whether early stopping takes a higher score as better. None goes by its name.
        coll_cfg: It is accepted, and has no effect.

    Returns:
        A dict of the `booster` and the `history` of its scores.
    """
    evals, rounds = list(evals or ()), max(operator.index(num_boost_round), 0)
    _check_matrices(dtrain, evals)
    matrices = [dtrain, *(data for data, _ in evals)]
    booster = Booster(params, [data._columns for data in matrices], model_file=xgb_model)
    booster.set_attr(best_iteration=None, best_score=None)
    parsed = booster._parse(booster._all_settings())
    if parsed["boosting"] == "gblinear" or parsed["process_type"] == "update":
        raise XGBoostError("booster=gblinear and process_type=update cannot be used on Dask")
    chosen = _with_built_in(callbacks, verbose_eval, False, early_stopping_rounds, maximize)
    container = CallbackContainer(chosen, custom_metric)
    init = booster._require_model().native() if booster.num_boosted_rounds() else None
    job = XGBoostJob(booster, obj, custom_metric)
    validation = [(name, data._source) for data, name in evals]
    unwatched = 0 if callbacks or early_stopping_rounds else rounds
    fit = (job, parsed, dtrain._source, validation, init, booster._logger, unwatched)
    client = client or distributed.get_client()
    with client.as_current(), closing(Coordinator(client, *fit)) as coordinator:
        booster._fit = _RemoteFit(coordinator, init.num_features() if init else dtrain.num_col())
        booster._pending_objective = None
        try:
            trained = _run(booster, container, rounds, coordinator)
        except KeyboardInterrupt as interrupt:
            vars(interrupt)["booster"] = booster.reset()
            raise
        return {"booster": trained.reset(), "history": container.history}


def _check_matrices(dtrain: Any, evals: list[Any]) -> None:
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in evals):
        raise TypeError("evals must list pairs of a DaskDMatrix and a name")
    for data in (dtrain, *(data for data, _ in evals)):
        if not isinstance(data, DaskDMatrix):
            raise TypeError(f"expected a DaskDMatrix, not a {type(data).__name__}")
    if getattr(dtrain, "_ref", None) is not None:
        raise XGBoostError("on Dask, the training matrix cannot take its cuts from a ref")


def _run(
    booster: Booster, container: CallbackContainer, rounds: int, coordinator: Coordinator
) -> Any:
    fit, model = booster._fit, container.before_training(booster)

    def before(epoch: int) -> bool:
        stops = container.before_iteration(model, epoch, None, None)
        if model._fit is not fit and not stops:
            raise XGBoostError(
                "on Dask, a callback cannot replace the model, or change a parameter that starts a "
                "new fit"
            )
        return stops

    if rounds > 0:
        # The workers boost, so this session has no trainer and only counts the rounds.
        session = _native.Session(_native.Params({"num_iterations": rounds}), [], "train")
        after = partial(container._after_scoring, model)
        run_rounds(session, booster._logger, before, after, (list, lambda: [coordinator.step()]))
    return container.after_training(model)


def _booster_of(model: Any) -> Booster:
    if isinstance(model, distributed.Future):
        model = model.result()
    booster = model["booster"] if isinstance(model, dict) else model
    if not isinstance(booster, Booster):
        raise TypeError(f"model must be a Booster or train's result, not a {type(model).__name__}")
    return booster


def _like(data: Any, predictions: Any) -> Any:
    """A frame's predictions as a series or a frame with its index, if they fit in one."""
    if hasattr(data, "chunks") or predictions.ndim > 2:
        return predictions
    columns = list(range(predictions.shape[1])) if predictions.ndim == 2 else 0
    return dask.dataframe.from_dask_array(predictions, columns, index=data.index)


@translated
def predict(
    client: Any, model: Any, data: Any, *, missing: float | None = math.nan, **options: Any
) -> Predictions:
    """Predicts on the workers.

    Args:
        client: It is accepted, and has no effect.
        model: A booster, the result of `train`, or a future of either.
        data: A `DaskDMatrix`, or a Dask array or data frame.
        missing: A value that counts as missing, as NaN always does.
        **options: Arguments of `Booster.predict`.

    Returns:
        A lazy series or frame for a data frame, and a lazy array for anything else.
    """
    booster, is_matrix = _booster_of(model), isinstance(data, DaskDMatrix)
    source = (data if is_matrix else DaskDMatrix(client, data, missing=missing))._source
    columns = {name: source.options[name] for name in ("missing", "feature_names", "feature_types")}

    def function(rows: Any, base_margin: Any = None) -> Any:
        return booster.predict(DMatrix(rows, base_margin=base_margin, **columns), **options)

    margins = {"base_margin": source.fields.get("base_margin")}
    predictions = predict_with(function, source.data, margins, "base_margin")
    return predictions if is_matrix else _like(data, predictions)


@translated
def inplace_predict(client: Any, model: Any, data: Any, **options: Any) -> Predictions:
    """Predicts on the workers, with no `DMatrix`.

    Args:
        client: It is accepted, and has no effect.
        model: A booster, the result of `train`, or a future of either.
        data: A Dask array or data frame.
        **options: Arguments of `Booster.inplace_predict`.

    Returns:
        A lazy series or frame for a data frame, and a lazy array for an array.
    """
    predictions = predict_with(_booster_of(model).inplace_predict, data, options, "base_margin")
    return _like(data, predictions)
