"""Every parameter that shapes bins or a single tree, against LightGBM."""

import json
from dataclasses import replace

import pandas as pd
import pytest

import parity

pytestmark = parity.on_all_problems

MONOTONE = {"monotone_constraints": [0, 0, 1, 0, 0, -1, 0, 1, 0]}


@pytest.mark.parametrize(
    "params",
    [
        {"lambda_l1": 5, "lambda_l2": 20},
        {"min_gain_to_split": 2},
        {"max_depth": 4},
        {"num_leaves": 100, "min_data_in_leaf": 50},
        {"path_smooth": 30},
        {"max_delta_step": 0.5},
        {"feature_contri": [1, 1, 0.5, 1, 2, 1, 1, 0.2, 1]},
        {"feature_fraction": 0.8, "feature_fraction_bynode": 0.6},
        {"extra_trees": True, "enable_bundle": False},
        MONOTONE,
        MONOTONE | {"monotone_constraints_method": "intermediate"},
        MONOTONE | {"monotone_penalty": 2},
        {"interaction_constraints": [[0, 1, 8], [2, 3, 7], [4, 5, 6, 7]]},
        {"cegb_penalty_split": 0.001, "cegb_tradeoff": 0.5},
        {"cegb_penalty_feature_coupled": [100, 50, 300, 20, 20, 20, 20, 500, 10]},
        {"cegb_penalty_feature_lazy": [0.01] * 9},
        {"max_bin": 1000},
        {"max_bin_by_feature": [40, 80, 300, 16, 16, 16, 16, 64, 8]},
        {"min_data_in_bin": 50, "bin_construct_sample_cnt": 3000},
        {"use_missing": False},
        {"zero_as_missing": True},
        {"max_cat_to_onehot": 8},
    ],
    ids=parity.case_name,
)
def test_the_same_regression_model(problems, params):
    parity.check_same_model(problems.regression(), params)


@pytest.mark.parametrize(
    "params",
    [
        {"cat_smooth": 1, "cat_l2": 1, "min_data_per_group": 10, "max_cat_threshold": 4},
        {"min_sum_hessian_in_leaf": 30},
        {"zero_as_missing": True},
        {"extra_trees": True, "enable_bundle": False},
    ],
    ids=parity.case_name,
)
def test_the_same_classifier(problems, params):
    parity.check_same_model(problems.binary(), params)


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        ("regression", {}),
        ("regression", {"linear_lambda": 5, "bagging_fraction": 0.7, "bagging_freq": 1}),
        ("dense_binary", {}),
    ],
    ids=parity.case_name,
)
def test_the_same_linear_trees(problems, kind, params):
    data = getattr(problems, kind)()
    # With missing values, LightGBM fits even the leaves that have too few complete rows.
    frame = pd.DataFrame(data.X_train)
    filled = frame.fillna(frame.median(numeric_only=True))
    parity.check_same_model(replace(data, X_train=filled), params | {"linear_tree": True})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "forcedsplits_filename",
            {"feature": 7, "threshold": 3.0, "left": {"feature": 2, "threshold": 20}},
        ),
        ("forcedbins_filename", [{"feature": 7, "bin_upper_bound": [2, 4, 6]}]),
    ],
)
def test_forced_splits_and_bins(problems, name, content, tmp_path):
    path = tmp_path / "forced.json"
    path.write_text(json.dumps(content))
    parity.check_same_model(problems.regression(), {name: str(path)})


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        ("regression", MONOTONE | {"monotone_constraints_method": "advanced"}),
        ("regression", {"num_leaves": 60, "histogram_pool_size": 0.1}),
        ("binary", {"linear_tree": True}),
        ("binary", {"extra_trees": True}),
    ],
    ids=parity.case_name,
)
def test_other_trees_are_no_worse(problems, kind, params):
    parity.check_no_worse(getattr(problems, kind), params)
