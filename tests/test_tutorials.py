"""The ways in which popular tutorials call LightGBM, with their parameters."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from hyperopt import fmin, hp, tpe
from scipy.stats import randint
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    RandomizedSearchCV,
    cross_val_score,
    train_test_split,
)

import leafwise
from leafwise.sklearn import LGBMRegressor

# Native names beside the constructor's own, as people mix them.
MIXED_NAMES = {
    "n_estimators": 39,
    "max_depth": 8,
    "num_leaves": 12,
    "max_bin": 7,
    "min_data_in_leaf": 10,
    "bagging_fraction": 0.5,
    "bagging_freq": 30,
    "feature_fraction": 0.59,
    "boosting_type": "gbdt",
    "min_split_gain": 0.15,
    "lambda_l1": 1e-5,
    "lambda_l2": 1e-5,
    "n_jobs": -1,
    "random_state": 90,
}
SCORING = {"cv": KFold(2, shuffle=True, random_state=42), "scoring": "neg_mean_squared_error"}


@pytest.fixture(scope="module")
def tumours():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    return train_test_split(X, y + 1, test_size=0.2, stratify=y, random_state=1)


@pytest.fixture(scope="module")
def diabetes():
    return train_test_split(*load_diabetes(return_X_y=True), test_size=0.2, random_state=42)[::2]


@pytest.mark.filterwarnings("error")
def test_a_classifier_on_labels_1_and_2(tumours):
    X, X_test, y, y_test = tumours
    model = leafwise.LGBMClassifier(application="binary", **MIXED_NAMES).fit(X, y)
    assert set(model.predict(X_test)) == {1, 2}
    assert model.score(X_test, y_test) > 0.92
    assert roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]) > 0.97


def test_a_grid_over_the_least_gain_and_loops_over_numpy_numbers(tumours):
    X, X_test, y, y_test = tumours
    model = leafwise.LGBMClassifier(objective="binary", metrics="auc", **MIXED_NAMES)
    search = GridSearchCV(model, {"min_split_gain": [0.0, 1e6]}, scoring="roc_auc", cv=5).fit(X, y)
    assert search.best_params_ == {"min_split_gain": 0.0}
    for depth, gain in zip(np.arange(3, 6), np.arange(0.01, 1, 0.4)):
        model.set_params(max_depth=depth, min_split_gain=gain)
        assert model.fit(X, y).score(X_test, y_test) > 0.9


@pytest.mark.parametrize("boosting", ["gbdt", "rf", "dart", "goss"])
def test_the_commonly_listed_parameters_with_a_categorical_column(binary_data, boosting):
    X, y = binary_data
    frame = pd.DataFrame({"x": X[:, 0], "kind": pd.Categorical(np.digitize(X[:, 1], [-1, 0, 1]))})
    params = {
        "task": "train",
        "objective": "binary",
        "boosting": boosting,
        "num_boost_round": 30,
        "learning_rate": 0.1,
        "num_leaves": 31,
        "device_type": "cpu",
        "max_depth": -1,
        "min_data_in_leaf": 20,
        "feature_fraction": 0.7,
        "bagging_fraction": 1.0,
        "early_stopping_round": 10,
        "min_gain_to_split": 0.0,
        "lambda_l1": 0.0,
        "lambda_l2": 0.0,
        "max_cat_to_onehot": 4,
        "metric": "auc",
        "is_provide_training_metric": True,
        "metric_freq": 1,
    }
    train = leafwise.Dataset(frame[:400], y[:400], categorical_feature=["kind"])
    model = leafwise.train(params, train, valid_sets=[train.create_valid(frame[400:], y[400:])])
    assert model.best_score["valid_0"]["auc"] > 0.85


def test_cross_val_score_is_lightgbms(diabetes):
    ours, theirs = (
        cross_val_score(lgb.LGBMRegressor(random_state=42, verbosity=-1), *diabetes, **SCORING)
        for lgb in (leafwise, lightgbm)
    )
    assert ours.mean() == pytest.approx(theirs.mean(), rel=0.02)


def test_grid_random_and_tpe_search_over_numpy_and_scipy_values(diabetes):
    model = LGBMRegressor(random_state=42)
    grid = {
        "learning_rate": np.logspace(-3, -1, 3),
        "max_depth": np.linspace(5, 12, 2, dtype=int),
        "n_estimators": np.linspace(800, 1200, 1, dtype=int),
        "random_state": [42],
    }
    search = GridSearchCV(model, grid, n_jobs=-1, **SCORING).fit(*diabetes)
    assert search.best_params_["learning_rate"] == 0.01
    assert -search.best_score_ == pytest.approx(3696, rel=0.02)

    ranges = grid | {"max_depth": randint(2, 20), "n_estimators": randint(100, 500)}
    search = RandomizedSearchCV(model, ranges, n_iter=5, n_jobs=-1, random_state=42, **SCORING)
    theirs = clone(search).set_params(estimator=lightgbm.LGBMRegressor(random_state=42, verbose=-1))
    expected = theirs.set_params(n_jobs=1).fit(*diabetes).best_score_
    assert search.fit(*diabetes).best_score_ == pytest.approx(expected, rel=0.02)

    def error(point):
        trial = LGBMRegressor(n_estimators=int(point["rounds"]), learning_rate=point["rate"])
        return -cross_val_score(trial, *diabetes, n_jobs=-1, **SCORING).mean()

    space = {"rounds": hp.quniform("rounds", 100, 300, 1), "rate": hp.loguniform("rate", -5, 0)}
    assert error(fmin(error, space, tpe.suggest, 5, rstate=np.random.default_rng(42))) < 4500
