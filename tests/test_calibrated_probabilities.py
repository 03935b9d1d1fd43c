"""`calibrate` on classifiers: what it mends, and that every reader of the model agrees."""

import pickle
import sqlite3
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

import leafwise as lgb
import leafwise.xgboost as xgb

RNG = np.random.default_rng(0)
X = RNG.normal(size=(6000, 3))
CHANCE = expit(1.5 * X[:, 0] + X[:, 1] - 3)
Y = (RNG.random(6000) < CHANCE).astype(int)
SHARES = softmax(np.column_stack([np.zeros(6000), X[:, 0] - 1.5, X[:, 1] - 2.5]), axis=1)
CLASSES = (RNG.random((6000, 1)) > SHARES.cumsum(axis=1)).sum(axis=1)
TRAIN, HELD_OUT, NEW = np.split(np.arange(6000), 3)
SMALL = {"num_leaves": 4, "learning_rate": 0.3, "verbosity": -1}


def weighted(params=(), y=Y, rounds=15, **options):
    params = {**SMALL, "objective": "binary", "scale_pos_weight": 8, **dict(params)}
    return lgb.train(params, lgb.Dataset(X[TRAIN], y[TRAIN]), rounds, **options)


def calibrated(*arguments, **options):
    return weighted(*arguments, **options).calibrate(X[HELD_OUT], Y[HELD_OUT])


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"scale_pos_weight": 1, "is_unbalance": True},
        {"sigmoid": 2.5},
        {"boosting": "dart"},
        {"boosting": "rf", "bagging_fraction": 0.5, "bagging_freq": 1, "num_leaves": 12},
        {"linear_tree": True},
        {"num_parallel_tree": 2},
        {"arithmetic_features": 1},
    ],
    ids=str,
)
def test_class_weights_are_undone(params):
    booster = weighted(params)
    assert np.abs(booster.predict(X[NEW]) - CHANCE[NEW]).mean() > 0.12
    found = booster.calibrate(X[HELD_OUT], Y[HELD_OUT]).predict(X)
    assert np.abs(found[NEW] - CHANCE[NEW]).mean() < 0.05
    assert found[HELD_OUT].mean() == pytest.approx(Y[HELD_OUT].mean(), abs=1e-4)


def test_several_classes_get_the_least_log_loss_of_one_slope_and_a_shift_each():
    labels = np.array(["common", "less", "rare"])[CLASSES]
    model = lgb.LGBMClassifier(n_estimators=30, class_weight="balanced", **SMALL)
    scores = model.fit(X[TRAIN], labels[TRAIN]).decision_function(X[HELD_OUT])
    given = 1 / (np.bincount(CLASSES[HELD_OUT]) + 2)[CLASSES[HELD_OUT], None]
    targets = np.where(np.eye(3)[CLASSES[HELD_OUT]], 1 - given, given / 2)

    def logs(parameters):
        return log_softmax(parameters[3] * scores + parameters[:3], axis=1)

    best = minimize(lambda each: -(targets * logs(each)).mean(), [0, 0, 0, 1], tol=1e-9).x
    found = model.calibrate(X[HELD_OUT], labels[HELD_OUT]).predict_proba(X)
    assert_allclose(found[HELD_OUT], np.exp(logs(best)), atol=1e-4)
    assert np.abs(found[NEW] - SHARES[NEW]).mean() < 0.06
    assert_array_equal(model.predict(X), model.classes_[found.argmax(axis=1)])


@pytest.mark.parametrize("objective", ["multiclassova", "binary"])
def test_yes_or_no_outputs_are_calibrated_one_by_one(objective):
    y = CLASSES if objective == "multiclassova" else np.eye(3)[CLASSES]
    booster = weighted({"objective": objective, "num_class": 3 if y.ndim == 1 else 1}, y)
    means = booster.calibrate(X[HELD_OUT], y[HELD_OUT]).predict(X[HELD_OUT]).mean(axis=0)
    assert_allclose(means, np.bincount(CLASSES[HELD_OUT]) / 2000, atol=1e-4)
    rows = HELD_OUT[CLASSES[HELD_OUT] < 2]
    before = booster.predict(X)[:, 2]
    with pytest.warns(UserWarning, match="output 2 .* is not calibrated"):
        assert_array_equal(booster.calibrate(X[rows], y[rows]).predict(X)[:, 2], before)


