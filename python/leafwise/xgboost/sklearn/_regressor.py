"""The regressors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..._types import Array
from ...sklearn._base import RegressorMixin
from ._model import Forest, XGBModel

if TYPE_CHECKING:
    from typing_extensions import Self


class XGBRegressor(RegressorMixin, XGBModel):
    """Boosted regression, of one target or several. `XGBModel` describes the arguments."""

    __module__ = "leafwise.xgboost.sklearn"

    def __init__(self, *, objective: Any = "reg:squarederror", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)

    def calibrate(
        self,
        X: Any,
        y: Any,
        coverage: float | None = None,
        *,
        sample_weight: Any = None,
        base_margin: Any = None,
    ) -> Self:
        """Calibrates `predict_interval` on rows that the model was not fitted to.

        Args:
            X: The held-out rows.
            y: Their targets.
            coverage: The coverage that `predict_interval` gives unless asked for another. By
                default it is the distance between the outer quantile levels, or 0.9.
            sample_weight: Each row's weight.
            base_margin: Each row's margin before any tree.

        Returns:
            The estimator, changed in place.
        """
        rounds, data = (
            self._best_rounds(),
            self._matrix(X, y, sample_weight, base_margin=base_margin),
        )
        self.get_booster()._calibrate(data, coverage, rounds)
        return self

    def predict_interval(
        self, X: Any, *, coverage: float | None = None, base_margin: Any = None
    ) -> Array:
        """Predicts an interval for each row's target, after `calibrate`.

        Args:
            X: The rows, in any form that `predict` takes.
            coverage: The share of new rows that the intervals should hold, between 0 and 1. By
                default it is that of `calibrate`.
            base_margin: Each row's margin before any tree.

        Returns:
            The lower and the upper ends, as two columns.
        """
        data = self._new_rows(X, base_margin)
        return self.get_booster()._predict_interval(data, coverage, self._best_rounds())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class XGBRFRegressor(Forest, XGBRegressor):
    """A random forest of `n_estimators` regression trees."""

    __module__ = "leafwise.xgboost.sklearn"
