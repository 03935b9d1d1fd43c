"""Bad input is refused by name, odd input is fitted, and nothing is lost or silently wrong."""

import re
import sys

import numpy as np
import pandas as pd
import pytest

import leafwise as lgb


def fit(X, y, rounds=20, data=None, **params):
    return lgb.train({"learning_rate": 0.3, **params}, lgb.Dataset(X, y, **(data or {})), rounds)


def unexplained(predicted, y):
    return np.mean((predicted - y) ** 2) / np.var(y)


def reloaded(booster):
    return lgb.Booster(model_str=booster.model_to_string())


@pytest.mark.parametrize("field", ["label", "weight", "init_score"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_values_that_are_not_finite_are_counted_and_located(regression_data, field, value):
    X, y = regression_data
    values = np.ones(500)
    values[70:120] = value
    with pytest.raises(lgb.LightGBMError, match=rf"{field} has 50 .* row 70"):
        lgb.Dataset(X, **{"label": y, field: values}).construct()


@pytest.mark.parametrize(
    ("params", "labels"),
    [
        ({"objective": "binary"}, [1, 2]),
        ({"objective": "multiclass", "num_class": 3}, [0, 3]),
        ({"objective": "multiclass", "num_class": 3}, [0, 1.5]),
        ({"objective": "gamma"}, [-1, 2]),
        ({"objective": "cross_entropy"}, [0, 1.1]),
    ],
)
def test_labels_outside_the_objectives_range_are_refused(regression_data, params, labels):
    with pytest.raises(lgb.LightGBMError, match="label"):
        fit(regression_data[0], labels * 250, **params)


def test_training_without_labels_is_refused(regression_data):
    with pytest.raises(lgb.LightGBMError, match="label"):
        fit(regression_data[0], None)


@pytest.mark.parametrize(("scale", "shift"), [(1e-10, 0), (1, 1e10), (1e12, 0)])
def test_the_scale_of_the_labels_does_not_matter(regression_data, scale, shift):
    X, y = regression_data
    rescaled = (fit(X, y * scale + shift).predict(X) - shift) / scale
    assert unexplained(rescaled, y) == pytest.approx(unexplained(fit(X, y).predict(X), y), rel=0.1)


@pytest.mark.parametrize("heavy", [1e4, 1e9])
def test_one_heavy_row_does_not_stop_splits(heavy):
    y, weight = np.arange(400) % 2, np.ones(400)
    weight[0] = heavy
    assert unexplained(fit(y[:, None], y, data={"weight": weight}).predict(y[:, None]), y) < 0.01


def test_loss_falls_with_very_rare_positives(rng):
    X, y = rng.normal(size=(30_000, 3)), np.zeros(30_000)
    y[np.argsort(X[:, 0])[[-900, -500, -100]]] = 1
    data = lgb.Dataset(X, y)
    loss = lgb.train({"objective": "binary"}, data, 30, data).best_score["training"]
    assert loss["binary_logloss"] < -1e-4 * np.log(1e-4) - 0.9999 * np.log(0.9999)


@pytest.mark.parametrize("X", [np.ones((1, 2)), np.ones((50, 2)), np.full((50, 2), np.nan)])
def test_with_nothing_to_split_the_mean_is_predicted(X):
    y = np.arange(len(X)) + 3.0
    booster = reloaded(fit(X, y, verbose=-1))
    assert booster.predict(X) == pytest.approx(y.mean())
    assert booster.predict(X[:0]).shape == (0,)


def test_extreme_feature_values_keep_their_order_through_a_file():
    values = np.array([-np.inf, -1e308, -1e-30, 0, 1e-30, 1e308, np.inf])
    X, y = np.repeat(values, 30)[:, None], np.repeat(np.arange(7.0) % 2, 30)
    assert unexplained(reloaded(fit(X, y)).predict(X), y) < 1e-4


def test_any_feature_name_comes_back_and_lightgbm_loads_the_file(regression_data):
    X, y = regression_data
    for names in (["dist, km", "x[0]", "a:b"], ["a b", "a_b", ""], ['"\\', "line\nbreak", "年齢"]):
        booster = fit(pd.DataFrame(X, columns=names), y, 2)
        assert reloaded(booster).feature_name() == booster.dump_model()["feature_names"] == names
        np.testing.assert_array_equal(booster.to_lightgbm().predict(X), booster.predict(X))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("num_leaves", 2**70),
        ("max_bin", 2.5),
        ("learning_rate", np.nan),
        ("num_class", 10**9),
        ("seed", "x"),
    ],
)
def test_impossible_parameters_are_named(regression_data, name, value):
    with pytest.raises(lgb.LightGBMError, match=name):
        fit(*regression_data, **{name: value})


