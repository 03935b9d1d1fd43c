"""sklearn2pmml, whose converter is a Java program."""

import os

import numpy as np
import pytest
from jpmml_evaluator import make_evaluator
from jpmml_evaluator.py4j import Py4JBackend
from numpy.testing import assert_allclose
from sklearn2pmml import sklearn2pmml
from sklearn2pmml.pipeline import PMMLPipeline

import leafwise
from ecosystem.tables import OURS, estimator, table

# The converter reports its failures to its makers. With an empty list of hosts it finds none.
JAVA = [f"-Djdk.net.hosts.file={os.devnull}", "-XX:TieredStopAtLevel=1"]


@pytest.fixture(scope="module")
def java():
    """A Java process that evaluates documents. It would outlive the tests if it were not ended."""
    yield Py4JBackend()
    Py4JBackend.destroyGateway()


def rows(num_classes):
    X, y = table(num_classes)
    X.loc[::5, "a"] = np.nan
    return X, y


def predictions(name, num_classes, path=None, convert=None):
    """A fitted pipeline's predictions. It is written as PMML if there is a path."""
    X, y = rows(num_classes)
    model = estimator(name, "Classifier" if num_classes else "Regressor")
    pipeline = PMMLPipeline([("model", model)]).fit(X, y)
    if convert:
        pipeline.steps[-1] = "model", getattr(model, convert)()
    if path:
        sklearn2pmml(pipeline, path, java_opts=JAVA)
    return pipeline.predict_proba(X) if num_classes else pipeline.predict(X)


@pytest.mark.parametrize("way", ["alias", "converted"])
@pytest.mark.parametrize("num_classes", [0, 3])
def test_pmml_predicts_as_the_library(without_alias, name, num_classes, way, java, tmp_path):
    path = str(tmp_path / "model.pmml")
    if way == "alias":
        predictions(name, num_classes, path)
    else:
        without_alias(predictions, OURS[name], num_classes, path, f"to_{name}")
    results = make_evaluator(path, java).evaluateAll(rows(num_classes)[0])
    found = results.filter(like="probability") if num_classes else results["y"]
    assert_allclose(found, without_alias(predictions, name, num_classes), atol=1e-5)


def test_a_model_that_lightgbm_would_misread_is_refused(tmp_path, capsys):
    model = leafwise.LGBMRegressor(n_estimators=2, objective="squared_log_error")
    X, y = table()
    with pytest.raises(RuntimeError, match="has failed"):
        sklearn2pmml(model.fit(X, y.abs()), str(tmp_path / "model.pmml"), java_opts=JAVA)
    assert "squared_log_error" in capsys.readouterr().out
