"""Matrices whose rows stay on the workers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...dask._partitions import Source, check_features
from .._matrix import DMatrix


class DaskDMatrix:
    """Like `DMatrix`, for rows that stay on the workers. Nothing is read until it is used.

    The fields may be Dask collections, partitioned in any way, or ordinary arrays.

    Args:
        client: It is accepted, and has no effect.
        data: A Dask array or data frame.
        label: The target of each row, or a column for each of several targets.
        weight: How much each row counts. In ranking, it has a value for each query or for each row.
        base_margin: The margin that each row starts from, in place of `base_score`.
        missing: A value that counts as missing, as NaN always does.
        silent: It is accepted, and has no effect.
        feature_names: A name for each column. None takes those of a frame.
        feature_types: For each column "float", "int", "i" (indicator), "q" (quantity) or "c"
            (category codes).
        group: For ranking, the number of rows in each query, in row order.
        qid: For ranking, each row's query, in place of `group`. A query's rows lie together.
        label_lower_bound: For "survival:aft", the least that each label may be.
        label_upper_bound: For "survival:aft", the most that each label may be.
        feature_weights: Each column's relative chance under `colsample_bytree` and its like.
        enable_categorical: It has no effect: category and text columns are always categorical.
    """

    def __init__(
        self,
        client: Any,
        data: Any,
        label: Any = None,
        *,
        weight: Any = None,
        base_margin: Any = None,
        missing: float | None = None,
        silent: bool = False,
        feature_names: Sequence[str] | None = None,
        feature_types: Sequence[str] | None = None,
        group: Any = None,
        qid: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_weights: Any = None,
        enable_categorical: bool = False,
    ) -> None:
        check_features(data)
        if group is not None and qid is not None:
            raise ValueError("give group or qid, not both")
        given = {"label": label, "weight": weight, "base_margin": base_margin}
        given |= {"group": group, "qid": qid}
        given |= {"label_lower_bound": label_lower_bound, "label_upper_bound": label_upper_bound}
        fields = {name: values for name, values in given.items() if values is not None}
        options: dict[str, Any] = {"missing": missing, "feature_names": feature_names}
        options |= {"feature_types": feature_types}
        options["feature_weights"] = (
            None if feature_weights is None else np.asarray(feature_weights)
        )
        is_array = hasattr(data, "chunks")
        self._columns = DMatrix(np.zeros((0, data.shape[1])) if is_array else data._meta, **options)
        types = enumerate(() if is_array else data.dtypes)
        options["uncoded_columns"] = [column for column, kind in types if kind != "category"]
        self._source = Source(data, fields, may_weigh_queries=True, options=options)

    def num_col(self) -> int:
        """Counts the features.

        Returns:
            The number of columns.
        """
        return self._columns.num_col()

    def __getstate__(self) -> dict[str, Any]:
        raise TypeError("a DaskDMatrix cannot be pickled")


class DaskQuantileDMatrix(DaskDMatrix):
    """A `DaskDMatrix` that also carries the `max_bin` to train with.

    A validation set always takes the cuts of the training matrix, which `ref` may name.

    Args:
        client: It is accepted, and has no effect.
        data: A Dask array or data frame.
        label: The target of each row, or a column for each of several targets.
        max_bin: The most bins for a feature. None takes that of `ref`, or of the parameters.
        ref: The training matrix, if this one should have its cuts.
        max_quantile_batches: It is accepted, and has no effect.
        **fields: Other arguments of `DaskDMatrix`.
    """

    def __init__(
        self,
        client: Any,
        data: Any,
        label: Any = None,
        *,
        max_bin: int | None = None,
        ref: DaskDMatrix | None = None,
        max_quantile_batches: int | None = None,
        **fields: Any,
    ) -> None:
        if ref is not None and not isinstance(ref, DaskDMatrix):
            raise TypeError(f"ref must be a DaskDMatrix, not a {type(ref).__name__}")
        super().__init__(client, data, label, **fields)
        max_bin = max_bin or getattr(ref, "max_bin", None)
        self.max_bin, self._ref = max_bin, ref
        self._source = replace(self._source, options=self._source.options | {"max_bin": max_bin})