def test_dart_returns_the_model_that_was_scored(regression_data):
    X, y = regression_data
    training, history = lgb.Dataset(X[:250], y[:250]), {}
    params = {"boosting": "dart", "drop_rate": 0.5, "eta": 0.5, "early_stopping_round": 5}
    valid, callbacks = training.create_valid(X[250:], y[250:]), [lgb.record_evaluation(history)]
    booster = lgb.train(params, training, 200, valid, callbacks=callbacks)
    assert len(history["valid_0"]["l2"]) == booster.best_iteration + 5
    error = np.mean((booster.predict(X[250:]) - y[250:]) ** 2)
    assert error == pytest.approx(min(history["valid_0"]["l2"]))


def test_continuing_on_a_frame_with_other_categories_matches_labels():
    def rows(colours):
        frame = pd.DataFrame({"colour": np.repeat(colours, 200)})
        return frame, frame["colour"].map({"amber": -4, "blue": 0, "red": 6})

    first = fit(*rows(["blue", "red"]), 30)
    X, y = rows(["amber", "blue", "red"])
    kept = lgb.train({"eta": 1e-9}, lgb.Dataset(X, y), 1, init_model=first)
    np.testing.assert_allclose(kept.predict(X), first.predict(X), atol=1e-6)
    learnt = lgb.train({"eta": 0.5}, lgb.Dataset(X, y), 30, init_model=first)
    np.testing.assert_allclose(learnt.predict(X), y, atol=1e-3)


@pytest.mark.parametrize("spoil", [np.nan, np.inf, 1e300])
def test_gradients_that_are_not_finite_are_refused(regression_data, spoil):
    def objective(scores, _):
        return np.where(np.arange(500) == 7, spoil, scores), np.ones(500)

    with pytest.raises(lgb.LightGBMError, match="gradient"):
        fit(*regression_data, objective=objective)


def test_transposed_gradients_are_refused(multiclass_data):
    with pytest.raises(ValueError, match=r"shape \(3, 500\)"):
        fit(*multiclass_data, num_class=3, objective=lambda p, _: (p.T, np.ones_like(p.T)))


def test_a_damaged_model_is_refused(regression_data):
    text = fit(*regression_data, 3).model_to_string()
    damaged = [text[:end] for end in range(0, text.index("end of trees"), 97)]
    for field, value in [("left_child", 0), ("right_child", -99), ("split_feature", 3)]:
        damaged.append(re.sub(rf"{field}=\S+", f"{field}={value}", text, count=1))
    for each in damaged:
        with pytest.raises(lgb.LightGBMError, match="model"):
            lgb.Booster(model_str=each)


def test_a_tree_ten_thousand_deep_is_saved_dumped_and_explained():
    depth = 10_000

    def line(name, values):
        return f"{name}={' '.join(map(str, values))}\n"

    text = (
        "tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\n"
        "max_feature_idx=0\nobjective=regression\nfeature_names=x\nfeature_infos=[0:10000]\n\n"
        f"Tree=0\nnum_leaves={depth + 1}\nnum_cat=0\n"
        + line("split_feature", [0] * depth)
        + line("threshold", range(depth))
        + line("decision_type", [2] * depth)
        + line("left_child", range(-1, -depth - 1, -1))
        + line("right_child", [*range(1, depth), -depth - 1])
        + line("leaf_value", range(depth + 1))
        + line("leaf_count", [1] * (depth + 1))
        + line("internal_count", range(depth + 1, 1, -1))
        + "shrinkage=1\n\n\nend of trees\n"
    )
    booster = reloaded(lgb.Booster(model_str=text))
    assert booster.predict([[9000]], pred_contrib=True).sum() == pytest.approx(9000)
    assert booster.trees_to_dataframe()["node_depth"].max() == depth + 1
    node = booster.dump_model()["tree_info"][0]["tree_structure"]
    for level in range(depth):
        assert node["left_child"]["leaf_value"] == level
        node = node["right_child"]
    assert node["leaf_value"] == depth


def test_too_many_rows_or_columns_are_refused_at_once():
    for shape in [(2**31, 1), (1, 2**27)]:
        with pytest.raises(lgb.LightGBMError, match="limit"):
            lgb.Dataset(np.broadcast_to(1.0, shape)).construct()


def test_a_result_too_large_to_hold_is_a_memory_error(regression_data):
    with pytest.raises(MemoryError):
        fit(*regression_data, 1).predict(np.broadcast_to(1.0, (2**50, 3)))


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's file size limit")
def test_a_failed_save_leaves_the_earlier_file(regression_data, tmp_path):
    import resource

    path, booster = tmp_path / "model.txt", fit(*regression_data)
    path.write_text("earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(lgb.LightGBMError, match="model.txt"):
            booster.save_model(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "earlier")]
