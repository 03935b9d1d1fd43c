"""Checks that time is linear in the classes, rounds, validation sets and metrics.

Each case runs on one thread at some size and at four times that size, so the ratio should be
about 4. The data is tiny, which leaves any overhead that grows faster in plain view.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import leafwise as lgb
import leafwise.xgboost as xgb
from harness import Table, describe_machine, duration, is_selected, options

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(200, 3)), RNG.normal(size=200)
PARAMS = {"num_threads": 1, "verbosity": -1, "num_leaves": 4, "learning_rate": 0.001}
DART = {"boosting": "dart", "max_drop": 2}


def classes(count: int) -> None:
    rows = np.random.default_rng(0).normal(size=(4000, 5))
    label = np.argsort(np.argsort(rows[:, 0] + rows[:, 1] * rows[:, 2])) * count // 4000
    params = PARAMS | {"objective": "multiclass", "num_class": count, "learning_rate": 0.1}
    lgb.train(params, lgb.Dataset(rows, label), 2).refit(rows, label)


def rounds(count: int, init_score: Any = None, **params: Any) -> None:
    data = lgb.Dataset(X, Y, init_score=init_score)
    lgb.train(PARAMS | params, data, count, [data.create_valid(X, Y, init_score=init_score)])


def updates(between: Callable[[lgb.Booster, int], object], count: int) -> None:
    booster = lgb.Booster(PARAMS, lgb.Dataset(X, Y))
    for done in range(count):
        booster.update()
        between(booster, done)


def xgboost_updates(count: int) -> None:
    data = xgb.DMatrix(X, Y)
    booster = xgb.Booster({"nthread": 1, "eta": 0.001, "max_depth": 2}, [data])
    for done in range(count):
        booster.update(data, done)
        booster.predict(data, iteration_range=(done, done + 1))


def scoring(sets: int = 1, metrics: int = 1) -> None:
    data = lgb.Dataset(X, Y)
    valid = [data.create_valid(X[:20], Y[:20]) for _ in range(sets)]
    feval = [lambda *_, name=str(name): (name, 1.0, True) for name in range(metrics)]
    lgb.train(PARAMS | {"early_stopping_round": 50}, data, 10, valid, feval=[*feval])


CASES: dict[str, tuple[Callable[[int], None], int]] = {
    "classes": (classes, 60),
    "rounds": (rounds, 1000),
    "rounds, most with no split": (partial(rounds, learning_rate=0.01, min_split_gain=0.5), 1000),
    "rounds of DART with an init_score": (partial(rounds, init_score=Y / 10, **DART), 500),
    "rounds of DART with linear leaves": (partial(rounds, linear_tree=True, **DART), 500),
    "updates, predicting one round": (partial(updates, lambda b, n: b.predict(X[:5], n, 1)), 500),
    "updates, predicting one round in leafwise.xgboost": (xgboost_updates, 300),
    "updates, rolling back": (
        partial(updates, lambda b, _: (b.update(), b.rollback_one_iter())),
        250,
    ),
    "updates, editing a leaf": (partial(updates, lambda b, n: b.set_leaf_output(n, 0, 0)), 250),
    "updates, reweighting": (partial(updates, lambda b, n: b.train_set.set_weight(9 + Y)), 250),
    "validation sets": (lambda count: scoring(sets=count), 300),
    "metrics": (lambda count: scoring(metrics=count), 600),
}


def cpu_seconds(work: Callable[[int], None], size: int) -> float:
    start = time.process_time()
    work(size)
    return time.process_time() - start


def main() -> None:
    chosen = options(__doc__).parse_args()
    print(describe_machine(()))
    table = Table("Case", "Size", "Time", "At four times the size", "Ratio")
    for name, (work, size) in CASES.items():
        if is_selected(name, chosen.rows):
            work(4)
            small, large = cpu_seconds(work, size), cpu_seconds(work, 4 * size)
            table.row(name, size, duration(small), duration(large), f"{large / small:.1f}")


if __name__ == "__main__":
    main()
