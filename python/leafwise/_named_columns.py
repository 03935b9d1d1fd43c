"""Labels, weights and the like that are given as the name of a column of the data."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from . import _input, _native

# The parameters by which the reader of text files takes a column.
FILE_PARAMETERS = {
    "label": "label_column",
    "y": "label_column",
    "weight": "weight_column",
    "group": "group_column",
}


def column_values(data: Any, role: str, given: Any) -> Any:
    """`given`, or the column of `data` that it names. `role` is the argument that it came as."""
    if not isinstance(given, str):
        return given
    if _input.is_pandas(data) and role != "group":
        _check_name(data.columns, role, given)
        return data[given]
    table = _input.as_table(data) if _may_be_frame(data) else None
    if table is None or table.names is None:
        raise ValueError(f"{role} names a column, which needs the data as a frame; give its values")
    _check_name(table.names, role, given)
    if role == "group":
        return table.query_sizes(given)
    if isinstance(data, list | tuple):
        return [row.get(given) for row in data]
    if isinstance(data, Mapping) or hasattr(type(data), "columns"):
        return data[given]
    return table.column_codes(given) if role == "groups" else table.column_numbers(given)


def _may_be_frame(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return len(data) > 0 and isinstance(data[0], Mapping)
    return (
        isinstance(data, Mapping | _native.Table) or _input.is_pandas(data) or _input.is_arrow(data)
    )


def _check_name(names: Collection[Any], role: str, name: str) -> None:
    if name not in names:
        raise ValueError(f"{role} is {name!r}, but the data has no column of that name")


def without(table: _native.Table, names: Collection[str]) -> _native.Table:
    """The columns that are left as features."""
    if not names:
        return table
    if table.names is not None and set(table.names) <= set(names):
        raise ValueError(f"the data has no features besides {sorted(names)}")
    return table.without_columns(list(names))
