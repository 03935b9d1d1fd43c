"""Target statistics, category crosses and arithmetic features."""

import itertools
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import leafwise as lgb
from leafwise import xgboost as xgb

FIXTURES = Path(__file__).parent / "fixtures"
QUIET = {"verbose": -1, "num_leaves": 8}
STATISTICS = QUIET | {"target_statistics": True}
EVERYTHING = STATISTICS | {"category_crosses": 3, "category_counts": 2, "arithmetic_features": 2}
COLUMNS = ["shop", "day", "aisle", "price", "cost"]


def shops(rows=2000, seed=0):
    """A label that follows 100 shops, a cross of day and aisle, and price less cost."""
    effects = np.random.default_rng(99)
    of_shop, of_cross = effects.normal(size=100), effects.normal(size=(12, 12))
    rng = np.random.default_rng(seed)
    shop, day, aisle = (rng.integers(count, size=rows) for count in (100, 12, 12))
    price, cost = rng.uniform(1, 5, (2, rows))
    y = of_shop[shop] + of_cross[day, aisle] + 2 * (price > cost) + rng.normal(0, 0.3, rows)
    return np.column_stack([shop, day, aisle, price, cost]), y


def dataset(X, y, **options):
    return lgb.Dataset(X, y, feature_name=COLUMNS, categorical_feature=[0, 1, 2], **options)


def fit(params, X, y, rounds=20, **options):
    return lgb.train(params, dataset(X, y, **options), rounds)


def derived(model):
    """The derived features as the model's file holds them."""
    line = next(x for x in model.model_to_string().splitlines() if x.startswith("leafwise="))
    return json.loads(line.removeprefix("leafwise=")).get("derived")


def split_names(model):
    return set(model.trees_to_dataframe()["split_feature"].dropna())


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


@pytest.fixture(scope="module")
def model():
    return fit(EVERYTHING, *shops())


def test_finds_the_features_that_made_the_label(model):
    names = split_names(model)
    assert {"target(shop)", "target(day, aisle)"} <= names
    assert any(name.startswith(("price - ", "price / ")) for name in names)
    assert "shop" not in names
    assert rmse(model, *shops(seed=1)) < 0.7 * rmse(fit(QUIET, *shops()), *shops(seed=1))


def test_a_table_holds_counts_and_smoothed_means():
    X, y = shops()
    weight = np.arange(len(y)) % 3
    offset = X[:, 3]
    (table,) = derived(fit(STATISTICS, X, y, 1, weight=weight, init_score=offset))["tables"]
    counts, statistics = np.reshape(table["values"], (-1, 2)).T
    shop = X[:, 0].astype(int)
    np.testing.assert_array_equal(counts, np.bincount(shop, weight > 0))
    residuals = y - offset - np.average(y - offset, weights=weight)
    sums, totals = np.bincount(shop, weight * residuals), np.bincount(shop, weight)
    smoothing = np.median(sums / statistics - totals)
    assert 1 <= smoothing <= 100
    np.testing.assert_allclose(statistics, sums / (totals + smoothing), atol=1e-5)


def test_counts_tell_rare_pairs_from_common_ones(rng):
    day, aisle = np.minimum(rng.geometric(0.3, (2, 1000)), 12) - 1
    X = np.column_stack([day, aisle, day % 2])
    _, pair, counts = np.unique(12 * day + aisle, return_inverse=True, return_counts=True)
    y = 1.0 * (counts[pair] < 10)
    params = QUIET | {"category_counts": 9, "learning_rate": 1, "num_leaves": 2}
    model = lgb.train(params, lgb.Dataset(X, y, categorical_feature=[0, 1, 2]), 1)
    np.testing.assert_allclose(model.predict(X)[counts[pair] != 9], y[counts[pair] != 9], atol=1e-6)
    tables = derived(model)["tables"]
    assert not any(table["outputs"] for table in tables)
    assert sorted(table["key"]["columns"] for table in tables) == [[0], [0, 1], [0, 2], [1], [1, 2]]


