"""Pickles of classes that report another library's module, which must still name leafwise."""

from __future__ import annotations

import copyreg
from functools import cache
from typing import Any

from ._callers import is_called_from
from ._libraries import LIBRARIES


def keep_own_name(kind: type, library: str) -> None:
    """Makes the instances of an aliased class open as ours where there is no alias."""

    def reduce(instance: Any) -> tuple[Any, ...]:
        if is_called_from("sklearn2pmml", "sklearn2pmml"):
            from . import _pmml

            return kind, (), _pmml.state_of(instance)
        return _new, (kind.__name__, library), instance.__getstate__()

    copyreg.pickle(kind, reduce)


@cache
def renamed(name: str, library: str) -> type:
    """A subclass of one of our classes that differs only in reporting the library's module."""
    module, own = LIBRARIES[library].module_of(name), LIBRARIES[library].own_class(name)
    kind = type(name, (own,), {"__module__": module, "__doc__": own.__doc__})

    def reduce(instance: Any) -> tuple[Any, ...]:
        return _new_renamed, (name, library), instance.__getstate__()

    copyreg.pickle(kind, reduce)
    return kind


def _new(name: str, library: str = "lightgbm") -> Any:
    """An empty instance of one of our classes."""
    return object.__new__(LIBRARIES[library].own_class(name))


def _new_renamed(name: str, library: str) -> Any:
    """An empty instance of a `renamed` class."""
    return object.__new__(renamed(name, library))


# Pickles name these functions, so they must not see the private file.
_new.__module__ = _new_renamed.__module__ = "leafwise.compat"
