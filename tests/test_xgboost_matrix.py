"""DMatrix and its kin."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import xgboost
from sklearn.datasets import dump_svmlight_file

import datasets
import leafwise.xgboost as xgb
from leafwise.xgboost.core import XGBoostError


def predictions(dtrain, params=None):
    return xgb.train({"max_depth": 3} | (params or {}), dtrain, 4).predict(dtrain)


def assert_same_matrix(ours, theirs):
    assert (ours.num_row(), ours.num_col()) == (theirs.num_row(), theirs.num_col())
    assert ours.num_nonmissing() == theirs.num_nonmissing()
    assert (ours.feature_names, ours.feature_types) == (theirs.feature_names, theirs.feature_types)
    np.testing.assert_allclose(ours.get_data().toarray(), theirs.get_data().toarray(), rtol=1e-6)
    for getter in ("get_label", "get_weight", "get_base_margin", "get_group"):
        np.testing.assert_allclose(getattr(ours, getter)(), getattr(theirs, getter)(), rtol=1e-6)


@pytest.fixture
def holes(regression_data):
    X, y = regression_data
    return np.where(X > 1, np.nan, X.round(1)), y


def test_every_way_to_say_missing_gives_one_model(holes):
    X, y = holes
    expected = predictions(xgb.DMatrix(X, y))
    rows, columns = np.nonzero(~np.isnan(X))
    sparse = scipy.sparse.coo_matrix((X[rows, columns], (rows, columns)), shape=X.shape)
    for data in (
        xgb.DMatrix(np.nan_to_num(X, nan=-999), y, missing=-999),
        xgb.DMatrix(np.nan_to_num(X, nan=np.inf), y, missing=np.inf),
        xgb.DMatrix(np.asfortranarray(X), y, missing=None),
        xgb.DMatrix(np.repeat(X, 2, axis=1)[:, ::2], list(y)),
        xgb.DMatrix(pd.DataFrame(X).astype("Float64"), pd.DataFrame(y)),
        xgb.DMatrix(pl.DataFrame(X).fill_nan(None), pl.Series(y)),
        xgb.QuantileDMatrix(X, y),
        *(xgb.DMatrix(sparse.asformat(layout), y) for layout in ("csr", "csc", "coo")),
    ):
        np.testing.assert_array_equal(predictions(data), expected)


def test_a_matrix_keeps_its_own_copy(holes):
    X, y = (values.astype(np.float32) for values in holes)
    expected, data = predictions(xgb.DMatrix(X, y)), xgb.DMatrix(X, y)
    X[:], y[:] = 0, 0
    data.get_label()[:] = 0
    np.testing.assert_array_equal(predictions(data), expected)


def test_fields_and_slices_are_xgboosts(holes, rng):
    X, y = holes
    frame = pd.DataFrame(X, columns=list("abc")).assign(n=np.arange(500), b=y > 0)
    fields = {"weight": rng.random(500), "base_margin": X[:, :2] > 0}
    for data in (X, frame, scipy.sparse.csr_matrix(np.nan_to_num(X))):
        ours, theirs = (library.DMatrix(data, y, **fields) for library in (xgb, xgboost))
        assert_same_matrix(ours, theirs)
        assert_same_matrix(ours.slice([7, 3, 3, 499]), theirs.slice([7, 3, 3, 499]))
    qid = np.arange(500) // 120
    assert_same_matrix(*(library.DMatrix(X, y, qid=qid) for library in (xgb, xgboost)))


def test_categories_are_matched_by_label_and_missing_spares_their_codes(rng):
    colour = pd.Categorical(rng.choice(["red", "green", "blue"], 300))
    X, y = pd.DataFrame({"colour": colour}), np.array([0.0, 5.0, 2.0])[colour.codes]
    model = xgb.train({"eta": 1, "lambda": 0}, xgb.DMatrix(X, y, missing=0), 2)
    for other in (
        X.astype(str),
        X.apply(lambda c: c.cat.reorder_categories(colour.categories[::-1])),
    ):
        np.testing.assert_allclose(model.predict(xgb.DMatrix(other)), y, atol=1e-5)
    assert model.get_categories().to_arrow()[0][1].to_pylist() == ["blue", "green", "red"]
    codes = xgb.DMatrix(colour.codes, y, feature_types=["c"], enable_categorical=True)
    assert ":{" in xgb.train({}, codes, 1).get_dump()[0]


def test_a_saved_matrix_is_restored_whole(holes, tmp_path):
    X, y = holes
    frame = pd.DataFrame(X, columns=["a b", "é", "c"]).assign(k=pd.Categorical(np.sign(y) * 3))
    for data in (frame, scipy.sparse.csr_matrix(X)):
        saved = xgb.DMatrix(data, y, group=[200, 300], weight=[1, 2])
        saved.save_binary(tmp_path / "train.buffer")
        loaded = xgb.DMatrix(tmp_path / "train.buffer")
        assert_same_matrix(loaded, saved)
        np.testing.assert_array_equal(predictions(loaded), predictions(saved))
    whole = (tmp_path / "train.buffer").read_bytes()
    for damaged in (whole[:-40], whole[:900] + b"xx" + whole[902:]):
        (tmp_path / "train.buffer").write_bytes(damaged)
        with pytest.raises(XGBoostError, match="cannot load the matrix"):
            xgb.DMatrix(tmp_path / "train.buffer")


def test_the_first_version_of_saved_files_still_loads():
    folder = datasets.ROOT / "tests" / "fixtures"
    data = xgb.DMatrix(folder / "xgboost_matrix_1.buffer")
    assert data.feature_names == ["size", "colour"]
    assert data.get_label().tolist() == [0, 1, 2, 3]
    model = pd.read_pickle(folder / "xgboost_booster_1.pkl")
    np.testing.assert_allclose(model.predict(data), [0, 1, 2, 3], atol=1e-6)
    assert model.attr("note") == "kept"


@pytest.mark.filterwarnings("ignore:.*Text file input")
def test_text_files_are_read_as_xgboost_reads_them(holes, tmp_path):
    X, y = np.nan_to_num(holes[0]), holes[1].round(2)
    svm, csv = tmp_path / "train.txt", tmp_path / "train.csv"
    dump_svmlight_file(X, y, str(svm), zero_based=False, query_id=np.arange(500) // 100)
    theirs = xgboost.DMatrix(f"{svm}?format=libsvm")
    for location in (svm, f"{svm}?format=libsvm", f"{svm}#cache"):
        assert_same_matrix(xgb.DMatrix(location), theirs)
    np.savetxt(csv, np.column_stack([X[:, 0], y, X[:, 1:]]), delimiter=",", fmt="%g")
    for location in (f"{csv}?format=csv&label_column=1", f"{csv}?format=csv"):
        assert_same_matrix(xgb.DMatrix(location), xgboost.DMatrix(location))


def test_sparse_rows_may_be_narrower_than_the_model(holes):
    X, y = holes
    narrow = scipy.sparse.csr_matrix(np.nan_to_num(X[:, :2]))
    data = xgb.DMatrix(narrow, y)
    model = xgb.train({}, xgb.DMatrix(X, y), 3, evals=[(data, "narrow")], verbose_eval=False)
    padded = np.column_stack([narrow.toarray(), np.zeros(500)])
    np.testing.assert_array_equal(model.predict(data), model.inplace_predict(padded, missing=0))


class Batches(xgb.DataIter):
    def __init__(self, X, y, size):
        super().__init__()
        self.X, self.y, self.size, self.start = X, y, size, 0

    def reset(self):
        self.start = 0

    def next(self, input_data):
        rows = slice(self.start, self.start + self.size)
        if self.start >= len(self.y):
            return False
        input_data(data=self.X[rows], label=self.y[rows], weight=1 + (self.y[rows] > 0))
        self.start += self.size
        return True


@pytest.mark.parametrize("kind", [xgb.DMatrix, xgb.QuantileDMatrix, xgb.ExtMemQuantileDMatrix])
def test_batches_give_the_model_of_the_whole(holes, kind):
    X, y = holes
    texts = pd.DataFrame(X).assign(
        name=np.where(np.arange(500) < 300, "z", np.where(y > 0, "a", "m"))
    )
    for data in (X, texts, scipy.sparse.csr_matrix(X)):
        whole, batched = xgb.DMatrix(data, y, weight=1 + (y > 0)), kind(Batches(data, y, 130))
        np.testing.assert_array_equal(predictions(batched), predictions(whole))
        np.testing.assert_array_equal(batched.get_label(), whole.get_label())


def test_a_quantile_matrix_sets_the_bins(regression_data):
    data = xgb.QuantileDMatrix(*regression_data, max_bin=4)
    splits = xgb.train({}, data, 9).trees_to_dataframe().groupby("Feature")["Split"].nunique()
    assert 1 < splits.max() <= np.diff(data.get_quantile_cut()[0]).max() - 2 == 3


def test_few_values_are_cut_where_xgboost_cuts_them(rng):
    X = np.column_stack([rng.choice([-2, -0.5, 3], 200), rng.integers(-1, 3, 200), np.ones(200)])
    X = pd.DataFrame(X).assign(k=pd.Categorical(rng.choice([*"abcd"], 200)))
    ours, theirs = (
        library.QuantileDMatrix(X, enable_categorical=True).get_quantile_cut()
        for library in (xgb, xgboost)
    )
    np.testing.assert_array_equal(ours[0], theirs[0])
    inner = np.isfinite(ours[1])
    assert ours[1][inner].tolist() == theirs[1][inner].tolist() == [-0.5, 3, 0, 1, 2, 0, 1, 2, 3]


def test_feature_weights_stay_with_the_matrix(regression_data, tmp_path):
    whole = xgb.DMatrix(*regression_data, feature_weights=[0, 1, 9])
    whole.slice(range(400)).save_binary(tmp_path / "part")
    data, params = xgb.DMatrix(tmp_path / "part"), {"colsample_bytree": 0.4, "max_depth": 1}
    assert data.get_float_info("feature_weights").tolist() == [0, 1, 9]
    splits = xgb.train(params, data, 60).get_fscore()
    assert splits.keys() == {"f1", "f2"} and splits["f2"] > 3 * splits["f1"]
    model = xgb.XGBRegressor(n_estimators=9, feature_weights=[0, 1, 0], **params)
    assert model.fit(*regression_data).feature_importances_.tolist() == [0, 1, 0]


def test_a_reference_lends_its_cuts(regression_data):
    X, y = regression_data
    cuts = xgb.QuantileDMatrix(X, max_bin=8).get_quantile_cut()[1]
    data = xgb.QuantileDMatrix(X[:200] + 1, y[:200], ref=xgb.QuantileDMatrix(X, max_bin=8))
    np.testing.assert_array_equal(data.get_quantile_cut()[1], cuts)
    assert xgb.train({}, data, 3).trees_to_dataframe()["Split"].dropna().isin(cuts).all()


@pytest.mark.parametrize("scale", [1e-20, 0.3, 1, 1e20])
def test_bins_hold_equal_weights(rng, scale):
    x = rng.normal(size=4000).astype(np.float32)
    weight = np.where(x > 1, 20, 1) * scale
    cuts = xgb.QuantileDMatrix(x, weight=weight, max_bin=10).get_quantile_cut()[1]
    shares = np.bincount(np.digitize(x, cuts[1:-1]), weight) / weight.sum()
    np.testing.assert_allclose(shares, np.full(10, 0.1), atol=0.005)


@pytest.mark.parametrize("layout", [np.array, pd.DataFrame, "csr", "csc"])
def test_whole_weights_cut_as_repeated_rows(rng, layout):
    X, weight = rng.normal(size=(900, 4)), rng.integers(0, 4, 900)
    X[X > 1], X[:, 2], X[weight == 0, 3] = 0, X[:, 2].round(), np.nan
    convert = layout if callable(layout) else getattr(scipy.sparse, f"{layout}_matrix")
    weighted = xgb.QuantileDMatrix(convert(X), max_bin=32)
    unweighted_cuts = weighted.get_quantile_cut()[1]
    weighted.set_weight(weight)
    repeated = xgb.QuantileDMatrix(convert(X.repeat(weight, axis=0)), max_bin=32)
    np.testing.assert_array_equal(weighted.get_quantile_cut()[1], repeated.get_quantile_cut()[1])
    assert not np.array_equal(unweighted_cuts, repeated.get_quantile_cut()[1])


@pytest.mark.parametrize("tree_method", ["hist", "approx", "exact"])
def test_rows_of_weight_zero_move_no_cut(regression_data, tree_method):
    X, y = regression_data
    kept, params = np.arange(500) % 3 == 0, {"tree_method": tree_method, "max_bin": 32}
    found = [
        xgb.train(params, data, 5).inplace_predict(X)
        for data in (xgb.DMatrix(X, y, weight=kept), xgb.DMatrix(X[kept], y[kept]))
    ]
    np.testing.assert_allclose(*found, atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"data": [[1.0, np.inf]]}, "inf.*row 0 of Column_1"),
        ({"data": [[1e300]]}, "too large"),
        ({"data": "no such file"}, "no such file"),
        ({"label": [1, np.nan]}, "label"),
        ({"label": [1, 2, 3]}, "length of label"),
        ({"weight": [1, -1]}, "negative"),
        ({"group": [1, 2]}, "group sizes"),
        ({"data": np.ones((3, 1)), "qid": [1, 2, 1]}, "sort the data by qid"),
        ({"feature_names": ["a", "a"]}, "unique"),
        ({"feature_types": ["q"]}, "feature_types"),
        ({"feature_weights": [1, 2, 3]}, "feature_weights"),
        ({"feature_weights": [1, -1]}, "feature_weights"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        xgb.DMatrix(**{"data": np.eye(2)} | arguments)
