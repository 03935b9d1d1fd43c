"""Habits from LightGBM 3, XGBoost and CatBoost draw messages that say what to write instead."""

import inspect

import pytest

import leafwise as lgb
import leafwise.xgboost as xgb

STOP = [lgb.early_stopping(2)]


@pytest.mark.parametrize(
    ("call", "fix"),
    [
        (lambda X, y: lgb.train({"early_stopping": 2}, lgb.Dataset(X, y)), "validation_fraction"),
        (lambda X, y: lgb.train({}, lgb.Dataset(X, y), callbacks=STOP), "valid_sets to train"),
        (lambda X, y: lgb.LGBMRegressor(early_stopping_rounds=2).fit(X, y), "eval_set to fit"),
        (lambda X, y: xgb.XGBRegressor(early_stopping_rounds=2).fit(X, y), "eval_set="),
        (
            lambda X, y: lgb.LGBMRegressor(metric="None").fit(
                X, y, eval_set=[(X[:9], y[:9])], callbacks=STOP
            ),
            "set metric",
        ),
    ],
)
def test_early_stopping_with_nothing_to_watch(regression_data, call, fix):
    with pytest.raises(ValueError, match=fix):
        call(*regression_data)


@pytest.mark.parametrize(
    ("function", "keyword", "fix"),
    [
        (lgb.LGBMRegressor().fit, "early_stopping_rounds", "constructor.*lgb.early_stopping"),
        (lgb.LGBMClassifier().fit, "verbose", "lgb.log_evaluation"),
        (lgb.LGBMRanker().fit, "cat_features", "use categorical_feature"),
        (lgb.LGBMModel().fit, "validation_fraction", "give validation_fraction to the constructor"),
        (lgb.LGBMRegressor().fit, "depth", "give max_depth to the constructor"),
        (lgb.LeafwiseRegressor().fit, "eval_set", "stops early by itself"),
        (xgb.XGBClassifier().fit, "early_stopping_rounds", "constructor"),
        (xgb.XGBRanker().fit, "eval_metric", "constructor"),
        (lgb.train, "early_stopping_rounds", "put it in params"),
        (lgb.train, "evals_result", "lgb.record_evaluation"),
        (lgb.train, "num_leaves", "put num_leaves in params"),
        (lgb.cv, "fobj", 'as "objective"'),
        (lgb.cv, "nonsense", "'nonsense'$"),
    ],
)
def test_a_misplaced_keyword(function, keyword, fix):
    with pytest.raises(TypeError, match=fix) as error:
        function(None, None, **{keyword: 1})
    assert f"unexpected keyword argument '{keyword}'" in str(error.value)


def test_tools_still_see_the_arguments():
    assert inspect.getfullargspec(lgb.train).args[:2] == ["params", "train_set"]
    assert "sample_weight" in inspect.getfullargspec(lgb.LGBMRegressor().fit).args


@pytest.mark.parametrize(
    ("estimator", "name", "fix"),
    [
        (lgb.LGBMRegressor, "iterations", "CatBoost's name for num_iterations"),
        (lgb.LGBMRegressor, "l2_leaf_reg", "CatBoost's name for lambda_l2"),
        (lgb.LGBMRegressor, "od_type", "set early_stopping_round"),
        (xgb.XGBRegressor, "depth", "XGBoost calls it max_depth"),
        (xgb.XGBRegressor, "rsm", "XGBoost calls it colsample_bylevel"),
    ],
)
def test_catboosts_names(regression_data, estimator, name, fix):
    with pytest.warns(UserWarning, match=fix):
        estimator(n_estimators=1, **{name: 1}).fit(*regression_data)


def test_catboosts_values(regression_data):
    with pytest.raises(lgb.LightGBMError, match="write objective=binary"):
        lgb.train({"objective": "Logloss"}, lgb.Dataset(*regression_data))
    with pytest.raises(lgb.LightGBMError, match="device_type=gpu"):
        lgb.train({"task_type": "GPU"}, lgb.Dataset(*regression_data))


@pytest.mark.filterwarnings("error")
def test_names_that_lightgbm_shares_with_catboost_work(regression_data):
    params = {"num_trees": 3, "max_leaves": 2, "random_seed": 1, "colsample_bylevel": 0.9}
    booster = lgb.train(params, lgb.Dataset(*regression_data))
    assert [tree["num_leaves"] for tree in booster.dump_model()["tree_info"]] == [2, 2, 2]
