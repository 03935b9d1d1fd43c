"""The aliases, which change a whole process and so are tried in new ones, and `to_xgboost`."""

import pickle
import subprocess
import sys

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose

import leafwise
import leafwise.xgboost as xgb
from leafwise.compat import _alias

UNDER_THE_ALIASES = """
import copy, importlib.util, pickle, sys
import leafwise
for _ in range(2):
    leafwise.install_as_lightgbm()
    leafwise.install_as_xgboost()

import lightgbm, xgboost
from lightgbm import *
from lightgbm.callback import EarlyStopException
from lightgbm.compat import SKLEARN_INSTALLED, _LGBMGroupKFold
from lightgbm.sklearn import LGBMRegressor
from xgboost.sklearn import XGBRegressor

assert (train, LGBMRegressor) == (leafwise.train, leafwise.LGBMRegressor)
assert (xgboost.train, XGBRegressor) == (leafwise.xgboost.train, leafwise.xgboost.XGBRegressor)
assert EarlyStopException is leafwise.EarlyStopException
assert SKLEARN_INSTALLED and _LGBMGroupKFold.__name__ == "GroupKFold"
assert lightgbm.__version__ == "4.7.0" != leafwise.__version__
assert xgboost.__version__ == leafwise.xgboost.__version__
assert importlib.util.find_spec("lightgbm") and importlib.util.find_spec("xgboost")
assert importlib.util.find_spec("xgboost.spark") is None

X, y = [[n] for n in range(99)], list(range(99))
models = [kind(n_estimators=2).fit(X, y) for kind in (LGBMRegressor, XGBRegressor)]
assert type(models[0].booster_).__module__ == "lightgbm.basic"
assert type(models[1].get_booster()).__module__ == "xgboost.core"
assert models[0].booster_._Booster__num_class == 1
assert type(models[1].to_xgboost()) is XGBRegressor

class Subclass(LGBMRegressor): ...
converted = Subclass(n_estimators=2).fit(X, y).to_lightgbm()
assert type(converted) is LGBMRegressor and (converted.predict(X) == models[0].predict(X)).all()
sys.stdout.buffer.write(pickle.dumps(copy.deepcopy(models)))
"""

WITH_WORKERS = """
import multiprocessing, os, subprocess, sys
from concurrent.futures import ProcessPoolExecutor
from joblib import Parallel, delayed

def engine(_=None):
    import lightgbm
    return lightgbm.train.__module__.partition(".")[0]

def is_imported():
    return "lightgbm" in sys.modules

def in_a_worker(function):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function).result()

def in_a_workers_worker():
    return in_a_worker(engine)

if __name__ == "__main__":
    import leafwise
    assert Parallel(2)([delayed(is_imported)()]) == [False]
    path = list(sys.path)
    leafwise.install_as_lightgbm()
    assert Parallel(2)([delayed(engine)()]) == ["leafwise"]
    assert in_a_worker(in_a_workers_worker) == "leafwise"
    other = "from importlib.util import find_spec; assert find_spec('lightgbm').origin"
    subprocess.run([sys.executable, "-c", other], check=True)
    assert sys.path == path and os.listdir() == ["script.py"]
"""


def run(code, given=None):
    return subprocess.check_output([sys.executable, "-c", code], input=given)


def test_the_aliases_are_leafwise_and_their_pickles_open_without_them():
    first, second = pickle.loads(run(UNDER_THE_ALIASES))
    assert (type(first), type(first.booster_)) == (leafwise.LGBMRegressor, leafwise.Booster)
    assert (type(second), type(second.get_booster())) == (xgb.XGBRegressor, xgb.Booster)
    for model in (first, second):
        assert model.predict([[0]]) < model.predict([[98]])


def test_a_pickle_that_names_no_library_is_of_lightgbms_class():
    assert type(pickle.loads(b"cleafwise.compat\n_new\n(VBooster\ntR.")) is leafwise.Booster


def test_the_alias_reaches_workers_and_no_other_program(tmp_path):
    (tmp_path / "script.py").write_text(WITH_WORKERS)
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True)


