"""Training on real clusters, against training on one machine."""

import pickle

import dask.array as da
import dask.dataframe as dd
import distributed.comm.tcp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.base import clone

import leafwise as lgb
import leafwise.dask
from clusters import ROWS, cluster_of, sorted_rows, spread, trees
from leafwise.dask._coordinator import Coordinator

BASE = {"num_leaves": 7, "bin_construct_sample_cnt": 1000, "verbosity": -1}
SAMPLED = {"bagging_fraction": 0.6, "bagging_freq": 2, "feature_fraction": 0.7}


@pytest.fixture(scope="module")
def client():
    with cluster_of(3) as client:
        yield client


@pytest.fixture(scope="module")
def data():
    return sorted_rows()


@pytest.fixture
def calls(monkeypatch):
    """The name and the arguments of each method that the client calls on workers."""
    made, call = [], Coordinator._call

    def record(self, *arguments, **options):
        made.append(arguments)
        return call(self, *arguments, **options)

    monkeypatch.setattr(Coordinator, "_call", record)
    return made


def assert_same_model(client, X, y, params, workers=3, rounds=5, **fields):
    params = BASE | params
    shared = leafwise.dask.Dataset(spread(client, X, workers), y, **fields)
    expected = lgb.train(params, lgb.Dataset(X, y, **fields), rounds)
    found = leafwise.dask.train(params, shared, rounds)
    assert trees(found) == trees(expected)
    assert found.drift(X[:99]).equals(expected.drift(X[:99]))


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


@pytest.mark.parametrize("features", [28, 60])
def test_a_tree_of_31_leaves_takes_at_most_30_exchanges(client, features):
    rng = np.random.default_rng(4)
    X, sent = rng.normal(size=(ROWS, features)), [0]
    y = X[:, :8].sum(axis=1) + X[:, 8] * X[:, 9] + rng.normal(size=ROWS) > 0
    params = {"objective": "binary", "verbosity": -1}
    record = [lambda env: sent.append(env.model.traffic()[0])]
    model = leafwise.dask.train(params, lgb.dask.Dataset(spread(client, X), y), 4, callbacks=record)
    assert trees(model) == trees(lgb.train(params, lgb.Dataset(X, y), 4))
    assert trees(model).count("num_leaves=31") == 4
    # In an exchange, each of the three workers sends a message to the other two.
    assert 0 < np.diff(sent).max() <= 30 * 6


def test_labels_and_weights_stay_on_the_workers(client, monkeypatch):
    rng = da.random.default_rng(5)
    X, weight = rng.normal(size=(150_000, 1), chunks=50_000), rng.random(150_000, chunks=40_000)
    y, received, from_frames = da.floor(X[:, 0] + weight), [], distributed.comm.tcp.from_frames

    def count(frames, **options):
        received.extend(memoryview(frame).nbytes for frame in frames)
        return from_frames(frames, **options)

    # This process has the scheduler as well as the client.
    monkeypatch.setattr(distributed.comm.tcp, "from_frames", count)
    model = lgb.DaskLGBMClassifier(n_estimators=1, class_weight="balanced", **BASE)
    model.fit(X, y.clip(-1, 1), sample_weight=weight, eval_set=[(X[1:], y[1:].clip(-1, 1))])
    assert list(model.classes_) == [-1, 0, 1]
    assert 0 < sum(received) < weight.nbytes / 3


