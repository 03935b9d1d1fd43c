"""The classifiers."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _signatures
from ..._keywords import typed_as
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
    """Boosted classification.

    The labels may be any numbers or texts, or a matrix of 0 and 1 with a column for each label.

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

    _kind = "classifier"

    @typed_as(_signatures.xgboost_estimator)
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
        """Predicts each row's class.

        Args:
            X: The rows: a NumPy array, a SciPy sparse matrix, or a pandas, polars or Arrow frame. A
                frame's columns are matched by name.
            output_margin: Give the margins: the sum of the trees, before any link function.
            validate_features: Whether columns are matched by name. Otherwise they go by position.
            base_margin: The margin that each row starts from, in place of `base_score`.
            iteration_range: The first round to use, and one past the last. None means up to the
                best, if early stopping found one.

        Returns:
            The likeliest of `classes_` for each row, or with `output_margin` the margins.
        """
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
        """Predicts each class's probability.

        Args:
            X: The rows: a NumPy array, a SciPy sparse matrix, or a pandas, polars or Arrow frame. A
                frame's columns are matched by name.
            validate_features: Whether columns are matched by name. Otherwise they go by position.
            base_margin: The margin that each row starts from, in place of `base_score`.
            iteration_range: The first round to use, and one past the last. None means up to the
                best, if early stopping found one.

        Returns:
            A column for each of `classes_`.
        """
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
            X: Rows that the model was not fitted to, in a form that `predict` takes.
            y: The class of each row.
            sample_weight: Each row's weight. Leave class weights out.
            base_margin: The margin that each row starts from, in place of `base_score`.

        Returns:
            The estimator itself.
        """
        booster = self.get_booster()
        _labels.check_probabilities(booster._require_model().native())
        data = self._matrix(X, y, sample_weight, base_margin=base_margin)
        booster._calibrate(data, None, self._best_rounds())
        return self


class XGBRFClassifier(Forest, XGBClassifier):
    """A random forest of `n_estimators` trees for each class.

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
