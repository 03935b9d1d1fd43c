"""A column means at prediction what it meant in training, or the error names it."""

import datetime
import enum
import json
import pickle
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import leafwise as lgb
import leafwise.xgboost as xgb
from leafwise.batches import BatchDataset

LEVEL = np.arange(240) % 6
TARGET = np.array([4.0, -2, 9, 1, -6, 3])[LEVEL]
PARAMS = {"learning_rate": 1, "min_data_per_group": 1, "cat_smooth": 0, "cat_l2": 0}
FRUIT = np.array(["fig", "plum", "lime", "pear", "date", "kiwi"])[LEVEL]
DAYS = pd.Series(pd.Timestamp("2023-03-01") + pd.to_timedelta(100 * LEVEL, unit="D"))
ZONED = DAYS.dt.tz_localize("America/Lima")
WAITS = pd.Series(pd.to_timedelta(17 * LEVEL, unit="h"))
MONTHS = DAYS.dt.to_period("M")


def frame(column):
    return pd.DataFrame({"x": column, "noise": np.arange(240) // 6 % 2})


def fit(data, init_model=None, **options):
    return lgb.train(PARAMS, lgb.Dataset(data, TARGET, **options), 3, init_model=init_model)


def assert_right(predictions):
    np.testing.assert_allclose(predictions, TARGET, atol=0.01)


def without_kinds(model):
    """The model as releases that recorded no kinds wrote it."""
    text = model.model_to_string()
    line = re.search("^leafwise=(.*)$", text, re.MULTILINE)[1]
    older = {key: value for key, value in json.loads(line).items() if key != "columns"}
    return lgb.Booster(model_str=text.replace(line, json.dumps(older)))


CONVERTED = {
    "dates from text": (DAYS, DAYS.dt.strftime("%Y-%m-%d")),
    "dates from text with a time": (DAYS, DAYS.dt.strftime("%Y-%m-%dT%H:%M:%S.000")),
    "dates from categories of text": (DAYS, DAYS.astype(str).astype("category")),
    "dates from categories of dates": (DAYS, DAYS.astype("category")),
    "dates from daily periods": (DAYS, DAYS.dt.to_period("D")),
    "text dates from dates": (DAYS.astype(str), DAYS),
    "text dates from later ones": (DAYS.astype(str), (DAYS + pd.Timedelta(days=1)).astype(str)),
    "categories of dates from text": (DAYS.astype("category"), DAYS.astype(str)),
    "categories of text from dates": (DAYS.astype(str).astype("category"), DAYS),
    "instants from another zone": (ZONED, ZONED.dt.tz_convert("Asia/Seoul")),
    "instants from text": (ZONED, ZONED.dt.tz_convert("UTC").dt.strftime("%Y-%m-%dT%H:%MZ")),
    "instants from objects": (ZONED, ZONED.astype(object)),
    "durations from text": (WAITS, WAITS.astype(str)),
    "durations from ISO text": (WAITS, WAITS.map(pd.Timedelta.isoformat)),
    "durations from objects": (WAITS, WAITS.astype(object)),
    "months from text": (MONTHS, MONTHS.astype(str)),
    "months from objects": (MONTHS, MONTHS.astype(object)),
    "numbers from text": (LEVEL / 4, np.char.add(" ", (LEVEL / 4).astype(str))),
    "labels in capitals": (FRUIT, np.char.upper(FRUIT)),
    "labels with padding": (FRUIT, np.char.center(FRUIT, 9)),
    "padded labels without": (np.char.ljust(FRUIT, 9), FRUIT),
    "accents in two forms": (np.char.add(FRUIT, "\u00e9"), np.char.add(FRUIT, "e\u0301")),
    "labels from numbers": (pd.Categorical(5 - LEVEL), 5 - LEVEL),
    "labels from singles": (pd.Categorical(LEVEL / 7), np.float32(LEVEL / 7)),
    "single labels from doubles": (pd.Categorical(np.float32(LEVEL / 7)), LEVEL / 7),
    "digits from decimals": (LEVEL.astype(str), (LEVEL * 1.0).astype(str)),
    "intervals from objects": (pd.cut(LEVEL, 6), pd.cut(LEVEL, 6).astype(object)),
}

REFUSED = {
    "numbers for dates": (DAYS, DAYS.astype("datetime64[ms]").astype(int)),
    "dates for numbers": (LEVEL, DAYS),
    "durations for numbers": (LEVEL, WAITS),
    "numbers for durations": (WAITS, LEVEL),
    "durations for dates": (DAYS, WAITS),
    "a zone where there was none": (DAYS, ZONED),
    "no zone where there was one": (ZONED, DAYS),
    "text with no zone": (ZONED, DAYS.astype(str)),
    "text with a zone": (DAYS, ZONED.astype(str)),
    "dates that are not ISO": (DAYS, DAYS.dt.strftime("%d/%m/%Y")),
    "months for dates": (DAYS, MONTHS),
    "quarters for months": (MONTHS, DAYS.dt.to_period("Q")),
    "dates for labels": (FRUIT, DAYS),
    "numbers for categories of dates": (DAYS.astype("category"), LEVEL),
    "labels for numbers": (LEVEL, FRUIT),
    "numbers for labels": (FRUIT, LEVEL),
}


@pytest.mark.parametrize(("trained", "given"), CONVERTED.values(), ids=CONVERTED)
def test_a_certain_conversion_is_made(trained, given):
    train = lgb.Dataset(frame(trained), TARGET)
    valid = train.create_valid(frame(given), TARGET)
    model = lgb.train(PARAMS, train, 3, [valid], keep_training_booster=True)
    assert model.eval_valid()[0][2] < 1e-4
    assert_right(pickle.loads(pickle.dumps(model)).predict(frame(given)))
    assert_right(model.predict(frame(given).to_dict("records")))
    assert_right(model.refit(frame(given), TARGET).predict(frame(trained)))


@pytest.mark.parametrize(("trained", "given"), REFUSED.values(), ids=REFUSED)
def test_another_kind_is_refused_by_name(trained, given):
    model = lgb.Booster(model_str=fit(frame(trained)).model_to_string())
    train = lgb.Dataset(frame(trained), TARGET)
    for use in (
        lambda: model.predict(frame(given)),
        lambda: model.predict(frame(given).iloc[1]),
        lambda: model.refit(frame(given), TARGET),
        lambda: train.create_valid(frame(given), TARGET).construct(),
        lambda: fit(frame(given), init_model=model),
    ):
        with pytest.raises(lgb.LightGBMError, match="column 'x' holds"):
            use()


@pytest.mark.parametrize(
    "name", ["dates from text", "months from text", "labels in capitals", "labels from numbers"]
)
def test_xgboost_converts_too(name, tmp_path):
    trained, given = map(frame, CONVERTED[name])
    xgb.DMatrix(trained, TARGET).save_binary(tmp_path / "matrix")
    params = {"eta": 1, "lambda": 0}
    xgb.train(params, xgb.DMatrix(tmp_path / "matrix"), 3).save_model(tmp_path / "model.ubj")
    model = xgb.Booster(model_file=tmp_path / "model.ubj")
    assert_right(model.predict(xgb.DMatrix(given)))
    assert_right(model.inplace_predict(given))
    for use in (model.inplace_predict, lambda data: model.predict(xgb.DMatrix(data))):
        with pytest.raises(ValueError, match="column 'x' holds durations"):
            use(frame(WAITS))


def test_a_matrix_does_not_say_how_it_counts_time():
    model = fit(frame(DAYS))
    assert_right(model.predict(frame(DAYS).to_numpy()))
    with pytest.raises(lgb.LightGBMError, match="column 'x' holds a matrix's numbers"):
        model.predict(frame(LEVEL).to_numpy())


def test_a_column_with_no_values_has_any_kind():
    model = fit(frame(DAYS))
    empty = [None, np.nan, pd.NaT, "", pd.Series([None] * 240, dtype="str"), ZONED.where(LEVEL < 0)]
    assert len({model.predict(frame(column))[0] for column in empty}) == 1


def test_text_dates_stay_labels_when_they_are_listed_as_categorical():
    model = fit(frame(DAYS.astype(str)), categorical_feature=["x"])
    assert model.pandas_categorical == [sorted(set(DAYS.astype(str)))]
    assert_right(model.predict(frame(DAYS)))


@pytest.mark.parametrize(
    "frequency", ["Y", "Y-MAR", "Q", "Q-NOV", "M", "2M", "W", "W-WED", "D", "h", "15min", "ms"]
)
def test_a_period_is_its_start(frequency):
    periods = pd.period_range("1965-05-05", periods=240, freq=frequency).to_series().iloc[::-1]
    table, y = periods.to_frame("x"), np.arange(240.0)
    expected = lgb.train({}, lgb.Dataset({"x": periods.dt.start_time}, y), 2).dump_model()
    for data in (table, table.astype(object), pa.Table.from_pandas(table, preserve_index=False)):
        assert lgb.train({}, lgb.Dataset(data, y), 2).dump_model() == expected


def test_labels_match_in_half_precision():
    assert_right(fit(frame(pd.Categorical(LEVEL / 7))).predict(frame(np.float16(LEVEL / 7))))


def test_labels_that_differ_only_in_case_match_exactly():
    model = fit(frame(np.array(["ab", "AB", "c", "d", "e", "f"])[LEVEL]))
    predicted = model.predict(frame(["ab", "AB", "Ab", "C", None, None] * 40))
    np.testing.assert_allclose(predicted[:2], TARGET[:2], atol=0.01)
    assert predicted[2] == predicted[3] == predicted[4]


def test_a_model_with_no_kinds_predicts_as_before():
    dated = without_kinds(fit(frame(DAYS)))
    assert_right(dated.predict(frame(DAYS.astype("datetime64[s]").astype(int))))
    assert_right(dated.predict(frame(ZONED)))
    labelled = without_kinds(fit(frame(FRUIT)))
    rows = [{"x": "FIG", "noise": 0}, {"x": None, "noise": 0}]
    assert len(set(labelled.predict(rows))) == 1


def test_binary_datasets_keep_kinds_and_column_names(tmp_path):
    lgb.Dataset(frame(DAYS), TARGET, feature_name=["a", "b"]).save_binary(tmp_path / "data.bin")
    model = lgb.train(PARAMS, lgb.Dataset(tmp_path / "data.bin"), 3)
    assert_right(model.predict(frame(DAYS.astype(str))[["noise", "x"]]))


def test_version_2_of_binary_datasets_opens_whole():
    stored = lgb.Dataset(Path(__file__).parent / "fixtures" / "dataset-v2.bin")
    model = lgb.train(PARAMS, stored, 3)
    assert model.model_to_string() == fit(frame(ZONED), feature_name=["a", "b"]).model_to_string()


def test_renamed_features_are_found_under_either_name(tmp_path):
    model = pickle.loads(pickle.dumps(fit(frame(LEVEL), feature_name=["Level", "Noise"])))
    swapped = frame(LEVEL)[["noise", "x"]]
    swapped.to_csv(tmp_path / "rows.csv", index=False)
    for data in (swapped, swapped.set_axis(["Noise", "Level"], axis=1), tmp_path / "rows.csv"):
        assert_right(model.predict(data))
    assert_right(fit(swapped, init_model=model).predict(swapped, num_iteration=3))
    with pytest.raises(lgb.LightGBMError, match="lacks the columns"):
        model.predict(swapped.set_axis(["p", "q"], axis=1))


def test_continuing_matches_labels_in_another_case():
    first = fit(frame(FRUIT))
    capitals = frame(np.char.upper(FRUIT))
    assert_right(fit(capitals, init_model=first).predict(capitals, num_iteration=3))


def test_numbers_beside_text_are_labels_even_with_no_names():
    table = frame(pd.Categorical(LEVEL + 1)).assign(other="text")
    assert_right(fit(table).predict(table.to_numpy()))
    assert_right(lgb.LGBMRegressor(**PARAMS).fit(table, TARGET).predict(table.to_numpy().tolist()))


def test_a_files_numbers_are_codes_only_if_it_has_no_header(tmp_path):
    model, codes = fit(frame(FRUIT)), frame(pd.Categorical(FRUIT).codes)
    codes.to_csv(tmp_path / "bare.csv", index=False, header=False)
    assert_right(model.predict(tmp_path / "bare.csv"))
    codes.to_csv(tmp_path / "named.csv", index=False)
    with pytest.raises(lgb.LightGBMError, match="column 'x' holds numbers"):
        model.predict(tmp_path / "named.csv")


def test_categories_are_not_taken_for_the_codes_of_a_matrix():
    with pytest.raises(lgb.LightGBMError, match="'Column_0' holds categories"):
        fit(frame(LEVEL + 1).to_numpy()).predict(frame(pd.Categorical(LEVEL + 1)))


def test_a_batch_with_no_known_label_warns():
    model, other = fit(frame(FRUIT)), frame(np.char.add("no. ", LEVEL.astype(str)))
    for use in (
        lambda: model.predict(other),
        lambda: model.refit(other, TARGET),
        lambda: model.calibrate(other, TARGET, 0.9),
        lambda: model.predict_interval(other),
        lgb.Dataset(frame(FRUIT), TARGET).create_valid(other, TARGET).construct,
    ):
        with pytest.warns(UserWarning, match="no label in column 'x'"):
            use()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.predict(other[:20])
        model.predict(pd.concat([other, frame(FRUIT)[:1]]))
        model.predict(frame(None))


def test_labels_in_a_matrix_of_codes_warn():
    with pytest.warns(UserWarning, match="'x'.*category codes"):
        fit(frame(pd.Categorical(LEVEL + 1))).predict(frame(LEVEL + 1).to_numpy())


@pytest.mark.parametrize(
    "train",
    [
        lambda X, y: lgb.Dataset(X, y).construct(),
        lambda X, y: lgb.Dataset(X, TARGET, weight=y.abs()).construct(),
        lgb.LGBMRegressor(n_estimators=1).fit,
        lambda X, y: fit(frame(LEVEL)).refit(X, y),
        xgb.DMatrix,
        xgb.XGBRegressor(n_estimators=1).fit,
    ],
)
def test_a_series_in_another_row_order_warns(train):
    X, y = frame(LEVEL), pd.Series(TARGET)
    with pytest.warns(UserWarning, match="index of"):
        train(X, y[::-1])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        train(X[::-1], y[::-1])
        train(X.set_axis(X.index + 1000), y)


def test_ordered_batches_keep_their_order():
    def batch(*labels):
        column = pd.Categorical(labels * 60, labels, ordered=True)
        return pd.DataFrame({"x": column}), np.zeros(len(column))

    data = BatchDataset([batch("S", "L"), batch("S", "M", "L")]).construct()
    assert data.pandas_categorical == [["S", "M", "L"]]
    with pytest.raises(lgb.LightGBMError, match="'x'.*one order"):
        BatchDataset([batch("S", "L"), batch("L", "S")]).construct()


def test_text_dates_in_batches_give_the_same_model():
    table = frame(DAYS.astype(str))
    batches = [(table[:3], TARGET[:3]), (table[3:], TARGET[3:])]
    batched = lgb.train(PARAMS, BatchDataset(batches), 3)
    assert batched.model_to_string() == fit(frame(DAYS)).model_to_string()


Size = enum.Enum("Size", "A B C D E F")
STAND_INS = {
    "intervals": pd.cut(LEVEL, 6),
    "dates": DAYS.astype("category"),
    "times": pd.Categorical([datetime.time(hour) for hour in LEVEL]),
    "bytes": pd.Categorical([fruit.encode() for fruit in FRUIT]),
    "enums": pd.Categorical(np.array(list(Size))[LEVEL], list(Size)),
}


@pytest.mark.parametrize("column", STAND_INS.values(), ids=STAND_INS)
def test_lightgbm_refuses_labels_that_it_would_not_find(column):
    lightgbm = pytest.importorskip("lightgbm")
    text = fit(frame(column)).model_to_string()
    assert_right(lgb.Booster(model_str=text).predict(frame(column)))
    with pytest.raises(lightgbm.basic.LightGBMError, match="needs_leafwise"):
        lightgbm.Booster(model_str=text)


def test_polars_dates_and_pandas_dates_are_one_kind():
    assert_right(fit(pl.from_pandas(frame(ZONED))).predict(frame(ZONED)))
    with pytest.raises(lgb.LightGBMError, match="'x' holds dates with no time zone"):
        fit(frame(ZONED)).predict(pl.from_pandas(frame(DAYS)))
