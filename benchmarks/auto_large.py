"""The automatic mode on a million rows, beside CatBoost's defaults and a plain fit.

Each fit has a process of its own. Memory is how far the fit raises it above what the data takes.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from multiprocessing import get_context

import pandas as pd

import harness
import workloads
from learners import LEARNERS, estimator
from tables import Problem

FITS = {
    "plain": partial(estimator, "leafwise", "LGBM", verbosity=-1),
    **{name: LEARNERS[name] for name in ("quick", "standard", "CatBoost")},
}
JOBS = {
    "28 numbers": workloads.dense,
    "4 features of categories": partial(workloads.categorical, levels=[10, 100, 1000, 50_000]),
}


def measure(job_name: str, fit: str, rows: int) -> tuple[str, ...]:
    import_module("catboost")
    job = JOBS[job_name](rows)
    train = Problem(pd.DataFrame(job.X), job.y, 2)
    test = Problem(pd.DataFrame(job.X_test), job.y_test, 2)
    with harness.PeakMemory() as memory:
        seconds, predict = harness.timed(partial(FITS[fit], train), most=1)
    predicting, _ = harness.timed(partial(predict, test.X))
    times = map(harness.duration, (seconds, predicting))
    return f"{test.loss(predict):.5f}", *times, f"{memory.bytes / 1e6:.0f} MB"


def main() -> None:
    options = harness.options(__doc__).parse_args()
    rows = 20_000 if options.quick else 1_000_000
    print(harness.describe_machine(["catboost"]), end="\n\n")
    table = harness.Table("Data", "Fit", "Log loss", "Time", f"Predict {rows // 5:,}", "Memory")
    for name, fit in ((name, fit) for name in JOBS for fit in FITS):
        if harness.is_selected(f"{name} {fit}", options.rows):
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                table.row(name, fit, *process.submit(measure, name, fit, rows).result())


if __name__ == "__main__":
    main()
