"""Compares predicted distributions with NGBoost's and CatBoost's, and checks intervals on counts.

Each learner fits a normal distribution to three fifths of a regression table, on one thread. It
stops early on the next 15%, and is scored on the last quarter. A cell is the mean log-likelihood
(higher is better), the share of labels inside 90% intervals, and the time of the fit.

NGBoost runs at a learning rate of 0.05 with up to 1,000 rounds, where its defaults of 0.01 and 500
stop short of a fit on larger tables. CatBoost and leafwise have their defaults.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import harness
import leafwise
import tables
from tables import Problem

Normals = Callable[[pd.DataFrame], tuple[Any, Any]]
"""Gives each row's mean and standard deviation."""

MOST_ROUNDS = 1000
PATIENCE = 30


def fit_leafwise(train: Problem, valid: Problem) -> Normals:
    params = {"objective": "normal", "num_threads": 1, "verbosity": -1}
    data, held_out = leafwise.Dataset(train.X, train.y), leafwise.Dataset(valid.X, valid.y)
    stop = leafwise.early_stopping(PATIENCE, verbose=False)
    model = leafwise.train(params, data, MOST_ROUNDS, [held_out], callbacks=[stop])

    def predict(X: pd.DataFrame) -> tuple[Any, Any]:
        parameters = model.predict_parameters(X)
        return parameters["mean"], parameters["sd"]

    return predict


def fit_catboost(train: Problem, valid: Problem) -> Normals:
    from catboost import CatBoostRegressor

    model = CatBoostRegressor(
        iterations=MOST_ROUNDS,
        loss_function="RMSEWithUncertainty",
        cat_features=list(train.X.select_dtypes("category")),
        early_stopping_rounds=PATIENCE,
        thread_count=1,
        verbose=False,
        allow_writing_files=False,
    ).fit(train.X, train.y, eval_set=(valid.X, valid.y))

    def predict(X: pd.DataFrame) -> tuple[Any, Any]:
        mean, variance = model.predict(X).T
        return mean, np.sqrt(variance)

    return predict


def fit_ngboost(train: Problem, valid: Problem) -> Normals:
    from ngboost import NGBRegressor

    def numbers(X: pd.DataFrame) -> Any:
        return pd.get_dummies(X, dtype=float).to_numpy(float)

    model = NGBRegressor(
        n_estimators=MOST_ROUNDS, learning_rate=0.05, verbose=False, random_state=0
    )
    model.fit(numbers(train.X), train.y, numbers(valid.X), valid.y, early_stopping_rounds=PATIENCE)

    def predict(X: pd.DataFrame) -> tuple[Any, Any]:
        normals = model.pred_dist(numbers(X), max_iter=model.best_val_loss_itr + 1)
        return normals.loc, normals.scale

    return predict


LEARNERS = {"leafwise": fit_leafwise, "CatBoost": fit_catboost, "NGBoost": fit_ngboost}


def measure(learner: str, problem: Problem, seed: int) -> tuple[float, float, float]:
    """Log-likelihood, coverage and seconds."""
    seen, test = problem.split(seed)
    cut = len(seen.y) // 5
    fit = partial(LEARNERS[learner], seen.rows(slice(cut, None)), seen.rows(slice(cut)))
    seconds, predict = harness.timed(fit, most=1)
    normals = stats.norm(*predict(test.X))
    is_covered = np.abs(normals.cdf(test.y) - 0.5) <= 0.45
    return normals.logpdf(test.y).mean(), is_covered.mean(), seconds


def compare(problems: dict[str, Problem], learners: list[str], splits: int) -> None:
    # Imports and first calls are not timed.
    for learner in learners:
        measure(learner, next(iter(problems.values())).rows(slice(100)), 0)
    table, results = harness.Table("Table", *learners), []
    for name, problem in problems.items():
        runs = [[measure(each, problem, seed) for each in learners] for seed in range(splits)]
        results.append(np.mean(runs, axis=0))
        table.row(name, *(f"{a:.3f}, {b:.0%}, {harness.duration(c)}" for a, b, c in results[-1]))
    print()
    likelihoods, _, seconds = np.transpose(results)
    table = harness.Table("Learner", "Mean log-likelihood", "Total time", "Time ratio", "Least")
    for learner, own, times in zip(learners, likelihoods, seconds):
        ratios = times / seconds[0]
        typical, least = f"{harness.geometric_mean(ratios):.1f}x", f"{ratios.min():.1f}x"
        table.row(learner, f"{own.mean():.3f}", harness.duration(times.sum()), typical, least)


def cover_visitors() -> None:
    """The coverage of 90% intervals on Recruit's latest days, in each fifth of the predictions."""
    sys.path.append(str(harness.ROOT / "examples"))
    import recruit

    folder = harness.SHARED_DATA / "recruit"
    rows = recruit.build_features(
        {name: recruit.read_table(folder, name) for name in recruit.TABLES}
    )
    rows = rows[rows.label.notna()]
    X, y = recruit.features(rows), np.expm1(rows.label).round()
    period = (rows.visit_date.max() - rows.visit_date).dt.days // recruit.VALIDATION_DAYS
    train, valid, test = period > 1, period == 1, period == 0
    model = leafwise.train(
        {"objective": "negative_binomial", "verbosity": -1},
        leafwise.Dataset(X[train], y[train]),
        MOST_ROUNDS,
        [leafwise.Dataset(X[valid], y[valid])],
        callbacks=[leafwise.early_stopping(PATIENCE, verbose=False)],
    )
    fifth = pd.qcut(model.predict(X[test]), 5, labels=False)
    table = harness.Table("Recruit's visitors", "Lowest fifth", "2", "3", "4", "Highest")

    def report(name: str) -> None:
        low, high = model.predict_quantiles(X[test], [0.05, 0.95]).T
        shares = y[test].between(low, high).groupby(fifth).mean()
        table.row(name, *(f"{share:.1%}" for share in shares))

    report("As fitted")
    model.calibrate(X[valid], y[valid])
    report("Calibrated")


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--splits", type=int, default=1, help="random splits of each table")
    parser.add_argument("--learners", default=",".join(LEARNERS), help="the first is the baseline")
    options = parser.parse_args()
    print(harness.describe_machine(["catboost", "ngboost"]), end="\n\n")
    problems = {
        name: problem.rows(slice(1000)) if options.quick else problem
        for name, path in tables.paths().items()
        if path.parent.name == "tables" and harness.is_selected(name, options.rows)
        if not (problem := tables.load(path)).classes
    }
    if problems:
        compare(problems, options.learners.split(","), options.splits)
        print()
    if harness.is_selected("recruit", options.rows):
        cover_visitors()


if __name__ == "__main__":
    main()
