"""LightGBM's text format, with the real LightGBM on the other side."""

import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest

import leafwise
import leafwise.xgboost as xgb
import parity

QUIET = {"verbose": -1, "num_threads": 1, "num_leaves": 7}
KINDS = {
    "regression": {},
    "sqrt": {"reg_sqrt": True},
    "binary": {"objective": "binary", "sigmoid": 0.7},
    "multiclass": {"objective": "multiclass", "num_class": 3},
    "one against all": {"objective": "multiclassova", "num_class": 3},
    "poisson": {"objective": "poisson"},
    "zero as missing": {"zero_as_missing": True},
    "linear": {"linear_tree": True},
    "forest": {"boosting": "rf", "bagging_fraction": 0.7, "bagging_freq": 1},
    "dart": {"boosting": "dart"},
    "no splits": {"min_data_in_leaf": 10_000},
    "linear with no splits": {"min_gain_to_split": 1e9, "linear_tree": True},
    "constraints": {"monotone_constraints": [1, 0, 0, 0], "interaction_constraints": [[0, 1], [2]]},
}


@pytest.fixture
def frame(rng):
    X = pd.DataFrame(
        {
            "size": rng.normal(size=600),
            "colour": pd.Categorical(rng.choice(list("abcdefg"), 600)),
            "rank": pd.Categorical(rng.choice([30, 10, 20], 600), [30, 10, 20], ordered=True),
            "count": rng.poisson(1, 600),
        }
    )
    score = X["size"] + X["colour"].isin(["b", "e"]) + X["rank"].cat.codes / 2 + (X["count"] == 0)
    X.loc[::7, "size"] = np.nan
    return X, np.digitize(score, [0.8, 2])


def fit(library, frame, params):
    X, y = frame
    y = y > 0 if params.get("objective") == "binary" else y
    return library.train(QUIET | params, library.Dataset(X, y), 6)


def reordered(X):
    return X.assign(colour=X["colour"].cat.set_categories(list("gfedcba")))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("writer", "reader"), [(lightgbm, leafwise), (leafwise, lightgbm)])
def test_each_library_loads_the_others_files(frame, tmp_path, kind, writer, reader):
    model = fit(writer, frame, KINDS[kind])
    model.save_model(tmp_path / "model.txt")
    loaded = reader.Booster(model_file=tmp_path / "model.txt")
    X = frame[0]
    np.testing.assert_allclose(loaded.predict(reordered(X)), model.predict(X), rtol=1e-12)
    assert loaded.pandas_categorical == model.pandas_categorical
    assert loaded.params["num_leaves"] == 7


@pytest.mark.parametrize("kind", KINDS)
def test_dumps_equal_lightgbms(frame, kind):
    text = fit(lightgbm, frame, KINDS[kind]).model_to_string()
    ours, theirs = (library.Booster(model_str=text) for library in (leafwise, lightgbm))

    def rounded(value):
        if isinstance(value, dict):
            return {key: rounded(item) for key, item in value.items()}
        if isinstance(value, list):
            return [rounded(item) for item in value]
        return pytest.approx(value, rel=1e-6) if isinstance(value, float) else value

    assert ours.dump_model() == rounded(theirs.dump_model(object_hook=parity.with_true_direction))
    assert ours.lower_bound() == theirs.lower_bound()
    assert ours.upper_bound() == theirs.upper_bound()
    np.testing.assert_allclose(ours.feature_importance("gain"), theirs.feature_importance("gain"))


def test_shuffling_gives_lightgbms_order(frame):
    text = fit(lightgbm, frame, KINDS["multiclass"]).model_to_string()
    ours, theirs = (
        library.Booster(model_str=text).shuffle_models(1, 5).predict(frame[0], pred_leaf=True)
        for library in (leafwise, lightgbm)
    )
    np.testing.assert_array_equal(ours, theirs)


def test_any_name_and_label_survives_and_lightgbm_still_loads(frame, tmp_path, capfd):
    X, y = frame
    names = ["dist, km", 'a="b"\n[0]', "", "C:\\年 齢"]
    labels = ["a\nb", 'q"', "x=y", "pandas_categorical:", "\\", "🌲", ""]
    X = X.assign(colour=X["colour"].cat.rename_categories(labels)).set_axis(names, axis=1)
    model = fit(leafwise, (X, y), {"grow_policy": "depthwise", "max_depth": 3})
    model.save_model(tmp_path / "model.txt")
    loaded = leafwise.Booster(model_file=tmp_path / "model.txt")
    assert loaded.feature_name() == names
    assert loaded.pandas_categorical[0] == labels
    theirs = lightgbm.Booster(model_file=tmp_path / "model.txt")
    np.testing.assert_array_equal(theirs.predict(X), model.predict(X))
    assert len(theirs.dump_model()["feature_names"]) == 4
    assert "Warning" not in capfd.readouterr().out


def test_lightgbms_model_predicts_on_the_frame_that_it_renamed(frame):
    X = frame[0].rename(columns={"size": "unit size"})
    theirs = fit(lightgbm, (X, frame[1]), {})
    ours = leafwise.Booster(model_str=theirs.model_to_string())
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


def test_a_pickle_restores_every_number(frame):
    model = fit(leafwise, frame, KINDS["linear"])
    restored = pickle.loads(pickle.dumps(model))
    assert restored.dump_model() == model.dump_model()
    assert restored.model_to_string() == model.model_to_string()


@pytest.mark.parametrize("params", [{"objective": "quantile", "alpha": [0.2, 0.8]}, None])
def test_lightgbm_refuses_what_it_would_misread(frame, params):
    if params is None:
        raw = xgb.train({}, xgb.DMatrix(*frame), 2).save_raw("json")
        model = leafwise.Booster(model_str=raw.decode())
    else:
        model = fit(leafwise, frame, params)
    with pytest.raises(lightgbm.basic.LightGBMError, match="Unknown objective"):
        lightgbm.Booster(model_str=model.model_to_string())
