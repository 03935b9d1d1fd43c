"""Measures peak memory beside LightGBM's, and what a second thread gains."""

import subprocess
import sys
from importlib import import_module

import numpy as np
import pandas as pd

import harness
import workloads
from contenders import lightgbm_style
from training import load

MIXED_TYPES = (np.float64, np.float32, np.int32, np.int16, np.int8)
THREADED_JOBS = (
    "1M x 28",
    "1M x 28, 255 leaves",
    "50k x 500",
    "300k x 137 ranking",
    "5,000 x 28, 1,000 rounds",
    "442 x 10, 1,000 rounds",
    "agaricus",
    "california",
    "nhanes",
    "veterans_lung_cancer",
)


def report_peak(module: str, kind: str, rows: int) -> None:
    """Prints how far a fit raises this process's memory above what its data takes."""
    lgb, rng = import_module(module), np.random.default_rng(0)
    X = rng.standard_normal((rows, 30), dtype=np.float32)
    y = X[:, 0] + X[:, 1] * X[:, 2] + rng.standard_normal(rows, dtype=np.float32) > 0
    if kind == "frame":
        X = pd.DataFrame({f"x{i}": (20 * X[:, i]).astype(MIXED_TYPES[i % 5]) for i in range(30)})
    with harness.PeakMemory() as memory:
        lgb.train({"objective": "binary", "verbosity": -1}, lgb.Dataset(X, y), 10)
    print(memory.bytes)


def compare_memory(rows: int) -> None:
    table = harness.Table(f"Peak memory, {rows:,} x 30", "leafwise", "LightGBM", "Share")
    for kind, label in (("array", "From a float32 array"), ("frame", "From a frame of five types")):
        commands = (
            [sys.executable, __file__, "--peak", module, kind, str(rows)]
            for module in ("leafwise", "lightgbm")
        )
        ours, theirs = (int(subprocess.check_output(command)) for command in commands)
        table.row(label, f"{ours / 1e6:.0f} MB", f"{theirs / 1e6:.0f} MB", f"{ours / theirs:.2f}")


def compare_threads(scale: float) -> None:
    table, jobs = harness.Table("Job", "1 thread", "2 threads", "Gain"), workloads.standard(scale)
    for name in THREADED_JOBS:
        if (job := load(name, jobs[name])) is not None:
            fits = [lightgbm_style("leafwise", job, num_threads=threads) for threads in (1, 2)]
            ((one, _), (two, _)), _ = harness.timed_in_turn(fits, 100 * scale, 25)
            table.row(name, harness.duration(one), harness.duration(two), f"{one / two:.2f}")


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--peak", nargs=3, help="measure one fit: a module, array or frame, rows")
    options = parser.parse_args()
    if options.peak:
        return report_peak(options.peak[0], options.peak[1], int(options.peak[2]))
    print(harness.describe_machine(), end="\n\n")
    if harness.is_selected("memory", options.rows):
        compare_memory(100_000 if options.quick else 2_000_000)
    if harness.is_selected("threads", options.rows):
        print()
        compare_threads(0.02 if options.quick else 1.0)


if __name__ == "__main__":
    main()
