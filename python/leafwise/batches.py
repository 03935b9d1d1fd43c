"""Datasets whose raw features do not fit in memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from . import _input, _native, _params
from ._dataset import Dataset, _column_choices, _is_auto
from ._passes import Batch, Replay, Source, as_batch, bin_batches
from ._types import FilePath

__all__ = ["Batch", "BatchDataset"]

# Values read from a Parquet file at a time.
_BATCH_VALUES = 1 << 22
_TEXT_PARAMETERS = {"label": "label_column", "weight": "weight_column", "group": "group_column"}


class _Parquet:
    """Parquet files, read a slice at a time."""

    def __init__(self, paths: list[Path]) -> None:
        self._paths = paths

    def _files(self) -> Iterator[Any]:
        try:
            import pyarrow.parquet
        except ImportError as error:
            raise ImportError("reading Parquet files needs pyarrow: pip install pyarrow") from error
        for path in self._paths:
            # Buffered, so that a large row group is not read whole.
            with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
                yield file

    def num_rows(self) -> int:
        return sum(file.metadata.num_rows for file in self._files())

    def __call__(self) -> Iterator[Any]:
        for file in self._files():
            index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
            names = [name for name in file.schema_arrow.names if name not in index]
            rows = max(1024, _BATCH_VALUES // max(1, len(names)))
            yield from file.iter_batches(rows, columns=names)


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _parquet_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    # Sorted as text, because Windows's paths ignore case and would give another order of rows.
    if files := sorted((file for file in path.glob("*.parquet") if file.is_file()), key=str):
        return files
    raise FileNotFoundError(f"the folder {path} has no .parquet files")


def _as_source(source: Any, cache_dir: FilePath | None) -> Source | Path:
    """What can be called for the batches again and again, or the path of a text file."""
    if _input.is_path(source):
        path = Path(source)
        return _Parquet(_parquet_files(path)) if path.is_dir() or _is_parquet(path) else path
    if isinstance(source, list | tuple) and source and all(map(_input.is_path, source)):
        return _Parquet([file for path in source for file in _parquet_files(Path(path))])
    if isinstance(source, Iterator) or hasattr(source, "read_next_batch"):
        return Replay(iter(source), cache_dir)
    if callable(source):
        return source  # type: ignore[no-any-return]
    if isinstance(source, Iterable) and not hasattr(source, "shape"):
        return source.__iter__
    raise TypeError(f"cannot read batches from a {type(source).__name__}; use Dataset for that")


class BatchDataset(Dataset):
    """A `Dataset` that holds one batch of raw features at a time, and gives the same model.

    Args:
        source: A function that returns an iterator of batches, the same ones each time; a list or
            an iterator of batches; the path of a Parquet file or folder, or a list of them; or the
            path of a text file. A batch is anything that `Dataset` takes as data, a pair of that
            and its labels, or a `Batch`. An iterator can be read only once, so it is copied to a
            temporary file.
        label: The name of the column that holds the label, or a label for every row of the whole.
        reference: The training set, if this is a validation set. Its bins are used.
        weight: The name of a column of weights, or how much each row of the whole counts.
        group: The name of a column of query identifiers, or the size of every query.
        init_score: The name of a column of raw scores to start from, or one for every row.
        feature_name: A name for each column. "auto" takes those of a frame or a file's header.
        categorical_feature: The names or indices of the categorical columns. "auto" takes a frame's
            text and unordered category columns.
        params: Parameters that shape the bins, such as `max_bin`. Those given to `train` win.
        free_raw_data: Whether to let go of the raw features once they are binned.
        position: For ranking, the name of a column of displayed positions, or one for every row.
        cache_dir: A folder in which to keep the bins, as a memory-mapped temporary file.
        num_rows: The number of rows in all, which saves a pass over the batches.
    """

    def __init__(
        self,
        source: Any,
        label: Any = None,
        reference: Dataset | None = None,
        weight: Any = None,
        group: Any = None,
        init_score: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        params: dict[str, Any] | None = None,
        free_raw_data: bool = True,
        position: Any = None,
        *,
        cache_dir: FilePath | None = None,
        num_rows: int | None = None,
    ) -> None:
        fields = {"label": label, "weight": weight, "group": group}
        fields |= {"init_score": init_score, "position": position}
        self._columns = {name: value for name, value in fields.items() if isinstance(value, str)}
        self._cache_dir, self._num_rows = cache_dir, num_rows
        data = _as_source(source, cache_dir)
        if isinstance(data, Path) and self._columns:
            if unknown := sorted(self._columns.keys() - _TEXT_PARAMETERS.keys()):
                raise ValueError(f"{unknown[0]} cannot be a column of a text file; give its values")
            picks = {_TEXT_PARAMETERS[name]: f"name:{c}" for name, c in self._columns.items()}
            params = _params.merged(params or {}, {"header": True, **picks})
        super().__init__(
            data,
            reference=reference,
            feature_name=feature_name,
            categorical_feature=categorical_feature,
            params=params,
            free_raw_data=free_raw_data,
            **{name: value for name, value in fields.items() if name not in self._columns},
        )

    def _read(self, params: _native.Params, reference: _native.Dataset | None) -> _native.Dataset:
        names = None if _is_auto(self._given_names) else [str(name) for name in self._given_names]
        categorical = _column_choices(self.categorical_feature, None)
        arguments = (self.data, params, names, categorical, reference)
        if isinstance(self.data, Path):
            return _native.bin_file_in_batches(*arguments, self._cache_dir)
        num_rows = self.data.num_rows() if isinstance(self.data, _Parquet) else self._num_rows
        return bin_batches(
            *arguments, num_rows=num_rows, cache_dir=self._cache_dir, columns=self._columns
        )

    def _raw_parts(self) -> Iterator[Any]:
        if callable(self.data):
            return (as_batch(batch).data for batch in self.data())
        return iter([self.data])
