"""`train` and `predict` for Dask collections."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from typing import Any

import dask
import dask.array
import distributed
import numpy as np

from .. import _native
from .._booster import Booster, initial_model
from .._fit import Metrics
from .._rounds import Callback, Plan
from .._types import FilePath
from ..engine import _keep_scores, _named_sets
from ._coordinator import Coordinator
from ._dataset import Dataset, fields_of, partitions


class _RemoteBooster:
    """What callbacks get as `env.model`. Any other use of it fetches the model as it stands."""

    def __init__(self, coordinator: Coordinator, train_data_name: str) -> None:
        self._coordinator, self._train_data_name = coordinator, train_data_name

    def reset_parameter(self, params: dict[str, Any]) -> _RemoteBooster:
        self._coordinator.change(params)
        return self

    def traffic(self) -> tuple[int, int]:
        """The messages and bytes that the workers have sent each other during the rounds."""
        return self._coordinator.traffic()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(Booster._of(self._coordinator.model()), name)


def train(
    params: dict[str, Any],
    train_set: Dataset,
    num_boost_round: int = 100,
    valid_sets: list[Dataset] | Dataset | None = None,
    valid_names: list[str] | str | None = None,
    feval: Metrics = None,
    init_model: Booster | FilePath | None = None,
    callbacks: list[Callback] | None = None,
    client: Any = None,
) -> Booster:
    """Like `leafwise.train`, on the workers of `client`, which is by default the current one.

    Callbacks run here. A custom objective runs on each worker, on that worker's rows.
    """
    named = _named_sets(train_set, valid_sets, valid_names, Dataset)
    init = initial_model(init_model)
    plan = Plan(params, num_boost_round, callbacks, init)
    client = client or distributed.get_client()
    train_name = next((name for name, data in named if data is train_set), "training")
    named.sort(key=lambda pair: pair[1] is not train_set)
    first = init.num_iterations() if init else 0
    with (
        client.as_current(),
        closing(Coordinator(client, plan, train_set, named, feval, init)) as coordinator,
    ):
        # The workers boost, so this session has no trainer and only follows their scores.
        session = _native.Session(plan.parsed, [], str(train_name))
        model = _RemoteBooster(coordinator, train_name)
        try:
            best, scores = plan.run(session, model, first, [], (list, lambda: [coordinator.step()]))
        except KeyboardInterrupt as interrupt:
            vars(interrupt)["booster"] = Booster._of(coordinator.model())
            raise
        booster = Booster._of(coordinator.model(best))
    booster.params = plan.params
    _keep_scores(booster, best, scores)
    return booster


def predict(model: Booster, data: Any, **options: Any) -> Any:
    """A lazy Dask array of `model.predict(data, **options)`, with the partitions of `data`.

    An `init_score` may be a Dask collection, partitioned in any way, or an ordinary array.
    """
    return predict_with(model.predict, data, options)


def predict_with(predict: Callable[..., Any], data: Any, options: dict[str, Any]) -> Any:
    parts, is_array = partitions(data), hasattr(data, "chunks")
    sizes: Any = data.chunks[0] if is_array else [np.nan] * len(parts)
    offsets: list[Any] = [None] * len(parts)
    if (init_score := options.pop("init_score", None)) is not None:
        sizes = sizes if is_array else dask.compute(*map(dask.delayed(len), parts))
        whole = fields_of(Dataset(data, init_score=init_score), sum(sizes))["init_score"]
        offsets = list(np.split(whole, np.cumsum(sizes)[:-1]))

    def function(rows: Any, offset: Any) -> Any:
        return _dense(predict(rows, init_score=offset, **options))

    # A trial checks the columns now, and gives the result's type and width.
    sample = function(np.zeros((1, data.shape[1])) if is_array else data._meta, None)[:0]
    shared = dask.delayed(lambda rows, offset: function(rows, offset) if rows.shape[0] else sample)
    blocks = [
        dask.array.from_delayed(shared(part, offset), (rows, *sample.shape[1:]), sample.dtype)
        for part, rows, offset in zip(parts, sizes, offsets)
    ]
    return dask.array.concatenate(blocks)


def _dense(result: Any) -> Any:
    """SHAP values of sparse rows come as a sparse matrix for each class."""
    if isinstance(result, np.ndarray):
        return result
    return np.hstack(
        [part.toarray() for part in (result if isinstance(result, list) else [result])]
    )
