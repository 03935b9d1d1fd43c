"""NumPy and pandas columns, described so that the extension reads them where they lie."""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np

from . import _native
from ._types import Array

NUMERIC_KINDS = "fiub"
_TICKS_IN_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_SECONDS_IN_A_TICK = {"m": 60, "h": 3600, "D": 86400}

# Category labels by the identity of their index, which is immutable and shared between frames.
_known_labels: dict[int, tuple[weakref.ref[Any], _native.Labels]] = {}
_last_names: tuple[Any, list[Any]] = (None, [])


def readable(array: Array) -> Array:
    """A numeric array, copied only if its byte order is foreign or its floats are extra long."""
    dtype = array.dtype
    if dtype.itemsize > 8:
        return array.astype(np.float64)
    return array if dtype.isnative else array.astype(dtype.newbyteorder("="))


def of_array(array: Array, date_kind: str = "date") -> Any:
    """One NumPy column. `date_kind` says whether its dates had a time zone."""
    kind = array.dtype.kind
    if kind in NUMERIC_KINDS:
        return readable(array)
    if kind in "mM":
        unit, step = np.datetime_data(array.dtype)
        if step != 1 or not (unit in _TICKS_IN_A_SECOND or unit in _SECONDS_IN_A_TICK):
            unit = "ns" if unit in ("ps", "fs", "as") or unit in _TICKS_IN_A_SECOND else "s"
            array = array.astype(f"{kind}8[{unit}]")
        ticks = readable(array).view(np.int64)
        scale = (_SECONDS_IN_A_TICK.get(unit, 1), _TICKS_IN_A_SECOND.get(unit, 1))
        return ("time", ticks, *scale, date_kind if kind == "M" else "duration")
    if kind in "OUST":
        return array.tolist()
    return ("unsupported", str(array.dtype), len(array))


def _labels(categories: Any) -> _native.Labels:
    key = id(categories)
    known = _known_labels.get(key)
    if known is None or known[0]() is not categories:
        forget = _known_labels.pop
        reference = weakref.ref(categories, lambda _: forget(key, None))
        known = _known_labels[key] = (reference, _native.Labels(categories.tolist()))
    return known[1]


def of_pandas_array(array: Any) -> Any:
    """One pandas column, from the array that holds it."""
    if isinstance(array, np.ndarray):
        return of_array(array)
    dtype = array.dtype
    if type(dtype).__name__ == "CategoricalDtype":
        return ("category", array.codes, _labels(dtype.categories), dtype.ordered)
    if hasattr(array, "_mask") and hasattr(array, "_data"):
        return ("masked", array._data, array._mask)
    if getattr(dtype, "storage", "").startswith("pyarrow"):
        chunks = array.__arrow_array__()
        if hasattr(chunks, "__arrow_c_stream__"):
            return ("arrow", chunks.__arrow_c_stream__())
    if getattr(dtype, "tz", None) is not None:
        return of_array(np.asarray(array.tz_convert(None)), "zoned_date")
    if type(dtype).__name__ == "PeriodDtype":
        return ("period", array.asi8, array.freqstr)
    return of_array(np.asarray(array))


def _names(columns: Any) -> list[Any]:
    """An index's labels. Listing Arrow strings is slow, so the last list is kept."""
    global _last_names
    strings = getattr(getattr(columns, "_data", None), "_pa_array", None)
    known, names = _last_names
    if strings is None or strings is not known:
        names = columns.tolist()
        _last_names = (strings, names)
    return names


def _is_numeric_matrix(values: Any) -> bool:
    return type(values) is np.ndarray and values.ndim == 2 and values.dtype.kind in NUMERIC_KINDS


def of_pandas_frame(frame: Any, named: bool = True, as_matrix: bool = False) -> _native.Table:
    """A pandas frame. Its blocks are read directly, as a Series for each column costs far more.

    `as_matrix` allows a frame of one numeric block to be passed as a matrix, which is faster.
    """
    blocks = getattr(getattr(frame, "_mgr", None), "blocks", None)
    names = _names(frame.columns) if named else None
    if blocks is None:
        columns = [of_pandas_array(column.array) for _, column in frame.items()]
        return _native.Table.frame(columns, names)
    if as_matrix and len(blocks) == 1 and _is_numeric_matrix(values := blocks[0].values):
        place = blocks[0].mgr_locs.indexer
        if type(place) is slice and place.step == 1:
            return _native.Table.dense(readable(values.T), names)
    sources, positions = [], []
    for block in blocks:
        values = block.values
        positions += block.mgr_locs.as_array.tolist()
        if values.ndim == 1:
            sources.append(of_pandas_array(values))
        elif _is_numeric_matrix(values):
            sources.append(readable(values))
        else:
            # Indexing pandas's own arrays of times is slow.
            lines = np.asarray(values) if isinstance(values.dtype, np.dtype) else values
            sources += [of_pandas_array(lines[line]) for line in range(len(lines))]
    return _native.Table.frame(sources, names, positions)
