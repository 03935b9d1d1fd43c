"""`Booster`'s methods, beside LightGBM's on the same model."""

import copy
import pickle
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import leafwise as lgb
import parity

FIXTURES = Path(__file__).parent / "fixtures"
TASKS = {"binary": {"objective": "binary"}, "three": {"objective": "multiclass", "num_class": 3}}


@pytest.fixture(params=TASKS)
def pair(request, multiclass_data):
    """The features, and one LightGBM model as each library loads it."""
    X, y = multiclass_data
    X[:, 2] = np.digitize(X[:, 1], [-0.5, 0.5])
    X[::9, 0] = np.nan
    data = lightgbm.Dataset(X, y % 2 if request.param == "binary" else y, categorical_feature=[2])
    params = {
        "num_leaves": 6,
        "verbose": -1,
        "feature_fraction_bynode": 0.3,
        **TASKS[request.param],
    }
    text = lightgbm.train(params, data, 6).model_to_string()
    return X, lgb.Booster(model_str=text), lightgbm.Booster(model_str=text)


@pytest.mark.parametrize("rows", [1, 40])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"raw_score": True, "num_threads": 1},
        {"start_iteration": 2, "num_iteration": 3},
        {"start_iteration": 4, "pred_leaf": True},
        {"num_iteration": 1, "pred_leaf": True},
        {"pred_contrib": True},
        {"pred_early_stop": True, "pred_early_stop_freq": 1, "pred_early_stop_margin": 0.5},
    ],
    ids=str,
)
def test_predictions_have_lightgbms_shapes_and_values(pair, options, rows):
    X, ours, theirs = pair
    got, expected = (booster.predict(X[:rows], **options) for booster in (ours, theirs))
    np.testing.assert_allclose(got, expected, atol=1e-9, strict=True)


@pytest.mark.parametrize("hold", [scipy.sparse.csr_matrix, scipy.sparse.csc_matrix])
def test_sparse_contributions_keep_the_format(pair, hold):
    X, ours, theirs = pair
    got, expected = (booster.predict(hold(X[:9]), pred_contrib=True) for booster in (ours, theirs))
    assert type(got) is type(expected)
    for a, b in zip(got, expected, strict=True) if isinstance(got, list) else [(got, expected)]:
        assert type(a) is hold
        np.testing.assert_allclose(a.toarray(), b.toarray(), atol=1e-9)


def test_interactions_add_up_to_contributions(pair):
    X, ours, _ = pair
    interactions = ours.predict(X[:5], pred_interactions=True)
    assert interactions.shape in [(5, 4, 4), (5, 3, 4, 4)]
    sums = interactions.sum(axis=-1).reshape(5, -1)
    np.testing.assert_allclose(sums, ours.predict(X[:5], pred_contrib=True), atol=1e-9)


def test_descriptions_equal_lightgbms(pair):
    _, ours, theirs = pair
    for name in ["current_iteration", "num_model_per_iteration", "num_trees", "num_feature"]:
        assert getattr(ours, name)() == getattr(theirs, name)()
    assert (ours.lower_bound(), ours.upper_bound()) == (theirs.lower_bound(), theirs.upper_bound())
    assert (ours.feature_name(), ours.best_iteration) == (theirs.feature_name(), -1)
    assert ours.params == theirs.params

    def rounded(node):
        return {k: f"{v:.12g}" if isinstance(v, float) else v for k, v in node.items()}

    dump = theirs.dump_model(2, object_hook=lambda node: rounded(parity.with_true_direction(node)))
    assert ours.dump_model(2, object_hook=rounded) == dump
    for kind in ("split", "gain"):
        expected = theirs.feature_importance(kind, 3)
        np.testing.assert_allclose(ours.feature_importance(kind, 3), expected, strict=True)
    tables = (b.trees_to_dataframe().drop(columns="missing_direction") for b in (ours, theirs))
    pd.testing.assert_frame_equal(*tables)
    for feature, bins in [(0, None), ("Column_1", 3), ("absent", None), (0, "auto")]:
        got, expected = (b.get_split_value_histogram(feature, bins) for b in (ours, theirs))
        np.testing.assert_equal(got, expected)
        got, expected = (b.get_split_value_histogram(feature, bins, True) for b in (ours, theirs))
        pd.testing.assert_frame_equal(got, expected)


