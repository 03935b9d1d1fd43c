"""Trees with a vector in each leaf: `multi_strategy="multi_output_tree"`."""

import pickle

import lightgbm
import numpy as np
import pytest
import scipy.sparse
from sklearn.datasets import load_digits

import leafwise

VECTOR = {"multi_strategy": "multi_output_tree"}
UNSKETCHED = VECTOR | {"sketch_size": 0}
CLASSES = VECTOR | {"objective": "multiclass", "num_class": 7, "num_leaves": 9}
BAGGED = {"bagging_fraction": 0.7, "bagging_freq": 1, "feature_fraction": 0.8}


@pytest.fixture
def table(rng):
    X = rng.normal(size=(900, 8)).round(1)
    X[:, 3], X[:, 4] = rng.integers(0, 12, 900), rng.integers(0, 3, 900)
    y = X[:, 0] + X[:, 1] * X[:, 2] + X[:, 3] % 2 + (X[:, 4] == 1) + rng.normal(size=900) / 9
    X[::9, 0] = np.nan
    return X, y


@pytest.fixture
def classes(table):
    X, y = table
    return X, np.digitize(y, np.quantile(y, np.arange(1, 7) / 7))


def fit(X, y, params, rounds=4, categorical=(3, 4), weight=None, **more):
    data = leafwise.Dataset(X, y, weight=weight, categorical_feature=list(categorical))
    return leafwise.train({"verbosity": -1} | params, data, rounds, **more)


def assert_outputs_share_splits(model, X):
    leaves = model.predict(X, pred_leaf=True).reshape(len(X), -1, model.num_model_per_iteration())
    assert (leaves == leaves[:, :, :1]).all()
    assert leaves.max(axis=0).all()


def test_a_split_has_the_most_gain_over_all_outputs(rng):
    X = rng.integers(0, 7, (300, 4)).astype(float)
    X[rng.random(300) < 0.2, 0] = np.nan
    # Each output alone would split on a feature of its own.
    G = (X[:, 1:] > 2) * 1.3 + (np.nan_to_num(X[:, :1]) < 4) + rng.normal(size=(300, 3)) / 9
    H = rng.uniform(0.5, 2, (300, 3))

    def saving(rows):
        return (G[rows].sum(0) ** 2 / (H[rows].sum(0) + 2)).sum()

    cuts = [column <= cut for column in X.T for cut in range(6)]
    cuts += [left | np.isnan(X[:, 0]) for left in cuts[:6]]
    best = max(cuts, key=lambda left: saving(left) + saving(~left))
    params = {"objective": lambda *_: (G, H), "num_class": 3, "num_leaves": 2, "lambda_l2": 2}
    model = fit(X, X[:, 1], UNSKETCHED | params, 1, ())
    steps = [-0.1 * G[rows].sum(0) / (H[rows].sum(0) + 2) for rows in (best, ~best)]
    np.testing.assert_allclose(model.predict(X), np.where(best[:, None], *steps), rtol=1e-6)
    gain = saving(best) + saving(~best) - saving(best | ~best)
    np.testing.assert_allclose(model.feature_importance("gain"), [gain, 0, 0, 0], rtol=1e-5)


@pytest.mark.parametrize(
    "params",
    [
        {},
        BAGGED,
        {"feature_fraction_bynode": 0.5},
        {"grow_policy": "depthwise", "max_depth": 3},
        {"grow_policy": "symmetric", "max_depth": 4, "max_cat_to_onehot": 16},
        {"random_thresholds": True, "max_cat_to_onehot": 16},
        {"lambda_l1": 3, "lambda_l2": 5},
        {"max_delta_step": 1.5},
        {"path_smooth": 30, "max_cat_to_onehot": 16},
        {"zero_as_missing": True},
        {"feature_contri": [0.3, 1, 1, 1, 0, 1, 1, 1]},
        {"interaction_constraints": [[0, 3], [1, 2, 4]]},
        {"histogram_pool_size": 0.001},
        {"boosting": "dart", "skip_drop": 0, "drop_rate": 0.5},
        {"boosting": "rf"} | BAGGED,
        {"objective": "l1"},
        {"linear_tree": True},
    ],
    ids=str,
)
def test_a_target_and_its_copy_get_the_ordinary_tree(table, params):
    X, y = table
    params = params | {"num_leaves": 9}
    both = fit(X, np.column_stack([y, y]), params | UNSKETCHED).predict(X)
    np.testing.assert_allclose(both.T, [fit(X, y, params).predict(X)] * 2, atol=1e-7)


