"""Under any limit on memory, work that grows with features, trees or labels ends in MemoryError.

rust/core/tests/allocations.rs covers what grows with the rows.
"""

import functools
import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse

import leafwise as lgb
import leafwise.xgboost as xgb
from leafwise.batches import BatchDataset

FEATURES = 200_000
PARAMS = {"min_data_in_leaf": 1, "min_data_in_bin": 1, "num_threads": 1, "verbosity": -1}


def export(model, name):
    with tempfile.TemporaryDirectory() as folder:
        model.export(Path(folder, name))


def wide_jobs():
    rows = np.arange(FEATURES) % 40
    X = scipy.sparse.csr_matrix((np.ones(FEATURES), (rows, np.arange(FEATURES))))
    y = np.arange(40.0)
    data = lgb.Dataset(X, y, params=PARAMS).construct()
    model = lgb.train(PARAMS | {"num_leaves": 3}, data, 1)
    text, pickled, matrix = model.model_to_string(), pickle.dumps(data), xgb.DMatrix(X, y)
    return {
        "binning": lambda: lgb.Dataset(X, y, params=PARAMS).construct(),
        "validation data": lambda: lgb.Dataset(X, y, reference=data).construct(),
        "subset": lambda: data.subset(range(20)).construct(),
        "loading data": lambda: pickle.loads(pickled).construct(),
        "training": lambda: lgb.train(PARAMS | {"num_leaves": 3}, data, 1),
        "saving": model.model_to_string,
        "loading": lambda: lgb.Booster(model_str=text),
        "dumping": model.dump_model,
        "exporting": lambda: export(model, "model.onnx"),
        "importance": model.feature_importance,
        "gblinear": lambda: xgb.train({"booster": "gblinear", "nthread": 1}, matrix, 1).get_dump(),
        "predicting": lambda: model.predict(X, pred_contrib=True, num_threads=1),
    }


def tall_jobs():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(4000, 2)), rng.normal(size=4000)
    params = {"max_depth": 0, "max_leaves": 2000, "eta": 0.01, "lambda": 0, "nthread": 1}
    theirs = xgb.train(params, xgb.DMatrix(X, y), 60)
    model = lgb.train(PARAMS | {"num_leaves": 2000}, lgb.Dataset(X, y), 60)
    text, raws = model.model_to_string(), [theirs.save_raw(kind) for kind in ("json", "ubj")]
    return {
        "saving": model.model_to_string,
        "loading": lambda: lgb.Booster(model_str=text),
        "dumping": model.dump_model,
        "predicting": lambda: model.predict(X, num_threads=1),
        "exporting": lambda: export(model, "model.c"),
        "explaining": lambda: model.predict(X[:1], pred_contrib=True, num_threads=1),
        "continuing": lambda: lgb.train(PARAMS, lgb.Dataset(X, y), 1, init_model=model),
        "saving JSON": lambda: theirs.save_raw("json"),
        "saving UBJSON": lambda: theirs.save_raw("ubj"),
        "loading JSON": lambda: xgb.Booster(model_file=raws[0]),
        "loading UBJSON": lambda: xgb.Booster(model_file=raws[1]),
        "dumping for XGBoost": theirs.get_dump,
    }


def label_jobs():
    ids = [f"customer {number}" for number in range(60_000)]
    y, capitals = np.arange(len(ids)) % 2, {"id": [each.upper() for each in ids]}
    tables = {
        "objects": {"id": ids},
        "categories": pd.DataFrame({"id": pd.Categorical(ids, pd.Index(ids, dtype=object))}),
        "strings": pa.table({"id": ids}),
        "a dictionary": pa.table({"id": pa.array(ids).dictionary_encode()}),
    }

    def binned(table):
        return lgb.Dataset(table, y, params=PARAMS).construct()

    data = binned({"id": ids})
    model, theirs = lgb.train(PARAMS, data, 1), xgb.train({}, xgb.DMatrix({"id": ids}, y), 0)
    text, pickled, raw = model.model_to_string(), pickle.dumps(data), theirs.save_raw("ubj")
    return {
        **{f"binning {name}": functools.partial(binned, table) for name, table in tables.items()},
        "binning batches": BatchDataset([({"id": ids}, y)] * 2, params=PARAMS).construct,
        "loading data": lambda: pickle.loads(pickled),
        "predicting": lambda: model.predict(capitals, num_threads=1),
        "continuing": lambda: lgb.train(PARAMS, lgb.Dataset(capitals, y), 1, init_model=model),
        "exporting": lambda: export(model, "model.onnx"),
        "listing": lambda: model.pandas_categorical,
        "saving": model.model_to_string,
        "loading": lambda: lgb.Booster(model_str=text),
        "saving JSON": lambda: theirs.save_raw("json"),
        "loading UBJSON": lambda: xgb.Booster(model_file=raw),
    }


def growing_jobs():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(64, 1)), rng.normal(size=64)
    slow = PARAMS | {"learning_rate": 1e-4, "num_leaves": 64}
    classes = PARAMS | {"objective": "multiclass", "num_class": 20_000}
    model = lgb.train(classes, lgb.Dataset(X[:4], np.arange(4)), 1)
    return {
        "many rounds": lambda: lgb.train(slow, lgb.Dataset(X, y), 600),
        "many classes": lambda: lgb.train(classes, lgb.Dataset(X[:4], np.arange(4)), 1),
        "stopping early": lambda: model.predict(X, pred_early_stop=True, num_threads=1),
    }


def outcome(job, headroom):
    """0 if the job ends in a child with this many more bytes, 1 for MemoryError, else its fate."""
    import resource

    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    size = int(re.search(r"VmSize:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    resource.setrlimit(resource.RLIMIT_AS, (size + headroom, size + headroom))
    signal.alarm(20)
    status = 2
    try:
        job()
        status = 0
    except MemoryError:
        status = 1
    finally:
        os._exit(status)


def squeeze(jobs):
    for name, job in jobs.items():
        headroom = 2 << 20
        while status := outcome(job, headroom):
            if status != 1:
                print(f"{name} with {headroom >> 20} MiB: status {status}")
            headroom = headroom * 3 // 2


@pytest.mark.skipif(sys.platform != "linux", reason="it reads and limits a Linux address space")
@pytest.mark.parametrize("jobs", ["wide_jobs", "tall_jobs", "growing_jobs", "label_jobs"])
def test_running_out_of_memory_is_an_error(jobs):
    # Without these, freed memory would stay with the process and add to each child's headroom.
    environment = os.environ | {"MALLOC_MMAP_THRESHOLD_": "65536", "MALLOC_TRIM_THRESHOLD_": "0"}
    environment |= {"MALLOC_ARENA_MAX": "1", "RUST_BACKTRACE": "0"}
    command = [sys.executable, __file__, jobs]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert not done.stdout, done.stdout + done.stderr


if __name__ == "__main__":
    squeeze(globals()[sys.argv[1]]())
