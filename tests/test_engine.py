"""`train`, `cv` and the callbacks, beside LightGBM's."""

import pickle

import lightgbm
import numpy as np
import pytest
from sklearn.model_selection import KFold

import leafwise as lgb

pytestmark = pytest.mark.filterwarnings("ignore:The groups parameter is ignored")

SMALL = {"num_leaves": 5, "verbose": -1}


def split(lgb, X, y):
    training = lgb.Dataset(X[:350], y[:350])
    return training, training.create_valid(X[350:], y[350:])


def assert_close(ours, theirs):
    assert list(ours) == list(theirs)
    for key, value in theirs.items():
        if isinstance(value, dict):
            assert_close(ours[key], value)
        else:
            np.testing.assert_allclose(ours[key], value, rtol=1e-3, atol=1e-5, strict=True)


@pytest.mark.parametrize(
    "stopping",
    [
        {"stopping_rounds": 3},
        {"stopping_rounds": 3, "first_metric_only": True, "min_delta": [0.05, 0.0]},
        {"stopping_rounds": 99},
    ],
    ids=str,
)
def test_early_stopping_follows_lightgbm(regression_data, stopping, capsys):
    def story(lgb):
        (training, valid), history = split(lgb, *regression_data), {}
        params = {**SMALL, "metric": ["l1", "l2"], "eta": 0.4}
        callbacks = [lgb.early_stopping(**stopping), lgb.record_evaluation(history)]
        booster = lgb.train(params, training, 30, [valid, training], callbacks=callbacks)
        return booster, history

    (ours, our_history), said = story(lgb), capsys.readouterr().out
    theirs, their_history = story(lightgbm)
    assert (ours.best_iteration, ours.num_trees()) == (theirs.best_iteration, theirs.num_trees())
    assert f"iteration is:\n[{ours.best_iteration}]\ttraining's l1: " in said
    assert ours.params == theirs.params
    assert_close(our_history, their_history)
    assert_close(ours.best_score, theirs.best_score)


def test_custom_objective_and_metric_follow_lightgbm(multiclass_data):
    def softmax_loss(scores, data):
        p = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
        return p - np.eye(3)[data.get_label().astype(int)], 2 * p * (1 - p)

    def spreads(scores, data):
        return [("rows", len(scores), True), ("spread", scores[:, 2].std(), False)]

    def story(lgb):
        training, valid = split(lgb, *multiclass_data)
        params = {**SMALL, "objective": softmax_loss, "num_class": 3, "metric": "None"}
        return lgb.train(params, training, 3, valid, "held", feval=[spreads]).best_score

    assert_close(story(lgb), story(lightgbm))


def test_callbacks_run_in_order_with_lightgbms_environment(regression_data):
    def story(lgb):
        seen = []

        def note(env):
            lengths = env.evaluation_result_list and [len(r) for r in env.evaluation_result_list]
            now = (env.iteration, env.begin_iteration, env.end_iteration)
            seen.append((*now, lengths, env.params["eta"], env.model.current_iteration()))

        def early(env):
            note(env)

        early.before_iteration, early.order = True, 99
        first = lgb.train(SMALL, lgb.Dataset(*regression_data), 2)
        training, valid = split(lgb, *regression_data)
        callbacks = [note, early, lgb.reset_parameter(eta=[0.5, 0.2])]
        booster = lgb.train(SMALL, training, 2, valid, init_model=first, callbacks=callbacks)
        return seen, booster.best_score

    ours, theirs = story(lgb), story(lightgbm)
    assert ours[0] == theirs[0]
    assert_close(ours[1], theirs[1])


def test_stopping_callback_can_be_reused_and_pickled(regression_data):
    stopping = lgb.early_stopping(2, verbose=False)

    def best(callback):
        training, valid = split(lgb, *regression_data)
        return lgb.train({"eta": 0.5}, training, 50, valid, callbacks=[callback]).best_iteration

    assert 0 < best(stopping) == best(stopping) == best(pickle.loads(pickle.dumps(stopping))) < 40


MISUSES = {
    "array": lambda lgb, data: lgb.train({}, data.data),
    "valid": lambda lgb, data: lgb.train({}, data, valid_sets=[1]),
    "rounds": lambda lgb, data: lgb.train({"n_estimators": 0}, data),
    "objective": lambda lgb, data: lgb.train({"objective": "nothing"}, data),
    "nothing to watch": lambda lgb, data: lgb.train({"early_stopping": 2}, data),
    "patience": lambda lgb, data: lgb.early_stopping("2"),
    "delta": lambda lgb, data: lgb.cv(
        {}, data, stratified=False, callbacks=[lgb.early_stopping(2, min_delta=-1)]
    ),
    "record": lambda lgb, data: lgb.record_evaluation([]),
    "schedule": lambda lgb, data: lgb.train({}, data, callbacks=[lgb.reset_parameter(eta=[1])]),
    "gradients": lambda lgb, data: lgb.train({"objective": lambda p, _: (p[1:], p[1:])}, data),
    "continuous": lambda lgb, data: lgb.cv({}, data),
    "folds": lambda lgb, data: lgb.cv({}, data, folds=3),
    "logger": lambda lgb, data: lgb.register_logger(object()),
}


