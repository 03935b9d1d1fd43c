"""Training on real clusters of separate processes, against training on one machine."""

import os
import pickle
import signal
from contextlib import contextmanager

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from distributed import Client, LocalCluster
from sklearn.base import clone

import leafwise as lgb
import leafwise.dask

ROWS = 3000
CHUNKS = (700, 0, 1, 1299, 400, 600)
BASE = {"num_leaves": 7, "bin_construct_sample_cnt": 1000, "verbosity": -1}
SAMPLED = {"bagging_fraction": 0.6, "bagging_freq": 2, "feature_fraction": 0.7}


@contextmanager
def cluster_of(workers):
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(n_workers=workers, scheduler_port=0, **options)
    with cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def client():
    with cluster_of(3) as client:
        yield client


@pytest.fixture(scope="module")
def data():
    """Sorted by label, so that no worker sees what the others do."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS, 6))
    y = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=ROWS)
    X[rng.random(X.shape) < 0.05] = np.nan
    order = np.argsort(y)
    return X[order], y[order]


def spread(client, X, workers=3):
    """A Dask array whose partitions are dealt out to the workers in turn."""
    addresses, ends = sorted(client.nthreads())[:workers], np.cumsum(CHUNKS)
    blocks = []
    for number, (size, end) in enumerate(zip(CHUNKS, ends)):
        place = {"workers": [addresses[number % workers]], "allow_other_workers": True}
        future = client.submit(X[end - size : end].copy, pure=False, **place)
        blocks.append(da.from_delayed(future, (size, X.shape[1]), X.dtype, meta=X[:0]))
    return da.concatenate(blocks)


def trees(booster):
    text = booster.model_to_string()
    return text[text.index("Tree=0") : text.index("end of trees")]


def assert_same_model(client, X, y, params, workers=3, rounds=5, **fields):
    params = BASE | params
    shared = leafwise.dask.Dataset(spread(client, X, workers), y, **fields)
    expected = lgb.train(params, lgb.Dataset(X, y, **fields), rounds)
    assert trees(leafwise.dask.train(params, shared, rounds)) == trees(expected)


@pytest.mark.parametrize("workers", [1, 2, 3])
@pytest.mark.parametrize("learner", ["data", "feature", "voting"])
def test_any_workers_give_the_model_of_one_machine(client, data, workers, learner):
    X, y = data
    params = {"objective": "binary", "tree_learner": learner, **SAMPLED}
    # With so few features, voting elects every one that some worker can split on.
    rows = np.random.default_rng(1).permutation(ROWS) if learner == "voting" else slice(None)
    assert_same_model(client, X[rows], y[rows] > 0, params, workers)


@pytest.mark.parametrize(
    "params",
    [
        {"objective": "multiclass", "num_class": 3},
        {"objective": "quantile", "alpha": 0.8, **SAMPLED},
        {"objective": "poisson", "data_sample_strategy": "goss", "learning_rate": 0.5},
        {"objective": "binary", "is_unbalance": True, "learning_rate": 1.5},
        {"boosting": "dart", "skip_drop": 0, "extra_trees": True},
        {"boosting": "rf", **SAMPLED},
        {"monotone_constraints": [1, 0, 0, 0, 0, 0], "monotone_constraints_method": "advanced"},
    ],
    ids=lambda params: str(next(iter(params.values()))),
)
def test_what_looks_across_rows_is_the_same(client, data, params):
    X, y = data
    labels = y > 2 if params.get("objective") == "binary" else np.digitize(y, [-1, 1])
    assert_same_model(client, X, labels, params, weight=np.linspace(0.5, 2, ROWS))


def test_sparse_partitions(client, data):
    X, y = data
    assert_same_model(client, scipy.sparse.csr_matrix(np.where(X > 1, X, 0)), y, {})


def test_voting_sends_less_and_fits_about_as_well(client):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(ROWS, 80))
    y = X[:, :4].sum(axis=1) + rng.normal(size=ROWS)

    def fit(**params):
        sent = []
        record = [lambda env: sent.append(env.model.traffic()[1])]
        shared = leafwise.dask.Dataset(spread(client, X), y)
        model = leafwise.dask.train(BASE | params, shared, 5, callbacks=record)
        return np.mean((model.predict(X) - y) ** 2), sent[-1]

    (loss, sent), (voted_loss, voted_sent) = fit(), fit(tree_learner="voting", top_k=2)
    assert voted_loss < 1.02 * loss
    assert voted_sent < sent / 2


def test_classifier_on_a_frame_with_early_stopping(client, data):
    X, y = data
    frame = pd.DataFrame(X, columns=list("abcdef"))
    frame["kind"] = pd.Categorical(np.where(y + X[:, 5] > 0, "up", "down"))
    labels = pd.Series(np.array(["low", "mid", "high"])[np.digitize(y, [-1, 1])], dtype=object)
    shared, shared_labels = dd.from_pandas(frame, npartitions=5), dd.from_pandas(labels, 2)
    settings = {
        "learning_rate": 0.9,
        "class_weight": "balanced",
        "early_stopping_rounds": 2,
        **BASE,
    }
    held, held_labels = frame[::3].fillna({"a": 0}), labels[::3].sample(frac=1, random_state=0)

    model = lgb.DaskLGBMClassifier(client=client, **settings)
    model = clone(model).fit(
        shared, shared_labels, eval_set=[(dd.from_pandas(held, 2), held_labels)]
    )
    local = lgb.LGBMClassifier(**settings).fit(frame, labels, eval_set=[(held, held_labels)])

    assert 0 < model.best_iteration_ == local.best_iteration_ < 50
    assert model.evals_result_ == local.evals_result_
    assert list(model.feature_names_in_) == list(frame)
    np.testing.assert_array_equal(model.predict(shared).compute(), local.predict(frame))
    probabilities = pickle.loads(pickle.dumps(model)).predict_proba(shared).compute()
    np.testing.assert_array_equal(probabilities, local.predict_proba(frame))
    assert type(model.to_local()) is lgb.LGBMClassifier


def test_regressor_with_a_schedule_and_shap_values(client, data):
    X, y = data
    options = {"callbacks": [lgb.reset_parameter(learning_rate=[0.5, 0.3, 0.1])]}
    shared = da.from_array(X, chunks=(800, 4))
    model = lgb.DaskLGBMRegressor(n_estimators=3, **BASE).fit(shared, da.from_array(y), **options)
    local = lgb.LGBMRegressor(n_estimators=3, **BASE).fit(X, y, **options)
    values = model.predict(shared, pred_contrib=True)
    assert values.shape == (ROWS, 7)
    np.testing.assert_array_equal(values.compute(), local.predict(X, pred_contrib=True))


def test_ranker_needs_whole_queries(client, data):
    X, y = data
    rows = np.random.default_rng(3).permutation(ROWS)
    X, grades, group = X[rows], np.digitize(y[rows], [0, 1, 2]), np.full(ROWS // 20, 20)
    for objective in ("lambdarank", "rank_xendcg"):
        settings = {"n_estimators": 3, "objective": objective, **BASE}
        model = lgb.DaskLGBMRanker(**settings)
        model.fit(da.from_array(X, chunks=(500, 6)), grades, group=da.from_array(group))
        local = lgb.LGBMRanker(**settings).fit(X, grades, group=group)
        assert trees(model.booster_) == trees(local.booster_)
    with pytest.raises(lgb.LightGBMError, match="inside a query"):
        model.fit(spread(client, X), grades, group=group)


def test_an_error_on_one_worker_reaches_the_caller(client, data):
    X, y = data

    def objective(scores, dataset):
        if dataset.get_label().max() == y.max():
            raise LookupError("mine")
        return scores - dataset.get_label(), np.ones(len(scores))

    shared = leafwise.dask.Dataset(spread(client, X), y)
    with pytest.raises(LookupError, match="mine"):
        leafwise.dask.train({"objective": objective}, shared, 2)
    with pytest.raises(lgb.LightGBMError, match="label covers 10 rows"):
        leafwise.dask.train({}, leafwise.dask.Dataset(shared.data, y[:10]), 2)
    with pytest.raises(lgb.LightGBMError, match="linear_tree"):
        leafwise.dask.train({"linear_tree": True}, shared, 2)
    with pytest.raises(lgb.LightGBMError, match="arithmetic_features"):
        leafwise.dask.train({"arithmetic_features": 2}, shared, 2)


def test_a_worker_killed_in_a_round_changes_nothing(data, tmp_path):
    X, y = data
    marker, calls = tmp_path / "killed", []

    def squared_error(scores, dataset):
        return scores - dataset.get_label(), np.ones(len(scores))

    def fatal(scores, dataset):
        calls.append(None)
        if len(calls) == 4 and dataset.get_label().max() == y.max() and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return squared_error(scores, dataset)

    params = BASE | SAMPLED
    with cluster_of(2) as client:
        shared = leafwise.dask.Dataset(spread(client, X, 2), y)
        model = leafwise.dask.train(params | {"objective": fatal}, shared, 8, client=client)
        assert marker.exists()
        expected = lgb.train(params | {"objective": squared_error}, lgb.Dataset(X, y), 8)
        assert trees(model) == trees(expected)

        # Scattered data has no recipe from which to compute it again.
        victim, pid = min(client.run(os.getpid).items())
        only_copy = client.scatter(X, workers=[victim])
        shared = leafwise.dask.Dataset(da.from_delayed(only_copy, X.shape, X.dtype), y)
        kill = [lambda env: env.iteration == 1 and os.kill(pid, signal.SIGKILL)]
        with pytest.raises(lgb.LightGBMError, match="cannot compute again"):
            leafwise.dask.train(params, shared, 8, callbacks=kill, client=client)


def test_the_workers_warnings_reach_the_client_once(client, data):
    X, y = data
    training = lgb.dask.Dataset(spread(client, X), y, init_score=y / 2)
    valid = lgb.dask.Dataset(spread(client, X), y)
    with pytest.warns(UserWarning, match="validation set 'valid_0' has none") as caught:
        lgb.dask.train({"num_leaves": 3}, training, 2, [valid])
    assert sum("has none" in str(each.message) for each in caught) == 1


def test_predictions_take_offsets_in_any_partitions(client, regression_data):
    X, y = regression_data
    model = lgb.train({}, lgb.Dataset(X, y), 2)
    for rows in (da.from_array(X, (200, 3)), dd.from_array(X, 150)):
        predicted = leafwise.dask.predict(model, rows, init_score=da.from_array(y, 70))
        np.testing.assert_array_equal(predicted.compute(), model.predict(X, init_score=y))
