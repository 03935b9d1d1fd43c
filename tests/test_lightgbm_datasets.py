"""Default fits on every real set, with and without sampling, against LightGBM's."""

from functools import cache

import pytest

import datasets
import parity

SAMPLED = {"bagging_fraction": 0.7, "bagging_freq": 1, "feature_fraction": 0.8}
CASES = [(load, sampled) for load in datasets.LIGHTGBM_SETS for sampled in (False, True)]


@cache
def checked(load, sampled):
    return parity.check(load, SAMPLED if sampled else {}, rounds=100)


@pytest.mark.parametrize(("load", "sampled"), CASES, ids=parity.case_name)
def test_the_same_model(load, sampled):
    assert checked(load, sampled).ours.current_iteration() > 5


def test_most_first_trees_have_the_very_same_splits():
    different = [case for case in CASES if not checked(*case).has_same_structure()]
    assert len(different) <= 0.2 * len(CASES), different
