"""A dataset whose rows stay on the workers."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ._partitions import Encode, Source

_FIELDS = ("label", "weight", "group", "init_score")


@dataclass(eq=False)
class Dataset:
    """Like `leafwise.Dataset`, for rows that stay on the workers.

    `label`, `weight`, `init_score` and `group` may be Dask collections, partitioned in any way, or
    ordinary arrays. All but `group` may instead name a column of a frame.

    Args:
        data: A Dask array or data frame.
        label: The target of each row, or a column for each of several targets.
        weight: How much each row counts. None counts all alike.
        group: For ranking, the number of rows in each query, in row order.
        init_score: The raw score that each row starts from, with a column for each class.
        feature_name: A name for each column. "auto" takes those of a frame or a file's header.
        categorical_feature: The names or indices of the categorical columns. "auto" takes a frame's
            text and unordered category columns.
    """

    data: Any
    label: Any = None
    weight: Any = None
    group: Any = None
    init_score: Any = None
    feature_name: Any = "auto"
    categorical_feature: Any = "auto"
    _encode: Encode | None = field(default=None, repr=False, kw_only=True)

    def _source(self) -> Source:
        fields = {name: value for name in _FIELDS if (value := getattr(self, name)) is not None}
        named = {role: name for role, name in fields.items() if isinstance(name, str)}
        for role, name in named.items():
            if role == "group":
                raise ValueError("on Dask, group takes the size of each query, and not a column")
            if name not in getattr(self.data, "columns", ()):
                raise ValueError(f"{role} is {name!r}, but the data has no column of that name")
            fields[role] = self.data[name]
        features = self.data.drop(columns=list({*named.values()})) if named else self.data
        return Source(features, fields, self._encode)
