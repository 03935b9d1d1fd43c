"""The automatic mode from Python: `auto`, its estimators and the command."""

import io
import pickle
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold

import leafwise as lgb
from leafwise import _progress, cli


def quick(*arguments, **options):
    return lgb.auto(*arguments, effort="quick", **options)


def trees(booster):
    return booster.model_to_string().partition("end of trees")[0]


@pytest.fixture
def frame(rng):
    x, shop = rng.normal(size=200), rng.integers(0, 10, 200)
    columns = {
        "x": x,
        "day": np.datetime64("2024-01-01", "us") + rng.permutation(200).astype("m8[D]"),
        "shop": [f"shop {number}" for number in shop],
        "w": rng.uniform(1, 2, 200),
        "size": np.array(["small", "mid", "large"])[np.digitize(x, [-0.5, 0.5])].tolist(),
        "y": 3 * x + rng.normal(size=200),
    }
    return pd.DataFrame(columns)


@pytest.fixture
def ctrl_c(monkeypatch):
    """Presses Ctrl-C as soon as a fit has made progress."""
    monkeypatch.setattr(_progress, "SECONDS_BEFORE_SHOWING", -1)
    monkeypatch.setattr(
        _progress.ProgressBar, "draw", lambda *_: signal.raise_signal(signal.SIGINT)
    )
    # A shell's background jobs start with the signal ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def test_the_result_is_an_ordinary_booster_that_says_what_was_chosen(regression_data, tmp_path):
    X, y = regression_data
    booster = lgb.auto(X[:300], y[:300])
    predictions, summary = booster.predict(X[300:]), booster.summary()
    assert np.std(predictions - y[300:]) < 1.3
    assert_allclose(booster.predict(X[300:], pred_contrib=True).sum(axis=1), predictions)
    assert (summary.effort, summary.objective, summary.classes) == ("standard", "regression", [])
    assert summary.is_complete
    assert 0.7 < summary.score < 1.8
    assert sum(member.weight for member in summary.members) == pytest.approx(1)
    assert f"Held-out {summary.metric}" in str(summary)
    assert f"Held-out {summary.metric}" in booster._repr_html_()

    booster.save_model(tmp_path / "model.txt")
    for kept in lgb.Booster(model_file=tmp_path / "model.txt"), pickle.loads(pickle.dumps(booster)):
        assert kept.summary() == summary
        assert_array_equal(kept.predict(X[300:]), predictions)
    assert lgb.train({}, lgb.Dataset(X, y), 1).summary() is None


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame,
        pl.from_pandas,
        pa.table,
        lambda frame: frame.to_dict("list"),
        lambda frame: frame.to_dict("records"),
    ],
)
def test_named_columns_are_taken_out_of_any_frame(frame, convert):
    frame = frame[["x", "size", "w", "shop", "y"]]
    named = quick(convert(frame), "size", weight="w", groups="shop")
    assert named.feature_name() == ["x", "y"]
    apart = quick(frame[["x", "y"]], frame["size"], weight=frame.w, groups=frame.shop)
    assert trees(named) == trees(apart)
    assert named.summary() == apart.summary()


def test_a_time_column_stays_a_feature_and_orders_the_folds(frame):
    # A trend is easy to interpolate, and hard to extrapolate.
    frame = frame[["x", "day"]].assign(y=frame.day.rank())
    by_time = quick(frame, "y", time="day")
    assert by_time.feature_name() == ["x", "day"]
    assert by_time.summary().score > 3 * quick(frame, "y").summary().score
    for time in frame.y, list(frame.day.dt.date), pl.Series(frame.day):
        assert quick(frame, "y", time=time).summary() == by_time.summary()


def test_groups_are_held_out_whole(frame):
    number = frame.shop.str[-1].astype(int)
    X, y = number.to_frame(), number % 2 * 10.0
    by_group = quick(X, y, groups=frame.shop).summary()
    assert by_group.score > 3 * quick(X, y).summary().score
    assert quick(X, y, groups=number + 2**60).summary() == by_group
    assert quick(X, y, groups=frame.shop, folds=GroupKFold(2)).summary().folds == 2


def test_folds_may_be_pairs_or_a_splitter(regression_data):
    X, y = regression_data
    expected = quick(X, y, folds=KFold(2)).summary()
    assert expected.folds == 2
    assert quick(X, y, folds=KFold(2).split(X)).summary() == expected
    assert lgb.LeafwiseRegressor(effort="quick", cv=2).fit(X, y).booster_.summary() == expected


