"""`process_type="update"`, beside the real XGBoost on the same model."""

import numpy as np
import pandas as pd
import pytest
import xgboost

import leafwise.xgboost as xgb
from leafwise.xgboost.core import XGBoostError

pytestmark = pytest.mark.filterwarnings("ignore:.*manually specified the `updater`")

REFRESH = {"process_type": "update", "updater": "refresh", "nthread": 1}


def table(seed, rows):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    X["shop"] = pd.Categorical(rng.choice([*"uvwxyz", None], rows), categories=list("uvwxyz"))
    y = X["a"] * seed + X["b"] * X["c"] + X["shop"].isin(["u", "x"]) + rng.normal(size=rows)
    X.loc[::5, "b"] = np.nan
    return X, np.digitize(y, [-0.5, 1])


def matrix(library, X, y):
    return library.DMatrix(X, y, weight=1.0 + (X["a"] > 0), enable_categorical=True)


def nodes(model):
    """Each node's gain or value, and its cover, from the root down. Pruning changes the ids."""
    lines = "".join(model.get_dump(with_stats=True)).splitlines()
    fields = [line.replace("leaf=", "gain=").partition("gain=")[2] for line in lines]
    return np.array([each.split(",cover=") for each in fields], float)


@pytest.mark.parametrize(
    ("trained", "changes"),
    [
        ({}, {}),
        ({}, {"refresh_leaf": 0}),
        ({}, {"eta": 0.1, "alpha": 2, "lambda": 5, "min_child_weight": 9}),
        ({}, {"updater": "prune", "gamma": 4}),
        ({}, {"updater": "prune", "max_depth": 2}),
        ({}, {"updater": "refresh,prune", "gamma": 3}),
        ({}, {"updater": "prune,refresh", "gamma": 1e9}),
        ({"objective": "count:poisson"}, {}),
        ({"objective": "multi:softprob", "num_class": 3, "num_parallel_tree": 2}, {}),
    ],
    ids=str,
)
def test_updated_trees_are_xgboosts(trained, changes):
    trained = {"max_depth": 4, "nthread": 1} | trained
    old = xgboost.train(trained, matrix(xgboost, *table(1, 600)), 4).save_raw()
    # The new rows hold one value of a feature that the trees split on.
    X, y = table(2, 300)
    found = []
    for library in (xgb, xgboost):
        log, data = {}, matrix(library, X.assign(c=0.5), y)
        options = {"evals": [(matrix(library, X, y), "all")], "evals_result": log}
        params = trained | REFRESH | changes
        model = library.train(params, data, 3, xgb_model=old, verbose_eval=False, **options)
        assert model.num_boosted_rounds() == 3
        found.append((nodes(model), model.inplace_predict(X), *log["all"].values()))
    for ours, theirs in zip(*found, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(
    "params", [{}, {"objective": "reg:absoluteerror"}, {"monotone_constraints": {"a": -1}}], ids=str
)
def test_refreshing_on_the_same_rows_changes_little(params):
    X, y = table(1, 400)
    data = matrix(xgb, X, y)
    old = xgb.train({"max_depth": 3} | params, data, 5)
    new = xgb.train(REFRESH, data, 5, xgb_model=old)
    if "monotone_constraints" in params:
        assert (new.inplace_predict(X.assign(a=X["a"] + 1)) <= new.inplace_predict(X)).all()
    else:
        np.testing.assert_allclose(new.predict(data), old.predict(data), atol=1e-5)
        assert float(new.eval(data).split(":")[1]) == pytest.approx(
            float(old.eval(data).split(":")[1])
        )
    assert xgb.train({}, data, 2, xgb_model=new).num_boosted_rounds() == 7


def test_an_update_takes_a_custom_objective_and_stops_early():
    X, y = table(1, 400)
    old, data = xgb.train({}, matrix(xgb, X, y), 30), xgb.DMatrix(*table(2, 300))
    options = {"evals": [(xgb.DMatrix(*table(3, 300)), "new")], "verbose_eval": False}
    built_in, custom = (
        xgb.train(REFRESH, data, 30, obj=obj, xgb_model=old, early_stopping_rounds=2, **options)
        for obj in (None, lambda margins, rows: (margins - rows.get_label(), np.ones(300)))
    )
    assert built_in.best_iteration + 3 == built_in.num_boosted_rounds() < 30
    np.testing.assert_allclose(custom.predict(data), built_in.predict(data), atol=1e-5)


def test_impossible_updates_are_named(regression_data):
    data = xgb.DMatrix(*regression_data)
    old = xgb.train({}, data, 2)
    for params, model, cause in (
        (REFRESH, old, "no more trees.*2 rounds"),
        (REFRESH, None, "xgb_model"),
        (REFRESH | {"booster": "dart"}, old, "gbtree"),
        ({"process_type": "update"}, old, "updater"),
        ({"updater": "prune"}, old, "process_type"),
    ):
        with pytest.raises(XGBoostError, match=cause):
            xgb.train(params, data, 3, xgb_model=model)
    old.set_param(REFRESH)
    old.update(data, 0)
    for action in (lambda: old.set_param("seed", 1), lambda: old.update(data.slice([0]), 1)):
        with pytest.raises(XGBoostError, match="cannot change during"):
            action()
