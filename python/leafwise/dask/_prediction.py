"""Predictions as lazy Dask arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import dask
import dask.array
import numpy as np

from .._native import LightGBMError
from ._partitions import check_features, is_lazy, partitions


def predict_with(
    predict: Callable[..., Any], data: Any, options: dict[str, Any], offset: str = "init_score"
) -> Any:
    """`predict(rows, **options)` for each partition. The option `offset` has a value a row."""
    check_features(data)
    parts, is_array = partitions(data), hasattr(data, "chunks")
    sizes: Any = data.chunks[0] if is_array else [np.nan] * len(parts)
    offsets: list[Any] = [None] * len(parts)
    if (values := options.pop(offset, None)) is not None:
        if np.isnan(sizes).any():
            sizes = dask.compute(*(dask.delayed(np.shape)(part)[0] for part in parts))
        offsets = _partitioned(values, offset, tuple(sizes))

    def function(rows: Any, values: Any) -> Any:
        return _dense(predict(rows, **options, **({} if values is None else {offset: values})))

    # A trial checks the columns now, and gives the result's type and width.
    sample = function(np.zeros((1, data.shape[1])) if is_array else data._meta, None)[:0]
    shared = dask.delayed(lambda rows, values: function(rows, values) if rows.shape[0] else sample)
    blocks = [
        dask.array.from_delayed(shared(part, values), (rows, *sample.shape[1:]), sample.dtype)
        for part, rows, values in zip(parts, sizes, offsets)
    ]
    return dask.array.concatenate(blocks)


def _partitioned(values: Any, name: str, sizes: tuple[int, ...]) -> list[Any]:
    """A field's values in partitions of these sizes."""
    if not is_lazy(values):
        values = dask.array.from_array(np.asarray(values))
    elif not hasattr(values, "chunks"):
        values = values.to_dask_array(lengths=True)
    elif np.isnan(values.shape[0]):
        values = values.copy().compute_chunk_sizes()
    if len(values) != sum(sizes):
        raise LightGBMError(f"{name} covers {len(values)} rows, but the data has {sum(sizes)} rows")
    return partitions(values.rechunk({0: sizes}))


def _dense(result: Any) -> Any:
    """SHAP values of sparse rows come as a sparse matrix for each class."""
    if isinstance(result, np.ndarray):
        return result
    return np.hstack(
        [part.toarray() for part in (result if isinstance(result, list) else [result])]
    )
