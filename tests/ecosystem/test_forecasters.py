"""skforecast, mlforecast and darts."""

import pickle

import numpy as np
import pytest
from darts import TimeSeries, models
from mlforecast import MLForecast
from numpy.testing import assert_allclose
from skforecast.direct import ForecasterDirect
from skforecast.model_selection import TimeSeriesFold, backtesting_forecaster
from skforecast.recursive import ForecasterRecursive, ForecasterRecursiveClassifier

from ecosystem.tables import OURS, SMALL, estimator, visitors

WAYS = ["recursive", "direct", "classes", "reopened", "backtest"]


def skforecast_forecast(name, way):
    y, past, future = visitors()
    model = estimator(name, "Classifier" if way == "classes" else "Regressor")
    if way == "classes":
        forecaster = ForecasterRecursiveClassifier(model, lags=2)
        forecaster.fit((y > 1).astype(int), exog=past)
        return forecaster.predict_proba(14, exog=future).to_numpy()
    if way == "direct":
        forecaster = ForecasterDirect(estimator=model, lags=7, steps=3, n_jobs=1)
    else:
        forecaster = ForecasterRecursive(model, lags=7)
    if way == "backtest":
        folds = TimeSeriesFold(steps=20, initial_train_size=560, refit=True)
        options = {"exog": past, "n_jobs": 2, "show_progress": False}
        _, found = backtesting_forecaster(forecaster, y, folds, "mean_absolute_error", **options)
        return found["pred"].to_numpy()
    if way == "reopened":
        forecaster = pickle.loads(pickle.dumps(forecaster))
    forecaster.fit(y, exog=past)
    return forecaster.predict(3, exog=future).to_numpy()


@pytest.mark.parametrize("way", WAYS)
def test_skforecast(assert_as_real, name, way):
    assert_as_real(skforecast_forecast, name, way)


@pytest.mark.parametrize("way", WAYS)
def test_skforecast_with_only_the_import_changed(without_alias, name, way):
    ours, theirs = (without_alias(skforecast_forecast, each, way) for each in (OURS[name], name))
    assert_allclose(ours, theirs, rtol=1e-4)


def mlforecast_forecast(name):
    y, *_ = visitors()
    shops = np.arange(600) // 200
    rows = y.rename_axis("ds").reset_index().assign(unique_id=shops, shop=shops)
    rows = rows.astype({"shop": "category"})
    model = estimator(name, **{"enable_categorical": True} if name == "xgboost" else {})
    forecaster = MLForecast({"model": model}, "D", lags=[1, 7], date_features=["dayofweek"])
    return forecaster.fit(rows, static_features=["shop"]).predict(7)["model"].to_numpy()


def test_mlforecast(assert_as_real, name):
    assert_as_real(mlforecast_forecast, name)


def darts_forecast(name, quantiles):
    options = SMALL | {"lags": 7, "output_chunk_length": 2}
    if quantiles:
        options |= {"likelihood": "quantile", "quantiles": quantiles}
    if name == "lightgbm":
        model = models.LightGBMModel(**options, verbose=-1)
    else:
        model = models.XGBModel(**options)
    model.fit(TimeSeries.from_series(visitors()[0]))
    return model.predict(2, predict_likelihood_parameters=bool(quantiles)).values()


@pytest.mark.parametrize(
    ("name", "quantiles"), [("lightgbm", None), ("lightgbm", [0.1, 0.5, 0.9]), ("xgboost", None)]
)
def test_darts(assert_as_real, name, quantiles):
    assert_as_real(darts_forecast, name, quantiles)
