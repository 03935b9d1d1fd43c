"""Where messages go: `print` and `warnings`, or the logger that the user registered."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any

_PACKAGE_FOLDER = os.path.dirname(__file__) + os.sep


class LGBMDeprecationWarning(FutureWarning):
    """Warns of an argument or behaviour that is on its way out."""


class _Console:
    def info(self, message: str) -> None:
        try:
            print(message)
        except UnicodeEncodeError as error:
            # Windows gives redirected output a code page, which lacks most scripts.
            encoding = getattr(sys.stdout, "encoding", None) or error.encoding
            print(message.encode(encoding, "backslashreplace").decode(encoding))

    def warning(self, message: str) -> None:
        # Point at the user's own line, however deep in the package the warning arose.
        level = 1
        frame: FrameType | None = sys._getframe()
        while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE_FOLDER):
            frame, level = frame.f_back, level + 1
        warnings.warn(message, stacklevel=level)


_sink: tuple[Any, str, str] = (_Console(), "info", "warning")


def register_logger(
    logger: Any, info_method_name: str = "info", warning_method_name: str = "warning"
) -> None:
    """Send all messages and warnings to a logger, in place of `print` and `warnings`.

    Args:
        logger: Any object with the two methods, such as a `logging.Logger`.
        info_method_name: The name of the method that takes a message.
        warning_method_name: The name of the method that takes a warning.
    """
    for name in (info_method_name, warning_method_name):
        if not callable(getattr(logger, name, None)):
            raise TypeError(
                f"the logger needs methods named '{info_method_name}' and "
                f"'{warning_method_name}', but has no '{name}'"
            )
    global _sink
    _sink = (logger, info_method_name, warning_method_name)


def info(message: str) -> None:
    getattr(_sink[0], _sink[1])(message)


def warn(message: str) -> None:
    getattr(_sink[0], _sink[2])(message)


class Logger:
    """One fit's warnings: each is given once, and none when its verbosity is negative."""

    def __init__(self, verbosity: int = 0, emit: Callable[[str], None] = warn) -> None:
        self.verbosity, self._emit = verbosity, emit
        self._said: set[str] = set()

    def warn(self, messages: Iterable[str]) -> None:
        for message in messages:
            if self.verbosity >= 0 and message not in self._said:
                self._said.add(message)
                self._emit(message)
