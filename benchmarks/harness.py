"""What every benchmark shares: its options, the clock, and a Markdown table of results."""

import argparse
import gc
import importlib.metadata
import math
import os
import platform
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[1]
SHARED_DATA = ROOT.parent / "shared" / "data"

T = TypeVar("T")
Work = Callable[[], Any]
Comparison = tuple[Work, Work, Callable[[Any], str]]
"""The work with leafwise, the usual way, and what to say of either's result."""


def options(description: str | None) -> argparse.ArgumentParser:
    """A parser with `--quick` and row filters, to which a benchmark may add its own options."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("rows", nargs="*", help="run only the rows that match these patterns")
    parser.add_argument("--quick", action="store_true", help="less work, for a check that it runs")
    return parser


def is_selected(name: str, patterns: Sequence[str]) -> bool:
    return not patterns or any(re.search(pattern, name, re.IGNORECASE) for pattern in patterns)


def timed(work: Callable[[], T], budget: float = 1.0, most: int = 7) -> tuple[float, T]:
    """The least seconds that `work` takes, and its result.

    It runs again, `most` times at most, until `budget` seconds have gone by.
    """
    best, spent = math.inf, 0.0
    gc.collect()
    for _ in range(most):
        start = time.perf_counter()
        result = work()
        elapsed = time.perf_counter() - start
        best, spent = min(best, elapsed), spent + elapsed
        if spent >= budget:
            break
    return best, result


def timed_in_turn(
    works: Sequence[Callable[[], T]], budget: float, most: int
) -> tuple[list[tuple[float, T]], int]:
    """The least seconds that each work takes, with its result, and how many times each ran.

    They take turns, so that each has as many chances at a quiet machine, until `budget` seconds
    have gone by.
    """
    end, runs = time.perf_counter() + budget, 1
    best = [timed(work, most=1) for work in works]
    while runs < most and time.perf_counter() < end:
        again = (timed(work, most=1) for work in works)
        best, runs = [min(pair, key=lambda run: run[0]) for pair in zip(best, again)], runs + 1
    return best, runs


def resident(field: str) -> int:
    """One of this process's memory figures, in bytes."""
    found = re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    assert found is not None
    return int(found[1]) * 1024


class PeakMemory:
    """How far a block raises this process's memory, in `bytes`."""

    def __enter__(self) -> "PeakMemory":
        # This resets the peak to the present size.
        Path("/proc/self/clear_refs").write_text("5")
        self.bytes = -resident("VmRSS")
        return self

    def __exit__(self, *_: object) -> None:
        self.bytes += resident("VmHWM")


def geometric_mean(values: Iterable[float]) -> float:
    logs = [math.log(value) for value in values]
    return math.exp(sum(logs) / len(logs))


def duration(seconds: float | None) -> str:
    """Three significant digits, in a unit that suits."""
    if seconds is None:
        return ""
    unit, scale = next((u, s) for u, s in _UNITS if seconds * s >= 0.9995 or u == "us")
    return f"{seconds * scale:.3g} {unit}"


_UNITS = (("s", 1.0), ("ms", 1e3), ("us", 1e6))


def describe_machine(packages: Sequence[str] = ("lightgbm", "xgboost", "xgboost-cpu")) -> str:
    """The processor, its cores, the instruction level and the peers' versions."""
    # Not at the top, as some benchmarks time the import or choose a build.
    from leafwise import _native

    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    facts = [model[1] if model else platform.processor(), f"{os.cpu_count()} cores"]
    facts.append(_native.simd_level() + " forced" * ("LEAFWISE_SIMD" in os.environ))
    # Of two copies, the first on the path is the one that is imported.
    installed = {d.name.lower(): d.version for d in [*importlib.metadata.distributions()][::-1]}
    return ", ".join(
        facts + [f"{name} {installed[name]}" for name in packages if name in installed]
    )


class Table:
    """Prints a Markdown table a row at a time."""

    def __init__(self, *headings: str) -> None:
        self.row(*headings)
        print("|---" + "|---:" * (len(headings) - 1) + "|")

    def row(self, *cells: object) -> None:
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def compare(rows: Mapping[str, Callable[[], Comparison]], arguments: argparse.Namespace) -> None:
    """Prints the time and the result of each selected row, with leafwise and the usual way."""
    table = Table("Task", "leafwise", "Usual way", "Ratio", "Result", "Usual way's result")
    for name, build in rows.items():
        if is_selected(name, arguments.rows):
            *works, describe = build()
            times, results = zip(*(timed(work, 0.0 if arguments.quick else 2.0) for work in works))
            ratio = f"{times[1] / times[0]:.1f}"
            table.row(name, *map(duration, times), ratio, *map(describe, results))
