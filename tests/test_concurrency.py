"""Threads, forks and signals."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import leafwise as lgb
import leafwise.xgboost as xgb


@pytest.fixture
def tall(rng):
    """Enough rows that work is shared between threads."""
    X = rng.normal(size=(40_000, 6))
    return X, X[:, 0] * X[:, 1] + rng.normal(size=len(X))


def test_threads_predict_from_one_model_each_with_its_own_options(regression_data):
    X, y = regression_data
    text = lgb.train({}, lgb.Dataset(X, y), 20).model_to_string()
    options = [{}, {"num_iteration": 3}, {"pred_leaf": True}, {"pred_contrib": True}] * 10
    expected = [lgb.Booster(model_str=text).predict(X, **each) for each in options]
    shared = lgb.Booster(model_str=text)
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(list(pool.map(lambda o: shared.predict(X, **o), options)), expected)


def test_fits_in_threads_share_a_dataset_and_a_callback(regression_data):
    X, y = regression_data
    training, stopping = lgb.Dataset(X[:300], y[:300]), lgb.early_stopping(3, verbose=False)
    valid = training.create_valid(X[300:], y[300:])

    def fit(rate):
        return lgb.train({"eta": rate}, training, 99, valid, callbacks=[stopping]).model_to_string()

    rates = [0.1, 0.2, 0.3, 0.4] * 2
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fit, rates)) == list(map(fit, rates))


@pytest.mark.parametrize("kind", ["array", "categories", "sparse"])
def test_data_that_another_thread_scribbles_on_does_no_harm(tall, kind):
    X, y = tall
    if kind == "array":
        data, target, junk = X, X.reshape(-1), [np.nan, 1e300, -np.inf, 0]
    elif kind == "categories":
        data = pd.DataFrame({"c": pd.Categorical.from_codes(np.arange(len(y)) % 5, list("abcde"))})
        target, junk = data["c"].array._ndarray, [127, -128, 2]
    else:
        data = scipy.sparse.csr_matrix(X * (X > 1))
        target, junk = data.indices, [2**31 - 1, -5, 0]
    booster, original, done = (
        lgb.train({}, lgb.Dataset(data, y), 3),
        target.copy(),
        threading.Event(),
    )

    def scribble():
        while not done.is_set():
            for value in junk:
                target[::3] = value
                target[:] = original

    thread = threading.Thread(target=scribble)
    thread.start()
    try:
        for _ in range(8):
            try:
                assert np.isfinite(booster.predict(data)).all()
                assert lgb.train({"verbose": -1}, lgb.Dataset(data, y), 2).num_trees() > 0
            except lgb.LightGBMError as error:
                assert "panic" not in str(error)
    finally:
        done.set()
        thread.join()


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_trains_afresh_and_goes_on_with_its_parents_fit(tall):
    X, y = tall
    params = {"num_threads": 2}
    expected = lgb.train(params, lgb.Dataset(X, y), 4).predict(X)
    unfinished = lgb.train(params, lgb.Dataset(X, y), 3, keep_training_booster=True)

    def child():
        unfinished.update()
        for booster in (unfinished, lgb.train(params, lgb.Dataset(X, y), 4)):
            np.testing.assert_array_equal(booster.predict(X, num_threads=2), expected)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(300)
    assert process.exitcode == 0


def fork_during(work, child):
    """Fork while the function that `work(data)` gives is reading rows, and run `child(data)`."""
    is_reading, may_go_on = threading.Event(), threading.Event()
    values, parent = np.random.default_rng(0).normal(size=(200, 2)), os.getpid()

    class Rows(lgb.Sequence):
        def __len__(self):
            return len(values)

        def __getitem__(self, rows):
            if os.getpid() == parent and threading.current_thread() is not threading.main_thread():
                is_reading.set()
                may_go_on.wait()
            return values[rows]

    data = lgb.Dataset(Rows(), values[:, 0], free_raw_data=False)
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(work(data))
        assert is_reading.wait(60)
        process = multiprocessing.get_context("fork").Process(target=child, args=[data])
        process.start()
        may_go_on.set()
        process.join(60)
        process.kill()
        future.result()
    assert process.exitcode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_during_an_update_gets_an_error(regression_data):
    X, y = regression_data
    first, boosters = lgb.train({}, lgb.Dataset(X[:, :2], y), 2), []

    def update(data):
        boosters.append(lgb.train({}, data, 1, init_model=first, keep_training_booster=True))
        # With new offsets, the round reads the rows again while it holds the booster's lock.
        data.set_init_score(data.get_label())
        return boosters[0].update

    def child(data):
        for call in (boosters[0].update, lambda: boosters[0].predict(X[:, :2])):
            with pytest.raises(lgb.LightGBMError, match="forked while another thread"):
                call()

    fork_during(update, child)
    assert boosters[0].current_iteration() == 4


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_during_binning_bins_for_itself():
    def child(data):
        assert lgb.train({}, data, 2).num_trees() == 2

    fork_during(lambda data: data.construct, child)


@pytest.mark.parametrize("run", [lgb.train, lgb.cv])
def test_ctrl_c_raises_and_keeps_the_finished_rounds(binary_data, run):
    def press(env):
        if env.iteration == 4:
            signal.raise_signal(signal.SIGINT)

    X, y = binary_data
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt) as interrupt:
            run({}, lgb.Dataset(X, y), 100, callbacks=[press])
    finally:
        signal.signal(signal.SIGINT, previous)
    assert np.all(np.array(interrupt.value.booster.current_iteration()) == 5)
    assert np.isfinite(interrupt.value.booster.predict(X)).all()


def test_the_thread_count_follows_the_environment_unless_given():
    code = "from leafwise._native import thread_count as count; print(count(0), count(3))"
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).split() == [
        b"1",
        b"3",
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="sets the affinity mask")
def test_the_estimators_default_thread_count_follows_the_affinity_mask():
    code = """
