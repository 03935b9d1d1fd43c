"""Training on an OpenCL device through each interface, and what is refused.

The core's tests compare random fits with the CPU's, and count the traffic.
"""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import leafwise as lgb
import leafwise.xgboost as xgb
from leafwise import cli
from leafwise.basic import LightGBMError
from parity import trees_text

NUMBERS = os.environ.get("LEAFWISE_TEST_GPU", "gpu_platform_id=0 gpu_device_id=0")
IDS = {name: int(value) for name, value in (word.split("=") for word in NUMBERS.split())}
GPU = {"device_type": "gpu", **IDS}
POCL_ALONE = {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd"}


def both(fit, params=None, device=GPU):
    """What `fit` gives on the device, and on the CPU."""
    return fit((params or {}) | device), fit(params or {})


@pytest.fixture
def frame(rng):
    X = pd.DataFrame(rng.normal(size=(1500, 3)), columns=["a", "b", "c"])
    X["shop"] = rng.choice(list("pqrstuvw"), len(X))
    y = X["a"] + (X["shop"] < "s") + rng.normal(size=len(X)) > 0.5
    return X.mask(rng.random(X.shape) < 0.1), y.to_numpy(float), rng.uniform(0.5, 2, len(X))


@pytest.mark.parametrize("name", ["gpu", "cuda"])
def test_early_stopping_ends_where_it_does_on_the_cpu(frame, name):
    X, y, weight = frame

    def fit(params):
        train, history = lgb.Dataset(X[:1000], y[:1000], weight=weight[:1000]), {}
        valid = train.create_valid(X[1000:], y[1000:])
        callbacks = [lgb.early_stopping(3, verbose=False), lgb.record_evaluation(history)]
        model = lgb.train(params, train, 60, valid_sets=[valid], callbacks=callbacks)
        return trees_text(model), history, model.best_iteration

    params = {"objective": "binary", "metric": ["binary_logloss", "auc"], "learning_rate": 0.3}
    params |= {"bagging_fraction": 0.8, "bagging_freq": 1, "monotone_constraints": [1, 0, 0, 0]}
    ours, expected = both(fit, params, GPU | {"device_type": name})
    assert ours == expected
    assert 1 < expected[2] < 57


def test_custom_objectives_metrics_and_sparse_data_work(regression_data):
    X, y = regression_data
    X = scipy.sparse.csr_matrix(np.where(X > 1, X, 0))

    def fit(params):
        data, seen = lgb.Dataset(X, y), []

        def metric(scores, data):
            seen.append(scores.tolist())
            return "size", scores.std(), False

        return trees_text(lgb.train(params, data, 4, valid_sets=[data], feval=metric)), seen

    ours, expected = both(fit, {"objective": lambda scores, _: (scores - y, np.ones(len(y)))})
    assert ours == expected


def test_many_groups_share_a_large_table(rng):
    X = rng.integers(0, 50, size=(600_000, 2)).astype(np.float32)
    data = lgb.Dataset(X, X[:, 0] + 30 * rng.random(len(X)) > X[:, 1])

    def fit(params):
        model = lgb.train(params, data, 1, valid_sets=[data])
        return trees_text(model), model.best_score

    ours, expected = both(fit, {"objective": "binary", "num_leaves": 4})
    assert ours == expected


def test_folds_and_threads_share_a_device(regression_data):
    def fit(params):
        return lgb.cv(params, lgb.Dataset(*regression_data), 4, nfold=4, stratified=False)

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(fit, [GPU, GPU])) == [fit({})] * 2


def test_estimators_take_a_device(regression_data):
    X, y = regression_data
    classes = np.digitize(y, [-2, 2])
    assert_array_equal(
        *both(lambda p: lgb.LGBMClassifier(n_estimators=3, **p).fit(X, classes).predict_proba(X))
    )

    def fit(params):
        return xgb.XGBRegressor(n_estimators=3, **params).fit(X, np.c_[y, -y * y]).predict(X)

    assert_array_equal(*both(fit, {"subsample": 0.7}, {"device": "cuda", **IDS}))


def test_xgboosts_ordinal_is_the_device_number(binary_data):
    data = xgb.DMatrix(*binary_data)
    device = {"device": f"cuda:{IDS['gpu_device_id']}", "gpu_platform_id": IDS["gpu_platform_id"]}
    ours, expected = both(lambda p: xgb.train(p, data, 3), {"objective": "binary:logistic"}, device)
    ours.set_param({"device": "cpu"})
    assert_array_equal(ours.predict(data), expected.predict(data))
    with pytest.raises(xgb.core.XGBoostError, match="no GPU with gpu_device_id=99"):
        xgb.train({"device": "cuda:99"}, data, 1)
    with pytest.raises(xgb.core.XGBoostError, match="device must be"):
        xgb.train({"device": "cuda:first"}, data, 1)


def test_the_command_takes_a_device(regression_data, tmp_path):
    np.savetxt(data := tmp_path / "train.csv", np.c_[regression_data[::-1]], delimiter=",")

    def fit(params):
        params |= {"data": data, "num_trees": 3, "output_model": tmp_path / "model.txt"}
        assert cli.main([f"{name}={value}" for name, value in params.items()]) == 0
        return trees_text(lgb.Booster(model_file=tmp_path / "model.txt"))

    ours, expected = both(fit)
    assert ours == expected


