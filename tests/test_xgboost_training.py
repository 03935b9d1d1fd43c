"""train, cv, callbacks and the booster, beside the real XGBoost."""

import inspect
import json
import pickle

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.model_selection import KFold

import datasets
import leafwise.xgboost as xgb
from leafwise.xgboost.core import XGBoostError

LIBRARIES = (xgb, xgboost)


@pytest.fixture
def coarse(regression_data):
    """So few values that both libraries have a bin for each, and grow the same trees."""
    X, y = regression_data
    return (X * 2).round().clip(-3, 3), y


def halves(library, X, y):
    return library.DMatrix(X[:300], y[:300]), library.DMatrix(X[300:], y[300:])


def logged(library, X, y, params, rounds, **options):
    dtrain, dtest = halves(library, X, y)
    log, params = {}, {"max_depth": 2, "nthread": 1} | params
    options = {"evals_result": log, "verbose_eval": False} | options
    model = library.train(params, dtrain, rounds, evals=[(dtrain, "a"), (dtest, "b")], **options)
    return model, pd.DataFrame(
        {(data, name): log[data][name] for data in log for name in log[data]}
    )


def test_public_names_and_arguments_are_xgboosts():
    def arguments(function):
        return inspect.signature(function).parameters

    for module, theirs in ((xgb, xgboost), (xgb.callback, xgboost.callback)):
        for name in set(theirs.__all__) - {"RabitTracker", "collective"}:
            pairs = [(getattr(module, name), getattr(theirs, name))]
            if inspect.isclass(pairs[0][1]):
                members = {m for m in dir(pairs[0][1]) if m[0] != "_"}
                members -= {"get_callbacks", "proxy", "reraise", "classes_"}
                pairs += [(getattr(pairs[0][0], m), getattr(pairs[0][1], m)) for m in members]
            for ours, expected in pairs:
                if not (inspect.isfunction(expected) or inspect.isclass(expected)):
                    continue
                takes_any = any(p.kind == p.VAR_KEYWORD for p in arguments(ours).values())
                assert takes_any or arguments(expected).keys() <= arguments(ours).keys(), ours


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"eval_metric": ["mae", "rmse"], "alpha": 3, "lambda": 5, "gamma": 4},
        {"min_child_weight": 40, "max_delta_step": 0.5, "base_score": 2},
        {"monotone_constraints": "(-1,1)"},
        {"interaction_constraints": "[[0], [1, 2]]"},
        {"grow_policy": "lossguide", "max_leaves": 5, "max_depth": 0},
        {"num_parallel_tree": 3},
        {"booster": "gblinear", "updater": "coord_descent", "max_depth": None},
    ],
    ids=str,
)
def test_scores_follow_xgboosts_round_by_round(coarse, params):
    ours, theirs = (logged(library, *coarse, params, 6)[1] for library in LIBRARIES)
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-4)


@pytest.mark.parametrize("tree_method", ["hist", "approx", "exact"])
def test_logged_scores_are_those_of_predict(coarse, tree_method):
    X, y = coarse
    model, log = logged(xgb, X, y, {"tree_method": tree_method, "max_depth": 6}, 8)
    error = np.sqrt(np.mean((model.inplace_predict(X[300:]) - y[300:]) ** 2))
    assert log["b", "rmse"].iloc[-1] == pytest.approx(error, rel=1e-6)
    assert float(model.eval(halves(xgb, X, y)[1]).split(":")[1]) == pytest.approx(error, rel=1e-6)


def test_early_stopping_and_printing_are_xgboosts(coarse, capsys):
    found = []
    for library in LIBRARIES:
        model = logged(library, *coarse, {}, 200, early_stopping_rounds=3, verbose_eval=7)[0]
        lines = [line[:12] for line in capsys.readouterr().out.splitlines()]
        found.append((model.best_iteration, model.num_boosted_rounds(), lines, model.best_score))
    assert found[0][:3] == found[1][:3]
    assert found[0][3] == pytest.approx(found[1][3], rel=1e-4)


@pytest.mark.parametrize("params", [{}, {"booster": "dart", "rate_drop": 0.5}])
def test_save_best_returns_the_model_that_was_scored(coarse, params):
    X, y = coarse
    stop = xgb.callback.EarlyStopping(rounds=2, save_best=True, data_name="b", min_delta=0.01)
    model, log = logged(xgb, X, y, params, 200, callbacks=[stop])
    assert model.num_boosted_rounds() == model.best_iteration + 1 == len(log) - 2
    assert stop.stopping_history == {"b": {"rmse": log["b", "rmse"].tolist()}}
    error = np.sqrt(np.mean((model.inplace_predict(X[300:]) - y[300:]) ** 2))
    assert model.best_score == pytest.approx(error, rel=1e-5)


