"""`LGBMRegressor`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike, NDArray

from .. import _fixes, _signatures
from .._keywords import explains_keywords, typed_as
from ._base import RegressorMixin, named_arguments
from ._inputs import as_numbers, as_targets
from ._model import LGBMModel

if TYPE_CHECKING:
    import pandas as pd
    from typing_extensions import Self


class LGBMRegressor(RegressorMixin, LGBMModel):
    """Gradient-boosted trees for one or several numeric targets, as a scikit-learn estimator.

    With `objective="quantile"` and a list of levels as `alpha`, it predicts a column a level.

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
        warm_start: Whether `fit` goes on from the present trees, up to `n_estimators` in all.
        validation_fraction: The share of the rows to hold out as a validation set, for
            `early_stopping_rounds`. Classes keep their shares, queries stay whole, and
            `random_state` chooses the rows. Zero holds out none. At least 0 and below 1; by default
            0.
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
        random_strength: Under `grow_policy=symmetric`, the noise on the scores of splits, in units
            of what chance alone gives. About 1 helps on small or noisy tables. At least 0 and at
            most 1000000; by default 0.
        grow_policy: Split the leaf with the best gain next (`lossguide`), or one level at a time
            (`depthwise`). `symmetric` gives each of `max_depth` levels, 6 by default, one feature
            and threshold for all its leaves. A leaf that would not gain by it stays whole. It
            ignores `histogram_pool_size`. By default "lossguide".
        tree_method: Where thresholds come from: bins fixed at the start (`hist`), bins weighted by
            each round's hessians (`approx`), or every distinct value (`exact`). By default "hist".
        num_parallel_tree: Trees grown side by side for each output in a round, and averaged. At
            least 1; by default 1.
        multi_strategy: With several classes, targets or quantiles, whether a round grows a tree for
            each, or one tree with a value for each in every leaf (`multi_output_tree`). One of
            "one_output_per_tree", "multi_output_tree"; by default "one_output_per_tree".
        sketch_size: Under `multi_output_tree` with more outputs than this, splits are searched on
            this many random projections of the gradients. Zero always searches on all outputs. By
            default 1.
        sampling_method: Whether rows enter a bag with equal chance, or with a chance that grows
            with their gradient. One of "uniform", "gradient_based"; by default "uniform".
        feature_fraction_bylevel: The share of a tree's features that one level may use. Above 0 and
            at most 1; by default 1.
        feature_weights: For each feature, its relative chance of being drawn by the feature
            fractions. A feature of weight 0 is drawn only when there are too few others. Each at
            least 0.
        target_statistics: Split on a cross-fitted target statistic and a count in place of each
            categorical feature that has many categories. By default False.
        target_statistics_min_categories: The fewest categories that a feature needs for
            `target_statistics`. At least 2; by default 32.
        category_crosses: The most pairs and triples of categorical features that get a target
            statistic and a count. By default 0.
        category_counts: The most further categorical features, and pairs of them, that get a count
            alone. By default 0.
        arithmetic_features: The most sums, differences, products and ratios of two numerical
            features to add. By default 0.
        base_score: The prediction to start from, for all outputs or for each. Estimated if empty.
        huber_slope: The scale of the `pseudo_huber` loss. Above 0; by default 1.
        aft_loss_distribution: The distribution of the log time's noise, for `aft`. One of "normal",
            "logistic", "extreme"; by default "normal".
        aft_loss_distribution_scale: The scale of that noise. Above 0; by default 1.
        **kwargs: Any other parameter of `train`, under any of its names.
    """

    _KIND = "LGBMRegressor"

    if TYPE_CHECKING:
        # Jedi would take the constructor of the mixin, which is `object`'s.
        @typed_as(_signatures.estimator)
        def __init__(self, **kwargs: Any) -> None: ...

    @explains_keywords(_fixes.FIT)
    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        eval_set: Any = None,
        eval_names: list[str] | None = None,
        eval_sample_weight: Any = None,
        eval_init_score: Any = None,
        eval_metric: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        callbacks: list[Callable[..., Any]] | None = None,
        init_model: Any = None,
        *,
        eval_X: Any = None,
        eval_y: Any = None,
    ) -> Self:
        """Trains on the rows of `X`.

        To stop early, give the constructor `early_stopping_rounds`, with `eval_set` here or
        `validation_fraction` there. After Ctrl-C the estimator has the rounds that had finished.

        Args:
            X: The features: a NumPy array, a SciPy sparse matrix, or a pandas, polars or Arrow
                frame. Text and category columns are categorical.
            y: The target of each row, or a column for each of several targets.
            sample_weight: How much each row counts. None counts all alike.
            init_score: The raw score that each row starts from, with a column for each class.
            eval_set: A list of `(X, y)` pairs to score each round, and to stop early on.
            eval_names: The names of the evaluation sets, by default "valid_0" and so on.
            eval_sample_weight: A list with the `sample_weight` of each evaluation set.
            eval_init_score: A list with the `init_score` of each evaluation set.
            eval_metric: Metrics to add to the objective's: names, or functions of `(y_true,
                y_pred[, weight[, group]])` that return `(name, value, higher_is_better)`.
            feature_name: A name for each column. "auto" takes those of a frame or a file's header.
            categorical_feature: The names or indices of the categorical columns. "auto" takes a
                frame's text and unordered category columns.
            callbacks: Functions to call each round, such as `early_stopping(20)`.
            init_model: An estimator, a booster or a model file to add `n_estimators` rounds to. Its
                objective is kept, unless `objective` names another.
            eval_X: The features of a set to score, in place of `eval_set`. A tuple gives several.
            eval_y: The targets of `eval_X`.

        Returns:
            The estimator itself.
        """
        return super().fit(**named_arguments(locals()))

    def calibrate(
        self,
        X: Any,
        y: Any,
        coverage: float | None = None,
        *,
        sample_weight: Any = None,
        init_score: Any = None,
    ) -> Self:
        """Calibrates `predict_interval` on rows that the model was not fitted to.

        Args:
            X: Rows that the model was not fitted to, in a form that `predict` takes.
            y: The target of each row, or a column for each of several targets.
            coverage: The coverage that `predict_interval` gives unless asked for another. By
                default it is the distance between the outer quantile levels, or 0.9.
            sample_weight: How much each row counts. None counts all alike.
            init_score: Each row's raw score before any tree, such as the log of its exposure.
                Without it, a model that was trained with one leaves it out.

        Returns:
            The estimator itself.
        """
        self._calibrate(X, as_numbers(as_targets(y, self)), coverage, sample_weight, init_score)
        return self

    def predict_interval(
        self, X: Any, *, coverage: float | None = None, init_score: Any = None
    ) -> NDArray[Any]:
        """Predicts an interval for each row's target, after `calibrate`.

        Args:
            X: The rows: a NumPy array, a SciPy sparse matrix, or a pandas, polars or Arrow frame. A
                frame's columns are matched by name.
            coverage: The share of new rows that the intervals should hold, between 0 and 1. By
                default it is that of `calibrate`.
            init_score: Each row's raw score before any tree, such as the log of its exposure.
                Without it, a model that was trained with one leaves it out.

        Returns:
            The lower and the upper ends, as two columns.
        """
        features = self._prediction_features(X, {})
        return self.booster_.predict_interval(
            features, self._threads(), coverage=coverage, init_score=init_score
        )

    def predict_quantiles(
        self, X: Any, levels: ArrayLike, *, init_score: Any = None, num_iteration: int | None = None
    ) -> NDArray[Any]:
        """Predicts quantiles of each row's target, with an objective that fits a distribution.

        After `calibrate`, they follow the calibration.

        Args:
            X: The rows: a NumPy array, a SciPy sparse matrix, or a pandas, polars or Arrow frame. A
                frame's columns are matched by name.
            levels: A level between 0 and 1, or a list of them.
            init_score: Each row's offset to the raw score of the mean.
            num_iteration: How many rounds to use. None means up to the best, if early stopping
                found one, and a number that is not positive means all.

        Returns:
            A column for each level, or one value a row if `levels` is a single number.
        """
        features = self._prediction_features(X, {})
        return self.booster_.predict_quantiles(
            features,
            levels,
            init_score=init_score,
            num_iteration=num_iteration,
            num_threads=self._threads(),
        )

    def predict_parameters(
        self, X: Any, *, init_score: Any = None, num_iteration: int | None = None
    ) -> pd.DataFrame:
        """Predicts each row's distribution, with an objective that fits one.

        Args:
            X: The rows: a NumPy array, a SciPy sparse matrix, or a pandas, polars or Arrow frame. A
                frame's columns are matched by name.
            init_score: Each row's offset to the raw score of the mean.
            num_iteration: How many rounds to use. None means up to the best, if early stopping
                found one, and a number that is not positive means all.

        Returns:
            A frame with the `mean`, and then `sd` for `normal`, `scale` and `df` for `student_t`,
            `shape` for `gamma_distribution`, or `size` for `negative_binomial`.
        """
        features = self._prediction_features(X, {})
        return self.booster_.predict_parameters(
            features,
            init_score=init_score,
            num_iteration=num_iteration,
            num_threads=self._threads(),
        )

    def _task_defaults(self, num_classes: int) -> dict[str, Any]:
        return {"objective": "regression", "metric": "l2"}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
