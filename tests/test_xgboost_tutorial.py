"""The calls of older XGBoost tutorials, and our own examples."""

import re
import runpy
import sys

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV

import datasets
import leafwise.xgboost as xgb


def test_the_mushroom_walk_through(tmp_path):
    dtrain, dtest = (
        xgb.DMatrix(str(datasets.path(f"agaricus.txt.{part}.gz"))) for part in ("train", "test")
    )
    dtest.save_binary(tmp_path / "test.svm.buffer")
    dtest = xgb.DMatrix(tmp_path / "test.svm.buffer")
    params = {"max_depth": 2, "eta": 1, "objective": "binary:logistic", "silent": 1}
    model = xgb.train(params.items(), dtrain, 2, [(dtest, "eval"), (dtrain, "train")])
    assert np.mean((model.predict(dtest) > 0.5) != dtest.get_label()) < 0.025

    model.save_model(tmp_path / "0001.model")
    loaded = xgb.Booster({"nthread": 4})
    loaded.load_model(tmp_path / "0001.model")
    np.testing.assert_array_equal(loaded.predict(dtest), model.predict(dtest))
    loaded.dump_model(tmp_path / "dump.txt", datasets.path("agaricus.featmap.txt"))
    assert re.match(r"booster\[0\]:\n0:\[odor=\w+\] yes=", (tmp_path / "dump.txt").read_text())


def test_more_classes_than_the_labels_have(binary_data):
    X, y = binary_data
    params = {"objective": "multi:softmax", "num_class": 10, "eval_metric": "auc", "seed": 1000}
    data = xgb.DMatrix(X, label=y, missing=-999.0, weight=np.full((500, 1), 0.5))
    assert np.mean(xgb.train(params.items(), data, 10).predict(xgb.DMatrix(X)) == y) > 0.9


@pytest.mark.filterwarnings("ignore:.*scale_pos_weight")
def test_a_search_over_an_estimator_with_older_arguments():
    older = {"silent": True, "nthread": -1, "seed": 0, "missing": None, "num_class": 3}
    estimator = xgb.XGBClassifier(objective="multi:softmax", n_estimators=10, **older)
    grid = {"min_child_weight": [0, 5], "max_delta_step": [0, 0.6], "scale_pos_weight": [0.4]}
    search = GridSearchCV(estimator, grid, cv=3, error_score="raise")
    assert search.fit(*load_iris(return_X_y=True)).best_score_ > 0.9


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [("classification", 0.9, 1), ("regression", 45, 65), ("grid_search", 0.9, 1)],
)
def test_examples(name, low, high, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example", str(tmp_path)])
    runpy.run_path(datasets.ROOT / "examples" / f"xgboost_{name}.py", run_name="__main__")
    assert low <= float(re.search(r"Held-out \w+: ([\d.]+)", capsys.readouterr().out)[1]) <= high
