"""Default fits on every real set, with and without sampling, against LightGBM's."""

from dataclasses import replace
from functools import cache

import pytest

import datasets
import parity

SAMPLED = {"bagging_fraction": 0.7, "bagging_freq": 1, "feature_fraction": 0.8}
CASES = [(load, sampled) for load in datasets.LIGHTGBM_SETS for sampled in (False, True)]
MOST_ROWS = 60_000


@cache
def comparison(load, sampled):
    data = load()
    if len(data.y_train) > MOST_ROWS:
        step = len(data.y_train) // MOST_ROWS + 1
        fields = {k: v[::step] if k == "weight" else v for k, v in data.train_fields.items()}
        data = replace(
            data, X_train=data.X_train[::step], y_train=data.y_train[::step], train_fields=fields
        )
    return parity.compare(data, SAMPLED if sampled else {})


@pytest.mark.parametrize(("load", "sampled"), CASES, ids=parity.case_name)
def test_the_same_model(load, sampled):
    comparison(load, sampled).check()


def test_most_first_trees_have_the_very_same_splits():
    different = [case for case in CASES if not comparison(*case).has_same_structure()]
    assert len(different) <= 0.2 * len(CASES), different
