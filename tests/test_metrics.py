"""Each metric gives LightGBM's number for the same scores."""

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
    return draws if objective.startswith("xent") else 5 * draws + np.float32(0.1)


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
