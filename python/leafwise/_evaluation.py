"""The result of one metric on one dataset."""

from __future__ import annotations

from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple


class EvalResult(NamedTuple):
    """One score. It unpacks to four values, or to five when it is a mean over folds.

    Attributes:
        dataset_name: The name of the dataset that was scored.
        metric_name: The name of the metric.
        metric_value: The score, which in `cv` is a mean over the folds.
        maximize: Whether higher is better.
        metric_std_dev: In `cv`, the standard deviation over the folds.
    """

    dataset_name: str
    metric_name: str
    metric_value: float
    maximize: bool
    metric_std_dev: float | None = None

    def is_cv_result(self) -> bool:
        """Tell whether the score comes from `cv`.

        Returns:
            Whether the value is a mean over folds, with a standard deviation.
        """
        return self.metric_std_dev is not None

    def __len__(self) -> int:
        return 4 if self.metric_std_dev is None else 5

    def __iter__(self) -> Iterator[Any]:
        return iter(self[: len(self)])


def as_results(scores: list[Any]) -> list[EvalResult]:
    """The core's scores, wrapped by a faster way than the class's constructor."""
    return [tuple.__new__(EvalResult, score) for score in scores]


def describe(results: list[EvalResult], show_stdv: bool = True) -> str:
    """One round's scores on one line."""

    def one(result: EvalResult) -> str:
        spread = f" + {result.metric_std_dev:g}" if show_stdv and result.is_cv_result() else ""
        return f"{result.dataset_name}'s {result.metric_name}: {result.metric_value:g}{spread}"

    return "\t".join(map(one, results))


def by_dataset(scores: Iterable[tuple[str, str, float]]) -> dict[str, dict[str, float]]:
    """Values by dataset and metric, in the types of LightGBM's `best_score`."""
    values: dict[str, dict[str, float]] = defaultdict(OrderedDict)
    for dataset, metric, value in scores:
        values[dataset][metric] = value
    return values
