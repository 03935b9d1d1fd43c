"""The classifiers."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._types import Array
from ...sklearn import _inputs, _labels
from ...sklearn._base import ClassifierMixin
from ._model import Forest, Range, XGBModel


class XGBClassifier(ClassifierMixin, XGBModel):
    """Boosted classification. `XGBModel` describes the arguments.

    The labels may be any numbers or texts, or a matrix of 0 and 1 with a column for each label.
    """

    __module__ = "leafwise.xgboost.sklearn"

    _kind = "classifier"

    def __init__(self, *, objective: Any = "binary:logistic", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _study(self, y: Any) -> None:
        targets = _inputs.as_targets(y, self)
        self.classes_ = _labels.find_classes(targets)
        self.n_classes_ = len(self.classes_)
        self._is_multilabel = targets.ndim == 2

    def _labels(self, y: Any) -> Array:
        return _labels.encode(_inputs.as_targets(y, self), self.classes_)

    def _training_params(self) -> dict[str, Any]:
        params = self.get_xgb_params()
        if not isinstance(params["objective"], str):
            params["objective"] = "binary:logistic"
        if (
            self.n_classes_ > 2
            and not self._is_multilabel
            and params["objective"] != "multi:softmax"
        ):
            params["objective"] = "multi:softprob"
        if params["objective"].startswith("multi:"):
            params["num_class"] = max(self.n_classes_, 2)
        return params

    def _description(self) -> dict[str, Any]:
        return {**super()._description(), "leafwise_classes": self.classes_.tolist()}

    def _restore(self, description: dict[str, Any]) -> None:
        outputs = self.get_booster()._current().shape[1]
        self.classes_ = np.array(description.get("leafwise_classes", range(max(outputs, 2))))
        self.n_classes_ = len(self.classes_)
        self._is_multilabel = outputs > 1 and not self.objective.startswith("multi:")

    def predict(
        self,
        X: Any,
        *,
        output_margin: bool = False,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: Range = None,
    ) -> Array:
        """Each row's likeliest class, or with `output_margin` its scores before the link."""
        margins = self._predict(X, "margin", validate_features, base_margin, iteration_range)
        if output_margin:
            return margins
        if margins.ndim == 2 and not self._is_multilabel:
            return np.asarray(self.classes_.take(margins.argmax(axis=1), mode="clip"))
        objective = self.get_booster()._current().objective_parameters()[0][1]
        is_logit = objective.startswith("binary:") or objective == "reg:logistic"
        codes = margins > (0 if is_logit else 0.5)
        if self._is_multilabel:
            return codes.astype(int)
        return np.asarray(self.classes_.take(codes.astype(np.intp), mode="clip"))

    def predict_proba(
        self,
        X: Any,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: Range = None,
    ) -> Array:
        """Each row's probability of each class in `classes_`."""
        request = (validate_features, base_margin, iteration_range)
        if self.get_booster()._current().predicts_class:
            from scipy.special import softmax

            values = np.asarray(softmax(self._predict(X, "margin", *request), axis=1))
        else:
            values = self._predict(X, "value", *request)
        if values.ndim == 1:
            values = np.column_stack([1 - values, values])
        return values[:, : self.n_classes_]


class XGBRFClassifier(Forest, XGBClassifier):
    """A random forest of `n_estimators` trees for each class."""

    __module__ = "leafwise.xgboost.sklearn"
