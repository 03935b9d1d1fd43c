"""`leafwise.xgboost.dask` on a cluster of separate processes, against one machine."""

import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.base import clone

import leafwise.xgboost as xgb
from clusters import ROWS, cluster_of, sorted_rows, spread
from leafwise.xgboost import dask as dxgb

X, y = sorted_rows()
SMALL = {"max_depth": 3, "max_bin": 32}
WEIGHTS = np.where(np.arange(ROWS) % 5 == 0, 0, np.linspace(0.5, 2, ROWS))
GRADES = np.digitize(X[:, 3], [0, 1])
QUERIES = np.arange(ROWS) // 30


@pytest.fixture(scope="module")
def client():
    with cluster_of(2) as client:
        yield client


def assert_same_fit(client, params, features=X, options=None, **fields):
    lazy = {name: da.from_array(values, 410) for name, values in fields.items()}
    shared = dxgb.DaskDMatrix(client, spread(client, features, 2), **lazy)
    held = dxgb.DaskDMatrix(client, da.from_array(features, (777, 6)), **fields)
    local, history = xgb.DMatrix(features, **fields), {}
    options = {"num_boost_round": 3, "verbose_eval": False, **(options or {})}
    result = dxgb.train(
        client, SMALL | params, shared, evals=[(shared, "a"), (held, "b")], **options
    )
    evals = [(local, "a"), (local, "b")]
    expected = xgb.train(SMALL | params, local, evals=evals, evals_result=history, **options)
    assert result["booster"].save_raw("json") == expected.save_raw("json")
    assert result["history"] == history
    np.testing.assert_array_equal(dxgb.predict(client, result, held), expected.predict(local))


@pytest.mark.parametrize(
    ("params", "fields"),
    [
        ({"subsample": 0.6, "colsample_bynode": 0.5}, {"label": y, "base_margin": y / 2}),
        (
            {"objective": "binary:logistic", "eval_metric": "auc"},
            {"label": y > 1, "weight": WEIGHTS},
        ),
        (
            {"objective": "rank:ndcg"},
            {"label": GRADES, "qid": QUERIES, "weight": WEIGHTS[::30] + 1},
        ),
        ({"objective": "reg:absoluteerror", "booster": "dart"}, {"label": np.c_[y, -y]}),
        ({"objective": "survival:aft"}, {"label_lower_bound": y**2, "label_upper_bound": y**2 + 1}),
    ],
    ids=lambda value: "-".join(value),
)
def test_train_gives_the_model_and_scores_of_one_machine(client, params, fields):
    assert_same_fit(client, params, **fields)


def test_custom_functions_and_callbacks_on_a_continued_model(client):
    def squared_error(margins, matrix):
        return margins - matrix.get_label(), np.ones(len(margins))

    def worst_error(predictions, matrix):
        return "worst", np.abs(predictions - matrix.get_label()).max()

    sparse = scipy.sparse.csr_matrix(np.where(X > 0.5, X, 0))
    callbacks = [xgb.callback.LearningRateScheduler([0.1, 3, 3, 3, 3])]
    callbacks.append(xgb.callback.EarlyStopping(rounds=2, metric_name="rmse", save_best=True))
    options = {"obj": squared_error, "custom_metric": worst_error, "callbacks": callbacks}
    options |= {"xgb_model": xgb.train({}, xgb.DMatrix(sparse[::2], y[::2]), 1)}
    assert_same_fit(client, {}, sparse, options | {"num_boost_round": 5}, label=y)


def test_predictions_of_frames_keep_their_index(client):
    frame = pd.DataFrame(X, index=np.arange(ROWS) * 2, columns=list("abcdef"))
    shared = dd.from_pandas(frame, 3)
    matrix = dxgb.DaskQuantileDMatrix(client, shared, y, max_bin=8)
    assert dxgb.DaskQuantileDMatrix(client, shared, y, ref=matrix).max_bin == 8
    booster = dxgb.train(client, {"max_depth": 2}, matrix, 2)["booster"]
    expected = xgb.train({"max_depth": 2}, xgb.QuantileDMatrix(frame, y, max_bin=8), 2)
    assert booster.save_raw() == expected.save_raw()
    series = dxgb.inplace_predict(client, booster, shared, base_margin=da.from_array(y)).compute()
    assert series.index.equals(frame.index)
    np.testing.assert_array_equal(series, expected.inplace_predict(frame, base_margin=y))
    for kind in ("pred_contribs", "pred_interactions"):
        values = dxgb.predict(client, booster, shared, **{kind: True}).compute()
        np.testing.assert_array_equal(values, expected.predict(xgb.DMatrix(frame), **{kind: True}))


@pytest.mark.parametrize(
    "name", ["XGBRegressor", "XGBClassifier", "XGBRanker", "XGBRFRegressor", "XGBRFClassifier"]
)
def test_estimators(client, name):
    kinds = np.array(["up", "down", "flat"])[np.digitize(y + X[:, 5], [-1, 1])]
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(
        kind=pd.Categorical(kinds), text=np.sort(kinds)[::-1]
    )
    frame = frame.assign(qid=QUERIES) if "Ranker" in name else frame
    labels = np.array(["low", "mid", "high"])[GRADES] if "Classifier" in name else GRADES
    shared, shared_labels = dd.from_pandas(frame, 7), dd.from_pandas(pd.Series(labels), 2)
    model = getattr(dxgb, f"Dask{name}")(n_estimators=2, **SMALL)
    model.client = client
    model = clone(model).fit(shared, shared_labels, eval_set=[(shared, shared_labels)], verbose=0)
    local = getattr(xgb, name)(n_estimators=2, **SMALL)
    local.fit(frame, labels, eval_set=[(frame, labels)], verbose=0)
    assert model.get_booster().save_raw() == local.get_booster().save_raw()
    assert model.evals_result() == local.evals_result()
    model = pickle.loads(pickle.dumps(model))
    for method in ("predict", "apply", "predict_proba")[: 2 + ("Classifier" in name)]:
        np.testing.assert_array_equal(getattr(model, method)(shared), getattr(local, method)(frame))


def test_what_workers_cannot_do_is_refused(client):
    matrix = dxgb.DaskDMatrix(client, spread(client, X, 2), y)
    for name, value in [("booster", "gblinear"), ("tree_method", "exact")]:
        with pytest.raises(xgb.core.XGBoostError, match=name):
            dxgb.train(client, {name: value}, matrix)
    with pytest.raises(TypeError, match="DaskDMatrix"):
        dxgb.train(client, {}, xgb.DMatrix(X, y))
