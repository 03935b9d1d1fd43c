"""Each library's way of doing a job, from raw data to a finished model."""

import json
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn import metrics

from workloads import Array, Job

Predictor = Callable[[], Array]
Fit = Callable[[], Predictor | float]
"""The timed part. It gives a way to predict the held-out rows, or the loss that cv found."""


@dataclass(frozen=True)
class Finished:
    """A fit that another process has timed."""

    seconds: float
    predictions: Array

    def __call__(self) -> Predictor:
        return lambda: self.predictions


def _through_r(package: str, job: Job, params: dict[str, Any]) -> Finished:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, values in {"x": job.X, "y": job.y, "held_out": job.X_test}.items():
            values.astype(np.float64).tofile(folder / file)
        (folder / "job.json").write_text(json.dumps({"params": params, "rounds": job.rounds}))
        script = Path(__file__).with_name("training_job.R")
        seconds = float(subprocess.check_output(["Rscript", script, package, folder]))
        return Finished(seconds, np.fromfile(folder / "predictions"))


def lightgbm_style(module: str, job: Job, **extra: Any) -> Fit:
    lgb, params = import_module(module), job.params | {"verbosity": -1} | extra
    if job.interface == "R":
        return _through_r(module, job, params)

    def fit() -> Predictor | float:
        if job.interface == "estimator":
            estimator = lgb.LGBMClassifier(**params).fit(job.X, job.y)
            return lambda: estimator.predict_proba(job.X_test)[:, 1]
        train = lgb.Dataset(job.X, job.y, **job.fields)
        if job.interface == "cv":
            return float(lgb.cv(params, train, job.rounds)["valid binary_logloss-mean"][-1])
        valid, callbacks = [], []
        if job.validates:
            valid = [lgb.Dataset(job.X_test, job.y_test, reference=train, **job.test_fields)]
            callbacks = [lgb.record_evaluation({})]
        model = lgb.train(params, train, job.rounds, valid_sets=valid, callbacks=callbacks)
        return lambda: model.predict(job.X_test)

    return fit


_XGBOOST_OBJECTIVES = {
    "binary": "binary:logistic",
    "regression": "reg:squarederror",
    "multiclass": "multi:softprob",
    "lambdarank": "rank:ndcg",
    "poisson": "count:poisson",
    "quantile": "reg:quantileerror",
}
_XGBOOST_NAMES = {
    "learning_rate": "learning_rate",
    "num_leaves": "max_leaves",
    "max_depth": "max_depth",
    "max_bin": "max_bin",
    "num_class": "num_class",
    "alpha": "quantile_alpha",
    "bagging_fraction": "subsample",
    "feature_fraction": "colsample_bytree",
    "boosting": "booster",
}


def _xgboost_params(job: Job) -> dict[str, Any]:
    """Trees of the same size as LightGBM's, on as many bins."""
    given = job.params
    params = {"grow_policy": "lossguide", "max_leaves": 31, "max_depth": 0, "max_bin": 255}
    params |= {"learning_rate": 0.1, "objective": _XGBOOST_OBJECTIVES[given["objective"]]}
    params |= {theirs: given[name] for name, theirs in _XGBOOST_NAMES.items() if name in given}
    if given["objective"] in ("regression", "quantile"):
        params["min_child_weight"] = given.get("min_data_in_leaf", 20)
    if "metric" in given:
        params["eval_metric"] = given["metric"].removeprefix("binary_")
    if "monotone_constraints" in given:
        params["monotone_constraints"] = tuple(given["monotone_constraints"])
    if given.get("boosting") == "dart":
        params |= {"rate_drop": 0.1, "skip_drop": 0.5}
    return params | {"verbosity": 0}


def _with_declared_categories(job: Job) -> tuple[Any, Any]:
    names = job.fields.get("categorical_feature", [])
    if not names:
        return job.X, job.X_test
    both = pd.concat([job.X, job.X_test]).astype(dict.fromkeys(names, int))
    both = both.astype(dict.fromkeys(names, "category"))
    return both[: len(job.y)], both[len(job.y) :]


