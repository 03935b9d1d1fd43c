"""What a matrix knows of each row besides its features."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _input
from .._types import Array
from ._errors import XGBoostError

# XGBoost's names for the fields of floats, and the core's.
FLOAT_FIELDS = {
    "label": "label",
    "weight": "weight",
    "base_margin": "init_score",
    "label_lower_bound": "label_lower_bound",
    "label_upper_bound": "label_upper_bound",
}

# By name. `group` holds the size of each query.
Fields = dict[str, Array]


def as_floats(name: str, values: Any, rows: int) -> Array:
    """A copy in single precision: a vector, or a matrix if there are several values a row."""
    with np.errstate(over="ignore"):
        numbers = np.array(_input.as_numbers(values, name), dtype=np.float32)
    is_flattened = numbers.ndim == 1 and 0 < rows < len(numbers) and len(numbers) % rows == 0
    return numbers.reshape(rows, -1) if name == "base_margin" and is_flattened else numbers


def sizes_of_queries(qid: Any, rows: int) -> Array:
    ids = np.asarray(qid).ravel()
    if len(ids) != rows:
        raise XGBoostError(f"the length of qid ({len(ids)}) is not the number of rows ({rows})")
    firsts = np.flatnonzero(np.concatenate([[rows > 0], ids[1:] != ids[:-1]]))
    if len(set(ids[firsts].tolist())) < len(firsts):
        raise XGBoostError("the rows of a query must be adjacent: sort the data by qid")
    return np.diff(firsts, append=rows)


def weighs_queries(fields: Fields, rows: int) -> bool:
    """Whether there is a weight for each query, as XGBoost wants in ranking."""
    return "group" in fields and len(fields.get("weight", ())) == len(fields["group"]) != rows


def row_weights(fields: Fields, rows: int) -> Array | None:
    """Each row's weight, which in ranking is its query's."""
    if weighs_queries(fields, rows):
        return np.repeat(fields["weight"], fields["group"])
    return fields.get("weight")


def for_core(fields: Fields, rows: int) -> list[tuple[str, Array, int]]:
    """Each field's name in the core, its values column after column, and its columns."""
    if (weights := row_weights(fields, rows)) is not None:
        fields = {**fields, "weight": weights}
    names = {name: FLOAT_FIELDS.get(name, name) for name in fields}
    return [(ours, *_input.as_field(ours, fields[name])) for name, ours in names.items()]


def take(fields: Fields, rows: Array, total: int) -> Fields:
    """The fields of some rows. Each run of rows from one query is a query."""
    by_query = {"group", "weight"} if weighs_queries(fields, total) else {"group"}
    taken = {name: values[rows] for name, values in fields.items() if name not in by_query}
    if "group" in fields:
        queries = np.repeat(np.arange(len(fields["group"])), fields["group"])[rows]
        firsts = np.flatnonzero(np.diff(queries, prepend=-1))
        taken["group"] = np.diff(firsts, append=len(rows))
        if "weight" in by_query:
            taken["weight"] = fields["weight"][queries[firsts]]
    return taken
