"""Python objects in a column or among category labels, as the text or number they stand for."""

from __future__ import annotations

import datetime
import decimal
import enum
import numbers
from typing import Any

import numpy as np

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)
_MISSING_TYPES = ("NAType", "NaTType", "MaskedConstant")
_SECOND = np.timedelta64(1, "s")


def plain(value: Any) -> tuple[Any, str | None]:
    """The text, number or None that `value` stands for, and its column kind if that is special.

    Times become seconds, except that a period gives its ordinal and its frequency. An object that
    stands for nothing stays as it is.
    """
    name = type(value).__name__
    if name in _MISSING_TYPES:
        return None, None
    if isinstance(value, np.datetime64):
        return _seconds(value - np.datetime64(0, "s")), "date"
    if isinstance(value, np.timedelta64 | datetime.timedelta):
        return _seconds(value), "duration"
    if isinstance(value, np.bool_ | np.integer):
        return value.item(), None
    if isinstance(value, numbers.Real | decimal.Decimal):
        return float(value), None if isinstance(value, np.floating) else "object"
    if isinstance(value, datetime.datetime):
        if value.utcoffset() is None:
            return _seconds(value.replace(tzinfo=_EPOCH.tzinfo) - _EPOCH), "date"
        return _seconds(value - _EPOCH), "zoned_date"
    if isinstance(value, datetime.date):
        return _seconds(value - _EPOCH.date()), "date"
    if isinstance(value, datetime.time):
        seconds = value.hour * 3600 + value.minute * 60 + value.second
        return seconds + value.microsecond / 1e6, "duration"
    if name == "Period":
        return value.ordinal, value.freqstr
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace"), "object"
    if isinstance(value, enum.Enum):
        return value.name, "object"
    return (str(value) if name in ("Interval", "UUID") else value), "object"


def _seconds(elapsed: Any) -> float | None:
    """Whole seconds plus their fraction, which is how a column of times is rounded too."""
    if isinstance(elapsed, np.timedelta64):
        if np.isnat(elapsed):
            return None
        whole, rest = divmod(elapsed, _SECOND)
        return float(whole + rest / _SECOND)
    nanoseconds = elapsed.microseconds * 1000 + getattr(elapsed, "nanoseconds", 0)
    return float(elapsed.days * 86400 + elapsed.seconds + nanoseconds / 1e9)
