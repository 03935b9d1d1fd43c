"""Data that comes in batches."""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ._features import stacked
from ._fields import Fields, sizes_of_queries
from ._matrix import DMatrix, QuantileDMatrix
from ._storage import Contents


class DataIter(abc.ABC):
    """A source of batches that can be read again from its start.

    `next` passes one batch to `input_data`, with the keywords of `DMatrix`, and returns True; it
    returns False once there are no more. The other arguments have no effect.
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
        """Passes on one batch, if any is left."""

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
        if not batches:
            raise ValueError("the DataIter gave no batch")
        names, types = batches[0].names, batches[0].types
        if any(batch.names != names for batch in batches):
            raise ValueError("every batch must have the same columns, in the same order")
        features = stacked([batch.features for batch in batches])
        fields = _joined([batch.fields for batch in batches], features.height)
        return Contents(features, names, types, fields)


def _joined(parts: list[Fields], rows: int) -> Fields:
    if any(part.keys() != parts[0].keys() for part in parts):
        raise ValueError("every batch must come with the same fields (label, weight and so on)")
    fields = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    if "qid" in fields:
        fields["group"] = sizes_of_queries(fields.pop("qid"), rows)
    return fields


class ExtMemQuantileDMatrix(QuantileDMatrix):
    pass
