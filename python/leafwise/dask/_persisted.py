"""The client's view of data in the workers' memory: where its rows lie, and who takes which."""

from __future__ import annotations

import bisect
import contextlib
import itertools
import time
from typing import Any

import distributed
import numpy as np

from .._native import LightGBMError
from ._partitions import (
    FEATURES,
    Partition,
    Source,
    Span,
    check_features,
    count_rows,
    cut,
    is_lazy,
    joined,
    partitions,
    query_starts,
)
from ._share import Shard

# Seconds to wait for a cluster that has no worker left to get one.
_EMPTY_CLUSTER_SECONDS = 30.0


class WorkerLostError(Exception):
    pass


class Persisted:
    """A source whose partitions have been computed. The client learns only their sizes."""

    def __init__(self, client: Any, source: Source) -> None:
        check_features(source.data)
        self._client, self._source = client, source
        given = {FEATURES: source.data, **source.fields}
        lazy = {name: partitions(values) for name, values in given.items() if is_lazy(values)}
        # One graph, so that what the features and the fields have in common is computed once.
        futures = iter(client.compute(list(itertools.chain(*lazy.values()))))
        self._futures = {name: [next(futures) for _ in parts] for name, parts in lazy.items()}
        counts = {
            name: client.map(count_rows, parts, name=name) for name, parts in self._futures.items()
        }
        self._spans = {name: _spans(self._gather(each)) for name, each in counts.items()}
        self._arrays = {
            name: np.asarray(values.compute() if hasattr(values, "dask") else values)
            for name, values in given.items()
            if name not in lazy
        }
        for name, values in self._arrays.items():
            self._spans[name] = [(0, count_rows(np.atleast_1d(values), name))]
        self._num_rows = self._spans[FEATURES][-1][1]
        self._queries = next((name for name in ("group", "qid") if name in given), None)
        self._check_lengths()
        self._addresses: dict[Any, str] = {}

    def _check_lengths(self) -> None:
        if self._num_rows == 0:
            raise LightGBMError("the data has no rows")
        for name, spans in self._spans.items():
            if spans[-1][1] != self._num_rows and not self._is_by_query(name):
                raise LightGBMError(
                    f"{name} covers {spans[-1][1]} rows, but the data has {self._num_rows} rows"
                )

    def _is_by_query(self, name: str) -> bool:
        may_be = name == "weight" and self._source.may_weigh_queries and self._queries is not None
        return may_be and self._spans[name][-1][1] < self._num_rows

    def _gather(self, futures: list[Any]) -> list[Any]:
        _wait(self._client, futures)
        return list(self._client.gather(futures))

    def locate(self) -> set[str]:
        """Find the workers that hold the partitions, once any that were lost are computed again."""
        futures = list(itertools.chain(*self._futures.values()))
        _wait(self._client, futures)
        holders = self._client.who_has(futures)
        if not all(holders.get(future.key) for future in futures):
            raise WorkerLostError("a partition was lost")
        self._addresses = {future.key: min(holders[future.key]) for future in futures}
        return set(self._addresses.values())

    def rows_by_holder(self) -> dict[str, list[Span]]:
        """The rows of the features that each worker holds. A query goes with its first row."""
        parts = self._partitions(FEATURES, [])
        spans = self._with_whole_queries([part.span for part in parts])
        rows: dict[str, list[Span]] = {}
        for part, span in zip(parts, spans):
            if span[0] < span[1]:
                rows.setdefault(str(part.address), []).append(span)
        return {address: joined(spans) for address, spans in rows.items()}

    def equal_shares(self, count: int) -> list[list[Span]]:
        """One run of rows for each of `count` workers, unless its share is empty."""
        limits = [self._num_rows * worker // count for worker in range(count + 1)]
        spans = self._with_whole_queries(list(itertools.pairwise(limits)))
        return [joined([span]) for span in spans]

    def all_rows(self) -> list[Span]:
        return [(0, self._num_rows)]

    def _with_whole_queries(self, spans: list[Span]) -> list[Span]:
        """Moves each limit between two spans on to the next row that starts a query."""
        if (name := self._queries) is None:
            return spans
        limits = [start for start, _ in spans]
        if name in self._arrays:
            found = [query_starts(self._arrays[name], None, name, (0, self._num_rows), limits)]
        else:
            tasks, earlier = [], None
            for future, held in zip(self._futures[name], self._spans[name]):
                if held[0] < held[1]:
                    first, end = (bisect.bisect_left(limits, row) for row in held)
                    arguments = (future, earlier, name, held, limits[first:end])
                    tasks.append(self._client.submit(query_starts, *arguments))
                    earlier = future if name == "qid" else None
            found = self._gather(tasks)
        starts = sorted(itertools.chain(*found, [self._num_rows]))
        return [
            (starts[bisect.bisect_left(starts, start)], starts[bisect.bisect_left(starts, end)])
            for start, end in spans
        ]

    def shard(self, spans: list[Span], is_shared: bool = True) -> Shard:
        """How a worker reads these rows. It has all of them unless the data `is_shared`."""
        columns = {name: self._partitions(name, spans) for name in self._spans}
        source, is_by_query = self._source, "weight" in columns and self._is_by_query("weight")
        weights = self._spans["weight"][-1][1] if is_by_query else None
        return Shard(
            self._num_rows, spans, is_shared, columns, weights, source.encode, source.options
        )

    def _partitions(self, name: str, wanted: list[Span]) -> list[Partition]:
        """Every partition of a collection, or the `wanted` rows of an ordinary array."""
        if name in self._arrays:
            values, (whole,) = self._arrays[name], self._spans[name]
            spans = [whole] if self._is_by_query(name) else wanted or [(0, 0)]
            return [Partition(span, values=cut(values, name, whole, span)) for span in spans]
        return [
            Partition(span, future.key, self._addresses[future.key])
            for future, span in zip(self._futures[name], self._spans[name])
            if span[0] < span[1]
        ]


def _spans(counts: list[int]) -> list[Span]:
    return list(itertools.pairwise([0, *itertools.accumulate(counts)]))


def _wait(client: Any, futures: list[Any]) -> None:
    """Wait until Dask has computed the futures, or computed them again."""
    last_had_workers = time.monotonic()
    while not all(future.done() for future in futures):
        with contextlib.suppress(distributed.TimeoutError, distributed.CancelledError):
            distributed.wait(futures, timeout=1)
        if client.nthreads():
            last_had_workers = time.monotonic()
        elif time.monotonic() > last_had_workers + _EMPTY_CLUSTER_SECONDS:
            raise LightGBMError("the cluster has no workers")
    for future in futures:
        if future.status == "error":
            future.result()
        if future.cancelled():
            raise LightGBMError(
                "a worker was lost with a partition that Dask cannot compute again; read the data "
                "from storage instead of scattering it"
            )
