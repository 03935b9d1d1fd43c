"""Objectives that predict a whole distribution, against SciPy and against known truths."""

import pickle
import sqlite3

import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import leafwise as lgb
import leafwise.xgboost as xgb
from leafwise.cli import main

OBJECTIVES = ["normal", "student_t", "gamma_distribution", "negative_binomial"]
QUIET = {"verbosity": -1, "num_threads": 1}
LEVELS = [0.001, 0.05, 0.5, 0.95, 0.999]

every_objective = pytest.mark.parametrize("objective", OBJECTIVES)


def scipy_form(objective, parameters):
    mean, second, *rest = np.asarray(pd.DataFrame(parameters)).T
    return {
        "normal": lambda: stats.norm(mean, second),
        "student_t": lambda: stats.t(rest[0], mean, second),
        "gamma_distribution": lambda: stats.gamma(second, scale=mean / second),
        "negative_binomial": lambda: stats.nbinom(second, second / (second + mean)),
    }[objective]()


def log_likelihood(distribution, y):
    return getattr(distribution, "logpmf" if distribution.dist.name == "nbinom" else "logpdf")(y)


def problem(objective, rows, seed=0, offset=0.0):
    """The first column moves the mean, and the second the spread. Returns the truth too."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, size=(rows, 4))
    mean, spread = 2 + X[:, 0] + offset, np.exp(X[:, 1] - 1)
    if objective in ("gamma_distribution", "negative_binomial"):
        mean, spread = np.exp(mean), spread**-2
    truth = scipy_form(objective, {"mean": mean, "spread": spread, "df": 4.0})
    return X, truth.rvs(rows, random_state=rng).astype(float), truth


def train(objective, X, y, rounds=20, fields=None, **params):
    data = lgb.Dataset(X, y, **fields or {})
    return lgb.train(QUIET | {"objective": objective} | params, data, rounds)


def shares_below(model, X, y, levels, **options):
    """For each level, the shares of labels below their quantile and at most at it."""
    quantiles = model.predict_quantiles(X, levels, **options)
    return (y[:, None] < quantiles).mean(axis=0), (y[:, None] <= quantiles).mean(axis=0)


def assert_calibrated(model, X, y, tolerance, levels=(0.05, 0.25, 0.5, 0.75, 0.95), **options):
    below, at_most = shares_below(model, X, y, levels, **options)
    assert (below < np.add(levels, tolerance)).all(), below
    assert (at_most > np.subtract(levels, tolerance)).all(), at_most


def crps_by_definition(distribution, label):
    if distribution.dist.name == "nbinom":
        counts = np.arange(max(label, distribution.isf(1e-12).item()) + 1)
        return np.sum((distribution.cdf(counts) - (counts >= label)) ** 2)

    def square(x):
        return (distribution.cdf(x) - (x >= label)) ** 2

    cuts = np.sort([label, *distribution.ppf([0, 0.001, 0.5, 0.999, 1]).ravel()])
    return integrate.tanhsinh(square, cuts[:-1], cuts[1:], rtol=1e-9).integral.sum()


@every_objective
@pytest.mark.parametrize("log_spread", [-6.0, -1.0, 2.0])
def test_quantiles_and_metrics_are_scipy_s(objective, log_spread):
    X, y, _ = problem(objective, 200)
    weight = np.arange(1.0, 4.0)
    data = lgb.Dataset(X, y)
    model = lgb.Booster(QUIET | {"objective": objective, "metric": "nll,crps,l2"}, data)
    model.add_valid(data.create_valid(X[:3], y[:3], weight), "valid")
    model.update()
    for leaf in range(model.dump_model()["tree_info"][1]["num_leaves"]):
        model.set_leaf_output(1, leaf, log_spread)
    parameters = model.predict_parameters(X[:3])
    expected = scipy_form(objective, parameters)

    np.testing.assert_array_equal(parameters["mean"], model.predict(X[:3]))
    np.testing.assert_allclose(expected.mean(), model.predict(X[:3]))
    quantiles = expected.ppf(np.array(LEVELS)[:, None]).T
    np.testing.assert_allclose(model.predict_quantiles(X[:3], LEVELS), quantiles, rtol=1e-9)
    rows = [scipy_form(objective, parameters[row : row + 1]) for row in range(3)]
    losses = [
        -log_likelihood(expected, y[:3]),
        list(map(crps_by_definition, rows, y)),
        (expected.mean() - y[:3]) ** 2,
    ]
    scores = [score[2] for score in model.eval_valid()]
    np.testing.assert_allclose(scores, np.average(losses, axis=1, weights=weight), rtol=1e-6)


@every_objective
def test_the_defaults_come_near_the_truth(objective):
    model = train(objective, *problem(objective, 5000)[:2], 100)
    X, y, truth = problem(objective, 5000, seed=1)
    predicted = scipy_form(objective, model.predict_parameters(X))
    assert np.mean(log_likelihood(truth, y) - log_likelihood(predicted, y)) < 0.1
    assert_calibrated(model, X, y, 0.05)
    # The true spread is four times as wide in the second group.
    for group in (X[:, 1] < -0.5, X[:, 1] > 0.5):
        assert_calibrated(model, X[group], y[group], 0.1, levels=[0.05, 0.95])
    if objective == "student_t":
        assert 2.5 < model.predict_parameters(X[:1])["df"][0] < 8


@every_objective
def test_the_spread_stays_honest_when_the_mean_overfits(objective):
    X, y, _ = problem(objective, 1000)
    model = train(objective, X, y, 60, learning_rate=0.5, min_data_in_leaf=5)
    new_X, new_y, _ = problem(objective, 3000, seed=1)
    errors = [np.median(abs(model.predict(a) - b)) for a, b in [(X, y), (new_X, new_y)]]
    assert errors[0] < 0.5 * errors[1]
    low, high = model.predict_interval(new_X).T
    assert 0.84 < np.mean((low <= new_y) & (new_y <= high)) < 0.97


@pytest.mark.parametrize("objective", OBJECTIVES[:3])
@pytest.mark.parametrize("unit", [2.0**-40, 2.0**60])
def test_the_fit_does_not_depend_on_the_unit(objective, unit):
    X, y, _ = problem(objective, 500)
    plain, scaled = (train(objective, X, y * each).predict_quantiles(X, 0.9) for each in (1, unit))
    np.testing.assert_allclose(scaled / unit, plain, rtol=1e-5)


@every_objective
def test_an_offset_moves_the_mean_alone(objective):
    offset = np.random.default_rng(5).uniform(0, 3, 2000)
    X, y, _ = problem(objective, 2000, offset=offset)
    model = train(objective, X, y, 40, {"init_score": offset - 10})
    X, y, _ = problem(objective, 2000, seed=1, offset=offset)
    assert_calibrated(model, X, y, 0.05, init_score=offset - 10)
    parameters = [model.predict_parameters(X, init_score=offset + more) for more in (0, 1)]
    first, second = map(np.asarray, parameters)
    np.testing.assert_array_equal(first[:, 0], model.predict(X, init_score=offset))
    np.testing.assert_array_equal(first[:, 1:], second[:, 1:])
    with pytest.warns(UserWarning, match="trained with an init_score"):
        model.predict_quantiles(X, 0.5)
    with pytest.raises(lgb.LightGBMError, match="length of init_score"):
        train(objective, X, y, 1, {"init_score": np.zeros((2000, 2))})


def test_weights_choose_the_rows_that_count():
    X, y, _ = problem("normal", 4000)
    is_noise = np.arange(4000) % 2 == 0
    fields = {"weight": np.where(is_noise, 1e-6, 1e3)}
    model = train("normal", X, np.where(is_noise, 30 * y, y), 50, fields)
    assert_calibrated(model, *problem("normal", 3000, seed=1)[:2], 0.04)


@every_objective
def test_a_row_of_weight_zero_is_as_if_left_out(objective):
    X, y, _ = problem(objective, 3000)
    # Few values, so that neither the bins nor the least size of a leaf depend on the rows.
    X, is_kept = X[:, :2].round(), np.arange(3000) % 3 > 0
    weighted = train(objective, X, np.where(is_kept, y, -1.5), 5, {"weight": is_kept})
    plain = train(objective, X[is_kept], y[is_kept], 5)
    np.testing.assert_allclose(weighted.predict_parameters(X), plain.predict_parameters(X), 1e-6)


def test_monotone_constraints_bind_the_mean_and_not_the_spread():
    X, y, _ = problem("normal", 2000)
    model = train("normal", X, y, 40, monotone_constraints=[1, -1, 0, 0])
    grid = np.zeros((50, 4))
    grid[:, 1] = np.linspace(-1, 1, 50)
    assert (np.diff(model.predict(grid)) <= 0).all()
    first, *_, last = model.predict_parameters(grid)["sd"]
    assert last > 2 * first


@every_objective
def test_calibration_mends_every_level_and_is_saved(objective):
    X, y, _ = problem(objective, 1000)
    model = train(objective, X, y)
    shift = np.random.default_rng(2).normal(0.3, 0.6, 4000)
    held_out, new = (problem(objective, 4000, seed, shift)[:2] for seed in (1, 2))
    assert shares_below(model, *new, [0.95])[1] < 0.88
    model.calibrate(*held_out)
    assert_calibrated(model, *new, 0.03)
    assert_calibrated(model, *new, 0.007, levels=[0.01, 0.99])
    ends = model.predict_interval(X, coverage=0.5)
    np.testing.assert_allclose(ends, model.predict_quantiles(X, [0.25, 0.75]))
    for copy in lgb.Booster(model_str=model.model_to_string()), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(copy.predict_interval(X, coverage=0.5), ends)
    with pytest.raises(lgb.LightGBMError, match="at least 20 held-out rows"):
        model.calibrate(X[:5], y[:5])
    with pytest.raises(lgb.LightGBMError, match="calibrate it again"):
        model.predict_quantiles(X, 0.5, num_iteration=3)


@pytest.mark.parametrize("objective", ["student_t", "negative_binomial"])
def test_all_else_speaks_of_the_mean(objective, tmp_path):
    X, y, _ = problem(objective, 600)
    model = train(objective, X, y, 10)
    raw, mean = model.predict(X, raw_score=True), model.predict(X)
    assert raw.shape == mean.shape == (600,)
    np.testing.assert_allclose(model.predict(X, pred_contrib=True).sum(axis=1), raw)
    np.testing.assert_array_equal([*model.staged_predict(X)][-1], mean)
    assert model.predict(X[:1]) == mean[0]
    assert model.lower_bound() <= raw.min() < raw.max() <= model.upper_bound()
    assert model.partial_dependence(X, 0)[1].ndim == 1
    assert len(model.explain(X[:5], top=2)["row"]) == 10
    width = model.num_model_per_iteration()
    assert model.predict(X, pred_leaf=True).shape == (600, 10 * width) == (600, model.num_trees())
    splits = model.trees_to_dataframe().dropna(subset="split_feature")
    assert model.feature_importance().sum() == (splits.tree_index % width == 0).sum()

    model.export(tmp_path / "model.sql", table="rows", dialect="sqlite")
    with sqlite3.connect(":memory:") as database:
        pd.DataFrame(X, columns=model.feature_name()).to_sql("rows", database, index=False)
        exported = database.execute((tmp_path / "model.sql").read_text()).fetchall()
    database.close()
    np.testing.assert_allclose(np.array(exported)[:, -1], mean)


@every_objective
def test_threads_and_resuming_do_not_change_a_bit(objective):
    X, y, _ = problem(objective, 9000)
    params = QUIET | {"objective": objective, "feature_fraction": 0.8}
    data = lgb.Dataset(X, y, init_score=X[:, 2], free_raw_data=False)
    whole = lgb.train(params, data, 6)
    half = lgb.Booster(model_str=lgb.train(params, data, 3).model_to_string())
    resumed = lgb.train(params | {"num_threads": 3}, data, 3, init_model=half)
    np.testing.assert_array_equal(
        resumed.predict_quantiles(X, 0.9, init_score=X[:, 2], num_threads=3),
        whole.predict_quantiles(X, 0.9, init_score=X[:, 2], num_threads=1),
    )


def test_a_model_continues_on_other_rows():
    first = train("normal", *problem("normal", 1000)[:2], 10)
    data = lgb.Dataset(*problem("normal", 2000, seed=1)[:2], free_raw_data=False)
    model = lgb.train(QUIET, data, 20, init_model=first)
    assert_calibrated(model, *problem("normal", 3000, seed=2)[:2], 0.05)


def test_early_stopping_cv_and_the_estimator():
    X, y, _ = problem("gamma_distribution", 1000)
    seen = []

    def shape(predictions, _):
        seen.append(predictions.shape)
        return "zero", 0.0, False

    params = QUIET | {"objective": "gamma_distribution", "metric": "crps"}
    result = lgb.cv(params, lgb.Dataset(X, y), 5, nfold=2, stratified=False, feval=shape)
    assert result["valid crps-mean"][-1] < result["valid crps-mean"][0]
    assert set(seen) == {(500,)}

    model = lgb.LGBMRegressor(objective="gamma_distribution", n_estimators=500, verbosity=-1)
    stop = lgb.early_stopping(5, verbose=False)
    model.fit(X[:700], y[:700], eval_X=X[700:], eval_y=y[700:], callbacks=[stop])
    assert model.best_iteration_ < 100
    predicted = scipy_form("gamma_distribution", model.predict_parameters(X[700:]))
    nll = -predicted.logpdf(y[700:]).mean()
    assert model.best_score_["valid_0"] == {"nll": pytest.approx(nll)}
    np.testing.assert_allclose(model.predict_quantiles(X[700:], 0.3), predicted.ppf(0.3))


def test_the_automatic_mode_fits_a_distribution():
    def frame(seed):
        offset = np.random.default_rng(seed).integers(40, size=1500)
        X, y, _ = problem("negative_binomial", 1500, seed, offset % 3)
        return pd.DataFrame(X).add_prefix("x").assign(shop=offset.astype(str)), y

    X, y = frame(0)
    model = lgb.LeafwiseRegressor(objective="negative_binomial", effort="quick", verbosity=-1)
    model.fit(X, y, init_score=np.zeros(1500))
    assert model.booster_.summary().metric == "nll"
    assert_calibrated(model, *frame(1), 0.05, init_score=np.zeros(1500))


def test_the_command_writes_quantiles_and_parameters(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y, _ = problem("normal", 200)
    np.savetxt("rows.csv", np.column_stack([y, X]), delimiter=",")
    assert main(["data=rows.csv", "objective=normal", "num_trees=5", "output_model=m.txt"]) == 0
    model = lgb.Booster(model_file="m.txt")
    predict = ["task=predict", "data=rows.csv", "input_model=m.txt", "output_result=out.txt"]
    for option, expected in [
        ("predict_quantiles=0.1,0.9", model.predict_quantiles(X, [0.1, 0.9])),
        ("predict_parameters=true", model.predict_parameters(X)),
    ]:
        assert main([*predict, option]) == 0
        np.testing.assert_array_equal(np.loadtxt("out.txt"), expected)


@every_objective
@pytest.mark.parametrize("rows", [1, 300])
def test_awkward_labels_give_finite_predictions(objective, rows):
    X, y, _ = problem("negative_binomial", rows)
    is_first = np.arange(rows) == 0
    cases = [0 * y + 3, 1e15 * (y + 1), 1e12 + y, np.where(is_first, 1e36, 1), 1 + (X[:, 0] > 0)]
    for label in cases + ([] if objective == "gamma_distribution" else [0 * y, 1.0 * is_first]):
        history = {}
        data, record = lgb.Dataset(X, label), lgb.record_evaluation(history)
        params = QUIET | {"objective": objective, "learning_rate": 1.0}
        model = lgb.train(params, data, 15, [data], callbacks=[record])
        quantiles = model.predict_quantiles(X[:20], LEVELS)
        assert np.isfinite(quantiles).all() and np.isfinite(history["training"]["nll"]).all()
        assert (np.diff(quantiles) >= 0).all()
        if np.ptp(label) == 0 and objective != "negative_binomial":
            np.testing.assert_allclose(quantiles, label[0], rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(
    ("objective", "label", "message"),
    [
        ("gamma_distribution", 0, "labels above 0.*the first is 0 in row 7"),
        ("negative_binomial", 1.5, "whole numbers.*the first is 1.5 in row 7"),
        ("negative_binomial", -1, "whole numbers.*the first is -1 in row 7"),
    ],
)
def test_a_bad_label_is_named(objective, label, message):
    X, y, _ = problem(objective, 100)
    model, y[7] = train(objective, X, y, 1), label
    with pytest.raises(lgb.LightGBMError, match=message):
        train(objective, X, y)
    with pytest.raises(lgb.LightGBMError, match=message):
        model.calibrate(X, y)


@pytest.mark.parametrize(
    "setting",
    [
        {"boosting": "dart"},
        {"device": "gpu"},
        {"linear_tree": True},
        {"tree_method": "approx"},
        {"num_parallel_tree": 2},
        {"multi_strategy": "multi_output_tree"},
        {"boost_from_average": False},
        {"base_score": 1},
    ],
    ids=lambda setting: next(iter(setting)),
)
def test_a_setting_that_cannot_work_is_refused(setting):
    with pytest.raises(
        lgb.LightGBMError, match=f"normal cannot be trained with {next(iter(setting))}="
    ):
        train("normal", *problem("normal", 100)[:2], **setting)


def test_other_refusals():
    X, y, _ = problem("normal", 100)
    model, plain = train("normal", X, y, 2), train("regression", X, y, 2)
    for call, message in [
        (lambda: model.refit(X, y), "normal cannot be refitted"),
        (lambda: model.predict_quantiles(X, [0.5, 1]), "above 0 and below 1, not 1"),
        (lambda: model.predict_quantiles(X, []), "at least one level"),
        (lambda: plain.predict_quantiles(X, 0.5), "regression predicts no distribution"),
        (lambda: plain.predict_parameters(X), "regression predicts no distribution"),
        (lambda: train("regression", X, y, metric="crps"), "needs objective normal or"),
        (lambda: train("normal", X, X[:, :2]), "one label a row"),
    ]:
        with pytest.raises(lgb.LightGBMError, match=message):
            call()
    with pytest.raises(xgb.core.XGBoostError, match="XGBoost has no objective normal"):
        xgb.train({"objective": "normal"}, xgb.DMatrix(X, y))
    with pytest.raises(lightgbm.basic.LightGBMError, match="Unknown objective"):
        lightgbm.Booster(model_str=model.model_to_string())
