"""Refits and continued fits keep a model's objective and level, and offsets count everywhere."""

import pickle
import warnings

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import leafwise as lgb
import leafwise.xgboost as xgb
from leafwise import cli

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 3))
MEANS = np.exp(3 + X[:, 0] / 2)
COUNTS = RNG.poisson(MEANS)
OFFSET = np.log(RNG.uniform(0.05, 1, 600))
RARE = X[:, 0] + RNG.normal(size=600) > 2.2
CLASSES = np.digitize(X[:, 0], [1, 1.5])

TASKS = {
    "l2": ({"objective": "regression", "lambda_l2": 5}, COUNTS + 1e4),
    "sqrt": ({"objective": "regression", "reg_sqrt": True}, COUNTS),
    "poisson": ({"objective": "poisson", "poisson_max_delta_step": 0.2}, COUNTS),
    "tweedie": ({"objective": "tweedie", "tweedie_variance_power": 1.1}, COUNTS),
    "gamma": ({"objective": "gamma"}, MEANS),
    "quantile": ({"objective": "quantile", "alpha": 0.2}, MEANS),
    "quantiles": ({"objective": "quantile", "alpha": [0.2, 0.7]}, MEANS),
    "binary": ({"objective": "binary", "sigmoid": 0.5, "scale_pos_weight": 2}, RARE),
    "multiclass": ({"objective": "multiclass", "num_class": 3}, CLASSES),
}


def fit(params, label, rounds=5, init_model=None, **fields):
    data = lgb.Dataset(X, label, **fields)
    return lgb.train(params | {"num_leaves": 5}, data, rounds, init_model=init_model)


def reloaded(booster):
    return lgb.Booster(model_str=booster.model_to_string())


@pytest.fixture(autouse=True)
def _no_stray_warnings():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        yield


@pytest.mark.parametrize("decay_rate", [0, 0.9])
@pytest.mark.parametrize("task", TASKS)
def test_a_refit_on_the_training_rows_changes_nothing(task, decay_rate):
    booster = fit(*TASKS[task])
    for model in (booster, reloaded(booster)):
        refitted = model.refit(X, TASKS[task][1], decay_rate)
        assert_allclose(refitted.predict(X), booster.predict(X), rtol=1e-6)


@pytest.mark.parametrize(
    "extra",
    [
        {"boosting": "dart"},
        {"boosting": "rf", "feature_fraction": 0.7},
        {"linear_tree": True},
        {"num_parallel_tree": 2, "bagging_fraction": 0.5, "bagging_freq": 1},
    ],
)
def test_a_refit_keeps_the_level_of_every_kind_of_model(extra):
    booster = fit({"objective": "poisson"} | extra, COUNTS, 30)
    level = booster.refit(X, COUNTS).predict(X).mean()
    assert level == pytest.approx(booster.predict(X).mean(), rel=0.02)


def test_a_refit_moves_the_level_by_its_share():
    booster = fit({"objective": "gamma"}, MEANS, 1)
    assert_allclose(booster.refit(X, 8 * MEANS, 0).predict(X), 8 * booster.predict(X), rtol=1e-6)
    assert booster.refit(X, 8 * MEANS, 2 / 3).predict(X) == pytest.approx(2 * booster.predict(X))


@pytest.mark.parametrize("task", ["poisson", "binary", "multiclass"])
def test_a_refit_on_rows_with_no_event_keeps_the_start_score(task):
    booster = fit(*TASKS[task])
    assert_allclose(booster.refit(X, np.zeros(600)).predict(X), booster.predict(X), rtol=0.3)


def test_a_refit_takes_the_objective_from_the_model_alone():
    theirs = xgb.train({"objective": "count:poisson"}, xgb.DMatrix(X, COUNTS), 20)
    booster = lgb.Booster(model_str=bytes(theirs.save_raw("json")))
    level = booster.refit(X, COUNTS).predict(X).mean()
    assert level == pytest.approx(COUNTS.mean(), rel=0.02)
    with pytest.raises(lgb.basic.LightGBMError, match="keeps the model's objective, poisson"):
        booster.refit(X, COUNTS, objective="l2")


