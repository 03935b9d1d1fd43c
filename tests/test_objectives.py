"""Each objective has LightGBM's gradients, hessians, start score and renewed leaves.

Every split is forced by the data, so that leaf values can be compared with no near-ties.
"""

import lightgbm
import numpy as np
import pytest

import leafwise

ROWS = 2400
PARAMS = {"verbosity": -1, "num_threads": 1, "learning_rate": 0.5, "min_data_in_leaf": 1}


def problem(objective, rng):
    """One feature of six values, which every tree parts fully."""
    x = rng.integers(6, size=ROWS)
    signal = (x * x % 7 + x) / 4 + rng.normal(size=ROWS)
    if objective == "binary":
        y = signal > 1.6
    elif objective.startswith("multi") or "rank" in objective:
        y = np.digitize(signal, [0.5, 1.5, 2.5])
    elif objective.startswith("cross"):
        y = 1 / (1 + np.exp(-signal))
    else:
        y = np.exp(signal)
    return x[:, None].astype(float), y.astype(np.float32)


@pytest.mark.parametrize("is_weighted", [False, True], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    "params",
    [
        {"objective": "regression"},
        {"objective": "regression", "reg_sqrt": True},
        {"objective": "l1"},
        {"objective": "huber", "alpha": 2.5},
        {"objective": "fair", "fair_c": 20},
        {"objective": "poisson", "poisson_max_delta_step": 0.3},
        {"objective": "quantile", "alpha": 0.3},
        {"objective": "gamma"},
        {"objective": "tweedie", "tweedie_variance_power": 1.2},
        {"objective": "binary", "sigmoid": 1.5, "scale_pos_weight": 3},
        {"objective": "binary", "is_unbalance": True},
        {"objective": "multiclass", "num_class": 4},
        {"objective": "multiclassova", "num_class": 4, "is_unbalance": True},
        {"objective": "cross_entropy"},
        {"objective": "cross_entropy_lambda"},
        {"objective": "lambdarank"},
        {"objective": "lambdarank", "lambdarank_norm": False, "sigmoid": 2},
        {"objective": "lambdarank", "lambdarank_truncation_level": 5, "label_gain": [0, 2, 3, 4]},
        {"objective": "lambdarank", "lambdarank_position_bias_regularization": 0.1},
        {"objective": "rank_xendcg", "seed": 9},
    ],
    ids=lambda params: "-".join(map(str, params.values())),
)
def test_predictions_equal_lightgbm(params, is_weighted, rng):
    X, y = problem(params["objective"], rng)
    fields = {"weight": rng.uniform(0.2, 3, ROWS)} if is_weighted else {}
    # LightGBM's weighted percentiles fall short by up to one gap between residuals.
    slack = 0.05 if is_weighted and params["objective"] in ("l1", "quantile") else 1e-4
    if "rank" in params["objective"]:
        fields["group"] = [1, 9, 40, 350] * 6
    if "lambdarank_position_bias_regularization" in params:
        fields["position"] = np.arange(ROWS) % 5 * 10
    ours, theirs = (
        library.train(PARAMS | params, library.Dataset(X, y, **fields), 3)
        for library in (leafwise, lightgbm)
    )
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), rtol=slack, atol=1e-4)
    loaded = lightgbm.Booster(model_str=ours.model_to_string())
    np.testing.assert_allclose(loaded.predict(X), ours.predict(X), rtol=1e-12)


@pytest.mark.parametrize(
    ("objective", "like"),
    [
        ("squared_log_error", "regression"),
        ("pseudo_huber", "regression"),
        ("logitraw", "binary"),
        ("hinge", "binary"),
        ("survival:cox", "regression"),
        ("survival:aft", "regression"),
        ("rank:pairwise", "lambdarank"),
        ("rank:ndcg", "lambdarank"),
        ("rank:map", "binary"),
    ],
)
def test_added_objectives_learn_and_never_mislead_lightgbm(objective, like, rng):
    X, y = problem(like, rng)
    data = leafwise.Dataset(X, y, group=[40] * 60 if "rank" in objective else None)
    params = PARAMS | {"objective": objective, "learning_rate": 0.1, "eval_at": [10]}
    booster = leafwise.Booster(params, data)
    if objective in ("squared_log_error", "pseudo_huber", "survival:aft"):
        booster.update()
    ((*_, before, higher_is_better),) = booster.eval_train()
    for _ in range(20):
        booster.update()
    after = booster.eval_train()[0][2]
    assert after > before if higher_is_better else after < before

    text = booster.model_to_string()
    np.testing.assert_array_equal(leafwise.Booster(model_str=text).predict(X), booster.predict(X))
    if objective in ("hinge", "squared_log_error"):
        with pytest.raises(lightgbm.basic.LightGBMError, match="Unknown objective"):
            lightgbm.Booster(model_str=text)
    else:
        np.testing.assert_allclose(lightgbm.Booster(model_str=text).predict(X), booster.predict(X))


@pytest.mark.parametrize("cut", [-1.5, 1.5])
def test_the_hinge_loss_learns_whichever_class_is_commoner(regression_data, cut):
    X, y = regression_data
    booster = leafwise.train({"objective": "hinge"}, leafwise.Dataset(X, y > cut), 20)
    assert np.mean(booster.predict(X) == (y > cut)) > 0.88


def test_squared_log_error_fits_labels_of_any_size(regression_data):
    X, signal = regression_data
    y = np.exp(12 + signal)
    predicted = leafwise.train({"objective": "squared_log_error"}, leafwise.Dataset(X, y)).predict(
        X
    )
    assert np.std(np.log1p(predicted) - np.log1p(y)) < 0.3 * np.std(signal)


def test_labels_of_minus_one_are_the_negative_class(binary_data):
    X, y = binary_data
    first, second = (
        leafwise.train({"objective": "binary"}, leafwise.Dataset(X, labels), 3).predict(X)
        for labels in (y, 2 * y - 1)
    )
    np.testing.assert_array_equal(first, second)
