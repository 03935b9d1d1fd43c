"""The calls of the C library that other bindings make, and LightGBM's Python package does not."""

import ctypes
import json
import re
from concurrent.futures import ThreadPoolExecutor

import lightgbm
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import c_library
import leafwise
from c_library import CONTRIB, FLOAT32, FLOAT64, INT32, INT64, NORMAL, CError, Library, trees

pytestmark = pytest.mark.skipif(not c_library.OURS.exists(), reason="run `make c-library` first")

ROWS, COLUMNS = 240, 4
RNG = np.random.default_rng(0)
X = RNG.normal(size=(ROWS, COLUMNS)) * (RNG.random((ROWS, COLUMNS)) < [1, 1, 0.5, 0.1])
Y = (X @ [1, 2, 3, 9] + RNG.normal(size=ROWS)).astype(np.float32)
PARAMS = {"num_leaves": 7, "min_data_in_leaf": 5, "verbose": -1}


@pytest.fixture(scope="module")
def lib():
    return Library(c_library.OURS)


def words(params=None):
    return " ".join(f"{name}={value}" for name, value in (PARAMS | (params or {})).items())


def matrix(lib, rows=X, label=Y, reference=None):
    data = lib.DatasetCreateFromMat(rows, FLOAT64, *rows.shape, 1, words(), reference)
    lib.DatasetSetField(data, "label", label, len(label), FLOAT32)
    return data


def boost(lib, booster, rounds=4):
    for _ in range(rounds):
        lib.BoosterUpdateOneIter(booster)
    return booster


def text_of(lib, booster, function="BoosterSaveModelToString"):
    buffer = ctypes.create_string_buffer(1 << 18)
    getattr(lib, function)(booster, 0, 0, 0, len(buffer), np.zeros(1, np.int64), buffer)
    return buffer.value.decode()


def trained(lib, data, params=None):
    return trees(text_of(lib, boost(lib, lib.BoosterCreate(data, words(params)))))


def ours(params=None, rounds=4, label=Y, **fields):
    return leafwise.train(PARAMS | (params or {}), leafwise.Dataset(X, label, **fields), rounds)


def loaded(lib, model):
    return lib.BoosterLoadModelFromString(model.model_to_string(), np.zeros(1, np.int32))


def from_sample(lib, params=None):
    """As ML.NET does it: only values other than zero, and 0 for the rows of all machines."""
    rows = np.zeros(lib.GetSampleCount(ROWS, words(params)), np.int32)
    lib.SampleIndices(ROWS, words(params), rows)
    columns = [column[column != 0] for column in X[rows].T]
    values = np.array([column.ctypes.data for column in columns], np.uintp)
    counts = np.array([len(column) for column in columns], np.int32)
    shape = COLUMNS, counts, len(rows), ROWS, 0
    return lib.DatasetCreateFromSampledColumn(values, None, *shape, words(params))


def push(lib, data, start, end, sparse, fields=None):
    if sparse:
        part = scipy.sparse.csr_matrix(X[start:end])
        arrays = part.indptr, INT32, part.indices, part.data, FLOAT64, len(part.indptr), part.nnz
        if fields is None:
            return lib.DatasetPushRowsByCSR(data, *arrays, COLUMNS, start)
        return lib.DatasetPushRowsByCSRWithMetadata(data, *arrays, start, *fields, 0)
    arrays = X[start:end], FLOAT64, end - start, COLUMNS, start
    if fields is None:
        return lib.DatasetPushRows(data, *arrays)
    return lib.DatasetPushRowsWithMetadata(data, *arrays, *fields, 0)


