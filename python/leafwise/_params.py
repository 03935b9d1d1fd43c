"""Parameter dictionaries, read under any alias. The names come from the core's table."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from . import _native

_TABLE = _native.parameter_table()
_ALIASES = {name: (name, *others) for name, others, _ in _TABLE}
_CANONICAL = {alias: name for name, names in _ALIASES.items() for alias in names}
_SHAPES_DATASET = frozenset(
    alias for name, _, shapes_dataset in _TABLE if shapes_dataset for alias in _ALIASES[name]
)


def canonical(name: str) -> str:
    """The main name of a parameter. An unknown name is its own."""
    return _CANONICAL.get(name, name)


def aliases(name: str) -> tuple[str, ...]:
    """All names of a parameter, the main one first."""
    return _ALIASES.get(canonical(name), (name,))


def lookup(params: Mapping[str, Any], name: str, default: Any = None) -> Any:
    """The value given for a parameter. Its main name wins over its aliases."""
    for alias in aliases(name):
        if params.get(alias) is not None:
            return params[alias]
    return default


def without(params: Mapping[str, Any], *names: str) -> dict[str, Any]:
    """A copy that has none of these parameters, under any of their names."""
    unwanted = {canonical(name) for name in names}
    return {key: value for key, value in params.items() if canonical(key) not in unwanted}


def canonicalised(params: Mapping[str, Any], name: str, default: Any = None) -> dict[str, Any]:
    """A copy that has this parameter under its main name alone."""
    return {**without(params, name), canonical(name): lookup(params, name, default)}


def merged(params: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy in which `changes` replace the same parameters, however those were spelt."""
    given = {key: value for key, value in changes.items() if value is not None}
    return {**without(params, *given), **given}


def of_dataset(params: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that decide how data is read and binned."""
    return {key: value for key, value in params.items() if key in _SHAPES_DATASET}


def copied(params: Mapping[str, Any] | None) -> dict[str, Any]:
    """A copy that later changes to the user's dictionary, or to what it holds, leave alone."""
    items = dict(params or {}).items()
    return {key: value.copy() if type(value) in (list, dict) else value for key, value in items}


def is_known(name: str) -> bool:
    return name in _CANONICAL
