"""Training jobs of shapes drawn at random. A new seed gives shapes that guided no tuning."""

from collections.abc import Callable
from functools import partial

import numpy as np

import workloads
from workloads import Job

OBJECTIVES = ("binary", "regression", "multiclass", "lambdarank")
KINDS = (*OBJECTIVES, *workloads.CHANGES, "one-hot", "sparse text", "categories")
ROW_BANDS = ((2_000, 20_000), (20_000, 200_000), (200_000, 2_000_000))
COLUMNS = (6, 600)
MOST_VALUES = 40_000_000
LEAVES = (31, 31, 31, 63, 127, 255)


def _between(rng: np.random.Generator, low: float, high: float) -> int:
    """Each order of magnitude is as likely as any other."""
    return round(np.exp(rng.uniform(np.log(low), np.log(high))))


def _shape(
    kind: str, rows: int, width: int, rng: np.random.Generator
) -> tuple[str, Callable[[], Job]]:
    """What the columns are, and a job whose rows have about `width` values each."""
    if kind == "multiclass":
        classes = _between(rng, 3, 10)
        return f"{width}, {classes} classes", partial(workloads.dense, rows, width, kind, classes)
    if kind in OBJECTIVES:
        return f"{width} {kind}", partial(workloads.dense, rows, width, kind)
    if kind == "sparse text":
        words = _between(rng, 2_000, 50_000)
        return f"{words:,} words, {width} a row", partial(workloads.text, rows, words, width)
    if kind == "one-hot":
        levels = [_between(rng, 3, 30) for _ in range(max(2, width // 10))]
        return f"{sum(levels)} one-hot", partial(workloads.categorical, rows, levels, one_hot=True)
    if kind == "categories":
        levels = [_between(rng, 3, rows / 30) for _ in range(max(3, width // 5))]
        return f"{len(levels)} categoricals", partial(workloads.categorical, rows, levels)
    return f"{width} {kind}", partial(workloads.reshaped, rows, kind, width)


def _with_leaves(make: Callable[[], Job], leaves: int) -> Job:
    return make().with_params(num_leaves=leaves)


def jobs(seed: int, scale: float) -> dict[str, Callable[[], Job]]:
    """A job for each kind of data in each band of rows."""
    rng, drawn = np.random.default_rng(seed), {}
    for band in ROW_BANDS:
        for kind in KINDS:
            rows = max(int(scale * _between(rng, *band)), 500)
            width = _between(rng, COLUMNS[0], min(COLUMNS[1], MOST_VALUES / rows))
            columns, make = _shape(kind, rows, width, rng)
            leaves = int(rng.choice(LEAVES))
            drawn[f"{rows:,} x {columns}, {leaves} leaves"] = partial(_with_leaves, make, leaves)
    return drawn
