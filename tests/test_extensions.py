"""What leafwise adds to `train`, `cv` and `Booster`, on real data."""

import pickle
import signal
import subprocess
import sys
import time

import lightgbm
import numpy as np
import pytest
from sklearn.metrics import mean_pinball_loss
from sklearn.model_selection import KFold

import datasets
import leafwise
import parity

LEVELS = [0.1, 0.5, 0.9]
QUANTILES = {"objective": "quantile", "alpha": LEVELS}
BAGGED = {"bagging_fraction": 0.6, "bagging_freq": 3, "feature_fraction": 0.7}


@pytest.mark.parametrize(("load", "rounds"), [(datasets.california, 100), (datasets.recruit, 20)])
def test_quantiles_never_cross_and_lose_nothing_to_separate_models(load, rounds):
    data = load()
    columns = parity.fit(leafwise, data, QUANTILES, rounds).predict(data.X_test)
    assert (np.diff(columns, axis=1) >= 0).all()
    for level, column in zip(LEVELS, columns.T, strict=True):
        peer = parity.fit(lightgbm, data, QUANTILES | {"alpha": level}, rounds)
        alone = peer.predict(data.X_test)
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
    targets = np.column_stack([y, -y])
    for params, label in [
        (QUANTILES, y),
        ({}, targets),
        ({"objective": "binary"}, targets > 0),
        ({"boosting": "rf", "num_parallel_tree": 2} | BAGGED, y),
    ]:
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


