"""Features with their labels, as `train` and `predict` take them."""

from __future__ import annotations

import math
import os
import weakref
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import _input, _native
from .._types import Array
from . import _fields, _storage
from ._errors import XGBoostError, translated
from ._features import Features, table_of, types_of, warn_of_order
from ._storage import Contents
from .config import get_config

_TYPES = ("float", "int", "i", "q", "c")
# The parameters that XGBoost's dialect can set and that shape the bins.
_BINNING = ("max_bin", "tree_method", "data_random_seed")


def checked_names(names: Any, width: int | None) -> list[str] | None:
    if names is None:
        return None
    if isinstance(names, str) or not all(isinstance(name, str) for name in names):
        raise ValueError("feature_names must be a sequence of strings")
    if len(set(names)) < len(names):
        raise ValueError("feature_names must be unique")
    if width not in (None, len(names)):
        raise ValueError(f"there are {len(names)} feature_names for {width} columns")
    return [str(name) for name in names]


def checked_types(types: Any, width: int) -> list[str] | None:
    if types is None:
        return None
    listed = [types] * width if isinstance(types, str) else list(types)
    if len(listed) != width or not set(listed) <= set(_TYPES):
        raise ValueError(f"feature_types must name one of {_TYPES} for each of {width} columns")
    return listed


