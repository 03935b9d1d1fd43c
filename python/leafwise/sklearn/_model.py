"""`LGBMModel`: fitting, prediction and fitted attributes, which the three estimators share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .. import _input, _log, _params
from .._booster import initial_model
from .._rounds import listed
from ..basic import Booster
from ..callback import record_evaluation
from ._arguments import (
    draw_seed,
    with_thread_count,
    without_shadowed_defaults,
)
from ._base import named_arguments
from ._decisions import ExplainedEstimator
from ._evaluation import LabelsFirst, as_list, entry_for_set, evaluation_pairs
from ._inputs import is_frame
from ._rows import Rows
from ._storage import matrix_dtype

if TYPE_CHECKING:
    from typing_extensions import Self


class LGBMModel(ExplainedEstimator):
    """Gradient-boosted trees for any objective, as a scikit-learn estimator.

    Parameters
    ----------
    boosting_type : "gbdt", "dart" (drops trees) or "rf" (a random forest).
    num_leaves : The most leaves in one tree.
    max_depth : The greatest depth of a tree; 0 or less sets no limit.
    learning_rate : The factor that shrinks each tree.
    n_estimators : The number of rounds.
    subsample_for_bin : How many rows are sampled to choose the bins.
    objective : A loss by name, or a function of `(y_true, y_pred[, weight[, group]])` that
        returns gradients and hessians.
    class_weight : A weight for each label, or "balanced". It multiplies `sample_weight`.
    min_split_gain : The least fall in loss that justifies a split.
    min_child_weight : The least sum of hessians in a leaf.
    min_child_samples : The fewest rows in a leaf.
    subsample, subsample_freq : The share of rows in a bag, and the rounds that a bag lasts.
    colsample_bytree : The share of features that a tree may use.
    reg_alpha, reg_lambda : L1 and L2 penalties on leaf values.
    random_state : A seed, or a NumPy generator to draw one from. None means a fixed seed.
    n_jobs : Threads. None and -1 take all that the process may use, and -2 spares one.
    importance_type : What `feature_importances_` holds: "split" counts or total "gain".
    **kwargs : Any parameter of `train`, under any of its names, and these two:
        `validation_fraction`, the share of rows to hold out for `early_stopping_rounds`, and
        `warm_start`, with which `fit` goes on from the present trees up to `n_estimators`.
    """

    class_weight: Any
    importance_type: str
    n_estimators: int
    random_state: Any
    validation_fraction: float | None = None
    warm_start: bool = False

    _ROWS = Rows
    # The only kind of objective that the estimator takes over from an initial model.
    _TASK: str | None = None
    # Subclasses add those of their own parameters that `train` must not see.
    _NOT_FOR_TRAINING = frozenset({"class_weight", "importance_type", "n_estimators", "warm_start"})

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
        """Trains on the rows of `X` and returns the estimator.

        After Ctrl-C the estimator is fitted with the rounds that had finished.

        Parameters
        ----------
        X : An array, a sparse matrix, or a pandas, polars or pyarrow table.
        y : A target for each row, or a column for each of several targets.
        sample_weight, init_score : Each row's weight, and the raw score that it starts from.
        group : The sizes of consecutive queries, for ranking.
        eval_X, eval_y : Rows to evaluate each round; tuples give several sets.
        eval_set : The same, as a list of `(X, y)` pairs.
        eval_names, eval_sample_weight, eval_class_weight, eval_init_score, eval_group : Lists
            with an entry for each evaluation set.
        eval_metric : Metrics to add to the objective's: names, or functions of
            `(y_true, y_pred[, weight[, group]])` that return `(name, value, higher_is_better)`.
        feature_name, categorical_feature : As in `Dataset`.
        callbacks : As in `train`.
        init_model : An estimator, a booster or a model file to add `n_estimators` rounds to.
            Its objective is kept, unless `objective` names another.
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
        **kwargs: Any,
    ) -> Any:
        """Predictions for the rows of `X`. The arguments, `init_score` too, are the booster's."""
        return self.booster_.predict(
            self._prediction_features(X, kwargs),
            start_iteration=start_iteration,
            num_iteration=num_iteration,
            raw_score=raw_score,
            pred_leaf=pred_leaf,
            pred_contrib=pred_contrib,
            validate_features=validate_features,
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
        """Yields what `predict` would give after each round, visiting each tree once."""
        return self._stages(**named_arguments(locals()))

    def _stages(self, X: Any, **options: Any) -> Iterator[NDArray[Any]]:
        features, params = self._prediction_features(X, {}), self._prediction_params({})
        return iter(self.booster_.staged_predict(features, **options, **params))

    @property
    def booster_(self) -> Booster:
        """The fitted model."""
        return self._fitted_booster()

    @property
    def best_iteration_(self) -> int:
        """The round that early stopping chose, counted from 1, or 0 without early stopping."""
        return self.booster_.best_iteration

    @property
    def best_score_(self) -> dict[str, Any]:
        """Each evaluation set's metrics at the best round, or else at the last."""
        return self.booster_.best_score

    @property
    def evals_result_(self) -> dict[str, Any]:
        """Each evaluation set's metrics, round by round."""
        self._fitted_booster()
        return self._evals_result

    @property
    def objective_(self) -> Any:
        """The objective that was fitted."""
        self._fitted_booster()
        return self._objective

    @property
    def n_iter_(self) -> int:
        """The rounds in the model, which early stopping may leave below `n_estimators`."""
        return self.booster_.current_iteration()

    @property
    def n_estimators_(self) -> int:
        """The same as `n_iter_`."""
        return self.n_iter_

    @property
    def n_features_in_(self) -> int:
        """The number of columns seen in `fit`."""
        self._fitted_booster()
        return self._n_features

    @n_features_in_.setter
    def n_features_in_(self, value: int) -> None:
        self._n_features = value

    @property
    def n_features_(self) -> int:
        """The same as `n_features_in_`."""
        return self.n_features_in_

    @property
    def feature_importances_(self) -> NDArray[Any]:
        """Each feature's split count or total gain, as `importance_type` says."""
        return self.booster_.feature_importance(importance_type=self.importance_type)

    @property
    def feature_name_(self) -> list[str]:
        """The features' names, which are `Column_0`, `Column_1` and so on if none were given."""
        return self.booster_.feature_name()

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """The features' names. The attribute exists only if `fit` was given names."""
        names = self.feature_name_
        if not self._has_feature_names:
            raise AttributeError(
                f"This {type(self).__name__} has no feature_names_in_: it was fitted without names"
            )
        return np.array(names, dtype=object)

    @feature_names_in_.deleter
    def feature_names_in_(self) -> None:
        # scikit-learn's own validation deletes the attribute when a subclass calls it.
        self._has_feature_names = False


_DEFAULTS: dict[str, Any] = dict(LGBMModel.__init__.__kwdefaults__ or {})
