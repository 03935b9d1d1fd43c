"""The ranker."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _fixes, _input, _signatures
from ..._keywords import explains_keywords, typed_as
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
    """Learns to order the rows of each query.

    Args:
        max_depth: The most splits between the root and a leaf. Zero or less sets no limit. By
            default 6.
        max_leaves: The most leaves in a tree. With 0, the default, only `max_depth` limits it.
        max_bin: The most bins for a feature. At least 2; by default 256.
        grow_policy: Split the leaf with the best gain next (`lossguide`), or one level at a time
            (`depthwise`). `symmetric` gives each of `max_depth` levels, 6 by default, one feature
            and threshold for all its leaves. A leaf that would not gain by it stays whole. By
            default "depthwise".
        learning_rate: The share of each tree's step that is taken. By default 0.3.
        n_estimators: The number of rounds, or in a forest of trees. By default 100.
        verbosity: 0 is silent, 1 (the default) shows warnings, and 2 and 3 details.
        objective: "rank:ndcg", "rank:map" or "rank:pairwise".
        booster: "gbtree" (the default), "dart", which drops trees, or "gblinear", a linear model.
        tree_method: Where thresholds come from: bins fixed at the start (`hist`), bins weighted by
            each round's hessians (`approx`), or every distinct value (`exact`). By default "hist".
        n_jobs: Threads. None takes all that the process may use.
        gamma: The gain that a split must exceed. At least 0; by default 0.
        min_child_weight: The least sum of hessians in a leaf. At least 0; by default 1.
        max_delta_step: The largest size of a leaf value before the learning rate. Zero or less sets
            no limit. By default 0.
        subsample: The share of rows in a bag. Above 0 and at most 1; by default 1.
        sampling_method: Whether rows enter a bag with equal chance, or with a chance that grows
            with their gradient. One of "uniform", "gradient_based"; by default "uniform".
        colsample_bytree: The share of features that a tree may use. Above 0 and at most 1; by
            default 1.
        colsample_bylevel: The share of a tree's features that one level may use. Above 0 and at
            most 1; by default 1.
        colsample_bynode: The share of those features that one split may use. Above 0 and at most 1;
            by default 1.
        reg_alpha: The L1 penalty on leaf values. At least 0; by default 0.
        reg_lambda: The L2 penalty on leaf values. At least 0; by default 1.
        scale_pos_weight: A factor on the weight of positive rows. By default 1.
        base_score: The prediction to start from, for all outputs or for each. Estimated if empty.
        random_state: A seed, or a NumPy generator to draw one from. None means a fixed seed.
        missing: A value that counts as missing, as NaN always does.
        num_parallel_tree: Trees grown side by side for each output in a round, and averaged. At
            least 1; by default 1.
        monotone_constraints: For each feature, whether predictions must rise (1) or fall (-1) with
            it, or are free (0). Like each list with a value for each feature, it also takes some
            features by name. Each at least -1 and at most 1.
        interaction_constraints: Lists of feature names or indices. The features along one branch
            must all lie in one list, so a feature in no list is not used.
        importance_type: What `feature_importances_` holds, as in `Booster.get_score`. By default it
            is "gain", or for gblinear "weight".
        device: Where to train: "cpu" (the default), or a GPU as "cuda" or "cuda:1".
        validate_parameters: It has no effect: an unknown parameter always draws a warning.
        enable_categorical: It has no effect: category and text columns are always categorical.
        feature_types: For each column "float", "int", "i" (indicator), "q" (quantity) or "c"
            (category codes).
        feature_weights: Each column's relative chance under `colsample_bytree` and its like.
        max_cat_to_onehot: With at most this many bins, a split parts one category from the rest. At
            least 1; by default 4.
        max_cat_threshold: The most categories on the chosen side of a split. At least 1; by default
            64.
        multi_strategy: With several classes, targets or quantiles, whether a round grows a tree for
            each, or one tree with a value for each in every leaf (`multi_output_tree`). One of
            "one_output_per_tree", "multi_output_tree"; by default "one_output_per_tree".
        eval_metric: What to score on `eval_set`: a name, a function such as those of
            `sklearn.metrics`, for which lower is better, or a list of those. Early stopping watches
            the last.
        early_stopping_rounds: Stop once the last of `eval_set` has not improved for this many
            rounds. `predict` then uses the rounds up to the best.
        callbacks: `TrainingCallback` objects, which are called around each round.
        **kwargs: Any other parameter of `leafwise.xgboost.train`.
    """

    __module__ = "leafwise.xgboost.sklearn"

    _kind = "ranker"

    @typed_as(_signatures.xgboost_estimator)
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

    @explains_keywords(_fixes.XGBOOST_FIT)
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
        """Trains on consecutive queries, given by `group`, by `qid` or by a frame's column `qid`.

        Args:
            X: The features: a NumPy array, a SciPy sparse matrix, or a pandas, polars or Arrow
                frame. Text and category columns are categorical.
            y: The relevance of each row.
            group: For ranking, the number of rows in each query, in row order.
            qid: For ranking, each row's query, in place of `group`. A query's rows lie together.
            sample_weight: How much each query counts.
            base_margin: The margin that each row starts from, in place of `base_score`.
            eval_set: A list of `(X, y)` pairs to score each round.
            eval_group: A list with the `group` of each evaluation set.
            eval_qid: A list with the `qid` of each evaluation set.
            verbose: Whether to print the scores, or the rounds between printed lines.
            xgb_model: A model to continue, or its file or bytes.
            sample_weight_eval_set: A list with the `sample_weight` of each evaluation set.
            base_margin_eval_set: A list with the `base_margin` of each evaluation set.
            feature_weights: Each column's relative chance under `colsample_bytree` and its like.

        Returns:
            The estimator itself.
        """
        if not isinstance(self.objective, str) or not self.objective.startswith("rank:"):
            raise ValueError(f"XGBRanker needs a rank: objective, not {self.objective!r}")
        return self._fit(**named_arguments(locals()))

    def _predict(self, X: Any, *request: Any) -> Array:
        return super()._predict(_without_qid(X)[0], *request)

    def apply(self, X: Any, iteration_range: Range = None) -> Array:
        """Finds the leaves that the rows reach.

        Args:
            X: The rows: a NumPy array, a SciPy sparse matrix, or a pandas, polars or Arrow frame. A
                frame's columns are matched by name.
            iteration_range: The first round to use, and one past the last. None means up to the
                best, if early stopping found one.

        Returns:
            The id of a leaf for each row and tree.
        """
        return super().apply(_without_qid(X)[0], iteration_range)

    def score(self, X: Any, y: Any) -> float:
        """Scores a ranking.

        Args:
            X: A pandas frame that has a `qid` column.
            y: The true relevance of each row.

        Returns:
            The last of `eval_metric`.
        """
        booster = self.get_booster()
        rounds = booster[: self._range(None)[1] or None]
        return rounds._evaluate([(self._matrix(X, y, None), "")], self._custom_metric(), True)[-1][
            2
        ]