def test_edits_equal_lightgbms_and_leave_copies_alone(pair):
    X, ours, theirs = pair
    before, clone = ours.predict(X), copy.copy(ours)
    for booster in (ours, theirs):
        booster.set_leaf_output(1, 2, booster.get_leaf_output(0, 0) + 1).shuffle_models(1)
    np.testing.assert_allclose(ours.predict(X, num_iteration=3), theirs.predict(X, num_iteration=3))
    np.testing.assert_array_equal(clone.predict(X), before)


def test_refit_equals_lightgbms_where_there_is_no_start_score(pair):
    X, *boosters = pair
    text = boosters[1].model_to_string(start_iteration=1)
    ours, theirs = lgb.Booster(model_str=text), lightgbm.Booster(model_str=text)
    y = np.arange(200) % max(ours.num_model_per_iteration(), 2)
    got, expected = (b.refit(X[:200], y, 0.5, weight=y + 1).predict(X) for b in (ours, theirs))
    np.testing.assert_allclose(got, expected, rtol=1e-5)


MISUSES = {
    "nothing": lambda lgb, booster, X: lgb.Booster(),
    "array": lambda lgb, booster, X: lgb.Booster(train_set=X),
    "no file": lambda lgb, booster, X: lgb.Booster(model_file="no such model.txt"),
    "not a model": lambda lgb, booster, X: lgb.Booster(model_str="hello"),
    "dataset": lambda lgb, booster, X: booster.predict(lgb.Dataset(X)),
    "vector": lambda lgb, booster, X: booster.predict(X[0]),
    "narrow": lambda lgb, booster, X: booster.predict(X[:, :2]),
    "ragged": lambda lgb, booster, X: booster.predict([[1, 2, 3], [1]]),
    "importance": lambda lgb, booster, X: booster.feature_importance("cover"),
    "leaf": lambda lgb, booster, X: booster.get_leaf_output(0, -1),
    "tree": lambda lgb, booster, X: booster.get_leaf_output(99, 0),
    "update": lambda lgb, booster, X: booster.update(),
    "eval": lambda lgb, booster, X: booster.eval(X, "rows"),
    "histogram": lambda lgb, booster, X: booster.get_split_value_histogram(2),
    "folder": lambda lgb, booster, X: booster.save_model("no such folder/model.txt"),
}


@pytest.mark.parametrize("pair", ["binary"], indirect=True)
@pytest.mark.parametrize("misuse", MISUSES.values(), ids=MISUSES)
def test_misuse_raises_what_lightgbm_raises(pair, misuse):
    X, ours, theirs = pair
    with pytest.raises(Exception) as error:
        misuse(lightgbm, theirs, X)
    with pytest.raises(lgb.LightGBMError if error.typename == "LightGBMError" else error.type):
        misuse(lgb, ours, X)


