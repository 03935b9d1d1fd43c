"""XGBoost's objectives, metrics and linear booster, against XGBoost itself."""

import numpy as np
import pandas as pd
import pytest
import xgboost

import datasets
import leafwise.xgboost

LIBRARIES = (leafwise.xgboost, xgboost)
ROWS = 2400
GROUPS = [1, 9, 40, 350] * 6


def problem(objective, rng, is_weighted):
    """One feature of six values, which every tree parts fully, and the other fields."""
    x = rng.integers(6, size=ROWS)
    signal = (x * x % 7 + x) / 4 + rng.normal(size=ROWS)
    fields = {}
    if objective.startswith("binary") or objective == "rank:map":
        y = signal > 1.6
    elif objective.startswith(("multi", "rank")):
        y = np.digitize(signal, [0.5, 1.5, 2.5])
    elif objective == "reg:logistic":
        y = 1 / (1 + np.exp(-signal))
    elif objective == "survival:cox":
        # XGBoost mishandles tied times and weights.
        y, is_weighted = np.exp(signal) * rng.choice([-1, 1, 1], ROWS), False
    else:
        y = np.exp(signal / 2)
    if objective == "survival:aft":
        kind = rng.integers(4, size=ROWS)
        fields["label_lower_bound"] = np.choose(kind, [y, y, 0, y / 2])
        fields["label_upper_bound"] = np.choose(kind, [y, np.inf, y, y])
    if objective.startswith("rank"):
        fields["group"] = GROUPS
        if is_weighted:
            y[np.cumsum(GROUPS) - 1] = 1  # XGBoost does not weight a query with nothing relevant.
    if is_weighted:
        fields["weight"] = rng.uniform(0.2, 3, len(fields.get("group", y)))
    return x[:, None].astype(float), fields | {"label": y.astype(np.float32)}


def name(params):
    return "-".join(map(str, params.values()))


@pytest.mark.parametrize("is_weighted", [False, True], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    "params",
    [
        {"objective": "reg:squarederror"},
        {"objective": "reg:squarederror", "base_score": 3},
        {"objective": "reg:squaredlogerror"},
        {"objective": "reg:pseudohubererror", "huber_slope": 3},
        {"objective": "reg:absoluteerror"},
        {"objective": "reg:quantileerror", "quantile_alpha": [0.15, 0.8]},
        {"objective": "reg:logistic"},
        {"objective": "reg:gamma"},
        {"objective": "reg:tweedie", "tweedie_variance_power": 1.25},
        {"objective": "count:poisson"},
        {"objective": "count:poisson", "max_delta_step": 0.1},
        {"objective": "binary:logistic", "base_score": 0.2},
        {"objective": "binary:logistic", "scale_pos_weight": 3},
        {"objective": "binary:logitraw", "eval_metric": "auc"},
        {"objective": "binary:hinge"},
        {"objective": "multi:softprob", "num_class": 4},
        {"objective": "multi:softmax", "num_class": 4},
        {"objective": "survival:cox"},
        {"objective": "survival:aft"},
        {"objective": "survival:aft", "aft_loss_distribution": "logistic"},
        {
            "objective": "survival:aft",
            "aft_loss_distribution": "extreme",
            "aft_loss_distribution_scale": 2,
            "eval_metric": "interval-regression-accuracy",
        },
        {"objective": "rank:pairwise"},
        {"objective": "rank:map"},
        {"objective": "rank:ndcg"},
        {"objective": "rank:ndcg", "ndcg_exp_gain": False, "lambdarank_num_pair_per_sample": 5},
        {"objective": "rank:ndcg", "lambdarank_normalization": False},
        {"objective": "rank:ndcg", "lambdarank_score_normalization": False},
        {"objective": "rank:map", "lambdarank_unbiased": True},
        {"objective": "rank:ndcg", "lambdarank_unbiased": True, "lambdarank_bias_norm": 2},
    ],
    ids=name,
)
def test_margins_and_default_metrics_equal_xgboost(params, is_weighted, rng):
    X, fields = problem(params["objective"], rng, is_weighted)

    def fit(library):
        data, history = library.DMatrix(X, **fields), {}
        options = {"evals": [(data, "train")], "evals_result": history, "verbose_eval": False}
        booster = library.train(params | {"min_child_weight": 0, "nthread": 1}, data, 3, **options)
        scores = {metric: values[-1] for metric, values in history["train"].items()}
        return booster.predict(data, output_margin=True), scores

    (our_margins, our_scores), (their_margins, their_scores) = map(fit, LIBRARIES)
    np.testing.assert_allclose(our_margins, their_margins, rtol=1e-4, atol=1e-4)
    # Most scores here are tied, and XGBoost ranks tied rows in their order.
    slack = 0.05 if params["objective"].startswith("rank") else 1e-4
    assert our_scores == pytest.approx(their_scores, rel=slack)


