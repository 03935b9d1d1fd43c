"""shap, treelite and ONNX."""

import numpy as np
import onnxmltools
import onnxruntime
import pytest
import shap
import treelite
from numpy.testing import assert_allclose
from onnxmltools.convert.common.data_types import FloatTensorType

import leafwise

onnxruntime.disable_telemetry_events()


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


def test_treelite(fitted):
    model, X = fitted
    compiled = treelite.frontend.from_lightgbm(model.booster_)
    predicted = treelite.gtil.predict(compiled, X.astype(np.float64))
    assert_allclose(predicted.squeeze(), model.booster_.predict(X), atol=1e-6)


def test_treelite_on_a_model_with_category_labels(frame, tmp_path):
    rows, y = frame
    model = leafwise.LGBMRegressor(n_estimators=10).fit(rows, y)
    model.booster_.save_model(tmp_path / "model.txt")
    compiled = treelite.frontend.load_lightgbm_model(tmp_path / "model.txt")
    codes = rows.assign(kind=rows["kind"].cat.codes).to_numpy(np.float64)
    assert_allclose(treelite.gtil.predict(compiled, codes).squeeze(), model.predict(rows))


@pytest.mark.parametrize("as_booster", [False, True])
def test_onnx(fitted, as_booster):
    model, X = fitted
    graph = onnxmltools.convert_lightgbm(
        model.booster_ if as_booster else model,
        initial_types=[("rows", FloatTensorType([None, 3]))],
        zipmap=False,
    )
    session = onnxruntime.InferenceSession(
        graph.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    expected = getattr(model, "predict_proba", model.predict)(X)
    assert_allclose(session.run(None, {"rows": X})[-1].squeeze(), expected, atol=1e-5)
