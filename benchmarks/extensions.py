"""Times leafwise's additions to LightGBM's interface, beside the usual way with LightGBM."""

import io
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.inspection import PartialDependenceDisplay
from sklearn.model_selection import KFold, train_test_split

import harness
import leafwise
import workloads
from harness import Comparison, Work
from workloads import Array, Job

QUIET = {"verbosity": -1}
LEVELS = [0.05, 0.5, 0.95]
PLOTTED_ROWS = 2000
SAMPLED = QUIET | {"bagging_fraction": 0.7, "bagging_freq": 1, "feature_fraction": 0.8}


def rmse(predicted: Array, y: Array) -> str:
    return f"RMSE {np.sqrt(np.mean((predicted - y) ** 2)):.4f}"


def separate_quantiles(X: Array, y: Array, levels: list[float], rounds: int) -> list[Any]:
    rows = lightgbm.Dataset(X, y)
    params = QUIET | {"objective": "quantile"}
    return [lightgbm.train(params | {"alpha": level}, rows, rounds) for level in levels]


def joint_quantiles(X: Array, y: Array, levels: list[float], rounds: int) -> Any:
    params = QUIET | {"objective": "quantile", "alpha": levels}
    return leafwise.train(params, leafwise.Dataset(X, y), rounds)


def quantiles(job: Job) -> Comparison:
    def theirs() -> Array:
        models = separate_quantiles(job.X, job.y, LEVELS, job.rounds)
        return np.column_stack([model.predict(job.X_test) for model in models])

    def describe(predicted: Array) -> str:
        error = job.y_test[:, None] - predicted
        pinball = np.maximum(error * LEVELS, error * np.subtract(LEVELS, 1)).mean()
        return f"pinball {pinball:.4f}, {(np.diff(predicted) < 0).any(axis=1).sum()} rows cross"

    def ours() -> Array:
        return joint_quantiles(job.X, job.y, LEVELS, job.rounds).predict(job.X_test)

    return ours, theirs, describe


def intervals(job: Job) -> Comparison:
    X, X_held, y, y_held = train_test_split(job.X, job.y, test_size=0.2, random_state=0)

    def ours() -> Array:
        model = joint_quantiles(X, y, LEVELS[::2], job.rounds)
        return model.calibrate(X_held, y_held).predict_interval(job.X_test).T

    def theirs() -> Array:
        low, high = separate_quantiles(X, y, LEVELS[::2], job.rounds)
        misses = np.maximum(low.predict(X_held) - y_held, y_held - high.predict(X_held))
        margin = np.quantile(misses, 0.9, method="higher")
        return np.array([low.predict(job.X_test) - margin, high.predict(job.X_test) + margin])

    def describe(ends: Array) -> str:
        return f"covers {np.mean((ends[0] <= job.y_test) & (job.y_test <= ends[1])):.1%}"

    return ours, theirs, describe


def _targets(job: Job, other: Any) -> Comparison:
    def widen(X: Array, y: Array) -> Array:
        return y[:, None] + X[:, :4] * X[:, 4:8]

    targets = widen(job.X, job.y)

    def ours() -> Array:
        model = leafwise.train(QUIET, leafwise.Dataset(job.X, targets), job.rounds)
        return model.predict(job.X_test)

    def theirs() -> Array:
        models = (other.train(QUIET, other.Dataset(job.X, y.copy()), job.rounds) for y in targets.T)
        return np.column_stack([model.predict(job.X_test) for model in models])

    return ours, theirs, lambda predicted: rmse(predicted, widen(job.X_test, job.y_test))


def own_validation(job: Job) -> Comparison:
    params = QUIET | {"n_estimators": job.rounds}

    def ours() -> Any:
        model = leafwise.LGBMRegressor(validation_fraction=0.1, early_stopping_rounds=10, **params)
        return model.fit(job.X, job.y)

    def theirs() -> Any:
        X, X_held, y, y_held = train_test_split(job.X, job.y, test_size=0.1, random_state=0)
        model = lightgbm.LGBMRegressor(early_stopping_rounds=10, **params)
        return model.fit(X, y, eval_X=X_held, eval_y=y_held)

    return ours, theirs, lambda model: rmse(model.booster_.predict(job.X_test), job.y_test)


