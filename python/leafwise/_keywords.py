"""Keyword arguments: showing editors those that `**kwargs` takes, and explaining wrong ones."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from ._fixes import Fixes

_Function = TypeVar("_Function", bound=Callable[..., Any])


def typed_as(template: _Function) -> Callable[[Callable[..., Any]], _Function]:
    """Gives a function the signature of `template`, which names keywords that it takes too.

    Editors and type checkers read that from this annotation, and notebooks from `__signature__`.
    """

    def mark(function: Any) -> Any:
        function._template = template
        # scikit-learn takes all that `__init__` names as parameters, so its class shows these.
        if function.__name__ != "__init__":
            function.__signature__ = _full_signature(function)
        return function

    return mark


def _full_signature(function: Any) -> inspect.Signature:
    own = inspect.signature(function)
    merged = {**inspect.signature(function._template).parameters, **own.parameters}
    return own.replace(parameters=sorted(merged.values(), key=lambda each: each.kind))


class ConstructorSignature:
    """A class's `__signature__`, if its constructor is `typed_as` another."""

    def __get__(self, instance: object, owner: Any) -> inspect.Signature | None:
        if not hasattr(owner.__init__, "_template"):
            return None
        full = _full_signature(owner.__init__)
        return full.replace(parameters=list(full.parameters.values())[1:])


def explains_keywords(fixes: Fixes) -> Callable[[_Function], _Function]:
    """Adds the fix to Python's error for an unknown keyword, and leaves the signature as it is."""

    def wrap(function: _Function) -> _Function:
        signature = inspect.signature(function)

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            for name in kwargs:
                if name not in signature.parameters and (fix := fixes.of(name)):
                    raise TypeError(
                        f"{function.__qualname__}() got an unexpected keyword argument "
                        f"{name!r}; {fix}"
                    )
            return function(*args, **kwargs)

        # `inspect.getfullargspec` does not look through wrappers.
        vars(call)["__signature__"] = signature
        return cast(_Function, call)

    return wrap
