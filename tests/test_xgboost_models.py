"""Models passed between leafwise and the real XGBoost, and what each says of the same model."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xgboost

import datasets
import leafwise
import leafwise.xgboost as xgb

KINDS = {
    "squared error": {},
    "logistic": {"objective": "binary:logistic"},
    "logit": {"objective": "binary:logitraw"},
    "hinge": {"objective": "binary:hinge"},
    "probabilities": {"objective": "multi:softprob", "num_class": 3},
    "classes": {"objective": "multi:softmax", "num_class": 3},
    "forest": {"objective": "multi:softprob", "num_class": 3, "num_parallel_tree": 2},
    "poisson": {"objective": "count:poisson"},
    "tweedie": {"objective": "reg:tweedie", "tweedie_variance_power": 1.2},
    "huber": {"objective": "reg:pseudohubererror"},
    "absolute": {"objective": "reg:absoluteerror"},
    "quantiles": {"objective": "reg:quantileerror", "quantile_alpha": [0.3, 0.7]},
    "ranking": {"objective": "rank:ndcg"},
    "dart": {"booster": "dart", "rate_drop": 0.5},
    "lossguide": {"grow_policy": "lossguide", "max_leaves": 9, "max_depth": 0},
    "stumps": {"gamma": 1e9},
}
DIRECTIONS = pytest.mark.parametrize(
    ("writer", "reader"), [(xgboost, xgb), (xgb, xgboost)], ids=["theirs", "ours"]
)


@pytest.fixture
def frame(rng):
    X = pd.DataFrame(
        {
            "size": rng.normal(size=500),
            "colour": pd.Categorical(rng.choice([*"abcdef", None], 500)),
            "shop": pd.Categorical(rng.choice([30, 10, 20], 500)),
            "count": rng.poisson(2, 500) * 2,
            "flag": rng.random(500) < 0.4,
        }
    )
    score = X["size"] + X["colour"].isin(["b", "e"]) + X["colour"].isna() * 2 + X["count"] / 4
    score += X["flag"] * 1.0 - (X["shop"] == 10)
    X.loc[::7, "size"] = np.nan
    return X, np.digitize(score, [1, 2.5])


def matrix(library, X, y=None):
    return library.DMatrix(X, y, enable_categorical=True)


def fit(library, X, y, params, rounds=4):
    y = y > 0 if params.get("objective", "").startswith("binary") else y
    return library.train({"max_depth": 4, "nthread": 1} | params, matrix(library, X, y), rounds)


def assert_close(ours, theirs):
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=2e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("extension", ["json", "ubj"])
@DIRECTIONS
def test_each_library_loads_the_others_models(frame, tmp_path, kind, extension, writer, reader):
    X, y = frame
    model, path = fit(writer, X, y, KINDS[kind]), tmp_path / f"model.{extension}"
    model.set_attr(note="a = b")
    model.save_model(path)
    loaded = reader.Booster(model_file=path)
    other = X.assign(colour=X["colour"].cat.set_categories(list("fedcba")))
    for options in ({}, {"output_margin": True}, {"iteration_range": (1, 3)}):
        expected = model.predict(matrix(writer, X), **options)
        predicted = loaded.predict(matrix(reader, other), **options)
        if kind == "quantiles" and "output_margin" not in options:
            predicted, expected = np.sort(predicted), np.sort(expected)  # As from XGBoost 3.4 on.
        assert_close(predicted, expected)
    assert loaded.attributes() == {"note": "a = b"}
    assert (loaded.feature_names, loaded.feature_types) == (list(X), model.feature_types)


@pytest.mark.parametrize("params", [{"booster": "gblinear"}, {"tree_method": "exact", "gamma": 2}])
@DIRECTIONS
def test_absent_entries_are_missing_in_both(rng, params, writer, reader):
    X = scipy.sparse.random(400, 6, density=0.4, format="csr", random_state=0)
    X.data = rng.integers(-1, 3, X.nnz).astype(float)
    stored = (X != 0).toarray()
    y = np.column_stack([stored[:, 0] + X[:, [1]].toarray().ravel(), stored[:, 2] * 1.0])
    model = writer.train(params | {"nthread": 1}, writer.DMatrix(X, y), 4)
    loaded = reader.Booster(model_file=model.save_raw())
    for rows in (X, X.tocsc(), X.toarray()):
        assert_close(loaded.predict(reader.DMatrix(rows)), model.predict(writer.DMatrix(rows)))


def test_values_beside_a_threshold_go_xgboosts_way(regression_data):
    theirs = fit(xgboost, *regression_data, {})
    cuts = theirs.trees_to_dataframe()["Split"].dropna().to_numpy(np.float32).astype(float)
    near = np.concatenate([cuts * (1 + step) for step in (0, 1e-9, -1e-9, -3e-8, -6e-8, -2e-7)])
    X = np.column_stack([near, near[::-1], near])
    raw = theirs.save_raw("json")
    assert_close(xgb.Booster(model_file=raw).inplace_predict(X), theirs.inplace_predict(X))
    native = leafwise.Booster(model_str=raw.decode())
    assert_close(native.predict(X).astype(np.float32), theirs.inplace_predict(X))


@pytest.mark.parametrize("kind", ["logistic", "forest", "lossguide", "classes"])
@pytest.mark.parametrize("strict_shape", [False, True])
@DIRECTIONS
def test_every_kind_of_prediction_agrees(frame, kind, strict_shape, writer, reader):
    X, y = frame
    model = fit(writer, X, y, KINDS[kind])
    loaded = reader.Booster(model_file=model.save_raw())
    for flags in (
        "",
        "pred_leaf",
        "pred_contribs",
        "pred_contribs approx_contribs",
        "pred_interactions",
    ):
        options = dict.fromkeys(flags.split(), True) | {"strict_shape": strict_shape}
        expected = model.predict(matrix(writer, X[:40]), **options)
        assert_close(loaded.predict(matrix(reader, X[:40]), **options), expected)


def numbers_rounded(value):
    if isinstance(value, dict):
        return {key: numbers_rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [numbers_rounded(item) for item in value]
    return float(np.float32(value)) if isinstance(value, float | int) else value


@pytest.mark.parametrize("kind", ["logistic", "forest", "stumps"])
def test_descriptions_agree(frame, kind):
    X, y = frame
    X = X.astype({"flag": float})
    theirs = fit(xgboost, X, y, KINDS[kind])
    ours = xgb.Booster(model_file=theirs.save_raw())
    for importance in ("weight", "gain", "cover", "total_gain", "total_cover"):
        expected = theirs.get_score(importance_type=importance)
        assert ours.get_score(importance_type=importance) == pytest.approx(expected, rel=1e-5)
    dumps = [model.get_dump(with_stats=True, dump_format="json") for model in (ours, theirs)]
    found, expected = (numbers_rounded([json.loads(tree) for tree in dump]) for dump in dumps)
    assert found == expected
    tables = [model.trees_to_dataframe().drop(columns="Category") for model in (ours, theirs)]
    pd.testing.assert_frame_equal(*tables, check_dtype=False, rtol=1e-6)
    histograms = [model.get_split_value_histogram("size", bins=4) for model in (ours, theirs)]
    pd.testing.assert_frame_equal(*histograms, rtol=1e-5)


@DIRECTIONS
def test_indicators_and_odd_names_are_dumped_as_xgboost_dumps_them(rng, writer, reader):
    X = rng.integers(0, 2, (200, 4))
    names = ['say "a"', "two\r\nlines", "back\\slash", "tab\t"]
    data = writer.DMatrix(X, X @ [8, 4, 2, 1], feature_names=names, feature_types=[*"iiqq"])
    model = writer.train({"max_depth": 4, "lambda": 0, "nthread": 1}, data, 1)
    models = model, reader.Booster(model_file=model.save_raw())
    dumps = [each.get_dump()[0].splitlines() for each in models]
    splits = [[line.strip() for line in dump if "leaf=" not in line] for dump in dumps]
    assert splits[0] == splits[1]
    assert (len(dumps[0]), len(splits[0])) == (31, 15)


def test_the_tree_table_shows_an_indicator_as_the_dump_does(rng):
    X = rng.integers(0, 2, (200, 2))
    model = xgb.train({"max_depth": 2}, xgb.DMatrix(X, X @ [5, 1], feature_types=["i", "q"]), 1)
    table = model.trees_to_dataframe()
    assert model.get_dump()[0].startswith("0:[f0] yes=2,no=1\n\t1:[f1<1] ")
    assert table.loc[0, ["Yes", "No", "Missing"]].tolist() == ["0-2", "0-1", "0-1"]
    np.testing.assert_array_equal(table["Split"][:3], [np.nan, 1, 1])


def test_only_numerical_features_have_a_histogram_of_splits(frame):
    model = fit(xgb, *frame, {})
    assert model.get_split_value_histogram("unused").shape == (0, 2)
    with pytest.raises(ValueError, match="'colour' is categorical"):
        model.get_split_value_histogram("colour")


def test_a_text_dump_uses_the_feature_map(tmp_path):
    data, fmap = datasets.agaricus(), datasets.path("agaricus.featmap.txt")
    theirs = fit(xgboost, data.X_train[:, 1:], data.y_train, {"objective": "binary:logistic"}, 2)
    ours = xgb.Booster(model_file=theirs.save_raw())
    texts = []
    for model in (ours, theirs):
        model.dump_model(tmp_path / "dump.txt", fmap)
        lines = (tmp_path / "dump.txt").read_text().splitlines()
        texts.append([line.strip().partition("leaf=")[0] for line in lines])
    assert texts[0] == texts[1]
    assert ours.get_fscore(fmap) == theirs.get_fscore(fmap)


@pytest.mark.parametrize("kind", ["logistic", "dart", "quantiles"])
def test_saving_changes_no_prediction(frame, kind):
    X, y = frame
    model = fit(xgb, X, y, KINDS[kind])
    copies = [xgb.Booster(model_file=model.save_raw(name)) for name in ("json", "ubj")]
    for restored in (*copies, pickle.loads(pickle.dumps(model)), model.copy()):
        np.testing.assert_array_equal(restored.inplace_predict(X), model.inplace_predict(X))
        assert restored.get_dump(with_stats=True) == model.get_dump(with_stats=True)


@DIRECTIONS
def test_training_carries_on_from_the_others_model(frame, writer, reader):
    X, y = frame
    first = fit(writer, X, y, KINDS["tweedie"])
    log, data = {}, matrix(reader, X, y)
    options = {"evals": [(data, "train")], "evals_result": log, "verbose_eval": False}
    more = reader.train({"eval_metric": "rmse"}, data, 3, xgb_model=first.save_raw(), **options)
    assert more.num_boosted_rounds() == 7
    assert_close(more.predict(data, iteration_range=(0, 4)), first.predict(matrix(writer, X)))
    error = np.sqrt(np.mean((more.predict(data) - y) ** 2))
    assert log["train"]["rmse"][-1] == pytest.approx(error, rel=1e-5)
    assert error < np.sqrt(np.mean((first.predict(matrix(writer, X)) - y) ** 2))


def test_a_native_model_converts_or_is_refused_by_name(regression_data):
    X, y = regression_data
    X = X.astype(np.float32)

    def converted(**params):
        native = leafwise.train(params, leafwise.Dataset(X, y), 5)
        return native, xgb.Booster(model_file=native.model_to_string().encode()).save_raw()

    native, raw = converted(boosting="rf", bagging_fraction=0.5, bagging_freq=1)
    assert_close(xgboost.Booster(model_file=raw).inplace_predict(X), native.predict(X).astype("f"))
    for name in ("linear_tree", "reg_sqrt"):
        with pytest.raises(xgb.core.XGBoostError, match=name.removeprefix("reg_")):
            converted(**{name: True})


def test_labels_outside_ascii_survive_unless_xgboost_may_have_garbled_them():
    X, y = pd.DataFrame({"town": pd.Categorical(["Bern", "Zürich"] * 9)}), np.arange(18) % 2
    ours = fit(xgb, X, y, {})
    assert_close(
        xgb.Booster(model_file=ours.save_raw()).inplace_predict(X), ours.inplace_predict(X)
    )
    theirs = json.loads(fit(xgboost, X, y, {}).save_raw("json")) | {"version": [3, 2, 0]}
    with pytest.raises(xgb.core.XGBoostError, match=r"'town'.*ASCII"):
        xgb.Booster(model_file=json.dumps(theirs).encode())


def test_another_objective_on_a_finished_model_is_not_ignored(binary_data):
    data = xgb.DMatrix(*binary_data)
    trained = xgb.train({"objective": "binary:logistic"}, data, 2)
    booster = xgb.Booster(model_file=trained.save_raw())
    booster.set_param("objective", "binary:logitraw")
    with pytest.raises(xgb.core.XGBoostError, match="binary:logitraw"):
        booster.predict(data)
    booster.set_param("objective", "binary:logistic")
    np.testing.assert_array_equal(booster.predict(data), trained.predict(data))
