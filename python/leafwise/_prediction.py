"""What `Booster`'s predicting methods do with their arguments."""

from __future__ import annotations

import functools
import operator
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _input, _log, _native
from ._dataset import Dataset
from ._named_columns import column_values
from ._native import LightGBMError, Model, Params, Table
from ._types import Array

# The most values that a staged prediction computes ahead.
_STAGED_VALUES = 1 << 24


@functools.lru_cache(maxsize=64)
def _parsed(**keywords: Any) -> tuple[Params, list[str]]:
    params = Params(keywords)
    return params, params.warnings


def options(keywords: dict[str, Any]) -> Params | None:
    """A call's keyword parameters. Reading them afresh would take longer than predicting a row."""
    if not keywords:
        return None
    try:
        params, warnings = _parsed(**keywords)
    except TypeError:
        params, warnings = _parsed.__wrapped__(**keywords)
    if warnings:
        _log.Logger(params["verbosity"]).warn(warnings)
    return params


def table_of(model: Model, data: Any, params: Params | None, has_header: bool = False) -> Table:
    """The features to predict for, which may be in a file."""
    if isinstance(data, Dataset):
        raise TypeError("Cannot use Dataset instance for prediction; pass the raw features")
    if _input.is_path(data):
        params = params or Params({})
        table, warnings = model.read_file(data, params.updated({"header": has_header or None}))
        _log.Logger(params["verbosity"]).warn(warnings)
        return table
    return _input.as_table(data, 0 if params is None else params["num_threads"], model)


def init_scores(model: Model, values: Any, data: Any = None) -> Array | None:
    """The rows' initial scores, given as for a `Dataset`, in the order that the extension takes."""
    if values is None:
        return None
    scores, columns = _input.as_field("init_score", column_values(data, "init_score", values))
    if columns not in (1, outputs := model.num_outputs()):
        raise ValueError(f"init_score has {columns} columns, but the model has {outputs} output(s)")
    return scores


def fields(**given: Any) -> list[tuple[str, Array, int]]:
    """Labels, weights and the like, for work that needs no `Dataset`."""
    return [(k, *_input.as_field(k, v)) for k, v in given.items() if v is not None]


def check_names(model: Model, table: Table) -> None:
    """`validate_features`: the columns must be the model's features, in its order."""
    given, expected = table.names, model.feature_names()
    if given is None or given == expected:
        return
    if len(given) != len(expected):
        raise LightGBMError(
            f"the model has {len(expected)} features, but the data has {len(given)}"
        )
    position = next(i for i, name in enumerate(expected) if given[i] != name)
    raise LightGBMError(
        f"Expected '{expected[position]}' at position {position} but found '{given[position]}'"
    )


def sparse_contributions(
    model: Model,
    data: Any,
    table: Table,
    span: tuple[int, int],
    params: Params | None,
    init_score: Array | None,
) -> Any:
    """SHAP values in the sparse format of `data`; a list of matrices for several outputs."""
    sparse = sys.modules["scipy.sparse"]
    build = sparse.csr_matrix if sparse.isspmatrix(data) else sparse.csr_array
    shape = (table.shape[0], model.num_features() + 1)
    outputs = _native.sparse_contributions(model, table, span, params, init_score)
    matrices = [
        build((values, columns, starts), shape=shape).asformat(
            "csc" if data.format == "csc" else "csr"
        )
        for starts, columns, values in outputs
    ]
    return matrices[0] if len(matrices) == 1 else matrices


def stages(
    model: Model,
    table: Table,
    kind: str,
    span: tuple[int, int],
    every: int,
    params: Params | None,
    init_score: Array | None,
) -> Iterator[Array]:
    """Predictions after every so many rounds, computed a bounded number of stages ahead."""
    first, total = max(span[0], 0), model.num_iterations()
    end = min(first + span[1], total) if span[1] > 0 else total
    outputs = model.num_outputs()
    ahead = max(_STAGED_VALUES // max(table.shape[0] * outputs, 1), 1) * every
    carried = init_score
    for start in range(first, end, ahead):
        part = (start, min(ahead, end - start))
        if model.averages_trees() and start > first:
            # A mean cannot be carried over, so each later stage starts again.
            for stop in range(start + every, sum(part) + every, every):
                rounds = (first, min(stop, end) - first)
                yield _native.predict(model, table, kind, rounds, params, init_score)
            continue
        for stage in _native.predict_stages(model, table, (kind, part, params), every, carried):
            yield stage[0] if outputs == 1 else stage.T
        if sum(part) < end:
            raw = _native.predict_stages(model, table, ("raw", part, params), part[1], carried)
            carried = raw[-1].ravel()


def feature_index(model: Model, feature: int | str) -> int:
    """A feature's position, from its name or position."""
    if isinstance(feature, str):
        names = model.feature_names()
        if feature not in names:
            raise ValueError(f"the model has no feature named '{feature}'")
        return names.index(feature)
    if not 0 <= operator.index(feature) < model.num_features():
        raise ValueError(f"feature {feature} is out of range: the model has {model.num_features()}")
    return operator.index(feature)


def as_times(values: Array, time_kind: str | None) -> Array:
    """Seconds as NumPy's dates or durations. With no kind of time, they stay numbers."""
    if time_kind is None:
        return values
    microseconds = np.round(values * 1e6).astype(np.int64)
    return microseconds.view("m8[us]" if time_kind == "duration" else "M8[us]")


def dependence_axis(
    model: Model, table: Table, feature: int, grid: Any, points: int
) -> tuple[Array, list[float]]:
    """The values at which a feature is shown, and the numbers that stand for them in the trees."""
    labels = model.labels_of(feature)
    if grid is None:
        numbers = _native.dependence_grid(model, table, feature, points)
        if labels is None:
            return as_times(np.array(numbers), _native.time_kind(model, feature)), numbers
        return np.array([labels[int(code)] for code in numbers], dtype=object), numbers
    if labels is None:
        return np.asarray(grid), _input.as_numbers(grid, "grid").tolist()
    codes = {label: float(code) for code, label in enumerate(labels)}
    if unknown := [label for label in grid if label not in codes]:
        raise ValueError(f"the grid has {unknown[0]!r}, which is not a category of this feature")
    return np.array(list(grid), dtype=object), [codes[label] for label in grid]
