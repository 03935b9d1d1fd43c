"""`Dataset`: lazy construction, fields, subsets and references, beside LightGBM's."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import leafwise as lgb

QUIET = {"verbose": -1}
FIELDS = ("label", "weight", "group", "position", "init_score")


def test_fields_come_back_as_from_lightgbm(ranking_data, rng):
    X, y, group = ranking_data
    given = {
        "weight": rng.uniform(size=500).tolist(),
        "group": group.tolist(),
        "position": np.arange(500) % 20,
        "init_score": rng.normal(size=(500, 3)),
    }
    ours, theirs = (each.Dataset(X, y, params=QUIET, **given) for each in (lgb, lightgbm))
    assert ours.get_weight() is given["weight"]
    ours.construct(), theirs.construct()
    for name in FIELDS:
        dtype = np.float64 if name == "label" else theirs.get_field(name).dtype
        assert ours.get_field(name).dtype == dtype
        np.testing.assert_array_equal(ours.get_field(name), theirs.get_field(name))
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))
    assert ours.get_feature_name() == ours.feature_name == theirs.feature_name
    assert [ours.feature_num_bin(i) for i in range(3)] == [
        theirs.feature_num_bin(i) for i in range(3)
    ]
    assert (ours.num_data(), ours.num_feature(), ours.data) == (500, 3, None)
    assert ours.set_weight(None).get_weight() is None


MISUSES = {
    "num_data before construct": lambda lgb, X, y: lgb.Dataset(X, y).num_data(),
    "names before construct": lambda lgb, X, y: lgb.Dataset(X, y).get_feature_name(),
    "field before construct": lambda lgb, X, y: lgb.Dataset(X, y).get_field("label"),
    "freed data": lambda lgb, X, y: lgb.Dataset(X, y).construct().get_data(),
    "late categoricals": lambda lgb, X, y: (
        lgb.Dataset(X, y).construct().set_categorical_feature([0])
    ),
    "late reference": lambda lgb, X, y: lgb.Dataset(X, y).construct().set_reference(lgb.Dataset(X)),
    "vector": lambda lgb, X, y: lgb.Dataset(y, y).construct(),
    "object": lambda lgb, X, y: lgb.Dataset(object(), y).construct(),
    "reference": lambda lgb, X, y: lgb.Dataset(X, y, reference=X).construct(),
    "empty frame": lambda lgb, X, y: lgb.Dataset(pd.DataFrame(X[:0]), y[:0]).construct(),
    "short label": lambda lgb, X, y: lgb.Dataset(X, y[1:]).construct(),
    "scalar label": lambda lgb, X, y: lgb.Dataset(X, 1.0).construct(),
    "text label": lambda lgb, X, y: lgb.Dataset(X, pd.Series(["a"] * len(y))).construct(),
    "matrix weight": lambda lgb, X, y: lgb.Dataset(X, y, weight=X).construct(),
    "names": lambda lgb, X, y: lgb.Dataset(X, y, feature_name=["a"]).construct(),
    "same names": lambda lgb, X, y: lgb.Dataset(X, y, feature_name=list("aab")).construct(),
    "categorical": lambda lgb, X, y: lgb.Dataset(X, y, categorical_feature=["z"]).construct(),
    "no file": lambda lgb, X, y: lgb.Dataset("no such file.csv").construct(),
    "subset": lambda lgb, X, y: lgb.Dataset(X, y).subset([0, 500]).construct(),
    "bins": lambda lgb, X, y: lgb.Dataset(X, y).construct().feature_num_bin(3),
    "joining": lambda lgb, X, y: lgb.Dataset(X, y).add_features_from(lgb.Dataset(X)),
    "max_bin": lambda lgb, X, y: lgb.train({"max_bin": 9}, lgb.Dataset(X, y).construct()),
    "parameter type": lambda lgb, X, y: lgb.Dataset(X, y, params={"max_bin": {}}).construct(),
}


@pytest.mark.parametrize("misuse", MISUSES.values(), ids=MISUSES)
def test_misuse_raises_what_lightgbm_raises(regression_data, misuse):
    with pytest.raises(Exception) as theirs:
        misuse(lightgbm, *regression_data)
    expected = lgb.LightGBMError if theirs.type is lightgbm.basic.LightGBMError else theirs.type
    with pytest.raises(TypeError if expected is AttributeError else expected):
        misuse(lgb, *regression_data)


def test_training_parameters_shape_the_bins(regression_data):
    data = lgb.Dataset(*regression_data, params={"max_bin": 40}, free_raw_data=False)
    lgb.train({}, data, 1)
    assert data.feature_num_bin(0) == 40
    valid = data.create_valid(*regression_data)
    for bins in (10, 20):
        booster = lgb.train({"max_bins": bins}, data, 1, [valid])
        assert data.feature_num_bin("Column_0") == valid.feature_num_bin(0) == bins
    assert data.get_params() == {"max_bins": 20}
    assert booster.params["max_bins"] == 20


def test_one_dictionary_serves_the_datasets_and_the_fit(regression_data):
    params = {"objective": lambda p, data: (p - data.get_label(), np.ones_like(p)), "metric": "l1"}
    training, valid = (lgb.Dataset(*regression_data, params=params) for _ in range(2))
    assert lgb.train(params, training, 30, valid).best_score["valid_0"]["l1"] < 1


def test_one_dataset_serves_fits_with_other_objectives(multiclass_data):
    data = lgb.Dataset(*multiclass_data)
    assert (
        lgb.train({"objective": "multiclass", "num_class": 3, "seed": 1}, data, 1).num_trees() == 3
    )
    assert lgb.train({"objective": "l1", "seed": 2}, data, 1).num_trees() == 1


@pytest.mark.parametrize("hold", [np.array, pd.DataFrame, scipy.sparse.csr_matrix])
def test_subset_takes_rows_fields_and_raw_data(ranking_data, hold):
    X, y, group = ranking_data
    whole = lgb.Dataset(hold(X), y, group=group, free_raw_data=False)
    part = whole.subset([45, 3, 2, 41]).construct()
    assert part.used_indices == [2, 3, 41, 45]
    assert part.get_ref_chain() == {part, whole}
    np.testing.assert_array_equal(part.get_label(), y[part.used_indices])
    np.testing.assert_array_equal(part.get_group(), [2, 2])
    assert type(part.get_data()) is type(whole.data)
    assert part.get_data().shape == (4, 3)
    with pytest.raises(TypeError, match="mask"):
        whole.subset(y > 0)


def test_a_subset_validates_another(regression_data):
    X, y = regression_data
    whole = lgb.Dataset(X, y)
    booster = lgb.train({"max_bin": 9}, whole.subset(range(400)), 3, whole.subset(range(400, 500)))
    assert whole.feature_num_bin(0) == 9
    error = np.mean((booster.predict(X[400:]) - y[400:]) ** 2)
    assert booster.best_score["valid_0"]["l2"] == pytest.approx(error)


def test_validation_set_binned_apart_is_binned_again_or_refused(regression_data):
    X, y = regression_data
    kept = lgb.Dataset(X[400:], y[400:], free_raw_data=False).construct()
    booster = lgb.train({}, lgb.Dataset(X[:400], y[:400]), 3, kept)
    error = np.mean((booster.predict(X[400:]) - y[400:]) ** 2)
    assert booster.best_score["valid_0"]["l2"] == pytest.approx(error)
    with pytest.raises(lgb.LightGBMError, match="reference=train_set"):
        lgb.train({}, lgb.Dataset(X, y), 3, lgb.Dataset(X[400:], y[400:]).construct())


def test_added_features_train_as_if_they_had_been_there(regression_data):
    X, y = regression_data
    left, right = (lgb.Dataset(p, y, free_raw_data=False).construct() for p in (X[:, :1], X[:, 1:]))
    np.testing.assert_array_equal(left.add_features_from(right).get_data(), X)
    expected = lgb.train({}, lgb.Dataset(X, y), 3).predict(X)
    np.testing.assert_array_equal(lgb.train({}, left, 3).predict(X), expected)


def test_binary_file_keeps_names_and_labels(regression_data, tmp_path):
    X, y = regression_data
    frame = pd.DataFrame({"a, b": X[:, 1], "sign": np.where(X[:, 0] > 0, "+", "-")})
    data = lgb.Dataset(frame, y).save_binary(tmp_path / "data.bin")
    loaded = lgb.Dataset(tmp_path / "data.bin")
    assert lgb.train({}, loaded, 3).model_to_string() == lgb.train({}, data, 3).model_to_string()
    assert loaded.pandas_categorical == [["+", "-"]]


def test_text_files_train_predict_and_refit(regression_data, tmp_path):
    X, y = regression_data
    frame, path = pd.DataFrame(X, columns=list("abc")), tmp_path / "rows.csv"
    pd.concat([pd.Series(y, name="y"), frame], axis=1).to_csv(path, index=False)
    booster = lgb.train({}, lgb.Dataset(path, params={"header": True}), 3)
    expected = lgb.train({}, lgb.Dataset(frame, y), 3).predict(X)
    np.testing.assert_array_equal(booster.predict(path, data_has_header=True), expected)
    np.testing.assert_array_equal(
        booster.refit(path, None).predict(X), booster.refit(X, y).predict(X)
    )
    np.savetxt(path, X, delimiter="\t")
    np.testing.assert_array_equal(booster.predict(str(path)), expected)


def test_positions_are_numbered_as_they_first_occur():
    data = lgb.Dataset(np.eye(5), position=[30, 4, 30, 12, 4], params={"verbosity": -1})
    assert data.construct().get_field("position").tolist() == [0, 1, 0, 2, 1]


def test_repeated_names_of_added_features_count_from_2(regression_data):
    def column():
        return lgb.Dataset(regression_data[0][:, :1], feature_name=["a"]).construct()

    joined = column().add_features_from(column()).add_features_from(column())
    assert joined.get_feature_name() == ["a", "D2_a", "D3_a"]