@pytest.mark.parametrize("kind", ["sparse", "weights", "uneven weights", "huge label"])
def test_the_same_holds_for_unusual_data(table, rng, kind):
    X, y = table
    weight = {"weights": rng.uniform(0.5, 2, 900), "uneven weights": rng.random(900) ** 12}.get(
        kind
    )
    if kind == "sparse":
        X = scipy.sparse.random(900, 60, density=0.05, format="csr", random_state=0)
    y[0] = 1e12 if kind == "huge label" else y[0]
    params = {"num_leaves": 6, "min_data_in_leaf": 1 if kind == "huge label" else 10}
    params["boost_from_average"] = False
    both = fit(X, np.column_stack([y, y]), params | UNSKETCHED, 2, (), weight).predict(X)
    np.testing.assert_allclose(both.T, [fit(X, y, params, 2, (), weight).predict(X)] * 2, atol=1e-7)


@pytest.mark.parametrize("sketch_size", [1, 3])
def test_a_sketch_finds_the_splits_and_leaves_take_every_outputs_own_step(rng, sketch_size):
    X = rng.integers(0, 2, (400, 6)).astype(float)
    Y = X[:, [4]] * rng.normal(size=20) + rng.normal(size=(400, 20)) / 100
    params = {"sketch_size": sketch_size, "num_leaves": 2, "learning_rate": 1}
    means = [Y[X[:, 4] == side].mean(axis=0) for side in (1, 0)]
    predicted = fit(X, Y, VECTOR | params, 1, ()).predict(X)
    np.testing.assert_allclose(predicted, np.where(X[:, [4]], *means), atol=1e-6)


def test_outputs_that_cancel_in_a_sketch_do_not_end_the_fit(table):
    X, y = table
    two = CLASSES | {"num_class": 2, "min_gain_to_split": 1, "learning_rate": 0.01}
    assert fit(X, y > 1, two, 60).current_iteration() == 60


def test_many_classes_end_with_less_loss_than_from_a_tree_each():
    (X, y), losses = load_digits(return_X_y=True), []
    for strategy, rounds in (({}, 40), (VECTOR, 160)):
        params = {"objective": "multiclass", "num_class": 10, "num_leaves": 15} | strategy
        shares = fit(X[::2], y[::2], params, rounds, ()).predict(X[1::2])
        losses.append(-np.log(shares[np.arange(len(shares)), y[1::2]]).mean())
    assert losses[1] < losses[0]


def test_categories_are_ordered_by_the_output_that_they_tell_of(rng):
    X = rng.integers(0, 20, (2000, 1)).astype(float)
    is_high = np.isin(X[:, 0], [2, 3, 5, 7, 11, 13])
    Y = np.column_stack([rng.normal(size=2000), 5 * is_high])
    model = fit(X, Y, UNSKETCHED | {"num_leaves": 2, "learning_rate": 1, "cat_l2": 0}, 1, [0])
    np.testing.assert_allclose(model.predict(X)[:, 1], Y[:, 1], atol=1e-6)


def test_each_quantile_is_renewed_in_the_shared_leaves(table):
    X, y = table
    levels = [0.1, 0.25, 0.5, 0.75, 0.9]
    model = fit(X, y, VECTOR | {"objective": "quantile", "alpha": levels, "num_leaves": 8}, 150)
    assert_outputs_share_splits(model, X)
    np.testing.assert_allclose((y[:, None] <= model.predict(X)).mean(0), levels, atol=0.03)


