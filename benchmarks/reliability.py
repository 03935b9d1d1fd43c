"""Checks that memory stays flat, that cost follows the data's size, and that fits share cores.

Each measurement runs in a fresh process. Memory is read from /proc, so this needs Linux.
"""

import ctypes
import multiprocessing
import pickle
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import leafwise as lgb
from harness import Table, describe_machine, duration, is_selected, options, timed

SPAWN = multiprocessing.get_context("spawn")


def mebibytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024


def in_fresh_process(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, SPAWN) as pool:
        return pool.submit(work, *arguments).result()


def problem(rows: int, columns: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns), dtype=np.float32)
    return X, X[:, 0] * X[:, 1] + np.sin(3 * X[:, 2]) + rng.normal(size=rows)


def memory_over_cycles(cycles: int) -> list[float]:
    """Resident memory after a tenth, a half and all of the cycles."""
    import pandas as pd

    X, y = problem(1000, 8)
    readings = []
    for cycle in range(1, cycles + 1):
        frame = pd.DataFrame(X).assign(kind=pd.Categorical(np.where(X[:, 0] > 0, "a", "b")))
        data = lgb.Dataset(frame, y)
        valid = data.create_valid(frame[:200], y[:200])
        booster = lgb.train({"early_stopping_round": 3, "num_leaves": 8}, data, 5, valid)
        pickle.loads(pickle.dumps(booster)).predict(frame)
        booster.predict(frame[:20], pred_contrib=True)
        if cycle in (cycles // 10, cycles // 2, cycles):
            readings.append(mebibytes("VmRSS"))
    return readings


def cost(rows: int, columns: int) -> tuple[float, float]:
    """The seconds and the extra peak memory of binning, 30 rounds and predicting."""
    X, y = problem(rows, columns)

    def work(X: Any = X, y: Any = y) -> None:
        lgb.train({}, lgb.Dataset(X, y), 30).predict(X)

    work(X[:500, :3], y[:500])  # Loads the code, which is no part of the cost.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = mebibytes("VmRSS")
    work()
    peak = mebibytes("VmHWM") - before
    return timed(work, budget=1.0, most=3)[0], peak


_problem: tuple[Any, Any]


def load(rows: int) -> None:
    global _problem
    _problem = problem(rows, 28)


def fit(rounds: int) -> None:
    lgb.train({}, lgb.Dataset(*_problem), rounds)


def four_fits(rows: int, rounds: int) -> list[float]:
    """The seconds of four fits that each ask for every core: in turn, in threads, in processes."""
    load(rows)
    seconds = [timed(lambda: list(map(fit, [rounds] * 4)), 2, 3)[0]]
    for pool in (ThreadPoolExecutor(4), ProcessPoolExecutor(4, SPAWN, load, (rows,))):
        with pool:
            list(pool.map(time.sleep, [0.5] * 4))  # Starts every worker.
            seconds.append(timed(lambda p=pool: list(p.map(fit, [rounds] * 4)), 2, 3)[0])
    return seconds


def main() -> None:
    chosen = options(__doc__).parse_args()
    cycles, rows = (100, 10_000) if chosen.quick else (2000, 100_000)
    print(describe_machine([]))

    if is_selected("memory", chosen.rows):
        print()
        table = Table("Fit and predict cycles", "Resident memory")
        readings = in_fresh_process(memory_over_cycles, cycles)
        for count, reading in zip((cycles // 10, cycles // 2, cycles), readings):
            table.row(f"{count:,}", f"{reading:.1f} MiB")

    if is_selected("scaling", chosen.rows):
        print()
        table = Table("Rows x columns", "Time", "Ratio", "Extra memory", "Ratio")
        base = in_fresh_process(cost, rows, 28)
        for shape in ((rows, 28), (10 * rows, 28), (rows, 280)):
            seconds, peak = base if shape == (rows, 28) else in_fresh_process(cost, *shape)
            ratios = f"{seconds / base[0]:.1f}", f"{peak / base[1]:.1f}"
            table.row(
                "{:,} x {}".format(*shape),
                duration(seconds),
                ratios[0],
                f"{peak:.0f} MiB",
                ratios[1],
            )

    if is_selected("sharing", chosen.rows):
        print()
        table = Table("Four fits of", "In turn", "In threads", "In processes")
        for size, rounds in ((rows // 10, 100), (rows, 50)):
            in_turn, *at_once = four_fits(size, rounds)
            cells = [f"{duration(seconds)} ({seconds / in_turn:.2f}x)" for seconds in at_once]
            table.row(f"{size:,} x 28, {rounds} rounds", duration(in_turn), *cells)


if __name__ == "__main__":
    main()
