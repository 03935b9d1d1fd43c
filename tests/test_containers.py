"""One table gives the same predictions in every container and as a file, whichever was trained on.

Set LEAFWISE_EXAMPLES for a longer, random search.
"""

import os

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import leafwise as lgb
from leafwise.batches import BatchDataset

ROWS = 150
START = pd.Timestamp("1969-06-01")
WORDS = np.array(["ash", "Elm", "o, ak", 'the "yew"', "żywica", "fir tree", "x1", "=sum", "7up"])
# Each makes a column from whole numbers below 9.
COLUMNS = {
    "whole": lambda k: pd.Series(k * 1000 - 3000, dtype="Int64"),
    "fraction": lambda k: pd.Series(k / 7 - 0.5),
    "flag": lambda k: pd.Series(k % 2 == 0, dtype="boolean"),
    "word": lambda k: pd.Series(WORDS[k]),
    "category": lambda k: pd.Series(WORDS[k], dtype="category"),
    "day": lambda k: pd.Series(START + pd.to_timedelta(k * 97, unit="D")),
    "moment": lambda k: pd.Series(START + pd.to_timedelta(k * 4_000_000_125 + 1, unit="ms")),
    "instant": lambda k: COLUMNS["moment"](k).dt.tz_localize("UTC").dt.tz_convert("Europe/Oslo"),
    "duration": lambda k: pd.Series(pd.to_timedelta(k * 50_000 - 99_999, unit="s")),
    "month": lambda k: COLUMNS["day"](k).dt.to_period("M"),
    "quarter": lambda k: COLUMNS["day"](k).dt.to_period("Q"),
}
PARAMS = {"min_data_in_leaf": 3, "min_data_per_group": 3, "num_threads": 1, "verbosity": -1}


def arrow(table):
    return pa.Table.from_pandas(table, preserve_index=False)


def polars(table):
    """polars has no periods, so they go as the text that pandas writes."""
    periods = [name for name, dtype in table.dtypes.items() if isinstance(dtype, pd.PeriodDtype)]
    return pl.from_pandas(table.assign(**{name: table[name].astype("str") for name in periods}))


def in_file(table, path, separator):
    table.to_csv(path, sep=separator, index=False)
    return path


CONTAINERS = {
    "pandas": lambda table, _: table,
    "pandas objects": lambda table, _: table.astype(object),
    "pandas over Arrow": lambda table, _: arrow(table).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda table, _: polars(table),
    "Arrow": lambda table, _: arrow(table),
    "Arrow stream": lambda table, _: arrow(table).to_reader(64),
    "columns": lambda table, _: dict(table.items()),
    "lists": lambda table, _: table.to_dict("list"),
    "records": lambda table, _: table.to_dict("records"),
    "object array": lambda table, _: table.astype(object).to_numpy(),
    "CSV": lambda table, folder: in_file(table, folder / "table.csv", ","),
    "TSV": lambda table, folder: in_file(table, folder / "table.tsv", "\t"),
}


def dataset(name, table, y, folder):
    labelled = table.assign(y=y)[["y", *table]]
    if name == "Parquet":
        pyarrow.parquet.write_table(arrow(labelled), folder / "table.parquet", row_group_size=64)
        return BatchDataset(folder / "table.parquet", label="y")
    if name in ("CSV", "TSV"):
        return lgb.Dataset(CONTAINERS[name](labelled, folder))
    return lgb.Dataset(CONTAINERS[name](table, folder), y)


@settings(
    max_examples=int(os.environ.get("LEAFWISE_EXAMPLES", 20)),
    derandomize="LEAFWISE_EXAMPLES" not in os.environ,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(
    seed=st.integers(0, 999),
    kinds=st.lists(st.sampled_from(list(COLUMNS)), min_size=2, max_size=5, unique=True),
    share_missing=st.sampled_from([0, 0.2]),
)
def test_the_container_makes_no_difference(tmp_path_factory, seed, kinds, share_missing):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("table")
    levels = rng.integers(0, 9, (len(kinds), ROWS))
    y = sum(rng.normal(size=9)[level] for level in levels).round(3)
    columns = {kind: COLUMNS[kind](level) for kind, level in zip(kinds, levels)}
    table = pd.DataFrame(columns).mask(rng.random((ROWS, len(kinds))) < share_missing)

    reference = lgb.train(PARAMS, lgb.Dataset(table, y), 4)
    expected = reference.predict(table)
    assert len(np.unique(expected)) > 2
    for name in [*CONTAINERS, "Parquet"]:
        text = lgb.train(PARAMS, dataset(name, table, y, folder), 4).model_to_string()
        predicted = lgb.Booster(model_str=text).predict(table)
        np.testing.assert_array_equal(predicted, expected, f"trained on {name}")
    for name, convert in CONTAINERS.items():
        # Columns are found by name, where there are names.
        shuffled = table if name == "object array" else table.iloc[:, ::-1]
        for rows in (slice(None), slice(seed % ROWS, seed % ROWS + 1)):
            predicted = reference.predict(convert(shuffled[rows], folder))
            np.testing.assert_array_equal(predicted, expected[rows], f"predicted from {name}")
