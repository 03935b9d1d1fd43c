"""What all of XGBoost's estimators share."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _fixes, _signatures
from ..._export import TableName
from ..._keywords import explains_keywords, typed_as
from ..._types import Array
from ...sklearn import _inputs
from ...sklearn._arguments import draw_seed
from ...sklearn._base import NotFittedError, named_arguments
from ...sklearn._evaluation import as_list
from .. import _conversion
from .._booster import Booster
from .._features import warn_of_order
from .._learner import CustomMetric
from .._matrix import DMatrix
from ._decisions import ExplainedEstimator

if TYPE_CHECKING:
    from typing_extensions import Self

EvalSet = Sequence[tuple[Any, Any]] | None
Range = tuple[int, int] | None

# Arguments that the estimator acts on itself.
_NOT_FOR_TRAINING = frozenset(
    {"n_estimators", "missing", "importance_type", "early_stopping_rounds", "callbacks"}
    | {"enable_categorical", "feature_types", "feature_weights"}
)
# The arguments of `fit` that describe the training rows, and their counterparts for `eval_set`.
_EVAL_LISTS = {
    "sample_weight": "sample_weight_eval_set",
    "base_margin": "base_margin_eval_set",
    "group": "eval_group",
    "qid": "eval_qid",
}


class XGBModel(ExplainedEstimator):
    """The base of XGBoost's estimators. An argument that is None takes XGBoost's default.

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

    _Booster: Any = None
    _kind = "regressor"

    if TYPE_CHECKING:
        # The constructor's arguments are attributes.
        def __getattr__(self, name: str) -> Any: ...

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        max_bin: int | None = None,
        grow_policy: str | None = None,
        learning_rate: float | None = None,
        n_estimators: int | None = None,
        verbosity: int | None = None,
        objective: Any = None,
        booster: str | None = None,
        tree_method: str | None = None,
        n_jobs: int | None = None,
        gamma: float | None = None,
        min_child_weight: float | None = None,
        max_delta_step: float | None = None,
        subsample: float | None = None,
        sampling_method: str | None = None,
        colsample_bytree: float | None = None,
        colsample_bylevel: float | None = None,
        colsample_bynode: float | None = None,
        reg_alpha: float | None = None,
        reg_lambda: float | None = None,
        scale_pos_weight: float | None = None,
        base_score: Any = None,
        random_state: Any = None,
        missing: float | None = np.nan,
        num_parallel_tree: int | None = None,
        monotone_constraints: Any = None,
        interaction_constraints: Any = None,
        importance_type: str | None = None,
        device: str | None = None,
        validate_parameters: bool | None = None,
        enable_categorical: bool = False,
        feature_types: Any = None,
        feature_weights: Any = None,
        max_cat_to_onehot: int | None = None,
        max_cat_threshold: int | None = None,
        multi_strategy: str | None = None,
        eval_metric: Any = None,
        early_stopping_rounds: int | None = None,
        callbacks: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**named_arguments(locals()), **kwargs)

    def get_xgb_params(self) -> dict[str, Any]:
        """Lists the parameters that the booster gets.

        Returns:
            The `params` for `train`.
        """
        params = self.get_params(deep=False)
        params = {name: value for name, value in params.items() if name not in _NOT_FOR_TRAINING}
        if isinstance(self.random_state, np.random.RandomState | np.random.Generator):
            params["random_state"] = draw_seed(self.random_state)
        return params

    def get_num_boosting_rounds(self) -> int:
        """Counts the rounds that `fit` runs.

        Returns:
            `n_estimators`, or 100 if that is None.
        """
        return 100 if self.n_estimators is None else self.n_estimators

    def set_params(self, **params: Any) -> Self:
        """Sets parameters, on the fitted booster too.

        Args:
            **params: The new values, by name.

        Returns:
            The estimator itself.
        """
        super().set_params(**params)
        if self._Booster is not None:
            settings = self._booster_params()
            changes = {name: settings[name] for name in params if name in settings}
            # On a booster, metrics add up and None changes nothing.
            for name in changes:
                self._Booster._settings.pop(name, None)
            self._Booster.set_param(changes)
        return self

    def _labels(self, y: Any) -> Array:
        """The targets as the booster learns them."""
        return _inputs.as_numbers(_inputs.as_targets(y, self))

    def _training_params(self) -> dict[str, Any]:
        return self.get_xgb_params()

    def _booster_params(self) -> dict[str, Any]:
        """The parameters less the user's functions, which `train` takes as arguments."""
        params = self._training_params()
        params["eval_metric"] = [each for each in as_list(self.eval_metric) if not callable(each)]
        return {**params, "objective": None} if callable(params["objective"]) else params

    def _custom_metric(self) -> CustomMetric | None:
        """The functions among `eval_metric`, as one that `train` can call."""
        functions = [each for each in as_list(self.eval_metric) if callable(each)]

        def metric(predictions: Array, data: DMatrix) -> list[tuple[str, float]]:
            return [(_name_of(each), self._apply(each, predictions, data)) for each in functions]

        return metric if functions else None

    def _apply(self, function: Callable[..., Any], predictions: Array, data: DMatrix) -> Any:
        """Calls a function in scikit-learn's manner, which takes weights only if there are any."""
        weights = data.get_weight()
        keywords = {"sample_weight": weights} if len(weights) else {}
        return function(data.get_label(), predictions, **keywords)

    def _matrix(self, X: Any, y: Any, sample_weight: Any, **fields: Any) -> DMatrix:
        warn_of_order(X, y=y, sample_weight=sample_weight)
        X, labels = _inputs.as_features(X, self), self._labels(y)
        weights = _inputs.as_weights(sample_weight, len(labels))
        is_by_query = any(fields.get(name) is not None for name in ("group", "qid"))
        _inputs.check_lengths(X, y=labels, sample_weight=None if is_by_query else weights)
        return self._unlabelled(X, label=labels, weight=weights, **fields)

    def _unlabelled(self, X: Any, **fields: Any) -> DMatrix:
        fields.update(missing=self.missing, nthread=self.n_jobs, feature_types=self.feature_types)
        return DMatrix(X, **fields)

    def _evals(
        self, dtrain: DMatrix, training: dict[str, Any], arguments: dict[str, Any]
    ) -> Iterator[tuple[DMatrix, str]]:
        """A matrix for each of `eval_set`. One that has the `training` rows is `dtrain` itself."""
        eval_set = arguments["eval_set"] or ()
        lists = {name: arguments.get(each) for name, each in _EVAL_LISTS.items()}
        for name, values in lists.items():
            if values is not None and len(values) != len(eval_set):
                raise ValueError(f"there must be one {name} for each of eval_set")
        for number, (X, y) in enumerate(eval_set):
            rows = {"X": X, "y": y} | {name: each and each[number] for name, each in lists.items()}
            is_training = all(rows[name] is training[name] for name in rows)
            yield dtrain if is_training else self._matrix(**rows), f"validation_{number}"

    def _fit(self, xgb_model: Any, feature_weights: Any, verbose: Any, **arguments: Any) -> Self:
        """Takes the arguments of any estimator's `fit`."""
        if isinstance(xgb_model, XGBModel):
            xgb_model = xgb_model.get_booster()
        self._find_classes(arguments["y"], xgb_model)
        training = {name: arguments.get(name) for name in ("X", "y", *_EVAL_LISTS)}
        weights = self.feature_weights if feature_weights is None else feature_weights
        dtrain = self._matrix(**training, feature_weights=weights)
        results: dict[str, Any] = {}
        self._Booster = self._train(
            self._booster_params(),
            dtrain,
            self.get_num_boosting_rounds(),
            evals=list(self._evals(dtrain, training, arguments)),
            obj=partial(self._apply, self.objective) if callable(self.objective) else None,
            early_stopping_rounds=self.early_stopping_rounds,
            evals_result=results,
            verbose_eval=verbose,
            xgb_model=xgb_model,
            callbacks=self.callbacks,
            custom_metric=self._custom_metric(),
        )
        self._store_classes(self._Booster)
        self.__dict__.pop("evals_result_", None)
        if results:
            self.evals_result_ = results
        return self

    def _train(self, *arguments: Any, **options: Any) -> Booster:
        # Looked up on each call, since MLflow logs a fit by replacing `xgboost.sklearn.train`.
        from . import train

        return train(*arguments, **options)

    @explains_keywords(_fixes.XGBOOST_FIT)
    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        base_margin: Any = None,
        eval_set: EvalSet = None,
        verbose: bool | int | None = True,
        xgb_model: Any = None,
        sample_weight_eval_set: Sequence[Any] | None = None,
        base_margin_eval_set: Sequence[Any] | None = None,
        feature_weights: Any = None,
    ) -> Self:
        """Trains on the rows of `X`.

        Args:
            X: The features: a NumPy array, a SciPy sparse matrix, or a pandas, polars or Arrow
                frame. Text and category columns are categorical.
            y: The target of each row, or a column for each of several targets.
            sample_weight: How much each row counts. None counts all alike.
            base_margin: The margin that each row starts from, in place of `base_score`.
            eval_set: A list of `(X, y)` pairs to score each round.
            verbose: Whether to print the scores, or the rounds between printed lines.
            xgb_model: A model to continue, or its file or bytes.
            sample_weight_eval_set: A list with the `sample_weight` of each evaluation set.
            base_margin_eval_set: A list with the `base_margin` of each evaluation set.
            feature_weights: Each column's relative chance under `colsample_bytree` and its like.

        Returns:
            The estimator itself.
        """
        return self._fit(**named_arguments(locals()))

    def _find_classes(self, y: Any, earlier: Any) -> None:
        """Learns what `_labels` needs from the training targets and any model to continue."""

    def _range(self, iteration_range: Range) -> tuple[int, int]:
        if iteration_range is not None and iteration_range[1] != 0:
            return iteration_range
        return (iteration_range or (0, 0))[0], self._best_rounds()

    def _predict(
        self, X: Any, kind: str, validate_features: bool, base_margin: Any, iteration_range: Range
    ) -> Array:
        booster = self.get_booster()
        X = _inputs.as_prediction_features(X, self, booster.num_features())
        span = self._range(iteration_range)
        return booster.inplace_predict(X, span, kind, self.missing, validate_features, base_margin)

    def predict(
        self,
        X: Any,
        *,
        output_margin: bool = False,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: Range = None,
    ) -> Array:
        """Predicts from the rows of `X`.

        Args:
            X: The rows: a NumPy array, a SciPy sparse matrix, or a pandas, polars or Arrow frame. A
                frame's columns are matched by name.
            output_margin: Give the margins: the sum of the trees, before any link function.
            validate_features: Whether columns are matched by name. Otherwise they go by position.
            base_margin: The margin that each row starts from, in place of `base_score`.
            iteration_range: The first round to use, and one past the last. None means up to the
                best, if early stopping found one.

        Returns:
            A value for each row, or a column for each target.
        """
        kind = "margin" if output_margin else "value"
        return self._predict(X, kind, validate_features, base_margin, iteration_range)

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
        booster, data = self.get_booster(), self._unlabelled(X)
        by_name, span = data.feature_names is not None, self._range(iteration_range)
        return booster.predict(
            data, pred_leaf=True, validate_features=by_name, iteration_range=span
        )

    def evals_result(self) -> dict[str, Any]:
        """Reads the scores on `eval_set`.

        Returns:
            A score for each round, by dataset and metric.
        """
        if not hasattr(self, "evals_result_"):
            raise NotFittedError("there are no scores, as fit was given no eval_set")
        return self.evals_result_

    def _store_classes(self, booster: Booster) -> None:
        """Stores with a new booster what `_find_classes` learnt."""

    def _load_classes(self) -> None:
        """Learns the same from a loaded booster."""

    def save_model(self, fname: str | os.PathLike[str]) -> None:
        """Saves the model as `Booster.save_model` does.

        Args:
            fname: A path. If it ends in `.json` the format is JSON, and otherwise UBJSON.
        """
        booster = self.get_booster().copy()
        booster.set_attr(scikit_learn=json.dumps({"_estimator_type": self._kind}))
        booster.save_model(fname)

    def export(
        self,
        path: str | os.PathLike[str],
        *,
        table: TableName = None,
        dialect: str | None = None,
        output_margin: bool = False,
        iteration_range: Range = None,
    ) -> None:
        """Writes a file that takes raw columns and predicts without leafwise.

        A classifier's file gives `predict_proba`, or only its second column if there are two.

        Args:
            path: A name that ends in `.onnx`, `.sql` or `.c`, which chooses the format.
            table: For SQL, the name of the table to read, or its schema's name and its own.
            dialect: For SQL, "sqlite", "duckdb" or "postgres".
            output_margin: Give the margins: the sum of the trees, before any link function.
            iteration_range: The first round to use, and one past the last. None means up to the
                best, if early stopping found one.
        """
        prediction = "probability" if self._kind == "classifier" else "response"
        kind, span = "raw" if output_margin else prediction, self._range(iteration_range)
        self.get_booster()._export(path, kind, table, dialect, span, self.missing)

    def load_model(self, fname: str | os.PathLike[str] | bytearray) -> None:
        """Loads a model that an estimator or a booster saved, here or in XGBoost.

        Args:
            fname: The path of the model's file, or its bytes.
        """
        booster = Booster({"n_jobs": self.n_jobs}, model_file=fname)
        description = json.loads(booster.attr("scikit_learn") or "{}")
        if (kind := description.get("_estimator_type", self._kind)) != self._kind:
            raise TypeError(f"the model is a {kind}, but this estimator is a {self._kind}")
        booster.set_attr(scikit_learn=None)
        self._Booster = booster
        self.objective = booster._require_model().objective
        if booster._require_model().is_linear:
            self.booster = "gblinear"
        self._load_classes()

    def to_xgboost(self) -> Any:
        """The same model in XGBoost's own class, for tools that insist on one.

        Returns:
            A fitted estimator of XGBoost's. A classifier's labels must be 0, 1, 2 and so on.
        """
        return _conversion.their_estimator(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_pickle_version" not in state:
            # XGBoost's own pickle, opened while leafwise is installed under its name.
            keywords = self.__dict__.pop("kwargs", {})
            self.__dict__.update(keywords, _keyword_names=tuple(keywords))
            if self._Booster is not None:
                self._load_classes()

    @property
    def n_features_in_(self) -> int:
        """The number of features."""
        return self.get_booster().num_features()

    @property
    def feature_names_in_(self) -> Array:
        """The features' names, if the training data had any."""
        names = self.get_booster().feature_names
        if names is None:
            raise AttributeError("feature_names_in_ is defined only when X has feature names")
        return np.array(names, dtype=object)

    @property
    def best_score(self) -> float:
        """The best score that early stopping saw."""
        return self.get_booster().best_score

    @property
    def best_iteration(self) -> int:
        """The round of that score, counting from 0."""
        return self.get_booster().best_iteration

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the importance: by default gain, or gblinear's coefficient."""
        booster = self.get_booster()
        is_linear = booster._require_model().is_linear
        found = booster.get_score("", self.importance_type or ("weight" if is_linear else "gain"))
        scores = np.array([found.get(name, 0) for name, _ in booster._features("")], np.float32)
        total = scores.sum()
        return scores / total if total else scores

    @property
    def coef_(self) -> Array:
        """The coefficients of gblinear, with a row for each output if there are several."""
        model = self.get_booster()._require_model()
        if not model.is_linear:
            raise AttributeError("coef_ is defined only for booster='gblinear'")
        weights = model.weights().reshape(-1, model.num_outputs)[:-1].T
        return weights[0] if len(weights) == 1 else weights

    @property
    def intercept_(self) -> Array:
        """The bias of gblinear, or the `base_score` of trees, for each output."""
        model = self.get_booster()._require_model()
        scores = model.weights()[-model.num_outputs :] if model.is_linear else model.base_scores()
        return np.array(scores, np.float32)


def _name_of(function: Callable[..., Any]) -> str:
    """A metric's name, which for a `functools.partial` is that of its function."""
    function = getattr(function, "func", function)
    return getattr(function, "__name__", type(function).__name__)


class Forest(XGBModel):
    """One round of `n_estimators` trees, side by side."""

    @typed_as(_signatures.xgboost_estimator)
    def __init__(
        self,
        *,
        learning_rate: float = 1.0,
        subsample: float = 0.8,
        colsample_bynode: float = 0.8,
        reg_lambda: float = 1e-5,
        **kwargs: Any,
    ) -> None:
        super().__init__(**named_arguments(locals()), **kwargs)

    def get_xgb_params(self) -> dict[str, Any]:
        """Lists the parameters that the booster gets.

        Returns:
            The `params` for `train`.
        """
        return {**super().get_xgb_params(), "num_parallel_tree": super().get_num_boosting_rounds()}

    def get_num_boosting_rounds(self) -> int:
        """Counts the rounds that `fit` runs.

        Returns:
            Always 1, as a forest's trees grow side by side.
        """
        if self.early_stopping_rounds is not None or self.callbacks is not None:
            raise NotImplementedError("a forest has one round: it takes no callback or early stop")
        return 1
