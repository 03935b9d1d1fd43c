"""What the estimators say of new rows besides predictions: reasons and drift."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, cast

from ...sklearn import _inputs
from ...sklearn._base import BoosterEstimator
from .._booster import Booster
from .._matrix import DMatrix

if TYPE_CHECKING:
    import pandas as pd


class ExplainedEstimator(BoosterEstimator):
    """The base of `XGBModel`."""

    missing: float | None

    def get_booster(self) -> Booster:
        """Gives the fitted model.

        Returns:
            The booster itself, and not a copy.
        """
        return cast(Booster, self._fitted_booster())

    def explain(self, X: Any, top: int | None = 3) -> pd.DataFrame:
        """Lists the features that move each row's prediction most.

        Args:
            X: The rows: a NumPy array, a SciPy sparse matrix, or a pandas, polars or Arrow frame. A
                frame's columns are matched by name.
            top: How many features to list for each row. None lists all.

        Returns:
            A frame with each `row`'s position, a `feature`, its `value` in `X` and its
            `contribution`, which is its SHAP value. The largest in size come first. With several
            outputs, each has its own list, and a column `class` or `output` names it.
        """
        classes = getattr(self, "classes_", ())
        return self.get_booster()._explain(self._new_rows(X), top, self._best_rounds(), classes)

    def drift(self, X: Any) -> pd.DataFrame:
        """Measures how far each feature has moved from the training rows.

        Args:
            X: The rows: a NumPy array, a SciPy sparse matrix, or a pandas, polars or Arrow frame. A
                frame's columns are matched by name.

        Returns:
            A frame with each `feature`, its population stability index `psi`, and the shares of
            rows in which it is `missing` or has an `unseen` category.
        """
        return self.get_booster().drift(self._new_rows(X))

    def _new_rows(self, X: Any, base_margin: Any = None) -> Any:
        """`X` as it is, unless only a matrix can hold what goes with it."""
        X = _inputs.as_prediction_features(X, self, self.get_booster().num_features())
        if base_margin is None and (self.missing is None or math.isnan(self.missing)):
            return X
        return DMatrix(X, missing=self.missing, base_margin=base_margin)

    def _best_rounds(self) -> int:
        """The rounds up to the best one, or 0 for all."""
        best = self.get_booster().attr("best_iteration")
        return 0 if best is None else int(best) + 1
