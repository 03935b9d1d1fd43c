"""The real tables on which models are compared, and their held-out loss."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

from harness import SHARED_DATA

Predictor = Callable[[pd.DataFrame], Any]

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

    def split(self, seed: int) -> tuple["Problem", "Problem"]:
        """Rows to train on, and a random quarter to hold out."""
        order = np.random.default_rng(seed).permutation(len(self.y))
        return self.rows(order[len(order) // 4 :]), self.rows(order[: len(order) // 4])

    def loss(self, predict: Predictor) -> float:
        if self.classes:
            return float(metrics.log_loss(self.y, predict(self.X), labels=range(self.classes)))
        return float(metrics.root_mean_squared_error(self.y, predict(self.X)))


def paths() -> dict[str, Path]:
    """Each table's file, in the order of their names."""
    files = [*(SHARED_DATA / name for name in OTHER_TABLES), *SHARED_DATA.glob("tables/*.parquet")]
    return dict(sorted((path.name.partition(".")[0], path) for path in files))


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
