"""Symmetric trees, the noise on their splits, and random thresholds."""

import pickle

import numpy as np
import pytest

import leafwise

SYMMETRIC = {"grow_policy": "symmetric"}
RANDOM = {"random_thresholds": True}
NOISY = SYMMETRIC | {"random_strength": 1}
EACH_KIND = pytest.mark.parametrize("params", [SYMMETRIC, NOISY, RANDOM], ids=str)


@pytest.fixture
def table(rng):
    X = rng.normal(size=(900, 12)).round(1)
    X[:, 3], X[:, 4] = rng.integers(0, 12, 900), rng.integers(0, 3, 900)
    y = X[:, 0] + X[:, 1] * X[:, 2] + X[:, 3] % 2 + (X[:, 4] == 1) + rng.normal(size=900) / 9
    X[::9, 0] = np.nan
    return X, y


def fit(X, y, params, rounds=1, categorical=(), **more):
    data = leafwise.Dataset(X, y, categorical_feature=list(categorical))
    return leafwise.train({"verbosity": -1} | params, data, rounds, **more)


def trees(model):
    return [tree["tree_structure"] for tree in model.dump_model()["tree_info"]]


def test_each_level_takes_the_split_with_the_most_gain_over_its_leaves(rng):
    X = rng.integers(0, 7, (300, 4)).astype(float)
    y = X[:, 0] * X[:, 1] + 3 * (X[:, 2] > 3) + rng.normal(size=300)
    X[rng.random(300) < 0.1, 0] = np.nan
    groups = [np.arange(300)]

    def saving(rows):
        return y[rows].sum() ** 2 / len(rows)

    def best_parts(rows, feature, threshold):
        lefts = X[rows, feature] <= threshold, ~(X[rows, feature] > threshold)
        ways = [[rows[left], rows[~left]] for left in lefts if 15 <= left.sum() <= len(rows) - 15]
        return max([[rows], *ways], key=lambda parts: sum(map(saving, parts)))

    for _ in range(4):
        levels = (
            [part for rows in groups for part in best_parts(rows, feature, threshold)]
            for feature in range(4)
            for threshold in range(7)
        )
        groups = max(levels, key=lambda parts: sum(map(saving, parts)))
    assert 8 < len(groups) < 16
    params = SYMMETRIC | {"max_depth": 4, "min_data_in_leaf": 15, "learning_rate": 1}
    predicted = fit(X, y, params).predict(X)
    for rows in groups:
        np.testing.assert_allclose(predicted[rows], y[rows].mean(), rtol=1e-5)


@pytest.mark.parametrize(("given", "leaves"), [({}, 64), ({"num_leaves": 21}, 21)])
def test_symmetric_trees_have_six_levels(rng, given, leaves):
    X = rng.random((2000, 6))
    model = fit(X, (X > 0.5).sum(axis=1), SYMMETRIC | {"min_data_in_leaf": 1} | given)
    assert model.dump_model()["tree_info"][0]["num_leaves"] == leaves


def test_a_level_splits_on_a_set_of_categories(table):
    X, _ = table
    y = X[:, 3] % 2 + 2 * (X[:, 4] == 1)
    params = SYMMETRIC | {"max_depth": 2, "learning_rate": 1, "cat_l2": 0}
    np.testing.assert_allclose(fit(X, y, params, 2, [3, 4]).predict(X), y, atol=0.2)


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_random_strength_scatters_only_the_splits_that_chance_could_give(rng, scale):
    X, noise = rng.integers(0, 9, (600, 4)), rng.normal(size=600)

    def roots(y, params):
        model = fit(X, scale * y, params | {"max_depth": 1, "learning_rate": 1e-6}, 30)
        return {(tree["split_feature"], int(tree["threshold"])) for tree in trees(model)}

    assert len(roots(noise, SYMMETRIC)) == 1
    assert len(roots(noise, NOISY)) > 8
    assert roots(noise + 5 * (X[:, 2] > 4), NOISY | {"random_strength": 0.5}) == {(2, 4)}
    with pytest.raises(leafwise.LightGBMError, match="random_strength needs grow_policy"):
        fit(X, noise, {"random_strength": 1})


def test_random_thresholds_are_even_over_the_leafs_own_bins():
    X = np.repeat(np.arange(9.0), 30)[:, None]
    params = RANDOM | {"num_leaves": 9, "learning_rate": 1e-4}
    model = fit(X, X[:, 0], params, 240)
    # A threshold outside its leaf's bins would leave the leaf whole.
    assert {tree["num_leaves"] for tree in model.dump_model()["tree_info"]} == {9}
    counts = np.bincount([int(tree["threshold"]) for tree in trees(model)])
    assert len(counts) == 8
    assert counts.min() > 15
    assert trees(fit(X, X[:, 0], params | {"extra_seed": 1}, 3)) != trees(model)[:3]


@EACH_KIND
def test_fits_learn_and_repeat_across_threads_and_resuming(table, params):
    X, y = table
    params = params | {"learning_rate": 0.3, "feature_fraction_bynode": 0.9, "num_threads": 1}
    whole = fit(X, y, params, 20, [3, 4])
    assert np.var(whole.predict(X) - y) < 0.3 * np.var(y)
    first = pickle.loads(pickle.dumps(fit(X, y, params | {"num_threads": 3}, 8, [3, 4])))
    assert trees(fit(X, y, params, 12, [3, 4], init_model=first)) == trees(whole)


@EACH_KIND
def test_monotone_constraints_hold(table, params):
    X, y = table
    model = fit(X, y, params | {"monotone_constraints": [0, 1] + [0] * 10}, 10)
    sweep = [model.predict(np.where(np.arange(12) == 1, value, X)) for value in range(-2, 3)]
    assert np.diff(sweep, axis=0).min() >= 0 < np.diff(sweep, axis=0).max()


@EACH_KIND
@pytest.mark.parametrize("other", [{"tree_method": "exact"}, {"extra_trees": True}], ids=str)
def test_what_they_cannot_be_used_with_is_named(table, params, other):
    with pytest.raises(leafwise.LightGBMError, match=next(iter(other))):
        fit(*table, params | other)