def test_an_output_with_too_little_hessian_in_a_leaf_takes_no_step(table):
    X, y = table
    G, H = np.column_stack([y, y]), np.tile([1, 1e-4], (900, 1))
    params = {"objective": lambda *_: (G, H), "num_class": 2, "min_sum_hessian_in_leaf": 70}
    model = fit(X, y, UNSKETCHED | params, 1)
    assert model.predict(X).any(axis=0).tolist() == [True, False]
    assert 70 <= np.bincount(model.predict(X, pred_leaf=True)[:, 0]).min() < 140


VARIANTS = pytest.mark.parametrize(
    "params",
    [
        {},
        {"sketch_size": 0},
        BAGGED | {"random_thresholds": True, "sketch_size": 3},
        BAGGED | {"num_parallel_tree": 2},
        {"objective": "multiclassova", "grow_policy": "symmetric", "sketch_size": 2},
        {"data_sample_strategy": "goss", "learning_rate": 0.5},
        {"boosting": "dart", "skip_drop": 0},
        {"target_statistics": True, "arithmetic_features": 2},
        {"num_class": 8},
    ],
    ids=str,
)


@VARIANTS
def test_validation_scores_are_the_models_predictions(classes, params):
    X, y = classes
    data, seen = leafwise.Dataset(X[:600], y[:600], categorical_feature=[3, 4]), []
    model = leafwise.train(
        CLASSES | params | {"verbosity": -1},
        data,
        4,
        valid_sets=[data.create_valid(X[600:], y[600:])],
        feval=lambda shares, _: seen.append(shares.copy()) or ("none", 0, False),
    )
    assert_outputs_share_splits(model, X)
    np.testing.assert_allclose(seen[-1], model.predict(X[600:]), rtol=1e-9)


@VARIANTS
def test_a_saved_fit_resumes_exactly_with_other_threads(classes, params):
    X, y = classes
    first = pickle.loads(pickle.dumps(fit(X, y, CLASSES | params | {"num_threads": 3}, 3)))
    resumed = fit(X, y, CLASSES | params | {"num_threads": 2}, 2, init_model=first)
    whole = fit(X, y, CLASSES | params | {"num_threads": 1}, 5)
    np.testing.assert_array_equal(resumed.predict(X), whole.predict(X))


def test_lightgbm_reads_a_tree_for_each_class(classes):
    X, y = classes
    model = fit(X, y, CLASSES)
    theirs = lightgbm.Booster(model_str=model.model_to_string())
    assert theirs.num_trees() == model.num_trees() == 4 * 7
    for flags in ({}, {"pred_leaf": True}, {"pred_contrib": True}):
        np.testing.assert_allclose(
            model.predict(X, **flags), theirs.predict(X, **flags), atol=1e-12
        )


def test_importance_counts_a_shared_split_once(classes):
    X, y = classes
    model = leafwise.Booster(model_str=fit(X, y, CLASSES).model_to_string())
    assert model.feature_importance().sum() == 4 * 8
    gains = model.trees_to_dataframe()["split_gain"].sum()
    assert model.feature_importance("gain").sum() == pytest.approx(gains)
    # Two classes get the same splits anyway, and LightGBM counts both.
    two = {"objective": "multiclass", "num_class": 2, "num_leaves": 9}
    assert fit(X, y > 3, two, 1).feature_importance().sum() == 2 * 8
    assert (
        fit(X, y, CLASSES, 1, init_model=fit(X, y, two | {"num_class": 7}, 1))
        .feature_importance()
        .sum()
        == 7 * 8 + 8
    )


def test_one_output_gets_ordinary_trees(table):
    X, y = table
    params = {"extra_trees": True, "monotone_constraints": [1] + [0] * 7}
    assert (fit(X, y, params | VECTOR).predict(X) == fit(X, y, params).predict(X)).all()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("monotone_constraints", [1] + [0] * 7),
        ("extra_trees", True),
        ("tree_method", "approx"),
        ("cegb_penalty_split", 1),
    ],
)
def test_what_cannot_work_is_refused_by_name(classes, name, value):
    with pytest.raises(leafwise.basic.LightGBMError, match=f"multi_output_tree.*{name[:11]}"):
        fit(*classes, CLASSES | {name: value})
