"""Rows of weight zero lend no label, and weighted percentiles are true ones."""

import lightgbm
import numpy as np
import pytest

import leafwise
import leafwise.xgboost as xgb

ROWS = 240
QUERY = 12
QUIET = {"verbosity": -1, "num_threads": 1, "min_data_in_leaf": 1, "learning_rate": 0.5}
SIZES = "l2,rmse,l1,quantile,mape,huber,fair,poisson,gamma,gamma_deviance,tweedie,r2,rmsle,mphe"
BINARY = "binary_logloss,binary_error,auc,average_precision,aucpr,ams@0.3,xentropy,kldiv"
CLASSES = {"num_class": 3, "metric": "multi_logloss,multi_error,auc_mu,aucpr"}
CASES = [
    *({"objective": name} for name in ("l1", "huber", "fair", "pseudo_huber", "mape")),
    *({"objective": name} for name in ("squared_log_error", "poisson", "tweedie")),
    {"objective": "l2", "metric": SIZES},
    {"objective": "l2", "linear_tree": True},
    {"objective": "huber", "alpha": 0.01},
    {"objective": "quantile", "alpha": [0.05, 0.5, 0.95]},
    {"objective": "expectile", "alpha": [0.1, 0.9]},
    {"objective": "gamma", "metric": "poisson-nloglik,gamma-nloglik,gamma-deviance"},
    {"objective": "binary", "is_unbalance": True, "metric": BINARY},
    *({"objective": name} for name in ("logitraw", "hinge", "xentropy", "xentlambda")),
    {"objective": "multiclass", **CLASSES},
    {"objective": "multiclassova", "is_unbalance": True, **CLASSES},
    {"objective": "lambdarank", "metric": "ndcg,map,pre"},
    *({"objective": name} for name in ("rank_xendcg", "rank_ndcg", "rank_pairwise", "rank_map")),
    {"objective": "cox"},
    {"objective": "aft", "metric": "aft-nloglik,interval-regression-accuracy"},
]


def problem(objective, rng):
    """One feature of four values, so that the bins do not depend on which rows there are."""
    x = rng.integers(1, 5, size=ROWS)
    signal = x / 2 + rng.normal(size=ROWS)
    if objective in ("binary", "logitraw", "hinge", "xentropy", "xentlambda", "rank_map"):
        y = signal > 1.5
    elif "multi" in objective or "rank" in objective:
        y = np.digitize(signal, [0.8, 1.8])
    elif objective in ("cox", "aft"):
        y = np.ceil(np.exp(signal)) * rng.choice([-1, 1, 1], ROWS)
    else:
        y = np.exp(signal)
    return x[:, None].astype(float), y.astype(float)


def fit(params, X, y, weight, queries):
    """The raw scores of the feature's four values, and the last metrics."""
    group = np.bincount(queries) if "rank" in params["objective"] else None
    data = leafwise.Dataset(X, y, weight=weight, group=group)
    booster = leafwise.Booster(QUIET | params, data)
    for _ in range(3):
        booster.update()
    scores = booster.predict(np.arange(1.0, 5)[:, None], raw_score=True)
    return np.append(scores, [row[2] for row in booster.eval_train()])


@pytest.mark.parametrize("is_uniform", [True, False], ids=["ones", "uneven"])
@pytest.mark.parametrize("dialect", ["lightgbm", "xgboost"])
@pytest.mark.parametrize("params", CASES, ids=lambda params: params["objective"])
def test_a_row_of_weight_zero_is_as_if_left_out(params, dialect, is_uniform, rng):
    if (params["objective"], dialect) == ("aft", "xgboost"):
        dialect = "lightgbm"  # XGBoost's takes bounds, which the next test gives.
    params = params | {"dialect": dialect}
    X, y = problem(params["objective"], rng)
    queries = np.arange(ROWS) // QUERY
    kept = (rng.random(ROWS) < 0.7) & (queries != 3)
    weight = kept * (1.0 if is_uniform else rng.uniform(0.5, 2, ROWS))
    without = fit(params, X[kept], y[kept], weight[kept], queries[kept])
    masked = fit(params, X, np.where(kept, y, -999.5), weight, queries)
    np.testing.assert_allclose(masked, without, rtol=1e-5, atol=1e-6)
    assert np.ptp(masked[:4]) > 0


def test_bounds_of_weight_zero_are_not_read(rng):
    X, y = problem("gamma", rng)
    kept = rng.random(ROWS) < 0.7

    def predict(times):
        data = xgb.DMatrix(X, weight=kept, label_lower_bound=times, label_upper_bound=times)
        return xgb.train({"objective": "survival:aft"}, data, 3).predict(data)

    np.testing.assert_array_equal(predict(np.where(kept, y, -1)), predict(y))


