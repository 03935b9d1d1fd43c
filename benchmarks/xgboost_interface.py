"""leafwise.xgboost beside XGBoost: the same calls at XGBoost's defaults, from arrays to results."""

from functools import partial
from typing import Any

import numpy as np
import xgboost

import leafwise.xgboost
from harness import Table, describe_machine, duration, is_selected, options, timed

LIBRARIES = (leafwise.xgboost, xgboost)
# The name, rows, rounds and parameters of each fit.
FITS: list[tuple[str, int, int, dict[str, Any]]] = [
    ("hist", 500_000, 100, {}),
    ("hist", 50_000, 100, {}),
    ("hist", 2_000, 100, {}),
    ("approx", 100_000, 30, {"tree_method": "approx"}),
    ("exact", 50_000, 20, {"tree_method": "exact"}),
    ("gblinear", 200_000, 50, {"booster": "gblinear"}),
]


def problem(rows: int, seed: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 28), dtype=np.float32)
    score = X[:, :6].sum(axis=1) / 2 + X[:, 6] * X[:, 7] + np.sin(2 * X[:, 8])
    return X, score + rng.logistic(size=rows) > 0


def fit(library: Any, params: dict[str, Any], X: Any, y: Any, rounds: int) -> Any:
    # XGBoost's hist is fastest from a QuantileDMatrix.
    matrix = library.DMatrix if params else library.QuantileDMatrix
    return library.train({"objective": "binary:logistic", **params}, matrix(X, y), rounds)


def through_matrix(library: Any, model: Any, X: Any) -> Any:
    return model.predict(library.DMatrix(X))


def in_place(_: Any, model: Any, X: Any) -> Any:
    return model.inplace_predict(X)


def main() -> None:
    arguments = options(__doc__).parse_args()
    scale, budget = (20, 0.0) if arguments.quick else (1, 1.0)
    X_test, y_test = problem(200_000 // scale, 1)
    print(describe_machine(("xgboost", "xgboost-cpu")) + "\n")
    table = Table("Work", "leafwise", "XGBoost", "Ratio", "Held-out log loss")

    def report(name: str, seconds: Any, note: str = "") -> None:
        table.row(name, *map(duration, seconds), f"{seconds[1] / seconds[0]:.1f}", note)

    for method, rows, rounds, params in FITS:
        name = f"{method}, {rows // scale:,} x 28, {rounds} rounds"
        if is_selected(name, arguments.rows):
            X, y = problem(rows // scale, 0)
            runs = [timed(partial(fit, each, params, X, y, rounds), budget) for each in LIBRARIES]
            losses = []
            for library, (_, model) in zip(LIBRARIES, runs, strict=True):
                p = through_matrix(library, model, X_test)
                losses.append(f"{-np.log(np.where(y_test, p, 1 - p)).mean():.4f}")
            report(name, [seconds for seconds, _ in runs], " / ".join(losses))

    saved = fit(leafwise.xgboost, {}, *problem(50_000 // scale, 0), 100).save_raw()
    models = [(library, library.Booster(model_file=saved)) for library in LIBRARIES]
    for call, predict, rows in [
        ("predict", through_matrix, len(X_test)),
        ("inplace_predict", in_place, len(X_test)),
        ("inplace_predict", in_place, 1),
    ]:
        name = f"{call}, {rows:,} x 28, 100 trees"
        if is_selected(name, arguments.rows):
            calls = [partial(predict, *pair, X_test[:rows]) for pair in models]
            report(name, [timed(each, budget / 2, 200)[0] for each in calls])


if __name__ == "__main__":
    main()
