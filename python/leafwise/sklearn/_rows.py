"""One set of rows given to `fit`, checked and encoded, on its way to a `Dataset`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..basic import Dataset
from ._inputs import as_features, as_numbers, as_targets, as_weights, check_lengths
from ._labels import class_weights, encode


@dataclass
class Rows:
    features: Any
    label: NDArray[Any]
    weight: NDArray[np.float64] | None
    init_score: Any
    group: Any

    @staticmethod
    def targets(y: Any, estimator: Any) -> NDArray[Any]:
        """`y` as `checked` takes it."""
        return as_targets(y, estimator)

    @classmethod
    def checked(
        cls,
        estimator: Any,
        classes: NDArray[Any] | None,
        X: Any,
        y: NDArray[Any],
        sample_weight: Any,
        class_weight: Any,
        init_score: Any,
        group: Any,
    ) -> Rows:
        X = as_features(X, estimator)
        label = as_numbers(y) if classes is None else encode(y, classes)
        weight = as_weights(sample_weight, len(y))
        check_lengths(X, y=y, sample_weight=weight)
        if class_weight is not None:
            weight = np.ones(len(y)) if weight is None else weight.copy()
            # A row of weight zero must not count towards its class's size.
            kept = weight != 0
            weight[kept] *= class_weights(class_weight, y[kept]) if kept.any() else 1
        return cls(X, label, weight, init_score, group)

    def add_nothing_to(self, other: Rows) -> bool:
        """Whether every field but the features is either absent here or equal to the other's."""
        pairs = (
            (getattr(self, name), getattr(other, name))
            for name in ("label", "weight", "init_score", "group")
        )
        return all(own is None or np.array_equal(own, theirs) for own, theirs in pairs)

    def dataset(self, **columns: Any) -> Dataset:
        """The rows, not yet binned: `train` does that with the fit's parameters."""
        return Dataset(
            self.features,
            label=self.label,
            weight=self.weight,
            group=self.group,
            init_score=self.init_score,
            **columns,
        )
