"""Converts the user's features and labels, in any container, to what the extension takes.

No frame library is imported here: an object can only come from one that is loaded already.
"""

from __future__ import annotations

import abc
import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from . import _columns, _native
from ._columns import NUMERIC_KINDS, readable
from ._native import Table
from ._types import Array


class ColumnTypeError(_native.LightGBMError, ValueError):
    """A column's type cannot be a feature, or is not what the feature held in training."""


class Sequence(abc.ABC):
    """Rows that are read in batches, from a file for instance.

    Implement `__len__`, and `__getitem__` for one row number, a slice and a list of row numbers.
    `batch_size` is the number of rows that are asked for at a time.
    """

    __module__ = "leafwise.basic"

    batch_size = 4096

    @abc.abstractmethod
    def __getitem__(self, idx: int | slice | list[int]) -> Array:
        """One row as a vector, or several as a matrix."""
        raise NotImplementedError("a Sequence must define __getitem__")

    @abc.abstractmethod
    def __len__(self) -> int:
        """The number of rows."""
        raise NotImplementedError("a Sequence must define __len__")


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def is_pandas(data: Any, kind: str = "DataFrame") -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, getattr(pandas, kind))


def is_sparse(data: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(data))


def is_arrow(data: Any) -> bool:
    """Whether `data` offers Arrow's C interfaces, as the objects of polars and pyarrow do."""
    return hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")


def _arrow_capsules(data: Any) -> Any:
    is_stream = hasattr(data, "__arrow_c_stream__")
    # Early releases of polars have no default for the requested schema.
    return data.__arrow_c_stream__(None) if is_stream else data.__arrow_c_array__()


def rereadable(data: Any) -> Any:
    """`data`, or its rows if it is a stream that can be read only once."""
    is_stream = is_arrow(data) and not hasattr(data, "__len__")
    return Table.arrow(_arrow_capsules(data), 0) if is_stream else data


def is_numbered(frame: Any) -> bool:
    """Whether a pandas frame has the column labels that pandas makes up: 0, 1, 2 and so on."""
    columns = frame.columns
    return type(columns).__name__ == "RangeIndex" and columns.start == 0 and columns.step == 1


def as_table(
    data: Any, num_threads: int = 0, trained: _native.Model | _native.Dataset | None = None
) -> Table:
    """The features in an array, frame, sparse matrix, list, dictionary or `Sequence`.

    Made-up column labels count as names only if `trained` has such names too.
    """
    if isinstance(data, np.ndarray):
        return _of_array(data, trained is not None and trained.has_labels())
    if is_pandas(data):
        named = trained is None or not is_numbered(data) or trained.has_feature("0")
        # Numbers in a matrix are category codes, where those in a frame are labels.
        as_matrix = trained is not None and not trained.has_labels()
        return _columns.of_pandas_frame(data, named, as_matrix)
    if isinstance(data, Mapping):
        return _of_mapping(data)
    if is_sparse(data):
        return _of_sparse(data)
    if isinstance(data, Table):
        return data
    if is_pandas(data, "Series"):
        named = all(isinstance(name, str) for name in data.index)
        return Table.row(dict(data.items())) if named else _of_array(data.to_numpy()[None])
    if is_arrow(data):
        return Table.arrow(_arrow_capsules(data), num_threads)
    if sequences := as_sequences(data):
        return Table.stacked([readable(batch) for batch in batches(sequences)])
    if isinstance(data, list | tuple) and len(data) > 0:
        return _of_list(data)
    if hasattr(data, "__array__"):
        if type(data).__module__.startswith("polars."):
            # As an array, the frame would lose its names, categories and dates.
            raise TypeError("reading polars data needs polars 1.3 or later: upgrade it")
        return _of_array(np.asarray(data))
    hint = "; call its collect() first" if hasattr(data, "collect") else ""
    raise TypeError(f"cannot read features from a {type(data).__name__}{hint}")


def _of_array(array: Array, keeps_text: bool = False) -> Table:
    if array.ndim != 2:
        raise ValueError(
            f"the features must be 2 dimensional, but have shape {array.shape}; use "
            "reshape(1, -1) for one row, or reshape(-1, 1) for one feature"
        )
    if type(array) is not np.ndarray:
        array = _unmasked(array)
    if array.dtype.kind in NUMERIC_KINDS:
        return Table.dense(readable(array))
    return Table.frame(list(map(_columns.of_array if keeps_text else _of_mixed_column, array.T)))


def _unmasked(array: Any) -> Array:
    """A plain array, with the masked values of a masked one missing."""
    if not np.any(getattr(array, "mask", False)):
        return np.asarray(array)
    if array.dtype.kind in NUMERIC_KINDS:
        return np.where(array.mask, np.nan, array.data)
    return np.where(array.mask, np.array(None), array.data)


def _of_mixed_column(column: Array) -> Any:
    """In an array of text, a column that spells numbers is numbers: NumPy made it text."""
    if column.dtype.kind in "US":
        try:
            return column.astype(np.float64)
        except ValueError:
            pass
    return _columns.of_array(column)


