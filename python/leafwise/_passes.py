"""Bins data that comes in batches, by going through it up to three times: count, sample, bin."""

from __future__ import annotations

import dataclasses
import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from . import _input, _native
from ._native import LightGBMError
from ._types import Array, FilePath


@dataclasses.dataclass(frozen=True)
class Batch:
    """Some rows of features, with whatever else is known of those rows.

    A query in `group` cannot go on into the next batch.

    Args:
        data: The features, in any form that `Dataset` takes.
        label: The target of each row, or a column for each of several targets.
        weight: How much each row counts. None counts all alike.
        group: For ranking, the number of rows in each query, in row order.
        init_score: The raw score that each row starts from, with a column for each class.
        position: For ranking, where each row was displayed.
    """

    data: Any
    label: Any = None
    weight: Any = None
    group: Any = None
    init_score: Any = None
    position: Any = None


# Set afterwards, as `dataclass` needs the module that a class names to be loaded.
Batch.__module__ = "leafwise.batches"
Source: TypeAlias = Callable[[], Iterable[Any]]
_FIELDS = [field.name for field in dataclasses.fields(Batch)][1:]
_EXPECTED = "a batch must be features, a (features, label) pair or a leafwise.batches.Batch"


def as_batch(item: Any) -> Batch:
    if isinstance(item, tuple) and len(item) != 2:
        raise TypeError(f"{_EXPECTED}, not a tuple of {len(item)}")
    return item if isinstance(item, Batch) else Batch(*item if isinstance(item, tuple) else [item])


class Replay:
    """Makes an iterator repeatable, by copying its batches to a file that has no name."""

    def __init__(self, batches: Iterator[Any], folder: FilePath | None) -> None:
        self._batches: Iterator[Any] | None = batches
        self._folder = folder
        self._starts: list[int] | None = None

    def __call__(self) -> Iterator[Any]:
        if self._starts is None:
            self._starts = self._record()
        for start in self._starts:
            self._file.seek(start)
            yield pickle.load(self._file)

    def _record(self) -> list[int]:
        batches, self._batches = self._batches, None
        if batches is None:
            raise LightGBMError("the iterator of batches was used up by an attempt that failed")
        self._file = file = self._on_disk(tempfile.TemporaryFile, buffering=0, dir=self._folder)
        close, starts = weakref.finalize(self, file.close), []
        try:
            for batch in batches:
                starts.append(file.tell())
                self._on_disk(_write, batch, file)
                del batch
        except BaseException:
            close()
            raise
        return starts

    def _on_disk(self, action: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        try:
            return action(*arguments, **options)
        except OSError as error:
            folder = self._folder or tempfile.gettempdir()
            raise LightGBMError(
                f"cannot write the cache of batches in {folder}: {error}"
            ) from error


def _write(batch: Any, file: Any) -> None:
    # Unlike the raw file, a buffered writer never stops short in silence.
    with open(file.fileno(), "wb", closefd=False) as writer:
        pickle.dump(batch, writer, pickle.HIGHEST_PROTOCOL)


class _Fields:
    """The labels and other fields of the batches so far."""

    def __init__(self, columns: Mapping[str, str]) -> None:
        self._columns = columns
        self._parts: dict[str, list[Array]] | None = None

    def add(self, batch: Batch, table: _native.Table) -> None:
        given = ((name, getattr(batch, name)) for name in _FIELDS)
        found = {name: _input.as_numbers(v, name) for name, v in given if v is not None}
        for name, values in found.items():
            rows = int(values.sum()) if name == "group" else len(values)
            if rows != table.shape[0]:
                raise LightGBMError(f"a batch has {table.shape[0]} rows, but its {name} has {rows}")
        found |= {name: table.column_numbers(c) for name, c in self._columns.items()}
        if self._parts is None:
            self._parts = {name: [] for name in found}
        if odd := sorted(found.keys() ^ self._parts.keys()):
            raise LightGBMError(f"some batches have a {odd[0]} and others have none")
        for name, values in found.items():
            # A copy, as the source may reuse its buffer; and half the size if that loses nothing.
            with np.errstate(over="ignore"):
                narrow = values.astype(np.float32)
            self._parts[name].append(narrow if np.array_equal(narrow, values) else values.copy())

    def store(self, dataset: _native.Dataset) -> None:
        while self._parts:
            name, parts = self._parts.popitem()
            values = np.concatenate(parts, dtype=np.float64)
            del parts
            if name != "group" or name not in self._columns:
                dataset.set_field(name, *_input.as_field(name, values))
            elif np.all(np.abs(values) < 2**53):
                _native.set_query_ids(dataset, (values + 0.0).view(np.int64))
            else:
                raise LightGBMError("query identifiers must be numbers below 2**53, none missing")


def bin_batches(
    source: Source,
    params: _native.Params,
    names: list[str] | None = None,
    categorical: Sequence[int | str] | None = None,
    reference: _native.Dataset | None = None,
    *,
    num_rows: int | None = None,
    cache_dir: FilePath | None = None,
    columns: Mapping[str, str] | None = None,
) -> _native.Dataset:
    """The dataset of all the batches that `source()` yields, with their fields.

    `columns` names the column of each frame that holds a field, in place of being a feature.
    """
    columns = columns or {}
    dropped = list(columns.values())

    def go_through(visit: Callable[[Batch, _native.Table, int], object]) -> int:
        rows = 0
        for item in source():
            batch = as_batch(item)
            table = _input.as_table(batch.data, params["num_threads"])
            if table.shape[0] > 0:
                visit(batch, table, rows)
            rows += table.shape[0]
            # Let go of this batch before the source makes the next.
            del item, batch, table
        if rows == 0 and not num_rows:
            raise LightGBMError("the batches have no rows")
        if num_rows is not None and rows != num_rows:
            raise LightGBMError(
                f"the batches have {rows} rows, but {num_rows} were expected; "
                "their source must give the same rows each time"
            )
        return rows

    if not num_rows:
        num_rows = go_through(lambda *_: None)
    if reference is None:
        sampler = _native.Sampler(num_rows, params)
        go_through(lambda _, table, first_row: sampler.add(table, first_row, dropped))
        reference = sampler.define(names, categorical)
    builder, fields = _native.Builder(reference, num_rows, params, cache_dir), _Fields(columns)

    def take(batch: Batch, table: _native.Table, _: int) -> None:
        builder.push(table, dropped)
        fields.add(batch, table)

    go_through(take)
    dataset = builder.finish()
    fields.store(dataset)
    return dataset
