"""Other tools, for real, with leafwise installed under both names: `make test-ecosystem`."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import leafwise
from ecosystem import unaliased

# Everything stays on this machine.
os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", DO_NOT_TRACK="true", ORT_DISABLE_TELEMETRY="1")

# A worker that has started before the aliases are installed does not get them.
UNALIASED = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
UNALIASED.submit(int)
leafwise.install_as_lightgbm()
leafwise.install_as_xgboost()


@pytest.fixture
def without_alias():
    """Calls a function of a test file in a process that has the real libraries."""

    def call(function, *args):
        path = function.__code__.co_filename
        return UNALIASED.submit(unaliased.call, path, function.__name__, *args).result()

    return call


@pytest.fixture
def assert_as_real(without_alias):
    """Checks that a function gives the same numbers under the aliases as with the real thing."""

    def check(function, *args):
        ours, theirs = function(*args), without_alias(function, *args)
        assert np.ptp(theirs) > 0
        # XGBoost works in single precision.
        assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4)

    return check


@pytest.fixture(params=["lightgbm", "xgboost"])
def name(request):
    """The name of each library."""
    return request.param


@pytest.fixture(params=["regression", "binary", "multiclass"])
def fitted(request, regression_data):
    """An estimator of each kind, and its rows, which have missing values and fit in float32."""
    X, y = regression_data
    X = X.astype(np.float32)
    X[::9, 1] = np.nan
    if request.param == "regression":
        return leafwise.LGBMRegressor(n_estimators=10).fit(X, y), X
    labels = np.digitize(y, [0] if request.param == "binary" else [-1.5, 1.5])
    return leafwise.LGBMClassifier(n_estimators=10).fit(X, labels), X


@pytest.fixture
def frame(regression_data):
    """Rows with a categorical column, and their targets."""
    X, y = regression_data
    kind = pd.Categorical.from_codes(np.digitize(X[:, 1], [-1, 0, 1]), list("wxyz"))
    return pd.DataFrame({"size": X[:, 0], "kind": kind}), y
