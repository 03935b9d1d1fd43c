"""The rows that a plot is drawn from, and the names of a model's outputs."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import _input, _raw
from .._decisions import _class_codes
from ._drawing import booster_of


def as_rows(data: Any) -> Any:
    """`data` in a container whose rows can be counted and taken."""
    if _input.is_pandas(data, "Series"):
        return (
            [dict(data.items())]
            if all(isinstance(name, str) for name in data.index)
            else np.array([data])
        )
    if isinstance(data, Mapping) and not _input.is_sparse(data):
        has_columns = np.ndim(next(iter(data.values()), 0)) > 0
        return [dict(zip(data, row)) for row in zip(*data.values())] if has_columns else [data]
    if isinstance(data, list) and data and isinstance(data[0], Mapping):
        return data
    if not hasattr(data, "shape"):
        data = np.asarray(data)
    if isinstance(data, np.ndarray) and data.ndim == 1:
        data = data[None]
    if len(data.shape) != 2 or data.shape[0] < 1:
        raise ValueError(f"data must be a table with some rows, got shape {data.shape}.")
    return data


def num_rows(rows: Any) -> int:
    return len(rows) if isinstance(rows, list) else int(rows.shape[0])


def thinned(data: Any, max_rows: int) -> Any:
    """At most `max_rows` rows, drawn with a fixed seed."""
    if max_rows < 1:
        raise ValueError(f"max_rows must be at least 1, got {max_rows}.")
    data = as_rows(data)
    if num_rows(data) <= max_rows:
        return data
    rows = np.random.default_rng(0).choice(num_rows(data), max_rows, replace=False)
    return _raw.take_rows(data, np.sort(rows))


def classes_of(model: Any) -> list[Any]:
    """The labels that an estimator or the automatic mode numbered, if it did."""
    native = booster_of(model)._model()
    if native.num_outputs() > 1 and not native.is_multiclass() and native.objective() != "custom":
        return []
    return list(getattr(model, "classes_", booster_of(model)._class_names()))


def numbered_label(model: Any, label: Any) -> Any:
    """Labels as the numbers that the model was trained on."""
    if not hasattr(model, "classes_"):
        return _class_codes(label, classes_of(model))
    from ..sklearn._labels import encode

    return encode(np.asarray(label), model.classes_)


def output_names(model: Any) -> list[str]:
    """A name for each class, target or quantile."""
    native, classes = booster_of(model)._model(), classes_of(model)
    count = native.num_outputs()
    if levels := native.quantile_levels():
        return [f"{native.objective()} {level:g}" for level in levels]
    if len(classes) == count or (count, len(classes)) == (1, 2):
        return [str(label) for label in classes[-count:]]
    kind = "class" if native.is_multiclass() else "target"
    return [f"{'output' if native.objective() == 'custom' else kind} {n}" for n in range(count)]


def output_index(model: Any, output: int | str) -> int:
    """An output's position, from that or from its name."""
    names = output_names(model)
    if output in names:
        return names.index(str(output))
    if isinstance(output, str) or not 0 <= operator.index(output) < len(names):
        raise ValueError(
            f"output must be from 0 to {len(names) - 1} or one of {names[:20]}, got {output!r}."
        )
    return operator.index(output)


def for_output(model: Any, output: int) -> str:
    """The end of a title, such as " for setosa", if the model has outputs or classes to name."""
    names = output_names(model)
    return f" for {names[output]}" if len(names) > 1 or classes_of(model) else ""