def test_rows_of_no_weight_lend_nothing():
    X, y = shops()
    weight = np.arange(len(y)) % 4 > 0
    models = [fit(EVERYTHING, X, np.where(weight, y, other), weight=weight) for other in (0, 99)]
    np.testing.assert_array_equal(*(model.predict(X) for model in models))


def test_missing_is_a_category_and_an_unseen_one_gets_the_prior(rng):
    code = rng.integers(50, size=2000)
    y = np.where(code == 0, 20, code % 5 - 2) + rng.normal(0, 0.1, len(code))
    labels = pd.DataFrame({"shop": [f"s{each}" if each else None for each in code]})
    numbers = np.where(code, code, np.nan)[:, None]
    new_labels = pd.DataFrame({"shop": [None, "new"] + ["s4"] * 30})
    new_numbers = np.array([[np.nan], [777]] + [[4]] * 30)
    for X, new in [(labels, new_labels), (numbers, new_numbers)]:
        data = lgb.Dataset(X, y, categorical_feature=[0])
        model = lgb.train(STATISTICS | {"learning_rate": 0.5}, data, 20)
        np.testing.assert_allclose(model.predict(new)[:3], [20, 0, 2], atol=1.1)


def held_out_loss(params, X, y, categorical):
    train = lgb.Dataset(X[:3000], y[:3000], categorical_feature=categorical)
    params = params | {"objective": "binary", "early_stopping_round": 10}
    model = lgb.train(params, train, 60, valid_sets=[train.create_valid(X[3000:], y[3000:])])
    return model.best_score["valid_0"]["binary_logloss"]


def test_shuffled_labels_do_as_well_as_a_constant(rng):
    X, y = shops(6000)
    y = rng.permutation(y > 1)
    constant = -np.mean(np.log(np.where(y[3000:], y[:3000].mean(), 1 - y[:3000].mean())))
    assert held_out_loss(EVERYTHING, X, y, [0, 1, 2]) < 1.01 * constant


def test_an_identifier_changes_nothing():
    X, y = shops(6000)
    with_identifier = np.column_stack([X, np.arange(len(y))])
    loss = held_out_loss(EVERYTHING, with_identifier, y > 1, [0, 1, 2, 5])
    assert loss == pytest.approx(held_out_loss(EVERYTHING, X, y > 1, [0, 1, 2]), rel=0.01)
    data = lgb.Dataset(with_identifier, y, categorical_feature=[5])
    assert derived(lgb.train(STATISTICS, data, 1))["tables"][0]["keys"] == []


def test_no_row_sees_its_own_label(rng):
    """With pairs of rows, a statistic that held a row's own label would explain its noise."""
    pair = np.arange(4000) // 2
    y = rng.normal(size=2000)[pair] + rng.normal(size=4000)
    data = lgb.Dataset(pair[:, None], y, categorical_feature=[0])
    model = lgb.train(STATISTICS, data, 30, valid_sets=[data], keep_training_booster=True)
    assert 1.4 < model.best_score["training"]["l2"] < 0.9 * y.var()


