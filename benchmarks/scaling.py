"""Projects training's speed on many cores from one, and checks the method against real runs.

The workers of each step take turns on one core. The step counts as its slowest worker's time, plus
a measured cost of meeting for each helper. That leaves out memory bandwidth and the traffic between
caches, and it makes all workers share one core's cache. Thread counts that the machine has cores
for are also run for real.
"""

import math
import os
import time

import harness
import workloads
from contenders import Fit, lightgbm_style
from leafwise import _native

THREADS = (2, 4, 8, 16)
JOBS = {
    "1M x 28": (1_000_000, 31),
    "1M x 28, 255 leaves": (1_000_000, 255),
    "100k x 28": (100_000, 31),
    "10k x 28": (10_000, 31),
}


def projected(fit: Fit) -> tuple[float, int]:
    """The seconds that a fit would take with a core for each thread, and its threads' meetings."""
    elapsed = 0.0

    def timed_fit() -> None:
        nonlocal elapsed
        start = time.perf_counter()
        fit()
        elapsed = time.perf_counter() - start

    saved, meetings, meeting_seconds = _native.projected(timed_fit)
    return elapsed - saved + meeting_seconds, meetings


def report(name: str, job: workloads.Job, runs: int, table: harness.Table) -> None:
    """Each figure is the best of `runs`, which take turns."""
    fits = {count: lightgbm_style("leafwise", job, num_threads=count) for count in (1, *THREADS)}
    real = {count: math.inf for count in fits if count <= (os.cpu_count() or 1)}
    projections = dict.fromkeys(THREADS, (math.inf, 0))
    for _ in range(runs):
        for count, fit in fits.items():
            if count in real:
                real[count] = min(real[count], harness.timed(fit, most=1)[0])
            if count in projections:
                projections[count] = min(projections[count], projected(fit))
    for count, (seconds, meetings) in projections.items():
        measured = ["", ""]
        if count in real:
            measured = [f"{real[1] / real[count]:.2f}", f"{seconds / real[count] - 1:+.0%}"]
        gain, each = f"{real[1] / seconds:.2f}", round(meetings / job.rounds)
        table.row(name, harness.duration(real[1]), count, each, gain, *measured)


def main() -> None:
    options = harness.options(__doc__).parse_args()
    print(harness.describe_machine(()), end="\n\n")
    table = harness.Table(
        "Job", "1 thread", "Threads", "Meetings a round", "Projected gain", "Real gain", "Error"
    )
    for name, (rows, leaves) in JOBS.items():
        if harness.is_selected(name, options.rows):
            job = workloads.dense(rows // 50 if options.quick else rows)
            report(name, job.with_params(num_leaves=leaves), 1 if options.quick else 3, table)


if __name__ == "__main__":
    main()
