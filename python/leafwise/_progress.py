"""A progress bar that appears once a fit has proved long, and only where someone is watching."""

from __future__ import annotations

import os
import sys
import threading
from time import monotonic
from typing import TextIO

SECONDS_BEFORE_SHOWING = 2.0
SECONDS_BETWEEN_DRAWS = 0.2
_BAR_WIDTH = 20


def _watched_stream() -> TextIO | None:
    """The terminal or notebook cell. Workers get none, as their bars would overwrite each other."""
    processes = sys.modules.get("multiprocessing")
    if processes is not None and processes.parent_process() is not None:
        return None
    if threading.current_thread() is not threading.main_thread():
        return None
    if type(sys.stdout).__module__.startswith("ipykernel"):
        return sys.stdout
    isatty = getattr(sys.stderr, "isatty", None)
    return sys.stderr if isatty is not None and isatty() else None


def _line_width(stream: TextIO) -> int:
    try:
        return (os.get_terminal_size(stream.fileno()).columns or 80) - 1
    except (OSError, ValueError):
        return 100


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


class ProgressBar:
    """Call `draw` whenever `monotonic()` has passed `due`, and `erase` at the end."""

    def __init__(self, wanted: bool) -> None:
        self._started = monotonic()
        self._stream: TextIO | None = None
        self._drawn = 0
        self.due = self._started + SECONDS_BEFORE_SHOWING if wanted else float("inf")

    def draw(self, fraction: float, task: str, note: str = "") -> None:
        self._stream = self._stream or _watched_stream()
        if self._stream is None:
            self.due = float("inf")
            return
        now = monotonic()
        self.due = now + SECONDS_BETWEEN_DRAWS
        bar = ("#" * int(_BAR_WIDTH * fraction)).ljust(_BAR_WIDTH, "-")
        left = (now - self._started) * (1 - fraction) / fraction
        line = f"[{bar}] {task}, {_clock(left)} left{note}"
        # A name with control characters must not steer the terminal.
        line = "".join(c if c.isprintable() else " " for c in line[: _line_width(self._stream)])
        print("\r" + line.ljust(self._drawn), end="", file=self._stream, flush=True)
        self._drawn = len(line)

    def erase(self) -> None:
        if self._drawn:
            print("\r" + " " * self._drawn, end="\r", file=self._stream, flush=True)
            self._drawn = 0