class DMatrix:
    """A copy of the features in single precision, with labels, weights and the like.

    Args:
        data: The features: a NumPy array, a SciPy sparse matrix, or a pandas, polars or Arrow
            frame; a `DataIter`; or the path of a LibSVM, CSV or `save_binary` file. A sparse
            matrix's absent entries are missing.
        label: The target of each row, or a column for each of several targets.
        weight: How much each row counts, or in ranking each query.
        base_margin: The margin that each row starts from, in place of `base_score`.
        missing: A value that counts as missing, as NaN always does.
        silent: It is accepted, and has no effect.
        feature_names: A name for each column. None takes those of a frame.
        feature_types: For each column "float", "int", "i" (indicator), "q" (quantity) or "c"
            (category codes).
        nthread: Threads for reading the data. None takes the setting of `set_config`.
        group: For ranking, the number of rows in each query, in row order.
        qid: For ranking, each row's query, in place of `group`. A query's rows lie together.
        label_lower_bound: For "survival:aft", the least that each label may be.
        label_upper_bound: For "survival:aft", the most that each label may be.
        feature_weights: Each column's relative chance under `colsample_bytree` and its like.
        enable_categorical: It has no effect: category and text columns are always categorical.
        data_split_mode: It must be 0: by row.
    """

    __module__ = "leafwise.xgboost.core"

    @translated
    def __init__(
        self,
        data: Any,
        label: Any = None,
        weight: Any = None,
        base_margin: Any = None,
        missing: float | None = None,
        silent: bool = False,
        feature_names: Sequence[str] | None = None,
        feature_types: Sequence[str] | None = None,
        nthread: int | None = None,
        group: Any = None,
        qid: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_weights: Any = None,
        enable_categorical: bool = False,
        data_split_mode: int = 0,
    ) -> None:
        if data_split_mode != 0:
            raise XGBoostError("data_split_mode must be 0: columns cannot be split among workers")
        self.missing = math.nan if missing is None else float(missing)
        self.nthread = get_config()["nthread"] if nthread is None else nthread
        self._set_contents(self._read(data))
        warn_of_order(data, label=label, weight=weight, base_margin=base_margin, qid=qid)
        self.set_info(
            label=label,
            weight=weight,
            base_margin=base_margin,
            group=group,
            qid=qid,
            label_lower_bound=label_lower_bound,
            label_upper_bound=label_upper_bound,
            feature_names=feature_names,
            feature_types=feature_types,
            feature_weights=feature_weights,
        )

    def _read(self, data: Any) -> Contents:
        if _input.is_path(data):
            return _storage.load(data, self.missing, self.nthread)
        if hasattr(type(data), "_gather"):
            gathered: Contents = data._gather(self.missing, self.nthread)
            return gathered
        table = table_of(data, self.nthread)
        features = Features.of(table, _input.is_sparse(data), self.missing, self.nthread)
        return Contents(features, table.names, types_of(data, features))

    def _set_contents(self, contents: Contents) -> None:
        self._contents = contents
        # Changes with every field, so that a fit notices.
        self._version = 0
        self._binned: tuple[list[Any], _native.Dataset] | None = None

    def __getstate__(self) -> dict[str, Any]:
        raise TypeError("a DMatrix cannot be pickled; use save_binary")

    # What a booster asks of a matrix.

    def _is_empty(self) -> bool:
        return self.num_row() == 0

    def _parts(self) -> Iterable[Features]:
        """The rows, in one batch or several."""
        return [self._contents.features]

    def _tables(self, by_name: bool, width: int) -> Iterator[_native.Table]:
        names = self.feature_names if by_name else None
        return (part.table(names, width) for part in self._parts())

    def _core_fields(self) -> list[tuple[str, Array, int]]:
        return _fields.for_core(self._contents.fields, self.num_row())

    def _categorical(self) -> list[int | str]:
        marked = (column for column, kind in enumerate(self.feature_types or ()) if kind == "c")
        return sorted({*marked, *self._contents.features.labels})

    def _bin(
        self, params: _native.Params, reference: _native.Dataset | None, width: int
    ) -> _native.Dataset:
        (table,) = self._tables(True, width)
        return _native.Dataset(table, params, None, self._categorical(), reference)

    def _cuts(self, params: _native.Params, width: int) -> _native.Dataset | None:
        """A reference with the cuts to train on, unless plain binning finds them."""
        weights = _fields.row_weights(self._contents.fields, self.num_row())
        if weights is None:
            return None
        features, weights = self._weighted_sample(weights, params)
        table = features.table(self.feature_names, width)
        return _native.weighted_bins(table, weights, params, self._categorical())

    def _weighted_sample(self, weights: Array, params: _native.Params) -> tuple[Features, Array]:
        """Rows that include all those that weighted cuts are chosen from, with their weights."""
        return self._features(), weights

    def _dataset(
        self, params: _native.Params, reference: _native.Dataset | None, width: int
    ) -> _native.Dataset:
        """The binned rows with their fields. The latest bins are kept for the next fit."""
        key = [reference, width, self.feature_names, self.feature_types]
        key += [params[name] for name in _BINNING]
        binned = self._binned
        if binned is None or binned[0] != key:
            reference = reference or self._cuts(params, width)
            binned = self._binned = (key, self._bin(params, reference, width))
        for name in (*_fields.FLOAT_FIELDS.values(), "group"):
            binned[1].set_field(name, None)
        for field in self._core_fields():
            binned[1].set_field(*field)
        return binned[1]

    def _implied_params(self) -> dict[str, Any]:
        """Training parameters that the matrix implies."""
        return {"feature_weights": self._contents.feature_weights}

    # Fields.

    def set_info(
        self,
        *,
        label: Any = None,
        weight: Any = None,
        base_margin: Any = None,
        group: Any = None,
        qid: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_names: Sequence[str] | None = None,
        feature_types: Sequence[str] | None = None,
        feature_weights: Any = None,
    ) -> None:
        """Sets each field that is not None.

        Args:
            label: The target of each row, or a column for each of several targets.
            weight: How much each row counts, or in ranking each query.
            base_margin: The margin that each row starts from, in place of `base_score`.
            group: For ranking, the number of rows in each query, in row order.
            qid: For ranking, each row's query, in place of `group`. A query's rows lie together.
            label_lower_bound: For "survival:aft", the least that each label may be.
            label_upper_bound: For "survival:aft", the most that each label may be.
            feature_names: A name for each column. None takes those of a frame.
            feature_types: For each column "float", "int", "i" (indicator), "q" (quantity) or "c"
                (category codes).
            feature_weights: Each column's relative chance under `colsample_bytree` and its like.
        """
        if group is not None and qid is not None:
            raise ValueError("give group or qid, not both")
        if qid is not None:
            group = _fields.sizes_of_queries(qid, self.num_row())
        if group is not None:
            self.set_group(group)
        floats = (label, weight, base_margin, label_lower_bound, label_upper_bound, feature_weights)
        for name, values in zip((*_fields.FLOAT_FIELDS, "feature_weights"), floats, strict=True):
            if values is not None:
                self.set_float_info(name, values)
        if feature_names is not None:
            self.feature_names = list(feature_names)
        if feature_types is not None:
            self.feature_types = checked_types(feature_types, self.num_col())

    @translated
    def _set(self, name: str, values: Array | None) -> None:
        fields, rows = self._contents.fields, self.num_row()
        if values is None or len(values) == 0:
            fields.pop(name, None)
        else:
            # Weights by query may come before their groups.
            if name != "weight" or len(values) >= rows:
                _native.check_fields(rows, _fields.for_core({name: values}, rows))
            fields[name] = values.astype(np.int64) if name == "group" else values
        self._version += 1
        if name in ("weight", "group"):
            self._binned = None

    def set_float_info(self, field: str, data: Any) -> None:
        """Sets a field of floats by its name.

        Args:
            field: A field of the constructor's, such as "label", "weight" or "base_margin".
            data: Its values. None clears it.
        """
        values = None if data is None else _fields.as_floats(field, data, self.num_row())
        if field != "feature_weights":
            self._set(_known(field), values)
            return
        if values is not None and values.size == 0:
            values = None
        if values is not None and (values.shape != (self.num_col(),) or not (values >= 0).all()):
            raise XGBoostError("feature_weights must have a value of 0 or more for each column")
        self._contents.feature_weights = values
        self._version += 1

    set_float_info_npy2d = set_float_info

    def get_float_info(self, field: str) -> Array:
        """Reads a field of floats by its name.

        Args:
            field: A field of the constructor's, such as "label", "weight" or "base_margin".

        Returns:
            Its values, with a column for each output if there are several. Empty if it is not set.
        """
        values = self._contents.feature_weights
        if field != "feature_weights":
            values = self._contents.fields.get(_known(field))
        return np.empty(0, np.float32) if values is None else values.copy()

    def set_uint_info(self, field: str, data: Any) -> None:
        """Sets the queries.

        Args:
            field: "group" or "group_ptr".
            data: For "group" the sizes of the queries, and for "group_ptr" their first rows and the
                end.
        """
        if field not in ("group", "group_ptr"):
            raise XGBoostError(f"a DMatrix has no field {field!r}; use group or group_ptr")
        values = _input.as_numbers(data, field)
        self._set("group", np.diff(values) if field == "group_ptr" else values)

    def get_uint_info(self, field: str) -> Array:
        """Reads the bounds of the queries.

        Args:
            field: It must be "group_ptr".

        Returns:
            The first row of each query, and then the number of rows.
        """
        if field != "group_ptr":
            raise XGBoostError(f"a DMatrix has no field {field!r}; use group_ptr")
        sizes = self._contents.fields.get("group")
        return np.cumsum([] if sizes is None else [0, *sizes]).astype(np.uint32)

    def set_label(self, label: Any) -> None:
        """Sets the labels.

        Args:
            label: The target of each row, or a column for each of several targets.
        """
        self.set_float_info("label", label)

    def set_weight(self, weight: Any) -> None:
        """Sets the weights.

        Args:
            weight: How much each row counts, or in ranking each query.
        """
        self.set_float_info("weight", weight)

    def set_base_margin(self, margin: Any) -> None:
        """Sets the starting margins.

        Args:
            margin: The margin that each row starts from, in place of `base_score`.
        """
        self.set_float_info("base_margin", margin)

    def set_group(self, group: Any) -> None:
        """Sets the size of each query.

        Args:
            group: For ranking, the number of rows in each query, in row order.
        """
        self.set_uint_info("group", group)

    def get_label(self) -> Array:
        """Reads the labels.

        Returns:
            The target of each row, or an empty array.
        """
        return self.get_float_info("label")

    def get_weight(self) -> Array:
        """Reads the weights.

        Returns:
            The weight of each row or query, or an empty array.
        """
        return self.get_float_info("weight")

    def get_base_margin(self) -> Array:
        """Reads the starting margins.

        Returns:
            The margin that each row starts from, or an empty array.
        """
        return self.get_float_info("base_margin")

    def get_group(self) -> Array:
        """Reads the queries.

        Returns:
            The size of each query, or an empty array.
        """
        return np.diff(self.get_uint_info("group_ptr"))

    @property
    def feature_names(self) -> list[str] | None:
        """The columns' names."""
        return self._contents.names and list(self._contents.names)

    @feature_names.setter
    def feature_names(self, names: list[str] | None) -> None:
        self._contents.names = checked_names(names, self.num_col())

    @property
    def feature_types(self) -> list[str] | None:
        """For each column "float", "int", "i" (indicator), "q" (quantity) or "c" (category)."""
        return self._contents.types and list(self._contents.types)

    @feature_types.setter
    def feature_types(self, types: list[str] | None) -> None:
        self._contents.types = checked_types(types, self.num_col())

    # Features.

    def _features(self) -> Features:
        return self._contents.features

    def num_row(self) -> int:
        """Counts the rows.

        Returns:
            The number of rows.
        """
        return self._contents.features.height

    def num_col(self) -> int:
        """Counts the features.

        Returns:
            The number of columns.
        """
        return self._contents.features.width

    def num_nonmissing(self) -> int:
        """Counts the cells that have a value.

        Returns:
            The number of values that are not missing.
        """
        return sum(int(np.count_nonzero(~np.isnan(part.values))) for part in self._parts())

    def data_split_mode(self) -> int:
        """Tells how workers would share the matrix.

        Returns:
            Always 0: by row.
        """
        return 0

    def get_data(self) -> Any:
        """Reads the features.

        Returns:
            The values that are not missing, as a SciPy CSR matrix.
        """
        from scipy.sparse import csr_matrix

        shape = (self.num_row(), self.num_col())
        return csr_matrix(self._features().sparse_parts(), shape=shape, copy=True)

    def get_categories(self, export_to_arrow: bool = False) -> Categories:
        """Reads the labels of the categorical columns.

        Args:
            export_to_arrow: It is accepted, and has no effect.

        Returns:
            An object whose `to_arrow` lists them.
        """
        labels = self._contents.features.labels
        return Categories(self.feature_names, [labels.get(i) for i in range(self.num_col())])

    @translated
    def get_quantile_cut(self) -> tuple[Array, Array]:
        """Reads the cuts of the latest fit.

        Returns:
            Where each feature's cuts begin in the second array, and the cuts. A numerical feature
            has the edges of its bins, and a categorical one its codes.
        """
        params = _native.xgboost_params(self._implied_params())
        data = self if self.num_row() else self._blank_row()
        dataset = self._binned[1] if self._binned else data._dataset(params, None, self.num_col())
        starts, cuts = _native.quantile_cuts(dataset)
        return np.array(starts, np.uint64), np.array(cuts, np.float32)

    def slice(self, rindex: Any, allow_groups: bool = False) -> DMatrix:
        """Takes some of the rows.

        Args:
            rindex: Their numbers, counting from 0.
            allow_groups: Whether to keep the queries. A matrix that has any needs it.

        Returns:
            A new matrix with those rows.
        """
        contents, rows, total = self._contents, np.asarray(rindex), self.num_row()
        if "group" in contents.fields and not allow_groups:
            raise XGBoostError("slicing a matrix with groups needs allow_groups=True")
        is_whole = rows.ndim == 1 and (rows.dtype.kind in "iu" or len(rows) == 0)
        if not is_whole or ((rows < 0) | (rows >= total)).any():
            raise XGBoostError(f"rindex must list row numbers from 0 to {total - 1}")
        rows = rows.astype(np.intp)
        return self._with(self._features().take(rows), _fields.take(contents.fields, rows, total))

    def _with(self, features: Features, fields: _fields.Fields) -> DMatrix:
        """A matrix of these columns with other rows."""
        other = DMatrix.__new__(DMatrix)
        other.missing, other.nthread = self.missing, self.nthread
        other._set_contents(replace(self._contents, features=features, fields=fields))
        return other

    def _blank_row(self) -> DMatrix:
        """One row of missing values, with labels that every objective accepts."""
        values, one = np.full((1, self.num_col()), np.nan, np.float32), np.ones(1, np.float32)
        features = replace(self._features(), values=values, starts=None, columns=None)
        names = ("label", "label_lower_bound", "label_upper_bound")
        return self._with(features, dict.fromkeys(names, one))

    @translated
    def save_binary(self, fname: str | os.PathLike[str], silent: bool = True) -> None:
        """Saves the matrix in a file that `DMatrix(fname)` reads quickly.

        Args:
            fname: The path of the file to write.
            silent: It is accepted, and has no effect.
        """
        whole = replace(self._contents, features=self._features())
        _storage.save(os.path.expanduser(fname), whole)