def test_folds_use_only_their_own_labels():
    X, y = shops()
    folds = [(np.arange(1500), np.arange(1500, 2000))]
    changed = np.where(np.arange(2000) < 1500, y, -y)
    results = [
        lgb.cv(EVERYTHING, dataset(X, labels), 5, folds=folds, return_cvbooster=True)
        for labels in (y, changed)
    ]
    first, second = (result["cvbooster"].boosters[0] for result in results)
    np.testing.assert_array_equal(first.predict(X), second.predict(X))
    assert results[0]["valid l2-mean"][-1] == pytest.approx(rmse(first, X[1500:], y[1500:]) ** 2)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"objective": "l1"},
        {"objective": "quantile", "alpha": [0.1, 0.9]},
        {"objective": "poisson"},
        {"objective": "multiclass", "num_class": 4},
        {"objective": "multiclass", "num_class": 12},
        {"objective": "lambdarank"},
        {"objective": lambda scores, data: (scores - data.get_label(), np.ones_like(scores))},
        {"linear_tree": True},
        {"tree_method": "approx"},
        {"boosting": "dart"},
        {"boosting": "rf", "bagging_fraction": 0.5, "bagging_freq": 1},
        {"feature_fraction": 0.8, "feature_weights": [2, 1, 1, 1, 1]},
        {"zero_as_missing": True, "max_bin_by_feature": [200, 20, 20, 30, 30]},
    ],
    ids=lambda params: "-".join(params),
)
def test_validation_scores_are_the_predictions(params):
    X, y = shops(1500)
    X[::9, 3] = X[::11, 0] = np.nan
    classes = params.get("num_class", 4)
    y = np.argsort(np.argsort(y)) * classes // len(y)
    is_ranking = params.get("objective") == "lambdarank"
    train = dataset(X[:1000], y[:1000], group=[10] * 100 if is_ranking else None)
    valid = train.create_valid(X[1000:], y[1000:], group=[10] * 50 if is_ranking else None)
    seen = []

    def record(predictions, _):
        seen.append(predictions.copy())
        return "nothing", 0.0, False

    model = lgb.train(EVERYTHING | params, train, 4, valid_sets=[valid], feval=record)
    assert any(name.startswith("target") for name in split_names(model))
    assert max(len(table["outputs"]) for table in derived(model)["tables"]) <= 8
    np.testing.assert_allclose(model.predict(X[1000:]), seen[-1], atol=1e-9)


def test_every_container_and_batch_size_predicts_alike(model):
    X, _ = shops(700, seed=2)
    X[::7, 3] = X[::5, 0] = np.nan
    X[::3, 4] = 0
    expected = model.predict(X)
    frame = pd.DataFrame(X, columns=COLUMNS)
    for data in (np.asfortranarray(X), sparse.csr_matrix(X), sparse.csc_matrix(X), frame):
        np.testing.assert_array_equal(model.predict(data), expected)
    for data in (X, sparse.csr_matrix(X)):
        fresh = lgb.Booster(model_str=model.model_to_string())
        one_by_one = [fresh.predict(data[row : row + 1])[0] for row in range(300)]
        np.testing.assert_array_equal(one_by_one, expected[:300])
    np.testing.assert_array_equal(list(model.staged_predict(X))[-1], expected)
    leaves = model.predict(X[:1], pred_leaf=True)[0]
    assert sum(itertools.starmap(model.get_leaf_output, enumerate(leaves))) == expected[0]


def test_threads_and_containers_train_the_same_model(model, tmp_path):
    X, y = shops()
    expected = model.predict(X)
    dataset(X, y, params=EVERYTHING).save_binary(tmp_path / "rows.bin")

    class Rows(lgb.Sequence):
        batch_size = 300

        def __getitem__(self, rows):
            return X[rows]

        def __len__(self):
            return len(X)

    for data, threads in [
        (dataset(X, y), 1),
        (dataset(sparse.csr_matrix(X), y), 3),
        (dataset(Rows(), y), 2),
        (lgb.Dataset(tmp_path / "rows.bin"), 2),
    ]:
        again = lgb.train(EVERYTHING | {"num_threads": threads}, data, 20)
        np.testing.assert_array_equal(again.predict(X), expected)
    assert not np.array_equal(fit(EVERYTHING | {"seed": 1}, X, y).predict(X), expected)


def test_times_far_from_zero_keep_their_differences(rng):
    start = 1.7e9 + rng.uniform(0, 100, 2000)
    end = 1.7e9 + rng.uniform(0, 100, 2000)
    X, y = np.column_stack([start, end]), 1.0 * (end > start)
    params = QUIET | {"arithmetic_features": 1, "learning_rate": 1}
    assert rmse(lgb.train(params, lgb.Dataset(X, y), 1), X, y) < 0.1


