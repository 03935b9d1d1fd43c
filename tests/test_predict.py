"""Predictions from LightGBM's own models, against LightGBM's."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import lightgbm
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import datasets
import leafwise

MODELS = {
    "plain": {},
    "no missing type": {"use_missing": False},
    "zero as missing": {"zero_as_missing": True},
    "many thresholds and leaves": {"max_bin": 2000, "num_leaves": 700, "min_data_in_leaf": 2},
    "linear trees": {"linear_tree": True},
    "forest": {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.5},
    "binary": {"objective": "binary", "learning_rate": 0.5},
    "multiclass": {"objective": "multiclass", "num_class": 3, "learning_rate": 0.5},
}


def rows(count, seed):
    """Numbers with zeros and missing values, and a last column of category codes."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, 5))
    X[:, 4] = rng.integers(0, 40, count)
    y = 3 * X[:, 0] + X[:, 1] * X[:, 2] + np.sin(X[:, 4]) + rng.normal(size=count) / 4
    X[:, 1:][rng.random((count, 4)) < 0.2] = 0
    X[:, 2:][rng.random((count, 3)) < 0.1] = np.nan
    return X, y


def both(params, X, y, rounds=12, **fields):
    params = {"verbose": -1, "num_threads": 1} | params
    theirs = lightgbm.train(params, lightgbm.Dataset(X, y, **fields), rounds)
    return leafwise.Booster(model_str=theirs.model_to_string()), theirs


def synthetic(name):
    X, y = rows(3000, seed=0)
    labels = {"binary": y > 0, "multiclass": np.digitize(y, [-1, 1])}
    return both(MODELS[name], X, labels.get(name, y), categorical_feature=[4])


def assert_same(ours, theirs, X, **options):
    for kind in ("raw_score", "pred_leaf"):
        got = ours.predict(X, **options, **{kind: True})
        assert_array_equal(
            got, theirs.predict(X, num_threads=1, **options, **{kind: True}), strict=True
        )
    expected = theirs.predict(X, num_threads=1, **options)
    assert_allclose(ours.predict(X, **options), expected, rtol=1e-13, strict=True)


@pytest.fixture(scope="module", params=MODELS)
def pair(request):
    return synthetic(request.param)


@pytest.fixture(scope="module")
def X():
    X, _ = rows(1100, seed=1)
    X[:6, 4] = [-1, -0.5, 2.5, 40, 1e9, 1e-40]
    X[6:10, 3] = [np.inf, -np.inf, 1e-40, -1e-40]
    return X


@pytest.mark.parametrize("count", [1, 3, 70, 1100])
def test_batches_of_every_size(pair, X, count):
    assert_same(*pair, X[:count])


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda X: X.astype(np.float32),
        lambda X: np.repeat(X, 2, axis=1)[::-1, ::2],
        pd.DataFrame,
        scipy.sparse.csr_matrix,
        scipy.sparse.csc_matrix,
    ],
    ids=["by column", "float32", "strided", "frame", "csr", "csc"],
)
def test_layouts(pair, X, convert):
    assert_same(*pair, convert(X))
    assert_same(*pair, convert(X[20:22]))


@pytest.mark.parametrize(("start", "count"), [(0, 5), (4, 3), (9, None), (10, 99), (-3, 2)])
def test_ranges_of_rounds(pair, X, start, count):
    assert_same(*pair, X, start_iteration=start, num_iteration=count)


@pytest.mark.parametrize("name", ["binary", "multiclass", "plain"])
def test_early_stopping(name, X):
    ours, theirs = synthetic(name)
    options = {"pred_early_stop": True, "pred_early_stop_freq": 5, "pred_early_stop_margin": 3}
    assert_same(ours, theirs, X, **options)
    assert np.array_equal(ours.predict(X, **options), ours.predict(X)) == (name == "plain")


@pytest.mark.parametrize("load", datasets.LIGHTGBM_SETS)
def test_real_data(load):
    data = load()
    fields, count = data.train_fields, None
    if data.X_train.shape[0] > 30_000:
        count = 30_000
        fields = {k: v[:count] if k == "weight" else v for k, v in fields.items()}
    ours, theirs = both(data.params, data.X_train[:count], data.y_train[:count], 8, **fields)
    assert_same(ours, theirs, data.X_test[:3000])


def test_threads_share_a_model_with_their_own_options(X):
    ours, theirs = synthetic("multiclass")
    calls = [
        (X[:count], {"raw_score": True} | options)
        for count in (1, 1100)
        for options in ({}, {"num_iteration": 3}, {"start_iteration": 9}, {"pred_leaf": True})
    ]
    expected = [theirs.predict(data, num_threads=1, **options) for data, options in calls]

    def work(call, answer):
        return all(np.array_equal(ours.predict(call[0], **call[1]), answer) for _ in range(40))

    with ThreadPoolExecutor(len(calls)) as pool:
        assert all(pool.map(work, calls, expected))


def test_a_changed_model_predicts_afresh(X):
    ours, theirs = synthetic("plain")
    ours.predict(X)
    for model in (ours, theirs):
        model.set_leaf_output(0, 1, 100.0)
    assert_same(ours, theirs, X)


def test_portable_instructions_give_the_same_bits(tmp_path, X):
    ours, _ = synthetic("multiclass")
    ours.save_model(tmp_path / "model.txt")
    np.save(tmp_path / "X.npy", X)
    script = (
        "import sys, leafwise, numpy as np;"
        "model, X = leafwise.Booster(model_file=sys.argv[1]), np.load(sys.argv[2]);"
        "np.save(sys.argv[2], np.c_[model.predict(X), model.predict(X, pred_contrib=True)])"
    )
    command = [sys.executable, "-c", script, tmp_path / "model.txt", tmp_path / "X.npy"]
    subprocess.run(command, env=os.environ | {"LEAFWISE_SIMD": "portable"}, check=True)
    expected = np.c_[ours.predict(X), ours.predict(X, pred_contrib=True)]
    assert_array_equal(np.load(tmp_path / "X.npy"), expected)
