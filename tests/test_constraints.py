"""What limits a tree's splits: monotone bounds, weighted feature samples and a single leaf."""

import pickle

import numpy as np
import pytest
import xgboost

import leafwise
import leafwise.xgboost as xgb


@pytest.mark.parametrize("tree_method", ["hist", "approx", "exact"])
def test_a_clamped_leaf_is_split_where_xgboost_splits_it(rng, tree_method):
    X = rng.integers(0, 4, (60, 3))
    y = 2.0 * (X[:, 0] > 1) + 3 * (X[:, 1] - 1.5) * (X[:, 0] > 1) + X[:, 2] + rng.normal(size=60)
    params = {"monotone_constraints": "(1,0,0)", "tree_method": tree_method, "base_score": 0}
    ours, theirs = (
        library.train(params | {"max_depth": 4}, library.DMatrix(X, y), 1).inplace_predict(X)
        for library in (xgb, xgboost)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_a_clamped_leafs_gain_is_that_of_its_clamped_output():
    # The first split bounds its right side at 0. That clamps the last two rows' leaf from -1 to 0,
    # where it saves nothing, so freeing the row with label 1 saves 1.
    X, y = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [1, 1, 1]]), np.array([-4, 14, 1, -3])
    params = {"monotone_constraints": "(1,0,0)", "lambda": 0, "eta": 1, "base_score": 0}
    weights = np.array([100, 1, 1, 1])
    model = xgb.train(params, xgb.DMatrix(X, y, weight=weights), 1)
    np.testing.assert_allclose(model.inplace_predict(X), [-4, 14, 1, 0], atol=1e-6)
    assert model.trees_to_dataframe().query("Feature == 'f2'")["Gain"].item() == pytest.approx(1)


def root_features(rng, **params):
    X = rng.normal(size=(100, 4))
    params |= {"num_leaves": 2, "learning_rate": 1e-4, "verbosity": -1}
    model = leafwise.train(params, leafwise.Dataset(X, X.sum(axis=1)), 600)
    return pickle.loads(pickle.dumps(model)).feature_importance() / 600


@pytest.mark.parametrize("suffix", ["", "_bylevel", "_bynode"])
def test_features_are_drawn_in_proportion_to_their_weights(rng, suffix):
    shares = root_features(rng, feature_weights=[0, 1, 3, 6], **{f"feature_fraction{suffix}": 0.25})
    assert shares[0] == 0
    np.testing.assert_allclose(shares, [0, 0.1, 0.3, 0.6], atol=0.06)


def test_equal_feature_weights_change_nothing():
    weighted, plain = (
        root_features(np.random.default_rng(0), feature_fraction=0.5, feature_weights=weights)
        for weights in ([2] * 4, [])
    )
    np.testing.assert_array_equal(weighted, plain)


@pytest.mark.parametrize("weights", [[1, 2], [1, 2, 3, -1], [1, 2, 3, np.nan]])
def test_bad_feature_weights_are_named(rng, weights):
    with pytest.raises(leafwise.LightGBMError, match="feature_weights"):
        root_features(rng, feature_fraction=0.5, feature_weights=weights)


@pytest.mark.parametrize("tree_method", ["hist", "approx", "exact"])
def test_trees_of_one_leaf_take_newton_steps(rng, tree_method):
    X = rng.normal(size=(99, 2))
    params = {"max_leaves": 1, "base_score": 0, "eta": 0.5, "tree_method": tree_method}
    model = pickle.loads(pickle.dumps(xgb.train(params, xgb.DMatrix(X, X[:, 0] + 5), 2)))
    assert len(model.trees_to_dataframe()) == 2
    expected = (X[:, 0].mean() + 5) * (1 - (1 - 0.5 * 0.99) ** 2)
    np.testing.assert_allclose(model.inplace_predict(X), expected, rtol=1e-5)