@pytest.mark.parametrize(
    "params",
    [
        {"objective": "binary", "pos_bagging_fraction": 0.5, "bagging_freq": 1},
        {"objective": "quantile", "alpha": 0.05, "data_sample_strategy": "goss"},
        {"objective": "mape", "boosting": "rf", "feature_fraction": 0.7},
        {"objective": "poisson", "boosting": "dart", "linear_tree": True},
    ],
    ids=lambda params: params["objective"],
)
def test_sampling_and_refitting_read_no_label_of_weight_zero(params, rng):
    X = rng.normal(size=(600, 3))
    y = X[:, 0] > 0 if params["objective"] == "binary" else np.exp(X[:, 0])
    kept = X[:, 1] < 0.5

    def predict(filler):
        labels = np.where(kept, y, filler)
        data = leafwise.Dataset(X, labels, weight=kept)
        booster = leafwise.train(QUIET | params | {"min_data_in_leaf": 20}, data, 4)
        refitted = booster.refit(X, labels, weight=kept & (X[:, 0] < 1))
        return [booster.predict(X), refitted.predict(X)]

    np.testing.assert_array_equal(predict(-999), predict(1))
    assert np.isfinite(predict(1)).all()


def test_an_error_gives_the_row_among_all_rows():
    data = leafwise.Dataset(np.eye(4), [-5, 0, 1, -7], weight=[0, 1, 1, 1], group=[4])
    with pytest.raises(leafwise.basic.LightGBMError, match="1 of them is not.* -7 in row 3"):
        leafwise.train(QUIET | {"objective": "lambdarank"}, data, 1)


@pytest.mark.parametrize("scale", [1e-3, 0.1, 1, 1e6])
@pytest.mark.parametrize("dialect", ["lightgbm", "xgboost"])
@pytest.mark.parametrize("level", [0.1, 0.5, 0.9])
def test_a_leaf_minimises_its_weighted_pinball_loss(level, dialect, scale, rng):
    x, y = rng.integers(2, size=1500), rng.normal(size=1500)
    weight = scale * rng.exponential(size=1500) ** 3
    params = QUIET | {"objective": "quantile", "alpha": level, "dialect": dialect}
    data = leafwise.Dataset(x[:, None], y + 3 * x, weight=weight)
    predicted = leafwise.train(params | {"learning_rate": 1}, data, 1).predict([[0], [1]])
    for side in (0, 1):
        errors = y[x == side, None] - y[x == side]
        losses = weight[x == side] @ (errors * (level - (errors < 0)))
        assert predicted[side] == pytest.approx(y[x == side][losses.argmin()] + 3 * side)


@pytest.mark.parametrize("scale", [0.1, 0.3, 1, 7])
@pytest.mark.parametrize(
    ("weight", "median"),
    [([1, 1, 1, 1], 3), ([1, 2, 2, 1], 3), ([1, 1, 1, 3], 6), ([9, 1, 1, 1], 1)],
)
def test_a_median_does_not_depend_on_the_scale_of_the_weights(weight, median, scale):
    data = leafwise.Dataset(np.zeros((4, 1)), [1, 2, 4, 8], weight=scale * np.array(weight))
    assert leafwise.train(QUIET | {"objective": "l1"}, data, 1).predict([[0]]) == [median]


@pytest.mark.parametrize("outlier", [0, 1e8])
def test_l1_fits_a_few_heavy_rows_no_worse_than_lightgbm(outlier, rng):
    X = rng.normal(size=(3000, 4))
    y = 3 * X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=3000)
    weight = np.where(np.arange(3000) % 100 == 0, 1e4, 1)
    is_outlier = np.arange(3000) % 700 == 0

    def loss(library):
        params = {"objective": "l1", "verbosity": -1, "num_threads": 1}
        data = library.Dataset(X, y + outlier * is_outlier, weight=weight)
        errors = np.abs(library.train(params, data, 80).predict(X) - y)
        return (
            np.average(errors, weights=weight * ~is_outlier) if not outlier else np.median(errors)
        )

    assert loss(leafwise) < loss(lightgbm)


def test_balanced_class_weights_count_no_row_of_weight_zero(rng):
    X, y = problem("binary", rng)
    kept = rng.random(ROWS) < 0.7

    def predict(filler):
        model = leafwise.LGBMClassifier(class_weight="balanced", n_estimators=3)
        return model.fit(X, np.where(kept, y, filler), sample_weight=kept).predict_proba(X)

    np.testing.assert_array_equal(predict(0), predict(1))
