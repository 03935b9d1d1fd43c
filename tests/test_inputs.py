"""However features and labels are held, the same values give the same model and predictions."""

import datetime
import decimal
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

import leafwise as lgb

COLOURS = np.array(["blue", "green", "red"])


def fit(X, y, **dataset):
    return lgb.train({"num_leaves": 7}, lgb.Dataset(X, y, **dataset), 5)


@pytest.fixture
def counts(rng):
    """Small whole numbers, which every type holds exactly."""
    X = rng.integers(0, 9, (300, 3)).astype(float)
    return X, X[:, 0] * X[:, 1] - X[:, 2]


class Rows(lgb.Sequence):
    batch_size = 64

    def __init__(self, array):
        self.array = array

    def __getitem__(self, idx):
        return self.array[idx]

    def __len__(self):
        return len(self.array)


def unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)


def chunked(X):
    return pa.table({name: pa.chunked_array([c[:7], c[7:]]) for name, c in zip("abc", X.T)})


CONTAINERS = {
    **{code: lambda X, code=code: X.astype(code) for code in [*"efgbBhHiIqQO", "U5"]},
    **{code: lambda X, code=code: X.astype(code) for code in (">f8", ">f4", ">i2")},
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": unaligned,
    "masked": np.ma.array,
    "rows": np.ndarray.tolist,
    "row arrays": list,
    "stacked": lambda X: [X[:100], X[100:].astype(np.float32)],
    "sequence": Rows,
    "sequences": lambda X: [Rows(X[:99]), Rows(X[99:])],
    "csr": scipy.sparse.csr_matrix,
    "csc": scipy.sparse.csc_array,
    "coo": lambda X: scipy.sparse.coo_matrix(X.astype(np.int8)),
    "pandas": pd.DataFrame,
    "pandas blocks": lambda X: pd.DataFrame(X).astype({0: "int8", 1: "float32", 2: "int8"}),
    "pandas nullable": lambda X: pd.DataFrame(X).astype({0: "Int16", 2: "Float64"}),
    "pandas arrow": lambda X: pd.DataFrame(X).astype({0: "int8[pyarrow]", 1: "double[pyarrow]"}),
    "pandas sparse": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
    "pandas decimal": lambda X: pd.DataFrame(X).map(decimal.Decimal),
    "polars": pl.DataFrame,
    "arrow": chunked,
    "arrow batch": lambda X: pa.record_batch(list(X.T.copy()), names=list("abc")),
    "columns": lambda X: {"a": X[:, 0], "b": X[:, 1].tolist(), "c": pd.Series(X[:, 2])},
    "records": lambda X: [dict(zip("abc", row)) for row in X],
}


@pytest.mark.parametrize("convert", CONTAINERS.values(), ids=CONTAINERS)
def test_container_makes_no_difference(counts, convert):
    X, y = counts
    expected = fit(X, y).predict(X)
    np.testing.assert_array_equal(fit(convert(X), y).predict(X), expected)
    np.testing.assert_array_equal(fit(X, y).predict(convert(X)), expected)


WITH_MISSING = {
    "masked": lambda X: np.ma.array(np.nan_to_num(X).astype(int), mask=np.isnan(X)),
    "none": lambda X: np.where(np.isnan(X), None, X).tolist(),
    "nullable": lambda X: pd.DataFrame(X).astype("Int64"),
    "objects": lambda X: pd.DataFrame(X).astype("Int64").astype(object),
    "arrow": lambda X: pd.DataFrame(X).astype("Int64").astype("int64[pyarrow]"),
    "polars": lambda X: pl.DataFrame(X).fill_nan(None).cast(pl.Int32),
}


@pytest.mark.parametrize("convert", WITH_MISSING.values(), ids=WITH_MISSING)
def test_every_kind_of_missing_value_is_nan(counts, convert):
    X, y = counts
    X[y > 20, 0] = np.nan
    np.testing.assert_array_equal(fit(convert(X), y).predict(convert(X)), fit(X, y).predict(X))


TEXT_FRAMES = {
    "category": lambda c: pd.DataFrame({"colour": pd.Categorical(c)}),
    "object": lambda c: pd.DataFrame({"colour": c}, dtype=object),
    "python strings": lambda c: pd.DataFrame({"colour": c}, dtype="string[python]"),
    "arrow strings": lambda c: pd.DataFrame({"colour": c}, dtype="string[pyarrow]"),
    "polars strings": lambda c: pl.DataFrame({"colour": c}),
    "polars categorical": lambda c: pl.DataFrame({"colour": c}).cast(pl.Categorical),
    "polars enum": lambda c: pl.DataFrame({"colour": c}).cast(
        pl.Enum(["red", "?", "green", "blue"])
    ),
    "arrow dictionary": lambda c: pa.table({"colour": pa.array(c).dictionary_encode()}),
    "columns": lambda c: {"colour": c},
}


@pytest.mark.parametrize("training", TEXT_FRAMES.values(), ids=TEXT_FRAMES)
def test_categories_are_matched_by_label_between_containers(training):
    codes = np.arange(300) % 3
    data = lgb.Dataset(training(COLOURS[codes].tolist()), np.array([0.0, 5, 2])[codes])
    booster = lgb.train({"learning_rate": 1}, data, 1)
    for predicting in TEXT_FRAMES.values():
        predicted = booster.predict(predicting(["red", "blue", "green", "?", None]))
        np.testing.assert_allclose(predicted[:3], [2, 0, 5], atol=1e-6)
        assert predicted[3] == predicted[4]
    assert booster.predict({"colour": "green"}) == pytest.approx([5])
    assert booster.predict(pd.Series({"colour": "red"})) == pytest.approx([2])


