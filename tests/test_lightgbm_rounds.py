"""Sampling, DART, forests and the ways to steer a fit, against LightGBM."""

from dataclasses import replace

import lightgbm
import numpy as np
import pytest

import leafwise
import parity

pytestmark = parity.on_all_problems

BAGGED = {"bagging_fraction": 0.7, "bagging_freq": 2}
DART = {"boosting": "dart", "drop_rate": 0.2}


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        ("regression", BAGGED | {"seed": 11, "feature_fraction": 0.7}),
        ("regression", BAGGED | {"objective": "l1"}),
        ("binary", BAGGED | {"pos_bagging_fraction": 0.9, "neg_bagging_fraction": 0.4}),
        ("ranking", BAGGED | {"bagging_by_query": True}),
        ("regression", DART),
        ("regression", DART | {"uniform_drop": True, "max_drop": 3, "skip_drop": 0.1}),
        ("regression", DART | {"xgboost_dart_mode": True}),
        ("regression", BAGGED | {"boosting": "rf", "objective": "l1"}),
        ("binary", BAGGED | {"boosting": "rf"}),
    ],
    ids=parity.case_name,
)
def test_the_same_model(problems, kind, params):
    parity.check_same_model(getattr(problems, kind)(), params)


@pytest.mark.parametrize("kind", ["regression", "binary"])
def test_goss_is_no_worse(problems, kind):
    parity.check_no_worse(getattr(problems, kind), {"data_sample_strategy": "goss"})


def check_alike(work):
    """`work(library)` must give the same numbers with either library."""
    np.testing.assert_allclose(work(leafwise), work(lightgbm), rtol=1e-4, atol=1e-5)


def part(data, rows):
    return replace(data, X_train=data.X_train[rows], y_train=data.y_train[rows])


@pytest.mark.parametrize("params", [{}, BAGGED, DART], ids=parity.case_name)
def test_continuing_a_lightgbm_model_on_other_rows(problems, params, tmp_path):
    data, path = problems.regression(), tmp_path / "first.txt"
    parity.fit(lightgbm, part(data, slice(0, None, 2)), params, 5).save_model(path)
    rest = part(data, slice(1, None, 2))
    check_alike(lambda lib: parity.fit(lib, rest, params, 8, init_model=path).predict(rest.X_train))


def test_continuing_on_a_frame_with_other_categories(problems):
    data = problems.regression()
    first = parity.fit(lightgbm, data, {}, 5)
    column = data.X_train.iloc[:, -1]
    reordered = column.cat.set_categories(column.cat.categories[:0:-1])
    other = replace(data, X_train=data.X_train.assign(**{column.name: reordered}))
    start = leafwise.Booster(model_str=first.model_to_string())
    booster = parity.fit(leafwise, other, {}, 5, init_model=start)
    np.testing.assert_allclose(
        booster.predict(data.X_test, num_iteration=5), first.predict(data.X_test)
    )
    assert parity.held_out_loss(booster, data, {}) < 0.85 * parity.held_out_loss(first, data, {})


@pytest.mark.parametrize(
    ("kind", "params"),
    [("regression", {"lambda_l2": 3}), ("dense_binary", {})],
    ids=parity.case_name,
)
def test_refit(problems, kind, params):
    data = getattr(problems, kind)()

    def refitted(library):
        # LightGBM's refit forgets the start score.
        from_zero = params | {"boost_from_average": False}
        booster = parity.fit(library, part(data, slice(0, None, 2)), from_zero, 5)
        return booster.refit(data.X_train, data.y_train, 0.5).predict(data.X_train[::2])

    check_alike(refitted)


def test_a_refit_of_linear_trees_is_no_worse(problems):
    def loss(library, data):
        first = parity.fit(library, part(data, slice(0, None, 2)), {"linear_tree": True}, 30)
        return parity.held_out_loss(first.refit(data.X_train, data.y_train), data, {})

    splits = map(problems.regression, range(4))
    parity.check_losses([(loss(leafwise, data), loss(lightgbm, data)) for data in splits])


def test_rollback_and_parameter_changes(problems):
    data = problems.regression()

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


def test_early_stopping(problems):
    data = problems.dense_binary()

    def stopped(library):
        rows = library.Dataset(data.X_train, data.y_train)
        params = parity.REFERENCE | data.params | {"metric": ["auc", "binary_logloss"]}
        valid = [rows.create_valid(data.X_test, data.y_test)]
        stop = library.early_stopping(3, verbose=False, min_delta=[0.004, 0.0])
        booster = library.train(params, rows, 100, valid, callbacks=[stop])
        return [booster.best_iteration, *booster.best_score["valid_0"].values()]

    check_alike(stopped)


def test_a_subset_keeps_its_parents_bins(problems):
    data = problems.regression()

    def on_subset(library):
        rows = library.Dataset(data.X_train, data.y_train).subset(list(range(0, 4000, 3)))
        return library.train(parity.REFERENCE, rows, 5).predict(data.X_train[:4000:3])

    check_alike(on_subset)


@pytest.mark.parametrize("kind", ["dense_binary", "ranking"])
def test_cross_validation(problems, kind):
    data = getattr(problems, kind)()

    def curves(library):
        rows = library.Dataset(data.X_train, data.y_train, **data.train_fields)
        # LightGBM's ranking metrics depend on the order of rows with equal scores.
        result = library.cv(parity.REFERENCE | data.params | {"metric": "l2"}, rows, 4, nfold=3)
        return [curve for name, curve in result.items() if name.endswith("-mean")]

    check_alike(curves)
