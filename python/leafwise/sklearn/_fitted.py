"""The attributes of a fitted estimator."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..basic import Booster
from ._decisions import ExplainedEstimator


class FittedEstimator(ExplainedEstimator):
    """The base of `LGBMModel`."""

    importance_type: str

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
