"""The training benchmark's jobs: data, parameters, and what happens each round."""

import importlib.util
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.typing import NDArray
from sklearn.datasets import load_diabetes

from harness import ROOT

Array = NDArray[Any]


@dataclass(frozen=True)
class Job:
    X: Any
    y: Array
    X_test: Any
    y_test: Array
    params: dict[str, Any]
    """Under LightGBM's names."""
    rounds: int = 100
    fields: dict[str, Any] = field(default_factory=dict)
    """Further arguments of `Dataset`."""
    test_fields: dict[str, Any] = field(default_factory=dict)
    validates: bool = False
    """Whether the held-out rows are scored every round."""
    interface: str = "train"
    """`train`, `cv`, `estimator` or `R`. XGBoost stays in Python under `R`."""

    def with_params(self, **params: Any) -> "Job":
        return replace(self, params=self.params | params)


def _signal(X: Array, rng: np.random.Generator) -> Array:
    """A smooth function with interactions, in which many columns matter and some do not."""
    used = X[:, : min(X.shape[1], 40) * 3 // 4]
    weights = (rng.normal(size=used.shape[1]) / np.sqrt(used.shape[1])).astype(np.float32)
    pairs = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + np.abs(X[:, 3]) * (X[:, 4] > 0)
    return 1.5 * used @ weights + 0.5 * pairs


def _labels(signal: Array, objective: str, classes: int, rng: np.random.Generator) -> Array:
    noisy = signal - signal.mean() + rng.normal(size=len(signal))
    if objective == "binary":
        return (noisy > 0).astype(np.float64)
    if objective == "poisson":
        return rng.poisson(np.exp(np.clip(0.4 * signal, -5, 5))).astype(np.float64)
    if objective == "lambdarank":
        return np.digitize(noisy, np.quantile(noisy, [0.5, 0.8, 0.95, 0.99])).astype(np.float64)
    if objective == "multiclass":
        return np.digitize(noisy, np.quantile(noisy, np.arange(1, classes) / classes)).astype(float)
    return noisy


def _job(X: Any, signal: Array, objective: str, classes: int = 0) -> Job:
    """Holds out the last sixth of the rows."""
    y = _labels(signal, objective, classes, np.random.default_rng(1))
    rows = len(y) * 5 // 6
    params = {"objective": objective} | ({"num_class": classes} if classes else {})
    job = Job(X[:rows], y[:rows], X[rows:], y[rows:], params)
    if objective != "lambdarank":
        return job
    return replace(job, fields=_queries(rows), test_fields=_queries(len(y) - rows))


def _queries(rows: int) -> dict[str, Array]:
    ends = np.cumsum(np.random.default_rng(rows).integers(20, 220, rows // 20 + 1))
    return {"group": np.diff(np.r_[0, ends[ends < rows], rows])}


@lru_cache(maxsize=1)
def _normal(rows: int, columns: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows * 6 // 5, columns), dtype=np.float32)
    return X, _signal(X, rng)


def dense(rows: int, columns: int = 28, objective: str = "binary", classes: int = 0) -> Job:
    return _job(*_normal(rows, columns), objective, classes)


CHANGES: dict[str, Callable[[Array], Array]] = {
    "skewed": lambda X: np.exp(2 * X),
    "rounded": lambda X: np.round(2 * X),
    "mostly zero": lambda X: np.where(np.abs(X) > 1.645, X, 0),
    "partly missing": lambda X: np.where(np.random.default_rng(2).random(X.shape) < 0.2, np.nan, X),
}


def reshaped(rows: int, change: str, columns: int = 28) -> Job:
    X, signal = _normal(rows, columns)
    return _job(CHANGES[change](X).astype(np.float32), signal, "binary")


def categorical(rows: int, levels: list[int], one_hot: bool = False) -> Job:
    """Columns of unevenly common categories, each with an effect of its own."""
    rng, total = np.random.default_rng(3), rows * 6 // 5
    codes = [(count * rng.random(total) ** 2).astype(np.int32) for count in levels]
    effects = sum(rng.normal(size=count)[column] for count, column in zip(levels, codes))
    signal = 2 * effects / np.sqrt(len(levels))
    if one_hot:
        flags = [column[:, None] == np.arange(count) for count, column in zip(levels, codes)]
        return _job(np.hstack(flags).astype(np.float32), signal, "binary")
    frame = pd.DataFrame({f"c{i}": pd.Categorical(column) for i, column in enumerate(codes)})
    return _job(frame, signal, "binary")


def text(rows: int, words: int, per_row: int) -> Job:
    """Word counts, with a few common words and a long tail."""
    rng, total = np.random.default_rng(4), rows * 6 // 5
    columns = (words ** rng.random(total * per_row)).astype(np.int32) - 1
    starts = np.arange(total + 1) * per_row
    X = scipy.sparse.csr_matrix(
        (np.ones(len(columns), np.float32), columns, starts), (total, words)
    )
    X.sum_duplicates()
    signal = X @ rng.normal(size=words)
    return _job(X, 2 * signal / signal.std(), "binary")


def diabetes() -> Job:
    X, y = load_diabetes(return_X_y=True)
    # The set is too small to spare rows, so its loss is on the training rows.
    return Job(X, y, X, y, {"objective": "regression"}, rounds=1000)


def real(name: str) -> Job:
    """One of the tests' real sets. It raises pytest's skip if the files are absent."""
    spec = importlib.util.spec_from_file_location("real_sets", ROOT / "tests" / "datasets.py")
    assert spec is not None and spec.loader is not None
    spec.loader.exec_module(sets := importlib.util.module_from_spec(spec))
    data = getattr(sets, name)()
    job = Job(data.X_train, data.y_train, data.X_test, data.y_test, data.params)
    job = replace(job, fields=data.train_fields, test_fields=data.test_fields)
    if name == "nhanes":
        # LightGBM has no Cox objective, so the task is whether the event was seen.
        labels = {"y": (job.y > 0) * 1.0, "y_test": (job.y_test > 0) * 1.0}
        return replace(job, params={"objective": "binary"}, **labels)
    if name == "veterans_lung_cancer":
        return replace(job, params={"objective": "regression"}, fields={}, test_fields={})
    return job


def recruit() -> Job:
    """The restaurant forecast's own parameters, for as many rounds as early stopping takes."""
    job = real("recruit").with_params(
        max_depth=7, feature_fraction=0.7, min_data_in_leaf=30, learning_rate=0.02
    )
    return replace(job, rounds=484, validates=True)


def in_r(job: Job) -> Job:
    loads = ["Rscript", "-e", "for (name in c('leafwise', 'lightgbm')) loadNamespace(name)"]
    if not shutil.which("Rscript") or subprocess.run(loads, check=False).returncode:
        pytest.skip("it needs R, with the packages leafwise and lightgbm")
    return replace(job, interface="R")


def weighted(job: Job) -> Job:
    return replace(job, fields={"weight": np.random.default_rng(5).lognormal(0, 0.5, len(job.y))})


def validated(job: Job, metric: str) -> Job:
    return replace(job.with_params(metric=metric), validates=True)


REAL_SETS = [
    "adult",
    "agaricus",
    "amazon_access",
    "binary_example",
    "california",
    "covertype",
    "french_motor_claims",
    "movie_reviews",
    "mq2008",
    "nhanes",
    "veterans_lung_cancer",
]


def standard(scale: float) -> dict[str, Callable[[], Job]]:
    """The benchmark's rows. A `scale` under 1 shrinks the synthetic ones."""
    k = int(1000 * scale)
    mid = 300 * k
    return {
        "1M x 28": lambda: dense(1000 * k),
        "1M x 28, 255 leaves": lambda: dense(1000 * k).with_params(num_leaves=255),
        "10M x 28": lambda: dense(10_000 * k),
        "10M x 28, 255 leaves": lambda: dense(10_000 * k).with_params(num_leaves=255),
        "50k x 500": lambda: dense(50 * k, 500),
        "2.5M x 9": lambda: dense(2500 * k, 9, "regression"),
        "300k x 137 ranking": lambda: dense(mid, 137, "lambdarank"),
        "100k x 28, 7 classes": lambda: dense(100 * k, 28, "multiclass", 7),
        "20k x 16, 26 classes": lambda: dense(20 * k, 16, "multiclass", 26),
        **{change: partial(reshaped, mid, change) for change in CHANGES},
        "one-hot": lambda: categorical(mid, [20] * 10, one_hot=True),
        "sparse text": lambda: text(200 * k, 50_000, 40),
        "sparse text, 8,000 words": lambda: text(80 * k, 8000, 100),
        "high-cardinality categories": lambda: categorical(mid, [10, 100, 1000, 10_000] * 3),
        "bagging, feature_fraction": lambda: dense(mid).with_params(
            bagging_fraction=0.8, bagging_freq=1, feature_fraction=0.8
        ),
        "GOSS": lambda: dense(mid).with_params(data_sample_strategy="goss"),
        "DART": lambda: dense(mid).with_params(boosting="dart"),
        "quantile": lambda: dense(mid, objective="quantile").with_params(alpha=0.9),
        "poisson": lambda: dense(mid, objective="poisson"),
        "weights": lambda: weighted(dense(mid, objective="regression")),
        "monotone": lambda: dense(mid).with_params(monotone_constraints=[0] * 3 + [1] + [0] * 24),
        "monotone, advanced, 511 leaves": lambda: dense(50 * k).with_params(
            monotone_constraints=[0] * 3 + [1] + [0] * 24,
            monotone_constraints_method="advanced",
            num_leaves=511,
        ),
        "linear trees": lambda: dense(mid, objective="regression").with_params(linear_tree=True),
        "validation, AUC": lambda: validated(dense(mid), "auc"),
        "validation, log loss": lambda: validated(dense(mid), "binary_logloss"),
        "validation, NDCG": lambda: validated(dense(mid, objective="lambdarank"), "ndcg"),
        "5-fold cv, 100k x 28": lambda: replace(dense(100 * k), interface="cv"),
        "LGBMClassifier": lambda: replace(dense(mid), interface="estimator"),
        "R": lambda: in_r(dense(mid)),
        "442 x 10, 1,000 rounds": diabetes,
        "5,000 x 28, 1,000 rounds": lambda: replace(dense(5000), rounds=1000),
        "Recruit": recruit,
    } | {name: partial(real, name) for name in REAL_SETS}


def techniques(scale: float) -> dict[str, tuple[Callable[[], Job], Callable[[], Job]]]:
    """Each technique's job with it, and without."""
    rows = int(300_000 * scale)
    flags = partial(categorical, rows, [20] * 10, one_hot=True)
    return {
        "GOSS": (standard(scale)["GOSS"], lambda: dense(rows)),
        "bundling": (flags, lambda: flags().with_params(enable_bundle=False)),
        "native categoricals": (lambda: categorical(rows, [20] * 10), flags),
    }
