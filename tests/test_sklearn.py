"""The estimators beside LightGBM's own."""

import inspect
import pickle
import subprocess
import sys
import tracemalloc

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

import datasets
import leafwise
from leafwise import LGBMClassifier, LGBMModel, LGBMRanker, LGBMRegressor

NAMES = ["LGBMModel", "LGBMRegressor", "LGBMClassifier", "LGBMRanker"]
pytestmark = pytest.mark.filterwarnings("ignore:The argument 'eval_set' is deprecated")


def fit_both(name, params, *arguments, **options):
    params = {"n_estimators": 5, "num_leaves": 6, "verbosity": -1} | params
    return [getattr(lgb, name)(**params).fit(*arguments, **options) for lgb in (leafwise, lightgbm)]


def assert_same_history(ours, theirs, rtol=1e-3):
    assert list(ours.evals_result_) == list(theirs.evals_result_)
    for name, metrics in theirs.evals_result_.items():
        assert list(ours.evals_result_[name]) == list(metrics)
        for metric, values in metrics.items():
            assert_allclose(ours.evals_result_[name][metric], values, rtol=rtol)


@pytest.mark.parametrize("name", NAMES)
def test_every_public_member_has_lightgbms_signature(name):
    def outline(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    ours, theirs = getattr(leafwise, name), getattr(lightgbm, name)
    for member in ["__init__", *(each for each in dir(theirs) if not each.startswith("_"))]:
        expected = getattr(theirs, member)
        if isinstance(expected, property):
            assert isinstance(getattr(ours, member), property), member
        else:
            wanted = outline(expected)
            added = (each for each in outline(getattr(ours, member)) if each not in wanted)
            assert all(kind is inspect.Parameter.KEYWORD_ONLY for _, kind, _ in added), member
            assert [each for each in outline(getattr(ours, member)) if each in wanted] == wanted
    assert ours(max_bin=7).get_params() == theirs(max_bin=7).get_params()


def test_regressor_with_weights_and_evaluation_sets(regression_data, rng):
    X, y = regression_data
    weight = rng.uniform(0.5, 2, 500)

    def largest_error(y_true, y_pred):
        return "largest", np.abs(y_true - y_pred).max(), False

    ours, theirs = fit_both(
        "LGBMRegressor",
        {"subsample": 0.7, "subsample_freq": 1, "colsample_bytree": 0.7, "random_state": 3},
        X,
        y,
        sample_weight=weight,
        eval_set=[(X, y), (X[:99], y[:99])],
        eval_sample_weight={1: weight[:99]},
        eval_metric=["l1", largest_error],
    )
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-4)
    assert_same_history(ours, theirs)
    assert_array_equal(ours.feature_importances_, theirs.feature_importances_)
    for name in [
        "best_iteration",
        "n_iter",
        "n_estimators",
        "n_features",
        "n_features_in",
        "objective",
    ]:
        assert getattr(ours, f"{name}_") == getattr(theirs, f"{name}_"), name
    assert ours.feature_name_ == theirs.feature_name_
    assert not hasattr(ours, "feature_names_in_")


@pytest.mark.parametrize(
    "labels", [["no", "yes"], [1, 2], [False, True], ["c", "a", "b"], [7.0, -1.0, 3.0]]
)
@pytest.mark.parametrize("weighted", [None, "balanced", "dict"])
def test_classifier_encodes_any_labels(multiclass_data, labels, weighted):
    X, codes = multiclass_data
    y = np.array(labels)[codes % len(labels)]
    class_weight = {labels[0]: 2.0} if weighted == "dict" else weighted
    options = {"eval_set": (X[:99], y[:99]), "eval_metric": "error"}
    ours, theirs = fit_both("LGBMClassifier", {"class_weight": class_weight}, X, y, **options)
    assert_array_equal(ours.classes_, theirs.classes_, strict=True)
    assert_array_equal(ours.predict(X), theirs.predict(X), strict=True)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)
    assert_same_history(ours, theirs)
    for kind in ("raw_score", "pred_leaf", "pred_contrib"):
        assert ours.predict(X, **{kind: True}).shape == theirs.predict(X, **{kind: True}).shape


def test_ranker(ranking_data):
    X, y, group = ranking_data
    options = {"eval_X": X[:100], "eval_y": y[:100], "eval_group": [group[:5]], "eval_at": [2, 5]}
    ours, theirs = fit_both("LGBMRanker", {}, X, y, group=group, **options)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-3)
    # So few leaves tie many scores, which LightGBM ranks in row order.
    assert_same_history(ours, theirs, rtol=0.15)


def test_early_stopping_through_a_keyword(regression_data):
    X, y = regression_data
    params = {"n_estimators": 300, "early_stopping_rounds": 3, "learning_rate": 0.4}
    ours, theirs = fit_both(
        "LGBMRegressor", params, X[:400], y[:400], eval_X=X[400:], eval_y=y[400:]
    )
    assert ours.best_iteration_ == ours.n_iter_ == theirs.best_iteration_ < 300
    assert ours.best_score_["valid_0"]["l2"] == pytest.approx(
        theirs.best_score_["valid_0"]["l2"], rel=1e-4
    )


