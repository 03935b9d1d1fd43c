"""Class labels of any type as codes, weights by class, and probabilities."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from ._inputs import as_numbers

_WHOLE = (int, np.integer, np.bool_)


def find_classes(y: NDArray[Any]) -> NDArray[Any]:
    """The sorted labels in a vector, or the column numbers of a matrix of indicators."""
    if y.ndim == 2:
        return np.arange(y.shape[1])
    if y.dtype.kind == "O":
        # Sorting every row's object is slow, and fails obscurely on a missing one.
        distinct = set(y.tolist())
        if all(isinstance(label, str) for label in distinct):
            return np.array(sorted(distinct), dtype=object)
        if all(isinstance(label, _WHOLE) for label in distinct):
            return np.array(sorted(distinct))
        expected = str if any(isinstance(label, str) for label in distinct) else _WHOLE
        row = next(row for row, label in enumerate(y) if not isinstance(label, expected))
        raise ValueError(
            f"Unknown label type: row {row} of y holds {y[row]!r}. Labels must be all text or "
            "all whole numbers, with none missing."
        )
    classes = np.unique(as_numbers(y) if y.dtype.kind == "f" else y)
    if y.dtype.kind == "f" and (classes != np.round(classes)).any():
        raise ValueError(
            "Unknown label type: continuous. A classifier needs classes, and y holds fractions: "
            "a regressor fits those."
        )
    return classes


def encode(y: NDArray[Any], classes: NDArray[Any]) -> NDArray[Any]:
    """Each label's place in `classes`. A matrix of indicators is its own code."""
    if y.ndim == 2:
        if not np.isin(y, (0, 1)).all():
            raise ValueError(
                "Unknown label type: a y of several columns must hold only 0 and 1, "
                "one column for each label."
            )
        return y.astype(np.int8)
    if y.dtype.kind in "biuf" and classes.dtype.kind in "biuf":
        codes = np.searchsorted(classes, y)
        unseen = classes.take(codes, mode="clip") != y
    else:
        code_of = {label: code for code, label in enumerate(classes.tolist())}
        codes = np.array([code_of.get(label, -1) for label in y.tolist()], dtype=np.intp)
        unseen = codes < 0
    if unseen.any():
        row = int(unseen.argmax())
        raise ValueError(
            f"y contains previously unseen labels: row {row} holds {y.item(row)!r}, "
            "which is not among the classes of the training data."
        )
    return codes


def probabilities(objective: str, predictions: NDArray[Any]) -> NDArray[Any]:
    """A column of probabilities for each class or label, from an objective's predictions."""
    flat = _native.probabilities(objective, predictions.astype(np.float64, copy=False).ravel())
    values = flat.astype(predictions.dtype, copy=False).reshape(predictions.shape)
    return np.column_stack((1 - values, values)) if values.ndim == 1 else values


def check_probabilities(model: _native.Model) -> None:
    """Refuses a classifier whose model would be calibrated as a regression."""
    objective = model.objective()
    if model.task() != "classification" and not objective.startswith("cross_entropy"):
        raise ValueError(f"objective {objective} gives no probabilities to calibrate")


def class_weights(class_weight: Any, y: NDArray[Any]) -> NDArray[np.float64]:
    """A weight for each row, from "balanced" or from a dict of weights by label."""
    if y.ndim == 2 or not isinstance(class_weight, dict):
        from sklearn.utils.class_weight import compute_sample_weight

        return np.asarray(compute_sample_weight(class_weight, y))
    classes, codes = np.unique(y, return_inverse=True)
    labels = classes.tolist()
    # A fold may lack a class, so a spare key is a mistake only when a class has no weight.
    spare = set(class_weight).difference(labels)
    if spare and not set(labels).issubset(class_weight):
        raise ValueError(
            f"class_weight names {sorted(spare, key=repr)}, but the classes in y are {labels}."
        )
    return np.array([class_weight.get(label, 1) for label in labels], dtype=np.float64)[codes]
