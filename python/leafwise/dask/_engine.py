"""`train` and `predict` for Dask collections."""

from __future__ import annotations

from contextlib import closing
from typing import Any

import distributed

from .. import _fixes, _native
from .._booster import Booster, initial_model
from .._fit import Metrics
from .._keywords import explains_keywords
from .._rounds import Callback, Plan
from .._types import FilePath
from ..engine import _keep_scores, _named_sets
from ._coordinator import Coordinator
from ._dataset import Dataset
from ._job import LightGBMJob
from ._prediction import predict_with


class _RemoteBooster:
    """What callbacks get as `env.model`. Any other use of it fetches the model as it stands."""

    def __init__(self, coordinator: Coordinator, train_data_name: str) -> None:
        self._coordinator, self._train_data_name = coordinator, train_data_name

    def reset_parameter(self, params: dict[str, Any]) -> _RemoteBooster:
        self._coordinator.update_params(params)
        return self

    def current_iteration(self) -> int:
        return self._coordinator.num_iterations()

    def traffic(self) -> tuple[int, int]:
        """The messages and bytes that the workers have sent each other during the rounds."""
        return self._coordinator.traffic()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(Booster._of(self._coordinator.model()), name)


@explains_keywords(_fixes.TRAIN)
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
    if plan.parsed["validation_fraction"]:
        raise ValueError(
            "validation_fraction does not work on Dask; pass valid_sets or eval_set instead"
        )
    client = client or distributed.get_client()
    train_name = next((name for name, data in named if data is train_set), "training")
    named.sort(key=lambda pair: pair[1] is not train_set)
    first = init.num_iterations() if init else 0
    columns = train_set.feature_name, train_set.categorical_feature
    job = LightGBMJob(plan.params, plan.objective, feval, *columns)
    training = train_set._source()
    validation = [(name, training if data is train_set else data._source()) for name, data in named]
    unwatched = 0 if plan.callbacks else plan.rounds
    fit = (job, plan.parsed, training, validation, init, plan.logger, unwatched)
    with client.as_current(), closing(Coordinator(client, *fit)) as coordinator:
        # The workers boost, so this session has no trainer and only follows their scores.
        session = _native.Session(plan.parsed, [], str(train_name))
        model = _RemoteBooster(coordinator, train_name)
        try:
            best, scores = plan.run(session, model, first, [], (list, lambda: [coordinator.step()]))
        except KeyboardInterrupt as interrupt:
            vars(interrupt)["booster"] = Booster._of(coordinator.model())
            raise
        if best is not None:
            coordinator.restore_best(best)
        booster = Booster._of(coordinator.model(best or 0))
    booster.params = plan.params
    _keep_scores(booster, best, scores, str(train_name))
    return booster


def predict(model: Booster, data: Any, **options: Any) -> Any:
    """A lazy Dask array of `model.predict(data, **options)`, with the partitions of `data`.

    An `init_score` may be a Dask collection, partitioned in any way, or an ordinary array.
    """
    return predict_with(model.predict, data, options)
