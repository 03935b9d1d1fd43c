"""`LGBMClassifier`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .. import _log
from .._auto import MULTICLASS_OBJECTIVES
from ._base import ClassifierMixin, named_arguments
from ._inputs import as_targets
from ._labels import check_probabilities, encode, find_classes, probabilities
from ._model import LGBMModel

if TYPE_CHECKING:
    from typing_extensions import Self


class LGBMClassifier(ClassifierMixin, LGBMModel):
    """Gradient-boosted trees for classes of any type. `LGBMModel` lists the parameters.

    A `y` of several columns of 0 and 1 is a multi-label problem, with a column for each label.
    """

    _KIND = "LGBMClassifier"
    _TASK = "classification"

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        eval_set: Any = None,
        eval_names: list[str] | None = None,
        eval_sample_weight: Any = None,
        eval_class_weight: Any = None,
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
        """Trains on the rows of `X` and returns the estimator. See `LGBMModel.fit`."""
        return super().fit(**named_arguments(locals()))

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
        """The likeliest class of each row, unless an argument asks for another kind of output."""
        arguments = raw_score, start_iteration, num_iteration, pred_leaf, pred_contrib
        output = self.predict_proba(X, *arguments, validate_features, **kwargs)
        if raw_score or pred_leaf or pred_contrib or kwargs.get("pred_interactions"):
            return output
        return self._likeliest(output)

    def predict_proba(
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
        """A column of probabilities for each of `classes_`; raw scores under a custom objective."""
        arguments = raw_score, start_iteration, num_iteration, pred_leaf, pred_contrib
        output = super().predict(X, *arguments, validate_features, **kwargs)
        if raw_score or pred_leaf or pred_contrib or kwargs.get("pred_interactions"):
            return output
        return self._probabilities(output)

    def decision_function(
        self,
        X: Any,
        *,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Raw scores: one for each row with two classes, and otherwise a column for each class."""
        return super().predict(
            X, True, start_iteration, num_iteration, validate_features=validate_features, **kwargs
        )

    def calibrate(
        self, X: Any, y: Any, *, sample_weight: Any = None, init_score: Any = None
    ) -> Self:
        """Calibrates the probabilities on rows that the model was not fitted to.

        This undoes overfitting and class weights. The leaves are rescaled, so `predict`, raw
        scores and SHAP values change too, and the result is saved with the model.

        Args:
            X: The held-out rows.
            y: Their classes.
            sample_weight: Each row's weight. `class_weight` plays no part.
            init_score: Each row's raw score before any tree.

        Returns:
            The estimator, changed in place.
        """
        check_probabilities(self.booster_._model())
        label = encode(as_targets(y, self), self.classes_)
        self._calibrate(X, label, None, sample_weight, init_score)
        return self

    def staged_predict(self, X: Any, **options: Any) -> Iterator[NDArray[Any]]:
        """Yields what `predict` would give after each round. See `LGBMModel.staged_predict`."""
        return map(self._likeliest, self.staged_predict_proba(X, **options))

    def staged_predict_proba(self, X: Any, **options: Any) -> Iterator[NDArray[Any]]:
        """As `staged_predict`, for `predict_proba`."""
        return map(self._probabilities, super().staged_predict(X, **options))

    def staged_decision_function(self, X: Any, **options: Any) -> Iterator[NDArray[Any]]:
        """As `staged_predict`, for `decision_function`."""
        return self._stages(X, raw_score=True, **options)

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, sorted; for a multi-label problem, the numbers of `y`'s columns."""
        self._fitted_booster()
        return np.asarray(self._classes)

    @property
    def n_classes_(self) -> int:
        """The number of `classes_`."""
        return len(self.classes_)

    def _has_custom_objective(self) -> bool:
        return callable(self._objective) or self._objective == "custom"

    def _probabilities(self, output: NDArray[Any]) -> NDArray[Any]:
        if self._has_custom_objective():
            _log.warn(
                "these are raw scores, as a custom objective does not say how scores become "
                "probabilities: convert the result of decision_function yourself"
            )
            return output
        return probabilities(self._fitted_booster()._model().objective(), output)

    def _likeliest(self, shares: NDArray[Any]) -> NDArray[Any]:
        if self._has_custom_objective():
            return shares
        if self._target_dtype is not None:
            return (shares > 0.5).astype(self._target_dtype)
        # A fit to one class still gives two columns.
        return np.asarray(self.classes_.take(shares.argmax(axis=1), mode="clip"))

    def _find_classes(self, y: NDArray[Any]) -> NDArray[Any]:
        return find_classes(y)

    def _task_defaults(self, num_classes: int) -> dict[str, Any]:
        if num_classes > 2:
            return {"objective": "multiclass", "metric": "multi_logloss"}
        return {"objective": "binary", "metric": "binary_logloss"}

    def _metric_name(self, name: str, objective: Any, num_classes: int) -> str:
        """Gives log loss and error rate the prefix that suits the number of classes."""
        measure = name.removeprefix("binary_").removeprefix("multi_")
        if measure not in ("logloss", "error"):
            return name
        is_multiclass = num_classes > 2 or objective in MULTICLASS_OBJECTIVES
        return f"{'multi' if is_multiclass else 'binary'}_{measure}"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        tags.target_tags.multi_output = True
        return tags
