"""`LGBMModel`: fitting, prediction and fitted attributes, which the three estimators share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .. import _fixes, _input, _log, _params, _signatures
from .._booster import initial_model
from .._keywords import explains_keywords, typed_as
from .._rounds import listed
from .._types import Array
from ..basic import Booster
from ..callback import record_evaluation
from ._arguments import (
    draw_seed,
    with_thread_count,
    without_shadowed_defaults,
)
from ._base import named_arguments
from ._evaluation import LabelsFirst, as_list, entry_for_set, evaluation_pairs
from ._fitted import FittedEstimator
from ._inputs import is_frame
from ._rows import Rows
from ._storage import matrix_dtype

if TYPE_CHECKING:
    from typing_extensions import Self


class LGBMModel(FittedEstimator):
    """Gradient-boosted trees for any objective, as a scikit-learn estimator.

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

    class_weight: Any
    n_estimators: int
    random_state: Any
    validation_fraction: float | None = None
    warm_start: bool = False

    _ROWS = Rows
    # The only kind of objective that the estimator takes over from an initial model.
    _TASK: str | None = None
    # Subclasses add those of their own parameters that `train` must not see.
    _NOT_FOR_TRAINING = frozenset({"class_weight", "importance_type", "n_estimators", "warm_start"})

    @typed_as(_signatures.estimator)
    def __init__(
        self,
        *,
        boosting_type: str = "gbdt",
        num_leaves: int = 31,
        max_depth: int = -1,
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample_for_bin: int = 200000,
        objective: str | Callable[..., Any] | None = None,
        class_weight: dict[Any, float] | str | None = None,
        min_split_gain: float = 0.0,
        min_child_weight: float = 1e-3,
        min_child_samples: int = 20,
        subsample: float = 1.0,
        subsample_freq: int = 0,
        colsample_bytree: float = 1.0,
        reg_alpha: float = 0.0,
        reg_lambda: float = 0.0,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        n_jobs: int | None = None,
        importance_type: str = "split",
        **kwargs: Any,
    ) -> None:
        super().__init__(**named_arguments(locals()), **kwargs)

    @explains_keywords(_fixes.FIT)
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        group: Any = None,
        eval_set: Any = None,
        eval_names: list[str] | None = None,
        eval_sample_weight: Any = None,
        eval_class_weight: Any = None,
        eval_init_score: Any = None,
        eval_group: Any = None,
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
            group: For ranking, the number of rows in each query, in row order.
            eval_set: A list of `(X, y)` pairs to score each round, and to stop early on.
            eval_names: The names of the evaluation sets, by default "valid_0" and so on.
            eval_sample_weight: A list with the `sample_weight` of each evaluation set.
            eval_class_weight: A list with the `class_weight` of each evaluation set.
            eval_init_score: A list with the `init_score` of each evaluation set.
            eval_group: A list with the `group` of each evaluation set.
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
        warnings = list(_input.index_warnings(X, {"y": y, "sample_weight": sample_weight}))
        y = self._ROWS.targets(y, self)
        classes = self._find_classes(y)
        rows = self._ROWS.checked(
            self, classes, X, y, sample_weight, self.class_weight, init_score, group
        )
        resuming = bool(self.warm_start) and self._Booster is not None and init_model is None

        if isinstance(init_model, LGBMModel):
            init_model = init_model.booster_
        metric_names = as_list(eval_metric)
        params, objective = self._training_params(y, classes, metric_names, resuming, init_model)
        rounds = self.n_estimators
        wanted = _params.lookup(params, "num_iterations", rounds)
        if resuming:
            init_model, rounds = self._Booster, self._rounds_left(params, classes)
            params = _params.without(params, "num_iterations")
            if rounds == 0:
                _log.warn("warm_start added no rounds: raise n_estimators to add some")
                return self

        train_set = rows.dataset(feature_name=feature_name, categorical_feature=categorical_feature)
        pairs = evaluation_pairs(eval_set, eval_X, eval_y)
        if pairs and eval_group is not None and len(eval_group) != len(pairs):
            raise ValueError(
                f"eval_group has {len(eval_group)} entries for {len(pairs)} evaluation sets."
            )
        per_set = {
            "eval_sample_weight": eval_sample_weight,
            "eval_class_weight": eval_class_weight,
            "eval_init_score": eval_init_score,
            "eval_group": eval_group,
        }
        valid_sets = []
        for index, (features, targets) in enumerate(pairs):
            fields = (entry_for_set(entries, index, name) for name, entries in per_set.items())
            warnings += _input.index_warnings(features, {"y": targets})
            checked = self._ROWS.targets(targets, self)
            valid = self._ROWS.checked(self, classes, features, checked, *fields)
            is_training = features is X and valid.add_nothing_to(rows)
            valid_sets.append(train_set if is_training else valid.dataset())
        _log.Logger(int(_params.lookup(params, "verbosity", 0) or 0)).warn(warnings)
        holds_rows_out = self._holds_rows_out(params, bool(valid_sets), bool(callbacks))
        if not holds_rows_out:
            params = _params.without(params, "validation_fraction")

        def keep(booster: Booster) -> None:
            has_names = is_frame(X) or not isinstance(feature_name, str)
            self._keep(booster, objective, classes, matrix_dtype(y), has_names)
            self._evals_result = history
            self._seed = params.get("random_state")

        train = self._train_function()
        history: dict[str, Any] = {}
        metrics = [LabelsFirst(each, "metric") for each in as_list(eval_metric) if callable(each)]
        try:
            keep(
                train(
                    params,
                    train_set,
                    num_boost_round=rounds,
                    valid_sets=valid_sets,
                    valid_names=eval_names,
                    feval=[*metrics],
                    init_model=init_model,
                    callbacks=[
                        *listed(callbacks),
                        *([record_evaluation(history)] if valid_sets or holds_rows_out else ()),
                    ],
                )
            )
        except KeyboardInterrupt as interrupt:
            if (finished := getattr(interrupt, "booster", None)) is not None:
                keep(finished)
            raise
        if (resuming or init_model is None) and not self.best_iteration_:
            self._discarded_rounds = int(wanted) - self.n_iter_
        return self

    def _train_function(self) -> Callable[..., Booster]:
        # Looked up on each call, since MLflow logs a fit by replacing `leafwise.sklearn.train`.
        from . import train

        return train

    def _find_classes(self, y: NDArray[Any]) -> NDArray[Any] | None:
        """The labels that targets are encoded by, or None when targets are plain numbers."""
        return None

    def _task_defaults(self, num_classes: int) -> dict[str, Any]:
        """The usual objective, the metric under a custom one, and what else the task needs."""
        return {}

    def _metric_name(self, name: str, objective: Any, num_classes: int) -> str:
        return name

    def _training_params(
        self,
        y: NDArray[Any],
        classes: NDArray[Any] | None,
        eval_metrics: list[Any],
        resuming: bool,
        init_model: Any,
    ) -> tuple[dict[str, Any], Any]:
        """The parameters for `train`, and the objective as the user would name it."""
        given = self.get_params(deep=False)
        if isinstance(self.random_state, np.random.RandomState | np.random.Generator):
            given["random_state"] = self._seed if resuming else draw_seed(self.random_state)
        given = {name: value for name, value in given.items() if name not in self._NOT_FOR_TRAINING}
        params = with_thread_count(without_shadowed_defaults(given, _DEFAULTS))

        num_classes = len(classes) if classes is not None and y.ndim == 1 else 0
        defaults = self._task_defaults(num_classes)
        # An alias of `objective` can only have come as a keyword, and overrides the argument.
        argument = params.pop("objective", None)
        default = argument or self._objective_of(init_model) or defaults.get("objective")
        objective = _params.lookup(params, "objective", default)
        if objective is None:
            raise ValueError(
                "LGBMModel needs an objective: give one, or use LGBMRegressor, LGBMClassifier "
                "or LGBMRanker."
            )
        if argument is not None and argument != objective:
            _log.warn(f"objective={argument!r} is ignored, as an alias sets it to {objective!r}")

        usual = defaults.get("metric") if callable(objective) else objective
        metrics = as_list(_params.lookup(params, "metric", usual))
        added = [
            self._metric_name(name, objective, num_classes)
            for name in eval_metrics
            if isinstance(name, str)
        ]
        decided = {
            "objective": LabelsFirst(objective, "objective") if callable(objective) else objective,
            "metric": [name for name in added if name not in metrics] + metrics or None,
            "num_class": num_classes if num_classes > 2 else None,
        }
        for name, value in defaults.items():
            if name not in decided and _params.lookup(params, name) is None:
                decided[name] = value
        return _params.merged(params, decided), objective

    def _objective_of(self, init_model: Any) -> str | None:
        """The built-in objective of an initial model, if it suits this estimator."""
        model = initial_model(init_model)
        if model is None or model.objective() == "custom" or self._TASK not in (None, model.task()):
            return None
        return model.objective()

    def _rounds_left(self, params: dict[str, Any], classes: NDArray[Any] | None) -> int:
        """How many rounds a warm start adds."""
        if classes is not None and not np.array_equal(classes, np.asarray(self._classes)):
            raise ValueError(
                f"warm_start needs the fitted classes, {self._classes}, and y holds {classes}."
            )
        wanted = int(_params.lookup(params, "num_iterations", self.n_estimators))
        if wanted < self.n_iter_:
            raise ValueError(
                f"With warm_start, n_estimators counts all rounds: it is {wanted}, and "
                f"{self.n_iter_} are already fitted."
            )
        # Rounds that found no split left no trees, but a single fit would count them.
        return max(wanted - self.n_iter_ - self._discarded_rounds, 0)

    def _holds_rows_out(
        self, params: dict[str, Any], has_eval_set: bool, has_callbacks: bool
    ) -> bool:
        if not self.validation_fraction:
            return False
        if has_eval_set:
            problem = "fit was given evaluation data, which is used instead"
        elif has_callbacks or int(_params.lookup(params, "early_stopping_round", 0)) > 0:
            return True
        else:
            problem = "set early_stopping_rounds too"
        if int(_params.lookup(params, "verbosity", 0)) >= 0:
            _log.warn(f"validation_fraction has no effect: {problem}")
        return False

    def predict(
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
    ) -> Array:
        """Predicts from the rows of `X`.

        Args:
            X: The rows: a NumPy array, a SciPy sparse matrix, or a pandas, polars or Arrow frame. A
                frame's columns are matched by name.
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
            A value for each row, or a column for each target or quantile.
        """
        return self.booster_.predict(
            self._prediction_features(X, kwargs),
            start_iteration=start_iteration,
            num_iteration=num_iteration,
            raw_score=raw_score,
            pred_leaf=pred_leaf,
            pred_contrib=pred_contrib,
            validate_features=validate_features,
            init_score=init_score,
            pred_interactions=pred_interactions,
            **self._prediction_params(kwargs),
        )

    def staged_predict(
        self,
        X: Any,
        *,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        init_score: Any = None,
    ) -> Iterator[NDArray[Any]]:
        """Predicts after each round, visiting each tree once.

        Args:
            X: The rows: a NumPy array, a SciPy sparse matrix, or a pandas, polars or Arrow frame. A
                frame's columns are matched by name.
            start_iteration: The first round to use, counting from 0.
            num_iteration: How many rounds to use. None means up to the best, if early stopping
                found one, and a number that is not positive means all.
            init_score: Each row's raw score before any tree, such as the log of its exposure.
                Without it, a model that was trained with one leaves it out.

        Yields:
            What `predict` would give with the rounds so far.
        """
        return self._stages(**named_arguments(locals()))

    def _stages(self, X: Any, **options: Any) -> Iterator[NDArray[Any]]:
        features, params = self._prediction_features(X, {}), self._prediction_params({})
        return iter(self.booster_.staged_predict(features, **options, **params))


_DEFAULTS: dict[str, Any] = dict(LGBMModel.__init__.__kwdefaults__ or {})
