"""`drift`: what it measures, and that the counts behind it go wherever the model does."""

import pickle
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import leafwise as lgb
import leafwise.xgboost as xgb

PARAMS = {"num_leaves": 4, "verbosity": -1}
FIXTURES = Path(__file__).parent / "fixtures"


def sample(rows, seed):
    rng = np.random.default_rng(seed)
    columns = {
        "size": rng.normal(size=rows),
        "count": rng.poisson(0.5, rows),
        "gaps": np.where(rng.random(rows) < 0.2, np.nan, rng.exponential(size=rows)),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 365, rows), "D"),
        "colour": rng.choice(["red", "green", "blue"], rows, p=[0.6, 0.3, 0.1]),
        "shop": [f"shop {number}" for number in rng.geometric(0.01, rows)],
        "constant": 1.0,
    }
    return pd.DataFrame(columns)


TRAIN, FRESH = sample(4000, 0), sample(1000, 1)


def fit(data=TRAIN, params=(), **options):
    rows = lgb.Dataset(data, np.arange(data.shape[0]) % 7, **options)
    return lgb.train(PARAMS | dict(params), rows, 1)


def drift(model, data):
    return model.drift(data).set_index("feature")


def psi(old, new):
    old, new = (pd.Series(each).value_counts(normalize=True) for each in (old, new))
    return ((new - old) * np.log(new / old)).sum()


@pytest.mark.parametrize(
    "params",
    [{}, {"use_missing": False}, {"zero_as_missing": True}, {"target_statistics": True}],
    ids=str,
)
def test_the_training_rows_have_none_and_a_fresh_sample_little(params):
    booster = fit(params=params)
    same = booster.drift(TRAIN)
    assert list(same.columns) == ["feature", "psi", "missing", "unseen"]
    assert list(same["feature"]) == list(TRAIN.columns)
    assert same["psi"].max() == same["unseen"].max() == 0
    assert_allclose(same["missing"], TRAIN.isna().mean())
    assert booster.drift(FRESH)["psi"].max() < 0.04


def test_psi_is_that_of_deciles_and_of_categories():
    new = FRESH.assign(size=FRESH["size"] + 0.5, colour=np.resize(["red", "green", "blue"], 1000))
    found = drift(fit(), new)["psi"]
    deciles = TRAIN["size"].quantile(np.arange(1, 10) / 10)
    expected = psi(*(np.digitize(each["size"], deciles) for each in (TRAIN, new)))
    assert found["size"] == pytest.approx(expected, rel=0.1)
    assert found["colour"] == pytest.approx(psi(TRAIN["colour"], new["colour"]))
    assert found["gaps"] < 0.04


def test_missing_and_unseen_values_are_told_apart():
    colour = np.resize(np.array(["red", None, "pink", "pink"]), 1000)
    new = FRESH.assign(colour=colour, size=FRESH["size"].mask(FRESH.index < 100))
    found = drift(fit(), new.iloc[:, ::-1])
    assert found.loc["colour", ["missing", "unseen"]].tolist() == [0.25, 0.5]
    assert found.loc["size", ["missing", "unseen"]].tolist() == [0.1, 0]
    assert found["psi"][["colour", "size"]].between(0.25, 20).all()
    assert found["unseen"]["shop"] == pytest.approx((~new["shop"].isin(TRAIN["shop"])).mean())


@pytest.mark.parametrize(
    "dtype", ["int64", pd.CategoricalDtype(range(9))], ids=["codes", "declared"]
)
def test_a_rare_category_was_seen_and_one_that_was_only_declared_was_not(dtype, tmp_path):
    train = pd.DataFrame({"code": [0, 2, 4] * 100 + [6]}).astype(dtype)
    new = pd.DataFrame({"code": [0, 3, 6, 8, 6]}).astype(dtype)
    lgb.Dataset(train, np.arange(301), categorical_feature=[0]).save_binary(tmp_path / "rows")
    booster = lgb.train(PARAMS, lgb.Dataset(tmp_path / "rows"), 1)
    assert booster.drift(new)["unseen"].tolist() == [0.4]


