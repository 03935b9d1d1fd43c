"""`train` holds out rows for early stopping, as the estimators do."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import leafwise as lgb
from leafwise.cli import main

STOPPING = {"early_stopping_rounds": 2, "learning_rate": 0.8, "num_leaves": 4, "seed": 5}


def trees(booster):
    return booster.dump_model()["tree_info"]


def held_out(params, data, **options):
    """The dataset that a fit validates on last."""
    booster = lgb.train(
        params, data, 1, validation_fraction=0.2, keep_training_booster=True, **options
    )
    return booster.valid_sets[-1]


@pytest.mark.parametrize(
    ("estimator", "edges", "params"),
    [
        (lgb.LGBMRegressor, None, {}),
        (lgb.LGBMClassifier, [1], {"objective": "binary"}),
        (lgb.LGBMClassifier, [-1, 1], {"objective": "multiclass", "num_class": 3}),
        (lgb.LGBMRanker, [-1, 1], {"objective": "lambdarank"}),
    ],
)
def test_the_model_is_the_estimators(regression_data, estimator, edges, params):
    X, y = regression_data
    y = y if edges is None else np.digitize(y, edges)
    fields = {"group": [20] * 25} if estimator is lgb.LGBMRanker else {}
    expected = estimator(validation_fraction=0.3, **STOPPING).fit(X, y, **fields)
    booster = lgb.train(params | STOPPING, lgb.Dataset(X, y, **fields), validation_fraction=0.3)
    assert 0 < booster.best_iteration == expected.best_iteration_ < 90
    assert booster.best_score == expected.best_score_
    assert trees(booster) == trees(expected.booster_)


def test_params_and_the_command_take_it_too(regression_data, tmp_path):
    X, y = regression_data
    params = STOPPING | {"validation_fraction": 0.3, "verbosity": 0}
    expected = lgb.train(STOPPING, lgb.Dataset(X, y), validation_fraction=0.3)
    assert trees(lgb.train(params, lgb.Dataset(X, y, params=params))) == trees(expected)
    np.savetxt(tmp_path / "rows.csv", np.column_stack([y, X]), delimiter=",")
    params |= {"data": tmp_path / "rows.csv", "output_model": tmp_path / "model.txt"}
    assert main([f"{name}={value}" for name, value in params.items()]) == 0
    assert trees(lgb.Booster(model_file=tmp_path / "model.txt")) == trees(expected)


def test_two_classes_keep_their_shares_under_a_custom_objective(regression_data):
    y = np.repeat([0, 1], [490, 10])

    def objective(scores, data):
        return scores - data.get_label(), np.ones_like(scores)

    for seed in range(5):
        params = {"objective": objective, "seed": seed, "verbosity": -1}
        labels = held_out(params, lgb.Dataset(regression_data[0], y)).get_label()
        assert np.bincount(labels.astype(int)).tolist() == [98, 2]


def test_it_joins_the_other_sets_and_leaves_the_dataset_whole(regression_data):
    X, y = regression_data
    data, other = lgb.Dataset(X, y), lgb.Dataset(X[:50], y[:50])
    booster = lgb.train(
        {}, data, 2, [data, other], validation_fraction=0.2, keep_training_booster=True
    )
    assert list(booster.best_score) == ["training", "valid_1", "valid_2"]
    parts = booster.train_set.used_indices, booster.valid_sets[-1].used_indices
    assert sorted(parts[0] + parts[1]) == list(range(data.num_data())) == list(range(500))
    errors = (booster.predict(X) - y) ** 2
    assert booster.best_score["training"]["l2"] == pytest.approx(errors[parts[0]].mean())
    assert booster.best_score["valid_2"]["l2"] == pytest.approx(errors[parts[1]].mean())


def test_a_continued_fit_holds_out_the_same_rows(regression_data):
    X, y = regression_data

    def fit(rounds, init=None):
        data = lgb.Dataset(X, y, init_score=X[:, 0])
        return lgb.train({"seed": 1}, data, rounds, init_model=init, validation_fraction=0.2)

    assert_array_equal(fit(2, fit(2)).predict(X, init_score=y), fit(4).predict(X, init_score=y))


def test_other_fits_say_that_they_hold_nothing_out(regression_data):
    params, data = {"validation_fraction": 0.2}, lgb.Dataset(*regression_data)
    with pytest.warns(UserWarning, match="validation_fraction has no effect here"):
        lgb.cv(params, data, 1, nfold=2, stratified=False)
    with pytest.warns(UserWarning, match="validation_fraction has no effect here"):
        lgb.Booster(params, data).update()
