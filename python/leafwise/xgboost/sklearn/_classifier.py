"""The classifiers."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._types import Array
from ...sklearn import _inputs, _labels
from ...sklearn._base import ClassifierMixin
from .._booster import Booster
from ._model import Forest, Range, XGBModel

if TYPE_CHECKING:
    from typing_extensions import Self

# The booster's attribute for labels other than 0, 1, 2 and so on.
_CLASSES = "leafwise_classes"


def _classes_of(booster: Booster) -> Array:
    """The labels that were saved with a model, or else XGBoost's own: 0, 1, 2 and so on."""
    saved = booster.attr(_CLASSES)
    return (
        np.array(json.loads(saved))
        if saved
        else np.arange(max(booster._require_model().num_outputs, 2))
    )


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

    def _find_classes(self, y: Any, earlier: Any) -> None:
        targets = _inputs.as_targets(y, self)
        classes = _labels.find_classes(targets)
        # The new rows may lack a class, which must not renumber the others.
        if earlier is not None:
            booster = Booster(model_file=earlier)
            classes = _classes_of(booster) if booster.num_boosted_rounds() else classes
        self._set_classes(classes, is_multilabel=targets.ndim == 2)

    def _set_classes(self, classes: Array, is_multilabel: bool) -> None:
        # With several labels, `classes_` numbers them, as in scikit-learn. Each has two classes.
        self.classes_, self._is_multilabel = classes, is_multilabel
        self.n_classes_ = 2 if is_multilabel else len(classes)

    def _labels(self, y: Any) -> Array:
        return _labels.encode(_inputs.as_targets(y, self), self.classes_)

    def _training_params(self) -> dict[str, Any]:
        params = self.get_xgb_params()
        if not isinstance(params["objective"], str):
            params["objective"] = "binary:logistic"
        if self.n_classes_ > 2 and params["objective"] != "multi:softmax":
            params["objective"] = "multi:softprob"
        if params["objective"].startswith("multi:"):
            params["num_class"] = max(self.n_classes_, 2)
        return params

    def _store_classes(self, booster: Booster) -> None:
        labels = json.dumps(self.classes_.tolist(), default=str)
        if labels != json.dumps(list(range(max(len(self.classes_), 2)))):
            booster.set_attr(**{_CLASSES: labels})

    def _load_classes(self) -> None:
        model = self.get_booster()._require_model()
        is_multilabel = model.num_outputs > 1 and not model.objective.startswith("multi:")
        self._set_classes(_classes_of(self.get_booster()), is_multilabel)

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
        request = (validate_features, base_margin, iteration_range)
        if output_margin:
            return self._predict(X, "margin", *request)
        if self.get_booster()._require_model().num_outputs > 1 and not self._is_multilabel:
            codes = self._predict(X, "margin", *request).argmax(axis=1)
        else:
            codes = self.predict_proba(X, *request) > 0.5
            if self._is_multilabel:
                return codes.astype(int)
            codes = codes[:, -1].astype(np.intp)
        return np.asarray(self.classes_.take(codes, mode="clip"))

    def predict_proba(
        self,
        X: Any,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: Range = None,
    ) -> Array:
        """Each row's probability of each class in `classes_`."""
        request = (validate_features, base_margin, iteration_range)
        if self.get_booster()._require_model().predicts_class:
            from scipy.special import softmax

            values = np.asarray(softmax(self._predict(X, "margin", *request), axis=1))
        else:
            values = self._predict(X, "value", *request)
        objective = self.get_booster()._require_model().objective
        return _labels.probabilities(objective, values)[:, : len(self.classes_)]

    def calibrate(
        self, X: Any, y: Any, *, sample_weight: Any = None, base_margin: Any = None
    ) -> Self:
        """Calibrates the probabilities on rows that the model was not fitted to.

        This undoes overfitting and class weights. The leaves are rescaled, so `predict`, margins
        and SHAP values change too, and the result is saved with the model.

        Args:
            X: The held-out rows.
            y: Their classes.
            sample_weight: Each row's weight. Leave class weights out.
            base_margin: Each row's margin before any tree.

        Returns:
            The estimator, changed in place.
        """
        booster = self.get_booster()
        _labels.check_probabilities(booster._require_model().native())
        data = self._matrix(X, y, sample_weight, base_margin=base_margin)
        booster._calibrate(data, None, self._best_rounds())
        return self


class XGBRFClassifier(Forest, XGBClassifier):
    """A random forest of `n_estimators` trees for each class."""

    __module__ = "leafwise.xgboost.sklearn"
