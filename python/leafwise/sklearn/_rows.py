"""One set of rows given to `fit`, checked and encoded, on its way to a `Dataset`."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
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

    def divide(self, fraction: Any, seed: Any, stratified: bool) -> tuple[NDArray[Any], ...]:
        """The rows to train on and those to hold out. Queries stay whole."""
        if not isinstance(fraction, Real) or not 0 < float(fraction) < 1:
            raise ValueError(f"validation_fraction must lie between 0 and 1, got {fraction!r}.")
        # Only labels and queries count, so the features can wait for the fit to bin them.
        blank = np.zeros((len(self.label), 1), dtype=np.int8)
        outline = Dataset(blank, self.label, group=self.group, params={"verbosity": -1})
        seed = _native.Params({"seed": seed})["seed"] or 0
        return _native.hold_out(
            outline.construct()._binned("divide"), float(fraction), seed, stratified
        )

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
