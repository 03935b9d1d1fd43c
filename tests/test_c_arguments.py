"""Every function of the C library, with good arguments and then with each bad one in turn."""

import ctypes

import numpy as np
import pyarrow as pa
import pytest

import c_library
from c_library import CONTRIB, FLOAT64, INT32, CError, Library

pytestmark = pytest.mark.skipif(not c_library.OURS.exists(), reason="run `make c-library` first")

ROWS, COLUMNS, ROUNDS = 60, 2, 2
X = np.random.default_rng(0).normal(size=(ROWS, COLUMNS))
REFUSED = {
    "LGBM_NetworkInit": "sockets",
    "LGBM_NetworkInitWithFunctions": "sockets",
    "LGBM_NetworkFree": "sockets",
    "LGBM_DatasetCreateFromCSRFunc": "std::function",
}
# These cannot fail, or are tested on their own.
LEFT_OUT = ("Error", "Free", "GetVersion", "SetMaxThreads", "RegisterLog", "GetCategoryCode")
CHECKED = [
    name
    for name in c_library.prototypes()
    if name not in REFUSED and not any(word in name for word in LEFT_OUT)
]
MAY_BE_NULL = {"sample_indices", "column_names", "label", "weight", "init_score", "query"}
MAY_BE_NEGATIVE = {
    *("start_iteration", "num_iteration", "start_iter", "end_iter", "is_row_major", "wait", "tid"),
    *("has_weights", "has_init_scores", "has_queries", "nthreads", "omp_max_threads"),
    *("data_has_header", "val"),
}


@pytest.fixture(scope="module")
def lib():
    return Library(c_library.OURS)


def pointers(*arrays):
    return np.array([array.ctypes.data for array in arrays], dtype=np.uintp)


