"""Bins against LightGBM's, and the same model from every kind of frame."""

import datetime
import decimal
import json

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

import datasets
import leafwise

REFERENCE = {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbose": -1}


def bin_counts(library, X, params, **options):
    dataset = library.Dataset(X, params=REFERENCE | params, **options).construct()
    return [dataset.feature_num_bin(feature) for feature in range(X.shape[1])]


def bounds(library, column, params):
    """Every bound with rows on both sides, from a tree that is grown until each bin is a leaf."""
    label = np.nan_to_num(pd.Series(column).rank(method="dense", pct=True), nan=-1)
    grow = {"num_leaves": 2000, "min_data_in_leaf": 1, "min_sum_hessian_in_leaf": 0}
    model = library.train(REFERENCE | grow | params, library.Dataset(column[:, None], label), 1)
    fields = dict(line.partition("=")[::2] for line in model.model_to_string().splitlines())
    thresholds = np.array(fields["threshold"].split(), dtype=float)
    # Which side of the empty zero bin a split takes is no matter of binning.
    inner = thresholds[(np.abs(thresholds) > 1e-30) & (thresholds < 1e299)]
    return sorted(set(inner)), json.loads(fields["feature_infos"].replace(":", ","))


def columns(rows=6000):
    rng = np.random.default_rng(3)
    normal, uniform = rng.normal(size=rows), rng.random(rows)
    return {
        "normal": normal,
        "single": normal.astype(np.float32),
        "negative": -np.exp(normal),
        "rounded": normal.round(2),
        "few": rng.poisson(3, rows) - 1.0,
        "heavy": np.where(uniform < 0.6, (normal * 2).round(), normal),
        "zipf": rng.zipf(1.3, rows).clip(max=10**6).astype(float),
        "mostly zero": np.where(uniform < 0.9, 0, normal),
        "missing": np.where(uniform < 0.2, np.nan, normal),
        "offset": 1e9 + uniform,
    }


SETTINGS = [
    {},
    {"max_bin": 15},
    {"max_bin": 3},
    {"max_bin": 600, "min_data_in_bin": 1},
    {"min_data_in_bin": 70},
    {"bin_construct_sample_cnt": 2000, "data_random_seed": 5},
    {"bin_construct_sample_cnt": 150},
    {"use_missing": False},
]


@pytest.mark.parametrize("params", SETTINGS, ids=str)
def test_bounds_are_lightgbms(params):
    for name, column in columns().items():
        assert bounds(leafwise, column, params) == bounds(lightgbm, column, params), name


@pytest.mark.parametrize("max_bin", [2, 4, 40])
def test_forced_bounds_are_lightgbms(tmp_path, max_bin):
    path = tmp_path / "bins.json"
    path.write_text(json.dumps([{"feature": 0, "bin_upper_bound": [0.3, -0.25, 1.0, 0.0]}]))
    params = {"forcedbins_filename": str(path), "max_bin": max_bin}
    for name in ("normal", "heavy", "mostly zero"):
        column = columns()[name]
        assert bounds(leafwise, column, params) == bounds(lightgbm, column, params), name


@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_matrix, scipy.sparse.csc_matrix])
@pytest.mark.parametrize(
    "params",
    [
        *SETTINGS,
        {"zero_as_missing": True},
        {"min_data_in_leaf": 700},
        {"min_data_in_leaf": 700, "feature_pre_filter": False},
        {"max_bin_by_feature": list(range(2, 62, 6))},
    ],
    ids=str,
)
def test_bin_counts_are_lightgbms(layout, params):
    X = layout(np.column_stack(list(columns().values())))
    for options in ({}, {"categorical_feature": [3, 4, 6, 7, 8]}):
        ours, theirs = (bin_counts(lib, X, params, **options) for lib in (leafwise, lightgbm))
        assert ours == theirs


@pytest.mark.parametrize("load", datasets.LIGHTGBM_SETS)
def test_real_data_has_lightgbms_bins(load):
    data = load()
    options = {k: v for k, v in data.train_fields.items() if k == "categorical_feature"}
    ours, theirs = (bin_counts(lib, data.X_train, {}, **options) for lib in (leafwise, lightgbm))
    assert ours == theirs


