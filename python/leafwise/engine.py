"""Training and cross-validation."""

from __future__ import annotations

from numbers import Real
from typing import Any

from . import _fixes, _native, _params
from ._booster import Booster, initial_model
from ._cv import CVBooster, cv
from ._dataset import Dataset
from ._evaluation import EvalResult, by_dataset
from ._fit import Fit, Metrics
from ._keywords import explains_keywords
from ._rounds import Callback, Plan
from ._types import FilePath
from .callback import _nothing_to_watch

__all__ = ["CVBooster", "cv", "train"]


@explains_keywords(_fixes.TRAIN)
def train(
    params: dict[str, Any],
    train_set: Dataset,
    num_boost_round: int = 100,
    valid_sets: list[Dataset] | Dataset | None = None,
    valid_names: list[str] | str | None = None,
    feval: Metrics = None,
    init_model: Booster | FilePath | None = None,
    keep_training_booster: bool = False,
    callbacks: list[Callback] | None = None,
    *,
    validation_fraction: float | None = None,
) -> Booster:
    """Train a model.

    On Ctrl-C, the `KeyboardInterrupt` carries the finished rounds in its `booster` attribute.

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
        keep_training_booster: Keep the datasets, so that `update` can go on. Otherwise the rounds
            after `best_iteration` are dropped as well.
        callbacks: Functions to call each round, such as `early_stopping(20)`.
        validation_fraction: The share of the rows to hold out as one more validation set, for early
            stopping. Classes keep their shares, queries stay whole, and `seed` chooses the rows.
            `params` may give it instead.

    Returns:
        The model. Under early stopping, its `best_iteration` and `best_score` are the best round's.
    """
    named = _named_sets(train_set, valid_sets, valid_names, Dataset)
    datasets = [dataset for _, dataset in named]
    init = initial_model(init_model)
    if validation_fraction is not None and params.get("validation_fraction") is None:
        params = {**params, "validation_fraction": validation_fraction}
    plan = Plan(params, num_boost_round, callbacks, init)
    plan.params = _params.without(plan.params, "validation_fraction")

    with Dataset._holding_raw(train_set, *datasets):
        if plan.parsed["validation_fraction"]:
            whole = train_set
            parts = _native.hold_out(whole._prepare(plan.params, plan.logger), plan.parsed)
            # Subsets are cut from the bins, so the features are never copied.
            train_set, held_out = map(whole.subset, parts)
            datasets = [*(train_set if data is whole else data for data in datasets), held_out]
            named = _named_sets(train_set, datasets, valid_names, Dataset)
        fit = Fit(plan.params, train_set, init, plan.logger)
        booster = Booster._of(fit)
        for name, dataset in named:
            if dataset is train_set:
                booster.set_train_data_name(name)
            else:
                booster.add_valid(dataset, name)
    if not named and plan.parsed["early_stopping_round"] > 0:
        raise _nothing_to_watch(booster)
    name, first_scored = str(booster._train_data_name), 0 if train_set in datasets else 1
    session = _native.Session(plan.parsed, [fit.trainer], name, False, first_scored == 0)
    booster.best_iteration = 0
    custom = plan.custom_functions([fit], first_scored, feval)
    best, scores = plan.run(session, booster, session.first_iteration(), [fit], custom)
    _keep_scores(booster, best, scores, name)
    if not keep_training_booster:
        booster._source = fit.trainer.model(booster.best_iteration)
    return booster


def _named_sets(
    train_set: Any, valid_sets: Any, valid_names: list[str] | str | None, kind: type
) -> list[tuple[str, Any]]:
    """The validation sets with their names, once all are known to be of the right `kind`."""
    if not isinstance(train_set, kind):
        raise TypeError(f"train() only accepts a Dataset, not a {type(train_set).__name__}")
    names = dict(enumerate([valid_names] if isinstance(valid_names, str) else valid_names or ()))
    named = []
    for position, data in enumerate(
        [valid_sets] if isinstance(valid_sets, kind) else valid_sets or ()
    ):
        if not isinstance(data, kind):
            raise TypeError(
                f"Every item in valid_sets must be a Dataset, but item {position} is a "
                f"{type(data).__name__}"
            )
        usual = "training" if data is train_set else f"valid_{position}"
        named.append((names.get(position, usual), data))
    return named


def _keep_scores(
    booster: Booster, best: int | None, scores: list[EvalResult], training_name: str
) -> None:
    """Gives the booster its best round and that round's scores, which its files keep too."""
    booster.best_iteration = best or 0
    booster.best_score = by_dataset(score[:3] for score in scores)
    named = [(str(score[0]), str(score[1]), score[2]) for score in scores]
    numbers = [(data, metric, float(x)) for data, metric, x in named if isinstance(x, Real)]
    if numbers:
        held_out = (place for place, score in enumerate(numbers) if score[0] != training_name)
        booster._live().set_best_score(booster.best_iteration, numbers, next(held_out, 0))
