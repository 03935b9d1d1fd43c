"""`Dataset`: features and labels, binned when they are first needed."""

from __future__ import annotations

import contextlib
import operator
import os
import threading
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from . import _columns, _fields, _input, _log, _named_columns, _native, _params, _raw
from ._native import LightGBMError
from ._types import Array, FilePath

_KEEP_RAW = "create the Dataset with free_raw_data=False"
_PICKLE_FORMAT = 1


def _is_auto(choice: Any) -> bool:
    return choice is None or (isinstance(choice, str) and choice == "auto")


def _column_choices(choices: Any, names: list[str] | None) -> list[int | str] | None:
    """`categorical_feature` as the extension takes it. Without `names`, any name may do."""
    if _is_auto(choices):
        return None
    known, picked = set(names or ()), list[int | str]()
    for choice in filter(None, [choices]) if isinstance(choices, str) else choices:
        if isinstance(choice, str) and (names is None or choice in known):
            picked.append(choice)
        elif isinstance(choice, int | np.integer) and not isinstance(choice, bool) and choice >= 0:
            picked.append(int(choice))
        else:
            raise TypeError(
                f"categorical_feature has {choice!r}, which is no feature's name or index"
            )
    return picked


class Dataset(_fields.RowFields):
    """Features with their labels. Nothing is read until `construct`, which training calls.

    `label`, `weight`, `group`, `init_score` and `position` may each name a column of a frame, and
    the first three one of a file. That column is then no feature, and feature indices skip it. A
    `group` column holds each row's query.

    Args:
        data: The features: a NumPy array, a SciPy sparse matrix, or a pandas, polars or Arrow
            frame; a list of rows or of arrays; one or more `Sequence` objects; or the path of a
            text or binary file.
        label: The target of each row, or a column for each of several targets.
        reference: The training set, if this is a validation set. Its bins are used.
        weight: How much each row counts. None counts all alike.
        group: For ranking, the number of rows in each query, in row order.
        init_score: The raw score that each row starts from, with a column for each class.
        feature_name: A name for each column. "auto" takes those of a frame or a file's header.
        categorical_feature: The names or indices of the categorical columns. "auto" takes a frame's
            text and unordered category columns.
        params: Parameters that shape the bins, such as `max_bin`. Those given to `train` win.
        free_raw_data: Whether to let go of the raw features once they are binned.
        position: For ranking, where each row was displayed.

    Attributes:
        label: The labels as they were given, and once binned as an array. So are `weight`, `group`,
            `init_score` and `position`.
    """

    __module__ = "leafwise.basic"

    # The columns of `data` that hold the label or another field, and so are no features.
    _field_columns: tuple[str, ...] = ()

    def __init__(
        self,
        data: Any,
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
    ) -> None:
        self._handle: _native.Dataset | None = None
        self._fields = {}
        self._rows: Array | None = None
        self._holds = 0
        self._locks: dict[int, threading.RLock] = {}
        self._given_names = feature_name
        self.data = data
        self.reference = reference
        self.feature_name = feature_name
        self.categorical_feature = categorical_feature
        self.params = None if params is None else _params.copied(params)
        self.free_raw_data = free_raw_data
        self.version = 0
        for name, values in zip(_fields.NAMES, (label, weight, group, position, init_score)):
            self._give(name, values)

    def _give(self, name: str, values: Any) -> None:
        if not isinstance(values, str):
            self._fields[name] = values
        elif _input.is_path(self.data) and name in _named_columns.FILE_PARAMETERS:
            by_name = {_named_columns.FILE_PARAMETERS[name]: f"name:{values}"}
            self.params, self._fields[name] = _params.merged(self.params or {}, by_name), None
        else:
            self.data = _input.rereadable(self.data)
            self._fields[name] = _named_columns.column_values(self.data, name, values)
            self._field_columns = (*self._field_columns, values)

    def __getstate__(self) -> dict[str, Any]:
        binned = self._handle and self._handle.to_bytes()
        state = {name: value for name, value in vars(self).items() if name != "_locks"}
        return {**state, "_handle": binned, "_holds": 0, "_format": _PICKLE_FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.get("_format") != _PICKLE_FORMAT:
            raise LightGBMError("this Dataset was pickled by LightGBM or by a newer leafwise")
        vars(self).update({key: value for key, value in state.items() if key != "_format"})
        self._fields, self._locks = dict(self._fields), {}
        self._handle = state["_handle"] and _native.Dataset.from_bytes(state["_handle"])

    @property
    def used_indices(self) -> list[int] | None:
        """The rows of the reference that a subset has."""
        return None if self._rows is None else list(self._rows.tolist())

    @property
    def pandas_categorical(self) -> list[list[Any]] | None:
        """The labels of each category or text column, once the dataset is constructed."""
        if self._handle is None:
            return None
        return self._handle.category_labels() or ([] if self._handle.is_named() else None)

    # Binning

    @property
    def _lock(self) -> threading.RLock:
        """Fits in several threads may all find the dataset unconstructed. Each process has its own
        lock, since a forked child may inherit one that a thread of its parent holds."""
        return self._locks.setdefault(os.getpid(), threading.RLock())

    def construct(self) -> Dataset:
        """Bin the data, unless that has been done.

        Returns:
            The dataset itself.
        """
        self._built({}, None)
        return self

    def _built(self, fit_params: dict[str, Any], logger: _log.Logger | None) -> _native.Dataset:
        with self._lock:
            return self._handle or self._build(fit_params, logger)

    def _prepare(self, params: dict[str, Any], logger: _log.Logger) -> _native.Dataset:
        """The bins for a fit with these parameters, made afresh if they call for others."""
        with self._lock:
            if self._handle is None:
                return self._build(params, logger)
            wanted = _native.Params(_params.merged(self.get_params(), params))
            reason = self._handle.needs_rebinning(wanted)
            if reason is None:
                return self._handle
            if self.reference is not None:
                logger.warn([f"{reason}; the bins of the reference dataset are kept"])
                return self._handle
            if self.data is None:
                raise LightGBMError(f"{reason}; make a new Dataset, or {_KEEP_RAW}")
            self._unbuild()
            return self._build(params, logger)

    def _prepare_as_validation(self, training: Dataset, logger: _log.Logger) -> _native.Dataset:
        """The bins of this dataset, made to line up with those of a constructed training set."""
        wanted = training._binned("validate")
        with self._lock:
            if self._handle is not None and self._handle.shares_bins_with(wanted):
                return self._handle
            if self._rows is not None:
                self._unbuild()
                handle = self._build({}, logger)
                if handle.shares_bins_with(wanted):
                    return handle
                self.data = self._raw_data()
            if self.data is None:
                raise LightGBMError(
                    "the validation set was binned apart from the training set; give it "
                    f"reference=train_set, or {_KEEP_RAW}"
                )
            self._unbuild()
            self.reference, self._rows = training, None
            return self._build({}, logger)

    def _build(self, fit_params: dict[str, Any], logger: _log.Logger | None) -> _native.Dataset:
        own = self.params or {}
        if callable(_params.lookup(own, "objective")):
            own = _params.merged(own, {"objective": "none"})
        reference = self._constructed_reference(_params.merged(own, fit_params), logger)
        params = _native.Params(_params.merged(_params.merged(self.get_params(), own), fit_params))
        logger = logger or _log.Logger(params["verbosity"])
        if reference is not None and self._rows is not None:
            handle = reference.subset(self._rows, params["num_threads"])
        else:
            handle = self._read(params, reference)
        for name, values in self._fields.items():
            if values is not None:
                _fields.store(handle, name, values)
        logger.warn(_input.index_warnings(self.data, self._fields))
        logger.warn(params.warnings + handle.take_warnings())
        has_wishes = fit_params or _params.of_dataset(own)
        if reference is not None and has_wishes and (reason := reference.needs_rebinning(params)):
            logger.warn([f"{reason}; the bins of the reference dataset are kept"])
        self._handle, self._fields = handle, {}
        self.params = _params.merged(own, _params.of_dataset(fit_params))
        self.feature_name = handle.feature_names()
        if self._rows is not None and not self.free_raw_data:
            self.data = self._raw_data()
        self._free_raw()
        return handle

    def _constructed_reference(
        self, params: dict[str, Any], logger: _log.Logger | None
    ) -> _native.Dataset | None:
        if self.reference is None:
            return None
        if not isinstance(self.reference, Dataset):
            raise TypeError(f"reference must be a Dataset, not a {type(self.reference).__name__}")
        return self.reference._built({} if self._rows is None else params, logger)

    def _read(self, params: _native.Params, reference: _native.Dataset | None) -> _native.Dataset:
        names = None if _is_auto(self._given_names) else [str(name) for name in self._given_names]
        if _input.is_path(self.data):
            categorical = _column_choices(self.categorical_feature, names)
            return _native.Dataset(self.data, params, names, categorical, reference)
        if sequences := _input.as_sequences(self.data):
            from ._passes import bin_batches

            categorical = _column_choices(self.categorical_feature, names or [])
            batches, rows = lambda: _input.batches(sequences), sum(map(len, sequences))
            return bin_batches(batches, params, names, categorical, reference, num_rows=rows)
        # The rows may be needed again, to continue a model or to make other bins.
        self.data, label = _input.rereadable(self.data), self._fields.get("label")
        if _input.is_pandas(self.data, "Series") and label is not None and np.size(label) > 1:
            raise ValueError("a Series is read as one row; for one feature, use its to_frame()")
        is_pandas = _input.is_pandas(self.data)
        if is_pandas and len(self.data) == 0:
            raise ValueError("the data frame is empty: it has no rows")
        if is_pandas and reference is None and _input.is_numbered(self.data):
            # Names given apart from the table let a later frame be matched by position.
            table = _columns.of_pandas_frame(self.data, named=False)
            names = names or [str(number) for number in self.data.columns]
        else:
            table = _input.as_table(self.data, params["num_threads"], reference)
        table = _named_columns.without(table, self._field_columns)
        if names is not None:
            _check_name_count(names, table.shape[1])
        categorical = None
        if reference is None and not _is_auto(self.categorical_feature):
            categorical = _column_choices(self.categorical_feature, names or table.names or [])
        return _native.Dataset(table, params, names, categorical, reference)

    def _unbuild(self) -> None:
        """Drop the bins, keeping the labels and other fields."""
        self._fields = {name: getattr(self, name) for name in _fields.NAMES}
        self._handle = None

    def _free_raw(self) -> None:
        if self.free_raw_data and self._handle is not None and not self._holds:
            self.data = None

    @contextlib.contextmanager
    def _holding_raw(self, *others: Dataset) -> Iterator[None]:
        """Put off freeing the raw data, which continuing a model may need after binning."""
        chain = self.get_ref_chain().union(*(other.get_ref_chain() for other in others))
        for dataset in chain:
            dataset._holds += 1
        try:
            yield
        finally:
            for dataset in chain:
                dataset._holds -= 1
                dataset._free_raw()

    def _raw_data(self) -> Any:
        """The raw features, taken from the reference if this is a subset, or None."""
        if self.data is not None or self._rows is None or self.reference is None:
            return self.data
        whole = self.reference._raw_data()
        return None if whole is None else _raw.take_rows(whole, self._rows)

    def _raw_parts(self) -> Iterator[Any]:
        """The raw features, in as many runs of rows as suits them."""
        sequences = _input.as_sequences(self.data)
        return _input.batches(sequences) if sequences else iter([self.data])

    def get_params(self) -> dict[str, Any]:
        """Read the parameters that decide how the data is read and binned.

        Returns:
            Those that were set, here or on the reference.
        """
        inherited = self.reference.get_params() if isinstance(self.reference, Dataset) else {}
        return _params.merged(inherited, _params.of_dataset(self.params or {}))

    # Related datasets

    def create_valid(
        self,
        data: Any,
        label: Any = None,
        weight: Any = None,
        group: Any = None,
        init_score: Any = None,
        params: dict[str, Any] | None = None,
        position: Any = None,
    ) -> Dataset:
        """Make a validation set.

        Args:
            data: The features: a NumPy array, a SciPy sparse matrix, or a pandas, polars or Arrow
                frame; a list of rows or of arrays; one or more `Sequence` objects; or the path of a
                text or binary file.
            label: The target of each row, or a column for each of several targets.
            weight: How much each row counts. None counts all alike.
            group: For ranking, the number of rows in each query, in row order.
            init_score: The raw score that each row starts from, with a column for each class.
            params: Parameters that shape the bins, such as `max_bin`. Those given to `train` win.
            position: For ranking, where each row was displayed.

        Returns:
            A dataset that has this one as its reference.
        """
        keep: dict[str, Any] = {"free_raw_data": self.free_raw_data, "position": position}
        return Dataset(data, label, self, weight, group, init_score, params=params, **keep)

    def subset(self, used_indices: Iterable[int], params: dict[str, Any] | None = None) -> Dataset:
        """Take some of the rows, without binning them again.

        Args:
            used_indices: The rows' numbers, counting from 0.
            params: Parameters that shape the bins, such as `max_bin`. Those given to `train` win.

        Returns:
            A dataset with those rows in ascending order, on the same bins.
        """
        subset = Dataset(
            None,
            reference=self,
            categorical_feature=self.categorical_feature,
            params=params,
            free_raw_data=self.free_raw_data,
        )
        subset.feature_name, subset._rows = self.feature_name, row_numbers(used_indices)
        subset._field_columns = self._field_columns
        return subset

    def set_reference(self, reference: Dataset) -> Dataset:
        """Take the bins and feature names of another dataset.

        Args:
            reference: That dataset, which is usually the training set.

        Returns:
            The dataset itself.
        """
        if self.get_ref_chain() & reference.get_ref_chain():
            return self
        if self.data is None:
            raise LightGBMError(f"Cannot set reference after freed raw data; {_KEEP_RAW}")
        self._unbuild()
        self.reference, self._rows = reference, None
        return self

    def get_ref_chain(self, ref_limit: int = 100) -> set[Dataset]:
        """Follow the references.

        Args:
            ref_limit: The most datasets to collect.

        Returns:
            This dataset, its reference, that one's reference and so on.
        """
        chain: set[Dataset] = set()
        link: Dataset | None = self
        while isinstance(link, Dataset) and link not in chain and len(chain) < ref_limit:
            chain.add(link)
            link = link.reference
        return chain

    def add_features_from(self, other: Dataset) -> Dataset:
        """Append the features of another dataset. Both must be constructed.

        Args:
            other: A dataset with the same rows.

        Returns:
            The dataset itself.
        """
        if self._handle is None or other._handle is None:
            raise ValueError("both datasets must be constructed before adding features")
        self._handle.add_features_from(other._handle)
        self.data = _raw.join_columns(self.data, other.data)
        self.feature_name = self._given_names = self._handle.feature_names()
        self.categorical_feature = self._handle.categorical_features() or "auto"
        return self

    def save_binary(self, filename: FilePath) -> Dataset:
        """Write the binned data to a file that `Dataset(filename)` reads.

        Args:
            filename: The path of the file.

        Returns:
            The dataset itself.
        """
        self.construct()._binned("save").save(filename)
        return self

    # Features

    def set_categorical_feature(self, categorical_feature: Any) -> Dataset:
        """Choose the categorical columns. A constructed dataset must still have its raw data.

        Args:
            categorical_feature: The names or indices of the categorical columns. "auto" takes a
                frame's text and unordered category columns.

        Returns:
            The dataset itself.
        """
        wanted = _column_choices(categorical_feature, None)
        if wanted is None or wanted == _column_choices(self.categorical_feature, None):
            return self
        if self.data is None:
            raise LightGBMError(f"Cannot set categorical feature after freed raw data; {_KEEP_RAW}")
        self._unbuild()
        self.categorical_feature = categorical_feature
        return self

    def set_feature_name(self, feature_name: Any) -> Dataset:
        """Name the features.

        Args:
            feature_name: A name for each column. "auto" takes those of a frame or a file's header.

        Returns:
            The dataset itself.
        """
        if not _is_auto(feature_name):
            names = [str(name) for name in feature_name]
            if self._handle is not None:
                _check_name_count(names, self._handle.num_features())
                self._handle.set_feature_names(names)
            self.feature_name = self._given_names = names
        return self

    def get_feature_name(self) -> list[str]:
        """List the features of a constructed dataset.

        Returns:
            Their names, in the order of the columns.
        """
        return self._binned("get feature_name").feature_names()

    def get_data(self) -> Any:
        """Read the raw features of a constructed dataset, which needs `free_raw_data=False`.

        Returns:
            The features, in the form in which they were given.
        """
        self._binned("get data")
        self.data = self._raw_data()
        if self.data is None:
            raise LightGBMError(f"Cannot call `get_data` after freed raw data; {_KEEP_RAW}")
        return self.data

    def num_data(self) -> int:
        """Count the rows of a constructed dataset.

        Returns:
            The number of rows.
        """
        return self._binned("get num_data").num_rows()

    def num_feature(self) -> int:
        """Count the features of a constructed dataset.

        Returns:
            The number of columns, with those that cannot be split on.
        """
        return self._binned("get num_feature").num_features()

    def feature_num_bin(self, feature: int | str) -> int:
        """Count the bins of a feature of a constructed dataset.

        Args:
            feature: Its name or position.

        Returns:
            The number of bins, or 0 if the feature cannot be split on.
        """
        handle = self._binned("get feature_num_bin")
        if isinstance(feature, str):
            feature = handle.feature_names().index(feature)
        return handle.num_bins(operator.index(feature))


def _check_name_count(names: list[str], features: int) -> None:
    if len(names) != features:
        raise ValueError(f"feature_name has length {len(names)}, but there are {features} features")


def row_numbers(indices: Iterable[int]) -> Array:
    """Row numbers in ascending order, as the extension takes them."""
    rows = np.asarray(indices if hasattr(indices, "__array__") else list(indices))
    if rows.ndim != 1 or rows.dtype.kind not in "iuf" or np.any(rows != np.trunc(rows)):
        raise TypeError("rows must be picked by a list of row numbers; for a mask, use flatnonzero")
    if len(rows) and not 0 <= rows.min() <= rows.max() < 2**32:
        raise LightGBMError(f"row numbers run from 0, but these span {rows.min()} to {rows.max()}")
    return np.sort(rows.astype(np.uint32))
