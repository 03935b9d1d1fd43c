"""What a fit says: nothing by default, each warning once, and a progress bar when watched."""

import io
import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import leafwise as lgb
import leafwise.xgboost as xgb
from leafwise import _log, _progress


@pytest.fixture
def logged(monkeypatch):
    monkeypatch.setattr(_log, "_sink", _log._sink)
    lines = SimpleNamespace(infos=[], warnings=[])
    logger = SimpleNamespace(say=lines.infos.append, shout=lines.warnings.append)
    lgb.register_logger(logger, "say", "shout")
    return lines


def test_a_default_fit_says_nothing(regression_data, capfd):
    X, y = regression_data
    training = lgb.Dataset(X[:200], y[:200])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        lgb.train({"early_stopping_round": 5}, training, 100, training.create_valid(X, y))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("params", "fix"), [({"num_leafs": 4}, "num_leaves"), ({"subsample": 0.3}, "freq")]
)
def test_an_idle_parameter_draws_one_warning_with_the_fix(binary_data, logged, params, fix):
    X, y = binary_data
    data = lgb.Dataset(X, y)
    booster = lgb.train(params, data, 2, data.create_valid(X, y))
    lgb.cv(params, lgb.Dataset(X, y), 2)
    assert len(logged.warnings) == 2
    assert all(fix in warning for warning in logged.warnings)
    assert (booster.predict(X) == lgb.train({}, data, 2).predict(X)).all()


@pytest.mark.parametrize(
    ("params", "rounds", "expected"),
    [
        ({"n_iter": 2}, 3, ["n_iter=2 in params overrides the argument, 3 rounds"]),
        ({"n_iter": 2}, 2, []),
        ({"n_iter": 2}, 100, []),
        ({"max_depth": 5}, 2, ["still stops at 31 leaves; set num_leaves as well, to at most 32"]),
        ({"max_depth": 4}, 2, []),
        ({"max_depth": 9, "max_leaves": 31}, 2, []),
        ({"max_depth": 9, "grow_policy": "depthwise"}, 2, []),
    ],
)
@pytest.mark.parametrize("run", [lgb.train, lgb.cv])
def test_an_overruled_setting_draws_a_warning(binary_data, logged, run, params, rounds, expected):
    run(params, lgb.Dataset(*binary_data), rounds)
    assert len(logged.warnings) == len(expected)
    assert all(text in warning for text, warning in zip(expected, logged.warnings))


@pytest.mark.parametrize("interface", ["train", "by hand", "estimator", "gbtree", "gblinear"])
@pytest.mark.parametrize("has_own", [False, True])
def test_a_validation_set_needs_the_init_score_too(regression_data, logged, interface, has_own):
    X, y = regression_data
    own = y[:50] / 2 if has_own else None
    training = lgb.Dataset(X, y, init_score=None if interface == "by hand" else y / 2)
    valid = training.create_valid(X[:50], y[:50], init_score=own)
    if interface == "train":
        lgb.train({}, training, 2, [valid])
    elif interface == "by hand":
        booster = lgb.Booster({}, training).add_valid(valid, "valid_0")
        training.set_init_score(y / 2)
        booster.update()
    elif interface == "estimator":
        extras = {"eval_set": [(X[:50], y[:50])], "eval_init_score": [own]}
        lgb.LGBMRegressor(n_estimators=2).fit(X, y, init_score=y / 2, **extras)
    else:
        evals = [(xgb.DMatrix(X[:50], y[:50], base_margin=own), "valid_0")]
        xgb.train({"booster": interface}, xgb.DMatrix(X, y, base_margin=y / 2), 2, evals)
    assert ["set 'valid_0' has none" in each for each in logged.warnings] == [True] * (not has_own)


def test_common_slips_are_told_their_fix(binary_data):
    X, y = binary_data
    with pytest.raises(TypeError, match="model_file="):
        lgb.Booster("model.txt")
    with pytest.raises(TypeError, match="callbacks must be a list"):
        lgb.train({}, lgb.Dataset(X, y), callbacks=lgb.log_evaluation())
    with pytest.raises(TypeError, match="callbacks must be a list"):
        lgb.LGBMClassifier().fit(X, y, callbacks=lgb.log_evaluation())
    with pytest.raises(ValueError, match="to_frame"):
        lgb.train({}, lgb.Dataset(pd.Series(X[:, 0]), y))
    with pytest.raises(lgb.basic.LightGBMError, match="not each row's query"):
        lgb.LGBMRanker().fit(X, y, group=np.arange(len(y)) // 10)


def test_verbosity_belongs_to_the_model(regression_data):
    with pytest.warns(UserWarning) as caught:
        lgb.train({"verbose": -1, "silenced": 1}, lgb.Dataset(*regression_data), 1)
        lgb.train({"heard": 1}, lgb.Dataset(*regression_data), 1)
    assert len(caught) == 1
    assert "heard" in str(caught[0].message)
    assert caught[0].filename == __file__


def test_log_lines_go_to_the_registered_logger(regression_data, logged):
    data = lgb.Dataset(*regression_data)
    options = {"feval": lambda p, d: ("one", 1.5, True), "callbacks": [lgb.log_evaluation(2)]}
    lgb.train({"metric": "None"}, data, 3, data, **options)
    lgb.cv({"metric": "None"}, data, 3, stratified=False, **options)
    assert logged.infos == ["[2]\ttraining's one: 1.5", "[2]\tvalid's one: 1.5 + 0"]


@pytest.mark.parametrize(
    ("terminal", "params", "shown"),
    [(True, {}, True), (False, {}, False), (True, {"verbose": -1}, False)],
)
def test_progress_bar_shows_in_a_terminal(regression_data, monkeypatch, terminal, params, shown):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr(_progress, "SECONDS_BEFORE_SHOWING", 0)
    monkeypatch.setattr(_progress, "SECONDS_BETWEEN_DRAWS", -1)
    data = lgb.Dataset(*regression_data)
    lgb.train(params, data, 4, data, "a\x1b[2Jb")
    assert ("[##########----------] 2/4 rounds" in screen.getvalue()) == shown
    assert "\x1b" not in screen.getvalue()
    assert screen.getvalue().endswith(" \r") == shown
