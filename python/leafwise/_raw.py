"""Taking rows from raw features and joining them, in the container that they came in."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from ._input import Sequence, is_pandas, is_sparse
from ._types import Array


def take_rows(data: Any, rows: Array) -> Any:
    """These rows, or None if the container cannot give them."""
    if is_pandas(data):
        return data.iloc[rows]
    if is_sparse(data):
        return (data if data.format in ("csr", "csc") else data.tocsr())[rows]
    if isinstance(data, np.ndarray) or type(data).__module__.startswith("polars"):
        return data[rows]
    if isinstance(data, Sequence):
        return data[rows.tolist()]
    if hasattr(data, "take"):
        return data.take(rows)
    if isinstance(data, list) and all(isinstance(part, Sequence | np.ndarray) for part in data):
        return np.vstack([part[0 : len(part)] for part in data])[rows]
    return [data[row] for row in rows] if isinstance(data, list) else None


def join_columns(left: Any, right: Any) -> Any:
    """Both side by side, in the container of the left one, or None if that cannot be done."""
    if not all(isinstance(p, np.ndarray) or is_pandas(p) or is_sparse(p) for p in (left, right)):
        return None
    if is_sparse(left):
        right = right if is_sparse(right) else np.asarray(right)
        return sys.modules["scipy.sparse"].hstack((left, right), format=left.format)
    right = right.toarray() if is_sparse(right) else right
    if isinstance(left, np.ndarray):
        return np.hstack((left, np.asarray(right)))
    pandas = sys.modules["pandas"]
    right = pandas.DataFrame(right).set_axis(left.index)
    return pandas.concat((left, right), axis=1, ignore_index=True)
