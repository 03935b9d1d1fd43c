"""Calibrated intervals: their coverage, width and range, and when they stop holding."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import leafwise as lgb
import leafwise.xgboost as xgb

X = np.random.default_rng(0).normal(size=(9000, 2))
MEANS = np.exp(1 + X[:, 0])
TRAIN, HELD_OUT, NEW = np.split(np.arange(9000), 3)


def calibrated(y, init_score=None, **params):
    def offset(rows):
        return None if init_score is None else init_score[rows]

    model = lgb.LGBMRegressor(n_estimators=40, num_leaves=8, learning_rate=0.25, **params)
    model.fit(X[TRAIN], y[TRAIN], init_score=offset(TRAIN))
    return model.calibrate(X[HELD_OUT], y[HELD_OUT], init_score=offset(HELD_OUT))


def coverage(ends, y):
    return np.mean((ends[:, 0] <= y) & (y <= ends[:, 1]))


LABELS = {
    "poisson": lambda rng: rng.poisson(MEANS),
    "tweedie": lambda rng: rng.negative_binomial(3, 3 / (3 + MEANS)),
    "gamma": lambda rng: rng.gamma(4, MEANS / 4),
    "squared_log_error": lambda rng: 10 * MEANS * rng.lognormal(0, 0.3, len(MEANS)),
}


@pytest.mark.parametrize("objective", LABELS)
def test_under_a_log_link_low_and_high_means_are_both_covered(objective, rng):
    y = LABELS[objective](rng)
    ends = calibrated(y, objective=objective).predict_interval(X[NEW])
    assert ends.min() >= 0
    assert coverage(ends, y[NEW]) == pytest.approx(0.9, abs=0.02)
    for rows in (X[NEW, 0] < -0.84, X[NEW, 0] > 0.84):
        assert 0.84 < coverage(ends[rows], y[NEW][rows]) < 0.96


@pytest.mark.parametrize("params", [{}, {"objective": "quantile", "alpha": [0.05, 0.95]}])
@pytest.mark.parametrize("limits", [(1, 5), (0, 1), (-3, -1)])
def test_intervals_respect_a_floor_and_a_cap(params, limits, rng):
    y = np.clip(np.mean(limits) + X[:, 0] + rng.normal(0, 0.5, 9000), *limits)
    ends = calibrated(y, **params).predict_interval(X[NEW])
    assert (ends.min(), ends.max()) == limits
    assert coverage(ends, y[NEW]) > 0.88


def test_intervals_stay_among_the_labels_seen_unless_the_prediction_does_not(rng):
    y = 50 + 40 * np.tanh(3 * X[:, 0] + rng.normal(size=9000))
    ends = (model := calibrated(y)).predict_interval(X[NEW])
    inside = np.abs(model.predict(X[NEW]) - 50) < 39.99
    assert np.abs(ends[inside] - 50).max() <= 40
    low = HELD_OUT[X[HELD_OUT, 0] < -0.5]
    lower, upper = model.calibrate(X[low], y[low]).predict_interval([[2, 0]])[0]
    assert lower < model.predict([[2, 0]])[0] < upper


def test_few_held_out_rows_still_give_the_coverage(rng):
    y = X[:, 0] + rng.normal(0, 0.3, 9000)
    model = calibrated(y)
    rates = [
        coverage(model.calibrate(X[rows], y[rows], 0.8).predict_interval(X[-600:]), y[-600:])
        for rows in np.arange(3000, 8400).reshape(-1, 15)
    ]
    assert 0.78 < np.mean(rates) < 0.85


def test_intervals_follow_an_offset(rng):
    offset = np.log(rng.uniform(0.1, 20, 9000))
    y = rng.poisson(MEANS * np.exp(offset))
    model = calibrated(y, offset, objective="poisson")
    ends = model.predict_interval(X[NEW], init_score=offset[NEW])
    assert coverage(ends, y[NEW]) == pytest.approx(0.9, abs=0.02)
    assert model.predict_interval(X[:1], init_score=[20]).min() > y.max()


def test_rows_count_by_their_weight_and_not_at_all_with_none(rng):
    y = rng.poisson(MEANS)
    model = calibrated(y, objective="poisson")
    expected, is_held = model.predict_interval(X[NEW]), np.isin(np.arange(9000), HELD_OUT)
    model.calibrate(X, np.where(is_held, y, -999), sample_weight=0.25 * is_held)
    assert_array_equal(model.predict_interval(X[NEW]), expected)
    is_noisy = X[:, 1] > 0
    y = X[:, 0] + rng.normal(0, np.where(is_noisy, 2, 0.1))
    model = calibrated(y).calibrate(X[NEW], y[NEW], sample_weight=1 + 999 * is_noisy[NEW])
    rows = HELD_OUT[is_noisy[HELD_OUT]]
    assert coverage(model.predict_interval(X[rows]), y[rows]) == pytest.approx(0.9, abs=0.03)


CHANGES = {
    "refit": lambda booster: booster.refit(X[:200], MEANS[:200] + 1),
    "leaf": lambda booster: booster.set_leaf_output(0, 0, 1),
    "more rounds": lambda booster: (booster.update(), booster)[1],
    "fewer rounds": lambda booster: booster.rollback_one_iter(),
    "best round": lambda booster: (setattr(booster, "best_iteration", 2), booster)[1],
    "cut": lambda booster: lgb.Booster(model_str=booster.model_to_string(2)),
    "link": lambda booster: booster.reset_parameter({"objective": "poisson"}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_intervals_need_a_calibration_of_the_present_model(change):
    booster = lgb.train({}, lgb.Dataset(X[:200], MEANS[:200]), 3, keep_training_booster=True)
    with pytest.raises(lgb.basic.LightGBMError, match="calibrate it on held-out rows"):
        booster.predict_interval(X[:5])
    changed = CHANGES[change](booster.calibrate(X[NEW], MEANS[NEW]))
    with pytest.raises(lgb.basic.LightGBMError, match="calibrate it again"):
        changed.predict_interval(X[:5])


def test_a_calibration_of_the_best_rounds_survives_saving():
    booster = lgb.train({"objective": "gamma"}, lgb.Dataset(X[:200], MEANS[:200]), 5)
    booster.best_iteration = 3
    ends = booster.calibrate(X[NEW], MEANS[NEW]).predict_interval(X[:50])
    loaded = lgb.Booster(model_str=booster.model_to_string())
    assert_array_equal(loaded.predict_interval(X[:50]), ends)


def test_a_calibration_from_the_first_release_keeps_its_constant_margin():
    booster = lgb.Booster(model_file=Path(__file__).parent / "fixtures/calibrated_poisson_1.txt")
    expected = [[-0.5364281666821094, 2.7627122490541396], [1.8752255117063965, 5.174365927442645]]
    for model in (booster, lgb.Booster(model_str=booster.model_to_string())):
        assert model.predict_interval([[-2], [2]]).tolist() == expected
    with pytest.warns(UserWarning, match="calibrate again"):
        shifted = booster.predict_interval([[-2], [2]], init_score=[1, 1])
    assert_allclose(shifted - 1, expected)


@pytest.mark.parametrize("params", [{}, {"objective": "quantile", "alpha": [0.05, 0.95]}])
def test_one_calibration_gives_nested_intervals_at_any_coverage(params, rng):
    y = X[:, 0] + rng.normal(0, np.where(X[:, 1] > 0, 2, 0.3))
    model = calibrated(y, **params)
    booster = lgb.Booster(model_str=model.booster_.model_to_string())
    levels = [0.1, 0.5, 0.683, 0.8999, 0.9, 0.95, 0.99, 0.9996]
    ends = np.array([booster.predict_interval(X[NEW], coverage=level) for level in levels])
    assert_allclose([coverage(each, y[NEW]) for each in ends], levels, atol=0.025)
    assert (np.diff(ends * [-1, 1], axis=0) >= 0).all()
    assert_array_equal(ends[4], model.predict_interval(X[NEW]))
    assert_array_equal(ends[1], model.predict_interval(X[NEW], coverage=0.5))
    if params:
        for rows in (X[NEW, 1] > 0, X[NEW, 1] < 0):
            assert coverage(ends[1][rows], y[NEW][rows]) == pytest.approx(0.5, abs=0.1)
    else:
        fresh = model.calibrate(X[HELD_OUT], y[HELD_OUT], 0.5).predict_interval(X[NEW])
        assert_allclose(ends[1], fresh, atol=1e-5)
    with pytest.raises(lgb.LightGBMError, match="needs at least 9999 held-out rows"):
        booster.predict_interval(X[:1], coverage=0.9999)
    with pytest.raises(lgb.LightGBMError, match="above 0 and below 1, not 90"):
        booster.predict_interval(X[:1], coverage=90)


def test_a_calibration_takes_little_room_however_many_rows_it_had(rng):
    booster = lgb.train({}, lgb.Dataset(X[:200], MEANS[:200]), 1)
    before = len(booster.model_to_string())
    booster.calibrate(rng.normal(size=(100_000, 2)), rng.normal(size=100_000))
    assert len(booster.model_to_string()) < before + 3000


def test_a_calibration_for_one_coverage_gives_what_it_gave_and_no_other():
    booster = lgb.Booster(model_file=Path(__file__).parent / "fixtures/calibrated_quantiles_2.txt")
    expected = [[-2.3872370844322224, 1.4768588316631546], [-1.6746696834042656, 2.017816487769128]]
    assert booster.predict_interval([[-2], [2]], coverage=0.8).tolist() == expected
    with pytest.raises(lgb.LightGBMError, match=r"coverage of 0\.8 alone; calibrate it again"):
        booster.predict_interval([[0]], coverage=0.5)


@pytest.mark.parametrize(
    "params",
    [
        {"objective": "count:poisson"},
        {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.9]},
    ],
)
def test_xgboosts_interface_has_intervals_that_its_files_keep(params, rng):
    y = MEANS * rng.gamma(4, 1 / 4, 9000)
    model = xgb.XGBRegressor(n_estimators=8, max_depth=3, **params).fit(X[TRAIN], y[TRAIN])
    ends = model.calibrate(X[HELD_OUT], y[HELD_OUT]).predict_interval(X[NEW], coverage=0.7)
    assert coverage(ends, y[NEW]) == pytest.approx(0.7, abs=0.03)
    booster = model.get_booster()
    for other in (
        xgb.Booster(model_file=booster.save_raw("json")),
        pickle.loads(pickle.dumps(booster)),
    ):
        assert_array_equal(other.predict_interval(X[NEW], coverage=0.7), ends)
