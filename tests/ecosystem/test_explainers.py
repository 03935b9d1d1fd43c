"""shap, eli5 and dtreeviz."""

import dtreeviz
import eli5
import numpy as np
import pytest
import shap
from joblib import Parallel, delayed
from numpy.testing import assert_allclose

import leafwise
from ecosystem.tables import OURS, estimator, table


def fit(name, num_classes, offset=0):
    X, y = table(num_classes)
    X += offset
    return estimator(name, "Classifier" if num_classes else "Regressor").fit(X, y), X, y


@pytest.mark.parametrize("as_booster", [False, True])
def test_shap_values_add_up_to_the_raw_score(fitted, as_booster):
    model, X = fitted
    explanation = shap.TreeExplainer(model.booster_ if as_booster else model)(X)
    total = explanation.values.sum(axis=1) + explanation.base_values
    assert_allclose(total, model.predict(X, raw_score=True), atol=1e-9)


def test_shap_reads_the_trees_for_interactions_and_for_a_background(regression_data):
    X, y = regression_data
    model = leafwise.LGBMRegressor(n_estimators=10).fit(X, y)
    interactions = shap.TreeExplainer(model).shap_interaction_values(X[:20])
    assert_allclose(interactions.sum(axis=2), model.predict(X[:20], pred_contrib=True)[:, :-1])
    explanation = shap.Explainer(model, X[:50])(X[:20])
    total = explanation.values.sum(axis=1) + explanation.base_values
    assert_allclose(total, model.predict(X[:20]), atol=1e-5)


def test_shap_on_a_frame_with_categories(frame):
    rows, y = frame
    model = leafwise.LGBMRegressor(n_estimators=10).fit(rows, y)
    values = shap.TreeExplainer(model).shap_values(rows)
    assert_allclose(values, model.predict(rows, pred_contrib=True)[:, :-1])


def shap_values(name, num_classes, way):
    model, X, _ = fit(name, num_classes)
    if way == "converted":
        model = model.to_lightgbm() if name == "leafwise" else model.to_xgboost()
    if way == "interactions":
        return shap.TreeExplainer(model).shap_interaction_values(X[:20])
    explanation = shap.TreeExplainer(model, X[:50] if way == "background" else None)(X[:20])
    return np.append(explanation.values, explanation.base_values)


@pytest.mark.parametrize("way", ["paths", "interactions", "background"])
@pytest.mark.parametrize("num_classes", [0, 2, 3])
def test_shap(assert_as_real, name, num_classes, way):
    assert_as_real(shap_values, name, num_classes, way)


def test_shap_on_a_converted_model(without_alias, name):
    ours = without_alias(shap_values, OURS[name], 3, "converted")
    assert_allclose(ours, without_alias(shap_values, name, 3, "paths"), atol=1e-4)


def shap_values_from_workers(name):
    model, X, _ = fit(name, 0)
    explain = delayed(lambda rows: shap.TreeExplainer(model).shap_values(rows))
    return Parallel(n_jobs=2)([explain(X[:10]), explain(X[10:20])])


def test_shap_in_joblibs_workers(assert_as_real, name):
    assert_as_real(shap_values_from_workers, name)


def eli5_weights(name, num_classes):
    model, X, _ = fit(name, num_classes)
    overall = eli5.explain_weights_df(model)
    of_a_row = eli5.explain_prediction_df(model, X.iloc[0])
    return np.append(overall["weight"], of_a_row["weight"])


@pytest.mark.parametrize("num_classes", [0, 2, 3])
def test_eli5(assert_as_real, name, num_classes):
    assert_as_real(eli5_weights, name, num_classes)


def dtreeviz_nodes(name, num_classes):
    # dtreeviz rounds thresholds, which would move a zero to the other side of LightGBM's.
    model, X, y = fit(name, num_classes, offset=10)
    booster = model.booster_ if name == "lightgbm" else model.get_booster()
    names = {"feature_names": list(X), "target_name": "y", "class_names": list("pqr"[:num_classes])}
    view = dtreeviz.model(booster, X, y, tree_index=0, **names)
    assert "<svg" in view.view(depth_range_to_display=(0, 1), fancy=False).svg()
    tree = view.shadow_tree
    splits = [(node.feature(), node.split(), node.nsamples()) for node in tree.internal]
    return np.append(splits, [tree.nclasses(), *(leaf.prediction() for leaf in tree.leaves)])


@pytest.mark.parametrize("num_classes", [0, 2, 3])
def test_dtreeviz(assert_as_real, name, num_classes):
    assert_as_real(dtreeviz_nodes, name, num_classes)
