"""Compares the automatic mode's held-out loss and time with those of CatBoost at its defaults.

Loss is RMSE or log loss on a random quarter of the rows. Each cell is leafwise's loss over
CatBoost's and, in brackets, CatBoost's time over leafwise's. Means are geometric. The recipe was
tuned on the first split of every second table, so the two halves are reported apart.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

import harness
import leafwise

Predictor = Callable[[pd.DataFrame], Any]
Ratios = tuple[float, float]
"""Loss and speed, against CatBoost's."""

# The tables that are not in the folder `tables`, with their label and whether it is a class.
OTHER_TABLES = {
    "adult.csv.gz": (14, True),
    "amazon_access.parquet": ("ACTION", True),
    "california.parquet": ("median_house_value", False),
    "covertype.parquet": ("Cover_Type", True),
}


@dataclass(frozen=True)
class Problem:
    X: pd.DataFrame
    y: Any
    classes: int

    def rows(self, chosen: Any) -> "Problem":
        return Problem(self.X.iloc[chosen], self.y[chosen], self.classes)


def load(path: Path) -> Problem:
    if path.suffix == ".gz":
        table = pd.read_csv(path, header=None, skipinitialspace=True, na_values="?")
    else:
        table = pd.read_parquet(path)
    label, has_classes = OTHER_TABLES.get(path.name, ("target", False))
    y = table.pop(label)
    for name in table:
        if "amazon" in path.name or not pd.api.types.is_numeric_dtype(table[name]):
            # CatBoost takes no missing category.
            texts = table[name].astype(object).fillna("missing").astype(str)
            table[name] = texts.astype("category")
    table = table.rename(columns=str)
    if has_classes or not pd.api.types.is_numeric_dtype(y):
        codes, classes = pd.factorize(y.astype(str), sort=True)
        return Problem(table, codes, len(classes))
    return Problem(table, y.to_numpy(float), 0)


def fit_catboost(train: Problem) -> Predictor:
    import catboost

    kind = catboost.CatBoostClassifier if train.classes else catboost.CatBoostRegressor
    categorical = list(train.X.select_dtypes("category"))
    model = kind(verbose=False, allow_writing_files=False, cat_features=categorical)
    model.fit(train.X, train.y)
    return model.predict_proba if train.classes else model.predict


def fit_leafwise(effort: str, train: Problem) -> Predictor:
    kind = leafwise.LeafwiseClassifier if train.classes else leafwise.LeafwiseRegressor
    model = kind(effort=effort, verbosity=-1).fit(train.X, train.y)
    return model.predict_proba if train.classes else model.predict


def measure(fit: Callable[[Problem], Predictor], train: Problem, test: Problem) -> Ratios:
    seconds, predict = harness.timed(partial(fit, train), most=1)
    if test.classes:
        return metrics.log_loss(test.y, predict(test.X), labels=range(test.classes)), seconds
    return metrics.root_mean_squared_error(test.y, predict(test.X)), seconds


def means(pairs: list[Ratios]) -> Ratios:
    losses, speeds = zip(*pairs)
    return harness.geometric_mean(losses), harness.geometric_mean(speeds)


def compare(problem: Problem, efforts: list[str], splits: int) -> dict[str, Ratios]:
    ratios: dict[str, list[Ratios]] = {effort: [] for effort in efforts}
    for seed in range(splits):
        order = np.random.default_rng(seed).permutation(len(problem.y))
        test, train = map(problem.rows, np.split(order, [len(order) // 4]))
        their_loss, their_seconds = measure(fit_catboost, train, test)
        for effort in efforts:
            loss, seconds = measure(partial(fit_leafwise, effort), train, test)
            ratios[effort].append((loss / their_loss, their_seconds / seconds))
    return {effort: means(pairs) for effort, pairs in ratios.items()}


def summarise(halves: dict[str, list[dict[str, Ratios]]], efforts: list[str]) -> None:
    table = harness.Table("Effort", "Tables", "Loss", "Wins", "Worst", "Speed", "Slowest")
    everything = {"all": [row for rows in halves.values() for row in rows]}
    for effort in efforts:
        for name, rows in (halves | everything).items():
            pairs = [row[effort] for row in rows]
            (loss, speed), (losses, speeds) = means(pairs), zip(*pairs)
            wins = f"{sum(each < 1 for each in losses)} of {len(rows)}"
            times = f"{speed:.1f}x", f"{min(speeds):.1f}x"
            table.row(effort, name, f"{loss:.3f}", wins, f"{max(losses):.3f}", *times)


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--splits", type=int, default=3, help="random splits of each table")
    parser.add_argument("--efforts", default="quick,standard,best", help="those to run")
    options = parser.parse_args()
    efforts, data = options.efforts.split(","), harness.SHARED_DATA
    paths = [*(data / name for name in OTHER_TABLES), *data.glob("tables/*.parquet")]
    print(harness.describe_machine(["catboost"]), end="\n\n")
    table = harness.Table("Table", "Half", *efforts)
    halves: dict[str, list[dict[str, Ratios]]] = {}
    for number, path in enumerate(sorted(paths, key=lambda path: path.name)):
        name, half = path.name.partition(".")[0], "tuned" if number % 2 else "not tuned"
        if harness.is_selected(name, options.rows):
            problem = load(path)
            problem = problem.rows(slice(1000)) if options.quick else problem
            row = compare(problem, efforts, options.splits)
            halves.setdefault(half, []).append(row)
            table.row(name, half, *(f"{loss:.3f} ({speed:.1f}x)" for loss, speed in row.values()))
    print()
    summarise(halves, efforts)


if __name__ == "__main__":
    main()