@pytest.mark.parametrize("starts", [(0, 80, 160), (160, 0, 80)], ids=["in order", "out of order"])
@pytest.mark.parametrize("sparse", [(0, 0, 0), (1, 1, 1), (1, 0, 1), (0, 1, 0)], ids=str)
def test_sampled_columns_and_pushed_rows_give_the_trees_of_a_matrix(lib, starts, sparse):
    params = {"bin_construct_sample_cnt": 150}
    data = from_sample(lib, params)
    lib.DatasetSetField(data, "label", Y, ROWS, FLOAT32)
    assert (lib.DatasetGetNumData(data), lib.DatasetGetNumFeature(data)) == (ROWS, COLUMNS)
    for start, is_sparse in zip(starts, sparse):
        push(lib, data, start, start + 80, is_sparse)
    assert trained(lib, data, params) == trees(ours(params).model_to_string())


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("classes", [1, 3])
def test_streaming_from_threads_into_a_serialized_reference(lib, sparse, classes):
    label, weight = np.digitize(Y, [-1, 1]).astype(np.float32), np.abs(Y) + 1
    offsets, query = X[:, :classes] / 4, np.repeat([7, 3, 7, 5], 60).astype(np.int32)
    schema = from_sample(lib)
    lib.DatasetSetFeatureNames(schema, (ctypes.c_char_p * 4)(b"a", b"b", b"c", b"d"), 4)
    reference = c_library.serialized_reference(lib, schema)[1]
    data = lib.DatasetCreateFromSerializedReference(reference, len(reference), ROWS, classes, "")
    lib.DatasetInitStreaming(data, 1, 1, 1, classes, 4, -1)

    def push_batch(start):
        rows = slice(start, start + 16)
        fields = label[rows], weight[rows], offsets[rows].ravel(order="F"), query[rows]
        push(lib, data, start, start + 16, sparse, fields)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(push_batch, reversed(range(0, ROWS, 16))))
    lib.DatasetMarkFinished(data)
    params = {"objective": "multiclass" if classes > 1 else "lambdarank", "num_class": classes}
    expected = ours(params, label=label, weight=weight, init_score=offsets, group=[60] * 4)
    text = text_of(lib, boost(lib, lib.BoosterCreate(data, words(params))))
    assert trees(text) == trees(expected.model_to_string())
    assert "feature_names=a b c d\n" in text


def test_rows_that_are_missing_repeated_or_partly_labelled_are_errors(lib):
    data = lib.DatasetCreateByReference(matrix(lib), ROWS)
    push(lib, data, 100, 200, False, (Y[100:200], None, None, None))
    with pytest.raises(CError, match="row 100 .* is in more than one batch"):
        push(lib, data, 90, 110, False)
    with pytest.raises(CError, match="140 of the dataset's 240 rows have not been pushed"):
        lib.BoosterCreate(data, "")
    push(lib, data, 0, 100, False)
    with pytest.raises(CError, match="only 100 of the dataset's 240 rows .* their label"):
        push(lib, data, 200, ROWS, False)
    lib.DatasetSetField(data, "label", Y, ROWS, FLOAT32)
    assert trained(lib, data) == trees(ours().model_to_string())
    with pytest.raises(CError, match="has all its rows"):
        push(lib, data, 0, 1, False)


def test_the_parameter_strings_of_other_bindings(lib):
    """They list every setting, with empty values, quotes and tabs."""
    model = lightgbm.train(PARAMS, lightgbm.Dataset(X, Y), 1).model_to_string()
    listed = re.findall(r"^\[(\w+): (.*)\]$", model, re.MULTILINE)
    assert len(listed) > 100
    text = "\t".join(map("=".join, listed)) + "\nboosting_type='gbdt' is_sparse=True stray "
    data = lib.DatasetCreateFromMat(X, FLOAT64, ROWS, COLUMNS, 1, text, None)
    lib.DatasetSetField(data, "label", Y, ROWS, FLOAT32)
    booster = boost(lib, lib.BoosterCreate(data, text))
    assert trees(text_of(lib, booster)) == trees(ours().model_to_string())


