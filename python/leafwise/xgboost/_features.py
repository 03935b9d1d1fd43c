"""The feature values that a matrix owns: single precision, with NaN for the missing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .. import _input, _log, _native
from .._types import Array
from .config import get_config


@dataclass(frozen=True, eq=False)
class Features:
    """Either a dense matrix of `values`, or sparse rows that `starts` and `columns` place."""

    width: int
    values: Array
    starts: Array | None = None
    columns: Array | None = None
    # The labels of each categorical column, whose values are positions in the list.
    labels: dict[int, list[Any]] = field(default_factory=dict)
    # The kind of each column that holds neither numbers nor plain labels. Times are in seconds.
    kinds: dict[int, str] = field(default_factory=dict)
    # A frame's numbers are labels to a categorical feature, where those of a matrix are codes.
    is_frame: bool = False

    @classmethod
    def of(cls, table: _native.Table, is_sparse: bool, missing: float, threads: int) -> Features:
        if is_sparse:
            starts, columns, values = _native.single_precision_rows(table, missing, threads)
            return cls(table.shape[1], values, starts, columns)
        cells, by_row, labels, kinds = _native.single_precision(table, missing, threads)
        values = cells.reshape(table.shape, order="C" if by_row else "F")
        is_frame = table.names is not None
        return cls(table.shape[1], values, None, None, dict(labels), dict(kinds), is_frame)

    @property
    def height(self) -> int:
        return len(self.values) if self.starts is None else len(self.starts) - 1

    def table(self, names: list[str] | None, width: int = 0) -> _native.Table:
        """The values as the core reads them. Sparse rows are widened to `width`."""
        if self.starts is not None and self.columns is not None:
            shape = (self.height, max(self.width, width))
            table = _native.Table.sparse(True, self.starts, self.columns, self.values, shape)
        elif self.labels or self.kinds:
            sources: list[Any] = list(self.values.T)
            for column, kind in self.kinds.items():
                sources[column] = ("time", sources[column], 1, 1, kind)
            for column, labels in self.labels.items():
                converted = _native.Labels(labels, self.kinds.get(column))
                sources[column] = ("category", self.values[:, column], converted, False)
            table = _native.Table.frame(sources)
        elif self.is_frame:
            table = _native.Table.frame([self.values.T])
        else:
            table = _native.Table.dense(self.values)
        return _native.with_absent_missing(table, names)

    def take(self, rows: Array) -> Features:
        if self.starts is None or self.columns is None:
            return replace(self, values=self.values[rows])
        lengths = np.diff(self.starts)[rows]
        starts = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
        cells = np.arange(starts[-1]) + np.repeat(self.starts[rows] - starts[:-1], lengths)
        return Features(self.width, self.values[cells], starts, self.columns[cells])

    def sparse_parts(self) -> tuple[Array, Array, Array]:
        """The values, columns and row starts of the cells that are not missing."""
        if self.starts is not None and self.columns is not None:
            return self.values, self.columns, self.starts
        present = ~np.isnan(self.values)
        starts = np.concatenate([[0], np.cumsum(present.sum(axis=1), dtype=np.int64)])
        return self.values[present], present.nonzero()[1].astype(np.int32), starts


def stacked(parts: Sequence[Features]) -> Features:
    """The rows of several, whose categories are matched by label."""
    first = parts[0]
    if len({(part.width, *part.labels, *part.kinds.items()) for part in parts}) > 1:
        raise ValueError("every batch must have the same columns, of the same kinds")
    if any(part.starts is not None for part in parts):
        values, columns, starts = zip(*(part.sparse_parts() for part in parts), strict=True)
        ends = np.cumsum(np.concatenate([[0], *map(np.diff, starts)]), dtype=np.int64)
        return Features(first.width, np.concatenate(values), ends, np.concatenate(columns))
    cells = np.concatenate([part.values for part in parts])
    labels = {}
    for column in first.labels:
        codes: dict[Any, int] = {}
        recoded = []
        for part in parts:
            new = [codes.setdefault(label, len(codes)) for label in part.labels[column]]
            old = np.nan_to_num(part.values[:, column], nan=-1).astype(np.intp)
            recoded.append(np.array([*new, np.nan], np.float32)[old])
        cells[:, column], labels[column] = np.concatenate(recoded), list(codes)
    return replace(first, values=cells, labels=labels)


def table_of(data: Any, threads: int) -> _native.Table:
    """The user's features where they lie. As in XGBoost, a vector is one column."""
    if _input.is_pandas(data, "Series"):
        data = data.to_frame()
    elif isinstance(data, list | tuple) and len(data) > 0 and np.isscalar(data[0]):
        data = np.array(data)
    if isinstance(data, np.ndarray) and data.ndim == 1:
        data = data[:, None]
    return _input.as_table(data, threads)


def warn_of_order(data: Any, **fields: Any) -> None:
    """Warns of each pandas field that has the rows of `data` in another order."""
    _log.Logger(get_config()["verbosity"] - 1).warn(_input.index_warnings(data, fields))


def types_of(data: Any, features: Features) -> list[str] | None:
    """XGBoost's name for the type of each of a frame's columns."""
    if not (features.labels or (hasattr(data, "dtypes") and hasattr(data, "columns"))):
        return None
    spelt = [str(dtype).lower() for dtype in getattr(data, "dtypes", [""] * features.width)]
    types = [
        "i" if name.startswith("bool") else "int" if name.startswith(("int", "uint")) else "float"
        for name in spelt
    ]
    return ["c" if column in features.labels else kind for column, kind in enumerate(types)]