import os
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import numpy as np, leafwise as lgb
X = np.random.default_rng(0).normal(size=(20_000, 4))
fit = lgb.LGBMRegressor(n_estimators=2).fit
before = os.listdir("/proc/self/task")
fit(X, X[:, 0]).predict(X)
assert os.listdir("/proc/self/task") == before
"""
    environment = {**os.environ, "OMP_NUM_THREADS": "4"}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)


def test_the_instruction_set_can_be_forced():
    code = "from leafwise._native import simd_level; print(simd_level(), end='')"
    environment = {**os.environ, "LEAFWISE_SIMD": "portable"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment) == b"portable"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a timer that sends signals")
def test_ctrl_c_interrupts_binning_and_the_dataset_can_be_built_later(rng):
    places = []

    def press(_, frame):
        # Only a call that is still running can be asked twice at one instruction.
        places.append((frame, frame.f_lasti))
        if places.count(places[-1]) == 2:
            signal.setitimer(signal.ITIMER_PROF, 0)
            raise KeyboardInterrupt

    X = rng.random((150, 200_000), dtype=np.float32).T
    data = lgb.Dataset(X, X[:, 0], params={"num_threads": 1})
    previous = signal.signal(signal.SIGPROF, press)
    try:
        signal.setitimer(signal.ITIMER_PROF, 0.01, 0.01)
        with pytest.raises(KeyboardInterrupt):
            data.construct()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
    assert data.construct().num_data() == len(X)


@pytest.mark.parametrize("kind", ["narrow", "wide", "sparse", "categories"])
def test_many_threads_split_many_leaves_a_step_and_grow_the_same_trees(rng, kind):
    X = rng.normal(size=(2000, 150) if kind == "wide" else (30_000, 20))
    y = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=len(X))
    params, categorical = {"objective": "quantile", "num_leaves": 40}, []
    if kind == "sparse":
        X = scipy.sparse.hstack(
            [X[:, :3], scipy.sparse.random(len(X), 400, 0.02, random_state=rng)], "csr"
        )
        # So large a label gives the histograms a second layer.
        y[0], params["objective"] = 1e12, "l2"
    elif kind == "categories":
        X[:, :2], categorical = np.round(100 * np.abs(X[:, :2] + 3)), [0, 1]
        params |= {"bagging_fraction": 0.7, "bagging_freq": 1}
    data = lgb.Dataset(X, y, categorical_feature=categorical)
    models = [lgb.train(params | {"num_threads": count}, data, 3) for count in (1, 2, 16)]
    first, *others = (model.dump_model()["tree_info"] for model in models)
    assert others == [first, first]


def test_scores_follow_many_splits_on_sets_of_many_categories(rng):
    X = rng.integers(600, size=(20_000, 2))
    y = rng.normal(size=600)[X].sum(axis=1)
    data = lgb.Dataset(X, y, categorical_feature=[0, 1])
    params = {"bagging_fraction": 0.7, "bagging_freq": 1, "min_data_per_group": 10, "cat_smooth": 1}
    model = lgb.train(params, data, 3, keep_training_booster=True)
    assert model.feature_importance().max() > 3 * 8
    assert model.eval_train()[0][2] == pytest.approx(np.mean((model.predict(X) - y) ** 2), 1e-6)


def test_sparse_gblinear_is_the_same_on_any_number_of_threads(rng):
    X = scipy.sparse.random(10_001, 100, 0.25, "csr", random_state=rng)
    y = X @ np.linspace(-1, 1, 100)
    params = {"booster": "gblinear", "updater": "coord_descent"}
    one, three, dense = (
        xgb.train(params | {"nthread": count}, xgb.DMatrix(data, y), 5).predict(xgb.DMatrix(X))
        for count, data in ((1, X), (3, X), (1, X.toarray()))
    )
    np.testing.assert_array_equal(one, three)
    np.testing.assert_allclose(one, dense, atol=1e-4)
