"""Times binning plus training beside LightGBM and XGBoost, on all cores.

Each cell is the time and the held-out loss. The ratio is the faster peer's time over leafwise's.
"""

import json
import math
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import pytest

import drawn
import harness
import workloads
from contenders import REFERENCES, RIVALS, Finished, Fit, held_out_loss

Result = tuple[float, float, int]
"""Seconds, the held-out loss, and the number of runs."""
Results = dict[str, dict[str, Result | None]]

LEVELS = ("avx2", "portable")
SECONDS_PER_JOB = 12.0
MOST_RUNS = 9


def measure(
    fits: Sequence[tuple[workloads.Job, Fit | None]], runs: int | None = None
) -> list[Result | None]:
    """Gives each fit the same number of runs: `runs`, or as many as there is time for."""
    works = [fit for _, fit in fits if fit is not None]
    timings, runs = harness.timed_in_turn(
        works, math.inf if runs else SECONDS_PER_JOB, runs or MOST_RUNS
    )

    def result(job: workloads.Job, fit: Fit) -> Result:
        seconds, model = timings.pop(0)
        return (
            fit.seconds if isinstance(fit, Finished) else seconds,
            held_out_loss(job, model),
            runs,
        )

    return [None if fit is None else result(job, fit) for job, fit in fits]


def cell(result: Result | None) -> str:
    return "" if result is None else f"{harness.duration(result[0])} ({result[1]:.4g})"


def load(name: str, make: Callable[[], workloads.Job]) -> workloads.Job | None:
    try:
        return make()
    except pytest.skip.Exception as absent:
        print(f"{name} is left out: {absent}", file=sys.stderr)
        return None


def compare(
    jobs: dict[str, Callable[[], workloads.Job]], libraries: list[str], earlier: Results
) -> Results:
    """Prints a row for each job. One with `earlier` results runs as many times as it did then."""
    contenders = RIVALS | REFERENCES
    table, results = harness.Table("Job", *libraries, "Ratio"), {}
    for name, make in jobs.items():
        if (job := load(name, make)) is not None:
            before = earlier.get(name, {}).get("leafwise")
            fits = [(job, contenders[library](job)) for library in libraries]
            row = dict(zip(libraries, measure(fits, before[2] if before else None)))
            results[name] = row
            table.row(name, *map(cell, row.values()), f"{ratio(row):.1f}" if len(row) > 1 else "")
    return results


def ratio(row: dict[str, Result | None]) -> float:
    seconds = {library: result[0] for library, result in row.items() if result is not None}
    ours = seconds.pop("leafwise")
    return min(time for library, time in seconds.items() if library in RIVALS) / ours


def summarise(label: str, results: Results) -> None:
    ratios = {name: ratio(row) for name, row in results.items()}
    worst = min(ratios, key=ratios.__getitem__)
    mean = harness.geometric_mean(ratios.values())
    print(f"\n{label}: geometric mean {mean:.2f}x; lowest {ratios[worst]:.2f}x ({worst})")


def at_level(level: str, arguments: list[str], results: Results) -> Results:
    """leafwise alone, in a process of its own, since a level is chosen as the library loads."""
    command = [sys.executable, __file__, *arguments, "--again=/dev/stdin", "--json=/dev/stdout"]
    environment = os.environ | {"LEAFWISE_SIMD": level}
    output = subprocess.check_output(command, env=environment, input=json.dumps(results).encode())
    return json.loads(output.splitlines()[-1])


def compare_techniques(scale: float) -> None:
    table = harness.Table("Technique", "With", "Without", "Ratio")
    for name, makers in workloads.techniques(scale).items():
        jobs = (make() for make in makers)
        on, off = measure([(job, RIVALS["leafwise"](job)) for job in jobs])
        assert on is not None and off is not None
        table.row(name, cell(on), cell(off), f"{off[0] / on[0]:.1f}")


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--drawn", type=int, metavar="SEED", help="draw the shapes at random")
    parser.add_argument("--levels", action="store_true", help="also force AVX2 and portable code")
    parser.add_argument("--references", action="store_true", help="add three more libraries")
    parser.add_argument("--techniques", action="store_true", help="time leafwise against itself")
    parser.add_argument("--again", type=Path, help="time leafwise only, as in these results")
    parser.add_argument("--json", type=Path, help="write the results here, for chart.py")
    options = parser.parse_args()
    scale = 0.02 if options.quick else 1.0
    print(harness.describe_machine(), end="\n\n")
    if options.techniques:
        return compare_techniques(scale)

    seed = options.drawn
    jobs = workloads.standard(scale) if seed is None else drawn.jobs(seed, scale)
    jobs = {name: job for name, job in jobs.items() if harness.is_selected(name, options.rows)}
    libraries = [*RIVALS, *(REFERENCES if options.references else ())]
    earlier = json.loads(options.again.read_text()) if options.again else {}
    results = compare(jobs, ["leafwise"] if options.again else libraries, earlier)
    if options.json:
        options.json.write_text(json.dumps(results) + "\n")
    if options.again or not results:
        return
    summarise("Best instructions", results)
    flags = ["--quick"] * options.quick + [f"--drawn={seed}"] * (seed is not None)
    for level in LEVELS if options.levels else ():
        forced = at_level(level, [*options.rows, *flags], results)
        summarise(f"{level} forced", {name: row | forced[name] for name, row in results.items()})


if __name__ == "__main__":
    main()