@pytest.mark.parametrize(
    ("load", "params"),
    [
        (datasets.adult, BAGGED),
        (datasets.adult, {"extra_trees": True, "feature_fraction_bynode": 0.5}),
        (datasets.adult, {"boosting": "goss", "learning_rate": 0.2}),
        (
            datasets.adult,
            {"boosting": "goss", "eta": 0.3, "cegb_penalty_feature_lazy": [0.01] * 14},
        ),
        (
            datasets.adult,
            {"boosting": "dart", "data_sample_strategy": "goss", "eta": 0.3}
            | {"cegb_penalty_feature_lazy": [0.01] * 14},
        ),
        (datasets.adult, {"boosting": "rf"} | BAGGED),
        (datasets.covertype, {"boosting": "dart", "drop_rate": 0.3, "num_leaves": 8}),
        (datasets.california, {"linear_tree": True} | BAGGED),
        (datasets.california, QUANTILES | BAGGED),
        (datasets.mq2008, {"objective": "rank_xendcg", "bagging_by_query": True} | BAGGED),
        (datasets.mq2008, {"objective": "rank_xendcg", "boosting": "rf"} | BAGGED),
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


@pytest.mark.parametrize(
    "params",
    [BAGGED, {"extra_trees": True}, {"boosting": "goss"}, {"boosting": "dart"} | BAGGED],
    ids=parity.case_name,
)
def test_a_fit_that_stopped_early_resumes_from_its_best_round(params, tmp_path):
    data = datasets.binary_example()
    params = data.params | params | {"learning_rate": 0.6, "num_leaves": 12}

    def fit(rounds, **options):
        return leafwise.train(
            params, leafwise.Dataset(data.X_train, data.y_train), rounds, **options
        )

    stopping = {
        "valid_sets": [leafwise.Dataset(data.X_test, data.y_test)],
        "callbacks": [leafwise.early_stopping(4, verbose=False)],
    }
    stopped = fit(200, **stopping)
    fit(200, keep_training_booster=True, **stopping).save_model(tmp_path / "best.txt")
    assert stopped.best_iteration < 190
    whole = fit(stopped.best_iteration + 6).predict(data.X_test)
    for start in (stopped, pickle.loads(pickle.dumps(stopped)), tmp_path / "best.txt"):
        np.testing.assert_array_equal(fit(6, init_model=start).predict(data.X_test), whole)


@pytest.mark.parametrize("boosting", ["gbdt", "rf"])
def test_the_first_rounds_resume_with_their_position_biases(ranking_data, boosting, tmp_path):
    X, y, group = ranking_data
    params = {"objective": "lambdarank", "boosting": boosting} | BAGGED

    def fit(rounds, start=None):
        rows = leafwise.Dataset(X, y, group=group, position=np.arange(len(y)) % 20)
        return leafwise.train(params, rows, rounds, init_model=start)

    whole = fit(20)
    whole.save_model(tmp_path / "half.txt", num_iteration=10)
    assert parity.trees_text(fit(10, tmp_path / "half.txt")) == parity.trees_text(whole)


def test_resuming_keeps_the_initial_scores(regression_data):
    X, y = regression_data

    def fit(rounds, start=None):
        rows = leafwise.Dataset(X, y, init_score=X[:, 0])
        return leafwise.train(BAGGED, rows, rounds, init_model=start)

    np.testing.assert_array_equal(fit(10, fit(10)).predict(X), fit(20).predict(X))


@pytest.mark.parametrize("params", [BAGGED, {"boosting": "dart", "drop_rate": 0.5}], ids=str)
def test_a_fit_that_began_from_other_rows_resumes(regression_data, params):
    X, y = regression_data
    other = leafwise.train({}, leafwise.Dataset(X[::3] * 1.01, y[::3]), 3)

    def fit(rounds, start):
        rows = leafwise.Dataset(X, y, init_score=X[:, 0])
        return leafwise.train(params, rows, rounds, init_model=start)

    np.testing.assert_array_equal(fit(10, fit(10, other)).predict(X), fit(20, other).predict(X))


@pytest.mark.parametrize("keep_training_booster", [False, True])
def test_the_best_round_is_kept_after_rounds_that_found_no_split(keep_training_booster):
    rng, history = np.random.default_rng(0), {}
    X = rng.normal(size=(600, 4))
    y = 3 * X[:, 0] + rng.normal(size=600)
    params = {"feature_fraction": 0.25, "min_gain_to_split": 100, "metric": "l2"}
    # Held-out labels half the size make later trees harmful.
    valid = leafwise.Dataset(X[400:], y[400:] / 2)
    booster = leafwise.train(
        params,
        leafwise.Dataset(X[:400], y[:400]),
        200,
        [valid],
        keep_training_booster=keep_training_booster,
        callbacks=[leafwise.early_stopping(20, verbose=False), leafwise.record_evaluation(history)],
    )
    losses = history["valid_0"]["l2"]
    assert booster.best_iteration == np.argmin(losses) + 1 > booster.current_iteration()
    assert losses[-1] > min(losses)
    assert np.mean((booster.predict(X[400:]) - y[400:] / 2) ** 2) == pytest.approx(min(losses))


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


@pytest.mark.parametrize("load", [datasets.adult, datasets.covertype])
def test_each_row_is_predicted_by_the_fold_that_left_it_out(load):
    data = load()
    X, y = data.X_train, data.y_train
    folds = list(KFold(3, shuffle=True, random_state=0).split(X))
    result = leafwise.cv(
        data.params,
        leafwise.Dataset(X, y),
        5,
        folds,
        return_cvbooster=True,
        return_predictions=True,
    )
    for booster, (_, rows) in zip(result["cvbooster"].boosters, folds, strict=True):
        np.testing.assert_array_equal(result["predictions"][rows], booster.predict(X.iloc[rows]))


def test_a_stage_predicts_as_a_fit_of_that_many_rounds():
    data = datasets.adult()
    stages = parity.fit(leafwise, data, BAGGED, 12).staged_predict(data.X_test, every=4)
    for rounds, stage in zip((4, 8, 12), stages, strict=True):
        shorter = parity.fit(leafwise, data, BAGGED, rounds)
        np.testing.assert_array_equal(stage, shorter.predict(data.X_test))
