"""Compares held-out loss and time with those of CatBoost at its defaults, on real tables.

Loss is RMSE or log loss on a random quarter of the rows. Each cell is a learner's loss over
CatBoost's and, in brackets, CatBoost's time over its own. Means are geometric. The automatic mode
was tuned on every second table, so the two halves are reported apart. `--tuned` adds the losses
that `tuned.py` found, which have no time.
"""

import json
import math
from functools import partial
from pathlib import Path

import harness
import tables
from learners import LEARNERS
from tables import Problem

Ratios = tuple[float, float]
"""Loss and speed, against CatBoost's."""
Row = dict[str, Ratios]
TUNED = "LightGBM with Optuna"


def measure(learner: str, train: Problem, test: Problem) -> tuple[float, float]:
    seconds, predict = harness.timed(partial(LEARNERS[learner], train), most=1)
    return test.loss(predict), seconds


def means(pairs: list[Ratios]) -> Ratios:
    losses, speeds = zip(*pairs)
    return harness.geometric_mean(losses), harness.geometric_mean(speeds)


def times(speed: float) -> str:
    return "untimed" if math.isnan(speed) else f"{speed:.1f}x"


def compare(problem: Problem, learners: list[str], splits: int, tuned: list[float]) -> Row:
    ratios: dict[str, list[Ratios]] = {learner: [] for learner in learners}
    for split, (train, test) in enumerate(map(problem.split, range(splits))):
        their_loss, their_seconds = measure("CatBoost", train, test)
        for learner in learners:
            is_run = learner != TUNED
            loss, seconds = measure(learner, train, test) if is_run else (tuned[split], math.nan)
            ratios[learner].append((loss / their_loss, their_seconds / seconds))
    return {learner: means(pairs) for learner, pairs in ratios.items()}


def summarise(halves: dict[str, list[Row]], learners: list[str]) -> Row:
    """Prints each learner's figures, and returns the timed ones' means over all tables."""
    table = harness.Table("Learner", "Tables", "Loss", "Wins", "Worst", "Speed", "Slowest")
    everything = [row for rows in halves.values() for row in rows]
    for learner in learners:
        for name, rows in (halves | {"all": everything}).items():
            pairs = [row[learner] for row in rows]
            (loss, speed), (losses, speeds) = means(pairs), zip(*pairs)
            wins = f"{sum(each < 1 for each in losses)} of {len(rows)}"
            cells = f"{loss:.3f}", wins, f"{max(losses):.3f}", times(speed), times(min(speeds))
            table.row(learner, name, *cells)
    timed = (learner for learner in learners if learner != TUNED)
    return {learner: means([row[learner] for row in everything]) for learner in timed}


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--splits", type=int, default=3, help="random splits of each table")
    usual = "quick,standard,best,LightGBM,XGBoost"
    parser.add_argument("--learners", default=usual, help=f"some of {','.join(LEARNERS)}")
    parser.add_argument("--json", type=Path, help="also write the means here, for chart.py")
    parser.add_argument("--tuned", type=Path, help="the file that tuned.py wrote")
    options = parser.parse_args()
    tuned = json.loads(options.tuned.read_text()) if options.tuned else {}
    learners = options.learners.split(",") + [TUNED] * bool(tuned)
    print(harness.describe_machine(["catboost", "lightgbm", "xgboost", "xgboost-cpu"]), end="\n\n")
    # Imports and first calls are not timed.
    for learner in {"CatBoost", *learners} - {TUNED}:
        LEARNERS[learner](tables.load(tables.paths()["wine"]).rows(slice(50)))
    table = harness.Table("Table", "Half", *learners)
    halves: dict[str, list[Row]] = {}
    for number, (name, path) in enumerate(tables.paths().items()):
        if harness.is_selected(name, options.rows):
            problem, half = tables.load(path), "tuned" if number % 2 else "not tuned"
            problem = problem.rows(slice(1000)) if options.quick else problem
            row = compare(problem, learners, options.splits, tuned.get(name, []))
            halves.setdefault(half, []).append(row)
            table.row(name, half, *(f"{loss:.3f} ({times(speed)})" for loss, speed in row.values()))
    print()
    overall = summarise(halves, learners)
    if options.json:
        options.json.write_text(json.dumps(overall))


if __name__ == "__main__":
    main()