def test_training_by_hand_follows_lightgbm(regression_data):
    X, y = regression_data

    def story(lgb):
        data = lgb.Dataset(X[:400], y[:400], params={"verbose": -1})
        booster = lgb.Booster({"metric": ["l1", "l2"], "verbose": -1}, data)
        booster.add_valid(data.create_valid(X[400:], y[400:]), "held").set_train_data_name("fit")
        assert booster.update() is False
        booster.reset_parameter({"learning_rate": 0.5}).update()
        scores = booster.eval_train() + booster.eval_valid(lambda p, d: ("top", p.max(), True))
        booster.rollback_one_iter()
        scores += booster.eval(data.create_valid(X[:50], y[:50]), "new")
        booster.update(data.create_valid(X[100:], y[100:]))
        booster.update(fobj=lambda p, d: (p - d.get_label(), np.ones_like(p)))
        return scores + booster.eval_valid(), booster.predict(X), booster.name_valid_sets

    ours, theirs = story(lgb), story(lightgbm)
    assert [tuple(s) for s in ours[0]] == [(d, m, pytest.approx(v), h) for d, m, v, h in theirs[0]]
    np.testing.assert_allclose(ours[1], theirs[1], atol=1e-4)
    assert ours[2] == theirs[2]


def test_labels_set_between_rounds_are_trained_on(regression_data):
    X, y = regression_data
    data = lgb.Dataset(X, y)
    booster = lgb.Booster({"learning_rate": 1}, data)
    booster.update()
    data.set_label(y + 100)
    booster.update()
    assert booster.predict(X).mean() == pytest.approx(y.mean() + 100, abs=0.01)


def test_to_lightgbm_predicts_the_same(regression_data):
    X, y = regression_data
    frame = pd.DataFrame({"a b": X[:, 1], "kind": pd.Categorical(np.where(X[:, 0] > 0, "p", "n"))})
    booster = lgb.train({}, lgb.Dataset(frame, y), 5)
    booster.best_iteration = 3
    exported = booster.to_lightgbm()
    assert type(exported) is lightgbm.Booster
    np.testing.assert_array_equal(exported.predict(frame), booster.predict(frame))


def test_copies_keep_the_best_round_and_scores(regression_data):
    X, y = regression_data
    data = lgb.Dataset(X, y)
    booster = lgb.train({}, data, 5, [data], keep_training_booster=True)
    booster.best_iteration, booster.note = 2, ["mine"]
    for clone in (pickle.loads(pickle.dumps(booster)), copy.deepcopy(booster)):
        assert (clone.num_trees(), clone.params, clone.note) == (5, booster.params, ["mine"])
        assert clone.best_score == booster.best_score
        np.testing.assert_array_equal(clone.predict(X), booster.predict(X, num_iteration=2))


def test_pickles_of_format_1_open():
    booster, data, cvbooster = pickle.loads((FIXTURES / "pickles-1.pkl").read_bytes())
    rows = pd.DataFrame({"size": [1, 1], "colour": ["red", "blue"]})
    np.testing.assert_allclose(booster.predict(rows), [1, 5], atol=1e-6)
    assert (booster.best_iteration, list(booster.best_score)) == (1, ["training"])
    np.testing.assert_allclose(lgb.train(booster.params, data).predict(rows), [1, 5], atol=1e-6)
    np.testing.assert_allclose(cvbooster.predict(rows), [[1, 5], [1, 5]], atol=1e-6)


def test_a_pickle_from_the_future_is_refused(pair):
    with pytest.raises(lgb.LightGBMError, match="newer"):
        lgb.Booster.__new__(lgb.Booster).__setstate__({**pair[1].__getstate__(), "format": 2})


def test_notebook_summary_shows_names_as_text(regression_data):
    X, y = regression_data
    data = lgb.Dataset(X, y, feature_name=['<img src="x">', "a&b", "c"])
    booster = lgb.train({"num_leaves": 5}, data, 3, [data], ["<b>"])
    page = booster._repr_html_()
    assert "&lt;img src=&quot;x&quot;&gt;" in page and "<img" not in page
    assert "&lt;b&gt; l2" in page and "num_leaves" in page
    assert repr(booster) == "<leafwise.Booster: regression, 3 rounds, 3 features>"


@pytest.mark.parametrize(
    "params", [{"objective": "cox"}, {"objective": "quantile", "alpha": [0.1, 0.9]}]
)
def test_a_summary_names_the_objective_as_the_user_did(regression_data, params):
    booster = lgb.train(params, lgb.Dataset(*regression_data), 2)
    assert repr(booster) == f"<leafwise.Booster: {params['objective']}, 2 rounds, 3 features>"