@pytest.mark.parametrize("misuse", MISUSES.values(), ids=MISUSES)
def test_misuse_raises_what_lightgbm_raises(regression_data, misuse):
    with pytest.raises(Exception) as error:
        misuse(lightgbm, lightgbm.Dataset(*regression_data))
    with pytest.raises(lgb.LightGBMError if error.typename == "LightGBMError" else error.type):
        misuse(lgb, lgb.Dataset(*regression_data))


@pytest.mark.parametrize(
    ("objective", "options"),
    [
        ("l2", {"seed": 4}),
        ("l2", {"shuffle": False, "seed": None, "nfold": 3}),
        ("l2", {"stratified": False, "eval_train_metric": True, "metrics": ["l1", "huber"]}),
        ("l2", {"stratified": False, "shuffle": False, "nfold": 7}),
        ("l2", {"folds": KFold(3), "feval": lambda p, d: ("top", p.max(), True)}),
        ("lambdarank", {"nfold": 3}),
    ],
)
def test_cv_has_lightgbms_folds_and_results(ranking_data, objective, options):
    X, y, _ = ranking_data
    group = [10, 30, 20, 20, 45] * 4 if objective == "lambdarank" else None

    def story(lgb):
        data, params = lgb.Dataset(X, y, group=group), {**SMALL, "objective": objective}
        results = lgb.cv(params, data, 2, return_cvbooster=True, **options)
        return [b.valid_sets[-1].used_indices for b in results.pop("cvbooster").boosters], results

    ours, theirs = story(lgb), story(lightgbm)
    assert ours[0] == theirs[0]
    assert list(ours[1]) == list(theirs[1])
    if group is None:
        assert_close(ours[1], theirs[1])


def test_folds_side_by_side_equal_folds_in_turn(binary_data):
    params = {"objective": "binary", "num_threads": 3, "bagging_fraction": 0.5, "bagging_freq": 1}
    together = lgb.cv(params, lgb.Dataset(*binary_data), 5)
    assert lgb.cv({**params, "num_threads": 1}, lgb.Dataset(*binary_data), 5) == together


def test_cv_stops_early_and_predicts_out_of_fold(multiclass_data, tmp_path):
    X, y = multiclass_data
    params = {"objective": "multiclass", "num_class": 3, "eta": 0.5, "early_stopping_round": 2}
    results = lgb.cv(params, lgb.Dataset(X, y), return_cvbooster=True, return_predictions=True)
    cvbooster, predictions = results["cvbooster"], results["predictions"]
    assert 0 < cvbooster.best_iteration == len(results["valid multi_logloss-mean"]) < 50
    for booster in cvbooster.boosters:
        rows = booster.valid_sets[0].used_indices
        np.testing.assert_allclose(predictions[rows], booster.predict(X[rows]), atol=1e-12)
    loss = -np.log(predictions[np.arange(500), y]).mean()
    assert loss == pytest.approx(results["valid multi_logloss-mean"][-1])
    cvbooster.save_model(tmp_path / "cv.json")
    for loaded in (lgb.CVBooster(tmp_path / "cv.json"), lightgbm.CVBooster(tmp_path / "cv.json")):
        np.testing.assert_allclose(loaded.predict(X), cvbooster.predict(X))


def test_rows_that_no_fold_holds_out_are_nan(regression_data):
    folds = [(range(300), range(300, 400)), (range(100, 300), range(350, 450))]
    results = lgb.cv({}, lgb.Dataset(*regression_data), 2, folds, return_predictions=True)
    assert np.flatnonzero(~np.isnan(results["predictions"])).tolist() == list(range(300, 450))


def test_cv_continues_a_model_and_preprocesses_folds(regression_data):
    X, y = regression_data

    def story(lgb):
        def slower(training, valid, params):
            return training, valid, {**params, "learning_rate": 0.01}

        first = lgb.train(SMALL, lgb.Dataset(X[:200], y[:200]), 5)
        return lgb.cv(SMALL, lgb.Dataset(X, y), 2, KFold(2), init_model=first, fpreproc=slower)

    assert_close(story(lgb), story(lightgbm))