@pytest.mark.parametrize(
    "params",
    [
        {"boosting": "dart"},
        {"boosting": "rf", "feature_fraction": 0.5},
        {"data_sample_strategy": "goss"},
        {"sampling_method": "gradient_based", "bagging_fraction": 0.5, "bagging_freq": 1},
        {"tree_method": "exact"},
        {"grow_policy": "symmetric"},
        {"multi_strategy": "multi_output_tree"},
        {"linear_tree": True},
        {"extra_trees": True},
        {"random_thresholds": True},
        {"monotone_constraints_method": "advanced", "monotone_constraints": [1, 0, 0]},
        {"cegb_penalty_split": 0.1},
        {"forcedsplits_filename": "splits.json"},
        {"num_gpu": 2},
    ],
    ids=lambda params: next(iter(params)),
)
def test_what_is_not_covered_is_refused_by_name(regression_data, params):
    with pytest.raises(LightGBMError, match=f"{next(iter(params))}=.* is not supported on a GPU"):
        lgb.train(params | GPU, lgb.Dataset(*regression_data), 1)


def test_a_later_change_is_refused_too_and_the_fit_goes_on(regression_data):
    booster = lgb.Booster(GPU, lgb.Dataset(*regression_data))
    for change, words in [({"extra_trees": True}, "extra_trees"), ({"gpu_device_id": 99}, "=99")]:
        with pytest.raises(LightGBMError, match=words):
            booster.reset_parameter(change)
    booster.update()
    assert booster.num_trees() == 1


def test_other_ways_to_train_are_refused(regression_data):
    with pytest.raises(LightGBMError, match="automatic mode is not supported on a GPU"):
        lgb.auto(*regression_data, params=GPU)
    with pytest.raises(xgb.core.XGBoostError, match="booster=gblinear is not supported on a GPU"):
        xgb.train({"booster": "gblinear", "device": "cuda"}, xgb.DMatrix(*regression_data), 1)


PROLOGUE = """
import os, pickle, sys
import numpy as np
import leafwise as lgb
X = np.random.default_rng(0).normal(size=(500, 3))
POCL = {"device_type": "gpu", "gpu_platform_id": 0, "gpu_device_id": 0}

def attempt(params, X=X):
    try:
        lgb.train(params | {"verbosity": -1}, lgb.Dataset(X, X[:, 0] > 0), 1)
        print("trained", flush=True)
    except Exception as error:
        print(type(error).__name__, error, flush=True)
"""


def run(code, environment, *arguments):
    """The lines that `code` prints in a new process, whose drivers see this environment."""
    command = [sys.executable, "-c", PROLOGUE + textwrap.dedent(code), *arguments]
    output = subprocess.check_output(command, env=os.environ | environment, text=True, timeout=300)
    return output.splitlines()


def test_with_no_driver_training_fails_and_a_gpus_model_still_works(regression_data, tmp_path):
    model = lgb.train(GPU, lgb.Dataset(*regression_data), 2)
    model.save_model(path := tmp_path / "model.txt")
    (tmp_path / "drivers").mkdir()
    code = """
        attempt({"device_type": "gpu"})
        model = pickle.loads(pickle.dumps(lgb.Booster(model_file=sys.argv[1])))
        print(model.predict(np.ones((1, 3)))[0])
        print(model.refit(X, X[:, 0]).num_trees())
        print(lgb.train({}, lgb.Dataset(X, X[:, 0]), 1, init_model=model).num_trees())
    """
    error, prediction, *trees = run(code, {"OCL_ICD_VENDORS": str(tmp_path / "drivers")}, path)
    assert error.startswith("LightGBMError training on a GPU needs an OpenCL driver")
    assert (float(prediction), trees) == (model.predict(np.ones((1, 3)))[0], ["2", "3"])


def test_a_cpu_is_used_only_when_it_is_named_and_a_forked_process_is_told():
    code = """
        attempt({"device_type": "gpu"})
        attempt({"device_type": "cuda", "gpu_device_id": 0})
        booster = lgb.Booster(POCL, lgb.Dataset(X, X[:, 0]))
        if os.fork() == 0:
            del booster
            attempt(POCL)
            attempt({})
            os._exit(0)
        os.wait()
    """
    *unnamed, forked, on_cpu = run(code, POCL_ALONE)
    for error in unnamed:
        assert "finds no GPU; gpu_platform_id=0 gpu_device_id=0 is" in error
    assert (len(unnamed), on_cpu) == (2, "trained")
    assert "forked from one that has used OpenCL" in forked


def test_running_out_of_device_memory_leaves_the_device_usable():
    code = """
        tall = np.tile(X, (80, 1))
        attempt(POCL | {"objective": "multiclass", "num_class": 1000}, tall)
        attempt(POCL)
    """
    too_large, afterwards = run(code, POCL_ALONE | {"POCL_MEMORY_LIMIT": "1"})
    assert too_large.startswith("MemoryError out of GPU memory: 306 MiB are needed")
    assert afterwards == "trained"


def test_a_device_that_computes_differently_is_refused():
    sloppy = {"POCL_EXTRA_BUILD_FLAGS": "-cl-unsafe-math-optimizations"}
    first, again = run("attempt(POCL); attempt(POCL)", POCL_ALONE | sloppy)
    assert "does not give the CPU's results" in first
    assert again == first