class Arguments:
    """Good arguments for one function, made afresh for each call. Each property has the name that
    the header gives the argument."""

    def __init__(self, lib, name, folder):
        self.lib, self.name, self.folder, self.kept = lib, name, folder, []

    def all(self):
        listed = self.lib.prototypes[self.name].items()
        return {argument: self.value(argument, kind) for argument, kind in listed}

    def value(self, argument, kind):
        is_csc, is_row = "CSC" in self.name, "SingleRow" in self.name
        is_field, is_list = "SetField" in self.name, "Mats" in self.name
        lines = COLUMNS if is_csc else 1 if is_row else ROWS
        width = ROWS if is_csc else COLUMNS
        starts = np.arange(lines + 1, dtype=np.int32) * width
        table = pa.chunked_array([X[:, 0]]) if is_field else pa.table({"a": X[:, 0], "b": X[:, 1]})
        batch = pa.array(X[:, 0]) if is_field else table.to_batches()[0]
        makers = {
            "handle": {"DatasetHandle": self.dataset, "BoosterHandle": self.booster}.get(
                kind, lambda: self.serialized()[0]
            ),
            "train_data valid_data target source": self.dataset,
            "reference": lambda: self.dataset() if "ByReference" in self.name else None,
            "dataset": self.awaiting,
            "other_handle": self.booster,
            "fast_config": self.fast_config,
            "model_str": lambda: self.path("model").read_text(),
            "filename": lambda: self.path("rows" if "CreateFromFile" in self.name else "model"),
            "data_filename": lambda: self.path("rows"),
            "result_filename": lambda: self.folder / "result",
            "ref_buffer": lambda: self.serialized()[1],
            "ref_buffer_size": lambda: len(self.serialized()[1]),
            "stream": lambda: self.exported(table.__arrow_c_stream__(), b"arrow_array_stream"),
            "schema": lambda: self.exported(batch.__arrow_c_array__()[0], b"arrow_schema"),
            "chunks": lambda: self.exported(batch.__arrow_c_array__()[1], b"arrow_array"),
            "out_strs": lambda: pointers(*self.keep(np.zeros((COLUMNS, 100), np.uint8))),
        }
        for names, make in makers.items():
            if argument in names.split():
                return make()
        values = {
            "data": (pointers(X) if "Create" in self.name else pointers(*X)) if is_list else X,
            "nrow": np.array([ROWS], np.int32) if "*" in kind else ROWS,
            "is_row_major": np.ones(1, np.int32) if "*" in kind else 1,
            "ncol": ROUNDS if "Refit" in self.name else COLUMNS,
            "data_type": FLOAT64,
            "indptr col_ptr": starts,
            "indptr_type col_ptr_type": INT32,
            "indices": np.tile(np.arange(width, dtype=np.int32), lines),
            "nindptr ncol_ptr": lines + 1,
            "nelem": lines * width,
            "num_col num_col_or_row num_feature_names data_num_features len": COLUMNS,
            "num_row num_total_row num_element num_used_row_indices": ROWS,
            "num_sample_row num_local_row num_dist_row": ROWS,
            "sample_data sample_indices": pointers(X, X),
            "num_per_col": np.full(COLUMNS, ROWS, np.int32),
            "nmat n_chunks": 1,
            "buffer_len result_len": 100,
            "field_name": "label",
            "field_data init_score": X,
            "label weight grad hess": np.ones(ROWS, np.float32),
            "cells": np.c_[np.zeros(X.size), X.ravel()],
            "feature_names data_names column_names": (ctypes.c_char_p * 2)(
                b"Column_0", b"Column_1"
            ),
            "parameter parameters old_parameters new_parameters": "verbose=-1",
            "predict_type": CONTRIB if "SparseOutput" in self.name else 0,
        }
        for names, value in values.items():
            if argument in names.split():
                return value
        # The other arrays are results, or may hold zeros.
        return np.zeros(1000) if "*" in kind else 0

    def keep(self, value):
        self.kept.append(value)
        return value

    def exported(self, capsule, name):
        get = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        return get(("PyCapsule_GetPointer", ctypes.pythonapi))(self.keep(capsule), name)

    def dataset(self):
        data = self.lib.DatasetCreateFromMat(X, FLOAT64, ROWS, COLUMNS, 1, "verbose=-1", None)
        self.lib.DatasetSetField(data, "label", X[:, 0].copy(), ROWS, FLOAT64)
        return data

    def awaiting(self):
        if "Finish" in self.name:
            return self.dataset()
        return self.lib.DatasetCreateByReference(self.dataset(), ROWS)

    def booster(self):
        booster = self.lib.BoosterCreate(self.dataset(), "num_threads=1")
        for _ in range(ROUNDS):
            self.lib.BoosterUpdateOneIter(booster)
        return booster

    def fast_config(self):
        return getattr(self.lib, f"{self.name[5:]}Init")(
            self.booster(), 0, 0, 0, FLOAT64, COLUMNS, ""
        )

    def serialized(self):
        if not self.kept:
            self.keep(c_library.serialized_reference(self.lib, self.dataset()))
        return self.kept[0]

    def path(self, name):
        if name == "rows":
            np.savetxt(self.folder / name, np.c_[X[:, 0], X], delimiter=",")
        else:
            self.lib.BoosterSaveModel(self.booster(), 0, 0, 0, self.folder / name)
        return self.folder / name


@pytest.mark.parametrize("name", CHECKED)
def test_a_null_pointer_or_a_negative_count_is_an_error(lib, name, tmp_path):
    arguments = Arguments(lib, name, tmp_path)
    lib.call(name, *arguments.all().values())
    for argument, kind in lib.prototypes[name].items():
        is_number = kind in c_library.SCALARS
        is_optional = argument == "reference" and "ByReference" not in name
        is_unread = (argument == "num_col" and "Push" in name) or kind == "size_t"
        if argument in (MAY_BE_NEGATIVE if is_number else MAY_BE_NULL) or is_optional or is_unread:
            continue
        given = arguments.all() | {argument: -1 if is_number else None}
        with pytest.raises(CError, match="-1" if is_number else "is a null pointer"):
            lib.call(name, *given.values())


