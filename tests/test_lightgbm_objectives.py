"""Every objective on real data, against LightGBM."""

from dataclasses import replace

import lightgbm
import numpy as np
import pytest

import datasets
import leafwise
import parity
from parity import housing


def weighted(data):
    weight = np.random.default_rng(0).uniform(0.2, 3, len(data.y_train))
    return replace(data, train_fields=data.train_fields | {"weight": weight})


def shares(seed=0):
    data = housing(seed)
    return replace(data, y_train=data.y_train / 5.1, y_test=data.y_test / 5.1)


def weighted_housing(seed=0):
    return weighted(housing(seed))


def weighted_shares(seed=0):
    return weighted(shares(seed))


def shown_in_order(seed=0):
    data = datasets.mq2008(seed)
    position = np.concatenate([np.arange(size) % 10 for size in data.train_fields["group"]])
    return replace(data, train_fields=data.train_fields | {"position": position})


def three_cover_types(seed=0):
    data = datasets.covertype(seed)
    return replace(data, y_train=data.y_train % 3, y_test=data.y_test % 3)


REGRESSIONS = ["l1", "huber", "fair", "poisson", "quantile", "gamma", "tweedie"]


@pytest.mark.parametrize(
    ("load", "params"),
    [
        *((housing, {"objective": name}) for name in REGRESSIONS),
        (weighted_housing, {"objective": "l2"}),
        (housing, {"reg_sqrt": True}),
        (housing, {"boost_from_average": False}),
        (shares, {"objective": "cross_entropy"}),
        (weighted_shares, {"objective": "cross_entropy_lambda"}),
        (datasets.adult, {"is_unbalance": True}),
        (datasets.adult, {"scale_pos_weight": 3, "sigmoid": 2}),
        (three_cover_types, {"objective": "multiclassova", "num_class": 3}),
        (datasets.mq2008, {"lambdarank_norm": False, "lambdarank_truncation_level": 5}),
        (datasets.mq2008, {"objective": "rank_xendcg"}),
        (shown_in_order, {"lambdarank_position_bias_regularization": 0.1}),
    ],
    ids=parity.case_name,
)
def test_the_same_model(load, params):
    parity.check(load, params)


def weighted_in_dollars(seed=0):
    """Labels above 1, for which LightGBM's `mape` is a relative error."""
    return weighted(datasets.california(seed))


@pytest.mark.parametrize(
    ("load", "objective"),
    [
        (datasets.california, "mape"),
        *((weighted_in_dollars, name) for name in ["l1", "quantile", "mape"]),
    ],
    ids=parity.case_name,
)
def test_true_weighted_percentiles_are_no_worse(load, objective):
    parity.check(load, {"objective": objective}, same_trees=False)


def test_initial_scores():
    def load(seed=0):
        data = housing(seed)
        return replace(data, train_fields={"init_score": data.X_train["median_income"] / 10})

    parity.check(load, {})


def test_a_custom_objective_and_metric():
    data = housing()

    def log_cosh(scores, rows):
        slope = np.tanh(scores - rows.get_label())
        return slope, 1.1 - slope**2

    def bias(scores, rows):
        return "bias", np.mean(scores - rows.get_label()), False

    def history(library):
        rows, scores = library.Dataset(data.X_train, data.y_train), {}
        params = parity.REFERENCE | {"objective": log_cosh, "metric": "l1"}
        valid = [rows.create_valid(data.X_test, data.y_test)]
        record = [library.record_evaluation(scores)]
        library.train(params, rows, 15, valid, feval=bias, callbacks=record)
        return [scores["valid_0"][name] for name in ("l1", "bias")]

    np.testing.assert_allclose(history(leafwise), history(lightgbm), rtol=1e-3)
