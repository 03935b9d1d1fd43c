"""Each metric means what its name says, and gives LightGBM's number where LightGBM's does."""

from itertools import permutations

import lightgbm
import numpy as np
import pytest

import leafwise

ROWS = 3000
QUIET = {"verbosity": -1, "num_threads": 1}
REGRESSION = "l1,l2,rmse,quantile,mape,huber,fair,poisson,gamma,gamma_deviance,tweedie,r2"
BINARY = "binary_logloss,binary_error,auc,average_precision,cross_entropy,kullback_leibler"
MULTICLASS = {"num_class": 4, "metric": "multi_logloss,multi_error,auc_mu"}
COSTS = [0, 1, 2, 3, 1, 0, 1, 2, 2, 4, 0, 1, 1, 1, 5, 0]


def make_labels(objective, rng):
    draws = rng.random(ROWS, dtype=np.float32)
    if objective in ("binary", "custom"):
        return draws.round()
    if objective.startswith("multi") or objective == "lambdarank":
        return np.floor(4 * draws)
    return draws if objective.startswith("xent") else 5 * draws + np.float32(1)


@pytest.mark.parametrize("is_weighted", [False, True], ids=["plain", "weighted"])
@pytest.mark.parametrize("decimals", [1, 15], ids=["tied", "distinct"])
@pytest.mark.parametrize(
    "params",
    [
        {"objective": "gamma", "metric": REGRESSION},
        {"objective": "huber", "metric": "huber,quantile,fair", "alpha": 0.3, "fair_c": 2},
        {"objective": "regression", "reg_sqrt": True, "metric": "l2,poisson"},
        {"objective": "binary", "sigmoid": 0.7, "metric": BINARY},
        {"objective": "custom", "metric": "binary_logloss,binary_error,auc,xentlambda"},
        {"objective": "xentropy", "metric": BINARY},
        {"objective": "xentlambda"},
        {"objective": "multiclass", **MULTICLASS},
        {"objective": "multiclassova", "multi_error_top_k": 2, **MULTICLASS},
        {"objective": "multiclass", "num_class": 4, "metric": "auc_mu", "auc_mu_weights": COSTS},
        {"objective": "lambdarank", "metric": "ndcg,map"},
        {"objective": "lambdarank", "eval_at": [50, 3], "label_gain": [0, 1, 2, 9]},
    ],
    ids=lambda params: params["objective"],
)
def test_metrics_equal_lightgbm(params, decimals, is_weighted, rng):
    if params["objective"] == "lambdarank":
        decimals = 15  # LightGBM ranks tied rows in their order.
    X, y = rng.normal(size=(ROWS, 2)), make_labels(params["objective"], rng)
    # Multiples of a power of two, so that sums of tied scores stay tied.
    scores = np.round(rng.normal(size=(ROWS, params.get("num_class", 1))) * 4**decimals)
    fields = {"init_score": np.squeeze(scores / 4**decimals + (y[:, None] > 0.5))}
    if is_weighted:
        fields["weight"] = rng.uniform(0.1, 3, ROWS)
    if params["objective"] == "lambdarank":
        fields["group"] = [15] * 40 + [200] * 2 + [2000]

    def evaluate(library):
        data = library.Dataset(X, y, params=QUIET, **fields)
        return library.Booster(params | QUIET, data).eval_train()

    ours, theirs = evaluate(leafwise), evaluate(lightgbm)
    # LightGBM's Python package takes a lower R² for a better one.
    directions = [(row[1], row[3] or row[1] == "r2") for row in theirs]
    assert [(row[1], row[3]) for row in ours] == directions
    values = [{row[1]: row[2] for row in rows} for rows in (ours, theirs)]
    assert values[0] == pytest.approx(values[1], rel=1e-6)


def test_bad_validation_labels_are_refused(binary_data):
    X, y = binary_data
    train = leafwise.Dataset(X, y)
    with pytest.raises(
        leafwise.basic.LightGBMError, match="binary_logloss needs labels of 0 and 1"
    ):
        leafwise.train({"objective": "binary"}, train, 1, [train.create_valid(X, y + 1)])


