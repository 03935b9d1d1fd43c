"""Several quantiles, several targets, prediction intervals and exact resuming, on real data."""

import pickle
import signal
import subprocess
import sys
import time

import lightgbm
import numpy as np
import pytest
from sklearn.metrics import mean_pinball_loss

import datasets
import leafwise
import parity

LEVELS = [0.1, 0.5, 0.9]
QUANTILES = {"objective": "quantile", "alpha": LEVELS}


def test_quantiles_never_cross_and_lose_nothing_to_separate_models():
    data = datasets.california()
    columns = parity.fit(leafwise, data, QUANTILES).predict(data.X_test)
    assert (np.diff(columns, axis=1) >= 0).all()
    for level, column in zip(LEVELS, columns.T, strict=True):
        alone = parity.fit(lightgbm, data, QUANTILES | {"alpha": level}).predict(data.X_test)
        ours, theirs = (mean_pinball_loss(data.y_test, p, alpha=level) for p in (column, alone))
        assert ours < 1.03 * theirs


def test_every_quantile_keeps_a_monotone_constraint():
    data = datasets.california()
    signs = [int(name == "median_income") for name in data.X_train]
    booster = parity.fit(leafwise, data, QUANTILES | {"monotone_constraints": signs}, 40)
    rows = data.X_test[:300]
    curves = [booster.predict(rows.assign(median_income=x)) for x in np.linspace(0, 15, 40)]
    assert (np.diff(curves, axis=0) >= 0).all()
    assert (curves[-1] > curves[0]).all()


@pytest.mark.parametrize("objective", ["regression", "l1", "binary"])
def test_each_target_gets_the_trees_that_it_would_get_alone(objective):
    frame = datasets.california().X_train
    X, targets = frame.iloc[:, :2], frame[["median_income", "housing_median_age"]].to_numpy()
    if objective == "binary":
        targets = targets > np.median(targets, axis=0)

    def predict(label):
        return leafwise.train({"objective": objective}, leafwise.Dataset(X, label), 20).predict(X)

    np.testing.assert_array_equal(predict(targets).T, [predict(y) for y in targets.T])


def test_lightgbm_refuses_the_models_that_it_would_misread(regression_data):
    X, y = regression_data
    for params, label in [(QUANTILES, y), ({}, np.column_stack([y, -y]))]:
        booster = leafwise.train(params, leafwise.Dataset(X, label), 3)
        text = booster.model_to_string()
        with pytest.raises(lightgbm.basic.LightGBMError):
            lightgbm.Booster(model_str=text)
        loaded = leafwise.Booster(model_str=text)
        np.testing.assert_array_equal(loaded.predict(X), booster.predict(X))


@pytest.mark.parametrize("load", [datasets.california, datasets.recruit])
def test_a_90_percent_interval_covers_88_to_92_percent(load):
    data = load()
    booster = parity.fit(leafwise, data, {"objective": "quantile", "alpha": [0.05, 0.95]}, 60)
    booster.calibrate(data.X_test[::2], data.y_test[::2])
    ends = booster.predict_interval(data.X_test[1::2])
    y = data.y_test[1::2]
    assert 0.88 <= np.mean((ends[:, 0] <= y) & (y <= ends[:, 1])) <= 0.92
    copies = (
        leafwise.Booster(model_str=booster.model_to_string()),
        pickle.loads(pickle.dumps(booster)),
    )
    for copy in copies:
        np.testing.assert_array_equal(copy.predict_interval(data.X_test[1::2]), ends)


def test_intervals_need_a_calibration_of_the_present_model(regression_data):
    X, y = regression_data
    booster = leafwise.train(QUANTILES, leafwise.Dataset(X, y), 5)
    with pytest.raises(Exception, match="calibrate it on held-out rows"):
        booster.predict_interval(X)
    with pytest.raises(Exception, match="calibrate it again"):
        booster.calibrate(X, y).refit(X, y + 1).predict_interval(X)


BAGGED = {"bagging_fraction": 0.6, "bagging_freq": 3, "feature_fraction": 0.7}


@pytest.mark.parametrize(
    ("load", "params"),
    [
        (datasets.adult, BAGGED),
        (datasets.adult, {"extra_trees": True, "feature_fraction_bynode": 0.5}),
        (datasets.adult, {"boosting": "goss", "learning_rate": 0.2}),
        (datasets.adult, {"boosting": "rf"} | BAGGED),
        (datasets.covertype, {"boosting": "dart", "drop_rate": 0.3, "num_leaves": 8}),
        (datasets.california, {"linear_tree": True} | BAGGED),
        (datasets.california, QUANTILES | BAGGED),
        (datasets.mq2008, {"objective": "rank_xendcg", "bagging_by_query": True} | BAGGED),
    ],
    ids=parity.case_name,
)
def test_ten_and_ten_rounds_equal_twenty(load, params, tmp_path):
    data = load()
    whole, half = (parity.fit(leafwise, data, params, rounds) for rounds in (20, 10))
    half.save_model(tmp_path / "half.txt")
    for start in (half, tmp_path / "half.txt"):
        resumed = parity.fit(leafwise, data, params, 10, init_model=start)
        np.testing.assert_array_equal(resumed.predict(data.X_test), whole.predict(data.X_test))


def test_resuming_keeps_the_initial_scores(regression_data):
    X, y = regression_data

    def fit(rounds, start=None):
        rows = leafwise.Dataset(X, y, init_score=X[:, 0])
        return leafwise.train(BAGGED, rows, rounds, init_model=start)

    np.testing.assert_array_equal(fit(10, fit(10)).predict(X), fit(20).predict(X))


ENDLESS_FIT = """
import numpy as np, leafwise
params = {params} | {{"snapshot_freq": 1, "output_model": "model"}}
leafwise.train(params, leafwise.Dataset(np.load("X.npy"), np.load("y.npy")), 10**6)
"""


def test_a_killed_fit_resumes_from_its_last_checkpoint(regression_data, tmp_path):
    X, y = regression_data
    np.save(tmp_path / "X.npy", X)
    np.save(tmp_path / "y.npy", y)
    script = ENDLESS_FIT.format(params=BAGGED)
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as process:
        while process.poll() is None and not (tmp_path / "model.snapshot_iter_7").exists():
            time.sleep(0.002)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    done = max(int(path.name.split("_")[-1]) for path in tmp_path.glob("model.snapshot_iter_*"))
    last = tmp_path / f"model.snapshot_iter_{done}"
    resumed = leafwise.train(BAGGED, leafwise.Dataset(X, y), 5, init_model=last)
    whole = leafwise.train(BAGGED, leafwise.Dataset(X, y), done + 5)
    assert parity.trees_text(resumed) == parity.trees_text(whole)


def test_dart_stops_early_with_the_model_that_was_scored():
    data = datasets.binary_example()
    rows, history = leafwise.Dataset(data.X_train, data.y_train), {}
    booster = leafwise.train(
        data.params | {"boosting": "dart", "learning_rate": 0.5, "drop_rate": 0.05},
        rows,
        300,
        [rows.create_valid(data.X_test, data.y_test)],
        callbacks=[leafwise.early_stopping(10, verbose=False), leafwise.record_evaluation(history)],
    )
    losses = history["valid_0"]["binary_logloss"]
    assert len(losses) == booster.best_iteration + 10
    assert parity.held_out_loss(booster, data, {}) == pytest.approx(min(losses), rel=1e-9)