def _known(field: str) -> str:
    if field not in _fields.FLOAT_FIELDS:
        known = ", ".join(_fields.FLOAT_FIELDS)
        raise XGBoostError(f"a DMatrix has no field {field!r}; use one of {known}")
    return field


class Categories:
    """The category labels of a matrix or a model.

    Args:
        names: The features' names, if they have any.
        labels: Each feature's labels, or None if it has none.
    """

    def __init__(self, names: list[str] | None, labels: list[list[Any] | None]) -> None:
        self._names = names or [str(column) for column in range(len(labels))]
        self._labels = labels

    def empty(self) -> bool:
        """Tells whether there are no labels.

        Returns:
            True if no feature has any.
        """
        return not any(self._labels)

    def to_arrow(self) -> list[tuple[str, Any]]:
        """Lists the labels.

        Returns:
            Each feature's name, with its labels as a pyarrow array or None.
        """
        import pyarrow as pa

        arrays = [labels and pa.array(labels) for labels in self._labels]
        return list(zip(self._names, arrays, strict=True))


class QuantileDMatrix(DMatrix):
    """A `DMatrix` that also carries the `max_bin` to train with, or takes the cuts of `ref`.

    Args:
        data: The features: a NumPy array, a SciPy sparse matrix, or a pandas, polars or Arrow
            frame; a `DataIter`; or the path of a LibSVM, CSV or `save_binary` file. A sparse
            matrix's absent entries are missing.
        label: The target of each row, or a column for each of several targets.
        max_bin: The most bins for a feature. None takes that of `ref`, or of the parameters.
        ref: The training matrix, if this one should have its cuts.
        max_quantile_batches: It is accepted, and has no effect.
        **fields: Other arguments of `DMatrix`.
    """

    __module__ = "leafwise.xgboost.core"

    def __init__(
        self,
        data: Any,
        label: Any = None,
        *,
        max_bin: int | None = None,
        ref: DMatrix | None = None,
        max_quantile_batches: int | None = None,
        **fields: Any,
    ) -> None:
        if ref is not None and not isinstance(ref, DMatrix):
            raise TypeError(f"ref must be a DMatrix, not a {type(ref).__name__}")
        self._ref = ref
        self.max_bin: int | None = max_bin or getattr(ref, "max_bin", None)
        super().__init__(data, label, **fields)

    @property
    def ref(self) -> weakref.ref[DMatrix] | None:
        """A weak reference to the matrix that was given as `ref`."""
        return None if self._ref is None else weakref.ref(self._ref)

    def _cuts(self, params: _native.Params, width: int) -> _native.Dataset | None:
        if self._ref is None:
            return super()._cuts(params, width)
        return self._ref._dataset(params, None, width)

    def _implied_params(self) -> dict[str, Any]:
        return {**super()._implied_params(), "max_bin": self.max_bin}