def evaluate(params, y, scores, **fields):
    data = leafwise.Dataset(np.zeros((len(y), 1)), y, init_score=scores, params=QUIET, **fields)
    return {row[1]: row[2] for row in leafwise.Booster(params | QUIET, data).eval_train()}


@pytest.mark.parametrize("dialect", ["lightgbm", "xgboost"])
@pytest.mark.parametrize(
    "params",
    [
        {"objective": "binary", "metric": BINARY + ",aucpr,ams@0.3"},
        {"objective": "multiclass", "multi_error_top_k": 2, **MULTICLASS},
        {"objective": "multiclass", "num_class": 4, "metric": "merror,aucpr"},
        {"objective": "lambdarank", "metric": "ndcg@1,ndcg@7,ndcg@99,map@1,map@7,pre@2,pre@7"},
        {"objective": "rank_map", "metric": "map,auc,aucpr"},
        {"objective": "cox"},
    ],
    ids=lambda params: params["objective"],
)
def test_tied_scores_do_not_make_row_order_count(params, dialect, rng):
    y = rng.integers(2 if params["objective"] in ("binary", "rank_map") else 4, size=300)
    scores = np.squeeze(rng.integers(3, size=(300, params.get("num_class", 1)))) / 2
    weight = rng.uniform(0.5, 2, 300)
    group = [30] * 10 if "rank" in params["objective"] else None
    order = np.argsort(np.arange(300) // 30 + rng.random(300))
    first, second = (
        evaluate(
            params | {"dialect": dialect}, y[rows], scores[rows], weight=weight[rows], group=group
        )
        for rows in (slice(None), order)
    )
    assert first == pytest.approx(second, rel=1e-12)


@pytest.mark.parametrize("cutoff", [1, 3, 4, 9])
def test_tied_rows_score_the_mean_over_their_orders(cutoff):
    y, scores = np.array([0, 2, 1, 0, 3, 0, 1]), np.array([2.0, 2, 1, 1, 1, 1, 0])
    params = {"objective": "lambdarank", "metric": "ndcg,map,pre", "eval_at": [cutoff]}
    orders = [
        evaluate(params, y, scores + np.array([*top, *middle, 0]) / 10, group=[7])
        for top in permutations(range(2))
        for middle in permutations(range(4))
    ]
    mean = {name: np.mean([values[name] for values in orders]) for name in orders[0]}
    assert evaluate(params, y, scores, group=[7]) == pytest.approx(mean)


@pytest.mark.parametrize("dialect", ["lightgbm", "xgboost"])
@pytest.mark.parametrize("unit", [1e-9, 0.01, 1e14])
def test_relative_metrics_do_not_depend_on_the_unit(unit, dialect, rng):
    y, predicted = rng.lognormal(size=(2, 50))
    ratio = y / predicted
    params = {"objective": "gamma", "metric": "mape,gamma-deviance", "dialect": dialect}
    assert evaluate(params, unit * y, np.log(unit * predicted)) == pytest.approx(
        {
            "mape": np.mean(abs(1 - 1 / ratio)),
            "gamma-deviance": 2 * np.mean(ratio - np.log(ratio) - 1),
        }
    )
    (loss,) = evaluate({"objective": "aft"}, unit * y, np.log(unit * predicted)).values()
    assert loss == pytest.approx(
        np.mean(np.log(ratio) ** 2 / 2 + np.log(unit * y * np.sqrt(2 * np.pi)))
    )


def test_mape_counts_the_absolute_error_of_a_zero():
    assert evaluate({"metric": "mape"}, [0, 0.5], [0.25, 1]) == {"mape": 0.625}


@pytest.mark.parametrize("objective", ["logitraw", "xentlambda"])
def test_metrics_of_probabilities_convert_log_odds_and_rates(objective, rng):
    y, scores = rng.integers(2, size=50), rng.normal(size=50)
    expected = evaluate({"objective": "binary", "metric": BINARY}, y, scores)
    assert evaluate({"objective": objective, "metric": BINARY}, y, scores) == pytest.approx(
        expected
    )
