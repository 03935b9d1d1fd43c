"""SHAP values against LightGBM's, and interaction values against XGBoost's."""

import lightgbm
import numpy as np
import pytest
import scipy.sparse
import xgboost
from numpy.testing import assert_allclose, assert_array_equal

import datasets
import leafwise


def both(params, X, y, rounds=6, **fields):
    params = {"verbose": -1, "num_threads": 1} | params
    theirs = lightgbm.train(params, lightgbm.Dataset(X, y, **fields), rounds)
    return leafwise.Booster(model_str=theirs.model_to_string()), theirs


def assert_same(ours, theirs, X, **options):
    got = ours.predict(X, pred_contrib=True, **options)
    expected = theirs.predict(X, pred_contrib=True, num_threads=1, **options)
    assert_allclose(got, expected, rtol=1e-10, atol=1e-9, strict=True)


@pytest.mark.parametrize("leaves", [31, 255])
@pytest.mark.parametrize(
    "load", [datasets.adult, datasets.amazon_access, datasets.covertype, datasets.mq2008]
)
def test_real_data(load, leaves):
    data = load()
    params = data.params | {"num_leaves": leaves}
    ours, theirs = both(params, data.X_train, data.y_train, 3, **data.train_fields)
    assert_same(ours, theirs, data.X_test[:150])


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"zero_as_missing": True},
        {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.5},
        {"min_data_in_leaf": 400},
    ],
    ids=["plain", "zero as missing", "forest", "no splits"],
)
def test_single_rows_and_ranges_of_rounds(regression_data, params):
    X, y = regression_data
    X[::7, 0], X[::5, 1] = np.nan, 0
    ours, theirs = both(params, X, y)
    assert_same(ours, theirs, X)
    assert_same(ours, theirs, X[:1])
    assert_same(ours, theirs, X, start_iteration=2, num_iteration=3)


@pytest.mark.parametrize("sparse", [scipy.sparse.csr_matrix, scipy.sparse.csc_matrix])
@pytest.mark.parametrize("classes", [1, 3])
def test_sparse_rows_give_sparse_values(rng, sparse, classes):
    X = rng.random((400, 60)) * (rng.random((400, 60)) < 0.2)
    y = np.digitize(X[:, :6].sum(axis=1), [0.3, 0.8])
    params = {"objective": "multiclass", "num_class": 3} if classes == 3 else {}
    got, expected = (m.predict(sparse(X), pred_contrib=True) for m in both(params, X, y))
    assert type(got) is type(expected)
    for ours, theirs in zip(got, expected, strict=True) if classes == 3 else [(got, expected)]:
        assert ours.format == theirs.format
        assert ours.nnz <= theirs.nnz
        assert_allclose(ours.toarray(), theirs.toarray(), atol=1e-12, strict=True)


def test_interactions_are_symmetric_and_sum_to_the_values(multiclass_data):
    X, y = multiclass_data
    for params, shape in [({}, (500,)), ({"objective": "multiclass", "num_class": 3}, (500, 3))]:
        ours, theirs = both(params, X, y)
        squares = ours.predict(X, pred_interactions=True)
        assert squares.shape == (*shape, 4, 4)
        assert_array_equal(squares, squares.swapaxes(-1, -2))
        values = theirs.predict(X, pred_contrib=True).reshape(*shape, 4)
        assert_allclose(squares.sum(axis=-1), values, atol=1e-12)


def test_interactions_equal_xgboosts(rng, tmp_path):
    X = rng.normal(size=(600, 6)).astype(np.float32)
    y = X[:, 0] * X[:, 1] + X[:, 2] * (X[:, 3] > 0)
    X[::9, 1] = np.nan
    theirs = xgboost.train({"nthread": 1}, xgboost.DMatrix(X, y), 8)
    theirs.save_model(tmp_path / "model.json")
    got = leafwise.Booster(model_file=tmp_path / "model.json").predict(X, pred_interactions=True)
    assert_allclose(got, theirs.predict(xgboost.DMatrix(X), pred_interactions=True), atol=1e-5)


def test_linear_trees_are_refused(regression_data):
    ours, _ = both({"linear_tree": True}, *regression_data)
    with pytest.raises(leafwise.basic.LightGBMError, match="linear_tree"):
        ours.predict(regression_data[0], pred_contrib=True)
