"""Times `booster="gblinear"` beside XGBoost, from raw data to a finished model."""

from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
import scipy.sparse
import xgboost

import harness
import leafwise.xgboost

ROUNDS = 20
BINARY = {"objective": "binary:logistic"}
DESCENT = {"updater": "coord_descent"}


def dense(rows: int, columns: int) -> Any:
    return np.random.default_rng(0).standard_normal((rows, columns), dtype=np.float32)


def sparse(rows: int, columns: int) -> Any:
    """30 values a row."""
    rng = np.random.default_rng(0)
    stripe = columns // 30
    indices = rng.integers(stripe, size=(rows, 30)) + stripe * np.arange(30)
    values = rng.standard_normal(rows * 30, dtype=np.float32)
    return scipy.sparse.csr_matrix((values, indices.ravel(), np.arange(rows + 1) * 30))


WORKLOADS: dict[str, tuple[Callable[[int, int], Any], int, int, dict[str, Any]]] = {
    "500k x 28, binary": (dense, 500_000, 28, BINARY),
    "20k x 500, coord_descent": (dense, 20_000, 500, DESCENT),
    "50k x 50, 7 classes": (dense, 50_000, 50, {"objective": "multi:softprob", "num_class": 7}),
    "50k x 50, greedy": (dense, 50_000, 50, DESCENT | {"feature_selector": "greedy", "top_k": 5}),
    "200k x 30,000 sparse": (sparse, 200_000, 30_000, BINARY | {"lambda": 1e-4}),
    "1,000 x 20": (dense, 1_000, 20, {}),
}


def fit(library: ModuleType, params: dict[str, Any], X: Any, y: Any) -> Any:
    return library.train(params | {"booster": "gblinear"}, library.DMatrix(X, y), ROUNDS)


def main() -> None:
    options = harness.options(__doc__).parse_args()
    print(harness.describe_machine(), end="\n\n")
    table = harness.Table(f"{ROUNDS} rounds", "leafwise", "XGBoost", "Ratio", "Training loss")
    for name, (make, rows, columns, params) in WORKLOADS.items():
        if not harness.is_selected(name, options.rows):
            continue
        X = make(max(rows // 20, 1_000) if options.quick else rows, columns)
        rng = np.random.default_rng(1)
        y = X @ rng.normal(size=X.shape[1]) + rng.normal(size=X.shape[0])
        if "objective" in params:
            classes = params.get("num_class", 2)
            y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes))
        seconds, losses = [], []
        for library in (leafwise.xgboost, xgboost):
            elapsed, booster = harness.timed(partial(fit, library, params, X, y), budget=0.5)
            seconds.append(elapsed)
            losses.append(float(booster.eval(library.DMatrix(X, y)).rpartition(":")[2]))
        ratio = f"{seconds[1] / seconds[0]:.1f}x"
        table.row(name, *map(harness.duration, seconds), ratio, "{:.4f}, {:.4f}".format(*losses))


if __name__ == "__main__":
    main()
