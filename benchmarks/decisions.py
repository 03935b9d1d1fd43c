"""Times calibrate, explain and drift, beside LightGBM, scikit-learn and NumPy."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import log_loss

import harness
import leafwise
import workloads
from harness import Comparison
from workloads import Job

EXPLAINED_ROWS = 5000


def calibration(job: Job, method: str) -> Comparison:
    """A classifier with class weights, calibrated on half of the held-out rows."""
    weights = {label: 1 + 9 * (label == 0) for label in np.unique(job.y)}
    model = leafwise.LGBMClassifier(n_estimators=job.rounds, class_weight=weights).fit(job.X, job.y)
    peer = FrozenEstimator(model.to_lightgbm())
    X, y = np.ascontiguousarray(job.X_test[::2]), job.y_test[::2]

    def describe(calibrated: Any) -> str:
        before, after = (
            log_loss(job.y_test[1::2], each.predict_proba(job.X_test[1::2]))
            for each in (model, calibrated)
        )
        return f"log loss {after:.4f}, from {before:.4f}"

    return (
        lambda: copy.deepcopy(model).calibrate(X, y),
        lambda: CalibratedClassifierCV(peer, method=method, cv=2).fit(X, y),
        describe,
    )


def reasons(job: Job) -> Comparison:
    model = leafwise.train(job.params, leafwise.Dataset(job.X, job.y), job.rounds)
    peer, X = lightgbm.Booster(model_str=model.model_to_string()), job.X_test[:EXPLAINED_ROWS]

    def theirs() -> pd.DataFrame:
        shap = np.asarray(peer.predict(X, pred_contrib=True))[:, :-1]
        features, rows = np.argsort(-np.abs(shap))[:, :3].ravel(), np.arange(len(X)).repeat(3)
        names = np.array(peer.feature_name())[features]
        cells = {"value": X[rows, features], "contribution": shap[rows, features]}
        return pd.DataFrame({"row": rows, "feature": names, **cells})

    return lambda: model.explain(X), theirs, lambda table: f"sum {table['contribution'].sum():.3f}"


def drift(job: Job) -> Comparison:
    """The usual way has the training rows' deciles at hand."""
    model = leafwise.train(job.params, leafwise.Dataset(job.X, job.y), 1)
    deciles = np.quantile(job.X, np.arange(1, 10) / 10, axis=0).T

    def theirs() -> dict[str, Any]:
        groups = map(np.searchsorted, deciles, job.X_test.T)
        shares = np.array([np.bincount(each, minlength=10) / len(each) for each in groups])
        psi = ((shares - 0.1) * np.log(shares / 0.1)).sum(axis=1)
        return {"psi": psi, "missing": np.isnan(job.X_test).mean(axis=0)}

    return lambda: model.drift(job.X_test), theirs, lambda table: f"PSI {table['psi'].mean():.4f}"


def main() -> None:
    arguments = harness.options(__doc__).parse_args()
    size, rounds = (2_000, 6) if arguments.quick else (100_000, 100)
    two = replace(workloads.dense(size), rounds=rounds)
    five = replace(workloads.dense(size, objective="multiclass", classes=5), rounds=rounds)
    rows: dict[str, Callable[[], Comparison]] = {
        "calibrate 2 classes, against sigmoid": lambda: calibration(two, "sigmoid"),
        "calibrate 2 classes, against isotonic": lambda: calibration(two, "isotonic"),
        "calibrate 5 classes, against isotonic": lambda: calibration(five, "isotonic"),
        f"explain up to {EXPLAINED_ROWS:,} rows": lambda: reasons(two),
        "drift": lambda: drift(two),
    }
    machine = harness.describe_machine(["lightgbm", "scikit-learn"])
    print(f"{size:,} x 28, {rounds} rounds, {len(two.y_test):,} held-out rows; {machine}\n")
    harness.compare(rows, arguments)


if __name__ == "__main__":
    main()