def test_a_worker_that_has_imported_the_library_warns_and_lives():
    with pytest.warns(RuntimeWarning, match="This worker has no alias"):
        _alias._install_in_worker("lightgbm")


def test_dask_is_imported_when_asked_for_and_installing_again_adds_no_importer():
    pytest.importorskip("distributed")
    run("""import sys, leafwise
leafwise.install_as_lightgbm()
finders = list(sys.meta_path)
del sys.modules["lightgbm"]
leafwise.install_as_lightgbm()
leafwise.install_as_xgboost()
assert sys.meta_path == finders and "distributed" not in sys.modules
import lightgbm.dask, xgboost.dask
from lightgbm.dask import DaskLGBMRanker
assert lightgbm.dask is leafwise.dask and DaskLGBMRanker is leafwise.DaskLGBMRanker
assert xgboost.dask is leafwise.xgboost.dask""")


def test_the_libraries_own_pickles_open_under_the_aliases(binary_data):
    X, y = binary_data
    originals = [
        lightgbm.LGBMClassifier(n_estimators=3, max_bin=15, verbosity=-1).fit(X, y + 1),
        xgboost.XGBClassifier(n_estimators=3, eta=0.5).fit(X, y + (X[:, 2] > 0)),
    ]
    code = (
        "import leafwise, pickle, sys; leafwise.install_as_lightgbm(); "
        "leafwise.install_as_xgboost(); "
        "pickle.dump(pickle.load(sys.stdin.buffer), sys.stdout.buffer)"
    )
    converted = pickle.loads(run(code, pickle.dumps(originals)))
    assert list(map(type, converted)) == [leafwise.LGBMClassifier, xgb.XGBClassifier]
    for ours, theirs in zip(converted, originals):
        np.testing.assert_equal(ours.get_params(), theirs.get_params())
        assert (ours.predict(X) == theirs.predict(X)).all()


@pytest.mark.parametrize("library", [lightgbm, xgboost])
def test_it_refuses_once_the_library_itself_is_in_use(library):
    with pytest.raises(RuntimeError, match="already imported"):
        getattr(leafwise, f"install_as_{library.__name__}")()
    assert sys.modules[library.__name__] is library


@pytest.mark.parametrize("name", ["XGBRegressor", "XGBClassifier", "XGBRFClassifier", "XGBRanker"])
def test_to_xgboost_gives_a_fitted_estimator_of_the_same_kind(regression_data, name):
    X, y = regression_data
    X = pd.DataFrame({"size": X[:, 0], "kind": pd.cut(X[:, 1], 4, labels=list("wxyz"))})
    y = np.digitize(y, [-1, 1])
    model = getattr(xgb, name)(n_estimators=3, max_depth=2)
    model.fit(X, y, **{"group": [250, 250]} if name == "XGBRanker" else {})
    theirs = model.to_xgboost()
    assert type(theirs) is getattr(xgboost, name)
    assert theirs.max_depth == 2
    method = "predict_proba" if "Classifier" in name else "predict"
    assert_allclose(getattr(theirs, method)(X), getattr(model, method)(X), atol=1e-6)


def test_to_xgboost_keeps_the_best_round(regression_data):
    X, y = regression_data
    model = xgb.XGBRegressor(early_stopping_rounds=3, learning_rate=1)
    model.fit(X[:250], y[:250], eval_set=[(X[250:], y[250:])], verbose=False)
    assert_allclose(model.to_xgboost().predict(X), model.predict(X), atol=1e-5)
    assert model.to_xgboost().evals_result() == model.evals_result()
    booster = model.get_booster().to_xgboost()
    assert (type(booster), booster.best_iteration) == (xgboost.Booster, model.best_iteration)


def test_to_xgboost_refuses_labels_that_it_would_lose(binary_data):
    X, y = binary_data
    with pytest.raises(xgb.core.XGBoostError, match="only the labels 0, 1, 2"):
        xgb.XGBClassifier(n_estimators=2).fit(X, y + 1).to_xgboost()
