"""Under its defaults, no objective diverges or stalls on labels of an awkward scale."""

import numpy as np
import pytest

import leafwise
import leafwise.xgboost as xgb

ROWS = 200
rng = np.random.default_rng(0)
X = rng.normal(size=(ROWS, 2))
SIGNAL = 3 * X[:, 0] + X[:, 1] + 0.3 * rng.normal(size=ROWS)
NOISE = rng.exponential(size=ROWS)
FEW = np.arange(ROWS) % 50 == 0
DAYS = np.ceil(30 * NOISE * np.exp(-SIGNAL))

REAL = [1e12 * SIGNAL, 1e-9 * SIGNAL, np.where(FEW, 1e8, SIGNAL)]
POSITIVE = [1e9 * NOISE, np.exp(2 * SIGNAL), np.where(FEW, 1e9, NOISE)]
BINARY = [X[:, 0] > 0, FEW]
GRADES = [np.digitize(X[:, 0], [-0.5, 0.5]), 2 * FEW]
TIMES = [np.where(DAYS < 180, DAYS, -180), 1 + (X[:, 0] > 0), 1e13 * np.exp(X[:, 0])]
LABELS = {
    "l2 l1 huber fair pseudo_huber quantile expectile": REAL,
    "mape squared_log_error poisson gamma tweedie": POSITIVE,
    "binary logitraw hinge xentropy xentlambda rank_map": BINARY,
    "multiclass multiclassova lambdarank rank_xendcg rank_ndcg rank_pairwise": GRADES,
    "cox aft": TIMES,
}
CASES = {name: labels for names, labels in LABELS.items() for name in names.split()}


def train_lightgbm_way(params, y, rounds, **fields):
    data, history = leafwise.Dataset(X, y, **fields), {}
    params = params | {"verbosity": -1, "num_threads": 1}
    booster = leafwise.train(
        params, data, rounds, [data], callbacks=[leafwise.record_evaluation(history)]
    )
    return booster.predict(X), list(history["training"].values())[-1]


def train_xgboost_way(params, y, rounds, **fields):
    if params["objective"] == "aft":
        fields = {"label_lower_bound": abs(y), "label_upper_bound": np.where(y < 0, np.inf, y)}
    if params["objective"] in ("quantile", "expectile"):
        params = params | {f"{params['objective']}_alpha": [0.1, 0.5, 0.9]}
    data, history = xgb.DMatrix(X, y, **fields), {}
    options = {"evals": [(data, "training")], "evals_result": history, "verbose_eval": False}
    booster = xgb.train(params | {"nthread": 1}, data, rounds, **options)
    return booster.predict(data), list(history["training"].values())[-1]


both_ways = pytest.mark.parametrize("train", [train_lightgbm_way, train_xgboost_way])


@both_ways
@pytest.mark.parametrize("objective", CASES)
def test_the_training_loss_never_runs_away(objective, train):
    params = {"objective": objective, "num_class": 3 if "multi" in objective else 1}
    fields = {"group": [20] * 10} if "rank" in objective else {}
    for y in CASES[objective]:
        predicted, history = train(params, y.astype(float), 60, **fields)
        losses = np.array(history) * (-1 if "rank" in objective else 1)
        assert np.isfinite(predicted).all()
        assert losses[30:].max() <= losses[0] + 0.01 * abs(losses[0])


@both_ways
@pytest.mark.parametrize("y", TIMES, ids=["tied", "two times", "ordered"])
def test_cox_stays_finite_in_a_long_fit(y, train):
    predicted, losses = train({"objective": "cox"}, y.astype(float), 1000)
    assert np.abs(np.log(predicted)).max() < 50
    assert losses[-1] < min(losses) + 0.01


@both_ways
@pytest.mark.parametrize("objective", ["huber", "fair", "pseudo_huber"])
@pytest.mark.parametrize("unit", [5, 1e3, 1e12])
def test_a_robust_loss_learns_large_labels(unit, objective, train):
    predicted, _ = train({"objective": objective}, unit * (50 + SIGNAL), 60)
    assert np.std(predicted / unit - SIGNAL) < 0.3 * np.std(SIGNAL)


@pytest.mark.parametrize("options", [{}, {"linear_tree": True}])
def test_huber_is_not_led_off_by_far_outliers(options):
    predicted, _ = train_lightgbm_way(
        {"objective": "huber"} | options, np.where(FEW, 1e8, SIGNAL), 60
    )
    assert np.median(abs(predicted - SIGNAL)) < 0.5


def test_mape_of_small_labels_minimises_the_relative_error():
    y = 0.001 * np.exp(SIGNAL / 3) * (0.05 + NOISE)
    errors = {}
    for objective in ("mape", "l1"):
        predicted, history = train_lightgbm_way({"objective": objective, "metric": "mape"}, y, 30)
        errors[objective] = np.mean(abs(predicted - y) / y)
        assert history[-1] == pytest.approx(errors[objective])
    assert errors["mape"] < 0.7 * errors["l1"]