def test_category_labels_can_be_given_to_a_model_trained_on_codes():
    codes = np.arange(300)[:, None] % 3
    booster = lgb.train({"eta": 1}, lgb.Dataset(codes, codes * 2, categorical_feature=[0]), 1)
    assert booster.pandas_categorical is None
    booster.pandas_categorical = [["z", "y", "x"]]
    frame = pd.DataFrame({"letter": pd.Categorical(["x", "y"])})
    assert copy.deepcopy(booster).predict(frame) == pytest.approx([4, 2])


@pytest.mark.parametrize("params", [{}, {"boosting": "rf", "feature_fraction": 0.5}])
@pytest.mark.parametrize("values_ahead", [1, 3000, 10**7])
def test_staged_predictions_equal_predictions(multiclass_data, monkeypatch, params, values_ahead):
    monkeypatch.setattr(lgb._prediction, "_STAGED_VALUES", values_ahead)
    X, y = multiclass_data
    booster = lgb.train({**TASKS["three"], **params}, lgb.Dataset(X, y), 10)
    for raw in (False, True):
        expected = [booster.predict(X, 1, rounds, raw) for rounds in (2, 4, 6, 8, 9)]
        np.testing.assert_equal(list(booster.staged_predict(X, raw, 1, every=2)), expected)


def test_partial_dependence_is_the_mean_prediction(regression_data):
    X, y = regression_data
    frame = pd.DataFrame({"a": X[:, 0], "sign": np.where(X[:, 1] > 0, "+", "-"), "c": X[:, 2]})
    booster = lgb.train({}, lgb.Dataset(frame, y), 10)
    (values, signs), means = booster.partial_dependence(frame, ("a", "sign"), num_points=4)
    expected = [[booster.predict(frame.assign(a=a, sign=s)).mean() for s in signs] for a in values]
    np.testing.assert_allclose(means, expected, strict=True)
    grid, chosen = booster.partial_dependence(frame, 1, ["-"])
    assert (list(grid), chosen) == (
        ["-"],
        pytest.approx(booster.predict(frame.assign(sign="-")).mean()),
    )


@pytest.mark.parametrize("has_gaps", [False, True])
@pytest.mark.parametrize("sign", [-1, 1])
def test_tables_and_dumps_say_where_missing_values_go(sign, has_gaps):
    y = np.linspace(1, 5, 100)
    x = np.where(has_gaps & (y > 4.5), np.nan, sign * y)
    booster = lgb.train({"num_leaves": 2}, lgb.Dataset(x[:, None], y), 1)
    side = ("left", "right")[booster.predict([[np.nan]], pred_leaf=True).item()]
    assert booster.trees_to_dataframe()["missing_direction"][0] == side
    root = booster.dump_model()["tree_info"][0]["tree_structure"]
    assert root["default_left"] == (side == "left")


def test_a_loaded_model_lists_its_categorical_features(regression_data):
    X, y = regression_data
    frame = pd.DataFrame({"x": X[:, 0], "sign": np.where(X[:, 1] > 0, "up", "down")})
    text = lgb.train({}, lgb.Dataset(frame, y), 1).model_to_string()
    assert lgb.Booster(model_str=text).params["categorical_feature"] == [1]


def test_early_stopping_of_none_is_no_early_stopping(regression_data):
    booster = lgb.train({"early_stopping_round": None}, lgb.Dataset(*regression_data), 2)
    assert "early_stopping_round" not in booster.params
    text = booster.model_to_string().replace("stopping_round: 0]", "stopping_round: None]")
    loaded = lgb.Booster(model_str=text)
    assert loaded.params["early_stopping_round"] == 0
    assert loaded.refit(*regression_data).num_trees() == 2
