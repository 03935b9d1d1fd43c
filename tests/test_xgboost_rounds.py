"""XGBoost's ways to sample rows and drop trees, whose draws differ from ours, by mean loss."""

import numpy as np
import pytest
import xgboost

import datasets
import leafwise.xgboost
import parity

DART = {"booster": "dart", "rate_drop": 0.1}


def mean_loss(library, data, params, rounds):
    rows = library.DMatrix(data.X_train, data.y_train, enable_categorical=True)
    held_out = library.DMatrix(data.X_test, data.y_test, enable_categorical=True)
    fits = (library.train(params | {"nthread": 1, "seed": s}, rows, rounds) for s in range(4))
    return np.mean([float(fit.eval(held_out).split(":")[-1]) for fit in fits])


@pytest.mark.parametrize(
    ("params", "rounds"),
    [
        ({"subsample": 0.5}, 30),
        ({"subsample": 0.6, "num_parallel_tree": 30, "colsample_bynode": 0.7, "eta": 1}, 1),
        (DART, 30),
        (DART | {"sample_type": "weighted", "normalize_type": "forest", "skip_drop": 0.3}, 30),
        (DART | {"rate_drop": 0, "one_drop": True}, 30),
    ],
    ids=parity.case_name,
)
def test_the_mean_loss_is_no_worse(params, rounds):
    data = parity.housing()
    ours, theirs = (mean_loss(lib, data, params, rounds) for lib in (leafwise.xgboost, xgboost))
    assert ours < 1.01 * theirs


def test_gradient_based_sampling_beats_uniform_sampling():
    params = {"objective": "binary:logistic", "subsample": 0.1}
    by_gradient, uniform = (
        mean_loss(leafwise.xgboost, datasets.adult(), params | {"sampling_method": method}, 30)
        for method in ("gradient_based", "uniform")
    )
    assert by_gradient < 0.99 * uniform
