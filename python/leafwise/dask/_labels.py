"""An estimator's targets, which are checked, encoded and weighted on the workers."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

import dask
import numpy as np

from .._types import Array
from ..sklearn import _inputs, _labels
from ._partitions import Gather, is_lazy, partitions


class Targets:
    """What `fit` must know of `y`, which may be a Dask collection."""

    def __init__(self, y: Any, estimator: Any) -> None:
        self.values = y if is_lazy(y) else _inputs.as_targets(y, estimator)
        self._columns = self.values.shape[1] if self.values.ndim == 2 else 1
        self.ndim = 2 if self._columns > 1 else 1
        self.dtype = np.asarray(getattr(self.values, "_meta", self.values)).dtype

    def distinct(self, client: Any) -> Array:
        """A few rows that have the same classes as all of them."""
        if self.ndim == 2:
            return np.zeros((1, self._columns), self.dtype)
        if not is_lazy(self.values):
            return _classes_in(self.values)
        found = dask.compute(
            *map(dask.delayed(_classes_in), partitions(self.values)), scheduler=client
        )
        return np.concatenate([classes for classes in found if len(classes)] or found)


def _flattened(values: Any) -> Array:
    """A single column as a vector."""
    array = np.asarray(values)
    return array[:, 0] if array.shape[1:] == (1,) else array


def _classes_in(y: Any) -> Array:
    return _labels.find_classes(_flattened(y))


@dataclass(frozen=True)
class Encoder:
    """Turns a worker's targets into numbers, and weights its rows as one machine would."""

    classes: Array | None
    class_weight: Any = None
    weight: float | None = None
    """One weight for every row."""

    def __call__(self, fields: dict[str, Array], gather: Gather) -> dict[str, Array]:
        y = _flattened(fields["label"])
        label = _inputs.as_numbers(y) if self.classes is None else _labels.encode(y, self.classes)
        encoded = fields | {"label": label}
        if self.weight is not None:
            encoded["weight"] = np.full(len(y), self.weight)
        if self.class_weight is not None:
            weight = _flattened(encoded.get("weight", np.ones(len(y)))).astype(np.float64)
            # A row of weight zero must not count towards its class's size.
            kept = weight != 0
            weight[kept] *= self._class_weights(y[kept], gather)
            encoded["weight"] = weight
        return encoded

    def _class_weights(self, y: Array, gather: Gather) -> Array:
        """Each row's weight by class: the product over the columns, if there are several."""
        columns, weights = np.atleast_2d(y.T), np.ones(len(y))
        rules = self.class_weight
        if y.ndim == 1 or isinstance(rules, str):
            rules = [rules] * len(columns)
        if not isinstance(rules, list | tuple) or len(rules) != len(columns):
            raise ValueError("class_weight must list a dict for each column of y.")
        for column, rule in zip(columns, rules):
            own, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
            sizes: Counter[Any] = sum(
                gather(Counter(dict(zip(own.tolist(), counts.tolist())))), Counter()
            )
            classes = np.array(sorted(sizes), column.dtype if column.dtype == object else None)
            if rule == "balanced":
                by_class = sizes.total() / (
                    len(sizes) * np.array([sizes[c] for c in sorted(sizes)])
                )
            else:
                by_class = _labels.class_weights(rule, classes)
            weights *= by_class[np.searchsorted(classes, own)][codes]
        return weights


def split_weight(sample_weight: Any) -> tuple[Any, float | None]:
    """An estimator's `sample_weight` as a field, or else as one weight for every row."""
    if sample_weight is None or is_lazy(sample_weight):
        return sample_weight, None
    if np.ndim(sample_weight) == 0:
        return None, float(sample_weight)
    return _inputs.as_weights(sample_weight, 0), None
