"""`explain`: the largest SHAP values, beside the values that the user gave."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import leafwise as lgb
import leafwise.xgboost as xgb

RNG = np.random.default_rng(0)
DAYS = pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(0, 90, 400), "D")
FRAME = pd.DataFrame(
    {
        "size": np.where(RNG.random(400) < 0.1, np.nan, RNG.normal(size=400)),
        "shop": RNG.choice(["north", "south", "west"], 400),
        "day": DAYS,
        "opened": DAYS[::-1].tz_localize("Asia/Tokyo"),
        "wait": DAYS - DAYS.min(),
        "grade": pd.Categorical(RNG.choice([10, 20], 400)),
        "unused": 1,
    },
).set_axis(range(1000, 1400))
TARGET = FRAME["size"].fillna(0) + (FRAME["shop"] == "west") + DAYS.month + FRAME["grade"].cat.codes
PARAMS = {"num_leaves": 6, "verbosity": -1}


def assert_largest(table, shap, names, top):
    """`shap` has an axis for rows, outputs and features."""
    order = np.argsort(-np.abs(shap), axis=2, kind="stable")[:, :, :top]
    assert_array_equal(table["row"], np.indices(order.shape)[0].ravel())
    assert_array_equal(table["feature"], np.array(names)[order].ravel())
    assert_array_equal(table["contribution"], np.take_along_axis(shap, order, 2).ravel())


def assert_values(table, frame):
    for row, feature, value in zip(table["row"], table["feature"], table["value"], strict=True):
        expected = frame[feature].iloc[row]
        assert pd.isna(value) if pd.isna(expected) else value == expected


@pytest.mark.parametrize("params", [{}, {"target_statistics": True, "arithmetic_features": 2}])
@pytest.mark.parametrize("top", [1, 3, 99, None])
def test_the_largest_shap_values_come_first(params, top):
    booster = lgb.train(PARAMS | params, lgb.Dataset(FRAME, TARGET), 8)
    table = booster.explain(FRAME, top)
    assert list(table.columns) == ["row", "feature", "value", "contribution"]
    shap = booster.predict(FRAME, pred_contrib=True)[:, None, :-1]
    assert_largest(table, shap, FRAME.columns, top)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, xgb.DMatrix])
def test_values_are_the_users_own_even_if_unseen_or_in_other_columns(convert):
    new = FRAME.iloc[:6, ::-1].assign(shop=["east", None, "west"] * 2)
    if convert is xgb.DMatrix:
        booster = xgb.train({}, xgb.DMatrix(FRAME, TARGET), 3)
        # A matrix holds single precision.
        times = ("size", "day", "opened", "wait")
        table = booster.explain(convert(new), None).query(
            "feature not in @times", local_dict=locals()
        )
    else:
        table = lgb.train(PARAMS, lgb.Dataset(FRAME, TARGET), 3).explain(convert(new), None)
        assert isinstance(table.set_index("feature")["value"]["day"].iloc[0], pd.Timestamp)
    assert_values(table, new)


def test_one_row_no_rows_a_file_and_a_matrix_of_codes(tmp_path):
    frame = FRAME[["size", "shop"]]
    booster = lgb.train(PARAMS, lgb.Dataset(frame, TARGET), 3)
    frame[:5].to_csv(tmp_path / "rows.csv", index=False)
    codes = frame.assign(shop=frame["shop"].astype("category").cat.codes).to_numpy()
    for data in (frame.iloc[0].to_dict(), codes[:5], tmp_path / "rows.csv"):
        assert_values(booster.explain(data), frame)
    assert booster.explain(frame[:0]).shape == (0, 4)
    with pytest.raises(ValueError, match="top must be at least 1"):
        booster.explain(frame, 0)


@pytest.mark.parametrize("kind", [lgb.LGBMClassifier, xgb.XGBClassifier])
def test_each_class_has_its_own_reasons(kind):
    labels = np.array(["high", "low", "middle"])[np.digitize(TARGET, [2.2, 3.5])]
    table = kind(n_estimators=3).fit(FRAME, labels).explain(FRAME[:4], top=2)
    assert list(table["class"]) == ["high", "high", "low", "low", "middle", "middle"] * 4
    assert_values(table, FRAME)


def test_each_quantile_is_an_output():
    params = PARAMS | {"objective": "quantile", "alpha": [0.1, 0.9]}
    booster = lgb.train(params, lgb.Dataset(FRAME, TARGET), 4)
    booster.best_iteration = 2
    shap = booster.predict(FRAME, pred_contrib=True).reshape(400, 2, -1)[:, :, :-1]
    assert_largest(table := booster.explain(FRAME, 2), shap, FRAME.columns, 2)
    assert list(table["output"][:4]) == [0.1, 0.1, 0.9, 0.9]


def test_wide_sparse_rows_take_no_memory_for_their_columns():
    rows, cells = np.arange(20_000), RNG.normal(size=20_000)
    data = scipy.sparse.csr_matrix((cells, (rows, rows % 3)), shape=(20_000, 500_000))
    booster = lgb.train(PARAMS, lgb.Dataset(data[:600], cells[:600]), 2)
    table = booster.explain(data, top=1)  # All the SHAP values would take 80 GB.
    columns = table["feature"].str.removeprefix("Column_").astype(int)
    assert_allclose(table["value"], np.where(columns == rows % 3, cells, 0))
