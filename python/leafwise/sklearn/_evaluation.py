"""The evaluation arguments of `fit`, and functions of `(y_true, y_pred)`, as `train` takes them."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from ..basic import Dataset


class LabelsFirst:
    """Calls a function of `(y_true, y_pred[, weight[, group]])` on `(predictions, dataset)`."""

    def __init__(self, function: Callable[..., Any], role: str) -> None:
        arguments = inspect.signature(function).parameters.values()
        self.function = function
        self.count = sum(
            each.kind not in (each.KEYWORD_ONLY, each.VAR_KEYWORD) for each in arguments
        )
        if not 2 <= self.count <= 4:
            raise TypeError(
                f"A custom {role} must take 2, 3 or 4 arguments (y_true, y_pred, weight, group), "
                f"and this one takes {self.count}."
            )

    def __call__(self, predictions: Any, data: Dataset) -> Any:
        fields = (data.get_weight, data.get_group)[: self.count - 2]
        return self.function(data.get_label(), predictions, *(get() for get in fields))

    def __deepcopy__(self, memo: dict[int, Any]) -> LabelsFirst:
        # Parameters are copied freely, and the function may hold state or a great deal of data.
        return self


def evaluation_pairs(eval_set: Any, eval_X: Any, eval_y: Any) -> list[tuple[Any, Any]]:
    """The `(X, y)` pairs to evaluate, from either way of passing them."""
    if eval_set is not None:
        if eval_X is not None or eval_y is not None:
            raise ValueError("Pass either eval_set, or eval_X and eval_y, but not both.")
        return [
            (pair[0], pair[1]) for pair in ([eval_set] if isinstance(eval_set, tuple) else eval_set)
        ]
    if eval_X is None and eval_y is None:
        return []
    if eval_X is None or eval_y is None:
        raise ValueError("eval_X and eval_y go together, and only one was given.")
    features, targets = (each if isinstance(each, tuple) else (each,) for each in (eval_X, eval_y))
    if isinstance(eval_X, tuple) != isinstance(eval_y, tuple) or len(features) != len(targets):
        raise ValueError("For several sets, eval_X and eval_y must be tuples of the same length.")
    return list(zip(features, targets))


def entry_for_set(entries: Any, index: int, argument: str) -> Any:
    """What a list, or a dict by position, gives for one evaluation set. It may give nothing."""
    if entries is None:
        return None
    if isinstance(entries, dict):
        return entries.get(index)
    if isinstance(entries, list | tuple):
        return entries[index] if index < len(entries) else None
    raise TypeError(f"{argument} must be a list or a dict, with an entry for each evaluation set.")


def as_list(metrics: Any) -> list[Any]:
    """One metric, several or none, with comma-separated names taken apart."""
    listed = metrics if isinstance(metrics, list | tuple | set) else [metrics]
    return [
        part
        for metric in listed
        if metric is not None
        for part in (metric.split(",") if isinstance(metric, str) else [metric])
    ]
