"""What the estimators can do that LightGBM's cannot."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import datasets
import leafwise
import parity
from leafwise import LGBMClassifier, LGBMRanker, LGBMRegressor

STOPPING = {"n_estimators": 2000, "validation_fraction": 0.2, "early_stopping_rounds": 5}


def held_out(model, X, y, **options):
    """The labels, weights and queries that a fit evaluates on."""
    seen = []

    def spy(y_true, y_pred, weight, group):
        seen.append((y_true, weight, group))
        return "spy", 0.0, False

    model.fit(X, y, eval_metric=spy, **options)
    return seen[0]


def test_early_stopping_inside_a_search_on_real_data():
    data = datasets.california()
    pipeline = make_pipeline(FunctionTransformer(), LGBMRegressor(**STOPPING))
    search = GridSearchCV(pipeline, {"lgbmregressor__learning_rate": [0.2, 0.9]}, cv=2)
    best = search.fit(data.X_train, data.y_train).best_estimator_[-1]
    assert 20 < best.best_iteration_ == best.n_iter_ < 1000
    assert search.score(data.X_test, data.y_test) > 0.8


def test_a_ranker_stops_early_on_real_queries():
    data = datasets.mq2008()
    model = LGBMRanker(**STOPPING).fit(data.X_train, data.y_train, **data.train_fields)
    assert 0 < model.best_iteration_ < 200
    assert -parity.held_out_loss(model.booster_, data, {}) > 0.7


def test_held_out_rows_are_not_trained_on_and_keep_their_weights(regression_data):
    X, rows = regression_data[0], np.arange(500.0)
    model = LGBMRegressor(**STOPPING, random_state=1)
    labels, weights, _ = held_out(model, X, rows, sample_weight=rows + 1)
    assert len(set(labels)) == 100
    assert_array_equal(weights, labels + 1)
    assert model.booster_.dump_model()["tree_info"][0]["tree_structure"]["internal_count"] == 400
    assert_array_equal(held_out(model, X, rows)[0], labels)
    assert set(held_out(model.set_params(random_state=2), X, rows)[0]) != set(labels)


def test_held_out_rows_are_stratified_and_training_keeps_every_class(regression_data):
    y = np.repeat([0, 1, 2, 3], [449, 40, 10, 1])
    labels, _, _ = held_out(LGBMClassifier(**STOPPING), regression_data[0], y)
    assert np.bincount(labels.astype(int), minlength=4).tolist() == [90, 8, 2, 0]


def test_queries_are_held_out_whole(ranking_data):
    X, y, _ = ranking_data
    sizes = [*range(1, 30), 65]
    labels, _, group = held_out(LGBMRanker(**STOPPING), X, y, group=sizes)
    queries = dict(zip(sizes, np.split(y, np.cumsum(sizes))))
    assert len(group) == 6
    assert_array_equal(labels, np.concatenate([queries[size] for size in group]))


def test_an_early_stopping_callback_uses_the_held_out_rows(regression_data):
    model = LGBMRegressor(n_estimators=999, validation_fraction=0.2)
    model.fit(*regression_data, callbacks=[leafwise.early_stopping(3, verbose=False)])
    assert 0 < model.best_iteration_ < 200


def test_an_idle_validation_fraction_warns_and_wastes_no_rows(regression_data):
    X, y = regression_data
    with pytest.warns(UserWarning, match="set early_stopping_rounds too"):
        model = LGBMRegressor(n_estimators=3, validation_fraction=0.5).fit(X, y)
    assert_array_equal(model.predict(X), LGBMRegressor(n_estimators=3).fit(X, y).predict(X))
    with pytest.warns(UserWarning, match="evaluation data, which is used instead"):
        LGBMRegressor(**STOPPING).fit(X[99:], y[99:], eval_X=X[:99], eval_y=y[:99])


@pytest.mark.parametrize("fraction", [1, -0.1, 30, "some", float("nan")])
def test_a_bad_validation_fraction_is_refused(regression_data, fraction):
    with pytest.raises(leafwise.LightGBMError, match="validation_fraction"):
        LGBMRegressor(**STOPPING | {"validation_fraction": fraction}).fit(*regression_data)


@pytest.mark.parametrize(
    "extra",
    [
        dict,
        lambda: {"random_state": np.random.RandomState(0)},
        lambda: {"validation_fraction": 0.2, "early_stopping_rounds": 50, "learning_rate": 0.02},
    ],
)
def test_a_warm_start_equals_one_fit_to_the_bit(extra):
    data = datasets.adult()
    X, y = data.X_train[:4000], data.y_train[:4000]
    sampling = {"subsample": 0.6, "subsample_freq": 3, "colsample_bytree": 0.6}
    halves = LGBMClassifier(n_estimators=10, warm_start=True, **sampling, **extra()).fit(X, y)
    halves = pickle.loads(pickle.dumps(halves)).set_params(n_estimators=20).fit(X, y)
    whole = LGBMClassifier(n_estimators=20, **sampling, **extra()).fit(X, y)
    assert halves.n_iter_ == 20
    assert_array_equal(halves.predict_proba(data.X_test), whole.predict_proba(data.X_test))


def test_a_warm_start_counts_the_rounds_that_found_no_split(regression_data, rng):
    X, y = regression_data
    X = np.column_stack([X, rng.normal(size=(len(y), 3))])
    params = {"colsample_bytree": 0.3, "min_split_gain": 200, "learning_rate": 0.02, "verbose": -1}
    halves = LGBMRegressor(n_estimators=10, warm_start=True, **params).fit(X, y)
    assert halves.n_iter_ < 10
    whole = LGBMRegressor(n_estimators=20, **params).fit(X, y)
    assert_array_equal(halves.set_params(n_estimators=20).fit(X, y).predict(X), whole.predict(X))


def test_a_warm_start_goes_on_from_the_best_round():
    data = datasets.binary_example()
    params = STOPPING | {"subsample": 0.6, "subsample_freq": 2, "colsample_bytree": 0.6}
    model = LGBMClassifier(warm_start=True, learning_rate=0.5, **params)
    first = model.fit(data.X_train, data.y_train).evals_result_["valid_0"]["binary_logloss"]
    best = model.best_iteration_
    again = model.fit(data.X_train, data.y_train).evals_result_["valid_0"]["binary_logloss"]
    assert again[:5] == first[best:]


def test_a_warm_start_refuses_fewer_rounds_and_other_classes(binary_data):
    X, y = binary_data
    model = LGBMClassifier(n_estimators=5, warm_start=True).fit(X, y)
    with pytest.warns(UserWarning, match="raise n_estimators"):
        assert model.fit(X, y).n_iter_ == 5
    with pytest.raises(ValueError, match="5 are already fitted"):
        model.set_params(n_estimators=4).fit(X, y)
    with pytest.raises(ValueError, match="fitted classes"):
        model.set_params(n_estimators=9).fit(X, y + 1)


def test_an_estimator_as_init_model_adds_rounds(regression_data):
    X, y = regression_data
    first = LGBMRegressor(n_estimators=4).fit(X, y)
    second = LGBMRegressor(n_estimators=3).fit(X, y, init_model=first)
    assert (first.n_iter_, second.n_iter_) == (4, 7)
    assert_array_equal(second.predict(X), LGBMRegressor(n_estimators=7).fit(X, y).predict(X))


def test_ctrl_c_keeps_the_finished_rounds_and_a_warm_start_completes_them(binary_data):
    X, y = binary_data

    def press_ctrl_c(env):
        if env.iteration == 6:
            raise KeyboardInterrupt

    model = LGBMClassifier(n_estimators=20, colsample_bytree=0.5)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y, callbacks=[press_ctrl_c])
    whole = LGBMClassifier(n_estimators=20, colsample_bytree=0.5).fit(X, y)
    assert_array_equal(model.predict_proba(X), whole.predict_proba(X, num_iteration=7))
    model.set_params(warm_start=True).fit(X, y)
    assert_array_equal(model.predict_proba(X), whole.predict_proba(X))


def test_several_targets_match_a_model_for_each():
    data = datasets.california()
    X = data.X_train.drop(columns="median_income")
    Y = np.column_stack([data.y_train, data.X_train.median_income])
    together = LGBMRegressor(n_estimators=10).fit(X, Y).predict(X)
    apart = [LGBMRegressor(n_estimators=10).fit(X, column).predict(X) for column in Y.T]
    assert_allclose(together, np.column_stack(apart), rtol=1e-6)


def test_several_labels():
    data = datasets.covertype()
    Y = np.column_stack([data.y_train < 2, data.y_train % 2 == 0])
    model = LGBMClassifier(**STOPPING | {"n_estimators": 30}).fit(data.X_train, Y)
    expected = np.column_stack([data.y_test < 2, data.y_test % 2 == 0])
    predicted = model.predict(data.X_test)
    assert predicted.dtype == bool
    assert (predicted == expected).mean() > 0.8
    assert_array_equal(model.predict_proba(data.X_test) > 0.5, predicted)


def test_quantiles_are_ordered_and_calibrated_intervals_cover():
    data = datasets.california()
    model = LGBMRegressor(objective="quantile", alpha=[0.05, 0.5, 0.95], n_estimators=50)
    model.fit(data.X_train[::2], data.y_train[::2]).calibrate(
        data.X_train[1::2], data.y_train[1::2]
    )
    assert (np.diff(model.predict(data.X_test), axis=1) >= 0).all()
    lower, upper = pickle.loads(pickle.dumps(model)).predict_interval(data.X_test).T
    assert 0.88 <= np.mean((lower <= data.y_test) & (data.y_test <= upper)) <= 0.92


@pytest.mark.parametrize(
    ("estimator", "classes", "method"),
    [
        (LGBMRegressor, 3, "predict"),
        *(
            (LGBMClassifier, classes, method)
            for classes in (2, 3)
            for method in ("predict", "predict_proba", "decision_function")
        ),
    ],
)
def test_stages_are_the_predictions_after_each_round(multiclass_data, estimator, classes, method):
    X, y = multiclass_data
    model = estimator(n_estimators=6).fit(X, 5 + y % classes)
    stages = list(getattr(model, f"staged_{method}")(X))
    assert len(stages) == 6
    for rounds, stage in enumerate(stages, 1):
        assert_array_equal(stage, getattr(model, method)(X, num_iteration=rounds))
