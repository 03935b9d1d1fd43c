"""scikit-learn estimators that train on a Dask cluster."""

from __future__ import annotations

from typing import Any

import dask
import dask.array
import distributed

from ..sklearn import LGBMClassifier, LGBMRanker, LGBMRegressor
from ..sklearn._base import named_arguments
from ._base import OnDask


class DaskLGBMRegressor(OnDask, LGBMRegressor):
    """`LGBMRegressor` for Dask arrays and data frames.

    Args:
        boosting_type: "gbdt" for plain boosting, "dart" to drop trees, or "rf" for a forest.
        num_leaves: The most leaves in a tree.
        max_depth: The most splits between the root and a leaf. Zero or less sets no limit.
        learning_rate: The share of each tree's step that is taken.
        n_estimators: Rounds of boosting. A round grows one tree for each output.
        subsample_for_bin: Rows sampled to choose the bins. At least 1.
        objective: The loss to minimise: "regression", "regression_l1", "huber", "fair", "poisson",
            "quantile", "expectile", "mape", "gamma", "tweedie", "binary", "multiclass",
            "multiclassova", "cross_entropy", "cross_entropy_lambda", "lambdarank", "rank_xendcg",
            "squared_log_error", "pseudo_huber", "hinge", "logitraw", "cox", "aft", "rank_pairwise",
            "rank_ndcg", "rank_map", "normal", "student_t", "gamma_distribution",
            "negative_binomial". None chooses by the task. It may also be a function of `(y_true,
            y_pred[, weight[, group]])` that returns gradients and hessians.
        class_weight: A weight for each label, or "balanced". It multiplies `sample_weight`.
        min_split_gain: The gain that a split must exceed. At least 0.
        min_child_weight: The least sum of hessians in a leaf. At least 0.
        min_child_samples: The fewest rows in a leaf, estimated from hessians as LightGBM does.
        subsample: The share of rows in a bag. It needs `subsample_freq`. Above 0 and at most 1.
        subsample_freq: Rounds between new bags. Zero turns bagging off.
        colsample_bytree: The share of features that a tree may use. Above 0 and at most 1.
        reg_alpha: The L1 penalty on leaf values. At least 0.
        reg_lambda: The L2 penalty on leaf values. At least 0.
        random_state: A seed, or a NumPy generator to draw one from. None means a fixed seed.
        n_jobs: Threads. None and -1 take all that the process may use, and -2 spares one.
        importance_type: What `feature_importances_` holds: "split" counts or total "gain".
        client: The `distributed.Client` whose workers train. None means the current one.
        warm_start: Whether `fit` goes on from the present trees, up to `n_estimators` in all.
        early_stopping_rounds: Stop after this many rounds with no better validation score. Zero or
            less turns it off. By default 0.
        first_metric_only: Let the first metric alone decide when to stop. By default False.
        metric: What to report on validation sets. The objective's own loss if empty, and nothing if
            "None".
        verbosity: How much is reported: below 0 errors alone, 0 warnings too, above 1 details. By
            default 1.
        device_type: Where to train. `gpu` and `cuda` both mean a GPU, through OpenCL. One of "cpu",
            "gpu", "cuda"; by default "cpu".
        max_bin: The most bins for a feature. At least 2; by default 255.
        monotone_constraints: For each feature, whether predictions must rise (1) or fall (-1) with
            it, or are free (0). Like each list with a value for each feature, it also takes some
            features by name. Each at least -1 and at most 1.
        interaction_constraints: Lists of feature names or indices. The features along one branch
            must all lie in one list, so a feature in no list is not used.
        alpha: For `quantile` and `expectile`, the level, or several ascending levels for one column
            each. For `huber`, the residual at which the loss turns linear. Each above 0; by default
            0.9.
        tweedie_variance_power: Places `tweedie` between Poisson (1) and gamma (2). At least 1 and
            below 2; by default 1.5.
        is_unbalance: Weight the rarer class up until both weigh the same, for `binary` and
            `multiclassova`. By default False.
        scale_pos_weight: A factor on the weight of positive rows, for `binary` and `multiclassova`.
            Above 0; by default 1.
        linear_tree: Fit a linear model in each leaf, on the numeric features along its path. By
            default False.
        extra_trees: Try one random threshold for each feature, not all of them. By default False.
        path_smooth: Pulls a leaf towards its parent, which counts as this many rows. At least 0; by
            default 0.
        random_thresholds: As `extra_trees`, but draw each threshold among the bins that the leaf's
            own rows span, and try a feature again below a leaf where its draw failed. By default
            False.
        grow_policy: Split the leaf with the best gain next (`lossguide`), or one level at a time
            (`depthwise`). `symmetric` gives each of `max_depth` levels, 6 by default, one feature
            and threshold for all its leaves. A leaf that would not gain by it stays whole. It
            ignores `histogram_pool_size`. By default "lossguide".
        num_parallel_tree: Trees grown side by side for each output in a round, and averaged. At
            least 1; by default 1.
        sampling_method: Whether rows enter a bag with equal chance, or with a chance that grows
            with their gradient. One of "uniform", "gradient_based"; by default "uniform".
        feature_fraction_bylevel: The share of a tree's features that one level may use. Above 0 and
            at most 1; by default 1.
        feature_weights: For each feature, its relative chance of being drawn by the feature
            fractions. A feature of weight 0 is drawn only when there are too few others. Each at
            least 0.
        base_score: The prediction to start from, for all outputs or for each. Estimated if empty.
        huber_slope: The scale of the `pseudo_huber` loss. Above 0; by default 1.
        aft_loss_distribution: The distribution of the log time's noise, for `aft`. One of "normal",
            "logistic", "extreme"; by default "normal".
        aft_loss_distribution_scale: The scale of that noise. Above 0; by default 1.
        **kwargs: Any other parameter of `train`, under any of its names.
    """

    _LOCAL = LGBMRegressor


