"""What a `Dataset` knows of each row besides its features."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np

from . import _input, _native
from ._native import LightGBMError

NAMES = ("label", "weight", "group", "position", "init_score")

_Self = TypeVar("_Self", bound="RowFields")


class _Field:
    """A per-row attribute: what the user gave, and after binning what the engine holds."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, dataset: RowFields | None, owner: type) -> Any:
        if dataset is None:
            return self
        if self._name not in dataset._fields and dataset._handle is not None:
            values = dataset.get_field(self._name)
            is_boundaries = self._name == "group" and values is not None
            dataset._fields[self._name] = np.diff(values) if is_boundaries else values
        return dataset._fields.get(self._name)

    def __set__(self, dataset: RowFields, values: Any) -> None:
        if dataset._handle is None:
            dataset._give(self._name, values)
        else:
            dataset.set_field(self._name, values)


class RowFields:
    """The base of `Dataset`."""

    _handle: _native.Dataset | None
    _fields: dict[str, Any]
    version: int

    label = _Field()
    weight = _Field()
    group = _Field()
    position = _Field()
    init_score = _Field()

    def _give(self, name: str, values: Any) -> None:
        """Keep a field until the data is binned."""
        self._fields[name] = values

    def _binned(self, action: str) -> _native.Dataset:
        if self._handle is None:
            raise LightGBMError(f"Cannot {action} before construct dataset; call construct() first")
        return self._handle

    def set_field(self: _Self, field_name: str, data: Any) -> _Self:
        """Set a field of a constructed dataset by its name.

        Args:
            field_name: "label", "weight", "init_score", "group" or "position".
            data: Its values, as the constructor takes them. None clears it.

        Returns:
            The dataset itself.
        """
        store(self._binned(f"set {field_name}"), field_name, data)
        self._fields.pop(field_name, None)
        self.version += 1
        return self

    def get_field(self, field_name: str) -> Any:
        """Read a field of a constructed dataset by its name.

        Args:
            field_name: "label", "weight", "init_score", "group" or "position".

        Returns:
            Its values, or None. "group" gives the boundaries of queries, and "position" numbers the
            positions from 0 in the order in which they first occur.
        """
        handle = self._binned(f"get {field_name}")
        values = handle.field(field_name)
        if values is None:
            return None
        if field_name == "group":
            return np.concatenate([[0], np.cumsum(values)]).astype(np.int32)
        if field_name == "weight":
            return values.astype(np.float32)
        if field_name == "position":
            _, first_rows, places = np.unique(values, return_index=True, return_inverse=True)
            return first_rows.argsort().argsort().astype(np.int32)[places]
        rows = handle.num_rows()
        return values if len(values) == rows else values.reshape((rows, -1), order="F")

    def set_label(self: _Self, label: Any) -> _Self:
        """Set the target of each row.

        Args:
            label: The target of each row, or a column for each of several targets.

        Returns:
            The dataset itself.
        """
        self.label = label
        return self

    def set_weight(self: _Self, weight: Any) -> _Self:
        """Set how much each row counts.

        Args:
            weight: How much each row counts. None counts all alike.

        Returns:
            The dataset itself.
        """
        self.weight = weight
        return self

    def set_init_score(self: _Self, init_score: Any) -> _Self:
        """Set the raw score that each row starts from.

        Args:
            init_score: The raw score that each row starts from, with a column for each class.

        Returns:
            The dataset itself.
        """
        self.init_score = init_score
        return self

    def set_group(self: _Self, group: Any) -> _Self:
        """Set the number of rows in each query.

        Args:
            group: For ranking, the number of rows in each query, in row order.

        Returns:
            The dataset itself.
        """
        self.group = group
        return self

    def set_position(self: _Self, position: Any) -> _Self:
        """Set where each row was displayed.

        Args:
            position: For ranking, where each row was displayed.

        Returns:
            The dataset itself.
        """
        self.position = position
        return self

    def get_label(self) -> Any:
        """Read the labels.

        Returns:
            The target of each row, or None.
        """
        return self.label

    def get_weight(self) -> Any:
        """Read the weights.

        Returns:
            The weight of each row, or None if all are 1.
        """
        return self.weight

    def get_init_score(self) -> Any:
        """Read the initial scores.

        Returns:
            The raw score that each row starts from, or None.
        """
        return self.init_score

    def get_group(self) -> Any:
        """Read the queries.

        Returns:
            The number of rows in each query, or None.
        """
        return self.group

    def get_position(self) -> Any:
        """Read the positions.

        Returns:
            Where each row was displayed, or None.
        """
        return self.position


def store(handle: _native.Dataset, name: str, data: Any) -> None:
    values, columns = (None, 1) if data is None else _input.as_field(name, data)
    if values is not None and columns > 1 and len(values) != columns * handle.num_rows():
        raise LightGBMError(
            f"the length of {name} ({len(values) // columns}) is not the number of rows "
            f"({handle.num_rows()})"
        )
    handle.set_field(name, values, columns)
