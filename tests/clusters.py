"""Local Dask clusters, and data that is dealt out to their workers."""

from contextlib import contextmanager

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

ROWS = 3000
CHUNKS = (700, 0, 1, 1299, 400, 600)


@contextmanager
def cluster_of(workers, **options):
    options |= {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(n_workers=workers, scheduler_port=0, **options)
    with cluster, Client(cluster, security=options.get("security")) as client:
        yield client


def sorted_rows():
    """Features and labels, sorted by label so that no worker sees what the others do."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS, 6))
    y = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=ROWS)
    X[rng.random(X.shape) < 0.05] = np.nan
    order = np.argsort(y)
    return X[order], y[order]


def spread(client, values, workers=3, chunks=CHUNKS):
    """A Dask array whose partitions are dealt out to the workers in turn."""
    addresses, ends = sorted(client.nthreads())[:workers], np.cumsum(chunks)
    blocks = []
    for number, (size, end) in enumerate(zip(chunks, ends)):
        place = {"workers": [addresses[number % workers]], "allow_other_workers": True}
        future = client.submit(values[end - size : end].copy, pure=False, **place)
        shape = (size, *values.shape[1:])
        blocks.append(da.from_delayed(future, shape, values.dtype, meta=values[:0]))
    return da.concatenate(blocks)


def trees(booster):
    text = booster.model_to_string()
    return text[text.index("Tree=0") : text.index("end of trees")]
