"""The arguments that every `export` shares."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from . import _native

TableName = str | Sequence[str] | None


def table_parts(table: TableName) -> list[str]:
    """A table's name, after that of its schema if it has one. A dot is part of a name."""
    parts = [] if table is None else list(table) if isinstance(table, list | tuple) else [table]
    if not all(isinstance(part, str) for part in parts):
        raise TypeError(f"table must be a name, or a schema's name and a table's, not {table!r}")
    return [str(part) for part in parts]


def refuse_early_stop(params: dict[str, Any]) -> None:
    """Fails if `predict` would leave trees out under these parameters."""
    if _native.Params({"pred_early_stop": params.get("pred_early_stop", False)})["pred_early_stop"]:
        raise ValueError("an export adds up every tree, so it cannot follow pred_early_stop")