def test_custom_gradients_grow_lightgbms_trees(lib):
    def leaves(lib):
        booster = lib.BoosterCreate(matrix(lib), words({"objective": "custom", "sub_feature": 0.5}))
        scores = np.zeros(lib.BoosterGetNumPredict(booster, 0))
        for _ in range(5):
            lib.BoosterGetPredict(booster, 0, np.zeros(1, np.int64), scores)
            gradients = (scores - Y).astype(np.float32)
            lib.BoosterUpdateOneIterCustom(booster, gradients, np.ones_like(gradients))
        return scores

    assert_allclose(leaves(lib), leaves(Library(c_library.THEIRS)), atol=1e-6)


def test_a_booster_sees_new_labels_and_outlives_its_dataset(lib):
    data = matrix(lib, label=-Y)
    booster = lib.BoosterCreate(data, words())
    lib.DatasetSetField(data, "label", Y, ROWS, FLOAT32)
    lib.DatasetFree(data)
    assert trees(text_of(lib, boost(lib, booster))) == trees(ours().model_to_string())


def test_merging_continues_a_model_that_the_bins_can_score(lib):
    booster = lib.BoosterCreate(matrix(lib), words())
    lib.BoosterMerge(booster, loaded(lib, ours(rounds=2)))
    assert trees(text_of(lib, boost(lib, booster, 2))) == trees(ours().model_to_string())
    other = lib.BoosterCreate(matrix(lib, X + 0.01), words())
    lib.BoosterMerge(other, booster)
    with pytest.raises(CError, match="as its init_score"):
        boost(lib, other)


def test_merging_puts_the_other_trees_first(lib):
    first, second = ours(rounds=2), ours({"learning_rate": 0.5}, rounds=3)
    booster = loaded(lib, second)
    lib.BoosterMerge(booster, loaded(lib, first))
    merged = leafwise.Booster(model_str=text_of(lib, booster))
    assert_array_equal(merged.predict(X, num_iteration=2), first.predict(X))
    assert_array_equal(merged.predict(X, start_iteration=2), second.predict(X))
    classes = ours({"objective": "multiclass", "num_class": 3}, label=np.digitize(Y, [-1, 1]))
    with pytest.raises(CError, match="differ in their outputs"):
        lib.BoosterMerge(booster, loaded(lib, classes))
    with pytest.raises(CError, match="no training data"):
        boost(lib, booster)


def test_merging_into_a_booster_that_has_trained(lib):
    earlier, data = ours(rounds=2), matrix(lib)
    lib.DatasetSetField(data, "init_score", earlier.predict(X), ROWS, FLOAT64)
    booster = boost(lib, lib.BoosterCreate(data, words()), 1)
    lib.BoosterMerge(booster, loaded(lib, earlier))
    valid = matrix(lib, reference=data)
    lib.DatasetSetField(valid, "init_score", X, 2 * ROWS, FLOAT64)
    with pytest.raises(CError, match="length of init_score"):
        lib.BoosterAddValidData(booster, valid)
    assert trees(text_of(lib, boost(lib, booster, 1))) == trees(ours().model_to_string())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", [None, "raw_score", "pred_leaf", "pred_contrib"])