def _of_sparse(matrix: Any) -> Table:
    if matrix.ndim != 2:
        raise ValueError(f"the features must be 2 dimensional, but have shape {matrix.shape}")
    if matrix.format not in ("csr", "csc"):
        matrix = matrix.tocsr()
    parts = (matrix.indptr, matrix.indices, matrix.data)
    starts, indices, values = map(readable, parts)
    return Table.sparse(matrix.format == "csr", starts, indices, values, matrix.shape)


def _of_mapping(data: Mapping[Any, Any]) -> Table:
    """One row, or columns if the values are themselves lists, arrays or series."""
    first = next(iter(data.values()), None)
    if not isinstance(first, (float, int, str)) and (
        isinstance(first, list | tuple) or getattr(first, "ndim", 0) > 0 or is_arrow(first)
    ):
        return Table.frame([_of_vector(column) for column in data.values()], list(data))
    return Table.row(data if type(data) is dict else dict(data))


def _of_vector(values: Any) -> Any:
    if is_pandas(values, "Series") or is_pandas(values, "Index"):
        return _columns.of_pandas_array(values.array)
    if isinstance(values, np.ndarray) and values.ndim == 1:
        return _columns.of_array(_unmasked(values))
    return ("arrow", _arrow_capsules(values)) if is_arrow(values) else list(values)


def _of_list(items: list[Any] | tuple[Any, ...]) -> Table:
    if all(isinstance(item, np.ndarray) and item.ndim == 2 for item in items):
        return Table.stacked([readable(_unmasked(item)) for item in items])
    if all(isinstance(item, Mapping) for item in items):
        names = list(dict.fromkeys(name for item in items for name in item))
        return Table.frame([[item.get(name) for item in items] for name in names], names)
    try:
        array = np.array(items)
    except ValueError as error:
        raise ValueError("the rows of the list must all have the same length") from error
    return _of_array(array if array.dtype.kind in NUMERIC_KINDS else np.array(items, dtype=object))


def as_sequences(data: Any) -> list[Sequence]:
    """The sequences that `data` is, or none if it is anything else."""
    items = data if isinstance(data, list) else [data]
    return items if all(isinstance(item, Sequence) for item in items) else []


def batches(sequences: list[Sequence]) -> Iterator[Array]:
    for rows in sequences:
        size, count = rows.batch_size or Sequence.batch_size, len(rows)
        for start in range(0, count, size):
            # A copy, as a source may reuse one buffer for every batch.
            yield np.array(rows[start : min(start + size, count)])


def index_warnings(data: Any, fields: Mapping[str, Any]) -> Iterator[str]:
    """Warns of each pandas field that has the rows of the frame `data` in another order."""
    if not is_pandas(data):
        return
    for name, values in fields.items():
        if not (is_pandas(values, "Series") or is_pandas(values)) or len(values) != len(data):
            continue
        if not values.index.equals(data.index) and values.index.isin(data.index).all():
            yield (
                f"the index of {name} lists the rows of the features in another order, but rows "
                f"are paired by position; pass {name}.loc[X.index], or {name}.to_numpy() if the "
                "order is right"
            )


def as_numbers(values: Any, name: str) -> Array:
    """Labels, weights and the like as doubles: a vector, or a matrix if there are several a row."""
    if isinstance(values, list | tuple | range):
        values = np.array(values)
    if isinstance(values, np.ndarray) and values.dtype.kind in NUMERIC_KINDS and values.ndim > 0:
        numbers = _unmasked(values).astype(np.float64, copy=False)
    else:
        table = _table_of_field(values, name)
        try:
            numbers = table.numbers().reshape(table.shape, order="F")
        except _native.LightGBMError as error:
            raise ValueError(f"{name}: {error}") from None
    if numbers.ndim > 2:
        raise TypeError(f"{name} must be a vector or a matrix, but has shape {numbers.shape}")
    return numbers[:, 0] if numbers.shape[1:] == (1,) else numbers


def _table_of_field(values: Any, name: str) -> Table:
    if is_pandas(values):
        return _columns.of_pandas_frame(values)
    if is_pandas(values, "Series") or is_pandas(values, "Index"):
        return Table.frame([_of_vector(values)])
    if is_arrow(values):
        return Table.arrow(_arrow_capsules(values), 1)
    array = np.asarray(values)
    if array.ndim not in (1, 2):
        raise TypeError(f"{name} must be a list, array or series, not a {type(values).__name__}")
    return Table.frame([_columns.of_array(column) for column in np.atleast_2d(array.T)])


def as_field(name: str, values: Any) -> tuple[Array, int]:
    """A dataset field's values, column after column, and the number of columns."""
    numbers = as_numbers(values, name)
    if numbers.ndim == 2 and name not in ("label", "init_score"):
        raise TypeError(f"{name} must be a vector, but has shape {numbers.shape}")
    whole = name in ("group", "position")
    if whole and not np.all((numbers == np.trunc(numbers)) & (np.abs(numbers) < 2**31)):
        raise _native.LightGBMError(f"{name} must hold whole numbers below 2**31")
    return np.require(numbers.ravel(order="F"), requirements=["C", "A"]), (*numbers.shape, 1)[1]