def xgboost(job: Job, **extra: Any) -> Fit | None:
    if job.params.get("linear_tree") or "data_sample_strategy" in job.params:
        return None
    xgb, params = import_module("xgboost"), _xgboost_params(job) | extra
    X, X_test = _with_declared_categories(job)

    def matrix(X: Any, y: Array, fields: dict[str, Any], **options: Any) -> Any:
        known = {name: fields[name] for name in ("weight", "group") if name in fields}
        options |= {"enable_categorical": True, "max_bin": params["max_bin"]}
        return xgb.QuantileDMatrix(X, y, **known, **options)

    def fit() -> Predictor | float:
        if job.interface == "estimator":
            estimator = xgb.XGBClassifier(n_estimators=job.rounds, **params).fit(X, job.y)
            return lambda: estimator.predict_proba(X_test)[:, 1]
        if job.interface == "cv":
            history = xgb.cv(params, xgb.DMatrix(X, job.y), job.rounds, nfold=5, stratified=True)
            return float(history["test-logloss-mean"].iloc[-1])
        train, evals = matrix(X, job.y, job.fields), []
        if job.validates:
            evals = [(matrix(X_test, job.y_test, job.test_fields, ref=train), "valid")]
        model = xgb.train(params, train, job.rounds, evals=evals, verbose_eval=False)
        return lambda: model.predict(xgb.DMatrix(X_test, enable_categorical=True))

    return fit


def _is_plain(job: Job) -> bool:
    """Whether it is dense binary or regression data at default settings."""
    is_default = set(job.params) <= {"objective", "num_leaves"} and not job.fields
    is_simple = job.interface == "train" and not job.validates and not scipy.sparse.issparse(job.X)
    return is_default and is_simple and job.params["objective"] in ("binary", "regression")


def _estimator_fit(estimator: Any, job: Job) -> Predictor:
    estimator.fit(job.X, job.y)
    if job.params["objective"] == "binary":
        return lambda: estimator.predict_proba(job.X_test)[:, 1]
    return lambda: estimator.predict(job.X_test)


def catboost(job: Job) -> Fit | None:
    """With its own symmetric trees, of about as many leaves."""
    if not _is_plain(job) or not isinstance(job.X, np.ndarray):
        return None
    library = import_module("catboost")
    kind = "Classifier" if job.params["objective"] == "binary" else "Regressor"
    depth = int(job.params.get("num_leaves", 31)).bit_length()
    settings = {"learning_rate": 0.1, "verbose": False, "allow_writing_files": False}
    make = partial(getattr(library, f"CatBoost{kind}"), job.rounds, depth=depth, **settings)
    return lambda: _estimator_fit(make(), job)


def scikit_learn(job: Job) -> Fit | None:
    if not _is_plain(job) or not isinstance(job.X, np.ndarray):
        return None
    kind = "Classifier" if job.params["objective"] == "binary" else "Regressor"
    make = getattr(import_module("sklearn.ensemble"), f"HistGradientBoosting{kind}")
    settings = {"max_iter": job.rounds, "max_leaf_nodes": job.params.get("num_leaves", 31)}
    return lambda: _estimator_fit(make(early_stopping=False, **settings), job)


RIVALS: dict[str, Callable[[Job], Fit | None]] = {
    "leafwise": partial(lightgbm_style, "leafwise"),
    "LightGBM": partial(lightgbm_style, "lightgbm"),
    "XGBoost": xgboost,
}
REFERENCES: dict[str, Callable[[Job], Fit | None]] = {
    "LightGBM, quantised": partial(lightgbm_style, "lightgbm", use_quantized_grad=True),
    "CatBoost": catboost,
    "scikit-learn": scikit_learn,
}


def held_out_loss(job: Job, result: Predictor | float) -> float:
    """The objective's own loss. For ranking it is one minus NDCG at 10."""
    if isinstance(result, float):
        return result
    y, predicted, weight = job.y_test, result().astype(float), job.test_fields.get("weight")
    match job.params["objective"]:
        case "binary":
            return float(metrics.log_loss(y, predicted))
        case "multiclass":
            return float(-np.log(predicted[np.arange(len(y)), y.astype(int)]).mean())
        case "poisson":
            return float(metrics.mean_poisson_deviance(y, predicted, sample_weight=weight))
        case "quantile":
            return float(metrics.mean_pinball_loss(y, predicted, alpha=job.params["alpha"]))
        case "lambdarank":
            ends = np.cumsum(job.test_fields["group"])[:-1]
            queries = zip(np.split(2**y - 1, ends), np.split(predicted, ends))
            gains = [
                metrics.ndcg_score([a], [b], k=10) for a, b in queries if a.any() and len(a) > 1
            ]
            return float(1 - np.mean(gains))
    return float(metrics.root_mean_squared_error(y, predicted))
