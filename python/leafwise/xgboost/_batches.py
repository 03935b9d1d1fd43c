"""Data that comes in batches."""

from __future__ import annotations

import abc
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .. import _native
from .._passes import bin_batches
from .._types import Array
from ._features import Features, stacked
from ._fields import sizes_of_queries
from ._matrix import DMatrix, QuantileDMatrix
from ._storage import Contents


class DataIter(abc.ABC):
    """A source of batches that can be read again from its start. Implement `next` and `reset`.

    Args:
        cache_prefix: A path in whose folder `ExtMemQuantileDMatrix` keeps its bins.
        release_data: It is accepted, and has no effect.
        on_host: It is accepted, and has no effect.
        min_cache_page_bytes: It is accepted, and has no effect.
    """

    __module__ = "leafwise.xgboost.core"

    def __init__(
        self,
        cache_prefix: str | None = None,
        release_data: bool = True,
        *,
        on_host: bool = True,
        min_cache_page_bytes: int | None = None,
    ) -> None:
        self.cache_prefix = cache_prefix

    @abc.abstractmethod
    def reset(self) -> None:
        """Goes back to the first batch."""

    @abc.abstractmethod
    def next(self, input_data: Callable[..., None]) -> bool:
        """Passes on one batch, if any is left.

        Args:
            input_data: A function to call once with the batch, by the keywords of `DMatrix`.

        Returns:
            True, or False once there are no more batches.
        """

    def _batches(self, missing: float, threads: int) -> Iterator[Contents]:
        """One pass. A batch's `qid` stays as it is, since a query may run on into the next."""
        received: list[Contents] = []

        def input_data(*, data: Any, qid: Any = None, **fields: Any) -> None:
            received.append(DMatrix(data, missing=missing, nthread=threads, **fields)._contents)
            if qid is not None:
                received[-1].fields["qid"] = np.array(qid).ravel()

        self.reset()
        while self.next(input_data):
            if len(received) != 1:
                raise ValueError("DataIter.next must call input_data once when it returns True")
            yield received.pop()
        self.reset()

    def _gather(self, missing: float, threads: int) -> Contents:
        """All the batches as one."""
        batches = list(self._batches(missing, threads))
        return _joined(batches, sum(batch.features.height for batch in batches))


def _joined(batches: list[Contents], rows: int) -> Contents:
    if not batches:
        raise ValueError("the DataIter gave no batch")
    first = batches[0]
    if any(batch.names != first.names for batch in batches):
        raise ValueError("every batch must have the same columns, in the same order")
    if any(batch.fields.keys() != first.fields.keys() for batch in batches):
        raise ValueError("every batch must come with the same fields (label, weight and so on)")
    fields = {
        name: np.concatenate([each.fields[name] for each in batches]) for name in first.fields
    }
    if "qid" in fields:
        fields["group"] = sizes_of_queries(fields.pop("qid"), rows)
    features = stacked([batch.features for batch in batches])
    return replace(first, features=features, fields=fields)


class ExtMemQuantileDMatrix(QuantileDMatrix):
    """A matrix that holds one batch of a `DataIter` at a time, and reads them all when it must.

    Its bins lie in a temporary file in the folder of the iterator's `cache_prefix`, if it has one.

    Args:
        data: The `DataIter`.
        missing: A value that counts as missing, as NaN always does.
        nthread: Threads for reading the data. None takes the setting of `set_config`.
        max_bin: The most bins for a feature. None takes that of `ref`, or of the parameters.
        ref: The training matrix, if this one should have its cuts.
        enable_categorical: It has no effect: category and text columns are always categorical.
        max_quantile_batches: It is accepted, and has no effect.
        cache_host_ratio: It is accepted, and has no effect.
    """

    __module__ = "leafwise.xgboost.core"

    def __init__(
        self,
        data: DataIter,
        *,
        missing: float | None = None,
        nthread: int | None = None,
        max_bin: int | None = None,
        ref: DMatrix | None = None,
        enable_categorical: bool = False,
        max_quantile_batches: int | None = None,
        cache_host_ratio: float | None = None,
    ) -> None:
        if not isinstance(data, DataIter):
            raise TypeError(f"data must be a DataIter, not a {type(data).__name__}")
        self._source, self._rows = data, 0
        super().__init__(data, missing=missing, nthread=nthread, max_bin=max_bin, ref=ref)

    def _read(self, data: Any) -> Contents:
        """The fields, with the columns of the features but none of their rows."""
        emptied = []
        for batch in self._source._batches(self.missing, self.nthread):
            self._rows += batch.features.height
            emptied.append(replace(batch, features=batch.features.take(np.arange(0))))
        return _joined(emptied, self._rows)

    def _parts(self) -> Iterator[Features]:
        rows = 0
        for batch in self._source._batches(self.missing, self.nthread):
            rows += batch.features.height
            yield batch.features
        if rows != self._rows:
            raise ValueError(f"the DataIter gave {self._rows} rows at first, and now {rows}")

    def _bin(
        self, params: _native.Params, reference: _native.Dataset | None, width: int
    ) -> _native.Dataset:
        prefix = getattr(self._source, "cache_prefix", None)
        return bin_batches(
            lambda: self._tables(True, width),
            params,
            None,
            self._categorical(),
            reference,
            num_rows=self._rows,
            cache_dir=None if prefix is None else os.path.dirname(prefix) or ".",
        )

    def _weighted_sample(self, weights: Array, params: _native.Params) -> tuple[Features, Array]:
        rows, parts, start = _native.weighted_rows(weights, params).astype(np.intp), [], 0
        for part in self._parts():
            first, last = np.searchsorted(rows, [start, start + part.height])
            parts.append(part.take(rows[first:last] - start))
            start += part.height
        return stacked(parts), weights[rows]

    def _features(self) -> Features:
        return stacked(list(self._parts()))

    def num_row(self) -> int:
        """Counts the rows.

        Returns:
            The number of rows.
        """
        return self._rows
