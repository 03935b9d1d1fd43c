"""Times this build beside another build of leafwise, to check that a change slows nothing.

Each build has a process of its own, and they take turns. The ratio is this build's time over the
other's, and the last column says whether their predictions are the same to the bit.
"""

import hashlib
import math
import multiprocessing
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import harness

MOST_RUNS = 25
SCRATCH = tempfile.TemporaryDirectory()


def import_from(folder: Path) -> None:
    sys.path.insert(0, str(folder))


@lru_cache(maxsize=1)
def works(scale: float) -> dict[str, Callable[[], Callable[[], Any]]]:
    """For each row, a way to make its timed work. Only the two processes may import leafwise."""
    import contenders
    import prediction
    import workloads

    def training(make: Callable[[], workloads.Job]) -> Callable[[], Any]:
        return contenders.lightgbm_style("leafwise", make())

    def predicting(make: Callable[[], prediction.Case]) -> Callable[[], Any]:
        return make().work["leafwise"]

    jobs = workloads.standard(scale)
    del jobs["R"]
    cases = prediction.Bench(0, scale, alone=True).cases(SCRATCH.name)
    return {f"Train: {name}": partial(training, make) for name, make in jobs.items()} | {
        f"Predict: {name}": partial(predicting, make) for name, make in cases.items()
    }


def names(scale: float) -> list[str]:
    return list(works(scale))


@lru_cache(maxsize=1)
def work(scale: float, name: str) -> Callable[[], Any] | None:
    try:
        return works(scale)[name]()
    except pytest.skip.Exception:
        return None


def run(scale: float, name: str) -> tuple[float, str] | None:
    """The seconds of one run and a hash of its predictions, unless its data is absent."""
    if (timed := work(scale, name)) is None:
        return None
    seconds, result = harness.timed(timed, budget=0.03, most=MOST_RUNS)
    predictions = np.asarray(result() if callable(result) else result)
    return seconds, hashlib.sha256(predictions.tobytes()).hexdigest()


def compare(
    builds: list[ProcessPoolExecutor], scale: float, name: str, budget: float
) -> tuple[list[float], bool] | None:
    """Each build's best time, and whether all runs agreed."""
    best, hashes, spent = [math.inf] * 2, set(), 0.0
    for turn in range(2 * MOST_RUNS):
        # A B B A, so that neither build always goes first.
        index = (turn + 1) // 2 % 2
        if (result := builds[index].submit(run, scale, name).result()) is None:
            return None
        best[index], spent = min(best[index], result[0]), spent + max(result[0], 0.1)
        hashes.add(result[1])
        if spent > budget and turn % 4 == 3:
            break
    return best, len(hashes) == 1


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--other", type=Path, required=True, help="the other build's python folder")
    parser.add_argument("--seconds", type=float, default=4.0, help="time to spend on each row")
    options = parser.parse_args()
    scale, spawn = 0.02 if options.quick else 1.0, multiprocessing.get_context("spawn")
    folders = (harness.ROOT / "python", options.other)
    builds = [ProcessPoolExecutor(1, spawn, import_from, (folder,)) for folder in folders]
    print(harness.describe_machine([]), end="\n\n")
    table = harness.Table("Work", "This build", "The other", "Ratio", "Same bits")
    ratios: dict[str, list[float]] = {}
    for name in builds[0].submit(names, scale).result():
        if harness.is_selected(name, options.rows) and (
            result := compare(builds, scale, name, options.seconds)
        ):
            (ours, theirs), agree = result
            ratios.setdefault(name.partition(":")[0], []).append(ours / theirs)
            times = map(harness.duration, (ours, theirs))
            table.row(name, *times, f"{ours / theirs:.3f}", "yes" if agree else "no")
    for kind, values in ratios.items():
        print(f"\n{kind}: geometric mean {harness.geometric_mean(values):.3f}")


if __name__ == "__main__":
    main()
