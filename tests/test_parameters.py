"""Every parameter of LightGBM is known, with its aliases, default, precedence and seeds."""

import re
import warnings

import lightgbm
import numpy as np
import pytest

import leafwise
from leafwise import _native

ALIASES = lightgbm.basic._ConfigAliases._get_all_param_aliases()


def listed(library, params, data):
    """The parameters that a model file records, as text."""
    booster = library.train(params | {"verbosity": -1, "num_threads": 1}, library.Dataset(*data), 1)
    return dict(re.findall(r"(?m)^\[(\w+): (.*)\]$", booster.model_to_string()))


def test_every_name_and_alias_of_lightgbm_is_known():
    ours = {name: [name, *aliases] for name, aliases, _ in _native.parameter_table()}
    assert len(ALIASES) > 130
    for name, theirs in ALIASES.items():
        assert ours[name] == list(dict.fromkeys(theirs))
        default = _native.Params({})[name]
        for alias in theirs:
            parsed = _native.Params({alias: default})
            assert (parsed[name], parsed.warnings) == (default, [])


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"seed": 42},
        {"random_state": -7, "bagging_seed": 5},
        {"max_depth": 3},
        {"eta": 0.2, "shrinkage_rate": 0.3, "num_leaf": 5, "max_leaf": 6, "max_leaves": 7},
        {"boosting": "GOSS", "objective": "MAE", "metric": "MSE,mean_squared_error,l2_root"},
        {"objective": "xentropy", "metric": "None"},
        {"mc": [1, 0, -1], "mc_method": "advanced", "colsample_bynode": 0.5},
        {"path_smooth": "2.5", "min_data": "1", "extra_trees": "+", "eval_at": [5, 1]},
        {"interaction_constraints": [[0, 1], [2]], "feature_contri": "1,0.5,2"},
    ],
    ids=str,
)
def test_parameters_resolve_as_in_lightgbm(params, binary_data):
    ours, theirs = (listed(library, params, binary_data) for library in (leafwise, lightgbm))
    assert ours == theirs


def trees(params, data):
    text = leafwise.train(params, leafwise.Dataset(*data), 5).model_to_string()
    return text[text.index("Tree=0") : text.index("end of trees")]


@pytest.mark.parametrize(
    "params",
    [
        {"deterministic": True, "force_col_wise": True, "two_round": True},
        {"force_row_wise": True, "is_enable_sparse": False, "precise_float_parser": True},
        {"use_quantized_grad": True, "num_grad_quant_bins": 8, "stochastic_rounding": False},
        {"tree_learner": "voting", "top_k": 2, "gpu_use_dp": True, "local_listen_port": 1},
        {"num_machines": 1, "machine_list_file": "absent.txt"},
    ],
    ids=str,
)
def test_implementation_choices_change_nothing(params, regression_data):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert trees(params, regression_data) == trees({}, regression_data)


@pytest.mark.parametrize(
    ("params", "fix"),
    [
        ({"num_leafs": 4}, "did you mean num_leaves"),
        ({"subsample": 0.3}, "set bagging_freq"),
        ({"alpha": 5}, "lambda_l1"),
        ({"gamma": 5}, "min_gain_to_split"),
        ({"top_rate": 0.5}, "data_sample_strategy=goss"),
    ],
    ids=str,
)
def test_an_ineffective_parameter_draws_one_warning_with_the_fix(params, fix, regression_data):
    with pytest.warns(UserWarning, match=fix) as caught:
        model = trees(params, regression_data)
    assert len(caught) == 1
    assert model == trees({}, regression_data)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"num_leaves": 2**32 + 8}, "num_leaves must be"),
        ({"learning_rate": np.nan}, "learning_rate must be a finite number"),
        ({"subsample": 0}, "bagging_fraction"),
        ({"objective": "no_such_loss"}, "objective must be one of"),
        ({"num_machines": 2}, "num_machines.*Dask"),
        ({"machines": "left:1,right:1"}, "machines.*Dask"),
    ],
    ids=str,
)
def test_an_impossible_parameter_is_refused_by_name(params, message, regression_data):
    with pytest.raises(leafwise.basic.LightGBMError, match=message):
        trees(params, regression_data)


def test_features_in_no_interaction_group_draw_one_warning(regression_data):
    with pytest.warns(UserWarning, match="leaves out feature 'Column_0' and 1 more") as caught:
        trees({"interaction_constraints": [[1]]}, regression_data)
    assert len(caught) == 1
