"""Finds out which tool is at work, for two that offer no other way to tell."""

from __future__ import annotations

import inspect
import sys


def is_called_from(package: str, function: str | None = None) -> bool:
    """Whether code of this package is on the stack: any, or a function of this name."""
    frame = inspect.currentframe() if package in sys.modules else None
    while frame is not None:
        is_its = str(frame.f_globals.get("__name__")).partition(".")[0] == package
        if is_its and function in (None, frame.f_code.co_name):
            return True
        frame = frame.f_back
    return False
