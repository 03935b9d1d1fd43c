"""Arrow's C interfaces, including the corners of their specification."""

import ctypes
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import leafwise as lgb
import leafwise.xgboost as xgb

LEVEL = np.repeat(np.arange(120) % 4, 2)
TARGET = np.array([4.0, -2, 9, 1])[LEVEL]
PARAMS = {"learning_rate": 1, "min_data_per_group": 1, "cat_smooth": 0, "cat_l2": 0}


def fit(data, y=TARGET, **params):
    return lgb.train(PARAMS | params, lgb.Dataset(data, y), 3)


class OnlyArray:
    """An object with no interface but `__arrow_c_array__`."""

    def __init__(self, array, null_count=None):
        self.array, self.null_count = array, null_count

    def __arrow_c_array__(self, requested_schema=None):
        schema, array = self.array.__arrow_c_array__()
        if self.null_count is not None:
            pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
                ("PyCapsule_GetPointer", ctypes.pythonapi)
            )
            # The count is the second field of an ArrowArray.
            ctypes.c_int64.from_address(
                pointer_of(array, b"arrow_array") + 8
            ).value = self.null_count
        return schema, array


def test_an_object_with_only_the_array_interface():
    batch = pa.record_batch({"x": LEVEL})
    model = fit(OnlyArray(batch), OnlyArray(pa.array(TARGET)))
    np.testing.assert_allclose(model.predict(OnlyArray(batch)), TARGET, atol=0.01)


def test_an_unknown_null_count_is_counted():
    rows = pa.StructArray.from_arrays([LEVEL], ["x"], mask=pa.array(np.arange(240) == 2))
    model = fit({"x": LEVEL})
    with pytest.raises(lgb.LightGBMError, match="null as a whole"):
        model.predict(OnlyArray(rows, null_count=-1))
    np.testing.assert_allclose(model.predict(OnlyArray(rows[3:], -1)), TARGET[3:], atol=0.01)


def test_unsigned_labels_keep_their_value():
    ids = np.uint64(2**63) + LEVEL.astype(np.uint64)
    model = fit(pa.table({"x": pa.array(ids).dictionary_encode()}))
    for column in (ids, pd.Categorical(ids), ids.astype(str)):
        np.testing.assert_allclose(model.predict(pd.DataFrame({"x": column})), TARGET, atol=0.01)


VALUES = {
    "integers": pa.array([2**60, 5, None, 2**61]),
    "floats": pa.array([0.5, None, 2.0, -1.0], pa.float32()),
    "booleans": pa.array([True, None, False, True]),
    "strings": pa.array(["a", "b", None, "a longer one than fits in a view"]),
    "dates": pa.array([3, None, 900, 7], pa.date32()),
    "decimals": pa.array([decimal.Decimal("1.5"), None, 7, -2], pa.decimal128(5, 2)),
}


@pytest.mark.parametrize("values", VALUES.values(), ids=VALUES)
def test_runs_dictionaries_and_slices_hold_the_same_values(values):
    plain = values.take(LEVEL)
    model = fit(pa.table({"x": plain}))
    expected = model.predict(pa.table({"x": plain}))
    assert len(set(expected)) >= 3
    runs = pc.run_end_encode(plain)
    assert fit(pa.table({"x": runs})).model_to_string() == model.model_to_string()
    for column in (plain, runs, pa.DictionaryArray.from_arrays(LEVEL, values)):
        pieces = pa.table({"x": pa.chunked_array([column[:13], column[13:13], column[13:]])})
        np.testing.assert_array_equal(model.predict(pieces), expected)
        rows = pa.StructArray.from_arrays([column[2:]], ["x"])[9:30]
        np.testing.assert_array_equal(model.predict(rows), expected[11:32])


def ordered(*dictionaries):
    def chunk(labels):
        return pa.DictionaryArray.from_arrays(np.arange(60) % len(labels), labels, ordered=True)

    return pa.table({"x": pa.chunked_array(map(chunk, dictionaries))})


def test_ordered_chunks_keep_their_order():
    table = ordered(["S", "L"], ["M", "XL"], ["S", "M", "L"], ["L", "XL"], ["S", "M", "L", "XL"])
    assert fit(table, np.arange(300.0)).pandas_categorical == [["S", "M", "L", "XL"]]


@pytest.mark.parametrize("later", [["L", "S"], ["S", "M"]])
def test_chunks_with_no_one_order_serve_only_for_prediction(later):
    table, y = ordered(["S", "L"], later), np.arange(120.0) % 2
    with pytest.raises(lgb.LightGBMError, match="'x'.*one order"):
        fit(table, y)
    model = fit(ordered(["S", "L"], ["S", "L"]), y)
    np.testing.assert_array_equal(model.predict(table), model.predict(table.to_pydict()))


@pytest.mark.parametrize("kind", [lgb.LGBMRegressor, xgb.XGBRegressor])
def test_estimators_read_a_stream_once(kind):
    table = pa.table({"x": LEVEL})
    expected = kind(n_estimators=3).fit(table, TARGET).predict(table)
    model = kind(n_estimators=3).fit(table.to_reader(50), TARGET)
    np.testing.assert_array_equal(model.predict(table.to_reader(50)), expected)


def test_a_failing_stream_gives_its_message():
    def batches():
        yield pa.record_batch({"x": LEVEL})
        raise OSError("the disk went away")

    with pytest.raises(lgb.LightGBMError, match="the disk went away"):
        fit(pa.RecordBatchReader.from_batches(pa.schema({"x": pa.int64()}), batches()))


def test_a_type_that_cannot_be_read_matters_only_if_it_is_used():
    table = pl.DataFrame({"x": pl.Series(LEVEL).cast(pl.Int128), "empty": None})
    odd = table.with_columns(things=pl.Series([object()] * 240, dtype=pl.Object), lists=[1])
    np.testing.assert_allclose(fit(table).predict(odd), TARGET, atol=0.01)
    with pytest.raises(ValueError, match="'lists' has type .*list"):
        fit(odd.drop("things"))


def test_polars_without_the_arrow_interface_is_refused_and_not_read_as_numbers(monkeypatch):
    monkeypatch.delattr(pl.DataFrame, "__arrow_c_stream__")
    with pytest.raises(TypeError, match="polars 1.3 or later"):
        fit(pl.DataFrame({"x": LEVEL}))
