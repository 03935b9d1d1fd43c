"""Checks of features, targets and weights, with the errors that scikit-learn's users expect.

Frames, records, plain numeric arrays and arrays that hold text or times go to the core untouched.
Only other input takes scikit-learn's slower route, which converts it or says what is wrong with it.
"""

from __future__ import annotations

import datetime
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _input
from .._native import Table

_TEXT_AND_TIMES = (
    str,
    datetime.date,
    datetime.time,
    datetime.timedelta,
    np.datetime64,
    np.timedelta64,
)


def is_frame(X: Any) -> bool:
    """Whether `X` is a table of named columns: a frame, Arrow data, a dictionary or records."""
    # The class is asked, since a series answers to the labels of its index as attributes.
    if hasattr(type(X), "columns") or isinstance(X, Table):
        return True
    if isinstance(X, list | tuple):
        return len(X) > 0 and isinstance(X[0], Mapping)
    if isinstance(X, Mapping):
        return not _input.is_sparse(X)  # A dok matrix is a dict too.
    return not hasattr(X, "dtype") and _input.is_arrow(X)


def _holds_text_or_times(X: NDArray[Any]) -> bool:
    """Whether making floats of `X` would fail, or would turn its labels into codes."""
    if X.dtype.kind != "O":
        return X.dtype.kind in "mM"
    return any(
        issubclass(each, _TEXT_AND_TIMES) or each.__name__ in ("Period", "Interval")
        for each in set(map(type, X.flat))
    )


def as_features(X: Any, estimator: Any) -> Any:
    """`X` as a frame, a two-dimensional array or a compressed sparse matrix."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "biuf":
        return X
    if is_frame(X):
        return _input.rereadable(X)
    cells = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
    if type(cells) is np.ndarray and cells.ndim == 2 and _holds_text_or_times(cells):
        return cells
    from sklearn.utils import check_array

    return check_array(
        X,
        accept_sparse=("csr", "csc"),
        ensure_all_finite=False,
        estimator=estimator,
        input_name="X",
    )


def as_prediction_features(X: Any, estimator: Any, width: int | None) -> Any:
    """As `as_features`, for `width` columns. The core matches frames and dicts by name."""
    if type(X) is not np.ndarray and (type(X) is dict or is_frame(X)):
        return X
    X = as_features(X, estimator)
    if width is not None and X.shape[1] != width:
        raise ValueError(
            f"X has {X.shape[1]} features, but {type(estimator).__name__} is expecting "
            f"{width} features as input."
        )
    return X


def as_targets(y: Any, estimator: Any) -> NDArray[Any]:
    """`y` as a vector, or as a matrix of two or more columns."""
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )
    values: NDArray[Any] = np.asarray(y.toarray() if hasattr(y, "tocsr") else y)
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported: y holds complex numbers.")
    if values.ndim == 1 or (values.ndim == 2 and values.shape[1] > 1):
        return values
    from sklearn.utils import column_or_1d

    return np.asarray(column_or_1d(values, warn=True))


def as_numbers(y: NDArray[Any]) -> NDArray[Any]:
    """Targets as finite numbers."""
    if y.dtype.kind not in "biuf":
        try:
            y = y.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"y must hold numbers, with none missing: {error}") from error
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        rows = np.unique(np.nonzero(~np.isfinite(y))[0])
        raise ValueError(
            f"y contains NaN or infinity in {len(rows)} rows; the first is row {rows[0]}."
        )
    return y


def as_weights(weights: Any, num_rows: int) -> NDArray[np.float64] | None:
    """Sample weights as a vector. One number stands for every row, and none for equal weights."""
    if weights is None:
        return None
    values = np.asarray(weights, dtype=np.float64)
    if values.ndim == 0:
        values = np.full(num_rows, values)
    elif values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"Sample weights must be a vector, but their shape is {values.shape}.")
    if values.size == 0:
        return None
    if not values.any():
        raise ValueError("Every sample weight is zero: at least one must be positive.")
    return values


def check_lengths(X: Any, **vectors: NDArray[Any] | None) -> None:
    """Refuses vectors that lack a value for each row. For frames, `Dataset` does the refusing."""
    if is_frame(X):
        return
    for name, values in vectors.items():
        if values is not None and len(values) != X.shape[0]:
            raise ValueError(
                f"Found input variables with inconsistent numbers of samples: X has "
                f"{X.shape[0]} rows and {name} has {len(values)}."
            )
