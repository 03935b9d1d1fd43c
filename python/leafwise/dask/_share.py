"""A worker's share of some data: reading it from whoever holds it, and binning it."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from distributed.protocol import Serialize

from .. import _native
from .._passes import bin_batches
from .._types import Array
from ._partitions import FEATURES, Encode, Partition, Span, cut, overlap
from ._peers import Peers

_FETCH = "leafwise_rows"


@dataclass(frozen=True)
class Shard:
    """The rows of one dataset that a worker takes, and where to find them."""

    num_rows: int
    """Of the whole."""
    spans: list[Span]
    is_shared: bool
    """Whether other workers take the other rows. If not, each takes all of them."""
    columns: dict[str, list[Partition]]
    """The features and each field."""
    query_weights: int | None
    """The length of `weight`, if it has a value for each query."""
    encode: Encode | None
    options: dict[str, Any]


def _held_rows(worker: Any, key: Any, name: str, held: Span, wanted: Span) -> Any:
    if key not in worker.data:
        raise ConnectionError(f"a partition has left the worker at {worker.address}")
    return cut(worker.data[key], name, held, wanted)


def serve_rows(worker: Any) -> None:
    """Let other workers fetch rows of this one's partitions."""

    def fetch(key: Any, name: str, held: Span, wanted: Span) -> Any:
        return Serialize(_held_rows(worker, key, name, held, wanted))

    worker.handlers[_FETCH] = fetch


class Share:
    """A shard on its worker. All workers must call the methods that say so in the same order."""

    def __init__(self, shard: Shard, worker: Any, peers: Peers) -> None:
        self._shard, self._worker, self._peers = shard, worker, peers
        self._is_shared = shard.is_shared and peers.size > 1
        self.spans, self.options, self.query_weights = (
            shard.spans,
            shard.options,
            shard.query_weights,
        )
        self.num_rows = sum(end - start for start, end in shard.spans)
        self.field_names = [name for name in shard.columns if name != FEATURES]

    def _read(self, name: str, spans: list[Span]) -> Iterator[Any]:
        """The rows, a partition at a time. If there are none, it gives one empty part."""
        parts = self._shard.columns[name]
        ends = [part.span[1] for part in parts]
        if not spans:
            yield self._fetch(parts[0], name, (parts[0].span[0],) * 2)
        for span in spans:
            for part in itertools.islice(parts, bisect.bisect(ends, span[0]), None):
                if (wanted := overlap(part.span, span)) is None:
                    break
                yield self._fetch(part, name, wanted)

    def _fetch(self, part: Partition, name: str, wanted: Span) -> Any:
        if part.address is None:
            return cut(part.values, name, part.span, wanted)
        request = {"key": part.key, "name": name, "held": part.span, "wanted": wanted}

        async def fetch() -> Any:
            if part.address == self._worker.address:
                return _held_rows(self._worker, **request)
            rows = await getattr(self._worker.rpc(part.address), _FETCH)(**request)
            # Between workers in one process, the reply arrives still wrapped.
            return rows.data if isinstance(rows, Serialize) else rows

        return self._peers.wait_for(fetch())

    def features(self) -> Iterator[Any]:
        return self._read(FEATURES, self.spans)

    def field(self, name: str, spans: list[Span]) -> Array:
        return np.concatenate([np.asarray(part) for part in self._read(name, spans)])

    def fields(self, names: Iterable[str]) -> dict[str, Array]:
        """These rows' fields, ready to train on. All workers call it."""
        fields = {name: self.field(name, self.spans) for name in names}
        return self._shard.encode(fields, self.gather) if self._shard.encode else fields

    def gather(self, value: Any) -> list[Any]:
        """The value of each worker that shares the data. All workers call it."""
        return self._peers.gather(value) if self._is_shared else [value]

    def in_row_order(self, values: list[Any]) -> list[tuple[int, Any]]:
        """Every worker's value for each of its spans, after that span's first row. All workers call
        it."""
        own = [(span[0], value) for span, value in zip(self.spans, values, strict=True)]
        return sorted(itertools.chain(*self.gather(own)), key=lambda pair: pair[0])

    def number_items(self, first_rows: Array) -> tuple[list[Span], int]:
        """Numbers things that lie in row order, such as queries, given where this worker's start
        among its rows. Gives those in each span, and the count of all. All workers call it."""
        ends = np.cumsum([end - start for start, end in self.spans])
        counts = np.diff(np.searchsorted(first_rows, ends), prepend=0)
        spans, total = {}, 0
        for row, count in self.in_row_order(counts.tolist()):
            spans[row], total = (total, total + count), total + count
        return [spans[start] for start, _ in self.spans], total

    def sample(self, tables: Iterable[_native.Table], params: _native.Params) -> _native.Sampler:
        """The sample that one machine would take, given a table of each of `features`. All workers
        call it."""
        sampler, samples, tables = _native.Sampler(self._shard.num_rows, params), [], iter(tables)
        for row, end in self.spans:
            while row < end:
                sampler.add(table := next(tables), row)
                row += table.shape[0]
            samples.append(sampler.take_bytes())
        for _, sample in self.in_row_order(samples):
            sampler.merge(sample)
        return sampler

    def binned(
        self,
        batches: Callable[[], Iterable[Any]],
        params: _native.Params,
        reference: _native.Dataset,
    ) -> _native.Dataset:
        """The rows in the bins of a `reference` of no rows, with no fields. All workers call it."""
        if self.num_rows:
            reference = bin_batches(batches, params, reference=reference, num_rows=self.num_rows)
        return (
            _native.share_rows(reference, self._peers, self.spans) if self._is_shared else reference
        )