def test_the_counts_are_those_of_the_rows_that_were_trained_on():
    whole = lgb.Dataset(TRAIN, TRAIN["size"], free_raw_data=False)
    first = lgb.train(PARAMS, whole, 1, keep_training_booster=True)
    chosen = TRAIN[(TRAIN["size"] > 0) & (TRAIN["colour"] != "blue")]
    referring = lgb.Dataset(chosen, chosen["size"], reference=whole)
    models = [lgb.train(PARAMS, data, 1) for data in (whole.subset(chosen.index), referring)]
    models.append(lgb.train(PARAMS, lgb.Dataset(chosen, chosen["size"]), 1, init_model=first))
    first.update(referring)
    for booster in [*models, first]:
        assert booster.drift(chosen)["psi"].max() == 0
        found = drift(booster, TRAIN)
        assert found["psi"]["size"] > 1
        assert found["unseen"]["colour"] == (TRAIN["colour"] == "blue").mean()


def test_sparse_rows_count_as_their_dense_form():
    train, new = (scipy.sparse.random(3000, 30, each, "csr", rng=0) for each in (0.05, 0.4))
    expected = fit(train.toarray()).drift(new.toarray())
    assert expected["psi"].min() > 0.5
    for data in (new, new.tocsc()):
        assert_frame_equal(fit(train).drift(data, num_threads=3), expected)


def test_the_counts_survive_files_pickles_refits_and_the_automatic_mode(tmp_path):
    expected, y = fit().drift(FRESH), TRAIN["size"]
    estimator = lgb.LGBMRegressor(n_estimators=1).fit(TRAIN, y).save_model(tmp_path / "model")
    for model in (
        lgb.LGBMRegressor().load_model(tmp_path / "model"),
        pickle.loads(pickle.dumps(estimator)),
        fit().refit(FRESH, FRESH["size"]),
        fit(params={"num_threads": 3}),
    ):
        assert_frame_equal(model.drift(FRESH), expected, check_exact=True)
    automatic = lgb.auto(TRAIN[:100], y[:100], effort="quick", verbosity=-1)
    assert automatic.drift(TRAIN[:100])["psi"].max() == 0


def test_xgboosts_interface_and_files_keep_the_counts():
    model = xgb.XGBRegressor(n_estimators=1, max_depth=2).fit(TRAIN, TRAIN["size"])
    assert model.drift(TRAIN)["psi"].max() < 1e-4
    loaded = xgb.Booster(model_file=model.get_booster().save_raw())
    assert_frame_equal(loaded.drift(FRESH), model.drift(FRESH))
    marked = xgb.XGBRegressor(n_estimators=1, missing=0).fit(TRAIN[["count"]], TRAIN["size"])
    assert marked.drift(FRESH[["count"]])["missing"][0] == (FRESH["count"] == 0).mean()


def test_the_counts_take_little_of_a_file():
    text = fit(np.random.default_rng(0).normal(size=(1000, 100))).model_to_string()
    assert len(text[text.index('"counts"') :].partition("\n")[0]) < 100 * 160


def test_a_model_without_counts_says_why():
    X, y = TRAIN[["size"]], TRAIN["size"]
    theirs = lightgbm.train(PARAMS, lightgbm.Dataset(X, y), 1).model_to_string()
    for text in (theirs, (FIXTURES / "calibrated_poisson_1.txt").read_text()):
        with pytest.raises(lgb.LightGBMError, match="LightGBM, XGBoost or an earlier leafwise"):
            lgb.Booster(model_str=text).drift(X)
    with pytest.raises(xgb.core.XGBoostError, match="gblinear"):
        xgb.XGBRegressor(booster="gblinear", n_estimators=1).fit(X, y).drift(X)
    with pytest.raises(lgb.LightGBMError, match="at least one row"):
        fit().drift(TRAIN[:0])


@pytest.mark.parametrize(
    "damage", [('"rows":4000', '"rows":9'), ('"numerical":[[0', '"numerical":[[7')]
)
def test_damaged_counts_are_refused(damage):
    with pytest.raises(lgb.LightGBMError, match="counts of the training rows are damaged"):
        lgb.Booster(model_str=fit().model_to_string().replace(*damage))
