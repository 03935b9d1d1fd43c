"""The arguments of `auto`: columns given by name, class labels, groups, times and folds."""

from __future__ import annotations

import copy
import os
from typing import Any

import numpy as np

from . import _input, _native, _params
from ._dataset import Dataset, row_numbers
from ._named_columns import FILE_PARAMETERS, column_values, without
from ._types import Array


def take_named_columns(
    X: Any, given: dict[str, Any], params: dict[str, Any]
) -> tuple[Any, dict[str, Any], dict[str, Any]]:
    """The features, `given` with values in place of names, and `params` with a file's names."""
    named = {role: name for role, name in given.items() if isinstance(name, str)}
    if not named:
        return X, given, params
    if _input.is_path(X) and "init_score" not in named:
        columns, params = _of_file(os.fspath(X), named, params)
        return X, given | columns, params
    if _input.is_path(X):
        named = {"init_score": named["init_score"]}
    X = _input.rereadable(X)
    columns = {role: column_values(X, role, name) for role, name in named.items()}
    dropped = [name for role, name in named.items() if role != "time"]
    return without(_input.as_table(X), dropped), given | columns, params


def _of_file(
    path: str, named: dict[str, str], params: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The groups and times in a file, and the parameters with which a `Dataset` reads the rest."""
    own = {role: name for role, name in named.items() if role not in FILE_PARAMETERS}
    by_name = {FILE_PARAMETERS[role]: f"name:{named[role]}" for role in named.keys() - own.keys()}
    params, columns = _params.merged(params, by_name), dict[str, Any].fromkeys(named)
    if not own:
        return columns, params
    table = _native.read_text(path, _native.Params(_params.without(params, "ignore_column")), True)[
        0
    ]
    columns |= {role: column_values(table, role, name) for role, name in own.items()}
    if "groups" in own:
        ignored = str(_params.lookup(params, "ignore_column", ""))
        if ignored and not ignored.startswith("name:"):
            raise ValueError("groups names a column, so ignore_column must too, as in name:a,b")
        ignored = (f"{ignored}," if ignored else "name:") + own["groups"]
        params = _params.merged(params, {"ignore_column": ignored})
    return columns, params


def own_dataset(X: Any, label: Any, weight: Any, init_score: Any) -> Dataset:
    """A dataset that is free to be binned for the automatic mode."""
    if not isinstance(X, Dataset):
        if label is None and not _input.is_path(X):
            raise ValueError("y is missing: give the labels, or the name of their column")
        return Dataset(X, label, weight=weight, init_score=init_score)
    data = copy.copy(X)
    if data.used_indices is not None:
        data.reference = own_dataset(data.reference, None, None, None)
    for name, values in {"label": label, "weight": weight, "init_score": init_score}.items():
        if values is not None:
            setattr(data, name, values)
    return data


def encode_label(y: Any) -> tuple[Any, list[Any]]:
    """Each label's place among the classes, and those classes; or numbers, and no classes."""
    if y is None:
        return None, []
    if type(getattr(y, "dtype", None)).__name__ == "CategoricalDtype":
        classes = y.dtype.categories.tolist()
        return _codes(_vector(y), "y", classes)[0], classes
    values = _vector(y)
    if values.ndim != 1:
        return values, []
    kinds = set(map(type, values)) if values.dtype.kind == "O" else {values.dtype.type}
    if any(issubclass(kind, str) for kind in kinds):
        return _codes(values, "y")
    if kinds and kinds <= {bool, np.bool_}:
        return values.astype(np.int8), [False, True]
    return (values if isinstance(y, list | tuple) else y), []


def _vector(values: Any) -> Array:
    """An array, with a single column as a vector. A list's NaN must not turn into text."""
    array = np.asarray(values)
    if array.dtype.kind == "U" and not isinstance(values, np.ndarray):
        array = np.array(values, dtype=object)
    return array[:, 0] if array.shape[1:] == (1,) else array


def _is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def _codes(values: Array, name: str, order: list[Any] | None = None) -> tuple[Array, list[Any]]:
    """Each value's place among the distinct values, which are sorted unless `order` lists them."""
    if values.ndim != 1:
        raise TypeError(f"{name} must be a vector, but has shape {values.shape}")
    items = values.tolist()
    distinct = set(items)
    if any(map(_is_missing, distinct)):
        row = next(row for row, item in enumerate(items) if _is_missing(item))
        raise ValueError(f"{name} is missing in row {row} (counting from 0)")
    order = order or sorted(distinct, key=str)
    place = {item: code for code, item in enumerate(order)}
    return np.array([place[item] for item in items], dtype=np.float64), order


def held_out(
    data: Dataset, groups: Any, time: Any, folds: Any
) -> tuple[Array | None, Array | None, list[tuple[Array, Array]] | None]:
    """The groups, the times or the folds, as the extension takes them."""
    if groups is not None:
        groups = _codes(_vector(groups), "groups")[0]
    if hasattr(folds, "get_n_splits"):
        folds, groups = folds.split(np.empty((data.num_data(), 0)), data.get_label(), groups), None
    if sum(each is not None for each in (groups, time, folds)) > 1:
        raise ValueError("groups, time and folds each choose the held-out rows: give only one")
    if time is not None:
        time = _input.as_field("time", time)[0]
    if folds is not None:
        try:
            pairs = [(train, valid) for train, valid in folds]
        except (TypeError, ValueError) as error:
            expected = "pairs of training and validation rows, or a scikit-learn splitter"
            raise TypeError(f"folds must be {expected}: {error}") from None
        folds = [(row_numbers(train), row_numbers(valid)) for train, valid in pairs]
    return groups, time, folds