class DaskLGBMClassifier(OnDask, LGBMClassifier):
    """`LGBMClassifier` for Dask arrays and data frames.

    Args:
        boosting_type: "gbdt" for plain boosting, "dart" to drop trees, or "rf" for a forest.
        num_leaves: The most leaves in a tree.
        max_depth: The most splits between the root and a leaf. Zero or less sets no limit.
        learning_rate: The share of each tree's step that is taken.
        n_estimators: Rounds of boosting. A round grows one tree for each output.
        subsample_for_bin: Rows sampled to choose the bins. At least 1.
        objective: The loss to minimise: "regression", "regression_l1", "huber", "fair", "poisson",
            "quantile", "expectile", "mape", "gamma", "tweedie", "binary", "multiclass",
            "multiclassova", "cross_entropy", "cross_entropy_lambda", "lambdarank", "rank_xendcg",
            "squared_log_error", "pseudo_huber", "hinge", "logitraw", "cox", "aft", "rank_pairwise",
            "rank_ndcg", "rank_map", "normal", "student_t", "gamma_distribution",
            "negative_binomial". None chooses by the task. It may also be a function of `(y_true,
            y_pred[, weight[, group]])` that returns gradients and hessians.
        class_weight: A weight for each label, or "balanced". It multiplies `sample_weight`.
        min_split_gain: The gain that a split must exceed. At least 0.
        min_child_weight: The least sum of hessians in a leaf. At least 0.
        min_child_samples: The fewest rows in a leaf, estimated from hessians as LightGBM does.
        subsample: The share of rows in a bag. It needs `subsample_freq`. Above 0 and at most 1.
        subsample_freq: Rounds between new bags. Zero turns bagging off.
        colsample_bytree: The share of features that a tree may use. Above 0 and at most 1.
        reg_alpha: The L1 penalty on leaf values. At least 0.
        reg_lambda: The L2 penalty on leaf values. At least 0.
        random_state: A seed, or a NumPy generator to draw one from. None means a fixed seed.
        n_jobs: Threads. None and -1 take all that the process may use, and -2 spares one.
        importance_type: What `feature_importances_` holds: "split" counts or total "gain".
        client: The `distributed.Client` whose workers train. None means the current one.
        warm_start: Whether `fit` goes on from the present trees, up to `n_estimators` in all.
        early_stopping_rounds: Stop after this many rounds with no better validation score. Zero or
            less turns it off. By default 0.
        first_metric_only: Let the first metric alone decide when to stop. By default False.
        metric: What to report on validation sets. The objective's own loss if empty, and nothing if
            "None".
        verbosity: How much is reported: below 0 errors alone, 0 warnings too, above 1 details. By
            default 1.
        device_type: Where to train. `gpu` and `cuda` both mean a GPU, through OpenCL. One of "cpu",
            "gpu", "cuda"; by default "cpu".
        max_bin: The most bins for a feature. At least 2; by default 255.
        monotone_constraints: For each feature, whether predictions must rise (1) or fall (-1) with
            it, or are free (0). Like each list with a value for each feature, it also takes some
            features by name. Each at least -1 and at most 1.
        interaction_constraints: Lists of feature names or indices. The features along one branch
            must all lie in one list, so a feature in no list is not used.
        alpha: For `quantile` and `expectile`, the level, or several ascending levels for one column
            each. For `huber`, the residual at which the loss turns linear. Each above 0; by default
            0.9.
        tweedie_variance_power: Places `tweedie` between Poisson (1) and gamma (2). At least 1 and
            below 2; by default 1.5.
        is_unbalance: Weight the rarer class up until both weigh the same, for `binary` and
            `multiclassova`. By default False.
        scale_pos_weight: A factor on the weight of positive rows, for `binary` and `multiclassova`.
            Above 0; by default 1.
        linear_tree: Fit a linear model in each leaf, on the numeric features along its path. By
            default False.
        extra_trees: Try one random threshold for each feature, not all of them. By default False.
        path_smooth: Pulls a leaf towards its parent, which counts as this many rows. At least 0; by
            default 0.
        random_thresholds: As `extra_trees`, but draw each threshold among the bins that the leaf's
            own rows span, and try a feature again below a leaf where its draw failed. By default
            False.
        grow_policy: Split the leaf with the best gain next (`lossguide`), or one level at a time
            (`depthwise`). `symmetric` gives each of `max_depth` levels, 6 by default, one feature
            and threshold for all its leaves. A leaf that would not gain by it stays whole. It
            ignores `histogram_pool_size`. By default "lossguide".
        num_parallel_tree: Trees grown side by side for each output in a round, and averaged. At
            least 1; by default 1.
        sampling_method: Whether rows enter a bag with equal chance, or with a chance that grows
            with their gradient. One of "uniform", "gradient_based"; by default "uniform".
        feature_fraction_bylevel: The share of a tree's features that one level may use. Above 0 and
            at most 1; by default 1.
        feature_weights: For each feature, its relative chance of being drawn by the feature
            fractions. A feature of weight 0 is drawn only when there are too few others. Each at
            least 0.
        base_score: The prediction to start from, for all outputs or for each. Estimated if empty.
        huber_slope: The scale of the `pseudo_huber` loss. Above 0; by default 1.
        aft_loss_distribution: The distribution of the log time's noise, for `aft`. One of "normal",
            "logistic", "extreme"; by default "normal".
        aft_loss_distribution_scale: The scale of that noise. Above 0; by default 1.
        **kwargs: Any other parameter of `train`, under any of its names.
    """

    _LOCAL = LGBMClassifier

    def _find_classes(self, y: Any) -> Any:
        return super()._find_classes(y.distinct(self.client or distributed.get_client()))

    def predict_proba(
        self,
        X: Any,
        raw_score: bool = False,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        validate_features: bool = False,
        *,
        init_score: Any = None,
        pred_interactions: bool = False,
        **kwargs: Any,
    ) -> dask.array.Array:
        """Predict each class's probability, on the workers.

        Args:
            X: A Dask array or data frame.
            raw_score: Give the sum of the trees, before any link function.
            start_iteration: The first round to use, counting from 0.
            num_iteration: How many rounds to use. None means up to the best, if early stopping
                found one, and a number that is not positive means all.
            pred_leaf: Give the leaf that each row reaches in each tree.
            pred_contrib: Give each feature's SHAP value and then the expected raw score, for each
                output in turn. Sparse data gives a sparse matrix, or a list of them.
            validate_features: Insist that a frame has the model's columns in the model's order.
            init_score: Each row's raw score before any tree, such as the log of its exposure.
                Without it, a model that was trained with one leaves it out.
            pred_interactions: Give SHAP interaction values: for each row, and each of several
                outputs, a square with a line for each feature and one for the expected raw score.
            **kwargs: Prediction parameters, such as `num_threads` and `pred_early_stop`.

        Returns:
            A column for each of `classes_`, as a lazy Dask array if `X` is a Dask collection.
        """
        return self._distributed("predict_proba", **named_arguments(locals()), **kwargs)

    def decision_function(
        self,
        X: Any,
        *,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        validate_features: bool = False,
        init_score: Any = None,
        **kwargs: Any,
    ) -> dask.array.Array:
        """Predict raw scores, on the workers.

        Args:
            X: A Dask array or data frame.
            start_iteration: The first round to use, counting from 0.
            num_iteration: How many rounds to use. None means up to the best, if early stopping
                found one, and a number that is not positive means all.
            validate_features: Insist that a frame has the model's columns in the model's order.
            init_score: Each row's raw score before any tree, such as the log of its exposure.
                Without it, a model that was trained with one leaves it out.
            **kwargs: Prediction parameters, such as `num_threads` and `pred_early_stop`.

        Returns:
            A score for each row, or a column for each of more than two classes. They are a lazy
            Dask array if `X` is a Dask collection.
        """
        return self._distributed("decision_function", **named_arguments(locals()), **kwargs)