@pytest.mark.parametrize(
    ("make", "objective", "classes"),
    [
        (lambda size: size, "multiclass", ["large", "mid", "small"]),
        (
            lambda size: pd.Categorical(size, ["small", "mid", "large"]),
            "multiclass",
            ["small", "mid", "large"],
        ),
        (lambda size: size == "mid", "binary", ["False", "True"]),
        (lambda size: (size == "mid") * 1, "binary", []),
        (lambda size: size.str.len(), "regression", []),
    ],
)
def test_the_labels_choose_the_objective(frame, make, objective, classes):
    y = make(frame["size"])
    booster = quick(frame[["x"]], y)
    assert (booster.summary().objective, booster.summary().classes) == (objective, classes)
    if objective == "multiclass":
        likeliest = np.array(classes)[booster.predict(frame).argmax(axis=1)]
        assert np.mean(likeliest == frame["size"]) > 0.95


def test_what_the_user_sets_stays_set(frame):
    options = {"params": {"num_leaves": 9, "objective": "huber"}, "max_leaves": 3, "metric": "l1"}
    booster = quick(frame[["x", "w"]], frame.y, monotone_constraints=[1, 0], **options)
    assert (booster.summary().objective, booster.summary().metric) == ("huber", "l1")
    assert max(tree["num_leaves"] for tree in booster.dump_model()["tree_info"]) == 3
    assert (np.diff(booster.predict(frame.sort_values("x").assign(w=1.5))) >= 0).all()
    errors = quick(frame[["x"]], frame["size"], objective="multiclassova", metric="multi_error")
    assert errors.summary().score < 0.1
    codes = frame[["x"]].assign(shop=frame.shop.str[-1].astype(int))
    assert quick(codes, frame.y, categorical_feature=["shop"])._model().is_categorical(1)


@pytest.mark.filterwarnings("error")
def test_interaction_constraints_hold_and_draw_no_warning(frame):
    booster = quick(frame[["x", "w"]], frame.x * frame.w, interaction_constraints=[["x"], ["w"]])
    splits = booster.trees_to_dataframe().dropna(subset="split_feature")
    assert splits.groupby("tree_index").split_feature.nunique().max() == 1


def test_few_rows_get_small_trees(frame):
    booster = quick(frame[["x"]], np.sin(9 * frame.x))
    words = {word for each in booster.summary().members for word in each.parameters.split()}
    assert {word for word in words if word.startswith("num_leaves")} == {"num_leaves=7"}


def test_an_offset_is_left_out_of_the_model(frame):
    booster = quick(frame[["x", "y"]].assign(y=frame.y + 100, base=100.0), "y", init_score="base")
    assert booster.feature_name() == ["x"]
    assert abs(booster.predict(frame).mean()) < 1


def test_files_sparse_matrices_and_datasets_give_the_same_model(frame, tmp_path):
    X, y = frame[["x", "w"]], frame.y
    expected = quick(X, y).predict(X)
    frame[["x", "y", "w"]].to_csv(tmp_path / "rows.csv", index=False)
    assert_array_equal(quick(tmp_path / "rows.csv", "y").predict(X), expected)
    assert_array_equal(quick(scipy.sparse.csr_array(X), y).predict(X.to_numpy()), expected)

    plain, data = trees(lgb.train({}, lgb.Dataset(X, y), 3)), lgb.Dataset(X, y, free_raw_data=False)
    for _ in "unbinned", "binned":
        assert_array_equal(quick(data).predict(X), expected)
        assert trees(lgb.train({}, data, 3)) == plain
    with pytest.raises(lgb.LightGBMError, match="free_raw_data=False"):
        quick(lgb.Dataset(X, y).construct())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": None}, "y is missing"),
        ({"y": "price"}, "no column of that name"),
        ({"y": ["a", "b"] * 99 + ["a", np.nan]}, "y is missing in row 199"),
        ({"y": "size", "objective": "binary"}, "3 classes"),
        ({"groups": [1, None] * 100}, "groups is missing in row 1"),
        ({"groups": [1, 2]}, "groups has 2 values"),
        ({"groups": "shop", "time": "day"}, "only one"),
        ({"time": "shop"}, "time: expected numbers"),
        ({"folds": 5}, "folds must be pairs"),
        ({"folds": [(range(100), range(100, 201))]}, "200"),
        ({"effort": "most"}, "effort must be quick, standard or best"),
        ({"time_limit": 0}, "time_limit must be a positive number"),
        ({"objective": lambda scores, data: (scores, scores)}, "by name"),
    ],
)
def test_bad_arguments_are_named(frame, options, message):
    with pytest.raises((ValueError, TypeError, lgb.LightGBMError), match=message):
        lgb.auto(frame, **{"y": "y", **options})


def test_a_time_limit_that_has_passed_still_gives_a_model(regression_data):
    booster = lgb.auto(*regression_data, time_limit=1e-6)
    assert not booster.summary().is_complete
    assert np.isfinite(booster.predict(regression_data[0])).all()


@pytest.mark.usefixtures("ctrl_c")
def test_ctrl_c_keeps_the_best_model_so_far(regression_data):
    X, y = regression_data
    with pytest.warns(UserWarning, match="interrupted"):
        booster = lgb.auto(X, y)
    estimator = lgb.LeafwiseRegressor()
    with pytest.raises(KeyboardInterrupt):
        estimator.fit(X, y)
    for each in booster, estimator.booster_:
        assert not each.summary().is_complete
        assert np.std(each.predict(X) - y) < np.std(y)


