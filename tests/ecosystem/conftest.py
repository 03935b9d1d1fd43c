"""Other tools, for real, with leafwise installed under LightGBM's name: `make test-ecosystem`."""

import os

import numpy as np
import pandas as pd
import pytest

import leafwise

# Everything stays on this machine.
os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", DO_NOT_TRACK="true", ORT_DISABLE_TELEMETRY="1")
leafwise.install_as_lightgbm()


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