class DaskLGBMRanker(OnDask, LGBMRanker):
    """`LGBMRanker` for Dask arrays and data frames.

    Args:
        boosting_type: "gbdt" for plain boosting, "dart" to drop trees, or "rf" for a forest.
        num_leaves: The most leaves in a tree.
        max_depth: The most splits between the root and a leaf. Zero or less sets no limit.
        learning_rate: The share of each tree's step that is taken.
        n_estimators: Rounds of boosting. A round grows one tree for each output.
        subsample_for_bin: Rows sampled to choose the bins. At least 1.
        objective: The loss to minimise: "regression", "regression_l1", "huber", "fair", "poisson",
            "quantile", "expectile", "mape", "gamma", "tweedie", "binary", "multiclass",
            "multiclassova", "cross_entropy", "cross_entropy_lambda", "lambdarank", "rank_xendcg",
            "squared_log_error", "pseudo_huber", "hinge", "logitraw", "cox", "aft", "rank_pairwise",
            "rank_ndcg", "rank_map", "normal", "student_t", "gamma_distribution",
            "negative_binomial". None chooses by the task. It may also be a function of `(y_true,
            y_pred[, weight[, group]])` that returns gradients and hessians.
        class_weight: A weight for each label, or "balanced". It multiplies `sample_weight`.
        min_split_gain: The gain that a split must exceed. At least 0.
        min_child_weight: The least sum of hessians in a leaf. At least 0.
        min_child_samples: The fewest rows in a leaf, estimated from hessians as LightGBM does.
        subsample: The share of rows in a bag. It needs `subsample_freq`. Above 0 and at most 1.
        subsample_freq: Rounds between new bags. Zero turns bagging off.
        colsample_bytree: The share of features that a tree may use. Above 0 and at most 1.
        reg_alpha: The L1 penalty on leaf values. At least 0.
        reg_lambda: The L2 penalty on leaf values. At least 0.
        random_state: A seed, or a NumPy generator to draw one from. None means a fixed seed.
        n_jobs: Threads. None and -1 take all that the process may use, and -2 spares one.
        importance_type: What `feature_importances_` holds: "split" counts or total "gain".
        client: The `distributed.Client` whose workers train. None means the current one.
        warm_start: Whether `fit` goes on from the present trees, up to `n_estimators` in all.
        early_stopping_rounds: Stop after this many rounds with no better validation score. Zero or
            less turns it off. By default 0.
        first_metric_only: Let the first metric alone decide when to stop. By default False.
        metric: What to report on validation sets. The objective's own loss if empty, and nothing if
            "None".
        verbosity: How much is reported: below 0 errors alone, 0 warnings too, above 1 details. By
            default 1.
        device_type: Where to train. `gpu` and `cuda` both mean a GPU, through OpenCL. One of "cpu",
            "gpu", "cuda"; by default "cpu".
        max_bin: The most bins for a feature. At least 2; by default 255.
        monotone_constraints: For each feature, whether predictions must rise (1) or fall (-1) with
            it, or are free (0). Like each list with a value for each feature, it also takes some
            features by name. Each at least -1 and at most 1.
        interaction_constraints: Lists of feature names or indices. The features along one branch
            must all lie in one list, so a feature in no list is not used.
        alpha: For `quantile` and `expectile`, the level, or several ascending levels for one column
            each. For `huber`, the residual at which the loss turns linear. Each above 0; by default
            0.9.
        tweedie_variance_power: Places `tweedie` between Poisson (1) and gamma (2). At least 1 and
            below 2; by default 1.5.
        is_unbalance: Weight the rarer class up until both weigh the same, for `binary` and
            `multiclassova`. By default False.
        scale_pos_weight: A factor on the weight of positive rows, for `binary` and `multiclassova`.
            Above 0; by default 1.
        linear_tree: Fit a linear model in each leaf, on the numeric features along its path. By
            default False.
        extra_trees: Try one random threshold for each feature, not all of them. By default False.
        path_smooth: Pulls a leaf towards its parent, which counts as this many rows. At least 0; by
            default 0.
        random_thresholds: As `extra_trees`, but draw each threshold among the bins that the leaf's
            own rows span, and try a feature again below a leaf where its draw failed. By default
            False.
        grow_policy: Split the leaf with the best gain next (`lossguide`), or one level at a time
            (`depthwise`). `symmetric` gives each of `max_depth` levels, 6 by default, one feature
            and threshold for all its leaves. A leaf that would not gain by it stays whole. It
            ignores `histogram_pool_size`. By default "lossguide".
        num_parallel_tree: Trees grown side by side for each output in a round, and averaged. At
            least 1; by default 1.
        sampling_method: Whether rows enter a bag with equal chance, or with a chance that grows
            with their gradient. One of "uniform", "gradient_based"; by default "uniform".
        feature_fraction_bylevel: The share of a tree's features that one level may use. Above 0 and
            at most 1; by default 1.
        feature_weights: For each feature, its relative chance of being drawn by the feature
            fractions. A feature of weight 0 is drawn only when there are too few others. Each at
            least 0.
        base_score: The prediction to start from, for all outputs or for each. Estimated if empty.
        huber_slope: The scale of the `pseudo_huber` loss. Above 0; by default 1.
        aft_loss_distribution: The distribution of the log time's noise, for `aft`. One of "normal",
            "logistic", "extreme"; by default "normal".
        aft_loss_distribution_scale: The scale of that noise. Above 0; by default 1.
        **kwargs: Any other parameter of `train`, under any of its names.
    """

    _LOCAL = LGBMRanker
