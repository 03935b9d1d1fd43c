"""Times parameter searches, cross-validation and `import` beside LightGBM, end to end.

The searches are those of examples/searches.py, on the diabetes data with every core.
"""

import runpy
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import lightgbm
from sklearn.datasets import load_diabetes, make_classification

import leafwise
from harness import ROOT, Table, describe_machine, duration, is_selected, options, timed

SEARCHES = runpy.run_path(str(ROOT / "examples" / "searches.py"))["SEARCHES"]


def search(run: Callable[..., Any], trials: int, lgb: Any) -> Callable[[], Any]:
    X, y = load_diabetes(return_X_y=True)
    # The search spreads its fits over the cores, so one thread a fit is LightGBM's best setting.
    model = lgb.LGBMRegressor(verbosity=-1, n_jobs=1)
    SEARCHES["Random search"](model, X[:40], y[:40], 2)  # Starts the workers and their imports.
    return lambda: run(model, X, y, trials)


def cross_validation(rows: int, lgb: Any) -> Callable[[], Any]:
    X, y = make_classification(rows, 28, n_informative=14, random_state=0)
    return lambda: lgb.cv({"objective": "binary", "verbosity": -1}, lgb.Dataset(X, y), nfold=5)


def import_seconds(module: str, runs: int) -> float:
    """The least time that a fresh process takes to import a module once NumPy is loaded."""
    code = (
        f"import time, numpy; start = time.perf_counter(); import {module}; "
        f"{module}.train; print(time.perf_counter() - start)"
    )
    return min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(runs))


def main() -> None:
    chosen = options(__doc__).parse_args()
    trials, rows, runs = (8, 5_000, 1) if chosen.quick else (50, 100_000, 3)
    jobs = {name: partial(search, run, trials) for name, run in SEARCHES.items()}
    jobs[f"cv, 5 folds of {rows:,} x 28"] = partial(cross_validation, rows)

    print(describe_machine(["lightgbm", "scikit-learn", "hyperopt"]), end="\n\n")
    table = Table("Job", "leafwise", "LightGBM", "Ratio")

    def report(name: str, ours: float, theirs: float) -> None:
        table.row(name, duration(ours), duration(theirs), f"{theirs / ours:.1f}")

    for name, prepare in jobs.items():
        if is_selected(name, chosen.rows):
            report(name, *(timed(prepare(lgb), most=runs)[0] for lgb in (leafwise, lightgbm)))
    if is_selected(name := "import, beyond NumPy's", chosen.rows):
        report(name, import_seconds("leafwise", runs), import_seconds("lightgbm", runs))


if __name__ == "__main__":
    main()
