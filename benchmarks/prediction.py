"""Times prediction and SHAP beside LightGBM, oneDAL and XGBoost, conversion included.

Every library runs the same trees on the same number of threads. A peer's cell is its time, and
that time over leafwise's. A second table sets the automatic mode's model beside CatBoost's default
one. oneDAL (`daal4py`), XGBoost and CatBoost are left out if they are not installed.
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import scipy.sparse

import harness
import leafwise

Work = dict[str, Callable[[], Any]]
"""What each library does for one row of the table."""

PEERS = ("LightGBM", "oneDAL", "XGBoost")
FEATURES = 28
BATCH_ROWS = (1, 2, 8, 32, 100, 1000, 100_000)
FORESTS = ((31, 100), (31, 300), (255, 100), (1500, 100), (5000, 50))
"""Leaves and trees."""
SHAP_FORESTS = ((31, 100, 1000), (255, 100, 100), (1500, 20, 100))
"""Leaves, trees and the most rows."""
LEVEL_ROWS = "100 trees of (31|255|1,500) leaves, (1|8|1,000) rows?"


@dataclass(frozen=True)
class Case:
    work: Work
    calls: int = 1
    """The calls that the work makes. The table gives the time of one."""


def dense(rows: int, seed: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, FEATURES))
    signal = X[:, :20] @ np.linspace(-0.6, 0.6, 20) + X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2])
    return X, signal + rng.normal(size=rows)


def wavy(rows: int, seed: int) -> tuple[Any, Any]:
    """A smooth target with no noise, for which the automatic mode keeps many trees."""
    X = np.random.default_rng(seed).random((rows, 10))
    a, b, c, d, e, f = X[:, :6].T
    return X, np.sin(9 * a * b + 7 * c) + (d > e) * np.cos(20 * a * f)


def frame(rows: int, seed: int) -> tuple[Any, Any]:
    """Twelve numbers, some missing, and six categoricals of 4 to 8,000 levels."""
    X, y = dense(rows, seed)
    rng = np.random.default_rng(seed)
    X[rng.random(rows) < 0.1, :3] = np.nan
    table = pd.DataFrame(X[:, :12]).add_prefix("number_")
    for levels in (4, 12, 60, 300, 2000, 8000):
        codes = (levels * rng.random(rows) ** 4).astype(int)
        labels = [f"level {code}" for code in range(levels)]
        table[f"category_{levels}"] = pd.Categorical.from_codes(codes, labels)
        y = y + np.random.default_rng(levels).normal(size=levels)[codes]
    return table, y


def sparse(rows: int, seed: int) -> tuple[Any, Any]:
    """Up to 50 of 20,000 columns in each row, the low ones more often, like words in texts."""
    rng, columns = np.random.default_rng(seed), 20_000
    places = np.repeat(np.arange(rows), 50), (columns ** rng.random(rows * 50)).astype(int)
    X = scipy.sparse.csr_matrix((rng.random(rows * 50), places), shape=(rows, columns))
    return X, X @ np.random.default_rng(0).normal(size=columns)


class Trees:
    """One model, as each library holds it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.leafwise = leafwise.Booster(model_str=text)
        self.lightgbm = lightgbm.Booster(model_str=text)

    @cached_property
    def onedal(self) -> Any:
        import daal4py

        return daal4py.mb.convert_model(self.lightgbm)

    @cached_property
    def xgboost(self) -> Any:
        import xgboost

        import leafwise.xgboost

        ours = leafwise.xgboost.Booster(model_file=bytearray(self.text.encode()))
        return xgboost.Booster(model_file=ours.save_raw())


