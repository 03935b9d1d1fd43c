"""Fits that lose workers, on a cluster whose connections all use TLS."""

import os
import signal

import dask.array as da
import numpy as np
import pytest
from distributed import Security

import leafwise as lgb
import leafwise.dask
from clusters import cluster_of, sorted_rows, spread, trees

PARAMS = {"num_leaves": 7, "bagging_fraction": 0.3, "bagging_freq": 1, "feature_fraction": 0.7}
PARAMS |= {"num_threads": 1, "verbosity": -1}
X, y = sorted_rows()


@pytest.fixture(scope="module")
def cluster():
    # This makes a key and a certificate, and refuses any connection without them.
    with cluster_of(2, protocol="tls", security=Security.temporary()) as client:
        yield client


@pytest.fixture
def client(cluster):
    """Once any worker that an earlier test killed has been replaced."""
    cluster.wait_for_workers(2)
    return cluster


def killing(client, iteration):
    """A callback that kills the first worker after one round."""
    pid = min(client.run(os.getpid).items())[1]
    return lambda env: env.iteration == iteration and os.kill(pid, signal.SIGKILL)


def test_workers_talk_over_tls(client):
    def links(dask_worker):
        (fit,) = dask_worker._leafwise_fits.values()
        comms = [*fit.peers._outgoing.values(), *fit.peers._incoming]
        return [comm.stream.socket.version() for comm in comms]

    versions = []
    inspect = [lambda env: versions.extend(client.run(links).values())]
    shared = leafwise.dask.Dataset(spread(client, X, 2), da.from_array(y, 1000))
    model = leafwise.dask.train(PARAMS, shared, 1, callbacks=inspect)
    assert trees(model) == trees(lgb.train(PARAMS, lgb.Dataset(X, y), 1))
    assert [[version[:3] for version in each] for each in versions] == [["TLS", "TLS"]] * 2


def test_early_stopping_goes_back_past_a_loss_and_rounds_with_no_split(client):
    params = PARAMS | {"learning_rate": 1, "min_gain_to_split": 25, "early_stopping_round": 6}

    def fit(module, features, callback):
        sets = [module.Dataset(features[::7], y[::7])]
        return module.train(params, module.Dataset(features, y), 60, sets, callbacks=[callback])

    lengths = []
    expected = fit(lgb, X, lambda env: lengths.append(env.model.current_iteration()))
    best = expected.best_iteration
    assert lengths[best - 1] < best, "a round before the best must find no split"
    assert lengths[best + 3] > lengths[best - 1], "one between it and the loss must find one"
    model = fit(lgb.dask, spread(client, X, 2), killing(client, best + 3))
    assert (model.best_iteration, model.best_score) == (best, expected.best_score)
    assert model.model_to_string() == expected.model_to_string()


def test_a_worker_killed_in_a_round_changes_nothing(client, tmp_path):
    marker, calls = tmp_path / "killed", []

    def squared_error(scores, dataset):
        return scores - dataset.get_label(), np.ones(len(scores))

    def fatal(scores, dataset):
        calls.append(None)
        if len(calls) == 5 and dataset.get_label().max() == y.max() and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return squared_error(scores, dataset)

    shared = leafwise.dask.Dataset(spread(client, X, 2), spread(client, y, 2, (2000, 1000)))
    model = leafwise.dask.train(PARAMS | {"objective": fatal}, shared, 8)
    assert marker.exists()
    expected = lgb.train(PARAMS | {"objective": squared_error}, lgb.Dataset(X, y), 8)
    assert trees(model) == trees(expected)


def test_scattered_data_cannot_be_computed_again(client):
    only_copy = client.scatter(X, workers=[min(client.nthreads())])
    shared = leafwise.dask.Dataset(da.from_delayed(only_copy, X.shape, X.dtype), y)
    with pytest.raises(lgb.LightGBMError, match="cannot compute again"):
        leafwise.dask.train(PARAMS, shared, 8, callbacks=[killing(client, 1)])
