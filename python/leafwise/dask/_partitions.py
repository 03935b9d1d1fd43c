"""Runs of rows, as Dask collections hold them and as workers read them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import dask
import numpy as np

from .._types import Array

Span = tuple[int, int]
"""A first row and the row after the last."""

Gather = Callable[[Any], list[Any]]
"""Takes a value from each worker that has a share of some data, and gives all of them to each."""

Encode = Callable[[dict[str, Array], Gather], dict[str, Array]]
"""Turns the fields of a worker's share, as the user gave them, into those that it trains on."""

FEATURES = "data"


@dataclass(frozen=True, eq=False)
class Source:
    """Features in a Dask collection, and their fields by name.

    A field has a value for each row, except `group`, which has the size of each query. It is a Dask
    collection, partitioned in any way, or an ordinary array.
    """

    data: Any
    fields: dict[str, Any]
    encode: Encode | None = None
    may_weigh_queries: bool = False
    """Whether `weight` may have a value for each query instead."""
    options: dict[str, Any] = field(default_factory=dict)
    """What else an interface needs to know of the data on the workers."""


@dataclass(frozen=True)
class Partition:
    """Some rows of the features or of a field: in a worker's memory, or else in `values`."""

    span: Span
    key: Any = None
    address: str | None = None
    values: Any = None


def is_lazy(values: Any) -> bool:
    return bool(dask.is_dask_collection(values)) and hasattr(values, "to_delayed")


def check_features(data: Any) -> None:
    if not is_lazy(data):
        raise TypeError(f"the data must be a Dask array or data frame, not a {type(data).__name__}")
    if data.ndim != 2:
        raise ValueError(f"the data must have 2 dimensions, not {data.ndim}")


def partitions(collection: Any) -> list[Any]:
    """A delayed value for each run of whole rows."""
    if not hasattr(collection, "chunks"):
        return list(collection.to_delayed())
    split = {axis: -1 for axis, count in enumerate(collection.numblocks) if axis and count > 1}
    return list((collection.rechunk(split) if split else collection).to_delayed().ravel())


def count_rows(values: Any, name: str) -> int:
    return int(np.sum(values) if name == "group" else values.shape[0])


def overlap(first: Span, second: Span) -> Span | None:
    start, end = max(first[0], second[0]), min(first[1], second[1])
    return (start, end) if start < end else None


def cut(values: Any, name: str, held: Span, wanted: Span) -> Any:
    """The `wanted` rows of a partition that has the `held` ones."""
    if wanted == held:
        return values
    start, end = wanted[0] - held[0], wanted[1] - held[0]
    if name == "group":
        start, end = np.searchsorted(np.cumsum(np.asarray(values)), [start, end], side="right")
    if getattr(values, "format", "csr") not in ("csr", "csc") and hasattr(values, "tocsr"):
        values = values.tocsr()
    return getattr(values, "iloc", values)[start:end]


def query_starts(values: Any, earlier: Any, name: str, held: Span, rows: list[int]) -> list[int]:
    """The first rows of the queries that start next after each of `rows`, as far as this partition
    of `group` or `qid` tells. `earlier` is the partition before it."""
    values = np.asarray(values).ravel()
    if name == "group":
        starts = np.cumsum(values) - values
    else:
        is_new = earlier is None or np.asarray(earlier).ravel()[-1] != values[0]
        starts = np.flatnonzero(np.concatenate([[is_new], values[1:] != values[:-1]]))
    places = np.searchsorted(starts, np.subtract([held[0], *rows], held[0]))
    return [held[0] + int(starts[place]) for place in places if place < len(starts)]


def joined(spans: list[Span]) -> list[Span]:
    """The same rows, with spans that touch made one and empty ones left out."""
    result: list[Span] = []
    for start, end in spans:
        if start < end:
            result.append((result.pop()[0] if result and result[-1][1] == start else start, end))
    return result
