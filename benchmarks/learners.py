"""Each library's way to a model with no settings from its user."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from tables import Predictor, Problem


def estimator(module: str, prefix: str, train: Problem, **settings: Any) -> Predictor:
    kind = getattr(import_module(module), prefix + ("Classifier" if train.classes else "Regressor"))
    model = kind(**settings).fit(train.X, train.y)
    predict: Predictor = model.predict_proba if train.classes else model.predict
    return predict


def catboost(train: Problem) -> Predictor:
    categorical = list(train.X.select_dtypes("category"))
    quiet = {"verbose": False, "allow_writing_files": False}
    return estimator("catboost", "CatBoost", train, cat_features=categorical, **quiet)


LEARNERS: dict[str, Callable[[Problem], Predictor]] = {
    **{
        effort: partial(estimator, "leafwise", "Leafwise", effort=effort, verbosity=-1)
        for effort in ("quick", "standard", "best")
    },
    "CatBoost": catboost,
    "LightGBM": partial(estimator, "lightgbm", "LGBM", verbosity=-1),
    "XGBoost": partial(estimator, "xgboost", "XGB", enable_categorical=True),
}
