"""The core's errors, under the type that XGBoost's users catch."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from .._native import LightGBMError

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class XGBoostError(ValueError):
    """Data, parameters or a model that the engine cannot use."""

    __module__ = "leafwise.xgboost.core"


def translated(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Makes a function that calls the core raise `XGBoostError`."""

    @functools.wraps(function)
    def call(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        try:
            return function(*args, **kwargs)
        except LightGBMError as error:
            raise XGBoostError(str(error)) from None

    return call