def test_every_reader_of_the_model_agrees(tmp_path):
    booster = calibrated()
    expected = booster.predict(X[:50])
    for other in (pickle.loads(pickle.dumps(booster)), booster.to_lightgbm()):
        assert_allclose(other.predict(X[:50]), expected, rtol=1e-13)
    assert booster.predict(X[:1])[0] == expected[0]
    assert_allclose(expit(booster.predict(X[:50], raw_score=True)), expected)
    assert_allclose(expit(booster.predict(X[:50], pred_contrib=True).sum(axis=1)), expected)
    booster.export(tmp_path / "model.sql", table="rows", dialect="sqlite")
    database = sqlite3.connect(":memory:")
    pd.DataFrame(X[:50], columns=booster.feature_name()).to_sql("rows", database, index=False)
    found = database.execute((tmp_path / "model.sql").read_text()).fetchall()
    database.close()
    assert_allclose([row[-1] for row in found], expected)


def test_a_second_calibration_replaces_the_first():
    twice = calibrated().calibrate(X[NEW], Y[NEW])
    assert_allclose(twice.predict(X), weighted().calibrate(X[NEW], Y[NEW]).predict(X), rtol=1e-9)


def test_offsets_weights_and_the_best_round_count():
    booster, offset = weighted(), X[:, 2]
    booster.best_iteration, weight = 5, RNG.uniform(size=6000) * np.isin(range(6000), HELD_OUT)
    booster.calibrate(X, np.where(weight > 0, Y, 7), weight=weight, init_score=offset)
    found = booster.predict(X, init_score=offset)
    assert np.average(found - Y, weights=weight) == pytest.approx(0, abs=1e-3)
    assert_allclose(lgb.Booster(model_str=booster.model_to_string()).predict(X), booster.predict(X))


def test_training_goes_on_from_the_calibrated_scores():
    live = calibrated(keep_training_booster=True)
    continued = weighted(rounds=1, init_model=calibrated())
    live.update()
    assert_allclose(live.predict(X), continued.predict(X))


def test_scores_that_part_the_classes_or_reverse_them_stay_finite_and_in_order():
    scores = weighted().predict(X[NEW], raw_score=True)
    for labels, lowest in ((scores > 0, 1e-200), (scores < 0, 0.3)):
        booster = weighted()
        with pytest.warns(UserWarning, match="chance") if lowest > 0.1 else nullcontext():
            found = booster.calibrate(X[NEW], labels).predict(X[NEW], raw_score=True)
        assert expit(found).min() > lowest
        assert np.corrcoef(found, scores)[0, 1] == pytest.approx(1)


def test_an_automatic_model_takes_its_classes_by_name():
    rows = pd.DataFrame(X, columns=list("abc")).assign(y=np.array(["no", "yes"])[Y])
    booster = lgb.auto(rows[:300], "y", effort="quick", verbosity=-1).calibrate(rows[2000:], "y")
    assert booster.predict(rows[2000:]).mean() == pytest.approx(Y[2000:].mean(), abs=1e-4)
    with pytest.raises(ValueError, match="'maybe', which is not among"):
        booster.calibrate(rows[:2], ["no", "maybe"])


@pytest.mark.parametrize("params", [{"max_depth": 2}, {"booster": "gblinear"}], ids=str)
@pytest.mark.parametrize("y", [Y, CLASSES], ids=["binary", "multiclass"])
def test_xgboost_reads_a_calibrated_classifier(params, y):
    model = xgb.XGBClassifier(n_estimators=10, **params)
    model.fit(X[TRAIN], y[TRAIN], sample_weight=1 + 5 * y[TRAIN])
    found = model.calibrate(X[HELD_OUT], y[HELD_OUT]).predict_proba(X[HELD_OUT])
    assert_allclose(found.mean(axis=0), np.bincount(y[HELD_OUT]) / 2000, atol=1e-3)
    theirs = xgboost.Booster(model_file=model.get_booster().save_raw())
    expected = theirs.predict(xgboost.DMatrix(X[HELD_OUT]))
    assert_allclose(found if y is CLASSES else found[:, 1], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("params", "arguments", "cause"),
    [
        ({}, (X[:50], np.zeros(50)), "at least two classes"),
        ({}, (X[:50], np.arange(50)), "calibration needs labels"),
        ({}, (X[:50], np.zeros(49)), "49"),
        ({}, (X, Y, 0.9), "coverage is for a regression"),
        ({"objective": "hinge"}, (X, Y), "no probabilities"),
    ],
)
def test_what_cannot_be_calibrated_is_refused_and_changes_nothing(params, arguments, cause):
    booster = weighted(params, rounds=2)
    before = booster.model_to_string()
    with pytest.raises(lgb.LightGBMError, match=cause):
        booster.calibrate(*arguments)
    assert booster.model_to_string() == before


def test_a_custom_objective_has_no_probabilities_to_calibrate():
    model = lgb.LGBMClassifier(n_estimators=2, objective=lambda y, raw: (raw - y, np.ones(len(y))))
    with pytest.raises(ValueError, match="custom gives no probabilities"):
        model.fit(X, Y).calibrate(X, Y)