@dataclass(frozen=True)
class Bench:
    threads: int
    scale: float
    alone: bool

    def scaled(self, count: int) -> int:
        return max(2, int(count * self.scale))

    @cache  # noqa: B019 - there is one bench, and it lasts as long as the process.
    def trees(self, data: Any, leaves: int, rounds: int, classes: int = 1) -> Trees:
        X, y = data(max(30_000, self.scaled(40 * leaves)), seed=0)
        params: dict[str, Any] = {"num_leaves": leaves, "verbose": -1}
        if classes > 1:
            y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes))
            params |= {"objective": "multiclass", "num_class": classes}
        model = leafwise.train(params, leafwise.Dataset(X, y), self.scaled(rounds))
        return Trees(model.model_to_string())

    def has(self, module: str) -> bool:
        return not self.alone and importlib.util.find_spec(module) is not None

    def drop_ins(self, trees: Trees, **options: Any) -> dict[str, Callable[[Any], Any]]:
        models = {"leafwise": trees.leafwise, "LightGBM": trees.lightgbm}
        return {
            name: partial(model.predict, num_threads=self.threads, **options)
            for name, model in models.items()
        }

    def predictors(self, trees: Trees) -> dict[str, Callable[[Any], Any]]:
        predictors = self.drop_ins(trees)
        if self.has("daal4py"):
            importlib.import_module("daal4py").daalinit(self.threads)
            predictors["oneDAL"] = trees.onedal.predict
        if self.has("xgboost"):
            trees.xgboost.set_param({"nthread": self.threads})
            predictors["XGBoost"] = partial(trees.xgboost.inplace_predict, validate_features=False)
        return predictors

    def batches(self, data: Any, rows: int, total: int) -> list[Any]:
        """Small batches that add up to `total` rows, so that no branch predictor learns them."""
        rows = rows if rows <= 100 else self.scaled(rows)
        calls = max(1, self.scaled(total) // rows)
        X = data(rows * calls, seed=1)[0]
        return [X[first : first + rows] for first in range(0, len(X), rows)]

    def sized(self, leaves: int, rounds: int, rows: int) -> Case:
        batches = self.batches(dense, rows, min(300 * rows, 4000))
        predictors = self.predictors(self.trees(dense, leaves, rounds))
        # As in a server that has started up.
        for predict in predictors.values():
            predict(dense(self.scaled(5000), seed=2)[0])
        return on_each(predictors, batches)

    def converted(self, convert: Callable[[Any], Any]) -> Case:
        X = convert(dense(self.scaled(100_000), seed=1)[0])
        return on(self.predictors(self.trees(dense, 31, 100)), X)

    def other_batch(self, data: Any, rounds: int = 100, classes: int = 1, **options: Any) -> Case:
        X = data(self.scaled(50_000), seed=1)[0]
        return on(self.drop_ins(self.trees(data, 31, rounds, classes), **options), X)

    def frames(self, data: Any, rows: int) -> Case:
        trees = self.trees(data, 31, 300)
        # The peers that are left out take categories only as numbers.
        predictors = self.predictors(trees) if data is dense else self.drop_ins(trees)
        return on_each(predictors, [pd.DataFrame(X) for X in self.batches(data, rows, 30 * rows)])

    @cache  # noqa: B019 - as above.
    def classifiers(self) -> dict[str, Callable[[Any], Any]]:
        X, y = dense(self.scaled(30_000), seed=0)
        options: Any = {"n_estimators": self.scaled(300), "n_jobs": self.threads, "verbose": -1}
        table, libraries = named(X), {"leafwise": leafwise, "LightGBM": lightgbm}
        return {
            name: library.LGBMClassifier(**options).fit(table, y > 0).predict_proba
            for name, library in libraries.items()
        }

    def estimator(self, rows: int) -> Case:
        return on_each(self.classifiers(), list(map(named, self.batches(dense, rows, 30 * rows))))

    def shap(self, leaves: int, rounds: int, rows: int, kind: str = "pred_contribs") -> Case:
        trees = self.trees(dense, leaves, rounds)
        explainers = self.drop_ins(trees, pred_contrib=True)
        if kind == "pred_interactions":
            explainers = {"leafwise": self.drop_ins(trees, pred_interactions=True)["leafwise"]}
        if self.has("xgboost"):
            import xgboost

            trees.xgboost.set_param({"nthread": self.threads})
            explainers["XGBoost"] = lambda X: trees.xgboost.predict(
                xgboost.DMatrix(X, nthread=self.threads), validate_features=False, **{kind: True}
            )
        return on_each(explainers, self.batches(dense, rows, 1000 // leaves))

    def first_row(self, folder: str) -> Case:
        path, X = Path(folder, "long.txt"), dense(1, seed=1)[0]
        path.write_text(self.trees(dense, 31, 5000).text)

        def load_and_predict(library: Any) -> Any:
            return library.Booster(model_file=path).predict(X, num_threads=self.threads)

        libraries = {"leafwise": leafwise, "LightGBM": lightgbm}
        return Case({name: partial(load_and_predict, lib) for name, lib in libraries.items()})

    def stages(self) -> Case:
        trees, X = self.trees(dense, 31, 100), dense(self.scaled(2000), seed=1)[0]
        theirs, rounds = self.drop_ins(trees)["LightGBM"], range(1, self.scaled(100) + 1)
        work: Work = {
            "leafwise": lambda: list(trees.leafwise.staged_predict(X, num_threads=self.threads)),
            "LightGBM": lambda: [theirs(X, num_iteration=count) for count in rounds],
        }
        return Case(work)

    def dependence(self) -> Case:
        trees, X = self.trees(dense, 31, 100), dense(self.scaled(5000), seed=1)[0]
        theirs, grid = self.drop_ins(trees)["LightGBM"], np.linspace(-2, 2, 20)

        def mean_at(value: float) -> Any:
            edited = X.copy()
            edited[:, 0] = value
            return theirs(edited).mean()

        ours = partial(trees.leafwise.partial_dependence, num_threads=self.threads)
        work: Work = {
            "leafwise": lambda: ours(X, 0, grid=grid)[1],
            "LightGBM": lambda: [mean_at(value) for value in grid],
        }
        return Case(work)

    def automatic(self, data: Any) -> list[str]:
        """The trees of the automatic mode's model, its time on a batch, and CatBoost's."""
        import catboost

        (X, y), batch = data(self.scaled(5000) + 200, seed=0), data(self.scaled(100_000), seed=1)[0]
        categories = list(X.select_dtypes("category")) if data is frame else None
        if categories is None:
            # The layout that CatBoost reads fastest.
            batch = np.asfortranarray(batch, dtype=np.float32)
        ours = leafwise.auto(X, y, num_threads=self.threads)
        theirs = catboost.CatBoostRegressor(
            iterations=self.scaled(1000), verbose=0, allow_writing_files=False
        ).fit(X, y, cat_features=categories)
        seconds = [
            harness.timed(partial(ours.predict, batch, num_threads=self.threads))[0],
            harness.timed(partial(theirs.predict, batch, thread_count=self.threads))[0],
        ]
        return [str(ours.num_trees()), harness.duration(seconds[0]), compared(*seconds)]

    def cases(self, folder: str) -> dict[str, Callable[[], Case]]:
        cases: dict[str, Callable[[], Case]] = {}
        for leaves, rounds in FORESTS:
            for rows in BATCH_ROWS:
                name = f"{rounds} trees of {leaves:,} leaves, {counted(rows)}"
                cases[name] = partial(self.sized, leaves, rounds, rows)
        for leaves, rounds, most in SHAP_FORESTS:
            for rows in (rows for rows in BATCH_ROWS if rows <= most):
                name = f"SHAP, {rounds} trees of {leaves:,} leaves, {counted(rows)}"
                cases[name] = partial(self.shap, leaves, rounds, rows)
        for rows in (1, 8, 100):
            name = f"SHAP interactions, {counted(rows)}"
            cases[name] = partial(self.shap, 31, 100, rows, "pred_interactions")
        for name, make in {
            "pandas": partial(self.frames, dense),
            "pandas with categoricals": partial(self.frames, frame),
            "LGBMClassifier on pandas": self.estimator,
        }.items():
            cases |= {f"{name}, {counted(rows)}": partial(make, rows) for rows in (1, 8, 100)}
        return cases | {
            "Dense batch, float32": lambda: self.converted(partial(np.asarray, dtype=np.float32)),
            "Dense batch, column-major": lambda: self.converted(np.asfortranarray),
            "Dense batch, 5 classes": lambda: self.other_batch(dense, rounds=40, classes=5),
            "pandas batch with categoricals": lambda: self.other_batch(frame),
            "Sparse batch": lambda: self.other_batch(sparse),
            "Leaves": lambda: self.other_batch(dense, pred_leaf=True),
            "Load 5,000 trees and predict a row": lambda: self.first_row(folder),
            "Staged predictions, 100 rounds": self.stages,
            "Partial dependence, 20 points": self.dependence,
        }


def named(X: Any) -> Any:
    return pd.DataFrame(X).add_prefix("feature_")


def counted(rows: int) -> str:
    return "1 row" if rows == 1 else f"{rows:,} rows"


def compared(ours: float, theirs: float) -> str:
    return f"{harness.duration(theirs)} ({theirs / ours:.1f}x)"


def on(predictors: dict[str, Callable[[Any], Any]], X: Any) -> Case:
    return Case({name: partial(predict, X) for name, predict in predictors.items()})


def on_each(predictors: dict[str, Callable[[Any], Any]], batches: list[Any]) -> Case:
    def each(predict: Callable[[Any], Any]) -> Any:
        return [predict(batch) for batch in batches]

    return Case({name: partial(each, p) for name, p in predictors.items()}, len(batches))


def timed(work: Callable[[], Any], budget: float) -> tuple[float, Any]:
    """A first run is left out, as it fills caches and may take all of the budget."""
    work()
    return harness.timed(work, budget, most=20)


def cells(case: Case, budget: float) -> list[str]:
    ours, expected = timed(case.work["leafwise"], budget)
    row = [harness.duration(ours / case.calls)]
    for peer in PEERS:
        if peer not in case.work:
            row.append("")
            continue
        theirs, result = timed(case.work[peer], budget)
        if peer == "LightGBM":
            np.testing.assert_allclose(result, expected, rtol=0, atol=1e-7)
        else:
            # These two round values and thresholds to float32, which reroutes the odd row.
            assert np.isclose(result, expected, atol=1e-3).mean() > 0.99, f"{peer} disagrees"
        row.append(compared(ours / case.calls, theirs / case.calls))
    return row


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="default: all cores")
    parser.add_argument("--alone", action="store_true", help="compare with LightGBM only")
    parser.add_argument("--levels", action="store_true", help="also force AVX2 and portable code")
    options = parser.parse_args()
    bench = Bench(options.threads, 0.02 if options.quick else 1.0, options.alone)
    machine = harness.describe_machine(
        ("lightgbm", "scikit-learn-intelex", "xgboost", "xgboost-cpu", "catboost")
    )
    print(f"{machine}; {bench.threads} threads", end="\n\n")
    table = harness.Table("Work", "leafwise", *PEERS)
    with tempfile.TemporaryDirectory() as folder:
        for name, make in bench.cases(folder).items():
            if harness.is_selected(name, options.rows):
                table.row(name, *cells(make(), budget=0.15 * bench.scale))

    tasks = {"Automatic, noisy": dense, "Automatic, smooth": wavy, "Automatic, categories": frame}
    tasks = {name: data for name, data in tasks.items() if harness.is_selected(name, options.rows)}
    if tasks and bench.has("catboost"):
        print()
        table = harness.Table("100,000 rows", "Trees", "leafwise", "CatBoost")
        for name, data in tasks.items():
            table.row(name, *bench.automatic(data))

    # A level is chosen as the library loads, so each needs a process of its own.
    flags = ["--alone", f"--threads={bench.threads}", *["--quick"] * options.quick]
    for level in ("avx2", "portable") if options.levels else ():
        print(flush=True)
        command = [sys.executable, __file__, *flags, LEVEL_ROWS]
        subprocess.run(command, env=os.environ | {"LEAFWISE_SIMD": level}, check=True)


if __name__ == "__main__":
    main()
