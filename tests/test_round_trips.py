"""Every public estimator and booster, at its defaults, through each way of keeping a model."""

import copy
import pickle

import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from sklearn.base import BaseEstimator, clone, is_classifier

import leafwise as lgb
import leafwise.dask
import leafwise.xgboost as xgb

# Found by what they can do, so that a new class is tested as soon as it is exported.
MODELS = {
    f"{module.__name__}.{name}": value
    for module in (lgb, lgb.dask, xgb)
    for name in module.__all__
    if isinstance(value := getattr(module, name), type)
    and any(hasattr(value, method) for method in ("fit", "predict", "save_model"))
}
GROUP = [20] * 6


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(n_workers=1, scheduler_port=0, **options) as client:
        yield client


@pytest.fixture(params=["array", "frame"])
def data(request, rng):
    X = rng.normal(size=(120, 2))
    y = np.digitize(X[:, 0] + X[:, 1], [-0.5, 0.5])
    X[::9, 1] = np.nan
    if request.param == "array":
        return X, y
    shade = pd.Categorical(np.where((y > 0) ^ (rng.random(120) < 0.2), "dark", "light"))
    return pd.DataFrame(X, columns=["net weight", "größe"]).assign(shade=shade), y


def fit_estimator(estimator, X, y):
    name = type(estimator).__name__
    if is_classifier(estimator):
        y = np.array(["low", "mid", "high"])[y]
    if name.startswith("Dask"):
        X = dd.from_pandas(X, 2, sort=False) if hasattr(X, "columns") else da.from_array(X)
    return estimator.fit(X, y, **{"group": GROUP} if name.endswith("Ranker") else {})


def fit(kind, X, y):
    if kind is lgb.Booster:
        return lgb.train({}, lgb.Dataset(X, y))
    if kind is lgb.CVBooster:
        return lgb.cv({}, lgb.Dataset(X, y), return_cvbooster=True)["cvbooster"]
    if kind is xgb.Booster:
        return xgb.train({}, xgb.DMatrix(X, y))
    # As in LightGBM, the base class has no objective of its own.
    return fit_estimator(kind(objective="l2") if kind is lgb.LGBMModel else kind(), X, y)


def predictions(model, X):
    if isinstance(model, xgb.Booster):
        return [model.predict(xgb.DMatrix(X)), model.inplace_predict(X)]
    methods = ["predict", "predict_proba"] if hasattr(type(model), "predict_proba") else ["predict"]
    return [np.array(getattr(model, method)(X)) for method in methods]


def saved_and_loaded(model, path):
    if isinstance(model, lgb.LGBMModel):
        model = model.booster_
    model.save_model(path)
    if not isinstance(model, BaseEstimator):
        return type(model)(model_file=path)
    loaded = type(model)()
    loaded.load_model(path)
    return loaded


def test_the_search_finds_the_classes():
    assert {lgb.CVBooster, lgb.DaskLGBMRanker, xgb.Booster, xgb.XGBModel} < set(MODELS.values())


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", MODELS)
def test_a_default_model_predicts_the_same_however_it_is_kept(name, data, tmp_path, request):
    if "Dask" in name:
        request.getfixturevalue("client")
    X, y = data
    model = fit(MODELS[name], X, y)
    expected = predictions(model, X)
    assert len(np.unique(expected[0])) > 2

    joblib.dump(model, tmp_path / "model.joblib")
    copies = [pickle.loads(pickle.dumps(model)), joblib.load(tmp_path / "model.joblib")]
    copies += [copy.copy(model), copy.deepcopy(model)]
    if isinstance(model, BaseEstimator):
        unfitted = pickle.loads(pickle.dumps(clone(model)))
        assert not unfitted.__sklearn_is_fitted__()
        copies.append(fit_estimator(unfitted, X, y))
    for each in copies:
        assert type(each) is type(model)
        np.testing.assert_equal(predictions(each, X), expected)

    for file in ("model.json", "model.ubj"):
        loaded = saved_and_loaded(model, tmp_path / file)
        for each in (loaded, pickle.loads(pickle.dumps(loaded))):
            found = predictions(each, X)
            # LightGBM's estimators save their booster, which gives probabilities and no labels.
            np.testing.assert_equal(found, expected[-len(found) :])
        if isinstance(loaded, BaseEstimator):
            np.testing.assert_equal(predictions(fit_estimator(clone(loaded), X, y), X), expected)