def test_schedules_and_checkpoints_are_xgboosts(coarse, tmp_path):
    logs = []
    for library in LIBRARIES:
        (folder := tmp_path / library.__name__).mkdir()
        callbacks = [
            library.callback.LearningRateScheduler(lambda epoch: 0.9 / (epoch + 1)),
            library.callback.TrainingCheckPoint(folder, interval=2),
        ]
        logs.append(logged(library, *coarse, {}, 6, callbacks=callbacks)[1])
        assert sorted(path.name for path in folder.iterdir()) == ["model_2.ubj", "model_4.ubj"]
    pd.testing.assert_frame_equal(*logs, rtol=1e-4)


def test_custom_objectives_and_metrics_see_what_xgboost_shows_them(coarse):
    X, y = coarse[0], np.digitize(coarse[1], [-1, 1])

    def objective(margins, data):
        return margins - np.eye(3)[data.get_label().astype(int)], np.ones_like(margins)

    def metric(predictions, data):
        return [("spread", float(predictions.std())), ("axes", predictions.ndim)]

    for params, obj in (
        ({"num_class": 3, "disable_default_eval_metric": 1}, objective),
        ({"num_class": 3, "objective": "multi:softprob"}, objective),
        ({"num_class": 3, "objective": "multi:softmax"}, None),
    ):
        options = {"obj": obj, "custom_metric": metric}
        logs = [logged(library, X, y, params, 3, **options)[1] for library in LIBRARIES]
        pd.testing.assert_frame_equal(*logs, rtol=1e-3, check_dtype=False)


def test_a_loop_of_ones_own_gives_xgboosts_model(coarse):
    X, y = coarse
    found = []
    for library in LIBRARIES:
        data = library.DMatrix(X, y)
        model = library.Booster({"max_depth": 2, "nthread": 1}, [data])
        for number in range(3):
            margins = model.predict(data, output_margin=True, training=True)
            model.boost(data, number, grad=margins - y, hess=np.ones(500))
        data.set_weight(1.0 + (y > 0))
        model.update(data, 3)
        found.append(model.predict(data))
    np.testing.assert_allclose(*found, atol=1e-5)


def test_a_custom_objective_needs_no_label(coarse):
    X, y = coarse
    models = [
        xgb.train({}, data, 2, obj=lambda margins, _: (margins - y, np.ones(500)))
        for data in (xgb.DMatrix(X), xgb.DMatrix(X, y))
    ]
    assert models[0].save_raw() == models[1].save_raw()


def test_a_base_margin_replaces_the_base_score(coarse):
    X, y = coarse
    found = []
    for library in LIBRARIES:
        data = library.DMatrix(X, y + 5, base_margin=X[:, 0])
        model = library.train({"max_depth": 2, "nthread": 1}, data, 3)
        found.append([model.predict(data), model.inplace_predict(X, base_margin=X[:, 1])])
    np.testing.assert_allclose(*found, atol=1e-5)


def test_ten_rounds_and_ten_more_are_twenty(coarse):
    data, params = xgb.DMatrix(*coarse), {"subsample": 0.6, "colsample_bynode": 0.7, "max_depth": 3}
    first, whole = xgb.train(params, data, 10), xgb.train(params, data, 20)
    resumed = xgb.train(params, data, 10, xgb_model=pickle.loads(pickle.dumps(first)))
    np.testing.assert_allclose(resumed.predict(data), whole.predict(data), atol=1e-5)
    assert first.num_boosted_rounds() == 10
    np.testing.assert_array_equal(whole[:10].predict(data), first.predict(data))
    assert [part.get_dump()[0] for part in whole[3:9:2]] == whole.get_dump()[3:9:2]


@pytest.mark.parametrize(
    "options",
    [
        {"nfold": 4, "seed": 3, "metrics": "error"},
        {"stratified": True, "early_stopping_rounds": 1, "metrics": ["error", "logloss"]},
        {"folds": KFold(2), "as_pandas": False},
    ],
    ids=str,
)
def test_cross_validation_gives_xgboosts_table(coarse, options):
    X, y = coarse[0].round(), coarse[1] > 0
    params = {"objective": "binary:logistic", "max_depth": 2, "eta": 1, "nthread": 1}
    tables = [library.cv(params, library.DMatrix(X, y), 9, **options) for library in LIBRARIES]
    assert type(tables[0]) is type(tables[1])
    pd.testing.assert_frame_equal(*map(pd.DataFrame, tables), atol=1e-4)