@pytest.mark.parametrize(
    ("terminal", "verbosity", "shown"), [(True, 1, True), (False, 1, False), (True, 0, False)]
)
def test_progress_bar_shows_in_a_terminal(frame, monkeypatch, terminal, verbosity, shown):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr(_progress, "SECONDS_BEFORE_SHOWING", -1)
    quick(frame[["x"]], frame.y, verbosity=verbosity)
    assert (" left" in screen.getvalue()) == shown
    assert screen.getvalue().endswith(" \r") == shown


def test_auto_needs_no_scikit_learn():
    code = """
import sys
sys.modules["sklearn"] = None
import leafwise as lgb
print(lgb.auto([[row] for row in range(20)], ["a"] * 10 + ["b"] * 10, effort="quick").summary())
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "binary" in result.stdout, result.stderr


def test_the_estimators_fit_what_auto_fits(frame):
    X, options = frame[["x", "shop"]], {"random_state": 3, "num_leaves": 5}
    classifier = clone(lgb.LeafwiseClassifier(effort="quick", **options))
    assert repr(classifier) == "LeafwiseClassifier(effort='quick', num_leaves=5, random_state=3)"
    classifier.fit(X, frame["size"], frame.w, groups=frame.shop)
    booster = quick(X, frame["size"], weight=frame.w, groups=frame.shop, **options)
    assert_array_equal(classifier.predict_proba(X), booster.predict(X))
    assert classifier.score(X, frame["size"]) > 0.95
    assert classifier.feature_names_in_.tolist() == ["x", "shop"]
    assert classifier.feature_importances_.shape == (2,)


def test_the_regressor_takes_zeros_and_ones_as_numbers_and_calibrates(binary_data):
    X, y = binary_data
    regressor = lgb.LeafwiseRegressor(effort="quick").fit(X[:300], y[:300], time=np.arange(300))
    assert regressor.objective_ == regressor.booster_.summary().objective == "regression"
    low, high = regressor.calibrate(X[300:], y[300:], 0.8).predict_interval(X[300:]).T
    assert np.mean((low <= y[300:]) & (y[300:] <= high)) == pytest.approx(0.8, abs=0.05)


@pytest.fixture
def command(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame[["x", "shop", "y"]].to_csv("rows.csv", index=False)
    usual = ["task=auto", "data=rows.csv", "label=name:y", "output_model=model.txt"]
    return lambda *more: cli.main([*usual, *more])


def test_the_command_fits_what_auto_fits(frame, command, capsys):
    assert command("effort=quick") == 0
    booster = quick(frame[["x", "shop"]], frame.y)
    assert str(booster.summary()) in capsys.readouterr().out
    assert command("time_limit=soon") == 1
    assert "time_limit must be a number" in capsys.readouterr().err
    assert cli.main(["task=predict", "data=rows.csv", "input_model=model.txt"]) == 0
    assert_array_equal(np.loadtxt("LightGBM_predict_result.txt"), booster.predict(frame))


@pytest.mark.parametrize("by", [{"groups": "shop"}, {"time": "day"}], ids=str)
def test_the_command_holds_out_groups_or_later_rows(frame, command, by):
    frame = frame[["x", "day", "shop", "y"]]
    frame.to_csv("rows.csv", index=False)
    assert command("effort=quick", *map("=".join, by.items())) == 0
    expected = quick(frame, "y", **by)
    assert expected.summary() != quick(frame, "y").summary()
    saved = lgb.Booster(model_file="model.txt")
    assert saved.summary() == expected.summary()
    assert_array_equal(saved.predict("rows.csv"), expected.predict(frame))


def test_classes_get_vector_leaves_unless_a_parameter_rules_them_out(frame):
    def kinds(**params):
        members = quick(frame[["x", "w"]], frame["size"], **params).summary().members
        return {"multi_output_tree" in member.parameters for member in members}

    assert kinds() == {True}
    assert kinds(monotone_constraints=[0, 1]) == {False}


@pytest.mark.usefixtures("ctrl_c")
@pytest.mark.filterwarnings("default")
def test_the_command_saves_the_best_model_so_far(command, capsys):
    assert command() == 130
    assert "warning: the fit was interrupted" in capsys.readouterr().err
    assert not lgb.Booster(model_file="model.txt.interrupted").summary().is_complete


@pytest.mark.filterwarnings("error")
def test_warnings_suit_the_objective_that_the_labels_choose():
    X = np.random.default_rng(0).random((300, 3))
    model = lgb.auto(X, (X[:, 0] > 0.7) * 1, is_unbalance=True, effort="quick")
    assert model.summary().objective == "binary"
    with pytest.warns(UserWarning, match="is_unbalance=1 has no effect"):
        lgb.auto(X, X[:, 0], is_unbalance=True, effort="quick")
