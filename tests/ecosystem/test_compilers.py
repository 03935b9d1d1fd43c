"""treelite, tl2cgen and ONNX."""

import tempfile
from pathlib import Path

import numpy as np
import onnxmltools
import onnxruntime
import pytest
import tl2cgen
import treelite
from numpy.testing import assert_allclose
from onnxmltools.convert.common.data_types import FloatTensorType

import leafwise
from ecosystem.tables import estimator, table

onnxruntime.disable_telemetry_events()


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


def run_onnx(graph, rows):
    session = onnxruntime.InferenceSession(
        graph.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    return session.run(None, {"rows": rows})[-1].squeeze()


@pytest.mark.parametrize("as_booster", [False, True])
def test_onnx(fitted, as_booster):
    model, X = fitted
    graph = onnxmltools.convert_lightgbm(
        model.booster_ if as_booster else model,
        initial_types=[("rows", FloatTensorType([None, 3]))],
        zipmap=False,
    )
    expected = getattr(model, "predict_proba", model.predict)(X)
    assert_allclose(run_onnx(graph, X), expected, atol=1e-5)


def onnx_predictions(task):
    X, y = table(3 if task == "Classifier" else 0)
    rows = X.to_numpy(np.float32)
    types = [("rows", FloatTensorType([None, 3]))]
    graph = onnxmltools.convert_xgboost(
        estimator("xgboost", task).fit(rows, y), initial_types=types
    )
    return run_onnx(graph, rows)


@pytest.mark.parametrize("task", ["Regressor", "Classifier"])
def test_onnx_of_xgboosts_estimators(assert_as_real, task):
    assert_as_real(onnx_predictions, task)


def compiled_predictions(name, folder):
    X, y = table(3)
    model = estimator(name, "Classifier").fit(X, y)
    if name == "lightgbm":
        trees = treelite.frontend.from_lightgbm(model.booster_)
    else:
        trees = treelite.frontend.from_xgboost(model.get_booster())
    path = Path(tempfile.mkdtemp(dir=folder)) / "model.so"
    tl2cgen.export_lib(trees, "gcc", path)
    predictor = tl2cgen.Predictor(path)
    return predictor.predict(tl2cgen.DMatrix(X.to_numpy(predictor.threshold_type)))


def test_tl2cgen(assert_as_real, name, tmp_path):
    assert_as_real(compiled_predictions, name, tmp_path)
