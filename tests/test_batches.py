"""Datasets made from batches equal those made in memory."""

import subprocess
import sys
import weakref

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse

import leafwise
from leafwise.batches import Batch, BatchDataset

PARAMS = {"bin_construct_sample_cnt": 700, "min_data_per_group": 5}
CUTS = [slice(0, 40), slice(40, 40), slice(40, 1100), slice(1100, None)]


def trees(dataset, **params):
    return leafwise.train(PARAMS | params, dataset, 4).model_to_string().split("end of trees")[0]


@pytest.fixture
def frame(rng):
    """Later rows have towns that earlier ones lack."""
    rows = np.arange(3000)
    town = rng.integers(0, 2 + rows // 300)
    frame = pd.DataFrame({"a": rng.normal(size=3000), "town": [f"t{20 - n}" for n in town]})
    return frame.assign(y=(frame.a > 0) + town % 3, w=rng.integers(1, 4, 3000), q=rows // 30)


@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csr_matrix])
@pytest.mark.parametrize("wrap", [list, iter, lambda batches: lambda: iter(batches)])
def test_arrays_give_the_in_memory_model(tmp_path, rng, convert, wrap):
    X = rng.normal(size=(3000, 4)) * (rng.random((3000, 4)) < [1, 1, 0.5, 0.05])
    y, weight = X.sum(axis=1), rng.random(3000)
    batches = [Batch(convert(X[cut]), y[cut], weight[cut]) for cut in CUTS]
    batched = BatchDataset(wrap(batches), cache_dir=tmp_path)
    assert trees(batched) == trees(leafwise.Dataset(convert(X), y, weight=weight))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("source", ["frames", "reader", "parquet", "csv"])
def test_named_columns_give_the_in_memory_model(tmp_path, frame, source):
    for number, cut in enumerate(CUTS):
        frame.set_index(frame.index.astype(str))[cut].to_parquet(tmp_path / f"{number}.parquet")
    frame.to_csv(tmp_path / "all.csv", index=False)
    sources = {
        "frames": [frame[cut] for cut in CUTS],
        "reader": pa.table(frame).to_reader(500),
        "parquet": tmp_path,
        "csv": tmp_path / "all.csv",
    }
    batched = BatchDataset(sources[source], "y", weight="w", group="q", cache_dir=tmp_path)
    whole = leafwise.Dataset(frame[["a", "town"]], frame.y, weight=frame.w, group=[30] * 100)
    ours, expected = (
        leafwise.train(PARAMS | {"objective": "lambdarank"}, dataset, 4).predict(frame)
        for dataset in (batched, whole)
    )
    assert np.array_equal(ours, expected)


def test_batches_can_validate(frame):
    X, history = frame[["a", "town"]], {}
    train = leafwise.Dataset(X, frame.y)
    valid = BatchDataset([(X[cut], frame.y[cut]) for cut in CUTS], reference=train)
    callbacks = [leafwise.record_evaluation(history)]
    leafwise.train({}, train, 3, [train, valid], ["a", "b"], callbacks=callbacks)
    assert history["a"]["l2"] == pytest.approx(history["b"]["l2"], rel=1e-12)


def test_training_can_continue_on_batches(frame):
    X, y = frame[["a", "town"]], frame.y
    start = leafwise.train({}, leafwise.Dataset(X[::2], y[::2]), 3)
    sets = BatchDataset([(X[cut], y[cut]) for cut in CUTS]), leafwise.Dataset(X, y)
    ours, expected = (leafwise.train({}, data, 3, init_model=start).predict(X) for data in sets)
    assert np.array_equal(ours, expected)


def test_one_batch_is_held_at_a_time():
    held = weakref.WeakValueDictionary()

    def make(seed):
        assert not held
        held[seed] = X = np.random.default_rng(seed).normal(size=(100, 2))
        return X, X[:, 0]

    dataset = BatchDataset(lambda: map(make, range(4))).construct()
    assert dataset.num_data() == 400


@pytest.mark.parametrize(
    ("batches", "message"),
    [
        ([], "no rows"),
        ([np.ones((5, 2)), np.ones((5, 3))], "2 columns, but a later one has 3"),
        ([(np.ones((5, 2)), np.ones(4)), (np.ones((5, 2)), np.ones(6))], "5 rows, but its label"),
        ([(np.ones((5, 2)), np.ones(5)), np.ones((5, 2))], "some batches have a label"),
        ([pd.DataFrame({"a": [1.0]}), pd.DataFrame({"a": ["x"]})], "'a' holds numbers in one"),
        ([pd.DataFrame({"a": [1.0]}), pd.DataFrame({"b": [1.0]})], "lacks the column 'a'"),
    ],
)
def test_batches_that_disagree_are_refused(batches, message):
    with pytest.raises(leafwise.LightGBMError, match=message):
        BatchDataset(batches).construct()


def test_a_source_that_changes_is_refused():
    once = iter([np.ones((5, 2))])
    with pytest.raises(leafwise.LightGBMError, match="same rows each time"):
        BatchDataset(lambda: once).construct()


FULL_DISK = """
import resource, sys
import numpy as np
import leafwise
from leafwise.batches import BatchDataset

batches = [np.random.default_rng(0).normal(size=(20_000, 4))] * 2
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
for source in (batches, iter(batches)):
    try:
        BatchDataset(source, cache_dir=sys.argv[1]).construct()
    except leafwise.LightGBMError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_is_an_error_that_leaves_nothing(tmp_path):
    command = [sys.executable, "-B", "-c", FULL_DISK, str(tmp_path)]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    for what in ("bins", "batches"):
        assert f"cannot write the cache of {what} in {tmp_path}" in printed
    assert list(tmp_path.iterdir()) == []