def mixed(rows=600):
    """The same columns as lists of Python values, with a label that depends on all of them."""
    rng = np.random.default_rng(4)
    draws = rng.integers(0, 12, (6, rows))
    start = datetime.datetime(1969, 12, 25)
    makers = {
        "count": int,
        "flag": lambda n: bool(n % 2),
        "town": lambda n: f"a town with a long name {n}" if n % 2 else f"tö{n}",
        "day": lambda n: (start + datetime.timedelta(days=int(n))).date(),
        "time": lambda n: start + datetime.timedelta(milliseconds=1100 * int(n)),
        "wait": lambda n: datetime.timedelta(milliseconds=300 * int(n)),
    }
    data = {
        name: [None if n == 11 else make(n) for n in draw]
        for (name, make), draw in zip(makers.items(), draws, strict=True)
    }
    return data, (draws % 2 + draws / 6).sum(axis=0)


def as_pandas(data):
    types = {"count": "Int64", "flag": "boolean", "town": "category", "day": "datetime64[s]"}
    return pd.DataFrame(data).astype(types)


def in_chunks(table):
    """The table in three chunks that start at odd offsets into their buffers."""
    padded = pa.concat_tables([table.slice(0, 3), table]).combine_chunks()
    return pa.concat_tables([padded.slice(3, 70), padded.slice(73, 0), padded.slice(73)])


def with_dictionaries(data):
    """Each chunk has a dictionary of its own."""
    halves = [pa.array(part).dictionary_encode() for part in (data["town"][:9], data["town"][9:])]
    return pa.table(data | {"town": pa.chunked_array(halves)})


def with_other_types(data):
    table = pa.table(data)
    types = [pa.decimal128(30, 9), pa.bool_(), pa.large_string(), pa.date64()]
    types += [pa.timestamp("ms"), pa.duration("ns")]
    return table.cast(pa.schema(zip(data, types, strict=True)))


FRAMES = {
    "pandas strings": lambda data: as_pandas(data).astype({"town": object}),
    "pandas on Arrow": lambda data: pa.table(data).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "polars Categorical": lambda data: pl.DataFrame(data).cast({"town": pl.Categorical}),
    "polars Enum": lambda data: pl.DataFrame(data).cast(
        {"town": pl.Enum(sorted(set(data["town"]) - {None}))}
    ),
    "Arrow": pa.table,
    "Arrow chunks": lambda data: in_chunks(pa.table(data)),
    "Arrow dictionaries": with_dictionaries,
    "Arrow other types": with_other_types,
}


def fit(X, y):
    return leafwise.train({"min_data_per_group": 5}, leafwise.Dataset(X, y), 8)


@pytest.mark.parametrize("make", FRAMES.values(), ids=FRAMES)
def test_every_frame_gives_the_same_model(make):
    data, y = mixed()
    expected, model = fit(as_pandas(data), y), fit(make(data), y)
    assert all(expected.feature_importance() > 0)
    assert model.model_to_string() == expected.model_to_string()
    assert np.array_equal(expected.predict(make(data)), expected.predict(as_pandas(data)))


@pytest.mark.parametrize(
    "kind",
    [
        pa.int8(),
        pa.uint8(),
        pa.int16(),
        pa.uint16(),
        pa.int32(),
        pa.uint32(),
        pa.uint64(),
        pa.float16(),
        pa.float32(),
        pa.decimal256(40, 2),
    ],
    ids=str,
)
def test_every_arrow_number_reads_alike(kind):
    data, y = mixed()
    values = data["count"]
    if pa.types.is_decimal(kind):
        values = [value if value is None else decimal.Decimal(value) for value in values]
    column = pa.array(values).cast(kind)
    model = fit(in_chunks(pa.table({"count": column, "void": pa.nulls(len(y))})), y)
    plain = pd.DataFrame({"count": np.array(data["count"], dtype=float), "void": np.nan})
    assert model.model_to_string() == fit(plain, y).model_to_string()


def test_a_column_of_lists_is_refused_only_where_it_is_a_feature():
    data, y = mixed()
    table = pa.table(data | {"tags": [[1]] * len(y)})
    with pytest.raises(leafwise.LightGBMError, match="'tags' has type list"):
        fit(table, y)
    model = fit(pa.table(data), y)
    assert np.array_equal(model.predict(table), model.predict(pa.table(data)))


def test_a_validation_set_is_matched_by_name_and_label():
    data, y = mixed()
    frame, history = as_pandas(data), {}
    other = frame.iloc[:, ::-1].assign(
        town=frame.town.cat.set_categories(["new", *frame.town.cat.categories[::-1]])
    )
    train = leafwise.Dataset(frame, y)
    sets = [train, train.create_valid(other, y)]
    leafwise.train({}, train, 3, sets, ["a", "b"], callbacks=[leafwise.record_evaluation(history)])
    assert history["a"]["l2"] == pytest.approx(history["b"]["l2"], rel=1e-12)