@pytest.mark.parametrize(("name", "cause"), REFUSED.items())
def test_what_is_not_offered_says_why(lib, name, cause):
    with pytest.raises(CError, match=cause):
        lib.call(name, *[0] * len(lib.prototypes[name]))


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("LGBM_DatasetCreateFromCSR", {"nelem": 5}, "sparse matrix is damaged"),
        ("LGBM_BoosterPredictForCSR", {"num_col": 1}, "index 1 is outside"),
        ("LGBM_BoosterPredictForCSRSingleRowFast", {"nelem": 1}, "nelem is 1"),
        ("LGBM_BoosterPredictForCSRSingleRow", {"nindptr": 1}, "must be 2"),
        ("LGBM_BoosterPredictForMat", {"ncol": 1}, "number of features"),
        ("LGBM_BoosterPredictForMatSingleRowFastInit", {"ncol": 1}, "number of features"),
        ("LGBM_BoosterPredictSparseOutput", {"predict_type": 0}, "only C_API_PREDICT_CONTRIB"),
        ("LEAFWISE_BoosterPredictForRows", {"result_len": ROWS - 1}, f"has {ROWS} values"),
        ("LGBM_DatasetSetField", {"num_element": ROWS - 1}, "length of label"),
        ("LGBM_DatasetSetField", {"field_name": "colour"}, "no field 'colour'"),
        ("LGBM_DatasetPushRows", {"start_row": 1}, f"more rows than the {ROWS}"),
        ("LGBM_DatasetCreateFromSampledColumn", {"num_sample_row": 5}, "more values than"),
        ("LGBM_DatasetCreateFromSerializedReference", {"ref_buffer_size": 30}, "the bytes"),
        ("LGBM_DatasetGetSubset", {"used_row_indices": np.full(ROWS, ROWS, np.int32)}, "has row"),
        ("LGBM_ByteBufferGetAt", {"index": 1 << 20}, "out of range"),
        ("LGBM_BoosterRefit", {"nrow": ROWS - 1}, "a leaf for each"),
        ("LGBM_BoosterRefit", {"ncol": 1}, "the model has 2 trees"),
        ("LGBM_BoosterRefit", {"leaf_preds": np.full(200, -1, np.int32)}, "no leaf -1"),
        ("LGBM_BoosterGetEval", {"data_idx": 1}, "no validation set"),
        ("LGBM_BoosterGetNumPredict", {"data_idx": 1}, "out of range"),
        ("LGBM_BoosterCreate", {"parameters": b"objective=\xff"}, "not UTF-8"),
        ("LGBM_BoosterLoadModelFromString", {"model_str": "tree"}, "cannot load"),
    ],
)
def test_arguments_that_do_not_agree_are_errors(lib, name, change, cause, tmp_path):
    arguments = Arguments(lib, name, tmp_path)
    with pytest.raises(CError, match=cause):
        lib.call(name, *(arguments.all() | change).values())


def test_a_handle_of_another_kind_is_an_error_and_null_can_be_freed(lib):
    data = Arguments(lib, "", None).dataset()
    for free in (lib.BoosterFree, lib.FastConfigFree, lib.ByteBufferFree):
        free(None)
        with pytest.raises(CError, match="a handle is not a"):
            free(data)
    lib.DatasetFree(data)
    lib.DatasetFree(None)
    lib.BoosterFreePredictSparse(None, None, None, INT32, FLOAT64)


def test_a_short_buffer_gets_the_size_and_is_not_overrun(lib):
    data = Arguments(lib, "", None).dataset()
    lib.DatasetSetFeatureNames(data, (ctypes.c_char_p * 2)("größe".encode(), b"x"), 2)
    booster, size = lib.BoosterCreate(data, ""), np.zeros(1, np.int64)
    lib.BoosterSaveModelToString(booster, 0, 0, 0, 0, size, None)
    buffer = np.full(size[0] + 1, 255, np.uint8)
    lib.BoosterSaveModelToString(booster, 0, 0, 0, size[0] - 1, size, buffer)
    assert buffer[0] == 0
    assert (buffer[1:] == 255).all()
    lib.BoosterSaveModelToString(booster, 0, 0, 0, size[0], size, buffer)
    assert bytes(buffer).startswith(b"tree\n")
    assert bytes(buffer).endswith(b"\n\0\xff")

    names, count = np.full((2, 6), 255, np.uint8), np.zeros(1, np.int32)
    lib.BoosterGetFeatureNames(booster, 1, count, 4, size, pointers(*names))
    assert (count[0], size[0]) == (2, len("größe".encode()) + 1)
    assert bytes(names) == b"gr\0" + b"\xff" * 9