@pytest.mark.parametrize("is_weighted", [False, True], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("params", "metrics"),
    [
        ({"objective": "reg:gamma"}, "rmse rmsle mae mape mphe poisson-nloglik gamma-nloglik"),
        ({"objective": "reg:gamma"}, "gamma-deviance tweedie-nloglik@1.3"),
        ({"objective": "reg:logistic"}, "logloss error auc aucpr"),
        ({"objective": "binary:logistic"}, "logloss error error@0.7 auc aucpr ams@0.15"),
        ({"objective": "multi:softprob", "num_class": 4}, "mlogloss merror auc aucpr"),
        ({"objective": "rank:ndcg"}, "ndcg ndcg@5 ndcg@5-"),
        ({"objective": "rank:map"}, "map map@5 map@5- pre pre@3"),
        ({"objective": "survival:aft"}, "aft-nloglik interval-regression-accuracy"),
    ],
    ids=lambda value: value if isinstance(value, str) else name(value),
)
def test_metrics_equal_xgboost(params, metrics, is_weighted, rng):
    X, fields = problem(params["objective"], rng, is_weighted)
    margins = rng.normal(size=(ROWS, params.get("num_class", 1))) + (fields["label"][:, None] > 0.5)

    def evaluate(library):
        data, history = library.DMatrix(X, base_margin=margins.squeeze(), **fields), {}
        options = {"evals": [(data, "train")], "evals_result": history, "verbose_eval": False}
        settings = {"eval_metric": metrics.split(), "eta": 0, "nthread": 1}
        library.train(params | settings, data, 1, **options)
        return {metric: values[0] for metric, values in history["train"].items()}

    ours, theirs = map(evaluate, LIBRARIES)
    assert list(ours) == metrics.split()
    assert ours == pytest.approx(theirs, rel=1e-5)


def numbers(X):
    """Standardised numerical columns, or a sparse matrix as it is."""
    if not isinstance(X, pd.DataFrame):
        return X
    X = X.select_dtypes(["number", "bool"]).astype(float)
    return (X / X.abs().max().replace(0, 1)).to_numpy()


def held_out(library, data, params, rounds, label=np.asarray):
    """A fit's last held-out score, and the booster."""
    X = numbers(pd.concat([data.X_train, data.X_test])) if hasattr(data.X_train, "iloc") else None
    parts = (data.X_train, data.X_test) if X is None else np.split(X, [len(data.X_train)])
    train, test = (
        library.DMatrix(X, label(y), **fields)
        for X, y, fields in zip(
            parts, (data.y_train, data.y_test), (data.train_fields, data.test_fields)
        )
    )
    history = {}
    options = {"evals": [(test, "test")], "evals_result": history, "verbose_eval": False}
    booster = library.train(params, train, rounds, **options)
    (values,) = history["test"].values()
    return values[-1], booster.predict(test, output_margin=True)


def in_units(price):
    return price / 1e5


@pytest.mark.parametrize(
    ("load", "params", "label"),
    [
        (datasets.california, {"objective": "reg:squaredlogerror"}, in_units),
        (datasets.california, {"objective": "reg:pseudohubererror", "huber_slope": 2}, in_units),
        (datasets.california, {"objective": "reg:absoluteerror"}, in_units),
        (datasets.california, {"objective": "reg:gamma"}, in_units),
        (datasets.california, {"objective": "reg:tweedie"}, in_units),
        (datasets.california, {"objective": "count:poisson"}, in_units),
        (datasets.adult, {"objective": "reg:logistic"}, np.asarray),
        (datasets.covertype, {"objective": "multi:softmax", "num_class": 7}, np.asarray),
        (datasets.adult, {"objective": "binary:hinge"}, np.asarray),
        (datasets.adult, {"objective": "binary:logitraw", "eval_metric": "auc"}, np.asarray),
        (datasets.nhanes, {"objective": "survival:cox"}, np.asarray),
        (datasets.veterans_lung_cancer, {"objective": "survival:aft"}, np.asarray),
        (datasets.mq2008, {"objective": "rank:pairwise"}, np.asarray),
        (datasets.mq2008, {"objective": "rank:ndcg"}, np.asarray),
        (datasets.mq2008, {"objective": "rank:ndcg", "lambdarank_pair_method": "mean"}, np.asarray),
        (datasets.mq2008, {"objective": "rank:map"}, np.sign),
    ],
    ids=lambda value: name(value) if isinstance(value, dict) else value.__name__,
)
def test_held_out_loss_is_within_one_percent_of_xgboost(load, params, label):
    params = params | {"eta": 0.1, "max_depth": 4, "nthread": 1}
    # Small sets need the mean over several splits.
    seeds = range(3 if len(load().y_test) < 5000 else 1)
    ours, theirs = (
        np.mean([held_out(library, load(seed), params, 30, label)[0] for seed in seeds])
        for library in LIBRARIES
    )
    if params["objective"].startswith(("rank", "binary:logitraw")):
        assert ours >= 0.99 * theirs
    else:
        assert ours <= 1.01 * theirs


DESCENT = {"updater": "coord_descent"}


@pytest.mark.parametrize(
    ("load", "params"),
    [
        (datasets.agaricus, {"objective": "binary:logistic", "alpha": 1e-4, "lambda": 0.01}),
        (datasets.california, {"objective": "reg:gamma", **DESCENT}),
        (datasets.covertype, {"objective": "multi:softprob", "num_class": 7, "lambda": 0.01}),
        (datasets.binary_example, {"feature_selector": "greedy", "top_k": 4, **DESCENT}),
        (datasets.binary_example, {"feature_selector": "thrifty", "top_k": 9, **DESCENT}),
        (datasets.binary_example, {"tolerance": 0.02}),
    ],
    ids=lambda value: name(value) if isinstance(value, dict) else value.__name__,
)
def test_gblinear_equals_xgboost_on_one_thread(load, params):
    params = params | {"booster": "gblinear"}
    _, ours = held_out(leafwise.xgboost, load(), params, 10)
    _, theirs = held_out(xgboost, load(), params | {"nthread": 1}, 10)
    np.testing.assert_allclose(ours, theirs, atol=1e-3)


@pytest.mark.parametrize("selector", ["shuffle", "random"])
def test_gblinear_with_a_random_selector_is_as_good_as_xgboost(selector):
    params = {"booster": "gblinear", "objective": "binary:logistic", "feature_selector": selector}
    ours, theirs = (
        held_out(library, datasets.binary_example(), params | DESCENT | {"nthread": 1}, 100)[0]
        for library in LIBRARIES
    )
    assert ours <= 1.01 * theirs