def test_explanations_are_of_the_users_columns(model):
    X, _ = shops(200, seed=3)
    assert (model.num_feature(), model.feature_name()) == (5, COLUMNS)
    raw, shap = model.predict(X), model.predict(X, pred_contrib=True)
    np.testing.assert_allclose(shap.sum(axis=1), raw)
    assert shap.shape == (200, 6)
    assert (np.abs(shap).mean(axis=0) > 0.1).all()
    of_sparse = model.predict(sparse.csr_matrix(X), pred_contrib=True)
    np.testing.assert_allclose(of_sparse.toarray(), shap)
    pairs = model.predict(X, pred_interactions=True)
    np.testing.assert_allclose(pairs.sum(axis=2), shap, atol=1e-12)
    np.testing.assert_allclose(pairs, pairs.transpose(0, 2, 1))
    strengths = np.abs(pairs).mean(axis=0)
    assert min(strengths[1, 2], strengths[3, 4]) > 3 * strengths[0, 3]

    gains = model.feature_importance("gain")
    assert len(gains) == 5
    assert gains.min() > 0
    assert gains.sum() == pytest.approx(model.trees_to_dataframe()["split_gain"].sum())
    assert model.dump_model()["feature_names"][:5] == COLUMNS


def test_a_lone_formula_is_shared_equally():
    X, _ = shops()
    model = fit(QUIET | {"arithmetic_features": 1, "num_leaves": 2}, X, X[:, 3] > X[:, 4], 1)
    shap = model.predict(X[:5], pred_contrib=True)
    half = (model.predict(X[:5]) - shap[:, -1]) / 2
    np.testing.assert_allclose(shap[:, :5], np.outer(half, [0, 0, 0, 1, 1]))
    pairs = model.predict(X[:5], pred_interactions=True)
    np.testing.assert_allclose(pairs[:, 3:5, 3:5], np.multiply.outer(half / 2, np.ones((2, 2))))


@pytest.mark.parametrize("column", [0, 1, 3])
def test_partial_dependence_recomputes_the_features(model, column):
    X, _ = shops(150, seed=4)
    for value, mean in zip(*model.partial_dependence(X, column, num_points=3), strict=True):
        X[:, column] = value
        assert mean == pytest.approx(model.predict(X).mean())


def test_constrained_features_are_left_alone():
    X, y = shops()
    params = EVERYTHING | {"monotone_constraints": [0, 0, 0, 1, 0]}
    model = fit(params, X, y - X[:, 3] * X[:, 4] / 4)
    assert not derived(model)["arithmetic"]
    assert (model.predict(X + 0.5 * np.eye(5)[3]) >= model.predict(X)).all()
    graphs = "".join(lgb.create_tree_digraph(model, tree).source for tree in range(3))
    assert "target(shop)" in graphs

    unused = fit(EVERYTHING | {"feature_contri": [0, 1, 1, 1, 0]}, X, y)
    assert not unused.feature_importance()[[0, 4]].any()

    params = EVERYTHING | {"interaction_constraints": [[0, 1, 3], [2, 4]], "verbose": 0}
    with pytest.warns(UserWarning, match="interaction_constraints"):
        assert derived(fit(params, X, y)) is None


def test_saving_keeps_the_tables(model):
    X, _ = shops(100, seed=5)
    text = model.model_to_string()
    for copy in (lgb.Booster(model_str=text), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict(X), model.predict(X))
        assert copy.model_to_string() == text
    assert 'leafwise={"version":2,' in text
    assert 'leafwise={"version":1,' in fit(QUIET, *shops(), 1).model_to_string()
    lightgbm = pytest.importorskip("lightgbm")
    with pytest.raises(lightgbm.basic.LightGBMError):
        lightgbm.Booster(model_str=text)


def test_a_stored_model_still_predicts():
    model = lgb.Booster(model_file=FIXTURES / "derived_features_2.txt")
    rows = [[1, 0, 1, 2.0, 1.0], [2, 1, 1, 1.0, 4.0], [99, 2, 0, np.nan, 3.0]]
    np.testing.assert_allclose(model.predict(rows), [4.57342733, 2.58541267, 1.4808453])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"columns":[0]', '"columns":[5]'),
        ('"columns":[0]', '"columns":[]'),
        ('"limits":[101]', '"limits":[3]'),
        ('"limits":[101]', '"limits":[101,2]'),
        ('"keys":[1,2,', '"keys":[2,1,'),
        ('"values":[', '"values":[1.0,'),
        ('"outputs":[0]', '"outputs":[]'),
        ('"column":4', '"column":9'),
        ('"derived":', '"other":'),
    ],
)
def test_damaged_tables_are_refused(model, old, new):
    text = model.model_to_string()
    assert old in text
    with pytest.raises(lgb.LightGBMError, match="cannot load the model"):
        lgb.Booster(model_str=text.replace(old, new, 1))


