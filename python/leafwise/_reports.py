"""Intervals, explanations and drift as arrays and frames, for the boosters of both interfaces."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _input, _log, _native
from ._native import LightGBMError, Model, Params, Table
from ._types import Array

if TYPE_CHECKING:
    import pandas as pd

_PERIODS = {"week": "W", "month": "M", "quarter": "Q", "year": "Y"}


def pandas_for(method: str) -> Any:
    try:
        import pandas
    except ImportError as error:
        raise LightGBMError(f"{method}() needs pandas: pip install pandas") from error
    return pandas


def intervals(
    model: Model,
    table: Table,
    coverage: float | None,
    span: tuple[int, int],
    params: Params | None,
    init_score: Array | None,
) -> Array:
    ends, warnings = _native.predict_intervals(model, table, coverage, span, params, init_score)
    _log.Logger().warn(warnings)
    return ends.reshape(2, -1).T


def drift(
    model: Model, table: Table, params: Params | None, names: list[str] | None = None
) -> pd.DataFrame:
    """`names` take the place of the model's feature names."""
    psi, missing, unseen = _native.drift(model, table, params)
    features = names or model.feature_names()
    columns = {"feature": features, "psi": psi, "missing": missing, "unseen": unseen}
    frame: pd.DataFrame = pandas_for("drift").DataFrame(columns)
    return frame


def explanation(
    model: Model,
    data: Any,
    table: Table,
    top: int | None,
    span: tuple[int, int],
    params: Params | None,
    classes: Sequence[Any] | Array = (),
    names: list[str] | None = None,
) -> pd.DataFrame:
    """`table` is that of `data`. `names` take the place of the model's feature names."""
    pandas = pandas_for("explain")
    if top is not None and operator.index(top) < 1:
        raise ValueError(f"top must be at least 1, or None for all features, not {top}")
    names = names or model.feature_names()
    count = len(names) if top is None else min(top, len(names))
    outputs, features, contributions, cells = _native.explain(model, table, count, span, params)
    rows = np.arange(table.shape[0]).repeat(outputs * count)
    columns: dict[str, Any] = {"row": rows}
    if outputs > 1:
        title = "class" if model.task() == "classification" else "output"
        known = classes if len(classes) == outputs else model.quantile_levels() or range(outputs)
        columns[title] = np.tile(np.repeat(np.asarray(known), count), table.shape[0])
    values = _values(data, rows, features, *cells)
    columns["feature"] = np.array(names, dtype=object)[features]
    # A stated type keeps pandas from reading a column that happens to hold only text as strings.
    columns["value"] = pandas.Series(values, dtype=values.dtype)
    frame: pd.DataFrame = pandas.DataFrame({**columns, "contribution": contributions})
    return frame


def _values(
    data: Any,
    rows: Array,
    features: Array,
    numbers: Array,
    labels: list[Any],
    columns: list[tuple[int, int, str]],
) -> Array:
    """What the data holds for each entry: floats if all features are numbers, or else objects."""
    if not columns:
        return numbers
    values, by_feature = numbers.astype(object), np.argsort(features, kind="stable")
    starts = np.searchsorted(features[by_feature], [feature for feature, _, _ in columns])
    names = np.array([*labels, np.nan], dtype=object)
    for (_, column, kind), entries in zip(columns, np.split(by_feature, starts[1:]), strict=True):
        if _input.is_pandas(data):
            # Only the frame itself has its time zones and objects.
            values[entries] = data.iloc[rows[entries], column].astype(object).to_numpy()
        elif kind == "label":
            values[entries] = names[np.nan_to_num(numbers[entries], nan=-1).astype(np.intp)]
        elif kind != "number":
            values[entries] = _times(numbers[entries], kind)
    return values


def _times(seconds: Array, kind: str) -> Any:
    unit = "timedelta64[us]" if kind == "duration" else "datetime64[us]"
    times = pandas_for("explain").Index(np.round(seconds * 1e6).astype(unit))
    if kind in _PERIODS:
        times = times.to_period(_PERIODS[kind])
    elif kind == "zoned_date":
        times = times.tz_localize("UTC")
    return times.astype(object).to_numpy()
