"""Tunes a regressor on scikit-learn's diabetes data by grid, random and TPE search.

python examples/searches.py [--trials N]
"""

import argparse
from typing import Any

import numpy as np
from hyperopt import fmin, hp, space_eval, tpe
from scipy.stats import loguniform, randint
from sklearn.base import clone
from sklearn.datasets import load_diabetes
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    RandomizedSearchCV,
    cross_val_score,
    train_test_split,
)

import leafwise as lgb

SCORING = {
    "cv": KFold(2, shuffle=True, random_state=0),
    "scoring": "neg_root_mean_squared_error",
    "n_jobs": -1,
}


def grid_search(model: Any, X: Any, y: Any, trials: int) -> dict[str, Any]:
    """Tries every combination, on as fine a grid as `trials` allows."""
    steps = max(round(trials ** (1 / 3)), 2)
    grid = {
        "learning_rate": np.geomspace(0.003, 0.1, steps).tolist(),
        "max_depth": np.linspace(2, 12, steps, dtype=int).tolist(),
        "n_estimators": np.linspace(400, 1200, steps, dtype=int).tolist(),
    }
    return dict(GridSearchCV(model, grid, refit=False, **SCORING).fit(X, y).best_params_)


def random_search(model: Any, X: Any, y: Any, trials: int) -> dict[str, Any]:
    """Draws each parameter independently."""
    ranges = {
        "learning_rate": loguniform(0.001, 1),
        "max_depth": randint(2, 20),
        "n_estimators": randint(100, 2000),
    }
    search = RandomizedSearchCV(
        model, ranges, n_iter=trials, refit=False, random_state=0, **SCORING
    )
    return dict(search.fit(X, y).best_params_)


def tpe_search(model: Any, X: Any, y: Any, trials: int) -> dict[str, Any]:
    """Draws each trial from near the better ones so far."""
    space = {
        "learning_rate": hp.loguniform("learning_rate", np.log(0.001), 0),
        "max_depth": hp.uniformint("max_depth", 2, 20),
        "n_estimators": hp.uniformint("n_estimators", 100, 2000),
    }

    def error(params: dict[str, Any]) -> float:
        return float(-cross_val_score(clone(model).set_params(**params), X, y, **SCORING).mean())

    best = fmin(error, space, tpe.suggest, trials, rstate=np.random.default_rng(0), verbose=False)
    return dict(space_eval(space, best))


SEARCHES = {"Grid search": grid_search, "Random search": random_search, "TPE search": tpe_search}


def main() -> None:
    parser = argparse.ArgumentParser(description="Tune a regressor in three ways.")
    parser.add_argument("--trials", type=int, default=50, help="candidates for each search")
    trials = parser.parse_args().trials

    X, y = load_diabetes(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)

    def report(name: str, params: dict[str, Any]) -> None:
        model = lgb.LGBMRegressor(**params).fit(X_train, y_train)
        error = root_mean_squared_error(y_test, model.predict(X_test))
        chosen = ", ".join(f"{key}={value:.4g}" for key, value in params.items())
        print(f"{name:14} held-out RMSE {error:.1f}  {chosen}")

    report("Defaults", {})
    for name, search in SEARCHES.items():
        report(name, search(lgb.LGBMRegressor(), X_train, y_train, trials))


if __name__ == "__main__":
    main()