@pytest.mark.parametrize("first", [10, 2**60])
def test_numbers_in_a_frame_are_matched_to_category_labels(first):
    ids = first + np.arange(300) % 3
    frame = pd.DataFrame({"id": pd.Categorical(ids)})
    booster = lgb.train({"learning_rate": 1}, lgb.Dataset(frame, ids - first), 1)
    for rows in (pd.DataFrame({"id": ids[:3]}), [{"id": each} for each in ids[:3].tolist()]):
        assert booster.predict(rows) == pytest.approx([0, 1, 2], abs=1e-6)


def test_an_instant_is_the_same_in_every_unit():
    days = pd.Series(pd.date_range("2020-01-01", periods=300, freq="D"))
    booster = fit(days.to_frame("day"), np.arange(300.0))
    expected = booster.predict(days.to_frame("day"))
    assert len(np.unique(expected)) > 5
    spellings = [
        days.astype("datetime64[s]"),
        days.astype("datetime64[ns]"),
        days.astype("timestamp[ms][pyarrow]"),
        days.dt.date,
        days.dt.to_period("D"),
        days.astype(object),
    ]
    for spelling in spellings:
        np.testing.assert_array_equal(booster.predict(spelling.to_frame("day")), expected)
    np.testing.assert_array_equal(
        booster.predict(days.to_numpy("datetime64[D]")[:, None]), expected
    )
    np.testing.assert_array_equal(
        booster.predict(pl.DataFrame({"day": list(days.dt.date)})), expected
    )
    assert booster.predict({"day": datetime.date(2020, 7, 1)})[0] == expected[182]
    assert booster.predict({"day": pd.NaT}) == booster.predict({"day": None})


def test_columns_are_matched_by_name(regression_data):
    X, y = regression_data
    frame = pd.DataFrame(X, columns=["dist, km", "x[0]", "a:b c"])
    booster = fit(frame, y)
    assert booster.feature_name() == list(frame)
    shuffled = frame.iloc[:, ::-1].assign(unused=1j)
    np.testing.assert_array_equal(booster.predict(shuffled), booster.predict(X))
    assert booster.predict(dict(frame.iloc[3])) == booster.predict(X[3:4])
    with pytest.raises(lgb.LightGBMError, match=r"x\[0\]"):
        booster.predict(frame.drop(columns="x[0]"))
    with pytest.raises(lgb.LightGBMError, match="position 0"):
        booster.predict(frame.iloc[:, ::-1], validate_features=True)


def test_column_labels_that_pandas_made_up_are_positions(regression_data):
    X, y = regression_data
    numbered, named = pd.DataFrame(X), pd.DataFrame(X, columns=list("abc"))
    expected = fit(X, y).predict(X)
    reordered = numbered[[1, 0, 2]]
    for training, predicting in [(numbered, named), (named, numbered), (numbered, reordered)]:
        np.testing.assert_array_equal(fit(training, y).predict(predicting), expected)
    np.testing.assert_array_equal(fit(reordered, y).predict(numbered), expected)


@pytest.mark.parametrize("value", [1j, ["a"], "?"])
def test_an_unusable_column_is_named(counts, value):
    X, y = counts
    frame = pd.DataFrame(X, columns=list("abc")).assign(odd=[1.5] * 299 + [value])
    with pytest.raises(ValueError, match="odd"):
        fit(frame, y)


LABELS = {
    "list": list,
    "column": lambda y: y[:, None],
    "strided": lambda y: np.repeat(y, 2)[::2],
    "series": lambda y: pd.Series(y, dtype="Int64"),
    "category": lambda y: pd.Series(y, dtype="category"),
    "frame": pd.DataFrame,
    "polars": pl.Series,
    "polars frame": pl.DataFrame,
    "arrow": pa.array,
    "chunks": lambda y: pa.chunked_array([y[:9], y[9:]]),
}


@pytest.mark.parametrize("convert", LABELS.values(), ids=LABELS)
def test_labels_in_any_container(counts, convert):
    X, y = counts
    np.testing.assert_array_equal(lgb.Dataset(X, convert(y)).construct().get_label(), y)


def test_frames_are_not_copied(rng):
    frame = pd.DataFrame(rng.integers(0, 99, (50_000, 20), dtype=np.int8))
    frame["wide"], frame["kind"] = 0.5, frame[0].astype("category")
    tracemalloc.start()
    lgb.Dataset(frame).construct()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_one_float_column_does_not_widen_a_frame_of_bytes():
    code = """
import re, numpy as np, pandas as pd, leafwise as lgb
def peak():
    return 1024 * int(re.findall(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[0])
cells = np.random.default_rng(0).integers(0, 99, (400_000, 40), dtype=np.int8)
frame = pd.DataFrame(cells, copy=False)
frame["wide"] = cells[:, 0] / 3
params = {"num_threads": 1, "bin_construct_sample_cnt": 1000}
lgb.Dataset(frame[:100], params=params).construct()
before = peak()
lgb.Dataset(frame, params=params).construct()
assert peak() - before < 2 * cells.nbytes, peak() - before
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_pandas_needs_no_pyarrow():
    code = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd, leafwise as lgb
frame = pd.DataFrame({"a": ["x", "y", None] * 40, "b": pd.array([1, None] * 60)})
booster = lgb.train({"learning_rate": 1}, lgb.Dataset(frame, [0, 6, 0] * 40), 1)
assert booster.predict(frame[:2]).round(4).tolist() == [0, 6]
"""
    subprocess.run([sys.executable, "-c", code], check=True)