@pytest.mark.parametrize("task", TASKS)
def test_a_continued_fit_keeps_the_objective_and_its_settings(task):
    params, label = TASKS[task]
    shaping = {name: params[name] for name in params if name == "lambda_l2"}
    first, whole = fit(params, label, 3), fit(params, label, 5).predict(X)
    for given in ({}, {"objective": params["objective"]}):
        more = fit(given | shaping, label, 2, init_model=reloaded(first))
        assert_array_equal(more.predict(X), whole)
        assert more.params["objective"] == params["objective"]


def test_given_settings_replace_inherited_ones():
    first = fit({"objective": "binary", "is_unbalance": True}, RARE)
    assert not reloaded(fit({"scale_pos_weight": 3}, RARE, 1, first)).params["is_unbalance"]
    first = fit({"objective": "quantile", "alpha": 0.2}, MEANS)
    assert reloaded(fit({"objective": "huber"}, COUNTS / 50, 1, first)).params["alpha"] == 0.9


def test_continuing_on_another_scale_warns():
    with pytest.warns(UserWarning, match="objective poisson"):
        fit({"objective": "l2"}, COUNTS, 1, fit(*TASKS["poisson"]))
    custom = fit({"objective": lambda scores, _: (scores - COUNTS, np.ones(600))}, COUNTS)
    with pytest.warns(UserWarning, match="objective custom"):
        fit({}, COUNTS, 1, custom)


def test_folds_and_estimators_keep_the_objective():
    first = fit(*TASKS["multiclass"])
    data = lgb.Dataset(X, CLASSES)
    assert "valid multi_error-mean" in lgb.cv({}, data, 1, metrics="multi_error", init_model=first)
    first = lgb.LGBMRegressor(objective="poisson", n_estimators=3).fit(X, COUNTS)
    more = lgb.LGBMRegressor(n_estimators=2).fit(X, COUNTS, init_model=first)
    whole = lgb.LGBMRegressor(objective="poisson", n_estimators=5).fit(X, COUNTS)
    assert more.objective_ == "poisson"
    assert_array_equal(more.predict(X), whole.predict(X))
    ranker = lgb.LGBMRanker(n_estimators=1)
    ranker.fit(X, CLASSES, group=[20] * 30, init_model=fit({}, CLASSES))
    assert ranker.objective_ == "lambdarank"


@pytest.mark.parametrize("task", ["poisson", "multiclass"])
def test_predictions_with_an_offset_are_the_training_scores(task):
    params, label = TASKS[task]
    offset = OFFSET if task == "poisson" else np.outer(OFFSET, [0, 1, 2])
    booster = lgb.Booster(params, lgb.Dataset(X, label, init_score=offset))
    seen = []
    for _ in range(3):
        booster.update()
        booster.eval_train(lambda scores, _: (seen.append(scores), ("seen", 0, True))[1])
    for given in (offset, offset.ravel(order="F")):
        assert_array_equal(booster.predict(X, init_score=given), seen[-1])
    assert_array_equal(list(booster.staged_predict(X, init_score=offset)), seen)
    raw = booster.predict(X, raw_score=True, init_score=offset)
    shares = booster.predict(X, pred_contrib=True, init_score=offset)
    assert_allclose(shares.reshape(*raw.shape, -1).sum(axis=-1), raw)


def test_every_kind_of_prediction_takes_an_offset():
    model = lgb.LGBMClassifier(n_estimators=3).fit(X, RARE, init_score=OFFSET)
    raw = model.decision_function(X, init_score=OFFSET)
    assert_allclose(raw, model.decision_function(X) + OFFSET)
    chances = model.predict_proba(X, init_score=OFFSET)
    assert_allclose(chances[:, 1], 1 / (1 + np.exp(-raw)))
    assert_array_equal(list(model.staged_predict_proba(X, init_score=OFFSET))[-1], chances)
    assert model.predict(X, init_score=OFFSET + 50).all()
    shares = model.predict(scipy.sparse.csr_matrix(X), pred_contrib=True, init_score=OFFSET)
    assert_allclose(shares.toarray().sum(axis=1), raw)


