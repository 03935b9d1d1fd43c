"""XGBoost's estimators and plots."""

import functools
import json
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.base import clone
from sklearn.metrics import log_loss, mean_absolute_error, ndcg_score, roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import leafwise.xgboost as xgb

SMALL = {"n_estimators": 5, "max_depth": 2, "n_jobs": 1}


@parametrize_with_checks(
    [xgb.XGBRegressor(n_estimators=20, n_jobs=1), xgb.XGBClassifier(n_estimators=20, n_jobs=1)],
    expected_failed_checks=lambda _: {
        "check_regressor_multioutput": "predictions are in single precision, as XGBoost's are",
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def both(name, X, y, fit=None, **params):
    estimators = [getattr(library, name)(**SMALL | params) for library in (xgb, xgboost)]
    return [estimator.fit(X, y, **fit or {}) for estimator in estimators]


@pytest.mark.parametrize(
    "name", ["XGBRegressor", "XGBClassifier", "XGBRanker", "XGBRFRegressor", "XGBRFClassifier"]
)
def test_parameters_are_xgboosts(name):
    ours, theirs = (getattr(library, name)(eta=0.1) for library in (xgb, xgboost))
    assert clone(ours).get_params() == pytest.approx(theirs.get_params(), nan_ok=True)


@pytest.mark.parametrize("edges", [[0], [-1, 1]])
@pytest.mark.parametrize("objective", ["binary:logistic", "multi:softmax"])
def test_classifiers_agree(regression_data, edges, objective):
    X, y = regression_data[0].round(1), np.digitize(regression_data[1], edges)
    params = {"num_class": len(edges) + 1} if objective == "multi:softmax" else {}
    fit = {"eval_set": [(X, y)], "verbose": False}
    ours, theirs = both("XGBClassifier", X, y, fit, objective=objective, **params)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-4)
    np.testing.assert_array_equal(ours.apply(X), theirs.apply(X))
    assert (
        ours.evals_result()["validation_0"].keys() == theirs.evals_result()["validation_0"].keys()
    )


def test_early_stopping_with_a_metric_of_scikit_learns(regression_data):
    X, y = regression_data[0].round().clip(-1, 1), regression_data[1]
    fit = {"eval_set": [(X[300:], y[300:])], "verbose": False}
    params = {"n_estimators": 99, "early_stopping_rounds": 2, "eval_metric": mean_absolute_error}
    ours, theirs = both("XGBRegressor", X[:300], y[:300], fit, **params)
    assert ours.best_iteration == theirs.best_iteration < 90
    assert mean_absolute_error(y[300:], ours.predict(X[300:])) == pytest.approx(ours.best_score)


def test_a_custom_objective_agrees(binary_data):
    def logistic(y, margins):
        p = 1 / (1 + np.exp(-margins))
        return p - y, p * (1 - p)

    X, y = binary_data[0].round(1), binary_data[1]
    ours, theirs = both("XGBClassifier", X, y, objective=logistic)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)


def test_linear_coefficients_agree(regression_data):
    params = {"booster": "gblinear", "updater": "coord_descent", "max_depth": None}
    ours, theirs = both("XGBRegressor", *regression_data, **params)
    for name in ("coef_", "intercept_", "feature_importances_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-4)


def test_any_labels_come_back_after_saving(multiclass_data, tmp_path):
    X = pd.DataFrame(multiclass_data[0], columns=list("abc"))
    y = np.array(["low", "mid", "high"])[multiclass_data[1]]
    model = xgb.XGBClassifier(**SMALL).fit(X, y)
    assert model.score(X, y) > 0.7
    model.save_model(tmp_path / "model.json")
    loaded, theirs = xgb.XGBClassifier(), xgboost.XGBClassifier()
    for other in (loaded, theirs):
        other.load_model(tmp_path / "model.json")
        np.testing.assert_allclose(other.predict_proba(X), model.predict_proba(X), atol=1e-6)
    for other in (loaded, pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(other.predict(X), model.predict(X))
    with pytest.raises(TypeError, match="classifier"):
        xgb.XGBRegressor().load_model(tmp_path / "model.json")


def test_forests_are_as_good(binary_data):
    X, y = binary_data
    ours, theirs = both("XGBRFClassifier", X[:300], y[:300], n_estimators=200, max_depth=3)
    assert (ours.get_booster().num_boosted_rounds(), len(ours.get_booster().get_dump())) == (1, 200)
    losses = [log_loss(y[300:], model.predict_proba(X[300:])) for model in (ours, theirs)]
    assert losses[0] < 1.03 * losses[1]


def test_rankers_agree(ranking_data):
    X, y, sizes = ranking_data
    X = pd.DataFrame(X.round(1), columns=list("abc")).assign(qid=np.repeat(np.arange(25), sizes))
    ours, theirs = both("XGBRanker", X, y)
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y), abs=0.01)
    by_group = xgb.XGBRanker(**SMALL, eval_metric=ndcg_score)
    X = X.drop(columns="qid")
    by_group.fit(X, y, group=sizes, eval_set=[(X, y)], eval_group=[sizes])
    np.testing.assert_array_equal(by_group.predict(X), ours.predict(X))
    assert by_group.evals_result()["validation_0"]["ndcg_score"][-1] > 0.9


