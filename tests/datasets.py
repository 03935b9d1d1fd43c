"""Generated, scikit-learn's and real data sets, each split into training and held-out rows.

The real sets lie in ../shared/data, and a loader skips the calling test if its file is absent.
Results are cached and shared between tests, so copy before changing one.

    data = datasets.adult()
    leafwise.train(data.params, leafwise.Dataset(data.X_train, data.y_train))
"""

import gzip
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_svmlight_file

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"


@dataclass(frozen=True)
class Split:
    X_train: Any
    y_train: Any
    X_test: Any
    y_test: Any
    params: dict = field(default_factory=dict)
    """The objective that suits the set."""
    train_fields: dict = field(default_factory=dict)
    """Further arguments of `Dataset` for the training rows, such as `group` or `weight`."""
    test_fields: dict = field(default_factory=dict)


def shared(name):
    """The path of a file or folder in ../shared."""
    found = SHARED / name
    if not found.exists():
        pytest.skip(f"../shared/{name} is absent: it is not distributed with the project")
    return found


def path(name):
    """The path of a file or folder in ../shared/data."""
    return shared(f"data/{name}")


def _split(X, y, params, seed, **fields):
    """Holds out a random fifth of the rows."""
    order = np.random.default_rng(seed).permutation(X.shape[0])
    test, train = (np.sort(rows) for rows in np.split(order, [len(order) // 5]))

    def take(values, rows):
        if isinstance(values, pd.DataFrame):
            return values.iloc[rows].reset_index(drop=True)
        return values[rows] if scipy.sparse.issparse(values) else np.asarray(values)[rows]

    return Split(
        *(take(values, rows) for rows in (train, test) for values in (X, y)),
        params,
        *({k: take(v, rows) for k, v in fields.items()} for rows in (train, test)),
    )


def _with_categories(frame):
    """Text columns as categoricals, which is the only way that LightGBM takes them."""
    # Before pandas 3, a column with missing values does not count as text.
    texts = [name for name in frame if pd.api.types.is_string_dtype(frame[name].dropna())]
    return frame.astype(dict.fromkeys(texts, "category"))


def _libsvm(name, **options):
    with gzip.open(path(name)) as file:
        return load_svmlight_file(file, **options)


def _split_queries(X, y, sizes, seed):
    """Holds out a random fifth of the queries whole."""
    held_out = np.random.default_rng(seed).permutation(len(sizes)) < len(sizes) // 5
    test = np.repeat(held_out, sizes)
    groups = {"group": sizes[~held_out]}, {"group": sizes[held_out]}
    return Split(X[~test], y[~test], X[test], y[test], {"objective": "lambdarank"}, *groups)


# Sets that every clone has


def _generated_table(rows, seed, categories=6):
    """Nine columns of the kinds that bins treat differently, and a noisy score that uses all."""
    rng = np.random.default_rng(seed)
    normal = rng.normal(size=(5, rows))
    frame = pd.DataFrame(
        {
            "negative": normal[0] - 9,
            "normal": normal[1],
            "whole": rng.integers(0, 40, rows),
            "mostly_zero": np.where(rng.random(rows) < 0.8, 0, normal[2]),
            "with_gaps": np.where(rng.random(rows) < 0.15, np.nan, normal[3]),
            "flag": rng.integers(0, 2, rows),
            "rounded": normal[4].round(1),
            "skewed": rng.lognormal(1, 0.6, rows),
            "kind": pd.Categorical((categories * rng.random(rows) ** 2).astype(int)),
        }
    )
    effects = np.random.default_rng(0).normal(size=categories)
    score = np.sin(2 * normal[0]) * normal[1] + frame.whole / 30 + frame.mostly_zero - frame.flag
    score += frame.with_gaps.fillna(1) / 2 + frame.rounded**2 / 3 + np.log(frame.skewed)
    score += effects[frame.kind.astype(int)] + rng.normal(size=rows) / 2
    return frame, ((score - score.mean()) / score.std()).to_numpy()


@cache
def generated_regression(seed=0):
    """5,000 x 9, laid out as `california` is, with labels between 0 and 5."""
    frame, score = _generated_table(5000, seed)
    return _split(frame, 5 / (1 + np.exp(0.5 - score)), {"objective": "regression"}, seed)


@cache
def generated_binary(seed=0):
    """5,000 x 9, with 40 categories. About a quarter of the labels are 1."""
    frame, score = _generated_table(5000, seed, categories=40)
    return _split(frame, (score > 0.65).astype(int), {"objective": "binary"}, seed)


@cache
def generated_classes(seed=0):
    """3,000 x 9, in four classes."""
    frame, score = _generated_table(3000, seed)
    y = np.digitize(score, [-0.8, 0, 1])
    return _split(frame, y, {"objective": "multiclass", "num_class": 4}, seed)


@cache
def generated_counts(seed=0):
    """Weighted counts; 80,000 x 9 with 300 categories, which is enough to share among threads."""
    frame, score = _generated_table(80_000, seed, categories=300)
    rng = np.random.default_rng(seed)
    y, weight = rng.poisson(np.exp(score / 2)), rng.uniform(0.2, 3, len(score))
    return _split(frame, y, {"objective": "poisson"}, seed, weight=weight)


@cache
def generated_ranking(seed=0):
    """300 queries of 1 to 29 rows, as a dense array of 8 columns."""
    sizes = np.random.default_rng(seed).integers(1, 30, 300)
    frame, score = _generated_table(sizes.sum(), seed)
    X = frame.drop(columns="kind").to_numpy()
    return _split_queries(X, np.digitize(score, [0.3, 1, 1.8]), sizes, seed)


@cache
def generated_sparse(seed=0):
    """Binary; 3,000 x 2,000 sparse word counts."""
    rng = np.random.default_rng(seed)
    rows, words = np.arange(3000).repeat(30), (2000 * rng.random(3000 * 30) ** 3).astype(int)
    X = scipy.sparse.csr_matrix((np.ones(len(rows)), (rows, words)), shape=(3000, 2000))
    score = X @ rng.normal(size=2000) + rng.normal(size=3000)
    return _split(X, (score > np.median(score)).astype(int), {"objective": "binary"}, seed)


@cache
def breast_cancer(seed=0):
    """Binary; 569 x 30."""
    return _split(*load_breast_cancer(return_X_y=True), {"objective": "binary"}, seed)


@cache
def diabetes(seed=0):
    """Regression; 442 x 10."""
    return _split(*load_diabetes(return_X_y=True), {"objective": "regression"}, seed)


@cache
def digits(seed=0):
    """Ten classes; 1,797 x 64 whole numbers up to 16."""
    params = {"objective": "multiclass", "num_class": 10}
    return _split(*load_digits(return_X_y=True), params, seed)


# Real sets


@cache
def adult(seed=0):
    """Binary; 32,561 x 14, with categories and missing values."""
    names = (
        "age workclass fnlwgt education education_num marital_status occupation relationship "
        "race sex capital_gain capital_loss hours_per_week native_country income"
    )
    frame = pd.read_csv(
        path("adult.csv.gz"), names=names.split(), skipinitialspace=True, na_values="?"
    )
    y = (frame.pop("income") == ">50K").astype(int)
    return _split(_with_categories(frame), y, {"objective": "binary"}, seed)


@cache
def agaricus():
    """Binary; 8,124 x 127, sparse, with its published split."""
    train, test = (
        _libsvm(f"agaricus.txt.{part}.gz", n_features=127, zero_based=True)
        for part in ("train", "test")
    )
    return Split(*train, *test, {"objective": "binary"})


@cache
def amazon_access(seed=0):
    """Binary; 32,769 x 9, all categorical, with up to 7,518 levels."""
    frame = pd.read_parquet(path("amazon_access.parquet"))
    y = frame.pop("ACTION")
    return _split(frame.astype("category"), y, {"objective": "binary"}, seed)


@cache
def binary_example(seed=0):
    """Binary; 7,000 x 28, a dense array."""
    values = np.loadtxt(path("lightgbm_binary_example.tsv.gz"))
    return _split(values[:, 1:], values[:, 0], {"objective": "binary"}, seed)


@cache
def california(seed=0):
    """Regression; 20,640 x 9, with missing values and one categorical."""
    frame = pd.read_parquet(path("california.parquet"))
    y = frame.pop("median_house_value")
    return _split(_with_categories(frame), y, {"objective": "regression"}, seed)


@cache
def covertype(seed=0):
    """Seven classes, numbered from 0; 15,120 x 54, of which 44 are one-hot."""
    frame = pd.read_parquet(path("covertype.parquet"))
    y = frame.pop("Cover_Type") - 1
    return _split(frame, y, {"objective": "multiclass", "num_class": 7}, seed)


@cache
def french_motor_claims(seed=0):
    """Poisson; 678,013 x 9. The label is claims a year, weighted by exposure."""
    frame = pd.read_parquet(path("french_motor_claims.parquet")).drop(columns="IDpol")
    exposure = frame.pop("Exposure")
    y = frame.pop("ClaimNb") / exposure
    return _split(_with_categories(frame), y, {"objective": "poisson"}, seed, weight=exposure)


@cache
def movie_reviews(seed=0):
    """Binary; 2,000 x 39,659 sparse word counts."""
    X, y = _libsvm("movie_reviews.svm.gz", zero_based=True)
    return _split(X, y, {"objective": "binary"}, seed)


@cache
def mq2008(seed=0):
    """Ranking; 15,211 x 46 in 784 queries, of which a fifth are held out whole."""
    X, y, query = _libsvm("mq2008.txt.gz", query_id=True)
    X = X.toarray()
    starts = np.flatnonzero(np.r_[True, query[1:] != query[:-1]])
    sizes = np.diff(np.r_[starts, len(query)])
    return _split_queries(X, y, sizes, seed)


@cache
def nhanes(seed=0):
    """Cox survival, for XGBoost's dialect; 9,932 x 18. A negative label is censored."""
    frame = pd.read_parquet(path("nhanes.parquet"))
    y = frame.pop("y")
    return _split(frame, y, {"objective": "survival:cox"}, seed)


@cache
def recruit():
    """Regression on log1p(visitors); 228,610 x 16, split by date."""
    parts = []
    for part in ("train", "valid"):
        frame = pd.read_parquet(path(f"recruit/features_{part}.parquet"))
        y = frame.pop("label").to_numpy()
        parts += [frame, y]
    categorical = {"categorical_feature": ["air_area_name", "air_genre_name"]}
    return Split(*parts, {"objective": "regression"}, categorical, categorical)


@cache
def veterans_lung_cancer(seed=0):
    """AFT survival, for XGBoost's dialect; 137 x 11. The label is the lower bound."""
    frame = pd.read_csv(path("veterans_lung_cancer.csv"))
    bounds = {
        f"label_{side}_bound": frame.pop(f"Survival_label_{side}_bound")
        for side in ("lower", "upper")
    }
    y = bounds["label_lower_bound"]
    return _split(frame, y, {"objective": "survival:aft"}, seed, **bounds)


LIGHTGBM_SETS = (
    generated_regression,
    generated_binary,
    generated_classes,
    generated_counts,
    generated_ranking,
    generated_sparse,
    breast_cancer,
    diabetes,
    digits,
    adult,
    agaricus,
    amazon_access,
    binary_example,
    california,
    covertype,
    french_motor_claims,
    movie_reviews,
    mq2008,
    recruit,
)
"""The loaders whose objectives LightGBM has, for `pytest.mark.parametrize`."""
