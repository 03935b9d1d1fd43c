"""Cross-validation, on data that is binned once."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from typing import Any

from . import _fixes, _folds, _native, _params
from ._booster import Booster, initial_model
from ._dataset import Dataset, row_numbers
from ._fit import Fit, Metrics
from ._keywords import explains_keywords
from ._rounds import Callback, Plan
from ._types import FilePath

Preprocessor = Callable[[Dataset, Dataset, dict[str, Any]], tuple[Dataset, Dataset, dict[str, Any]]]


class CVBooster:
    """The boosters of a cross-validation. Calling a `Booster` method gives a list of results.

    Args:
        model_file: A file that `save_model` wrote.

    Attributes:
        boosters: A booster for each fold.
        best_iteration: The rounds that early stopping kept, or -1.
    """

    __module__ = "leafwise.engine"

    def __init__(self, model_file: FilePath | None = None) -> None:
        self.boosters: list[Booster] = []
        self.best_iteration = -1
        if model_file is not None:
            with open(model_file, encoding="utf-8") as file:
                self.model_from_string(file.read())

    def __getattr__(self, name: str) -> Callable[..., list[Any]]:
        if name.startswith("_"):
            raise AttributeError(name)
        return lambda *args, **kwargs: [getattr(b, name)(*args, **kwargs) for b in self.boosters]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def model_from_string(self, model_str: str) -> CVBooster:
        """Replace the boosters with those from `model_to_string`.

        Args:
            model_str: The text that `model_to_string` gave.

        Returns:
            This object.
        """
        import json

        saved = json.loads(model_str)
        if not isinstance(saved, dict) or not {"boosters", "best_iteration"} <= saved.keys():
            raise _native.LightGBMError("this is not the model of a CVBooster")
        self.boosters = [Booster(model_str=text) for text in saved["boosters"]]
        self.best_iteration = saved["best_iteration"]
        return self

    def model_to_string(
        self,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> str:
        """Write the boosters as text.

        Args:
            num_iteration: How many rounds to use. None means up to the best, if early stopping
                found one, and a number that is not positive means all.
            start_iteration: The first round to use, counting from 0.
            importance_type: The importance that the model lists: "split" counts or total "gain".

        Returns:
            JSON that holds each booster's text, and `best_iteration`.
        """
        import json

        options = (num_iteration, start_iteration, importance_type)
        texts = [booster.model_to_string(*options) for booster in self.boosters]
        return json.dumps({"boosters": texts, "best_iteration": self.best_iteration})

    def save_model(
        self,
        filename: FilePath,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> CVBooster:
        """Write `model_to_string` to a file. A failed write leaves an old file intact.

        Args:
            filename: The path of the file.
            num_iteration: How many rounds to use. None means up to the best, if early stopping
                found one, and a number that is not positive means all.
            start_iteration: The first round to use, counting from 0.
            importance_type: The importance that the model lists: "split" counts or total "gain".

        Returns:
            This object.
        """
        text = self.model_to_string(num_iteration, start_iteration, importance_type)
        _native.write_file(os.fspath(filename), text.encode())
        return self


@explains_keywords(_fixes.TRAIN)
def cv(
    params: dict[str, Any],
    train_set: Dataset,
    num_boost_round: int = 100,
    folds: Any = None,
    nfold: int = 5,
    stratified: bool = True,
    shuffle: bool = True,
    metrics: str | list[str] | None = None,
    feval: Metrics = None,
    init_model: Booster | FilePath | None = None,
    fpreproc: Preprocessor | None = None,
    seed: int = 0,
    callbacks: list[Callback] | None = None,
    eval_train_metric: bool = False,
    return_cvbooster: bool = False,
    *,
    return_predictions: bool = False,
) -> dict[str, Any]:
    """Cross-validate, on data that is binned once.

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
        folds: Pairs of training and validation row numbers, or a scikit-learn splitter.
        nfold: The number of folds, unless `folds` is given. Ranking keeps each query whole.
        stratified: Whether each fold gets its share of each class.
        shuffle: Whether rows are assigned to folds at random.
        metrics: The metrics, in place of those in `params`.
        feval: One or more custom metrics, `feval(predictions, dataset)`, each of which returns
            `(name, value, is_higher_better)` or a list of those.
        init_model: A booster or a model file to continue.
        fpreproc: A function from a fold's `(train_set, valid_set, params)` to those to use.
        seed: The seed for that draw.
        callbacks: Functions to call each round, such as `early_stopping(20)`.
        eval_train_metric: Also give "train METRIC-mean" and "-stdv".
        return_cvbooster: Add the `CVBooster` as "cvbooster".
        return_predictions: Add "predictions": for each row in order, the prediction of the fold
            that held it out. It is NaN if none did, and the mean if several did.

    Returns:
        A dict of lists, "valid METRIC-mean" and "valid METRIC-stdv", with a score for each round.
        After early stopping they end at the best round.
    """
    if not isinstance(train_set, Dataset):
        raise TypeError(f"cv() only accepts a Dataset, not a {type(train_set).__name__}")
    if metrics is not None:
        params = _params.merged(params, {"metric": metrics})
    init = initial_model(init_model)
    plan = Plan(params, num_boost_round, callbacks, init)
    cvbooster, held_out = CVBooster(), []
    with train_set._holding_raw() if init else contextlib.nullcontext():
        train_set._prepare(plan.params, plan.logger)
        if folds is None:
            ranks = "rank" in plan.parsed["objective"]
            pairs = _folds.drawn(train_set, nfold, ranks, stratified, seed, shuffle)
        else:
            pairs = _folds.given(folds, train_set)
        for train_rows, valid_rows in pairs:
            fold = (train_set.subset(train_rows), train_set.subset(valid_rows), dict(plan.params))
            held_out.append(row_numbers(valid_rows))
            training, validation, fold_params = fpreproc(*fold) if fpreproc else fold
            booster = Booster._of(Fit(fold_params, training, init, plan.logger, len(pairs)))
            booster.params = _params.merged(train_set.get_params(), fold_params)
            if eval_train_metric:
                booster.add_valid(training, "train")
            cvbooster.boosters.append(booster.add_valid(validation, "valid"))
    if not cvbooster.boosters:
        raise ValueError("folds is empty; a generator can be used only once")

    fits = [booster._fit() for booster in cvbooster.boosters]
    session = _native.Session(plan.parsed, [fit.trainer for fit in fits], "train", is_cv=True)
    best, _ = plan.run(session, cvbooster, 0, fits, plan.custom_functions(fits, 1, feval))
    if best is not None:
        cvbooster.best_iteration = best
        for booster in cvbooster.boosters:
            booster.best_iteration = session.first_iteration() + best

    results: dict[str, Any] = {}
    for scores in session.history()[:best]:
        for dataset, metric, mean, _, spread in scores:
            results.setdefault(f"{dataset} {metric}-mean", []).append(mean)
            results.setdefault(f"{dataset} {metric}-stdv", []).append(spread)
    if return_cvbooster:
        results["cvbooster"] = cvbooster
    if return_predictions:
        means = session.out_of_fold_predictions(held_out, train_set.num_data())
        results["predictions"] = fits[0].by_row(means)
    return results