def test_single_rows_and_row_pointers(lib, kind, dtype):
    model = ours({"objective": "multiclass", "num_class": 3}, label=np.digitize(Y, [-1, 1]))
    rows, booster, count = X[:12].astype(dtype), loaded(lib, model), np.zeros(1, np.int64)
    expected = model.predict(rows, 1, 2, **({kind: True} if kind else {}))
    choice = [None, "raw_score", "pred_leaf", "pred_contrib"].index(kind), 1, 2
    code = FLOAT32 if dtype == np.float32 else FLOAT64
    assert lib.BoosterCalcNumPredict(booster, len(rows), *choice) == expected.size

    def result(function, *arguments, shape=expected.shape[1]):
        out = np.full(shape, np.nan)
        function(*arguments, count, out)
        assert count[0] == out.size
        return out

    starts = np.array([row.ctypes.data for row in rows], np.uintp)
    arguments = booster, starts, code, *rows.shape, *choice, ""
    assert_array_equal(
        result(lib.BoosterPredictForMats, *arguments, shape=expected.shape), expected
    )
    dense = lib.BoosterPredictForMatSingleRowFastInit(booster, *choice, code, COLUMNS, "")
    sparse = lib.BoosterPredictForCSRSingleRowFastInit(booster, *choice, code, COLUMNS, "")
    csr = scipy.sparse.csr_matrix(rows)
    for index, row in enumerate(rows):
        span = csr.indptr[index:].astype([np.int32, np.int64][index % 2])
        arrays, sizes = (span, [INT32, INT64][index % 2], csr.indices, csr.data), (2, csr.nnz)
        for call in (
            (lib.BoosterPredictForMatSingleRow, booster, row, code, COLUMNS, 1, *choice, ""),
            (
                lib.BoosterPredictForCSRSingleRow,
                booster,
                *arrays,
                code,
                *sizes,
                COLUMNS,
                *choice,
                "",
            ),
            (lib.BoosterPredictForMatSingleRowFast, dense, row),
            (lib.BoosterPredictForCSRSingleRowFast, sparse, *arrays, *sizes),
        ):
            assert_array_equal(result(*call), expected[index])


def test_a_fast_config_keeps_its_model(lib):
    model, out = ours(), np.zeros(1)
    booster = loaded(lib, model)
    fast = lib.BoosterPredictForMatSingleRowFastInit(booster, NORMAL, 0, 0, FLOAT64, COLUMNS, "")
    for leaf in range(7):
        lib.BoosterSetLeafValue(booster, 0, leaf, 100.0)
    lib.BoosterFree(booster)
    lib.BoosterPredictForMatSingleRowFast(fast, X[0], np.zeros(1, np.int64), out)
    assert_array_equal(out, model.predict(X[:1]))


def test_sparse_results_have_the_types_of_the_input(lib):
    model, csr = ours(), scipy.sparse.csr_matrix(X.astype(np.float32))
    arrays = csr.indptr.astype(np.int64), INT64, csr.indices, csr.data, FLOAT32, ROWS + 1, csr.nnz
    out = [ctypes.POINTER(kind)() for kind in (ctypes.c_int64, ctypes.c_int32, ctypes.c_float)]
    sizes, request = np.zeros(2, np.int64), (COLUMNS, CONTRIB, 0, 0, "", 0)
    lib.BoosterPredictSparseOutput(
        loaded(lib, model), *arrays, *request, sizes, *map(ctypes.byref, out)
    )
    found = scipy.sparse.csr_matrix((out[2][: sizes[0]], out[1][: sizes[0]], out[0][: sizes[1]]))
    lib.BoosterFreePredictSparse(*out, INT64, FLOAT32)
    assert_array_equal(found.toarray(), model.predict(csr, pred_contrib=True).toarray().astype("f"))


