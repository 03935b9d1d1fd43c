"""The estimators inside scikit-learn's own checks and meta-estimators."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingRegressor
from sklearn.feature_selection import RFE
from sklearn.inspection import partial_dependence
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from leafwise import (
    LeafwiseClassifier,
    LeafwiseRegressor,
    LGBMClassifier,
    LGBMModel,
    LGBMRanker,
    LGBMRegressor,
)


class OneQueryRanker(LGBMRanker):
    """The checks know nothing of queries, and their labels are not relevance grades."""

    def fit(self, X, y):
        return super().fit(X, y, group=[np.shape(np.asarray(y))[0] if y is not None else 0])


@parametrize_with_checks(
    [LGBMClassifier(), LGBMRegressor(), LGBMModel(objective="regression"), OneQueryRanker()]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@parametrize_with_checks(
    [kind(effort="quick", n_estimators=15) for kind in (LeafwiseClassifier, LeafwiseRegressor)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "folds and leaf sizes count rows"
        for kind in ("dense", "sparse")
    },
)
def test_scikit_learns_checks_of_the_automatic_mode(estimator, check):
    check(estimator)


def test_grid_search_in_worker_processes_over_a_native_parameter(binary_data):
    pipeline = Pipeline([("scale", StandardScaler()), ("model", LGBMClassifier(n_estimators=9))])
    grid = {"model__min_data_in_leaf": [5, 400], "model__max_bin": [15, 63]}
    here, apart = (
        GridSearchCV(pipeline, grid, cv=2, n_jobs=n_jobs).fit(*binary_data) for n_jobs in (1, -1)
    )
    assert apart.best_params_["model__min_data_in_leaf"] == 5
    assert_array_equal(here.cv_results_["mean_test_score"], apart.cv_results_["mean_test_score"])


def test_metadata_is_routed_to_fit(regression_data, rng):
    X, y = regression_data
    weight = rng.uniform(size=500)
    with sklearn.config_context(enable_metadata_routing=True):
        model = LGBMRegressor(n_estimators=5).set_fit_request(sample_weight=True)
        model.set_score_request(sample_weight=False)
        folds = [(np.arange(300), np.arange(300, 500))]
        options = {"params": {"sample_weight": weight}, "return_estimator": True}
        routed = cross_validate(model, X, y, cv=folds, **options)["estimator"][0]
    direct = LGBMRegressor(n_estimators=5).fit(X[:300], y[:300], weight[:300])
    assert_array_equal(routed.predict(X), direct.predict(X))


def test_a_pipeline_transforms_the_evaluation_rows(regression_data):
    X, y = regression_data
    X = 50 + 9 * X
    with sklearn.config_context(enable_metadata_routing=True):
        model = LGBMRegressor(n_estimators=5).set_fit_request(eval_X=True, eval_y=True)
        steps = [("scale", StandardScaler()), ("model", model)]
        pipeline = Pipeline(steps, transform_input=["eval_X"]).fit(
            X, y, eval_X=X[:99], eval_y=y[:99]
        )
        expected = np.mean((pipeline.predict(X[:99]) - y[:99]) ** 2)
    assert model.best_score_["valid_0"]["l2"] == pytest.approx(expected)


def test_meta_estimators(regression_data):
    X, y = regression_data
    regressor, classifier = LGBMRegressor(n_estimators=30), LGBMClassifier(n_estimators=30)
    assert RFE(regressor, n_features_to_select=2).fit(X, y).support_.tolist() == [True, True, False]
    assert StackingRegressor([("trees", regressor)], cv=2).fit(X, y).score(X, y) > 0.8
    assert CalibratedClassifierCV(classifier, cv=2).fit(X, y > 0).score(X, y > 0) > 0.85
    curve = partial_dependence(regressor.fit(X, y), X, [0], grid_resolution=4)["average"][0]
    assert (np.diff(curve) > 0).all()


def test_a_subclass_keeps_inherited_parameters_through_clone():
    class Shallow(LGBMRegressor):
        def __init__(self, max_depth=2, **kwargs):
            super().__init__(max_depth=max_depth, **kwargs)

    params = clone(Shallow(num_leaves=3, max_bin=7)).get_params()
    assert (params["max_depth"], params["num_leaves"], params["max_bin"]) == (2, 3, 7)


def test_representations_show_what_was_set(regression_data):
    model = LGBMRegressor(n_estimators=2, max_bin=7).fit(*regression_data)
    assert repr(model) == "LGBMRegressor(max_bin=7, n_estimators=2)"
    assert "max_bin" in model._repr_html_()
