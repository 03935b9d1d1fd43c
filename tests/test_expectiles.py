"""Expectile regression, and several levels in XGBoost's interface."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import leafwise
import leafwise.xgboost as xgb

ROW = np.arange(60)
X, Y, WEIGHT = (ROW % 3)[:, None] * 1.0, 2 * (ROW % 3) + ROW * 7 % 11, 1 + ROW % 4
# What XGBoost 3.4.1 predicts after two rounds, and its metric. It saved the fixture too.
ONE_LEVEL = 0.8, [8.02168, 8.66137, 9.98466], 3.843361
THREE_LEVELS = (
    [0.2, 0.5, 0.9],
    [[4.79754, 5.85807, 7.88779], [5.18922, 6.61247, 9.14367], [6.35569, 8.84367, 12.17422]],
    3.736142,
)


def train(params, data, rounds):
    history = {}
    options = {"evals": [(data, "train")], "evals_result": history, "verbose_eval": False}
    booster = xgb.train(params, data, rounds, **options)
    (values,) = history["train"].values()
    return booster, values[-1]


@pytest.mark.parametrize(("levels", "predictions", "loss"), [ONE_LEVEL, THREE_LEVELS])
def test_expectiles_equal_xgboost(levels, predictions, loss):
    data = xgb.DMatrix(X, Y, weight=WEIGHT)
    booster, ours = train({"objective": "reg:expectileerror", "expectile_alpha": levels}, data, 2)
    np.testing.assert_allclose(booster.predict(data)[:3], predictions, atol=2e-5)
    assert ours == pytest.approx(loss)
    for copy in xgb.Booster(model_file=booster.save_raw()), pickle.loads(pickle.dumps(booster)):
        np.testing.assert_array_equal(copy.predict(data), booster.predict(data))


def test_xgboosts_model_loads_converts_and_trains_on():
    path, data = (
        Path(__file__).parent / "fixtures/xgboost_expectiles.json",
        xgb.DMatrix(X, Y, weight=WEIGHT),
    )
    text = leafwise.Booster(model_file=path).model_to_string()
    for predicted in (
        xgb.Booster(model_file=path).predict(data),
        leafwise.Booster(model_str=text).predict(X),
    ):
        np.testing.assert_allclose(predicted[:3], THREE_LEVELS[1], atol=2e-5)
    params = {"objective": "reg:expectileerror", "expectile_alpha": THREE_LEVELS[0]}
    continued = xgb.train({}, data, 3, xgb_model=path)
    np.testing.assert_allclose(
        continued.predict(data), xgb.train(params, data, 5).predict(data), atol=1e-4
    )


@pytest.mark.parametrize("dialect", ["lightgbm", "xgboost"])
def test_each_output_converges_to_its_expectile(dialect):
    levels = np.linspace(0.1, 0.9, 5)
    params = {
        "objective": "expectile",
        "alpha": list(levels),
        "dialect": dialect,
        "learning_rate": 1,
    }
    booster = leafwise.train(params | {"min_data_in_leaf": 1}, leafwise.Dataset(X, Y), 150)
    errors = (Y[:, None] - booster.predict(X))[X[:, 0] == 1]
    balance = np.mean(errors * np.where(errors > 0, levels, 1 - levels), axis=0)
    np.testing.assert_allclose(balance, 0, atol=0.02)


@pytest.mark.parametrize(("name", "power"), [("quantile", 1), ("expectile", 2)])
def test_the_metric_of_several_levels_is_the_loss_of_predict(name, power, regression_data):
    X, y = (values[:150] for values in regression_data)
    data, levels = xgb.DMatrix(X, y), np.array([0.25, 0.5, 0.75])
    booster, loss = train({"objective": f"reg:{name}error", f"{name}_alpha": levels}, data, 10)
    for model in booster, xgb.Booster(model_file=booster.save_raw()):
        errors = y[:, None] - model.predict(data)
        assert loss == pytest.approx(
            np.mean(abs(errors) ** power * abs(levels - (errors < 0))), rel=1e-5
        )


@pytest.mark.parametrize("levels", [{}, {"quantile_alpha": 0.3}])
def test_the_levels_must_be_given_under_their_own_name(levels):
    with pytest.raises(xgb.core.XGBoostError, match="needs expectile_alpha"):
        xgb.train({"objective": "reg:expectileerror"} | levels, xgb.DMatrix(X, Y), 1)
