"""Every objective, against LightGBM."""

from dataclasses import replace

import lightgbm
import numpy as np
import pytest

import leafwise
import parity

pytestmark = parity.on_all_problems


def relabelled(data, convert):
    return replace(data, y_train=convert(data.y_train), y_test=convert(data.y_test))


def with_field(data, **fields):
    return replace(data, train_fields=data.train_fields | fields)


def weighted(data):
    return with_field(data, weight=np.random.default_rng(0).uniform(0.2, 3, len(data.y_train)))


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        *(
            ("regression", {"objective": name})
            for name in ["l1", "huber", "fair", "poisson", "quantile", "gamma", "tweedie"]
        ),
        ("regression", {"reg_sqrt": True}),
        ("regression", {"boost_from_average": False}),
        ("binary", {"is_unbalance": True}),
        ("binary", {"scale_pos_weight": 3, "sigmoid": 2}),
        ("ranking", {"lambdarank_norm": False, "lambdarank_truncation_level": 5}),
        ("ranking", {"objective": "rank_xendcg"}),
    ],
    ids=parity.case_name,
)
def test_the_same_model(problems, kind, params):
    parity.check_same_model(getattr(problems, kind)(), params)


def test_weights(problems):
    parity.check_same_model(weighted(problems.regression()), {})


def test_labels_that_are_shares(problems):
    data = relabelled(problems.regression(), lambda y: y / 5.1)
    parity.check_same_model(data, {"objective": "cross_entropy"})
    parity.check_same_model(weighted(data), {"objective": "cross_entropy_lambda"})


def test_one_class_against_the_rest(problems):
    data = relabelled(problems.multiclass(), lambda y: y % 3)
    parity.check_same_model(data, {"objective": "multiclassova", "num_class": 3})


def test_position_bias(problems):
    data = problems.ranking()
    position = np.concatenate([np.arange(size) % 10 for size in data.train_fields["group"]])
    params = {"lambdarank_position_bias_regularization": 0.1}
    parity.check_same_model(with_field(data, position=position), params)


def test_initial_scores(problems):
    data = problems.regression()
    parity.check_same_model(with_field(data, init_score=data.X_train.iloc[:, 7] / 10), {})


@pytest.mark.parametrize(
    ("objective", "is_weighted"),
    [("mape", False), ("mape", True), ("l1", True), ("quantile", True)],
)
def test_true_weighted_percentiles_are_no_worse(problems, objective, is_weighted):
    def load(seed):
        # Only for labels above 1 is LightGBM's `mape` a relative error.
        data = relabelled(problems.regression(seed), lambda y: y * 1e5)
        return weighted(data) if is_weighted else data

    parity.check_no_worse(load, {"objective": objective})


def test_a_custom_objective_and_metric(problems):
    data = problems.regression()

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
