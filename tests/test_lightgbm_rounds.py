"""Sampling, DART, forests and the ways to steer a fit, on real data, against LightGBM."""

from dataclasses import replace

import lightgbm
import numpy as np
import pytest

import datasets
import leafwise
import parity
from parity import housing

BAGGED = {"bagging_fraction": 0.7, "bagging_freq": 2}
DART = {"boosting": "dart", "drop_rate": 0.2}


@pytest.mark.parametrize(
    ("load", "params"),
    [
        (housing, BAGGED | {"seed": 11, "feature_fraction": 0.7}),
        (housing, BAGGED | {"objective": "l1"}),
        (datasets.adult, BAGGED | {"pos_bagging_fraction": 0.9, "neg_bagging_fraction": 0.4}),
        (datasets.mq2008, BAGGED | {"bagging_by_query": True}),
        (housing, DART),
        (housing, DART | {"uniform_drop": True, "max_drop": 3, "skip_drop": 0.1}),
        (housing, DART | {"xgboost_dart_mode": True}),
        (housing, BAGGED | {"boosting": "rf", "objective": "l1"}),
        (datasets.adult, BAGGED | {"boosting": "rf"}),
    ],
    ids=parity.case_name,
)
def test_the_same_model(load, params):
    parity.check(load, params)


@pytest.mark.parametrize("load", [housing, datasets.adult])
def test_goss_is_no_worse(load):
    parity.check_over_seeds(load(), {"data_sample_strategy": "goss"})


def check_alike(work):
    """`work(library)` must give the same numbers with either library."""
    np.testing.assert_allclose(work(leafwise), work(lightgbm), rtol=1e-4, atol=1e-5)


def part(data, rows):
    return replace(data, X_train=data.X_train[rows], y_train=data.y_train[rows])


@pytest.mark.parametrize("params", [{}, BAGGED, DART], ids=parity.case_name)
def test_continuing_a_lightgbm_model_on_other_rows(params, tmp_path):
    data, path = housing(), tmp_path / "first.txt"
    parity.fit(lightgbm, part(data, slice(0, None, 2)), params, 5).save_model(path)
    rest = part(data, slice(1, None, 2))
    check_alike(lambda lib: parity.fit(lib, rest, params, 8, init_model=path).predict(rest.X_train))


def test_continuing_on_a_frame_with_other_categories():
    data = housing()
    first = parity.fit(lightgbm, data, {}, 5)
    column = data.X_train["ocean_proximity"]
    reordered = column.cat.set_categories(column.cat.categories[:0:-1])
    other = replace(data, X_train=data.X_train.assign(ocean_proximity=reordered))
    start = leafwise.Booster(model_str=first.model_to_string())
    booster = parity.fit(leafwise, other, {}, 5, init_model=start)
    np.testing.assert_allclose(
        booster.predict(data.X_test, num_iteration=5), first.predict(data.X_test)
    )
    assert parity.held_out_loss(booster, data, {}) < 0.8 * parity.held_out_loss(first, data, {})


@pytest.mark.parametrize(
    ("load", "params"),
    [(housing, {"lambda_l2": 3}), (datasets.binary_example, {})],
    ids=parity.case_name,
)
def test_refit(load, params):
    data = load()

    def refitted(library):
        # LightGBM's refit forgets the start score.
        from_zero = params | {"boost_from_average": False}
        booster = parity.fit(library, part(data, slice(0, None, 2)), from_zero, 5)
        return booster.refit(data.X_train, data.y_train, 0.5).predict(data.X_train[::2])

    check_alike(refitted)


def test_a_refit_of_linear_trees_is_no_worse():
    data = housing()
    first = parity.compare(part(data, slice(0, None, 2)), {"linear_tree": True}, 30)
    refitted = (fit.refit(data.X_train, data.y_train) for fit in (first.ours, first.theirs))
    parity.check_losses([parity.Comparison(data, {}, *refitted)])


def test_rollback_and_parameter_changes():
    data = housing()

    def steered(library):
        rows = library.Dataset(data.X_train, data.y_train, params={"feature_pre_filter": False})
        booster = library.Booster(parity.REFERENCE | BAGGED, rows)
        for change in [
            {"learning_rate": 0.3},
            {"bagging_fraction": 0.9, "num_leaves": 9},
            {"feature_fraction": 0.6, "min_data_in_leaf": 200},
        ]:
            booster.reset_parameter(change)
            for _ in range(3):
                booster.update()
            booster.rollback_one_iter()
        return booster.predict(data.X_train)

    check_alike(steered)


def test_early_stopping():
    data = datasets.binary_example()

    def stopped(library):
        rows = library.Dataset(data.X_train, data.y_train)
        params = parity.REFERENCE | data.params | {"metric": ["auc", "binary_logloss"]}
        valid = [rows.create_valid(data.X_test, data.y_test)]
        stop = library.early_stopping(3, verbose=False, min_delta=[0.004, 0.0])
        booster = library.train(params, rows, 100, valid, callbacks=[stop])
        return [booster.best_iteration, *booster.best_score["valid_0"].values()]

    check_alike(stopped)


def test_a_subset_keeps_its_parents_bins():
    data = housing()

    def on_subset(library):
        rows = library.Dataset(data.X_train, data.y_train).subset(list(range(0, 16_000, 3)))
        return library.train(parity.REFERENCE, rows, 5).predict(data.X_train[:16_000:3])

    check_alike(on_subset)


@pytest.mark.parametrize("load", [datasets.binary_example, datasets.mq2008])
def test_cross_validation(load):
    data = load()

    def curves(library):
        rows = library.Dataset(data.X_train, data.y_train, **data.train_fields)
        result = library.cv(parity.REFERENCE | data.params, rows, 4, nfold=3)
        return [curve for name, curve in result.items() if name.endswith("-mean")]

    check_alike(curves)


def test_rare_positives_beat_the_base_rate():
    data = datasets.french_motor_claims()
    claims = (data.y_train * data.train_fields["weight"]).round()
    X, y = data.X_train[::5], claims[::5] >= 3
    assert 0 < y.mean() < 3e-4
    rare = datasets.Split(X, y, X, y, {"objective": "binary"})
    base = -(y.mean() * np.log(y.mean()) + (1 - y.mean()) * np.log(1 - y.mean()))
    ours, theirs = parity.compare(rare, {}, 20).losses
    assert ours < base < theirs