def test_cross_validation_keeps_queries_whole(ranking_data):
    X, y, sizes = ranking_data
    seen = []

    def note(dtrain, dtest, params):
        seen.append((dtest.get_group().tolist(), len(dtrain.get_weight())))
        return dtrain, dtest, params

    data = xgb.DMatrix(X, y, group=sizes, weight=np.arange(1, 26))
    table = xgb.cv({"objective": "rank:ndcg"}, data, 3, nfold=5, fpreproc=note)
    assert seen == [([20] * 5, 20)] * 5
    assert table["test-ndcg@32-mean"].min() > 0.85


def test_columns_are_matched_by_name(coarse):
    X = pd.DataFrame(coarse[0], columns=list("abc"))
    params = {"monotone_constraints": {"b": -1}, "interaction_constraints": [["a"], ["b", "c"]]}
    model = xgb.train(params, xgb.DMatrix(X, coarse[1]), 5)
    expected = model.inplace_predict(X)
    assert (model.inplace_predict(X.assign(b=X["b"] + 1)) <= expected).all()
    np.testing.assert_array_equal(model.predict(xgb.DMatrix(X[list("cab")])), expected)
    renamed = X.set_axis(list("xyz"), axis=1)
    np.testing.assert_array_equal(model.inplace_predict(renamed, validate_features=False), expected)
    for data, cause in ((renamed, "feature_names mismatch"), (X.to_numpy(), "did not contain")):
        with pytest.raises(ValueError, match=cause):
            model.predict(xgb.DMatrix(data))
    model.feature_names = list("xyz")
    np.testing.assert_array_equal(model.inplace_predict(renamed), expected)


def test_configurations_carry_parameters_over(coarse):
    params = {"max_depth": 2, "eta": 0.5, "lambda": 7, "nthread": 1}
    data = xgb.DMatrix(*coarse)
    for library in LIBRARIES:
        config = library.train(params, library.DMatrix(*coarse), 1).save_config()
        assert json.loads(config)["learner"]["gradient_booster"]["tree_train_param"]["eta"] == "0.5"
        model = xgb.Booster()
        model.load_config(config)
        model.update(data, 0)
        np.testing.assert_array_equal(model.predict(data), xgb.train(params, data, 1).predict(data))


@pytest.mark.parametrize(
    "params",
    [
        {"booster": "gblinear", "eval_metric": ["mae", "rmse"]},
        {"booster": "dart", "skip_drop": 1, "max_depth": 2, "num_parallel_tree": 2},
        {"objective": "multi:softmax", "num_class": 3, "gamma": 3, "max_depth": 2},
        {"objective": "reg:tweedie", "tweedie_variance_power": 1.2, "max_depth": 2},
    ],
    ids=str,
)
def test_configurations_agree_with_xgboosts(coarse, params):
    X, y = coarse[0], np.digitize(coarse[1], [-1, 1])
    models = [library.train(params, library.DMatrix(X, y), 1) for library in LIBRARIES]
    ours, theirs = (json.loads(model.save_config())["learner"] for model in models)
    assert ours["learner_train_param"].items() <= theirs["learner_train_param"].items()
    assert ours["learner_model_param"]["num_class"] == theirs["learner_model_param"]["num_class"]
    loaded, data = xgb.Booster(), xgb.DMatrix(X, y)
    loaded.load_config(models[1].save_config())
    loaded.update(data, 0)
    np.testing.assert_allclose(loaded.predict(data), models[0].predict(data), atol=1e-6)
    assert json.loads(loaded.save_config())["learner"]["metrics"] == theirs["metrics"]


def test_an_unknown_parameter_warns_once_unless_silenced(coarse):
    data = xgb.DMatrix(*coarse)
    with pytest.warns(UserWarning, match="max_dept.*max_depth") as caught:
        xgb.cv({"max_dept": 2}, data, 2)
        with xgb.config_context(verbosity=0):
            xgb.train({"max_dept": 2}, data, 2)
    assert (len(caught), xgb.get_config()["verbosity"]) == (1, 1)


