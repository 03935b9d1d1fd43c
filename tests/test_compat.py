"""`install_as_lightgbm`, which changes a whole process and so is tried in new ones."""

import pickle
import subprocess
import sys

import lightgbm
import pytest

import leafwise

UNDER_THE_ALIAS = """
import copy, importlib.util, pickle, sys
import leafwise
leafwise.install_as_lightgbm()
leafwise.install_as_lightgbm()

import lightgbm
from lightgbm import *
from lightgbm.callback import EarlyStopException
from lightgbm.sklearn import LGBMRegressor

assert (train, LGBMRegressor) == (leafwise.train, leafwise.LGBMRegressor)
assert EarlyStopException is leafwise.EarlyStopException
assert lightgbm.__version__ == "4.7.0" != leafwise.__version__
assert importlib.util.find_spec("lightgbm") is not None
model = LGBMRegressor(n_estimators=2).fit([[n] for n in range(99)], list(range(99)))
assert type(model.booster_).__module__ == "lightgbm.basic"
sys.stdout.buffer.write(pickle.dumps(copy.deepcopy(model)))
"""


def test_the_alias_is_leafwise_and_its_pickles_open_without_it():
    model = pickle.loads(subprocess.check_output([sys.executable, "-c", UNDER_THE_ALIAS]))
    assert type(model) is leafwise.LGBMRegressor
    assert type(model.booster_) is leafwise.Booster
    assert model.predict([[0]]) < model.predict([[98]])


def test_the_dask_module_is_imported_when_asked_for():
    pytest.importorskip("distributed")
    code = """import sys, leafwise
leafwise.install_as_lightgbm()
assert "distributed" not in sys.modules
import lightgbm.dask
from lightgbm.dask import DaskLGBMRanker
assert lightgbm.dask is leafwise.dask and DaskLGBMRanker is leafwise.DaskLGBMRanker"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_installing_again_adds_no_importer():
    code = """import sys, leafwise
leafwise.install_as_lightgbm()
finders = list(sys.meta_path)
del sys.modules["lightgbm"]
leafwise.install_as_lightgbm()
assert sys.meta_path == finders"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_lightgbms_own_pickles_open_under_the_alias(binary_data):
    X, y = binary_data
    theirs = lightgbm.LGBMClassifier(n_estimators=3, max_bin=15, verbosity=-1).fit(X, y + 1)
    code = (
        "import leafwise, pickle, sys; leafwise.install_as_lightgbm(); "
        "pickle.dump(pickle.load(sys.stdin.buffer), sys.stdout.buffer)"
    )
    converted = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(theirs))
    ours = pickle.loads(converted)
    assert type(ours) is leafwise.LGBMClassifier
    assert ours.get_params() == theirs.get_params()
    assert (ours.predict(X) == theirs.predict(X)).all()


def test_it_refuses_once_lightgbm_itself_is_in_use():
    with pytest.raises(RuntimeError, match="already imported"):
        leafwise.install_as_lightgbm()
    assert sys.modules["lightgbm"] is lightgbm
