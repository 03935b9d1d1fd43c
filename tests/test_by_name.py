"""Columns by name in constraints and fields, labels in the tree table, and a saved best score."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import leafwise as lgb
from leafwise.cli import main

FEATURES = ["age", "city", "unit price"]


@pytest.fixture
def frame(rng):
    age, price, city = rng.normal(size=300), rng.normal(size=300), rng.integers(0, 3, 300)
    return pd.DataFrame(
        {
            "y": np.sin(3 * age) + np.cos(3 * price) * age + (city == 1),
            "age": age,
            "w": rng.uniform(1, 2, 300),
            "city": np.array(["Lima", "Oslo", "東京"])[city],
            "unit price": price,
            "start": rng.normal(size=300) / 10,
        }
    )


def fit(frame, **params):
    return lgb.train(params, lgb.Dataset(frame[FEATURES], frame.y), 3)


@pytest.mark.parametrize(
    ("name", "named", "numbered"),
    [
        ("monotone_constraints", {"unit price": -1, "age": 1}, [1, 0, -1]),
        ("monotonic_cst", pd.Series({"unit price": -1}), [0, 0, -1]),
        ("mc", {0: 1}, [1, 0, 0]),
        ("mc", "unit price:1", [0, 0, 1]),
        ("interaction_constraints", [["unit price", 1], ["age"]], [[2, 1], [0]]),
        ("feature_contri", {"age": 0.1}, [0.1, 1, 1]),
        ("cegb_penalty_feature_lazy", {"age": 9}, [9, 0, 0]),
        ("cegb_penalty_feature_coupled", {"age": 99}, [99, 0, 0]),
        ("feature_weights", {"age": 0}, [0, 1, 1]),
        ("max_bin_by_feature", {"age": 3}, [3, 255, 255]),
    ],
)
def test_parameters_by_name_give_the_model_of_those_by_position(frame, name, named, numbered):
    models = [fit(frame, feature_fraction=0.67, **{name: each}) for each in (named, numbered, None)]
    texts = [model.model_to_string() for model in models]
    assert texts[0] == texts[1]
    assert not np.array_equal(models[0].predict(frame), models[2].predict(frame))


def test_every_way_to_fit_takes_names(frame, tmp_path):
    X, y, falling = frame[FEATURES], frame.y, {"monotone_constraints": {"unit price": -1}}
    folds = lgb.cv(falling, lgb.Dataset(X, y), 3, nfold=2, stratified=False, return_cvbooster=True)
    frame[["y", *FEATURES]].to_csv(tmp_path / "rows.csv", index=False)
    paths = f"data={tmp_path / 'rows.csv'}", f"output_model={tmp_path / 'model.txt'}"
    assert main([*paths, "num_trees=3", "verbosity=-1", "mc=unit price:-1"]) == 0
    later = lgb.Booster({}, lgb.Dataset(X, y)).reset_parameter(falling)
    later.update()
    for model in (
        folds["cvbooster"].boosters[0],
        lgb.LGBMRegressor(n_estimators=3, **falling).fit(X, y).booster_,
        lgb.auto(X, y, effort="quick", num_iterations=5, **falling),
        lgb.Booster(model_file=tmp_path / "model.txt"),
        later,
    ):
        assert model.dump_model()["monotone_constraints"] == [0, 0, -1]
        assert np.all(np.diff(model.partial_dependence(X, "unit price")[1]) <= 0)


def test_bins_by_name_are_reused_and_a_change_is_noticed(frame):
    data = lgb.Dataset(frame[FEATURES], frame.y)
    for _ in range(2):
        lgb.train({"max_bin_by_feature": {"age": 3}}, data, 1)
    assert data.feature_num_bin("age") == 3
    with pytest.raises(lgb.LightGBMError, match="cannot change max_bin_by_feature"):
        lgb.train({"max_bin_by_feature": {"unit price": 3}}, data, 1)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"monotone_constraints": {"agee": 1}}, "names 'agee', .* did you mean 'age'"),
        ({"interaction_constraints": [["age", "y"]]}, "'y', .* the features are 'age', 'city'"),
        ({"max_bin_by_feature": {"size": 5}}, "max_bin_by_feature names 'size'"),
        ({"monotone_constraints": {"age": 2}}, "at most 1"),
        ({"monotone_constraints": {"city": 1}}, "categorical"),
    ],
)
def test_a_bad_name_or_value_is_refused(frame, params, message):
    with pytest.raises(lgb.LightGBMError, match=message):
        fit(frame, **params)


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        pl.from_pandas,
        pa.Table.from_pandas,
        lambda frame: pa.Table.from_pandas(frame).to_reader(),
        lambda frame: frame.to_dict("list"),
    ],
)
def test_fields_that_name_columns_are_no_features(frame, convert):
    names = {"label": "y", "weight": "w", "init_score": "start"}
    parts = frame[:200], frame[200:]
    named = [lgb.Dataset(convert(part), **names) for part in parts]
    given = [
        lgb.Dataset(part[FEATURES], **{k: part[v] for k, v in names.items()}) for part in parts
    ]
    model, expected = (lgb.train({}, train, 3, [valid]) for train, valid in (named, given))
    assert model.model_to_string() == expected.model_to_string()
    assert_array_equal(
        model.predict(convert(frame), init_score="start"),
        expected.predict(frame[FEATURES], init_score=frame.start),
    )
    refitted = model.refit(convert(frame), **names)
    assert_array_equal(
        refitted.predict(frame),
        expected.refit(frame, frame.y, weight=frame.w, init_score=frame.start).predict(frame),
    )


def test_a_named_column_stays_out_after_pickling_and_binning_again(frame):
    data = lgb.Dataset(frame, "y", free_raw_data=False).set_weight("w").construct()
    data = pickle.loads(pickle.dumps(data))
    model = lgb.train({"max_bin": 7}, data, 2, init_model=lgb.train({}, data, 2))
    assert model.feature_name() == [*FEATURES, "start"]
    assert_array_equal(data.get_label(), frame.y)


def test_a_file_s_columns_can_be_named(frame, tmp_path):
    frame.to_csv(tmp_path / "rows.csv", index=False)
    data = lgb.Dataset(tmp_path / "rows.csv", label="start", weight="w").construct()
    assert "start" not in data.get_feature_name()
    assert data.feature_num_bin("w") == 0
    assert data.get_label() == pytest.approx(frame.start.to_numpy())


@pytest.mark.parametrize("ids", [list("bbbaac"), 2**60 + np.array([1, 1, 1, 0, 0, 2])])
def test_a_group_column_holds_each_row_s_query(ids):
    rows = pd.DataFrame({"query": ids, "x": range(6), "y": [0, 1] * 3})
    assert list(lgb.Dataset(rows, "y", group="query").get_group()) == [3, 2, 1]
    with pytest.raises(lgb.LightGBMError, match="sort the rows by query"):
        lgb.Dataset(rows.iloc[[0, 3, 1]], "y", group="query")


def test_a_field_that_names_no_column_is_refused(frame):
    with pytest.raises(ValueError, match="weight is 'size', but the data has no column"):
        lgb.Dataset(frame, "y", weight="size")
    with pytest.raises(ValueError, match="label names a column, which needs the data as a frame"):
        lgb.Dataset(np.eye(3), "y")
    with pytest.raises(ValueError, match="no features besides"):
        lgb.Dataset(frame[["y"]], "y").construct()


def test_the_tree_table_adds_labels_after_lightgbm_s_columns(frame):
    def root(column, y):
        params = {"min_data_per_group": 1, "num_leaves": 2}
        return lgb.train(params, lgb.Dataset(column.to_frame("x"), y), 1).trees_to_dataframe()

    plain, city = root(frame.age, frame.y), root(frame.city, frame.city == "東京")
    assert list(city) == [*plain, "threshold_label"]
    assert (city.threshold[0], city.threshold_label[0]) == ("2", "東京")
    assert city.threshold_label[1:].isna().all()
    size = pd.Series(pd.Categorical(list("SML") * 100, list("SML"), ordered=True))
    assert root(size, size == "L").threshold_label[0] == "S||M"
    day = pd.Series(pd.date_range("2016-01-01", periods=4).repeat(50))
    assert root(day, day > "2016-01-02").threshold_label[0] == "2016-01-02 12:00:00"


def test_a_loaded_model_keeps_the_best_score_while_it_has_the_best_round(frame, tmp_path):
    train, valid = lgb.Dataset(frame[:200], "y", free_raw_data=False), lgb.Dataset(frame[200:], "y")
    params = {"learning_rate": 0.9, "early_stopping_round": 2, "metric": ["l1", "l2"]}
    for keeps_training in (False, True):
        model = lgb.train(
            params,
            train,
            valid_sets=[train, valid],
            valid_names=["own", "a=b\n"],
            feval=lambda scores, data: ("infinite", np.inf, False),
            keep_training_booster=keeps_training,
        )
        assert set(model.best_score["a=b\n"]) == {"l1", "l2", "infinite"}
        model.save_model(tmp_path / "model.txt")
        loaded = lgb.Booster(model_file=tmp_path / "model.txt")
        assert loaded.best_score == model.best_score
    assert lgb.Booster(model_str=loaded.model_to_string()).best_score == model.best_score
    assert pickle.loads(pickle.dumps(loaded)).best_score == model.best_score
    assert lgb.LGBMRegressor().load_model(tmp_path / "model.txt").best_score_ == model.best_score

    longer = lgb.train({}, train, 4, [valid])
    for text in (
        longer.model_to_string(num_iteration=3),
        longer.model_to_string(start_iteration=1),
        longer.refit(frame, "y").model_to_string(),
        lgb.train({}, train, 1, init_model=longer).model_to_string(),
    ):
        assert "best_score" not in text
        assert not longer.model_from_string(text).best_score