@pytest.mark.parametrize("params", [{}, {"booster": "gblinear"}, {"base_score": 2}], ids=str)
def test_an_empty_matrix_trains_and_scores_as_in_xgboost(coarse, params, recwarn):
    found = []
    for library in LIBRARIES:
        empty, whole, log = library.DMatrix(np.empty((0, 3)), []), library.DMatrix(*coarse), {}
        options = {"evals": [(empty, "a"), (whole, "b")], "evals_result": log, "verbose_eval": 0}
        model = library.train(params, empty, 2, **options)
        assert (model.num_boosted_rounds(), model.predict(empty).shape) == (2, (0,))
        found.append([*log["a"]["rmse"], *log["b"]["rmse"], *model.predict(whole)[:3]])
    np.testing.assert_allclose(*found, rtol=1e-6)
    assert "no rows" in str(recwarn[0].message)


@pytest.mark.filterwarnings("ignore:.*no rows")
@pytest.mark.parametrize(
    "params",
    [{"objective": "multi:softprob", "num_class": 3}, {"objective": "reg:absoluteerror"}],
    ids=str,
)
def test_rounds_on_an_empty_matrix_change_no_prediction(coarse, params):
    X = pd.DataFrame(coarse[0]).assign(sign=np.where(coarse[1] > 0, "plus", "minus"))
    data = xgb.DMatrix(X, np.digitize(coarse[1], [-1, 1]))
    first = xgb.train(params, data, 2, evals=[(data.slice([]), "none")], verbose_eval=False)
    faster = xgb.callback.LearningRateScheduler(lambda _: 1)
    for options in ({"callbacks": [faster]}, {"obj": lambda margins, _: (margins, margins)}):
        more = xgb.train({}, data.slice([]), 2, xgb_model=first, **options)
        assert more.num_boosted_rounds() == 4
        np.testing.assert_array_equal(more.predict(data), first.predict(data))


def test_bad_requests_are_named(coarse):
    data = xgb.DMatrix(*coarse)
    model = xgb.train({}, data, 2)
    for action, cause in (
        (lambda: xgb.train({"eta": -1}, data), "eta"),
        (lambda: xgb.train({"tree_method": "gpu_hist", "gpu_id": 99}, data), "OpenCL"),
        (lambda: xgb.train({"objective": "binary:logistic"}, data), "label"),
        (lambda: xgb.train({}, xgb.DMatrix(coarse[0])), "label"),
        (lambda: model.predict(data, iteration_range=(0, 3)), "has 2 rounds"),
        (lambda: model.inplace_predict(coarse[0][:, :2]), "columns|features"),
        (lambda: model.get_score(importance_type="split"), "total_gain"),
        (lambda: xgb.Booster().predict(data), "no model"),
        (lambda: xgb.Booster(model_file=model.save_raw()[:-9]), "truncated"),
    ):
        with pytest.raises(XGBoostError, match=cause):
            action()


def held_out(library, data, params, rounds, metric):
    frames = [data.X_train, data.X_test]
    if params.get("tree_method") == "exact" and isinstance(data.X_train, pd.DataFrame):
        frames = [X.select_dtypes("number") for X in frames]
    dtrain = library.DMatrix(frames[0], data.y_train, enable_categorical=True)
    dtest = library.DMatrix(frames[1], data.y_test, enable_categorical=True)
    model = library.train(params | {"eval_metric": metric}, dtrain, rounds)
    return model, float(model.eval(dtest).split(":")[1])


REAL_SETS = {
    datasets.adult: ({"objective": "binary:logistic"}, "logloss"),
    datasets.california: ({}, "rmse"),
    datasets.covertype: ({"objective": "multi:softprob", "num_class": 7}, "mlogloss"),
}


@pytest.mark.parametrize("load", REAL_SETS, ids=lambda load: load.__name__)
@pytest.mark.parametrize("tree_method", ["hist", "approx", "exact"])
def test_held_out_loss_is_within_a_percent_of_xgboosts(load, tree_method):
    params, metric = REAL_SETS[load]
    params = params | {"tree_method": tree_method}
    losses = [
        np.mean([held_out(library, load(seed), params, 15, metric)[1] for seed in range(4)])
        for library in LIBRARIES
    ]
    assert losses[0] <= 1.01 * losses[1]


@pytest.mark.parametrize("load", [datasets.adult, datasets.california], ids=lambda f: f.__name__)
def test_exact_grows_xgboosts_first_trees(load):
    params, metric = REAL_SETS[load]
    params = params | {"tree_method": "exact", "max_depth": 4}
    tables = [
        held_out(library, load(), params, 3, metric)[0].trees_to_dataframe()
        for library in LIBRARIES
    ]
    columns = ["Tree", "Node", "Feature", "Split", "Yes", "No", "Gain", "Cover"]
    pd.testing.assert_frame_equal(*(table[columns] for table in tables), rtol=1e-3)