def test_continuing_needs_the_same_rows(model):
    X, y = shops()
    resumed = lgb.train(EVERYTHING, dataset(X, y), 12, init_model=fit(EVERYTHING, X, y, 8))
    np.testing.assert_array_equal(resumed.predict(X), model.predict(X))
    for params, data in [(EVERYTHING, shops(seed=1)), (QUIET, (X, y))]:
        with pytest.raises(lgb.LightGBMError, match="target_statistics"):
            lgb.train(params, dataset(*data), 1, init_model=model)
    plain = fit(QUIET, X, y, 5)
    more = lgb.train(EVERYTHING, dataset(X, y, free_raw_data=False), 10, init_model=plain)
    np.testing.assert_array_equal(more.predict(X, num_iteration=5), plain.predict(X))
    assert rmse(more, X, y) < 0.8 * rmse(plain, X, y)


def test_refit_keeps_the_tables(model):
    X, y = shops(seed=6)
    with pytest.warns(UserWarning, match="target statistics"):
        refitted = model.refit(X, y + 5, decay_rate=0, verbose=0)
    assert derived(refitted) == derived(model)
    assert refitted.predict(X).mean() == pytest.approx(y.mean() + 5, abs=0.1)


def test_refusals_name_their_cause(model):
    X, y = shops()
    with pytest.raises(lgb.LightGBMError, match="arithmetic_features"):
        lgb.train(QUIET | {"arithmetic_features": 1}, dataset(X, y).construct(), 1)
    with pytest.raises(xgb.core.XGBoostError, match="derived features"):
        xgb.Booster(model_file=bytearray(model.model_to_string().encode())).save_raw()
    train = dataset(X, y)
    booster = lgb.train(EVERYTHING, train, 1, keep_training_booster=True)
    with pytest.raises(lgb.LightGBMError, match="category_crosses"):
        booster.reset_parameter({"category_crosses": 1})
    with pytest.raises(lgb.LightGBMError, match="target_statistics"):
        booster.update(train.create_valid(X[:500], y[:500]))


@pytest.mark.parametrize("rows", [1, 2, 20])
@pytest.mark.parametrize("is_constant", [False, True])
def test_tiny_or_constant_data_trains(rows, is_constant):
    X, y = shops(rows)
    y = np.ones(rows) if is_constant else y
    params = EVERYTHING | {"target_statistics_min_categories": 2, "min_data_in_leaf": 1}
    assert fit(params, X, y).predict(X).mean() == pytest.approx(y.mean(), abs=0.5)


def test_the_command_derives_nothing_from_ignored_columns(tmp_path):
    X, y = shops()
    frame = pd.DataFrame(X, columns=COLUMNS).astype({"shop": int, "day": int, "aisle": int})
    frame.insert(0, "y", y)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    settings = [f"{name}={value}" for name, value in EVERYTHING.items()]
    settings += ["categorical_feature=0,1,2", "ignore_column=name:day,cost", "num_iterations=5"]
    command = [sys.executable, "-m", "leafwise", "data=rows.csv", "output_model=model.txt"]
    subprocess.run(command + settings, cwd=tmp_path, check=True)
    names = split_names(lgb.Booster(model_file=tmp_path / "model.txt"))
    assert "target(shop)" in names
    assert not any("day" in name or "cost" in name for name in names)


@pytest.mark.parametrize("largest", [254, 255, 65_534, 65_535])
def test_statistics_do_not_depend_on_how_wide_the_codes_are(rng, largest):
    codes = rng.integers(0, 40, (600, 1))
    y = rng.normal(size=40)[codes[:, 0]] + rng.normal(size=600)

    def fitted(X):
        data = lgb.Dataset(X, y, categorical_feature=[0])
        return lgb.train({"target_statistics": True, "verbosity": -1}, data, 5).predict(X)

    assert np.array_equal(fitted(np.where(codes == 39, largest, codes)), fitted(codes))
