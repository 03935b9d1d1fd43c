"""The ranker."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _input
from ..._types import Array
from ...sklearn._base import named_arguments
from .._matrix import DMatrix
from ._model import EvalSet, Range, XGBModel, _name_of

if TYPE_CHECKING:
    from typing_extensions import Self

# scikit-learn's ranking metrics want a matrix, with a row for each query.
_MATRIX_METRICS = (
    "coverage_error",
    "dcg_score",
    "label_ranking_average_precision_score",
    "label_ranking_loss",
    "ndcg_score",
)


def _without_qid(X: Any) -> tuple[Any, Any]:
    """The features, and the `qid` column of a pandas or Dask frame that has one."""
    if _input.is_pandas(getattr(X, "_meta", X)) and "qid" in X.columns:
        return X.drop(columns="qid"), X["qid"]
    return X, None


def _take_queries(X: Any, fields: dict[str, Any]) -> Any:
    """The features, once any `qid` column has moved to `fields`, which must then have queries."""
    X, column = _without_qid(X)
    if column is not None:
        if fields.get("qid") is not None:
            raise ValueError("give qid as an argument or as a column of X, not both")
        fields["qid"] = column
    if fields.get("group") is None and fields.get("qid") is None:
        raise ValueError("ranking needs group or qid, and eval_group or eval_qid for eval_set")
    return X


class XGBRanker(XGBModel):
    """Learns to order the rows of each query. `XGBModel` describes the arguments."""

    __module__ = "leafwise.xgboost.sklearn"

    _kind = "ranker"

    def __init__(self, *, objective: str = "rank:ndcg", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)

    def _matrix(self, X: Any, y: Any, sample_weight: Any, **fields: Any) -> DMatrix:
        return super()._matrix(_take_queries(X, fields), y, sample_weight, **fields)

    def _apply(self, function: Callable[..., Any], predictions: Array, data: DMatrix) -> float:
        """A metric's mean over the queries, each of which counts by its size and its weight."""
        sizes, weights = data.get_group(), data.get_weight()
        ends = np.cumsum(sizes)[:-1]
        queries = zip(np.split(data.get_label(), ends), np.split(predictions, ends), strict=True)
        shape = (1, -1) if _name_of(function) in _MATRIX_METRICS else (-1,)
        scores = [
            function(y.reshape(shape), scores.reshape(shape)) if len(y) > 1 else 1.0
            for y, scores in queries
        ]
        shares = sizes * weights if len(weights) == len(sizes) else sizes
        return float(np.average(scores, weights=shares))

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        group: Any = None,
        qid: Any = None,
        sample_weight: Any = None,
        base_margin: Any = None,
        eval_set: EvalSet = None,
        eval_group: Sequence[Any] | None = None,
        eval_qid: Sequence[Any] | None = None,
        verbose: bool | int | None = True,
        xgb_model: Any = None,
        sample_weight_eval_set: Sequence[Any] | None = None,
        base_margin_eval_set: Sequence[Any] | None = None,
        feature_weights: Any = None,
    ) -> Self:
        """As `XGBModel.fit`, with a weight for each query.

        `group` gives the size of each query. `qid`, or a column of that name in a pandas frame,
        gives each row's query instead.
        """
        if not isinstance(self.objective, str) or not self.objective.startswith("rank:"):
            raise ValueError(f"XGBRanker needs a rank: objective, not {self.objective!r}")
        return self._fit(**named_arguments(locals()))

    def _predict(self, X: Any, *request: Any) -> Array:
        return super()._predict(_without_qid(X)[0], *request)

    def apply(self, X: Any, iteration_range: Range = None) -> Array:
        """The id of the leaf that each row reaches in each tree."""
        return super().apply(_without_qid(X)[0], iteration_range)

    def score(self, X: Any, y: Any) -> float:
        """The last of `eval_metric` on a pandas frame that has a `qid` column."""
        booster = self.get_booster()
        rounds = booster[: self._range(None)[1] or None]
        return rounds._evaluate([(self._matrix(X, y, None), "")], self._custom_metric(), True)[-1][
            2
        ]