def test_the_thread_limit_the_dumps_and_the_last_error(lib, tmp_path):
    lib.SetMaxThreads(1)
    assert lib.GetMaxThreads() == 1
    lib.SetMaxThreads(-1)
    assert lib.GetMaxThreads() == -1
    rows = np.c_[np.arange(ROWS) % 2, np.ones(ROWS)]
    lib.DatasetDumpText(matrix(lib, rows), tmp_path / "bins.csv")
    lines = (tmp_path / "bins.csv").read_text().splitlines()
    assert lines == ['"Column_0","Column_1"', *["0,NA", "1,NA"] * (ROWS // 2)]
    assert json.loads(text_of(lib, loaded(lib, ours()), "BoosterDumpModel")) == ours().dump_model()
    lib.raw.LGBM_SetLastError(b"mine")
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lib.raw.LGBM_GetLastError).result() == b"Everything is fine"
    assert lib.raw.LGBM_GetLastError() == b"mine"


class Cell(ctypes.Structure):
    _fields_ = (("text", ctypes.c_char_p), ("number", ctypes.c_double))


def cells(frame):
    """A frame's rows, its shape and its names."""

    def cell(value):
        return Cell(value.encode()) if isinstance(value, str) else Cell(None, value)

    values = [cell(value) for row in frame.itertuples(index=False) for value in row]
    names = (ctypes.c_char_p * frame.shape[1])(*(name.encode() for name in frame))
    return (Cell * len(values))(*values), *frame.shape, names


def predict_rows(lib, booster, frame, named=True):
    *rows, names = cells(frame)
    out, request = np.zeros(len(frame)), (names if named else None, NORMAL, 0, 0, "")
    lib.LEAFWISE_BoosterPredictForRows(
        booster, *rows, *request, len(out), np.zeros(1, np.int64), out
    )
    return out


@pytest.fixture
def shops():
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.digitize(X[:, 1], [-1, 0, 1]), "D")
    city = np.array(["Lima", "Oslo", "São Paulo", np.nan], object)[np.digitize(Y, [-2, 0, 2])]
    size = np.where(X[:, 2] == 0, np.nan, X[:, 2])
    return pd.DataFrame({"size": size, "city": city, "day": days.strftime("%Y-%m-%d")})


@pytest.mark.parametrize("statistics", [False, True])
def test_rows_with_labels_and_dates_train_and_predict_as_frames_do(lib, shops, statistics):
    params = {"target_statistics": statistics, "target_statistics_min_categories": 2}
    params["num_iterations"] = 4
    data = lib.LEAFWISE_DatasetCreateFromRows(*cells(shops), words(params), None)
    lib.DatasetSetField(data, "label", Y, ROWS, FLOAT32)
    model = leafwise.train(PARAMS | params, leafwise.Dataset(shops, Y), 4)
    booster = boost(lib, lib.BoosterCreate(data, words(params)))
    assert text_of(lib, booster) == model.model_to_string()
    shops.loc[0, "city"] = "Atlantis"
    expected = model.predict(shops)
    assert_array_equal(predict_rows(lib, booster, shops, named=False), expected)
    assert_array_equal(predict_rows(lib, booster, shops[["day", "size", "city"]]), expected)
    for row in range(8):
        assert predict_rows(lib, booster, shops[row : row + 1]) == expected[row]


def test_rows_for_a_model_of_the_automatic_mode(lib, shops):
    model = leafwise.auto(shops, Y, effort="quick")
    assert_array_equal(predict_rows(lib, loaded(lib, model), shops), model.predict(shops))


@pytest.mark.parametrize("package", [leafwise, lightgbm])
def test_labels_that_are_numbers_and_their_codes(lib, shops, package):
    frame = pd.DataFrame({"shop": np.digitize(X[:, 0], [-1, 1]) * 10 + 5, "city": shops.city})
    typed = frame.astype("category")
    model = package.train(PARAMS | {"min_data_per_group": 5}, package.Dataset(typed, Y), 4)
    booster, expected = loaded(lib, model), model.predict(typed)
    assert len(set(expected)) > 4
    assert_array_equal(predict_rows(lib, booster, frame, named=False), expected)
    for row in range(8):
        assert predict_rows(lib, booster, frame[row : row + 1]) == expected[row]
    code = lib.LEAFWISE_BoosterGetCategoryCode
    assert [code(booster, 0, "25"), code(booster, 1, "Oslo")] == [2, 1]
    assert np.isnan(code(booster, 1, "Atlantis"))
    with pytest.raises(CError, match="no labels for feature 'Column_0'"):
        code(loaded(lib, ours()), 0, "Oslo")
    with pytest.raises(CError, match="label is a null pointer"):
        code(booster, 0, None)
