"""The regressors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ... import _signatures
from ..._keywords import typed_as
from ..._types import Array
from ...sklearn._base import RegressorMixin
from ._model import Forest, XGBModel

if TYPE_CHECKING:
    from typing_extensions import Self


class XGBRegressor(RegressorMixin, XGBModel):
    """Boosted regression, of one target or several.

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
        objective: The loss, such as "reg:squarederror", "binary:logistic" or "rank:ndcg", or a
            function `(y_true, margins) -> (gradients, hessians)`.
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

    @typed_as(_signatures.xgboost_estimator)
    def __init__(self, *, objective: Any = "reg:squarederror", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)

    def calibrate(
        self,
        X: Any,
        y: Any,
        coverage: float | None = None,
        *,
        sample_weight: Any = None,
        base_margin: Any = None,
    ) -> Self:
        """Calibrates `predict_interval` on rows that the model was not fitted to.

        Args:
            X: Rows that the model was not fitted to, in a form that `predict` takes.
            y: The target of each row, or a column for each of several targets.
            coverage: The coverage that `predict_interval` gives unless asked for another. By
                default it is the distance between the outer quantile levels, or 0.9.
            sample_weight: How much each row counts. None counts all alike.
            base_margin: The margin that each row starts from, in place of `base_score`.

        Returns:
            The estimator itself.
        """
        rounds, data = (
            self._best_rounds(),
            self._matrix(X, y, sample_weight, base_margin=base_margin),
        )
        self.get_booster()._calibrate(data, coverage, rounds)
        return self

    def predict_interval(
        self, X: Any, *, coverage: float | None = None, base_margin: Any = None
    ) -> Array:
        """Predicts an interval for each row's target, after `calibrate`.

        Args:
            X: The rows: a NumPy array, a SciPy sparse matrix, or a pandas, polars or Arrow frame. A
                frame's columns are matched by name.
            coverage: The share of new rows that the intervals should hold, between 0 and 1. By
                default it is that of `calibrate`.
            base_margin: The margin that each row starts from, in place of `base_score`.

        Returns:
            The lower and the upper ends, as two columns.
        """
        data = self._new_rows(X, base_margin)
        return self.get_booster()._predict_interval(data, coverage, self._best_rounds())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class XGBRFRegressor(Forest, XGBRegressor):
    """A random forest of `n_estimators` regression trees.

    Args:
        max_depth: The most splits between the root and a leaf. Zero or less sets no limit. By
            default 6.
        max_leaves: The most leaves in a tree. With 0, the default, only `max_depth` limits it.
        max_bin: The most bins for a feature. At least 2; by default 256.
        grow_policy: Split the leaf with the best gain next (`lossguide`), or one level at a time
            (`depthwise`). `symmetric` gives each of `max_depth` levels, 6 by default, one feature
            and threshold for all its leaves. A leaf that would not gain by it stays whole. By
            default "depthwise".
        learning_rate: The share of each tree's step that is taken.
        n_estimators: The number of rounds, or in a forest of trees. By default 100.
        verbosity: 0 is silent, 1 (the default) shows warnings, and 2 and 3 details.
        objective: The loss, such as "reg:squarederror", "binary:logistic" or "rank:ndcg", or a
            function `(y_true, margins) -> (gradients, hessians)`.
        booster: "gbtree" (the default), "dart", which drops trees, or "gblinear", a linear model.
        tree_method: Where thresholds come from: bins fixed at the start (`hist`), bins weighted by
            each round's hessians (`approx`), or every distinct value (`exact`). By default "hist".
        n_jobs: Threads. None takes all that the process may use.
        gamma: The gain that a split must exceed. At least 0; by default 0.
        min_child_weight: The least sum of hessians in a leaf. At least 0; by default 1.
        max_delta_step: The largest size of a leaf value before the learning rate. Zero or less sets
            no limit. By default 0.
        subsample: The share of rows in a bag. Above 0 and at most 1.
        sampling_method: Whether rows enter a bag with equal chance, or with a chance that grows
            with their gradient. One of "uniform", "gradient_based"; by default "uniform".
        colsample_bytree: The share of features that a tree may use. Above 0 and at most 1; by
            default 1.
        colsample_bylevel: The share of a tree's features that one level may use. Above 0 and at
            most 1; by default 1.
        colsample_bynode: The share of those features that one split may use. Above 0 and at most 1.
        reg_alpha: The L1 penalty on leaf values. At least 0; by default 0.
        reg_lambda: The L2 penalty on leaf values. At least 0.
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
