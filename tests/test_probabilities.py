"""Whatever the objective, a classifier gives probabilities."""

import numpy as np
import pytest

import leafwise
import leafwise.xgboost as xgb


@pytest.mark.parametrize("estimator", [leafwise.LGBMClassifier, xgb.XGBClassifier])
@pytest.mark.parametrize(
    "objective", ["binary:logitraw", "binary:hinge", "reg:squarederror", "count:poisson"]
)
def test_probabilities_lie_between_0_and_1_and_decide_the_class(objective, estimator, binary_data):
    X, y = (values[:400] for values in binary_data)
    model = estimator(objective=objective, n_estimators=15, learning_rate=0.6).fit(X, y)
    probabilities = model.predict_proba(X)
    assert probabilities.min() >= 0
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-6)
    np.testing.assert_array_equal(model.predict(X), probabilities.argmax(axis=1))
    assert model.score(X, y) > 0.8


@pytest.mark.parametrize("objective", ["logitraw", "xentlambda"])
def test_log_odds_and_rates_are_converted(objective, binary_data):
    X, y = binary_data
    model = leafwise.LGBMClassifier(objective=objective, n_estimators=3).fit(X, y)
    *_, staged = model.staged_predict_proba(X)
    for probabilities in model.predict_proba(X), staged:
        np.testing.assert_allclose(
            probabilities[:, 1], 1 / (1 + np.exp(-model.decision_function(X)))
        )


def test_num_class_alone_trains_a_softmax(rng):
    y = rng.integers(3, size=90)
    data = xgb.DMatrix(y[:, None], y)
    np.testing.assert_array_equal(xgb.train({"num_class": 3}, data, 2).predict(data), y)
