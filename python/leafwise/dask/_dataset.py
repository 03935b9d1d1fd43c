"""A dataset whose features stay on the workers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import dask
import numpy as np

from .._native import LightGBMError
from .._types import Array

Span = tuple[int, int]
"""A first row and the row after the last."""

FIELDS = ("label", "weight", "init_score", "group")


@dataclass(eq=False)
class Dataset:
    """Like `leafwise.Dataset`, for a Dask array or data frame.

    `label`, `weight`, `init_score` and `group` may be Dask collections, partitioned in any way, or
    ordinary arrays. Each query must lie within one partition of `data`.
    """

    data: Any
    label: Any = None
    weight: Any = None
    group: Any = None
    init_score: Any = None
    feature_name: Any = "auto"
    categorical_feature: Any = "auto"


def partitions(data: Any) -> list[Any]:
    """A delayed value for each run of whole rows."""
    if not dask.is_dask_collection(data) or not hasattr(data, "to_delayed"):
        raise TypeError(f"the data must be a Dask array or data frame, not a {type(data).__name__}")
    if data.ndim != 2:
        raise ValueError(f"the data must have 2 dimensions, not {data.ndim}")
    if hasattr(data, "chunks"):
        return list((data.rechunk({1: -1}) if data.numblocks[1] > 1 else data).to_delayed().ravel())
    return list(data.to_delayed())


def fields_of(dataset: Dataset, num_rows: int) -> dict[str, Array]:
    """The fields that are set, as arrays on this machine."""
    given = {name: value for name in FIELDS if (value := getattr(dataset, name)) is not None}
    fields = {
        name: np.asarray(value.compute() if dask.is_dask_collection(value) else value)
        for name, value in given.items()
    }
    for name, values in fields.items():
        rows = int(values.sum()) if name == "group" else len(values)
        if rows != num_rows:
            raise LightGBMError(f"{name} covers {rows} rows, but the data has {num_rows} rows")
    return fields


def shard_of(fields: dict[str, Array], spans: list[Span]) -> dict[str, Array]:
    """The fields of some of the rows."""
    shard = {}
    for name, values in fields.items():
        places = _queries(values, spans) if name == "group" else spans
        shard[name] = np.concatenate([values[start:end] for start, end in places])
    return shard


def _queries(sizes: Array, spans: list[Span]) -> list[Span]:
    boundaries = np.concatenate([[0], np.cumsum(sizes)])
    places = np.searchsorted(boundaries, spans)
    if len(cuts := np.asarray(spans)[boundaries[places] != spans]):
        raise LightGBMError(
            f"a partition ends at row {cuts[0]}, inside a query; repartition the data so that "
            "each query is whole"
        )
    return [(int(first), int(end)) for first, end in places]


def joined(spans: list[Span]) -> list[Span]:
    """The same rows, with spans that touch made one."""
    result: list[Span] = []
    for start, end in spans:
        result.append((result.pop()[0] if result and result[-1][1] == start else start, end))
    return result
