"""`train` and `predict` for Dask collections."""

from __future__ import annotations

from contextlib import closing
from typing import Any

import dask.array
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
    """Train a model on a Dask cluster. It is the model that `leafwise.train` would give.

    Callbacks run here. A custom objective runs on each worker, on that worker's rows.

    Args:
        params: The parameters, under any of their names. These are the usual ones, and the manual's
            page Parameters has all.

            - `objective`: The loss to minimise: "regression", "regression_l1", "huber", "fair",
              "poisson", "quantile", "expectile", "mape", "gamma", "tweedie", "binary",
              "multiclass", "multiclassova", "cross_entropy", "cross_entropy_lambda", "lambdarank",
              "rank_xendcg", "squared_log_error", "pseudo_huber", "hinge", "logitraw", "cox", "aft",
              "rank_pairwise", "rank_ndcg", "rank_map", "normal", "student_t", "gamma_distribution",
              "negative_binomial", or a function `(raw_scores, train_set) -> (gradients, hessians)`.
              By default the first.
            - `learning_rate`: The share of each tree's step that is taken. By default 0.1.
            - `num_leaves`: The most leaves in a tree. By default 31.
            - `max_depth`: The most splits between the root and a leaf. Zero or less sets no limit.
              By default -1.
            - `min_data_in_leaf`: The fewest rows in a leaf, estimated from hessians as LightGBM
              does. By default 20.
            - `lambda_l2`: The L2 penalty on leaf values. At least 0; by default 0.
            - `feature_fraction`: The share of features that a tree may use. Above 0 and at most 1;
              by default 1.
            - `bagging_fraction`: The share of rows in a bag. It needs `bagging_freq`. Above 0 and
              at most 1; by default 1.
            - `bagging_freq`: Rounds between new bags. Zero turns bagging off. By default 0.
            - `metric`: What to report on validation sets. The objective's own loss if empty, and
              nothing if "None".
            - `early_stopping_round`: Stop after this many rounds with no better validation score.
              Zero or less turns it off. By default 0.
            - `seed`: When given, it sets each of the other seeds that is not given itself. By
              default 0.
            - `num_threads`: Threads to use. Zero or less means the least of the CPU quota, the
              affinity mask and `OMP_NUM_THREADS`. The model does not depend on it. By default 0.
            - `verbosity`: How much is reported: below 0 errors alone, 0 warnings too, above 1
              details. By default 1.
        train_set: The data to train on.
        num_boost_round: The number of rounds, unless `params` has `num_iterations`.
        valid_sets: Datasets to score after each round. The training set may be one of them.
        valid_names: Their names, by default "valid_0" and so on, and "training".
        feval: One or more custom metrics, `feval(predictions, dataset)`, each of which returns
            `(name, value, is_higher_better)` or a list of those.
        init_model: A booster or a model file to continue.
        callbacks: Functions to call each round, such as `early_stopping(20)`.
        client: The `distributed.Client` whose workers train. None means the current one.

    Returns:
        The model, as an ordinary booster on this machine.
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


def predict(model: Booster, data: Any, **options: Any) -> dask.array.Array:
    """Predict on the workers.

    Args:
        model: A booster.
        data: A Dask array or data frame.
        **options: Arguments of `Booster.predict`. An `init_score` may be a Dask collection,
            partitioned in any way, or an ordinary array.

    Returns:
        A lazy Dask array, with the partitions of `data`.
    """
    return predict_with(model.predict, data, options)