def test_custom_objectives_get_labels_first(multiclass_data):
    X, y = multiclass_data

    def squared_error(y_true, scores, weight):
        return (scores - np.eye(3)[y_true.astype(int)]) * weight[:, None], np.ones_like(scores)

    weight = np.full(500, 2.0)
    ours, theirs = fit_both(
        "LGBMClassifier", {"objective": squared_error}, X, y, weight, eval_set=(X[:99], y[:99])
    )
    assert ours.objective_ is squared_error
    assert list(ours.best_score_["valid_0"]) == ["multi_logloss"]
    with pytest.warns(UserWarning, match="raw scores"):
        assert_allclose(ours.predict_proba(X), theirs.decision_function(X), atol=1e-4)


def test_adult_as_a_frame():
    data = datasets.adult()
    ours, theirs = fit_both("LGBMClassifier", {"n_estimators": 20}, data.X_train, data.y_train)
    assert ours.score(data.X_test, data.y_test) >= theirs.score(data.X_test, data.y_test) - 0.002
    assert list(ours.feature_names_in_) == list(data.X_train)


@pytest.mark.parametrize(
    ("alias", "argument", "value"),
    [
        ("eta", "learning_rate", 0.5),
        ("min_data_in_leaf", "min_child_samples", 70),
        ("l2_regularization", "reg_lambda", 50.0),
        ("num_boost_round", "n_estimators", 7),
        ("application", "objective", "l1"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_an_alias_overrides_a_default_quietly(regression_data, alias, argument, value):
    X, y = regression_data
    by_alias, by_argument = (LGBMRegressor(**{name: value}).fit(X, y) for name in (alias, argument))
    assert_array_equal(by_alias.predict(X), by_argument.predict(X))
    assert not np.array_equal(by_alias.predict(X), LGBMRegressor().fit(X, y).predict(X))


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        scipy.sparse.csr_matrix,
        scipy.sparse.coo_array,
        pd.DataFrame,
        pl.DataFrame,
        lambda X: pa.table(dict(zip("abc", X.T))),
    ],
)
def test_every_kind_of_table_gives_the_same_model(regression_data, convert):
    X, y = regression_data
    model = LGBMRegressor(n_estimators=5).fit(convert(X), y)
    assert_array_equal(
        model.predict(convert(X)), LGBMRegressor(n_estimators=5).fit(X, y).predict(X)
    )


@pytest.mark.parametrize("convert", [list, pd.Series, pl.Series, pa.array, pd.Categorical])
def test_every_kind_of_label_vector(binary_data, convert):
    X, y = binary_data
    labels = np.array(["no", "yes"])[y].tolist()
    assert LGBMClassifier(n_estimators=9).fit(X, convert(labels)).score(X, labels) > 0.85


def test_frames_are_matched_by_name_and_a_dict_is_a_row(binary_data):
    X, y = binary_data
    frame = pd.DataFrame({"a b": X[:, 0], "x[1]": X[:, 1], "c": np.where(y, "up", "down")})
    model = LGBMClassifier(n_estimators=5).fit(frame, y)
    expected = model.predict_proba(frame)
    assert_array_equal(model.predict_proba(frame[frame.columns[::-1]]), expected)
    assert_array_equal(model.predict_proba(frame.iloc[0].to_dict()), expected[:1])
    assert list(model.feature_names_in_) == list(frame)


def test_a_frame_is_not_copied(rng):
    frame = pd.DataFrame(rng.integers(0, 9, (20_000, 200), dtype=np.int8)).assign(z=0.5)
    y = rng.normal(size=len(frame))
    LGBMRegressor(n_estimators=1).fit(frame[:50], y[:50])
    tracemalloc.start()
    LGBMRegressor(n_estimators=1, validation_fraction=0.2, early_stopping_rounds=1).fit(
        frame, y
    ).predict(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < frame.memory_usage().sum()


def test_eval_y_is_encoded_like_y(binary_data):
    X, y = binary_data
    plain, shifted = (
        LGBMClassifier(n_estimators=3).fit(X, y + k, eval_X=X[:99], eval_y=y[:99] + k)
        for k in (0, 1)
    )
    assert shifted.evals_result_ == plain.evals_result_


def test_other_weights_for_the_training_rows_are_not_ignored(regression_data, rng):
    X, y = regression_data
    weight = rng.uniform(size=500)
    model = LGBMRegressor(n_estimators=3).fit(X, y, eval_set=[(X, y)], eval_sample_weight=[weight])
    expected = np.average((model.predict(X) - y) ** 2, weights=weight)
    assert model.best_score_["valid_0"]["l2"] == pytest.approx(expected)


def test_a_second_fit_forgets_the_first(multiclass_data):
    X, y = multiclass_data
    model = LGBMClassifier(n_estimators=3, class_weight={0: 5}).fit(X, y)
    model.set_params(class_weight=None).fit(X, y > 0)
    assert_array_equal(
        model.predict_proba(X), LGBMClassifier(n_estimators=3).fit(X, y > 0).predict_proba(X)
    )


def test_a_failed_fit_leaves_the_model_whole(binary_data):
    X, y = binary_data
    model = LGBMClassifier(n_estimators=3).fit(X, y)
    before = model.predict(X)
    with pytest.raises(leafwise.basic.LightGBMError, match="num_leaves"):
        model.set_params(num_leaves=1).fit(X[:, :2], y + 5)
    assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize("rows", [1, 50])
def test_one_class(binary_data, rows):
    X = binary_data[0][:rows]
    assert set(LGBMClassifier(verbosity=-1).fit(X, ["only"] * rows).predict(X)) == {"only"}


@pytest.mark.parametrize("seed", [np.random.RandomState, np.random.default_rng])
def test_generators_as_seeds(regression_data, seed):
    def predictions(number):
        model = LGBMRegressor(n_estimators=9, colsample_bytree=0.4, random_state=seed(number))
        return model.fit(*regression_data).predict(regression_data[0]).tolist()

    assert predictions(1) == predictions(1) != predictions(2)


@pytest.mark.parametrize("n_jobs", [1, -1, -2, -99])
def test_thread_counts_do_not_change_the_model(regression_data, n_jobs):
    X, y = regression_data
    model = LGBMRegressor(n_estimators=3, n_jobs=n_jobs).fit(X, y)
    assert_array_equal(
        model.predict(X, num_threads=2), LGBMRegressor(n_estimators=3).fit(X, y).predict(X)
    )


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "needs an objective", lambda X, y: LGBMModel().fit(X, y)),
        (ValueError, "needs group", lambda X, y: LGBMRanker().fit(X, y)),
        (
            ValueError,
            "eval_group",
            lambda X, y: LGBMRanker().fit(X, y, group=[500], eval_set=[(X, y)]),
        ),
        (ValueError, "500 rows and y has 499", lambda X, y: LGBMRegressor().fit(X, y[1:])),
        (
            ValueError,
            "in 2 rows; the first is row 498",
            lambda X, y: LGBMRegressor().fit(X, [*y[2:], None, np.inf]),
        ),
        (
            ValueError,
            "row 499 of y holds None",
            lambda X, y: LGBMClassifier().fit(X, ["a"] * 499 + [None]),
        ),
        (ValueError, "continuous", lambda X, y: LGBMClassifier().fit(X, X[:, 0])),
        (
            ValueError,
            "unseen labels",
            lambda X, y: LGBMClassifier().fit(X, y, eval_X=X, eval_y=y + 1),
        ),
        (
            ValueError,
            "class_weight names",
            lambda X, y: LGBMClassifier(class_weight={"1": 2}).fit(X, y),
        ),
        (ValueError, "not both", lambda X, y: LGBMRegressor().fit(X, y, eval_set=(X, y), eval_X=X)),
        (ValueError, "only one", lambda X, y: LGBMRegressor().fit(X, y, eval_X=X)),
        (
            ValueError,
            "same length",
            lambda X, y: LGBMRegressor().fit(X, y, eval_X=(X, X), eval_y=(y,)),
        ),
        (
            TypeError,
            "list or a dict",
            lambda X, y: LGBMRegressor().fit(X, y, eval_set=(X, y), eval_sample_weight=y),
        ),
        (TypeError, "2, 3 or 4", lambda X, y: LGBMRegressor(objective=lambda a: a).fit(X, y)),
        (NotFittedError, "not fitted", lambda X, y: LGBMClassifier().predict(X)),
        (NotFittedError, "not fitted", lambda X, y: LGBMClassifier().classes_),
    ],
)
def test_bad_input_is_named(binary_data, error, message, call):
    with pytest.raises(error, match=message):
        call(*binary_data)


def test_a_pickle_of_the_first_format_opens():
    model = pickle.loads((datasets.ROOT / "tests/fixtures/classifier-v1.pickle").read_bytes())
    assert list(model.predict(pd.DataFrame({"x": [-1.0, 1.0]}))) == ["low", "high"]
    assert model.get_params()["max_bin"] == 15


def test_a_pickle_from_a_later_release_is_refused():
    with pytest.raises(leafwise.basic.LightGBMError, match="upgrade leafwise"):
        LGBMRegressor().__setstate__({"_pickle_version": 99})


def test_without_scikit_learn_the_error_says_what_to_install():
    code = "import sys; sys.modules['sklearn'] = None; import leafwise; leafwise.LGBMRegressor()"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "LightGBMError: LGBMRegressor needs scikit-learn" in result.stderr