def test_a_rankers_metric_takes_one_query_at_a_time(regression_data, capsys):
    (X, y), sizes = regression_data, [100, 399, 1]
    at_three = functools.partial(ndcg_score, k=3)
    model = xgb.XGBRanker(**SMALL, eval_metric=[at_three, roc_auc_score])
    model.fit(X, y > 0, group=sizes, eval_set=[(X, y > 0)], eval_group=[sizes])
    scores = model.predict(X)
    each = [roc_auc_score(y[rows] > 0, scores[rows]) for rows in (slice(100), slice(100, 499))]
    found = model.evals_result()["validation_0"]
    assert found["roc_auc_score"][-1] == pytest.approx(np.average([*each, 1], weights=sizes))
    assert found["ndcg_score"][-1] > 0.9
    assert len(capsys.readouterr().out.splitlines()) == 5


def test_parameters_set_after_a_fit_reach_the_booster(multiclass_data):
    model = xgb.XGBClassifier(**SMALL, eval_metric="merror").fit(*multiclass_data)
    expected = model.predict_proba(multiclass_data[0])
    model.set_params(**model.get_params() | {"n_jobs": 2, "eval_metric": [log_loss, "auc"]})
    learner = json.loads(model.get_booster().save_config())["learner"]
    assert (learner["generic_param"]["nthread"], learner["metrics"]) == ("2", [{"name": "auc"}])
    np.testing.assert_array_equal(model.predict_proba(multiclass_data[0]), expected)


def test_each_of_several_labels_has_two_classes(regression_data):
    X = regression_data[0]
    model, loaded = xgb.XGBClassifier(**SMALL).fit(X, X > 0), xgb.XGBClassifier()
    loaded.load_model(model.get_booster().save_raw())
    for each in (model, loaded):
        assert (each.n_classes_, each.predict_proba(X).shape) == (2, (500, 3))
        assert (each.predict(X) == (X > 0)).mean() > 0.99


def test_plots_show_names_as_text(regression_data):
    names = ['a "$x$" \\N', "<b>&amp;", "c"]
    model = xgb.XGBRegressor(**SMALL).fit(
        pd.DataFrame(regression_data[0], columns=names), regression_data[1]
    )
    ax = xgb.plot_importance(model, importance_type="gain", max_num_features=2)
    assert [label.get_text() for label in ax.get_yticklabels()] == names[1::-1]
    if shutil.which("dot") is None:
        pytest.skip("Graphviz's dot is not installed")
    picture = xgb.to_graphviz(model, num_trees=1, leaf_node_params={"shape": "box"}).pipe("svg")
    assert b"a &quot;$x$&quot; \\N&lt;" in picture
    assert xgb.plot_tree(model, rankdir="LR", with_stats=True).images


@pytest.mark.parametrize("labels", [[0, 1], ["no", "yes"]])
def test_training_on_with_one_class_keeps_the_labels(binary_data, labels):
    X, y = binary_data[0], np.array(labels)[binary_data[1]]
    first, rows = xgb.XGBClassifier(**SMALL).fit(X, y), y == labels[1]
    for earlier in (first, first.get_booster()):
        more = xgb.XGBClassifier(**SMALL).fit(X[rows], y[rows], xgb_model=earlier)
        assert (more.predict_proba(X)[:, 1] > first.predict_proba(X)[:, 1]).all()
