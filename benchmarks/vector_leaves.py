"""Vector leaves against a tree for each class: the time to reach the same held-out log loss.

That loss is the least that a tree for each class reaches at the default parameters. Each contender
is timed for the rounds that it needs to get there, at those parameters and at whichever of four
settings gets it there soonest. Figures are means over three random splits.
"""

from functools import partial
from typing import Any

import numpy as np

import harness
import leafwise as lgb
import tables
from tables import Problem

CONTENDERS: dict[str, dict[str, Any]] = {
    "A tree for each class": {},
    "Vector leaves": {"multi_strategy": "multi_output_tree"},
}
# The defaults come first.
SETTINGS = [{"learning_rate": rate, "num_leaves": size} for rate in (0.1, 0.2) for size in (31, 63)]
THREADS = (1, 2)
TABLES = ("letter", "pendigits", "covertype")


class Split:
    """Three quarters of a table to train on, and the rest held out."""

    def __init__(self, problem: Problem, seed: int) -> None:
        train, held_out = problem.split(seed)
        self.params = {"objective": "multiclass", "num_class": problem.classes, "verbosity": -1}
        self.train = lgb.Dataset(train.X, train.y, params=self.params).construct()
        self.held_out = self.train.create_valid(held_out.X, held_out.y).construct()
        self.goal = self.losses({}).min()

    def losses(self, params: dict[str, Any]) -> Any:
        history: dict[str, Any] = {}
        callbacks = [lgb.record_evaluation(history), lgb.early_stopping(30, verbose=False)]
        lgb.train(self.params | params, self.train, 2000, [self.held_out], callbacks=callbacks)
        return np.array(history["valid_0"]["multi_logloss"])

    def fit(self, params: dict[str, Any], rounds: int) -> None:
        lgb.train(self.params | params, self.train, rounds, keep_training_booster=True)

    def measure(self, params: dict[str, Any]) -> list[float]:
        """The least loss, and the seconds to the goal for each number of threads."""
        losses = self.losses(params)
        if losses.min() > self.goal:
            return [losses.min()] + [np.inf] * len(THREADS)
        rounds = int(np.argmax(losses <= self.goal)) + 1
        fits = (partial(self.fit, params | {"num_threads": count}, rounds) for count in THREADS)
        return [losses.min()] + [harness.timed(fit, most=3)[0] for fit in fits]


def main() -> None:
    options = harness.options(__doc__).parse_args()
    print(harness.describe_machine([]), end="\n\n")
    headings = (
        f"{kind}, {n} thread{'s' * (n > 1)}" for kind in ("Defaults", "Best") for n in THREADS
    )
    table = harness.Table("Table", "Trees", "Least loss", *headings)
    for name in TABLES:
        if not harness.is_selected(name, options.rows):
            continue
        problem = tables.load(tables.paths()[name])
        splits = [Split(problem, seed) for seed in range(1 if options.quick else 3)]
        baseline = None
        for contender, params in CONTENDERS.items():
            tried = [params | setting for setting in SETTINGS]
            results = np.array([[split.measure(each) for each in tried] for split in splits])
            seconds = np.concatenate([results[:, 0, 1:], results[:, :, 1:].min(1)], axis=1).mean(0)
            baseline = seconds if baseline is None else baseline
            cells = (
                f"{harness.duration(own)} ({own / usual:.2f})" if own < np.inf else "never"
                for own, usual in zip(seconds, baseline)
            )
            table.row(name, contender, f"{results[:, 0, 0].mean():.4f}", *cells)


if __name__ == "__main__":
    main()