def resuming(job: Job) -> Comparison:
    def second_half(library: Any) -> Work:
        half = library.train(SAMPLED, library.Dataset(job.X, job.y), job.rounds // 2)
        whole = library.train(SAMPLED, library.Dataset(job.X, job.y), job.rounds)
        text = half.model_to_string()

        def work() -> tuple[Any, Any]:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "model.txt")
                path.write_text(text)
                rows = library.Dataset(job.X, job.y)
                return library.train(SAMPLED, rows, job.rounds // 2, init_model=path), whole

        return work

    def describe(models: tuple[Any, Any]) -> str:
        resumed, whole = (model.predict(job.X_test) for model in models)
        return f"off an unbroken fit by {np.abs(resumed - whole).max():.2g}"

    return second_half(leafwise), second_half(lightgbm), describe


def out_of_fold(job: Job) -> Comparison:
    folds = list(KFold(3).split(job.X))

    def ours() -> Array:
        rows = leafwise.Dataset(job.X, job.y)
        return leafwise.cv(QUIET, rows, job.rounds, folds, return_predictions=True)["predictions"]

    def theirs() -> Array:
        rows, predicted = lightgbm.Dataset(job.X, job.y), np.empty(len(job.y))
        result = lightgbm.cv(QUIET, rows, job.rounds, folds, return_cvbooster=True)
        for model, (_, left_out) in zip(result["cvbooster"].boosters, folds):
            predicted[left_out] = model.predict(job.X[left_out])
        return predicted

    return ours, theirs, lambda predicted: rmse(predicted, job.y)


def staged(job: Job) -> Comparison:
    model = leafwise.train(QUIET, leafwise.Dataset(job.X, job.y), job.rounds)
    peer = model.to_lightgbm()

    def theirs() -> Any:
        # Summing one round at a time is far quicker than predicting each prefix.
        steps = [peer.predict(job.X_test, start, 1) for start in range(job.rounds)]
        return np.cumsum(steps, axis=0)

    def ours() -> Any:
        return list(model.staged_predict(job.X_test))

    return ours, theirs, lambda stages: rmse(stages[-1], job.y_test)


def rendered(figure: Any) -> None:
    figure.savefig(io.BytesIO(), format="png")
    plt.close(figure)


def shap_summary(job: Job) -> Comparison:
    model = leafwise.train(QUIET, leafwise.Dataset(job.X, job.y), job.rounds)
    peer, X = model.to_lightgbm(), job.X_test[:PLOTTED_ROWS]

    def ours() -> Any:
        ax = leafwise.plot_shap_summary(model, X)
        rendered(ax.figure)
        return ax

    def theirs() -> Any:
        # A bare scatter plot, which leaves out the time that the shap package takes to lay it out.
        values, ax = np.asarray(peer.predict(X, pred_contrib=True))[:, :-1], plt.subplots()[1]
        for place, feature in enumerate(np.argsort(np.abs(values).mean(axis=0))[-15:]):
            ax.scatter(values[:, feature], np.full(len(X), place), s=8, c=X[:, feature])
        rendered(ax.figure)
        return ax

    def describe(ax: Any) -> str:
        return f"top mean size {np.abs(ax.collections[-1].get_offsets()[:, 0]).mean():.4f}"

    return ours, theirs, describe


def dependence(job: Job) -> Comparison:
    params, X = QUIET | {"n_estimators": job.rounds}, job.X_test[:PLOTTED_ROWS]
    model = leafwise.LGBMRegressor(**params).fit(job.X, job.y)
    peer = lightgbm.LGBMRegressor(**params).fit(job.X, job.y)

    def ours() -> Any:
        ax = leafwise.plot_partial_dependence(model, X, [0, 1, 2])[0]
        rendered(ax.figure)
        return ax.lines[0]

    def theirs() -> Any:
        display = PartialDependenceDisplay.from_estimator(
            peer, X, [0, 1, 2], grid_resolution=50, percentiles=(0.01, 0.99)
        )
        rendered(display.figure_)
        return display.lines_[0, 0]

    return ours, theirs, lambda curve: f"first curve spans {np.ptp(curve.get_ydata()):.2f}"


def notebook_summary(job: Job) -> Comparison:
    model = leafwise.train(QUIET, leafwise.Dataset(job.X, job.y), job.rounds)
    peer = model.to_lightgbm()

    def theirs() -> str:
        leaves = pd.Series([tree["num_leaves"] for tree in peer.dump_model()["tree_info"]])
        gains = pd.Series(peer.feature_importance("gain"), peer.feature_name())
        tables = leaves.agg(["count", "mean", "max"]), (gains / gains.sum()).nlargest(10)
        return "".join(table.to_frame().to_html() for table in tables)

    return model._repr_html_, theirs, lambda page: f"{len(page) / 1000:.1f} kB of HTML"


ROWS: dict[str, Callable[[Job], Comparison]] = {
    "3 quantiles": quantiles,
    "90% intervals": intervals,
    "4 targets": lambda job: _targets(job, lightgbm),
    "4 targets, against a leafwise model for each": lambda job: _targets(job, leafwise),
    "validation_fraction": own_validation,
    "resuming half a fit": resuming,
    "out-of-fold predictions": out_of_fold,
    "staged predictions": staged,
    "SHAP summary plot": shap_summary,
    "3 partial dependence plots": dependence,
    "notebook summary": notebook_summary,
}


def main() -> None:
    arguments = harness.options(__doc__).parse_args()
    plt.switch_backend("Agg")
    job = workloads.dense(2_000 if arguments.quick else 100_000, objective="regression")
    job = replace(job, rounds=6) if arguments.quick else job
    print(f"{len(job.y):,} x 28, {job.rounds} rounds; {harness.describe_machine(['lightgbm'])}\n")
    harness.compare({name: partial(build, job) for name, build in ROWS.items()}, arguments)


if __name__ == "__main__":
    main()
