"""`LeafwiseRegressor` and `LeafwiseClassifier`: the automatic mode as estimators."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _auto, _fixes, _input, _log, _params, _signatures
from .._keywords import explains_keywords, typed_as
from ._arguments import draw_seed, with_thread_count
from ._base import BoosterEstimator, constructor_arguments, named_arguments
from ._classifier import LGBMClassifier
from ._inputs import as_targets, is_frame
from ._model import LGBMModel
from ._regressor import LGBMRegressor
from ._rows import Rows
from ._storage import matrix_dtype

if TYPE_CHECKING:
    from typing_extensions import Self

_NOT_PARAMETERS = ("effort", "time_limit", "cv", "class_weight", "importance_type")


class _Automatic(LGBMModel):
    """Replaces the constructor and `fit` of `LGBMModel`, and keeps all that follows a fit."""

    effort: str
    time_limit: float | None
    cv: Any
    class_weight = None
    importance_type = "split"

    @typed_as(_signatures.automatic_estimator)
    def __init__(
        self,
        *,
        effort: str = "standard",
        time_limit: float | None = None,
        objective: str | None = None,
        metric: str | None = None,
        cv: Any = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        n_jobs: int | None = None,
        verbosity: int = 1,
        **kwargs: Any,
    ) -> None:
        BoosterEstimator.__init__(self, **named_arguments(locals()), **kwargs)

    @classmethod
    def _get_param_names(cls) -> list[str]:
        estimator: type = cls
        return list(constructor_arguments(estimator, LGBMModel))

    @explains_keywords(_fixes.AUTOMATIC_FIT)
    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        init_score: Any = None,
        groups: Any = None,
        time: Any = None,
    ) -> Self:
        """Chooses and fits a model.

        After Ctrl-C the estimator is fitted with the best model so far.

        Args:
            X: The features: a NumPy array, a SciPy sparse matrix, or a pandas, polars or Arrow
                frame. Text and category columns are categorical.
            y: The target of each row, or a column for each of several targets.
            sample_weight: How much each row counts. None counts all alike.
            init_score: The raw score that each row starts from, with a column for each class.
            groups: Each row's group, such as its customer. A group's rows are held out together.
            time: Each row's date or time. Models are then compared on later rows than they saw.

        Returns:
            The estimator itself.
        """
        params = self._auto_params()
        fields = {"y": y, "sample_weight": sample_weight, "groups": groups, "time": time}
        logger = _log.Logger(int(_params.lookup(params, "verbosity", 0)))
        logger.warn(_input.index_warnings(X, fields))
        y = as_targets(y, self)
        classes = self._find_classes(y)
        rows = Rows.checked(self, classes, X, y, sample_weight, self.class_weight, init_score, None)
        if len(y) == 1:
            raise ValueError(f"{type(self).__name__} holds rows out, so 1 sample is too few.")
        names: Sequence[Any] = classes.tolist() if classes is not None and y.ndim == 1 else ()
        if _params.lookup(params, "objective") is None:
            params["objective"] = self._task_defaults(len(names))["objective"]
        booster, interrupt = _auto.fit(
            rows.dataset(),
            params,
            self.effort,
            self.time_limit,
            classes=names,
            groups=groups,
            time=time,
            folds=self._folds(groups is not None, bool(names)),
        )
        objective = _params.lookup(params, "objective")
        self._keep(booster, objective, classes, matrix_dtype(y), is_frame(X))
        if interrupt is not None:
            vars(interrupt)["booster"] = booster
            raise interrupt
        return self

    def _auto_params(self) -> dict[str, Any]:
        given = _params.without(self.get_params(deep=False), *_NOT_PARAMETERS)
        if isinstance(self.random_state, np.random.RandomState | np.random.Generator):
            given["random_state"] = draw_seed(self.random_state)
        keywords = {name: given.pop(name) for name in self._keyword_names if name in given}
        return with_thread_count(_params.merged(_params.merged({}, given), keywords))

    def _folds(self, has_groups: bool, has_classes: bool) -> Any:
        if not isinstance(self.cv, Integral):
            return self.cv
        from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

        return (GroupKFold if has_groups else StratifiedKFold if has_classes else KFold)(self.cv)


class LeafwiseRegressor(_Automatic, LGBMRegressor):  # type: ignore[misc]
    """A regression model with no tuning. `booster_.summary()` says what was chosen.

    Cross-validation chooses the learning rate, the rounds, the encoding and a small blend. Once
    fitted, it has the methods and attributes of `LGBMRegressor`.

    Args:
        effort: How much to search: "quick", "standard" or "best".
        time_limit: The seconds after which the fit ends with the best model so far.
        objective: The loss to minimise, by any name that `train` takes. None chooses by the task.
        metric: The score that compares models, by name. None takes the objective's own.
        cv: A number of folds, a splitter, or pairs of training and validation rows. None holds out
            as many rows as the comparison needs.
        random_state: A seed, or a NumPy generator to draw one from. None means a fixed seed.
        n_jobs: Threads. None and -1 take all that the process may use, and -2 spares one.
        verbosity: How much is reported: below 0 errors alone, 0 warnings too, above 1 details.
        class_weight: A weight for each label, or "balanced". It multiplies `sample_weight`.
        importance_type: What `feature_importances_` holds: "split" counts or total "gain".
        device_type: Where to train. `gpu` and `cuda` both mean a GPU, through OpenCL. One of "cpu",
            "gpu", "cuda".
        max_bin: The most bins for a feature. At least 2.
        monotone_constraints: For each feature, whether predictions must rise (1) or fall (-1) with
            it, or are free (0). Like each list with a value for each feature, it also takes some
            features by name. Each at least -1 and at most 1.
        interaction_constraints: Lists of feature names or indices. The features along one branch
            must all lie in one list, so a feature in no list is not used.
        alpha: For `quantile` and `expectile`, the level, or several ascending levels for one column
            each. For `huber`, the residual at which the loss turns linear. Each above 0.
        tweedie_variance_power: Places `tweedie` between Poisson (1) and gamma (2). At least 1 and
            below 2.
        is_unbalance: Weight the rarer class up until both weigh the same, for `binary` and
            `multiclassova`.
        scale_pos_weight: A factor on the weight of positive rows, for `binary` and `multiclassova`.
            Above 0.
        linear_tree: Fit a linear model in each leaf, on the numeric features along its path.
        extra_trees: Try one random threshold for each feature, not all of them.
        path_smooth: Pulls a leaf towards its parent, which counts as this many rows. At least 0.
        random_thresholds: As `extra_trees`, but draw each threshold among the bins that the leaf's
            own rows span, and try a feature again below a leaf where its draw failed.
        random_strength: Under `grow_policy=symmetric`, the noise on the scores of splits, in units
            of what chance alone gives. About 1 helps on small or noisy tables. At least 0 and at
            most 1000000.
        grow_policy: Split the leaf with the best gain next (`lossguide`), or one level at a time
            (`depthwise`). `symmetric` gives each of `max_depth` levels, 6 by default, one feature
            and threshold for all its leaves. A leaf that would not gain by it stays whole. It
            ignores `histogram_pool_size`.
        tree_method: Where thresholds come from: bins fixed at the start (`hist`), bins weighted by
            each round's hessians (`approx`), or every distinct value (`exact`).
        num_parallel_tree: Trees grown side by side for each output in a round, and averaged. At
            least 1.
        multi_strategy: With several classes, targets or quantiles, whether a round grows a tree for
            each, or one tree with a value for each in every leaf (`multi_output_tree`). One of
            "one_output_per_tree", "multi_output_tree".
        sketch_size: Under `multi_output_tree` with more outputs than this, splits are searched on
            this many random projections of the gradients. Zero always searches on all outputs.
        sampling_method: Whether rows enter a bag with equal chance, or with a chance that grows
            with their gradient. One of "uniform", "gradient_based".
        feature_fraction_bylevel: The share of a tree's features that one level may use. Above 0 and
            at most 1.
        feature_weights: For each feature, its relative chance of being drawn by the feature
            fractions. A feature of weight 0 is drawn only when there are too few others. Each at
            least 0.
        target_statistics: Split on a cross-fitted target statistic and a count in place of each
            categorical feature that has many categories.
        target_statistics_min_categories: The fewest categories that a feature needs for
            `target_statistics`. At least 2.
        category_crosses: The most pairs and triples of categorical features that get a target
            statistic and a count.
        category_counts: The most further categorical features, and pairs of them, that get a count
            alone.
        arithmetic_features: The most sums, differences, products and ratios of two numerical
            features to add.
        base_score: The prediction to start from, for all outputs or for each. Estimated if empty.
        huber_slope: The scale of the `pseudo_huber` loss. Above 0.
        aft_loss_distribution: The distribution of the log time's noise, for `aft`. One of "normal",
            "logistic", "extreme".
        aft_loss_distribution_scale: The scale of that noise. Above 0.
        **kwargs: Any other parameter of `train`, which then stays as it is set.
    """


class LeafwiseClassifier(_Automatic, LGBMClassifier):  # type: ignore[misc]
    """A classifier with no tuning. `booster_.summary()` says what was chosen.

    Cross-validation chooses the learning rate, the rounds, the encoding and a small blend. Once
    fitted, it has the methods and attributes of `LGBMClassifier`.

    Args:
        effort: How much to search: "quick", "standard" or "best".
        time_limit: The seconds after which the fit ends with the best model so far.
        objective: The loss to minimise, by any name that `train` takes. None chooses by the task.
        metric: The score that compares models, by name. None takes the objective's own.
        cv: A number of folds, a splitter, or pairs of training and validation rows. None holds out
            as many rows as the comparison needs.
        random_state: A seed, or a NumPy generator to draw one from. None means a fixed seed.
        n_jobs: Threads. None and -1 take all that the process may use, and -2 spares one.
        verbosity: How much is reported: below 0 errors alone, 0 warnings too, above 1 details.
        class_weight: A weight for each label, or "balanced". It multiplies `sample_weight`.
        importance_type: What `feature_importances_` holds: "split" counts or total "gain".
        device_type: Where to train. `gpu` and `cuda` both mean a GPU, through OpenCL. One of "cpu",
            "gpu", "cuda".
        max_bin: The most bins for a feature. At least 2.
        monotone_constraints: For each feature, whether predictions must rise (1) or fall (-1) with
            it, or are free (0). Like each list with a value for each feature, it also takes some
            features by name. Each at least -1 and at most 1.
        interaction_constraints: Lists of feature names or indices. The features along one branch
            must all lie in one list, so a feature in no list is not used.
        alpha: For `quantile` and `expectile`, the level, or several ascending levels for one column
            each. For `huber`, the residual at which the loss turns linear. Each above 0.
        tweedie_variance_power: Places `tweedie` between Poisson (1) and gamma (2). At least 1 and
            below 2.
        is_unbalance: Weight the rarer class up until both weigh the same, for `binary` and
            `multiclassova`.
        scale_pos_weight: A factor on the weight of positive rows, for `binary` and `multiclassova`.
            Above 0.
        linear_tree: Fit a linear model in each leaf, on the numeric features along its path.
        extra_trees: Try one random threshold for each feature, not all of them.
        path_smooth: Pulls a leaf towards its parent, which counts as this many rows. At least 0.
        random_thresholds: As `extra_trees`, but draw each threshold among the bins that the leaf's
            own rows span, and try a feature again below a leaf where its draw failed.
        random_strength: Under `grow_policy=symmetric`, the noise on the scores of splits, in units
            of what chance alone gives. About 1 helps on small or noisy tables. At least 0 and at
            most 1000000.
        grow_policy: Split the leaf with the best gain next (`lossguide`), or one level at a time
            (`depthwise`). `symmetric` gives each of `max_depth` levels, 6 by default, one feature
            and threshold for all its leaves. A leaf that would not gain by it stays whole. It
            ignores `histogram_pool_size`.
        tree_method: Where thresholds come from: bins fixed at the start (`hist`), bins weighted by
            each round's hessians (`approx`), or every distinct value (`exact`).
        num_parallel_tree: Trees grown side by side for each output in a round, and averaged. At
            least 1.
        multi_strategy: With several classes, targets or quantiles, whether a round grows a tree for
            each, or one tree with a value for each in every leaf (`multi_output_tree`). One of
            "one_output_per_tree", "multi_output_tree".
        sketch_size: Under `multi_output_tree` with more outputs than this, splits are searched on
            this many random projections of the gradients. Zero always searches on all outputs.
        sampling_method: Whether rows enter a bag with equal chance, or with a chance that grows
            with their gradient. One of "uniform", "gradient_based".
        feature_fraction_bylevel: The share of a tree's features that one level may use. Above 0 and
            at most 1.
        feature_weights: For each feature, its relative chance of being drawn by the feature
            fractions. A feature of weight 0 is drawn only when there are too few others. Each at
            least 0.
        target_statistics: Split on a cross-fitted target statistic and a count in place of each
            categorical feature that has many categories.
        target_statistics_min_categories: The fewest categories that a feature needs for
            `target_statistics`. At least 2.
        category_crosses: The most pairs and triples of categorical features that get a target
            statistic and a count.
        category_counts: The most further categorical features, and pairs of them, that get a count
            alone.
        arithmetic_features: The most sums, differences, products and ratios of two numerical
            features to add.
        base_score: The prediction to start from, for all outputs or for each. Estimated if empty.
        huber_slope: The scale of the `pseudo_huber` loss. Above 0.
        aft_loss_distribution: The distribution of the log time's noise, for `aft`. One of "normal",
            "logistic", "extreme".
        aft_loss_distribution_scale: The scale of that noise. Above 0.
        **kwargs: Any other parameter of `train`, which then stays as it is set.
    """