@pytest.mark.parametrize("offset", [OFFSET[1:], OFFSET.reshape(-1, 2), np.r_[np.nan, OFFSET[1:]]])
def test_a_wrong_offset_is_refused(offset):
    with pytest.raises((lgb.basic.LightGBMError, ValueError), match="init_score"):
        fit({}, COUNTS).predict(X, init_score=offset)


@pytest.mark.parametrize("copied", [reloaded, lambda model: pickle.loads(pickle.dumps(model))])
def test_later_work_without_the_offset_warns(copied):
    booster = copied(fit({"objective": "poisson"}, COUNTS, init_score=OFFSET))
    for work in (
        lambda **offset: fit({}, COUNTS, 1, booster, **offset),
        lambda **offset: booster.refit(X, COUNTS, **offset),
        lambda **offset: booster.calibrate(X, COUNTS, **offset),
        lambda **offset: booster.predict_interval(X, **offset),
    ):
        with pytest.warns(UserWarning, match="trained with an init_score"):
            work()
        work(init_score=OFFSET)
    refitted = booster.refit(X, COUNTS, init_score=OFFSET)
    assert_allclose(refitted.predict(X), booster.predict(X), rtol=1e-6)


def test_new_training_rows_without_the_offset_warn():
    data = lgb.Dataset(X, COUNTS, init_score=OFFSET)
    booster = lgb.Booster({}, data)
    booster.update()
    with pytest.warns(UserWarning, match="trained with an init_score"):
        booster.update(lgb.Dataset(X, COUNTS, reference=data))


@pytest.mark.parametrize("booster", ["gbtree", "gblinear"])
def test_xgboosts_files_remember_a_base_margin(booster):
    with_margin = xgb.DMatrix(X, COUNTS, base_margin=OFFSET)
    saved = xgb.train({"objective": "count:poisson", "booster": booster}, with_margin, 2).save_raw()
    xgb.train({}, with_margin, 1, xgb_model=saved)
    with pytest.warns(UserWarning, match="base_margin"):
        xgb.train({}, xgb.DMatrix(X, COUNTS), 1, xgb_model=saved)


def test_the_command_keeps_the_objective_and_predicts_with_offsets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("rows", np.column_stack([COUNTS, X]), delimiter=",")
    np.savetxt("rows.init", OFFSET)
    for line in (
        "objective=poisson num_trees=3 output_model=first",
        "num_trees=2 input_model=first output_model=more",
        "task=refit input_model=more output_model=last",
        "task=predict input_model=last init_score=rows.init output_result=out",
    ):
        assert cli.main(f"data=rows num_leaves=5 {line}".split()) == 0
    whole = fit({"objective": "poisson"}, COUNTS, init_score=OFFSET)
    assert_allclose(np.loadtxt("out"), whole.predict(X, init_score=OFFSET), rtol=1e-6)


def test_a_continued_linear_model_takes_the_link_that_it_is_trained_with():
    data, params = xgb.DMatrix(X, COUNTS), {"booster": "gblinear"}
    first = xgb.train(params | {"objective": "count:poisson"}, data, 2)
    with pytest.warns(UserWarning, match="objective poisson"):
        more = xgb.train(params | {"objective": "reg:squarederror"}, data, 30, xgb_model=first)
    assert more.predict(data).mean() == pytest.approx(COUNTS.mean(), rel=0.01)


def test_any_rounds_predict_between_updates_as_they_do_afterwards():
    data = xgb.DMatrix(X, COUNTS)
    ours, theirs = lgb.Booster({}, lgb.Dataset(X, COUNTS)), xgb.Booster({}, [data])
    for done in range(4):
        ours.update()
        theirs.update(data, done)
        spans = [(done, 1), (0, 2), (1, 0), (9, 1), (done, 1), (0, 0), (1, 2)]
        assert_array_equal(
            [ours.predict(X, *span) for span in spans],
            [reloaded(ours).predict(X, *span) for span in spans],
        )
        last = {"iteration_range": (done, done + 1)}
        assert_array_equal(theirs.predict(data, **last), theirs.copy().predict(data, **last))