def test_validation_sets_are_shared_out_and_the_model_is_fetched_once(client, data, calls):
    X, y = data
    weight = np.where(np.arange(ROWS) < 1000, 0, np.linspace(0.5, 2, ROWS))
    params = BASE | {"objective": "binary", "metric": ["auc", "binary_logloss"]}

    def fit(module, features, labels, weights):
        training, history = module.Dataset(features, labels), {}
        sets = [training, module.Dataset(features, labels, weight=weights)]
        sets.append(module.Dataset(features[-2:], labels[-2:]))
        callbacks = [lgb.record_evaluation(history), lambda env: env.model.current_iteration()]
        module.train(params, training, 4, sets, callbacks=callbacks)
        return history

    shared = spread(client, X), da.from_array(y > 1, 450), spread(client, weight, 2, (1, 2999))
    assert fit(lgb.dask, *shared) == fit(lgb, X, y > 1, weight)
    shares = [call[1].validation[1][1].spans for call in calls if call[0] == "assign"]
    assert shares == [[(0, 1000)], [(1000, 2000)], [(2000, 3000)]]
    assert [call[0] for call in calls if call[0] in ("model", "checkpoint")] == ["model"]


def test_a_custom_metric_sees_all_rows_when_a_model_is_continued(client, data):
    X, y = data
    init = lgb.train(BASE, lgb.Dataset(X[::2], y[::2]), 2)

    def median_error(predictions, dataset):
        return "median", np.median(np.abs(predictions - dataset.get_label())), False

    def fit(module, features):
        training, history = module.Dataset(features, y), {}
        sets, record = [training, module.Dataset(features, -y)], [lgb.record_evaluation(history)]
        options = {"feval": median_error, "init_model": init, "callbacks": record}
        return trees(module.train(BASE, training, 2, sets, **options)), history

    assert fit(lgb.dask, spread(client, X)) == fit(lgb, X)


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


def test_a_ranker_keeps_queries_whole(client, data):
    X, y = data
    rows = np.random.default_rng(3).permutation(ROWS)
    X, grades, group = X[rows], np.digitize(y[rows], [0, 1, 2]), np.full(ROWS // 20, 20)
    for objective, sizes in [("lambdarank", group), ("rank_xendcg", da.from_array(group, 7))]:
        settings = {"n_estimators": 3, "objective": objective, **BASE}
        shared, held = spread(client, X), da.from_array(X[::-1], (333, 6))
        model, local = lgb.DaskLGBMRanker(**settings), lgb.LGBMRanker(**settings)
        model.fit(shared, grades, group=sizes, eval_set=[(held, grades)], eval_group=[sizes])
        local.fit(X, grades, group=group, eval_set=[(X[::-1], grades)], eval_group=[group])
        assert trees(model.booster_) == trees(local.booster_)
        assert model.evals_result_ == local.evals_result_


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
    with pytest.raises(lgb.LightGBMError, match="row 2999"):
        leafwise.dask.train({}, leafwise.dask.Dataset(shared.data, np.r_[y[1:], np.nan]), 2)
    with pytest.raises(lgb.LightGBMError, match="linear_tree"):
        leafwise.dask.train({"linear_tree": True}, shared, 2)
    with pytest.raises(lgb.LightGBMError, match="arithmetic_features"):
        leafwise.dask.train({"arithmetic_features": 2}, shared, 2)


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


def test_workers_in_one_process_read_each_others_partitions():
    X, y = sorted_rows()
    with distributed.Client(n_workers=2, processes=False, dashboard_address=None) as own:
        data = leafwise.dask.Dataset(spread(own, X, 2), spread(own, y, 2, (1, ROWS - 1)))
        booster = leafwise.dask.train({}, data, 3, client=own)
    assert trees(booster) == trees(lgb.train({}, lgb.Dataset(X, y), 3))


def test_fields_and_constraints_may_name_columns(client, rng):
    frame = pd.DataFrame(rng.random((300, 4)), columns=["y", "a", "w", "b"])
    params, names = BASE | {"monotone_constraints": {"b": -1}}, {"label": "y", "weight": "w"}
    shared = leafwise.dask.Dataset(dd.from_pandas(frame, npartitions=3), **names)
    model = leafwise.dask.train(params, shared, 2)
    assert model.feature_name() == ["a", "b"]
    assert trees(model) == trees(lgb.train(params, lgb.Dataset(frame, **names), 2))
