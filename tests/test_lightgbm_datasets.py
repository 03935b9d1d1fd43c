"""Default fits on every set, with and without sampling, against LightGBM's."""

import lightgbm
import numpy as np
import pytest

import datasets
import leafwise
import parity

SAMPLED = {"bagging_fraction": 0.7, "bagging_freq": 1, "feature_fraction": 0.8}


@pytest.mark.parametrize("params", [{}, SAMPLED], ids=["defaults", "sampled"])
@pytest.mark.parametrize("load", datasets.LIGHTGBM_SETS, ids=parity.case_name)
def test_the_same_model(load, params):
    data = load()
    parity.check_same_model(data, params, rounds=100 // data.params.get("num_class", 1))


def ten_events():
    data = datasets.generated_counts()
    return data.X_train, data.y_train >= 10


def three_claims():
    data = datasets.french_motor_claims()
    claims = (data.y_train * data.train_fields["weight"]).round()
    return data.X_train[::5], claims[::5] >= 3


@pytest.mark.parametrize("load", [ten_events, three_claims])
def test_rare_positives_beat_the_base_rate(load):
    X, y = load()
    assert 0 < y.mean() < 5e-4
    rare = datasets.Split(X, y, X, y, {"objective": "binary"})
    base = -(y.mean() * np.log(y.mean()) + (1 - y.mean()) * np.log(1 - y.mean()))
    ours, theirs = (
        parity.held_out_loss(parity.fit(library, rare, {}, 20), rare, {})
        for library in (leafwise, lightgbm)
    )
    assert ours < base < theirs
