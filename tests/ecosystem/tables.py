"""Small tables, and estimators to fit to them.

Features have so few values that every leaf has them all, so XGBoost's thresholds are ours too.
"""

from importlib import import_module

import numpy as np
import pandas as pd

OURS = {"lightgbm": "leafwise", "xgboost": "leafwise.xgboost"}
SMALL = {"n_estimators": 8, "max_depth": 2, "n_jobs": 1}


def estimator(name, task="Regressor", **params):
    """A small estimator from `lightgbm`, `xgboost`, or either of our packages."""
    library = import_module(name)
    if hasattr(library, "LGBMModel"):
        return getattr(library, f"LGBM{task}")(**SMALL | {"verbose": -1} | params)
    return getattr(library, f"XGB{task}")(**SMALL | params)


def table(num_classes=0):
    """A frame of three numerical columns, and its targets or classes."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(-2, 2, size=(600, 3)).astype(float), columns=["a", "b", "c"])
    y = (X["a"] + X["b"] * X["c"] + rng.normal(size=600)).rename("y")
    return X, pd.qcut(y, num_classes, labels=False) if num_classes else y


def visitors():
    """Daily counts in tens, the category that they depend on, and 14 more days of that."""
    rng = np.random.default_rng(0)
    days = pd.date_range("2020-01-01", periods=614)
    codes = rng.integers(6, size=614)
    events = pd.DataFrame({"event": pd.Categorical.from_codes(codes, list("uvwxyz"))}, days)
    counts = rng.poisson(10 + 10 * (days.dayofweek > 4) + np.array([0, 20, 3, 30, 1, 12])[codes])
    return (
        pd.Series(np.minimum(counts // 10, 3), days, float, "y")[:600],
        events[:600],
        events[600:],
    )
